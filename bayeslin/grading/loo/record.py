"""What leave-one-out cross-validation finds."""

from dataclasses import dataclass

import numpy as np

from bayeslin.numerics.arrays import Array

_MOST_UNRELIABLE = 0.25
"""The share of the units."""


@dataclass(frozen=True, eq=False)
class Loo:
    """Each array has an entry for each unit that is left out: a row of the design, or a block of rows."""

    pointwise: Array
    """log p(unit | all the other data). Of a row with a frequency weight, one copy is left out."""
    fitted: Array
    """log p(unit | all the data)."""
    counts: Array
    """How many observations each unit stands for: a row's frequency weight, and one for a block."""
    khat: Array
    """NaN where the unit moves the posterior so little that its weights needed no smoothing."""
    doubt: Array
    """Above 1 where importance sampling may have missed something, though k-hat need not say so."""
    unreliable: Array
    """A mask: k-hat is too high, or the row alone pins a coefficient; and the unit was not refitted."""
    refitted: Array
    """A mask."""
    mc_error: float
    """The Monte Carlo standard error of `elpd`."""

    @property
    def elpd(self) -> float:
        return float(self.counts @ self.pointwise)

    @property
    def se(self) -> float:
        """From which units happened to be observed; NaN for a single one."""
        return total_se(self.pointwise, self.counts)

    @property
    def p_loo(self) -> float:
        """The effective number of parameters."""
        return float(self.counts @ (self.fitted - self.pointwise))

    @property
    def unreliable_rows(self) -> int:
        return int(self.unreliable.sum())

    @property
    def meaningless(self) -> bool:
        """Whether so many units are unreliable that the total says nothing."""
        return bool(self.unreliable.mean() > _MOST_UNRELIABLE)

    def to_dict(self) -> dict[str, float | int]:
        return {
            "elpd": self.elpd,
            "se": self.se,
            "p_loo": self.p_loo,
            "unreliable_rows": self.unreliable_rows,
        }


@np.errstate(all="ignore")
def total_se(values: Array, counts: Array) -> float:
    """The standard error of `counts @ values`. For two models' difference, pass that of their `pointwise`."""
    total = counts.sum()
    if total <= 1:
        return np.nan
    return float(np.sqrt(counts @ (values - counts @ values / total) ** 2 * total / (total - 1)))
