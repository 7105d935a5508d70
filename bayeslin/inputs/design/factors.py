"""A factor of a term: one numeric column, a basis, or the dummies of a categorical column."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.design.categories import as_label, categorised, match_levels, r_calls, r_categories
from bayeslin.inputs.formula.arguments import category_options, function_name
from bayeslin.inputs.formula.bases import BASES
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.formula.transform import StatefulTransform
from bayeslin.inputs.spelling import listing, quote
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Factor:
    """A `reduced` factor leaves out one column, because the design spans their sum already."""

    expression: Expression
    levels: tuple[str, ...] | None = None
    basis: StatefulTransform | None = None
    level_of: dict[str, str] | None = None
    """The level of each of the column's values, where R's labels= has renamed them."""

    @property
    def width(self) -> int:
        """The number of columns when none is left out."""
        if self.levels is not None:
            return len(self.levels)
        return len(self.basis.labels) if self.basis else 1

    @property
    def spans_intercept(self) -> bool:
        return self.levels is not None or (self.basis is not None and self.basis.spans_intercept)

    @cached_property
    def _contrast(self) -> tuple[str, int]:
        """The kind of contrast, and the level that has no column of its own when reduced."""
        levels, tree = self.levels or (), self.expression.tree
        if not (isinstance(tree, ast.Call) and function_name(tree) == "C"):
            return "treatment", 0
        contrast, base, _ = category_options(tree)
        if base is None:
            return contrast, len(levels) - 1 if contrast == "sum" else 0
        if (index := match_levels([as_label(base)], levels)[0]) < 0:
            raise InputError(
                f"{quote(base)} is not a level in {self.expression.name}. Use one of {listing(levels)}."
            )
        return contrast, int(index)

    def names(self, reduced: bool) -> list[str]:
        name = self.expression.name
        if self.basis:
            return [f"{name}[{label}]" for label in self.basis.labels[1 if reduced else 0 :]]
        if self.levels is None:
            return [name]
        if not reduced:
            return [f"{name}[{level}]" for level in self.levels]
        contrast, base = self._contrast
        prefix = "S" if contrast == "sum" else "T"
        return [f"{name}[{prefix}.{level}]" for index, level in enumerate(self.levels) if index != base]

    def values(self, scope: Scope, reduced: bool) -> Array:
        """(n, columns), in the order of `names`."""
        if self.levels is None:
            values = scope.numbers(self.expression)
            return values[:, 1 if reduced else 0 :] if self.basis else values[:, None]
        coding = np.eye(len(self.levels), dtype=np.int8)
        if reduced:
            contrast, base = self._contrast
            coding = np.delete(coding, base, axis=1)
            coding[base] = -1 if contrast == "sum" else 0
        return coding[self._codes(scope, self.levels)]

    def _codes(self, scope: Scope, levels: Sequence[str]) -> Array:
        labels = scope.labels(categorised(self.expression))
        known = list(self.level_of or levels)
        codes = match_levels(labels.levels, known)
        if (codes < 0).any():
            row = int(np.argmax(codes[labels.codes] < 0))
            raise InputError(
                f"{quote(labels.levels[labels.codes[row]])} at {scope.place(row)} is not a level of "
                f"{quote(self.expression.name)} that the model knows: it has {listing(known)}. "
                "Correct or empty the cell, or fit again on data that have this level."
            )
        if self.level_of:
            codes = match_levels(list(self.level_of.values()), levels)[codes]
        return codes[labels.codes]


def learn_factor(expression: Expression, scope: Scope) -> Factor:
    """Decide what kind of factor an expression is, and learn its levels or its basis."""
    tree, function = expression.tree, function_name(expression.tree)
    if isinstance(tree, ast.Call) and function in BASES:
        return Factor(expression, basis=scope.transform(tree))
    node = categorised(expression)
    if calls := r_calls(expression):
        found = r_categories(calls, scope.labels(node), scope)
        renamed = any(value != level for value, level in found.level_of.items())
        return Factor(expression, tuple(found.used), level_of=found.level_of if renamed else None)
    given = category_options(tree)[2] if isinstance(tree, ast.Call) and function == "C" else None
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
            f"{limits.LEVELS:,}. Merge rare levels, make it a grouping factor as in (1 | g), or leave it out."
        )
