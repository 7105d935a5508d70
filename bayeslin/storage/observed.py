"""ArviZ's groups that need the model and its data, for a formula and for a user's PyMC model."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from bayeslin.models import observations
from bayeslin.models.foreign import ForeignModel, pointwise
from bayeslin.models.log_prior import log_prior
from bayeslin.models.model import DataModel, Model
from bayeslin.models.readable import free_name
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

_DISCRETE_KINDS = ("binary", "count", "classes", "ordered")


@dataclass(frozen=True, eq=False)
class Steps:
    """Which draws of which chains some points are. The chains lie one after another."""

    chains: int
    draws: Array

    def dataset(self, variables: dict[str, tuple[tuple[str, ...], Array]], coords: Any = None) -> Any:
        """Each variable is its own dimensions, and values whose first axis is the points."""
        import xarray as xr

        shaped = {
            name: (("chain", "draw", *dims), values.reshape(self.chains, len(self.draws), *values.shape[1:]))
            for name, (dims, values) in variables.items()
        }
        return xr.Dataset(shaped, {"chain": np.arange(self.chains), "draw": self.draws} | (coords or {}))


class Observed(ABC):
    """Methods that return a dictionary give groups by name. One that cannot be had adds to `cautions`."""

    count: int
    """Of the observations."""
    cautions: list[str]

    @abstractmethod
    def data(self) -> dict[str, Any]: ...

    @abstractmethod
    def log_prior(self, steps: Steps, points: Array) -> Any: ...

    @abstractmethod
    def log_likelihood(self, steps: Steps, points: Array) -> dict[str, Any]: ...

    @abstractmethod
    def replicates(self, steps: Steps, points: Array, rng: np.random.Generator) -> dict[str, Any]: ...


def observed_in(model: Model) -> Observed:
    return _OfFormula(model.data_model) if model.data_model else _OfPymc(cast(ForeignModel, model))


class _OfFormula(Observed):
    def __init__(self, model: DataModel) -> None:
        design = model.design
        self.model = model
        self.count = observations.count_observations(design)
        self.cautions = []
        self.name = free_name(design.response_name)
        self.dtype = np.int64 if design.kind in _DISCRETE_KINDS else float

    @cached_property
    def _each(self) -> DataModel:
        return observations.by_observation(self.model)

    @cached_property
    def _coords(self) -> dict[str, Array]:
        """Rows go by their places in the table. Copies of a weighted row cannot, as labels must differ."""
        if self.count == len(self.model.design.rows):
            return {free_name("row", [self.name]): self.model.design.rows}
        return {free_name("observation", [self.name]): np.arange(self.count)}

    def data(self) -> dict[str, Any]:
        import xarray as xr

        design = self._each.design
        dims = tuple(self._coords)
        labels = {"classes": json.dumps(design.classes)} if design.classes and design.trials is None else {}
        response = {self.name: (dims, design.response.astype(self.dtype), labels)}
        groups = {"observed_data": xr.Dataset(response, self._coords)}
        known = {"trials": design.trials, "weight": design.weights}
        if self.count != len(self.model.design.rows):
            known["row"] = design.rows
        if constant := {name: (dims, values) for name, values in known.items() if values is not None}:
            groups["constant_data"] = xr.Dataset(constant, self._coords)
        return groups

    def log_prior(self, steps: Steps, points: Array) -> Any:
        grouped = as_grouped(self.model.target)
        logs = log_prior(self.model, grouped.population_of(points) if grouped else points)
        return steps.dataset({"parameters": ((), logs)})

    def log_likelihood(self, steps: Steps, points: Array) -> dict[str, Any]:
        if observations.has_fractional_weights(self.model.design):
            self.cautions.append(
                "log_likelihood is left out: some weights are not whole numbers, and ArviZ would count every "
                "row once. The `loo` of check and compare allows for them."
            )
            return {}
        if not self._each.independent_rows:
            self.cautions.append(
                "The noise is correlated, so log_likelihood is of each row given all the others. That is "
                "right for LOO, but its sum is not the likelihood, so power-scaling the likelihood is wrong."
            )
        logs = observations.log_likelihoods(self._each, points)
        return {"log_likelihood": self._by_row(steps, logs)}

    def replicates(self, steps: Steps, points: Array, rng: np.random.Generator) -> dict[str, Any]:
        responses = observations.replicates(self._each, points, rng)
        return {"posterior_predictive": self._by_row(steps, responses.astype(self.dtype, copy=False))}

    def _by_row(self, steps: Steps, values: Array) -> Any:
        return steps.dataset({self.name: (tuple(self._coords), values)}, self._coords)


class _OfPymc(Observed):
    def __init__(self, foreign: ForeignModel) -> None:
        self.model = foreign.model
        self.target = foreign.target
        self.values = pointwise.observed_values(self.model)
        self.count = sum(each.size for each in self.values.values())
        self.cautions = []
        if not self.values:
            self.cautions.append("The model has no observed variable, so there is no log_likelihood.")
        if names := ", ".join(each.name for each in self.model.potentials):
            self.cautions.append(
                f"The model's potentials ({names}) are in neither log_likelihood nor log_prior."
            )

    def data(self) -> dict[str, Any]:
        import xarray as xr

        return {"observed_data": xr.Dataset(*self._labelled(self.values, 0))} if self.values else {}

    def log_prior(self, steps: Steps, points: Array) -> Any:
        logs = pointwise.log_densities(self.target, self.model, self.model.free_RVs, points)
        return steps.dataset(*self._labelled(logs, 1))

    def log_likelihood(self, steps: Steps, points: Array) -> dict[str, Any]:
        if not self.values:
            return {}
        logs = pointwise.log_densities(self.target, self.model, self.model.observed_RVs, points)
        return {"log_likelihood": steps.dataset(*self._labelled(logs, 1))}

    def replicates(self, steps: Steps, points: Array, rng: np.random.Generator) -> dict[str, Any]:
        if not self.values:
            return {}
        try:
            drawn = pointwise.replicates(self.target, self.model, points, rng)
        except NotImplementedError:
            self.cautions.append("posterior_predictive is left out: PyMC cannot draw from the likelihood.")
            return {}
        return {"posterior_predictive": steps.dataset(*self._labelled(drawn, 1))}

    def _labelled(self, arrays: dict[str, Array], leading: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Variables and coordinates. A multivariate density lacks its variable's last dimensions."""
        variables = {}
        coords = {}
        for name, values in arrays.items():
            given = self.model.named_vars_to_dims.get(name) or ()
            dims: list[str] = []
            for at, size in enumerate(values.shape[leading:]):
                dim = given[at] if at < len(given) else None
                labels = np.asarray(self.model.coords.get(dim) or range(size))
                if dim is None or free_name(dim) in dims or len(labels) != size:
                    dim = f"{name}_dim_{at}"
                dims.append(free_name(dim))
                coords[dims[-1]] = labels if labels.shape == (size,) else np.arange(size)
                if coords[dims[-1]].dtype.kind not in "iufU":
                    coords[dims[-1]] = labels.astype(str)
            variables[free_name(name)] = tuple(dims), values
        return variables, coords
