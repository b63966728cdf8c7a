import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_problems import read_assignment
from edacore_problems.problems.permutations.flowshop import FlowShop
from edacore_problems.problems.permutations.matching import GraphMatching
from edacore_problems.problems.permutations.qap import Qap
from edacore_problems.problems.permutations.tsp import Tsp
from edacore_shared.facts import ProcessingTimes
from tests.instances import INSTANCES, listed, needs_instances

TAILLARD = """number of jobs, number of machines, initial seed, upper bound and lower bound :
3 2 1 99 1
processing times :
1 2 3
4 5 6
"""


def value(problem, solution):
    return problem.evaluate(problem.space.encode([solution]))[0]


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "instance").write_text(text)
        return tmp_path / "instance"

    return write


@pytest.mark.parametrize(("path", "best"), listed("qap"))
def test_published_assignments_have_their_costs(path, best):
    sites, stated = read_assignment(path.with_suffix(".sln"))
    sites = np.argsort(sites) if path.stem == "kra30a" else sites
    assert value(Qap(file=path).build(), sites) == stated == best


@needs_instances
def test_each_shared_file_is_claimed_by_its_own_kind_alone():
    kinds = {Tsp: listed("tsp", "atsp"), Qap: listed("qap"), FlowShop: listed("flowshop")}
    for spec, own in kinds.items():
        claimed = {
            file for file in INSTANCES.rglob("*") if file.is_file() and spec.recognises(file)
        }
        assert claimed == {path for path, _ in own}


@given(st.integers(1, 9), st.integers(1, 5), st.integers(0, 99))
def test_values_agree_with_plain_twins(size, machines, seed):
    rng = np.random.default_rng(seed)
    (a, b), p = rng.integers(-9, 9, (2, size, size)), rng.permutation(size)
    assert value(Qap(flows=a, distances=b).build(), p) == (a * b[np.ix_(p, p)]).sum()
    assert value(GraphMatching(pattern=a, scene=b).build(), p) == ((a - b[np.ix_(p, p)]) ** 2).sum()
    times, ends = rng.integers(9, size=(machines, size)), np.zeros((machines + 1, size + 1))
    for m, j in np.ndindex(machines, size):
        ends[m + 1, j + 1] = max(ends[m, j + 1], ends[m + 1, j]) + times[m, p[j]]
    assert value(FlowShop(times=times).build(), p) == ends[-1, -1]


def test_a_written_assignment_reads_back(save):
    problem = Qap(file=save("2\n0 1\n2 0\n\n0 10\n100 0\n")).build()
    sites, cost = read_assignment(save(problem.solution_text(np.array([1, 0]))))
    assert (sites.tolist(), cost) == ([1, 0], 120)


def test_near_variables_are_heavy_flows_or_close_sites():
    line = np.abs(np.subtract.outer([0, 1, 10, 12], [0, 1, 10, 12]))
    flows = np.array([[0, 0, 5, 0], [0, 0, 0, 1], [0] * 4, [0] * 4])
    by_flow, by_site = Qap(flows=flows, distances=line), Qap(flows=line, distances=flows)
    assert by_flow.build().distances.within(1).edges().tolist() == [[0, 2], [1, 3]]
    assert by_site.build().distances.within(1).edges().tolist() == [[0, 1], [2, 3]]


def test_a_small_pattern_is_found_in_its_scene():
    scene = np.diag([5.0, 1, 7, 3])
    scene[1, 3] = scene[3, 1] = 2
    problem = {"name": "graph-matching", "pattern": [[3.1, 2], [2, 0.9]], "scene": scene}
    result = eda.run({"seed": 0, "problem": problem, "stop": {"max_evaluations": 200}})
    assert result.details["pairs"] == [[0, 3], [1, 1]]
    assert result.value == pytest.approx(0.02)


def test_without_noise_a_generated_matching_is_exact():
    problem = {"name": "graph-matching", "size": 20, "noise": 0}
    assert eda.run({"seed": 0, "problem": problem, "stop": {"target": 1e-9}}).value < 1e-9


@pytest.mark.parametrize(
    "text", [TAILLARD, "3 2\n1 2 3\n4 5 6", "3 2\n0 1 1 4\n0 2 1 5\n0 3 1 6\n"]
)
def test_layouts_of_a_flow_shop(save, text):
    times = FlowShop(file=save(text)).build().fact(ProcessingTimes).times
    assert times.tolist() == [[1, 4], [2, 5], [3, 6]]


def test_one_of_several_flow_shops(save):
    file = save(TAILLARD + TAILLARD.replace("4 5 6", "0 0 0"))
    assert value(FlowShop(file=file, instance=1).build(), [0, 1, 2]) == 6
    with pytest.raises(eda.InputError, match="no instance 2"):
        FlowShop(file=file, instance=2).build()


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        (Qap, "", "holds no data"),
        (Qap, "2\n0 1 2 0\n0 1", "line 3: the numbers end after 6 of 8"),
        (Qap, "1\n1\n2\n3", "line 4: the file goes on"),
        (Qap, "1\n1\nx", 'line 3: an entry must be a number, not "x"'),
        (Qap, "1000000\n1", "line 1: the number of facilities"),
        (FlowShop, "", "holds no data"),
        (FlowShop, TAILLARD[:-3], "line 5: the numbers end after 5 of 6"),
        (FlowShop, TAILLARD.replace("5 6", "-5 6"), "job 1 has a negative time on machine 1"),
        (FlowShop, "3 2\n1 4\n2 5\n3 6", "line 2: expected a row of 3 times for each machine"),
        (FlowShop, "2 2\n0 1 1 4\n1 2 0 5", "job shop"),
    ],
)
def test_faults_are_named(save, spec, text, message):
    with pytest.raises(eda.InputError, match=message):
        spec(file=save(text)).build()


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"name": "tsp"}, "exactly one of"),
        ({"name": "tsp", "matrix": [[0, 1]]}, "square"),
        ({"name": "tsp", "coordinates": [[0, 1], [2]]}, "all of one length"),
        ({"name": "tsp", "coordinates": [[0, np.nan]]}, r"coordinates\[0\]\[1\]"),
        ({"name": "qap", "flows": [[0]]}, "exactly one of"),
        ({"name": "qap", "flows": [[0]], "distances": np.eye(2)}, "distances has 2"),
        ({"name": "graph-matching", "pattern": [[0]], "scene": [[0]], "seed": 1}, "needs size"),
    ],
)
def test_faulty_options(problem, message):
    with pytest.raises(eda.EdaError, match=message):
        eda.run({"problem": problem})


def test_flow_shops_under_the_or_librarys_captions(save):
    one = "++++\n instance a{0}\n++++\n3 by 2, again\n3 2\n0 {0} 1 4\n0 2 1 5\n0 3 1 6\n"
    file = save("This file has\n2 instances.\n" + one.format(1) + one.format(9) + "++++\nEND\n")
    assert FlowShop.recognises(file)
    times = FlowShop(file=file, instance=1).build().fact(ProcessingTimes).times
    assert times.tolist() == [[9, 4], [2, 5], [3, 6]]


def test_a_known_cost_may_stand_beside_the_size(save):
    assert Qap.recognises(save("2 120\n0 1\n2 0\n0 10\n100 0\n"))


@pytest.mark.parametrize("form", ["frame", "dicts", "read_csv"])
def test_matrices_are_read_by_their_labels(form):
    pandas = pytest.importorskip("pandas")
    flows, distances = np.random.default_rng(0).integers(1, 99, (2, 4, 4)) * (1 - np.eye(4))

    def labelled(matrix, names):
        frame = pandas.DataFrame(matrix, [*names], [*names]).iloc[:, [2, 0, 3, 1]]
        return {"frame": frame, "dicts": frame.to_dict(), "read_csv": frame.reset_index()}[form]

    qap = Qap(flows=labelled(flows, "abcd"), distances=labelled(distances, "wxyz")).build()
    order = [1, 3, 0, 2]
    assert value(qap, order) == (flows * distances[np.ix_(order, order)]).sum()
    assert qap.details(order) == {"sites": {"a": "x", "b": "z", "c": "w", "d": "y"}}
    tsp = Tsp(matrix=labelled(distances, "wxyz")).build()
    assert value(tsp, order) == distances[order, np.roll(order, -1)].sum()
    assert tsp.details(order) == {"route": [*"wyxz"]}
    with pytest.raises(eda.InputError, match="the same labels"):
        Tsp(matrix=pandas.DataFrame(distances, [*"abcd"], [*"abce"])).build()


@pytest.mark.parametrize(
    "times",
    [
        {"a": [1, 4], "b": [2, 5], "c": [3, 6]},
        {"a": {"cut": 1, "sew": 4}, "b": {"sew": 5, "cut": 2}, "c": {"cut": 3, "sew": 6}},
        {"job": [*"abc"], "cut": [1, 2, 3], "sew": [4, 5, 6]},
        {"name": [*"abc"], "M1": [1, 2, 3], "Machine 2": [4, 5, 6]},
    ],
)
def test_labels_tell_jobs_from_machines(times):
    problem = FlowShop(times=times).build()
    assert problem.fact(ProcessingTimes).times.tolist() == [[1, 4], [2, 5], [3, 6]]
    assert problem.details([2, 0, 1]) == {"order": [*"cab"]}
