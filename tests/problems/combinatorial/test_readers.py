import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from edacore_shared.facts import Clauses
from tests.instances import INSTANCES, listed, needs_instances
from tests.problems.combinatorial.samples import FILES, best_of_all, build, claims, scores, written

KINDS = {kind for kind, _, _ in FILES.values()}
SAVED_AS = {
    "plain": ("", str.encode),
    "gzipped": (".gz", lambda text: gzip.compress(text.encode())),
    "xz": (".xz", lambda text: lzma.compress(text.encode())),
    "bz2": (".BZ2", lambda text: bz2.compress(text.encode())),
    "windows": ("", lambda text: text.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
    "tabs": ("", lambda text: text.replace(" ", "\t").rstrip().encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", FILES)
def test_each_format_is_recognised_and_has_its_optimum(name, form, tmp_path):
    (kind, text, optimum), (suffix, encode) = FILES[name], SAVED_AS[form]
    file = tmp_path / (name + suffix)
    file.write_bytes(encode(text))
    assert claims(file) == [kind]
    assert best_of_all(build(kind, file=file)) == optimum


def test_a_graph_of_unknown_purpose_is_claimed_by_each_graph_problem(tmp_path):
    file = written(tmp_path, "graph.txt", FILES["a.col"][1])
    assert claims(file) == ["clique", "coloring", "vertex-cover"]


def test_a_list_of_edges_is_no_knapsack(tmp_path):
    assert claims(written(tmp_path, "edges", "5 3\n1 2\n2 3\n4 5\n")) == []


def test_later_instances(tmp_path):
    file = written(tmp_path, "bqp.txt")
    assert best_of_all(build("qubo", file=file, instance=1)) == 4
    with pytest.raises(eda.InputError, match="no instance 2"):
        build("qubo", file=file, instance=2)
    with pytest.raises(eda.InputError, match="no instance 1"):
        build("knapsack", file=written(tmp_path, "kp"), instance=1)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("maxsat", "p cnf 1000000000 1\n1 0\n", "line 1: the number of variables"),
        ("maxsat", "p cnf 2 2\n1 0\n3 0\n", "line 3: a literal"),
        ("maxsat", "p cnf 2 3\n1 0\n2 0\n", "line 3: the file ends after 2 of 3"),
        ("maxsat", "p cnf 2 1\n1 0\n2 0\n", "line 3: there are more"),
        ("maxsat", "p cnf 2 2\n1 0\n2 -1", "line 3: the last clause"),
        ("maxsat", "h 1 0\n3 1 2", "line 2: expected a weight"),
        ("maxsat", "h 1000000000 0\n", "line 1: a literal"),
        ("maxsat", "-3 1 0\n", "line 1: the weight must not"),
        ("maxcut", "1000000000 1\n1 2 1\n", "line 1: the number of variables"),
        ("maxcut", "3 2\n1 2 1\n0 2 1\n", "line 3: an index"),
        ("maxcut", "3 2\n1 2 1\n", "line 2: the file ends after 1 of 2"),
        ("maxcut", "3 1\n1 2 1\n2 3 1\n", "line 3: the file goes on"),
        ("maxcut", "3 1\n2 2 1\n", "line 2: .*--problem qubo"),
        ("maxcut", "3 1\n1 2 1e300\n", "line 2: .*limit"),
        ("qubo", "3 2\n1 2 1\n2 1 1\n", "line 3: this pair is listed twice"),
        ("qubo", "p qubo 0 2 1 0\n2 2 1\n", "line 2: an index"),
        ("clique", "p edge 1000000000 0\n", "line 1: the number of vertices"),
        ("clique", "p edge 3 1\ne 1 4\n", "line 2: a vertex"),
        ("clique", "p edge 3 1\nn 1 2\ne 1 2\n", "line 2: .*weights"),
        ("clique", "p edge 5000000 0\n", "memory"),
        ("coloring", "p edge 3 3\ne 1 2\n", "line 2: the file ends"),
        ("vertex-cover", "p edge 3 1\ne 2 2\n", "line 2: vertex 2 has an edge to itself"),
        ("knapsack", "1000000000 5\n1 1\n", "line 1: the number of items"),
        ("knapsack", "3 5\n1 1\n2 2\n", "line 3: the file ends after 2 of 3"),
        ("knapsack", "1 5\n1 1\n2 2\n", "line 3: the file goes on"),
        ("knapsack", "1 5\n1 -1\n", "line 2: a weight must not"),
        ("knapsack", "2 1 0\n1 1\n2 2\n", "line 3: the file ends after 4 of 5"),
        ("knapsack", "", "no data"),
        ("knapsack", "1 9007199254740993\n1 1\n", "line 1: the capacity .* would be rounded"),
        ("knapsack", "3\n1 5 4\n2 6 3\n7\n", "line 4: the file ends after 3 of 4"),
        ("knapsack", "a\nn 2\nc 5\n1,2,3,0\n-----\n", "line 4: the file ends after 1 of 2"),
        ("knapsack", "a\nn 1\nc 5\n1,2,3,0\n2,2,3,0\n", "line 5: the file goes on"),
        ("maxsat", f"{2**62} 1 0\n{2**62} -1 0\n", "sum to 2.63 or more"),
        ("coloring", "p edge 3 4\ne 1 2\ne 2 1\n", "line 3: the file ends after 2 of 4"),
        ("coloring", "p edge 3 1\ne 1 2\ne 2 3\n", "line 3: the file goes on"),
        ("coloring", "1 2\n3\n", 'line 2: expected an edge "u v"'),
        ("coloring", "4 6\n1 2\n2 3\n3 4\n", "line 1: this header promises 6 edges"),
        ("coloring", "3 2\n1 2\n1 3\n", "line 1: this could be a header or an edge"),
        ("coloring", "%%MatrixMarket matrix coordinate pattern general\n2 3 0\n", "square"),
        ("coloring", "%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "Trunc"),
        ("maxcut", "a b 1\nb a 2\n", "two different weights"),
    ],
)
def test_a_fault_is_named_with_its_line(kind, text, message, tmp_path):
    with pytest.raises(eda.EdaError, match=message):
        build(kind, file=written(tmp_path, "file", text))


STRAYS = [
    "",
    "0",
    "-1",
    "1",
    "7",
    "2.5",
    "1e9",
    "1e400",
    "nan",
    "x",
    "p",
    "h",
    "%",
    "\n",
    "\0",
    "²",
]


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40)
@given(
    edits=st.lists(st.tuples(st.integers(0, 50), st.sampled_from(STRAYS)), max_size=3),
    length=st.none() | st.integers(0, 80),
)
def test_a_damaged_file_is_refused_or_can_be_evaluated(name, edits, length, tmp_path):
    kind, text, _ = FILES[name]
    words = text.replace("\n", " \n ").split(" ")
    for place, stray in edits:
        words[place % len(words)] = stray
    file = written(tmp_path, name, " ".join(words)[:length])
    try:
        for each in KINDS:
            eda.default_registry().get("problem", each).recognises(file)
        problem = build(kind, file=file)
    except eda.InputError as error:
        assert str(file) in str(error)
        return
    rng = np.random.default_rng(0)
    genomes = problem.space.random(4, rng)
    if problem.repair:
        problem.repair(genomes, rng)
    assert np.isfinite(scores(problem, genomes)).all()
    assert problem.structure is None or np.isfinite(problem.structure.evaluate(genomes)).all()


@needs_instances
def test_every_public_file_is_claimed_by_its_own_kind_alone():
    kinds = {file: kind for kind in KINDS for file, _ in listed(kind.replace("-", "_"))}
    assert len(kinds) >= 40
    for file in filter(lambda path: path.is_file(), INSTANCES.rglob("*")):
        if file in kinds:
            assert claims(file) == [kinds[file]]
            assert build(kinds[file], file=file).space.width >= 6
        else:
            assert not KINDS.intersection(claims(file)), file


@needs_instances
def test_published_solutions_have_their_published_values():
    sides = np.loadtxt(INSTANCES / "maxcut/G1_opt_cut.txt", delimiter=",") > 0
    cut = build("maxcut", file=INSTANCES / "maxcut/G1.txt")
    assert cut.evaluate(cut.space.encode([sides])) == [11624]
    for file, best in listed("knapsack"):
        problem = build("knapsack", file=file)
        if file.name.startswith("knapPI"):
            chosen = np.array(file.read_text().strip().splitlines()[-1].split(), int)
            assert problem.evaluate(problem.space.encode([chosen])) == ([best], [0])
        elif problem.space.width <= 15:
            assert best_of_all(problem) == pytest.approx(best, abs=1e-4)
    second = build("knapsack", file=INSTANCES / "knapsack/mknap1.txt", instance=1)
    assert best_of_all(second) == pytest.approx(8706.1)
    assert build("knapsack", file=INSTANCES / "knapsack/mknap1.txt", instance=6).space.width == 50


@needs_instances
def test_a_top_that_equals_the_soft_weights_still_marks_hard_clauses():
    problem = build("maxsat", file=INSTANCES / "dimacs-cnf/MANN_a9.clq.wcnf")
    assert np.isinf(problem.fact(Clauses).weights).sum() == 117 - 45


KITE = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (3, 4)]
BOTH_WAYS = KITE + [(v, u) for u, v in KITE]


def listing(form, edges=KITE, base=1):
    return "".join(form.format(u + base, v + base) + "\n" for u, v in edges)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.col", "p edge 5 12\n" + listing("e {} {}")),
        ("a.col", "p edge 5 6\n" + listing("e {} {}", BOTH_WAYS)),
        ("a.edgelist", listing("{} {}", base=0)),
        ("a.edges", "% by hand\nc too\n" + listing("{}\t{}", BOTH_WAYS)),
        ("a.txt", "5 6\n" + listing("{} {}")),
        ("a.txt", listing("{} {} 1.0")),
        ("a.txt", listing("{} {} {{'weight': 1, 'kind': 'road'}}")),
        ("a.csv", "source,target\n" + listing("{},{}")),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern symmetric\n5 5 7\n2 2\n" + listing("{} {}"),
        ),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate real general\n5 5 13\n1 5 0\n"
            + listing("{} {} 1", BOTH_WAYS),
        ),
    ],
)
def test_one_graph_in_many_layouts(name, text, tmp_path):
    file = written(tmp_path, name, text)
    for kind, key in (("vertex-cover", "cover_edges"), ("maxcut", "cut_edges")):
        problem = build(kind, file=file)
        assert sorted(map(sorted, problem.data[key].tolist())) == sorted(map(sorted, KITE))
        assert problem.space.width == 5
    assert best_of_all(problem) == 5


def test_named_vertices_keep_their_names_and_weights(tmp_path):
    problem = build("maxcut", file=written(tmp_path, "a.edges", "p c 2\nc chicago 3.5\n"))
    assert problem.details(np.array([0, 1, 0])) == {"vertices": {"p": 0, "c": 1, "chicago": 0}}
    assert best_of_all(problem) == 5.5


def test_weights_of_63_bits_are_exact(tmp_path):
    top = 2**62 + 2
    text = f"p wcnf 2 4 {top}\n{top - 1} 1 0\n{2**61 + 1} -1 0\n3 2 0\n{top} 1 2 0\n"
    problem = build("maxsat", file=written(tmp_path, "a.wcnf", text))
    values, violations = problem.evaluate(problem.space.encode([[0, 0], [0, 1], [1, 0], [1, 1]]))
    assert values.tolist() == [top + 2, top - 1, 2**61 + 4, 2**61 + 1]
    assert violations.tolist() == [1, 0, 0, 0]
    assert problem.fact(Clauses).exact_weights.tolist() == [top - 1, 2**61 + 1, 3, 0]


@pytest.mark.parametrize("text", ["p cnf 2 1\n0\n", "p cnf 2 3\n1 0\n0\n-1 2 0\n"])
def test_an_empty_clause_costs_one(text, tmp_path):
    problem = {"name": "maxsat", "file": written(tmp_path, "a.cnf", text)}
    assert eda.run({"problem": problem}, max_evaluations=99, seed=0).value == 1
