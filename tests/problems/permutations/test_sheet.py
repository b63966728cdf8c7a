import numpy as np
import pytest

import edacore as eda
from edacore_problems.problems.permutations.tsp import Tsp


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "a.csv"

    return write


def round_trip(file):
    problem = Tsp(file=file).build()
    return problem.evaluate(problem.space.encode([range(problem.space.width)]))[0]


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
        (",a,b\nb,0,1\na,1,0\n", 'line 2: row "b" must be named as its column'),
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
    assert Tsp(file=file, decimal=".").build().data["travel-costs"].max() == 3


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
    expected = Tsp(file=save(STOPS_CSV)).build().data["travel-costs"]
    assert (given.build().data["travel-costs"] == expected).all()


def test_a_column_of_numbers_for_cities_is_no_coordinate():
    with pytest.raises(eda.InputError, match="head the columns"):
        Tsp(coordinates={"id": [1, 2], "east": [0, 3], "north": [0, 4]}).build()
    assert (
        Tsp(coordinates={"east": [0, 3], "north": [0, 4]}).build().data["travel-costs"].max() == 5
    )
