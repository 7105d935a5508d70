"""The rows that every model can use, and the groups that are left out together."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design.rows import usable_rows
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.formula.parser import Formula
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Blocks:
    factor: str
    """Such as g, or a:b."""
    levels: list[str]
    index: Array
    """(rows,) each row's level."""


@dataclass(frozen=True, eq=False)
class SharedRows:
    positions: Array
    """Among the table's data rows."""
    dropped: int
    notes: tuple[Note, ...]
    blocks: Blocks | None
    """None if rows are left out one by one."""


def shared_rows(formulas: list[Formula], table: Table, leave_out: str | None) -> SharedRows:
    """The rows of one formula that reads every column that any of these reads."""
    grouping = [] if leave_out is None else _grouping_columns(leave_out, table)
    names = dict.fromkeys([*(name for formula in formulas for name in formula.columns), *grouping])
    every = replace(formulas[0], terms=[(Expression.of_column(name),) for name in names], groups=())
    scope, tally = usable_rows(every, table)
    notes = tuple(
        replace(note, message=f"{note.message} No model uses them.")
        for note in tally.notes(every, table.origin.name)
    )
    blocks = _blocks(grouping, table, scope.rows) if grouping else None
    return SharedRows(scope.rows, tally.dropped, notes, blocks)


def _grouping_columns(leave_out: str, table: Table) -> list[str]:
    if not isinstance(leave_out, str):
        raise InputError(f"--leave-out is {leave_out!r}. Give the name of the column that has the groups.")
    names = [leave_out] if table.has(leave_out) else leave_out.split(":")
    try:
        return [table.find(name.strip().strip("`")) for name in names]
    except InputError as error:
        raise InputError(f"In --leave-out: {error}") from None


def _blocks(columns: list[str], table: Table, rows: Array) -> Blocks:
    parts = [table.identifiers(name, rows) for name in columns]
    distinct, index = np.unique(np.column_stack([part.codes for part in parts]), axis=0, return_inverse=True)
    levels = [":".join(part.levels[at] for part, at in zip(parts, codes, strict=True)) for codes in distinct]
    factor = ":".join(columns)
    if len(levels) < 2:
        raise InputError(
            f"--leave-out {quote(factor)} has only one group, so nothing would be left to predict it from. "
            "Name another column."
        )
    return Blocks(factor, levels, index.ravel())
