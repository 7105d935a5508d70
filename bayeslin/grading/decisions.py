"""Whether an approximation's errors would change a decision: signs, predictions and LOO."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.posterior import Posterior
from bayeslin.core.weights import smooth
from bayeslin.grading import measures
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws

LOO_DRAWS, LOO_ROWS = 1000, 1000
_HEAVY_WEIGHT = 0.01
"""A row needs Pareto smoothing only if one draw has more than this share of its weight."""


def stream(comparison: Comparison, purpose: str) -> np.random.Generator:
    return Settings(comparison.seed).rng(f"report: {purpose}")


def posterior_of(comparison: Comparison, entry: Entry) -> Posterior | None:
    """Another tool's draws are taken back to θ, where that can be done."""
    if entry.fit is not None:
        return entry.fit.posterior
    points = comparison.model.target.parameters.unconstrain(entry.flat)
    return None if points is None else Draws.unweighted(points)


def signed_parameters(comparison: Comparison) -> Array:
    """Those whose sign is open: every coefficient; or, in other models, any that some draw has either way."""
    coefficients = comparison.model.target.parameters.positions("coefficient")
    if len(coefficients):
        return coefficients
    shares = np.array([positive(entry) for entry in (comparison.reference, *comparison.methods.values())])
    return np.flatnonzero((shares.max(axis=0) > 0) & (shares.min(axis=0) < 1))


def positive(entry: Entry) -> Array:
    """(parameters,): P(parameter > 0)."""
    return (entry.flat > 0).mean(axis=0)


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


def shift(ours: measures.Predicted, reference: measures.Predicted) -> Shift:
    largest, (mean, sd) = measures.prediction_error(ours, reference), reference
    if sd is not None:
        unit = np.where(sd > 0, sd, np.nan)
        return Shift(mean, (ours[0] - mean) / unit, largest, None, ours[1] / unit)
    likeliest = mean.argmax(axis=1)
    at = np.arange(len(mean)), likeliest if mean.shape[1] > 2 else np.ones_like(likeliest)
    return Shift(
        mean[at], (ours[0] - mean)[at], largest, int((ours[0].argmax(axis=1) != likeliest).sum()), None
    )


@dataclass(frozen=True)
class LeaveOneOut:
    elpd: float
    se: float
    """From which rows happened to be observed; NaN for a single one."""
    unreliable: int
    """How many rows have a k-hat too high for their estimate to be trusted."""


def leave_one_out(model: DataModel, points: Array) -> LeaveOneOut:
    """PSIS-LOO (Vehtari, Gelman and Gabry, 2017), taking `points` for draws from the posterior.

    log p(yᵢ | y₋ᵢ) = log Σₛ wₛ p(yᵢ | θₛ), with wₛ ∝ 1 / p(yᵢ | θₛ). Of a row with a frequency weight,
    one copy is left out.
    """
    rows = measures.spread_rows(len(model.design.response), LOO_ROWS)
    with np.errstate(all="ignore"):
        logs = model.log_likelihood(points, rows)
        least = logs.min(axis=0)
        totals = np.exp(least - logs).sum(axis=0)
        scores, unreliable = least - np.log(totals / len(points)), 0
        for row in np.flatnonzero(~(1 / totals <= _HEAVY_WEIGHT)):
            smoothed, own = smooth(-logs[:, row]), logs[:, row]
            scores[row] = own.max() + np.log(smoothed.weights @ np.exp(own - own.max()))
            unreliable += not smoothed.usable
        copies = np.ones(len(rows)) if model.design.weights is None else model.design.weights[rows]
        elpd, total = copies @ scores, copies.sum()
        se = np.sqrt(copies @ (scores - elpd / total) ** 2 * total / (total - 1))
    return LeaveOneOut(float(elpd), float(se), unreliable)


@dataclass(frozen=True, eq=False)
class Consequences:
    """By name, for the methods that can predict, and for the reference if it is trusted."""

    shifts: dict[str, Shift]
    loo: dict[str, LeaveOneOut]


def consequences(comparison: Comparison, model: DataModel) -> Consequences:
    entries = [*[comparison.reference] * comparison.trusted, *comparison.methods.values()]
    posteriors = {e.name: found for e in entries if (found := posterior_of(comparison, e)) is not None}
    loo = {
        name: leave_one_out(model, posterior.draw(stream(comparison, f"LOO of {name}"), LOO_DRAWS))
        for name, posterior in posteriors.items()
    }
    if not comparison.trusted:
        return Consequences({}, loo)
    with np.errstate(all="ignore"):
        expected = measures.predicted(model, posteriors.pop(comparison.reference.name))
        shifts = {name: shift(measures.predicted(model, each), expected) for name, each in posteriors.items()}
    return Consequences(shifts, loo)
