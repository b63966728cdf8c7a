"""A small file in each format, with its kind and its objective in plain Python."""

import itertools

import numpy as np

import edacore as eda

GRAPH = "c a square with one diagonal, and a tail\np edge 5 6\n" + "".join(
    f"e {u} {v}\n" for u, v in [(1, 2), (2, 3), (3, 4), (4, 1), (1, 3), (4, 5)]
)
PISINGER = "kp_1\nn 4\nc 10\nz 90\ntime 0.00\n1,10,5,0\n2,40,4,1\n3,30,6,0\n4,50,3,1\n-----\n\n"
MKNAP2 = "2 4\n10 40 30 50\n10 6\n5 4 6 3\n1 5 1 5\n80\n"
# The name: the kind, the text and the optimum.
FILES = {
    "a.cnf": ("maxsat", "c p edge 1 1\np cnf 3 5\n1 -2 0\n2 0 -1\n0\n3 3 -2 0\n1 -1 0\n%\n0\n", 1),
    "old.wcnf": ("maxsat", "p wcnf 3 4 9\n9 1 2 0\n9 -1 -2 0\n4 -1 0\n5 -2 0\n", 4),
    "new.wcnf": ("maxsat", "h 1 3 0\n20 -1 0\n7 -3 0\n2 0\n", 9),
    "cut.txt": ("maxcut", "4 4 \n1 2 3\n3 2 -1\n3 4 2.5\n1 4 0\n", 5.5),
    "a.qubo": ("qubo", "c x\np qubo 0 3 2 2\n0 0 -1\n2 2 2\n0 1 -3\n1 2 -2.5\n", -4.5),
    "a.sparse": ("qubo", "3 3\n1 1 -1\n1 2 -3\n2 3 2\n", -7),
    "bqp.txt": ("qubo", "2\n3 3\n1 1 -1\n1 2 3\n2 3 2\n2 2\n1 1 4\n1 2 -1\n", 9),
    "a.mis": ("vertex-cover", GRAPH, 3),
    "a.clq": ("clique", GRAPH, 3),
    "a.col": ("coloring", GRAPH, 3),
    "kp": ("knapsack", "4 10\n10 5\n40 4\n30 6\n50 3\n0 1 0 1\n", 90),
    "decimals": ("knapsack", "3 0.3\n2 0.1\n2 0.2\n3 0.25\n", 4),
    "mknap.txt": ("knapsack", "1\n4 2 0\n10 40 30 50\n5 4 6 3\n1 5 1 5\n10 6\n", 80),
    "one-line": ("knapsack", "4 2 0 10 40 30 50 5 4 6 3 1 5 1 5 10 6\n", 80),
    "counted-line": ("knapsack", "2 4 2 0 10 40 30 50 5 4 6 3 1 5 1 5 10 6 1 1 0 3 2 2\n", 80),
    "jooken.in": ("knapsack", "4\n0 10 5\n1 40 4\n2 30 6\n3 50 3\n10\n", 90),
    "pisinger.csv": ("knapsack", PISINGER * 2, 90),
    "mknap2.dat": ("knapsack", MKNAP2, 80),
    "mknap2.txt": (
        "knapsack",
        f"Each problem is\nlisted thus\n\nproblem A.DAT\n+++++\n{MKNAP2}",
        80,
    ),
    "one-column": ("knapsack", "2\n1\n0\n3\n4\n1\n2\n2\n", 4),
}


def build(kind, **options):
    return eda.default_registry().get("problem", kind)(**options).build()


def written(folder, name, text=None):
    path = folder / name
    path.write_text(FILES[name][1] if text is None else text)
    return path


def claims(file):
    problems = eda.default_registry().working("problem")
    return sorted(name for name, spec in problems.items() if spec.recognises(file))


def everything(problem):
    values = map(range, problem.space.alphabet)
    return np.array(list(itertools.product(*values)), problem.space.dtype)


def scores(problem, genomes):
    """Values and violations."""
    returned = problem.evaluate(genomes)
    return returned if isinstance(returned, tuple) else (returned, np.zeros(len(genomes)))


def best_of_all(problem):
    genomes = everything(problem)
    if problem.repair:
        problem.repair(genomes, np.random.default_rng(0))
    values, violations = scores(problem, genomes)
    return problem.sign * (problem.sign * values[violations == 0]).min()
