"""Models of more rows than fit in memory. Everything that they need is a sum over batches of rows.

Linear regression depends on its rows only through their count, mean and scatter, so a few made-up
rows with those moments give the very same model. Other likelihoods are summed afresh at each of
Newton's steps. Sums of squares are kept as QR triangles, which lose no digits to squaring.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.core.parameters import Chart
from bayeslin.core.target import Target
from bayeslin.inputs.design.design import Design
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors, FactorTarget, RowMap
from bayeslin.terms.priors.normal import Normal
from bayeslin.terms.priors.student import StudentT

Sweep = Callable[[str, Callable[[Iterator[Design]], Any]], Iterator[Any]]
"""One pass, given its name and a function of a partition's batches: each partition's result, in order."""


def stacked(pieces: Iterable[Array], width: int) -> Array:
    """A square R with RᵀR = Σ AᵀA over the pieces A."""
    triangle: Any = np.zeros((width, width))
    for piece in pieces:
        for rows in blocks(len(piece), width, max(1 << 16, 4 * width**2)):
            triangle = np.linalg.qr(np.vstack([triangle, piece[rows]]), mode="r")
    return triangle


def stand_in(sample: Design, sweep: Sweep) -> Design:
    """2k weighted rows with the count N, mean m and scatter RᵀR of all the data: m ± √(k/N) Rᵢ.

    For a numeric response, that is of the response less the offset too.
    """
    # Measured from a value that occurs, a constant column has no scatter at all, not even rounding.
    origin = np.quantile(_with_response(sample), 0.5, axis=0, method="lower")
    triangle = stacked(sweep("Summing the columns", partial(_moments, origin)), len(origin) + 1)
    if not np.isfinite(triangle).all():
        raise ComputationError("The columns' sums of squares overflow. Rescale the extreme columns.")
    count, size = triangle[0, 0] ** 2, len(origin)
    steps = np.sqrt(size / count) * triangle[1:, 1:]
    rows = origin + (triangle[0, 1:] / triangle[0, 0] + np.vstack([steps, -steps]))
    count = round(count) if abs(count - round(count)) < 1e-11 * count else count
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

    return stacked(map(weighted, designs), len(origin) + 1)


@dataclass(frozen=True, eq=False)
class PartitionedLinear(GeneralisedLinear):
    """`design` holds only enough real rows to show the collinearity and separation of them all."""

    sweep: Sweep

    @cached_property
    def target(self) -> "SummedTarget":  # type: ignore[override]
        few, size = GeneralisedLinear(self.design, self.link, self.priors).target, len(self.design.names)
        nothing = Factors(Normal(), RowMap(np.zeros((1, size)), Coordinates(size), np.zeros(1)), np.zeros(1))
        prior = replace(
            few, factors=(nothing, *self.priors.factors(scaled=False)), constant=self.priors.log_constant
        )
        likelihood = partial(_likelihood, self.link, self.priors)
        return SummedTarget(prior, likelihood, self.sweep, few, few.chart, size, few.proper, few.tails)


@dataclass(frozen=True, eq=False)
class SummedTarget(Target):
    """The prior, plus the log likelihood of each partition. Each evaluation is a pass over the data."""

    prior: FactorTarget
    likelihood: Callable[[Array, Iterator[Design]], tuple[float, Array, Array]]
    sweep: Sweep
    few: FactorTarget
    """The posterior given a few of the rows: where to start."""
    chart: Chart
    dimension: int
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
        prior, size = self.prior.expand(point), self.dimension
        value, gradient, triangle = prior.value, prior.gradient, np.zeros((size, size))
        for part in self.sweep("Newton's method", partial(self.likelihood, point)):
            value, gradient, triangle = (
                value + part[0],
                gradient + part[1],
                stacked([triangle, part[2]], size),
            )
        bend: Any = prior.curvature()
        return Expansion(value, gradient, lambda: RowCurvature(bend.diagonal, triangle, np.ones(size)))

    def starts(self) -> list[Array]:
        if any(isinstance(group.term, StudentT) for group in self.prior.factors):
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
    link: str, priors: CoefficientPriors, point: Array, designs: Iterator[Design]
) -> tuple[float, Array, Array]:
    """A partition's log likelihood, its gradient, and R with RᵀR = minus its Hessian."""
    size = len(point)
    value, gradient, triangle = 0.0, np.zeros(size), np.zeros((size, size))
    for design in designs:
        data, constant = GeneralisedLinear(design, link, priors).data_factors()
        logs, first, second = data.term.derivatives(data.map.apply(point))
        value += constant + logs @ data.counts
        gradient += data.map.pull(data.counts * first)
        assert isinstance(data.map, RowMap)
        rows = data.map[:] * np.sqrt(np.maximum(-second, 0) * data.counts)[:, None]
        triangle = stacked([triangle, rows], size)
    return value, gradient, triangle
