"""The logistic likelihood: P(y = 1) = σ(η) = 1 / (1 + exp(−η))."""

from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sigmoid import log_sigmoid
from bayeslin.terms.likelihoods.likelihood import Binary


class Logistic(Binary):
    name = "logistic"
    link = "logit"
    formula = "P(event) = 1 / (1 + exp(−η))"

    @np.errstate(over="ignore")
    def mean(self, eta: Array) -> Array:
        """SciPy's expit is the same formula, at a quarter of the speed."""
        return 1 / (1 + np.exp(-eta))

    def pymc_log_odds(self, eta: Any) -> Any:
        return eta

    def log(self, a: Array) -> Array:
        return log_sigmoid((2 * self.y - 1) * a)

    def first_derivative(self, a: Array) -> Array:
        return self.bound_slope - np.tanh(a / 2) / 2

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        """The derivatives are t − y and −y(1 − y), in the lecture's letters."""
        sign, small = 2 * self.y - 1, np.exp(-np.abs(a))
        margin, large = sign * a, 1 / (1 + small)
        missed = np.maximum(small, margin <= 0) * large
        return np.minimum(margin, 0) - np.log1p(small), sign * missed, -small * large**2

    @property
    def bound_slope(self) -> Array:  # type: ignore[override]
        return self.y - 0.5

    def bound_precision(self, xi: Array) -> Array:
        """2λ(ξ) = tanh(ξ/2) / 2ξ: the bound of Jaakkola and Jordan (Bishop, section 10.6)."""
        xi = np.maximum(xi, 1e-8)
        return np.tanh(xi / 2) / (2 * xi)
