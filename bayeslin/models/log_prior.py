"""The prior's log density at draws, for scaling it by a power."""

from typing import Any, cast

import numpy as np

from bayeslin.core.parameters import Block
from bayeslin.models.glm import outcomes
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped
from bayeslin.targets.latent import as_latent

_STEP = 1e-5


@np.errstate(all="ignore")
def log_prior(model: DataModel, points: Array) -> Array:
    """(m,) at points θ. It is the density of the reported parameters, so it has no Jacobian to θ.

    With group effects it is that of the population parameters, as the effects' own distribution is a part
    of the model that the data inform.
    """
    if grouped := as_grouped(model.target):
        on_theta = grouped.prior.log_density(points) - outcomes(model.design)[3]
    elif as_latent(model.target):
        on_theta = _of_terms(model, points)
    else:
        return cast(Any, model.target).log_prior(points)
    blocks = [block for block in model.target.parameters.blocks if block.role == "hyperparameter"]
    return on_theta - sum(_log_jacobian(block, points[:, block.span]) for block in blocks)


def _of_terms(model: Any, points: Array) -> Array:
    target = model.target
    u, hyper = np.split(points, [target.latent_size], axis=1)
    factors, total = model.prior_factors(model.likelihood)
    for prior, block in zip(target.hyperpriors, target.parameters.hyper.blocks, strict=True):
        total = total + prior.log(hyper[:, block.span])
    if model.likelihood.conjugate and not target.hyper_size:
        # A prior may be scaled by a sigma that is known.
        hyper = np.full((len(points), 1), np.log(model.likelihood.sigma))
    return (
        np.zeros(len(points)) + total + sum(each.log(u, hyper) + each.log_constant(hyper) for each in factors)
    )


def _log_jacobian(block: Block, points: Array) -> Array:
    """By differences, as a block has few coordinates. With a shift, only its parameters' gaps are its own."""
    size = points.shape[1]
    jacobian = np.empty((len(points), size, size))
    for axis, step in enumerate(_STEP * np.eye(size)):
        change = block.transform.constrain(points + step) - block.transform.constrain(points - step)
        jacobian[:, axis] = change if block.shift is None else np.diff(change)
    return np.linalg.slogdet(jacobian / (2 * _STEP))[1]
