"""Every number on the page of one fit, besides those in its JSON."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.classical import ESTIMATORS
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.predictions import Predictions
from bayeslin.grading.adequacy import Calibration, calibration, checked_rows, class_sizes
from bayeslin.grading.criticism.sensitivity import Sensitivity, sensitivity
from bayeslin.grading.curves import (
    Curves,
    Grid,
    curves,
    input_grid,
    plotted_response,
    thinned,
    without_intervals,
)
from bayeslin.grading.effects import EffectSet, effect_sets
from bayeslin.grading.estimates import Estimates, fit_draws
from bayeslin.grading.few_draws import is_draws
from bayeslin.grading.input_effects import InputEffects, input_effects
from bayeslin.grading.measures import in_own_groups
from bayeslin.inputs.design import Design
from bayeslin.methods.table import METHODS
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments


@dataclass(frozen=True, eq=False)
class OverData:
    design: Design
    class_sizes: Array
    response: Array
    """As it is plotted."""
    column_sds: Array | None
    """For a path."""
    grid: Grid | None
    curves: Curves | None
    rows: Array
    predicted: Predictions | None
    """On those rows, unless one curve over the data shows the whole fit."""
    calibration: Calibration | None


@dataclass(frozen=True, eq=False)
class FitAnalysis:
    result: dict[str, Any]
    title: str
    """The method's."""
    approximate: bool
    data: OverData | None
    """A loaded fit has none."""
    effects: list[EffectSet]
    estimates: Estimates
    input_effects: InputEffects | None
    """None too where one curve over the data shows the whole fit."""
    likelihood: str
    """Empty unless the model is at hand."""
    sensitivity: Sensitivity | None


def analyse_fit(
    result: dict[str, Any],
    rule: Any,
    design: Design | None,
    estimates: Estimates,
    model: Model | None = None,
    found: Fit | None = None,
) -> FitAnalysis:
    name = result["method"]
    known = METHODS.get(name) or ESTIMATORS.get(name)
    data = None if design is None else _over_data(result, rule, design)
    of_inputs = None
    if data and not (data.grid and len(data.grid.axes) == 1):
        of_inputs = input_effects(estimates, data.design, fit_draws(result, rule))
    return FitAnalysis(
        result,
        known.title if known else name,
        name in METHODS and METHODS[name].approximate,
        data,
        effects_of(result),
        estimates,
        of_inputs,
        model.likelihood_text if model else "",
        sensitivity(model, found, Settings(result["seed"])) if model and found and found.converged else None,
    )


def effects_of(result: dict[str, Any]) -> list[EffectSet]:
    return effect_sets(result["parameters"], result.get("group_effects", {}), result.get("level"))


@np.errstate(all="ignore")
def _over_data(result: dict[str, Any], rule: Any, design: Design) -> OverData:
    method = METHODS.get(result["method"])
    rng = np.random.default_rng(result["seed"])
    # These posteriors predict by averaging over many points, and a picture needs only a few.
    if method and (is_draws(rule.posterior) or (design.kind == "classes" and not method.exact)):
        rule = replace(rule, posterior=thinned(rule.posterior, rng))
    grid = input_grid(design)
    lines = curves(rule, grid, rng if method else None) if grid else None
    rows = checked_rows(design)
    predicted = bins = None
    if grid is None or len(grid.axes) == 2 or design.groups:
        offset = np.zeros(len(rows)) if design.offset is None else design.offset[rows]
        predicted = without_intervals(in_own_groups(rule, design, rows), design.matrix[rows], offset)
        if predicted.probabilities is not None:
            bins = calibration(design, rows, predicted.probabilities)
    sds = column_moments(design.matrix, design.counts)[1] if "path" in result else None
    return OverData(
        design, class_sizes(design), plotted_response(design), sds, grid, lines, rows, predicted, bins
    )
