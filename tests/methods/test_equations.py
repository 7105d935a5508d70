"""Each method against its own defining equations, for every model that it takes.

The checks use only logarithms of terms and of targets, with plain differences and quadrature. The
exception is the ELBO's stationarity, which uses the target's gradient.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayeslin.methods.exact import exact
from bayeslin.numerics import differences
from tests.zoo import QUICK_METHODS, UNKNOWN_NOISE, case, fit_of, near_posterior, taken_by

HELD = set()
NO_HYPER = np.empty(0)


def held_to(*methods):
    HELD.update(methods)
    return pytest.mark.parametrize(("name", "method"), taken_by(methods))


def test_every_deterministic_method_has_equations():
    """Quadrature is for group effects alone, and is held to a grid in tests/groups."""
    assert set(QUICK_METHODS) - HELD == {"importance", "quadrature"}


def log_volume(scale):
    """ln ∫ exp(−½‖z‖²) dθ, where θ = mean + scale z."""
    return len(scale) / 2 * np.log(2 * np.pi) + np.linalg.slogdet(scale)[1]


def assert_evidence(fit, target, expected, tolerance):
    assert fit.log_evidence == (pytest.approx(expected, abs=tolerance) if target.proper else None)


def gaussian_given(posterior, hyper):
    """The mean and a scale S of the latent variables' Gaussian, at these hyperparameters."""
    if not len(hyper):
        return posterior.mean, np.linalg.cholesky(posterior.cov)
    size = len(posterior.conditional.gaussian.mean)
    mean, *ends = posterior.conditional.place(np.tile(hyper, (size + 1, 1)), np.eye(size + 1, size, -1))
    return mean, np.transpose(ends - mean)


def some_nodes(posterior):
    """Values of the hyperparameters at which the inner method ran: across their range, or the heaviest."""
    marginal = posterior.marginal
    if marginal.points.shape[1] > 1:
        return marginal.points[np.argsort(-marginal.weights)[:3]]
    # A conditional with no points of its own holds at every value of the hyperparameter.
    points = getattr(posterior.conditional, "points", marginal.points)
    return points[np.abs(points - marginal.quantile(np.array([0.01, 0.5, 0.99]))).argmin(axis=0)]


def assert_mixed_by(heights, points, fit, target):
    """The hyperparameters' density is proportional to the inner method's evidence."""
    marginal = fit.posterior.marginal
    if points.shape[1] == 1:
        gaps = heights - marginal.log_density(points)
        assert np.ptp(gaps) < 2e-3
        assert_evidence(fit, target, gaps.mean(), 2e-3)
        return
    # Several are known only through weighted points, so their density is the mass in a small ball.
    sample, size = marginal.sample, points.shape[1]
    scale = 0.3 * np.linalg.cholesky(np.cov(sample.points.T, aweights=sample.weights))
    z = np.linalg.solve(scale, (sample.points - points[:, None]).mT)
    masses = (np.square(z).sum(axis=1) < 1) @ sample.weights
    volume = np.pi ** (size / 2) / special.gamma(size / 2 + 1) * np.linalg.det(scale)
    assert_allclose(heights - np.log(masses / volume), fit.log_evidence, atol=0.1, rtol=0)


def terms_under(target, mean, scale):
    """For each group of factors: itself, its arguments' means, and their (latent, n) loadings on z."""
    for group in target.factors:
        centre = group.map.apply(mean)
        yield group, centre, group.map.apply(mean + scale.T) - centre


@held_to("exact")
def test_the_joint_over_the_exact_posterior_is_the_evidence_everywhere(name, method):
    target = case(name).target
    fit, points = exact(target), near_posterior(target, 20)
    gap = target.log_density(points) - fit_of(name, method).posterior.log_density(points)
    # With unknown noise, the density of sigma is interpolated between quadrature nodes.
    assert_allclose(gap, fit.log_evidence, atol=2e-3 if name in UNKNOWN_NOISE else 1e-9, rtol=0)


@held_to("laplace")
def test_laplace_has_no_gradient_and_the_hessian_for_precision(name, method):
    target, fit = case(name).target, fit_of(name, method)
    mean, scale = gaussian_given(fit.posterior, NO_HYPER)
    step = 1e-3
    axes = step * scale.T

    def at(moves):
        return target.log_density(mean + moves.reshape(-1, len(mean))).reshape(moves.shape[:-1])

    along, across = axes[:, None] + axes, axes[:, None] - axes
    hessian = (at(along) + at(-along) - at(across) - at(-across)) / (4 * step**2)
    assert_allclose((at(axes) - at(-axes)) / (2 * step), 0, atol=1e-5)
    assert_allclose(-hessian, np.eye(len(mean)), atol=1e-4)
    assert_evidence(fit, target, at(0 * mean) + log_volume(scale), 1e-8)


@held_to("nested-laplace")
def test_nested_laplace_has_the_mode_at_each_value_and_mixes_by_its_evidence(name, method):
    target, posterior = case(name).target, fit_of(name, method).posterior
    points = some_nodes(posterior)
    heights = []
    for hyper in points:
        given, (mean, scale) = target.given(hyper), gaussian_given(posterior, hyper)
        hessian = differences.directional(given.gradient, mean, 1e-3 * scale.T) @ scale / 1e-3
        assert_allclose(given.gradient(mean[None]) @ scale, 0, atol=1e-5)
        assert_allclose(-hessian, np.eye(len(mean)), atol=1e-4)
        heights.append(given.log_density(mean[None])[0] + log_volume(scale))
    assert_mixed_by(heights, points, fit_of(name, method), target)


def cavities(logs, z):
    """(α, β) for each row of log t on the grid z, such that t exp(αz + βz²) has mean 0 and variance 1.

    Also the logs of those densities' integrals, over √2π.
    """
    powers, normal = np.array([z, z**2]), special.softmax(-(z**2) / 2)
    cavity = [0, -0.5] - logs @ (normal * [z, (z**2 - 1) / 2]).T
    for _ in range(30):
        tilted = special.softmax(logs + cavity @ powers, axis=1)
        moments = tilted @ powers.T
        if np.abs(moments - [0, 1]).max() < 1e-9:
            return *cavity.T, special.logsumexp(logs + cavity @ powers, 1, (z[1] - z[0]) / np.sqrt(2 * np.pi))
        spread = np.einsum("nk,ik,jk->nij", tilted, powers, powers) - moments[:, :, None] * moments[:, None]
        cavity += np.linalg.solve(spread, ([0, 1] - moments)[..., None])[..., 0]
    pytest.fail("no cavity gives q's moments")


def ep_evidence(target, mean, scale):
    """Each term has one site that makes its tilted moments q's own. Those sites must multiply to q."""
    z = np.linspace(-12, 12, 2001)
    precision, shift, log_evidence = 0, 0, target.constant + log_volume(scale)
    for group, centre, loadings in terms_under(target, mean, scale):
        sd = np.linalg.norm(loadings, axis=0)
        directions = loadings / np.where(sd > 0, sd, 1)
        alpha, beta, log_mass = cavities(group.term.log(centre + z[:, None] * sd).T, z)
        precision += (directions * group.counts * (1 + 2 * beta)) @ directions.T
        shift += directions @ (group.counts * alpha)
        log_evidence += group.counts @ log_mass
    assert_allclose(precision, np.eye(len(mean)), atol=2e-4)
    assert_allclose(shift, 0, atol=2e-4)
    return log_evidence


@held_to("ep")
def test_ep_matches_every_tilted_moment_and_mixes_by_its_evidence(name, method):
    target, fit = case(name).target, fit_of(name, method)
    if not target.hyper_size:
        assert_evidence(fit, target, ep_evidence(target, *gaussian_given(fit.posterior, NO_HYPER)), 2e-4)
        return
    points = some_nodes(fit.posterior)
    heights = [ep_evidence(target.given(hyper), *gaussian_given(fit.posterior, hyper)) for hyper in points]
    assert_mixed_by(heights, points, fit, target)


@held_to("vb")
def test_vb_is_the_fixed_point_of_its_bounds(name, method):
    target, fit = case(name).target, fit_of(name, method)
    hyper = NO_HYPER
    if target.hyper_size:
        noise = fit.posterior.marginal
        hyper = -np.log(noise.weights @ np.exp(-2 * noise.points)) / 2
    given = target.given(hyper)
    mean, scale = gaussian_given(fit.posterior, hyper)
    precision, shift, squares, bound = 0, 0, 0, log_volume(scale) + len(mean) / 2
    for (group, centre, loadings), whole in zip(terms_under(given, mean, scale), target.factors, strict=True):
        # The bound βa − τa²/2 + c touches log t at a = ±ξ, where ξ² = E a².
        log, xi = group.term.log, np.sqrt(centre**2 + np.square(loadings).sum(axis=0))
        beta = (log(xi) - log(-xi)) / (2 * xi)
        tau = (beta - (log(1.0001 * xi) - log(0.9999 * xi)) / (0.0002 * xi)) / xi
        precision += (loadings * group.counts * tau) @ loadings.T
        shift += loadings @ (group.counts * (beta - tau * centre))
        bound += group.counts @ (log(xi) + beta * (centre - xi))
        if whole.scaled:
            squares += group.counts @ (tau * xi**2)
    assert_allclose(precision, np.eye(len(mean)), atol=1e-5)
    assert_allclose(shift, 0, atol=1e-5)
    if not target.hyper_size:
        assert_evidence(fit, target, bound + given.constant, 1e-6)
        return
    # q(log σ) is proportional to the exponential of the bound, averaged over q(w).
    points = noise.points[noise.weights > 1e-6]
    heights = bound + target.log_constant(points) - squares * np.expm1(2 * (hyper - points[:, 0])) / 2
    gaps = heights - noise.log_density(points)
    assert np.ptp(gaps) < 1e-4
    assert_evidence(fit, target, gaps.mean(), 1e-4)


@held_to("gaussian-vb", "mean-field")
def test_the_elbo_is_stationary(name, method):
    """With θ = m + S z, E ∇ log p = 0, and E Sᵀ∇ log p zᵀ = −I wherever S is free."""
    target, fit = case(name).target, fit_of(name, method)
    mean, scale = gaussian_given(fit.posterior, NO_HYPER)
    free = np.ones_like(scale, dtype=bool)
    if method == "mean-field":
        reported = target.parameters.matrix.toarray()
        cov = reported @ fit.posterior.cov @ reported.T
        sd = np.sqrt(np.diag(cov))
        assert_allclose(cov / np.outer(sd, sd), np.eye(len(mean)), atol=1e-9)
        scale, free = np.linalg.inv(reported) * sd, np.eye(len(mean), dtype=bool)
    z = stats.qmc.MultivariateNormalQMC(np.zeros(len(mean)), seed=1).random(1 << 13)
    z = np.vstack([z, -z])
    gradients = target.gradient(mean + z @ scale.T) @ scale
    assert_allclose(gradients.mean(axis=0), 0, atol=0.01)
    assert_allclose(-(gradients.T @ z / len(z))[free], np.eye(len(mean))[free], atol=0.02)
    entropy = log_volume(scale) + len(mean) / 2
    assert_evidence(fit, target, target.log_density(mean + z @ scale.T).mean() + entropy, 0.01)


@held_to("skew-laplace", "skew-ep")
def test_the_skew_correction_weights_draws_from_q_by_twice_their_share(name, method):
    """q*(θ) = 2 q(θ) p(θ) / (p(θ) + p(2m − θ))."""
    target, fit = case(name).target, fit_of(name, method)
    mean, scale = gaussian_given(fit_of(name, method.removeprefix("skew-")).posterior, NO_HYPER)
    points, weights = fit.posterior.representatives()
    z = np.linalg.solve(scale, (points - mean).T).T
    assert_allclose(z.mean(axis=0), 0, atol=1e-8)
    assert_allclose(z.T @ z / len(z), np.eye(len(mean)), atol=1e-8)
    assert stats.kstest(z[:, 0], "norm").statistic < 0.015
    here, mirrored = target.log_density(points), target.log_density(2 * mean - points)
    log_factor = np.log(2) + here - np.logaddexp(here, mirrored)
    assert_allclose(weights * len(z), np.exp(log_factor), atol=1e-8)
    log_q = log_factor - np.square(z).sum(axis=1) / 2 - log_volume(scale)
    assert_evidence(fit, target, weights @ (here - log_q), 1e-8)
