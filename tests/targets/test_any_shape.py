"""The core assumes no shape of model: not one block of rows, nor one last parameter that is log sigma."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayeslin
from bayeslin.core.parameters import Linear, Parameters, Positive
from bayeslin.methods.ep import ep
from bayeslin.methods.exact import exact
from bayeslin.methods.laplace import laplace
from bayeslin.methods.vb import vb
from bayeslin.models.priors.hyper import PositivePrior
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics import differences
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors, ScaledFactors
from bayeslin.targets.latent import LatentTarget
from bayeslin.targets.maps import AxisMap, RowMap
from bayeslin.terms.priors.normal import Normal
from bayeslin.terms.priors.student import StudentT
from tests import own_likelihoods
from tests.zoo import case, model_of, on_grid

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(24), RNG.normal(size=24)])
Y = X @ [1.0, 0.5] + RNG.normal(size=24) * np.repeat([0.3, 1.0, 2.0], 8)
W = Parameters().plus("w", ["a", "b"], 2, Linear(Coordinates(2).matrix), "coefficient")
PRIOR = Factors(Normal(), AxisMap(np.arange(2), np.zeros(2), np.ones(2), 2), np.ones(2), is_prior=True)
COUNTS = pd.DataFrame({"y": stats.nbinom(2, 2 / 52).ppf((np.arange(300) + 0.5) / 300)})


def residuals(rows):
    return RowMap(X[rows], Coordinates(2), -Y[rows])


def with_noises(*groups):
    """A regression in which each (rows, counts) has a sigma of its own."""
    parameters, factors = W, []
    for axis, (rows, counts) in enumerate(groups):
        parameters = parameters.plus(f"s{axis}", [f"s{axis}"], 1, Positive(), "hyperparameter")
        factors.append(ScaledFactors(Normal(), residuals(rows), counts, axis=axis, copies=counts.sum()))
    priors = (PositivePrior(PriorSpec("s", "exponential", (1.0,))),) * len(groups)
    return LatentTarget((*factors, PRIOR), 0.0, parameters, priors, (np.zeros(len(groups)),))


def test_a_new_count_likelihood_predicts_from_its_own_distribution(monkeypatch, tmp_path):
    own_likelihoods.register(monkeypatch)
    fit = bayeslin.fit("y ~ 1", COUNTS, family="overdispersed", method="ep")
    (row,) = bayeslin.load(fit.save(tmp_path / "fit.json")).predict(COUNTS[:1]).itertuples()
    assert (row.q025, row.q975) == pytest.approx((5, 141), abs=2)
    assert fit.summary().loc["dispersion", "mean"] == pytest.approx(0.5, abs=0.01)


def test_a_second_group_of_rows_counts_in_the_hessian():
    whole = case("logistic").target
    data, *priors = whole.factors
    split = replace(whole, factors=(data[:25], *priors, data[25:]))
    for method in (laplace, ep, vb):
        np.testing.assert_allclose(method(split).posterior.cov, method(whole).posterior.cov, rtol=1e-6)


def test_a_student_term_may_stand_on_the_rows():
    rows = Factors(StudentT(np.full(24, 4.0)), residuals(slice(None)), np.ones(24))
    target = LatentTarget((rows, PRIOR), 0.0, W)
    log_evidence, mean, sd = on_grid(target)
    fit = ep(target)
    assert np.abs(laplace(target).posterior.mean - mean).max() < 0.1 * sd.min()
    np.testing.assert_allclose(fit.posterior.mean, mean, atol=0.01 * sd.min())
    assert fit.log_evidence == pytest.approx(log_evidence, abs=0.02)


@pytest.mark.parametrize("method", [exact, laplace, vb, ep])
def test_counts_are_copies_when_the_noise_is_unknown(method):
    counts = np.arange(24) % 3 + 1
    counted = with_noises((np.arange(24), counts))
    copied = with_noises((np.repeat(np.arange(24), counts), np.ones(counts.sum())))
    ours, theirs = method(counted), method(copied)
    assert ours.log_evidence == pytest.approx(theirs.log_evidence, abs=1e-7)
    summaries = [fit.posterior.summarise(counted.parameters, RNG).values for fit in (ours, theirs)]
    np.testing.assert_allclose(*summaries, rtol=1e-6)


@pytest.mark.parametrize("method", ["laplace", "ep", "importance"])
def test_two_parameters_of_a_likelihood_are_each_read_as_themselves(method, monkeypatch):
    own_likelihoods.register(monkeypatch)
    fit = bayeslin.fit("y ~ 1", COUNTS[2::10], family="two-dispersions", method=method, seed=1)
    draws = fit.draws(100_000)
    assert list(draws) == ["Intercept", "dispersion", "extra"]
    size = 1 / (draws.dispersion + draws.extra)
    new = RNG.negative_binomial(size, size / (size + np.exp(draws.Intercept)))
    predicted = fit.predict(COUNTS[:1])[["q025", "q975"]].iloc[0]
    np.testing.assert_allclose(predicted, np.quantile(new, [0.025, 0.975]), atol=1, rtol=0.02)


@pytest.mark.parametrize("family", ["overdispersed", "two-dispersions"])
def test_a_likelihoods_own_parameters_are_written_twice_and_differentiated(family, monkeypatch):
    from bayeslin.methods.nuts.compiling import pymc_log_density

    own_likelihoods.register(monkeypatch)
    model = model_of("y ~ 1", COUNTS, family=family, prior="dispersion=half_cauchy(2)")
    target = model.target
    point = np.array([3.8, -1.0, -1.5])[: target.dimension]
    assert target.log_density(point[None]) == pytest.approx(pymc_log_density(model.to_pymc(), point[None]))
    steps = np.full(len(point), 1e-3)
    expansion = target.expand(point)
    np.testing.assert_allclose(expansion.gradient, differences.gradient(target.log_density, point, steps))
    hessian = differences.hessian(target.gradient, point, steps)
    np.testing.assert_allclose(expansion.curvature().matrix, -hessian, atol=1e-4)


@pytest.mark.parametrize("noises", [2, 3, 4])
def test_the_integrator_takes_any_number_of_hyperparameters(noises):
    """Against the closed-form marginal likelihood, averaged over a million draws from the sigmas' prior."""
    groups = np.array_split(np.arange(24), noises)
    target = with_noises(*((rows, np.ones(len(rows))) for rows in groups))
    sigmas = stats.expon.ppf(stats.qmc.Sobol(noises, seed=1).random(1 << 20))
    gram = np.array([X[rows].T @ X[rows] for rows in groups])
    shift = sigmas**-2 @ [X[rows].T @ Y[rows] for rows in groups]
    covs = np.linalg.inv(np.eye(2) + np.tensordot(sigmas**-2, gram, 1))
    means = np.einsum("mij,mj->mi", covs, shift)
    logs = (
        np.linalg.slogdet(covs)[1] + (means * shift).sum(axis=1) - sigmas**-2 @ [Y[r] @ Y[r] for r in groups]
    )
    logs = logs / 2 - np.log(sigmas) @ [len(rows) for rows in groups] - 12 * np.log(2 * np.pi)
    weights = np.exp(logs - logsumexp(logs))
    values = np.hstack([means, sigmas])
    mean = weights @ values
    variance = weights @ (values - mean) ** 2
    variance[:2] += weights @ np.diagonal(covs, axis1=1, axis2=2)
    ends = np.quantile(sigmas, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")

    fit = exact(target)
    summary = fit.posterior.summarise(target.parameters, RNG)
    assert fit.converged and fit.log_evidence == pytest.approx(logsumexp(logs) - 20 * np.log(2), abs=0.01)
    np.testing.assert_allclose((summary.mean - mean) / summary.sd, 0, atol=0.01)
    np.testing.assert_allclose(summary.sd, np.sqrt(variance), rtol=0.015)
    np.testing.assert_allclose((summary.interval[:, 2:] - ends) / summary.sd[2:], 0, atol=0.04)


def test_the_integrator_follows_a_curved_ridge(monkeypatch):
    own_likelihoods.register(monkeypatch)
    target = model_of("y ~ 1", COUNTS[::5], family="two-dispersions").target
    axes = np.linspace(3.3, 4.5, 25), np.linspace(-12, 1, 131), np.linspace(-12, 1, 131)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    logs, values = target.log_density(points), target.parameters.constrain(points)
    weights = np.exp(logs - logsumexp(logs))
    sd = np.sqrt(weights @ (values - weights @ values) ** 2)
    fit = ep(target)
    summary = fit.posterior.summarise(target.parameters, RNG)
    assert fit.converged and fit.log_evidence == pytest.approx(
        logsumexp(logs) + np.log(0.05 * 0.01), abs=0.02
    )
    np.testing.assert_allclose((summary.mean - weights @ values) / sd, 0, atol=0.02)
    np.testing.assert_allclose(summary.sd, sd, rtol=0.02)
