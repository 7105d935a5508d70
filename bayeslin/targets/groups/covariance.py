"""The covariance of one group's effects, from its sds and correlations.

A set of correlated columns has one coordinate for each pair: the inverse tanh of their partial
correlation, given the columns before both. Any values of those make a valid correlation matrix.

Matrices here are small, and are lists of rows. An entry is an array with a last axis of length one, so
it broadcasts over groups.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import betaln

from bayeslin.core.parameters import Transform
from bayeslin.numerics.arrays import Array

Matrix = list[list[Any]]


def correlation_root(points: Any, size: int) -> Matrix:
    """The lower Cholesky factor of a correlation matrix."""
    pairs = list(combinations(range(size), 2))
    root: Matrix = [[0.0] * size for _ in range(size)]
    for i in range(size):
        left: Any = 1.0
        for j in range(i):
            at = pairs.index((j, i))
            root[i][j] = left * np.tanh(points[..., at : at + 1])
            left = left / np.cosh(points[..., at : at + 1])
        root[i][i] = left
    return root


@dataclass(frozen=True, eq=False)
class Correlations(Transform):
    size: int

    def constrain(self, points: Array) -> Array:
        root = correlation_root(np.clip(points, -300, 300), self.size)
        pairs = combinations(range(self.size), 2)
        return np.concatenate([sum(root[i][k] * root[j][k] for k in range(j + 1)) for j, i in pairs], axis=-1)

    def unconstrain(self, values: Array) -> Array:
        first, second = np.transpose(list(combinations(range(self.size), 2)))
        matrices = np.tile(np.eye(self.size), (len(values), 1, 1))
        matrices[:, first, second] = matrices[:, second, first] = values
        try:
            root = np.linalg.cholesky(matrices)
        except np.linalg.LinAlgError:
            return np.full_like(values, np.nan)
        left = np.sqrt(np.cumsum(root[..., ::-1] ** 2, axis=-1)[..., ::-1])
        return np.arctanh(root[:, second, first] / left[:, second, first])


@dataclass(frozen=True)
class Lkj:
    """p(R) ∝ det(R)^(shape − 1), of Lewandowski, Kurowicka and Joe (2009)."""

    shape: float
    size: int

    tail = np.inf
    inverse_gamma = None

    @property
    def _powers(self) -> Array:
        """Of each 1 − partial²: from the determinant, then the Jacobians to partials and to θ."""
        earlier = np.array([j for j, _ in combinations(range(self.size), 2)])
        return (self.shape - 1) + (self.size - earlier - 2) / 2 + 1

    def log(self, points: Array) -> Array:
        remaining = np.arange(1, self.size)
        half = self.shape + (remaining - 1) / 2
        normaliser = remaining @ ((2 * half - 1) * np.log(2) + betaln(half, half))
        return 2 * (np.log(2) - np.logaddexp(points, -points)) @ self._powers - normaliser

    def gradient(self, points: Array) -> Array:
        return -2 * self._powers * np.tanh(points)

    def draw(self, rng: np.random.Generator) -> Array:
        return np.arctanh(np.clip(2 * rng.beta(self._powers, self._powers) - 1, -1 + 1e-15, 1 - 1e-15))


@dataclass(frozen=True)
class Covariance:
    start: int
    """Among the hyperparameters: one log sd for each column, and then each set's correlations."""
    sets: tuple[tuple[int, ...], ...]
    """Columns that are correlated with each other. Every column is in one set, and each set ascends."""

    @property
    def size(self) -> int:
        return sum(map(len, self.sets))

    def root(self, hyper: Any) -> Matrix:
        """Λ, lower triangular, with Λ Λᵀ the covariance."""
        root: Matrix = [[0.0] * self.size for _ in range(self.size)]
        at = self.start + self.size
        for columns in self.sets:
            pairs = len(columns) * (len(columns) - 1) // 2
            part = correlation_root(hyper[..., at : at + pairs], len(columns))
            at += pairs
            for i, row in enumerate(columns):
                sd = np.exp(hyper[..., self.start + row : self.start + row + 1])
                for j, column in enumerate(columns[: i + 1]):
                    root[row][column] = sd * part[i][j]
        return root

    def inverse_root(self, hyper: Any) -> Matrix:
        """Λ⁻¹, by forward substitution."""
        root = self.root(hyper)
        inverse: Matrix = [[0.0] * self.size for _ in range(self.size)]
        for columns in self.sets:
            for i, row in enumerate(columns):
                inverse[row][row] = 1 / root[row][row]
                for j, column in enumerate(columns[:i]):
                    known = sum(root[row][k] * inverse[k][column] for k in columns[j:i])
                    inverse[row][column] = -known / root[row][row]
        return inverse

    def precision(self, hyper: Any) -> Matrix:
        inverse = self.inverse_root(hyper)
        columns = range(self.size)
        return [[sum(row[i] * row[j] for row in inverse) for j in columns] for i in columns]

    def log_density(self, hyper: Array, effects: list[Array]) -> Array:
        """Of each group's effects, given as one array for each column."""
        total: Any = -self.size / 2 * np.log(2 * np.pi)
        for i, row in enumerate(self.inverse_root(hyper)):
            standard = sum(entry * effect for entry, effect in zip(row[: i + 1], effects, strict=False))
            total = total + np.log(row[i]) - np.square(standard) / 2
        return total


def as_array(matrix: Matrix) -> Array:
    """(…, size, size)."""
    entries = np.broadcast_arrays(*(np.atleast_1d(entry) for row in matrix for entry in row))
    return np.concatenate(entries, axis=-1).reshape(*entries[0].shape[:-1], len(matrix), len(matrix))
