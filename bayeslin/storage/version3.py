"""The records of a saved fit in format version 3: those before, and likelihoods with their own parameters.

As there, the tags and the stored names never change, and are tied to today's classes only here.
"""

from dataclasses import fields, replace
from typing import Any

from bayeslin.classical.rules import PlugInRule
from bayeslin.core.errors import InputError
from bayeslin.core.parameters import Parameters
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.posteriors.mixture import Nearest
from bayeslin.storage import version2
from bayeslin.storage.version1 import Record, plain
from bayeslin.terms.likelihoods import LIKELIHOODS, Likelihood
from bayeslin.terms.likelihoods.gaussian import GaussianNoise


def _read_likelihood(
    family: str, unknown: tuple[str, ...], group_parameters: int, **values: Any
) -> Likelihood:
    """Among the hyperparameters, its `unknown` ones follow the `group_parameters`."""
    families = {GaussianNoise.name: GaussianNoise(), **LIKELIHOODS}
    if family not in families:
        raise InputError(f"The saved fit is of the family {family!r}, which is new. Upgrade bayeslin.")
    likelihood = replace(families[family], **values)
    if not unknown:
        return likelihood
    free = Parameters(dimension=group_parameters).then(likelihood.with_unknown(unknown).free)
    return replace(likelihood, free=free)


def _write_likelihood(likelihood: Likelihood) -> dict[str, Any]:
    """A family's own fields are stored under their names, which users see and which therefore stay."""
    own = [field.name for field in fields(likelihood)[len(fields(Likelihood)) :]]
    return {
        "family": likelihood.name,
        "unknown": tuple(block.variable for block in likelihood.free.blocks),
        "group_parameters": likelihood.free.dimension - len(likelihood.hyper_axes),
        **{name: getattr(likelihood, name) for name in own},
    }


RECORDS = version2.RECORDS | {
    "forecast": plain(LinearForecast, "posterior coordinates likelihood tail"),
    "forecast-with-groups": plain(GroupForecast, "posterior coordinates likelihood tail places covariances"),
    "nearest-with-slopes": plain(Nearest, "points gaussians follows"),
    "plug-in": plain(PlugInRule, "at_estimate around"),
    "likelihood": Record(Likelihood, _read_likelihood, _write_likelihood),
}
