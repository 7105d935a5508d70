"""A PyMC model's log density, as a function of one flat vector."""

from collections.abc import Callable
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.target import Target
from bayeslin.models.foreign import graphs, refusals
from bayeslin.models.foreign.prior import draw_from_prior, drawing, new_draw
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
        initial = model.initial_point(random_seed=0)
        self._shapes = {name: value.shape for name, value in initial.items()}
        starts = [initial[value.name].ravel() for value in model.value_vars]
        ends = pairwise(accumulate(map(len, starts), initial=0))
        self.places = dict(zip(model.free_RVs, starmap(slice, ends), strict=True))
        self._start = np.concatenate(starts).astype(float)
        self.dimension = len(self._start)
        self._theta = pt.vector("theta", shape=(self.dimension,), dtype="float64")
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
        (log_joint,) = self._in_theta([refusals.log_joint(model)])
        self._both = self._compile([log_joint, refusals.gradient(log_joint, self._theta)])
        self._flat = self._compile([pt.concatenate([part.ravel() for part in self._in_theta(natural)])])
        if not np.isfinite(self.log_density(self._start[None])[0]):
            raise InputError("The model's log density is not finite at its initial point. Run model.debug().")

    def _in_theta(self, given: list[Any]) -> list[Any]:
        """Graphs of the model's unconstrained values, rewritten in terms of θ."""
        from pymc.pytensorf import rewrite_pregrad
        from pytensor.graph.replace import graph_replace

        pieces = graphs.cut_from(self._theta, self._model, self._shapes)
        return [
            rewrite_pregrad(graph) for graph in graphs.lowered(graph_replace(given, pieces, strict=False))
        ]

    def _compile(self, outputs: list[Any], mode: str | None = None) -> Any:
        import pymc as pm

        return pm.compile([self._theta], outputs, mode=mode, on_unused_input="ignore", trust_input=True)

    def _interpreted(self, given: list[Any]) -> Any:
        return self._compile(self._in_theta(given), "FAST_COMPILE")

    def evaluate(self, given: list[Any], points: Array) -> list[Array]:
        """Graphs of the model's unconstrained values at (m, dimension) points. Each gains a first axis."""
        return _stacked(self._compile(self._in_theta(given)), points)

    def replicate(self, points: Array, rng: np.random.Generator) -> list[Array]:
        """A new value of each observed variable at each point."""
        draws = [new_draw(variable) for variable in self._model.observed_RVs]
        return _stacked(drawing(self._model, draws, self._interpreted, rng), points)

    def starts(self) -> list[Array]:
        """PyMC's own start often sits on a plane of symmetry, so some around it are tried too."""
        return [self._start, *(self._start + np.random.default_rng(0).uniform(-1, 1, (3, self.dimension)))]

    def prior_points(self, rng: np.random.Generator, size: int) -> Array:
        """Up to (size, dimension) points θ from the prior; those where the density is zero are dropped."""
        points = np.tile(self._start, (size, 1))
        with quiet_libraries(), np.errstate(all="ignore"):
            # PyMC lists each variable after its parents.
            for variable, place in self.places.items():
                points[:, place] = draw_from_prior(
                    self._model, variable, self._interpreted, points, place, rng
                )
        return points[np.isfinite(self.log_density(points))] if size else points

    def _in_blocks(self, function: Callable[[Array], Array], points: Array) -> Array:
        """Points go one at a time anyway, and quieting the libraries for a block costs as much as several."""
        return function(points)

    def _log_density(self, points: Array) -> Array:
        return _at_each(self._both, 0, points, 1)[:, 0]

    def _gradient(self, points: Array) -> Array:
        return _at_each(self._both, 1, points, self.dimension)

    def _constrain(self, points: Array) -> Array:
        return _at_each(self._flat, 0, points, len(self.parameters.names))


def _stacked(function: Any, points: Array) -> list[Array]:
    each = [[np.array(part) for part in function(point)] for point in np.ascontiguousarray(points, float)]
    return [np.stack(parts) for parts in zip(*each, strict=True)]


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
