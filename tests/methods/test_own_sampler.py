"""bayeslin's own NUTS, on densities whose answers are known. Tolerances are in Monte Carlo errors."""

import threading

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from bayeslin.core import progress
from bayeslin.core.errors import ComputationError
from bayeslin.kernels.program import value_and_gradient
from bayeslin.methods.nuts import own_sampler


def started(log_density, size, tune=300, accept=0.8, report=lambda text: None):
    program = value_and_gradient([log_density], lambda z: (z, 0.0), size)
    return own_sampler.OwnSampler(program, 1.0).start(accept, tune, np.random.default_rng(1), report)


def assert_mean(values, truth):
    error = values.std() / np.sqrt(array_stats.ess(values, method="mean"))
    assert abs(values.mean() - truth) < 4 * error


def test_a_skewed_density_has_its_own_quantiles():
    points, found = started(lambda z: (1.5 * z - np.exp(z)).sum(axis=1), 2)(25_000, "")
    assert not found["diverging"].any()
    for level in (0.005, 0.1, 0.5, 0.9, 0.995):
        assert_mean(1.0 * (points[..., 0] < stats.loggamma(1.5).ppf(level)), level)


def test_long_trajectories_keep_a_correlated_normal():
    covariance = 0.97 ** np.abs(np.subtract.outer(range(6), range(6)))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    points, found = started(lambda z: -np.square(z @ whitening.T).sum(axis=1) / 2, 6)(10_000, "")
    assert found["n_steps"].max() >= 31
    assert_mean(points[..., 0] * points[..., 5], covariance[0, 5])
    assert_mean(found["lp"], -3)
    assert_mean(found["energy"], 6)


def test_warm_up_finds_scales_that_the_approximation_missed():
    sd = np.array([1e-4, 1, 1e4])
    points, found = started(lambda z: -np.square(z / sd).sum(axis=1) / 2, 3, tune=600)(2000, "")
    assert found["n_steps"].mean() < 7
    for axis in range(3):
        assert_mean((points[..., axis] / sd[axis]) ** 2, 1)


def test_a_funnel_diverges_and_a_higher_target_shortens_the_step():
    def funnel(z):
        return -(z[:, 0] ** 2) / 18 - 4 * z[:, 0] - np.square(z[:, 1:]).sum(axis=1) / np.exp(2 * z[:, 0]) / 2

    assert started(funnel, 5)(2000, "")[1]["diverging"].any()
    steps = [
        started(lambda z: -np.square(z).sum(axis=1), 5, accept=a)(9, "")[1]["step_size"] for a in (0.8, 0.99)
    ]
    assert steps[1].max() < steps[0].min() / 2


def test_chains_resume_where_they_stopped_on_any_number_of_cores(monkeypatch):
    whole = started(lambda z: -np.abs(z).sum(axis=1), 3)(200, "")[0]
    monkeypatch.setattr(own_sampler.os, "cpu_count", lambda: 1)
    monkeypatch.setattr(own_sampler, "_BATCH_SECONDS", 0)
    sample = started(lambda z: -np.abs(z).sum(axis=1), 3)
    assert (np.hstack([sample(70, "")[0], sample(130, "")[0]]) == whole).all()
    assert len(np.unique(whole[:, -1, 0])) == 4


def test_a_long_run_says_what_is_left_and_stops_when_interrupted(monkeypatch):
    def interrupt(text):
        if "left" in text:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "_PAUSE_SECONDS", 0)
    rows = np.random.default_rng(0).normal(size=(50_000, 1))
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        started(lambda z: -np.exp(z @ rows.T).sum(axis=1), 1, report=interrupt)(2_000_000, "Sampling")
    assert threading.active_count() == threads


def test_a_density_that_is_nowhere_finite_is_refused():
    with pytest.raises(ComputationError, match="not finite at any start"):
        started(lambda z: np.log(z[:, 0] - 5), 1)
