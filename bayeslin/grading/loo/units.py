"""The units that are left out, and their log likelihoods at points of a posterior."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayeslin.inputs.design import Design
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array, Value, blocks, on_threads

MOST_CELLS = 1 << 22
"""Of points × units, where it costs as much to score one unit as to score them all."""


@dataclass(frozen=True, eq=False)
class Scores:
    """(points, units) log densities. They are one array, unless a weight is below 1 or effects integrated."""

    removed: Array
    """Of what the posterior loses when the unit is left out."""
    scored: Array
    """Of the unit, given the point and the other data."""
    fitted: Array
    """Of a copy of the unit, given the point and all the data."""

    @classmethod
    def plain(cls, logs: Array) -> "Scores":
        return cls(logs, logs, logs)


class Units(ABC):
    counts: Array
    """How many observations each unit stands for."""
    cost: int
    """About how many evaluations of a likelihood it takes to score them all at one point."""
    draws = 4000
    """How many an influential unit gets, if that is not too much work."""
    smooth: bool = True
    """Whether points can be moved a little without leaving the posterior's bulk."""

    @abstractmethod
    def scores(self, points: Array, units: Array) -> Scores: ...

    def cost_of(self, units: Array) -> int:
        return max(self.cost * len(units) // len(self.counts), 1)

    def pieces(self, units: Array, points: int) -> Iterator[Array]:
        """The units, in sets that are scored together."""
        return (units[some] for some in blocks(len(units), points, cells=1 << 16))

    def map(self, function: Callable[[Array], Value], units: Array, points: Array) -> Iterator[Value]:
        """`function` of each piece."""
        return map(function, self.pieces(units, len(points)))

    @property
    def unsettled(self) -> Array:
        """A mask of the units whose own integrals could not be made accurate."""
        return np.zeros(len(self.counts), bool)


def weights_of(design: Design) -> Array:
    return np.ones(len(design.response)) if design.weights is None else design.weights


class Rows(Units):
    """One copy of a row is left out; or all of it, if its weight is less than one."""

    def __init__(self, model: DataModel) -> None:
        self.model = model
        self.counts = weights_of(model.design)
        self.cost = len(self.counts)

    def scores(self, points: Array, units: Array) -> Scores:
        logs = self.model.log_likelihood(points, units)
        if (self.counts[units] >= 1).all():
            return Scores.plain(logs)
        return Scores(np.minimum(self.counts[units], 1) * logs, logs, logs)

    def map(self, function: Callable[[Array], Value], units: Array, points: Array) -> Iterator[Value]:
        # Each piece reads all the points, so it must not be much smaller than they are.
        cells = max(1 << 16, points.size // 4)
        return on_threads(function, [units[some] for some in blocks(len(units), len(points), cells)])


class Blocks(Units):
    """Sets of independent rows, each left out whole."""

    def __init__(self, model: DataModel, index: Array) -> None:
        self.model = model
        self.members = sparse.csr_array((weights_of(model.design), (index, np.arange(len(index)))))
        self.counts = np.ones(self.members.shape[0])
        self.cost = len(index)

    def scores(self, points: Array, units: Array) -> Scores:
        members = self.members[units].tocoo()
        logs = np.zeros((len(units), len(points)))
        for some in blocks(members.nnz, len(points)):
            owners, local = np.unique(members.row[some], return_inverse=True)
            sums = sparse.csr_array((members.data[some], (local, np.arange(len(local)))))
            logs[owners] += sums @ self.model.log_likelihood(points, members.col[some]).T
        return Scores.plain(logs.T)
