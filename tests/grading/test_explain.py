import numpy as np
import pytest

import bayeslin
from bayeslin.core.summary import Summary
from bayeslin.grading import adequacy, explain
from bayeslin.grading.comparison import Entry
from tests import zoo
from tests.report import runs


def entry(draws, tails=np.inf):
    return Entry(
        "", Summary.of_draws(draws, np.full(len(draws), 1 / len(draws))).within(tails), draws[None], None
    )


def test_the_shape_of_a_gamma_and_of_a_marginal_with_no_sd():
    draws = np.random.default_rng(0).gamma(4, 1e-8, (200_000, 1))
    found = explain.shape(entry(draws), 0)
    assert (found.skewness, found.kurtosis) == pytest.approx((1, 1.5), rel=0.08)
    assert np.isnan(explain.shape(entry(draws, tails=2), 0).skewness)


def test_the_share_of_an_sd_left_by_a_correlation():
    found = entry(
        np.random.default_rng(0).multivariate_normal([5, 0], [[1, -0.8], [-0.8, 1]], 20_000) * [1e-7, 1e7]
    )
    assert explain.correlations(found, 0) == pytest.approx([0, -0.8], abs=0.01)
    assert explain.conditional_share(found, 0) == pytest.approx(0.6, abs=0.01)


def test_events_are_counted_through_trials_and_weights():
    data = zoo.frame()
    expected = [data["w"] @ (data["trials"] - data["hits"]), data["w"] @ data["hits"]]
    assert adequacy.class_sizes(zoo.case("binomial").design).tolist() == expected


def test_the_sparse_mode_is_the_lasso_at_the_median_sigma():
    comparison = runs.of_case("lasso", "vb")
    mode, _ = explain.find_sparse_mode(comparison)
    assert mode.medians[-1] == np.median(comparison.reference.flat[:, -1]) and mode.kinked.tolist() == [
        False,
        True,
        True,
    ]
    lasso = bayeslin.fit("t ~ x + z", zoo.frame(), method="lasso", penalty=2 * mode.medians[-1] / 0.5)
    assert mode.coefficients == pytest.approx(lasso.summary()["estimate"].to_numpy())
    assert explain.find_sparse_mode(runs.challenger()) == (None, "")
