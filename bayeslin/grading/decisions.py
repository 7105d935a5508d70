"""Whether an approximation's errors would change a decision: signs and predictions."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import LEVELS
from bayeslin.grading import measures
from bayeslin.grading.adequacy import Calibration, Replication, calibration, checked_rows, replicate
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.curves import Curves, Grid, curves, input_grid, thinned
from bayeslin.inputs.design import Design
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws

_SURE = 0.999
VISIBLE = 0.005
"""Two probabilities that are closer than this are not said to disagree."""


def stream(comparison: Comparison, purpose: str) -> np.random.Generator:
    return Settings(comparison.seed).rng(f"report: {purpose}")


def posterior_of(comparison: Comparison, entry: Entry) -> Posterior | None:
    """Another tool's draws are taken back to θ, where that can be done and θ is enough to predict."""
    if entry.fit is not None:
        return entry.fit.posterior
    if comparison.effect_names:
        return None
    points = comparison.model.target.parameters.unconstrain(entry.flat)
    return None if points is None else Draws.unweighted(points)


@dataclass(frozen=True, eq=False)
class Signs:
    """Of the parameters whose sign is open, with the largest disagreements first."""

    parameters: Array
    positive: Array
    """(entries, parameters): P(parameter > 0)."""
    changed: Array
    """(entries, parameters): as `changed_signs` gives it, where the probabilities show it too."""

    @property
    def open(self) -> Array:
        """A mask of the parameters whose sign some method doubts, or which two methods give either way."""
        return (self.positive.min(axis=0) <= _SURE) & (self.positive.max(axis=0) >= 1 - _SURE)


def signs(comparison: Comparison) -> Signs | None:
    """A sign is open for every coefficient; or, in other models, if some draws have it either way."""
    entries, reference = comparison.entries, comparison.reference
    if not comparison.methods:
        return None
    positive = np.array([(entry.flat > 0).mean(axis=0) for entry in entries])
    signed = comparison.model.target.parameters.positions("coefficient")
    if not len(signed):
        shares = np.vstack([positive, (reference.flat > 0).mean(axis=0)])
        signed = np.flatnonzero((shares.max(axis=0) > 0) & (shares.min(axis=0) < 1))
    changed = np.array([changed_signs(entry, reference) for entry in entries]) & comparison.trusted
    changed &= _visibly_differ(positive, (reference.flat > 0).mean(axis=0))
    disagreement = changed.any(axis=0) + np.ptp(positive, axis=0)
    order = signed[np.argsort(-disagreement[signed], kind="stable")]
    return Signs(order, positive[:, order], changed[:, order]) if len(order) else None


def _visibly_differ(positive: Array, reference: Array) -> Array:
    """Whether 2.5% or 97.5% lies between the two, and they are far enough apart to print differently."""
    sides = np.searchsorted(LEVELS, positive) != np.searchsorted(LEVELS, reference)
    return sides & (np.abs(positive - reference) > VISIBLE)


def changed_signs(entry: Entry, reference: Entry) -> Array:
    """A mask: an end of the 95% interval is on the other side of 0, by more than Monte Carlo error."""
    ours, theirs = entry.summary.interval, reference.summary.interval
    noise = np.hypot(entry.summary.errors[2:], reference.summary.errors[2:])
    return ((ours * theirs < 0) & (np.abs(ours - theirs) > 2 * noise)).any(axis=0)


@dataclass(frozen=True, eq=False)
class Shift:
    """A method's predictions, less the reference's, on some of the training rows."""

    expected: Array
    """The reference's prediction: P(event), P(its likeliest class), or the regression function."""
    gaps: Array
    """In probability, or in sds of the regression function."""
    largest: float
    changed: int | None
    """How many rows get another class."""
    widths: Array | None
    """The regression function's sd over the reference's."""

    @property
    def width_range(self) -> tuple[float, float] | None:
        """The least and the greatest of `widths`, if any is known."""
        if self.widths is None or not np.isfinite(self.widths).any():
            return None
        return np.fmin.reduce(self.widths), np.fmax.reduce(self.widths)


def shift(ours: measures.Predicted, reference: measures.Predicted) -> Shift:
    largest = measures.prediction_error(ours, reference)
    mean, sd = reference
    if sd is not None:
        unit = np.where(sd > 0, sd, np.nan)
        return Shift(mean, (ours[0] - mean) / unit, largest, None, ours[1] / unit)
    likeliest = mean.argmax(axis=1)
    at = np.arange(len(mean)), likeliest if mean.shape[1] > 2 else np.ones_like(likeliest)
    changed = int((ours[0].argmax(axis=1) != likeliest).sum())
    return Shift(mean[at], (ours[0] - mean)[at], largest, changed, None)


@dataclass(frozen=True, eq=False)
class Consequences:
    """Each dictionary is by name, for the methods that can predict and for a trusted reference."""

    design: Design
    shifts: dict[str, Shift]
    grid: Grid | None
    curves: dict[str, Curves]
    checked_by: str | None
    """The best posterior that there is, under which the model itself is checked."""
    calibration: Calibration | None
    replication: Replication | None


def consequences(comparison: Comparison, model: DataModel, drawn: list[Entry]) -> Consequences:
    design, expected = model.design, comparison.reference.predicted
    grid = input_grid(design)
    if grid and len(grid.axes) == 2 and not design.classes:
        grid = None
    shifts = {}
    lines = {}
    for entry in comparison.entries if comparison.methods else ():
        if (posterior := posterior_of(comparison, entry)) is None:
            continue
        name = entry.name
        if expected and entry is not comparison.reference:
            shifts[name] = shift(entry.predicted or measures.predicted(model, posterior), expected)
        if grid and entry in drawn:
            rng = stream(comparison, f"curves of {name}")
            # A binary curve is cheap enough to use every draw, and a grouped fit keeps only a few.
            whole = grid.binary_curve or design.groups
            used = posterior if whole else thinned(posterior, rng, 2000 // len(grid.axes))
            lines[name] = curves(model.rule(used), grid, rng)

    best = comparison.best
    if best is None or best.fit is None:
        return Consequences(design, shifts, grid, lines, None, None, None)
    rng = stream(comparison, "predictive check")
    if not design.classes:
        replication = replicate(model, best.fit.posterior, rng)
        return Consequences(design, shifts, grid, lines, best.name, None, replication)
    rows = checked_rows(design)
    used = best.fit.posterior if design.groups else thinned(best.fit.posterior, rng, 1000)
    rule = measures.in_own_groups(model.rule(used), design, rows)
    bins = calibration(design, rows, rule.moments(design.matrix[rows], model.offset[rows])[0])
    return Consequences(design, shifts, grid, lines, best.name, bins, None)
