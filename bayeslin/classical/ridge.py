"""Ridge regression, the MAP under w ~ N(0, σ²/λ).

With the centred Φ = U diag(s) Vᵀ, ŵ(λ) = V diag(s / (s² + λ)) Uᵀt: one factorisation serves every λ.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.classical import penalised
from bayeslin.classical.checks import finite_or_none
from bayeslin.classical.least_squares import regression_estimate, regression_target
from bayeslin.classical.penalised import Problem
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import RegressionRule
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.rank import ROUNDING
from bayeslin.numerics.triangles import graded_svd


@dataclass(frozen=True, eq=False)
class _Spectrum:
    values: Array
    directions: Array
    target: Array
    """Uᵀt."""

    @classmethod
    def of(cls, problem: Problem) -> "_Spectrum":
        left, values, right = graded_svd(problem.matrix)
        real = values > ROUNDING * np.linalg.norm(problem.sizes[:, None] * right, axis=0)
        return cls(values[real], right[:, real], problem.target @ left[:, real])

    def gains(self, penalty: float | Array) -> Array:
        return self.values / (self.values**2 + np.asarray(penalty)[..., None])

    def weights(self, penalty: float | Array) -> Array:
        return (self.gains(penalty) * self.target) @ self.directions.T

    def bound(self, penalty: float | Array) -> Array:
        return np.sum((self.gains(penalty) * self.target) ** 2, axis=-1)

    def penalty(self, bound: float) -> float:
        """The λ at which ‖ŵ‖², which falls as λ rises, equals `bound`: by bisection on log λ."""
        if bound >= self.bound(0):
            return 0.0
        if bound == 0:
            return np.inf
        low = np.log(self.values.min() ** 2) - 40
        high = np.log(np.linalg.norm(self.values * self.target)) - np.log(bound) / 2
        for _ in range(80):
            middle = (low + high) / 2
            low, high = (middle, high) if self.bound(np.exp(middle)) > bound else (low, middle)
        return float(np.exp(high))

    def grid(self, size: int) -> Array:
        """Penalties from where every direction is shrunk to nothing to where none is."""
        squares = self.values**2 if self.values.size else np.ones(1)
        return np.geomspace(1e3 * squares.max(), 1e-3 * squares.min(), size)


def ridge(design: Design, options: Options) -> Estimate:
    """Minimise Σ(t − wᵀφ)² + λ Σwⱼ², or the same sum subject to Σwⱼ² ≤ η."""
    problem, (form, value) = penalised.pose(design, options, "ridge")
    spectrum = _Spectrum.of(problem)
    penalty = spectrum.penalty(value) if form == "bound" else value
    extras = {}
    if form == "cv":
        penalty, extras["cv"] = _leave_one_out(design, problem, spectrum)
    weights = spectrum.weights(penalty)

    # The fit is linear in t, with hat matrix H: E[RSS] = σ² tr (I − H)², bias aside.
    kept, total = spectrum.gains(penalty) * spectrum.values, design.counts.sum()
    intercepts = 0 if problem.free is None else 1
    freedom = total - intercepts - len(kept) + np.sum((1 - kept) ** 2)
    squares = np.sum((problem.target - problem.matrix @ weights) ** 2)
    noise = np.sqrt(squares / freedom) if freedom > 1e-12 else np.nan
    root = _covariance_root(problem, spectrum.directions * spectrum.gains(penalty), total)
    rule = RegressionRule(problem.coefficients(weights), noise * root if np.isfinite(noise) else None)

    grid = spectrum.grid(60)
    path = problem.coefficients(spectrum.weights(grid))
    details, notes = penalised.describe(design, (form, value), penalty, float(spectrum.bound(penalty)))
    details |= {
        "effective_parameters": float(kept.sum() + intercepts),
        "residual_sd": finite_or_none(noise),
        "path": penalised.path_details(design, grid, spectrum.bound(grid), path),
    }
    return regression_estimate(design, rule, details | extras, *notes)


def _covariance_root(problem: Problem, root: Array, total: float) -> Array:
    """Add the intercept t̄ − ŵᵀφ̄ to the root for ŵ. The mean t̄ is uncorrelated with ŵ."""
    if problem.free is None:
        return root
    intercept = np.append(-problem.means[:-1] @ root, total**-0.5)
    return np.insert(np.pad(root, ((0, 0), (0, 1))), problem.free, intercept, axis=0)


def _leave_one_out(design: Design, problem: Problem, spectrum: _Spectrum) -> tuple[float, dict[str, Any]]:
    """Leaving out observation i turns its residual rᵢ into rᵢ / (1 − Hᵢᵢ), so nothing is refitted."""
    grid, counts, target = spectrum.grid(200), design.counts, regression_target(design)
    total, gains = counts.sum(), spectrum.gains(grid)
    sums = np.zeros((2, len(grid)))
    for rows in blocks(len(counts), len(grid) + len(design.names)):
        block, leverage = design.matrix[rows], 0.0
        if problem.free is not None:
            block, leverage = np.delete(block, problem.free, axis=1) - problem.means[:-1], 1 / total
        scores = block @ spectrum.directions
        residuals = (target[rows] - problem.means[-1])[:, None] - scores @ (gains * spectrum.target).T
        errors = (residuals / (1 - leverage - scores**2 @ (gains / spectrum.values).T)) ** 2
        sums += counts[rows] @ errors, counts[rows] @ errors**2
    mean, square = sums / total
    ses = np.sqrt(np.maximum(square - mean**2, 0) / (total - 1))
    return penalised.best_penalty(grid, mean, ses, int(total))
