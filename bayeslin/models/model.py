"""A model: a frozen description with its two writings, NumPy's and PyMC's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.core.posterior import Posterior
from bayeslin.core.predictions import Intervals, PredictionDraws, Predictions
from bayeslin.core.target import Target
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Writing:
    """A PyMC model, and how its unconstrained values follow from θ. Only bookkeeping joins the two."""

    model: Any
    layout: dict[str, Any]
    """For each free variable, the dense or sparse matrix that takes θ to its unconstrained value."""

    @property
    def matrix(self) -> Array:
        """From θ to all the values, flattened in the model's order."""
        return self.sparse_matrix.toarray()

    @property
    def sparse_matrix(self) -> Any:
        from scipy import sparse

        return sparse.vstack(
            [sparse.csr_array(self.layout[each.name]) for each in self.model.free_RVs], "csc"
        )

    def point(self, values: Array, shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
        """One θ as PyMC's dictionary of values."""
        names = {self.model.rvs_to_values[variable].name: variable.name for variable in self.model.free_RVs}
        return {value: (self.layout[name] @ values).reshape(shapes[value]) for value, name in names.items()}


class Model(ABC):
    generative = False
    """Whether it models the inputs too, so that its evidence is of inputs and response together."""

    @property
    def data_model(self) -> "DataModel | None":
        """Itself, if it is a model of a design."""
        return None

    @property
    @abstractmethod
    def family(self) -> str: ...

    @property
    @abstractmethod
    def target(self) -> Target:
        """The NumPy writing."""

    @abstractmethod
    def to_pymc(self) -> Writing:
        """The PyMC writing: PyMC's own distributions on the raw data. Imports PyMC."""

    @property
    @abstractmethod
    def likelihood_text(self) -> str: ...

    @property
    @abstractmethod
    def prior_text(self) -> dict[str, str]:
        """Each prior, in the data's units."""

    @property
    def notes(self) -> tuple[Note, ...]:
        return ()


class Forecast(Protocol):
    """A rule that averages over a posterior."""

    @property
    def posterior(self) -> Posterior: ...

    def predict(self, matrix: Array, offset: Array) -> Predictions: ...

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals: ...

    def draw_predictions(
        self, rng: np.random.Generator, size: int, matrix: Array, offset: Array
    ) -> PredictionDraws: ...

    def constrain(self, points: Array) -> Array:
        """The reported parameters at (m, dimension) points θ."""
        ...

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, Array | None]:
        """Class probabilities (n, classes) and None, or the regression function's (n,) mean and sd."""
        ...

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """(size, parameters) draws of the reported parameters."""
        ...


class DataModel(Model):
    """A model of a design, which can also predict, score rows and simulate."""

    design: Design
    independent_rows = True
    """Whether rows can be resampled or left out one by one."""

    @property
    def data_model(self) -> "DataModel":
        return self

    @property
    def single_predictor(self) -> tuple[Any, Any] | None:
        """Its likelihood and its priors' request, if group effects could be added to it."""
        return None

    @property
    def offset(self) -> Array:
        return np.zeros(len(self.design.response)) if self.design.offset is None else self.design.offset

    @abstractmethod
    def rule(self, posterior: Posterior) -> Forecast: ...

    @abstractmethod
    def log_likelihood(self, points: Array, rows: Array) -> Array:
        """(m, rows): the log density of each row's response, given the others and θ. Weights apart."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        """The design with new data, drawn at one θ."""

    @abstractmethod
    def draw_prior(self, rng: np.random.Generator) -> Array:
        """One θ."""


def observe(name: str, distribution: Any, data: Any, weights: Array | None) -> None:
    """Add data to the PyMC model being built. A frequency weight multiplies the row's log density."""
    import pymc as pm

    # As floats, since PyMC holds whole numbers in 32 bits, which counts in the billions overflow.
    data = container(f"{name}_data", data.astype(float)) if isinstance(data, np.ndarray) else data
    if weights is None:
        pm.modelcontext(None).register_rv(distribution, name, observed=data)
    else:
        pm.Potential(name, pm.math.sum(weights * pm.logp(distribution, data.astype(distribution.dtype))))


def container(name: str, data: Array) -> Any:
    """Observations held so that a compiled model can be given others of the same shape."""
    import pymc as pm

    return pm.Data(name, np.ascontiguousarray(data), shape=data.shape)
