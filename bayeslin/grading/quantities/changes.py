"""The data's rows with one column changed, coded by the encoder as new rows would be."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, columns_of, is_logical
from bayeslin.inputs.spelling import fold, listing, nearest, number_label, quote
from bayeslin.inputs.tables.reader import read_table
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array, blocks

_STEP = 1e-4
"""Of the column's sd, either way."""
_STEP_OF_VALUE = 1e-3
"""A positive column may be under a logarithm, so no step is more than this share of the value."""
_STEPWISE = ("floor", "ceil", "sign", *CATEGORICAL)
_STEEPENING = 1.2
"""A slope that grows so much when the step is cut to an eighth is infinite."""
_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Coded:
    """n rows, as a model takes them."""

    matrix: Array
    offset: Array
    group_values: tuple[Array, ...]
    """For each grouping, the (n, columns) that its effects multiply."""


@dataclass(frozen=True, eq=False)
class Change:
    """A column set to a baseline in every row, and then to each of some other values."""

    column: str
    labels: dict[str, str]
    """For each other value: what goes in the effect's name, and what the comparison is in words."""
    frame: pd.DataFrame
    """The raw columns, on the rows that are used."""
    encoder: Encoder
    examples: Array | None
    """A row that has each value, the baseline first. None for a slope."""
    steps: Array | None = None
    """For a slope, (2, rows): a little below each row's own value, and a little above."""

    def blocks(self, count: int) -> Iterator[slice]:
        return blocks(count, (1 + len(self.labels)) * len(self.encoder.names), _CELLS)

    def coded(self, rows: Array) -> list[Coded]:
        """These rows at the baseline, and at each other value."""
        copies = 1 + len(self.labels)
        if self.steps is None:
            assert self.examples is not None
            values = self.frame[self.column].array.take(np.repeat(self.examples, len(rows)))
        else:
            values = self.steps[:, rows].ravel()
        whole = _encode(self.frame, self.encoder, np.tile(rows, copies), self.column, values)
        parts = (np.split(each, copies) for each in (whole.matrix, whole.offset, *whole.group_values))
        return [Coded(matrix, offset, tuple(groups)) for matrix, offset, *groups in zip(*parts, strict=True)]

    def scale(self, rows: Array) -> Array:
        """What turns each row's difference into its effect."""
        return np.ones(len(rows)) if self.steps is None else 1 / (self.steps[1, rows] - self.steps[0, rows])


def raw_columns(design: Design, table: Table) -> pd.DataFrame:
    """Those that the predictor reads, on the rows that are used."""
    columns: dict[str, Any] = {}
    for name in columns_of(_expressions(design.encoder)):
        column = table.column(name)
        has_labels = column.is_text or not column.all_numbers or column.is_true_false
        if has_labels and not _is_plain_number(name, design.encoder):
            labels = column.labels(design.rows)
            columns[name] = pd.Categorical.from_codes(labels.codes, pd.Index(labels.levels))
        else:
            columns[name] = column.numbers()[design.rows]
    return pd.DataFrame(columns, copy=False)


def _is_plain_number(name: str, encoder: Encoder) -> bool:
    """As a column of true and false is, unless the formula makes levels of it or compares it."""
    reading = [factor for factor in _factors(encoder) if name in factor.expression.inputs]
    return bool(reading) and all(each.levels is None and each.expression.column == name for each in reading)


def find_column(given: str, frame: pd.DataFrame, design: Design) -> str:
    names = list(frame.columns)
    bare = given.strip().strip("`")
    alike = [given] if given in names else [name for name in names if fold(name) == fold(bare)]
    if len(alike) == 1:
        return alike[0]
    if fold(bare) in map(fold, design.encoder.group_inputs):
        reason = "it only names the groups, and each group's own effect is under group_effects."
    else:
        close = nearest(bare, names)
        reason = "the right side of the formula uses no such column."
        if close:
            reason += f" Did you mean {quote(close)}?"
    remedy = f"Give a column's own name: {listing(names, 12)}." if names else "Add an input to the formula."
    raise refusal(given, f"{reason} {remedy}")


def change_of(column: str, frame: pd.DataFrame, encoder: Encoder) -> Change:
    """Levels against the baseline, high against low, or a slope."""
    factors = [each for each in _factors(encoder) if each.levels is not None and _is_of(each, column)]
    codes, distinct = pd.factorize(frame[column], sort=True)
    if len(distinct) < 2:
        raise refusal(column, "it has the same value in every row that is used. Name another column.")
    if factors:
        scope = Scope(read_table(frame), np.unique(codes, return_index=True)[1], encoder.transforms)
        return _by_levels(column, frame, encoder, *_levels_of(factors[0], scope))
    is_text = isinstance(frame[column].dtype, pd.CategoricalDtype)
    if len(distinct) > 2 and not is_text:
        return _slope(column, frame, encoder)
    examples = np.unique(codes, return_index=True)[1]
    if is_text:
        return _by_levels(column, frame, encoder, list(distinct), examples)
    low, high = map(number_label, distinct)
    return Change(column, {column: f"when {column} goes from {low} to {high}"}, frame, encoder, examples)


def refusal(column: str, reason: str) -> InputError:
    return InputError(f"Cannot give --effect {quote(column)}: {reason}")


def _factors(encoder: Encoder) -> list[Factor]:
    return [*encoder.factors, *(slope for group in encoder.groups for slope in group.slopes)]


def _expressions(encoder: Encoder) -> list[Expression]:
    return [factor.expression for factor in _factors(encoder)] + ([encoder.offset] if encoder.offset else [])


def _is_of(factor: Factor, column: str) -> bool:
    return Expression(categorised(factor.expression)).column == column


def _levels_of(factor: Factor, scope: Scope) -> tuple[list[str], Array]:
    """Those that occur, the factor's baseline first; and a row that has each."""
    assert factor.levels is not None
    present, first = np.unique(factor.values(scope, reduced=False).argmax(axis=1), return_index=True)
    # Only a baseline has no column of its own. Sum contrasts have none, and keep the levels' order.
    order = np.argsort(factor.values(scope, reduced=True)[first].any(axis=1), kind="stable")
    return [factor.levels[at] for at in present[order]], scope.rows[first[order]]


def _by_levels(column: str, frame: pd.DataFrame, encoder: Encoder, levels: list[str], rows: Array) -> Change:
    labels = {f"{column}[T.{each}]": f"when {column} is {each} and not {levels[0]}" for each in levels[1:]}
    if not labels:
        raise refusal(column, "the formula gives all its values one level. Name another column.")
    return Change(column, labels, frame, encoder, rows)


def _slope(column: str, frame: pd.DataFrame, encoder: Encoder) -> Change:
    for expression in _expressions(encoder):
        if any(_jumps(node) and column in Expression(node).inputs for node in ast.walk(expression.tree)):  # type: ignore[arg-type]
            raise refusal(
                column,
                f"{quote(expression.name)} moves in steps, which a slope would miss. Put the steps in a "
                "column of their own and name that, or write a bend as maximum(x - 3, 0).",
            )
    x = frame[column].to_numpy()
    step = np.full(len(x), _STEP * x.std())
    if x.min() > 0:
        step = np.minimum(step, _STEP_OF_VALUE * x)
    step = np.maximum(step, 16 * np.spacing(np.abs(x)))
    # A basis or a root may not be defined beyond the data, so the ends are stepped inwards only.
    steps = np.clip([x - step, x + step], x.min(), x.max())
    for row, inwards in ((int(x.argmin()), 1), (int(x.argmax()), -1)):
        _check_finite_slope(column, frame, encoder, row, inwards * step[row])
    return Change(column, {column: f"per unit of {column}"}, frame, encoder, None, steps)


def _jumps(node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.BinOp(op=ast.Mod() | ast.FloorDiv()):
            return True
        case ast.expr():
            return is_logical(node) or function_name(node) in _STEPWISE
    return False


def _check_finite_slope(column: str, frame: pd.DataFrame, encoder: Encoder, row: int, step: float) -> None:
    """As sqrt(x) has not at zero."""
    start = frame[column].iloc[row]
    values = start + np.array([0, step / 8, step])
    coded = _encode(frame, encoder, np.full(3, row), column, values)
    at, near, far = np.column_stack([coded.matrix, coded.offset, *coded.group_values])
    beyond_rounding = np.abs(near - at) > 1e-9 * (1 + np.abs(at))
    steeper = np.abs((near - at) / (values[1] - start)) > _STEEPENING * np.abs(
        (far - at) / (values[2] - start)
    )
    if (steeper & beyond_rounding).any():
        raise refusal(
            column,
            f"its slope is infinite where it is {number_label(start)}, so it has no average. Use a transform "
            "with a finite slope there, such as log1p.",
        )


def _encode(frame: pd.DataFrame, encoder: Encoder, rows: Array, column: str, values: Any) -> Coded:
    changed = frame.take(rows).reset_index(drop=True)
    changed[column] = values
    table = read_table(changed)
    try:
        matrix, offset, usable = encoder.encode(table)
        scope = Scope(table, np.flatnonzero(usable), encoder.transforms)
        groups = tuple(group.grouping(scope.rows, group.unscaled(scope)).values for group in encoder.groups)
    except InputError:
        cause = "a term that is undefined there"
        if encoder.omitted:
            cause = f"a combination of levels that the data lack ({listing(encoder.omitted)})"
        raise refusal(
            column,
            f"giving every row each of its values in turn needs {cause}. Leave that term out of the formula, "
            "or write the contrast with --quantity.",
        ) from None
    return Coded(matrix, offset, groups)
