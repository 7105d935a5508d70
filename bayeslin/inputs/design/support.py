"""Whether a response's numbers are ones that its family can give."""

from collections.abc import Callable

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import ResponseKind
from bayeslin.inputs.design.binomial import check_counts
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, source
from bayeslin.inputs.spelling import number_label, quote
from bayeslin.numerics.arrays import Array

_PER_CENT = 100


def constant(name: str, value: str) -> InputError:
    return InputError(
        f"The response {quote(name)} has only one value, {quote(value)}, in every row used, so there is "
        "nothing to explain. Use data in which it varies."
    )


def _check_count(values: Array, expression: Expression, scope: Scope) -> None:
    if (values < 0).any():
        remedy = "Correct the value, or use --family gaussian or student for a measurement."
    else:
        remedy = (
            "If it is a rate, model the count with --offset 'log(exposure)'; if it is a positive "
            "measurement, use --family gamma. Otherwise correct the value."
        )
    check_counts(values, scope, f"The response {quote(expression.name)}", remedy)


def _check_positive(values: Array, expression: Expression, scope: Scope) -> None:
    if (wrong := values <= 0).any():
        if (values < 0).any():
            others = "--family gaussian or student takes any number"
        elif (values % 1 == 0).all():
            others = "if these are counts, use --family negative-binomial"
        else:
            others = "if zeros are real, fit whether it is above 0 with --family logistic, and the rest apart"
        raise InputError(
            f"The response {quote(expression.name)} must be above 0 for this family, but "
            f"{_first(values, wrong, scope)}. Correct the value, or empty the cell to drop the row; {others}."
        )
    _check_varies(values, expression)


def _check_proportion(values: Array, expression: Expression, scope: Scope) -> None:
    outside = (values < 0) | (values > 1)
    wrong = outside if outside.any() else (values == 0) | (values == 1)
    if wrong.any():
        raise InputError(
            f"The response {quote(expression.name)} must lie strictly between 0 and 1 for this family, but "
            f"{_first(values, wrong, scope)}. {_proportion_remedy(values, source(expression.tree))}"
        )
    _check_varies(values, expression)


def _proportion_remedy(values: Array, written: str) -> str:
    if values.min() < 0 or values.max() > _PER_CENT:
        return "Correct the value, rescale the response by its possible range, or choose another family."
    if np.median(values) > 1:
        return f"If it is a percentage, write I({written} / 100) on the left of the ~."
    if values.max() > 1:
        return f"Correct the value, or if these are all percentages, write I({written} / 100) left of the ~."
    if (values % 1 == 0).all():
        return "For a response that is only 0 or 1, use --family logistic."
    rows = len(values)
    return (
        "If it is a share of a known number of trials, use --family logistic with --trials. Otherwise move "
        f"it off the ends, as with I(({written} * {rows - 1} + 0.5) / {rows}) on the left of the ~; the "
        "result depends on how far it is moved."
    )


def _check_varies(values: Array, expression: Expression) -> None:
    """The likelihood of one repeated value rises without limit as the dispersion falls."""
    if values.min() == values.max():
        raise constant(expression.name, number_label(values[0]))


def _first(values: Array, wrong: Array, scope: Scope) -> str:
    row = int(wrong.argmax())
    others = f" (the first of {wrong.sum():,} such rows)" if wrong.sum() > 1 else ""
    return f"is {number_label(values[row])} at {scope.place(row)}{others}"


SUPPORTS: dict[ResponseKind, Callable[[Array, Expression, Scope], None]] = {
    "numeric": lambda values, expression, scope: None,
    "count": _check_count,
    "positive": _check_positive,
    "proportion": _check_proportion,
}
"""The kinds of response that are numbers, each with the check that refuses any others."""
