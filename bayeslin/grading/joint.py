"""`joint_sd_error`: the worst relative error of the sd, over all linear combinations of the coefficients.

In many dimensions some combination always looks wrong by chance. So the worst is sought in four fifths
of the draws and measured in the other fifth, in turn, and two standard errors are taken off.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.few_draws import distinct, is_draws, population_posterior
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array

JOINT_LIMIT = 0.25
"""A method whose error is larger is never recommended."""
_DRAWS = 10_000
_FOLDS = 5
_BATCHES = 40
"""Runs of neighbouring draws, whose spread gives a standard error that allows for autocorrelation."""
_CONSTRAINED = 1e-10
"""A combination with so little of the widest one's sd is fixed, as the sum over softmax's classes is."""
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
    """Weighted draws in their own order, centred, in coordinates where the reference is uncorrelated."""

    points: Array
    weights: Array
    others: list[Array]
    """For each fold, the covariance of the draws outside it."""

    @classmethod
    def of(cls, points: Array, weights: Array) -> "_Folds":
        points = points - weights @ points
        folds = np.array_split(np.arange(len(points)), _FOLDS)
        sums = [(points[fold].T * weights[fold]) @ points[fold] for fold in folds]
        total = sum(sums)
        rest = [max(1 - weights[fold].sum(), _RIDGE) for fold in folds]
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
    whitening: Array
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
        centred = draws[:, columns] - summary.mean[columns]
        triangle = np.linalg.qr(np.sqrt(weights)[:, None] * centred / sds, mode="r")
        _, sizes, axes = np.linalg.svd(triangle, full_matrices=False)
        free = sizes > _CONSTRAINED * sizes[0]
        whitening = axes[free].T / sizes[free] / sds[:, None]
        return cls(model, columns, sds, whitening, _Folds.of(centred @ whitening, weights))

    def of_fit(self, fit: Fit, settings: Settings) -> Joint | None:
        return self._compare(*_weighted_draws(fit, self.model, settings))

    def of_draws(self, draws: Array) -> Joint | None:
        """From another tool's (m, parameters) draws."""
        return self._compare(*distinct(draws, np.full(len(draws), 1 / len(draws))))

    def _compare(self, draws: Array, weights: Array) -> Joint | None:
        """None if there are too few draws to tell, or if they overflow."""
        chosen = draws[:, self.columns]
        ours = _Folds.of((chosen - weights @ chosen) @ self.whitening, weights)
        if len(draws) < _BATCHES or not np.isfinite(ours.others).all():
            return None
        ridge = _RIDGE * np.eye(self.whitening.shape[1])
        pairs = zip(ours.others, self.folds.others, strict=True)
        ends = [eigh(own, theirs + ridge)[1][:, [0, -1]] for own, theirs in pairs]
        found = [self._along([each[:, end] for each in ends], ours, sign) for end, sign in ((0, -1), (1, 1))]
        return max(found, key=lambda each: each.error)

    def _along(self, directions: list[Array], ours: _Folds, sign: int) -> Joint:
        """`sign` is −1 along the directions where the method looked narrowest, and +1 along the widest."""
        own, own_error = ours.log_sd(directions)
        theirs, their_error = self.folds.log_sd(directions)
        excess = np.fmax(sign * (own - theirs) - 2 * np.hypot(own_error, their_error), 0)
        loadings = np.abs(self.whitening @ directions[0]) * self.sds
        names = self.model.target.parameters.names
        largest = [at for at in np.argsort(-loadings)[:_NAMED] if loadings[at] > loadings.max() / 4]
        return Joint(float(np.exp(sign * excess)), tuple(names[self.columns[at]] for at in largest))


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
