"""The table of estimates as CSV, Markdown and LaTeX."""

import io
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import bayeslin
from bayeslin import InputError
from bayeslin.api.result import Result
from bayeslin.core.errors import Note
from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report.export import as_csv, as_latex, as_markdown
from tests.zoo import frame

NAMES = [
    "=1+1",
    "@x",
    "sd(a | g)",
    "a_b*c*_d_",
    "<b>$x^2$</b>",
    r"\input{f} 5% & #1 ~",
    "[a](b)",
    "-`c`--d",
    "*a\nb",
]
AWKWARD = Estimates(
    "ep", True, 0.95, None, tuple(Row(name, "parameter", -1.5, 1, -3.5, 0.5) for name in NAMES)
)


@cache
def checked():
    return bayeslin.check(
        "b ~ z + x", frame(), methods="ep", quantity="OR=exp(x)", level=0.9, ess=2000, seed=1
    )


def test_the_csv_has_every_digit_in_the_formulas_order():
    table = pd.read_csv(io.StringIO(checked().table("csv")), index_col=0)
    own = checked().to_dict()["reference"]["parameters"]["x"]
    assert list(table.index) == ["Intercept", "z", "x", "OR"]
    assert list(table.loc["x"][:4]) == pytest.approx([own[key] for key in table.columns[:4]], rel=1e-13)
    assert list(table.loc["x", ["level", "scale"]]) == [0.9, "log odds"]
    assert table.ratio_low["x"] == pytest.approx(np.exp(own["low"])) and np.isnan(table.ratio["Intercept"])
    assert table.meaning["OR"] == "exp(x)"


def test_a_classical_fit_has_confidence_intervals():
    import statsmodels.formula.api as smf

    table = pd.read_csv(io.StringIO(bayeslin.fit("t ~ x", frame(), method="least-squares").table("csv")))
    assert table[["low", "high"]][:2].to_numpy() == pytest.approx(
        smf.ols("t ~ x", frame()).fit().conf_int().values
    )


def test_a_file_is_written_in_the_format_of_its_suffix(tmp_path):
    for name, form in {"a.csv": "csv", "a.md": "markdown", "a.TEX": "latex"}.items():
        checked().table(tmp_path / name)
        assert (tmp_path / name).read_bytes().decode() == checked().table(form)
    for wrong in ("html", tmp_path / "a.xlsx"):
        with pytest.raises(InputError, match="csv"):
            checked().table(wrong)


def test_numbers_that_cannot_be_trusted_are_refused_or_marked():
    doubted = Result(replace(checked()._comparison, doubts=("its ESS is low",)))
    with pytest.raises(InputError, match="its ESS is low"):
        doubted.table()
    for form in ("csv", "markdown", "latex"):
        with pytest.warns(UserWarning, match="not known to be good"):
            text = doubted.fit("ep").table(form)
        assert form == "csv" or "not known to be good" in text


def test_a_spreadsheet_would_run_no_name():
    table = pd.read_csv(io.StringIO(as_csv(AWKWARD, [])))
    assert list(table.parameter) == [f"'{name}" if name[0] in "=@-" else name for name in NAMES]
    assert (table["mean"] == -1.5).all()


def test_rendered_markdown_shows_each_name_as_it_is():
    page = BeautifulSoup(MarkdownIt().enable("table").render(as_markdown(AWKWARD, [])), "html.parser")
    rows = [[cell.text for cell in row("td")] for row in page.tbody("tr")]
    assert [row[0] for row in rows] == [name.replace("\n", " ") for name in NAMES]
    assert {row[1] for row in rows} == {rows[0][1]} and "1.5" in rows[0][1]


def test_latex_has_no_command_from_a_name():
    text = as_latex(AWKWARD, [])
    assert r"\textbackslash{}input\{f\} 5\% \& \#1 \textasciitilde{} & $-$1.5" in text
    assert r"sd(a \textbar{} g)" in text and "\n{[}a{]}(b)" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_no_package(tmp_path):
    body = as_latex(AWKWARD, []) + checked().table("latex")
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert (
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True).returncode
        == 0
    )


def meanings_of(formula, **options):
    table = bayeslin.fit(formula, frame().assign(s=lambda rows: 1 * (rows.o > 0)), seed=1, **options).table(
        "csv"
    )
    return pd.read_csv(io.StringIO(table), index_col=0)


def test_a_standardised_dummys_coefficient_is_not_called_the_difference_of_two_levels():
    raw, scaled = (
        meanings_of("t ~ C(k) + s", method="least-squares", standardize=on) for on in (False, True)
    )
    for name, compared in {"C(k)[T.top]": "for top vs low", "s": "per unit"}.items():
        said = re.fullmatch(rf"per sd .*, which is (\S+) \((\S+) to (\S+)\) {compared}", scaled.meaning[name])
        expected = list(raw.loc[name, ["estimate", "low", "high"]])
        assert list(map(float, said.groups())) == pytest.approx(expected, rel=0.005)
    assert meanings_of("b ~ k", method="irls", standardize=True).meaning["k[T.top]"] == "ratio: top vs low"


def test_a_softmax_row_tells_the_responses_classes_from_the_inputs_levels():
    meanings = meanings_of("k ~ C(s)", method="laplace").meaning
    assert meanings["C(s)[T.1][top]"] == "ratio: 1 vs 0, for k = top vs low"


def test_a_table_carries_the_doubts_about_its_model():
    notes = (Note("overdispersed", "Too wide."), Note("separation", "Only the prior limits it."))
    doubted = Result(replace(checked()._comparison, notes=notes))
    separated = bayeslin.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, method="laplace")
    for source, said in ((doubted, "Check the model"), (doubted, "Only the prior"), (separated, "separated")):
        with pytest.warns(UserWarning) as given:
            assert said in source.table("markdown") and said in source.table("latex")
        assert any(said in str(each.message) for each in given)


def test_an_odds_ratio_that_is_given_twice_says_why_the_two_differ():
    assert "mean is the plain one" in checked().table()
