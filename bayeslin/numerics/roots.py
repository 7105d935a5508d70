"""Square roots S of a positive definite matrix C = S Sᵀ. Vectors lie along the last axis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from bayeslin.numerics.arrays import Array, blocks


class CovarianceRoot(Protocol):
    @property
    def log_det(self) -> float:
        """ln |det S|."""

    def apply(self, z: Array) -> Array:
        """S z."""

    def apply_transpose(self, x: Array) -> Array:
        """Sᵀ x."""

    def whiten(self, x: Array) -> Array:
        """S⁻¹ x."""

    def variances(self, rows: Any) -> Array:
        """xᵀ C x for each row x of a dense or sparse matrix."""


@dataclass(frozen=True, eq=False)
class DenseRoot:
    """Any invertible (d, d) matrix S."""

    matrix: Array

    @cached_property
    def _inverse(self) -> Array:
        # Rows carry the coordinates' units; pivoting should not depend on those.
        lengths = np.linalg.norm(self.matrix, axis=1)
        return np.linalg.inv(self.matrix / lengths[:, None]) / lengths

    @cached_property
    def log_det(self) -> float:
        lengths = np.linalg.norm(self.matrix, axis=1)
        return float(np.linalg.slogdet(self.matrix / lengths[:, None])[1] + np.log(lengths).sum())

    def apply(self, z: Array) -> Array:
        return z @ self.matrix.T

    def apply_transpose(self, x: Array) -> Array:
        return x @ self.matrix

    def whiten(self, x: Array) -> Array:
        return x @ self._inverse.T

    def variances(self, rows: Any) -> Array:
        result = np.empty(rows.shape[0])
        for block in blocks(*rows.shape):
            turned = rows[block] @ self.matrix
            result[block] = np.einsum("ij,ij->i", turned, turned)
        return result


@dataclass(frozen=True, eq=False)
class LowRankRoot:
    """S = diag(s) (I + Q diag(e − 1) Qᵀ) for orthonormal Q (d, k): never a d × d array."""

    diagonal: Array
    span: Array
    """Q. Outside these columns, S is diagonal."""
    stretch: Array

    @property
    def log_det(self) -> float:
        return float(np.log(self.diagonal).sum() + np.log(self.stretch).sum())

    def apply(self, z: Array) -> Array:
        result = self._stretched(z, self.stretch)
        result *= self.diagonal
        return result

    def apply_transpose(self, x: Array) -> Array:
        return self._stretched(x * self.diagonal, self.stretch)

    def whiten(self, x: Array) -> Array:
        return self._stretched(x / self.diagonal, 1 / self.stretch)

    def variances(self, rows: Any) -> Array:
        if isinstance(rows, np.ndarray):
            return np.square(self.apply_transpose(rows)).sum(axis=1)
        inside = np.square(rows @ (self.span * self.diagonal[:, None]))
        outside = rows.power(2) @ self.diagonal**2 - inside.sum(axis=1)
        return np.maximum(outside, 0) + inside @ self.stretch**2

    def _stretched(self, z: Array, factors: Array) -> Array:
        result = ((z @ self.span) * (factors - 1)) @ self.span.T
        result += z
        return result


def multiply(root: CovarianceRoot, x: Array) -> Array:
    """C x."""
    return root.apply(root.apply_transpose(x))
