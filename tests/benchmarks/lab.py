"""Studies, reports and the trace; and the paper's tables, from the stores of its studies."""

import random
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from plotly.subplots import make_subplots

import edacore as eda
import edacore_lab as lab
from edacore.engine.script import Script
from edacore_lab.plots.style import TEMPLATE
from edacore_lab.reports.page import Section
from tests.benchmarks.harness import DOCS, table, timed
from tests.lab.browser import chromium, visiting
from tests.lab.test_study import stored

PAPER = DOCS / "examples/paper"
# By problem: its study, and the paper's instances and best thresholds.
PUBLISHED = {
    "6x6x6": ("spin-glass-6", 1000, "3"),
    "7x7x7": ("spin-glass-7", 1000, "3"),
    "8x8x8": ("spin-glass-8", 100, "4 or 5"),
    "n=92 o=2": ("radp", 1000, "2"),
    "n=101 o=1": ("radp", 1000, "1"),
    "n=300 m=1200": ("vertex-cover", 1000, "4"),
}


@table("study-overhead")
def study_overhead():
    config = {"problem": {"name": "onemax", "size": 10}, "algorithm": "umda", "threads": 1}
    study = {"problems": {"ones": config["problem"]}, "algorithms": ["umda"], "seeds": 10_000}

    def milliseconds(function):
        started = time.perf_counter()
        function()
        return 1000 * (time.perf_counter() - started) / study["seeds"]

    def loop():
        for seed in range(study["seeds"]):
            eda.run(config, seed=seed)

    lab.run_study(study | {"seeds": 2})
    alone = milliseconds(loop)
    yield {"10,000 runs": "a loop over `edacore.run`", "ms a run": alone, "added": ""}
    with TemporaryDirectory() as folder:
        for name, workers in ("a study", None), ("a study with `workers=1`", 1):
            store = f"{folder}/{workers}"
            spent = milliseconds(lambda: lab.run_study(study, store, workers=workers))  # noqa: B023
            yield {"10,000 runs": name, "ms a run": spent, "added": spent - alone}
        spent = milliseconds(lambda: lab.run_study(study, store))
        yield {"10,000 runs": "resuming when all are done", "ms a run": spent, "added": ""}


@table("study-kills")
def study_kills():
    with TemporaryDirectory() as folder:
        file, store = Path(folder, "study.toml"), Path(folder, "study.sqlite")
        file.write_text("""
            algorithms = ["hboa", "ecga"]
            problems.trap = { name = "trap", size = 30, shuffled = true }
            instances = 6
            stop.max_generations = 30
            bisection = {}
        """)
        whole, rng, kills = lab.run_study(file, Path(folder, "whole")), random.Random(0), 0
        command = [sys.executable, "-m", "edacore", "study", file, "--workers", "1"]
        for _ in range(8):
            before = stored(store)
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
                while child.poll() is None and stored(store) == before:
                    time.sleep(0.05)
                time.sleep(rng.uniform(0, 0.3))
                kills += child.poll() is None
                child.kill()
        subprocess.run(command, capture_output=True, check=True)
        frames = [
            each.frame().filter(regex="^(?!.*seconds)") for each in (whole, lab.Results.load(store))
        ]
        yield {
            "kills": kills,
            "rows": len(whole.rows),
            "the same": str(frames[0].equals(frames[1])),
        }


@table("trace-cost")
def trace_cost():
    cases = [
        ("umda", {"name": "onemax", "size": 100}),
        ("umda", {"name": "trap", "size": 100}),
        ("cga", {"name": "onemax", "size": 1000}),
        ("hboa", {"name": "trap", "size": 100}),
        ("auto", {"name": "trap", "size": 1000, "black_box": True}),
    ]
    inside, keep = [], Script._trace

    def clocked(*arguments):
        started = time.perf_counter()
        keep(*arguments)
        inside.append(time.perf_counter() - started)

    for algorithm, problem in cases:
        runs = []
        for seed in range(6):
            inside.clear()
            with patch.object(Script, "_trace", clocked):
                options = {"algorithm": algorithm, "seed": seed, "max_evaluations": 300_000}
                runs.append((eda.run({"problem": problem}, **options).seconds, sum(inside)))
        total, spent = 1000 * np.median(runs[1:], axis=0)
        name = f"`{algorithm}` on {problem['name']} of {problem['size']:,}"
        yield {"run": name, "ms in all": total, "ms in the trace": spent, "%": 100 * spent / total}


@table("report-size")
def report_size():
    problem = {"name": "trap", "size": 1000, "shuffled": True}
    algorithm = {"preset": "hboa", "population": 100}
    result = eda.run({"problem": problem}, algorithm=algorithm, seed=1, max_generations=200)
    with TemporaryDirectory() as folder, chromium() as browser:
        saved, page = Path(folder, "run.json"), Path(folder, "run.html")
        result.save(saved)
        _, making = timed(lambda: lab.report(eda.Result.load(saved)).save(page))
        openings = []
        for _ in range(5):
            with visiting(browser, page) as seen:
                wall = seen.page.evaluate("performance.now()") / 1000
                tools = seen.page.context.new_cdp_session(seen.page)
                tools.send("Performance.enable")
                metrics = {
                    m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
                }
                openings.append((wall, metrics["ProcessTime"]))
        yield {
            "variables": problem["size"],
            "generations": result.generations,
            "result file, MB": saved.stat().st_size / 1e6,
            "page, MB": page.stat().st_size / 1e6,
            "seconds to make": making,
            "seconds to open": np.median(openings, axis=0)[0],
            "the renderer's processor seconds": np.median(openings, axis=0)[1],
        }


@table("optuna")
def optuna_samplers():
    import optuna

    def objective(trial):
        x = np.array([trial.suggest_float(f"x{i}", -5, 5) for i in range(5)])
        return float(((x - 1).cumsum() ** 2).sum())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for sampler in lab.EdaSampler, optuna.samplers.CmaEsSampler, optuna.samplers.TPESampler:
        runs = []
        for seed in range(5):
            study = optuna.create_study(sampler=sampler(seed=seed))
            _, seconds = timed(study.optimize, objective, 300)
            values = [trial.value for trial in study.trials]
            runs.append((min(values[:50]), min(values), 1000 * seconds / 300))
        early, late, cost = np.median(runs, axis=0)
        name = f"`{sampler.__name__}`"
        yield {"sampler": name, "best of 50": early, "best of 300": late, "ms a trial": cost}


@cache
def _recorded(problem):
    """The runs on those instances of a problem that every algorithm has finished."""
    results = lab.Results.load(PAPER / f"{PUBLISHED[problem][0]}.sqlite")
    frame = results.frame()
    done = frame[frame["problem"] == problem].groupby("instance")["algorithm"].nunique()
    whole = set(done.index[done == frame["algorithm"].nunique()])
    rows = [row for row in results.rows if row["problem"] == problem and row["instance"] in whole]
    return lab.Results(results.facts, rows)


def _factors(problem, cost):
    factors = _recorded(problem).speedups(cost)
    return factors.set_index(factors["algorithm"].str.rpartition("=")[2].astype(int))


def _interval(row):
    return f"{row['speedup']:.2f} ({row['low']:.2f} to {row['high']:.2f})"


@table("paper-summary")
def paper_summary():
    for problem, (name, instances, threshold) in PUBLISHED.items():
        factors = _factors(problem, "processor_seconds")
        best = factors["speedup"].idxmax()
        yield {
            "problem": f"{name.rstrip('-678')} {problem}",
            "instances": factors["instances"][best],
            "the paper's instances": instances,
            "best threshold": best,
            "the paper's threshold": threshold,
            "its speed-up (95%)": _interval(factors.loc[best]),
            "the paper's speed-up": "about 1.1" if name == "vertex-cover" else "1.5 to 2.2",
        }


@table("paper-thresholds")
def paper_thresholds():
    for problem in PUBLISHED:
        costs = "processor_seconds", "bits_examined", "population"
        times, bits, sizes = (_factors(problem, cost) for cost in costs)
        for threshold, row in times.iterrows():
            yield {
                "problem": problem,
                "threshold": threshold,
                "speed-up (95%)": _interval(row),
                "fewer bits examined": bits["speedup"][threshold],
                "larger population": 1 / sizes["speedup"][threshold],
            }


@table("paper-baseline")
def paper_baseline():
    for problem in PUBLISHED:
        frame = _recorded(problem).frame()
        runs = frame[frame["algorithm"] == "unrestricted"]
        agreed = "proven"
        if "reference_hits" in frame:
            hits = frame.groupby("instance")["reference_hits"].first()
            agreed = f"{(hits == 3).sum()} of {len(hits)}"
        yield {
            "problem": problem,
            "median population": runs["population"].median(),
            "median seconds a run": runs["processor_seconds"].median(),
            "% of time in learning": 100 * (runs["seconds_learn"] / runs["seconds"]).median(),
            "targets on which all 3 reference runs agree": agreed,
            "runs that beat the target": (frame["value"] < frame["target"]).sum(),
        }


@table("paper-distances")
def paper_distances():
    for size in 300, 100:
        counts = np.zeros(size + 1)
        for seed in range(1000):
            problem = {"name": "vertex-cover", "size": size, "edges": 4 * size, "seed": seed}
            matrix = eda.load_config({"problem": problem}).problem.build().distances.matrix()
            counts += np.bincount(matrix[np.tri(size, k=-1, dtype=bool)], minlength=size + 1)
        if size == 300:
            published = ["2.7", "21.3", "79.6", "99.4", "99.7", "99.7"]
            yield {"% of pairs within": "the paper", **dict(zip("123456", published, strict=True))}
        shares = 100 * counts.cumsum() / counts.sum()
        cells = {str(distance): f"{shares[distance]:.1f}" for distance in range(1, 7)}
        yield {"% of pairs within": f"n = {size}, m = {4 * size:,}", **cells}


def draw_paper_figures():
    """Our figures 1 to 5, as one picture."""
    kinds = {"spin-glass": (1, 2), "radp": (3, 4), "vertex-cover": (5, 5)}
    costs = {"processor_seconds": "speed-up", "bits_examined": "reduction in bits examined"}
    titles = [
        f"Figure {number}: {kind}, {label}"
        for kind, numbers in kinds.items()
        for number, label in zip(numbers, costs.values(), strict=True)
    ]
    figure = make_subplots(3, 2, subplot_titles=titles, vertical_spacing=0.1)
    for index, (problem, (name, *_)) in enumerate(PUBLISHED.items()):
        for column, cost in enumerate(costs, 1):
            factors = _factors(problem, cost)
            mean = factors["speedup"]
            figure.add_scatter(
                x=factors.index + 0.05 * (index % 3 - 1),
                y=mean,
                error_y={"array": factors["high"] - mean, "arrayminus": mean - factors["low"]},
                error_y_thickness=1,
                line_color=TEMPLATE["layout"]["colorway"][index],
                name=f"{problem} ({factors['instances'].max()} instances)",
                showlegend=column == 1,
                row=1 + list(kinds).index(name.rstrip("-678")),
                col=column,
            )
    figure.layout.template = TEMPLATE
    figure.add_hline(1, line={"dash": "dot", "width": 1}).update_layout(height=900)
    figure.update_xaxes(title="distance threshold", dtick=1).update_yaxes(rangemode="tozero")
    with TemporaryDirectory() as folder, chromium() as browser:
        lab.Report("", {}, [Section("", figures=[figure])]).save(page := Path(folder, "page.html"))
        with visiting(browser, page) as seen:
            hidden = ".modebar { display: none }"
            seen.page.locator("figure").screenshot(path=PAPER / "figures.png", style=hidden)


if __name__ == "__main__":
    draw_paper_figures()
