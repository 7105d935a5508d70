"""Long text files are parsed by Arrow in blocks, and must read as they would record by record."""

import io

import numpy as np
import openpyxl
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables import delimited, plain_numbers
from bayeslin.inputs.tables.column import NumberColumn
from bayeslin.inputs.tables.reader import read_table

ROWS = [f"{index}.5,g{index % 3},{index % 7}" for index in range(600)]
ODD_LINES = {
    "nothing odd": "1,g0,2",
    "a blank line": "",
    "empty cells": ",,",
    "a comment": "# checked",
    "a footnote": "\nSource: our own",
    "a footnote in a full row": ",,\nSource: our own,,",
    "a cell of two lines": '1,"g\n0",2',
    "a last cell of two lines": '1,g0,"2\n"',
    "inches": '1,5" nail,2',
    "a quote after a space": '1, "g,0",2',
    "padding": " 1,g0 ,\t2 ",
    "an open quote": '1,g0,"2',
    "a long row": "1,g0,2,3",
    "a short row": "1,g0",
    "a word": "oops,g0,2",
    "a rule": "---,---,---",
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 500)
    monkeypatch.setattr(plain_numbers, "_BLOCK", 30)


def outcome(text):
    try:
        table = read_table(io.StringIO(text))
        design = build_design("y ~ .", table)
    except InputError as error:
        return str(error)
    arrays = (table.origin.lines, table.blank, design.matrix, design.response, design.rows)
    return design.names, design.notes, [each.tolist() for each in arrays]


@pytest.mark.parametrize("sep", [",", " "])
@pytest.mark.parametrize("odd", ODD_LINES)
def test_an_odd_line_means_the_same_within_a_block_at_its_edges_and_last(monkeypatch, odd, sep):
    start = "\n".join(ROWS) + "\n"
    edge = start.count("\n", 0, list(delimited._block_edges(start, 0))[10])
    texts = [
        "\n".join(["x,g,y", *ROWS[:at], ODD_LINES[odd], *ROWS[at:]]).replace(",", sep)
        for at in (edge - 1, edge, edge + 5, len(ROWS))
    ]
    quick = list(map(outcome, texts))
    monkeypatch.setattr(delimited, "_quick_body", lambda *arguments: None)
    assert quick == list(map(outcome, texts))


@pytest.mark.parametrize("sep", [",", " "])
def test_a_footnote_leaves_the_rows_above_it_to_arrow(monkeypatch, sep):
    gathered = []
    gather = delimited.gather_body
    monkeypatch.setattr(
        delimited, "gather_body", lambda rows, *rest: gathered.extend(rows) or gather(rows, *rest)
    )
    table = read_table(io.StringIO("\r\n".join(["x,g,y", *ROWS, "", "Source:ours"]).replace(",", sep)))
    assert table.column("x").numbers().tolist() == [index + 0.5 for index in range(600)]
    assert "line 603 " in table.notes[0].message and len(gathered) < 60


def column(cells, sep=";", **options):
    text = "".join(f"{cell}{sep}a\n" for cell in ["x", *cells])
    return read_table(io.StringIO(text), **options).column("x")


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize("gap", ["", "NA", " n/a ", ".", "#N/A", "\\N", "<NA>"])
def test_a_late_decimal_mark_and_a_late_gap(mark, gap):
    found = column(["0"] * 500 + [gap, f" 1{mark}25", "3"])
    assert isinstance(found, NumberColumn)
    np.testing.assert_array_equal(found.numbers()[-4:], [0, np.nan, 1.25, 3])


@pytest.mark.parametrize(("mark", "late"), [(".", "2,5"), (",", "2.5")])
def test_a_late_change_of_mark_is_refused(mark, late):
    with pytest.raises(InputError, match="line 502 .* decimal mark is not the column's"):
        column([f"{index}{mark}5" for index in range(500)] + [late]).numbers()


@pytest.mark.parametrize("late", ["1.234", "1,234"])
def test_a_late_mark_that_may_be_for_thousands_is_not_guessed(late):
    cells = ["7"] * 500 + [late]
    with pytest.raises(InputError, match="line 502 .* is ambiguous"):
        column(cells).numbers()
    read = {decimal: column(cells, decimal=decimal).numbers()[-1] for decimal in ".,"}
    assert read == {late[1]: 1.234, ".,".replace(late[1], ""): 1234}


def test_each_way_of_reading_says_how_far_it_is(monkeypatch):
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    book.save(workbook)
    rows = "\n".join(["x,g,y", *ROWS])
    for source, says in [
        (io.StringIO(rows), "1 of 13 MB (7%), about"),
        (io.StringIO(rows.replace(",", ", ").replace("g0", '"g0"')), "1 of 601 lines (0%), about"),
        (io.BytesIO(workbook.getvalue()), "1 of 3 rows (33%), about"),
    ]:
        said = []
        read_table(source, progress=said.append)
        assert said[0].startswith(f"Reading the data: {says}")
