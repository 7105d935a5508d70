import numpy as np
import pytest
from scipy.signal import lfilter

from bayeslin.core.summary import Summary


@pytest.mark.parametrize("levels", [(0.025, 0.975), (0.025, 0.975, 0.25, 0.75)])
def test_weighted_quantiles_are_those_of_all_the_draws_in_order(levels):
    """Only the outer draws are sorted, which is too few for a skewed column or a narrow interval."""
    rng = np.random.default_rng(0)
    draws = np.column_stack([rng.normal(size=9000), rng.lognormal(size=9000), rng.random(9000) < 0.01])
    weights = rng.dirichlet(np.full(9000, 3.0))
    for column, found in zip(draws.T, Summary.of_draws(draws, weights, levels).rows[2:].T, strict=True):
        order = np.argsort(column)
        assert found == pytest.approx(
            np.interp(levels, np.cumsum(weights[order]) - weights[order] / 2, column[order])
        )


@pytest.mark.parametrize("rho", [-0.8, 0.0, 0.8])
def test_the_error_of_an_sd_allows_for_the_autocorrelation_of_the_squares(rho):
    """The squares of a normal AR(1) series have variance 2, and autocorrelation ρ² at each lag."""
    noise = np.random.default_rng(0).standard_normal((4, 10_000, 1))
    draws = 7 + 3 * lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=1)
    expected = 3 * np.sqrt((1 + rho**2) / (1 - rho**2) / (2 * draws.size))
    assert Summary.of_chains(draws).errors[1, 0] == pytest.approx(expected, rel=0.1)
