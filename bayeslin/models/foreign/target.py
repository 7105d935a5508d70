"""A PyMC model's log density, as a function of one flat vector."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.target import Target
from bayeslin.models.foreign import graphs, refusals
from bayeslin.models.foreign.prior import VariablePrior
from bayeslin.models.foreign.reported import axes_of, scalar_names
from bayeslin.numerics.arrays import Array

_KINKED = {"LaplaceRV", "AsymmetricLaplaceRV"}


class ForeignTarget(Target):
    """θ is the model's unconstrained values, flattened in order; PyMC's log density has the Jacobian."""

    cost = 4000
    """Each point is a call from Python, however small the model."""

    def __init__(self, model: Any, reported: dict[str, Any], proper: bool) -> None:
        import pytensor.tensor as pt

        self._model = model
        self._initial = model.initial_point(random_seed=0)
        self._values = [model.rvs_to_values[variable] for variable in model.free_RVs]
        starts = [self._initial[value.name].ravel() for value in self._values]
        self.sizes = [len(start) for start in starts]
        self._places = [slice(*ends) for ends in pairwise(np.cumsum([0, *self.sizes]).tolist())]
        self._start = np.concatenate(starts).astype(float)
        self.dimension = len(self._start)
        self.proper = proper
        self.smooth = not _KINKED & {type(graphs.operation(each)).__name__ for each in model.free_RVs}

        natural = model.replace_rvs_by_values(list(reported.values()))
        examples = self._interpreted(natural)(self._start)
        self.axes = {
            name: axes_of(model, name, example.shape)
            for name, example in zip(reported, examples, strict=True)
        }
        names = scalar_names(self.axes)
        self.parameters = Parameters().plus("value", names, self.dimension, Curved(self._constrain), "other")
        self._both = self._compile(
            [refusals.log_joint(model)], lambda logp, theta: [logp[0], refusals.gradient(logp[0], theta)]
        )
        self._flat = self._compile(natural, lambda parts, _: [pt.concatenate([p.ravel() for p in parts])])
        if not np.isfinite(self.log_density(self._start[None])[0]):
            raise InputError("The model's log density is not finite at its initial point. Run model.debug().")

    def _compile(self, given: list[Any], outputs: Callable[..., list[Any]], mode: str | None = None) -> Any:
        """A function of θ. `outputs` takes the given graphs, rewritten in terms of θ, and θ itself."""
        import pytensor.tensor as pt
        from pymc.pytensorf import compile as compile_graph
        from pymc.pytensorf import rewrite_pregrad
        from pytensor.graph.replace import graph_replace

        theta = pt.vector("theta", shape=(self.dimension,), dtype="float64")
        pieces = {}
        for value, place in zip(self._values, self._places, strict=True):
            piece = theta[place].reshape(self._initial[value.name].shape).astype(value.dtype)
            pieces[value] = value.type.filter_variable(piece)
        replaced = graphs.lowered(graph_replace(given, pieces, strict=False))
        rewritten = [rewrite_pregrad(graph) for graph in replaced]
        function = compile_graph([theta], outputs(rewritten, theta), mode=mode, on_unused_input="ignore")
        function.trust_input = True
        return function

    def _interpreted(self, given: list[Any]) -> Any:
        return self._compile(given, lambda parts, _: parts, "FAST_COMPILE")

    def starts(self) -> list[Array]:
        """PyMC's own start often sits on a plane of symmetry, so some around it are tried too."""
        return [self._start, *(self._start + np.random.default_rng(0).uniform(-1, 1, (3, self.dimension)))]

    def prior_points(self, rng: np.random.Generator, size: int) -> Array:
        """Up to (size, dimension) points θ from the prior; those where the density is zero are dropped."""
        points = np.tile(self._start, (size, 1))
        with quiet_libraries(), np.errstate(all="ignore"):
            for place, prior in zip(self._places, self._priors, strict=True):
                points[:, place] = prior.draw(rng, points)
        return points[np.isfinite(self.log_density(points))] if size else points

    @cached_property
    def _priors(self) -> list[VariablePrior]:
        """PyMC lists each variable after its parents."""
        return [
            VariablePrior(self._model, variable, self._start[place], self._interpreted)
            for place, variable in zip(self._places, self._model.free_RVs, strict=True)
        ]

    def _log_density(self, points: Array) -> Array:
        return _at_each(self._both, 0, points, 1)[:, 0]

    def _gradient(self, points: Array) -> Array:
        return _at_each(self._both, 1, points, self.dimension)

    def _constrain(self, points: Array) -> Array:
        return _at_each(self._flat, 0, points, len(self.parameters.names))


def _at_each(function: Any, output: int, points: Array, width: int) -> Array:
    """One of the function's outputs at each point. It is NaN where, say, a Cholesky factor does not exist."""
    results = np.full((len(points), width), np.nan)
    with quiet_libraries(), np.errstate(all="ignore"):
        for row, point in enumerate(np.ascontiguousarray(points, float)):
            try:
                results[row] = function(point)[output]
            except (np.linalg.LinAlgError, ArithmeticError):
                continue
    return results
