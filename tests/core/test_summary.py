import numpy as np
import pytest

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
