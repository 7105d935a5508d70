"""Curves in one input: whether the residuals follow any, and the simplest that leaves none."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayeslin.grading.criticism.departures import departures
from bayeslin.grading.criticism.variables import Variable
from bayeslin.grading.criticism.working import Working
from bayeslin.numerics.arrays import Array

_MOST_INPUTS = 100
"""Of more, those that go most closely with the predictions are tested."""
_MOST_SPLINED = 12
"""With more inputs than this, only a cubic is tried."""
_MOST_CELLS = 1_000_000
"""The same for inputs times rows, which only a model with group effects reaches."""
_TESTED_SPLINES = (4, 10)
_OFFERED_SPLINES = (4, 6, 10, 15, 25)
_MOST_LEVELS = 12
"""An input with no more values than this may be offered as categorical."""
_ROWS_FOR_EACH_KNOT = 8
_CLOSER = 1.15
"""A ratio of residual variances that is worth a larger basis."""
_SURELY = 20.0
"""Twice the log of a likelihood ratio."""
_SKEWED = 3.0
"""A logarithm is offered for an input whose largest value is this many times its smallest."""


@dataclass(frozen=True, eq=False)
class Curve:
    variable: Variable
    term: str
    """To write in place of the variable's own."""
    repaired: Working


def powers(values: Array, kept: Array, degree: int) -> Array:
    """(degree, rows)."""
    some = values if kept.all() else values[kept]
    result = np.empty((degree, len(values)))
    result[0] = (values - some.mean()) / (some.std() or 1.0)
    for k in range(1, degree):
        np.multiply(result[k - 1], result[0], out=result[k])
    return result


def natural_spline(values: Array, kept: Array, df: int) -> Array:
    """(up to df, rows): the span of ns(x, df), by truncated powers. Tied knots count once."""
    (x,) = powers(values, kept, 1)
    knots = np.unique(np.quantile(x[kept], np.linspace(0, 1, df + 1)))
    if len(knots) < 3:
        return x[None]
    beyond = np.maximum(x - knots[:, None], 0)
    cubes = beyond * beyond * beyond
    ramps = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.vstack([x, ramps[:-1] - ramps[-1]])


def _tested_sets(working: Working, variable: Variable, splined: bool) -> list[Array]:
    cubic = powers(variable.values, working.kept, 3)
    if not splined:
        is_straight = variable.raw and len(variable.columns) == 1
        return [cubic[1:] if is_straight and working.intercept else cubic]
    sizes = [df for df in _TESTED_SPLINES if df * _ROWS_FOR_EACH_KNOT <= working.freedom]
    splines = [natural_spline(variable.values, working.kept, df) for df in sizes]
    sets = [cubic[:2], *(splines or [cubic])]
    if _is_skewed(variable):
        sets.append(powers(np.log(variable.values), working.kept, 1))
    return sets


def _is_skewed(variable: Variable) -> bool:
    return bool(variable.raw and 0 < _SKEWED * variable.values.min() < variable.values.max())


def _curved(working: Working, variables: list[Variable], level: float, splined: bool) -> Variable | None:
    """The input that the residuals follow most. `level` is for each input."""
    sets = [(each, columns) for each in variables for columns in _tested_sets(working, each, splined)]
    found = departures(working, [columns for _, columns in sets], level * len(variables) / max(len(sets), 1))
    return sets[found[0].at][0] if found else None


def find_curve(
    working: Working, variables: list[Variable], level: float, logarithms: bool = True
) -> Curve | None:
    if not variables:
        return None
    if len(variables) > _MOST_INPUTS:
        strengths = [abs(np.corrcoef(each.values, working.fixed)[0, 1]) for each in variables]
        variables = [variables[at] for at in np.argsort(np.nan_to_num(strengths))[-_MOST_INPUTS:]]
    splined = len(variables) <= _MOST_SPLINED and len(variables) * len(working.y) <= _MOST_CELLS
    level = level / len(variables)
    variable = _curved(working, variables, level, splined)
    if variable is None:
        return None
    curve = clear = None
    for rivals in _offers(working, variable, logarithms):
        curves = [
            Curve(variable, term, working.with_columns(columns.T, variable.columns, intercept=True))
            for term, columns in rivals.items()
        ]
        curves.sort(key=lambda each: -each.repaired.height)
        curve = curves[0]
        if clear is None or _far_closer(curve.repaired, clear.repaired):
            passing = (each for each in curves if not _curved(each.repaired, [variable], level, splined))
            clear = next(passing, None)
        # A spline is straight beyond its outer knots, so a richer one may still be far closer at the ends.
        if clear and not (working.free_scale and clear.term.startswith("ns(")):
            break
    return clear or curve


def _far_closer(one: Working, other: Working) -> bool:
    """The tests discount a misfit at a few remote rows, which would be called outliers. This does not."""
    ratio = (other.residuals @ other.residuals / other.freedom) / (
        one.residuals @ one.residuals / one.freedom
    )
    return bool(ratio > _CLOSER and one.freedom * np.log(ratio) > _SURELY)


def _offers(working: Working, variable: Variable, logarithms: bool) -> Iterator[dict[str, Array]]:
    """Terms that could stand for the variable's own, from the simplest. Rivals come together."""
    name, values, kept = variable.name, variable.values, working.kept
    distinct = len(np.unique(values[kept]))
    width = len(variable.columns)
    if width == 1:
        rivals = {f"poly({name}, 2)": powers(values, kept, 2)} if distinct > 2 else {}
        if logarithms and _is_skewed(variable):
            rivals[f"log({name})"] = np.log(values)[None]
        if rivals:
            yield rivals
    if width < 3 < distinct:
        yield {f"poly({name}, 3)": powers(values, kept, 3)}
    for df in _OFFERED_SPLINES:
        if width < df < distinct and 2 * df < working.freedom:
            columns = natural_spline(values, kept, df)
            if len(columns) == df:
                yield {f"ns({name}, df={df})": columns}
    if width + 1 < distinct <= _MOST_LEVELS:
        yield {f"C({name})": 1.0 * (values == np.unique(values[kept])[:, None])}
