"""Records as a square matrix of numbers, such as a noise covariance."""

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError
from bayeslin.inputs.tables.cells import is_number
from bayeslin.inputs.tables.origin import Origin
from bayeslin.inputs.tables.records import Record
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array


def square_matrix(records: list[Record], name: str, sep: str | None, decimal: str | None) -> Array:
    rows = [(record.line, filled) for record in records if (filled := record.filled)]
    while rows and _is_heading(rows[0][1], len(rows)):
        del rows[0]
    if not rows:
        raise InputError(f"There are no numbers in {name}. It must hold an N × N matrix, one row a line.")
    used = sorted({index for _, row in rows for index in row})
    if len(used) == len(rows) + 1 and _are_labels([row.get(used[0], "") for _, row in rows]):
        del used[0]
    for line, row in rows:
        if gaps := [index for index in used if index not in row]:
            raise InputError(
                f"The matrix has no value in line {line} of {name}, column {gaps[0] + 1}. Fill it in."
            )
    if len(used) != len(rows):
        raise InputError(
            f"The matrix in {name} has {len(rows):,} rows and {len(used):,} columns, but must be square: "
            "N × N for N rows of data, with no header."
        )
    by_line = {record.line: record.cells for record in records}
    frame = pd.DataFrame([[by_line[line][index] for index in used] for line, _ in rows], dtype=object)
    lines = np.array([line for line, _ in rows])
    origin = Origin(frame, name, decimal, sep, lines)
    table = Table(origin, tuple(str(index + 1) for index in used))
    matrix = np.column_stack([table.column(column).numbers() for column in table.columns])
    if np.isnan(matrix).any():
        position, column = np.argwhere(np.isnan(matrix))[0]
        raise InputError(
            f"The matrix has no value in {origin.place(position)}, column {used[column] + 1}. Fill it in."
        )
    return matrix


def _is_heading(row: dict[int, str], remaining: int) -> bool:
    """A title, or the labels of the columns: words, or their numbers above a matrix of that size."""
    texts = list(row.values())
    if len(texts) == remaining:
        return not any(map(is_number, texts))
    return not is_number(texts[0]) or (len(texts) == remaining - 1 and _are_labels(texts))


def _are_labels(texts: list[str]) -> bool:
    counting = any(texts == [str(start + index) for index in range(len(texts))] for start in (0, 1))
    return counting or not any(map(is_number, texts))
