"""Predictions against plain averages over the fit's own draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslin
from bayeslin.inputs.design.encoder import Encoder
from tests.zoo import QUICK_METHODS, SCALAR, case, fit_of, frame, taken_by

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


@pytest.mark.parametrize(
    ("name", "method"), taken_by(QUICK_METHODS, ["default", "known-noise", "lasso", *SCALAR])
)
def test_intervals_and_probabilities_match_simulated_observations(name, method):
    model, rng = case(name), np.random.default_rng(0)
    rule, matrix = model.rule(fit_of(name, method).posterior), model.design.matrix
    # Far from the data, the posterior's spread matters as much as the likelihood's.
    rows = matrix.mean(axis=0) + np.array([[0.0], [2], [-3]]) * matrix.std(axis=0)
    offset = np.array([0.5, 0.0, -0.5])
    predicted = rule.predict(rows, offset)
    u, hyper = np.split(rule.posterior.draw(rng, 100_000), [rows.shape[1]], axis=1)
    y = rule.likelihood.given(hyper).draw(rng, rule.coordinates.coefficients(u) @ rows.T + offset, None)
    if rule.likelihood.classifies:
        y = y[..., None] == np.arange(predicted.probabilities.shape[1])
        error = np.abs(predicted.probabilities - y.mean(axis=0))
        assert (error < 4 * y.std(axis=0) / np.sqrt(len(y))).all()
        return
    assert (np.abs(predicted.values["mean"] - y.mean(axis=0)) < 0.02 * y.std(axis=0)).all()
    for column, level in (("q025", 0.025), ("q975", 0.975)):
        assert (y < predicted.values[column]).mean(axis=0).max() < level + 0.002
        assert (y <= predicted.values[column]).mean(axis=0).min() > level - 0.002


@pytest.mark.parametrize("method", [method for _, method in taken_by(QUICK_METHODS, ["softmax"])])
def test_softmax(method):
    predicted, draws = fitted("k ~ x", method)
    scores = (
        draws.filter(like="Intercept").to_numpy()[:, None]
        + draws.filter(like="x[").to_numpy()[:, None] * NEW[["x"]].to_numpy()
    )
    np.testing.assert_allclose(
        predicted.filter(like="P("), special.softmax(scores, axis=2).mean(axis=0), atol=0.006
    )


@pytest.mark.parametrize("method", [method for _, method in taken_by(QUICK_METHODS, ["generative"])])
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


def test_a_series_is_a_row_or_the_only_input():
    several = bayeslin.fit("t ~ x + k + C(b)", DATA, method="least-squares")
    pd.testing.assert_frame_equal(several.predict(DATA.iloc[3]), several.predict(DATA[3:4]))
    one = bayeslin.fit("t ~ log(x + 9)", DATA, method="least-squares")
    pd.testing.assert_frame_equal(one.predict(NEW.x), one.predict(NEW))
    pd.testing.assert_frame_equal(one.predict(NEW.loc["b"]), one.predict(NEW[1:2]))
    for fit, series in ((several, NEW.x), (one, NEW.z), (one, pd.Series([1.0, 2.0]))):
        with pytest.raises(bayeslin.InputError, match="A Series must be one row"):
            fit.predict(series)


@pytest.mark.parametrize(
    "values",
    [
        [0, 1],
        [0.0, 1.0],
        [-1, 1],
        [0.5, 2.5],
        [False, True],
        ["no", "yes"],
        ["0", "1"],
        ["01", "02"],
        [3, 5, 7],
    ],
)
@pytest.mark.parametrize("categorical", [False, True])
def test_classify_gives_the_type_of_the_response(values, categorical, tmp_path):
    plain = pd.Series(np.repeat(values, 6).tolist(), name="class")
    data = pd.DataFrame({"y": plain.astype("category") if categorical else plain})
    data["x"] = data.index // 6 * 20 + data.index % 6
    fit = bayeslin.load(bayeslin.fit("y ~ x", data, method="lda").save(tmp_path / "fit.json"))
    pd.testing.assert_series_equal(fit.classify(data), plain)
    assert all(isinstance(name, str) for name in fit.predict(data)["class"])
    assert fit.classify({"x": [None, 0]}).tolist() == [None, values[0]]


@pytest.mark.parametrize(
    ("texts", "values"), [("0 1", [0, 1]), ("FALSE TRUE", [False, True]), ("a b", ["a", "b"])]
)
def test_classify_reads_a_text_file_as_pandas_does(texts, values, tmp_path):
    path = tmp_path / "data.csv"
    pd.DataFrame({"y": np.repeat(texts.split(), 3), "x": [1, 2, 3, 11, 12, 13]}).to_csv(path, index=False)
    found = bayeslin.fit("y ~ x", path, method="laplace").classify({"x": [1, 13]})
    pd.testing.assert_series_equal(found, pd.Series(values, name="class"))


def test_a_regression_does_not_classify():
    with pytest.raises(bayeslin.InputError, match="no classes"):
        bayeslin.fit("t ~ x", DATA, method="least-squares").classify(NEW)


@pytest.mark.parametrize("family", ["softmax", "generative"])
def test_too_many_parameters_are_refused_before_the_matrix_is_made(family, monkeypatch):
    monkeypatch.setattr(Encoder, "unscaled", lambda *_: pytest.fail("allocated"))
    with pytest.raises(bayeslin.InputError, match="the limit is 3,000"):
        bayeslin.fit("k ~ gaussian(x, 1600)", DATA, method="laplace", family=family)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-300, 1e-140, 1e140, 1e300])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("t ~ x", {"method": "least-squares"}),
        ("x ~ t", {"method": "least-squares"}),
        ("x ~ t", {"method": "ridge", "penalty": 1}),
        ("b ~ x", {"method": "irls"}),
        ("b ~ x", {"method": "lda"}),
        ("b ~ x", {"method": "discriminant"}),
    ],
)
def test_extreme_numbers_give_the_rescaled_estimate_or_an_error(scale, formula, options):
    data = DATA.assign(x=DATA.x * scale)
    if not 1e-150 < scale < 1e150:
        with pytest.raises(bayeslin.InputError, match="too extreme"):
            bayeslin.fit(formula, data, **options)
        return
    found, plain = (bayeslin.fit(formula, d, **options).summary().iloc[1] for d in (data, DATA))
    np.testing.assert_allclose(found, plain * scale if formula == "x ~ t" else plain / scale, rtol=1e-6)
