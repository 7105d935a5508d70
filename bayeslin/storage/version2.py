"""The records of a saved fit in format version 2: those of version 1, and those that group effects need.

As there, the tags and the stored names never change, and are tied to today's classes only here.
"""

from dataclasses import replace
from typing import Any

from scipy import sparse

from bayeslin.core.parameters import Parameters
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sparse import BlockRoot, Diagonal, EliminatedRoot, TriangularRoot
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.posteriors.mixture import Nearest, Scattered
from bayeslin.storage import version1
from bayeslin.storage.version1 import Record, plain
from bayeslin.targets.groups.covariance import Covariance
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.gaussian import GaussianNoise


def _read_groups(
    posterior: Any,
    coordinates: Any,
    family: str,
    known: tuple[tuple[str, float], ...],
    unknown: tuple[str, ...],
    tail: float,
    places: tuple[Diagonal, ...],
    covariances: tuple[Covariance, ...],
    group_parameters: int,
) -> GroupForecast:
    """Among the hyperparameters, the likelihood's `unknown` ones follow the `group_parameters`."""
    likelihood = {GaussianNoise.name: GaussianNoise(), **LIKELIHOODS}[family].with_unknown(unknown)
    values: dict[str, Any] = dict(known)
    free = Parameters(dimension=group_parameters).then(likelihood.free)
    likelihood = replace(likelihood, free=free, **values)
    return GroupForecast(posterior, coordinates, likelihood, tail, places=places, covariances=covariances)


def _write_groups(rule: GroupForecast) -> dict[str, Any] | None:
    likelihood = rule.likelihood
    if not likelihood.conjugate and likelihood.name not in version1.LINK_FAMILIES:
        return None
    unknown = likelihood.free.names
    own = ["sigma"] if likelihood.conjugate else likelihood.default_priors
    return {
        "posterior": rule.posterior,
        "coordinates": rule.coordinates,
        "family": likelihood.name,
        "known": tuple((name, getattr(likelihood, name)) for name in own if name not in unknown),
        "unknown": unknown,
        "tail": rule.tail,
        "places": rule.places,
        "covariances": rule.covariances,
        "group_parameters": likelihood.free.dimension - len(likelihood.hyper_axes),
    }


def _write_nearest(value: Nearest) -> dict[str, Any] | None:
    return None if value.follows else {"points": value.points, "gaussians": value.gaussians}


def _read_sparse(shape: tuple[int, int], values: Array, columns: Array, row_starts: Array) -> Any:
    matrix = sparse.csr_array((values, columns, row_starts), shape=shape)
    matrix.check_format()  # SciPy's products trust the indices.
    return matrix


def _write_sparse(matrix: Any) -> dict[str, Any]:
    return {
        "shape": matrix.shape,
        "values": matrix.data,
        "columns": matrix.indices,
        "row_starts": matrix.indptr,
    }


RECORDS = version1.RECORDS | {
    "group-forecast": Record(GroupForecast, _read_groups, _write_groups),
    "grouped-posterior": plain(GroupedPosterior, "population joint"),
    "effect-places": plain(Diagonal, "start", levels="count", columns="size"),
    "group-covariance": plain(Covariance, "start sets"),
    "nearest": Record(Nearest, plain(Nearest, "points gaussians").read, _write_nearest),
    "scattered": plain(Scattered, "points weights sample"),
    "block-scale": plain(BlockRoot, "", blocks="parts"),
    "triangular-scale": plain(TriangularRoot, "matrix"),
    "eliminated-scale": plain(EliminatedRoot, "start inner coupling rest"),
    "sparse-rows": Record(sparse.csr_array, _read_sparse, _write_sparse),
}
