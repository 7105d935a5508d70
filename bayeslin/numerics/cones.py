"""Whether the cone {w : signsᵢ xᵢᵀw ≥ 0, and xᵢᵀw = 0 where signsᵢ = 0} has a direction."""

from contextlib import suppress
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.rank import column_basis

SLACK = 1e-8
"""How far an inequality may fail, relative to the mean margin, and still count as met."""
_SOLVED, _INFEASIBLE = 0, 2
"""The two statuses of `linprog` that are answers. With any other it gave up."""


class Undecided(ArithmeticError):
    """The linear programs gave up, so there may be a direction or none."""


def recession_direction(matrix: Array, signs: Array) -> Array | None:
    """A sparse w in the cone with matrix @ w ≠ 0, or None; or raises Undecided. Cheap tests come first."""
    constant = np.flatnonzero((matrix == matrix[0]).all(axis=0) & (matrix[0] != 0))[:1]
    if (direction := _one_column(matrix, signs, constant)) is not None:
        return direction

    # Neither moving and scaling columns nor scaling rows changes the answer. Medians keep an
    # outlier from squeezing the other rows into the tolerance.
    centre = np.median(matrix, axis=0) if constant.size else np.zeros(matrix.shape[1])
    centre[constant] = 0
    scale = typical_sizes(matrix - centre)
    rows = (matrix - centre) / scale
    rows /= np.maximum(np.abs(rows).max(axis=1), 1e-300)[:, None]
    rows[signs < 0] *= -1
    direction = _several_columns(rows, signs == 0, constant)
    if direction is None:
        return None
    direction /= scale
    if constant.size:
        terms = np.append(-centre * direction, direction[constant] * matrix[0, constant])
        cancels = abs(terms.sum()) <= 1e-14 * np.abs(terms).sum()
        direction[constant] = 0 if cancels else terms.sum() / matrix[0, constant]
    return direction


def typical_sizes(matrix: Array) -> Array:
    """Each column's median magnitude among its entries that are not zero."""
    ordered = np.sort(np.abs(matrix), axis=0)
    middle = (np.sum(ordered == 0, axis=0) + len(matrix) - 1) // 2
    sizes = ordered[middle, np.arange(matrix.shape[1])]
    return np.where(sizes > 0, sizes, 1.0)


def _one_column(matrix: Array, signs: Array, constant: Array) -> Array | None:
    """A direction that compares one column with a threshold, which is 0 if that will do."""
    options = []
    for side in (1, -1):
        low = matrix[side * signs <= 0].max(axis=0, initial=-np.inf)
        high = matrix[side * signs >= 0].min(axis=0, initial=np.inf)
        threshold = np.clip(0, low, high) if constant.size else np.zeros_like(low)
        works = (low <= threshold) & (threshold <= high)
        strict = np.sum(matrix[:, works] != threshold[works], axis=0)
        for column, count in zip(np.flatnonzero(works), strict, strict=True):
            options.append((count, threshold[column] == 0, -column, side, threshold[column]))
    if not options or max(options)[0] == 0:
        return None
    _, _, negated_column, side, cut = max(options)
    direction = np.zeros(matrix.shape[1])
    direction[-negated_column] = side
    direction[constant] -= side * cut / matrix[0, constant]
    return direction


def _several_columns(rows: Array, level: Array, constant: Array) -> Array | None:
    """A w with rows @ w ≥ 0, not all zero, and zero on the `level` rows."""
    span = column_basis(rows).columns
    free = column_basis(rows[level][:, span]).null_vectors()
    if not free.size:
        return None
    frame, triangle = np.linalg.qr(rows[~level][:, span] @ free)
    balanced, found = _balance(frame)
    if balanced:
        return None

    # A wide matrix offers the program only a basis and its most promising columns.
    promise = np.abs(rows[~level].sum(axis=0)) / np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    offered = np.union1d(np.append(span, constant), np.argsort(promise)[-100:])
    direction = np.zeros(rows.shape[1])
    if found is None or len(rows) * len(offered) <= 200_000:
        # This program only makes the answer sparse. If it gives up, the question is settled below.
        with suppress(Undecided):
            sparse = _smallest_direction(rows[:, offered], level, np.isin(offered, constant))
            if sparse is not None:
                direction[offered] = sparse
                return direction
    if found is None:
        # Nearly dependent columns can hide a direction from the program; orthonormal ones cannot.
        try:
            found = _smallest_direction(frame, level[~level], np.zeros(frame.shape[1], dtype=bool))
        except Undecided:
            found = _widest_direction(frame)
    if found is None:
        return None
    direction[span] = free @ np.linalg.solve(triangle, found)
    return direction


def _balance(frame: Array) -> tuple[bool, Array | None]:
    """Look for proof either way by Newton's method on Σ √(1 + mᵢ²) − mᵢ, with m = Qw.

    Returns (True, None) if there is no direction, (False, w) if every margin of w is positive, and
    (False, None) if it cannot tell. The slopes y are positive, and Q is orthonormal, so margins
    m ≥ 0 of length 1 would give min y ≤ yᵀm ≤ ‖Qᵀy‖: a smaller gradient proves that none exist.
    """

    def expand(point: Array) -> Expansion:
        margins = frame @ point
        roots = np.hypot(1, margins)

        def curvature() -> DenseCurvature:
            weighted = frame * roots[:, None] ** -1.5
            return DenseCurvature(weighted.T @ weighted + 1e-15 * np.eye(len(point)))

        return Expansion(np.sum(margins - roots), (1 - margins / roots) @ frame, curvature)

    point = np.zeros(frame.shape[1])
    for _ in range(60):
        margins = frame @ point
        if margins.min() > SLACK * np.abs(margins).mean():
            return False, point
        slopes = 1 - margins / np.hypot(1, margins)
        if slopes.min() > np.linalg.norm(slopes @ frame) + 1e-9:
            return True, None
        if slopes.min() < 1e-12:
            break
        point = maximise(expand, point, iterations=1).point
    return False, None


def _smallest_direction(rows: Array, level: Array, costless: Array) -> Array | None:
    """Minimise ‖w‖₁ over the cone, with the mean margin fixed at 1: a linear program."""
    signed = np.hstack([rows, -rows])
    equalities = np.vstack([signed[level], signed[~level].mean(axis=0)])
    wanted = np.arange(len(equalities)) == len(equalities) - 1
    costs = np.tile(np.where(costless, 1e-6, 1.0), 2)
    found = _linear_program(costs, signed[~level], presolve=False, A_eq=equalities, b_eq=wanted)
    if found is None:
        return None
    direction = np.subtract(*found.reshape(2, -1))
    direction[np.abs(direction) < 1e-12 * np.abs(direction).max()] = 0
    margins = rows @ direction
    if np.where(level, -np.abs(margins), margins).min() < -SLACK:
        raise Undecided("the program's answer is outside the cone")
    return direction


def _widest_direction(frame: Array) -> Array | None:
    """Maximise the mean margin over the cone, with every |wⱼ| at most the number of rows.

    This program always has a solution, so the solver need not prove that there is none, which is where
    it tends to give up. The columns are orthonormal, so the maximum is either 0 or at least 1.
    """
    found = _linear_program(-frame.sum(axis=0), frame, presolve=True, bounds=(-len(frame), len(frame)))
    if found is not None:
        margins = frame @ found
        if margins.mean() < 0.5:
            return None
        if margins.min() >= -SLACK * margins.mean():
            return found
    raise Undecided("the program gave no answer inside the cone")


def _linear_program(costs: Array, rows: Array, presolve: bool, **constraints: Any) -> Array | None:
    """Minimise costsᵀw with rows @ w ≥ 0. None if no w is feasible."""
    from scipy.optimize import linprog

    options: Any = {"presolve": presolve, "primal_feasibility_tolerance": SLACK / 10}
    result = linprog(costs, A_ub=-rows, b_ub=np.zeros(len(rows)), options=options, **constraints)
    if result.status not in (_SOLVED, _INFEASIBLE):
        raise Undecided(result.message)
    return result.x if result.status == _SOLVED else None
