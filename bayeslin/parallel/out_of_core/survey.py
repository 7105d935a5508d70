"""One pass over the partitions that settles what a formula means on all of them.

Each batch gives up its witnesses: its share of an even sample, and one row for each level of each
category and of the response. The ordinary `build_design` then reads the witnesses as one small table,
so levels, their order, the event and every refusal are as they would be on the whole.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import InputError, NotApplicable, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.build import multiplicities
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.response import read_response
from bayeslin.inputs.design.screening import fractional
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name, split_arguments
from bayeslin.inputs.formula.bases import TRANSFORMS
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, source
from bayeslin.inputs.formula.parser import Formula, parse_model
from bayeslin.inputs.spelling import quote
from bayeslin.numerics.arrays import Array
from bayeslin.parallel.out_of_core.partitions import Partition, Rows, Source

SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 1 << 21
_RUN = 50


@dataclass(frozen=True, eq=False)
class Reading:
    """A formula and its options, parsed against a data set's header."""

    source: Source
    formula: Formula
    options: dict[str, Expression]
    """Of trials, weights and offset, those given."""

    @classmethod
    def of(cls, data: Source, text: str, given: Mapping[str, Any]) -> "Reading":
        header = data.table(data.schema.empty_table(), np.empty(0, int))
        reading = cls(data, *parse_model(text, header, given))
        for expression in reading.expressions:
            for node in ast.walk(expression.tree):
                if isinstance(node, ast.Call) and function_name(node) in TRANSFORMS:
                    _refuse_learning(node, on_the_right=expression in reading.factors)
        return reading

    @cached_property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.formula.terms for factor in term))

    @property
    def expressions(self) -> list[Expression]:
        return [self.formula.response, *self.factors, *self.options.values()]

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for expression in self.expressions for name in expression.inputs))

    def without_empty(self, tally: "Tally") -> "Reading":
        """Less any column that the dot swept in and that has no value at all, as in `build_design`."""
        empty = {name for name in self.formula.swept if tally.gaps[name] == self.source.rows}
        terms = [term for term in self.formula.terms if not any(f.column in empty for f in term)]
        return replace(self, formula=replace(self.formula, terms=terms)) if empty and any(terms) else self

    def usable(self, table: Rows) -> tuple[Scope, "Tally"]:
        """The rows with every value, that stand for some observation; and what became of the others."""
        missing = table.missing(self.columns)
        rows, zeros = np.flatnonzero(~missing), Counter[str]()
        for key in ("trials", "weights"):
            if key in self.options and len(rows):
                kept = multiplicities(self.formula, self.options[key], Scope(table, rows, {}), key) > 0
                rows, zeros[key] = rows[kept], int((~kept).sum())
        gaps = Counter({name: int(table.missing([name]).sum()) for name in self.columns if missing.any()})
        first = int(table.positions[missing.argmax()]) if missing.any() else self.source.rows
        return Scope(table, rows, {}), Tally(len(rows), int(missing.sum()), first, gaps, zeros)

    def designs(self, partition: Partition, agreed: Design) -> Iterator[Design]:
        """Each batch's usable rows, with the columns, scaling and classes of `agreed`."""
        for batch, positions in self.source.batches(partition, self.columns, len(agreed.names)):
            scope, _ = self.usable(table := self.source.table(batch, positions))
            if len(scope.rows):
                extras: dict = {key: scope.numbers(expression) for key, expression in self.options.items()}
                response = read_response(
                    self.formula.response,
                    scope,
                    agreed.kind,
                    None,
                    extras.get("trials"),
                    agreed.classes,
                    agreed.proportions,
                )
                scope = replace(scope, transforms=agreed.encoder.transforms)
                matrix = agreed.encoder.rescale(agreed.encoder.unscaled(scope))
                yield replace(
                    agreed, matrix=matrix, response=response.values, rows=positions[scope.rows], **extras
                )
            table.forget_columns()


def _refuse_learning(call: ast.Call, on_the_right: bool) -> None:
    if not (on_the_right and TRANSFORMS[function_name(call)].fixed_by(split_arguments(call)[1])):
        raise NotApplicable(
            f"{source(call)} learns from all the rows at once, which a fit over partitions cannot "
            "do. Use --standardize, terms such as I(x**2), or ns with its knots and Boundary.knots given; "
            "or leave out --jobs and --scheduler."
        )


@dataclass(frozen=True)
class Tally:
    used: int
    missing: int
    first_missing: int
    gaps: Counter[str]
    zeros: Counter[str]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.used + other.used,
            self.missing + other.missing,
            min(self.first_missing, other.first_missing),
            self.gaps + other.gaps,
            self.zeros + other.zeros,
        )

    def notes(self, reading: Reading) -> tuple[Note, ...]:
        """In the words of `build_design`. Raises if no row is left."""
        data, causes = reading.source, []
        if self.missing:
            worst = sorted((name for name in reading.columns if self.gaps[name]), key=lambda n: -self.gaps[n])
            listed = ", ".join(f"{self.gaps[n]:,} in {quote(n)}" for n in worst[:6]) + ", …" * (
                len(worst) > 6
            )
            first = f"row {self.first_missing + 1} of {data.name}"
            causes.append(f"{self.missing:,} with a missing value ({listed}), the first at {first}")
        for key in ("trials", "weights"):
            if self.zeros[key]:
                causes.append(f"{self.zeros[key]:,} with {quote(reading.options[key].name)} equal to 0")
        if not self.used:
            raise InputError(
                f"No row of {data.name} can be used: {'; '.join(causes)}. Fill in the values, or leave "
                "those columns out of the formula."
            )
        message = f"Dropped {data.rows - self.used:,} of {data.rows:,} rows: {'; '.join(causes)}."
        return (Note("rows-dropped", message),) if causes else ()


@dataclass(frozen=True, eq=False)
class Survey:
    witnesses: pa.Table
    positions: Array
    tally: Tally

    @classmethod
    def joined(cls, reading: Reading, parts: list["Survey"]) -> "Survey":
        rows = pa.concat_tables(part.witnesses for part in parts)
        positions = np.concatenate([part.positions for part in parts])
        tally = sum((part.tally for part in parts[1:]), parts[0].tally)
        return replace(_survey(reading, rows, positions), tally=tally)


def survey_partition(reading: Reading, partition: Partition) -> Survey:
    batches = reading.source.batches(partition, reading.columns)
    return Survey.joined(reading, [_survey(reading, *batch) for batch in batches])


def _survey(reading: Reading, batch: pa.Table, positions: Array) -> Survey:
    table = reading.source.table(batch, positions)
    scope, tally = reading.usable(table)
    wanted = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(reading.columns))
    chosen = positions[scope.rows] // _RUN % -(-reading.source.rows // wanted) == 0
    chosen[:1] = True
    for values, most in _categories(reading, table, scope) if len(scope.rows) else ():
        chosen[np.flatnonzero(~pd.Series(values).duplicated())[:most]] = True
    table.forget_columns()
    return Survey(batch.take(scope.rows[chosen]), positions[scope.rows[chosen]], tally)


def _categories(reading: Reading, table: Rows, scope: Scope) -> Iterator[tuple[Array, int]]:
    """Whatever may have levels, and how many of them are enough to decide, or to be refused."""
    most, response = limits.LEVELS + 1, reading.formula.response
    for _, column in table.frame.items():
        if column.dtype.kind not in "iuf":
            yield pd.factorize(column.astype(str) if column.dtype == object else column)[0][scope.rows], most
    for expression in [response, *reading.factors]:
        if function_name(expression.tree) in CATEGORICAL:
            yield scope.labels(categorised(expression)).codes, most
    if "weights" in reading.options:
        yield fractional(scope.numbers(reading.options["weights"])), 2
    if response.column:
        cells = table.frame.iloc[scope.selection, table.header.index(response.column)]
        if cells.dtype.kind in "iuf":
            yield cells.to_numpy(), limits.CLASSES + 1
    elif function_name(response.tree) not in CATEGORICAL:
        yield scope.numbers(response), limits.CLASSES + 1


def refuse_loose_numbers(reading: Reading, witnesses: Rows) -> None:
    """The decimal mark of numbers held as text is guessed from their column, and batches could differ."""
    for name in reading.columns if reading.source.decimal is None else ():
        cells = witnesses.frame.iloc[:, witnesses.header.index(name)]
        marked = cells.dtype.kind not in "iuf" and any(
            isinstance(cell, str) and ("," in cell or "." in cell) for cell in cells.unique()
        )
        if marked and not witnesses.column(name).is_text:
            raise InputError(
                f"The column {quote(name)} holds numbers as text, and partitions could read their marks "
                "differently. Give --decimal . or --decimal , or store the column as numbers."
            )
