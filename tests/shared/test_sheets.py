import lzma

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_shared.tables.sheet import Sheet

FIVE = "1,2\n3,9\n4,1\n6,6\n9,3\n"


def read(folder, text, name="table.csv", **options):
    file = folder / name
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    sheet = Sheet(file, **options)
    header, *rows = sheet.rows()
    columns = {column: name for column, name in enumerate(header.cells) if name}
    return list(columns.values()), sheet.numbers(rows, columns, len(header.cells)).tolist()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n1.125,2\n-3,0.5\n", {}),
        ("\ufeffa|b\r\n1.125|2\r\n-3|5e-1", {}),
        ("a\tb\r1,125\t2\r-3\t0,5\r", {}),
        ("sep=;\na;b\n1,125;2\n-3;,5\n", {}),
        ("a;b\n1.125;2\n\u22123;0.5\n", {}),
        ('a,b\n"1,125",2\n-3,"0,5"\n', {}),
        ("Trial 7,\nMonday,\n,\na,b\n1.125,2\n\n,\n# repeated\n-3, .5 ,\n", {}),
        ("Trials, all\nBy day, by hour\na;b\n1,125;2,0\n-3,0;0,5\n", {}),
        ('a,b,\n1.125,2,"12, High St\nLeeds"\n-3,0.5,5" pipe\n', {}),
        (",a,b\nmean,1.125,2\nmean,-3,0.5\n", {}),
        (lzma.compress(b"a,b\n1.125,2\n-3,0.5\n"), {"name": "table.csv.xz"}),
        ("a b\n1.125  2\n-3 0.5\n", {"delimiter": " "}),
    ],
)
def test_one_table_as_it_is_really_saved(tmp_path, text, options):
    assert read(tmp_path, text, **options) == (["a", "b"], [[1.125, 2], [-3, 0.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n# no data\n", "is empty"),
        ("a,b\n1,2\n3\n", "line 3: expected 2 cells, but found 1"),
        ("a,b\n1,2,5\n", "line 2: expected 2 cells, but found 3"),
        ("a,b\n\n1,\n", 'line 3, column "b": the value is missing'),
        ("a,b\n1,1_0\n", 'column "b": "1_0" is not a finite number'),
        ("a,b\n1e999,1\n", 'column "a": "1e999" is not a finite number'),
        ('a,b\n1,"1,250"\n', 'line 2: "1,250" is ambiguous; set problem.decimal=","'),
        ("a;b\n1;1.250\n", 'line 2: "1.250" is ambiguous'),
        ("a;b\n0,5;1.250\n", '"1.250" does not go with the decimal mark ","'),
        ("a;b\n1;950\n2;1,000\n", 'line 3: "1,000" is ambiguous; set problem.decimal=","'),
        ("a;b\n0,5;950\n2;1,000\n", 'line 3: "1,000" is ambiguous'),
        ("a;b\n1;1,000\n2;1,050\n", 'line 2: "1,000" is ambiguous'),
        ("a,b\n1,950\n2,1.125\n", 'line 3: "1.125" is ambiguous'),
        ('a,b,\n1,2,"big\n3,4,\n', "line 2: a quote .* is not closed"),
        ('a,b,\n1,2,"big\n3,4,"small\n5,6,\n', "line 2: a quote .* is not closed"),
        ('a,b,\n1,2,"big\n3,4,5"\n', "line 2: a quote .* is not closed"),
        (",a,b\np,1,2\nAverage:,1,2\nq,3,4\n", "line 3: this row is a total or an average"),
        ("a,b,\n1,2,p\n1,2,MEAN\n", "line 3: this row is a total or an average"),
        (f"a,b\n{FIVE}23,21\n", "line 7: this row is the total or the average"),
        (f"a,b\n{FIVE}4.6,4.2\n", "line 7: this row is the total or the average"),
        ("a,b\n1,2\nTotal,2\n", "line 3: this row is a total"),
        ("é,b\n1,2\n".encode("cp1252"), "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(eda.InputError, match=message):
        read(tmp_path, text)


@given(st.text('01.,;"e-# \n\r\ta\u0663', max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        names, numbers = read(tmp_path_factory.getbasetemp(), text)
    except eda.InputError as error:
        assert "table.csv" in str(error)
    else:
        assert all(len(row) == len(names) for row in numbers)


def test_the_centre_of_a_designed_experiment_is_no_average(tmp_path):
    assert len(read(tmp_path, "a,b\n" + "0,0\n0,1\n1,0\n1,1\n" * 2 + "0.5,0.5\n")[1]) == 9


def test_a_workbook_is_read_by_its_values_and_worksheet(tmp_path):
    def saved():
        book.save(tmp_path / "saved.xlsx")
        return (tmp_path / "saved.xlsx").read_bytes()

    book = openpyxl.Workbook()
    for row in (["Trial 7"], [], [None, "a", "b"], [None, 1.125, 950], [None, 950, 1e-7]):
        book.active.append(row)
    expected = ["a", "b"], [[1.125, 950], [950, 1e-7]]
    assert read(tmp_path, saved(), "a.xlsx") == expected
    book.create_sheet("Notes").append(["x", "y"])
    with pytest.raises(eda.InputError, match="worksheet to one of: Sheet, Notes"):
        read(tmp_path, saved(), "a.xlsx")
    assert read(tmp_path, saved(), "a.xlsx", worksheet="Sheet") == expected
    with pytest.raises(eda.InputError, match="cannot be read as a workbook"):
        read(tmp_path, saved()[:-99], "a.xlsx")
