"""The models that the studies simulate: built-in logistic regressions, or the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from bayeslin.core.errors import InputError
from bayeslin.grading.comparison import describe_data
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, suitable_threads
from bayeslin.numerics.arrays import Array

SIGNAL = 1.5
"""The sd of the true linear predictor in the built-in scenarios: an AUC of about 0.82."""
USUAL: dict[str, Any] = {"columns": 4, "correlation": 0.0, "event_rate": 0.5, "prior_sd": 2.5}
MOST_COLUMNS = 16
_VARIED: dict[str, Any] = {
    "columns": (1, 2, 4, 8, MOST_COLUMNS),
    "correlation": (0.0, 0.5, 0.9),
    "event_rate": (0.5, 0.2, 0.05),
    "prior_sd": (1.0, 2.5, 10.0),
}
_PRIOR_FACTORS = (0.4, 1.0, 4.0)


@dataclass(frozen=True)
class Label:
    """One line of the map: what is varied, its value, and whether that is its usual one."""

    varies: str
    value: float
    usual: bool

    @property
    def text(self) -> str:
        return {
            "columns": f"{self.value:g} column" + ("" if self.value == 1 else "s"),
            "correlation": "independent" if self.usual else f"correlation {self.value:g}",
            "columns_that_matter": f"{self.value:g} of {MOST_COLUMNS} matters",
            "event_rate": f"{self.value:.0%} events",
            "prior_sd": f"prior sd {self.value:g}",
            "groups": f"{self.value:g} groups",
            "group_sd": f"group sd {self.value:g}",
            "prior_factor": "your prior" if self.usual else f"width × {self.value:g}",
        }[self.varies]


@dataclass(frozen=True, eq=False)
class Scenario:
    label: Label
    make: Callable[[np.random.Generator, int], DataModel]
    """(randomness, rows) → a model of newly simulated data."""


def built_in_scenarios() -> list[Scenario]:
    usual = partial(logistic_model, **USUAL)
    one_matters = partial(usual, columns=MOST_COLUMNS, columns_that_matter=1)
    return [
        *varied_in_turn(logistic_model, USUAL, _VARIED),
        Scenario(Label("columns_that_matter", 1, False), one_matters),
    ]


def varied_in_turn(
    make: Callable[..., DataModel], usual: dict[str, Any], varied: dict[str, Any]
) -> list[Scenario]:
    make_usual = partial(make, **usual)
    return [
        Scenario(
            Label(varies, value, value == usual[varies]),
            make_usual if value == usual[varies] else partial(make_usual, **{varies: value}),
        )
        for varies, values in varied.items()
        for value in values
    ]


def logistic_model(
    rng: np.random.Generator,
    rows: int,
    *,
    columns: int,
    event_rate: float,
    prior_sd: float,
    correlation: float = 0.0,
    columns_that_matter: int | None = None,
) -> DataModel:
    """N(0, 1) inputs with one correlation between every two. A longer data set begins with a shorter one.

    The first `columns_that_matter`, by default all, have equal slopes, and the others have none.
    """
    normals = (ndtri((np.arange(400) + 0.5) / 400)) * SIGNAL
    intercept = brentq(lambda at: expit(at + normals).mean() - event_rate, -30, 30)
    chances, uniforms = np.split(rng.uniform(1e-12, 1, (rows, columns + 1)), [1], axis=1)
    independent = ndtri(uniforms)
    # The symmetric root of the correlation matrix, so that the responses do not change with it.
    mean = independent.mean(axis=1, keepdims=True)
    inputs = np.sqrt(1 - correlation) * (independent - mean) + np.sqrt(1 + (columns - 1) * correlation) * mean
    used = columns_that_matter or columns
    slope = SIGNAL / np.sqrt(used * (1 + (used - 1) * correlation))
    frame = pd.DataFrame(inputs, columns=[f"x{j + 1}" for j in range(columns)])
    frame["y"] = (chances[:, 0] < expit(intercept + slope * inputs[:, :used].sum(axis=1))).astype(int)
    return Request(family="logistic", prior=f"normal(0, {prior_sd})").model("y ~ .", frame)


def own_model(formula: Any, data: Any, options: Mapping[str, Any], groups: bool) -> DataModel | None:
    request = Request.of(options)
    if formula is not None and groups:
        raise InputError(
            "--groups chooses the study's own model with group effects. Leave it out: a formula brings "
            "its own, as terms such as (1 | g)."
        )
    if formula is not None:
        return request.model(formula, data)
    if data is not None or options:
        given = "the data" if data is not None else f"--{next(iter(options)).replace('_', '-')}"
        raise InputError(
            f"Without a formula, the study has its own model. Give FORMULA DATA, or drop {given}."
        )
    return None


def describe_model(model: DataModel) -> dict[str, Any]:
    return describe_data(model.family, model.design) | {"priors": model.prior_text}


def require_some(names: list[str], declined: dict[str, str]) -> None:
    if len(declined) == len(names):
        reasons = "; ".join(f"{name}: {reason}" for name, reason in declined.items())
        raise InputError(f"No method that was asked for applies ({reasons}). Leave --methods out to try all.")


def own_scenarios(model: DataModel) -> list[Scenario]:
    """Of a model with no group effects. The truth is the centre of the posterior of the real data."""
    if not model.independent_rows:
        raise InputError("A noise covariance fixes the rows, so they cannot be resampled. Use --noise-sd.")
    with suitable_threads():
        truth = as_gaussian(best_posterior(model.target), model.target).mean
    return prior_scenarios(model, truth, _resampled)


def prior_scenarios(model: DataModel, truth: Array, resample: Callable[..., DataModel]) -> list[Scenario]:
    """One for each width of the coefficients' priors, which stay in the real data's units."""
    priors = getattr(model, "priors", None)
    factors = _PRIOR_FACTORS if priors is not None and not priors.flat.all() else (1.0,)
    return [
        Scenario(Label("prior_factor", by, by == 1), partial(resample, _widened(model, by), truth))
        for by in factors
    ]


def with_design(model: Any, design: Any) -> DataModel:
    """The same prior on other data. Building the model anew would rescale a default prior."""
    return replace(model, design=design)


def _widened(model: Any, by: float) -> DataModel:
    return model if by == 1 else replace(model, request=replace(model.request, widen=by))


def _resampled(model: DataModel, truth: Array, rng: np.random.Generator, rows: int) -> DataModel:
    design = model.design
    chances = None if design.weights is None else design.weights / design.weights.sum()
    chosen = rng.choice(len(design.response), rows, p=chances)
    return simulated_on(model, truth, rng, chosen)


def simulated_on(
    model: DataModel, truth: Array, rng: np.random.Generator, chosen: Array, groups: tuple[Grouping, ...] = ()
) -> DataModel:
    """New responses on the `chosen` rows, whose groupings are `groups`."""
    design = model.design
    parts: dict[str, Any] = {
        name: values[chosen]
        for name in ("matrix", "response", "trials", "offset", "noise_sd", "rows")
        if (values := getattr(design, name)) is not None
    }
    design = replace(
        design, **parts, groups=groups, weights=None, inputs=design.inputs.iloc[chosen], notes=()
    )
    return with_design(model, with_design(model, design).simulate(rng, truth))
