import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_shared.tables.sheet import Sheet


def read(folder, text, **options):
    file = folder / "table.csv"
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
