"""The left side of a formula as numbers, counts, events, classes or ordered levels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design import ResponseKind
from bayeslin.inputs.design.binomial import are_proportions, events_of_counts, events_of_proportions
from bayeslin.inputs.design.categories import (
    as_label,
    categorised,
    known_levels,
    match_levels,
    r_calls,
    r_categories,
)
from bayeslin.inputs.design.class_values import ClassValue, values_of_column, values_of_names
from bayeslin.inputs.design.ordered import level_notes, read_levels
from bayeslin.inputs.design.support import SUPPORTS, constant
from bayeslin.inputs.formula.arguments import CATEGORICAL, arranges, factor_options, function_name
from bayeslin.inputs.formula.bases import BASES
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.spelling import fold, listing, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.column import Labels
from bayeslin.numerics.arrays import Array

_PAIRS = [("0", "1"), ("false", "true"), ("no", "yes")]


@dataclass(frozen=True)
class Response:
    kind: ResponseKind
    values: Array
    classes: tuple[str, ...] | None = None
    notes: tuple[Note, ...] = ()
    proportions: bool = False
    class_values: tuple[ClassValue, ...] | None = None


def read_response(
    expression: Expression,
    scope: Scope,
    kind: ResponseKind | None,
    event: Any,
    trials: Array | None,
    classes: tuple[str, ...] | None = None,
    proportions: bool | None = None,
    order: Any = None,
) -> Response:
    """Code the response. The batches of a partitioned fit are told its kind, classes and `proportions`."""
    name = expression.name
    if function_name(expression.tree) in BASES:
        raise InputError(
            f"The response {name} makes several columns. Use a basis on the right of the ~ only."
        )
    if trials is not None:
        return _successes(expression, scope, kind, event, trials, proportions)
    if kind is None and event is not None:
        kind = "binary"
    if event is not None and kind != "binary":
        raise InputError("--event applies only to a binary response. Drop it, or choose --family logistic.")
    if kind == "ordered":
        codes, ranked = read_levels(expression, scope, order)
        response = Response(kind, codes.astype(float), tuple(ranked), tuple(level_notes(name, codes, ranked)))
        return replace(response, class_values=_class_values(expression, response, scope))
    text = _is_text(expression, scope)
    if kind is not None and kind in SUPPORTS:
        if text and not _holds_numbers(expression, scope):
            levels = scope.labels(categorised(expression)).levels
            raise InputError(
                f"The response {quote(name)} holds text ({listing(levels, 4)}), but this model needs "
                "numbers. Choose a classification family or method, or another response."
            )
        values = np.array(scope.numbers(expression))
        SUPPORTS[kind](values, expression, scope)
        return Response(kind, values)
    if not text:
        values = np.array(scope.numbers(expression))  # A stray word is refused here.
        if kind is None and (len(values) == 1 or ((values != values.min()) & (values != values.max())).any()):
            return Response("numeric", values)
        if kind in (None, "binary") and event is None and classes is None:
            _refuse_proportions(values, kind, name, scope)
    labels, arranged = _labels(expression, scope, reorder=classes is None)
    if classes is not None:
        response = _forced(labels, classes, kind or "classes", name, scope)
    elif kind == "binary" or (kind is None and len(labels.levels) == 2):
        if event is None and arranged and len(labels.levels) == 2:
            event = labels.levels[1]
        response = _binary(labels, event, name, scope)
    else:
        if kind is None:
            _refuse_accidental_classes(labels, name, scope)
        response = _classes(labels, name, scope)
    return replace(response, class_values=_class_values(expression, response, scope))


def _labels(expression: Expression, scope: Scope, reorder: bool) -> tuple[Labels, bool]:
    """The classes, and whether R's factor or relevel has arranged them: the second is then the event."""
    labels = scope.labels(categorised(expression))
    calls = [call for call in r_calls(expression) if arranges(call)]
    if all(function_name(call) == "relevel" for call in calls):
        labels = _merge_case(labels, not _is_text(expression, scope) or _ordered(expression, scope))
    steps = [call for call in calls if reorder or function_name(call) != "relevel"]
    return r_categories(steps, labels, scope).recode(labels), bool(calls)


def _class_values(expression: Expression, response: Response, scope: Scope) -> tuple[ClassValue, ...]:
    names, column = response.classes or (), Expression(categorised(expression)).column
    if any("labels" in factor_options(call) for call in r_calls(expression)):
        return names
    return values_of_column(column, names, response.values, scope) if column else values_of_names(names)


def _refuse_proportions(values: Array, kind: ResponseKind | None, name: str, scope: Scope) -> None:
    """R reads the weights of a proportion as its trials. Here weights only ever repeat rows."""
    weighted = scope.counts is not None and (scope.counts != 1).any()
    if are_proportions(values) and (weighted or (kind == "binary" and len(np.unique(values)) > 2)):
        raise InputError(
            f"A binary response has two values, but {quote(name)} holds proportions. Give the number of "
            "trials behind each with --trials, which is what R calls weights; --weights only repeats rows."
        )


def _is_text(expression: Expression, scope: Scope) -> bool:
    if expression.column:
        return bool(scope.table.column(expression.column).is_text)
    return function_name(expression.tree) in CATEGORICAL


def _holds_numbers(expression: Expression, scope: Scope) -> bool:
    try:
        scope.numbers(expression)
    except InputError:
        return False
    return True


def _ordered(expression: Expression, scope: Scope) -> bool:
    columns = [scope.table.column(name) for name in expression.inputs]
    return all(column.ordered or not column.is_text for column in columns)


def _merge_case(labels: Labels, keep_order: bool) -> Labels:
    """One class for Yes, yes and YES, under its commonest spelling."""
    keys = [fold(level) for level in labels.levels]
    spelling: dict[str, str] = {}
    for index in np.argsort(-np.bincount(labels.codes), kind="stable"):
        spelling.setdefault(keys[index], labels.levels[index])
    order = list(dict.fromkeys(keys)) if keep_order and set(keys) != {"true", "false"} else sorted(spelling)
    position = {key: index for index, key in enumerate(order)}
    return Labels(np.array([position[key] for key in keys])[labels.codes], [spelling[key] for key in order])


def _binary(labels: Labels, event: Any, name: str, scope: Scope) -> Response:
    levels, notes = labels.levels, []
    if len(levels) > 2:
        rare = int(np.bincount(labels.codes).argmin())
        raise InputError(
            f"A binary response has two values, but {quote(name)} has {len(levels):,}: {listing(levels)}. "
            f"The rarest, {quote(levels[rare])}, is at {scope.place(labels.first_row(rare))}. Correct the "
            "data, choose --family softmax for several classes, or give --trials for counts of successes."
        )
    if len(levels) == 1:
        pair = next((pair for pair in _PAIRS if fold(levels[0]) in pair), None)
        if pair is None:
            raise constant(name, levels[0])
        levels = [levels[0] if fold(levels[0]) == value else value for value in pair]
        message = f"The response {quote(name)} is {quote(labels.levels[0])} in every row used."
        notes.append(Note("one-class", f"{message} Only the prior keeps the estimates finite."))
    chosen = 0 if fold(levels[0]) in ("true", "yes") and fold(levels[1]) not in ("true", "yes") else 1
    if event is not None:
        chosen = int(match_levels([as_label(event)], levels)[0])
        if chosen < 0:
            raise InputError(
                f"The event {quote(event)} is not a value of {quote(name)}. "
                f"Give --event one of {listing(levels)}."
            )
    happened = np.array([level == levels[chosen] for level in labels.levels], dtype=float)
    return Response("binary", happened[labels.codes], (levels[1 - chosen], levels[chosen]), tuple(notes))


def _refuse_accidental_classes(labels: Labels, name: str, scope: Scope) -> None:
    """A slip among yes and no, or a unit after each number, must not choose the model."""
    levels, sizes = labels.levels, np.bincount(labels.codes)
    remedy = "or give --family softmax if these are classes."
    for pair in _PAIRS[1:]:
        others = [index for index, level in enumerate(levels) if fold(level) not in pair]
        if others and len(others) == len(levels) - 2 and sizes[others].max() == 1:
            raise InputError(
                f"The response {quote(name)} is {pair[1]} or {pair[0]}, but {quote(levels[others[0]])} at "
                f"{scope.place(labels.first_row(others[0]))}. Correct or empty the cell, {remedy}"
            )
    if len(levels) > 2 and all(map(cells.has_unit, levels[:50])):
        raise InputError(
            f"The response {quote(name)} holds numbers with a unit or other text ({listing(levels, 3)}). "
            f"Leave only the numbers, {remedy}"
        )


def _classes(labels: Labels, name: str, scope: Scope) -> Response:
    levels, sizes = labels.levels, np.bincount(labels.codes)
    if len(levels) == 1:
        raise constant(name, levels[0])
    if len(levels) > limits.CLASSES or (len(levels) > 5 and 2 * (sizes == 1).sum() > len(labels.codes)):
        raise InputError(
            f"The response {quote(name)} has {len(levels):,} different values in {len(labels.codes):,} rows "
            f"({listing(levels, 4)}): too many to be classes, of which the limit is {limits.CLASSES}. "
            "If it is a measurement, leave only numbers in it and use --family gaussian."
        )
    notes = tuple(
        Note(
            "rare-class",
            f"The class {quote(levels[index])} of {quote(name)} occurs only at "
            f"{scope.place(labels.first_row(int(index)))}. If it is a slip, correct it: "
            "it changes the model.",
        )
        for index in np.flatnonzero(sizes == 1)[:3]
        if scope.counts is None or scope.counts[labels.first_row(int(index))] <= 1
    )
    return Response("classes", labels.codes.astype(float), tuple(levels), notes)


def _forced(
    labels: Labels, classes: tuple[str, ...], kind: ResponseKind, name: str, scope: Scope
) -> Response:
    whose = f"the classes of {quote(name)}, {listing(classes)}"
    codes = known_levels(labels, classes, scope, whose, "Correct or empty the cell.")
    return Response(kind, codes[labels.codes].astype(float), classes)


def _successes(
    expression: Expression,
    scope: Scope,
    kind: ResponseKind | None,
    event: Any,
    trials: Array,
    proportions: bool | None,
) -> Response:
    if kind not in (None, "binary"):
        raise InputError(
            "cbind() or --trials applies only to a binary family, such as logistic. "
            "Drop it, or change --family or --method."
        )
    if event is not None:
        raise InputError(
            "With cbind() or --trials the response counts the events, so --event has no meaning. Drop it."
        )
    values = scope.numbers(expression)
    if proportions is None:
        proportions = are_proportions(values)
    read = events_of_proportions if proportions else events_of_counts
    events = read(values, trials, expression.name, scope)
    return Response("binary", events, ("failure", "success"), proportions=proportions)
