"""One pass over the partitions that settles what a formula means on all of them.

Each batch gives a sample of its rows: its share of an even one, and a row for each level of each
category and of the response. The ordinary `build_design` then reads the samples as one small table,
so levels, their order, the event and every refusal are as they would be on the whole.
"""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import InputError, NotApplicable
from bayeslin.inputs import limits
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.rows import Tally, usable_rows
from bayeslin.inputs.design.screening import fractional
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name, split_arguments
from bayeslin.inputs.formula.bases import TRANSFORMS
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.formula.parser import Formula
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables.parquet import Source
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array
from bayeslin.parallel.out_of_core.partitions import Partition, batches

SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 1 << 21
_RUN = 50
"""The even sample is made of runs of so many successive rows."""


@dataclass(frozen=True, eq=False)
class Scan:
    """The sample of some rows, its places in the data set, and the tally of all those rows."""

    sample: pa.Table
    positions: Array
    tally: Tally

    @classmethod
    def joined(cls, formula: Formula, source: Source, parts: list["Scan"]) -> "Scan":
        rows = pa.concat_tables(part.sample for part in parts)
        positions = np.concatenate([part.positions for part in parts])
        whole = cls(rows, positions, sum((part.tally for part in parts[1:]), parts[0].tally))
        return replace(_scan(formula, source, rows, positions), tally=whole.tally) if len(rows) else whole


def scan_partition(formula: Formula, source: Source, partition: Partition) -> Scan:
    parts = [_scan(formula, source, *batch) for batch in batches(source, partition, formula.columns)]
    return Scan.joined(formula, source, parts)


def _scan(formula: Formula, source: Source, batch: pa.Table, positions: Array) -> Scan:
    scope, tally = usable_rows(formula, source.table(batch, positions))
    wanted = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(formula.columns))
    chosen = positions[scope.rows] // _RUN % math.ceil(source.rows / wanted) == 0
    chosen[:1] = True
    for values, most in _categories(formula, scope) if len(scope.rows) else ():
        chosen[np.flatnonzero(~pd.Series(values).duplicated())[:most]] = True
    return Scan(batch.take(scope.rows[chosen]), positions[scope.rows[chosen]], tally)


def _categories(formula: Formula, scope: Scope) -> Iterator[tuple[Array, int]]:
    """Whatever may have levels, and how many of them are enough to decide, or to be refused."""
    table, response = scope.table, formula.response
    most = limits.LEVELS + 1
    for _, column in table.frame.items():
        if column.dtype.kind not in "iuf":
            yield pd.factorize(column.astype(str) if column.dtype == object else column)[0][scope.rows], most
    for expression in [response, *formula.factors]:
        if function_name(expression.tree) in CATEGORICAL:
            yield scope.labels(categorised(expression)).codes, most
    if "weights" in formula.options:
        yield fractional(scope.numbers(formula.options["weights"])), 2
    if response.column:
        cells = table.frame.iloc[scope.selection, table.header.index(response.column)]
        if cells.dtype.kind in "iuf":
            yield cells.to_numpy(), limits.CLASSES + 1
    elif function_name(response.tree) not in CATEGORICAL:
        yield scope.numbers(response), limits.CLASSES + 1


def refuse_loose_numbers(formula: Formula, sample: Table) -> None:
    """The decimal mark of numbers held as text is guessed from their column, and batches could differ."""
    for name in formula.columns if sample.origin.decimal is None else ():
        cells = sample.frame.iloc[:, sample.header.index(name)]
        marked = cells.dtype.kind not in "iuf" and any(
            isinstance(cell, str) and ("," in cell or "." in cell) for cell in cells.unique()
        )
        if marked and not sample.column(name).is_text:
            raise InputError(
                f"The column {quote(name)} holds numbers as text, and partitions could read their marks "
                "differently. Give --decimal . or --decimal , or store the column as numbers."
            )


def refuse_learning(formula: Formula) -> None:
    for expression in [formula.response, *formula.factors, *formula.options.values()]:
        for node in ast.walk(expression.tree):
            if not (isinstance(node, ast.Call) and function_name(node) in TRANSFORMS):
                continue
            fixed = TRANSFORMS[function_name(node)].fixed_by(split_arguments(node)[1])
            if not (fixed and expression in formula.factors):
                raise NotApplicable(
                    f"{Expression(node).name} learns from all the rows at once, which a fit over partitions "
                    "cannot do. Use --standardize, terms such as I(x**2), or ns with its knots and "
                    "Boundary.knots given; or leave out --jobs and --scheduler."
                )
