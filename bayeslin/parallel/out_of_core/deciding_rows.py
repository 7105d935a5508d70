"""A few real rows that are collinear and separated just where a whole partitioned data set is.

A direction that the few rows allow is put to all the others, and those that rule it out join the
few. `existence.examine` can then be given these rows alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.inputs.design import Design
from bayeslin.models.existence import separation_needed
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.cones import recession_direction
from bayeslin.numerics.degeneracy import recession_columns
from bayeslin.numerics.rank import column_basis
from bayeslin.parallel.out_of_core.sums import Sweep
from bayeslin.targets.coordinates import Coordinates

_PER_ROW = ("matrix", "response", "trials", "weights", "offset", "rows")
_MOST_PASSES = 100
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class _Claim:
    """That no row's predictor moves against its sign along a direction or, if `level`, moves at all."""

    direction: Array
    coordinates: Coordinates
    level: bool = False
    allowed: float = 0.0

    def shortfall(self, design: Design) -> Array:
        """By how much each row breaks the claim, beyond rounding."""
        rows = self.coordinates.design_rows(design.matrix)
        signs = np.zeros(len(rows)) if self.level else _signs(design)
        values = rows @ self.direction
        rounding = _ROUNDING * (np.abs(rows) @ np.abs(self.direction))
        return np.where(signs == 0, np.abs(values), -signs * values) - rounding - self.allowed


def deciding_rows(sample: Design, moments: Design, priors: CoefficientPriors, sweep: Sweep) -> Design:
    """`sample`, and the rows that it takes besides. `moments` has the rank of the whole."""
    rank = len(column_basis(moments.matrix).columns)
    for _ in range(_MOST_PASSES):
        # The known rows were accepted, so they show how much of a shortfall is only rounding.
        claims = [
            replace(claim, allowed=10 * max(claim.shortfall(sample).max(), 0))
            for claim in _claims(sample, rank, priors)
        ]
        found = None
        for more in sweep("Looking for separation", partial(_counterexamples, claims)) if claims else ():
            found = _counterexamples(claims, (part for part in (found, more) if part is not None))
        if found is None:
            return sample
        sample = _joined([sample, found])
    raise ComputationError(
        f"{_MOST_PASSES} passes did not settle whether the outcomes are separated. Use fewer columns."
    )


def _signs(design: Design) -> Array:
    """The way that each row's predictor can run off at no cost."""
    signs = np.where(design.response == 0, -1, 0)
    if design.kind == "binary":
        signs[design.response == (1 if design.trials is None else design.trials)] = 1
    return signs


def _claims(sample: Design, rank: int, priors: CoefficientPriors) -> Iterator[_Claim]:
    """Each thing that `examine` would conclude from these rows and that more rows could overturn."""
    size = len(sample.names)
    plain, basis = Coordinates(size), column_basis(sample.matrix)
    if len(basis.columns) < rank:
        yield from (_Claim(vector, plain, level=True) for vector in basis.null_vectors().T)
    if not (separated := _separation(sample, plain, np.arange(size))):
        return
    yield from separated
    flat, heavy = np.flatnonzero(priors.flat), np.flatnonzero((priors.df > 0) & (priors.df <= 2))
    if len(flat):
        yield from _separation(sample, priors.coordinates, flat)
    if len(heavy) and (separated := _separation(sample, priors.coordinates, np.union1d(flat, heavy))):
        yield from separated
        for axis in heavy[:200]:
            yield from _separation(sample, priors.coordinates, np.union1d(flat, [axis]))


@separation_needed()
def _separation(sample: Design, coordinates: Coordinates, axes: Array) -> list[_Claim]:
    """A direction in the very columns that `examine` would name, if it would name any."""
    rows, signs = coordinates.design_rows(sample.matrix), _signs(sample)
    named = recession_columns(rows[:, axes], signs)
    for used in (axes[list(named)], axes) if named else ():
        if (found := recession_direction(rows[:, used], signs)) is not None:
            direction = np.zeros(rows.shape[1])
            direction[used] = found
            return [_Claim(direction, coordinates)]
    return []


def _counterexamples(claims: list[_Claim], designs: Iterator[Design]) -> Design | None:
    """For each claim, the rows that break it by the most."""
    kept = None
    for design in designs:
        design = design if kept is None else _joined([kept, design])
        most, chosen = max((200 + 4 * len(design.names)) // len(claims), 8), []
        for claim in claims:
            shortfall = claim.shortfall(design)
            rows = np.flatnonzero(shortfall > 0)
            chosen.append(rows[np.argsort(shortfall[rows], kind="stable")[-most:]])
        rows = np.unique(np.concatenate(chosen))
        kept = take(design, rows) if len(rows) else None
    return kept


def take(design: Design, rows: Array) -> Design:
    parts = {name: getattr(design, name)[rows] for name in _PER_ROW if getattr(design, name) is not None}
    return replace(design, **parts)


def _joined(designs: list[Design]) -> Design:
    names = [name for name in _PER_ROW if getattr(designs[0], name) is not None]
    parts: dict[str, Any] = {name: np.concatenate([getattr(d, name) for d in designs]) for name in names}
    return replace(designs[0], **parts)
