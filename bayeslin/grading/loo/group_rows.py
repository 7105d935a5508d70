"""Rows of a model with group effects, each with its own level's effects integrated out.

Given the population parameters and the other factors' effects, the levels of one factor separate:

    1 / p(yᵢ | the level's other rows) = E[1 / p(yᵢ | b)],    over b given all the level's rows

That is Gaussian algebra, or adaptive quadrature. One set of nodes serves all the level's rows, except
a row that decides the level's effects. There the level is integrated again without the row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.grading.loo.integrals import Integrands, Responses
from bayeslin.grading.loo.rules import Rule, ladder
from bayeslin.grading.loo.units import MOST_CELLS, Scores, Units, weights_of
from bayeslin.methods.groups.conditional import Segments
from bayeslin.models.groups.model import GroupedModel
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.targets.groups.covariance import as_array
from bayeslin.targets.groups.effects import Effects, sparse_rows

_MOST_LEVERAGE = 0.3
_MOST_SHIFT = 1.0
"""A row decides its level's effects if it has more of their precision, or moves them by more sds."""
_TOLERANCE = 0.01
"""Of a row's score, times the square root of the number of rows: far below any difference's error."""
_UNSETTLED = 0.05
"""A row's score is unreliable if the two finest rules differ by this."""
_PIECE_ROWS = 2000
_PLACING = 10
"""Finding a level's peak costs about as much as this many nodes."""


@dataclass(frozen=True, eq=False)
class _Sets:
    """The levels of some units, whole; then again without each decisive unit; then with one copy of it.

    The last are needed only for a weight below 1.
    """

    rows: Array
    counts: Array
    segments: Segments
    own: Array
    """Each unit's whole level, among the sets."""
    places: Array
    """Where each unit stands among `rows`."""
    apart: Array
    fractions: Array
    """Among the units, those of the second kind of set and those of the third."""


class GroupRows(Units):
    """Points are the joint target's θ without this factor's effects."""

    def __init__(self, model: GroupedModel, group: Effects, trial_points: Array, chosen: Array) -> None:
        """The rules for the `chosen` rows are settled at a few `trial_points`."""
        self.group = group
        self.counts = weights_of(model.design)
        self.powers = np.minimum(self.counts, 1)
        self.offset = model.offset
        likelihood = replace(model.flat.likelihood_at(slice(None)), free=model.target.likelihood.free)
        self.responses = Responses(likelihood.observing(model.design.response), model.design.trials)
        matrix = sparse_rows(model.flat.predictor(slice(None))[:], model.groups)
        self.matrix = matrix[:, np.r_[: group.place.start, group.place.stop : matrix.shape[1]]]
        self.order = np.argsort(group.index, kind="stable")
        self.levels = Segments(group.index[self.order])
        self.ranks = np.argsort(self.order) - self.levels.starts[group.index]
        self.rules = ladder(group.place.size, likelihood.log_concave)
        self.rungs = np.zeros(group.place.count, int)
        """Each level's rule."""
        self.decisive = np.zeros(len(self.counts), bool)
        self._unsettled = np.zeros(len(self.counts), bool)
        if not likelihood.conjugate:
            with np.errstate(all="ignore"):
                self._find_decisive(trial_points, chosen)
                self._choose_rules(trial_points, chosen)
        self.cost = self.cost_of(chosen)

    @property
    def unsettled(self) -> Array:
        return self._unsettled

    def cost_of(self, units: Array) -> int:
        index = self.group.index
        levels = np.append(np.unique(index[units]), index[units[self.decisive[units]]])
        nodes = np.array([len(rule.nodes) for rule in self.rules])[self.rungs[levels]]
        if self.responses.likelihood.conjugate:
            nodes[:] = 0
        return int(self.levels.sizes[levels] @ (_PLACING + nodes))

    def pieces(self, units: Array, points: int) -> Iterator[Array]:
        """A piece has one rule. A level is split only if it is huge, as each part integrates it all."""
        levels = self.group.index[units]
        for rung in np.unique(self.rungs[levels]):
            same = units[self.rungs[levels] == rung]
            same = same[np.argsort(self.group.index[same], kind="stable")]
            used, first = np.unique(self.group.index[same], return_index=True)
            batches = np.cumsum(self.levels.sizes[used]) // _PIECE_ROWS
            for piece in np.split(same, first[1:][np.diff(batches) > 0]):
                yield from (piece[some] for some in blocks(len(piece), points, MOST_CELLS))

    def scores(self, points: Array, units: Array) -> Scores:
        sets = self._sets(units)
        rule = self.rules[self.rungs[self.group.index[units[0]]]]
        conjugate = self.responses.likelihood.conjugate
        start = None if conjugate else self._typical_eta(points, sets)
        width = len(sets.rows) * (self.group.place.size**2 + (_PLACING if conjugate else len(rule.nodes)))
        found = np.empty((3, len(points), len(units)))
        for some, integrands in self._integrands(points, sets, width):
            if start is None:
                found[:, some] = _in_closed_form(integrands, sets, self.powers[units])
            else:
                found[:, some] = _by_quadrature(integrands, sets, self.powers[units], start, rule)
        return Scores(*found)

    def _sets(self, units: Array) -> _Sets:
        index = self.group.index[units]
        whole, own = np.unique(index, return_inverse=True)
        apart = np.flatnonzero(self.decisive[units])
        fractions = apart[self.counts[units[apart]] < 1]
        levels = np.concatenate([whole, index[apart], index[fractions]])
        segments = Segments(np.repeat(np.arange(len(levels)), self.levels.sizes[levels]))
        shifts = segments.spread(self.levels.starts[levels] - segments.starts)
        rows = self.order[np.arange(len(shifts)) + shifts]
        counts = self.counts[rows].astype(float)
        ranks = self.ranks[units]
        _, without, with_one = np.split(segments.starts, [len(whole), len(whole) + len(apart)])
        counts[without + ranks[apart]] -= self.powers[units[apart]]
        counts[with_one + ranks[fractions]] = 1
        return _Sets(rows, counts, segments, own, segments.starts[own] + ranks, apart, fractions)

    def _integrands(self, points: Array, sets: _Sets, width: int) -> Iterator[tuple[slice, Integrands]]:
        """A few points at a time."""
        matrix = self.matrix[sets.rows]
        responses = self.responses[sets.rows]
        values = self.group.values[sets.rows]
        offset = self.offset[sets.rows]
        for some in blocks(len(points), width, cells=1 << 17):
            latent, hyper = np.split(points[some], [matrix.shape[1]], axis=1)
            rest = np.ascontiguousarray((matrix @ latent.T).T) + offset
            loadings = values @ as_array(self.group.covariance.root(hyper))
            yield some, Integrands(responses, hyper, sets.segments, sets.counts, rest, loadings)

    def _typical_eta(self, points: Array, sets: _Sets) -> Array:
        """At the peaks for the points' centre, which makes a close start at each of them."""
        ((_, integrands),) = self._integrands(np.median(points, axis=0)[None], sets, 1)
        landmark = integrands.responses.given(integrands.hyper).likelihood.landmark()[0]
        return integrands.eta(integrands.climb(np.asarray(landmark, float)).mode)

    def _find_decisive(self, points: Array, chosen: Array) -> None:
        for units in self.pieces(chosen, len(points)):
            sets = self._sets(units)
            start = self._typical_eta(points, sets)
            for _, integrands in self._integrands(points, sets, len(sets.rows)):
                peak = integrands.climb(start)
                eta = integrands.eta(peak.mode)
                _, slope, curvature = integrands.responses.given(integrands.hyper).derivatives(eta)
                variance = np.square(integrands.spreads(peak)).sum(axis=-1)
                size = np.maximum(
                    curvature * variance / _MOST_LEVERAGE, np.abs(slope) * np.sqrt(variance) / _MOST_SHIFT
                )
                self.decisive[units] |= self.powers[units] * size[:, sets.places].max(axis=0) > 1

    def _choose_rules(self, points: Array, units: Array) -> None:
        """Each level climbs the ladder until the next rule changes nothing."""
        index = self.group.index
        tolerance = _TOLERANCE * self.group.place.size**2 / np.sqrt(len(index))
        last = self._scored(points, units)
        for rung in range(1, len(self.rules)):
            self.rungs[index[units]] = rung
            now = self._scored(points, units)
            change = np.nan_to_num(np.abs(now - last).mean(axis=0), nan=np.inf)
            levels, own = np.unique(index[units], return_inverse=True)
            settled = np.bincount(own, change) < tolerance * np.bincount(own)
            self.rungs[levels[settled]] = rung - 1
            self._unsettled[units] = ~settled[own] & (change > _UNSETTLED)
            units, last = units[~settled[own]], now[:, ~settled[own]]
            if not len(units):
                return

    def _scored(self, points: Array, units: Array) -> Array:
        found = np.empty((len(points), len(self.counts)))
        for piece in self.pieces(units, len(points)):
            found[:, piece] = self.scores(points, piece).scored
        return found[:, units]


def _in_closed_form(integrands: Integrands, sets: _Sets, powers: Array) -> list[Array]:
    peak = integrands.step_from(integrands.responses.likelihood.y)
    expansion = integrands.responses.given(integrands.hyper).derivatives(integrands.eta(peak.mode))
    logs, slope, curvature = (each[:, sets.places] for each in expansion)
    variance = np.square(integrands.spreads(peak)).sum(axis=-1)[:, sets.places]

    def log_mean(power: Array | float) -> Array:
        """Of this power of the row's likelihood."""
        gain = 1 + power * curvature * variance
        return power * logs - np.log(gain) / 2 + (power * slope) ** 2 * variance / (2 * gain)

    removed = -log_mean(-powers)
    return [removed, removed if (powers == 1).all() else removed + log_mean(1 - powers), log_mean(1.0)]


def _by_quadrature(
    integrands: Integrands, sets: _Sets, powers: Array, start: Array, rule: Rule
) -> list[Array]:
    logs, masses = integrands.at_nodes(integrands.climb(start), rule)
    totals = _log_sum(masses)
    logs = logs.take(sets.places, axis=2)
    shares = (masses - totals[:, None]).take(sets.own, axis=2)
    removed = -_log_sum(shares - powers * logs)
    scored = removed.copy() if (powers == 1).all() else removed + _log_sum(shares + (1 - powers) * logs)
    whole = sets.own.max() + 1
    _, without, with_one = np.split(totals, [whole, whole + len(sets.apart)], axis=1)
    removed[:, sets.apart] = totals[:, sets.own[sets.apart]] - without
    scored[:, sets.apart] = removed[:, sets.apart]
    scored[:, sets.fractions] = with_one - without[:, np.isin(sets.apart, sets.fractions)]
    return [removed, scored, _log_sum(shares + logs)]


def _log_sum(logs: Array) -> Array:
    """Over the nodes."""
    top = logs.max(axis=1, keepdims=True)
    gaps = logs - top
    return top[:, 0] + np.log(np.exp(gaps, out=gaps).sum(axis=1))
