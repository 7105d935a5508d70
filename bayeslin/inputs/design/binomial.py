"""A response that counts events in trials, or gives their share of the trials."""

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.spelling import number_label, quote
from bayeslin.numerics.arrays import Array

_WHOLE_TO_WITHIN = 1e-3
"""As in R's binomial family."""
_SINGLE_PRECISION = 1e-7


def check_counts(
    values: Array,
    scope: Scope,
    what: str,
    remedy: str = "Correct the value, or choose another column or family.",
) -> Array:
    if (wrong := (values < 0) | (values != np.round(values))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{what} must hold counts (whole numbers, none negative), but is {number_label(values[row])} at "
            f"{scope.place(row)}. {remedy}"
        )
    return values


def are_proportions(values: Array) -> bool:
    """Nothing but 0 and 1 is read as counts."""
    return bool(values.min() >= 0 and values.max() <= 1 and (values % 1).any())


def events_of_counts(values: Array, trials: Array, name: str, scope: Scope) -> Array:
    check_counts(values, scope, f"With --trials, the response {quote(name)}")
    if (excess := values > trials).any():
        row = int(excess.argmax())
        raise InputError(
            f"{quote(name)} is {values[row]:g} at {scope.place(row)}, more than its "
            f"{trials[row]:g} trials. --trials must name the total, successes and failures together."
        )
    return np.array(values)


def events_of_proportions(values: Array, trials: Array, name: str, scope: Scope) -> Array:
    """A rounded proportion, such as 0.67 of 12, is accepted if only one count rounds to it."""
    events = np.round(values * trials)
    error = np.abs(values * trials - events)
    fits = error <= _WHOLE_TO_WITHIN + _SINGLE_PRECISION * events
    for digits in range(2, 7):
        step = trials / 10**digits
        rounded = np.abs(values - np.round(values, digits)) <= _SINGLE_PRECISION
        fits |= rounded & (step <= 1) & (error <= step / 2 + _WHOLE_TO_WITHIN)
    if (wrong := ~fits | (values < 0) | (values > 1)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{quote(name)} holds proportions, but {number_label(values[row])} of {trials[row]:g} trials, at "
            f"{scope.place(row)}, is not a possible number of events. Check --trials, or give the counts."
        )
    return events
