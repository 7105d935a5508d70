"""A target: the log joint on unconstrained coordinates θ, constants and Jacobian included."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.core.shared import Shared
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion


@dataclass(frozen=True, eq=False)
class HeavyPriors:
    """The axes of θ that have Student-t priors, and those priors."""

    axes: Array
    df: Array
    location: Array
    scale: Array


class Target(ABC):
    """A subclass gives `_log_density`; and `_gradient`, `starts` and perhaps `expand`, to be climbed."""

    parameters: Parameters
    cost: int = 1
    """About how many floats one point's evaluation touches."""
    proper: bool = True
    """False unless the prior is known to integrate to one. There is then no evidence."""
    smooth: bool = True
    """False if the density has a kink."""
    tails: Array | float = np.inf
    """For each reported parameter, posterior moments exist only below this order."""

    @cached_property
    def dimension(self) -> int:
        return self.parameters.dimension

    @cached_property
    def shared(self) -> Shared:
        return Shared()

    def conjugate(self) -> tuple[Posterior, float] | None:
        """The posterior and the log evidence, for a target with a conjugate form of its own."""
        return None

    @abstractmethod
    def _log_density(self, points: Array) -> Array: ...

    def _gradient(self, points: Array) -> Array:
        raise NotImplementedError

    def starts(self) -> list[Array]:
        """Points to climb from: several if there may be several modes."""
        raise NotImplementedError

    def prior_points(self, rng: np.random.Generator, size: int) -> Array:
        """Up to `size` points from the prior, if no structure says where else the modes may be."""
        return np.empty((0, self.dimension))

    @property
    def structured(self) -> bool:
        """Whether `starts` and `heavy_priors` say where the modes may be. If not, no search is complete."""
        return type(self).prior_points is Target.prior_points

    def heavy_priors(self, point: Array) -> HeavyPriors | None:
        """The priors that can make a mode for each subset of axes. Their scales may depend on the point."""
        return None

    def softened(self, widen: float | Array) -> "Target":
        """With a normal for each non-Gaussian prior, `widen` times as wide: one number, or one an axis."""
        return self

    @property
    def tolerance(self) -> float:
        """The Newton decrement at which to take a last step. Where passes are dear, that is 1e-4 sd out."""
        return 1e-8 if self.cost > 100_000 else 1e-12

    @property
    def differenced(self) -> bool:
        """Whether the Hessian comes from differences, and so needs checking."""
        return type(self).expand is Target.expand

    def log_density(self, points: Array) -> Array:
        """(m, dimension) → (m,). It is −inf where the density underflows or is not defined."""
        values = self._in_blocks(self._log_density, points)
        return np.where(np.isnan(values), -np.inf, values)

    def gradient(self, points: Array) -> Array:
        """(m, dimension) → (m, dimension)."""
        return self._in_blocks(self._gradient, points)

    def summands(self) -> list[Callable[[Array], Any]]:
        """Functions of points that add up to the log density. NUTS runs a record of what they do."""
        return [self._log_density]

    def pymc_error(self, points: Array) -> Any:
        """At (m, dimension) points: how far PyMC's own formulas are known to be from the true log density."""
        return 0.0

    def expand(self, point: Array) -> Expansion:
        """To second order at one point; here, by differencing the gradient."""

        def curvature() -> DenseCurvature:
            steps = 1e-3 * differences.widths(self.log_density, point)
            return DenseCurvature(-differences.hessian(self.gradient, point, steps))

        return Expansion(float(self.log_density(point[None])[0]), self.gradient(point[None])[0], curvature)

    def _in_blocks(self, function: Callable[[Array], Array], points: Array) -> Array:
        cells = max(1 << 15, min(8 * self.cost, 1 << 22))
        with np.errstate(all="ignore"):
            return np.concatenate([function(points[some]) for some in blocks(len(points), self.cost, cells)])
