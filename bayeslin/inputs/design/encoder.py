"""Raw rows to design columns, in the same way for the training rows and for new ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design.blocks import Subterm, block_names, block_values
from bayeslin.inputs.design.class_values import ClassValue
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.design.group_coding import GroupCoding
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, columns_of
from bayeslin.inputs.formula.transform import StatefulTransform
from bayeslin.inputs.spelling import listing, quote
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array

Omitted = dict[str, dict[str, float]]
"""Each column that was left out, and the combination of the others that it equalled in the training rows."""
_SAME_COMBINATION = 1e-7


class Encoded(NamedTuple):
    matrix: Array
    """(usable rows, columns)."""
    offset: Array
    """(usable rows,); zeros if the model has none."""
    usable: Array
    """A mask over all the table's rows: those with every value that the model needs."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Everything that a formula learnt from the training rows."""

    formula: str
    blocks: tuple[Subterm, ...]
    transforms: dict[str, StatefulTransform]
    offset: Expression | None = None
    scaling: tuple[Array, Array] | None = None
    """What is taken from each column, and what it is then divided by."""
    omitted: Omitted = field(default_factory=dict)
    class_values: tuple[ClassValue, ...] | None = None
    """The response's classes in its own type, where that is known."""
    groups: tuple[GroupCoding, ...] = ()

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factor for block in self.blocks for factor, _ in block))

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Of every column, the omitted ones too."""
        names = (name for block in self.blocks for name in block_names(block))
        return {name: position for position, name in enumerate(names)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block_names(block) if name not in self.omitted)

    def without_omitted(self, matrix: Array) -> Array:
        """Move the columns that are kept to the front, in place, and return those."""
        for position, name in enumerate(self.names):
            if position != self._positions[name]:
                matrix[:, position] = matrix[:, self._positions[name]]
        return matrix[:, : len(self.names)]

    @property
    def intercept(self) -> int | None:
        return 0 if self.blocks[0] == () else None

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The raw columns that `encode` reads, the offset's last."""
        expressions = [factor.expression for factor in self.factors] + ([self.offset] if self.offset else [])
        return tuple(columns_of(expressions))

    @cached_property
    def group_inputs(self) -> tuple[str, ...]:
        """The raw columns that `groupings` reads."""
        slopes = [slope.expression for group in self.groups for slope in group.slopes]
        return tuple(columns_of([*slopes, *(part for group in self.groups for part in group.parts)]))

    def notes(self) -> Iterator[Note]:
        """The warnings about columns that were left out or centred."""
        if self.omitted:
            yield Note(
                "empty-cell",
                f"Left out {listing(self.omitted)}: a combination of levels in the interaction has no rows, "
                "or too few to estimate it. The fit cannot predict for such a combination.",
            )
        if self.scaling is not None and self.intercept is None:
            yield Note(
                "centred-without-intercept",
                "--standardize centres the columns and the formula has no intercept, so the linear predictor "
                "is 0 at the columns' means. That is a different model from the one on the raw columns.",
            )

    def with_scaling(self, mean: Array, sd: Array) -> "Encoder":
        """Standardising by these moments of the unscaled columns. The intercept is left alone."""
        mean, sd = np.array(mean, dtype=float), np.array(sd, dtype=float)
        if self.intercept is not None:
            mean[self.intercept], sd[self.intercept] = 0, 1
        if (unfit := ~(np.isfinite(sd) & (sd > 0))).any():
            raise InputError(
                f"The column {quote(self.names[unfit.argmax()])} is constant (or overflows), so it cannot be "
                "standardised. Take it out of the formula."
            )
        return replace(self, scaling=(mean, sd))

    @np.errstate(all="ignore")
    def encode(self, table: Table, also_needed: Sequence[str] = ()) -> Encoded:
        """The design columns of new rows. Nothing is learnt from them."""
        usable = ~table.missing([*self.inputs, *also_needed])
        if not usable.any():
            return Encoded(np.empty((0, len(self.names))), np.empty(0), usable)
        scope = Scope(table, np.flatnonzero(usable), self.transforms)
        offset = scope.numbers(self.offset) if self.offset else np.zeros(len(scope.rows))
        return Encoded(self.rescale(self.unscaled(scope)), offset, usable)

    @np.errstate(all="ignore")
    def groupings(self, table: Table, usable: Array) -> tuple[Grouping, ...]:
        """The groups of some new rows, which have all of `group_inputs`."""
        scope = Scope(table, np.flatnonzero(usable), self.transforms)
        return tuple(group.encode(scope) for group in self.groups)

    def unscaled(self, scope: Scope) -> Array:
        """The matrix before standardising: the one copy that is made of the data."""
        shape = len(scope.rows), len(self.names) + len(self.omitted)
        what = f"A design matrix of {shape[0]:,} rows and {shape[1]:,} columns"
        limits.check_memory(8 * shape[0] * shape[1], what, "Use fewer rows or columns.")
        matrix = np.empty(shape, order="F")
        start = 0
        for block in self.blocks:
            values = block_values(block, scope)
            matrix[:, start : start + values.shape[1]] = values
            start += values.shape[1]
        if not self.omitted:
            return matrix
        self._refuse_empty_cells(matrix, scope)
        return self.without_omitted(matrix)

    def _refuse_empty_cells(self, matrix: Array, scope: Scope) -> None:
        """Elsewhere, what a row is predicted to be would depend on a coefficient that was never estimated."""
        for name, shares in self.omitted.items():
            column = matrix[:, self._positions[name]]
            parts = matrix[:, [self._positions[other] for other in shares]] * np.array(list(shares.values()))
            size = np.abs(column) + np.abs(parts).sum(axis=1)
            if (unknown := np.abs(column - parts.sum(axis=1)) > _SAME_COMBINATION * size).any():
                raise InputError(
                    f"Nothing can be predicted for {scope.place(int(unknown.argmax()))}: the fit had too few "
                    f"rows with its combination of levels, and left out {quote(name)}. Remove such rows, "
                    "or fit without the interaction, or by a Bayesian method without --standardize."
                )

    def rescale(self, matrix: Array) -> Array:
        """Standardise in place, if that was asked for."""
        if self.scaling is not None:
            matrix -= self.scaling[0]
            matrix /= self.scaling[1]
        return matrix
