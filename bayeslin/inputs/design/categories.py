"""What R's factor, ordered and relevel make of a column's values."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.formula.arguments import CATEGORICAL, R_FACTORS, factor_options, function_name
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, source
from bayeslin.inputs.spelling import fold, listing, number_label, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.column import Labels
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Categories:
    levels: list[str]
    level_of: dict[str, str]
    """The level of each value that occurs."""

    @property
    def used(self) -> list[str]:
        """As in R's lm, a level that no row has is left out."""
        occurring = set(self.level_of.values())
        return [level for level in self.levels if level in occurring]

    def recode(self, values: Labels) -> Labels:
        position = {level: index for index, level in enumerate(self.used)}
        codes = np.array([position[self.level_of[value]] for value in values.levels])
        return Labels(codes[values.codes], list(position))


def categorised(expression: Expression) -> ast.expr:
    """The x of C(x), factor(x) or relevel(factor(x), …); any other expression as it is."""
    tree = expression.tree
    while isinstance(tree, ast.Call) and function_name(tree) in CATEGORICAL:
        tree = tree.args[0]
    return tree


def r_calls(expression: Expression) -> list[ast.Call]:
    """The calls of R's factor functions around an expression, innermost first."""
    calls, tree = [], expression.tree
    while isinstance(tree, ast.Call) and function_name(tree) in R_FACTORS:
        calls.append(tree)
        tree = tree.args[0]
    return calls[::-1]


def r_categories(calls: Sequence[ast.Call], values: Labels, scope: Scope) -> Categories:
    found = Categories(values.levels, {value: value for value in values.levels})
    for call in calls:
        step = _relevel if function_name(call) == "relevel" else _factor
        found = step(call, found, values, scope)
    return found


def _factor(call: ast.Call, found: Categories, values: Labels, scope: Scope) -> Categories:
    options = factor_options(call)
    levels = [as_label(level) for level in options.get("levels", found.levels)]
    if len(set(levels)) < len(levels):
        raise InputError(f"A level is repeated in {source(call)}. List each one once.")
    remedy = "Add it to them, or remove such rows, as R would."
    codes = known_levels(values, levels, scope, f"the levels of {source(call)}", remedy)
    labels = [as_label(label) for label in options.get("labels", levels)]
    if len(labels) == 1 and len(levels) > 1:
        labels = [f"{labels[0]}{number + 1}" for number in range(len(levels))]
    if len(labels) != len(levels):
        raise InputError(
            f"{source(call)} has {len(labels)} labels for {len(levels)} levels ({listing(levels)}). "
            "Give levels= too, with one label for each."
        )
    if "labels" in options and "levels" not in options and _order_depends_on_locale(levels):
        raise InputError(
            f"The order of {listing(levels)} in R depends on the locale, so the labels of {source(call)} "
            "could go to the wrong values. Give levels= too."
        )
    level_of = {value: labels[code] for value, code in zip(values.levels, codes, strict=True)}
    return Categories(list(dict.fromkeys(labels)), level_of)


def _order_depends_on_locale(levels: list[str]) -> bool:
    return levels == sorted(levels) and levels != sorted(levels, key=fold)


def _relevel(call: ast.Call, found: Categories, values: Labels, scope: Scope) -> Categories:
    (ref,) = factor_options(call)["ref"]
    column = Expression(call.args[0]).column
    if isinstance(ref, str | bool):
        index = int(match_levels([as_label(ref)], found.levels)[0])
    elif function_name(call.args[0]) in R_FACTORS or (column and scope.table.column(column).is_text):
        index = int(ref) - 1 if ref == int(ref) else -1
    else:
        raise InputError(
            f"In {source(call)}, {ref} could be a value or a level's position. "
            f"For the value, write ref='{ref}'."
        )
    if not 0 <= index < len(found.levels):
        raise InputError(
            f"{quote(ref)} is not a level in {source(call)}. Use one of {listing(found.levels)}, in quotes: "
            "as in R, a bare number is a level's position."
        )
    return replace(found, levels=[found.levels[index], *found.levels[:index], *found.levels[index + 1 :]])


def as_label(value: Any) -> str:
    numeric = isinstance(value, float | np.floating)
    return number_label(value) if numeric else cells.tidy(str(value))


def known_levels(values: Labels, levels: Sequence[str], scope: Scope, whose: str, remedy: str) -> Array:
    """The index among `levels` of each value that occurs. The first row that has another is refused."""
    codes = match_levels(values.levels, levels)
    if (codes < 0).any():
        row = int(np.argmax(codes[values.codes] < 0))
        value = values.levels[values.codes[row]]
        raise InputError(f"{quote(value)} at {scope.place(row)} is not among {whose}. {remedy}")
    return codes


def match_levels(labels: Sequence[str], levels: Sequence[str]) -> Array:
    """Each label's index among the levels, or −1. Case and 01 for 1 are forgiven if one level fits."""
    exact = {level: index for index, level in enumerate(levels)}
    loose: dict[str, int] = {}
    if not all(label in exact for label in labels):
        for index, key in enumerate(map(_loosely, levels)):
            loose[key] = -1 if key in loose else index
    found = [exact[label] if label in exact else loose.get(_loosely(label), -1) for label in labels]
    return np.array(found, dtype=int)


def _loosely(label: str) -> str:
    value = cells.to_number(label, ".")
    return number_label(value) if abs(value) < limits.EXACT_BELOW else fold(label)
