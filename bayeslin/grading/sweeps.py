"""Design rows in which one raw input runs over its values, and the others stay at typical ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError
from bayeslin.grading.meanings import columns_reading
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.tables.reader import read_table
from bayeslin.numerics.arrays import Array

_MOST_ROWS = 5000
_LEAST_ROWS = 500
_MOST_CELLS = 2_000_000
_MOST_INPUTS = 300
_CANDIDATES = 12
_STEPS = 41
_CENTRAL = (0.1, 0.9)


@dataclass(frozen=True, eq=False)
class Sweep:
    name: str
    values: Array
    """Ascending numbers, or levels."""
    discrete: bool
    whole: bool
    """Whether it is a number that the data never have a fraction of."""
    shares: Array
    """Of the data, at or just below each value."""
    matrix: Array
    """(values, columns)."""
    partners: dict[str, Any]
    """The inputs that share a term with it, and the values at which they are held."""
    offset: Array | None
    """At each value, if the offset reads this input too."""

    @property
    def central(self) -> slice:
        """The values where most of the data are; all of them if that is a single value."""
        first, last = np.searchsorted(np.cumsum(self.shares), _CENTRAL).tolist()
        return slice(first, last + 1) if last > first else slice(0, len(self.values))

    def strength(self, coefficients: Array) -> float:
        """How far it moves a linear predictor, from its first level or over its central values."""
        predictors = self.matrix @ coefficients
        if self.discrete:
            return float(np.abs(predictors - predictors[0]).max())
        return float(np.ptp(predictors[self.central], axis=0).max())


def sampled_rows(design: Design) -> Array:
    """Enough to show each input's spread."""
    most = int(np.clip(_MOST_CELLS // max(len(design.names), 1), _LEAST_ROWS, _MOST_ROWS))
    rows = spread_rows(len(design.response), most)
    return rows[design.counts[rows] > 0]


def sweeps(design: Design, coefficients: Array) -> tuple[list[Sweep], bool]:
    """Of the inputs that matter most, in the formula's order; and whether all of those could be swept.

    `coefficients` is (columns, predictors). A number's typical value is its median, and a level's is the
    commonest one.
    """
    encoder = replace(design.encoder, offset=None)
    in_offset = design.encoder.offset.inputs if design.encoder.offset else ()
    reading = columns_reading(encoder)
    if len(reading) > _MOST_INPUTS:
        return [], False
    rows = sampled_rows(design)
    matrix, counts, inputs = design.matrix[rows], design.counts[rows], design.inputs.iloc[rows]
    rough = {name: np.ptp(matrix[:, at] @ coefficients[at], axis=0).max() for name, at in reading.items()}
    chosen = sorted(rough, key=lambda name: -rough[name])[:_CANDIDATES]
    coded = {Expression(categorised(factor.expression)).column for factor in encoder.factors if factor.levels}
    typical = {name: _typical(inputs[name], counts, name in coded) for name in reading}
    found = []
    for name in reading:
        if name not in chosen:
            continue
        discrete = _is_discrete(inputs[name], name in coded)
        values, shares = (
            _levels(inputs[name], counts, encoder) if discrete else _numbers(inputs[name], counts)
        )
        points = {other: [value] * len(values) for other, value in typical.items()} | {name: values}
        try:
            encoded = (design.encoder if name in in_offset else encoder).encode(read_table(points))
        except InputError:  # A combination of levels that never occurs, or a logarithm of a negative.
            continue
        if encoded.usable.all():
            sharing = [other for other in reading if other != name and {*reading[other]} & {*reading[name]}]
            partners = {other: typical[other] for other in sharing}
            whole = not discrete and bool((inputs[name] % 1 == 0).all())
            offset = encoded.offset if name in in_offset else None
            found.append(Sweep(name, values, discrete, whole, shares, encoded.matrix, partners, offset))
    return found, len(found) == len(chosen)


def _is_discrete(column: pd.Series, coded: bool) -> bool:
    if not pd.api.types.is_float_dtype(column):
        return True
    return coded or len(np.unique(column)) <= 2


def _typical(column: pd.Series, counts: Array, coded: bool) -> Any:
    if _is_discrete(column, coded):
        return pd.Series(counts).groupby(column.to_numpy()).sum().idxmax()
    return float(np.quantile(column, 0.5, weights=counts, method="inverted_cdf"))


def _levels(column: pd.Series, counts: Array, encoder: Encoder) -> tuple[Array, Array]:
    """In the order of the factor's own levels, where those are the column's values."""
    sizes = pd.Series(counts).groupby(column.to_numpy()).sum()
    for factor in encoder.factors:
        if factor.expression.inputs == (column.name,) and {*sizes.index} <= {*(factor.levels or ())}:
            sizes = sizes[[level for level in factor.levels or () if level in sizes.index]]
    return sizes.index.to_numpy(), sizes.to_numpy() / counts.sum()


def _numbers(column: pd.Series, counts: Array) -> tuple[Array, Array]:
    """Evenly spaced values, and the data's own quantiles, which follow a skewed input better."""
    quantiles = np.quantile(column, np.linspace(0, 1, _STEPS), weights=counts, method="inverted_cdf")
    values = np.union1d(quantiles, np.linspace(column.min(), column.max(), _STEPS))
    return values, np.bincount(np.searchsorted(values, column), counts, len(values)) / counts.sum()
