"""Stacking weights (Yao, Vehtari, Simpson and Gelman, 2018), from ArviZ."""

import inspect

import numpy as np

from bayeslin.core.quiet import quiet_libraries
from bayeslin.numerics.arrays import Array

_MOST_COPIES = 200_000
"""ArviZ takes no frequency weights, so rows are repeated, up to about this many in all."""
_LEAST_LOG = -100.0
"""A density this far below a row's best is as good as zero, and a zero would stop the optimiser."""


def stacking_weights(pointwise: Array, copies: Array) -> Array:
    """From (models, rows) log predictive densities, and how many observations each row stands for."""
    # A row's own level does not change the weights, and a whole group's would underflow.
    logs = np.maximum(pointwise - pointwise.max(axis=0), _LEAST_LOG)
    logs = np.repeat(logs, _whole(copies), axis=1)
    with quiet_libraries():
        from arviz_stats import compare
        from arviz_stats.utils import ELPDData
        from xarray import DataArray

        known = {"se": 0.0, "p": 0.0, "n_samples": 0, "scale": "log", "warning": False, "good_k": 0.7}
        # ArviZ 0 needs to be told the kind, and ArviZ 1 not to round.
        kind = {"kind": "loo"} if "kind" in inspect.signature(ELPDData).parameters else {}
        unrounded = {} if kind else {"round_to": "none"}
        models = {
            str(number): ELPDData(
                **kind, **known, elpd=row.sum(), n_data_points=len(row), elpd_i=DataArray(row)
            )
            for number, row in enumerate(logs)
        }
        table = compare(models, method="stacking", **unrounded)
    weights = np.maximum(table["weight"][list(models)].to_numpy(float), 0)
    return weights / weights.sum()


def _whole(copies: Array) -> Array:
    """Whole numbers in about the same proportions. Rounding the running sum keeps the errors from adding."""
    most = max(_MOST_COPIES, len(copies))
    if copies.sum() > most or (copies % 1).any():
        copies = copies * most / copies.sum()
    return np.diff(np.round(np.cumsum(copies)), prepend=0).astype(int)
