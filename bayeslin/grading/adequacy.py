"""Whether the model itself fits: calibration for classes, and replicated data for numbers."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.posterior import Posterior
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
    return Calibration(predicted, observed, (observed + pad / 2 + np.outer([-1, 1], reach)) / (1 + pad))


@dataclass(frozen=True, eq=False)
class Replication:
    """The observed response beside data sets simulated from the posterior."""

    observed: Array
    """(rows,)."""
    replicates: Array
    """(data sets, rows)."""
    counts: Array

    @property
    def outside(self) -> Array:
        """A mask of the rows beyond their own 95% predictive interval."""
        low, high = np.quantile(self.replicates, [0.025, 0.975], axis=0, method="weibull")
        return (self.observed < low) | (self.observed > high)

    def distributions(self, grid: Array) -> tuple[Array, Array]:
        """The observed distribution function on the grid, and the (2, grid) 95% band of the replicates'."""
        shares = [
            np.bincount(np.searchsorted(grid, values), self.counts, len(grid) + 1).cumsum()[:-1]
            for values in (self.observed, *self.replicates)
        ] / self.counts.sum()
        return shares[0], np.quantile(shares[1:], [0.025, 0.975], axis=0)


def replicate(model: DataModel, posterior: Posterior, rng: np.random.Generator) -> Replication:
    design, rows = model.design, checked_rows(model.design)
    points = posterior.draw(rng, 400 if design.matrix.size < 1_000_000 else 40)
    replicates = np.array([model.simulate(rng, point).response[rows] for point in points])
    return Replication(design.response[rows], replicates, design.counts[rows])
