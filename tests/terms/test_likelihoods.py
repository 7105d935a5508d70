"""Every likelihood: its density, distribution function, moments and draws are one distribution."""

from dataclasses import replace
from decimal import Decimal, getcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.gaussian import GaussianNoise

EVERY = {**LIKELIHOODS, "gaussian": GaussianNoise(sigma=0.7)}
every_likelihood = pytest.mark.parametrize("likelihood", EVERY.values(), ids=EVERY)
ETA = 0.4


def log_density(likelihood, y, eta=ETA):
    return likelihood.observing(np.asarray(y, float)).log(np.full(len(y), eta))


@every_likelihood
def test_draws_follow_the_distribution_function_and_the_moments(likelihood):
    eta = np.full(200_000, ETA)
    draws = likelihood.draw(np.random.default_rng(0), eta, None)
    marks = np.quantile(draws, [0.05, 0.3, 0.7, 0.95], method="inverted_cdf")
    assert_allclose(likelihood.cdf(marks, eta[:4]), (draws[:, None] <= marks).mean(axis=0), atol=0.004)
    assert draws.mean() == pytest.approx(likelihood.mean(eta[:1])[0], abs=0.01 * draws.std())
    assert draws.var() == pytest.approx(likelihood.variance(eta[:1])[0], rel=0.1)


@every_likelihood
def test_the_density_is_the_slope_of_the_distribution_function(likelihood):
    y = np.unique(likelihood.draw(np.random.default_rng(0), np.full(12, ETA), None))
    eta = np.full(len(y), ETA)
    if likelihood.discrete:
        want = likelihood.cdf(y, eta) - likelihood.cdf(y - 1, eta)
    else:
        step = 1e-5 * np.minimum(np.abs(y), np.abs(1 - y))
        want = (likelihood.cdf(y + step, eta) - likelihood.cdf(y - step, eta)) / (2 * step)
    assert_allclose(np.exp(log_density(likelihood, y)), want, rtol=1e-5)


@pytest.mark.parametrize("dispersion", [1e-3, 0.3, 40.0])
def test_dispersions_mean_what_the_manual_says(dispersion):
    size, mean, share = 1 / dispersion, np.exp(ETA), expit(ETA)
    theirs = {
        "negative-binomial": ([0, 1, 70], stats.nbinom(size, size / (size + mean)).logpmf),
        "gamma": ([1e-9, 1.2, 70], stats.gamma(size, scale=mean / size).logpdf),
        "beta": ([1e-9, 0.6, 1 - 1e-9], stats.beta(size * share, size * (1 - share)).logpdf),
    }
    for name, (y, density) in theirs.items():
        assert_allclose(
            log_density(replace(LIKELIHOODS[name], dispersion=dispersion), y), density(y), rtol=1e-9
        )


@pytest.mark.parametrize(("y", "eta"), [([0, 1, 9], 1.0), ([2_999_000, 3_004_000], np.log(3e6))])
def test_a_vanishing_dispersion_gives_poisson(y, eta):
    likelihood = replace(LIKELIHOODS["negative-binomial"], dispersion=1e-17)
    poisson = stats.poisson(np.exp(eta))
    assert_allclose(log_density(likelihood, y, eta), poisson.logpmf(y), atol=1e-7)
    assert_allclose(likelihood.cdf(np.array(y, float), np.full(len(y), eta)), poisson.cdf(y), atol=1e-7)


def test_counts_in_the_billions_keep_their_digits():
    """With a dispersion of 1 the distribution is geometric, which needs no gamma function."""
    getcontext().prec = 50
    mean, y = Decimal(21).exp(), 2_000_000_000
    want = y * (mean / (1 + mean)).ln() - (1 + mean).ln()
    assert log_density(LIKELIHOODS["negative-binomial"], [y], 21.0)[0] == pytest.approx(
        float(want), abs=1e-12
    )


@pytest.mark.parametrize("name", [name for name, each in LIKELIHOODS.items() if each.default_priors])
def test_no_extreme_parameter_makes_a_far_row_look_likely(name):
    """Samplers with heavy tails go there, and a rounding error would then take all the weight."""
    likelihood = LIKELIHOODS[name].with_unknown(LIKELIHOODS[name].default_priors)
    observed = likelihood.observing(likelihood.draw(np.random.default_rng(0), np.zeros(5), None))
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        logs = observed.given(rng.uniform(-700, 700, (2000, likelihood.free.dimension))).log(
            rng.choice([-1, 1], (2000, 1)) * rng.uniform(20, 900, (2000, 1))
        )
    assert np.nanmax(logs) < 5
