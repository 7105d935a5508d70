"""The records of a saved fit in format version 3: those before, and likelihoods with their own parameters.

As there, the tags and the stored names never change, and are tied to today's classes only here.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from bayeslin.core.parameters import Parameters
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.posteriors.mixture import Nearest
from bayeslin.storage import version2
from bayeslin.storage.version1 import Record, plain
from bayeslin.terms.likelihoods import LIKELIHOODS, Likelihood

_VALUES = {
    "negative-binomial": ("dispersion",),
    "student": ("sigma", "nu"),
    "gamma": ("dispersion",),
    "beta": ("dispersion",),
    "ordinal": ("gaps", "anchor"),
}
"""For each family, the fields that are stored."""


def _read_likelihood(
    family: str, unknown: tuple[str, ...], group_parameters: int, **values: Any
) -> Likelihood:
    """Among the hyperparameters, its `unknown` ones follow the `group_parameters`."""
    likelihood = replace(LIKELIHOODS[family], **values)
    if not unknown:
        return likelihood
    free = Parameters(dimension=group_parameters).then(likelihood.with_unknown(unknown).free)
    return replace(likelihood, free=free)


def _write_likelihood(likelihood: Likelihood) -> dict[str, Any]:
    return {
        "unknown": tuple(block.variable for block in likelihood.free.blocks),
        "group_parameters": likelihood.free.dimension - len(likelihood.hyper_axes),
        **{name: getattr(likelihood, name) for name in _VALUES[likelihood.name]},
    }


RECORDS = version2.RECORDS | {
    "forecast": plain(LinearForecast, "posterior coordinates likelihood tail"),
    "forecast-with-groups": plain(GroupForecast, "posterior coordinates likelihood tail places covariances"),
    "nearest-with-slopes": plain(Nearest, "points gaussians follows"),
    **{
        family: Record(type(LIKELIHOODS[family]), partial(_read_likelihood, family), _write_likelihood)
        for family in _VALUES
    },
}
