"""Which columns are independent, whatever their units."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from bayeslin.numerics.arrays import Array

ROUNDING = 2e-13
"""A unit column this near to the span of others lies in it.

Text with 15 digits is out by 5e-15; the columns of NIST's Filip problem stand 1e-9 apart.
"""


@dataclass(frozen=True)
class Basis:
    """matrix[:, others] = matrix[:, columns] @ combinations, and `columns` are independent."""

    columns: Array
    others: Array
    combinations: Array

    def null_vectors(self) -> Array:
        """A (columns, others) matrix V with matrix @ V = 0."""
        vectors = np.zeros((len(self.columns) + len(self.others), len(self.others)))
        vectors[self.columns] = -self.combinations
        vectors[self.others, np.arange(len(self.others))] = 1
        return vectors


def column_lengths(matrix: Array) -> Array:
    """Euclidean lengths that cannot overflow; 1 for a column of zeros."""
    peaks = np.abs(matrix).max(axis=0, initial=0)
    peaks[peaks == 0] = 1
    return peaks * np.maximum(np.linalg.norm(matrix / peaks, axis=0), 1)


def column_basis(matrix: Array) -> Basis:
    """Split the columns by a pivoted QR factorisation of their unit-length copies."""
    count, width = matrix.shape
    lengths = column_lengths(matrix)
    unit = matrix / lengths
    if width == 0 or (count >= width and np.linalg.eigvalsh(unit.T @ unit)[0] > 1e-10):
        return Basis(np.arange(width), np.arange(0), np.zeros((width, 0)))
    if not unit.any():
        return Basis(np.arange(0), np.arange(width), np.zeros((0, width)))
    triangle, order = qr(unit, mode="r", pivoting=True, check_finite=False)
    rank = int(np.sum(np.abs(triangle.diagonal()) > ROUNDING))
    inverse = solve_triangular(triangle[:rank, :rank], np.eye(rank))
    combinations = inverse @ triangle[:rank, rank:]
    # 1/‖row i of R⁻¹‖ is column i's distance from the rest: a share that moves the sum by no more
    # than rounding is no share.
    combinations[np.abs(combinations) <= ROUNDING * np.linalg.norm(inverse, axis=1)[:, None]] = 0
    columns, others = order[:rank], order[rank:]
    return Basis(columns, others, combinations * lengths[others] / lengths[columns, None])
