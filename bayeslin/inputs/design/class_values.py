"""A response's classes as values of its own type. Everywhere else a class is known by its name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.spelling import fold, number_label
from bayeslin.inputs.tables import cells
from bayeslin.numerics.arrays import Array

ClassValue = bool | int | float | str


def values_of_names(names: Sequence[str]) -> tuple[ClassValue, ...]:
    """As a text file's column is read: booleans or numbers if every name spells one, and else text."""
    if all(name.lower() in cells.TRUTH for name in names):
        return tuple(name.lower() == "true" for name in names)
    numbers = cells.to_numbers(names, ".")
    if not np.isfinite(numbers).all() or list(map(number_label, numbers)) != list(names):
        return tuple(names)
    return tuple(map(float if (numbers % 1).any() else int, numbers))


def values_of_column(column: str, names: Sequence[str], codes: Array, scope: Scope) -> tuple[ClassValue, ...]:
    """A typed column says what each class is: it is the cell of the first row that has it."""
    table, spelt = scope.table, values_of_names(names)
    if table.origin.lines is not None:
        return spelt
    series = table.frame.iloc[:, table.header.index(column)]
    values: list[ClassValue] = []
    for code, name in enumerate(names):
        # A class that no row has takes its type from the first row.
        row = int(np.argmax(codes == code))
        cell: Any = series.iloc[int(scope.rows[row])]
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        if isinstance(cell, str):
            # Of several spellings of one class, the name is the commonest.
            same = codes[row] == code and (fold(cell) != fold(name) or cell.strip() == name)
            values.append(str(cell) if same else name)
        elif isinstance(cell, bool | int | float) and codes[row] == code:
            values.append(cell)
        else:
            values.append(spelt[code])
    return tuple(values)
