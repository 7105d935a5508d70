"""`--effect`, against `predict` on changed rows and against formulas written out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeslin
from bayeslin import InputError
from bayeslin.core.fit import Settings
from bayeslin.grading.quantities import Quantities, samples
from bayeslin.inputs.tables.reader import read_table
from bayeslin.methods.table import METHODS
from bayeslin.models import FAMILIES
from bayeslin.models.request import Request


def simulate(rows):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "x": rng.gamma(3, size=rows),
            "g": rng.choice(list("abc"), rows),
            "dose": rng.choice([10, 30], rows),
            "site": rng.choice(12, rows),
            "copies": rng.integers(1, 4, rows),
            "time": rng.uniform(1, 2, rows),
        }
    )
    y = np.log(data.x) + (data.g == "b") - 1 + rng.normal(size=12)[data.site] + rng.normal(size=rows)
    classes = pd.cut(y, [-np.inf, -0.5, 1, np.inf], labels=["low", "middle", "high"])
    return data.assign(
        numeric=y,
        binary=(y > 0).astype(int),
        count=rng.poisson(np.exp(y / 2)),
        positive=np.exp(y / 2),
        proportion=expit(y),
        classes=classes,
        ordered=classes,
    )


DATA = simulate(150)


def by_predicting(fit, low, high, weights=None):
    """The mean of an average is the average of the means, which `predict` gives."""
    change = np.average(predicted(fit, high) - predicted(fit, low), axis=0, weights=weights)
    return change[1:] if np.size(change) == 2 else np.atleast_1d(change)


def predicted(fit, data):
    """As `predict` gives them, without its intervals, which are slow."""
    table = read_table(data)
    matrix, offset, usable = fit._encoder.encode(table)
    groups = fit._encoder.groupings(table, usable)
    return (fit._rule.for_rows(groups) if groups else fit._rule).moments(matrix, offset)[0]


def assert_means(fit, prefix, expected):
    rows = fit.quantities()
    rows = rows[rows.index.str.startswith(prefix)]
    assert len(rows) == len(expected)
    assert (np.abs(rows["mean"] - expected) < 0.03 * rows["sd"]).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_agrees_with_its_predictions(family):
    formula = f"{FAMILIES[family].kind} ~ log(x) + dose"
    # The generative model predicts by a ratio of averages, which with many rows is the average ratio.
    data, method = (simulate(2000), "exact") if FAMILIES[family].generative else (DATA, "laplace")
    fit = bayeslin.fit(formula, data, family=family, method=method, effect=["x", "dose"], seed=1)
    slope = by_predicting(fit, data.assign(x=data.x - 1e-3), data.assign(x=data.x + 1e-3)) / 2e-3
    assert_means(fit, "effect(x)", slope)
    assert_means(fit, "effect(dose)", by_predicting(fit, data.assign(dose=10), data.assign(dose=30)))


def test_bases_interactions_offsets_weights_and_scaling_go_through_the_encoder():
    formula = "count ~ poly(x, 2) * relevel(factor(g), 'b') + offset(log(time))"
    options = {"family": "poisson", "weights": "copies", "standardize": True, "method": "laplace", "seed": 1}
    fit = bayeslin.fit(formula, DATA, effect=["x", "g", "time"], **options)
    assert list(fit.quantities().index) == ["effect(x)", "effect(g[T.a])", "effect(g[T.c])", "effect(time)"]
    for name in ("x", "time"):
        low, high = (DATA.assign(**{name: DATA[name] + step}) for step in (-1e-3, 1e-3))
        assert_means(fit, f"effect({name})", by_predicting(fit, low, high, DATA.copies) / 2e-3)
    assert_means(
        fit, "effect(g[T.c])", by_predicting(fit, DATA.assign(g="b"), DATA.assign(g="c"), DATA.copies)
    )


def test_in_a_linear_model_the_effect_of_a_plain_column_is_its_coefficient_in_raw_units():
    options = {"method": "exact", "prior": "flat", "effect": ["x", "g"]}
    raw = bayeslin.fit("numeric ~ x + g", DATA, **options)
    scaled = bayeslin.fit("numeric ~ x + g", DATA, standardize=True, **options)
    coefficients = raw.summary().loc[["x", "g[T.b]", "g[T.c]"]].to_numpy()
    assert raw.quantities().to_numpy() == pytest.approx(coefficients, abs=1e-4)
    assert scaled.quantities().to_numpy() == pytest.approx(coefficients, abs=1e-4)


def test_the_whole_distribution_of_a_logistic_slope_matches_its_formula():
    fit = bayeslin.fit("binary ~ x", DATA, method="ep", effect="x", seed=1)
    draws = fit.draws(40_000)
    chance = expit(draws.Intercept.to_numpy()[:, None] + np.outer(draws.x, DATA.x))
    slopes = draws.x * (chance * (1 - chance)).mean(axis=1)
    expected = [slopes.mean(), slopes.std(), *slopes.quantile([0.025, 0.975])]
    assert fit.quantities().iloc[0].to_numpy() == pytest.approx(expected, abs=0.08 * slopes.std())


@pytest.mark.parametrize(
    ("formula", "family"),
    [("binary ~ dose + (1 | site)", "logistic"), ("count ~ dose + (1 | site)", "poisson")],
)
def test_with_groups_every_row_is_averaged_over_their_population(formula, family):
    fit = bayeslin.fit(formula, DATA, family=family, method="laplace", effect="dose", seed=1)
    new = DATA.head(1).assign(site=99)
    assert_means(fit, "effect(dose)", by_predicting(fit, new.assign(dose=10), new.assign(dose=30)))


@pytest.mark.parametrize(
    ("formula", "rows"), [("binary ~ log(x) * g", 20_000), ("binary ~ x + (1 + x | site)", 150)]
)
def test_working_on_some_of_the_rows_changes_no_draw_that_matters(formula, rows, monkeypatch):
    request = Request()
    table = request.table(simulate(rows))
    model = request.model(formula, table)
    posterior = METHODS["laplace"].fit(model, Settings(1)).posterior
    (effect,) = Quantities.of(model, [], ["x"], table).parts
    monkeypatch.setattr(samples, "_MOST_DRAWS", 2000)
    sample = samples.of_posterior(posterior, model.target.parameters, np.random.default_rng(0))
    (quick,) = effect.evaluate(sample)
    whole = effect.on_all_rows(sample.points[:200])[:, 0]
    assert 0 < np.sqrt(np.mean((quick.draws[:200] - whole) ** 2)) < 0.03 * whole.std()


@pytest.mark.parametrize(
    ("formula", "column", "said"),
    [
        ("numeric ~ x", "dose", "uses no such column. Give a column's own name: 'x'"),
        ("numeric ~ x + (1 | site)", "site", "only names the groups"),
        ("numeric ~ x + I(x > 2)", "x", "moves in steps"),
        ("numeric ~ sqrt(copies - 1)", "copies", "slope is infinite where it is 1"),
    ],
)
def test_an_effect_that_does_not_exist_is_refused(formula, column, said):
    with pytest.raises(InputError, match=said):
        bayeslin.fit(formula, DATA, effect=column)


def test_a_combination_that_was_left_out_is_named():
    data = DATA[(DATA.g != "c") | (DATA.dose != 30)]
    with pytest.raises(InputError, match="a combination of levels that the data lack"):
        bayeslin.fit("numeric ~ g * C(dose)", data, effect="g", standardize=True)


def test_other_tools_draws_give_the_effect_or_the_reason():
    fit = bayeslin.fit("binary ~ x", DATA, method="ep", effect="x", seed=1)
    given = {"mine": fit.draws(10_000)}
    result = bayeslin.check(
        "binary ~ x", DATA, methods=[], approximations=given, effect="x", ess=2500, seed=1
    )
    found = result.to_dict()["methods"]["mine"]["quantities"]["effect(x)"]
    assert_means(fit, "effect(x)", [found["mean"]])
    given = {"mine": bayeslin.fit("ordered ~ x", DATA, family="ordinal", method="laplace").draws()}
    with pytest.raises(InputError, match="cannot be taken back"):
        bayeslin.check("ordered ~ x", DATA, family="ordinal", approximations=given, effect="x")


@pytest.mark.parametrize("spellings", [(False, True), ("FALSE", "TRUE")])
@pytest.mark.parametrize("first", [False, True])
def test_a_column_of_true_and_false_has_the_effect_of_its_coefficient(spellings, first):
    high = (DATA.dose == DATA.dose[0]) == first
    data = DATA.assign(high=np.array(spellings)[1 * high])
    fitted = bayeslin.fit("numeric ~ high", data, effect="high", method="laplace", seed=1)
    assert fitted.quantities()["mean"]["effect(high)"] == pytest.approx(fitted.summary()["mean"]["high"])
