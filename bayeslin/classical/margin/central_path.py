"""Mehrotra's interior-point method for the maximum-margin program.

It takes a few dozen Newton steps whatever the columns' units or the cost. It follows the solutions of

    w = Σaₙtₙφₙ,   Σaₙtₙ = 0,   t y + ξ − s = 1,   a + m = C,   a s = μ,   m ξ = μ

as μ falls to 0, and then sets each multiplier exactly on the bound that it was approaching.
"""

from collections.abc import Callable

import numpy as np

from bayeslin.classical.margin.newton_steps import System
from bayeslin.classical.margin.program import Solution, flaw
from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array

_LEAST_GAP = 1e-7
"""Below this relative duality gap, it is time to try setting the multipliers on their bounds."""


def follow_path(
    system: System, costs: Array, limits: Array, tolerance: float, progress: Callable[[str], None]
) -> Solution | None:
    """Solve with a ≤ `limits`. None if those only stand in for higher `costs`, and may bind."""
    point = system.origin()
    multipliers = np.array([limits, limits]) / 2  # (a, m)
    slacks = np.ones((2, len(costs)))  # (s, ξ)
    candidates: list[Solution] = []
    meter = Meter(progress, "Finding the margin", None, "Newton steps")
    for _ in range(150):
        barrier = np.sum(slacks / multipliers, axis=0)
        move, multiplier_move, slack_move = _step(system, point, multipliers, slacks, barrier)
        # Of each pair whose product goes to zero, the one that shrinks faster is the one that gets there.
        vanishing = multiplier_move / multipliers < slack_move / slacks
        point, multipliers, slacks = point + move, multipliers + multiplier_move, slacks + slack_move
        # At the optimum Σa is the larger. Before it, w can be swollen by the rounding of larger a.
        primal = system.squared_norm(point, multipliers[0]) / 2 + limits @ slacks[1]
        objective = min(primal, multipliers[0].sum())
        gap = np.vdot(multipliers, slacks) / objective
        meter.converge(gap, _LEAST_GAP)
        meter.advance(detail=f"the duality gap is {gap:.1g}")
        if gap < 1e-3 and limits is not costs and objective > limits[0] / 4:
            return None
        if not gap >= _LEAST_GAP:
            candidates.append(_set_on_bounds(system, point, multipliers, vanishing, barrier, costs))
            if candidates[-1].violation < tolerance or len(candidates) == 12:
                break
    return min([*candidates, system.judge(point, multipliers[0], costs)], key=flaw)


def _step(
    system: System, point: Array, multipliers: Array, slacks: Array, barrier: Array
) -> tuple[Array, Array, Array]:
    """Predict a step to μ = 0, aim at a μ that suits how far that got, and correct for curvature."""
    solve = system.solver(barrier, slice(None))
    shortfall = 1 + slacks[0] - slacks[1] - system.margins(point, multipliers[0])

    def towards(products: Array) -> tuple[Array, Array, Array, float]:
        ratios = products / multipliers - slacks
        move, change = solve(point, multipliers[0], shortfall + ratios[0] - ratios[1])
        multiplier_move = np.array([change, -change])
        relative = multiplier_move / multipliers
        slack_move = ratios - slacks * relative
        reach = -1 / min(relative.min(), (slack_move / slacks).min(), -1e-9)
        return move, multiplier_move, slack_move, reach

    _, multiplier_move, slack_move, reach = towards(np.zeros_like(slacks))
    length, gap = min(reach, 1), np.vdot(multipliers, slacks)
    predicted = np.vdot(multipliers + length * multiplier_move, slacks + length * slack_move)
    aim = (predicted / gap) ** 3 * gap / slacks.size
    move, multiplier_move, slack_move, reach = towards(aim - length * multiplier_move * slack_move)
    length = min(0.99 * reach, 1)
    return length * move, length * multiplier_move, length * slack_move


def _set_on_bounds(
    system: System, point: Array, multipliers: Array, vanishing: Array, barrier: Array, costs: Array
) -> Solution:
    """Put multipliers on their bounds, and solve for the rest so that their rows have t y = 1."""
    full = vanishing[1] & ~vanishing[0] & np.isfinite(costs)
    free = ~vanishing[0] & ~full
    dual = np.where(full, costs, np.where(free, multipliers[0], 0))
    solve = system.solver(barrier[free], free)
    for _ in range(4):
        move, change = solve(point, dual, 1 - system.margins(point, dual)[free])
        point = point + move
        dual[free] += change
    dual[dual < 1e-7 * multipliers[0]] = 0
    return system.judge(point, np.where(costs - dual < 1e-7 * multipliers[1], costs, dual), costs)
