"""`--level`, against distributions whose quantiles are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=48), "g": np.arange(48) % 8})
DATA["y"] = DATA.x + RNG.normal(size=8)[DATA.g] + RNG.normal(size=48)
DATA["event"] = (DATA.y > 0).astype(int)
DATA["grade"] = np.digitize(DATA.y, [-0.7, 0.7])


def rows_of(result):
    return [
        row for key in ("parameters", "quantities", "group_effects") for row in result.get(key, {}).values()
    ]


@pytest.mark.parametrize("method", ["exact", "least-squares"])
def test_flat_priors_give_the_intervals_of_least_squares(method):
    import statsmodels.formula.api as smf

    options = {"prior": ["flat", "sigma=jeffreys"]} if method == "exact" else {}
    result = bayeslin.fit("y ~ x", DATA, method=method, level=0.8, **options).to_dict()
    truth = smf.ols("y ~ x", DATA).fit()
    found = pd.DataFrame(result["parameters"]).T[["low", "high"]].astype(float)
    assert result["level"] == 0.8
    assert found.iloc[:2].to_numpy() == pytest.approx(truth.conf_int(0.2).to_numpy(), rel=1e-6)
    if method == "exact":
        ends = np.sqrt(truth.ssr / stats.chi2.ppf([0.9, 0.1], truth.df_resid))
        assert found.loc["sigma"].to_numpy() == pytest.approx(ends, rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "method"),
    [
        ("y ~ x", "gaussian", "vb"),
        ("event ~ x", "logistic", "importance"),
        ("event ~ x", "generative", "exact"),
        ("grade ~ x", "ordinal", "laplace"),
        ("grade ~ x", "ordinal", "nested-laplace"),
        *(
            ("event ~ x + (1 | g)", "logistic", each)
            for each in ("laplace", "ep", "quadrature", "importance")
        ),
    ],
)
def test_at_95_percent_it_is_the_usual_interval_and_it_never_moves_that(formula, family, method):
    quantity = None if family == "generative" else "q=exp(x)"
    options = {"family": family, "method": method, "quantity": quantity, "ess": 1000, "seed": 1}
    usual = bayeslin.fit(formula, DATA, level=0.95, **options).to_dict()
    half = bayeslin.fit(formula, DATA, level=0.5, **options).to_dict()
    for wide, narrow in zip(rows_of(usual), rows_of(half), strict=True):
        assert [wide["low"], wide["high"]] == pytest.approx([narrow["q025"], narrow["q975"]])
        assert wide["low"] < narrow["low"] < narrow["high"] < wide["high"]


def test_it_is_there_only_if_asked_for_and_changes_no_grade():
    options = {"methods": "laplace", "ess": 2500, "seed": 1}
    usual = bayeslin.check("event ~ x", DATA, **options).to_dict()
    result = bayeslin.check("event ~ x", DATA, level=0.9, **options)
    asked = result.to_dict()
    assert "level" not in usual
    assert list(usual["reference"]["parameters"]["x"]) == ["mean", "sd", "q025", "q975"]
    assert asked["methods"]["laplace"]["interval_error"] == usual["methods"]["laplace"]["interval_error"]
    row = result.fit("laplace").to_dict()["parameters"]["x"]
    assert [row["low"], row["high"]] == pytest.approx(stats.norm.interval(0.9, row["mean"], row["sd"]))
    assert result.fit("laplace").to_dict()["level"] == 0.9


@pytest.mark.parametrize("level", [90, 1, 0, True, "0.9", float("nan")])
def test_a_level_is_a_probability(level):
    with pytest.raises(bayeslin.InputError, match=r"such as 0\.9"):
        bayeslin.fit("y ~ x", DATA, level=level)
