"""The maximum-margin program over explicit features, in any units."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from bayeslin.classical.margin.central_path import follow_path
from bayeslin.classical.margin.newton_steps import FeatureSystem
from bayeslin.classical.margin.program import Inseparable, Solution, flaw
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.cones import typical_sizes

_EXACT = 1e-6


def solve_with_features(
    features: Array, signs: Array, costs: Array, progress: Callable[[str], None]
) -> Solution:
    """Solve for (n, d) `features`, ±1 `signs`, and `costs` that are all finite or all infinite.

    A hard margin below a billionth of the smallest column's spread raises Inseparable.
    """
    centre = np.median(features[:: max(1, len(features) // 500)], axis=0)
    centred = features - centre
    best = _solve_centred(centred, signs, costs, progress)
    # Beside a much smaller column that matters, a huge column's penalty is lost in rounding and its
    # weight drifts. Scaling it down restores a penalty; the certificate counts what that adds.
    spreads = typical_sizes(centred) if flaw(best) > _EXACT else np.ones(1)
    for cap in np.unique(10 ** np.round(np.log10(spreads) + 4))[::-1]:
        if flaw(best) > _EXACT and cap < spreads.max():
            scales = np.minimum(cap / spreads, 1)
            with suppress(Inseparable):
                scaled = _solve_centred(centred * scales, signs, costs, progress)
                best = min(best, _unscaled(scaled, scales), key=flaw)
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


def _solve_centred(features: Array, signs: Array, costs: Array, progress: Callable[[str], None]) -> Solution:
    spreads = typical_sizes(features[:, features.any(axis=0)]) if features.any() else np.ones(1)
    frame = None
    if features.shape[1] > len(features):
        # Work in the span of the rows, where w lies. Sorting and pivoting protect small columns.
        order = np.argsort(-np.abs(features).max(axis=0))
        basis, factor, pivots = qr(features[:, order].T, mode="economic", pivoting=True)
        features = factor[:, np.argsort(pivots)].T
        frame = basis[np.argsort(order)]
    rows = np.column_stack([features, np.ones(len(signs))]) * signs[:, None]
    solution = (
        follow_path(FeatureSystem(rows), costs, costs, 1e-10, progress) if np.isfinite(costs[0]) else None
    )
    if solution is None or flaw(solution) > _EXACT:
        highest = min(costs.min(), 2 / (1e-9 * spreads.min()) ** 2)
        solution = _with_rising_limit(rows, costs, 1e10 / spreads.max() ** 2, highest, solution, progress)
    return solution if frame is None else replace(solution, weights=frame @ solution.weights)


def _with_rising_limit(
    rows: Array,
    costs: Array,
    lowest: float,
    highest: float,
    best: Solution | None,
    progress: Callable[[str], None],
) -> Solution:
    """Stand in for costs that never bind with a limit that rises until it does not bind either.

    A hard margin has Σa = 1/margin², so a high enough limit is as good as none. But one far higher
    than needed buries w in rounding, so it rises by stages.
    """
    for limit in [*np.exp(np.arange(np.log(lowest), np.log(highest), np.log(1e8))), highest]:
        solution = follow_path(FeatureSystem(rows), costs, np.full(len(rows), limit), 1e-10, progress)
        if solution is not None:
            best = min(solution, best or solution, key=flaw)
            if best.violation < _EXACT:
                break
    if best is None:
        raise Inseparable
    return best
