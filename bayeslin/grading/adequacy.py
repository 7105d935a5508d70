"""Whether the model itself fits: calibration for classes, and replicated data for numbers."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import LEVELS
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array

CHECKED_ROWS = 2000


def checked_rows(design: Design) -> Array:
    return spread_rows(len(design.response), CHECKED_ROWS)


@dataclass(frozen=True, eq=False)
class Calibration:
    """One entry for each bin of rows with like predictions."""

    predicted: Array
    observed: Array
    interval: Array
    """(2, bins): Wilson's 95% interval for the observed share."""
    rows: int


def calibration(design: Design, rows: Array, probabilities: Array) -> Calibration:
    """Of the event's probability; with more classes, of the likeliest one's."""
    y, counts = design.response[rows], design.counts[rows]
    if probabilities.shape[1] == 2:
        chance, share = probabilities[:, 1], y if design.trials is None else y / design.trials[rows]
    else:
        chance, share = probabilities.max(axis=1), y == probabilities.argmax(axis=1)
    bins = int(np.clip(counts.sum() // 8, 2, 8))
    # Cutting by value keeps rows with equal predictions together, whatever their order in the file.
    cuts = np.quantile(chance, np.arange(1, bins) / bins, weights=counts, method="inverted_cdf")
    place = np.unique(np.searchsorted(cuts, chance), return_inverse=True)[1]
    size = np.bincount(place, counts)
    predicted, observed = (np.bincount(place, counts * each) / size for each in (chance, share))
    pad = 1.96**2 / size
    reach = np.sqrt(pad * observed * (1 - observed) + pad**2 / 4)
    interval = (observed + pad / 2 + np.outer([-1, 1], reach)) / (1 + pad)
    return Calibration(predicted, observed, interval, len(rows))


@dataclass(frozen=True, eq=False)
class Replication:
    """The observed response beside data sets simulated from the posterior."""

    data_sets: int
    observed: Array
    medians: Array
    outside: Array
    """A mask of the rows beyond their own 95% predictive interval."""
    share_outside: float
    grid: Array
    distribution: Array
    """The observed distribution function on the grid."""
    band: Array
    """(2, grid): 95% of the simulated ones."""


def replicate(model: DataModel, posterior: Posterior, rng: np.random.Generator) -> Replication | None:
    """None if the posterior allows counts too large to simulate."""
    design = model.design
    rows = checked_rows(design)
    observed, counts = design.response[rows], design.counts[rows]
    points = posterior.draw(rng, 400 if design.matrix.size < 1_000_000 else 40)
    try:
        simulated = np.array([model.simulate(rng, point).response[rows] for point in points])
    except ValueError:  # NumPy refuses a Poisson rate beyond the integers.
        return None
    low, high = np.quantile(simulated, LEVELS, axis=0, method="weibull")
    outside = (observed < low) | (observed > high)
    low, high = np.quantile(simulated, [0.002, 0.998])
    grid = np.linspace(min(low, observed.min()), max(high, observed.max()), 200)
    shares = [
        np.bincount(np.searchsorted(grid, values), counts, len(grid) + 1).cumsum()[:-1]
        for values in (observed, *simulated)
    ] / counts.sum()
    band = np.quantile(shares[1:], LEVELS, axis=0)
    medians = _shared(
        np.median(simulated, axis=0), np.column_stack([design.matrix[rows], model.offset[rows]])
    )
    share = float(np.average(outside, weights=counts))
    return Replication(len(points), observed, medians, outside, share, grid, shares[0], band)


def _shared(medians: Array, inputs: Array) -> Array:
    """Rows with the same inputs have one prediction, and their medians differ only by simulation noise."""
    alike = np.unique(inputs, axis=0, return_inverse=True)[1]
    return (np.bincount(alike, medians) / np.bincount(alike))[alike]


def class_sizes(design: Design) -> Array:
    """How many observations each class has; empty for a regression."""
    if design.kind == "binary":
        events = design.response.sum() if design.weights is None else design.weights @ design.response
        return np.array([design.counts.sum() - events, events])
    if not design.classes:
        return np.empty(0)
    return np.bincount(design.response.astype(int), design.counts, len(design.classes))
