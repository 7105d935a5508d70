"""The mode under a Laplace prior, with its exact zeros: the Lasso, for any concave likelihood.

    maximise  Σₙ cₙ log tₙ(aₙ) − Σⱼ |uⱼ − mⱼ| / bⱼ

Proximal Newton (Lee, Sun and Saunders, 2014): put a parabola for each smooth term, solve the Lasso
that this leaves exactly, and repeat. With Gaussian noise the first step is the answer.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.classical.lasso.homotopy import lasso_knots
from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.targets.factors import AxisMap, Factors, FactorTarget
from bayeslin.terms.priors.laplace import Laplace
from bayeslin.terms.priors.student import StudentT

_ITERATIONS = 100


def sparse_mode(target: FactorTarget) -> Array:
    """u at the mode. Where the prior wins, uⱼ is its centre mⱼ exactly."""
    kinked = [g.map for g in target.factors if isinstance(g.term, Laplace) and isinstance(g.map, AxisMap)]
    if not kinked:
        raise NotApplicable("no coefficient has a Laplace prior")
    if any(isinstance(group.term, StudentT) for group in target.factors):
        raise NotApplicable("with a Student-t prior as well, there may be several modes")
    smooth = replace(target, factors=tuple(g for g in target.factors if not isinstance(g.term, Laplace)))
    centre, scale = np.zeros((2, target.dimension))
    for prior in kinked:
        centre[prior.axes], scale[prior.axes] = prior.location, prior.scale
    u, value = centre, target.log_density(centre[None])[0]
    for _ in range(_ITERATIONS):
        rows, wanted = _least_squares(smooth.factors, u)
        best = centre + _lasso(rows, wanted + rows @ (u - centre), scale)
        if np.square(rows @ (best - u)).sum() < 1e-12:
            return best
        for length in 0.5 ** np.arange(50):
            trial = u + length * (best - u)
            if (reached := target.log_density(trial[None])[0]) >= value - 1e-12 * abs(value):
                u, value = trial, reached
                break
    raise ComputationError("the search for the sparse mode did not settle")


def _least_squares(factors: tuple[Factors, ...], u: Array) -> tuple[Array, Array]:
    """A and b with Σ c log t ≈ constant − ½‖b − A δ‖² at u + δ, in at most columns + 1 rows."""
    kept: Any = np.empty((0, len(u) + 1))
    for group in factors:
        _, first, second = group.term.derivatives(group.map.apply(u))
        root = np.sqrt(group.counts * np.maximum(-second, 1e-10))
        matrix = group.map.change(np.eye(len(u))).T if isinstance(group.map, AxisMap) else group.map
        for some in blocks(len(root), len(u), max(1 << 16, 4 * len(u) ** 2)):
            block = [matrix[some] * root[some, None], (group.counts * first)[some] / root[some]]
            kept = np.linalg.qr(np.vstack([kept, np.column_stack(block)]), mode="r")
    return kept[:, :-1], kept[:, -1]


def _lasso(rows: Array, wanted: Array, scale: Array) -> Array:
    """Minimise ½‖wanted − rows v‖² + Σ|vⱼ|/scaleⱼ. A scale of zero marks a vⱼ that is free."""
    free = scale == 0
    lengths = np.linalg.norm(rows[:, free], axis=0)
    both = np.column_stack([rows[:, ~free] * scale[~free], wanted])
    explained = np.linalg.lstsq(rows[:, free] / lengths, both, rcond=None)[0] / lengths[:, None]
    left, above = both - rows[:, free] @ explained, None
    # In units of its scale each weight has the penalty λ = 2. The path is straight between knots.
    for penalty, weights in lasso_knots(left[:, :-1], left[:, -1], np.linalg.norm(both[:, :-1], axis=0)):
        if penalty <= 2:
            break
        above = penalty, weights
    else:
        raise ComputationError("rounding stopped the Lasso's path, as columns are nearly collinear")
    if above is not None:
        weights = weights + (2 - penalty) / (above[0] - penalty) * (above[1] - weights)
    result = np.empty(len(scale))
    result[~free], result[free] = weights * scale[~free], explained @ np.append(-weights, 1)
    return result
