"""The group terms of a formula, on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Protocol

from bayeslin.core.predictions import Rule
from bayeslin.numerics.arrays import Array

NEW_LEVEL = -1


@dataclass(frozen=True, eq=False)
class Grouping:
    """All the group terms of one factor, such as (1 + x | g), or (1 | g) + (0 + x | g)."""

    factor: str
    """Such as g, or a:b."""
    levels: tuple[str, ...]
    columns: tuple[str, ...]
    """Such as Intercept and x."""
    sets: tuple[tuple[int, ...], ...]
    """Columns whose effects are correlated. Every column is in one set, and each set ascends."""
    index: Array
    """(n,) whole numbers: each row's level, or NEW_LEVEL for one that the fit never saw."""
    values: Array
    """(n, columns)."""

    def __getitem__(self, rows: Any) -> "Grouping":
        return replace(self, index=self.index[rows], values=self.values[rows])

    @property
    def sd_names(self) -> list[str]:
        return [f"sd({column} | {self.factor})" for column in self.columns]

    def correlation_names(self, columns: tuple[int, ...]) -> list[str]:
        """Of one of the sets."""
        pairs = combinations([self.columns[column] for column in columns], 2)
        return [f"cor({one}, {other} | {self.factor})" for one, other in pairs]

    @property
    def effect_names(self) -> list[str]:
        """Level by level."""
        return [f"{column} | {self.factor}[{level}]" for level in self.levels for column in self.columns]


class GroupRule(Rule, Protocol):
    """The rule of a fit with group terms. By itself it predicts with the effects set to zero."""

    def for_rows(self, groups: Sequence[Grouping]) -> Rule:
        """The rule for rows that are in these groups."""
        ...
