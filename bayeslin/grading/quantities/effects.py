"""`--effect COLUMN`: the change in the predicted mean, averaged over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayeslin.core.errors import InputError
from bayeslin.grading.quantities.changes import Change, change_of, find_column, raw_columns, refusal
from bayeslin.grading.quantities.means import Means
from bayeslin.grading.quantities.quantity import Definition, Quantity, Sample, Values, tail_of_exp
from bayeslin.inputs.tables.table import Table
from bayeslin.models.model import DataModel, Model
from bayeslin.numerics.arrays import Array, blocks

MOST_LEVELS = 100
_FIRST_ROWS = 128
_SPARE_ANCHORS = 24
_TOLERANCE = 0.01
"""In posterior sds: what using only some of the rows may add to each draw. It adds 0.005% to the sd."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class LinearEffect(Quantity):
    """Under the identity link, an effect is a weighted sum of the coefficients."""

    definitions: tuple[Definition, ...]
    weights: Array
    """On the parameters."""
    constant: float
    tail: float

    @property
    def direction(self) -> Array | None:
        return self.weights if self.weights.any() else None

    def evaluate(self, sample: Sample) -> list[Values]:
        terms = (self.weights[at] * sample.parameter(int(at)) for at in np.flatnonzero(self.weights))
        return [Values(sum(terms, np.array(self.constant)), self.tail)]


@dataclass(frozen=True, eq=False)
class CurvedEffect(Quantity):
    """Every draw on every row would cost too much, so every draw is worked out on some of the rows.

    What the other rows would add is nearly linear in θ. It is fitted at a few draws, the anchors, for
    which all the rows are used; and more rows are taken until that fit is good.
    """

    definitions: tuple[Definition, ...]
    change: Change
    means: Means
    shares: Array
    """Of the rows. They sum to one."""
    tail: float

    needs_points = True

    def evaluate(self, sample: Sample) -> list[Values]:
        assert sample.points is not None
        return [Values(draws, self.tail) for draws in self._draws(sample.points, sample.weights).T]

    def on_all_rows(self, points: Array) -> Array:
        """(m, definitions)."""
        return self._average(points, np.arange(len(self.shares)), self.shares, None)

    def _draws(self, points: Array, weights: Array) -> Array:
        count = points.shape[1] + 1 + _SPARE_ANCHORS
        if not self._worth_sampling(_FIRST_ROWS) or 4 * count > len(points):
            return self.on_all_rows(points)
        anchors = _evenly(weights, count)
        whole = self.on_all_rows(points[anchors])
        spread = points[anchors].std(axis=0)
        features = (points - points[anchors].mean(axis=0)) / np.where(spread > 0, spread, 1)
        features = np.column_stack([np.ones(len(points)), features])
        order = self._rows_in_order(points[anchors].mean(axis=0))
        size = _FIRST_ROWS
        while self._worth_sampling(size) and np.isfinite(whole).all():
            missing = whole - self._on_some_rows(points[anchors], order, size)
            slopes = np.linalg.lstsq(features[anchors], missing)[0]
            noise = np.sqrt(np.square(missing - features[anchors] @ slopes).sum(axis=0) / _SPARE_ANCHORS)
            # The error of the fitted slopes adds to the residual, more so the more slopes there are.
            error = noise * np.sqrt(count / _SPARE_ANCHORS)
            if (error <= _TOLERANCE * whole.std(axis=0)).all():
                return self._on_some_rows(points, order, size) + features @ slopes
            size *= 2
        return self.on_all_rows(points)

    def _worth_sampling(self, size: int) -> bool:
        """On all rows, an average over the groups costs some twenty evaluations a row."""
        return 2 * size < len(self.shares) * (20 if self.means.integrates else 1)

    def _rows_in_order(self, point: Array) -> Array:
        """By their mean at one θ. Rows taken at even steps along this order stand well for all of them."""
        means = []
        for part in self.change.blocks(len(self.shares)):
            rows = np.arange(part.start, part.stop)
            means.append(self.means.at(point[None], self.change.coded(rows)[0], np.zeros(len(rows)))[0, 0])
        return np.argsort(np.concatenate(means), kind="stable")

    def _on_some_rows(self, points: Array, order: Array, size: int) -> Array:
        """Each is given one group, and the groups are spread evenly over their population."""
        ranks = np.argsort(np.argsort(np.arange(size) * _GOLDEN_RATIO % 1))
        scores = ndtri((ranks + 0.5) / size)
        rows = order[_evenly(self.shares[order], size)]
        return self._average(points, rows, np.full(size, 1 / size), scores)

    def _average(self, points: Array, rows: Array, shares: Array, scores: Array | None) -> Array:
        total = np.zeros((len(points), len(self.change.labels), max(len(self.means.classes), 1)))
        for part in self.change.blocks(len(rows)):
            baseline, *others = self.change.coded(rows[part])
            weights = shares[part] * self.change.scale(rows[part])
            own = None if scores is None else scores[part]
            for some in blocks(len(points), len(weights) * self.means.cost, cells=1 << 16):
                before = self.means.at(points[some], baseline, own)
                for at, other in enumerate(others):
                    total[some, at] += (self.means.at(points[some], other, own) - before) @ weights
        return total.reshape(len(points), -1)


def effects_of(columns: Sequence[str], model: Model, table: Table | None) -> list[Quantity]:
    if not columns:
        return []
    if (data_model := model.data_model) is None or table is None:
        raise InputError(
            "--effect needs a formula and data, to predict with a column changed, and a PyMC or Bambi model "
            "has none of bayeslin's. Write the effect as an expression of its parameters, with --quantity."
        )
    design = data_model.design
    frame = raw_columns(design, table)
    found: list[Quantity] = []
    for column in dict.fromkeys(find_column(given, frame, design) for given in columns):
        change = change_of(column, frame, design.encoder)
        if len(change.labels) >= MOST_LEVELS:
            raise refusal(
                column,
                f"it has {len(change.labels) + 1:,} levels, and the limit is {MOST_LEVELS}. Merge rare "
                "levels, or write the contrasts that matter with --quantity.",
            )
        found += _effects(change, data_model)
    return found


def _effects(change: Change, model: DataModel) -> list[Quantity]:
    means = Means(model)
    shares = model.design.counts / model.design.counts.sum()
    definitions = _definitions(change, means)
    # This codes every row at every value, so any that cannot be coded is refused before the fit.
    differences = _mean_differences(change, shares)
    parameters = model.target.parameters
    tails = np.broadcast_to(model.target.tails, len(parameters.names))
    if means.link != "identity":
        least = tails[parameters.positions("coefficient")].min(initial=np.inf)
        tail = tail_of_exp(least) if means.link == "log" else np.inf
        return [CurvedEffect(definitions, change, means, shares, tail)]
    found: list[Quantity] = []
    for definition, difference in zip(definitions, differences, strict=True):
        weights = np.zeros(len(parameters.names))
        weights[parameters.positions("coefficient")] = difference[:-1]
        tail = tails[weights != 0].min(initial=np.inf)
        found.append(LinearEffect((definition,), weights, difference[-1], tail))
    return found


def _mean_differences(change: Change, shares: Array) -> Array:
    """(values, columns + 1): how far each value moves the design's columns and the offset."""
    total = np.zeros((len(change.labels), len(change.encoder.names) + 1))
    for part in change.blocks(len(shares)):
        rows = np.arange(part.start, part.stop)
        baseline, *others = change.coded(rows)
        weights = shares[rows] * change.scale(rows)
        for at, other in enumerate(others):
            total[at, :-1] += weights @ (other.matrix - baseline.matrix)
            total[at, -1] += weights @ (other.offset - baseline.offset)
    return total


def _definitions(change: Change, means: Means) -> tuple[Definition, ...]:
    design = means.model.design
    if means.classes:
        outcomes = {f"[{each}]": f"the probability of {each}" for each in means.classes}
    elif design.event is not None:
        outcomes = {"": f"the probability that {design.response_name} is {design.event}"}
    else:
        outcomes = {"": f"the mean of {design.response_name}"}
    if design.trials is not None:
        outcomes = {"": "the probability of the event in one trial"}
    over = "the rows and the population of groups" if design.groups else "the rows"
    return tuple(
        Definition(
            f"effect({label}){suffix}", "effect", f"the change in {outcome} {words}, averaged over {over}"
        )
        for label, words in change.labels.items()
        for suffix, outcome in outcomes.items()
    )


def _evenly(weights: Array, count: int) -> Array:
    """Positions, each in the middle of an equal slice of the weight."""
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + 0.5) / count)
