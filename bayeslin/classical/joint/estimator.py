"""From a model whose likelihood has parameters of its own to estimates, standard errors and a rule."""

from collections.abc import Callable

import numpy as np

from bayeslin.classical.checks import require_full_rank
from bayeslin.classical.joint.limits import Summit, highest, unbounded
from bayeslin.classical.joint.surface import Surface
from bayeslin.classical.records import Estimate
from bayeslin.classical.rules import PlugInRule
from bayeslin.classical.separation import require_overlap
from bayeslin.core.errors import ComputationError
from bayeslin.core.parameters import Parameters
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import DenseRoot
from bayeslin.numerics.triangles import inverse_triangle, merge_triangles, triangle
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, Nearest, Scattered

_EXACT_FIT = 1e-12
"""Residuals this small beside the fitted values are rounding."""
_STEP = 1e-3
"""In standard errors."""


def joint_estimate(model: GeneralisedLinear, method: str, progress: Callable[[str], None]) -> Estimate:
    """Standard errors come from the observed information of all the parameters. The priors are not used."""
    design, likelihood = model.design, model.likelihood
    require_full_rank(design, method, "use --method auto")
    require_overlap(design, likelihood, method)
    predictor = model.predictor(slice(None))
    frame = inverse_triangle(triangle(design.counts, predictor[:]))
    surface = Surface(
        likelihood.observing(design.response), predictor[:] @ frame, model.offset, design.counts
    )
    guesses = model.guesses()
    if not likelihood.discrete:
        v, residuals = surface.least_squares(guesses[0])
        if np.abs(residuals).max() <= _EXACT_FIT * np.abs(surface.rows @ v + model.offset).max():
            raise unbounded(method, likelihood.free.names[0])
    best, notes = highest(surface.summits(guesses, progress), likelihood, method)
    if not best.converged or best.root is None:
        raise ComputationError(
            f"{method} did not converge: the data do not settle every parameter, or an offset or a row is "
            "extreme. Use --method auto."
        )
    size = surface.size
    point = np.append(frame @ best.point[:size], best.point[size:])
    root = np.vstack([frame @ best.root[:size], best.root[size:]])
    parameters = model.parameters
    estimate, se = reported(parameters, point, root)
    put_limits(best, likelihood.free.names, parameters.names, estimate, se)
    details = {
        "log_likelihood": best.value,
        "aic": 2 * (len(point) - best.value),
        "iterations": best.iterations,
    }
    hyper = point[None, size:]
    coefficients = Gaussian(point[:size], DenseRoot(merge_triangles([root[:size].T]).T))
    held = Mixture(Scattered.of_nodes(hyper, np.ones(1)), Nearest(hyper, (coefficients,)))
    around = Gaussian(point, DenseRoot(root)) if likelihood.classifies else held
    posteriors = Draws.unweighted(point[None]), around
    rule = PlugInRule(*(LinearForecast(each, model.priors.coordinates, likelihood) for each in posteriors))
    return Estimate(parameters.names, estimate, se, details, rule, tuple(notes))


def reported(parameters: Parameters, point: Array, root: Array) -> tuple[Array, Array]:
    """The parameters that people read, and their standard errors by the delta method."""
    above, below = (parameters.constrain(point + side * _STEP * root.T) for side in (1, -1))
    return parameters.constrain(point[None])[0], np.linalg.norm(above - below, axis=0) / (2 * _STEP)


def put_limits(
    summit: Summit, own: tuple[str, ...], names: tuple[str, ...], estimate: Array, se: Array
) -> None:
    """In place, give each parameter that was held far out its limit, and no standard error."""
    for axis, limit in summit.limits.items():
        estimate[names.index(own[axis])] = limit
        se[names.index(own[axis])] = np.nan
