"""Each ratio and sentence is checked against the fit's own predictions, or against another tool."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import bayeslin
from bayeslin.grading.estimates import fit_draws, fit_estimates
from bayeslin.grading.input_effects import input_effects
from tests import zoo

DATA = zoo.frame(200).assign(
    s=lambda rows: (rows.o > 0) * 1.0,
    g=lambda rows: np.where(rows.w > 1, "u", "v"),
    p=lambda rows: np.exp(rows.z),
)
ANYWHERE = {"x": 1.7, "z": -0.6, "s": 0.0, "k": "mid", "g": "v", "p": 0.8}


def estimates_of(fitted):
    return fit_estimates(fitted._shown(), fitted._encoder, fitted._rule, fitted._design)


def log_odds(fitted, row):
    return logit(fitted.predict(pd.DataFrame([ANYWHERE | row]))["P(1)"].iloc[0])


def predicted_change(fitted, moves, row):
    """The difference in log odds that one move makes; with several, the difference of differences."""
    if not moves:
        return log_odds(fitted, row)
    (name, start, end), *others = moves
    return predicted_change(fitted, others, row | {name: end}) - predicted_change(
        fitted, others, row | {name: start}
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    "terms",
    ["x + k + s", "x * k", "k / x", "x * z * g", "k * g", "k + k:g", "k:g", "0 + k + g + x", "x:z + s"],
)
def test_a_ratio_is_the_comparison_that_it_is_called(terms, standardize):
    fitted = bayeslin.fit(f"b ~ {terms}", DATA, method="irls", standardize=standardize and "0" not in terms)
    rows = [row for row in estimates_of(fitted).rows if row.ratio]
    assert len(rows) == len(fitted.summary()) - (3 if "0" in terms else 1)
    for row in rows:
        meaning = row.meaning
        moves = [
            (move.factor, move.against, move.level) if move.level else (move.factor, 0.0, meaning.sd or 1.0)
            for move in meaning.moves
        ]
        where = {name: 0.0 if value == "0" else value for name, value in meaning.where}
        assert row.ratio.centre == pytest.approx(np.exp(predicted_change(fitted, moves, where)))


def test_standardising_changes_only_the_ratios_that_say_per_sd():
    raw, scaled = (
        {
            row.name: row
            for row in estimates_of(bayeslin.fit("b ~ x + k + s", DATA, method="irls", standardize=on)).rows
        }
        for on in (False, True)
    )
    for name in ("k[T.top]", "s"):
        assert vars(scaled[name].ratio) == pytest.approx(vars(raw[name].ratio))
    assert scaled["x"].meaning.sd == pytest.approx(DATA.x.std())
    assert scaled["x"].ratio.low == pytest.approx(raw["x"].ratio.low ** DATA.x.std())


@pytest.mark.parametrize("terms", ["x + I(x**2)", "bs(x, df=4)", "poly(x, 2)", "x + I(x * z)"])
def test_a_column_that_cannot_move_alone_has_no_ratio(terms):
    assert not estimates_of(bayeslin.fit(f"b ~ {terms}", DATA, method="irls")).has_ratios


@pytest.mark.parametrize(
    ("formula", "family", "scale", "ratio"),
    [
        ("b ~ x", "logistic", "log odds", "odds ratio"),
        ("b ~ x", "probit", "probit", ""),
        ("b ~ x", "cloglog", "log hazard", "hazard ratio"),
        ("count ~ x", "poisson", "log rate", "rate ratio"),
        ("t ~ x", "gaussian", "units of t", ""),
        ("t ~ x", "student", "units of t", ""),
        ("count ~ x", "negative-binomial", "log rate", "rate ratio"),
        ("p ~ x", "gamma", "log mean", "ratio of means"),
        ("I(p / (1 + p)) ~ x", "beta", "log odds of the mean", "odds ratio"),
        ("w ~ x", "ordinal", "log odds", "odds ratio"),
    ],
)
def test_the_link_names_the_scale(formula, family, scale, ratio):
    found = estimates_of(bayeslin.fit(formula, DATA, method="laplace", family=family))
    assert (found.scale.name, found.scale.ratio, found.has_ratios) == (scale, ratio, bool(ratio))


def test_a_softmax_ratio_is_against_the_first_class():
    fitted = bayeslin.fit("k ~ x", DATA, method="laplace", seed=1)
    draws = fitted.draws(40_000, seed=2)
    gaps = draws["x[top]"] - draws["x[low]"]
    rows = {row.name: row for row in estimates_of(fitted).rows}
    expected = np.exp([gaps.mean(), *gaps.quantile([0.025, 0.975])])
    assert list(vars(rows["x[top]"].ratio).values()) == pytest.approx(expected, rel=0.01)
    assert rows["x[low]"].ratio is None and rows["Intercept[top]"].ratio is None


def test_classical_intervals_are_those_of_statsmodels():
    import statsmodels.formula.api as smf

    few = DATA[:12]
    for method, theirs in (("least-squares", smf.ols("t ~ x", few)), ("irls", smf.logit("b ~ x", few))):
        found = estimates_of(bayeslin.fit(theirs.formula, few, method=method))
        expected = (theirs.fit(disp=0) if method == "irls" else theirs.fit()).conf_int().to_numpy()
        assert np.array([(row.low, row.high) for row in found.rows]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    "terms", ["x + z", "x * k", "x + I(x**2) + z", "bs(x, df=4) * g", "k + z", "log(p)", "scale(x) + s"]
)
def test_the_strongest_effect_is_a_difference_of_two_predictions(terms, standardize):
    fitted = bayeslin.fit(f"t ~ {terms}", DATA, method="exact", standardize=standardize, seed=1)
    found = estimates_of(fitted).strongest
    values = (2.0, 2.0 + found.step) if found.step else (found.start, found.end)
    start, end = fitted.predict(pd.DataFrame([ANYWHERE | found.where | {found.name: at} for at in values]))[
        "mean"
    ]
    assert found.change.centre == pytest.approx(end - start)
    assert found.change.low < found.change.centre < found.change.high


def test_strength_depends_on_neither_units_nor_origins():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"small": rng.normal(size=300) / 1000, "year": rng.normal(2000, 5, 300)})
    data["treated"] = rng.integers(2, size=300) * 1.0
    data["y"] = 100 * data.small + 3 * data.treated + 0.02 * (data.year - 2000) * data.treated
    data["y"] += rng.normal(0, 0.1, 300)
    fitted = bayeslin.fit("y ~ small + year * treated", data, method="exact", prior="flat", seed=1)
    found = estimates_of(fitted).strongest
    assert (found.name, list(found.where)) == ("treated", ["year"])
    assert found.change.centre == pytest.approx(3, abs=0.05)


def test_an_uncertain_effect_is_passed_over_for_a_clear_one():
    rare = np.arange(200) == 0
    data = DATA.assign(rare=rare * 1.0, b=np.where(rare, 1, DATA.b))
    estimates = estimates_of(bayeslin.fit("b ~ x + rare", data, method="laplace", seed=1))
    x, rare = estimates.rows[1:]
    assert rare.centre > 3 * x.centre * DATA.x.std() and rare.low < 0
    assert (estimates.strongest.name, estimates.strongest.outdone) == ("x", True)


def test_an_ordinal_ratio_is_of_the_odds_of_a_higher_level():
    fitted = bayeslin.fit("k ~ x", DATA, method="ml", family="ordinal", order="low,mid,top")
    below = fitted.predict({"x": [1.0, 2.0]})[["P(low)", "P(mid)"]].cumsum(axis=1).to_numpy()
    odds = (1 - below) / below
    rows = estimates_of(fitted).rows
    assert odds[1] / odds[0] == pytest.approx([rows[0].ratio.centre] * 2)
    assert [row.ratio for row in rows[1:]] == [None, None]


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("t", {}),
        ("b", {"family": "cloglog"}),
        ("count", {"family": "negative-binomial", "weights": "w"}),
        ("p", {"family": "gamma", "offset": "o"}),
        ("k", {"family": "softmax"}),
        ("k", {"family": "ordinal", "order": "low,mid,top", "standardize": True, "offset": "o"}),
    ],
)
def test_each_inputs_curve_is_what_the_fit_predicts(response, options):
    fitted = bayeslin.fit(f"{response} ~ x * g", DATA, method="laplace", seed=1, **options)
    found = input_effects(estimates_of(fitted), fitted._design, fit_draws(fitted.to_dict(), fitted._rule))
    of_x = found.effects[0]
    middle = len(of_x.values) // 2
    predicted = fitted.predict({"x": [of_x.values[middle]], "g": ["u"], "o": [DATA.o.median()]})
    expected = predicted.filter(regex=r"^(mean|P\()").to_numpy()[0, -of_x.centre.shape[1] :]
    assert [effect.name for effect in found.effects] == ["x", "g"]
    assert of_x.centre[middle] == pytest.approx(expected, rel=0.03)
    assert (of_x.band[0] < of_x.centre).all() and (of_x.centre < of_x.band[1]).all()


def test_a_level_with_one_row_does_not_hide_the_clear_effect_of_another():
    data = DATA.assign(h=np.where(DATA.x > DATA.x.median(), "b", "a"))
    data.loc[data.b.idxmax(), "h"] = "rare"
    found = estimates_of(bayeslin.fit("b ~ h", data, method="laplace", seed=1))
    assert found.rows[2].centre > found.rows[1].centre
    assert (found.strongest.end, found.strongest.change.low) == ("b", found.rows[1].low)


def test_with_no_clear_effect_the_one_that_is_nearest_to_it_is_read():
    data = pd.DataFrame({"x": [0.0] * 20 + [1.0] * 20, "b": [1] * 8 + [0] * 12 + [1] * 13 + [0] * 7})
    fitted = bayeslin.fit("b ~ x + rare", data.assign(rare=1.0 * (data.index == 0)), method="laplace", seed=1)
    assert "The strongest effect, for its uncertainty, is that of x" in " ".join(repr(fitted).split())


def test_an_input_that_the_offset_reads_moves_the_offset_too():
    fitted = bayeslin.fit("count ~ log(p)", DATA, family="poisson", offset="log(p)", method="laplace", seed=1)
    found = input_effects(estimates_of(fitted), fitted._design, fit_draws(fitted.to_dict(), fitted._rule))
    (curve,) = found.effects
    medians = fitted.draw_predictions({"p": curve.values}, 2000, of="mean").median()
    assert curve.centre[:, 0] == pytest.approx(medians, rel=0.03)
    assert "on top of what it does through the offset" in " ".join(repr(fitted).split())
