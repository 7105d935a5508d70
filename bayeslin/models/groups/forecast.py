"""Predictions with group effects: for known groups, for new ones, and with the effects set to zero."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.parameters import Positive
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.predictions import Intervals, Predictions
from bayeslin.inputs.design.grouping import NEW_LEVEL, Grouping
from bayeslin.models.forecasts import LinearForecast
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.sparse import Diagonal
from bayeslin.posteriors.mixture import Mixture
from bayeslin.targets.groups.covariance import Correlations, Covariance, as_array
from bayeslin.targets.groups.effects import Effects, sparse_rows

_POINTS = 4000
_MOST_AVERAGED = 64
"""Past this many Gaussians a row's average is taken over points, which is quicker than quadrature."""
_UNSTABLE = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupForecast(LinearForecast):
    """Until it is told which groups the rows are in, it sets the effects to zero."""

    places: tuple[Diagonal, ...]
    covariances: tuple[Covariance, ...]
    members: tuple[Grouping, ...] = ()
    labels: tuple[Array, ...] = ()
    """For each factor, numbers that tell the rows' levels apart, even new ones. Only draws need them."""

    def for_rows(self, groups: Sequence[Grouping], labels: Sequence[Array] = ()) -> "GroupForecast":
        return replace(self, members=tuple(groups), labels=tuple(labels))

    def constrain(self, points: Array) -> Array:
        coefficients, own = self._reported(points)
        hyper = points[:, self.coordinates.size :]
        parts = []
        for covariance in self.covariances:
            at = covariance.start + covariance.size
            parts.append(Positive().constrain(hyper[:, covariance.start : at]))
            for columns in covariance.sets:
                if pairs := len(columns) * (len(columns) - 1) // 2:
                    parts.append(Correlations(len(columns)).constrain(hyper[:, at : at + pairs]))
                    at += pairs
        return np.hstack([coefficients, *parts, own])

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, Array | None]:
        """Rows of new groups are taken apart, so that no row's answer depends on its neighbours."""
        new = self._new(len(matrix))
        if new.all() or not new.any():
            return self._moments(matrix, offset, bool(new.any()))
        parts = [self._some(rows)._moments(matrix[rows], offset[rows], rows is new) for rows in (~new, new)]
        sd = None if parts[0][1] is None else _merged(new, parts[0][1], parts[1][1])
        return _merged(new, parts[0][0], parts[1][0]), sd

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        new = self._new(len(matrix))
        if new.all() or not new.any() or self.likelihood.classifies:
            return super().predict(matrix, offset)
        old, fresh = (self._some(rows).predict(matrix[rows], offset[rows]).values for rows in (~new, new))
        return Predictions({name: _merged(new, old[name], fresh[name]) for name in old})

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        new = self._new(len(matrix))
        if new.all() or not new.any():
            return super().intervals(matrix, offset, levels)
        old, fresh = (self._some(rows).intervals(matrix[rows], offset[rows], levels) for rows in (~new, new))
        mean = _merged(new, old.mean.swapaxes(0, 1), fresh.mean.swapaxes(0, 1)).swapaxes(0, 1)
        if old.observation is None or fresh.observation is None:
            return Intervals(mean)
        return Intervals(mean, _merged(new, old.observation.T, fresh.observation.T).T)

    def _draw_predictors(self, rng: np.random.Generator, size: int, rows: Array) -> tuple[Array, Array]:
        """Each new level gets an effect of its own at each draw, which all its rows share."""
        if not self.members:
            return super()._draw_predictors(rng, size, rows)
        groups = self._effects(slice(0, len(rows)))
        known = sparse_rows(rows, groups)
        joint = with_effects(self.posterior)
        etas, hypers = [], []
        for some in blocks(size, known.shape[1], cells=1 << 23):
            u, hyper = np.split(joint.draw(rng, some.stop - some.start), [known.shape[1]], axis=1)
            etas.append((known @ u.T).T)
            hypers.append(hyper)
        eta, hyper = np.vstack(etas), np.vstack(hypers)
        for group, labels in zip(groups, self.labels, strict=True):
            new = group.index == NEW_LEVEL
            levels, index = np.unique(labels[new], return_inverse=True)
            root = as_array(group.covariance.root(hyper))
            effects = rng.standard_normal((size, len(levels), group.place.size)) @ root.mT
            for column, values in enumerate(group.values[new].T):
                eta[:, new] += effects[:, index, column] * values
        return eta, hyper

    def _moments(self, matrix: Array, offset: Array, new: bool) -> tuple[Array, Array | None]:
        if self.likelihood.link == "identity":
            # A known group's mean is held by its own rows, however heavy the sd's tail.
            tail = self.tail if new or not self.members else np.inf
            return LinearForecast.moments(replace(self, tail=tail), matrix, offset)
        if self.likelihood.link != "log" or not new:
            return LinearForecast.moments(self, matrix, offset)
        # exp(sd² / 2) grows so fast that the far tail of the sd can decide a new group's mean count.
        coarse, fine = (
            np.hstack(
                [self.likelihood.moments(eta.resampled(count)) for eta in self._exact(matrix, offset, count)]
            )
            for count in (_POINTS // 20, _POINTS)
        )
        mean, sd = np.where(np.abs(coarse / fine - 1) < _UNSTABLE, fine, np.nan)
        return mean, sd

    def predictors(self, matrix: Array, offset: Array, cost: int = 1) -> Iterator[Projection]:
        for eta in self._exact(matrix, offset, cost):
            slow = self.likelihood.link not in ("identity", "log") and len(eta.weights) > _MOST_AVERAGED
            yield eta.as_points(_POINTS) if slow else eta

    def _exact(self, matrix: Array, offset: Array, cost: int) -> Iterator[Projection]:
        for rows in blocks(len(matrix), max(self.posterior.components, cost), cells=1 << 19):
            groups = self._effects(rows)
            projection = self.posterior.project(
                sparse_rows(self.coordinates.design_rows(matrix[rows]), groups)
            )
            variance = projection.variance
            for group in groups:
                if group.values[new := group.index == NEW_LEVEL].any():
                    loadings = (group.values * new[:, None]) @ as_array(
                        group.covariance.root(projection.hyper)
                    )
                    variance = variance + np.square(loadings).sum(axis=-1)
            yield replace(projection, mean=projection.mean + offset[rows], variance=variance)

    def _effects(self, rows: slice) -> list[Effects]:
        count = rows.stop - rows.start
        effects = []
        for at, (place, covariance) in enumerate(zip(self.places, self.covariances, strict=True)):
            index, values = np.zeros(count, int), np.zeros((count, place.size))
            if self.members:
                index, values = self.members[at].index[rows], self.members[at].values[rows]
            effects.append(Effects(place, covariance, index, values))
        return effects

    def _new(self, count: int) -> Array:
        return np.any([np.zeros(count, bool), *(each.index == NEW_LEVEL for each in self.members)], axis=0)

    def _some(self, rows: Array) -> "GroupForecast":
        return self.for_rows([each[rows] for each in self.members])


def with_effects(posterior: Posterior) -> Posterior:
    """One that draws any group effects too, between the coefficients and the hyperparameters."""
    joint = getattr(posterior, "joint", posterior)
    population = getattr(posterior, "population", None)
    if isinstance(joint, Mixture) and isinstance(population, Mixture):
        # A large model keeps its effects at only a few values of the sds, which can be anything in between.
        return Mixture(population.marginal, joint.conditional)
    return joint


def _merged(new: Array, old: Array, fresh: Array | None) -> Array:
    result = np.empty((len(new), *old.shape[1:]))
    result[~new] = old
    result[new] = fresh
    return result
