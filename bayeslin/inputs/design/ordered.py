"""A response of ordered levels. The order is always the user's, and never the alphabet's."""

import ast
import csv
import io
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design.categories import as_label, categorised, known_levels, r_calls, r_categories
from bayeslin.inputs.design.screening import similar_levels
from bayeslin.inputs.design.support import constant
from bayeslin.inputs.formula.arguments import arranges, category_options, factor_options, function_name
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.spelling import listing, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.column import Labels
from bayeslin.numerics.arrays import Array

_COMMAS = """A level that holds a comma needs double quotes, as in --order '"(0,5]","(5,9]"'."""


def read_order(given: Any) -> list[str]:
    """The levels that --order gives, as one line of CSV or as a list."""
    if isinstance(given, str):
        given = next(csv.reader([" ".join(given.splitlines())], skipinitialspace=True), [])
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset | Mapping):
        raise InputError(f"--order is {quote(given)}. List the levels, lowest first, as in Low,Medium,High.")
    levels = [cells.as_text(as_label(level)) for level in given]
    if len(levels) < 2 or not all(levels):
        raise InputError(
            f"--order gives {listing(levels) or 'nothing'}. List two or more levels, lowest first, with one "
            "comma between each two, as in Low,Medium,High."
        )
    return levels


def order_option(levels: Sequence[str]) -> str:
    """--order with these levels, as it is typed in a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(levels)
    text = line.getvalue()
    if not text.isprintable():
        return "--order"
    joiner = "=" if text.startswith("-") else " "
    return f"--order{joiner}{shlex.quote(text)}"


def read_levels(expression: Expression, scope: Scope, order: Any) -> tuple[Array, list[str]]:
    """Each row's index among the levels, and the levels from lowest to highest. Some may have no row."""
    name = expression.name
    values = scope.labels(categorised(expression))
    calls = [call for call in r_calls(expression) if arranges(call)]
    if any(function_name(call) == "relevel" for call in calls):
        raise InputError(
            f"relevel in {name} chooses a baseline, which an ordered response does not have. Leave it out, "
            "and list the levels with --order."
        )
    written = _written_levels(expression)
    if written and order is not None:
        raise InputError(f"{name} and --order both give the order of the levels. Keep one of them.")
    if order is not None:
        values = r_categories(calls, values, scope).recode(values)
        codes, levels = _as_listed(values, read_order(order), "--order", scope)
    elif written and not calls:
        codes, levels = _as_listed(values, written, name, scope)
    else:
        _check_count(name, len(values.levels))
        levels = written or _own_order(Expression(categorised(expression)), values, scope)
        codes = known_levels(values, levels, scope, f"the levels of {name}", "Add it to them.")
        if calls:
            order_of = np.argsort(codes, kind="stable")
            arranged = Labels(np.argsort(order_of)[values.codes], [values.levels[at] for at in order_of])
            found = r_categories(calls, arranged, scope)
            levels = found.levels
            codes = np.array([levels.index(found.level_of[value]) for value in values.levels])
    _check_count(name, len(levels))
    if (codes == codes[0]).all():
        raise constant(name, levels[codes[0]])
    return codes[values.codes], levels


def level_notes(name: str, codes: Array, levels: Sequence[str]) -> list[Note]:
    notes = list(similar_levels(name, levels))
    sizes = np.bincount(codes, minlength=len(levels))
    if unused := [level for level, size in zip(levels, sizes, strict=True) if not size]:
        used = [level for level in levels if level not in unused]
        notes.append(
            Note(
                "empty-level",
                f"No row used has {listing(unused)} for {quote(name)}. Such a level is kept, but the data "
                "say only that it is rare, and its probability depends on the prior of the cuts. To leave "
                f"it out, give {order_option(used)}.",
            )
        )
    return notes


def _written_levels(expression: Expression) -> list[str]:
    """Those that factor, ordered or C lists in the formula."""
    tree = expression.tree
    if not isinstance(tree, ast.Call):
        return []
    if function_name(tree) == "C":
        return [as_label(level) for level in category_options(tree)[2] or ()]
    return [
        as_label(level) for call in r_calls(expression) for level in factor_options(call).get("levels", ())
    ]


def _as_listed(values: Labels, listed: list[str], source: str, scope: Scope) -> tuple[Array, list[str]]:
    """Each value's index in the list, and the levels under the data's commonest spellings."""
    if repeated := [level for index, level in enumerate(listed) if level in listed[:index]]:
        hint = f" {_COMMAS}" if any("," in level for level in values.levels) else ""
        raise InputError(f"{quote(repeated[0])} is repeated in {source}. List each level once.{hint}")
    remedy = "Add it there, or correct or empty the cell."
    if any("," in level and level not in listed for level in values.levels):
        remedy += f" {_COMMAS}"
    codes = known_levels(values, listed, scope, f"the levels of {source} ({listing(listed)})", remedy)
    levels = list(listed)
    for index in np.argsort(np.bincount(values.codes), kind="stable"):
        levels[codes[index]] = values.levels[index]
    return codes, levels


def _own_order(expression: Expression, values: Labels, scope: Scope) -> list[str]:
    """The order of an ordered categorical, or of numbers."""
    column = scope.table.column(expression.column) if expression.column else None
    if column is not None and column.declared_order:
        return column.declared_order
    try:
        numbers = scope.numbers(expression)
    except InputError as error:
        if column is None or column.all_numbers:
            raise
        if not column.is_text:
            raise InputError(f"{error} If it is a level, list all the levels with --order.") from None
        raise InputError(
            f"The levels of {quote(expression.name)} have no order of their own. Give it, from lowest to "
            f"highest, by rearranging this: {order_option(values.levels)}"
        ) from None
    value_of = {level: numbers[values.first_row(index)] for index, level in enumerate(values.levels)}
    return sorted(values.levels, key=value_of.__getitem__)


def _check_count(name: str, count: int) -> None:
    if count > limits.ORDERED_LEVELS:
        raise InputError(
            f"The response {quote(name)} has {count:,} levels, and the limit for an ordered response is "
            f"{limits.ORDERED_LEVELS}. For a measurement use --family gaussian, student or gamma, and for "
            "counts negative-binomial; otherwise merge neighbouring levels."
        )
