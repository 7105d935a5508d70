"""A factor of a term: one numeric column, a basis, or the dummies of a categorical column."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import cells, limits
from bayeslin.inputs.bases import BASES
from bayeslin.inputs.evaluation import Scope
from bayeslin.inputs.expressions import Expression, category_options, function_name
from bayeslin.inputs.spelling import fold, listing, number_label, quote
from bayeslin.inputs.transform import Transform
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Factor:
    """A `reduced` factor leaves out one column, because the design spans their sum already."""

    expression: Expression
    levels: tuple[str, ...] | None = None
    basis: Transform | None = None

    @property
    def spans_intercept(self) -> bool:
        return self.levels is not None or (self.basis is not None and self.basis.spans_intercept)

    @cached_property
    def _contrast(self) -> tuple[str, int]:
        """The kind of contrast, and the level that has no column of its own when reduced."""
        levels, tree = self.levels or (), self.expression.tree
        contrast, base, _ = (
            category_options(tree) if isinstance(tree, ast.Call) else ("treatment", None, None)
        )
        if base is None:
            return contrast, len(levels) - 1 if contrast == "sum" else 0
        if (index := match_levels([as_label(base)], levels)[0]) < 0:
            raise InputError(
                f"{quote(base)} is not a level in {self.expression.name}. Use one of {listing(levels)}."
            )
        return contrast, int(index)

    def names(self, reduced: bool) -> list[str]:
        name = self.expression.name
        if self.levels is None:
            return [f"{name}[{label}]" for label in self.basis.labels[reduced:]] if self.basis else [name]
        if not reduced:
            return [f"{name}[{level}]" for level in self.levels]
        contrast, base = self._contrast
        prefix = "S" if contrast == "sum" else "T"
        return [f"{name}[{prefix}.{level}]" for index, level in enumerate(self.levels) if index != base]

    def values(self, scope: Scope, reduced: bool) -> Array:
        """(n, columns), in the order of `names`."""
        if self.levels is None:
            values = scope.numbers(self.expression)
            return values[:, reduced:] if self.basis else values[:, None]
        coding = np.eye(len(self.levels), dtype=np.int8)
        if reduced:
            contrast, base = self._contrast
            coding = np.delete(coding, base, axis=1)
            coding[base] = -(contrast == "sum")
        return coding[self._codes(scope, self.levels)]

    def _codes(self, scope: Scope, levels: Sequence[str]) -> Array:
        labels = scope.labels(categorised(self.expression))
        codes = match_levels(labels.levels, levels)
        if (codes < 0).any():
            row = int(np.argmax(codes[labels.codes] < 0))
            raise InputError(
                f"{quote(labels.levels[labels.codes[row]])} at {scope.place(row)} is not a level of "
                f"{quote(self.expression.name)} that the model knows: it has {listing(levels)}. "
                "Correct or empty the cell, or fit again on data that have this level."
            )
        return codes[labels.codes]


def learn_factor(expression: Expression, scope: Scope, forced: dict[str, Sequence[Any]]) -> Factor:
    """Decide what kind of factor an expression is, and learn its levels or its basis."""
    tree, function = expression.tree, function_name(expression.tree)
    if isinstance(tree, ast.Call) and function in BASES:
        return Factor(expression, basis=scope.transform(tree))
    node = categorised(expression)
    given = category_options(tree)[2] if isinstance(tree, ast.Call) and function == "C" else None
    if given is None and (function == "C" or expression.column):
        given = forced.get(expression.name, forced.get(Expression(node).name))
    if given is not None:
        levels = list(dict.fromkeys(map(as_label, given)))
    elif function == "C" or (expression.column and scope.table.column(expression.column).is_text):
        levels = scope.labels(node).levels
    else:
        return Factor(expression)
    return Factor(expression, tuple(levels))


def check_levels(factor: Factor) -> None:
    if factor.levels is not None and len(factor.levels) > limits.LEVELS:
        raise InputError(
            f"{quote(factor.expression.name)} has {len(factor.levels):,} levels; the limit is "
            f"{limits.LEVELS:,}. Merge rare levels, or leave the column out."
        )


def as_label(value: Any) -> str:
    numeric = isinstance(value, float | np.floating)
    return number_label(value) if numeric else cells.tidy(str(value))


def match_levels(labels: Sequence[str], levels: Sequence[str]) -> Array:
    """Each label's index among the levels, or −1. Case and 01 for 1 are forgiven if one level fits."""
    exact = {level: index for index, level in enumerate(levels)}
    loose: dict[str, int] = {}
    for index, level in enumerate(levels):
        loose[_loosely(level)] = -1 if _loosely(level) in loose else index
    return np.array([exact.get(label, loose.get(_loosely(label), -1)) for label in labels], dtype=int)


def _loosely(label: str) -> str:
    value = cells.to_number(label, ".")
    return number_label(value) if np.isfinite(value) else fold(label)


def categorised(expression: Expression) -> ast.expr:
    """The x of C(x); any other expression as it is."""
    tree = expression.tree
    return tree.args[0] if isinstance(tree, ast.Call) and function_name(tree) == "C" else tree
