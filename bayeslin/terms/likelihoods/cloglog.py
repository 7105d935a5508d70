"""The complementary log-log likelihood: P(y = 1) = 1 − exp(−exp(η))."""

from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods.likelihood import Binary

# exp(η) beyond these is too near 0 or infinity to matter, and would underflow or overflow.
_LOWEST, _HIGHEST = -40.0, 300.0


class ComplementaryLogLog(Binary):
    name = "cloglog"
    link = "cloglog"
    formula = "P(event) = 1 − exp(−exp(η))"

    def mean(self, eta: Array) -> Array:
        return -np.expm1(-np.exp(np.minimum(eta, _HIGHEST)))

    def pymc_log_odds(self, eta: Any) -> Any:
        import pymc as pm

        # The odds are exp(rate) − 1. Clipping keeps the branch not taken finite, for the gradient.
        rate = pm.math.exp(pm.math.minimum(eta, _HIGHEST))
        moderate = pm.math.clip(rate, np.exp(_LOWEST), 50.0)
        log_event = pm.math.switch(eta < _LOWEST, eta, pm.math.log1mexp(-moderate))
        return log_event + rate

    def landmark(self) -> tuple[float, float]:
        return 0.0, 0.5

    def log(self, a: Array) -> Array:
        rate = np.exp(np.clip(a, _LOWEST, _HIGHEST))
        return np.where(self.y == 1, np.log(-np.expm1(-rate)) + np.minimum(a - _LOWEST, 0), -rate)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        """With λ = exp(η): −λ twice for y = 0; r = λ / (exp(λ) − 1) and r (1 − λ − r) for y = 1."""
        rate = np.exp(np.clip(a, _LOWEST, _HIGHEST))
        ratio = rate * np.exp(-rate) / -np.expm1(-rate)
        second = np.where(rate < 1e-6, -rate / 2, ratio * (1 - rate - ratio))
        return self.log(a), np.where(self.y == 1, ratio, -rate), np.where(self.y == 1, second, -rate)
