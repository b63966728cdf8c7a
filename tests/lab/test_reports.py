import csv
import dataclasses
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import typer
from scipy.linalg import block_diag

import edacore as eda
import edacore_lab as lab
from edacore_lab import commands
from tests.lab.browser import CHROMIUM, chromium, visiting

NAMES = ["<script>alert(1)</script>", "=1+1", '<a href="x">b</a>', 'a:b \\"c\\', "&lt; é"]


@pytest.fixture(scope="module")
def trap():
    problem = {"name": "trap", "size": 30, "shuffled": True, "seed": 4}
    return eda.run({"problem": problem}, algorithm="hboa", seed=1)


@pytest.fixture(scope="module")
def named():
    space = eda.Mixed({name: eda.Real(-1, 1) for name in NAMES})
    options = {"algorithm": "cma", "seed": 1, "max_evaluations": 1500, "record": True}
    return eda.minimize(lambda x: abs(sum(x.values())), space, **options)


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as opened:
        yield opened


def short(problem, **keywords):
    return eda.run({"problem": problem}, seed=1, max_evaluations=200, **keywords)


def test_a_shuffled_trap_shows_as_blocks(trap):
    graph = eda.load_config(trap.config).problem.build().distances.within(1)
    traps = sorted(map(sorted, nx.connected_components(nx.Graph(graph.edges().tolist()))))
    assert lab.variable_groups(trap) == traps
    matrix, *_, by_distance = lab.plots.model(trap).data
    assert list(matrix.x) == [str(variable) for group in traps for variable in group]
    inside = block_diag(*[np.ones((5, 5), bool)] * 6)
    assert matrix.z[inside].mean() > 4 * matrix.z[~inside].mean()
    assert by_distance.x == ("1", "no path") and by_distance.y[0] > 4 * by_distance.y[1]


def test_each_step_of_the_slider_holds_that_generations_model(trap):
    figure, snapshot = lab.plots.model(trap), trap.trace[-2]
    (frame,) = [each for each in figure.frames if each.name == str(snapshot.generation)]
    order = np.array(figure.data[0].x, int)
    drawn = {frozenset(pair) for pair in order[np.argwhere(frame.data[0].z)].tolist()}
    assert drawn == set(map(frozenset, snapshot.edges.tolist())) != set()
    assert frame.data[3].y == pytest.approx(snapshot.marginals[order])


def test_a_lattice_is_drawn_layer_by_layer():
    result = short({"name": "spin-glass", "shape": [2, 3, 4]}, algorithm="umda")
    cells, layers = lab.plots.solution(result).data[0].z, result.x.reshape(2, 3, 4)
    assert (cells[:3, :4] == layers[0]).all() and (cells[:3, 5:] == layers[1]).all()


def test_a_tour_is_drawn_through_its_cities(tmp_path):
    cities = np.random.default_rng(0).random((8, 2))
    result = short({"name": "tsp", "coordinates": cities}, algorithm="ehbsa")
    result.save(tmp_path / "run.json")
    (line,) = lab.plots.solution(eda.Result.load(tmp_path / "run.json")).data
    assert np.hypot(np.diff(line.x), np.diff(line.y)).sum() == pytest.approx(result.value)


@pytest.mark.parametrize("black_box", [False, True])
def test_a_tour_does_not_depend_on_its_file(tmp_path, monkeypatch, black_box):
    monkeypatch.chdir(tmp_path)
    cities = dict(zip("abcdefg", np.random.default_rng(0).random((7, 2)).tolist(), strict=True))
    file = tmp_path / "cities.csv"
    file.write_text("name,x,y\n" + "".join(f"{n},{x},{y}\n" for n, (x, y) in cities.items()))
    result = short({"name": "tsp", "file": file}, algorithm="ehbsa", black_box=black_box)
    result.save("run.json")
    file.write_text(file.read_text().replace("0.", "5."))
    (line,) = lab.plots.solution(eda.Result.load("run.json")).data
    assert np.column_stack([line.x, line.y]).tolist() == [cities[name] for name in line.hovertext]
    assert str(tmp_path) not in lab.report(result).html()


def test_a_report_holds_nothing_of_the_objective():
    @dataclasses.dataclass
    class Client:
        token: str

        def __call__(self, x):
            return x.sum()

    result = eda.maximize(Client("not-for-sharing"), eda.Binary(5), max_evaluations=5)
    assert "not-for-sharing" not in lab.report(result).html()


def test_each_constraint_is_listed_and_an_infeasible_value_is_not_plotted(tmp_path):
    def run(least):
        limits = {"enough": lambda x: least - x.sum(), "each": lambda x: x[:2] - 1}
        options = {"algorithm": "umda", "seed": 1, "max_evaluations": 2000}
        return eda.minimize(sum, eda.Binary(30), constraints=limits, **options)

    values = lab.plots.convergence(run(28)).data[0].y
    assert np.isnan(values[0]) and np.nanmin(values) == 28
    run(31).save(tmp_path / "run.json")
    failed = eda.Result.load(tmp_path / "run.json")
    (table,) = [each.table for each in lab.report(failed).sections if each.heading == "Constraints"]
    assert table[["name", "value", "holds"]].to_numpy().tolist() == [
        ["enough", 1, "NO"],
        ["each 0", 0, "yes"],
        ["each 1", 0, "yes"],
    ]
    assert np.isnan(lab.plots.convergence(failed).data[0].y).all()


def test_a_cover_is_drawn_on_its_graph():
    result = short({"name": "vertex-cover", "size": 10, "edges": 12}, algorithm="umda")
    lines, vertices = lab.plots.solution(result).data
    assert len(lines.x) == 3 * 12 and vertices.marker.color.count("white") == 10 - result.value


def test_a_front_is_drawn():
    result = short({"name": "trap-inverse-trap", "size": 10}, algorithm="mohboa")
    (points,) = lab.report(result).sections[0].figures[0].data
    assert np.column_stack([points.x, points.y]).tolist() == [each.value for each in result.front]


@pytest.mark.parametrize("key", ["objective", "command"])
def test_a_result_file_never_runs_its_objective(trap, tmp_path, key):
    (tmp_path / "f.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nf = sum\n")
    code = {"objective": f"{tmp_path}/f.py:f", "command": [sys.executable, f"{tmp_path}/f.py"]}
    space = {"name": "binary", "size": 30}
    data = json.loads(trap.to_json())
    problem = {"name": "custom", key: code[key], "space": space, "direction": "maximize"}
    data["config"]["problem"] = problem
    (tmp_path / "run.json").write_text(json.dumps(data))
    commands.report(tmp_path / "run.json")
    assert (tmp_path / "run.html").is_file() and not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:.*setParseAction")
def test_names_survive_graphml_dot_and_csv(named, tmp_path):
    graph = lab.dependency_graph(named)
    for name in "model.graphml", "model.dot":
        lab.write_graph(named, tmp_path / name)
    assert nx.utils.graphs_equal(
        nx.Graph(nx.read_graphml(tmp_path / "model.graphml").edges), nx.Graph(graph.edges)
    )
    dot = nx.nx_pydot.read_dot(tmp_path / "model.dot")
    labels = [json.loads(label).replace("&amp;", "&") for _, label in dot.nodes(data="label")]
    assert labels == NAMES and len(dot.edges) == len(graph.edges) > 0
    named.to_csv(tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file))[-5:-3] == [f"x.{name}" for name in NAMES[:2]]


def test_the_page_works_offline_and_names_stay_text(browser, named, tmp_path):
    lab.report(named).save(tmp_path / "run.html")
    with visiting(browser, tmp_path / "run.html") as seen:
        page = seen.page
        assert set(NAMES) <= set(page.locator(".ytick text").all_text_contents())
        assert page.locator("a[href=x], svg a").count() == 0
        rail = page.locator(".slider-rail-touch-rect")
        rail.click(position={"x": 12, "y": 5}, force=True)
        page.locator(".gtitle", has_text="Generation 1,").wait_for()
    assert not seen.faults and len(seen.requests) == 1


def test_the_commands_run_a_study_and_report_on_it(browser, tmp_path, capsys):
    (tmp_path / "study.toml").write_text("""
        title = "<script>alert(1)</script>"
        problems."<b>ones" = { name = "onemax", sweep.problem.size = [8, 16] }
        algorithms = { "=1+1" = "umda", "<img src=x>" = "pbil" }
        quick.seeds = 3
    """)
    commands.study(tmp_path / "study.toml", quick=True, csv=tmp_path / "runs.csv")
    assert "12 of 12 done" in capsys.readouterr().err
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 13
    commands.report(tmp_path / "study.sqlite")
    with visiting(browser, tmp_path / "study.html") as seen:
        assert seen.page.inner_text("h1") == "<script>alert(1)</script>"
        assert {"<b>ones size=8", "=1+1"} <= set(seen.page.locator("td").all_text_contents())
        assert "<img src=x>" in seen.page.locator(".legendtext").all_text_contents()
        assert {"Rank tests", "Scaling"} <= set(seen.page.locator("h2").all_text_contents())
    assert not seen.faults


def test_a_study_in_which_every_run_fails_says_so(tmp_path, capsys):
    (tmp_path / "f.py").write_text("def f(x):\n    raise OSError('no licence')\n")
    problem = {
        "objective": "f.py:f",
        "direction": "minimize",
        "space": {"name": "binary", "size": 2},
    }
    (tmp_path / "study.json").write_text(
        json.dumps({"problems": {"p": problem}, "algorithms": ["umda"]})
    )
    with pytest.raises(typer.Exit):
        commands.study(tmp_path / "study.json")
    assert "no licence" in capsys.readouterr().err
    assert "no licence" in lab.report(lab.Results.load(tmp_path / "study.sqlite"))._repr_html_()


def test_a_report_does_not_overwrite_its_input(trap, tmp_path):
    trap.save(tmp_path / "run.html")
    with pytest.raises(eda.InputError, match="already uses"):
        commands.report(tmp_path / "run.html")


def test_the_commands_import_nothing_heavy():
    code = "import sys, edacore_lab.commands; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
