"""Stacking weights (Yao, Vehtari, Simpson and Gelman, 2018): the w that maximise Σᵢ log Σₖ wₖ pₖ(yᵢ | y₋ᵢ).

They are ArviZ's. But it takes no frequency weights, and from about a thousand rows its optimiser can
stop far from the maximum without a word. So its answer is checked, and taken further if it falls short.
"""

import inspect

import numpy as np
from scipy.optimize import nnls

from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.second_process import in_either_process
from bayeslin.numerics.arrays import Array

_LEAST_LOG = -100.0
"""A density this far below a row's best is as good as zero, and a zero would stop the optimiser."""
_SLOPE = 1e-5
"""At the maximum, no model's weight can raise the average row's score at more than this rate."""
_TOTAL_SLOPE = 1e-3
"""Nor the total score at more than this, or similar models of many rows would pass with any weights."""
_EVEN_SHARE = 0.01
"""Of the weight from which the search goes on, so that every row has some density."""
_MOST_STEPS = 200
_STEP_SIZES = 0.5 ** np.arange(30)


def stacking_weights(pointwise: Array, counts: Array) -> Array:
    """From (models, rows) log predictive densities, and how many observations each row stands for."""
    # A row's own level does not change the weights, and a whole group's would underflow.
    logs = np.maximum(pointwise - pointwise.max(axis=0), _LEAST_LOG)
    densities, shares = np.exp(logs), counts / counts.sum()
    weights = in_either_process(_from_arviz, logs)
    slope = min(_SLOPE, _TOTAL_SLOPE / counts.sum())
    if _is_best(weights, densities, shares, slope):
        return weights
    weights = (1 - _EVEN_SHARE) * weights + _EVEN_SHARE / len(weights)
    for _ in range(_MOST_STEPS):
        before = weights
        weights = _newton_step(before, densities, shares)
        if np.array_equal(weights, before) or _is_best(weights, densities, shares, slope):
            break
    return weights


def _from_arviz(logs: Array) -> Array:
    with quiet_libraries():
        from arviz_stats import compare
        from arviz_stats.utils import ELPDData
        from xarray import DataArray

        known = {"se": 0.0, "p": 0.0, "n_samples": 0, "scale": "log", "warning": False, "good_k": 0.7}
        # ArviZ 0 must be told the kind, and ArviZ 1 not to round.
        kind = {"kind": "loo"} if "kind" in inspect.signature(ELPDData).parameters else {}
        unrounded = {} if kind else {"round_to": "none"}
        models = {
            str(number): ELPDData(
                **kind, **known, elpd=row.sum(), n_data_points=len(row), elpd_i=DataArray(row)
            )
            for number, row in enumerate(logs)
        }
        table = compare(models, method="stacking", **unrounded)
    weights = np.fmax(table["weight"][list(models)].to_numpy(float), np.finfo(float).tiny)
    return weights / weights.sum()


def _is_best(weights: Array, densities: Array, shares: Array, slope: float) -> bool:
    """The score is concave, so it is enough that no slope is positive."""
    return bool((densities @ (shares / (weights @ densities))).max() < 1 + slope)


def _newton_step(weights: Array, densities: Array, shares: Array) -> Array:
    """To second order log r is 1/2 − (r − 2)²/2, so the step is by non-negative least squares."""
    residuals = (densities / (weights @ densities) - 2) * np.sqrt(shares)
    rows = np.vstack([np.linalg.qr(residuals.T, "r"), np.ones(len(weights))])
    aim = nnls(rows, np.eye(len(rows))[-1])[0]
    score = np.log(weights @ densities) @ shares
    for size in _STEP_SIZES:
        moved = (1 - size) * weights + size * aim / aim.sum()
        if np.log(moved @ densities) @ shares > score:
            return moved
    return weights
