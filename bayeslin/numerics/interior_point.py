"""The maximum-margin program over explicit features, by Mehrotra's interior-point method.

It takes a few dozen Newton steps whatever the columns' units or the cost, each of rows × columns²
(Ferris and Munson, 2002). With v = (w, b) and rows zₙ = tₙ(φₙ, 1), it follows the solutions of

    (w, 0) = Zᵀa,   Zv + ξ − s = 1,   a + m = C,   a s = μ,   m ξ = μ

as μ falls to 0, and then sets each multiplier exactly on the bound that it was approaching.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, lapack, qr

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.cones import typical_sizes
from bayeslin.numerics.margins import Inseparable, Solution, certify

_EXACT = 1e-6


def solve_with_features(
    features: Array, signs: Array, costs: Array, narrowest: float | None = None
) -> Solution:
    """Solve for (n, d) `features`, ±1 `signs`, and `costs` that are all finite or all infinite.

    A hard margin below `narrowest`, by default a billionth of the smallest column's spread, raises
    Inseparable.
    """
    centre = np.median(features[:: max(1, len(features) // 500)], axis=0)
    centred = features - centre
    best = _solve_centred(centred, signs, costs, narrowest)
    # Beside a much smaller column that matters, a huge column's penalty is lost in rounding and its
    # weight drifts. Scaling it down restores a penalty; the certificate counts what that adds.
    spreads = typical_sizes(centred) if _flaw(best) > _EXACT else np.ones(1)
    for cap in np.unique(10 ** np.round(np.log10(spreads) + 4))[::-1]:
        if _flaw(best) > _EXACT and cap < spreads.max():
            scales = np.minimum(cap / spreads, 1)
            with suppress(Inseparable):
                scaled = _solve_centred(centred * scales, signs, costs, narrowest)
                best = min(best, _unscaled(scaled, scales), key=_flaw)
    return replace(best, bias=best.bias - float(centre @ np.asarray(best.weights)))


def _unscaled(solution: Solution, scales: Array) -> Solution:
    weights = scales * np.asarray(solution.weights)
    added = max(solution.squared_norm - float(weights @ weights), 0) / 2
    return replace(
        solution,
        weights=weights,
        squared_norm=float(weights @ weights),
        objective=solution.objective - added,
        gap=solution.gap + added,
        violation=max(solution.violation, added / max(solution.squared_norm, 1e-300)),
    )


def _solve_centred(features: Array, signs: Array, costs: Array, narrowest: float | None) -> Solution:
    spreads = typical_sizes(features[:, features.any(axis=0)]) if features.any() else np.ones(1)
    features, frame = _fewer_columns(features) if features.shape[1] > len(features) else (features, None)
    rows = np.column_stack([features, np.ones(len(signs))]) * signs[:, None]
    solution = _follow_path(rows, costs, costs) if np.isfinite(costs[0]) else None
    if solution is None or _flaw(solution) > _EXACT:
        highest = min(costs.min(), 2 / (narrowest or 1e-9 * spreads.min()) ** 2)
        solution = _climb(rows, costs, 1e10 / spreads.max() ** 2, highest, solution)
    return solution if frame is None else replace(solution, weights=frame @ solution.weights)


def _climb(rows: Array, costs: Array, lowest: float, highest: float, best: Solution | None) -> Solution:
    """Stand in for costs that never bind with a limit that rises until it does not bind either.

    A hard margin has Σa = 1/margin², so a high enough limit is as good as none. But one far higher
    than needed buries w in rounding, hence the rungs.
    """
    for limit in [*np.exp(np.arange(np.log(lowest), np.log(highest), np.log(1e8))), highest]:
        solution = _follow_path(rows, costs, np.full(len(rows), limit))
        if solution is not None:
            best = min(solution, best or solution, key=_flaw)
            if best.violation < _EXACT:
                break
    if best is None:
        raise Inseparable
    return best


def _flaw(solution: Solution) -> float:
    return np.inf if np.isnan(solution.violation) else solution.violation


def _fewer_columns(features: Array) -> tuple[Array, Array]:
    """Coordinates in the span of the rows, where w lies. Sorting and pivoting protect small columns."""
    order = np.argsort(-np.abs(features).max(axis=0))
    frame, factor, pivots = qr(features[:, order].T, mode="economic", pivoting=True)
    return factor[:, np.argsort(pivots)].T, frame[np.argsort(order)]


def _follow_path(rows: Array, costs: Array, limits: Array) -> Solution | None:
    """Solve with a ≤ `limits`. None if those are below the `costs` and may bind."""
    point = np.zeros(rows.shape[1])
    multipliers, slacks = np.array([limits, limits]) / 2, np.ones((2, len(rows)))  # (a, m) and (s, ξ)
    candidates: list[Solution] = []
    for _ in range(150):
        conductance = 1 / np.sum(slacks / multipliers, axis=0)
        move, multiplier_move, slack_move = _step(rows, point, multipliers, slacks, conductance)
        # Of each pair whose product goes to zero, the one that shrinks faster is the one that gets there.
        vanishing = multiplier_move / multipliers < slack_move / slacks
        point, multipliers, slacks = point + move, multipliers + multiplier_move, slacks + slack_move
        # At the optimum Σa is the larger. Before it, w can be swollen by the rounding of larger a.
        objective = min(point[:-1] @ point[:-1] / 2 + limits @ slacks[1], multipliers[0].sum())
        gap = np.vdot(multipliers, slacks) / objective
        if gap < 1e-3 and limits is not costs and objective > limits[0] / 4:
            return None
        if gap < 1e-7:
            candidates.append(_land(rows, point, multipliers, vanishing, conductance, costs))
            if candidates[-1].violation < 1e-10 or len(candidates) == 12:
                break
    candidates.append(_judge(rows, point, multipliers[0], costs))
    return min(candidates, key=_flaw)


def _step(
    rows: Array, point: Array, multipliers: Array, slacks: Array, conductance: Array
) -> tuple[Array, Array, Array]:
    """Predict a step to μ = 0, aim at a μ that suits how far that got, and correct for curvature."""
    factor = _factor(rows, conductance)
    imbalance = multipliers[0] @ rows - np.append(point[:-1], 0)
    shortfall = 1 + slacks[0] - slacks[1] - rows @ point

    def towards(products: Array) -> tuple[Array, Array, Array, float]:
        ratios = products / multipliers - slacks
        demand = shortfall + ratios[0] - ratios[1]
        move = cho_solve((factor, False), imbalance + (conductance * demand) @ rows, check_finite=False)
        change = conductance * (demand - rows @ move)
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


def _factor(rows: Array, conductance: Array) -> Array:
    """R with RᵀR = diag(1, …, 1, 0) + Zᵀ diag(conductance) Z; by QR when Cholesky's is too rough."""
    scaled, prior = rows * np.sqrt(conductance)[:, None], np.diag(np.append(np.ones(rows.shape[1] - 1), 0))
    normal = scaled.T @ scaled + prior
    factor, failed = lapack.dpotrf(normal)
    if not failed and (factor.diagonal() ** 2 > 1e-10 * normal.diagonal()).all():
        return factor
    return np.asarray(np.linalg.qr(np.vstack([scaled, prior]), mode="r"))


def _land(
    rows: Array, point: Array, multipliers: Array, vanishing: Array, conductance: Array, costs: Array
) -> Solution:
    """Put multipliers on their bounds, and solve for the rest so that their rows have t y = 1."""
    full = vanishing[1] & ~vanishing[0] & np.isfinite(costs)
    free = ~vanishing[0] & ~full
    dual = np.where(full, costs, np.where(free, multipliers[0], 0))
    if not free.any():
        return _judge(rows, dual @ rows, dual, costs)
    active, pull = rows[free], conductance[free]
    factor = _factor(active, pull)
    for _ in range(4):
        shortfall, imbalance = 1 - active @ point, dual @ rows - np.append(point[:-1], 0)
        move = cho_solve((factor, False), imbalance + (pull * shortfall) @ active, check_finite=False)
        point = point + move
        dual[free] += pull * (shortfall - active @ move)
    dual[dual < 1e-7 * multipliers[0]] = 0
    return _judge(rows, point, np.where(costs - dual < 1e-7 * multipliers[1], costs, dual), costs)


def _judge(rows: Array, point: Array, dual: Array, costs: Array) -> Solution:
    """The certificate, with the further condition that w = Σaₙtₙφₙ to within that sum's rounding."""
    signs, weights = rows[:, -1], point[:-1]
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
