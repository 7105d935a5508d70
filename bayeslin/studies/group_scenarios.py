"""Models with group effects for the studies: a built-in logistic regression, or the user's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from bayeslin.core.errors import InputError
from bayeslin.core.fit import Settings
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.methods.table import REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, suitable_threads
from bayeslin.numerics.arrays import Array
from bayeslin.studies.scenarios import Scenario, prior_scenarios, simulated_on, varied_in_turn

FACTOR = "g"
FORMULA = f"y ~ x + (1 | {FACTOR})"
INTERCEPT = -1.0
SLOPE = 1.0
PRIOR = "normal(0, 2.5)"
USUAL_GROUPS: dict[str, Any] = {"groups": 40, "group_sd": 1.5}
_VARIED: dict[str, Any] = {"groups": (10, 40, 160), "group_sd": (0.5, 1.5, 4.0)}
_CENTRE_ESS = 400


def built_in_group_scenarios() -> list[Scenario]:
    return varied_in_turn(random_intercepts, USUAL_GROUPS, _VARIED)


def random_intercepts(
    rng: np.random.Generator, rows: int, *, groups: int, group_sd: float, prior: Any = PRIOR
) -> DataModel:
    """Each group has `rows` rows. A data set with larger groups begins with one with smaller groups."""
    effects = group_sd * rng.standard_normal(groups)
    chances, inputs = rng.uniform(1e-12, 1, (rows * groups, 2)).T
    index = np.tile(np.arange(groups), rows)
    x = ndtri(inputs)
    events = chances < expit(INTERCEPT + SLOPE * x + effects[index])
    frame = pd.DataFrame({"x": x, FACTOR: index, "y": events.astype(int)})
    return Request(family="logistic", prior=prior).model(FORMULA, frame)


def own_group_scenarios(model: DataModel, settings: Settings) -> list[Scenario]:
    """The truth is the median of the population parameters' posterior, given the real data."""
    if model.design.weights is not None and (model.design.weights % 1).any():
        raise InputError(
            "Groups are resampled whole, with each row repeated by its weight, and some weights are not "
            "whole numbers. Round them, or leave --weights out."
        )
    with suitable_threads(), np.errstate(all="ignore"):
        fit = REFERENCES["check"].fit(model, replace(settings, ess=_CENTRE_ESS))
        truth = np.median(fit.posterior.draw(settings.rng("truth"), 5 * _CENTRE_ESS), axis=0)
    return prior_scenarios(model, truth, _resampled)


def resampled_grouping(design: Design) -> Grouping:
    """The factor with most levels or, if that is nested in others, the outermost of them."""
    finest = max(design.groups, key=_level_count)
    return min((each for each in design.groups if _nests_in(finest, each)), key=_level_count)


def largest_group(design: Design) -> int:
    """In rows, of the factor that is resampled."""
    return round(np.bincount(resampled_grouping(design).index, design.weights).max())


def _level_count(grouping: Grouping) -> int:
    return len(grouping.levels)


def _nests_in(inner: Grouping, outer: Grouping) -> bool:
    parents = np.zeros(len(inner.levels), int)
    parents[inner.index] = outer.index
    return bool((parents[inner.index] == outer.index).all())


def _resampled(model: DataModel, truth: Array, rng: np.random.Generator, rows: int) -> DataModel:
    """Whole groups, drawn with replacement; the last is cut short to leave `rows` rows.

    Each copy is a new level, as are the levels nested in it. Crossed factors keep their levels.
    """
    design = model.design
    unit = resampled_grouping(design)
    repeats = np.ones(len(unit.index), int) if design.weights is None else design.weights.astype(int)
    members = np.split(np.argsort(unit.index, kind="stable"), np.cumsum(np.bincount(unit.index))[:-1])
    drawn = []
    total = 0
    while total < rows:
        group = members[rng.integers(len(members))]
        drawn.append(np.repeat(group, repeats[group]))
        total += len(drawn[-1])
    chosen = np.concatenate(drawn)[:rows]
    copy = np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])[:rows]
    groups = []
    for grouping in design.groups:
        keys = grouping.index[chosen]
        if _nests_in(grouping, unit):
            keys = keys + copy * len(grouping.levels)
        levels, index = np.unique(keys, return_inverse=True)
        groups.append(replace(grouping[chosen], levels=tuple(map(str, levels)), index=index))
    return simulated_on(model, truth, rng, chosen, tuple(groups))
