"""The parameters that people read, as named blocks of the unconstrained coordinates θ.

θ is the latent variables u, which are coefficients and group effects, and then the hyperparameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array

Role = Literal["coefficient", "effect", "hyperparameter", "other"]
_MANY = 64


class Transform(ABC):
    """From a block of θ to its parameters. Both lie along the last axis."""

    matrix: Any = None
    """The sparse T, if each parameter is an increasing function of one entry of T θ."""

    @abstractmethod
    def constrain(self, points: Array) -> Array: ...

    def unconstrain(self, values: Array) -> Array:
        """The inverse. It is NaN where there is none, or where that is not known."""
        return np.full_like(values, np.nan)

    def of_normal(self, mean: Array, sd: Array, levels: Levels = LEVELS) -> Summary:
        """The parameters' summary when the entries of T θ are normal."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Linear(Transform):
    matrix: Any

    def constrain(self, points: Array) -> Array:
        if self._mixed is None:
            return (self.matrix @ points.T).T
        values = points.copy()
        values[..., self._mixed] = points @ self.matrix[self._mixed].toarray().T
        return values

    @cached_property
    def _mixed(self) -> Array | None:
        """If T is the identity but for one row, that row. A sparse product is slow for many wide points."""
        from scipy import sparse

        rows, columns = self.matrix.shape
        if rows != columns or rows < _MANY:
            return None
        mixed = np.unique(sparse.csr_array(self.matrix - sparse.eye_array(rows)).nonzero()[0])
        return mixed if len(mixed) < 2 else None

    def unconstrain(self, values: Array) -> Array:
        if self.matrix.shape[0] < self.matrix.shape[1]:
            return np.full((*values.shape[:-1], self.matrix.shape[1]), np.nan)
        # T's columns are independent, but a badly scaled input can put them nearly in line.
        q, r = np.linalg.qr(self.matrix.toarray())
        return np.linalg.solve(r, (values @ q).T).T

    def of_normal(self, mean: Array, sd: Array, levels: Levels = LEVELS) -> Summary:
        return Summary.exact(mean, sd, *(mean + np.outer(ndtri(levels), sd)))


class Positive(Transform):
    """One positive parameter, whose logarithm is in θ."""

    matrix = np.ones((1, 1))

    def constrain(self, points: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(points)

    def unconstrain(self, values: Array) -> Array:
        return np.log(np.where(values > 0, values, np.nan))

    def of_normal(self, mean: Array, sd: Array, levels: Levels = LEVELS) -> Summary:
        with np.errstate(over="ignore"):
            centre = np.exp(mean + sd**2 / 2)
            ends = np.exp(mean + np.outer(ndtri(levels), sd))
            return Summary.exact(centre, centre * np.sqrt(np.expm1(sd**2)), *ends)


@dataclass(frozen=True, eq=False)
class Curved(Transform):
    """Any other function. Summaries through it need draws."""

    function: Callable[[Array], Array]

    def constrain(self, points: Array) -> Array:
        return self.function(points)


@dataclass(frozen=True, eq=False)
class Block:
    variable: str
    """The name of the whole block, such as w or sigma."""
    names: tuple[str, ...]
    span: slice
    """Its place in θ."""
    transform: Transform
    role: Role
    shift: Array | None = None
    """A row r, if r · u is added to each of its parameters: the intercept moves an ordinal model's cuts."""

    def constrain(self, points: Array) -> Array:
        values = self.transform.constrain(points[..., self.span])
        return values if self.shift is None else values + points[..., : len(self.shift)] @ self.shift[:, None]


@dataclass(frozen=True, eq=False)
class Parameters:
    blocks: tuple[Block, ...] = ()
    dimension: int = 0
    """Of θ. A block may report more parameters than it has coordinates, if they are constrained."""

    def plus(
        self,
        variable: str,
        names: Sequence[str],
        size: int,
        transform: Transform,
        role: Role,
        shift: Array | None = None,
    ) -> "Parameters":
        """With one more block, of `size` coordinates, at the end."""
        span = slice(self.dimension, self.dimension + size)
        block = Block(variable, tuple(names), span, transform, role, shift)
        return Parameters((*self.blocks, block), self.dimension + size)

    def then(self, more: "Parameters") -> "Parameters":
        joined = self
        for block in more.blocks:
            size = block.span.stop - block.span.start
            joined = joined.plus(block.variable, block.names, size, block.transform, block.role, block.shift)
        return joined

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block.names)

    @cached_property
    def latent(self) -> "Parameters":
        """The blocks of u."""
        blocks = tuple(block for block in self.blocks if block.role != "hyperparameter")
        return Parameters().then(replace(self, blocks=blocks))

    @cached_property
    def hyper(self) -> "Parameters":
        """The hyperparameters' blocks, placed in a vector of their own, and so without any shift."""
        blocks = tuple(replace(block, shift=None) for block in self.blocks[len(self.latent.blocks) :])
        return Parameters().then(replace(self, blocks=blocks))

    def positions(self, role: Role) -> Array:
        """Where among `names` the parameters with this role stand."""
        return np.flatnonzero([block.role == role for block in self.blocks for _ in block.names])

    @cached_property
    def matrix(self) -> Any:
        """The sparse T of all the blocks together; None if one is curved."""
        from scipy import sparse

        parts = [block.transform.matrix for block in self.blocks]
        return None if any(part is None for part in parts) else sparse.csr_array(sparse.block_diag(parts))

    def constrain(self, points: Array) -> Array:
        """(m, dimension) → (m, parameters)."""
        if len(self.blocks) == 1:
            return self.blocks[0].constrain(points)
        return np.hstack([points[:, :0], *(block.constrain(points) for block in self.blocks)])

    def unconstrain(self, values: Array) -> Array | None:
        """The inverse, if it is known and every value is possible."""
        parts = zip(self.blocks, self.split(values), strict=True)
        points = np.hstack([block.transform.unconstrain(part) for block, part in parts])
        return points if np.isfinite(points).all() else None

    def split(self, values: Array) -> list[Array]:
        """From one entry for each parameter, along the last axis, to one array for each block."""
        ends = np.cumsum([len(block.names) for block in self.blocks])
        return np.split(values, ends[:-1], axis=-1)
