"""LOO without group effects, against ArviZ, closed forms and refits."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayeslin
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.loo import MOST_REFITS, loo, loo_or_reason, refits, total_se
from bayeslin.methods.table import METHODS
from bayeslin.models.foreign import ForeignModel
from bayeslin.numerics.pareto import smooth_each
from bayeslin.posteriors.draws import Draws
from tests import zoo
from tests.zoo import SETTINGS

KNOWN = {"noise_sd": 0.8, "prior": "normal(0, 3)"}


def by(method, model, **options):
    return loo_or_reason(model, METHODS[method].fit(model, SETTINGS), SETTINGS, **options)


def by_arviz(logs, weights=1.0):
    """Pointwise elpd and k-hat, from (draws, rows) log likelihoods."""
    from arviz_stats.base import array_stats

    smoothed, khat = array_stats.psislw(logs.T - np.log(weights))
    return logsumexp(smoothed + logs.T, axis=1) - logsumexp(smoothed, axis=1), khat


def given_the_rest(y, cov, index):
    """Each block's log density given the others, for y ~ N(0, cov)."""
    whole = stats.multivariate_normal.logpdf(y, cov=cov)
    rests = [index != block for block in np.unique(index)]
    return np.array([whole - stats.multivariate_normal.logpdf(y[r], cov=cov[np.ix_(r, r)]) for r in rests])


def known_noise_scores(design, index=None, noise=None):
    size = len(design.response)
    cov = 9 * design.matrix @ design.matrix.T + (0.64 * np.eye(size) if noise is None else noise)
    return given_the_rest(design.response, cov, np.arange(size) if index is None else index)


def with_outlier():
    data = zoo.frame()
    data.loc[0, ["x", "t"]] = 60, 5
    return data


def test_smoothing_is_arvizs():
    logs = np.random.default_rng(0).exponential([0.1, 0.5, 0.9, 1.5], (2000, 4))
    weights, khat = smooth_each(logs.T)
    expected, expected_khat = by_arviz(-logs)
    assert khat == pytest.approx(expected_khat, abs=1e-6)
    assert np.log((weights * np.exp(-logs.T)).sum(axis=1)) == pytest.approx(expected)


def test_constant_ratios_are_reliable_and_one_that_takes_everything_is_not():
    weights, khat = smooth_each(np.array([np.zeros(500), np.append(1e4, np.zeros(499))]))
    assert khat.tolist() == [-np.inf, np.inf]
    assert weights[0] == pytest.approx(1 / 500) and weights[1, 0] == 1


@pytest.mark.parametrize("name", [*zoo.CASES, zoo.OWN.name])
def test_every_model_agrees_with_arviz_on_all_the_weighted_draws(name):
    model, fit = zoo.case(name), zoo.fit_of(name, "importance")
    points, weights = fit.posterior.representatives()
    points, weights = points[weights > 0], weights[weights > 0]
    logs = model.log_likelihood(points, np.arange(60))
    expected = by_arviz(logs, weights)[0]
    found = loo(model, fit, SETTINGS)
    assert found.pointwise == pytest.approx(expected, abs=0.04)
    assert found.elpd == pytest.approx(found.counts @ expected, abs=0.12)
    fitted = logsumexp(logs, b=weights[:, None], axis=0)
    assert found.p_loo == pytest.approx(found.counts @ (fitted - expected), abs=0.12)


def test_it_is_what_leaving_out_each_row_gives():
    model = zoo.model_of("t ~ x", zoo.frame(), **KNOWN)
    found, expected = by("exact", model), known_noise_scores(model.design)
    assert found.pointwise == pytest.approx(expected, abs=0.02)
    eta = METHODS["exact"].fit(model, SETTINGS).posterior.project(model.design.matrix)
    fitted = stats.norm.logpdf(model.design.response, eta.mean, np.sqrt(0.64 + eta.variance)).sum()
    numbers = {"elpd": expected.sum(), "se": expected.std(ddof=1) * 60**0.5, "p_loo": fitted - expected.sum()}
    assert found.to_dict() == pytest.approx(numbers | {"unreliable_rows": 0}, abs=0.05)
    assert pickle.loads(pickle.dumps(found)).elpd == found.elpd


def test_it_is_of_the_methods_own_posterior():
    """Mean-field ignores the correlation of two near copies, and is then too unsure of their sum."""
    data = zoo.frame().assign(copy=lambda d: d.x + 0.1 * d.z)
    model = zoo.model_of("t ~ x + copy", data, **KNOWN)
    fit = METHODS["mean-field"].fit(model, SETTINGS)
    logs = model.log_likelihood(fit.posterior.draw(np.random.default_rng(0), 40_000), np.arange(60))
    assert loo(model, fit, SETTINGS).pointwise == pytest.approx(by_arviz(logs)[0], abs=0.03)
    assert np.abs(loo(model, fit, SETTINGS).pointwise - by("exact", model).pointwise).max() > 0.06


@pytest.mark.parametrize("formula", ["t ~ x", "b ~ x", "k ~ x"])
def test_frequency_weights_are_the_expanded_data(formula):
    data = zoo.frame()
    weighted = by("laplace", zoo.model_of(formula, data, weights="w"))
    expanded = by("laplace", zoo.model_of(formula, data.loc[data.index.repeat(data.w)]))
    assert weighted.to_dict() == pytest.approx(expanded.to_dict(), abs=0.02)
    assert np.repeat(weighted.pointwise, data.w) == pytest.approx(expanded.pointwise, abs=0.005)


def test_a_weight_below_one_is_left_out_whole():
    data = with_outlier().assign(w=np.resize([0.5, 1.5, 0.2], 60))
    model = zoo.model_of("t ~ x", data, weights="w", **KNOWN)
    matrix, y = model.design.matrix, model.design.response
    expected = []
    for row in range(60):
        weights = np.maximum(data.w.to_numpy() - np.eye(60)[row], 0) / 0.64
        cov = np.linalg.inv(np.eye(2) / 9 + matrix.T * weights @ matrix)
        mean = matrix[row] @ cov @ matrix.T @ (weights * y)
        expected.append(stats.norm.logpdf(y[row], mean, np.sqrt(0.64 + matrix[row] @ cov @ matrix[row])))
    found = by("exact", model, refits=MOST_REFITS)
    assert found.refitted[0] and found.pointwise == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("size", [1, 5])
def test_correlated_noise_is_scored_given_the_other_rows(size):
    noise = zoo.CASES["known-covariance"][1]["noise_cov"]
    model = zoo.model_of("t ~ x", with_outlier(), noise_cov=noise, prior="normal(0, 3)")
    index = np.arange(60) // size
    found = by("exact", model, refits=MOST_REFITS, leave_out=None if size == 1 else index)
    assert found.refitted[0]
    assert found.pointwise == pytest.approx(known_noise_scores(model.design, index, noise), abs=0.1)


def test_blocks_are_left_out_whole_in_ascending_order():
    data = zoo.frame()
    index = 7 * (np.random.default_rng(0).permutation(60) % 15) + 3
    found = by("exact", zoo.model_of("t ~ x", data, weights="w", **KNOWN), leave_out=index)
    expanded = zoo.model_of("t ~ x", data.loc[data.index.repeat(data.w)], **KNOWN)
    expected = known_noise_scores(expanded.design, np.repeat(index, data.w))
    assert found.pointwise == pytest.approx(expected, abs=0.1)
    assert found.se == pytest.approx(total_se(expected, np.ones(15)), rel=0.01)


def test_a_handful_of_draws_gives_no_loo():
    assert "there are 4" in loo_or_reason(zoo.case("logistic"), Fit(Draws.unweighted(np.eye(4, 3))), SETTINGS)


def test_a_stuck_chain_has_no_spread_to_leave_anything_out_of():
    model, point = zoo.case("logistic"), np.full((1, 3), 0.25)
    found = loo(model, Fit(Draws.unweighted(point.repeat(500, axis=0))), SETTINGS)
    assert found.pointwise == pytest.approx(model.log_likelihood(point, np.arange(60))[0])


def test_one_block_cannot_be_left_out():
    assert "one group" in by("laplace", zoo.case("logistic"), leave_out=np.full(60, 4))


def test_the_monte_carlo_error_is_about_the_spread_between_samples():
    model = zoo.model_of("t ~ x + z", zoo.frame(), **KNOWN)
    posterior = METHODS["exact"].fit(model, SETTINGS).posterior
    samples = (Draws.unweighted(posterior.draw(np.random.default_rng(seed), 2000)) for seed in range(40))
    found = [loo(model, Fit(draws), Settings(seed)) for seed, draws in enumerate(samples)]
    errors = np.array([each.elpd for each in found]) - known_noise_scores(model.design).sum()
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(np.mean([each.mc_error for each in found]), rel=0.35)


def test_many_rows_are_all_scored_in_bounded_memory():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    model = zoo.model_of("t ~ x", pd.DataFrame({"x": x, "t": x + rng.normal(0, 0.8, len(x))}), **KNOWN)
    fit = METHODS["exact"].fit(model, SETTINGS)
    tracemalloc.start()
    found = loo(model, fit, SETTINGS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    eta = fit.posterior.project(model.design.matrix)
    rest = 1 - eta.variance[0] / 0.64
    expected = stats.norm.logpdf((model.design.response - eta.mean[0]) / rest, scale=0.8 / np.sqrt(rest))
    assert found.elpd == pytest.approx(expected.sum(), abs=0.01) and peak < 20e6


def test_a_row_that_decides_the_fit_is_unreliable_until_it_is_refitted():
    model = zoo.model_of("t ~ x", with_outlier(), **KNOWN)
    assert np.flatnonzero(by("exact", model).unreliable).tolist() == [0]
    found = by("exact", model, refits=1)
    assert found.unreliable_rows == 0 and found.refitted.sum() == 1
    assert found.pointwise[0] == pytest.approx(known_noise_scores(model.design)[0])
    assert "1 of the 60 rows" in by("exact", model, refits=0)
    assert loo(model, METHODS["exact"].fit(model, SETTINGS), SETTINGS, refits=0) is None


def test_the_only_binary_row_of_a_level_is_unreliable_whatever_its_khat():
    data = pd.DataFrame({"g": [*"abcdef", *"g" * 20], "t": [0, 1] * 13})
    found = by("importance", zoo.model_of("t ~ g", data, prior="normal(0, 8)"))
    assert np.flatnonzero(found.unreliable).tolist() == list(range(6))
    assert (found.khat[:6] < 0.7).any()
    assert not by("laplace", zoo.model_of("t ~ g", data, prior="normal(0, 0.3)")).unreliable_rows


@pytest.mark.parametrize("prior", [None, "flat"])
def test_a_refit_is_right_under_the_whole_datas_default_prior_and_an_improper_one(prior):
    data = zoo.frame(20)
    data.loc[0, ["x", "count"]] = 30, 0
    model = zoo.model_of("count ~ x", data, family="poisson", prior=prior)
    grid = np.stack(np.meshgrid(np.linspace(-3, 3, 400), np.linspace(-0.8, 1.2, 800)), -1).reshape(-1, 2)
    others = model.log_likelihood(grid, np.arange(1, 20)).sum(axis=1)
    rest = others + sum(group.log(grid, grid[:, :0]) for group in model.target.factors if group.is_prior)
    whole = rest + model.log_likelihood(grid, np.array([0]))[:, 0]
    found = by("importance", model, refits=MOST_REFITS)
    assert found.refitted[0]
    assert found.pointwise[0] == pytest.approx(logsumexp(whole) - logsumexp(rest), abs=0.05)


@pytest.mark.parametrize("name", zoo.CASES)
def test_every_model_keeps_its_prior_when_it_loses_a_row(name):
    model = zoo.case(name)
    weights = np.ones(60) if model.design.weights is None else model.design.weights.astype(float)
    smaller = refits.reweighted(model, np.append(0, weights[1:]))
    points = zoo.near_posterior(model.target, 5)
    lost = model.target.log_density(points) - smaller.target.log_density(points)
    assert lost == pytest.approx(weights[0] * model.log_likelihood(points, np.array([0]))[:, 0])


def test_the_methods_of_one_model_share_their_refits(monkeypatch):
    model = zoo.model_of("t ~ x", with_outlier(), **KNOWN)
    first = by("exact", model, refits=1)
    monkeypatch.setattr(refits, "reweighted", None)
    assert by("laplace", model, refits=1).pointwise[0] == first.pointwise[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("formula", ["t ~ x + level", "count ~ x + level"])
def test_a_row_that_alone_pins_a_flat_coefficient_has_no_loo(formula, seed):
    data = zoo.frame().assign(level=["usual"] * 7 + ["rare"] + ["usual"] * 52)
    data.loc[7, "count"] = 3
    model = zoo.model_of(formula, data, prior="flat", family="poisson" if "count" in formula else None)
    fit = METHODS["laplace"].fit(model, SETTINGS)
    reason = loo_or_reason(model, fit, Settings(seed), refits=MOST_REFITS)
    assert "without data row 8" in reason and "posterior does not exist" in reason


def test_a_level_with_one_binary_row_is_predicted_by_the_wide_prior_alone():
    data = zoo.frame().assign(rare=np.eye(60)[7])
    model = zoo.model_of("b ~ x + rare", data, prior=["normal(0, 3)", "rare=normal(0, 100)"])
    found = by("importance", model, refits=MOST_REFITS)
    assert found.pointwise[7] == pytest.approx(np.log(0.5), abs=0.05)


def test_wells_is_as_in_the_literature():
    """Vehtari, Gelman and Gabry's example, which the loo package's vignette repeats."""
    wells = bayeslin.dataset("wells")
    formulas = ("switch ~ I(distance / 100) + arsenic", "switch ~ I(distance / 100) + log(arsenic)")
    plain, logged = (by("ep", zoo.model_of(each, wells, prior="normal(0, 1)")) for each in formulas)
    assert [plain.elpd, logged.elpd] == pytest.approx([-1968.5, -1952.3], abs=0.2)
    assert total_se(plain.pointwise - logged.pointwise, plain.counts) == pytest.approx(4.4, abs=0.1)


def pymc_regression(add):
    import pymc as pm

    data = zoo.frame()
    with pm.Model() as model:
        w = pm.Normal("w", 0, 3, shape=2)
        add(pm, w[0] + w[1] * data.x.to_numpy(), data.t.to_numpy())
    return ForeignModel.of(model)


def test_a_pymc_model_is_scored_by_its_observed_variables(monkeypatch):
    def in_two_parts(pm, eta, y):
        pm.Normal("first", eta[:20], 0.8, observed=y[:20])
        pm.Normal("second", eta[20:].reshape((8, 5)), 0.8, observed=y[20:].reshape(8, 5))

    twin = zoo.model_of("t ~ x", zoo.frame(), **KNOWN)
    model, fit = pymc_regression(in_two_parts), METHODS["exact"].fit(twin, SETTINGS)
    assert loo(model, fit, SETTINGS).pointwise == pytest.approx(known_noise_scores(twin.design), abs=0.03)
    monkeypatch.setattr("bayeslin.grading.loo.foreign._MOST_HELD", 1000)
    assert loo(model, fit, SETTINGS).pointwise == pytest.approx(known_noise_scores(twin.design), abs=0.03)


@pytest.mark.parametrize(
    ("add", "reason"),
    [
        (lambda pm, eta, y: pm.Potential("fit", -((y - eta) ** 2).sum()), "no observed variable"),
        (lambda pm, eta, y: (pm.Normal("y", eta, observed=y), pm.Potential("p", -eta[0])), "potential p"),
        (lambda pm, eta, y: pm.MvNormal("y", eta, np.eye(60), observed=y), "one joint observation"),
    ],
)
def test_a_pymc_model_with_no_pointwise_likelihood_says_so(add, reason):
    fit = Fit(Draws.unweighted(np.zeros((100, 2))))
    assert reason in loo_or_reason(pymc_regression(add), fit, SETTINGS)
