"""The exact path of min ‖t − Xw‖² + λ‖w‖₁, which is linear between knots.

This is the homotopy of Osborne, Presnell and Turlach (2000), also known as LARS with the Lasso
modification. While the active columns A and their signs s stay the same,

    w_A(λ) = a − λ b,  with  a = (X_AᵀX_A)⁻¹ X_Aᵀ t  and  b = (X_AᵀX_A)⁻¹ s / 2.

A knot is where an active weight reaches zero or another column's 2 xᵀ(t − Xw) reaches ±λ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr_delete, solve_triangular

from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.rank import ROUNDING


@dataclass(frozen=True, eq=False)
class LassoPath:
    penalties: Array
    weights: Array
    """(knots, columns)."""

    @classmethod
    def follow(
        cls,
        matrix: Array,
        target: Array,
        sizes: Array,
        enough: Callable[[float, Array], bool],
        at_least: int = 1,
        meter: Meter | None = None,
    ) -> "LassoPath":
        """For `at_least` knots, and on to the first (λ, w) that is `enough`, if the path gets there."""
        knots = []
        for knot in _knots(matrix, target, sizes):
            knots.append(knot)
            if meter:
                meter.advance(detail=f"the penalty is {knot[0]:.3g}")
            if len(knots) >= at_least and enough(*knot):
                break
        return cls(*map(np.array, zip(*knots, strict=True)))

    @property
    def bounds(self) -> Array:
        return np.abs(self.weights).sum(axis=1)

    def at(self, penalty: float) -> Array:
        below = int(np.searchsorted(-self.penalties, -penalty))
        if below == 0:
            return self.weights[0]
        share = (penalty - self.penalties[below]) / (self.penalties[below - 1] - self.penalties[below])
        return (1 - share) * self.weights[below] + share * self.weights[below - 1]


class _Active:
    """The active columns and their signs, with X_A = QR kept up to date."""

    def __init__(self, count: int) -> None:
        self.columns: list[int] = []
        self.signs: list[float] = []
        self.frame, self.triangle = np.zeros((count, 0)), np.zeros((0, 0))

    def split(self, vector: Array) -> tuple[Array, Array]:
        """Coordinates in Q, and the remainder. Projecting twice keeps it orthogonal."""
        first = vector @ self.frame
        remainder = vector - self.frame @ first
        second = remainder @ self.frame
        return first + second, remainder - self.frame @ second

    def add(self, column: int, sign: float, vector: Array, size: float) -> bool:
        """Add the column, unless those already here span it."""
        inside, outside = self.split(vector)
        distance = np.linalg.norm(outside)
        if distance <= ROUNDING * size:
            return False
        self.frame = np.column_stack([self.frame, outside / distance])
        self.triangle = np.pad(self.triangle, (0, 1))
        self.triangle[:, -1] = np.append(inside, distance)
        self.columns.append(column)
        self.signs.append(sign)
        return True

    def drop(self, column: int) -> float:
        """Remove the column, and return the sign that it had."""
        place = self.columns.index(column)
        self.columns.pop(place)
        frame, triangle = qr_delete(self.frame, self.triangle, place, which="col", check_finite=False)
        self.frame, self.triangle = frame[:, : len(self.columns)], triangle[: len(self.columns)]
        return self.signs.pop(place)

    def solve(self, vector: Array, trans: str = "N") -> Array:
        return solve_triangular(self.triangle, vector, trans, check_finite=False) if vector.size else vector


def _knots(matrix: Array, target: Array, sizes: Array) -> Iterator[tuple[float, Array]]:
    """Yield (λ, w) at each knot, from the λ at which w leaves zero down to λ = 0.

    `sizes` are the lengths against which each column's rounding is judged. The path ends above
    λ = 0 only if rounding makes it go round in circles.
    """
    active, penalty, undo = _Active(len(matrix)), np.inf, (0, 0.0)
    noise = 1e-14 * np.linalg.norm(matrix, axis=0)
    for _ in range(100 + 50 * min(matrix.shape)):
        coordinates, residual = active.split(target)
        turned = active.solve(np.array(active.signs) / 2, "T")
        start, slope = active.solve(coordinates), active.solve(turned)
        if np.linalg.norm(residual) <= 1e-14 * np.linalg.norm(target):
            residual = np.zeros_like(residual)
        # Each column's 2 xᵀ(t − Xw) is level + λ drift.
        level, drift = 2 * (residual @ matrix), 2 * ((active.frame @ turned) @ matrix)
        signs = np.sign(level) * (np.abs(level) > noise * np.linalg.norm(residual))
        room = 1 - signs * drift
        events = np.divide(signs * level, room, out=np.zeros_like(room), where=room > 1e-12)
        shrinking = (start * active.signs < 0) & (slope * active.signs < 0)
        events[active.columns] = np.divide(start, slope, out=np.zeros_like(start), where=shrinking)
        signs[active.columns] = 0
        if events.size and signs[undo[0]] == undo[1] and np.isfinite(penalty):
            events[undo[0]] = 0
        # Among ties the first column goes first, which cannot cycle (Murty's rule).
        events[events > penalty * (1 - 1e-11)] = penalty

        weights, columns, before = np.zeros(matrix.shape[1]), list(active.columns), list(active.signs)
        column = _next_event(active, events, signs, matrix, sizes)
        knot = 0.0 if column is None else float(events[column])
        weights[columns] = np.maximum((start - knot * slope) * before, 0) * before + 0.0
        if column is not None:
            weights[column] = 0
            undo = (column, active.drop(column) if column in columns else 0.0)
        if knot < penalty:
            yield knot, weights
        if column is None:
            return
        penalty = knot


def _next_event(active: _Active, events: Array, signs: Array, matrix: Array, sizes: Array) -> int | None:
    """The column that leaves or enters at the largest λ > 0. One that enters is added."""
    while events.max(initial=0) > 0:
        column = int(events.argmax())
        if not signs[column] or active.add(column, signs[column], matrix[:, column], sizes[column]):
            return column
        events[column] = 0
    return None
