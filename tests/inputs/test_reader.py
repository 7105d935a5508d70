import gzip
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables import delimited
from bayeslin.inputs.tables.decoding import decode
from bayeslin.inputs.tables.reader import read_matrix, read_table
from bayeslin.models.request import Request

CLEAN = "x,g,y\n1.5,é,2100.25\n-2,b,3.9\n3,é,6.2\n4,b,7.8\n"
MATRIX = [[1, 1.5, 1], [1, -2, 0], [1, 3, 1], [1, 4, 0]]
RESPONSE = [2100.25, 3.9, 6.2, 7.8]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN))


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_clean(table):
    design = build_design("y ~ .", table)
    assert design.names == ("Intercept", "x", "g[T.é]")
    assert design.matrix.tolist() == MATRIX
    assert design.response.tolist() == RESPONSE
    assert design.rows_dropped == 0
    return design


SAVINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands commas": CLEAN.replace("2100.25", '"2,100.25"'),
    "thousands points": EUROPEAN.replace("2100", "2.100"),
    "thousands spaces": EUROPEAN.replace("2100", "2\u202f100"),
    "thousands apostrophes": CLEAN.replace("2100", "2'100"),
    "currency": CLEAN.replace("2100.25", '"$2,100.25"'),
    "typeset minus": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-2", "(2.00)"),
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "percent": "x,g,y\n150%,é,2100.25\n-200%,b,3.9\n300%,é,6.2\n400 %,b,7.8\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-32", "cp1252"]},
    **{repr(end): CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", "\n\n", ",\n", ",,\n"]},
    "gzip": gzip.compress(CLEAN.encode()),
    "no final line end": CLEAN.strip(),
    "title": "A study\n\n" + CLEAN,
    "padded title": "A study;;\n;;\n" + EUROPEAN,
    "title with commas": "A study, of 2024\nBy us, again\n" + EUROPEAN,
    "title as wide as the table": "A study, of this, and that\n\n" + CLEAN,
    "metadata": "Study,Doses\nDate,2024-01-31\n\n" + CLEAN,
    "comments": "# made, by, hand\n" + CLEAN.replace("3,é", "# a remark\n3,é"),
    "commented header": "# " + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("3,é", ",,\n  \n3,é") + ",,\n\n",
    "empty columns": "".join("," + line.replace(",", ",,") + "\n" for line in CLEAN.splitlines()),
    "named empty column": CLEAN.replace("\n", ",\n").replace("y,", "y,remark"),
    "data rows end in a separator": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "padding": CLEAN.replace(",", " ,\xa0").replace("\n", " \n"),
    "pandas index": FRAME.to_csv(),
    "pandas index, twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "R row names": '"x" "g" "y"\n"1" 1.5 "é" 2100.25\n"2" -2 "b" 3.9\n"3" 3 "é" 6.2\n"4" 4 "b" 7.8\n',
    "markdown": "```\n"
    + "".join(f"|{row}|\n" for row in CLEAN.replace("y\n", "y\n---,---,---\n").replace(",", "|").split())
    + "```",
    "footnote": CLEAN + "\nMeasured in spring\n",
    "means": CLEAN + "1.625,Mean,529.5\n",
    "title with a year": "A study, of us, 2024\n" + CLEAN,
    "numbers kept as text": CLEAN.replace("1.5", "'1.5").replace("3.9", '="3.9"'),
    "totals": CLEAN + "6.5,Total,2118.15\n",
}


@pytest.mark.parametrize("name", SAVINGS)
def test_a_file_as_people_save_it_gives_the_clean_result(save, name):
    assert_clean(read_table(save(SAVINGS[name])))


@pytest.mark.parametrize("name", ["footnote", "totals", "named empty column"])
def test_what_is_passed_over_is_reported(save, name):
    (note,) = assert_clean(read_table(save(SAVINGS[name]))).notes
    assert note.code.endswith("-ignored")


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.astype(object),
        FRAME.astype(str),
        FRAME.convert_dtypes(),
        FRAME.astype({"g": "category"}),
        FRAME.set_axis([7, 7, 1, 0]),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        pa.Table.from_pandas(FRAME),
    ],
)
def test_frames(source):
    table = read_table(source)
    assert_clean(table)
    assert (len(table), table.columns) == (4, ("x", "g", "y"))
    assert read_table(table) is table


def test_parquet_file_and_folder(tmp_path):
    FRAME.set_axis([5, 3, 9, 1]).to_parquet(tmp_path / "one")
    assert_clean(read_table(tmp_path / "one"))
    FRAME.to_parquet(tmp_path / "many", partition_cols=["g"])
    design = build_design("y ~ .", read_table(tmp_path / "many"))
    assert sorted(design.matrix.tolist()) == sorted(MATRIX)


@pytest.mark.parametrize("content", [EUROPEAN.encode("utf-16"), FRAME.to_parquet()], ids=["text", "parquet"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_clean(read_table("-"))


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Only notes here"])
    sheet = book.create_sheet("Data")
    for row in [
        ["A title"],
        [],
        [None, *FRAME.columns],
        *([None, *row] for row in FRAME.to_numpy().tolist()),
    ]:
        sheet.append(row)
    sheet["B4"] = "1.5"
    book.save(path)
    assert_clean(read_table(path))
    book.copy_worksheet(sheet)["D5"] = "#DIV/0!"
    book.save(path)
    assert_clean(read_table(path, sheet="data"))
    assert_clean(read_table(path, sheet="2", skip=2))
    with pytest.raises(InputError, match="'Data', 'Data Copy'.*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'Other'"):
        read_table(path, sheet="Other")
    with pytest.raises(InputError, match="#DIV/0!.*line 5.*Data Copy.*'y'"):
        build_design("y ~ x", read_table(path, sheet=3))


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "NULL", "None", "#N/A", "?", ".", "-", '""'])
def test_spellings_of_missing(save, gap):
    design = build_design("y ~ .", read_table(save(CLEAN + f"{gap},b,1\n")))
    assert (design.matrix.tolist(), design.rows_dropped) == (MATRIX, 1)


@pytest.mark.parametrize("levels", [["None", "mild", "severe"], ["+", "-"], ["K", "Na"]])
def test_words_that_only_resemble_missing_are_levels(levels):
    design = build_design("y ~ g", read_table({"g": levels * 3, "y": range(3 * len(levels))}))
    assert [(f.expression.name, list(f.levels)) for f in design.encoder.factors if f.levels] == [
        ("g", levels)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("\n3,", "\n3o,"), r"'3o' in line 6 .*column 'x'"),
        (
            CLEAN.replace("1.5,é", '1.5,"two\nlines"').replace("7.8", "-inf"),
            r"line 6 .*column 'y', is infinite",
        ),
        (CLEAN.replace("3.9", "1e999"), r"line 3 .*infinite"),
        (CLEAN.replace("g", "x"), r"'x' is repeated in line 1 .*columns 1 and 2"),
        (CLEAN.replace("-2,b,", "-2,"), r"line 3 .*2 cells.*column 3"),
        (CLEAN.replace("3.9", "3,9"), r"line 3 .*4 cells.*column 4"),
        ("x,y\n1,2,1\n2,3,9\n3,6,2\n", r"line 2 .*3 cells"),
        (CLEAN.replace(",b,", ',"b,'), r"quote that opens on line 3"),
        (CLEAN + CLEAN, r"line 6 .*repeats the header"),
        ("x;y\n1.234;1\n2.500;2\n0;4\n", r"'1.234' .*--decimal"),
        ('x,y\n"1,234",1\n"2,500",2\n', r"'1,234' .*--decimal"),
        ("x;y;day\n1,234;1;24.12\n2,500;2;25.12\n", r"'1,234' .*--decimal"),
        ("x;y\n1,5;1\n2.5;2\n3,5;4\n", r"'2.5' in line 3 .*--decimal"),
        ("x,y\n5%,1\n7,2\n9%,4\n", r"no % sign"),
        ("x:y\n1:2\n3:4\n", r"--sep"),
        ("Doses, spring\nx,y\n1,2\n", r"--skip 1"),
        ("x,y\n1 kg,2\n2.5 kg,3\n4 kg,7\n", r"unit"),
        ("1,2\n3,4\n", r"must be a header"),
        ("x,y\ncm,kg\n1,2\n3,4\n5,7\n", r"line 2 .*--skip"),
        ("вес,рост\n1,2\n".encode("cp1251"), r"--encoding"),
        ("x,y\n", "no data rows"),
        ("", "empty"),
        (b"\xd0\xcf\x11\xe0", "xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        (FRAME.to_parquet()[:99], "Parquet"),
        ('[{"x": 1, "y": 2}]', "JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named_with_their_place(save, content, message):
    with pytest.raises(InputError, match=message):
        build_design("y ~ x", read_table(save(content)))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x;y\n1.234;1\n2.500;2\n", {"decimal": "."}, [1.234, 2.5]),
        ("x;y\n1.234;1\n2.500;2\n", {"decimal": ","}, [1234, 2500]),
        ("x;y\n1.234;1,5\n0;2\n", {}, [1234, 0]),
        ('x,y\n"1,234",1.5\n"2,500",2\n', {}, [1234, 2500]),
        ("x,y\n1.234,1\n2.500,2\n", {}, [1.234, 2.5]),
        ("x:y\n1:2\n3:4\n", {"sep": ":"}, [1, 3]),
        ("a,b\n7,8\nx,y\n1,2\n", {"skip": 2}, [1]),
        ("x,вес\n1,2\n".encode("cp1251"), {"encoding": "cp1251"}, [1]),
        ("x\n1\n\n3\n\n\n", {}, [1, np.nan, 3]),
        ('x\n1\n""\n', {}, [1, np.nan]),
        ("x\n4,5\n3\n2,25\n", {}, [4.5, 3, 2.25]),
        ("A title\n\nx\n1 200\n3 400\n", {}, [1200, 3400]),
        (",x\n0,4\n1,\n2,5\n", {}, [4, np.nan, 5]),
        ("id,x\n1,4\n,\n\n3,5\n", {}, [4, np.nan, 5]),
        ("x,y\n0.30000000000000004,1\n", {}, [0.1 + 0.2]),
    ],
)
def test_values_of_a_column(save, content, options, expected):
    np.testing.assert_array_equal(read_table(save(content), **options).column("x").numbers(), expected)


def test_a_last_row_is_kept_unless_it_is_a_summary(save):
    assert len(read_table(save("g,y\npart,1\nnone,2\ntotal,9\n"))) == 3
    assert len(read_table(save("g,y\naverage,1\ngood,3\naverage,2\n"))) == 3


def test_one_column_of_words_is_not_split(save):
    table = read_table(save("home town\nNew York\nSan Jose\nParis, Texas\nRome\n"))
    assert table.column("home town").texts == ["New York", "Paris, Texas", "Rome", "San Jose"]


def test_faults_in_unused_columns_do_not_matter(save):
    table = read_table(save("x,z,z,w,y\n1,inf,a,1,2\n2,1,b,2o,4\n3,2,,3,7\n"))
    assert build_design("y ~ x", table).response.tolist() == [2, 4, 7]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("s3://bucket/data.csv", {}, "only local files"),
        ("no such file.csv", {}, "no file"),
        (np.eye(2), {}, "ndarray"),
        ({"x": [1], "y": [1, 2]}, {}, "one length"),
        (FRAME, {"sep": "::"}, "--sep"),
        (FRAME, {"decimal": ";"}, "--decimal"),
        (FRAME, {"skip": -1}, "--skip"),
        (io.BytesIO(b"x"), {"encoding": "rot13"}, "--encoding"),
    ],
)
def test_bad_requests(source, options, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **options)


def test_the_quick_parser_agrees_with_the_careful_one(save, monkeypatch):
    rows = [f'{index},5;"a;{index % 3}";{index % 7 or ""}' for index in range(900)]
    path = save("Title\n\nx;g;y\n" + "\n".join([*rows[:500], ";;", *rows[500:]]) + "\n")
    quick = read_table(path)
    monkeypatch.setattr(delimited, "_quick_body", lambda *arguments: None)
    careful = read_table(path)
    assert quick.frame.dtypes.iloc[0] != careful.frame.dtypes.iloc[0]
    assert quick.frame.to_numpy().tolist() == careful.frame.to_numpy().tolist()
    assert quick.origin.lines.tolist() == careful.origin.lines.tolist()
    assert quick.blank.tolist() == careful.blank.tolist()
    assert build_design("y ~ .", quick).matrix.tolist() == build_design("y ~ .", careful).matrix.tolist()


@pytest.mark.parametrize(("row", "message"), [("1,2,3", "3 cells"), ("1,oops", "oops"), ('1,"2', "quote")])
@pytest.mark.parametrize("after", [0, 50])
def test_a_fault_deep_in_a_long_file_has_its_line(save, row, message, after):
    with pytest.raises(InputError, match=message) as caught:
        build_design("y ~ x", read_table(save("x,y\n" + "1,2\n3,5\n" * 400 + f"{row}\n" + "4,4\n" * after)))
    assert "line 802 " in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        "1.5,0.25\n0.25,2\n",
        "1,5;0,25\r\n0,25;2\r\n".encode("utf-16"),
        "1.5e0  0.25\n0.25 2\n",
        "Noise\n\n1.5,0.25,\n0.25,2,\n",
        ",0,1\n0,1.5,0.25\n1,0.25,2\n",
        "a,b\n1.5,0.25\n0.25,2\n",
        "0,1\n1.5,0.25\n0.25,2\n",
    ],
)
def test_matrix(save, content):
    assert read_matrix(save(content)).tolist() == [[1.5, 0.25], [0.25, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n3\n", "line 2"),
        ("1,2\n3,x\n", "'x' in line 2"),
        ("1,2\nNA,1\n", "line 2"),
        ("5,2,3\n4,5,6\n", "square"),
        ("", "no numbers"),
    ],
)
def test_bad_matrix(save, content, message):
    with pytest.raises(InputError, match=message):
        read_matrix(save(content))


@pytest.mark.parametrize("rows", [0, 30_000])
@pytest.mark.parametrize("word", ["é", "±", "ÉÈ", "12 €"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("", "cp1252")]
    + [("\ufeff", name) for name in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]],
)
def test_short_and_long_text_is_decoded(rows, word, mark, encoding):
    text = "BMI,g\n" + "1.25,abc\n" * rows + f"1,{word}\n"
    assert decode((mark + text).encode(encoding), None, "data") == (text, encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_must_be_named(save, encoding):
    with pytest.raises(InputError, match="--encoding must name, such as utf-16-le"):
        read_table(save(CLEAN.encode(encoding)))
    assert_clean(read_table(save(CLEAN.encode(encoding)), encoding=encoding))


def test_a_false_mark_is_refused_and_an_undefined_byte_is_not(save):
    with pytest.raises(InputError, match="marked as utf-8"):
        read_table(save(b"\xef\xbb\xbf" + CLEAN.encode("cp1252")))
    assert read_table(save(b"x,g\n1,a\x81\n2,b\n")).column("x").numbers().tolist() == [1, 2]


def test_a_noise_covariance_is_read_in_the_given_encoding(tmp_path):
    (tmp_path / "data.csv").write_text("y\n1.5\n2.5\n", encoding="utf-16-le")
    (tmp_path / "cov.csv").write_text("4,0\n0,9\n", encoding="utf-16-le")
    request = Request(noise_cov=tmp_path / "cov.csv", encoding="utf-16-le")
    design = request.design("y ~ 1", request.table(tmp_path / "data.csv"), "numeric")
    assert request.known_noise(design, 2).tolist() == [[2, 0], [0, 3]]
