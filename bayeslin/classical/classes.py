"""What the classifiers share."""

from collections.abc import Sequence

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array


def class_counts(design: Design) -> Array:
    """(n, classes): how many observations of each class a row stands for."""
    weights = np.ones(len(design.response)) if design.weights is None else design.weights
    if design.kind == "binary":
        events = weights * design.response
        return np.column_stack([design.counts - events, events])
    return weights[:, None] * (design.response[:, None] == np.arange(len(design.classes or ())))


def require_every_class(design: Design, method: str) -> Array:
    """The class counts, if no class is empty."""
    counts = class_counts(design)
    for name, seen in zip(design.classes or (), counts.sum(axis=0), strict=False):
        if not seen:
            raise InputError(
                f"{method} needs examples of every class, but no usable row of {design.response_name} "
                f"is {name}. Add such rows."
            )
    return counts


def input_columns(design: Design) -> Array:
    """Every column but the intercept."""
    return np.array([column for column in range(len(design.names)) if column != design.intercept], dtype=int)


def with_intercept(design: Design, intercept: Array | float, weights: Array) -> Array:
    """The intercept among the inputs' weights: in its column, or first if the formula has none."""
    return np.insert(weights, design.intercept or 0, intercept, axis=0)


def names_with_intercept(design: Design) -> tuple[str, ...]:
    return design.names if design.intercept is not None else ("Intercept", *design.names)


def names_by_class(names: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    """Names for a (columns, classes) array laid out class by class. Two classes share one contrast."""
    if len(classes) == 2:
        return tuple(names)
    return tuple(f"{name}[{label}]" for label in classes for name in names)
