import numpy as np
import pytest
from scipy.optimize import linprog

from bayeslin.numerics.degeneracy import dependent_columns, recession_columns


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def separable(matrix, signs):
    """Stiemke's alternative: no direction exists iff positive multipliers balance the rows."""
    signed = matrix * np.where(signs < 0, -1, 1)[:, None]
    bounds = [(None, None) if sign == 0 else (1, None) for sign in signs]
    zeros = np.zeros(matrix.shape[1])
    return linprog(np.zeros(len(signs)), A_eq=signed.T, b_eq=zeros, bounds=bounds).status == 2


def test_groups_are_the_columns_at_fault_in_any_units():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 50))
    matrix = with_ones(a, b, 3 * a, c, d, b - 0.1 * c, 0 * a)
    for units in (np.ones(8), 10.0 ** np.array([0, 100, -9, -100, 9, 3, 0, 0])):
        assert dependent_columns(matrix * units) == [(1, 3), (2, 4, 6), (7,)]


def test_ill_conditioned_columns_are_not_dependent():
    assert dependent_columns(np.vander(np.linspace(-8.8, -3.1, 82), 11)) == []
    assert dependent_columns(np.vander(np.arange(1990.0, 2020), 4)) == []
    assert dependent_columns(with_ones(1.7e12 + np.arange(100))) == []


def test_a_difference_of_timestamps_is_dependent():
    start, length, other = np.random.default_rng(0).uniform(0, 100, size=(3, 40))
    assert dependent_columns(with_ones(1.7e9 + start, 1.7e9 + start + length, length, other)) == [(1, 2, 3)]


def test_rare_dummies_in_many_rows():
    matrix = with_ones(np.random.default_rng(0).normal(size=60_000), np.zeros((60_000, 3)))
    matrix[[7, 40_001], 2] = matrix[7, 3] = matrix[59_998, 4] = 1
    assert dependent_columns(matrix) == []
    matrix[40_001, 3] = 1
    assert dependent_columns(matrix) == [(2, 3)]


def test_a_wide_matrix_is_one_group_and_always_separates():
    rng = np.random.default_rng(0)
    matrix, signs = rng.normal(size=(20, 300)), rng.choice([-1, 1], 20)
    assert dependent_columns(matrix) == [tuple(range(300))]
    columns = recession_columns(matrix, signs)
    assert len(columns) <= 20
    assert separable(matrix[:, columns], signs)


@pytest.mark.parametrize("seed", range(150))
def test_separation_agrees_with_the_dual_program_in_any_units(seed):
    rng = np.random.default_rng(seed)
    count, width = rng.integers(4, 40), rng.integers(1, 6)
    inputs = rng.integers(-2, 3, (count, width)) if seed % 2 else rng.integers(-999, 999, (count, width))
    matrix = with_ones(inputs)
    scores = inputs @ rng.integers(-2, 3, width) + rng.normal(size=count) * inputs.std() * rng.choice(
        [0.01, 2]
    )
    signs = np.where(scores > 0, 1, -1) * (rng.random(count) > rng.choice([0, 0, 0.1]))
    moved = with_ones((inputs + rng.choice([0, 2000, 1.7e9], width)) * 2.0 ** rng.integers(-40, 40, width))
    for version in (matrix, moved):
        columns = recession_columns(version, signs)
        assert (columns is not None) == separable(matrix, signs)
        assert columns is None or separable(matrix[:, sorted({0, *columns})], signs)


def test_one_row_among_many_decides():
    rng = np.random.default_rng(1)
    matrix = with_ones(rng.normal(size=(50_000, 3)), np.zeros(50_000))
    signs = rng.choice([-1, 1], 50_000)
    rare = [11, 20_002, 33_333]
    matrix[rare, 4], signs[rare] = 1, 1
    assert recession_columns(matrix, signs) == (4,)
    signs[20_002] = -1
    assert recession_columns(matrix, signs) is None
    signs = np.where(matrix[:, 1] + matrix[:, 2] > 0.3, 1, -1)
    assert {1, 2} <= set(recession_columns(matrix[:, :4], signs))
    signs[12_345] *= -1
    assert recession_columns(matrix[:, :4], signs) is None


def test_an_outlier_is_not_separation():
    matrix = with_ones([1, 2, 3, 4, 5, 1e13], [1, 0, 0, 1, 1, 0])
    assert recession_columns(matrix, np.array([-1, 1, -1, 1, -1, 1])) is None


def test_a_level_with_only_zero_counts():
    matrix = with_ones([0, 0, 0, 1, 1], [1, 2, 3, 1, 2])
    assert recession_columns(matrix, np.array([0, -1, 0, -1, -1])) == (1,)
    assert recession_columns(matrix, np.array([0, -1, 0, -1, 0])) is None
