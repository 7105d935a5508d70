"""Raw rows to a `Grouping`: each row's level of a factor, and the columns that its effects multiply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslin.inputs import limits
from bayeslin.inputs.design.blocks import Subterm, block_names, block_values
from bayeslin.inputs.design.categories import categorised, match_levels
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.design.grouping import NEW_LEVEL, Grouping
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.tables.column import Labels
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class GroupCoding:
    """What the group terms of one factor learnt from the training rows."""

    parts: tuple[Expression, ...]
    """The a and b of the factor a:b."""
    labels: tuple[Sequence[str], ...]
    """For each part, its label in each of the factor's levels."""
    blocks: tuple[Subterm, ...]
    sets: tuple[tuple[int, ...], ...]
    scaling: tuple[Array, Array] | None = None
    """What is taken from each column, and what it is then divided by."""

    @property
    def factor(self) -> str:
        return ":".join(part.name for part in self.parts)

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(":".join, zip(*self.labels, strict=True)))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block_names(block))

    @property
    def slopes(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factor for block in self.blocks for factor, _ in block))

    def encode(self, scope: Scope) -> Grouping:
        """For new rows. Nothing is learnt from them."""
        return self.grouping(self._index(scope), self.unscaled(scope))

    def grouping(self, index: Array, unscaled: Array) -> Grouping:
        values = unscaled if self.scaling is None else (unscaled - self.scaling[0]) / self.scaling[1]
        return Grouping(self.factor, self.levels, self.columns, self.sets, index, values)

    def unscaled(self, scope: Scope) -> Array:
        rows = len(scope.rows)
        what = f"The group terms of {self.factor}, with {rows:,} rows and {len(self.columns)} columns,"
        limits.check_memory(16 * rows * len(self.columns), what, "Use fewer rows or slopes.")
        pieces = [block_values(block, scope) for block in self.blocks]
        return np.hstack([np.broadcast_to(piece, (rows, piece.shape[1])) for piece in pieces], dtype=float)

    def _index(self, scope: Scope) -> Array:
        known, given = [], []
        for part, labels in zip(self.parts, self.labels, strict=True):
            codes, distinct = pd.factorize(np.array(labels, object))
            found = part_labels(part, scope)
            known.append(codes)
            given.append(match_levels(found.levels, distinct.tolist())[found.codes])
        index = pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(given))
        return np.where(index < 0, NEW_LEVEL, index)


def part_labels(part: Expression, scope: Scope) -> Labels:
    node = categorised(part)
    if name := Expression(node).column:
        return scope.table.identifiers(name, scope.selection)
    return scope.labels(node)
