"""Which rows a fit uses, and the words for those that it drops. In memory and over partitions alike."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design.binomial import check_counts
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.formula.parser import Formula
from bayeslin.inputs.spelling import number_label, quote
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array

_COLUMNS_NAMED = 6


@dataclass(frozen=True)
class Tally:
    """What became of some rows. Those of successive batches add up."""

    used: int
    missing: int
    first_missing: str
    """The place of the first row with a missing value, if there is one."""
    gaps: Counter[str]
    """Missing values by column."""
    zeros: Counter[str]
    """Rows with no "trials", and then with no "weights"."""

    def __add__(self, other: "Tally") -> "Tally":
        first = self.first_missing or other.first_missing
        gaps, zeros = self.gaps + other.gaps, self.zeros + other.zeros
        return Tally(self.used + other.used, self.missing + other.missing, first, gaps, zeros)

    @property
    def dropped(self) -> int:
        return self.missing + self.zeros.total()

    def notes(self, formula: Formula, source: str) -> list[Note]:
        """The warning about dropped rows, if any were. Raises if no row is left."""
        causes = []
        if self.missing:
            worst = sorted(formula.columns, key=lambda name: -self.gaps[name])
            gaps = [f"{self.gaps[name]:,} in {quote(name)}" for name in worst if self.gaps[name]]
            listed = ", ".join(gaps if len(gaps) <= _COLUMNS_NAMED else [*gaps[:_COLUMNS_NAMED], "…"])
            causes.append(
                f"{self.missing:,} with a missing value ({listed}), the first at {self.first_missing}"
            )
        for key in ("trials", "weights"):
            if self.zeros[key]:
                causes.append(f"{self.zeros[key]:,} with {quote(formula.options[key].name)} equal to 0")
        if not self.used:
            raise InputError(
                f"No row of {source} can be used: {'; '.join(causes)}. Fill in the values, or leave "
                "those columns out of the formula."
            )
        message = f"Dropped {self.dropped:,} of {self.used + self.dropped:,} rows: {'; '.join(causes)}."
        return [Note("rows-dropped", message)] if causes else []


def usable_rows(formula: Formula, table: Table, learn: bool = False) -> tuple[Scope, Tally]:
    """Drop the rows with a gap, and then those that stand for no observation.

    Only a whole table may `learn`: a batch can lack what the others have.
    """
    observed = np.ones(len(table), dtype=bool) if table.blank is None else ~table.blank
    if not observed.any():
        raise no_rows(table.origin.name)
    missing = table.missing(formula.columns) & observed
    rows = np.flatnonzero(observed & ~missing)
    counts = np.ones(len(rows))
    zeros = Counter[str]()
    for key in ("trials", "weights"):
        if key in formula.options and len(rows):
            values = _multiplicities(formula, Scope(table, rows, {}, counts if learn else None), key)
            zeros[key] = int((values == 0).sum())
            rows, counts = rows[values > 0], (counts * values)[values > 0]
    gaps, first = Counter[str](), ""
    if missing.any():
        gaps.update({name: int((table.missing([name]) & missing).sum()) for name in formula.columns})
        first = table.origin.place(int(missing.argmax()))
    scope = Scope(table, rows, {}, counts if learn else None)
    return scope, Tally(len(rows), int(missing.sum()), first, gaps, zeros)


def noise_sds(expression: Expression, scope: Scope) -> Array:
    """Each row's known noise, checked."""
    values = np.array(scope.numbers(expression))
    if (unfit := (values < limits.LEAST_NOISE) | (values > limits.MOST_NOISE)).any():
        row = int(unfit.argmax())
        raise InputError(
            f"--noise-sd {quote(expression.name)} is {number_label(values[row])} at {scope.place(row)}. "
            "Give a positive number there, or empty the cell to drop the row."
        )
    return values


def no_rows(source: str) -> InputError:
    return InputError(f"There are no data rows in {source}, only a header. Add the rows.")


def _multiplicities(formula: Formula, scope: Scope, key: str) -> Array:
    """The rows' trials or weights, checked."""
    expression = formula.options[key]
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
