"""What ArviZ needs of a PyMC model at each draw: log likelihoods, log priors and replicated data."""

from typing import Any

import numpy as np

from bayeslin.core.quiet import quiet_libraries
from bayeslin.models.foreign import graphs
from bayeslin.models.foreign.target import ForeignTarget
from bayeslin.numerics.arrays import Array


def observed_values(model: Any) -> dict[str, Array]:
    with quiet_libraries():
        values = graphs.evaluated([model.rvs_to_values[each] for each in model.observed_RVs])
    return {each.name: value for each, value in zip(model.observed_RVs, values, strict=True)}


def log_densities(target: ForeignTarget, model: Any, variables: list[Any], points: Array) -> dict[str, Array]:
    """Of each of these variables, on its own scale and entry by entry, at (m, d) points."""
    with quiet_libraries():
        logs = target.evaluate(model.logp(variables, jacobian=False, sum=False), points)
    return {each.name: values for each, values in zip(variables, logs, strict=True)}


def replicates(
    target: ForeignTarget, model: Any, points: Array, rng: np.random.Generator
) -> dict[str, Array]:
    """Raises NotImplementedError if an observed variable has a density and no way to draw from it."""
    with quiet_libraries():
        drawn = target.replicate(points, rng)
    return {each.name: values for each, values in zip(model.observed_RVs, drawn, strict=True)}
