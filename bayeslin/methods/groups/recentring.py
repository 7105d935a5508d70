"""The coordinates in which NUTS meets no funnel: u = mean(h) + root(h) z.

The mean and the root are those of the Gaussian given h. This is only a change of variables, with its
Jacobian, so a poor one costs time and not accuracy.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.target import Target
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.numerics.arrays import Array

_MOST_UPDATES = 400_000
"""In one factorisation. Past this, some of the ties between effects are left out of the Gaussian."""


@dataclass(frozen=True, eq=False)
class Recentred(Target):
    """The joint target in (z, h)."""

    conditional: Conditional

    @cached_property
    def parameters(self) -> Parameters:  # type: ignore[override]
        joint = self.conditional.target.joint.parameters
        place = Curved(lambda points: joint.constrain(self.joint_points(points)[0]))
        return Parameters().plus("value", joint.names, joint.dimension, place, "other")

    @cached_property
    def order(self) -> Array:
        """Where each coordinate stands in the joint target's θ. The nest is first, so it fills in least."""
        target = self.conditional.target
        nest = [slice(group.place.start, group.place.stop) for group in target.nest]
        return np.r_[*nest, self.conditional.dense, target.effect_span.stop : target.joint.dimension]

    def joint_points(self, points: Array) -> tuple[Array, Array]:
        """θ of the joint target, and the log Jacobian."""
        results = self._program(points)
        return results[:, :-1], results[:, -1]

    def traced(self, point: Any) -> tuple[Any, Any]:
        """The same for one row that is being traced."""
        from bayeslin.kernels.functions import through

        placed = through(self._routine, point)
        return placed[:, np.argsort(self.order)], placed[:, self.dimension]

    @cached_property
    def _program(self) -> Any:
        from bayeslin.kernels.program import values_of

        return values_of(lambda point, _: np.column_stack(self.traced(point)), self.dimension, 0)

    @cached_property
    def _routine(self) -> Any:
        from bayeslin.methods.groups.recentring_kernel import routine

        return routine(self.layout, self.dimension)

    def _log_density(self, points: Array) -> Array:
        placed, log_jacobian = self.joint_points(points)
        return self.conditional.target.joint.log_density(placed) + log_jacobian

    @cached_property
    def layout(self) -> Any:
        from bayeslin.methods.groups.recentring_kernel import Layout

        for ties in self._ties():
            below, beside, multipliers, values, sets = self._precision(ties)
            columns = _fill(below, beside, len(ties))
            if sum(len(rows) ** 2 for rows in columns) / 2 < _MOST_UPDATES:
                break
        size = len(columns)
        starts = np.cumsum([0, *map(len, columns)])
        rows = np.concatenate(columns)
        keys = np.repeat(np.arange(size), np.diff(starts)) * (size + 1) + rows
        pairs = [each[1:][np.array(np.triu_indices(len(each) - 1))[:, :-1]] for each in columns]
        updates = np.searchsorted(keys, np.array([size + 1, 1]) @ np.hstack(pairs))
        entries = np.searchsorted(keys, beside * (size + 1) + below)
        axis = self.conditional.target.noise_axis
        noise = (-1, 0.0) if axis is None else (axis, float(self.conditional.hyper[axis]))
        return Layout(starts, rows, updates, entries, multipliers, values, sets, *noise)

    def _ties(self) -> list[Array]:
        """Labels of u, coarsest first. Only coordinates with one label are tied in the Gaussian."""
        target = self.conditional.target
        together = np.zeros(target.effect_span.stop, int)
        crossed_apart = together.copy()
        for group in target.crossed:
            place = group.place
            crossed_apart[place.start : place.stop] = place.start + np.arange(place.count).repeat(place.size)
        all_apart = crossed_apart.copy()
        all_apart[: target.coefficients] = -1
        return [together, crossed_apart, all_apart]

    def _precision(self, ties: Array) -> tuple[Array, Array, Array, Array, Array]:
        """Its lower triangle and the shift, as rows, columns, multipliers and values; and the sets."""
        conditional, target = self.conditional, self.conditional.target
        size = len(ties)
        position = np.argsort(self.order[:size])
        design = target.rows[conditional.order]
        gram = (design.T @ sparse.diags_array(conditional.precision) @ design).tocoo()
        tied = ties[gram.row] == ties[gram.col]
        # What is not tied is taken to stay at its mean.
        untied = (gram.data * conditional.mean[gram.col])[~tied]
        shift = design.T @ conditional.shift - np.bincount(gram.row[~tied], untied, size)
        dense = position[conditional.dense]
        parts: list[tuple[Any, ...]] = [
            (position[gram.row[tied]], position[gram.col[tied]], 1, gram.data[tied]),
            (size, position, 1, shift),
            (dense, dense, 0, conditional.prior_precision),
            (size, dense, 0, conditional.prior_shift),
        ]
        sets = []
        for group in target.groups:
            covariance = group.covariance
            effects = group.columns_of(position)
            correlations = covariance.start + covariance.size
            for columns in covariance.sets:
                for one, other in product(columns, repeat=2):
                    parts.append((effects[one], effects[other], len(parts) - 2, 1.0))
                sets.append([len(columns), correlations, *(covariance.start + each for each in columns)])
                correlations += len(columns) * (len(columns) - 1) // 2
        rows, columns_, multipliers, values = map(
            np.concatenate, zip(*(np.broadcast_arrays(*p) for p in parts), strict=True)
        )
        lower = rows >= columns_
        padded = np.array([each + [0] * (max(map(len, sets)) - len(each)) for each in sets])
        return rows[lower], columns_[lower], multipliers[lower], values[lower], padded


def _fill(rows: Array, columns: Array, size: int) -> list[Array]:
    """The rows of each column of the Cholesky factor. A column passes its rows on to the first of them."""
    pattern = sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=(size + 1, size))
    found = [
        {column, size, *each.tolist()}
        for column, each in enumerate(np.split(pattern.indices, pattern.indptr[1:-1]))
    ]
    for column, own in enumerate(found):
        below = own - {column}
        if (parent := min(below)) < size:
            found[parent] |= below
    return [np.array(sorted(own)) for own in found]
