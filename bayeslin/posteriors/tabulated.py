"""The distribution of s = log σ, tabulated from any unnormalised log density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayeslin.core.errors import ComputationError
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.quadrature import both_sides, panels

_WIDTHS = both_sides(1, 2, 3, 4.5, 6, 8, 11, 15, 20, 28, 40, 60, 90, 140, 250, 500, 1000)
_NEGLIGIBLE = 45.0
_REACH = 70.0


@dataclass(frozen=True, eq=False)
class NoiseDensity:
    nodes: Array
    weights: Array
    """Quadrature weights for averaging over s."""
    logs: Array
    """The normalised log density at the nodes."""
    tail: float
    """E σᵏ exists only for k below this."""

    @classmethod
    def tabulate(
        cls, log_density: Callable[[Array], Array], guess: float, tail: float
    ) -> tuple["NoiseDensity", float]:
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
        order = 2 if tail > 2 else 1 if tail > 1 else 0
        plain = safe(breaks)
        tilted = plain + order * breaks
        matter = np.flatnonzero((plain > plain.max() - _NEGLIGIBLE) | (tilted > tilted.max() - _NEGLIGIBLE))
        nodes, lengths = panels(breaks[max(matter[0] - 1, 0) : matter[-1] + 2])
        logs = safe(nodes)
        total = float(logsumexp(logs, b=lengths))
        return cls(nodes, lengths * np.exp(logs - total), np.maximum(logs - total, -700.0), tail), total

    def average(self, power: float) -> float:
        """E σ^power."""
        return float(self.weights @ np.exp(power * self.nodes)) if power < self.tail else np.nan

    def moments(self) -> tuple[float, float]:
        """The mean and sd of σ."""
        mean = self.average(1)
        variance = self.weights @ (np.exp(self.nodes) - mean) ** 2 if self.tail > 2 else np.nan
        return mean, float(np.sqrt(variance))

    @property
    def entropy(self) -> float:
        return float(-self.weights @ self.logs)

    def log_density(self, s: Array) -> Array:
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
        raise ComputationError("The posterior of sigma has no peak. Give sigma a tighter prior.")
    found = []
    for centre in grid[peaks[np.argsort(-values[peaks])[:5]]]:
        for step in 0.25 / 8 ** np.arange(1, 7):
            near = centre + step * np.arange(-8, 9)
            centre = near[np.argmax(log_density(near))]
        found.append(centre)
    heights = log_density(np.array(found))
    return [mode for mode, height in zip(found, heights, strict=True) if height > heights.max() - _NEGLIGIBLE]
