"""A user's own PyMC model as a target. Here there is one writing, so NUTS checks only the methods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np

from bayeslin.core.chart import CurvedChart
from bayeslin.core.errors import InputError
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.target import Target
from bayeslin.models.foreign.prior import VariablePrior
from bayeslin.models.model import Model, Writing
from bayeslin.numerics.arrays import Array

Centred = dict[str, tuple[Array, list[str]]]
"""For an intercept measured at the predictors' means: those means, and their coefficients' variables."""


class ForeignTarget(Target):
    """θ is the model's unconstrained values, flattened in order; PyMC's log density has the Jacobian."""

    cost = 4000
    """Each point is a call from Python, however small the model."""

    def __init__(self, model: Any, centred: Centred) -> None:
        import pytensor.tensor as pt

        self._model, self._initial = model, model.initial_point(random_seed=0)
        values = [model.rvs_to_values[variable] for variable in model.free_RVs]
        self.sizes = [self._initial[value.name].size for value in values]
        self._start = np.concatenate([self._initial[value.name].ravel() for value in values]).astype(float)
        self.dimension, self._values = len(self._start), values
        reported = [_uncentred(model, variable, centred) for variable in model.free_RVs]
        natural = model.replace_rvs_by_values(reported)
        flat = self._compile(lambda parts, _: [pt.concatenate([part.ravel() for part in parts])], natural)
        natural_shapes = self._compile(
            lambda parts, _: [part.shape for part in parts], natural, "FAST_COMPILE"
        )(self._start)
        self.axes = {
            v.name: _axes(model, v.name, shape)
            for v, shape in zip(model.free_RVs, natural_shapes, strict=True)
        }
        names = tuple(name for variable, axes in self.axes.items() for name in _names(variable, axes))
        self.chart = CurvedChart(names, lambda points: np.array([flat(point)[0] for point in _each(points)]))
        self._both = self._compile(lambda logp, theta: [logp[0], pt.grad(logp[0], theta)], [model.logp()])
        kinds = {type(variable.owner.op).__name__ for variable in model.free_RVs}
        self.proper = not kinds & {"FlatRV", "HalfFlatRV"}
        self.smooth = not kinds & {"LaplaceRV", "AsymmetricLaplaceRV"}
        if not np.isfinite(self.log_density(self._start[None])[0]):
            raise InputError("The model's log density is not finite at its initial point. Run model.debug().")

    def _compile(self, outputs: Callable[..., list[Any]], graphs: list[Any], mode: str | None = None) -> Any:
        import pytensor.tensor as pt
        from pymc.pytensorf import compile as compile_graph
        from pymc.pytensorf import rewrite_pregrad
        from pytensor.graph.replace import graph_replace

        theta = pt.vector("theta", shape=(self.dimension,), dtype="float64")
        parts = zip(self._values, np.cumsum([0, *self.sizes]), self.sizes, strict=False)
        pieces = {
            value: value.type.filter_variable(theta[at : at + size].reshape(self._initial[value.name].shape))
            for value, at, size in parts
        }
        replaced = [rewrite_pregrad(graph) for graph in graph_replace(graphs, pieces, strict=False)]
        function = compile_graph([theta], outputs(replaced, theta), mode=mode, on_unused_input="ignore")
        function.trust_input = True
        return function

    def starts(self) -> list[Array]:
        """PyMC's own start often sits on a plane of symmetry, so some around it are tried too."""
        return [self._start, *(self._start + np.random.default_rng(0).uniform(-1, 1, (3, self.dimension)))]

    def prior_points(self, rng: np.random.Generator, size: int) -> Array:
        """Up to (size, dimension) points θ from the prior; those where the density is zero are dropped."""
        points = np.tile(self._start, (size, 1))
        with quiet_libraries(), np.errstate(all="ignore"):
            for place, prior in self._priors:
                points[:, place] = prior.draw(rng, points)
        return points[np.isfinite(self.log_density(points))]

    @cached_property
    def _priors(self) -> list[tuple[slice, VariablePrior]]:
        """PyMC lists each variable after its parents."""

        def interpreted(graphs: list[Any]) -> Any:
            return self._compile(lambda parts, _: parts, graphs, "FAST_COMPILE")

        places = [slice(*ends) for ends in pairwise(np.cumsum([0, *self.sizes]))]
        return [
            (place, VariablePrior(self._model, variable, self._start[place], interpreted))
            for place, variable in zip(places, self._model.free_RVs, strict=True)
        ]

    def _log_density(self, points: Array) -> Array:
        return np.array([float(self._both(point)[0]) for point in _each(points)])

    def _gradient(self, points: Array) -> Array:
        return np.array([np.array(self._both(point)[1]) for point in _each(points)])


def _bambi_centring(given: Any) -> Centred:
    """Bambi samples a centred intercept and reports the raw one, under the same name."""
    centred = {}
    for part in given.backend.distributional_components.values():
        terms = part.component
        if given.center_predictors and terms.intercept_term and terms.common_terms:
            intercept, *slopes = (
                t.alias or t.name for t in (terms.intercept_term, *terms.common_terms.values())
            )
            centred[intercept] = part.design_matrix_without_intercept.mean(axis=0), slopes
    return centred


def _uncentred(model: Any, variable: Any, centred: Centred) -> Any:
    import pytensor.tensor as pt

    if variable.name not in centred:
        return variable
    means, slopes = centred[variable.name]
    stacked = pt.concatenate([model[name].reshape((-1, variable.size)) for name in slopes])
    return variable - pt.dot(means, stacked).reshape(variable.shape, ndim=variable.ndim)


def _axes(model: Any, name: str, shape: Array) -> dict[str, list[Any]]:
    """A variable's dimensions and their labels, as ArviZ would name them."""
    axes: dict[str, list[Any]] = {}
    dims = model.named_vars_to_dims.get(name) or [None] * len(shape)
    for position, (dim, size) in enumerate(zip(dims, shape, strict=True)):
        labels = np.asarray(model.coords.get(dim) or range(size))
        labels = (
            labels
            if labels.ndim == 1 and labels.dtype.kind in "iuf"
            else np.array([*map(str, model.coords[dim])])
        )
        axes[dim if dim and dim not in axes else f"{name}_dim_{position}"] = labels.tolist()
    return axes


def _names(variable: str, axes: dict[str, list[Any]]) -> list[str]:
    return (
        [f"{variable}[{', '.join(map(str, cell))}]" for cell in product(*axes.values())]
        if axes
        else [variable]
    )


def _each(points: Array) -> Array:
    return np.ascontiguousarray(points, float)


@dataclass(frozen=True, eq=False)
class ForeignModel(Model):
    model: Any
    centred: Centred

    family = "pymc"

    @classmethod
    def of(cls, given: Any) -> "ForeignModel":
        """From a PyMC model, or a Bambi model, which holds one."""
        import pymc as pm

        centred: Centred = {}
        if type(given).__module__.partition(".")[0] == "bambi":
            if given.backend is None:
                given.build()
            given, centred = given.backend.model, _bambi_centring(given)
        if not isinstance(given, pm.Model):
            raise InputError(
                f"Cannot grade a {type(given).__name__}. Give a formula and data, or a PyMC model."
            )
        if not given.free_RVs:
            raise InputError("The PyMC model has no free parameters. Give some variable a prior.")
        if discrete := [v.name for v in given.free_RVs if not v.dtype.startswith("float")]:
            raise InputError(
                f"The model has discrete parameters ({', '.join(discrete)}), which have no gradient, so "
                "neither "
                "Laplace nor NUTS applies. Sum them out, as with pm.Mixture or pymc_extras.marginalize."
            )
        return cls(given, centred)

    @cached_property
    def target(self) -> ForeignTarget:
        with quiet_libraries():
            return ForeignTarget(self.model, self.centred)

    def to_pymc(self) -> Writing:
        parts = np.split(np.eye(self.target.dimension), np.cumsum(self.target.sizes)[:-1])
        return Writing(self.model, {v.name: part for v, part in zip(self.model.free_RVs, parts, strict=True)})

    @property
    def likelihood_text(self) -> str:
        parts = [f"{variable.name} ~ {_distribution(variable)}" for variable in self.model.observed_RVs]
        return (
            "; ".join(parts + [f"the potential {p.name}" for p in self.model.potentials]) or "no observations"
        )

    @property
    def prior_text(self) -> dict[str, str]:
        where = dict.fromkeys(self.centred, " with the predictors at their means")
        return {v.name: _distribution(v) + where.get(v.name, "") for v in self.model.free_RVs}


def _distribution(variable: Any) -> str:
    from pymc.printing import str_for_dist

    return str_for_dist(variable).partition(" ~ ")[2]
