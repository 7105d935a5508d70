"""Draws from the exact posterior, handed over as Pathfinder hands over its own."""

from dataclasses import replace

import numpy as np
import pytest

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.few_draws import allow_for_repeats, has_few_draws
from bayeslin.grading.run import run_comparison
from bayeslin.methods.table import METHODS
from bayeslin.posteriors.draws import Draws
from tests import zoo

SETTINGS = Settings(1, 2500)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    data = {f"x{column}": rng.normal(size=80) for column in range(12)} | {"y": rng.normal(size=80)}
    return zoo.model_of("y ~ .", data, noise_sd=1.0, prior="normal(0, 3)")


def grades(monkeypatch, model, samples):
    for name, points in samples.items():
        fit = Fit(Draws.unweighted(points))
        monkeypatch.setitem(METHODS, name, replace(METHODS["ep"], name=name, run=lambda *_, fit=fit: fit))
    found = run_comparison(model, "importance", list(samples), {}, SETTINGS)
    return {name: method.grade for name, method in found.methods.items()}


@pytest.mark.parametrize("pool", [None, 4000, 500])
def test_a_thousand_exact_draws_are_good_even_if_resampled(pool, model, monkeypatch):
    """Pathfinder resamples from 4,000. A fluke of nearly four errors can still be fair, as borderline."""
    exact, rng = METHODS["exact"].fit(model, SETTINGS).posterior, np.random.default_rng(2)
    samples = {
        str(run): rng.choice(exact.draw(rng, pool), 1000) if pool else exact.draw(rng, 1000)
        for run in range(20)
    }
    found = grades(monkeypatch, model, samples).values()
    assert any(each.severity.max() > 1 for each in found)
    assert sum(each.verdict == "good" for each in found) >= 19
    assert all(each.verdict == "good" or each.borderline for each in found)


def test_real_errors_are_not_forgiven_and_a_few_distinct_draws_get_no_verdict(model, monkeypatch):
    rng = np.random.default_rng(3)
    points = METHODS["exact"].fit(model, SETTINGS).posterior.draw(rng, 1000)
    samples = {
        "near": points + 0.2 * points.std(axis=0),
        "far": points + 0.5 * points.std(axis=0),
        "repeats": rng.choice(points[:30], 1000),
        "one point": points[[0] * 1000],
    }
    found = grades(monkeypatch, model, samples)
    assert [each.verdict for each in found.values()] == ["fair", "poor", "unknown", "poor"]


def test_repeats_have_the_error_of_both_samplings():
    rng = np.random.default_rng(4)
    draws = rng.choice(rng.normal(size=(500, 40)), 1000)
    summary = allow_for_repeats(Summary.of_chains(draws[None]), draws)
    assert summary.errors[0].mean() == pytest.approx((1 / 500 + 1 / 1000) ** 0.5, rel=0.05)


def test_closed_forms_and_many_draws_are_forgiven_nothing(model):
    for name in ("laplace", "skew-laplace"):
        assert not has_few_draws(METHODS[name].fit(model, SETTINGS))
