"""Models of more rows than fit in memory. Everything that they need is a sum over batches of rows.

Linear regression depends on its rows only through their count, mean and scatter, so a few made-up
rows with those moments give the very same model. Other likelihoods are summed afresh at each of
Newton's steps. Sums of squares are kept as QR triangles, which lose no digits to squaring.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.core.parameters import Parameters
from bayeslin.core.target import Target
from bayeslin.inputs.design import Design
from bayeslin.models.glm import GeneralisedLinear, likelihood_factors
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.triangles import stacked_triangle
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.latent import LatentTarget
from bayeslin.targets.maps import RowMap
from bayeslin.terms.likelihoods import Likelihood

_ROUNDING = 1e-11
Sweep = Callable[[str, Callable[[Iterator[Design]], Any]], Iterator[Any]]
"""One pass, given its name and a function of a partition's batches: each partition's result, in order."""


def stand_in(sample: Design, sweep: Sweep) -> Design:
    """2k weighted rows with the count N, mean m and scatter RᵀR of all the data: m ± √(k/N) Rᵢ.

    For a numeric response, that is of the response less the offset too.
    """
    # Measured from a value that occurs, a constant column has no scatter at all, not even rounding.
    origin = np.quantile(_with_response(sample), 0.5, axis=0, method="lower")
    parts = chain([np.zeros((len(origin) + 1,) * 2)], sweep("Summing the columns", partial(_moments, origin)))
    triangle = stacked_triangle(parts, len(origin) + 1)
    if not np.isfinite(triangle).all():
        raise ComputationError("The columns' sums of squares overflow. Rescale the extreme columns.")
    count, size = triangle[0, 0] ** 2, len(origin)
    steps = np.sqrt(size / count) * triangle[1:, 1:]
    rows = origin + (triangle[0, 1:] / triangle[0, 0] + np.vstack([steps, -steps]))
    count = round(count) if abs(count - round(count)) < _ROUNDING * count else count
    weights = np.full(2 * size, count / (2 * size))
    weights[-1] = count - weights[:-1].sum()
    offset = None if sample.offset is None else np.zeros(2 * size)
    return replace(
        sample, matrix=rows[:, :-1], response=rows[:, -1], weights=weights, trials=None, offset=offset
    )


def _with_response(design: Design) -> Array:
    shift = design.offset if design.offset is not None and design.kind == "numeric" else 0
    return np.column_stack([design.matrix, design.response - shift])


def _moments(origin: Array, designs: Iterator[Design]) -> Array:
    def weighted(design: Design) -> Array:
        rows = np.column_stack([np.ones(len(design.response)), _with_response(design) - origin])
        return np.multiply(rows, np.sqrt(design.counts)[:, None], out=rows)

    return stacked_triangle(map(weighted, designs), len(origin) + 1)


@dataclass(frozen=True, eq=False)
class PartitionedLinear(GeneralisedLinear):
    """`design` holds only enough real rows to show the collinearity and separation of them all."""

    sweep: Sweep

    @cached_property
    def target(self) -> "SummedTarget":  # type: ignore[override]
        few = GeneralisedLinear(self.design, self.likelihood, self.request).target
        prior = replace(few, factors=tuple(self.priors.factors()), constant=self.priors.log_constant)
        likelihood = partial(_likelihood, self.likelihood, self.priors.coordinates)
        return SummedTarget(prior, likelihood, self.sweep, few, few.parameters, few.proper, few.tails)


@dataclass(frozen=True, eq=False)
class SummedTarget(Target):
    """The prior, plus the log likelihood of each partition. Each evaluation is a pass over the data."""

    prior: LatentTarget
    likelihood: Callable[[Array, Iterator[Design]], tuple[float, Array, Array]]
    sweep: Sweep
    few: LatentTarget
    """The posterior given a few of the rows: where to start."""
    parameters: Parameters
    proper: bool
    tails: Array | float

    @property
    def smooth(self) -> bool:  # type: ignore[override]
        return self.prior.smooth

    def expand(self, point: Array) -> Expansion:
        return self._remembered(point.tobytes())

    @cached_property
    def _remembered(self) -> Callable[[bytes], Expansion]:
        """Newton's method begins at a point that `starts` has just paid a pass for."""
        return lru_cache(2)(lambda point: self._summed(np.frombuffer(point)))

    def _summed(self, point: Array) -> Expansion:
        prior = [group.expand(point) for group in self.prior.factors]  # A flat prior has no factors.
        value = self.prior.constant + sum(part[0] for part in prior)
        gradient = sum((part[1] for part in prior), np.zeros(self.dimension))
        triangle = np.zeros((0, self.dimension))
        for part in self.sweep("Newton's method", partial(self.likelihood, point)):
            value += part[0]
            gradient = gradient + part[1]
            triangle = stacked_triangle([triangle, part[2]], self.dimension)
        curvature = self.prior.curvature([part[2] for part in prior])
        return Expansion(value, gradient, lambda: curvature.plus_rows(triangle, np.ones(len(triangle))))

    def starts(self) -> list[Array]:
        if self.prior.heavy_tailed:
            # As in memory: one mode may lie near the prior's centre, and another near the data's.
            softened = [
                replace(self, prior=self.prior.softened(widen), few=self.few.softened(widen))
                for widen in (0.3, 300.0)
            ]
            return [maximise(target.expand, target.starts()[0], 1e-2).point for target in softened]
        zero = np.zeros(self.dimension)
        near = maximise(self.few.expand, zero, 1.0, iterations=20).point
        # Rows that were not sampled can make that point far worse than none.
        return [near if self.expand(near).value > self.expand(zero).value else zero]

    def _log_density(self, points: Array) -> Array:
        return np.array([self.expand(point).value for point in points])

    def _gradient(self, points: Array) -> Array:
        return np.array([self.expand(point).gradient for point in points])


def _likelihood(
    likelihood: Likelihood, coordinates: Coordinates, point: Array, designs: Iterator[Design]
) -> tuple[float, Array, Array]:
    """A partition's log likelihood, its gradient, and R with RᵀR = minus its Hessian."""
    value = 0.0
    gradient = np.zeros(len(point))
    triangle = np.zeros((0, len(point)))
    for design in designs:
        offset = np.zeros(len(design.response)) if design.offset is None else design.offset
        data, constant = likelihood_factors(design, likelihood, RowMap(design.matrix, coordinates, offset))
        log, slope, curvatures = data.expand(point)
        value += constant + log
        gradient += slope
        rows = data.map.add_curvature(RowCurvature.zero(len(point)), np.maximum(curvatures, 0) * data.counts)
        triangle = stacked_triangle([triangle, rows.rows[:] * np.sqrt(rows.weights)[:, None]], len(point))
    return value, gradient, triangle
