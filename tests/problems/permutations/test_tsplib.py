import gzip
import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import edacore as eda
from edacore_problems import read_tour
from edacore_problems.problems.permutations.tsp import Tsp
from edacore_shared.facts import TravelCosts
from tests.instances import listed

SQUARE = """NAME: square
TYPE: TSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
4 0 4
EOF
"""


@pytest.fixture
def read(tmp_path):
    def build(text, name="a.tsp"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Tsp(file=tmp_path / name).build()

    return build


def length(problem, tour):
    return problem.evaluate(problem.space.encode([tour]))[0]


@pytest.mark.parametrize(
    ("path", "best"), [each for each in listed("tsp") if each[0].with_suffix(".opt.tour").exists()]
)
def test_published_tours_have_their_lengths(path, best):
    assert length(Tsp(file=path).build(), read_tour(path.with_suffix(".opt.tour"))) == best


def nint(value):
    return int(value + 0.5)


def geo(a, b):
    (p, q), (r, s) = ([3.141592 * (int(v) + 5 * (v - int(v)) / 3) / 180 for v in x] for x in (a, b))
    q1, q2, q3 = math.cos(q - s), math.cos(p - r), math.cos(p + r)
    return int(6378.388 * math.acos(0.5 * ((1 + q1) * q2 - (1 - q1) * q3)) + 1)


def xray(a, b, speeds):
    x, y, z = abs(a - b)
    return nint(100 * max(np.array([min(x, abs(x - 360)), y, z]) / speeds))


FORMULAS = {
    "EUC_2D": lambda a, b: nint(math.dist(a, b)),
    "EUC_3D": lambda a, b: nint(math.dist(a, b)),
    "CEIL_2D": lambda a, b: math.ceil(math.dist(a, b)),
    "MAN_2D": lambda a, b: nint(sum(abs(a - b))),
    "MAN_3D": lambda a, b: nint(sum(abs(a - b))),
    "MAX_2D": lambda a, b: max(map(nint, abs(a - b))),
    "MAX_3D": lambda a, b: max(map(nint, abs(a - b))),
    "ATT": lambda a, b: math.ceil(math.dist(a, b) / math.sqrt(10)),
    "GEO": geo,
    "XRAY1": lambda a, b: xray(a, b, 1),
    "XRAY2": lambda a, b: xray(a, b, [1.25, 1.5, 1.15]),
}


@pytest.mark.parametrize("size", [9, 450])
@pytest.mark.parametrize("kind", FORMULAS)
def test_every_type_of_weight(read, kind, size):
    rng, axes = np.random.default_rng(0), 3 if "3" in kind or "XRAY" in kind else 2
    points = rng.uniform(-1, 1, (size, axes)) * (80 if kind == "GEO" else 170)
    rows = "\n".join(f"{i + 1} {' '.join(map(str, point))}" for i, point in enumerate(points))
    problem = read(f"DIMENSION : {size}\nEDGE_WEIGHT_TYPE : {kind}\nNODE_COORD_SECTION\n{rows}")
    tour = rng.permutation(size)
    legs = zip(points[tour], points[np.roll(tour, 1)], strict=True)
    assert length(problem, tour) == sum(FORMULAS[kind](a, b) for a, b in legs)


@pytest.mark.parametrize(
    ("half", "diagonal", "by"),
    list(itertools.product(["UPPER", "LOWER"], ["", "_DIAG"], ["ROW", "COL"])),
)
def test_every_triangle(read, half, diagonal, by):
    matrix = np.triu(np.arange(25).reshape(5, 5), 1)
    matrix += matrix.T
    cells = [(i, j) if by == "ROW" else (j, i) for i in range(5) for j in range(5)]
    kept = [(i, j) for i, j in cells if (diagonal if i == j else (i < j) == (half == "UPPER"))]
    problem = read(
        f"DIMENSION: 5\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {half}{diagonal}_{by}\n"
        f"EDGE_WEIGHT_SECTION\n{' '.join(str(matrix[cell]) for cell in kept)}\n"
    )
    assert (problem.fact(TravelCosts).table == matrix).all()


def test_a_full_matrix_goes_from_row_to_column(read):
    problem = read(
        "TYPE: ATSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
        "EDGE_WEIGHT_SECTION\n999 1 20\n10 999 2 3\n30 999\nEOF"
    )
    assert (length(problem, [0, 1, 2]), length(problem, [0, 2, 1])) == (6, 60)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SQUARE.replace("\n", "\r\n"),
        SQUARE.replace(": ", ":").replace(" ", "\t").lower(),
        SQUARE.replace("1 0 0\n2 3 0", "2 3.0e0 0\n\n 1 0 0").replace("EOF\n", ""),
        SQUARE.replace("SECTION", "SECTION :") + "trailing words",
    ],
)
def test_other_spellings(read, text):
    assert length(read(text), [0, 1, 2, 3]) == 14


def test_a_packed_file(read):
    assert length(read(gzip.compress(SQUARE.encode()), "a.tsp.gz"), [0, 2, 1, 3]) == 18


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 0 4\n", "", "line 8: the cities end after 3 of 4"),
        ("DIMENSION: 4", "DIMENSION: 3", "line 9.*DIMENSION too small"),
        ("DIMENSION: 4", "DIMENSION: 99999999999", "line 3: DIMENSION must be"),
        ("DIMENSION: 4\n", "", '"DIMENSION: ..." must come before'),
        ("3 3 4", "2 3 4", "line 8: city 2 appears twice"),
        ("3 3 4", "3 3,5 4", 'line 8: a coordinate must be a number, not "3,5"'),
        ("3 3 4", "3 nan 4", "line 8: a coordinate must be a number"),
        ("3 3 4", "3 1e30 4", "line 8: a coordinate must lie within"),
        ("3 3 4", "3 3", "line 8: expected a city's number and 2 coordinates"),
        ("EUC_2D", "SPECIAL", "line 4: EDGE_WEIGHT_TYPE must be one of"),
        ("TYPE: TSP", "TYPE: CVRP", "line 2: TYPE must be one of TSP, ATSP"),
        ("EOF", "FIXED_EDGES_SECTION\n1 2\n-1", "FIXED_EDGES_SECTION is not supported"),
        (SQUARE, "", "has no NODE_COORD_SECTION"),
    ],
)
def test_faults_are_named(read, old, new, message):
    with pytest.raises(eda.InputError, match=message):
        read(SQUARE.replace(old, new))


def test_a_huge_matrix_is_refused_before_it_is_allocated(read):
    header = "DIMENSION: 5000000\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\n"
    with pytest.raises(eda.Unfit, match="GiB"):
        read(header + "EDGE_WEIGHT_SECTION\n1 2 3")


@pytest.mark.parametrize(
    ("cities", "message"), [("1 2 2", "3 is missing"), ("1 2", "2 cities, not 3")]
)
def test_a_faulty_tour(tmp_path, cities, message):
    (tmp_path / "a.tour").write_text(f"DIMENSION: 3\nTOUR_SECTION\n{cities} -1\n")
    with pytest.raises(eda.InputError, match=message):
        read_tour(tmp_path / "a.tour")


def test_solve_writes_a_tour_that_reads_back(read, tmp_path):
    problem, tour = read(SQUARE), tmp_path / "a.tour"
    command = [sys.executable, "-m", "edacore", "solve", tmp_path / "a.tsp", "--json"]
    printed = subprocess.check_output([*command, "--target", "14", "--solution", tour])
    assert json.loads(printed)["value"] == length(problem, read_tour(tour)) == 14


def test_a_large_instance_has_no_square_table():
    problem = Tsp(coordinates=np.random.default_rng(0).random((10_000, 2))).build()
    assert problem.fact(TravelCosts).table.size == 30_000
