"""Predictions over a grid of one or two raw inputs, to be drawn over the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayeslin.core.errors import InputError
from bayeslin.core.posterior import Posterior
from bayeslin.core.predictions import Predictions
from bayeslin.core.summary import LEVELS
from bayeslin.inputs.design import Design
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models.forecasts import classified
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws

_STEPS = {1: 120, 2: 50}


@dataclass(frozen=True, eq=False)
class Grid:
    design: Design
    response: Array
    """The data's, as it is plotted."""
    axes: tuple[Array, ...]
    """Each input's values. In the rows below, the first input varies fastest."""
    matrix: Array
    offset: Array
    """The median of the data's."""

    @property
    def binary_curve(self) -> bool:
        return self.design.kind == "binary" and len(self.axes) == 1


def input_grid(design: Design) -> Grid | None:
    """None unless the formula reads one or two numeric columns, and holds between their values too."""
    inputs = design.inputs
    if inputs.shape[1] not in _STEPS or not all(map(pd.api.types.is_float_dtype, inputs.dtypes)):
        return None
    # An ordered response's boundaries are parallel, so its levels are drawn against one input at a time.
    if design.kind == "ordered" and inputs.shape[1] > 1:
        return None
    low, high = inputs.min().to_numpy(), inputs.max().to_numpy()
    if (low == high).any():
        return None
    encoder = replace(design.encoder, offset=None)
    # A margin round the data shows a boundary better, but a logarithm or a spline may not reach there.
    for margin in np.outer([0.05, 0] if len(low) == 2 else [0], high - low):
        axes = tuple(np.linspace(low - margin, high + margin, _STEPS[len(low)]).T)
        points = {name: values.ravel() for name, values in zip(inputs, np.meshgrid(*axes), strict=True)}
        try:
            matrix, _, usable = encoder.encode(read_table(points))
        except InputError:
            continue
        if usable.all():
            offset = 0.0 if design.offset is None else np.median(design.offset)
            return Grid(design, plotted_response(design), axes, matrix, np.full(len(matrix), offset))
    return None


def plotted_response(design: Design) -> Array:
    """The response as it would be at the median offset; for binomial counts, the share of events."""
    if design.trials is not None:
        return design.response / design.trials
    if design.offset is None or design.classes:
        return design.response
    moved = np.median(design.offset) - design.offset
    if design.kind == "numeric":
        return design.response + moved
    if design.kind == "proportion":
        return expit(logit(design.response) + moved)
    return design.response * np.exp(moved)


def thinned(posterior: Posterior, rng: np.random.Generator, size: int = 2000) -> Draws:
    """Enough draws for a picture."""
    return Draws.unweighted(posterior.draw(rng, size))


@dataclass(frozen=True, eq=False)
class Curves:
    values: Array
    """(grid rows, curves): the regression function, P(event), each class's probability, or scores."""
    band: Array | None
    """(2, grid rows): 95% of new observations; or, for P(event), 95% of the posterior."""
    labels: Array | None
    scored: bool = False


def without_intervals(rule: Any, matrix: Array, offset: Array) -> Predictions:
    """A rule that averages over a posterior spends nearly all its time on a new row's interval."""
    if not hasattr(rule, "moments"):
        return rule.predict(matrix, offset)
    mean, sd = rule.moments(matrix, offset)
    return classified(mean) if sd is None else Predictions({"mean": mean, "sd": sd})


def curves(rule: Any, grid: Grid, rng: np.random.Generator | None = None) -> Curves:
    """With `rng`, the rule is a Bayesian regression's, and P(event) gets a band from its draws."""
    flat = len(grid.axes) == 1
    found = (
        rule.predict(grid.matrix, grid.offset) if flat else without_intervals(rule, grid.matrix, grid.offset)
    )
    if found.label is None and not flat:
        return Curves(found.values["mean"][:, None], None, None)
    if found.label is None:
        band = np.array([found.values["q025"], found.values["q975"]])
        return Curves(found.values["mean"][:, None], band if np.isfinite(band).any() else None, None)
    if len(grid.design.classes or ()) > 2:
        if found.probabilities is None:
            return Curves(_leads(grid.matrix @ rule.coefficients), None, found.label, scored=True)
        return Curves(found.probabilities, None, found.label)
    if found.probabilities is None:
        return Curves(found.values["score"][:, None], None, found.label, scored=True)
    if rng is None or not grid.binary_curve:
        return Curves(found.probabilities[:, 1:], None, found.label)
    coefficients = rule.draw(rng, 10_000)[:, : grid.matrix.shape[1]]
    ends = np.quantile(coefficients @ grid.matrix.T + grid.offset, LEVELS, axis=0)
    return Curves(found.probabilities[:, 1:], rule.likelihood.mean(ends), found.label)


def _leads(scores: Array) -> Array:
    """Each class's lead over the best of the others, which is zero on its boundary."""
    second, best = np.sort(scores, axis=1)[:, -2:].T[..., None]
    return scores - np.where(scores == best, second, best)
