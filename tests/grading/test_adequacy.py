import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import bayeslin
from bayeslin.grading.adequacy import calibration, replicate
from bayeslin.methods.laplace import laplace
from tests import zoo


def test_calibration_counts_trials_and_keeps_ties_together():
    design = zoo.model_of(
        "y ~ x", {"x": [0, 1, 0, 1], "y": [1, 20, 3, 25], "n": [10, 30, 10, 30]}, trials="n"
    ).design
    chance = np.array([0.1, 0.8, 0.1, 0.8])
    found = calibration(design, np.arange(4), np.column_stack([1 - chance, chance]))
    assert found.predicted == pytest.approx([0.1, 0.8]) and found.observed == pytest.approx([0.2, 0.75])
    assert found.interval == pytest.approx(
        np.array(proportion_confint([4, 45], [20, 60], method="wilson")), abs=1e-4
    )


def replicated(*arguments, **options):
    model = zoo.model_of(*arguments, **options)
    return replicate(model, laplace(model.target).posterior, np.random.default_rng(0))


def test_a_true_model_passes_the_predictive_check():
    found = replicated("t ~ x + z", zoo.frame(1500))
    grid, observed, (low, high) = found.grid, found.distribution, found.band
    assert found.outside.mean() == pytest.approx(0.05, abs=0.015)
    assert observed == pytest.approx((found.observed[:, None] <= grid).mean(axis=0))
    assert ((low <= observed) & (observed <= high)).mean() >= 0.9


def test_overdispersed_counts_fail_it():
    assert (
        replicated("breaks ~ wool + tension", bayeslin.dataset("warpbreaks"), family="poisson").outside.mean()
        > 0.2
    )
