import itertools

import numpy as np
import pytest

import edacore as eda
from edacore_problems.problems.permutations.tsp import Tsp
from edacore_shared.facts import TravelCosts


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "a.csv"

    return write


def round_trip(file, **options):
    problem = Tsp(file=file, **options).build()
    return np.ravel(problem.evaluate(problem.space.encode([range(problem.space.width)])))[0]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n0,0\n3,0\n3,4\n",
        "0,0\n3,0\n3,4\n",
        "stop_name,stop_x,stop_y\na,0,0\nb,3,0\nc,3,4\n",
        "# x,y\n0,0\n3,0\n3,4\n",
        "x;y\n0,5;0\n3,5;0\n3,5;4\n",
        "Minutes by road,,\n0,3,9\n9,0,4\n5,9,0\n",
        "a,0,0\nb,3,0\nc,3,4\nd,0,0\n",
        "\ufeffY;X;Name\r\n0;0;a\r\n\r\n0;3;b\r\n4;3;c\r\n;;\r\n",
        'Depots\n\n,id,"name",x (km), y (km),\n,1,"a, b",0,0,\n,2,c,3,0,\n,3,d,3,4,',
        "x\ty\tz\n1\t0\t0\n1\t3\t0\n1\t3\t4\n",
        "0,3,9\n9,0,4\n5,9,0\n",
        ",0,1\n0,0,0\n1,3,0\n2,3,4\n",
        ",0,1,2\n0,0,0,7\n1,3,0,7\n2,3,4,7\n",
        ",c,a,b\na,9,0,3\nb,4,9,0\nc,0,5,9\n",
        "inf,3,inf\n9,inf,4\n5,Inf,inf\n",
        "-,3,9\n9,-,4\n5,9,-\n",
        "a,b,c\n0,3,9\n9,0,4\n5,9,0\n",
        "a,0,3,9\nb,9,0,4\nc,5,9,0\n",
        ",x,y,z\nx,,3,9\ny,9,,4\nz,5,9,\n",
        ",1,2,3\n1,0,3,9\n2,9,0,4\n3,5,9,0\n",
    ],
)
def test_one_triangle_in_many_layouts(save, text):
    assert round_trip(save(text)) == 12


def test_places_on_earth_are_kilometres_apart_and_keep_their_names(save):
    file = save("city,Lon,Lat\n007,0,0\nPole,10,90\n")
    assert round_trip(file) == pytest.approx(2 * 10_007.56)
    assert Tsp(file=file).build().details([1, 0]) == {"route": ["007", "Pole"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "line 1: no cities"),
        ("x,y\n1,2\n3\n", "line 3: expected 2 cells"),
        ("name,x,y\na,1,2\nTotal,1,2\n", "line 3: this row is a total"),
        ("x;y\n1,5;2.5\n", 'line 2, column "y": "2.5" does not go with'),
        ("x,y\n1,\n", 'line 2, column "y": the value is missing'),
        ("x,y,x\n1,2,3\n", "more than one column holds x"),
        ("lat,lon\n91,0\n", "line 2: a latitude"),
        ("1,0,0\n2,3,0\n3,3,4\n4,0,4\n5,1,1\n", "coordinates need a header"),
        ("1,0,0\n2,3,0\n3,3,4\n4,0,4\n", "coordinates need a header"),
        (",a,b\nc,0,1\na,1,0\n", 'line 2: row "c" must be named as one of the columns'),
        ("0,1\n5,5\n3,4\n", "line 1: this could be the header that pandas writes"),
        ("0,5,5\n1,3,0\n2,3,4\n", "costs on its diagonal; coordinates need a header"),
        ("name,x,y\nZürich,1,2".encode("cp1252"), "not UTF-8"),
    ],
)
def test_faults_are_named(save, text, message):
    with pytest.raises(eda.InputError, match=message):
        round_trip(save(text))


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        ("name,x,y\na,1,2\n", True),
        ("lat,lon,population\n1,2,3\n", True),
        ("0,1,2\n1,0,3\n2,3,0\n", True),
        ("x,y,pressure\n1,2,3\n", False),
        ("a,b\n1,2\n3,4\n", False),
    ],
)
def test_other_data_is_not_claimed(save, text, claimed):
    assert Tsp.recognises(save(text)) == claimed


def test_the_decimal_mark_can_be_stated(save):
    file = save("x;y\n1.000;0\n4.000;0\n")
    with pytest.raises(eda.InputError, match=r"problem\.decimal"):
        Tsp(file=file).build()
    assert Tsp(file=file, decimal=".").build().fact(TravelCosts).table.max() == 3


STOPS = {
    "Driver": ["=A1", "b; c", "d"],
    "Address": ["e", "f", "g"],
    "Lon": [-1, 2, 3],
    "Lat": [50, 51, 49],
}
STOPS_CSV = 'Driver;Address;Lon;Lat\n=A1;e;-1;50\n"b; c";f;2;51\nd;g;3;49\n'


def test_a_solution_is_the_files_own_rows_from_the_first_on(save):
    problem = Tsp(file=save(STOPS_CSV), column="Driver").build()
    assert problem.details([1, 0, 2]) == {"route": ["=A1", "d", "b; c"]}
    expected = 'Driver;Address;Lon;Lat\n\'=A1;e;-1;50\nd;g;3;49\n"b; c";f;2;51\n'
    assert problem.solution_text([1, 0, 2]) == expected
    assert Tsp(file=save("a,b\n0,1\n1,0\n")).build().solution_text([1, 0]) == "a\nb\n"
    with pytest.raises(eda.InputError, match='no column is named "Nom"; choose from: Driver, '):
        Tsp(file=save(STOPS_CSV), column="Nom").build()


@pytest.mark.parametrize("form", ["columns", "frame", "rows"])
def test_degrees_give_the_distances_of_the_file_in_any_form(save, form):
    if form == "rows":
        given = Tsp(coordinates=np.column_stack([STOPS["Lat"], STOPS["Lon"]]), geographic=True)
    else:
        given = Tsp(
            coordinates=STOPS
            if form == "columns"
            else pytest.importorskip("pandas").DataFrame(STOPS)
        )
        assert given.build().details([0, 1, 2]) == {"route": STOPS["Address"]}
    expected = Tsp(file=save(STOPS_CSV)).build().fact(TravelCosts).table
    assert (given.build().fact(TravelCosts).table == expected).all()


def test_a_column_of_numbers_for_cities_is_no_coordinate():
    with pytest.raises(eda.InputError, match="head the columns"):
        Tsp(coordinates={"id": [1, 2], "east": [0, 3], "north": [0, 4]}).build()
    assert (
        Tsp(coordinates={"east": [0, 3], "north": [0, 4]}).build().fact(TravelCosts).table.max()
        == 5
    )


def test_a_first_row_of_numbers_is_a_header_or_a_city_as_told(save):
    assert round_trip(save("0,1\n0,0\n3,0\n3,4\n"), header=True) == 12
    assert round_trip(save("0,1\n3,1\n3,5\n"), header=False) == 12


def test_a_frames_index_names_the_cities_and_its_mean_is_none():
    frame = pytest.importorskip("pandas").DataFrame({"y": [0.0, 1], "x": [2.0, 3]}, ["a", "b"])
    assert Tsp(coordinates=frame).build().details([0, 1]) == {"route": ["a", "b"]}
    frame.loc["Mean"] = frame.mean()
    with pytest.raises(eda.InputError, match='row "Mean": this row is a total or an average'):
        Tsp(coordinates=frame).build()


def test_a_tour_avoids_missing_roads_or_is_infeasible():
    rng = np.random.default_rng(0)
    costs, ring = np.where(rng.random((8, 8)) < 0.6, np.inf, rng.random((8, 8))), rng.permutation(8)
    costs[ring, np.roll(ring, -1)] = 50
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, 8))])
    result = eda.run({"problem": {"name": "tsp", "matrix": costs}}, max_generations=20, seed=0)
    assert result.value == pytest.approx(costs[tours, np.roll(tours, -1, 1)].sum(1).min())
    costs[:, 3] = np.inf
    result = eda.run({"problem": {"name": "tsp", "matrix": costs}}, max_generations=20, seed=0)
    assert not result.feasible
