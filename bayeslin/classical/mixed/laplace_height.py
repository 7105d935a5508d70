"""Laplace's approximation to the log likelihood, with its gradient in every parameter.

    L = Σ c log t(η) − |v|² / 2 − ½ log det H,    η = Xβ + ZΛv,    H = I + ΛᵀZᵀ diag(c w) ZΛ

v is at its mode, so it counts only through the determinant, by each row's information w. One solve
with the true curvature gives that part for all the parameters at once.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.classical.mixed.integral import as_scored
from bayeslin.classical.mixed.spherical import Spherical
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.differences import STEP
from bayeslin.numerics.fronts import LevelCurvature, row_covariances
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.roots import multiply

_TOLERANCE = 1e-14


@dataclass(frozen=True, eq=False)
class LaplaceHeight:
    value: float
    effects: Array
    """v."""
    by_coefficients: Array
    by_shape: Array
    by_own: Array


def laplace_height(
    spherical: Spherical, coefficients: Array, shape: Array, own: Array, start: Array
) -> LaplaceHeight:
    """`start` is a v to climb from. Raises NotPositiveDefinite if the effects have no mode."""
    base = spherical.base
    counts = base.counts
    likelihood = spherical.likelihood(own)
    plain = base.level_rows.without_fixed
    rows = plain.turned(spherical.signed_roots(shape))
    known = base.offset + coefficients @ base.level_rows.fixed
    ones = np.ones(rows.width)

    def expand(v: Array) -> Expansion:
        log, first, second = likelihood.derivatives(known + rows.times(v))
        slope = rows.transposed_times(counts * first) - v
        return Expansion(
            counts @ log - v @ v / 2, slope, lambda: LevelCurvature(rows, -counts * second, ones)
        )

    peak = maximise(expand, start, _TOLERANCE)
    if peak.root is None or not peak.converged:
        raise NotPositiveDefinite
    v = peak.point
    eta = known + rows.times(v)
    log, first, second = likelihood.derivatives(eta)
    scored = as_scored(likelihood)
    weights = -counts * (second if scored is likelihood else scored.derivatives(eta)[2])
    root = LevelCurvature(rows, weights, ones).inverse_root()
    value = base.prior.constant + counts @ log - v @ v / 2 + root.log_det

    found = row_covariances(rows, root)
    above, below = (scored.derivatives(eta + side * STEP)[2] for side in (1, -1))
    by_determinant = counts * found.variances * (above - below) / (4 * STEP)
    adjoint = multiply(peak.root, rows.transposed_times(by_determinant))
    moved = rows.times(adjoint)
    by_eta = counts * (first + second * moved) + by_determinant
    by_roots = []
    for group, with_effects in zip(plain.groups, found.with_effects, strict=True):
        at_rows = [group.of(each).T.take(group.index, axis=1) for each in (v, adjoint)]
        by_columns = by_eta * at_rows[0] + counts * first * at_rows[1] - weights * with_effects
        by_roots.append(group.columns @ by_columns.T)

    def with_own(values: Array) -> float:
        other = spherical.likelihood(values)
        log, first, second = other.derivatives(eta)
        if scored is not likelihood:
            second = as_scored(other).derivatives(eta)[2]
        return counts @ (log + first * moved + second * found.variances / 2)

    by_own = [(with_own(own + step) - with_own(own - step)) / (2 * STEP) for step in STEP * np.eye(len(own))]
    by_shape = spherical.slope_in_shape(shape, by_roots)
    return LaplaceHeight(float(value), v, base.level_rows.fixed @ by_eta, by_shape, np.array(by_own))
