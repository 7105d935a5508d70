"""Pareto-smoothed importance weights, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.pareto import smooth_each


@dataclass(frozen=True, eq=False)
class Smoothed:
    weights: Array
    """They sum to one."""
    khat: float
    """The shape of the ratios' tail: −inf if they are constant, inf if one takes everything."""

    @property
    def ess(self) -> float:
        return float(1 / np.square(self.weights).sum())

    @property
    def usable(self) -> bool:
        return self.khat < khat_limit(len(self.weights))


def khat_limit(draws: int) -> float:
    """The largest k-hat at which this many draws give a reliable estimate (Vehtari et al., 2024)."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def smooth(log_ratios: Array) -> Smoothed:
    """Weights from (m,) values of log p − log q."""
    ratios = np.where(np.isnan(log_ratios), -np.inf, log_ratios)
    if not np.isfinite(ratios.max()):
        return Smoothed(np.full(len(ratios), 1 / len(ratios)), np.inf)
    ratios = ratios - ratios.max()
    raw = np.exp(ratios - logsumexp(ratios))
    tail = np.sort(ratios)[-int(min(len(ratios) / 5, 3 * np.sqrt(len(ratios)))) - 1 :]
    if tail[0] > -1e-6:
        return Smoothed(raw, -np.inf)
    (weights,), (khat,) = smooth_each(np.maximum(ratios, -700.0)[None])
    if not (np.isfinite(khat) and np.isfinite(weights).all()):
        return Smoothed(raw, np.inf)
    return Smoothed(weights, float(khat))
