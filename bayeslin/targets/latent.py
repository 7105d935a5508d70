"""The latent target: a product of terms in the latent variables u, once the hyperparameters h are given.

    log p(u, h) = constant + Σ factors(u, h) + log p(h)

Sigma, a dispersion and a group's sd are all hyperparameters. There may be any number, or none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bayeslin.core.parameters import Parameters
from bayeslin.core.target import HeavyPriors, Target
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise, polish
from bayeslin.numerics.roots import multiply
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.factors import Factors
from bayeslin.terms.priors.normal import Normal

_THINNING = 10
_RUN = 61
"""A subsample is runs of this many rows: quick to gather, and blind neither to order nor to a period."""
_NARROW, _WIDE = 0.3, 300.0
"""Multiples of a prior's width that leave a coefficient to the prior, and to the data."""


class Hyperprior(Protocol):
    """The prior of one block of hyperparameters, on its unconstrained coordinates, Jacobian included."""

    def log(self, points: Array) -> Array: ...

    def gradient(self, points: Array) -> Array: ...

    @property
    def tail(self) -> float:
        """The prior has moments below this order."""

    @property
    def inverse_gamma(self) -> tuple[float, float] | None:
        """For a scale σ: the shape and rate that make σ² inverse gamma, or the limit of one."""


@dataclass(frozen=True, eq=False)
class LatentTarget(Target):
    factors: tuple[Factors, ...]
    constant: float
    parameters: Parameters
    hyperpriors: tuple[Hyperprior, ...] = ()
    """One for each block of hyperparameters."""
    guesses: tuple[Array, ...] = ()
    """Plausible h: first if the data decide u, and then perhaps if the prior does."""
    proper: bool = True
    tails: Array | float = np.inf
    rivals: tuple[int, ...] = ()
    """Among the hyperparameters, log sds of which one may take over the variance that another explains."""
    origin: Array | float = 0.0
    """The u from which searches set out."""
    held: Array | float = 0.0
    """The h at which `given` made it."""

    @property
    def latent_size(self) -> int:
        return self.parameters.latent.dimension

    @property
    def hyper_size(self) -> int:
        return self.parameters.hyper.dimension

    @property
    def cost(self) -> int:  # type: ignore[override]
        return sum(len(group.counts) for group in self.factors)

    @property
    def smooth(self) -> bool:  # type: ignore[override]
        return all(group.term.smooth for group in self.factors)

    @property
    def gaussian(self) -> bool:
        """Whether u is Gaussian once h is given."""
        return all(group.term.gaussian for group in self.factors)

    @property
    def heavy_tailed(self) -> bool:
        """Whether any prior is."""
        return not all(group.term.log_concave for group in self.factors if group.is_prior)

    @property
    def shifted_axes(self) -> tuple[int, ...]:
        """Of h, those of a block that is reported together with u, so that their covariance matters."""
        last = self.parameters.blocks[-1]
        return () if last.shift is None else tuple(range(last.span.start - self.latent_size, self.hyper_size))

    @property
    def only_noise(self) -> bool:
        """Whether h is just log σ, for a scale σ of some of the factors."""
        return self.hyper_size == 1 and all(group.fixed or group.scaled for group in self.factors)

    @property
    def noise_power(self) -> float:
        """If so, the power of 1/σ in the factors."""
        return -sum(group.log_constant(np.ones(1)) for group in self.factors)

    def given(self, hyper: Array) -> "LatentTarget":
        """The target in u at one h. Its evidence is the unnormalised posterior density of h."""
        if not self.hyper_size:
            return self
        factors = tuple(group.given(hyper) for group in self.factors)
        return LatentTarget(
            factors, float(self.log_constant(hyper)), self.parameters.latent, origin=self.origin, held=hyper
        )

    def log_constant(self, hyper: Array) -> Any:
        """The part of the log density that does not depend on u."""
        priors = zip(self.hyperpriors, self.parameters.hyper.blocks, strict=True)
        log_prior = sum(prior.log(hyper[..., block.span]) for prior, block in priors)
        return self.constant + log_prior + sum(group.log_constant(hyper) for group in self.factors)

    def _log_density(self, points: Array) -> Array:
        u, hyper = np.split(points, [self.latent_size], axis=1)
        return self.log_constant(hyper) + sum(group.log(u, hyper) for group in self.factors)

    def summands(self) -> list[Callable[[Array], Any]]:
        def of(some: Factors) -> Callable[[Array], Any]:
            return lambda points: some.log(*np.split(points, [self.latent_size], axis=1))

        pieces = [some for group in self.factors for some in group.pieces(self.dimension)]
        return [lambda points: self.log_constant(points[:, self.latent_size :]), *map(of, pieces)]

    def _gradient(self, points: Array) -> Array:
        u, hyper = np.split(points, [self.latent_size], axis=1)
        gradient = np.zeros_like(points)
        by_u, by_hyper = np.split(gradient, [self.latent_size], axis=1)
        for prior, block in zip(self.hyperpriors, self.parameters.hyper.blocks, strict=True):
            by_hyper[:, block.span] = prior.gradient(hyper[:, block.span])
        for group in self.factors:
            parts = group.gradient(u, hyper)
            by_u += parts[0]
            by_hyper += parts[1]
        return gradient

    def pymc_error(self, points: Array) -> Any:
        return sum(group.pymc_error(points[:, self.latent_size :]) for group in self.factors)

    def expand(self, point: Array) -> Expansion:
        """For logistic regression, the gradient Φᵀ(T − Y) and curvature ΦᵀRΦ, plus the prior's."""
        if self.hyper_size:
            value = float(self.log_density(point[None])[0])
            return Expansion(value, self.gradient(point[None])[0], lambda: self._joint_curvature(point))
        values, gradients, curvatures = zip(*(group.expand(point) for group in self.factors), strict=True)
        return Expansion(
            self.constant + sum(values), np.sum(gradients, axis=0), lambda: self.curvature(curvatures)
        )

    def curvature(self, precisions: Sequence[Array]) -> RowCurvature:
        """Σ cₙ τₙ xₙxₙᵀ over all the factors, given each one's τ."""
        total = RowCurvature.zero(self.latent_size)
        for group, precision in zip(self.factors, precisions, strict=True):
            total = group.map.add_curvature(total, group.counts * precision)
        return total

    def _joint_curvature(self, point: Array) -> RowCurvature:
        """Exact in u. The rows for h come from differences of the gradient."""
        u, hyper = np.split(point, [self.latent_size])
        given = self.given(hyper)
        inner = given.curvature([group.expand(u)[2] for group in given.factors])
        steps = differences.STEP * np.eye(len(hyper), len(point), len(u))
        rows = -differences.directional(self.gradient, point, steps) / differences.STEP
        border, corner = np.split(rows, [len(u)], axis=1)
        return inner.bordered(border, (corner + corner.T) / 2)

    def combine(self, precisions: Sequence[Array], shifts: Sequence[Array], near: Array) -> Gaussian:
        """The Gaussian made by putting exp(νa − τa²/2) for each term, as a step from a point `near`."""
        root = self.curvature(precisions).inverse_root()
        sites = zip(self.factors, precisions, shifts, strict=True)
        parts = [g.map.transpose(g.counts * (nu - tau * g.map.apply(near))) for g, tau, nu in sites]
        return Gaussian(near + multiply(root, np.sum(parts, axis=0)), root)

    def softened(self, widen: float | Array = 1.0) -> "LatentTarget":
        """With a normal, `widen` times as wide, for each kinked or heavy-tailed prior."""

        def soften(group: Factors) -> Factors:
            if not group.is_prior or (group.term.smooth and group.term.log_concave):
                return group
            if np.ndim(widen) == 0:
                return replace(group, term=Normal(), map=group.map.divided(float(widen)))
            return replace(
                group, term=Normal(), map=group.axis_map.divided(np.take(widen, group.axis_map.axes))
            )

        return replace(self, factors=tuple(map(soften, self.factors)))

    def heavy_priors(self, point: Array) -> HeavyPriors | None:
        if not self.heavy_tailed:
            return None
        parts = [
            (group.axis_map.axes, group.term.tail, group.axis_map.location, group.axis_map.scale)
            for group in self.given(point[self.latent_size :]).factors
            if group.is_prior and not group.term.log_concave
        ]
        axes, *rest = map(np.concatenate, zip(*parts, strict=True))
        # The priors of an ordinal model's cuts all lie on the intercept's axis. One stands for them.
        first = np.sort(np.unique(axes, return_index=True)[1])
        return HeavyPriors(axes[first], *(each[first] for each in rest))

    @property
    def structured(self) -> bool:
        """A likelihood that is not log-concave can put modes anywhere."""
        return all(group.is_prior or group.term.log_concave for group in self.factors)

    def starts(self) -> list[Array]:
        if self.hyper_size:
            # A prior at odds with the data makes two modes, one near each guess.
            pairs = zip(self.guesses, (_WIDE, 1.0), strict=False)
            return [np.append(self.given(hyper).rough_mode(widen), hyper) for hyper, widen in pairs]
        if self.heavy_tailed:
            # A heavy-tailed prior can keep one mode near its centre and another near the data's.
            return [self.rough_mode(widen) for widen in (_NARROW, _WIDE)]
        return [self._near_mode(self.tolerance) if self.structured else self.rough_mode()]

    def rough_mode(self, widen: float = 1.0) -> Array:
        softened = self.softened(widen)
        if self.structured:
            return maximise(softened.expand, softened.starts()[0], 1e-2).point
        return softened.scored_from(np.zeros(self.dimension) + self.origin)

    def scored_from(self, start: Array) -> Array:
        """Near a mode, by scoring steps. Newton's can leap anywhere while many rows are far off."""

        def expand(u: Array) -> Expansion:
            return replace(self.expand(u), curvature=lambda: self.curvature(self.scoring_precisions(u)))

        return maximise(expand, start, 1e-2, iterations=50).point

    def scoring_precisions(self, u: Array) -> list[Array]:
        return [group.term.scoring_precision(group.map.apply(u)) for group in self.factors]

    def _near_mode(self, tolerance: float) -> Array:
        """With many rows, a subsample's mode and curvature save all but one pass for the Hessian."""
        point = None
        if self.smooth and self.cost >= _THINNING * max(2000, 100 * self.dimension):
            thinned = replace(self, factors=tuple(map(_thinned, self.factors)))
            found = maximise(thinned.expand, thinned._near_mode(10.0), 10.0, iterations=20)
            if found.converged and found.root is not None:
                point = polish(self.expand, found.point, found.root, tolerance)
        return np.zeros(self.dimension) + self.origin if point is None else point


def as_latent(target: Target) -> LatentTarget | None:
    """The target, if it is made of terms. Other targets give only a density and its derivatives."""
    return target if isinstance(target, LatentTarget) else None


def _thinned(group: Factors) -> Factors:
    count = len(group.counts)
    if group.is_prior or count < _RUN * _THINNING:
        return group
    some = group[np.add.outer(np.arange(0, count - _RUN, _RUN * _THINNING), np.arange(_RUN)).ravel()]
    return replace(some, counts=some.counts * _THINNING)
