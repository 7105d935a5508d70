"""The distribution of one hyperparameter s, such as log σ, tabulated from an unnormalised log density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayeslin.core.errors import ComputationError
from bayeslin.core.parameters import Parameters
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.quadrature import both_sides, panels
from bayeslin.posteriors.draws import Draws

_WIDTHS = both_sides(1, 2, 3, 4.5, 6, 8, 11, 15, 20, 28, 40, 60, 90, 140, 250, 500, 1000)
_NEGLIGIBLE = 45.0
"""A fall in the log density beyond which nothing counts."""
_REACH = 70.0


@dataclass(frozen=True, eq=False)
class Tabulated:
    nodes: Array
    weights: Array
    """Quadrature weights for averaging over s."""
    logs: Array
    """The normalised log density at the nodes."""
    tail: float
    """E exp(k s) exists only for k below this."""

    @classmethod
    def tabulate(
        cls, log_density: Callable[[Array], Array], guess: float, tail: float
    ) -> tuple["Tabulated", float]:
        """The density and the log of its normaliser. Every mode gets panels of its own width."""

        def safe(s: Array) -> Array:
            with np.errstate(all="ignore"):
                return np.nan_to_num(log_density(s), nan=-np.inf, neginf=-np.inf)

        modes = _modes(safe, guess)
        widths = [min(differences.widths(lambda s: safe(s[:, 0]), np.array([m]))[0], 1.0) for m in modes]
        breaks = np.unique(
            [m + np.clip(w * _WIDTHS, -_REACH, _REACH) for m, w in zip(modes, widths, strict=True)]
        )
        # Panels are kept while they matter to the highest moment that will be asked for.
        order = max(k for k in (0, 1, 2) if k == 0 or k < tail)
        plain = safe(breaks)
        tilted = plain + order * breaks
        matter = np.flatnonzero((plain > plain.max() - _NEGLIGIBLE) | (tilted > tilted.max() - _NEGLIGIBLE))
        nodes, lengths = panels(breaks[max(matter[0] - 1, 0) : matter[-1] + 2])
        logs = safe(nodes)
        total = float(logsumexp(logs, b=lengths))
        return cls(nodes, lengths * np.exp(logs - total), np.maximum(logs - total, -700.0), tail), total

    @property
    def points(self) -> Array:
        return self.nodes[:, None]

    @property
    def sample(self) -> Draws:
        return Draws(self.points, self.weights)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.quantile(rng.random(size))[:, None]

    def summarise(self, parameters: Parameters, levels: Levels = LEVELS) -> Summary:
        values = parameters.constrain(self.points)
        mean = self.weights @ values
        ends = parameters.constrain(self.quantile(np.array(levels))[:, None])
        return Summary.exact(mean, np.sqrt(self.weights @ (values - mean) ** 2), *ends).within(self.tail)

    def log_density(self, points: Array) -> Array:
        s = points[:, 0]
        return np.where((s >= self.nodes[0]) & (s <= self.nodes[-1]), self._spline(s), -np.inf)

    def quantile(self, levels: Array) -> Array:
        grid, below = self._distribution
        return np.interp(levels, below, grid)

    @cached_property
    def _spline(self) -> Callable[[Array], Array]:
        from scipy.interpolate import Akima1DInterpolator

        nodes, first = np.unique(self.nodes, return_index=True)
        return Akima1DInterpolator(nodes, self.logs[first], method="makima")

    @cached_property
    def _distribution(self) -> tuple[Array, Array]:
        count = len(self.nodes)
        grid = np.interp(np.linspace(0, count - 1, 64 * count), np.arange(count), self.nodes)
        masses = np.exp(self._spline((grid[1:] + grid[:-1]) / 2)) * np.diff(grid)
        return grid, np.concatenate([[0], np.cumsum(masses) / masses.sum()])


def _modes(log_density: Callable[[Array], Array], guess: float) -> list[float]:
    """Every peak that matters: a prior at odds with the data gives σ two."""
    grid = guess + np.linspace(-40, 40, 321)
    values = log_density(grid)
    peaks = np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])) + 1
    if not len(peaks):
        raise ComputationError(
            "The posterior of a scale, such as sigma, has no peak. Give it a tighter prior."
        )
    found = []
    for centre in grid[peaks[np.argsort(-values[peaks])[:5]]]:
        for step in 0.25 / 8 ** np.arange(1, 7):
            near = centre + step * np.arange(-8, 9)
            centre = near[np.argmax(log_density(near))]
        found.append(centre)
    heights = log_density(np.array(found))
    return [mode for mode, height in zip(found, heights, strict=True) if height > heights.max() - _NEGLIGIBLE]
