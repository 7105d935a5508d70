"""Draws to ArviZ's data trees, and other tools' trees to draws."""

import io
import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.summary import STATISTICS
from bayeslin.grading.comparison import SCHEMA, Comparison, Entry, effect_names
from bayeslin.models.foreign.target import ForeignTarget
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.storage.inference_data import Groups, groups_for_loo

_LEAST_DRAWS = 20


def entry_tree(entry: Entry, comparison: Comparison) -> Any:
    """A tree with `posterior`; from NUTS, `sample_stats`; and the summaries of any `group_effects`."""
    import xarray as xr

    chains, draws, _ = entry.draws.shape
    steps = {"chain": np.arange(chains), "draw": np.arange(draws)}
    variables, coords = _variables(entry.draws, comparison.model)
    groups = {"posterior": xr.Dataset(variables, steps | coords, marks_of(entry, comparison))}
    if entry.fit and entry.fit.sampler_stats:
        stats = {name: (("chain", "draw"), values) for name, values in entry.fit.sampler_stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, steps)
    if entry.effects:
        columns = {name: ("effect", row) for name, row in zip(STATISTICS, entry.effects.values, strict=True)}
        labels = {"effect": list(comparison.effect_names)}
        groups["group_effects"] = xr.Dataset(columns, labels, marks_of(entry, comparison))
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=_reference_marks(comparison)), **groups})


def warning_of(entry: Entry, comparison: Comparison) -> str | None:
    """Why these draws should not be used, if there is a reason apart from their grade."""
    if entry is comparison.reference and not comparison.trusted:
        reasons = "; ".join(comparison.doubts)
        return f"These draws are from a reference ({entry.name}) that is not trusted: {reasons}."
    if entry.fit and not entry.fit.converged:
        return f"These draws are from {entry.name}, which did not converge."
    return None


def _reference_marks(comparison: Comparison) -> dict[str, Any]:
    """netCDF's attributes are text or numbers, so true and false are 1 and 0."""
    marks = {"reference": comparison.reference.name, "reference_trusted": int(comparison.trusted)}
    if not comparison.trusted:
        marks["reference_doubts"] = "; ".join(comparison.doubts)
    return marks


def marks_of(entry: Entry, comparison: Comparison) -> dict[str, Any]:
    """Each group carries its own, as it is often taken out of its tree."""
    marks = {"method": entry.name} | _reference_marks(comparison)
    if entry is comparison.reference:
        marks["trusted"] = int(comparison.trusted)
    else:
        grade = comparison.methods[entry.name].grade
        marks["verdict"] = grade.verdict
        marks["borderline"] = int(grade.borderline)
        if of_groups := comparison.methods[entry.name].group_grade:
            marks["group_verdict"] = of_groups.verdict
            marks["group_borderline"] = int(of_groups.borderline)
    if entry.fit:
        marks["converged"] = int(entry.fit.converged)
    if warning := warning_of(entry, comparison):
        marks["warning"] = warning
    return marks


def posteriors_file(comparison: Comparison) -> bytes:
    """A netCDF file with the reference as `posterior`, and each method as `posterior_<name>`.

    Summaries of group effects stand beside them, as `group_effects` and `group_effects_<name>`. So do the
    reference's `log_likelihood` and the `observed_data`, or else the attribute `cautions` says why not.

    Written directly: xarray's writer first imports Dask's scheduler, which takes longer than writing.
    """
    import h5netcdf
    import h5py

    groups = dict(entry_tree(comparison.reference, comparison).children)
    fit = comparison.reference.fit
    for_loo = groups_for_loo(comparison.model, fit) if fit else Groups()
    groups |= for_loo.sets
    for name, method in comparison.methods.items():
        suffix = _safe(name).replace("-", "_")
        if f"posterior_{suffix}" in groups:
            suffix += "_"
        for kind, data in entry_tree(method, comparison).children.items():
            if kind != "sample_stats":
                groups[f"{kind}_{suffix}"] = data
    # HDF5 crashes the process when a disk fills under it, so it writes to memory.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs.update({"format_version": SCHEMA, "seed": str(comparison.seed)})
        file.attrs.update(_reference_marks(comparison))
        if for_loo.cautions:
            file.attrs["cautions"] = " ".join(for_loo.cautions)
        for name, data in groups.items():
            stored = file.create_group(name)
            stored.dimensions = dict(data.sizes)
            stored.attrs.update(data.attrs)
            for key, variable in data.variables.items():
                values, kind = variable.to_numpy(), variable.dtype.kind
                dtype = h5py.string_dtype() if kind in "OUT" else np.int8 if kind == "b" else values.dtype
                made = stored.create_variable(key, variable.dims, dtype, data=values.astype(dtype))
                made.attrs.update({"dtype": "bool"} if kind == "b" else variable.attrs)
    return content.getvalue()


def _variables(draws: Array, model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    axes_of = _own_axes(model)
    if model.data_model:
        # A formula's names go in a coordinate, as a variable's name may not hold every character.
        first, *others = model.target.parameters.blocks
        axes_of = {first.variable: {"parameter": list(first.names)}}
        for block in others:
            axes_of |= {name: {} for name in (block.names if len(block.names) > 1 else [block.variable])}
    variables = {}
    coords: dict[str, Any] = {}
    for name, axes in axes_of.items():
        shape = [len(labels) for labels in axes.values()]
        own, draws = np.split(draws, [math.prod(shape)], axis=2)
        variables[_safe(name)] = ("chain", "draw", *map(_safe, axes)), own.reshape(*own.shape[:2], *shape)
        coords |= {_safe(dim): labels for dim, labels in axes.items()}
    return variables, coords


def _own_axes(model: Model) -> dict[str, dict[str, list[Any]]]:
    """The labels along each dimension of each of a PyMC model's variables."""
    return {} if model.data_model else cast(ForeignTarget, model.target).axes


def _safe(name: str) -> str:
    return name.replace("/", "∕")


def read_draws(label: str, given: Any, model: Model) -> Array:
    """(chains, draws, parameters) from a tree, a data set, a data frame or {name: draws}.

    If there are draws of the group effects, they follow the population parameters.
    """
    columns, names = _columns(label, given, model), model.target.parameters.names
    if any(_safe(name) in columns for name in effect_names(model)):
        names += effect_names(model)
    if missing := [name for name in names if _safe(name) not in columns]:
        raise InputError(
            f"The approximation {label!r} has no draws of {', '.join(missing[:8])}. It has "
            f"{', '.join(list(columns)[:8]) or 'none'}. "
            "Name its variables or coordinates as the model's parameters."
        )
    chosen = [columns[_safe(name)] for name in names]
    if len({column.shape for column in chosen}) > 1 or chosen[0].shape[1] < _LEAST_DRAWS:
        raise InputError(
            f"The approximation {label!r} needs equally many draws of each parameter, at least "
            f"{_LEAST_DRAWS} a chain."
        )
    draws = np.stack(chosen, axis=-1).astype(float)
    if not np.isfinite(draws).all():
        raise InputError(f"The approximation {label!r} has missing or infinite draws. Remove them.")
    return draws


def _columns(label: str, given: Any, model: Model) -> dict[str, Array]:
    """Every scalar in it, under each name that it might go by."""
    given = given["posterior"] if hasattr(given, "keys") and "posterior" in given else given
    if not hasattr(given, "data_vars"):
        if not isinstance(given, Mapping) and not hasattr(given, "columns"):
            raise InputError(
                f"The approximation {label!r} is a {type(given).__name__}. "
                "Give an ArviZ DataTree with a posterior group."
            )
        arrays = {_safe(str(name)): np.atleast_2d(np.asarray(given[name])) for name in given}
        return {name: array for name, array in arrays.items() if array.ndim == 2}
    columns: dict[str, Array] = {}
    fallback: dict[str, Array] = {}
    wanted = {_safe(name) for name in (*model.target.parameters.names, *effect_names(model))}
    own = {_safe(name): axes for name, axes in _own_axes(model).items()}
    for name, variable in given.data_vars.items():
        if "draw" not in variable.dims:
            continue
        if "chain" not in variable.dims:
            variable = variable.expand_dims("chain")
        axes = own.get(name, {})
        # Dimensions are matched by name, as Bambi puts them in another order than its model has.
        dims = [_safe(dim) for dim in axes]
        named = set(dims) == set(variable.dims) - {"chain", "draw"}
        variable = variable.transpose("chain", "draw", *(dims if named else [...]))
        values = variable.to_numpy()
        labels = [variable[dim].to_numpy().tolist() for dim in variable.dims[2:]]
        if [len(axis) for axis in axes.values()] == list(values.shape[2:]):
            labels = [
                _matched(theirs, ours, labelled=named and dim in variable.coords)
                for dim, theirs, ours in zip(variable.dims[2:], labels, axes.values(), strict=True)
            ]
        for index in np.ndindex(values.shape[2:]):
            cell = _safe(", ".join(str(axis[i]) for axis, i in zip(labels, index, strict=True)))
            columns[f"{name}[{cell}]" if index else str(name)] = values[:, :, *index]
            if cell in wanted:
                fallback.setdefault(cell, values[:, :, *index])
    return fallback | columns


def _matched(theirs: list[Any], ours: list[Any], labelled: bool) -> list[Any]:
    """Text is matched by label, and so are the model's own numbers. Other numbers only count positions."""
    if isinstance(theirs[0], str):
        return theirs
    if labelled and set(theirs) == set(ours):
        return [ours[ours.index(label)] for label in theirs]
    return ours
