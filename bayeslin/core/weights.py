"""Pareto-smoothed importance weights: ArviZ's, wrapped once, because its sign is a trap."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayeslin.numerics.arrays import Array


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
    from arviz_stats.base import array_stats

    ratios = np.where(np.isnan(log_ratios), -np.inf, log_ratios)
    if not np.isfinite(ratios.max()):
        return Smoothed(np.full(len(ratios), 1 / len(ratios)), np.inf)
    ratios = ratios - ratios.max()
    raw = np.exp(ratios - logsumexp(ratios))
    tail = np.sort(ratios)[-int(min(len(ratios) / 5, 3 * np.sqrt(len(ratios)))) - 1 :]
    if tail[0] > -1e-6:
        return Smoothed(raw, -np.inf)
    try:
        with np.errstate(all="ignore"):
            # psislw was written for LOO, where the log ratios are minus its argument.
            logs, khat = array_stats.psislw(-np.maximum(ratios, -700.0))
    except ValueError:
        return Smoothed(raw, np.inf)
    if not (np.isfinite(khat) and np.isfinite(logs).all()):
        return Smoothed(raw, np.inf)
    return Smoothed(np.exp(logs - logsumexp(logs)), float(khat))
