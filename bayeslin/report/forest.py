"""The rows of a forest plot, for the terminal and the pages alike."""

from dataclasses import dataclass

from bayeslin.grading.coefficients import Interval
from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report.kit.words import exists, number, shorten


@dataclass(frozen=True)
class Tree:
    row: Row
    change: Interval
    """In the linear predictor, for a move of a size that can be set beside the other rows'."""

    @property
    def per_sd(self) -> bool:
        return self.row.step != 1 or bool(self.row.meaning and self.row.meaning.sd)

    @property
    def label(self) -> str:
        """The name, and the size of the move in the raw units."""
        row = self.row
        if not self.per_sd or row.meaning is None or row.step is None:
            return shorten(row.name, 27)
        size = f", per {number(row.step * (row.meaning.sd or 1), digits=2)}"
        return shorten(row.name, 27 - len(size)) + size


def forest(estimates: Estimates) -> list[Tree]:
    """The coefficients that compare something, if they have intervals and the data are at hand."""
    return [
        Tree(row, row.change.times(row.step))
        for row in estimates.rows
        if row.change and row.step and exists(row.change.low) and exists(row.change.high)
    ]
