"""A formula and a table to a `Design`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.inputs.design.binomial import check_counts
from bayeslin.inputs.design.blocks import code_terms
from bayeslin.inputs.design.empty_cells import omission_notes, redundant_columns, zero_columns
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.factors import Factor, check_levels, learn_factor
from bayeslin.inputs.design.response import read_response
from bayeslin.inputs.design.screening import (
    check_names,
    level_notes,
    refuse_unmeant,
    true_false_notes,
    weight_notes,
)
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.formula.parser import Formula, parse_model
from bayeslin.inputs.spelling import listing, number_label, quote
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments


class NoRows(InputError):
    """No row can be used. A fit over partitions may pass over such a partition."""


@np.errstate(all="ignore")
def build_design(
    formula: str,
    table: Table,
    *,
    kind: ResponseKind | None = None,
    event: Any = None,
    trials: str | int | None = None,
    weights: str | None = None,
    offset: str | None = None,
    standardize: bool = False,
    full_rank: bool = False,
    admit: Callable[[ResponseKind, int, int], None] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    classes: Sequence[Any] | None = None,
    encoder: Encoder | None = None,
) -> Design:
    """Evaluate a formula on the rows that have every value it needs.

    `full_rank` is for a method that needs independent columns: those of empty cells are left out.
    `admit` is given the response's kind and the numbers of columns and classes before the matrix is
    allocated, and raises if they are too many.

    The last three options make the designs of several partitions agree: `levels` fixes those of the
    categorical columns, `classes` those of the response (for a binary one, the event last), and
    `encoder` the whole right side, with its transforms and scaling.
    """
    parsed, options = parse_model(formula, table, {"trials": trials, "weights": weights, "offset": offset})
    reserved = [name for expression in options.values() for name in expression.inputs]
    ignored: list[Note] = []
    if encoder is None and levels is None:
        parsed, ignored = _without_empty_columns(parsed, table)
    terms = [[factor.expression for factor in encoder.factors]] if encoder else parsed.terms
    inputs = list(dict.fromkeys(name for term in terms for factor in term for name in factor.inputs))
    scope, notes = _usable_rows(
        table, list(dict.fromkeys([*parsed.response.inputs, *inputs, *reserved])), parsed, options
    )
    scope = replace(scope, transforms=dict(encoder.transforms)) if encoder else scope
    extras = {key: np.array(scope.numbers(expression)) for key, expression in options.items()}
    # The response learns apart, so that the encoder holds only what predictions need.
    response = read_response(
        parsed.response, replace(scope, transforms={}), kind, event, extras.get("trials"), classes
    )
    if "weights" in options:
        notes += weight_notes(options["weights"], extras["weights"], scope)
    if encoder is None:
        encoder, coding_notes = _learn(formula, parsed, scope, options.get("offset"), levels)
        encoder = replace(encoder, class_values=response.class_values)
        notes += coding_notes
    else:
        scope = replace(scope, counts=None)
    if admit is not None:
        admit(response.kind, len(encoder.names), len(response.classes or ()))
    matrix = encoder.unscaled(scope)
    if scope.counts is not None and (full_rank or standardize):
        omitted = redundant_columns(encoder, matrix) if full_rank else zero_columns(encoder, matrix)
        if len(omitted) < len(encoder.names):
            encoder = replace(encoder, omitted=omitted)
            matrix = encoder.without_omitted(matrix)
        if standardize:
            encoder = encoder.with_scaling(*column_moments(matrix, scope.counts))
    return Design(
        formula=formula,
        matrix=encoder.rescale(matrix),
        names=encoder.names,
        intercept=encoder.intercept,
        kind=response.kind,
        response=response.values,
        response_name=parsed.response.name,
        classes=response.classes,
        trials=extras.get("trials"),
        weights=extras.get("weights"),
        offset=extras.get("offset"),
        rows=scope.rows,
        rows_dropped=int(_observed(table).sum()) - len(scope.rows),
        inputs=_inputs(inputs, scope, encoder, matrix),
        encoder=encoder,
        notes=(
            *table.notes,
            *ignored,
            *notes,
            *response.notes,
            *level_notes(encoder.factors),
            *omission_notes(encoder),
            *_centring_notes(encoder),
        ),
        proportions=response.proportions,
    )


def _without_empty_columns(formula: Formula, table: Table) -> tuple[Formula, list[Note]]:
    """A column with no value at all, swept in by the dot, would take every row with it."""
    used = dict.fromkeys(factor.column for term in formula.terms for factor in term)
    gaps = {name: table.column(name).gaps for name in used if name in formula.swept and name}
    empty = [name for name, missing in gaps.items() if missing is not None and missing.all()]
    if not empty or len(empty) == len(used):
        return formula, []
    terms = [term for term in formula.terms if not any(factor.column in empty for factor in term)]
    return replace(formula, terms=terms), [
        Note("column-ignored", f"Left out {listing(empty)}: no row has a value.")
    ]


def _observed(table: Table) -> Array:
    return np.ones(len(table), dtype=bool) if table.blank is None else ~table.blank


def _usable_rows(
    table: Table, names: list[str], formula: Formula, options: dict[str, Expression]
) -> tuple[Scope, list[Note]]:
    """Drop rows with a gap, then those that stand for no observation, and say so."""
    observed = _observed(table)
    if not observed.any():
        raise NoRows(f"There are no data rows in {table.source}, only a header. Add the rows.")
    missing = table.missing(names) & observed
    causes = [_describe_gaps(table, names, missing)] if missing.any() else []
    rows = np.flatnonzero(observed & ~missing)
    counts = np.ones(len(rows))
    for key in ("trials", "weights"):
        if key in options and len(rows):
            scope = Scope(table, rows, {}, counts)
            values = multiplicities(formula, options[key], scope, key)
            if not values.all():
                causes.append(f"{(values == 0).sum():,} with {quote(options[key].name)} equal to 0")
            rows, counts = rows[values > 0], (counts * values)[values > 0]
    total = int(observed.sum())
    if not len(rows):
        raise NoRows(
            f"No row of {table.source} can be used: {'; '.join(causes)}. Fill in the values, or leave "
            "those columns out of the formula."
        )
    message = f"Dropped {total - len(rows):,} of {total:,} rows: {'; '.join(causes)}."
    return Scope(table, rows, {}, counts), [Note("rows-dropped", message)] if causes else []


def _describe_gaps(table: Table, names: list[str], missing: Array) -> str:
    gaps = {name: int((table.missing([name]) & missing).sum()) for name in names}
    worst = sorted((name for name in names if gaps[name]), key=lambda name: -gaps[name])
    columns = ", ".join(f"{gaps[name]:,} in {quote(name)}" for name in worst[:6]) + ", …" * (len(worst) > 6)
    first = table.place(int(missing.argmax()))
    return f"{missing.sum():,} with a missing value ({columns}), the first at {first}"


def multiplicities(formula: Formula, expression: Expression, scope: Scope, key: str) -> Array:
    """The rows' trials or weights, checked."""
    values = scope.numbers(expression)
    if key == "trials" and formula.failures is not None:
        for part in (formula.response, formula.failures):
            check_counts(scope.numbers(part), scope, f"In cbind(), {quote(part.name)}")
    if key == "trials":
        return check_counts(values, scope, f"--trials {quote(expression.name)}")
    if (values < 0).any():
        row = int(np.argmax(values < 0))
        raise InputError(
            f"The weight {quote(expression.name)} is negative, {number_label(values[row])}, at "
            f"{scope.place(row)}. A weight says how many times its row was seen: correct it."
        )
    return values


def _learn(
    text: str,
    formula: Formula,
    scope: Scope,
    offset: Expression | None,
    levels: Mapping[str, Sequence[Any]] | None,
) -> tuple[Encoder, list[Note]]:
    factors: dict[Expression, Factor] = {}
    least_columns = 0
    for expression in dict.fromkeys(expression for term in formula.terms for expression in term):
        factor = factors[expression] = learn_factor(expression, scope, dict(levels or {}))
        if factor.basis is not None:  # What a basis learns can be as large as the square of its width.
            least_columns += factor.width - 1
            limits.check_columns(least_columns)
    if levels is None:  # One partition says little about what a column is.
        refuse_unmeant(list(factors.values()), formula.swept, scope)
    for factor in factors.values():
        check_levels(factor)
    terms = [tuple(factors[expression] for expression in term) for term in formula.terms]
    encoder = Encoder(text, tuple(code_terms(terms)), scope.transforms, offset)
    check_names(encoder.names, encoder.factors)
    return encoder, list(true_false_notes(terms, len(encoder.names), scope))


def _inputs(names: list[str], scope: Scope, encoder: Encoder, matrix: Array) -> pd.DataFrame:
    """The raw columns. Numbers are views of the table or of the matrix wherever they can be."""
    plain = {factor.expression.column for factor in encoder.factors if factor.levels is None}
    position = {name: index for index, name in enumerate(encoder.names) if name in plain}
    columns: dict[str, Any] = {}
    for name in names:
        column = scope.table.column(name)
        if name in position and encoder.scaling is None:
            columns[name] = matrix[:, position[name]]
        elif column.is_text or not column.all_numbers:
            labels = column.labels(scope.selection)
            columns[name] = pd.Series(labels.levels).array.take(labels.codes)
        else:
            columns[name] = column.numbers()[scope.selection]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(scope.rows)), copy=False)


def _centring_notes(encoder: Encoder) -> Iterator[Note]:
    if encoder.scaling is not None and encoder.intercept is None:
        yield Note(
            "centred-without-intercept",
            "--standardize centres the columns and the formula has no intercept, so the linear predictor "
            "is 0 at the columns' means. That is a different model from the one on the raw columns.",
        )
