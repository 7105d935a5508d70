"""Two ways to take the interior-point method's Newton step: over features, and over a kernel.

A `point` is what a system keeps beside the multipliers a, and its `margins` are tₙyₙ. Its `solver`
restores w = Σaₙtₙφₙ and Σaₙtₙ = 0, with Δ(t y) + barrier Δa = demand on the `free` rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, lapack

from bayeslin.classical.margin.program import Solution, certify
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.triangles import merge_triangles

Solver = Callable[[Array, Array, Array], tuple[Array, Array]]
"""(point, a, demand) → the changes in the point and in a."""


@dataclass(frozen=True, eq=False)
class FeatureSystem:
    """The point is (w, b). A step costs rows × features² (Ferris and Munson, 2002)."""

    rows: Array
    """Z, whose rows are tₙ(φₙ, 1)."""

    def origin(self) -> Array:
        return np.zeros(self.rows.shape[1])

    def margins(self, point: Array, dual: Array) -> Array:
        return self.rows @ point

    def squared_norm(self, point: Array, dual: Array) -> float:
        return float(point[:-1] @ point[:-1])

    def solver(self, barrier: Array, free: Array | slice) -> Solver:
        """Factor diag(1, …, 1, 0) + Zᵀ diag(1/barrier) Z; by QR when Cholesky's is too rough."""
        active = self.rows[free]
        scaled = active / np.sqrt(barrier)[:, None]
        prior = np.diag(np.append(np.ones(active.shape[1] - 1), 0.0 if len(active) else 1.0))
        normal = scaled.T @ scaled + prior
        factor, failed = lapack.dpotrf(normal)
        if failed or not (factor.diagonal() ** 2 > 1e-10 * normal.diagonal()).all():
            factor = merge_triangles([scaled, prior])

        def solve(point: Array, dual: Array, demand: Array) -> tuple[Array, Array]:
            imbalance = dual @ self.rows - np.append(point[:-1], 0)
            move = cho_solve((factor, False), imbalance + (demand / barrier) @ active, check_finite=False)
            return move, (demand - active @ move) / barrier

        return solve

    def judge(self, point: Array, dual: Array, costs: Array) -> Solution:
        """The certificate, with the further condition that w = Σaₙtₙφₙ to within that sum's rounding."""
        rows, signs, weights = self.rows, self.rows[:, -1], point[:-1]
        solution = certify(dual, signs * (rows[:, :-1] @ weights), signs, costs)
        sizes = dual @ np.abs(rows[:, :-1])
        excess = np.maximum(np.abs(weights - dual @ rows[:, :-1]) - 1e-12 * sizes, 0)
        # A feature that is zero on every active row is judged by how far its weight moves a score.
        misfit = np.minimum(excess / np.maximum(sizes, 1e-150), excess * np.abs(rows[:, :-1]).max(axis=0))
        squared_norm = float(weights @ weights)
        return replace(
            solution,
            weights=weights,
            squared_norm=squared_norm,
            objective=solution.objective + (squared_norm - solution.squared_norm) / 2,
            gap=solution.gap + float(excess @ excess) / 2,
            violation=float(np.max(misfit, initial=solution.violation)),
        )


@dataclass(frozen=True, eq=False)
class KernelSystem:
    """The point is b alone. A step costs rows³/3."""

    gram: Array
    signs: Array

    def origin(self) -> Array:
        return np.zeros(1)

    def margins(self, point: Array, dual: Array) -> Array:
        return self.signs * (self.gram @ (dual * self.signs) + point)

    def squared_norm(self, point: Array, dual: Array) -> float:
        return abs(float(dual @ self.margins(self.origin(), dual)))

    def solver(self, barrier: Array, free: Array | slice) -> Solver:
        """Factor K + diag(barrier). Rounding may need a little more, which only shortens the step."""
        signs = self.signs[free]
        if not signs.size:
            return lambda point, dual, demand: (0 * point, demand)
        for extra in 1e-15 * 10.0 ** np.arange(20):
            matrix = self.gram[free][:, free].copy()
            matrix[np.diag_indices(len(signs))] += barrier + extra * matrix.diagonal()
            factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                break
        per_bias = cho_solve((factor, True), np.ones(len(signs)), check_finite=False)

        def solve(point: Array, dual: Array, demand: Array) -> tuple[Array, Array]:
            change = cho_solve((factor, True), signs * demand, check_finite=False)
            move = (change.sum() + dual @ self.signs) / per_bias.sum()
            return np.array([move]), signs * (change - move * per_bias)

        return solve

    def judge(self, point: Array, dual: Array, costs: Array) -> Solution:
        return certify(dual, self.gram @ (dual * self.signs), self.signs, costs)


System = FeatureSystem | KernelSystem
