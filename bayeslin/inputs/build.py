"""A formula and a table to a `Design`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.bases import BASES
from bayeslin.inputs.blocks import code_terms
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.inputs.encoder import Encoder
from bayeslin.inputs.evaluation import Scope
from bayeslin.inputs.expressions import Expression, function_name
from bayeslin.inputs.factors import check_levels, learn_factor
from bayeslin.inputs.formula import Formula, parse_formula, parse_option
from bayeslin.inputs.response import check_counts, read_response
from bayeslin.inputs.screening import check_names, level_notes, refuse_unmeant
from bayeslin.inputs.spelling import listing, number_label, quote
from bayeslin.inputs.table import Table
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments


class NoRows(InputError):
    """No row can be used. A fit over partitions may pass over such a partition."""


def build_design(
    formula: str,
    table: Table,
    *,
    kind: ResponseKind | None = None,
    event: Any = None,
    trials: str | None = None,
    weights: str | None = None,
    offset: str | None = None,
    standardize: bool = False,
    levels: Mapping[str, Sequence[Any]] | None = None,
    classes: Sequence[Any] | None = None,
    encoder: Encoder | None = None,
) -> Design:
    """Evaluate a formula on the rows that have every value it needs.

    The last three options make the designs of several partitions agree: `levels` fixes those of the
    categorical columns, `classes` those of the response (for a binary one, the event last), and
    `encoder` the whole right side, with its transforms and scaling.
    """
    given = {"trials": trials, "weights": weights, "offset": offset}
    options = {key: _option(text, table, key) for key, text in given.items() if text is not None}
    reserved = [name for expression in options.values() for name in expression.inputs]
    parsed = parse_formula(formula, table, reserved)
    ignored: list[Note] = []
    if encoder is None and levels is None:
        parsed, ignored = _without_empty_columns(parsed, table)
    terms = [[factor.expression for factor in encoder.factors]] if encoder else parsed.terms
    inputs = list(dict.fromkeys(name for term in terms for factor in term for name in factor.inputs))
    scope, notes = _usable_rows(
        table, list(dict.fromkeys([*parsed.response.inputs, *inputs, *reserved])), options
    )
    scope = replace(scope, transforms=dict(encoder.transforms)) if encoder else scope
    extras = {key: np.array(scope.numbers(expression)) for key, expression in options.items()}
    # The response learns apart, so that the encoder holds only what predictions need.
    response = read_response(
        parsed.response, replace(scope, transforms={}), kind, event, extras.get("trials"), classes
    )
    if encoder is None:
        encoder = _learn(formula, parsed, scope, options.get("offset"), levels)
    else:
        scope = replace(scope, counts=None)
    matrix = encoder.unscaled(scope)
    if standardize and encoder.scaling is None and scope.counts is not None:
        with np.errstate(all="ignore"):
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
            *_centring_notes(encoder),
        ),
    )


def _option(text: str, table: Table, key: str) -> Expression:
    expression = parse_option(text, table, f"--{key}")
    if function_name(expression.tree) in BASES:
        raise InputError(
            f"--{key} needs one number for each row, not the basis {expression.name}. Name a column."
        )
    return expression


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


def _usable_rows(table: Table, names: list[str], options: dict[str, Expression]) -> tuple[Scope, list[Note]]:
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
            values = _multiplicities(options[key], scope, key)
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


def _multiplicities(expression: Expression, scope: Scope, key: str) -> Array:
    values = scope.numbers(expression)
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
) -> Encoder:
    expressions = dict.fromkeys(expression for term in formula.terms for expression in term)
    factors = {expression: learn_factor(expression, scope, dict(levels or {})) for expression in expressions}
    if levels is None:  # One partition says little about what a column is.
        refuse_unmeant(list(factors.values()), formula.swept, scope)
    for factor in factors.values():
        check_levels(factor)
    blocks = code_terms(tuple(factors[expression] for expression in term) for term in formula.terms)
    encoder = Encoder(text, tuple(blocks), scope.transforms, offset)
    check_names(encoder.names, encoder.factors)
    return encoder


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
