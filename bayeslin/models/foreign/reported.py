"""The parameters that people read: each variable's name, dimensions and labels."""

from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError

Axes = dict[str, list[Any]]
"""A variable's dimensions and their labels, as ArviZ would name them."""


def axes_of(model: Any, name: str, shape: tuple[int, ...]) -> Axes:
    axes: Axes = {}
    dims = model.named_vars_to_dims.get(name) or [None] * len(shape)
    for position, (dim, size) in enumerate(zip(dims, shape, strict=True)):
        labels = np.asarray(model.coords.get(dim) or range(size))
        if labels.ndim != 1 or labels.dtype.kind not in "iuf":
            labels = np.array([*map(str, model.coords[dim])])
        if len(labels) != size:
            raise InputError(
                f"{name} has {size:,} values along {dim}, but that coordinate has {len(labels):,} labels. "
                "Give it one label for each."
            )
        if repeated := _repeated(labels.tolist()):
            raise InputError(
                f"The coordinate {dim} repeats the label {repeated[0]!r}, so two values of {name} would "
                "have one name. Give each its own label."
            )
        axes[dim if dim and dim not in axes else f"{name}_dim_{position}"] = labels.tolist()
    return axes


def scalar_names(variables: dict[str, Axes]) -> tuple[str, ...]:
    names = [
        f"{variable}[{', '.join(map(str, cell))}]" if axes else variable
        for variable, axes in variables.items()
        for cell in product(*axes.values())
    ]
    if repeated := _repeated(names):
        raise InputError(f"Two parameters would both be called {repeated[0]}. Rename a variable or a label.")
    return tuple(names)


def _repeated(labels: list[Any]) -> list[Any]:
    return [label for label, count in Counter(labels).items() if count > 1]
