"""Positive, proportional and ordered responses; families' other names; and suggestions of a family."""

import shlex

import numpy as np
import pandas as pd
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.datasets import DATASETS
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models import FAMILIES
from bayeslin.models.request import Request

WORDS = ["High", "Low", "Medium", "Low"]
SCALE = ("Low", "Medium", "High")


def design_of(values, formula="y ~ 1", **options):
    return build_design(formula, read_table({"y": values}), **options)


def ordered(values, formula="y ~ 1", **options):
    return design_of(values, formula, kind="ordered", **options)


def codes(design):
    return [note.code for note in design.notes]


@pytest.mark.parametrize(
    ("kind", "values", "says"),
    [
        ("positive", [1.5, 0, 2, 0], r"is 0 at line 3 .*first of 2.*logistic"),
        ("positive", [1, 0, 2], "line 3 .*negative-binomial"),
        ("positive", [1.5, 2, -1], "is -1 at line 4 .*student"),
        ("positive", [2, 2, 2], "only one value"),
        ("positive", ["a", "b", "c"], "holds text"),
        ("proportion", [0.2, 1, 0.5], r"is 1 at line 3 .*--trials.*I\(\(y \* 2 \+ 0.5\) / 3\)"),
        ("proportion", [0.2, 0.4, 0], "is 0 at line 4"),
        ("proportion", [0, 1, 1], "--family logistic"),
        ("proportion", [0, 45, 80], r"is 45 at line 3 .*I\(y / 100\)"),
        ("proportion", [0.2, 0.3, 1.2], "is 1.2 at line 4 .*Correct the value"),
        ("proportion", [0.2, -0.3, 0.4], "is -0.3 at line 3 .*rescale"),
        ("proportion", [0.2, 0.2], "only one value"),
        ("count", [1, 2.5, 3], "is 2.5 at line 3 .*--offset.*gamma"),
        ("count", [1, -2, 3], "is -2 at line 3 .*gaussian"),
        ("ordered", ["1", "2", "3", "x", "2"], "'x' in line 5 .*--order"),
    ],
)
def test_a_response_outside_the_support_is_refused_with_its_line(tmp_path, kind, values, says):
    pd.DataFrame({"y": values, "x": 1}).to_csv(tmp_path / "d.csv", index=False)
    with pytest.raises(InputError, match=says):
        build_design("y ~ 1", read_table(tmp_path / "d.csv"), kind=kind)


def test_percentages_are_proportions_by_their_sign_or_by_the_remedy():
    assert design_of(["20%", "45%"], kind="proportion").response.tolist() == [0.2, 0.45]
    assert design_of([20, 45], "I(y / 100) ~ 1", kind="proportion").response.tolist() == [0.2, 0.45]
    moved = design_of([0, 1, 0.5], "I((y * 2 + 0.5) / 3) ~ 1", kind="proportion")
    assert moved.response == pytest.approx([1 / 6, 5 / 6, 0.5])


@pytest.mark.parametrize(
    ("values", "formula", "order", "classes"),
    [
        (WORDS, "y ~ 1", "Low,Medium,High", SCALE),
        (WORDS, "y ~ 1", " low , MEDIUM, High ", SCALE),
        (WORDS, "y ~ 1", SCALE, SCALE),
        (["High", "Low", "Medium", "Low "], "y ~ 1", np.array(SCALE), SCALE),
        (pd.Categorical(WORDS, SCALE, ordered=True), "y ~ 1", None, SCALE),
        (pd.Categorical(WORDS, SCALE, ordered=True), "as.ordered(y) ~ 1", None, SCALE),
        (pd.Categorical(WORDS, SCALE[::-1], ordered=True), "y ~ 1", SCALE, SCALE),
        (WORDS, "ordered(y, levels=c('Low', 'Medium', 'High')) ~ 1", None, SCALE),
        (WORDS, "factor(y, levels=c('Low', 'Medium', 'High'), ordered=TRUE) ~ 1", None, SCALE),
        (WORDS, "C(y, levels=['Low', 'Medium', 'High']) ~ 1", None, SCALE),
        ([10, 2, 9, 2], "ordered(y, labels=c('Low', 'Medium', 'High')) ~ 1", None, SCALE),
        ([10, 2, 9, 2], "y ~ 1", None, ("2", "9", "10")),
        ([10, 2, 9, 2], "ordered(y) ~ 1", None, ("2", "9", "10")),
        (pd.Categorical(["10", "2", "9", "2"]), "y ~ 1", None, ("2", "9", "10")),
        (["10%", "2%", "9%", "2%"], "y ~ 1", None, ("2%", "9%", "10%")),
        ([1, 3, 2, 3], "y ~ 1", "3,2.0,1", ("3", "2", "1")),
        ([1, 3, 2, 3], "I(-y) ~ 1", None, ("-3", "-2", "-1")),
        (["3+", "1", "2", "1"], "y ~ 1", "1,2,3+", ("1", "2", "3+")),
        (["9,up", "(0,5]", "b", "(0,5]"], "y ~ 1", '"(0,5]", b, "9,up"', ("(0,5]", "b", "9,up")),
    ],
)
def test_where_the_order_comes_from(values, formula, order, classes):
    design = ordered(values, formula, order=order)
    assert (design.kind, design.classes, design.response.tolist()) == ("ordered", classes, [2, 0, 1, 0])
    assert not design.notes


@pytest.mark.parametrize(
    ("values", "formula", "order", "says"),
    [
        (WORDS, "y ~ 1", None, "no order of their own.*--order High,Low,Medium"),
        (WORDS, "ordered(y) ~ 1", None, "--order"),
        (pd.Categorical(WORDS, SCALE), "y ~ 1", None, "--order"),
        (WORDS, "y ~ 1", "Low,High", "'Medium' at row 3 .* not among the levels of --order"),
        (WORDS, "y ~ 1", "Low,Medium,High,Low", "'Low' is repeated"),
        (WORDS, "y ~ 1", "Low<Medium<High", "one comma between"),
        (WORDS, "y ~ 1", "Low,,Medium,High", "one comma between"),
        (WORDS, "y ~ 1", set(SCALE), "lowest first"),
        (WORDS, "y ~ 1", 3, "lowest first"),
        (["(0,5]", "(5,9]"], "y ~ 1", "(0,5],(5,9]", "double quotes"),
        (WORDS, "ordered(y, levels=c('Low', 'High')) ~ 1", None, "'Medium' at row 3"),
        (WORDS, "ordered(y, levels=c('Low', 'Medium', 'High')) ~ 1", SCALE, "Keep one"),
        (WORDS, "relevel(y, ref='Low') ~ 1", None, "baseline"),
        (["Low", "Low"], "y ~ 1", SCALE, "only one value"),
        (np.arange(300) / 7, "y ~ 1", None, "300 levels.*limit.* 25.*gaussian"),
        ([1, 2], "y ~ 1", range(26), "26 levels"),
    ],
)
def test_an_order_is_never_guessed(values, formula, order, says):
    with pytest.raises(InputError, match=says):
        ordered(values, formula, order=order)


@pytest.mark.parametrize("levels", [["a b", "c,d", 'e"f'], ["-", "+", "++"]])
def test_the_refusal_gives_an_option_that_can_be_typed(levels):
    with pytest.raises(InputError) as refusal:
        ordered(levels)
    words = shlex.split(str(refusal.value).partition("this: ")[2])
    assert sorted(ordered(levels, order=words[-1].removeprefix("--order=")).classes) == sorted(levels)


@pytest.mark.parametrize(
    ("values", "order", "own"),
    [
        (["Low", "High"], "Low,Medium,High", SCALE),
        (pd.Categorical(["Low", "High"], SCALE, ordered=True), None, SCALE),
        (pd.Categorical([1, 3], [1, 2, 3], ordered=True), None, (1, 2, 3)),
        (pd.Categorical(["1", "3"], ["1", "2", "3"], ordered=True), None, ("1", "2", "3")),
        ([1, 3], [1, 2, 3], (1, 2, 3)),
    ],
)
def test_a_level_that_never_occurs_is_kept(values, order, own):
    design = ordered(values, order=order)
    assert (design.classes, design.response.tolist()) == (tuple(map(str, own)), [0, 2])
    assert design.encoder.class_values == own
    assert codes(design) == ["empty-level"]
    assert f"--order {own[0]},{own[2]}" in design.notes[0].message


def test_two_levels_and_true_and_false():
    design = ordered([True, False, True])
    assert (design.response.tolist(), design.encoder.class_values) == ([1, 0, 1], (False, True))


def test_files_keep_their_order(tmp_path):
    frame = pd.DataFrame({"y": pd.Categorical(WORDS, [*SCALE, "Top"], ordered=True)})
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_feather(tmp_path / "d.feather")
    frame.to_stata(tmp_path / "d.dta", write_index=False)
    for name, classes in [("d.parquet", (*SCALE, "Top")), ("d.feather", (*SCALE, "Top")), ("d.dta", SCALE)]:
        assert build_design("y ~ 1", read_table(tmp_path / name), kind="ordered").classes == classes


@pytest.mark.parametrize("right", ["0 + g", "g - 1", "g"])
def test_an_ordered_design_always_has_an_intercept(right):
    table = read_table({"y": [1, 2, 3, 1], "g": list("abab")})
    assert build_design(f"y ~ {right}", table, kind="ordered").names == ("Intercept", "g[T.b]")
    assert build_design("y ~ 0 + (1 | g)", table, kind="ordered").names == ("Intercept",)


def test_a_design_names_its_file(tmp_path):
    pd.DataFrame({"y": [1, 2, 4], "x": [3, 1, 2]}).to_csv(tmp_path / "d.csv", index=False)
    assert build_design("y ~ x", read_table(tmp_path / "d.csv")).source == "d.csv"
    assert design_of([1, 2, 4]).source == ""


@pytest.mark.parametrize(
    ("given", "name"),
    [
        *((name.upper().replace("-", "_"), name) for name in FAMILIES),
        ("Normal", "gaussian"),
        ("bernoulli", "logistic"),
        ("binomial", "logistic"),
        ("categorical", "softmax"),
        ("negbinomial", "negative-binomial"),
        ("NegativeBinomial", "negative-binomial"),
        ("student_t", "student"),
        ("t", "student"),
        ("cumulative", "ordinal"),
    ],
)
def test_a_family_has_one_name_however_it_is_spelt(given, name):
    assert Request(family=given).family == name


def test_an_order_implies_ordinal_and_other_families_refuse_it():
    assert Request(order=SCALE).family == "ordinal"
    with pytest.raises(InputError, match="--order is for an ordinal response, and the softmax"):
        Request(family="softmax", order=SCALE)
    with pytest.raises(InputError, match="Did you mean poisson"):
        Request(family="poison")


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "says"),
    [
        (RNG.poisson(3, 60), "--family negative-binomial"),
        (RNG.negative_binomial(1, 0.05, 60), "--family negative-binomial"),
        (pd.read_csv(DATASETS["warpbreaks"].path)["breaks"], "--family negative-binomial"),
        (RNG.integers(1, 6, 60), "ratings, --family ordinal"),
        (RNG.beta(2, 5, 60), "--family beta"),
        (RNG.binomial(4, 0.5, 60) / 4, "proportion, for shares .* --trials"),
        (pd.Categorical(list("cabcab"), list("cab"), ordered=True), "'c', 'a', 'b'.*--family ordinal"),
        (WORDS * 2, "--family ordinal --order Low,Medium,High"),
    ],
)
def test_a_better_family_is_suggested_unless_one_was_given(values, says):
    design = design_of(values)
    assert design.kind in ("numeric", "classes")
    assert codes(design) == ["family-suggested"]
    assert pd.Series([design.notes[0].message]).str.contains(says).all()
    assert not design_of(values, kind=design.kind).notes


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(1990, 2020, 60),
        RNG.integers(18, 80, 60),
        np.round(RNG.lognormal(8, 0.5, 60)),
        np.round(100 * RNG.beta(3, 1, 200)),
        RNG.integers(-5, 6, 60),
        RNG.exponential(3, 60),
        RNG.integers(0, 2, 60),
        [1, 2, 4, 5],
        list("abcabc"),
    ],
)
def test_measurements_and_plain_classes_get_no_suggestion(values):
    assert not design_of(values).notes
