"""Predictions against plain averages over the fit's own draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslin
from tests.zoo import frame

DATA, NEW = (
    frame(25),
    pd.DataFrame({"x": [-6.0, 3.0, 9.0], "z": [0.0, 1.0, -1.0], "o": [0.5, 0.0, -0.5]}, index=list("abc")),
)


def fitted(formula, method, **options):
    fit = bayeslin.fit(formula, DATA, method=method, seed=1, **options)
    return fit.predict(NEW), fit.draws(200_000, seed=0)


def predictor(draws):
    return draws["Intercept"].to_numpy()[:, None] + np.outer(draws["x"], NEW.x) + NEW.o.to_numpy()


@pytest.mark.parametrize("method", ["exact", "laplace", "vb", "gaussian-vb", "importance"])
def test_regression(method):
    predicted, draws = fitted("t ~ x", method, offset="o")
    mean = predictor(draws)
    assert list(predicted.index) == ["a", "b", "c"]
    np.testing.assert_allclose(predicted[["mean", "sd"]].T, [mean.mean(axis=0), mean.std(axis=0)], atol=0.006)
    for column, level in (("q025", 0.025), ("q975", 0.975)):
        below = stats.norm.cdf(predicted[column].to_numpy(), mean, draws[["sigma"]].to_numpy()).mean(axis=0)
        np.testing.assert_allclose(below, level, atol=6e-4)


@pytest.mark.parametrize("method", ["laplace", "skew-ep"])
@pytest.mark.parametrize(
    ("family", "link"),
    [("logistic", special.expit), ("probit", special.ndtr), ("cloglog", lambda a: -np.expm1(-np.exp(a)))],
)
def test_probabilities_average_over_the_posterior(family, link, method):
    predicted, draws = fitted("b ~ x", method, family=family, offset="o")
    np.testing.assert_allclose(predicted["P(1)"], link(predictor(draws)).mean(axis=0), atol=1.5e-3)
    assert list(predicted["class"] == "1") == list(predicted["P(1)"] > 0.5)


@pytest.mark.parametrize("method", ["ep", "importance"])
def test_counts(method):
    predicted, draws = fitted("count ~ x", method, family="poisson", offset="o")
    rates = np.exp(predictor(draws))
    np.testing.assert_allclose(
        predicted[["mean", "sd"]].T, [rates.mean(axis=0), rates.std(axis=0)], rtol=0.04
    )
    counts = np.random.default_rng(0).poisson(rates)
    np.testing.assert_allclose(
        predicted[["q025", "q975"]].T, np.quantile(counts, [0.025, 0.975], axis=0), atol=0.01
    )


def test_softmax():
    predicted, draws = fitted("k ~ x", "laplace")
    scores = (
        draws.filter(like="Intercept").to_numpy()[:, None]
        + draws.filter(like="x[").to_numpy()[:, None] * NEW[["x"]].to_numpy()
    )
    np.testing.assert_allclose(
        predicted.filter(like="P("), special.softmax(scores, axis=2).mean(axis=0), atol=0.006
    )


@pytest.mark.parametrize("method", ["exact", "importance"])
def test_the_generative_probability_is_a_ratio_of_averaged_densities(method):
    fit = bayeslin.fit("b ~ x", DATA, method=method, family="generative", seed=1)
    draws, x = fit.draws(200_000, seed=0), np.array([0.0, 3.0, 7.0])
    sd = np.sqrt(draws[["cov[x, x]"]].to_numpy())
    joint = [
        (draws[[f"share[{k}]"]].to_numpy() * stats.norm.pdf(x, draws[[f"mean[{k}, x]"]].to_numpy(), sd)).mean(
            axis=0
        )
        for k in "01"
    ]
    np.testing.assert_allclose(fit.predict({"x": x})["P(1)"], joint[1] / sum(joint), atol=0.002)


@pytest.mark.parametrize(
    "options", [{"method": "lda", "standardize": True}, {"method": "exact", "family": "generative"}]
)
def test_generated_rows_resemble_the_data(options):
    data = frame(2000)
    new = bayeslin.fit("k ~ x + z", data, **options).generate(50_000, seed=0)
    np.testing.assert_allclose(new.groupby("class").mean(), data.groupby("k")[["x", "z"]].mean(), atol=0.05)
    np.testing.assert_allclose(new[["x", "z"]].cov(), data[["x", "z"]].cov(), atol=0.08)


def test_no_usable_row_still_gives_every_row():
    predicted = bayeslin.fit("b ~ x", DATA, method="ep").predict({"x": [np.nan, np.nan]})
    assert predicted.shape == (2, 3) and predicted.isna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "laplce"}, "Did you mean laplace"),
        ({"method": "laplace", "penalty": 1}, "ridge and lasso"),
        ({"method": "irls", "prior": "flat"}, "does not use --prior"),
        ({"method": "exact"}, "no conjugate prior"),
        ({"method": "ridge", "family": "poisson", "penalty": 1}, "does not fit the poisson"),
        ({"method": "ep", "standardise": True}, "Did you mean standardize"),
        ({"method": "ep", "family": "probit", "noise_sd": 1}, "has no noise"),
        ({"method": "exact", "noise_sd": 0}, "positive"),
        ({"method": "exact", "noise_cov": np.eye(3)}, "25 rows"),
        ({"method": "ep", "seed": -1}, "whole number"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(bayeslin.InputError, match=words):
        bayeslin.fit("b ~ x", DATA, **options)


def test_a_dropped_row_leaves_the_noise_covariance_too():
    cov, kept = np.diag(np.arange(1.0, 26)), np.arange(25) != 3
    gapped = bayeslin.fit("t ~ x", DATA.assign(x=DATA.x.where(kept)), method="exact", noise_cov=cov)
    clean = bayeslin.fit("t ~ x", DATA[kept], method="exact", noise_cov=cov[kept][:, kept])
    pd.testing.assert_frame_equal(gapped.summary(), clean.summary())
