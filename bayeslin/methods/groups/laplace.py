"""The Laplace approximation as lme4, glmmTMB and TMB make it, here with the priors.

The effects are integrated out by Laplace's method at each θ = (β, h):

    log p(θ) ≈ log p(θ, b̂) − ½ log det H + constant,    H = −∂² log p / ∂b² at the mode b̂

θ then gets the Gaussian at the mode of that, and the effects follow θ to first order.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.parameters import Linear
from bayeslin.core.progress import Meter
from bayeslin.methods.groups.peaks import rough_peaks
from bayeslin.methods.nested_laplace import at_mode, require_smooth
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature, NotPositiveDefinite
from bayeslin.numerics.fronts import row_variances
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.roots import CovarianceRoot, multiply
from bayeslin.numerics.sparse import EliminatedRoot
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget

_STEP = 0.01
"""For differences: in h, which has no units, and in sds of β."""
_LONGEST_MOVE = 2.0
"""Of any hyperparameter in one step."""


@dataclass(frozen=True, eq=False)
class Integral:
    """The effects integrated out at one θ."""

    given: LatentTarget
    point: Array
    """θ."""
    latent: Array
    """u = (β, b̂)."""
    root: CovarianceRoot
    """Of H⁻¹."""
    log_density: float

    @classmethod
    def at(cls, target: GroupedTarget, point: Array, start: Array) -> "Integral":
        """`start` is a u to climb from. Raises NotPositiveDefinite if the effects have no mode."""
        coefficients, hyper = np.split(point, [target.coefficients])
        given = target.joint.given(hyper)
        size = len(coefficients)

        def expand(effects: Array) -> Expansion:
            whole = given.expand(np.append(coefficients, effects))
            curvature: Any = whole.curvature
            return Expansion(whole.value, whole.gradient[size:], lambda: curvature().without_fixed())

        peak = maximise(expand, start[size:], tolerance=1e-14)
        if peak.root is None or not peak.converged:
            raise NotPositiveDefinite
        log_density = peak.value + Gaussian(peak.point, peak.root).log_volume
        return cls(given, point, np.append(coefficients, peak.point), peak.root, log_density)

    @property
    def size(self) -> int:
        """Of β."""
        return self.given.parameters.blocks[0].span.stop

    @cached_property
    def _expansion(self) -> tuple[Array, Any]:
        expansion: Any = self.given.expand(self.latent)
        return expansion.gradient, expansion.curvature().fixed_columns()

    @cached_property
    def follow(self) -> Array:
        """∂b̂/∂β, (effects, coefficients)."""
        return -multiply(self.root, self._expansion[1][self.size :].T).T

    @property
    def rough_curvature(self) -> Array:
        """In β, leaving out the determinant's share."""
        corner, border = np.split(self._expansion[1], [self.size])
        return corner + border.T @ self.follow

    @cached_property
    def gradient(self) -> Array:
        """In β. The determinant changes through each row's curvature, by its third derivative."""
        data: Any = self.given.factors[0]
        gradient = self._expansion[0][: self.size]
        if data.term.gaussian:
            return gradient
        eta = data.map.apply(self.latent)
        above, below = (data.term.derivatives(eta + side * differences.STEP)[2] for side in (1, -1))
        third = (above - below) / (2 * differences.STEP)
        change = data.map.transpose(
            data.counts * third * row_variances(data.map.rows.without_fixed, self.root) / 2
        )
        return gradient + change[: self.size] + change[self.size :] @ self.follow


def laplace(target: GroupedTarget, settings: Settings) -> Fit:
    require_smooth(target)
    hyper = rough_peaks(target, settings.progress)[0]
    start = at_mode(target.joint.given(hyper), None).q.mean
    best = Integral.at(target, np.append(start[: target.coefficients], hyper), start)

    def expand(point: Array) -> Expansion:
        nonlocal best
        settings.progress("Laplace: climbing to the mode")
        nowhere = Expansion(-np.inf, 0 * point, lambda: DenseCurvature(np.eye(len(point))))
        if np.abs(point - best.point)[target.coefficients :].max() > _LONGEST_MOVE:
            return nowhere
        try:
            here = Integral.at(target, point, best.latent)
            if here.log_density < best.log_density - 1e-6:
                return nowhere
            best = here
            return _Around(target, here, settings).expansion()
        except NotPositiveDefinite:
            return nowhere

    log_concave = target.joint.structured
    peak = maximise(expand, best.point, tolerance=1e-4, iterations=50 if log_concave else 12)
    if not peak.converged and not log_concave:
        raise NotApplicable(
            "under this likelihood an effect's curvature can vanish, and Laplace's integral then rises "
            "without bound, so the search found no mode; ep and quadrature do not rest on the curvature"
        )
    if not peak.converged:
        raise NotApplicable("with the effects integrated out, the search found no mode")
    around = _Around(target, Integral.at(target, peak.point, best.latent), settings, whole=True)
    try:
        population = Gaussian(peak.point, around.curvature().inverse_root())
    except NotPositiveDefinite:
        raise NotApplicable(
            "the Hessian at the mode is not negative definite: there is a flat direction"
        ) from None
    centre = around.centre
    follow = np.hstack([centre.follow, around.follow])
    root = EliminatedRoot(target.coefficients, centre.root, -follow, population.root)
    joint = Gaussian(np.append(centre.latent, peak.point[target.coefficients :]), root)
    span = target.effect_span
    rows = sparse.eye_array(span.stop - span.start, len(joint.mean), k=span.start, format="csr")
    effects = Linear(rows).of_normal(joint.mean[span], np.sqrt(root.variances(rows)), settings.levels)
    log_evidence = centre.log_density + population.log_volume
    return Fit(GroupedPosterior(population, joint), log_evidence, iterations=peak.iterations, effects=effects)


class _Around:
    """Derivatives at one θ: in h from differences, and in β from its gradient."""

    def __init__(
        self, target: GroupedTarget, centre: Integral, settings: Settings, whole: bool = False
    ) -> None:
        """On the way up, the curvature in β need only be rough. With `whole` it is exact."""
        self.target = target
        self.centre = centre
        self.steps = _STEP * np.eye(len(centre.point))[centre.size :]
        self.whole = whole and not centre.given.factors[0].term.gaussian
        count = len(self.steps) * (len(self.steps) + 1) + (2 * centre.size if self.whole else 0)
        stage = "Laplace: the curvature at the mode" if whole else "Laplace: one step towards the mode"
        self._meter = Meter(settings.progress, stage, count, "integrals")
        self.right = [self.moved(step) for step in self.steps]
        self.left = [self.moved(-step) for step in self.steps]

    def moved(self, step: Array) -> Integral:
        found = Integral.at(self.target, self.centre.point + step, self.centre.latent)
        self._meter.advance()
        return found

    def slope(self, name: str) -> Array:
        pairs = zip(self.right, self.left, strict=True)
        return np.array([getattr(right, name) - getattr(left, name) for right, left in pairs]) / (2 * _STEP)

    @property
    def follow(self) -> Array:
        """∂b̂/∂h."""
        return self.slope("latent")[:, self.centre.size :].T

    def expansion(self) -> Expansion:
        gradient = np.append(self.centre.gradient, self.slope("log_density"))
        return Expansion(self.centre.log_density, gradient, self.curvature)

    def curvature(self) -> DenseCurvature:
        centre = self.centre
        top = 2 * centre.log_density
        corner = np.diag(
            [top - r.log_density - s.log_density for r, s in zip(self.right, self.left, strict=True)]
        )
        for i, j in combinations(range(len(corner)), 2):
            both = top - sum(
                self.moved(side * (self.steps[i] + self.steps[j])).log_density for side in (1, -1)
            )
            corner[i, j] = corner[j, i] = (both - corner[i, i] - corner[j, j]) / 2
        inner = centre.rough_curvature
        if self.whole:
            steps = _STEP * DenseCurvature(inner).convexified().inverse_root().apply(np.eye(centre.size))
            padded = np.pad(steps, ((0, 0), (0, len(corner))))
            changes = [self.moved(-step).gradient - self.moved(step).gradient for step in padded]
            inner = np.linalg.solve(2 * steps, changes)
        border = -self.slope("gradient")
        return DenseCurvature(np.block([[(inner + inner.T) / 2, border.T], [border, corner / _STEP**2]]))
