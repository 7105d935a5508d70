"""Row names, `--names`, `--header-rows`, mixed blanks, and spreadsheets' errors in text files."""

import io
import json

import pandas as pd
import pytest

import bayeslin
from bayeslin.cli import main
from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table
from bayeslin.studies.suite.file import read_suite

ROWS = "2.5,1,a\n4.5,2,b\n8.5,4,a\n"
SURVEY = 'y,x,g\n"Your score,\nin all",Hours,Group\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n' + ROWS


def read(text, **options):
    return read_table(io.StringIO(text), **options)


def assert_read(text, **options):
    design = build_design("y ~ x", read(text, **options))
    assert (design.response.tolist(), design.matrix[:, 1].tolist()) == ([2.5, 4.5, 8.5], [1, 2, 4])
    assert design.notes == ()


@pytest.mark.parametrize(
    "text",
    [
        '"y","x","note"\n"1",2.5,1,""\n"2",4.5,2,""\n"3",8.5,4,""\n',
        '"y","x","note"\n"1",2.5,1,\n"5",4.5,2,\n"3",8.5,4,\n',
        '"y";"x";"note"\n"Fiat 128";2,5;1;""\n"Volvo";4,5;2;""\n"Ford";8,5;4;""\n',
        '"y"\t"x"\t"note"\n"1"\t2.5\t1\t\n"2"\t4.5\t2\t\n"3"\t8.5\t4\t\n',
        '"y" "x" "note"\n"1" 2.5 1 ""\n"2" 4.5 2 ""\n"3" 8.5 4 ""\n',
        "y\tx\tnote\n1\t2.5\t1\t\n2\t4.5\t2\tlate\n3\t8.5\t4\t\n",
        "y x\n1 2.5 1\n2 4.5 2\n3 8.5 4\n",
        "y,x\nann,2.5,1\nbob,4.5,2\ncy,8.5,4\n",
    ],
)
def test_a_header_one_cell_short_means_row_names(text):
    assert_read(text)


def test_row_names_that_cannot_be_told_from_a_final_separator_are_refused():
    text = "y,x,note\n1,2.5,1,\n2,4.5,2,\n3,8.5,4,\n"
    with pytest.raises(InputError, match="row names, or they end in a separator"):
        read(text)
    assert_read("," + text)
    assert_read(text, names="row,y,x,note", header_rows=1)
    assert_read('"y","x"\n"2.5","1",\n"4.5","2",\n"8.5","4",\n')


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ROWS, {"names": "y, x, g"}),
        (ROWS, {"names": ["y", "x", ""]}),
        (ROWS.replace(",", " "), {"names": "y,x,g"}),
        (ROWS.replace("\n", ",\n"), {"names": "y,x,g"}),
        ("A title\n" + ROWS, {"names": "y,x,g", "skip": 1}),
        ("a,b,c\n" + ROWS, {"names": "y,x,g", "header_rows": 1}),
        (SURVEY, {"header_rows": 3}),
        ("A title\n\n" + SURVEY, {"header_rows": 3, "skip": 1}),
        ("y,x,g\n1,2,3\n" + ROWS, {"header_rows": 2}),
        ('y x g\n2.5  1\t"a b"\n4.5 2\t"b"\n8.5   4\t"a"\n', {}),
        ("y x\n2.5\t1\n4.5\t2\n8.5\t4\n", {}),
        ("Two words\ny\tx\n2.5\t1\n4.5\t2\n8.5\t4\n", {}),
        ("y x\tg\n2.5 1\ta\n4.5 2\tb\n8.5 4\ta\n", {}),
        ("y\t\tx\n2.5\t1\n4.5 \t\t2\n 8.5 4\n", {}),
        ('2.5  1\t"a b"\n4.5 2\t"b"\n8.5   4\t"a"\n', {"names": "y,x,g"}),
        ("y\tx\thome town\n2.5\t1\tNew York\n4.5\t2\tSan Jose\n8.5\t4\tLa Paz\n", {}),
    ],
)
def test_names_header_rows_and_mixed_blanks(text, options):
    assert_read(text, **options)


@pytest.mark.parametrize(
    ("head", "options"), [("", {"names": "y,x,g"}), (SURVEY[: -len(ROWS)], {"header_rows": 3})]
)
def test_a_long_file_loses_no_row_to_its_header(head, options):
    assert read(head + ROWS * 200, **options).column("x").numbers().tolist() == [1, 2, 4] * 200


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ROWS, {"names": "y,x"}, "--names has 2, but .* line 1 .* 3 cells"),
        (ROWS, {"names": "y,x,g,h"}, "--names has 4"),
        (ROWS + "1,2\n", {"names": "y,x,g"}, "line 4 .* but --names has 3"),
        ("y,x,g\n" + ROWS, {"names": "y,x,g"}, "a header already"),
        ("a,b,c\n" + ROWS, {"names": "y,x,g"}, "--header-rows 1"),
        (ROWS, {"names": [1, 2, 3]}, "--names is"),
        (ROWS, {"header_rows": 0}, "--header-rows is"),
        (SURVEY, {"header_rows": 9}, "no data rows"),
        ("y,x\nkg,cm\n1,2\n3,4\n5,7\n", {}, "--header-rows"),
        (ROWS, {}, "--names"),
    ],
)
def test_faults_in_the_header_are_named(text, options, message):
    with pytest.raises(InputError, match=message):
        build_design("y ~ x", read(text, **options))


def test_an_empty_first_row_keeps_its_place_under_names():
    assert read(",\n1,2\n", names="y,x").blank.tolist() == [True, False]


def test_a_frame_takes_no_names():
    with pytest.raises(InputError, match="have their names already"):
        read_table({"x": [1]}, names="y")


def test_the_options_reach_fit_predict_and_suites(tmp_path, capsys):
    bare, survey, saved = tmp_path / "bare.csv", tmp_path / "survey.csv", tmp_path / "fit.json"
    bare.write_text(ROWS)
    survey.write_text(SURVEY)
    fitted = bayeslin.fit("y ~ x", bare, method="exact", prior="flat", noise_sd=1, names=["y", "x", "g"])
    assert fitted.predict(survey, header_rows=3)["mean"].tolist() == pytest.approx([2.5, 4.5, 8.5])
    fitted.save(saved)
    assert main(["predict", str(saved), str(bare), "--names", "x,other,g", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0]["mean"] == pytest.approx(5.5)
    suite = tmp_path / "suite.toml"
    suite.write_text('data = "survey.csv"\nformula = "y ~ x"\nnames = ["y", "x", "a,b"]\nheader-rows = 3\n')
    (entry,) = read_suite(suite).entries
    table = read_table(survey, **entry.options)
    assert (table.columns, len(table)) == (("y", "x", "a,b"), 3)


@pytest.mark.parametrize(
    "error",
    ["#NULL!", "#REF!", "#DIV/0!", "#NAME?", "#SPILL!", "#¿NOMBRE?", "#ЗНАЧ!", "#N/D", "Err:502", "#####"],
)
def test_a_spreadsheets_error_is_not_a_level(error):
    text = f"y,x,g\n{ROWS}3,5,{error}\n"
    for table in (read(text), read_table(pd.read_csv(io.StringIO(text), dtype={"g": "category"}))):
        with pytest.raises(InputError, match=r"(line 5|row 4) .*column 'g', is a spreadsheet's error"):
            build_design("y ~ C(g)", table)
        assert len(build_design("y ~ x", table).response) == 4


def test_words_that_only_resemble_errors_are_levels():
    assert read("g,y\n#1,1\n#FFF,2\n#wow!,3\n#N/A,4\n").column("g").texts == ["#1", "#FFF", "#wow!"]


def test_durations_written_as_text_do_not_become_dummies():
    frame = pd.DataFrame({"y": range(8), "t": pd.to_timedelta([1, 30] * 4, unit="h")})
    with pytest.raises(InputError, match="dates or times"):
        build_design("y ~ .", read(frame.to_csv(index=False)))
