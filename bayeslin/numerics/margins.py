"""Several classes or ordered levels as binary outcomes, for the test of whether they are separated."""

import numpy as np

from bayeslin.numerics.arrays import Array


def class_margins(matrix: Array, own: Array, contrasts: Array) -> Array:
    """Each row's margin over every class but its own. Each column becomes one for each contrast."""
    count = len(contrasts)
    margins = contrasts[own, None] - contrasts[(own[:, None] + np.arange(1, count)) % count]
    return (matrix[:, None, :, None] * margins[:, :, None, :]).reshape(len(own) * (count - 1), -1)


def cut_margins(matrix: Array, level: Array, cuts: int) -> tuple[Array, Array]:
    """Each row less the cut above it, and less the cut below it; and their signs. The cuts come last."""
    under, over = np.flatnonzero(level < cuts), np.flatnonzero(level > 0)
    crossed = np.eye(cuts)[np.r_[level[under], level[over] - 1]]
    return np.hstack([matrix[np.r_[under, over]], -crossed]), np.repeat([-1, 1], [len(under), len(over)])
