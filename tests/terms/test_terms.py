"""Every term: derivatives against differences, moments against adaptive quadrature, finite tails."""

import numpy as np
import pytest
from scipy import integrate, optimize

from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.priors.laplace import Laplace
from bayeslin.terms.priors.student import StudentT

OBSERVED = {
    "binary": (0, 1),
    "count": (0, 3, 400),
    "numeric": (0.7,),
    "positive": (0.02, 30),
    "proportion": (0.01, 0.6),
    "ordered": (0, 1, 2),
}
TERMS = {
    f"{name}-{y}": kind.observing(np.array([float(y)]))
    for name, kind in LIKELIHOODS.items()
    for y in OBSERVED[kind.kind]
} | {"laplace": Laplace(), "cauchy": StudentT(np.array([1.0])), "student-7": StudentT(np.array([7.0]))}
every_term = pytest.mark.parametrize("term", TERMS.values(), ids=TERMS)
GAUSSIANS = [(0.3, 0.01), (-2, 0.14), (1, 0.29), (3, 0.55), (-4, 1.5), (8, 6), (-30, 40), (50, 1000)]


def integrals(log_density, functions, mean, sd, term):
    """∫ f exp(log_density − peak) for each f, and the peak."""
    centre = float(np.ravel(term.landmark()[0])[0])
    low, high = min(mean - 12 * sd, centre - 1), max(mean + 12 * sd, centre + 1)
    grid = np.unique(np.r_[np.linspace(low, high, 4001), centre + np.linspace(-1, 1, 201)])
    best = np.clip(np.argmax(log_density(grid)), 1, len(grid) - 2)
    mode = optimize.fminbound(lambda a: -log_density(np.array([a]))[0], grid[best - 1], grid[best + 1])
    peak = log_density(np.array([mode]))[0]
    spread = np.outer([-1, 1], 3.0 ** np.arange(-5, 9)).ravel()
    points = np.unique(np.r_[mode + spread, centre + spread, centre].clip(low, high))

    def integrand(a):
        return np.array([f(a) for f in functions]) * np.exp(log_density(np.array([a]))[0] - peak)

    return integrate.quad_vec(integrand, low, high, points=points, epsrel=1e-10)[0], peak


@every_term
def test_derivatives_match_differences(term):
    a, h = np.array([-6.0, -1.3, 0.4, 2.0, 4.5])[:, None], 1e-5
    value, first, second = term.derivatives(a)
    np.testing.assert_allclose(value, term.log(a), rtol=1e-13)
    np.testing.assert_allclose(first, term.first_derivative(a), atol=1e-13)
    np.testing.assert_allclose(first, (term.log(a + h) - term.log(a - h)) / (2 * h), rtol=1e-6, atol=1e-8)
    differenced = (term.derivatives(a + h)[1] - term.derivatives(a - h)[1]) / (2 * h)
    np.testing.assert_allclose(second, differenced, rtol=1e-5, atol=1e-8)


@every_term
def test_far_tails_are_finite(term):
    assert np.isfinite(term.derivatives(np.array([-1e6, -800, -45, 45, 800, 1e6])[:, None])).all()


@every_term
@pytest.mark.parametrize(("mean", "sd"), GAUSSIANS)
def test_tilted_moments_match_adaptive_quadrature(term, mean, sd):
    power = 0.5 if sd == 6 else 1.0
    got = np.ravel(term.tilted(np.array([mean], float), np.array([sd**2], float), np.array([power])))
    z = np.sqrt(got[2])
    (mass, first, second), peak = integrals(
        lambda a: power * term.log(a) - (a - mean) ** 2 / (2 * sd**2),
        [lambda a, k=k: ((a - got[1]) / z) ** k for k in range(3)],
        *(mean, sd, term),
    )
    assert got[0] == pytest.approx(peak + np.log(mass / np.sqrt(2 * np.pi) / sd), abs=2e-5)
    assert first / mass == pytest.approx(0, abs=2e-5)
    assert second / mass == pytest.approx(1, abs=1e-4)


@every_term
@pytest.mark.parametrize(("mean", "sd"), GAUSSIANS[:5])
def test_expected_log_and_its_derivatives(term, mean, sd):
    def expected(m, v):
        return np.ravel(term.expected(np.array([m], float), np.array([v])))

    (want,), _ = integrals(
        lambda a: -((a - mean) ** 2) / (2 * sd**2), [lambda a: term.log(np.array([a]))[0]], mean, sd, term
    )
    v, h = sd**2, 1e-3
    got = expected(mean, v)
    assert got[0] == pytest.approx(want / np.sqrt(2 * np.pi * v), rel=1e-6, abs=1e-8)
    by_mean = (expected(mean + h * sd, v)[0] - expected(mean - h * sd, v)[0]) / (2 * h * sd)
    by_variance = (expected(mean, v * (1 + h))[0] - expected(mean, v * (1 - h))[0]) / (2 * h * v)
    assert got[1:] == pytest.approx([by_mean, by_variance], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", [name for name, term in TERMS.items() if term.bound_slope is not None])
def test_the_quadratic_bound_touches_from_below(name):
    term, xi, a = TERMS[name], np.array([1.7]), np.linspace(-9, 9, 181)[:, None]
    bound = term.log(xi) + term.bound_slope * (a - xi) - term.bound_precision(xi) * (a**2 - xi**2) / 2
    gap = (term.log(a) - bound).ravel()
    assert gap.min() > -1e-12
    assert gap[np.isclose(np.abs(a.ravel()), 1.7)] == pytest.approx([0, 0], abs=1e-12)
