"""Whether chains can be trusted, by ArviZ's diagnostics (Vehtari and others, 2021)."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from bayeslin.numerics.arrays import Array

LEAST_ESS = 400
MOST_RHAT = 1.01
LEAST_BFMI = 0.3
"""With no divergences, these three are what it takes to be trusted."""


def diagnose(values: Array, stats: dict[str, Array]) -> dict[str, Any]:
    """The worst over (parameters, chains, draws)."""
    from arviz_stats.base import array_stats

    _, chains, draws = values.shape
    rhat, bulk = np.transpose(_by_ranks(values))
    tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95))
    return {
        "rhat_max": float(np.nan_to_num(rhat, nan=np.inf, posinf=np.inf).max()),
        "ess_min": float(np.nan_to_num(bulk, nan=1).min()),
        "ess_tail_min": float(np.nan_to_num(tail, nan=1).min()),
        "divergences": int(stats["diverging"].sum()),
        "bfmi_min": float(array_stats.bfmi(stats["energy"]).min()),
        "chains": chains,
        "draws": chains * draws,
    }


def doubts_of(found: dict[str, Any]) -> tuple[str, ...]:
    ess = min(found["ess_min"], found["ess_tail_min"])
    faults = {
        f"{found['divergences']:,} of its transitions diverged": found["divergences"] > 0,
        f"R-hat is {found['rhat_max']:.3f}, not below {MOST_RHAT}": not found["rhat_max"] < MOST_RHAT,
        f"the ESS is {ess:,.0f}, below {LEAST_ESS}": ess < LEAST_ESS,
        f"E-BFMI is {found['bfmi_min']:.2f}, not above {LEAST_BFMI}": not found["bfmi_min"] > LEAST_BFMI,
    }
    return tuple(fault for fault, present in faults.items() if present)


def _by_ranks(values: Array) -> list[tuple[float, float]]:
    """Each one's rank-normalised R-hat and bulk ESS. ArviZ is given the scores, as it is slow to rank."""
    from arviz_stats.base import array_stats

    half = values.shape[2] // 2
    count = 2 * half * values.shape[1]
    # Blom's score for each whole or half rank.
    table = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    found = []
    for each in values:
        each = np.hstack([each[:, :half], each[:, -half:]])
        if np.isnan(each).any():
            found.append((np.nan, np.nan))
            continue
        scores = table[_doubled_ranks(each)]
        folded = table[_doubled_ranks(np.abs(each - np.median(each)))]
        rhat = np.max(array_stats.rhat(np.stack([scores, folded]), method="split"))
        found.append((rhat, array_stats.ess(scores, method="mean")))
    return found


def _doubled_ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    order = np.argsort(values, axis=None)
    ordered = values.ravel()[order]
    bounds = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    ranks = np.empty(values.size, int)
    ranks[order] = np.repeat(bounds[:-1] + bounds[1:] + 1, np.diff(bounds))
    return ranks.reshape(values.shape)
