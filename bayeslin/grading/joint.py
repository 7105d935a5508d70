"""`joint_sd_error`: the worst relative error of the sd, over all linear combinations of the coefficients.

In many dimensions some combination always looks wrong by chance. So the worst is sought in four fifths
of the draws and measured in the other fifth, in turn, and two standard errors are taken off.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.few_draws import distinct, is_draws, population_posterior
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array, on_threads

JOINT_LIMIT = 0.25
"""A method whose error is larger is never recommended."""
_DRAWS = 10_000
_FOLDS = 5
_BATCHES = 40
"""Runs of neighbouring draws, whose spread gives a standard error that allows for autocorrelation."""
_CONSTRAINED = 1e-10
"""A combination with so little of the widest one's sd is fixed, as the sum over softmax's classes is."""
_RESOLVED = 1e-7
"""Products of the draws keep the digits of a variance that is this share of the widest."""
_RIDGE = 1e-6
_NAMED = 3


@dataclass(frozen=True)
class Joint:
    ratio: float
    """The method's sd over the reference's in the worst combination, brought towards 1 by the noise."""
    names: tuple[str, ...]
    """The coefficients that weigh most in that combination."""

    @property
    def error(self) -> float:
        return abs(self.ratio - 1)

    @property
    def too_large(self) -> bool:
        return self.error > JOINT_LIMIT


@dataclass(frozen=True, eq=False)
class _Folds:
    """Weighted draws in their own order, centred, in coordinates where the reference is well conditioned."""

    points: Array
    weights: Array
    others: list[Array]
    """For each fold, the covariance of the draws outside it."""

    @classmethod
    def of(cls, points: Array, weights: Array, whitening: Array | None) -> "_Folds":
        points = points if whitening is None else points @ whitening
        folds = list(zip(np.array_split(points, _FOLDS), np.array_split(weights, _FOLDS), strict=True))
        sums = list(on_threads(lambda fold: _gram(fold[0] * np.sqrt(fold[1])[:, None]), folds))
        total = sum(sums)
        rest = [max(1 - own.sum(), _RIDGE) for _, own in folds]
        return cls(points, weights, [(total - own) / mass for own, mass in zip(sums, rest, strict=True)])

    def log_sd(self, directions: list[Array]) -> tuple[float, float]:
        """And its standard error. Each fold is measured along its own direction."""
        folds = np.array_split(self.points, _FOLDS)
        squares = np.concatenate([(fold @ each) ** 2 for fold, each in zip(folds, directions, strict=True)])
        variance = max(self.weights @ squares, np.finfo(float).tiny)
        batches = [part.sum() for part in np.array_split(self.weights * (squares / variance - 1), _BATCHES)]
        return np.log(variance) / 2, float(np.linalg.norm(batches)) / 2


@dataclass(frozen=True, eq=False)
class JointReference:
    model: Model
    columns: Array
    """The positions of the coefficients; of every parameter, in a model that has none."""
    sds: Array
    whitening: Array | None
    folds: _Folds

    @classmethod
    def of(cls, model: Model, fit: Fit, summary: Summary, settings: Settings) -> "JointReference | None":
        """None if no coefficient has an sd."""
        parameters = model.target.parameters
        columns = parameters.positions("coefficient")
        if not len(columns):
            columns = np.arange(len(parameters.names))
        columns = columns[np.isfinite(summary.sd[columns]) & (summary.sd[columns] > 0)]
        if not len(columns):
            return None
        draws, weights = _weighted_draws(fit, model, settings)
        sds = summary.sd[columns]
        scaled = _scaled(draws, weights, columns, sds)
        whitening = _whitening(np.sqrt(weights)[:, None] * scaled)
        return cls(model, columns, sds, whitening, _Folds.of(scaled, weights, whitening))

    @cached_property
    def _roots(self) -> list[Array]:
        """For each fold, R with Rᵀ C R = I for the covariance C of the reference's other draws."""
        ridge = _RIDGE * np.mean(self.folds.others, axis=0)
        return list(
            on_threads(lambda other: np.linalg.inv(np.linalg.cholesky(other + ridge).T), self.folds.others)
        )

    def of_fit(self, fit: Fit, settings: Settings) -> Joint | None:
        return self._compare(*_weighted_draws(fit, self.model, settings))

    def of_draws(self, draws: Array) -> Joint | None:
        """From another tool's (m, parameters) draws."""
        return self._compare(*distinct(draws, np.full(len(draws), 1 / len(draws))))

    def _compare(self, draws: Array, weights: Array) -> Joint | None:
        """None if there are too few draws to tell, or if they overflow."""
        ours = _Folds.of(_scaled(draws, weights, self.columns, self.sds), weights, self.whitening)
        if len(draws) < _BATCHES or not np.isfinite(ours.others).all():
            return None
        ends = list(
            on_threads(lambda pair: _extremes(*pair), list(zip(ours.others, self._roots, strict=True)))
        )
        found = [self._along([each[:, end] for each in ends], ours, sign) for end, sign in ((0, -1), (1, 1))]
        return max(found, key=lambda each: each.error)

    def _along(self, directions: list[Array], ours: _Folds, sign: int) -> Joint:
        """`sign` is −1 along the directions where the method looked narrowest, and +1 along the widest."""
        own, own_error = ours.log_sd(directions)
        theirs, their_error = self.folds.log_sd(directions)
        excess = np.fmax(sign * (own - theirs) - 2 * np.hypot(own_error, their_error), 0)
        loadings = np.abs(directions[0] if self.whitening is None else self.whitening @ directions[0])
        names = self.model.target.parameters.names
        largest = [at for at in np.argsort(-loadings)[:_NAMED] if loadings[at] > loadings.max() / 4]
        return Joint(float(np.exp(sign * excess)), tuple(names[self.columns[at]] for at in largest))


def _scaled(draws: Array, weights: Array, columns: Array, sds: Array) -> Array:
    chosen = draws.take(columns, axis=1)
    chosen -= weights @ chosen
    chosen /= sds
    return chosen


def _gram(rows: Array) -> Array:
    return rows.T @ rows


def _whitening(rows: Array) -> Array | None:
    """To uncorrelated combinations, without any that are fixed. None if the columns will do as they are."""
    values = np.linalg.eigvalsh(_gram(rows))
    if values[0] > _RESOLVED * values[-1]:
        return None
    _, sizes, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"), full_matrices=False)
    free = sizes > _CONSTRAINED * sizes[0]
    return axes[free].T / sizes[free]


def _extremes(covariance: Array, root: Array) -> Array:
    """The two directions in which it is narrowest and widest, beside the covariance that `root` whitens."""
    return root @ np.linalg.eigh(root.T @ covariance @ root)[1][:, [0, -1]]


def _weighted_draws(fit: Fit, model: Model, settings: Settings) -> tuple[Array, Array]:
    """Without repeats, which would put one draw in two folds."""
    posterior = population_posterior(fit)
    if is_draws(posterior):
        points, weights = posterior.representatives()
        if posterior.as_chains() is not None:
            points, weights = distinct(points, weights)
    else:
        points = posterior.draw(settings.rng("joint"), _DRAWS)
        weights = np.full(_DRAWS, 1 / _DRAWS)
    return model.target.parameters.constrain(points), weights
