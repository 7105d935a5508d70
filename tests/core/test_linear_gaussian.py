import numpy as np
import pytest
from scipy import stats

import bayeslin
from bayeslin.core.summary import Summary
from bayeslin.core.weights import smooth

RNG = np.random.default_rng(0)
MEAN, A, B, Y = RNG.normal(size=2), RNG.normal(size=(3, 2)), RNG.normal(size=3), RNG.normal(size=3)
PRECISION, NOISE = np.array([[2, 0.5], [0.5, 1]]), np.array([[4, 1, 0], [1, 1, 0], [0, 0, 2.0]])


def test_the_three_distributions_match_conditioning_the_joint():
    system = bayeslin.LinearGaussian(MEAN, PRECISION, A, B, NOISE)
    precision = np.block([[PRECISION + A.T @ NOISE @ A, -A.T @ NOISE], [-NOISE @ A, NOISE]])
    cov, mean = np.linalg.inv(precision), np.r_[MEAN, A @ MEAN + B]
    np.testing.assert_allclose(system.joint().precision, precision, atol=1e-12)
    np.testing.assert_allclose(system.joint().mean, mean)
    np.testing.assert_allclose(system.marginal().cov, cov[2:, 2:])
    gain = cov[:2, 2:] @ np.linalg.inv(cov[2:, 2:])
    np.testing.assert_allclose(system.conditional(Y).mean, MEAN + gain @ (Y - mean[2:]))
    np.testing.assert_allclose(system.conditional(Y).cov, cov[:2, :2] - gain @ cov[2:, :2])


def test_a_flat_prior_gives_least_squares_and_no_marginal():
    system = bayeslin.LinearGaussian(MEAN, 0.0, A, 0.0, 1.0)
    np.testing.assert_allclose(system.conditional(Y).mean, np.linalg.lstsq(A, Y)[0])
    with pytest.raises(bayeslin.InputError, match="zero precision"):
        system.marginal()


@pytest.mark.parametrize(
    "arguments",
    [(MEAN, -PRECISION, A, B, NOISE), (MEAN, PRECISION, A.T, B, NOISE), (MEAN, PRECISION, A, B[:2], NOISE)],
)
def test_bad_shapes_and_matrices_are_refused(arguments):
    with pytest.raises(bayeslin.InputError):
        bayeslin.LinearGaussian(*arguments)


@pytest.mark.parametrize("shape", [0.3, 0.9])
def test_khat_has_the_right_sign_on_a_known_tail(shape):
    ratios = stats.genpareto(shape).rvs(100_000, random_state=0)
    smoothed = smooth(np.log(ratios))
    assert smoothed.khat == pytest.approx(shape, abs=0.12)
    assert smoothed.weights[ratios.argmax()] == smoothed.weights.max() > smoothed.weights.min()


def test_constant_and_hopeless_weights_do_not_raise():
    assert smooth(np.full(1000, -3.0)).usable and smooth(np.zeros(1000)).ess == pytest.approx(1000)
    assert not smooth(np.arange(1000) * 1e4).usable and not smooth(np.full(1000, -np.inf)).usable


def test_monte_carlo_errors_match_the_spread_of_repeats():
    rng, summaries = np.random.default_rng(0), []
    for _ in range(300):
        draws = rng.normal(0, 1.5, (2000, 1))
        weights = stats.norm.pdf(draws[:, 0]) / stats.norm(0, 1.5).pdf(draws[:, 0])
        summaries.append(Summary.of_draws(draws, weights / weights.sum()))
    values, errors = np.array([(s.values[:, 0], s.errors[:, 0]) for s in summaries]).transpose(1, 0, 2)
    np.testing.assert_allclose(values.mean(axis=0), [0, 1, -1.96, 1.96], atol=0.01)
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.15)
