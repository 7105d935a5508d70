"""The target of a linear model with unknown noise, on θ = (u, s) with s = log σ.

    log p(u, s) = constant + Σ log t(a) over `fixed` + Σ log t(a/σ) over `scaled` − power · s + log p(s)

The residuals are among the scaled factors, and so is any prior whose scale is a multiple of σ.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.parameters import Chart
from bayeslin.core.target import HeavyPriors, Target
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion
from bayeslin.targets.factors import Factors, FactorTarget, curvature_of, soften
from bayeslin.terms.priors.table import NOISE_PRIORS


@dataclass(frozen=True, eq=False)
class NoiseTarget(Target):
    fixed: tuple[Factors, ...]
    scaled: tuple[Factors, ...]
    power: float
    noise_prior: PriorSpec
    constant: float
    guesses: tuple[float, ...]
    """Plausible values of s."""
    chart: Chart
    dimension: int
    proper: bool
    tails: Array

    @property
    def factors(self) -> tuple[Factors, ...]:
        """All of them, at σ = 1."""
        return self.fixed + self.scaled

    @property
    def cost(self) -> int:  # type: ignore[override]
        return 2 * self.dimension

    @property
    def smooth(self) -> bool:  # type: ignore[override]
        return all(group.term.smooth for group in self.factors)

    def noise_part(self, s: Array) -> tuple[Array, Array, Array]:
        """What depends on s alone, with its first two derivatives."""
        value, first, second = NOISE_PRIORS[self.noise_prior.kind].derivatives(s, *self.noise_prior.arguments)
        return self.constant + value - self.power * s, first - self.power, second

    def given(self, s: float) -> FactorTarget:
        """The target in u at one s. Its evidence is the unnormalised posterior density of s."""
        scaled = tuple(replace(group, map=group.map.divided(np.exp(s))) for group in self.scaled)
        constant = float(self.noise_part(np.array(s))[0])
        return FactorTarget(self.fixed + scaled, constant, self.chart, self.dimension - 1)

    def softened(self, widen: float | Array) -> "NoiseTarget":
        return replace(self, fixed=soften(self.fixed, widen), scaled=soften(self.scaled, widen))

    @property
    def heavy_tailed(self) -> bool:
        return self.given(0.0).heavy_tailed

    def heavy_priors(self, point: Array) -> HeavyPriors | None:
        return self.given(point[-1]).heavy_priors(point[:-1]) if self.heavy_tailed else None

    def _log_density(self, points: Array) -> Array:
        u, s = points[:, :-1], points[:, -1]
        total = self.noise_part(s)[0]
        for group in self.fixed:
            total += group.term.log(group.map.apply(u)).sum(axis=1)
        for group in self.scaled:
            total += group.term.log(group.map.apply(u) * np.exp(-s)[:, None]).sum(axis=1)
        return total

    def _gradient(self, points: Array) -> Array:
        u, s = points[:, :-1], points[:, -1]
        by_u, by_s, shrink = np.zeros_like(u), self.noise_part(s)[1], np.exp(-s)[:, None]
        for group in self.fixed:
            by_u += group.map.pull(group.term.first_derivative(group.map.apply(u)))
        for group in self.scaled:
            a = group.map.apply(u) * shrink
            first = group.term.first_derivative(a)
            by_u += group.map.pull(first * shrink)
            by_s -= (first * a).sum(axis=1)
        return np.column_stack([by_u, by_s])

    def expand(self, point: Array) -> Expansion:
        value, gradient = self.log_density(point[None])[0], self.gradient(point[None])[0]
        return Expansion(float(value), gradient, lambda: self._curvature(point[:-1], point[-1]))

    def _curvature(self, u: Array, s: float) -> RowCurvature:
        """[[H, c], [cᵀ, h]], with the border as two more rows, so that a wide H stays low-rank."""
        factors = self.given(s).factors
        bends, border, corner = [], np.zeros_like(u), -float(self.noise_part(np.array(s))[2])
        for position, group in enumerate(factors):
            a = group.map.apply(u)
            _, first, second = group.term.derivatives(a)
            bends.append(-second)
            if position >= len(self.fixed):
                border += group.map.pull(first + second * a)
                corner -= (first + second * a) @ a
        inner = curvature_of(factors, bends)
        # With r = (c/√h, √h) and r′ = (c/√h, 0), r rᵀ − r′r′ᵀ is the border and the corner.
        root = np.sqrt(max(abs(corner), 1e-8))
        extra = np.array([[*border / root, root], [*border / root, 0.0]])
        rows = np.vstack([np.pad(inner.rows[:], ((0, 0), (0, 1))), extra])
        diagonal = np.append(inner.diagonal, corner - root**2 if corner < 1e-8 else 0.0)
        return RowCurvature(diagonal, rows, np.append(inner.weights, [1.0, -1.0]))

    def starts(self) -> list[Array]:
        """The best u at each guess of s: a prior at odds with the data makes two modes."""
        points = []
        for s, widen in zip(self.guesses, (300.0, 1.0), strict=True):
            softened, u = self.given(s).softened(widen), np.zeros(self.dimension - 1)
            ones = [np.ones(len(group.counts)) for group in softened.factors]
            points.append(np.append(softened.combine(ones, [0 * one for one in ones], u).mean, s))
        return points
