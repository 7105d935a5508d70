"""The formula's numeric inputs, and the columns of the design that each one has to itself."""

from dataclasses import dataclass

import numpy as np

from bayeslin.inputs.design import Design
from bayeslin.inputs.design.blocks import block_names
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.formula.arguments import function_name
from bayeslin.inputs.spelling import in_formula
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    """As a formula spells it: a column, or the one expression of it that the formula has."""
    values: Array
    terms: tuple[str, ...]
    """The terms in it alone."""
    columns: Array
    """Theirs."""
    raw: bool
    """Whether the values are the input's own."""


def main_effects(design: Design) -> dict[Factor, Array]:
    """The columns of each term that has only one factor."""
    position = {name: at for at, name in enumerate(design.names)}
    found = {}
    for block in design.encoder.blocks:
        if len(block) == 1:
            columns = [position[name] for name in block_names(block) if name in position]
            if columns:
                found[block[0][0]] = np.array(columns)
    return found


def spelt(factor: Factor) -> str:
    column = factor.expression.column
    return in_formula(column) if column else factor.expression.name


def _by_input(design: Design) -> dict[str, dict[Factor, Array]]:
    found: dict[str, dict[Factor, Array]] = {}
    for factor, columns in main_effects(design).items():
        if factor.levels is None and len(factor.expression.inputs) == 1:
            found.setdefault(factor.expression.inputs[0], {})[factor] = columns
    return found


def variables(design: Design, rows: Array, matrix: Array) -> list[Variable]:
    """On some rows, whose part of the design is `matrix`."""
    found = []
    for name, factors in _by_input(design).items():
        terms = tuple(map(spelt, factors))
        columns = np.concatenate(list(factors.values()))
        first = next(iter(factors))
        if len(columns) == 1 and first.basis is None:
            raw = first.expression.column is not None
            scaling = design.encoder.scaling
            values = matrix[:, columns[0]]
            if scaling is not None:
                values = values * scaling[1][columns[0]] + scaling[0][columns[0]]
            found.append(Variable(terms[0], values, terms, columns, raw))
        elif design.inputs[name].dtype.kind in "fiu":
            values = design.inputs[name].to_numpy(float)[rows]
            found.append(Variable(in_formula(name), values, terms, columns, True))
    return found


def powers_of_one_input(design: Design, columns: Array) -> str | None:
    """The orthogonal polynomial to write, if some of these columns are raw powers of one input."""
    for name, factors in _by_input(design).items():
        own = np.concatenate(list(factors.values()))
        if len(own) < 2 or not np.isin(own, columns).any() or design.inputs[name].dtype.kind not in "fiu":
            continue
        if all(_is_power(factor) for factor in factors):
            return f"poly({in_formula(name)}, {len(own)})"
    return None


def _is_power(factor: Factor) -> bool:
    expression = factor.expression
    if factor.basis is not None:
        return function_name(expression.tree) == "poly" and "raw" in expression.name
    return expression.column is not None or "*" in expression.name or "^" in expression.name
