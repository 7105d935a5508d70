"""The refusals that several estimators share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.numerics.degeneracy import dependent_columns

_LARGEST = 1e150
"""The square of a number beyond this overflows, and that of one below its inverse vanishes."""


def number(value: Any, option: str, *, zero: bool = False) -> float:
    """`value` as a finite number above 0, or at least 0 if `zero`."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result) or result < 0 or (result == 0 and not zero):
        wanted = "of 0 or more" if zero else "above 0"
        raise InputError(f"{option} is {value!r}. Give a finite number {wanted}.")
    return result


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def listing(names: Sequence[str], columns: Iterable[int]) -> str:
    """The columns' names for a message, cut short if there are many."""
    chosen = [names[column] for column in columns]
    return ", ".join(chosen) if len(chosen) <= 12 else f"{', '.join(chosen[:10])} and {len(chosen) - 10} more"


def require_moderate(design: Design) -> None:
    columns = [*zip(design.names, design.matrix.T, strict=True), (design.response_name, design.response)]
    columns += [("the weights", design.counts)]
    if design.offset is not None:
        columns += [("the offset", np.maximum(np.abs(design.offset), 1))]
    for name, values in columns:
        largest = max(values.max(), -values.min())
        if largest > _LARGEST or 0 < largest < 1 / _LARGEST:
            raise InputError(
                f"The values of {name} are around {largest:.0e}, too extreme to compute with. "
                "Rescale it, or leave it out."
            )


def require_full_rank(design: Design, method: str, alternative: str) -> None:
    """Refuse a design in which different coefficients give the same fit."""
    count, width = design.matrix.shape
    if count < width:
        raise InputError(
            f"{method} has no unique estimate: with {width} columns and only {count} rows, the columns "
            f"are collinear. Use fewer columns, or {alternative}."
        )
    faults = [
        f"{listing(design.names, group)} " + ("are collinear" if len(group) > 1 else "is zero in every row")
        for group in dependent_columns(design.matrix)[:5]
    ]
    if faults:
        raise InputError(
            f"{method} has no unique estimate: {'; '.join(faults)}. "
            f"Drop the redundant columns from the formula, or {alternative}."
        )


def refuse_offset(design: Design, method: str, reason: str) -> None:
    if design.offset is not None:
        raise InputError(f"{method} takes no --offset: {reason}. Leave it out, or make it a predictor.")


def refuse_trials(design: Design, method: str) -> None:
    if design.trials is not None:
        raise InputError(
            f"{method} takes no --trials: it fits a measurement, not a number of events. Use --method irls."
        )
