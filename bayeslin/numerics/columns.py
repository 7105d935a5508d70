"""Column statistics without a second copy of the matrix."""

import numpy as np

from bayeslin.numerics.arrays import Array, sum_blocks


def column_moments(matrix: Array, counts: Array) -> tuple[Array, Array]:
    """Each column's mean and sd (divisor Σcounts − 1), row i standing for `counts[i]` rows.

    A column that is constant to rounding has an sd of exactly 0.
    """
    total = counts.sum()
    # Measuring from a rough centre keeps one pass accurate for columns far from zero.
    stride = max(1, len(matrix) // 1000)
    origin = counts[::stride] @ matrix[::stride] / counts[::stride].sum()
    # Unweighted columns near zero, or of ones, need neither the shift nor a copy.
    near = (np.abs(origin) < 10 * matrix[::stride].std(axis=0)) | (matrix[::stride] == 1).all(axis=0)
    if plain := near.all() and (counts == 1).all():
        origin = np.zeros_like(origin)

    def part(rows: slice) -> Array:
        gaps = matrix[rows] if plain else matrix[rows] - origin
        weighted = gaps if plain else gaps * counts[rows, None]
        return np.array([weighted.sum(axis=0), np.einsum("nd,nd->d", weighted, gaps)])

    first, second = sum_blocks(part, len(matrix), matrix.shape[1])
    mean = origin + first / total
    sd = np.sqrt(np.maximum(second - first**2 / total, 0) / (total - 1 if total > 1 else total))
    return mean, np.where(sd <= 4e-16 * np.abs(mean), 0.0, sd)
