"""One hyperparameter: a grid through each peak, and a spline through the grid."""

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.core.fit import Fit
from bayeslin.methods.integration.runs import USUAL_RUNS, Run, Runs, all_converged
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.mixture import Mixture, Nearest
from bayeslin.posteriors.tabulated import Tabulated

_SPACING = 0.35
"""Of the grid, in sds of the peak."""


def over_line(runs: Runs) -> Fit:
    from scipy.interpolate import CubicSpline

    grid = sorted(_grid(runs), key=lambda run: run.hyper[0])
    if len(grid) < 4:
        raise ComputationError("it found no solution over most of the posterior. Use importance or nuts.")
    nodes = np.array([run.hyper[0] for run in grid])
    heights = np.array([run.log_evidence for run in grid])
    spline = CubicSpline(nodes, heights)

    def log_density(s: Array) -> Array:
        """Beyond the grid the tails fall in straight lines."""
        inside = np.clip(s, nodes[0], nodes[-1])
        return spline(inside) - np.maximum(np.abs(spline(inside, 1)), 0.5) * np.abs(s - inside)

    tail = float(np.ravel(runs.target.tails)[-1])
    marginal, log_evidence = Tabulated.tabulate(log_density, nodes[heights.argmax()], tail)
    posterior = Mixture(marginal, Nearest(nodes[:, None], tuple(run.solution.q for run in grid)))
    return Fit(posterior, log_evidence, converged=all_converged(grid))


def _grid(runs: Runs) -> list[Run]:
    """A prior at odds with the data can make a second peak, so each guess is followed up."""
    grid: list[Run] = []
    covered: list[tuple[float, float]] = []

    def is_new(hyper: Array) -> bool:
        return not any(low <= hyper[0] <= high for low, high in covered)

    for guess in runs.target.guesses:
        found = runs.peak(guess) if is_new(guess) else None
        if found is None or not is_new(found[0].hyper):
            continue
        peak, shape = found
        runs.begin("walking the grid", USUAL_RUNS)
        piece = [peak]
        for side in (-1, 1):
            for run in runs.walk(peak, side * _SPACING * np.sqrt(shape.cov[0]), growth=1.03):
                if not is_new(run.hyper):
                    break
                piece.append(run)
        grid += piece
        covered.append((min(run.hyper[0] for run in piece), max(run.hyper[0] for run in piece)))
    return grid
