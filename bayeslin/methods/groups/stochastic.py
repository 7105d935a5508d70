"""ADVI and Pathfinder fit all the parameters at once. This parts the population from the effects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.parameters import Parameters
from bayeslin.models.model import Model
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.targets.groups.target import GroupedTarget

_MOST_EFFECTS = 3000


def with_effects(
    run: Callable[[Model, Settings], Fit], model: Model, target: GroupedTarget, settings: Settings
) -> Fit:
    if len(target.effect_names) > _MOST_EFFECTS:
        raise NotApplicable(f"it is limited here to {_MOST_EFFECTS:,} group effects")
    fit = run(model, settings)
    joint = fit.posterior
    parameters = target.joint.parameters
    (block,) = (each for each in parameters.blocks if each.role == "effect")
    alone = Parameters().then(Parameters((block,)))
    axes = np.arange(parameters.dimension)
    population, effects = (joint.on_axes(chosen) for chosen in (target.population_of(axes), axes[block.span]))
    summary = effects.summarise(alone, settings.rng("summary"), settings.levels)
    return replace(fit, posterior=GroupedPosterior(population, joint), effects=summary)
