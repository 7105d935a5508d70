"""The NumPy and PyMC writings are one density, constants included."""

import numpy as np
import pytest

import bayeslin
from bayeslin.core.quiet import quiet_libraries
from bayeslin.methods.nuts.compiling import pymc_log_density
from bayeslin.models import FAMILIES, softmax
from bayeslin.models.priors import coefficients
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics import differences
from bayeslin.numerics.columns import column_moments
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS, POSITIVE_PRIORS
from tests.zoo import CASES, case, frame, model_of, near_posterior

every_case = pytest.mark.parametrize("name", CASES)


def test_the_cases_cover_every_family_and_prior():
    models = [case(name) for name in CASES]
    assert {model.family for model in models} == set(FAMILIES)
    assert {spec.kind for m in models if hasattr(m, "priors") for spec in m.priors.specs} == set(
        COEFFICIENT_PRIORS
    )
    assert {p.spec.kind for m in models for p in getattr(m, "own_priors", {}).values()} == set(
        POSITIVE_PRIORS
    )


@every_case
def test_both_writings_give_the_same_log_joint(name):
    model = case(name)
    points = near_posterior(model.target, 4) + np.random.default_rng(0).normal(
        0, 0.1, (4, model.target.dimension)
    )
    with quiet_libraries():
        theirs = pymc_log_density(model.to_pymc(), points)
    np.testing.assert_allclose(model.target.log_density(points), theirs, rtol=2e-7)


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"trials": "n", "weights": "w"}])
def test_both_writings_hold_counts_in_the_billions(options):
    model = model_of("y ~ 1", {"y": [5e9, 5.0001e9], "n": [1e10, 1e10], "w": [1, 2]}, **options)
    points = near_posterior(model.target, 2)
    with quiet_libraries():
        theirs = pymc_log_density(model.to_pymc(), points)
    np.testing.assert_allclose(theirs, model.target.log_density(points), atol=1e-3)


@every_case
def test_gradient_and_hessian_match_differences(name):
    target = case(name).target
    (point,), steps = near_posterior(target, 1), np.full(target.dimension, 1e-5)
    expansion, gradient = target.expand(point), differences.gradient(target.log_density, point, steps)
    assert expansion.value == pytest.approx(target.log_density(point[None])[0])
    np.testing.assert_allclose(expansion.gradient, gradient, atol=1e-6)
    np.testing.assert_allclose(target.gradient(point[None])[0], gradient, atol=1e-6)
    hessian = differences.hessian(target.gradient, point, steps)
    np.testing.assert_allclose(expansion.curvature().matrix, -hessian, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in CASES if name != "known-covariance"])
def test_rows_log_likelihoods_add_up_to_the_joint(name):
    """Doubling every weight adds the likelihood once more."""
    from dataclasses import replace

    model = case(name)
    weights = np.ones(60) if model.design.weights is None else model.design.weights
    doubled, points = (
        replace(model, design=replace(model.design, weights=2 * weights)),
        near_posterior(model.target, 3),
    )
    added = doubled.target.log_density(points) - model.target.log_density(points)
    np.testing.assert_allclose(model.log_likelihood(points, np.arange(60)) @ weights, added)


def test_a_correlated_row_is_scored_given_the_others():
    from scipy.stats import multivariate_normal

    model = case("known-covariance")
    (point,), cov = near_posterior(model.target, 1), model.noise_root @ model.noise_root.T
    residual = model.design.response - model.design.matrix @ point
    want = multivariate_normal(cov=cov).logpdf(residual) - multivariate_normal(cov=cov[1:, 1:]).logpdf(
        residual[1:]
    )
    assert model.log_likelihood(point[None], np.array([0]))[0, 0] == pytest.approx(want)


def plant_squared_scales(monkeypatch):
    scale = CoefficientPriors.scale.func
    monkeypatch.setattr(CoefficientPriors, "scale", property(lambda priors: scale(priors) ** 2))


def plant_in_moments(monkeypatch, shift=0.0, stretch=1.0):
    def wrong(*arguments):
        mean, sd = column_moments(*arguments)
        return mean + shift * sd, stretch * sd

    monkeypatch.setattr(coefficients, "column_moments", wrong)


def plant_in_contrasts(monkeypatch):
    right = softmax.contrasts
    monkeypatch.setattr(softmax, "contrasts", lambda classes: right(classes) * 1.1)


PLANTED = {
    "every sd squared": ("binomial", plant_squared_scales),
    "the default's width": ("logistic", lambda patch: patch.setattr(coefficients, "DEFAULT_WIDTH", 2.6)),
    "the centring": ("poisson", lambda patch: plant_in_moments(patch, shift=0.3)),
    "the columns' and the response's sds": ("default", lambda patch: plant_in_moments(patch, stretch=1.05)),
    "the generative prior": ("generative", lambda patch: plant_in_moments(patch, shift=0.3)),
    "the contrasts": ("softmax", plant_in_contrasts),
}


@pytest.mark.parametrize("error", PLANTED)
def test_an_error_in_the_numpy_prior_shows_against_pymc(error, monkeypatch):
    name, plant = PLANTED[error]
    plant(monkeypatch)
    model = model_of(CASES[name][0], frame(), **CASES[name][1])
    points = near_posterior(model.target, 4)
    with quiet_libraries():
        theirs = pymc_log_density(model.to_pymc(), points)
    assert np.abs(model.target.log_density(points) - theirs).max() > 1e-3


def test_an_error_in_the_numpy_prior_stops_a_run(monkeypatch):
    plant_squared_scales(monkeypatch)
    with pytest.raises(bayeslin.ComputationError, match="differs from the PyMC writing"):
        bayeslin.compare("b ~ x", frame(), methods="laplace", ess=400, seed=1)
