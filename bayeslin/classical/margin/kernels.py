"""Kernels, and the rules that predict with them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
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
class MarginRule(ABC):
    """score = b + Σ weightsⱼ basisⱼ(x)."""

    inputs: Array
    """Which of the design's columns are x: all but the intercept."""
    bias: float

    @abstractmethod
    def expansion(self) -> tuple[Callable[[Array], Array], Array]:
        """The basis, as a function of rows x, and its weights."""

    def named_weights(self, columns: Sequence[str]) -> dict[str, float] | None:
        """w, if it has explicit features, named from the design's columns."""
        return None

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        scores, _ = self.scores(matrix)
        return Predictions({"score": scores}, label=(scores > 0).astype(int))

    def scores(self, matrix: Array) -> tuple[Array, Array]:
        """Each row's score, and its error if each term is rounded independently."""
        basis, weights = self.expansion()
        scores = np.full(len(matrix), self.bias)
        squares = np.square(scores)
        for rows in blocks(len(matrix), len(weights)):
            values = basis(matrix[rows, self.inputs])
            scores[rows] += values @ weights
            terms = values * weights
            squares[rows] += np.einsum("ij,ij->i", terms, terms)
        return scores, np.finfo(float).eps * np.sqrt(squares)


@dataclass(frozen=True, eq=False)
class PolynomialMarginRule(MarginRule):
    """The basis is monomials. A linear boundary is the case of degree 1."""

    factors: Array
    """See `monomial_factors`."""
    weights: Array

    def expansion(self) -> tuple[Callable[[Array], Array], Array]:
        return partial(monomials, factors=self.factors), self.weights

    def named_weights(self, columns: Sequence[str]) -> dict[str, float]:
        names = [" * ".join(columns[self.inputs[k - 1]] for k in factors if k) for factors in self.factors]
        return dict(zip(names, self.weights.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class KernelMarginRule(MarginRule):
    """The basis is k(x, xₙ) at the support vectors, with weights aₙtₙ."""

    kernel: str | KernelFunction
    """A function can predict, but cannot be saved."""
    degree: int | None
    gamma: float | None
    support_vectors: Array
    signed_dual: Array

    def expansion(self) -> tuple[Callable[[Array], Array], Array]:
        kernel = kernel_function(self.kernel, self.degree, self.gamma)
        return lambda rows: kernel(rows, self.support_vectors), self.signed_dual
