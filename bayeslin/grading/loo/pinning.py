"""Rows that alone pin a coefficient, as the only row of a level does.

Without such a row the coefficient goes back to its prior, most of which the draws never reach. Where the
likelihood levels off, as a binary one does, k-hat can stay under its limit all the same.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import pinvh

from bayeslin.grading.loo.record import Loo
from bayeslin.inputs.design import Design

_WHOLE_LEVERAGE = 0.999


def flag_pinning_rows(found: Loo, design: Design) -> Loo:
    """A doubtful row whose leverage is one becomes unreliable. In a wide design all have that leverage."""
    doubtful = np.flatnonzero((found.doubt > 1) & ~found.unreliable & (found.counts <= 1))
    rows, columns = design.matrix.shape
    if not len(doubtful) or not 0 < columns < rows:
        return found
    gram = design.matrix.T @ design.matrix
    sizes = np.sqrt(np.fmax(gram.diagonal(), np.finfo(float).tiny))
    scaled = design.matrix[doubtful] / sizes
    leverage = (scaled @ pinvh(gram / sizes / sizes[:, None]) * scaled).sum(axis=1)
    unreliable = found.unreliable.copy()
    unreliable[doubtful] = leverage > _WHOLE_LEVERAGE
    return replace(found, unreliable=unreliable)
