"""The table that people report: each parameter and quantity, on its scale, with its ratio if it has one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from bayeslin.classical import ESTIMATORS
from bayeslin.core.fit import MOST_PARAMETERS, Settings
from bayeslin.grading.coefficients import Coefficients, Interval, class_columns
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.meanings import Meaning, meanings
from bayeslin.grading.scales import Scale, scale_of
from bayeslin.grading.strongest import Strongest, strongest
from bayeslin.grading.sweeps import Sweep, sampled_rows, sweeps
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments

CLASSIFIERS = {name for name, each in ESTIMATORS.items() if set(each.kinds) <= {"binary", "classes"}}
"""These take a family's response without being its regression."""
_WITH_INTERVALS = {name for name, each in ESTIMATORS.items() if "penalty" not in each.options}
"""A penalty biases an estimate, so its standard error gives no confidence interval."""
USUAL_LEVEL = 0.95
_DRAWS = 10_000
Role = Literal["coefficient", "parameter", "quantity", "probability", "effect"]


@dataclass(frozen=True)
class Row:
    """NaN marks a number that does not exist."""

    name: str
    role: Role
    centre: float
    """The posterior mean, or a classical estimate."""
    spread: float
    """The posterior sd, or a standard error."""
    low: float
    high: float
    meaning: Meaning | None = None
    """What a coefficient compares, if it compares anything by itself."""
    level: str = ""
    """The class that it sets against the first one, if each class has coefficients."""
    change: Interval | None = None
    """What that comparison does to the linear predictor."""
    ratio: Interval | None = None
    """The exponential of `change`, if the link has ratios. Its centre is a geometric mean."""
    step: float | None = None
    """How many of its moves make about one sd of its column; 1 for a level. None without the data."""
    definition: str = ""
    """Of a quantity."""


@dataclass(frozen=True, eq=False)
class Estimates:
    method: str
    bayesian: bool
    level: float
    """The probability, or the confidence, of the intervals."""
    scale: Scale | None
    """None for a PyMC model and for a classifier that is no regression."""
    rows: tuple[Row, ...]
    """Coefficients in the formula's order, then the other parameters, then the quantities."""
    standardized: bool = False
    grouped: bool = False
    strongest: Strongest | None = None
    sweeps: tuple[Sweep, ...] = ()
    """For a figure of each input's effect."""

    @property
    def has_ratios(self) -> bool:
        return any(row.ratio for row in self.rows)

    @property
    def has_intervals(self) -> bool:
        return any(np.isfinite(row.low) for row in self.rows)


def fit_estimates(
    result: dict[str, Any], encoder: Encoder, rule: Any, design: Design | None = None
) -> Estimates:
    """Of one fit, from its JSON. A loaded fit has no design, and so no strongest effect."""
    return _estimates(
        result, encoder, design, fit_draws(result, rule), getattr(rule, "degrees_of_freedom", None)
    )


def fit_draws(result: dict[str, Any], rule: Any) -> Callable[[], Array | None]:
    """Draws of the parameters, made only if they are asked for. A classical fit has none."""

    @cache
    def draws() -> Array | None:
        if result["method"] in ESTIMATORS or len(result["parameters"]) > MOST_PARAMETERS:
            return None
        return rule.draw(Settings(result["seed"]).rng("report: estimates"), _DRAWS)

    return draws


def comparison_estimates(comparison: Comparison, entry: Entry | None = None) -> Estimates | None:
    """Of `entry`, or by default of the best posterior. None if no posterior can be trusted."""
    entry = entry or comparison.best
    if entry is None:
        return None
    document = comparison.to_dict()
    own = document["reference"] if entry is comparison.reference else document["methods"][entry.name]
    result = document | own | {"method": entry.name}
    model = comparison.model.data_model
    design = model.design if model else None
    return _estimates(result, design.encoder if design else None, design, lambda: entry.flat, None)


@np.errstate(all="ignore")
def _estimates(
    result: dict[str, Any],
    encoder: Encoder | None,
    design: Design | None,
    draws: Callable[[], Array | None],
    freedom: float | None,
) -> Estimates:
    method = result["method"]
    level = result.get("level") or USUAL_LEVEL
    bayesian = all("mean" in numbers for numbers in result["parameters"].values())
    scale = None if method in CLASSIFIERS else scale_of(result["model"])
    rows = {name: _row(name, "parameter", numbers) for name, numbers in result["parameters"].items()}
    quantities = _quantities(result)
    if scale is None or encoder is None:
        return Estimates(method, bayesian, level, None, (*rows.values(), *quantities))

    columns = class_columns(encoder.names, scale)
    named = {name for names in columns.values() for name in names}
    for name, row in rows.items():
        if name in named:
            rows[name] = row = replace(row, role="coefficient")
        if method in _WITH_INTERVALS and (name in named or name.startswith("cut[")):
            rows[name] = _with_wald_interval(row, level, freedom)
    values = np.array([(row.centre, row.low, row.high) for row in rows.values()]).reshape(-1, 3)
    coefficients = Coefficients(tuple(rows), values, encoder.names, scale, level, draws)
    rows |= _compared(rows, coefficients, encoder, design)
    swept: list[Sweep] = []
    found = None
    if design is not None and np.isfinite(coefficients.locations).all():
        swept, whole = sweeps(design, coefficients.locations)
        found = strongest(swept, coefficients, encoder) if whole else None
    standardized = encoder.scaling is not None
    table = (*rows.values(), *quantities)
    return Estimates(
        method, bayesian, level, scale, table, standardized, bool(encoder.groups), found, tuple(swept)
    )


def _row(name: str, role: Role, numbers: dict[str, Any]) -> Row:
    keys = ("mean", "sd") if "mean" in numbers else ("estimate", "se")
    ends = ("low", "high") if "low" in numbers else ("q025", "q975")
    centre, spread, low, high = np.array([numbers.get(key) for key in (*keys, *ends)], float).tolist()
    return Row(name, role, centre, spread, low, high)


def _quantities(result: dict[str, Any]) -> list[Row]:
    """Of a probability, only the mean is worth giving: the other numbers are an indicator's."""
    rows = []
    for name, numbers in result.get("quantities", {}).items():
        defined = result["quantity_definitions"][name]
        if defined["kind"] == "probability":
            row = _row(name, "probability", {"mean": numbers["mean"]})
        else:
            row = _row(name, "effect" if defined["kind"] == "effect" else "quantity", numbers)
        rows.append(replace(row, definition=defined["definition"]))
    return rows


def _with_wald_interval(row: Row, level: float, freedom: float | None) -> Row:
    """By Student's t where the noise was estimated by least squares."""
    upper = (1 + level) / 2
    reach = row.spread * float(stdtrit(freedom, upper) if freedom else ndtri(upper))
    return replace(row, low=row.centre - reach, high=row.centre + reach)


def _compared(
    rows: dict[str, Row], coefficients: Coefficients, encoder: Encoder, design: Design | None
) -> dict[str, Row]:
    """The coefficients that compare something, with what they compare and by how much."""
    scale = coefficients.scale
    columns = class_columns(encoder.names, scale)
    places = {name: at for at, name in enumerate(encoder.names)}
    steps = None if design is None else _steps(design)
    found = {}
    for column, meaning in meanings(encoder).items():
        at = places[column]
        step = None if steps is None else float(steps[at] / meaning.unit)
        if step is not None and all(move.level is not None for move in meaning.moves):
            step = 1.0
        names = columns[column][1:] if scale.by_class else columns[column]
        for predictor, name in enumerate(names):
            if name not in rows:
                continue
            change = coefficients.of_column(at, predictor).times(meaning.unit)
            ratio = change.exp() if scale.ratio else None
            level = scale.classes[predictor + 1] if scale.by_class else ""
            found[name] = replace(
                rows[name], meaning=meaning, level=level, change=change, ratio=ratio, step=step
            )
    return found


def _steps(design: Design) -> Array:
    """For each column, its sd to two digits; or if it has only two values, the gap between them."""
    rows = sampled_rows(design)
    matrix = design.matrix[rows]
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    two_valued = ((matrix == low) | (matrix == high)).all(axis=0)
    sds = np.ones(len(low))
    if design.encoder.scaling is None:
        sds = np.array([float(f"{sd:.2g}") for sd in column_moments(matrix, design.counts[rows])[1]])
    return np.where(two_valued, high - low, sds)
