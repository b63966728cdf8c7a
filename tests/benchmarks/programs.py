"""Programs: the interpreter and regression beside pyoperon and gplearn, and the presets."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from edacore_gp import Programs, SymbolicRegressor
from edacore_gp.kernels.interpreter import as_columns, errors
from edacore_gp.kernels.trees import sizes_of
from tests.benchmarks.harness import table, timed
from tests.gp import tasks
from tests.gp.tasks import moses_on_traps, regression, solve
from tests.instances import INSTANCES

SECONDS, MAX_SIZE, SEEDS = 10, 30, range(3)
FILES = ("AirfoilSelfNoise", "concrete", "yacht", "Nikuradse_1")
ARITHMETIC = ["+", "-", "*", "/"]


def _synthetic(rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(0.1, 2, (rows, 5))
    y = X[:, 0] * np.sin(3 * X[:, 1]) + X[:, 2] / (1 + X[:, 3]) + 0.1 * rng.normal(size=rows)
    return X, y


def _as_problem(X, y, **options):
    return regression({f"X{i + 1}": column for i, column in enumerate(X.T)} | {"y": y}, **options)


@table("programs-evaluation")
def evaluation():
    import pyoperon

    X, y = _synthetic(1000)
    dataset = pyoperon.Dataset(np.asfortranarray(np.column_stack([X, y])))
    hashes = {variable.Name: variable.Hash for variable in dataset.Variables}
    columns, rows = as_columns(X), pyoperon.Range(0, len(X))
    for extra in ([], ["sin", "cos"], ["sqrt", "exp", "log"]):
        names = [f"X{i + 1}" for i in range(5)]
        space = Programs(ARITHMETIC + extra, names, constants=(0.1, 1), max_size=MAX_SIZE)
        genomes, symbols = space.random(30_000, np.random.default_rng(0)), space.tables.symbols
        # Only programs that are finite, since ours stops early on the others.
        finite = np.isfinite(errors(genomes, symbols, columns, y))
        genomes = genomes[finite & (sizes_of(genomes) > 12)][:3000]
        texts = [str(p).replace("*", " * ").replace("/", " / ") for p in space.decode(genomes)]
        trees = [pyoperon.InfixParser.Parse(text, hashes) for text in texts]
        assert [tree.Length for tree in trees] == sizes_of(genomes).tolist()
        out = np.zeros(len(trees) * len(X), np.float32)
        ours = median(timed(errors, genomes, symbols, columns, y)[1] for _ in range(5))
        theirs = median(
            timed(pyoperon.EvaluateTrees, trees, dataset, rows, out, 1)[1] for _ in range(5)
        )
        yield {
            "functions": f"`{' '.join(ARITHMETIC + extra)}`",
            "mean nodes": sizes_of(genomes).mean(),
            "edacore, programs/s": len(trees) / ours,
            "pyoperon, programs/s": len(trees) / theirs,
            "ratio": theirs / ours,
        }


def _operon(functions, seed, **options):
    from pyoperon.sklearn import SymbolicRegressor as Operon

    symbols = ",".join(["add", "sub", "mul", "div", *functions, "constant", "variable"])
    options = {"generations": 10**6, "max_evaluations": 10**9, "max_depth": 12} | options
    return Operon(allowed_symbols=symbols, max_length=MAX_SIZE, random_state=seed, **options)


def _gplearn(functions, seed, **options):
    from gplearn.genetic import SymbolicRegressor as Gplearn

    functions = ("add", "sub", "mul", "div", *functions)
    return Gplearn(function_set=functions, random_state=seed, low_memory=True, **options)


@table("programs-throughput")
def throughput():
    X, y = _synthetic(1000)
    waves = ["sin", "cos"]
    problem = _as_problem(X, y, functions=ARITHMETIC + waves)

    # Each gives the programs that it made, those that it scored on all rows, and its seconds.
    def ours(search, generations, seed):
        algorithm = {"preset": "auto", "local_search": search}
        result, seconds = timed(solve, problem, algorithm, seed, max_generations=generations)
        made = result.candidates
        return made, made - result.counters.get("failed_trials", 0), seconds

    def operon(steps, generations, seed):
        peer = _operon(waves, seed, generations=generations, optimizer_iterations=steps)
        return *[1000 * (generations + 1)] * 2, timed(peer.fit, X, y)[1]

    def gplearn(seed):
        return 10_000, 10_000, timed(_gplearn(waves, seed, generations=10).fit, X, y)[1]

    ours({}, 3, 0)
    runs = {
        "gplearn": gplearn,
        "`auto`": partial(ours, {}, 200),
        "`auto`, `local_search.promoted = 1`": partial(ours, {"promoted": 1}, 200),
        '`auto`, `local_search = "none"`': partial(ours, "none", 500),
        "pyoperon, no fitting": partial(operon, 0, 100),
        "pyoperon, 3 fitting steps": partial(operon, 3, 15),
    }
    # Seed by seed, so that a change in the machine's load meets all alike.
    counts = np.array([[run(seed) for run in runs.values()] for seed in SEEDS])
    rates = np.median(counts[..., :2] / counts[..., 2:], axis=0)
    for name, (made, scored) in zip(runs, rates, strict=True):
        yield {
            "run": name,
            "programs/s": made,
            "times gplearn's": made / rates[0, 0],
            "of them scored on all rows": scored,
        }


def _held_out_r2(fit, file, seed):
    numbers = np.loadtxt(INSTANCES / "regression" / f"{file}.csv", delimiter=",", skiprows=1)
    numbers = np.random.default_rng(seed).permutation(numbers)
    held_out, fitted = np.split(numbers, [len(numbers) // 4])
    predict = fit(fitted[:, :-1], fitted[:, -1], seed)
    squares = np.mean((predict(held_out[:, :-1]) - held_out[:, -1]) ** 2)
    return np.nan_to_num(1 - squares / held_out[:, -1].var(), nan=-np.inf)


def _accuracy(fit):
    for file in FILES:
        scores = [_held_out_r2(fit, file, seed) for seed in SEEDS]
        each = ", ".join(f"{score:.4f}" for score in scores)
        yield {"file": file, "median held-out R²": f"{median(scores):.4f}", "by seed": each}


@table("programs-accuracy")
def accuracy():
    def fit(X, y, seed):
        return SymbolicRegressor(SECONDS, MAX_SIZE, seed).fit(X, y).predict

    return _accuracy(fit)


@table("programs-accuracy-pyoperon")
def accuracy_of_pyoperon():
    def fit(X, y, seed):
        functions = ["sqrt", "exp", "log", "sin", "cos"]
        return _operon(functions, seed, optimizer_iterations=5, max_time=SECONDS).fit(X, y).predict

    return _accuracy(fit)


@table("programs-accuracy-gplearn")
def accuracy_of_gplearn():
    def fit(X, y, seed):
        """It has no limit of time or size, so take its best small program within the time."""
        peer = _gplearn(["sqrt", "log", "sin", "cos"], seed, metric="rmse", warm_start=True)
        small, started = [], time.process_time()
        while time.process_time() - started < SECONDS:
            peer.set_params(generations=len(small) + 1).fit(X, y)
            fitting = [each for each in peer._programs[-1] if each.length_ <= MAX_SIZE]
            small.append(min(fitting, key=lambda each: each.raw_fitness_) if fitting else small[-1])
        return min(small, key=lambda each: each.raw_fitness_).execute

    return _accuracy(fit)


@table("programs-nguyen")
def nguyen():
    for number in tasks.NGUYEN:
        runs = [solve(tasks.nguyen(number, s), seed=s, max_seconds=SECONDS) for s in range(5)]
        exact = [run for run in runs if tasks.recovered(number, run.x)]
        shortest = min(exact or runs, key=lambda run: len(str(run.x)))
        yield {
            "Nguyen": number,
            "recovered": f"{len(exact)} of {len(runs)}",
            "median seconds": median(run.seconds for run in runs),
            "shortest result": f"`{shortest.x}`",
        }


@table("programs-presets")
def presets():
    seeds = range(5)
    plain, unrefined = "`sggp`, not by depth", "`peel`, not refined"
    variants = {
        plain: {"preset": "sggp", "model": {"by_depth": False}},
        unrefined: {"preset": "peel", "model": {"splits": 0}},
    }
    # Each algorithm, the preset whose problem it gets, and its budget.
    rows = [
        ("pipe", "pipe", 30_000),
        ("ecgp", "ecgp", 30_000),
        ("pipe", "ecgp", 30_000),
        ("moses", "moses", 30_000),
        ("sggp", "sggp", 100_000),
        (plain, "sggp", 100_000),
        ("peel", "peel", 30_000),
        ("peel", "moses", 30_000),
        (unrefined, "moses", 30_000),
        ("gmpe", "gmpe", 30_000),
    ]
    for preset, owner, budget in rows:
        algorithm = variants.get(preset, preset)
        name, problem = tasks.OWN_PROBLEMS[owner]
        built = tasks.build(problem)
        yield {
            "preset": preset if preset in variants else f"`{preset}`",
            "problem": f"{name} ({built.direction[:3]})",
            "evaluations": budget,
            "best value": median(
                solve(problem, algorithm, s, max_evaluations=budget).value for s in seeds
            ),
            "random sampling": median(tasks.best_of_random(problem, budget, s) for s in seeds),
            "optimum": round(built.optimum),
        }


@table("programs-moses")
def moses():
    for name, size in (("parity", 4), ("multiplexer", 11)):
        problem = {"name": name, "size": size}
        solve(problem, "moses", max_evaluations=2000)
        runs = [timed(solve, problem, "moses", s, max_evaluations=500_000) for s in range(5)]
        yield {
            "problem": f"{name}, {size} bits",
            "solved": f"{sum(run.value == 0 for run, _ in runs)} of {len(runs)}",
            "median evaluations": median(run.evaluations for run, _ in runs),
            "median seconds": median(seconds for _, seconds in runs),
        }


@table("programs-moses-edges")
def moses_edges():
    for edges in (True, False):
        values = [moses_on_traps(seed, edges).value for seed in range(10)]
        yield {
            "network": "with edges" if edges else "without",
            "solved": f"{values.count(32)} of {len(values)}",
            "median value": median(values),
        }


# ru_maxrss would include the peak of the parent process.
_SOLVE = """
import atexit, time
from edacore.cli.app import main
peak = lambda: open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
atexit.register(lambda: print(time.process_time(), peak()))
main()
"""


def _solve_file(rows, *options, **environment):
    """The processor seconds and peak MB of `edacore solve`, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        header = {"header": "a,b,c,d,e,y", "comments": ""}
        np.savetxt(file, np.column_stack(_synthetic(rows)), delimiter=",", **header)
        command = [sys.executable, "-c", _SOLVE, "solve", file, "--seed", "0", *options]
        printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    seconds, kilobytes = printed.splitlines()[-1].split()
    return float(seconds), int(kilobytes) * 1024 / 1e6


@table("programs-memory")
def memory():
    _solve_file(1000, "--max-evaluations", "10000")
    for rows in (10_000, 100_000):
        _, peak = _solve_file(rows, "--max-seconds", "3")
        yield {"rows": rows, "peak MB of `edacore solve`": peak}


@table("programs-start")
def start():
    with tempfile.TemporaryDirectory() as cache:
        for run in ("the first, which compiles", "a later one"):
            seconds, _ = _solve_file(1000, "--max-evaluations", "10000", NUMBA_CACHE_DIR=cache)
            yield {"run": run, "seconds": seconds}
