"""A proposal for a factor with many levels, whose small skews would together defeat any Student-t.

Given the few other parameters the levels are independent, so each is drawn from a table of its own
conditional density. The table is made at the others' mean, and slides as they move.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr

from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.core.weights import Smoothed
from bayeslin.methods.importance.proposals import Student
from bayeslin.numerics.arrays import Array, blocks, by_columns
from bayeslin.numerics.roots import DenseRoot
from bayeslin.numerics.triangles import merge_triangles
from bayeslin.posteriors.gaussian import LOG_TWO_PI, Gaussian
from bayeslin.targets.latent import LatentTarget, as_latent
from bayeslin.targets.levels import LevelMap, as_levels

_REACH, _CELLS = 7.0, 112
_KNOTS = np.linspace(-_REACH, _REACH, _CELLS + 1)
"""Values of a standard normal. A level is a broken line through its quantiles at these."""
_FIRST_GRID = np.sinh(np.linspace(-6, 6, 121)) / 2
"""In a level's approximate sds."""
_NUDGE = 0.01
_SLIDING_KNOTS = slice(24, -24, 2)


@dataclass(frozen=True, eq=False)
class Levelwise(Posterior):
    others: Student
    """Of `border @ θ`."""
    border: Array
    axes: Array
    centre: Array
    """The others' values at which the tables were made."""
    slides: Array
    """(others, levels): how far each level moves with each of the others."""
    quantiles: Array
    """(levels, knots)."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        others = self.others.draw(rng, size)
        points = np.empty((size, self.border.shape[1]))
        starts = np.arange(len(self.axes)) * len(_KNOTS)
        for some in blocks(size, len(self.axes), 1 << 15):
            places = (
                (rng.standard_normal((len(others[some]), len(self.axes))) + _REACH) * _CELLS / (2 * _REACH)
            )
            cells = np.clip(places.astype(int), 0, _CELLS - 1)
            low, high = self.quantiles.take(starts + cells), self.quantiles.take(starts + cells + 1)
            levels = low + (places - cells) * (high - low) + (others[some] - self.centre) @ self.slides
            points[some] = _joined(self.border, self.axes, others[some], levels)
        return points

    def log_density(self, points: Array) -> Array:
        others = points @ self.border.T
        moves = others - self.centre
        slopes = np.diff(self.quantiles) / np.diff(_KNOTS)

        def part(columns: Array, some: slice) -> Array:
            columns -= self.slides[:, some].T @ moves.T
            total = np.zeros(len(points))
            for values, quantiles, slope in zip(columns, self.quantiles[some], slopes[some], strict=True):
                cells = np.searchsorted(quantiles[1:-1], values)
                z = _KNOTS[cells] + (values - quantiles[cells]) / slope[cells]
                total -= z**2 / 2 + np.log(slope)[cells]
            return total

        levels = sum(by_columns(points[:, self.axes[0] : self.axes[-1] + 1], part))
        return self.others.log_density(others) + levels - len(self.axes) * LOG_TWO_PI / 2

    def matched(self, points: Array, smoothed: Smoothed) -> Self:
        return replace(self, others=self.others.matched(points @ self.border.T, smoothed))


@np.errstate(all="ignore")
def levelwise(target: Target, shape: Gaussian) -> Levelwise | None:
    """None unless the design is mostly one factor, and each level's density is log-concave."""
    latent = as_latent(target)
    levels = as_levels(latent.factors[0].map) if latent else None
    if latent is None or levels is None or not latent.structured or latent.heavy_tailed:
        return None
    size = target.dimension
    border = np.vstack(
        [np.pad(levels.border, ((0, 0), (0, latent.hyper_size))), np.eye(size)[latent.latent_size :]]
    )
    root = merge_triangles([shape.root.apply_transpose(border).T]).T
    others = Gaussian(border @ shape.mean, DenseRoot(root))
    conditionals = _Conditionals(latent, levels, border, shape.mean[levels.axes])
    grid = conditionals.mean + _FIRST_GRID[:, None] * np.sqrt(shape.root.variances(np.eye(size)[levels.axes]))
    # Each table puts the next one's points where the mass is.
    for _ in range(3):
        grid = _quantiles(grid, conditionals.logs(others.mean, grid))
    steps = _NUDGE * root.T
    slides = np.linalg.solve(steps, _slides(conditionals, others.mean, steps, grid[_SLIDING_KNOTS]))
    if not (np.isfinite(slides).all() and (np.diff(grid, axis=0) > 0).all()):
        return None
    student = Student(others, 8 + 2 * len(border))
    return Levelwise(student, border, levels.axes, others.mean, slides, np.ascontiguousarray(grid.T))


@dataclass(frozen=True, eq=False)
class _Conditionals:
    target: LatentTarget
    levels: LevelMap
    border: Array
    mean: Array
    """Of the levels."""

    def logs(self, others: Array, grid: Array) -> Array:
        """Each level's log density at its column of the grid, up to a constant."""
        levels, axes = self.levels, self.levels.axes
        point = _joined(self.border, axes, others, self.mean)
        u, hyper = np.split(point, [self.target.latent_size])
        data, *priors = self.target.given(hyper).factors
        moved = np.tile(u, (len(grid), 1))
        moved[:, axes] = grid
        logs = np.empty_like(moved)
        for some in blocks(len(grid), len(data.counts)):
            eta = levels.apply(u) + (moved[some] - u)[:, levels.column] * levels.value
            logs[some] = levels.by_level(data.term.log(eta) * data.counts * (levels.value != 0))
        pull = np.zeros(len(u))
        for group in priors:
            np.add.at(logs.T, group.axis_map.axes, (group.term.log(group.map.apply(moved)) * group.counts).T)
            pull += group.gradient(u, hyper)[0]
        # A centred intercept's prior ties the levels together, so weakly that its slope will do.
        tie = _joined(levels.border, axes, np.zeros((len(axes), len(levels.border))), np.eye(len(axes)))
        pull[axes] = 0
        return logs[:, axes] + (grid - self.mean) * (tie @ pull)


def _joined(border: Array, axes: Array, others: Array, levels: Array) -> Array:
    """θ, from `border @ θ` and its levels. The Jacobian is one."""
    points = np.empty((*levels.shape[:-1], border.shape[1]))
    points[..., axes] = levels
    points[..., np.setdiff1d(np.arange(border.shape[1]), axes)] = others - levels @ border[:, axes].T
    return points


def _quantiles(grid: Array, logs: Array) -> Array:
    """At the knots, of each column's density, whose log is taken to be straight between the grid's points."""
    logs = np.fmax(logs - np.nanmax(logs, axis=0), -200.0)
    # Each half is summed from its own tail, where a sum from the other end would have no digits left.
    middle = _CELLS // 2
    lower = _from_the_left(grid, logs, _KNOTS[: middle + 1])
    upper = -_from_the_left(-grid[::-1], logs[::-1], _KNOTS[:middle])
    return np.vstack([lower, upper[::-1]])


def _from_the_left(grid: Array, logs: Array, knots: Array) -> Array:
    widths, rises = np.diff(grid, axis=0), np.diff(logs, axis=0)
    rises = np.where(np.abs(rises) < 1e-9, 1e-9, rises)
    masses = np.exp(logs[:-1]) * widths * np.expm1(rises) / rises
    ends = np.cumsum(masses, axis=0)
    wanted = np.exp(log_ndtr(knots))[:, None] * ends[-1]
    cells = (ends[None, :-1] < wanted[:, None]).sum(axis=1)
    start, width, rise, mass, end = (
        np.take_along_axis(each, cells, axis=0) for each in (grid, widths, rises, masses, ends)
    )
    share = np.clip((wanted - (end - mass)) / mass, 0, 1)
    return start + width * np.log1p(share * np.expm1(rise)) / rise


def _slides(conditionals: _Conditionals, centre: Array, steps: Array, grid: Array) -> Array:
    """For each step of the others, the shift of each level that best mimics the change in its density."""
    weights = np.exp(-(_KNOTS[_SLIDING_KNOTS, None] ** 2) / 2)
    weights /= weights.sum()
    nudge = _NUDGE * np.gradient(grid, axis=0)
    slope = (conditionals.logs(centre, grid + nudge) - conditionals.logs(centre, grid - nudge)) / (2 * nudge)
    slope -= (weights * slope).sum(axis=0)
    changes = [
        conditionals.logs(centre + step, grid) - conditionals.logs(centre - step, grid) for step in steps
    ]
    stacked = np.reshape(changes, (len(steps), *grid.shape))  # A factor alone has no steps.
    return -(weights * slope * stacked).sum(axis=1) / (2 * weights * slope**2).sum(axis=0)
