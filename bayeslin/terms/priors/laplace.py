"""The standard Laplace density exp(−|a|) / 2: the Lasso's prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf, erfcx, expit, log_ndtr

from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Laplace(Term):
    smooth = False
    bound_slope = 0.0

    def log(self, a: Array) -> Array:
        return -np.abs(a) - np.log(2)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        return self.log(a), -np.sign(a), np.zeros_like(a)

    def bound_precision(self, xi: Array) -> Array:
        """From |a| ≤ (a²/ξ + ξ) / 2."""
        return 1 / np.maximum(xi, 1e-150)

    def expected(self, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """E|a| is the mean of a folded normal."""
        density = np.exp(-(mean**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        balance = erf(mean / np.sqrt(2 * variance))
        return -2 * variance * density - mean * balance - np.log(2), -balance, -density

    def tilted(self, mean: Array, variance: Array, power: Array) -> tuple[Array, Array, Array]:
        """On each side of the kink the product is a truncated Gaussian."""
        sd = np.sqrt(variance)
        log_right, right, right_variance = _positive_side(mean, sd, power)
        log_left, left, left_variance = _positive_side(-mean, sd, power)
        share = expit(log_right - log_left)
        within = share * right_variance + (1 - share) * left_variance
        return (
            np.logaddexp(log_right, log_left) - power * np.log(2),
            share * right - (1 - share) * left,
            within + share * (1 - share) * (right + left) ** 2,
        )


def _positive_side(mean: Array, sd: Array, rate: Array) -> tuple[Array, Array, Array]:
    """The log mass, mean and variance of N(a | mean, sd²) exp(−rate a) on a > 0."""
    cut = rate * sd - mean / sd
    scaled_tail = erfcx(np.maximum(cut, -25) / np.sqrt(2))
    log_mass = np.where(
        cut > 0,
        np.log(scaled_tail / 2) - (mean / sd) ** 2 / 2,
        log_ndtr(-cut) + rate * (rate * sd**2 / 2 - mean),
    )
    hazard = np.sqrt(2 / np.pi) / scaled_tail
    # Far into the tail, hazard − cut cancels; Laplace's continued fraction for it does not.
    far, fraction = np.maximum(cut, 10), np.zeros_like(cut)
    for k in range(20, 1, -1):
        fraction = k / (far + fraction)
    excess = np.where(cut > 10, 1 / (far + fraction), hazard - cut)
    spread = np.where(cut > 10, excess * (fraction - excess), 1 - hazard * excess)
    return log_mass, sd * excess, sd**2 * spread
