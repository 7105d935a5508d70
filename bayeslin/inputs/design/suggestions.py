"""When the data chose the family: whether the response looks as if it had a better one."""

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.inputs import limits
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.ordered import order_option
from bayeslin.inputs.design.response import Response
from bayeslin.inputs.formula.arguments import says_ordered
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.spelling import fold, listing, quote
from bayeslin.numerics.arrays import Array

_LEAST_ROWS = 10
"""Fewer numbers than this show no shape."""
_SMALL_COUNT = 10
"""Counts are told from measurements in whole units by starting no higher than this."""
_NEAR_ZERO = 2.5
"""In sds. A normal whose mean is nearer to zero than this has mass below it."""
_SHORT_SCALE = 10
"""Whole numbers up to this may as well be ratings as counts."""
_SCALES = [
    scale.split("|")
    for scale in (
        "none|very low|low|medium|mid|middle|moderate|high|very high",
        "none|absent|slight|mild|some|moderate|marked|severe|very severe",
        "very poor|very bad|poor|bad|fair|average|good|very good|excellent",
        "never|rarely|seldom|sometimes|often|usually|always",
        "strongly disagree|disagree|neutral|neither agree nor disagree|agree|strongly agree",
        "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
        "very unlikely|unlikely|somewhat likely|likely|very likely",
        "small|medium|large",
    )
]
"""Words whose order everyone knows. They are only ever suggested as an order, and never taken as one."""


def suggest_family(expression: Expression, response: Response, scope: Scope) -> list[Note]:
    message = None
    if response.kind == "classes":
        message = _of_classes(expression, response.classes or (), scope)
    elif response.kind == "numeric" and scope.counts is not None and scope.counts.sum() >= _LEAST_ROWS:
        message = _of_numbers(quote(expression.name), response.values, scope.counts)
    return [] if message is None else [Note("family-suggested", message)]


def _of_classes(expression: Expression, classes: tuple[str, ...], scope: Scope) -> str | None:
    if len(classes) > limits.ORDERED_LEVELS:
        return None
    name = quote(expression.name)
    column = Expression(categorised(expression)).column
    if says_ordered(expression.tree) or (column and scope.table.column(column).ordered):
        return (
            f"The levels of {name} are stored in an order ({listing(classes, 5)}), which this model ignores. "
            "If they run from low to high, give --family ordinal."
        )
    for scale in _SCALES:
        rank = {level: fold(level.replace("_", " ")) for level in classes}
        if all(word in scale for word in rank.values()):
            ranked = sorted(classes, key=lambda level: scale.index(rank[level]))
            return (
                f"The levels of {name} read as a scale, but this model ignores their order. To use it, give "
                f"--family ordinal {order_option(ranked)}."
            )
    return None


def _of_numbers(name: str, values: Array, weights: Array) -> str | None:
    low, high = values.min(), values.max()
    if low < 0 or low == high:
        return None
    if high <= 1:
        beta = "give --family beta; " if low > 0 and high < 1 else ""
        return (
            f"{name} lies between 0 and 1, but this model's normal noise does not. If it is a proportion, "
            f"{beta}for shares of known numbers of trials, give --family logistic with --trials."
        )
    if low > _SMALL_COUNT or (values % 1).any() or not _piles_up_near_zero(values, weights):
        return None
    ratings = "; if they are ratings, --family ordinal" if high <= _SHORT_SCALE else ""
    return (
        f"{name} holds whole numbers, some of them small and none negative, but this model has normal "
        f"noise. If they are counts, give --family negative-binomial or --family poisson{ratings}."
    )


def _piles_up_near_zero(values: Array, weights: Array) -> bool:
    """Years, weights in grams and marks out of 100 do not, and normal noise suits them well enough."""
    if values.max() <= _SHORT_SCALE:
        return True
    mean = np.average(values, weights=weights)
    variance, third = (np.average((values - mean) ** power, weights=weights) for power in (2, 3))
    return bool(third > 0 and (values.min() == 0 or mean < _NEAR_ZERO * np.sqrt(variance)))
