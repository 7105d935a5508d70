"""A formula and a table to a `Design`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.core.errors import Note
from bayeslin.inputs import limits
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.inputs.design.blocks import code_terms
from bayeslin.inputs.design.empty_cells import redundant_columns, zero_columns
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.exposure import exposure_notes
from bayeslin.inputs.design.factors import Factor, check_levels, learn_factor
from bayeslin.inputs.design.group_terms import learn_groups
from bayeslin.inputs.design.response import read_response
from bayeslin.inputs.design.rows import noise_sds, usable_rows
from bayeslin.inputs.design.screening import (
    check_names,
    level_notes,
    refuse_unmeant,
    true_false_notes,
    weight_notes,
)
from bayeslin.inputs.design.suggestions import suggest_family
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, columns_of
from bayeslin.inputs.formula.parser import Formula, parse_formula
from bayeslin.inputs.spelling import listing
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments


@np.errstate(all="ignore")
def build_design(
    formula: str,
    table: Table,
    *,
    kind: ResponseKind | None = None,
    event: Any = None,
    order: Any = None,
    trials: str | int | None = None,
    weights: str | None = None,
    offset: str | None = None,
    noise_sd: str | None = None,
    standardize: bool = False,
    full_rank: bool = False,
    admit: Callable[[ResponseKind, int, int], None] | None = None,
) -> Design:
    """Evaluate a formula on the rows that have every value it needs.

    `full_rank` is for a method that needs independent columns: those of empty cells are left out.
    `admit` is given the response's kind and the numbers of columns and classes before the matrix is
    allocated, and raises if they are too many.
    """
    given = {"trials": trials, "weights": weights, "offset": offset, "noise-sd": noise_sd}
    parsed = parse_formula(formula, table, given, keep_intercept=kind == "ordered")
    parsed, empty = parsed.without_empty(lambda name: bool(table.missing([name]).all()))
    notes = [Note("column-ignored", f"Left out {listing(empty)}: no row has a value.")] if empty else []
    scope, tally = usable_rows(parsed, table, learn=True)
    notes += tally.notes(parsed, table.origin.name)
    extras = {key: np.array(scope.numbers(expression)) for key, expression in parsed.options.items()}
    # The response learns apart, so that the encoder holds only what predictions need.
    response = read_response(
        parsed.response, replace(scope, transforms={}), kind, event, extras.get("trials"), order=order
    )
    if kind is None:
        notes += suggest_family(parsed.response, response, scope)
    if "weights" in extras:
        notes += weight_notes(parsed.options["weights"], extras["weights"], scope)
    if "offset" in extras:
        notes += exposure_notes(parsed.options["offset"], extras["offset"], response)
    factors = _learn_factors(parsed, scope)
    terms = [tuple(factors[expression] for expression in term) for term in parsed.terms]
    blocks = tuple(code_terms(terms))
    encoder = Encoder(
        formula, blocks, scope.transforms, parsed.options.get("offset"), class_values=response.class_values
    )
    check_names(encoder.names, encoder.factors)
    notes += true_false_notes(terms, len(encoder.names), scope)
    if admit is not None:
        admit(response.kind, len(encoder.names), len(response.classes or ()))
    codings, groups, group_notes = learn_groups(parsed.groups, factors, scope, standardize)
    encoder = replace(encoder, groups=codings)
    notes += group_notes
    matrix = encoder.unscaled(scope)
    if full_rank or standardize:
        omitted = redundant_columns(encoder, matrix) if full_rank else zero_columns(encoder, matrix)
        if len(omitted) < len(encoder.names):
            encoder = replace(encoder, omitted=omitted)
            matrix = encoder.without_omitted(matrix)
    if standardize and scope.counts is not None:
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
        rows_dropped=tally.dropped,
        inputs=_inputs(columns_of(parsed.factors), scope, encoder, matrix),
        encoder=encoder,
        notes=(*table.notes, *notes, *response.notes, *level_notes(encoder.factors), *encoder.notes()),
        proportions=response.proportions,
        groups=groups,
        noise_sd=None if noise_sd is None else noise_sds(parsed.options["noise-sd"], scope),
        source=table.origin.file_name,
        lines=table.origin.lines,
    )


def _learn_factors(formula: Formula, scope: Scope) -> dict[Expression, Factor]:
    """The levels or basis of each factor, in the fixed terms or among the slopes."""
    factors: dict[Expression, Factor] = {}
    least_columns = 0
    for expression in dict.fromkeys([*formula.factors, *formula.slopes]):
        factor = factors[expression] = learn_factor(expression, scope)
        if factor.basis is not None:  # What a basis learns can be as large as the square of its width.
            least_columns += factor.width - 1
            limits.check_columns(least_columns)
    refuse_unmeant(list(factors.values()), formula.swept, scope)
    for factor in factors.values():
        check_levels(factor)
    return factors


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
