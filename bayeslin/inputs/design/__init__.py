"""The data as models see it. `build.py` makes it from a formula and a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from bayeslin.inputs.design.encoder import Encoder

ResponseKind = Literal["numeric", "count", "positive", "proportion", "binary", "classes", "ordered"]


@dataclass(frozen=True, eq=False)
class Design:
    """The n usable rows of a table under a formula. Every number is finite."""

    formula: str
    matrix: Array
    """Φ, (n, columns), float64; already standardised if that was asked for."""
    names: tuple[str, ...]
    intercept: int | None
    """The column of ones, if there is one. With an ordered response there always is: it places the cuts."""
    kind: ResponseKind
    response: Array
    """(n,) float64: the value, the count, the number of events (0 or 1 without trials), or the
    index into `classes`."""
    response_name: str
    classes: tuple[str, ...] | None
    """For a binary response, (the other class, the event). For an ordered one, the levels from lowest to
    highest, of which some may have no row."""
    trials: Array | None
    weights: Array | None
    """Frequency weights, all positive."""
    offset: Array | None
    rows: Array
    """(n,) positions of the rows among the table's data rows, from 0."""
    rows_dropped: int
    inputs: "pd.DataFrame"
    """The n rows of the columns that the formula's right side reads, as numbers or text."""
    encoder: "Encoder"
    """Turns new raw rows into the same columns."""
    notes: tuple[Note, ...]
    proportions: bool = False
    """Whether the table gives the events as shares of the trials. `response` counts them either way."""
    groups: tuple[Grouping, ...] = ()
    """One for each grouping factor, in the formula's order."""
    noise_sd: Array | None = None
    """(n,) each row's known noise, all positive."""
    source: str = ""
    """The data file's name without its folder, and with its sheet. Empty for data that are not in a file."""
    lines: Array | None = None
    """For each of the table's data rows, its line of the file, if it has lines. Index it by `rows`."""

    @property
    def event(self) -> str | None:
        return self.classes[1] if self.kind == "binary" and self.classes else None

    @property
    def counts(self) -> Array:
        """How many observations each row stands for: its weight times its trials."""
        counts = np.ones(len(self.response)) if self.weights is None else self.weights
        return counts if self.trials is None else counts * self.trials
