"""The calibration study's verdict: how often it fails a correct method, and what it catches."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from bayeslin.studies.calibration.limits import GRID, chance_of_leaving, rank_band, total_limits
from bayeslin.studies.calibration.ranks import DRAWS, FALSE_ALARM, LEVELS, Ranks, ranked


def replicates(rng, number, parameters, correlation=0.0, sd=1.0):
    """A normal posterior, and a method whose sds are `sd` times its own."""
    values = np.sqrt(1 - correlation) * rng.standard_normal((number, 1 + DRAWS, parameters + 1))
    values += np.sqrt(correlation) * rng.standard_normal((number, 1 + DRAWS, 1))
    values[:, 1:, :-1] *= sd
    return [ranked(each, rng) for each in values]


@pytest.mark.parametrize("size", [20, 33, 200])
def test_uniform_ranks_leave_the_band_as_often_as_computed(size):
    low, high = rank_band(size, 0.01)
    below = np.random.default_rng(1).multinomial(size, np.full(40, 1 / 40), 100_000).cumsum(axis=1)[:, :-1]
    exact = chance_of_leaving(size, low, high)
    assert 0.008 < exact <= 0.01
    assert ((below < low) | (below > high)).any(axis=1).mean() == pytest.approx(exact, abs=0.0012)


def test_a_band_that_binds_at_one_point_is_left_with_a_binomial_chance():
    low, high = np.zeros(len(GRID)), np.full(len(GRID), 30)
    high[9] = 12
    assert chance_of_leaving(30, low, high) == pytest.approx(binom.sf(12, 30, GRID[9]))


def test_the_limits_of_a_total_are_those_of_every_case_counted():
    chances = np.random.default_rng(1).dirichlet(np.ones(3), 7)
    totals = np.zeros(15)
    for counts in product(range(3), repeat=7):
        totals[sum(counts)] += chances[range(7), counts].prod()
    low, high = total_limits(chances, 0.02)
    assert totals[:low].sum() <= 0.01 < totals[: low + 1].sum()
    assert totals[high + 1 :].sum() <= 0.01 < totals[high:].sum()


@pytest.mark.parametrize(("correlation", "independent"), [(0.0, 4), (1.0, 1)])
def test_the_range_of_coverage_allows_for_how_the_parameters_move_together(correlation, independent):
    found = Ranks.of(replicates(np.random.default_rng(1), 100, 4, correlation))
    trials = 100 * independent
    for level, coverage in found.pooled.items():
        expected = np.array(binom.interval(1 - FALSE_ALARM / 2 / len(LEVELS), trials, level)) / trials
        assert [coverage.low, coverage.high] == pytest.approx(expected, abs=0.003)


def test_a_correct_method_with_few_ranks_fails_no_more_often_than_promised():
    rng = np.random.default_rng(1)
    verdicts = [Ranks.of(replicates(rng, 20, 2, correlation=0.8)).verdict for _ in range(800)]
    assert 0 < verdicts.count("fails") <= FALSE_ALARM * len(verdicts)
    assert Ranks.of(replicates(rng, 19, 2)).verdict == "unknown"


@pytest.mark.parametrize("sd", [0.9, 1.12])
def test_coverage_catches_a_shared_error_that_no_one_parameters_ranks_show(sd):
    found = Ranks.of(replicates(np.random.default_rng(1), 200, 10, sd=sd))
    assert (found.verdict, found.faults) == ("fails", ["coverage"])


def test_ties_leave_the_ranks_uniform():
    rng = np.random.default_rng(1)
    found = Ranks.of([ranked(rng.integers(2, size=(1 + DRAWS, 3)), rng) for _ in range(200)])
    assert found.verdict == "passes"
