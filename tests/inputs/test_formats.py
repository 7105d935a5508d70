"""The files of R, Stata, SPSS and SAS, Feather, and the three kinds of workbook."""

import gzip
import io
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

FILES = Path(__file__).with_name("files")
X, Y = [1, 0, 3, 4, np.nan, 6], [2.5, 0, 6.25, 7, 1, 4]
CODED = pd.DataFrame({"y": Y, "x": X, "g": [1, 3, 2, 1, 3, np.nan]})
LABELS = {"g": {1: "low", 2: "méd", 3: "high"}}


def assert_numbers(table, **columns):
    for name, expected in columns.items():
        np.testing.assert_array_equal(table.column(name).numbers(), expected)


def assert_example(table, middle="méd"):
    assert_numbers(table, x=X, y=Y)
    design = build_design("y ~ g", table)
    assert design.names == ("Intercept", f"g[T.{middle}]", "g[T.high]")
    assert design.matrix[:, 1:].tolist() == [[0, 0], [0, 1], [1, 0], [0, 0], [0, 1]]


def codes(formula, table):
    return [note.code for note in build_design(formula, table).notes]


@pytest.mark.parametrize("name", ["plain.rds", "ascii.rds", "tibble.rds", "one.rda"])
def test_r_keeps_the_order_of_levels(name):
    assert_example(read_table(FILES / name))


def test_r_columns_keep_their_meaning():
    table = read_table(FILES / "tibble.rds")
    assert_numbers(
        table,
        flag=[1, 0, np.nan, 1, 1, 0],
        wait=[60, 120, 30, np.nan, 180, 240],
        scaled=[0, 0.5, 1, 1.5, 2, 2.5],
        big=[1, 2, 3, 4, 5, 6],
    )
    design = build_design("won ~ dose + sex + word", table)
    assert design.names == ("Intercept", "dose[T.10]", "dose[T.20]", "sex[T.female]", "word[T.b]")
    assert (design.classes, design.response.tolist()) == (("lost", "gained"), [0, 1, 0, 1])
    assert table.column("day").texts[2].startswith("2024-02-01")
    with pytest.raises(InputError, match="'pair'.*a list or a matrix"):
        table.column("pair")


def test_one_of_several_r_objects_is_chosen():
    assert_example(read_table(FILES / "two.rda", sheet="d"))
    with pytest.raises(InputError, match="'other', 'd'.*--sheet"):
        read_table(FILES / "two.rda")
    with pytest.raises(InputError, match="no data frame 'e'"):
        read_table(FILES / "two.rda", sheet="e")
    with pytest.raises(InputError, match="no data frame in"):
        read_table(FILES / "vector.rds")


@pytest.mark.parametrize(
    ("writer", "options"), [("write_dta", {}), ("write_sav", {}), ("write_sav", {"compress": True})]
)
def test_value_labels_are_categories(tmp_path, writer, options):
    getattr(pyreadstat, writer)(CODED, tmp_path / "data", variable_value_labels=LABELS, **options)
    assert_example(read_table(tmp_path / "data"))
    assert_example(read_table(io.BytesIO((tmp_path / "data").read_bytes())))


def test_an_old_stata_file():
    assert_example(read_table(FILES / "old.dta"), "med")


def test_labels_that_are_partial_shared_or_for_missing_values(tmp_path):
    frame = CODED.assign(ill=[0, 1, 1, 0, 1, 0], age=[30, 41, 99, 25, 52, 38], pay=[5, 7, -9, 4, 8, 6])
    labels = {
        "g": {1: "other", 2: "b", 3: "other"},
        "ill": {0: "healthy", 1: "diseased"},
        "age": {99: "refused"},
        "pay": {-9: "not asked"},
    }
    pyreadstat.write_sav(frame, tmp_path / "data", variable_value_labels=labels, missing_ranges={"pay": [-9]})
    table = read_table(tmp_path / "data")
    design = build_design("ill ~ y", table)
    assert (design.classes, design.response.tolist()) == (("healthy", "diseased"), [0, 1, 1, 0, 1, 0])
    assert codes("y ~ pay", table) == ["rows-dropped"]
    assert codes("y ~ age", table) == ["partly-labelled"]
    assert_numbers(table, age=frame.age, pay=[5, 7, np.nan, 4, 8, 6])
    assert table.column("g").texts == ["other (1)", "b", "other (3)"]


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport(tmp_path, version):
    pyreadstat.write_xport(CODED, tmp_path / "data", file_format_version=version)
    assert_numbers(read_table(tmp_path / "data"), x=X, y=Y)


def test_sas():
    assert_numbers(read_table(FILES / "table.sas7bdat.gz"), x=X, y=Y)


def test_feather(tmp_path):
    frame = CODED.assign(g=pd.Categorical(CODED.g.map(LABELS["g"]), LABELS["g"].values()))
    frame.set_axis([9, 3, 4, 1, 7, 8]).to_feather(tmp_path / "data")
    table = read_table(tmp_path / "data")
    assert_example(table)
    assert table.columns == ("y", "x", "g")


@pytest.mark.parametrize(("name", "kind"), [("plain.rds", "R"), ("old.dta", "Stata")])
def test_a_file_cut_short_is_refused(name, kind):
    with pytest.raises(InputError, match=f"as an? {kind} file.*save it again"):
        read_table(io.BytesIO((FILES / name).read_bytes()[:-120]))


def xlsx(*rows, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(file)
    return file.getvalue()


def ods():
    """The table of book.xls, in the elements that LibreOffice writes."""

    def text(value, more=""):
        return f'<t:table-cell o:value-type="string" {more}><x:p>{value}</x:p></t:table-cell>'

    def number(value):
        return f'<t:table-cell o:value-type="float" o:value="{value}"><x:p>{value}</x:p></t:table-cell>'

    def truth(value):
        return f'<t:table-cell o:value-type="boolean" o:boolean-value="{value}"/>'

    error = text("#REF!", 't:formula="of:=#REF!" o:string-value="" calcext:value-type="error"')
    rows = [
        text("A title", 't:number-columns-spanned="5"')
        + '<t:covered-table-cell t:number-columns-repeated="4"/>',
        '<t:table-cell t:number-columns-repeated="5"/>',
        "".join(map(text, ["x", "y", "g", "site", "flag"])),
        number(1.5) + number(2) + text("a") + text("north", 't:number-rows-spanned="2"') + truth("true"),
        number(-2) + number(4) + text("b") + "<t:covered-table-cell/>" + truth("false"),
        number(3) + number(7) + error + text("south") + truth("true"),
    ]
    body = "".join(f"<t:table-row>{row}</t:table-row>" for row in rows)
    content = f'<o:body><o:spreadsheet><t:table t:name="Data">{body}</t:table></o:spreadsheet></o:body>'
    spaces = ""
    for short, name in {"o": "office", "t": "table", "x": "text"}.items():
        spaces += f' xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for before in "</ ":
            content = content.replace(f"{before}{short}:", f"{before}{name}:")
    spaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content{spaces}>{content}</office:document-content>"
        )
    return file.getvalue()


BOOKS = {
    "xls": lambda: gzip.decompress((FILES / "book.xls.gz").read_bytes()),
    "ods": ods,
    "xlsx": lambda: xlsx(
        ["A title"],
        [],
        ["x", "y", "g", "site", "flag"],
        [1.5, 2, "a", "north", True],
        [-2, 4, "b", None, False],
        [3, 7, "#REF!", "south", True],
        merged=["A1:E1", "D4:D5"],
    ),
}


@pytest.mark.parametrize("kind", BOOKS)
def test_workbooks_give_values_errors_and_merged_cells_alike(kind):
    table = read_table(io.BytesIO(BOOKS[kind]()))
    assert_numbers(table, x=[1.5, -2, 3], y=[2, 4, 7], flag=[1, 0, 1])
    assert codes("y ~ . - g - site", table) == []
    with pytest.raises(InputError, match="'#REF!' in line 6 .*column 'g', is a spreadsheet's error"):
        build_design("y ~ g", table)
    with pytest.raises(InputError, match="line 5 .*column 'site', is merged with the one above"):
        build_design("y ~ site", table)


def test_cells_merged_across_are_named_as_the_cause_of_a_gap():
    table = read_table(io.BytesIO(xlsx(["x", "y"], [1, 2], ["n/a"], [3, 5], [4, 4], merged=["A3:B3"])))
    design = build_design("y ~ x", table)
    assert design.response.tolist() == [2, 5, 4]
    assert [note.code for note in design.notes] == ["merged-cells", "rows-dropped"]
    assert "line 3" in design.notes[0].message


def test_unsaved_formulas_are_named_as_the_cause_of_gaps():
    data = xlsx(["x", "y", "z"], [1, 2, "=A2"], ["=1+1", 3, "=A3"], [3, 5, "=A4"], [4, 4, "=A5"])
    table = read_table(io.BytesIO(data))
    assert codes("y ~ 1", table) == []
    assert codes("y ~ x", table) == ["unsaved-formulas", "rows-dropped"]
    with pytest.raises(InputError, match="formula in line 2 .*'z', has no saved value.*first of 4"):
        build_design("y ~ .", table)


def test_durations_and_header_options_in_a_workbook():
    data = xlsx(["t", "y"], ["time", "score"], [timedelta(hours=26), 1], [None, 2], [timedelta(minutes=1), 3])
    assert_numbers(read_table(io.BytesIO(data), header_rows=2), t=[93_600, np.nan, 60])
    assert_numbers(read_table(io.BytesIO(data), skip=2, names="a,b"), b=[1, 2, 3])
