"""The mode under a Laplace prior, with its exact zeros: the Lasso, for any concave likelihood.

    maximise  Σₙ cₙ log tₙ(aₙ) − Σⱼ |uⱼ − mⱼ| / bⱼ

Proximal Newton (Lee, Sun and Saunders, 2014): put a parabola for each smooth term, solve the Lasso
that this leaves exactly, and repeat. With Gaussian noise the first step is the answer.
"""

from collections.abc import Iterator

import numpy as np

from bayeslin.classical.lasso.homotopy import LassoPath
from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.newton import line_search
from bayeslin.numerics.triangles import stacked_triangle
from bayeslin.targets.factors import Factors
from bayeslin.targets.latent import LatentTarget

_ITERATIONS = 100


def sparse_mode(target: LatentTarget) -> Array:
    """u at the mode. Where the prior wins, uⱼ is its centre mⱼ exactly."""
    kinked = [group.axis_map for group in target.factors if not group.term.smooth]
    if not kinked:
        raise NotApplicable("no coefficient has a Laplace prior")
    if target.heavy_tailed:
        raise NotApplicable("with a Student-t prior as well, there may be several modes")
    smooth = tuple(group for group in target.factors if group.term.smooth)
    centre, scale = np.zeros((2, target.dimension))
    for prior in kinked:
        centre[prior.axes], scale[prior.axes] = prior.location, prior.scale
    u, value = centre, target.log_density(centre[None])[0]
    for _ in range(_ITERATIONS):
        rows, wanted = _least_squares(smooth, u)
        best = centre + _lasso(rows, wanted + rows @ (u - centre), scale)
        decrement = np.square(rows @ (best - u)).sum()
        if decrement < 1e-12:
            return best
        if (moved := line_search(target.expand, u, best - u, value, decrement)) is None:
            break
        length, there = moved
        u = u + length * (best - u)
        value = there.value
    raise ComputationError("the search for the sparse mode did not settle")


def _least_squares(factors: tuple[Factors, ...], u: Array) -> tuple[Array, Array]:
    """A and b with Σ c log t ≈ constant − ½‖b − A δ‖² at u + δ, in at most columns + 1 rows."""

    def pieces(group: Factors) -> Iterator[Array]:
        for rows in blocks(len(group.counts), len(u)):
            some = group[rows]
            _, first, second = some.term.derivatives(some.map.apply(u))
            root = np.sqrt(some.counts * np.maximum(-second, 1e-10))
            matrix = some.map.change(np.eye(len(u))).T
            yield np.column_stack([matrix * root[:, None], some.counts * first / root])

    kept = stacked_triangle((piece for group in factors for piece in pieces(group)), len(u) + 1)
    return kept[:, :-1], kept[:, -1]


def _lasso(rows: Array, wanted: Array, scale: Array) -> Array:
    """Minimise ½‖wanted − rows v‖² + Σ|vⱼ|/scaleⱼ. A scale of zero marks a vⱼ that is free."""
    free = scale == 0
    lengths = np.linalg.norm(rows[:, free], axis=0)
    both = np.column_stack([rows[:, ~free] * scale[~free], wanted])
    explained = np.linalg.lstsq(rows[:, free] / lengths, both, rcond=None)[0] / lengths[:, None]
    left = both - rows[:, free] @ explained
    # In units of its scale each weight has the penalty λ = 2.
    sizes = np.linalg.norm(both[:, :-1], axis=0)
    path = LassoPath.follow(left[:, :-1], left[:, -1], sizes, lambda penalty, _: penalty <= 2)
    if path.penalties[-1] > 2:
        raise ComputationError("rounding stopped the Lasso's path, as columns are nearly collinear")
    weights = path.at(2)
    result = np.empty(len(scale))
    result[~free], result[free] = weights * scale[~free], explained @ np.append(-weights, 1)
    return result
