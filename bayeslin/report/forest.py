"""The rows of a forest plot, for the terminal and the pages alike."""

from dataclasses import dataclass, replace

from bayeslin.grading.coefficients import Interval
from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report.kit.words import exists, number


@dataclass(frozen=True)
class Tree:
    row: Row
    change: Interval
    """In the linear predictor, for a move of a size that can be set beside the other rows'."""

    @property
    def per_sd(self) -> bool:
        return self.row.step != 1 or bool(self.row.meaning and self.row.meaning.sd)

    @property
    def size(self) -> str:
        """Of the move, in the raw units; empty for one level against another."""
        row = self.row
        if not self.per_sd or row.meaning is None or row.step is None:
            return ""
        return f"per {number(row.step * (row.meaning.sd or 1), digits=2)}"


def forest(estimates: Estimates) -> list[Tree]:
    """The coefficients that compare something, if they have intervals and the data are at hand."""
    trees = [
        Tree(row, row.change.times(row.step))
        for row in estimates.rows
        if row.change and row.step and exists(row.change.low) and exists(row.change.high)
    ]
    # With nothing to stand beside, it is drawn as the table has it.
    if len(trees) == 1 and (only := trees[0].row).change:
        return [Tree(replace(only, step=1.0), only.change)]
    return trees
