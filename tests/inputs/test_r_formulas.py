"""Formulas as R users type them. The numbers are those of lm, glm and predict in R 4.2.2."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

pytestmark = pytest.mark.filterwarnings("error")
DATA = pd.read_csv(Path(__file__).with_name("trial.csv")).assign(gap=lambda d: d.y.where(d.x <= 8))
NEW = {
    "x": [0, 4.2, 12],
    "k": [3, 1, 2],
    "g": ["lo", "hi", "ctl"],
    "n": [10, 20, 30],
    "flag": [True, False, True],
}
# Each formula's coefficients, and its predictions for NEW.
IN_R = {
    "y ~ factor(k)": ([8.0025, -0.69375, -1.97125], [6.03125, 8.0025, 7.30875]),
    "y ~ as.factor(k) + x": (
        [-1.5680106, 0.765805, 0.61424743, 1.6680629],
        [-0.95376321, 5.4378534, 19.214549],
    ),
    "y ~ factor(k, levels=c(3, 1, 2))": ([6.03125, 1.97125, 1.2775], [6.03125, 8.0025, 7.30875]),
    "y ~ factor(k, levels=4:1)": ([6.03125, 1.2775, 1.97125], [6.03125, 8.0025, 7.30875]),
    "y ~ factor(k, labels=c('one', 'two', 'three'))": (
        [8.0025, -0.69375, -1.97125],
        [6.03125, 8.0025, 7.30875],
    ),
    "y ~ factor(k, c(2, 3, 1), c('b', 'a', 'b'))": ([7.655625, -1.624375], [6.03125, 7.655625, 7.655625]),
    "y ~ factor(k, labels='L')": ([8.0025, -0.69375, -1.97125], [6.03125, 8.0025, 7.30875]),
    "y ~ relevel(g, ref='lo')": ([5.78125, -0.485, 4.48375], [5.78125, 10.265, 5.29625]),
    "y ~ relevel(g, 2)": ([10.265, -4.96875, -4.48375], [5.78125, 10.265, 5.29625]),
    "y ~ relevel(factor(k), ref='3') * x": (
        [-0.36219645, -2.6843105, -0.17888026, 1.5267932, 0.39895967, 0.087567066],
        [-0.36219645, 5.041655, 18.831246],
    ),
    "y ~ relevel(factor(k, levels=c(3, 1, 2)), ref=3)": (
        [7.30875, -1.2775, 0.69375],
        [6.03125, 8.0025, 7.30875],
    ),
    "y ~ I(-x^2) + I(2*x^3)": ([2.1635578, -0.15460742, 0.00054719435], [2.1635578, 4.9719137, 26.31813]),
    "y ~ I(2^-k^2) + I((x + 1)^0.5)": ([-10.67698, -1.6579201, 7.621], [-3.0592178, 5.8726141, 16.697307]),
    "y ~ I(flag == FALSE) + poly(x, 2, raw=TRUE)": (
        [2.1068975, -0.068907861, 0.014907987, 0.16261817],
        [2.1068975, 4.9691877, 25.70281],
    ),
    "y ~ ns(x, 3)": ([2.2969804, 4.8628126, 12.472239, 11.966602], [0.99667785, 5.1212723, 24.281011]),
    "y ~ splines::ns(x, df=6)": (
        [2.3251094, 1.2230051, 3.9412464, 6.3544644, 8.2687623, 12.965331, 13.141142],
        [0.63624178, 5.0354674, 28.03021],
    ),
    "y ~ ns(x)": ([1.3231187, 15.553973], [-0.97415655, 5.9176692, 18.716774]),
    "y ~ ns(x, 2)": ([2.3820571, 10.931657, 11.70831], [1.3513793, 4.9760546, 22.904237]),
    "y ~ ns(x, knots=c(3, 5))": (
        [2.3161945, 3.467971, 10.815036, 12.195503],
        [0.99466628, 5.0419147, 23.449519],
    ),
    "y ~ ns(x, knots=4, Boundary.knots=c(2, 8))": (
        [2.8320399, 7.9497227, 9.1115952],
        [1.3622357, 4.9320254, 22.174766],
    ),
    "y ~ ns(x, 4, Boundary.knots=c(2, 8))": (
        [2.7747913, 4.4856593, 4.9231279, 9.3789747, 9.1085589],
        [1.4131219, 5.0982999, 25.162529],
    ),
    "y ~ 0 + ns(x, 4, intercept=T)": (
        [4.1569749, 6.6401787, 16.271032, 13.281384],
        [0.99667785, 5.1212723, 24.281011],
    ),
    "gap ~ ns(x, 3)": ([2.3313316, 5.678462, 11.380001, 10.578775], [1.2358468, 5.0934373, 20.114107]),
    "y ~ x + offset(log(n)) + offset(k)": ([-5.8835078, 1.7113551], [-0.58092273, 5.2999158, 20.053951]),
    "y ~ offset(2 * x)": ([-2.7441667], [-2.7441667, 5.6558333, 21.255833]),
    "cbind(s, f) ~ x": ([-1.77031, 0.36462802], [0.14550378, 0.44056427, 0.93119717]),
    "cbind(s, n - s) ~ ns(x, 3) + offset(k / 10)": (
        [-1.8722249, 0.82517077, 4.60055, 2.1733938],
        [0.055102814, 0.50804462, 0.98047339],
    ),
    "cbind(k, 20 - k) ~ x": ([-1.9739877, -0.046371902], [0.12196122, 0.10259209, 0.073750866]),
    "factor(won, levels=c('yes', 'no')) ~ x": ([0.71719004, -0.21885142], [0.67198794, 0.4496745, 0.1290902]),
    "relevel(factor(flag), ref='TRUE') ~ x": ([0.4146899, -0.1549427], [0.60221189, 0.4412552, 0.19083055]),
}


def estimates(formula, data=DATA, method="irls", **options):
    return bayeslin.fit(formula, data, method=method, **options).summary()["estimate"].to_numpy()


def design_of(formula, data=DATA, **options):
    return build_design(formula, read_table(data), **options)


def codes(formula, data=DATA, **options):
    return [note.code for note in design_of(formula, data, **options).notes]


@pytest.mark.parametrize("formula", IN_R)
def test_a_saved_fit_has_the_coefficients_and_predictions_of_r(formula, tmp_path):
    linear = formula.startswith(("y ~", "gap ~"))
    fit = bayeslin.fit(formula, DATA, method="least-squares" if linear else "irls")
    fit = bayeslin.load(fit.save(tmp_path / "fit.json"))
    predicted = fit.predict(NEW)
    np.testing.assert_allclose(fit.summary()["estimate"], IN_R[formula][0], rtol=1e-6)
    np.testing.assert_allclose(
        predicted["mean"] if linear else predicted.iloc[:, -1], IN_R[formula][1], rtol=1e-6
    )


def test_columns_are_named_by_their_labels():
    names = design_of("y ~ 0 + factor(k, 3:1, c('a^b', 'as.factor(', '(1:2]')) + as.factor(flag)").names
    assert [name.rpartition("[")[2] for name in names] == ["a^b]", "as.factor(]", "(1:2]]", "T.True]"]
    assert names[-1] == "as.factor(flag)[T.True]"


def test_offsets_add_to_the_option():
    found = estimates("y ~ x + offset(k)", method="least-squares", offset="log(n)")
    np.testing.assert_allclose(found, IN_R["y ~ x + offset(log(n)) + offset(k)"][0], rtol=1e-6)


def test_the_dot_leaves_out_both_columns_of_cbind_but_not_an_offset():
    assert design_of("cbind(s, f) ~ . + offset(log(n))", DATA[["s", "f", "n"]]).names == ("Intercept", "n")


@pytest.mark.parametrize("shares", [DATA.p, DATA.p.round(2), DATA.p.round(4), DATA.p.astype("float32")])
def test_proportions_of_trials(shares):
    found = estimates("p ~ x", DATA.assign(p=shares), trials="n")
    np.testing.assert_allclose(found, IN_R["cbind(s, f) ~ x"][0], rtol=1e-6)


@pytest.mark.parametrize("trials", [20, "20", 20.0, np.int64(20)])
def test_a_number_of_trials(trials):
    np.testing.assert_allclose(estimates("k ~ x", trials=trials), IN_R["cbind(k, 20 - k) ~ x"][0], rtol=1e-6)


def test_a_column_keeps_a_name_that_looks_like_a_constant():
    data = DATA.rename(columns={"n": "20", "k": "TRUE"})
    assert design_of("s ~ x", data, trials="20").trials.tolist() == DATA.n.tolist()
    matrix = design_of("y ~ 0 + log(TRUE) + I(`TRUE` == 2)", data).matrix
    np.testing.assert_allclose(matrix.T, [np.log(DATA.k), DATA.k == 2])


def test_ns_places_its_knots_whatever_the_weights():
    assert np.array_equal(design_of("y ~ ns(x, 4)", weights="n").matrix, design_of("y ~ ns(x, 4)").matrix)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ factor(k, levels=1:2)", {}, "'3' at row 3 .* not among the levels"),
        ("y ~ factor(k, levels=c(1, 1, 2, 3))", {}, "repeated"),
        ("y ~ factor(k, labels=c('a', 'b'))", {}, "2 labels for 3 levels"),
        ("y ~ factor(mixed, labels=c('a', 'b'))", {}, "locale"),
        ("y ~ factor(k, levels=1:999999999)", {}, "limit"),
        ("y ~ relevel(g)", {}, "one level to put first"),
        ("y ~ relevel(g, ref='mid')", {}, "not a level"),
        ("y ~ relevel(factor(k), ref=10)", {}, "position"),
        ("y ~ relevel(k, ref=2)", {}, "ref='2'"),
        ("y ~ log(factor(k))", {}, "inside another"),
        ("y ~ I(x > 3 & flag)", {}, "comparison in brackets"),
        ("y ~ x - offset(k)", {}, "only be added"),
        ("y ~ x * offset(k)", {}, "only be added"),
        ("y ~ I(2 * offset(k))", {}, "inside another"),
        ("offset(y) ~ x", {}, "right of the ~"),
        ("y ~ cbind(s, f)", {}, "left of the ~"),
        ("cbind(s, f, k) ~ x", {}, "2 arguments"),
        ("cbind(s, -s) ~ x", {}, "'-s' must hold counts"),
        ("cbind(p, 1 - p) ~ x", {}, "'p' must hold counts"),
        ("cbind(s, f) ~ x", {"trials": "n"}, "Leave --trials out"),
        ("cbind(s, f) ~ x", {"kind": "numeric"}, "binary family"),
        ("p ~ x", {"kind": "binary", "weights": "n"}, "--trials, which is what R calls weights"),
        ("p ~ x", {"trials": 7}, "not a possible number of events"),
        ("y ~ x", {"trials": 20}, "whole numbers"),
        ("k ~ x", {"trials": 2}, "more than its 2 trials"),
        *(("k ~ x", {"trials": n}, "whole number from 1") for n in (0, "-3", 20.5, np.nan, 10**400)),
    ],
)
def test_what_has_no_single_meaning_is_refused(formula, options, words):
    with pytest.raises(InputError, match=words):
        design_of(formula, DATA.assign(mixed=["a", "B"] * 12), **options)


def test_fractional_weights_are_pointed_out():
    (note,) = design_of("y ~ x", weights="k / 2").notes
    assert note.code == "fractional-weights" and "0.5 at row 1" in note.message
    assert codes("y ~ x", weights="n / 10 * 10") == []


@pytest.mark.parametrize(
    "right",
    ["0 + {}", "0 + x + {}", "x:{}", "g:{}", "{}/x", "{}", "x * {}", "g * {}", "0 + g + {}", "x + x:{}"],
)
def test_a_true_false_column_warns_just_when_yes_and_no_give_more(right):
    data = DATA.assign(answer=np.where(DATA.flag, "yes", "no"), digit=DATA.flag.astype(int))
    flag, answer = (design_of("y ~ " + right.format(name), data) for name in ("flag", "answer"))
    smaller = np.linalg.matrix_rank(flag.matrix) < np.linalg.matrix_rank(answer.matrix)
    for name in ("flag", "I(digit > 0)"):
        assert codes("y ~ " + right.format(name), data) == (["true-false-as-number"] if smaller else [])
    assert codes("y ~ " + right.format("digit"), data) == []


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("x %in% g", [[-3, 0, 8, 0], [0, 4, 0, 1000]]),
        ("log(abs(x), 10) + log(x^2, base = 4)", [np.log10([3, 4, 8, 1000]), np.log2([3, 4, 8, 1000])]),
        ("I(x %% 3) + I(x %/% 3)", [[0, 1, 2, 1], [-1, 1, 2, 333]]),
        ("I(2 * (x %% 3)) + I((2 * x) %% 3)", [[0, 2, 4, 2], [0, 2, 1, 2]]),
    ],
)
def test_nesting_logarithms_and_remainders_are_those_of_r(terms, columns):
    table = read_table({"y": [1, 2, 4, 3], "x": [-3, 4, 8, 1000], "g": list("abab")})
    assert np.allclose(build_design(f"y ~ {terms}", table).matrix.T, [np.ones(4), *columns])
