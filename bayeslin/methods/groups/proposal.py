"""Where to put points for everything outside the nest: h, the coefficients, and any crossed effects."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import gammaincinv, ndtr

from bayeslin.core.errors import ComputationError
from bayeslin.core.fit import Settings
from bayeslin.core.progress import Meter
from bayeslin.core.summary import Summary
from bayeslin.core.weights import smooth
from bayeslin.methods.exact import regression
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.integrals import Integrator
from bayeslin.methods.groups.mixtures import Integrated, by_ep, by_modes, group_sites
from bayeslin.methods.importance.proposals import Student
from bayeslin.methods.integration import Solution
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.quadrature import scrambled_normals
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.copula import Copula
from bayeslin.posteriors.gaussian import LOG_TWO_PI, Gaussian
from bayeslin.targets.groups.target import GroupedTarget

_PILOT = 512
_MOST_PILOTS = 4
_EFFICIENT = 0.6
"""The ESS per draw at which tuning stops."""


@dataclass(frozen=True, eq=False)
class Points:
    dense: Array
    hyper: Array
    log_density: Array
    """Of the proposal."""
    small: Array
    """The coordinates of its Student-t part."""

    @classmethod
    def joined(cls, parts: list["Points"]) -> "Points":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __getitem__(self, rows: slice) -> "Points":
        return Points(self.dense[rows], self.hyper[rows], self.log_density[rows], self.small[rows])


@dataclass(frozen=True, eq=False)
class Proposal:
    """The coefficients' z and the scores of h are Student-t. The crossed effects' z are then normal."""

    conditional: Conditional
    copula: Copula
    student: Student
    crossed: Array
    """(1 + hyperparameters, crossed effects): their z's regression on the scores."""
    effects: Summary
    """By the approximation that it was made from."""

    @classmethod
    def of(cls, target: GroupedTarget, settings: Settings) -> "Proposal":
        found = _approximation(target, settings)
        return target.shared.get("proposal", lambda: cls._made(target, found))

    @classmethod
    def _made(cls, target: GroupedTarget, found: Integrated) -> "Proposal":
        conditional = Conditional(target, found.centre, solution_at(target, found.centre))
        draws = found.mixture.marginal.draw(np.random.default_rng(0), 50_000)
        copula = Copula.matching(draws, np.full(len(draws), 1 / len(draws)))
        means = np.array([q.mean[conditional.dense] for q in found.nodes.gaussians])
        z = np.vstack(
            [conditional.whiten_dense(found.nodes.points[[k]], means[[k]]) for k in range(len(means))]
        )
        scores = np.column_stack([np.ones(len(z)), copula.whiten(found.nodes.points)[0]])
        roots = np.sqrt(found.weights)[:, None]
        slopes = np.linalg.lstsq(roots * scores, roots * z, rcond=None)[0]
        crossed, own = np.split(slopes, [-target.coefficients], axis=1)
        root = np.eye(target.dimension)
        root[: target.coefficients, target.coefficients :] = own[1:].T
        shape = Gaussian(np.append(own[0], np.zeros(len(own) - 1)), DenseRoot(root))
        assert found.fit.effects is not None
        return cls(conditional, copula, Student(shape, 10 + target.dimension), crossed, found.fit.effects)

    def draw(self, rng: np.random.Generator, size: int) -> Points:
        return self._place(self.student.draw(rng, size), rng.standard_normal((size, self.crossed.shape[1])))

    def spread(self, size: int) -> Points:
        """Sobol points, where there are no crossed effects."""
        shape, df = self.student.shape, self.student.df
        z = scrambled_normals(len(shape.mean) + 1, size, seed=0)
        radii = np.sqrt(df / 2 / gammaincinv(df / 2, ndtr(z[:, -1:])))
        return self._place(shape.mean + shape.root.apply(z[:, :-1] * radii), z[:, :0])

    def _place(self, small: Array, noise: Array) -> Points:
        own, scores = np.split(small, [self.conditional.target.coefficients], axis=1)
        # Beyond this the density is nothing, and its exponentials would overflow.
        hyper = np.clip(self.copula.place(scores), *(self.conditional.hyper + side * 30 for side in (-1, 1)))
        z = np.hstack([self.crossed[0] + scores @ self.crossed[1:] + noise, own])
        log_density = self.student.log_density(small) - (np.square(noise) + LOG_TWO_PI).sum(axis=1) / 2
        log_density += self.copula.whiten(hyper)[1] + (np.square(scores) + LOG_TWO_PI).sum(axis=1) / 2
        dense, log_jacobian = self.conditional.place_many(hyper, z)
        return Points(dense, hyper, log_density - log_jacobian, small)

    def tuned(
        self, integrator: Integrator, rng: np.random.Generator, progress: Callable[[str], None]
    ) -> tuple["Proposal", float, float]:
        """Moved to pilot runs' moments while that helps; its ESS per draw; and a rough log evidence."""
        best, efficiency, level = self, 0.0, 0.0
        trial = self
        meter = Meter(progress, "Tuning the proposal", _MOST_PILOTS * _PILOT, "draws", may_end_early=True)
        for _ in range(_MOST_PILOTS):
            points = trial.draw(rng, _PILOT)
            ratios = integrator.log_density(points.dense, points.hyper, meter) - points.log_density
            smoothed = smooth(ratios)
            if smoothed.ess / _PILOT <= efficiency:
                break
            best, efficiency = trial, smoothed.ess / _PILOT
            level = float(np.quantile(ratios, 0.9))
            if efficiency > _EFFICIENT:
                break
            trial = replace(trial, student=trial.student.matched(points.small, smoothed))
        return best, efficiency, level

    def heavier(self) -> "Proposal":
        return replace(self, student=Student(self.student.shape, 3.0))


def _approximation(target: GroupedTarget, settings: Settings) -> Integrated:
    """EP's if there is one, and otherwise that of the modes."""
    try:
        return by_ep(target, settings)
    except ComputationError:
        if not target.smooth:
            raise
        return by_modes(target, settings)


def solution_at(target: GroupedTarget, hyper: Array) -> Solution:
    given = target.joint.given(hyper)
    if given.gaussian:
        return regression(given)
    solution = group_sites(target, given, None)
    return solution if solution.converged or not given.smooth else at_mode(given, None)
