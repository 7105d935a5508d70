"""Bayes' theorem for Gaussian variables (Bishop, section 2.3.3)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.core.errors import InputError
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import Curvature, NotPositiveDefinite, RowCurvature, cholesky
from bayeslin.numerics.roots import DenseRoot, multiply
from bayeslin.numerics.triangles import merge_triangles
from bayeslin.posteriors.gaussian import Gaussian


class LinearGaussian:
    """x ~ N(μ, Λ⁻¹) and y | x ~ N(Ax + b, L⁻¹), for μ (d,), A (n, d) and b (n,).

    A precision is a matrix, or a vector or number for a diagonal one. A zero on Λ's diagonal is a
    flat prior: the conditional may then still exist, though the joint and the marginal do not.
    """

    def __init__(
        self, mean: ArrayLike, precision: ArrayLike, A: ArrayLike, b: ArrayLike, noise_precision: ArrayLike
    ) -> None:
        self._mean, self._A = np.atleast_1d(_finite(mean, "mean")), np.atleast_2d(_finite(A, "A"))
        if self._mean.ndim != 1 or self._A.shape[1:] != self._mean.shape:
            raise InputError(
                f"A has shape {self._A.shape} and the mean {self._mean.shape}. "
                "Give A one row for each entry of y and one column for each entry of x."
            )
        rows, columns = self._A.shape
        self._b = _vector(b, rows, "b")
        self._prior_root = _root(precision, columns, "precision")
        self._noise_root = _root(noise_precision, rows, "noise_precision")

    def joint(self) -> Gaussian:
        """p(x, y): mean (μ, Aμ + b), and precision [[Λ + AᵀLA, −AᵀL], [−LA, L]]."""
        prior, noise = _covariance_root(self._prior_root), _covariance_root(self._noise_root)
        root = np.block([[prior, np.zeros(self._A.T.shape)], [self._A @ prior, noise]])
        return Gaussian(np.concatenate([self._mean, self._A @ self._mean + self._b]), DenseRoot(root))

    def marginal(self) -> Gaussian:
        """p(y) = N(Aμ + b, L⁻¹ + AΛ⁻¹Aᵀ)."""
        parts = np.hstack([self._A @ _covariance_root(self._prior_root), _covariance_root(self._noise_root)])
        return Gaussian(self._A @ self._mean + self._b, DenseRoot(merge_triangles([parts.T]).T))

    def conditional(self, y: ArrayLike) -> Gaussian:
        """p(x | y) = N(Σ(AᵀL(y − b) + Λμ), Σ), where Σ⁻¹ = Λ + AᵀLA."""
        rows = _times(self._noise_root, self._A)
        observed = _times(self._noise_root, _vector(y, len(rows), "y") - self._b)
        if self._prior_root.ndim == 1:
            diagonal = self._prior_root**2
        else:
            diagonal, rows = np.zeros_like(self._mean), np.vstack([rows, self._prior_root])
            observed = np.concatenate([observed, self._prior_root @ self._mean])
        try:
            return bayes_theorem(
                RowCurvature(diagonal, rows, np.ones(len(rows))),
                lambda x: (observed - rows @ x) @ rows + diagonal * (self._mean - x),
                self._mean,
            )
        except NotPositiveDefinite:
            raise InputError(
                "Neither the prior nor the data pins down some direction of x, so p(x | y) does not "
                "exist. Give the prior a positive precision."
            ) from None


def bayes_theorem(precision: Curvature, gradient: Callable[[Array], Array], start: Array) -> Gaussian:
    """p(x | y), from its precision Σ⁻¹ = Λ + AᵀLA and the gradient g(x) = AᵀL(y − Ax − b) + Λ(μ − x).

    The mean Σ(AᵀL(y − b) + Λμ) is x + Σ g(x), from any x. Repeating that step removes its rounding error.
    """
    root = precision.inverse_root()
    mean = start
    for _ in range(3):
        mean = mean + multiply(root, gradient(mean))
    return Gaussian(mean, root)


def _finite(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of numbers. Give a NumPy array or a list.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a missing or infinite value. Give finite numbers.")
    return array


def _vector(values: ArrayLike, size: int, name: str) -> Array:
    array = _finite(values, name)
    if array.shape not in ((), (size,)):
        raise InputError(f"{name} has shape {array.shape}. Give {size} numbers.")
    return np.broadcast_to(array, (size,))


def _root(precision: ArrayLike, size: int, name: str) -> Array:
    """U with UᵀU = precision; a vector stands for a diagonal U."""
    matrix = _finite(precision, name)
    if matrix.shape == (size, size) and np.count_nonzero(matrix) == np.count_nonzero(np.diag(matrix)):
        matrix = np.diag(matrix)
    if matrix.ndim < 2 and (matrix >= 0).all():
        return np.sqrt(_vector(matrix, size, name))
    try:
        return cholesky_of(matrix, size).T
    except NotPositiveDefinite:
        raise InputError(f"{name} must be a symmetric, positive definite {size} × {size} matrix.") from None


def cholesky_of(matrix: Array, size: int) -> Array:
    """The lower Cholesky factor of a user's matrix, which may be symmetric only to rounding."""
    if matrix.shape != (size, size) or not np.isfinite(matrix).all() or (np.diag(matrix) <= 0).any():
        raise NotPositiveDefinite
    units = np.sqrt(np.diag(matrix))
    if np.abs((matrix - matrix.T) / np.outer(units, units)).max() > 1e-6:
        raise NotPositiveDefinite
    return cholesky((matrix + matrix.T) / 2).T


def _covariance_root(root: Array) -> Array:
    if root.ndim == 2:
        return np.linalg.inv(root)
    if (root == 0).any():
        raise InputError("With a zero precision this distribution does not exist. Give a positive one.")
    return np.diag(1 / root)


def _times(root: Array, values: Array) -> Array:
    return root @ values if root.ndim == 2 else (root * values.T).T
