"""The observations of a user's PyMC model, as PyMC's own pointwise likelihood counts them."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.quiet import quiet_libraries
from bayeslin.grading.loo.units import Scores, Units
from bayeslin.models.foreign import ForeignModel, graphs
from bayeslin.numerics.arrays import Array

_MOST_HELD = 1 << 23
"""Points × observations. PyMC scores every observation at each call, so many are kept from one."""
_COMPILED: WeakKeyDictionary[ForeignModel, Any] = WeakKeyDictionary()


class Observations(Units):
    """Those of all the observed variables, flattened in the model's order."""

    smooth = False

    def __init__(self, model: ForeignModel, point: Array) -> None:
        """`point` is one at which the likelihood is defined."""
        if model not in _COMPILED:
            with quiet_libraries():
                _COMPILED[model] = _compile(model.model, len(point))
        self.function = _COMPILED[model]
        self.cost = len(self.function(np.ascontiguousarray(point, float)))
        if self.cost < 2:
            raise NotApplicable(
                "the model's data are one joint observation, which cannot be left out in parts"
            )
        self.counts = np.ones(self.cost)
        self._points: Array | None = None
        self._window = range(0)
        self._held = np.empty((0, 0))

    def scores(self, points: Array, units: Array) -> Scores:
        """The units ascend."""
        if points is not self._points or units[0] not in self._window or units[-1] not in self._window:
            stop = max(units[0] + _MOST_HELD // len(points), units[-1] + 1)
            self._hold(points, range(units[0], min(stop, self.cost)))
        return Scores.plain(self._held[:, units - self._window.start])

    def _hold(self, points: Array, window: range) -> None:
        self._points, self._window = points, window
        self._held = np.full((len(points), len(window)), np.nan)
        with quiet_libraries():
            for row, point in enumerate(np.ascontiguousarray(points, float)):
                with suppress(np.linalg.LinAlgError, ArithmeticError):
                    self._held[row] = self.function(point)[window.start : window.stop]


def _compile(model: Any, dimension: int) -> Any:
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.graph.replace import graph_replace

    if not model.observed_RVs:
        raise NotApplicable(
            "the model has no observed variable, and so no likelihood for a single observation"
        )
    if model.potentials:
        raise NotApplicable(
            f"the potential {model.potentials[0].name} may be part of the likelihood, and cannot be shared "
            "among the observations"
        )
    theta = pt.vector("theta", shape=(dimension,), dtype="float64")
    pieces = graphs.cut_from(theta, model, graphs.value_shapes(model))
    logs = graphs.lowered(graph_replace(model.logp(model.observed_RVs, sum=False), pieces, strict=False))
    joined = pt.concatenate([each.ravel() for each in logs])
    return pm.compile([theta], joined, on_unused_input="ignore", trust_input=True)
