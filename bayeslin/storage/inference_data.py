"""One posterior with all that ArviZ needs: log likelihoods, the log prior, the data and its replicates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from bayeslin.core.fit import Fit, spaced_draws
from bayeslin.core.posterior import Posterior
from bayeslin.core.quiet import quiet_libraries
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.limits import check_memory
from bayeslin.models.foreign.target import ForeignTarget
from bayeslin.models.groups.forecast import with_effects
from bayeslin.models.model import Forecast, Model
from bayeslin.models.readable import free_name
from bayeslin.numerics.arrays import Array
from bayeslin.storage.observed import Steps, observed_in

DRAWS = 4000
"""By default, from a posterior that is not itself a set of draws."""
LEAST_DRAWS = 1000
MOST_CELLS = 25_000_000
"""Draws times observations in a group, unless the number of draws is given."""
MOST_STORED_CELLS = 4_000_000
"""The same in posteriors.nc, where each takes four bytes."""
_LEAST_WIDE_DRAWS = 200


@dataclass(eq=False)
class Groups:
    """ArviZ's groups, as data sets by name; and sentences on what is left out, or needs care."""

    sets: dict[str, Any] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)

    def for_arviz(self, marks: dict[str, Any]) -> Any:
        """InferenceData for ArviZ 0.x, which takes nothing else, and a DataTree for later ones."""
        import xarray as xr

        with quiet_libraries():
            import arviz

        if self.cautions:
            marks = marks | {"cautions": " ".join(self.cautions)}
        sets = self.sets | {"posterior": self.sets["posterior"].assign_attrs(marks)}
        tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=marks), **sets})
        return cast(Any, arviz).from_datatree(tree) if arviz.__version__.startswith("0.") else tree


@np.errstate(all="ignore")
def all_groups(model: Model, fit: Fit, draws: int | None, rng: np.random.Generator) -> Groups:
    """Unless `draws` is given, they are fewer where there are many observations."""
    observed = observed_in(model)
    affordable = MOST_CELLS // max(observed.count, 1)
    whole = draws is not None or affordable >= LEAST_DRAWS
    if draws is not None:
        what = f"The log likelihood and replicates of {observed.count:,} observations at {draws:,} draws"
        check_memory(16 * draws * observed.count, what, "Ask for fewer draws.")
    data = model.data_model
    width = model.target.dimension + (_count_effects(data.design.encoder) if data else 0)
    most = min(_most_draws(width), affordable) if whole else _most_draws(width)
    steps, points = _sample(fit.posterior, draws, most, rng)
    groups = Groups({"posterior": _posterior(model, fit.posterior, steps, points)})
    if fit.sampler_stats:
        stats = {name: values[:, steps.draws].ravel() for name, values in fit.sampler_stats.items()}
        groups.sets["sample_stats"] = steps.dataset({name: ((), each) for name, each in stats.items()})
    groups.sets["log_prior"] = observed.log_prior(steps, points)
    if whole:
        groups.sets |= observed.data() | observed.log_likelihood(steps, points)
        groups.sets |= observed.replicates(steps, points, rng)
        groups.cautions += observed.cautions
    else:
        groups.cautions.append(
            f"log_likelihood, observed_data and posterior_predictive are left out: with {observed.count:,} "
            f"observations, they would take {16 * LEAST_DRAWS * observed.count / 1e9:.2g} GB for "
            f"{LEAST_DRAWS:,} draws. Give draws=N to have them all the same."
        )
    return groups


def groups_for_loo(model: Model, fit: Fit) -> Groups:
    """Of Markov chains, for a file of bounded size. The draws keep their numbers if they are thinned."""
    observed = observed_in(model)
    affordable = MOST_STORED_CELLS // max(observed.count, 1)
    if affordable < LEAST_DRAWS:
        reason = (
            f"log_likelihood and observed_data are left out: there are {observed.count:,} observations, and "
            f"this file holds them for up to {MOST_STORED_CELLS // LEAST_DRAWS:,}. Use to_arviz() in Python."
        )
        return Groups({}, [reason])
    steps, points = _sample(fit.posterior, None, affordable, np.random.default_rng(0))
    logs = {name: each.astype(np.float32) for name, each in observed.log_likelihood(steps, points).items()}
    return Groups(observed.data() | logs, observed.cautions)


def posterior_of_rule(
    names: Sequence[str], encoder: Encoder, rule: Forecast, draws: int | None, rng: np.random.Generator
) -> Any:
    """For a fit that has no data."""
    width = len(names) + _count_effects(encoder)
    if draws is not None:
        check_memory(16 * draws * width, f"{draws:,} draws of {width:,} parameters", "Ask for fewer draws.")
    steps, points = _sample(rule.posterior, draws, _most_draws(width), rng)
    return _named(names, encoder, rule, steps, points)


def posterior_of_values(model: Model, values: Array) -> Any:
    """From (chains, draws, parameters) values of the reported parameters."""
    steps = Steps(len(values), np.arange(values.shape[1]))
    flat = np.concatenate(values)
    if model.data_model:
        return steps.dataset(_scalars(model.target.parameters.names, flat))
    return _foreign(cast(ForeignTarget, model.target), steps, flat)


def _count_effects(encoder: Encoder) -> int:
    return sum(len(group.levels) * len(group.columns) for group in encoder.groups)


def _most_draws(width: int) -> int:
    return max(MOST_CELLS // width, _LEAST_WIDE_DRAWS)


def _sample(
    posterior: Posterior, asked: int | None, most: int, rng: np.random.Generator
) -> tuple[Steps, Array]:
    """Equally weighted points θ, with any group effects. Chains are thinned, and never resampled."""
    joint = with_effects(posterior)
    chains = joint.as_chains()
    if chains is None:
        size = asked or min(DRAWS, most)
        return Steps(1, np.arange(size)), joint.draw(rng, size)
    count, length, _ = chains.shape
    kept = spaced_draws(length, max((asked or most) // count, 1))
    # NUTS keeps the group effects of only some of its draws.
    whole = posterior.as_chains()
    numbers = spaced_draws(whole.shape[1], length) if whole is not None and count > 1 else np.arange(length)
    return Steps(count, numbers[kept]), np.concatenate(chains[:, kept])


def _posterior(model: Model, posterior: Posterior, steps: Steps, points: Array) -> Any:
    parameters = model.target.parameters
    if data := model.data_model:
        return _named(parameters.names, data.design.encoder, data.rule(posterior), steps, points)
    return _foreign(cast(ForeignTarget, model.target), steps, parameters.constrain(points))


def _scalars(names: Sequence[str], values: Array) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for name, column in zip(names, values.T, strict=True):
        variables[free_name(name, variables)] = (), column
    return variables


def _named(names: Sequence[str], encoder: Encoder, rule: Forecast, steps: Steps, points: Array) -> Any:
    """A variable for each parameter, and one along the levels for each column of a group term."""
    start = len(encoder.names)
    population = np.delete(points, slice(start, start + _count_effects(encoder)), axis=1)
    variables = _scalars(names, rule.constrain(population))
    coords: dict[str, Any] = {}
    for group in encoder.groups:
        size = len(group.columns)
        stop = start + size * len(group.levels)
        dimension = free_name(group.factor, {*variables, *coords})
        coords[dimension] = list(group.levels)
        for at, column in enumerate(group.columns):
            name = free_name(f"{column} | {group.factor}", variables)
            variables[name] = (dimension,), points[:, start + at : stop : size]
        start = stop
    return steps.dataset(variables, coords)


def _foreign(target: ForeignTarget, steps: Steps, values: Array) -> Any:
    variables = {}
    coords: dict[str, Any] = {}
    for name, axes in target.axes.items():
        shape = [len(labels) for labels in axes.values()]
        own, values = np.split(values, [int(np.prod(shape))], axis=1)
        variables[free_name(name)] = tuple(map(free_name, axes)), own.reshape(len(own), *shape)
        coords |= {free_name(dimension): labels for dimension, labels in axes.items()}
    return steps.dataset(variables, coords)
