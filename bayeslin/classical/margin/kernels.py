"""Kernels, and the rules that predict with them. The rules' fields are part of the saved format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import gammaln

from bayeslin.classical.records import KernelFunction
from bayeslin.core.errors import InputError
from bayeslin.core.predictions import Predictions
from bayeslin.numerics.arrays import Array, blocks

KERNELS = ("linear", "poly", "rbf")


def kernel_function(kernel: str | KernelFunction, degree: int | None, gamma: float | None) -> KernelFunction:
    """(1 + xᵀx′)ᵈ for "poly", exp(−γ‖x − x′‖²) for "rbf", or the user's function with its output checked."""
    if callable(kernel):
        return partial(_call_checked, kernel)
    if kernel == "poly":
        return partial(_polynomial, degree or 1)

    from scipy.spatial.distance import cdist

    # Differences are taken first: ‖x‖² + ‖x′‖² − 2xᵀx′ would lose them in a column of large numbers.
    return lambda left, right: np.exp(np.maximum(-(gamma or 0) * cdist(left, right, "sqeuclidean"), -300))


def _polynomial(degree: int, left: Array, right: Array) -> Array:
    base = 1 + left @ right.T
    power = base.copy()
    for _ in range(degree - 1):  # Many times quicker than `**`.
        power *= base
    return power


def _call_checked(kernel: KernelFunction, left: Array, right: Array) -> Array:
    remedy = "Give a function that takes (m, d) and (k, d) arrays of rows and returns (m, k) finite numbers."
    left, right = left.view(), right.view()
    left.flags.writeable = right.flags.writeable = False
    try:
        values = np.asarray(kernel(left, right), dtype=float)
    except Exception as error:
        raise InputError(f"The kernel raised {type(error).__name__}: {error}. {remedy}") from error
    if values.shape != (len(left), len(right)):
        raise InputError(
            f"The kernel gave shape {values.shape} for {len(left)} and {len(right)} rows. {remedy}"
        )
    if not np.isfinite(values).all():
        raise InputError(f"The kernel gave a value that is not finite. {remedy}")
    return values


def require_valid_kernel(kernel: KernelFunction, inputs: Array) -> None:
    """The program is convex only if the kernel matrix is positive semi-definite: try up to 500 rows."""
    sample = inputs[:: -(-len(inputs) // 500)]
    kernel(sample[:1], sample)
    gram = kernel(sample, sample)
    slack = 1e-7 * np.abs(gram).max()
    if np.abs(gram - gram.T).max() > slack or np.linalg.eigvalsh(gram)[0] < -slack * len(gram) ** 0.5:
        raise InputError(
            "The kernel's matrix is not symmetric and positive semi-definite on these rows, so it is not "
            "an inner product and defines no margin. Give a valid kernel."
        )


def monomial_factors(width: int, degree: int) -> Array:
    """(monomials, degree): each monomial's factors as columns of (1, x). The constant is left out."""
    return np.array(list(combinations_with_replacement(range(width + 1), degree))[1:])


def monomials(inputs: Array, factors: Array) -> Array:
    padded = np.column_stack([np.ones(len(inputs)), inputs])
    products = padded[:, factors[:, 0]]
    for columns in factors.T[1:]:
        products *= padded[:, columns]
    return products


def monomial_scales(factors: Array) -> Array:
    """Roots of the multinomial coefficients: scaled monomials have inner product (1 + xᵀx′)ᵈ − 1."""
    repeats = np.tril(factors[:, :, None] == factors[:, None, :]).sum(axis=2)
    return np.exp((gammaln(factors.shape[1] + 1) - np.log(repeats).sum(axis=1)) / 2)


@dataclass(frozen=True, eq=False)
class PolynomialMarginRule:
    """score = b + Σ wⱼ monomialⱼ(x). A linear boundary is the case of degree 1."""

    inputs: Array
    """Which of the design's columns are x: all but the intercept."""
    factors: Array
    """See `monomial_factors`."""
    weights: Array
    bias: float

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        return _predictions(self.scores(matrix)[0])

    def scores(self, matrix: Array) -> tuple[Array, Array]:
        """Each row's score, and the size of its rounding error."""
        basis = partial(monomials, factors=self.factors)
        return _expansion(basis, matrix[:, self.inputs], self.weights, self.bias)


@dataclass(frozen=True, eq=False)
class KernelMarginRule:
    """score = b + Σ aₙtₙ k(x, xₙ) over the support vectors."""

    inputs: Array
    kernel: str | KernelFunction
    """A function can predict, but cannot be saved."""
    degree: int | None
    gamma: float | None
    support_vectors: Array
    signed_dual: Array
    bias: float

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        return _predictions(self.scores(matrix)[0])

    def scores(self, matrix: Array) -> tuple[Array, Array]:
        """Each row's score, and the size of its rounding error."""
        kernel = kernel_function(self.kernel, self.degree, self.gamma)
        return _expansion(
            lambda rows: kernel(rows, self.support_vectors),
            matrix[:, self.inputs],
            self.signed_dual,
            self.bias,
        )


def _expansion(
    basis: Callable[[Array], Array], inputs: Array, weights: Array, bias: float
) -> tuple[Array, Array]:
    """b + Σ weightsⱼ basisⱼ(x) in bounded memory, and its error if each term is rounded independently."""
    scores = np.full(len(inputs), bias)
    squares = np.full(len(inputs), np.square(bias))
    for rows in blocks(len(inputs), len(weights)):
        values = basis(inputs[rows])
        scores[rows] += values @ weights
        terms = values * weights
        squares[rows] += np.einsum("ij,ij->i", terms, terms)
    return scores, np.finfo(float).eps * np.sqrt(squares)


def _predictions(scores: Array) -> Predictions:
    return Predictions({"score": scores}, label=(scores > 0).astype(int))
