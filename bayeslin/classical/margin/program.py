"""The maximum-margin program, and the certificate that a candidate solves it.

Primal: minimise ½‖w‖² + Σ Cₙ max(0, 1 − tₙyₙ), with yₙ = wᵀφₙ + b. Cₙ = ∞ is a hard margin.
Dual: maximise Σaₙ − ½‖Σaₙtₙφₙ‖² with 0 ≤ aₙ ≤ Cₙ and Σaₙtₙ = 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.numerics.arrays import Array


class Inseparable(Exception):
    """No hard margin exists that is wide enough to tell from rounding."""


@dataclass(frozen=True, eq=False)
class Solution:
    dual: Array
    bias: float
    scores: Array
    """yₙ."""
    squared_norm: float
    """‖w‖²."""
    objective: float
    gap: float
    """The primal objective minus the dual one."""
    violation: float
    """The worst breach of a Karush–Kuhn–Tucker condition; it has no units."""
    weights: Array | None = None


def flaw(solution: Solution) -> float:
    return np.inf if np.isnan(solution.violation) else solution.violation


def certify(dual: Array, projections: Array, signs: Array, costs: Array) -> Solution:
    """Choose b for the multipliers `dual` and `projections` wᵀφₙ, and measure the KKT conditions.

    They are tₙyₙ ≥ 1 wherever aₙ < Cₙ, tₙyₙ ≤ 1 wherever aₙ > 0, and Σaₙtₙ = 0. Each row puts a
    floor or a ceiling on b, and b is taken midway between the tightest two.
    """
    wanted, can_rise, can_fall = signs - projections, dual < costs, dual > 0
    floor = wanted[np.where(signs > 0, can_rise, can_fall)].max(initial=-np.inf)
    ceiling = wanted[np.where(signs > 0, can_fall, can_rise)].min(initial=np.inf)
    bias = float(floor + ceiling) / 2 if np.isfinite(floor) and np.isfinite(ceiling) else 0.0
    imbalance = abs(dual @ signs) / max(dual.sum(), 1e-300)
    violation = float(np.max([(floor - ceiling) / 2, imbalance]))
    squared_norm = max(float((dual * signs) @ (projections - projections.mean())), 0.0)
    margins = signs * (projections + bias)
    gap, objective = _least_gap(dual, margins, costs, squared_norm, violation)
    return Solution(dual, bias, projections + bias, squared_norm, objective, gap, violation)


def certify_scores(
    solution: Solution, scores: Array, rounding: Array, signs: Array, costs: Array
) -> Solution:
    """The certificate again, for the `scores` that predictions will give, each in doubt by its `rounding`.

    A solver sees centred and rounded features. Where large terms cancel, it can find a boundary in
    their rounding errors that the true features do not have.
    """
    margins = signs * scores
    too_near = (1 - margins + rounding)[solution.dual < costs]
    too_far = (margins + rounding - 1)[solution.dual > 0]
    violation = float(np.max(np.concatenate([too_near, too_far]), initial=solution.violation))
    gap, _ = _least_gap(solution.dual, margins, costs, solution.squared_norm, violation)
    return replace(solution, scores=scores, gap=max(solution.gap, gap), violation=violation)


def _least_gap(
    dual: Array, margins: Array, costs: Array, squared_norm: float, violation: float
) -> tuple[float, float]:
    """The duality gap and the primal objective.

    A high cost magnifies a shortfall that is only rounding. Stretching (w, b) a little removes it.
    """
    found = []
    for stretch in (1, 1 + 2 * violation + 1e-15):
        shortfall = 1 - stretch * margins
        hinge = float(costs[shortfall > 0] @ shortfall[shortfall > 0])
        gap = abs(hinge - float(dual @ shortfall)) + (stretch - 1) * (stretch - 1) * squared_norm / 2
        found.append((gap, stretch * stretch * squared_norm / 2 + hinge))
    return min(found)
