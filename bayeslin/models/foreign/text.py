"""A PyMC model's distributions in words, with their numbers."""

from typing import Any

import numpy as np

from bayeslin.models.foreign import graphs
from bayeslin.numerics.arrays import Array

_MOST_SHOWN = 6
_HELD_AS_SCALE = {"GammaRV", "ExponentialRV"}
"""PyMC takes a rate for these and keeps its reciprocal, so their last parameter is labelled."""


def distribution_text(model: Any, variable: Any) -> str:
    op = graphs.operation(variable)
    arguments = [_argument(model, each) for each in graphs.parameters(variable)]
    if type(op).__name__ in _HELD_AS_SCALE:
        arguments[-1] = f"scale={arguments[-1]}"
    return f"{graphs.distribution_name(op)}({', '.join(arguments)})"


def named_parents(model: Any, variable: Any) -> list[str]:
    """The nearest of the model's variables and deterministics that it depends on."""
    named = [each for each in (*model.basic_RVs, *model.deterministics) if each is not variable]
    reached = set(graphs.upstream([variable], named))
    return [each.name for each in named if each in reached]


def _argument(model: Any, argument: Any) -> str:
    for each in (*model.basic_RVs, *model.deterministics):
        if graphs.source(each) is graphs.source(argument):
            return str(each.name)
    if graphs.is_random(argument):
        return distribution_text(model, argument)
    if any(map(graphs.is_random, graphs.upstream([argument]))):
        return f"f({', '.join(named_parents(model, argument))})"
    constant = graphs.source(argument)
    return _numbers(
        np.asarray(constant.data) if hasattr(constant, "data") else graphs.evaluated([constant])[0]
    )


def _numbers(values: Array) -> str:
    if values.dtype.kind not in "biuf" or not values.size:
        return "…"
    if values.min() == values.max():
        return f"{values.min():.4g}"
    if values.size <= _MOST_SHOWN and np.squeeze(values).ndim == 1:
        return f"[{', '.join(f'{value:.4g}' for value in values.ravel())}]"
    return f"{values.size:,} values from {values.min():.4g} to {values.max():.4g}"
