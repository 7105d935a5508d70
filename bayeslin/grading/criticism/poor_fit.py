"""`poor-fit`: the residuals follow an input, or the predictions are miscalibrated.

Each remedy is tried on the working model before it is offered.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.grading.criticism.curves import Curve, find_curve, powers
from bayeslin.grading.criticism.departures import departures
from bayeslin.grading.criticism.spread import other_scales, spread_ratio
from bayeslin.grading.criticism.variables import Variable, main_effects, spelt, variables
from bayeslin.grading.criticism.words import figure, joined
from bayeslin.grading.criticism.working import Working
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import LIKELIHOODS

CODE = "poor-fit"
CURVE_LEVEL = 0.01
CALIBRATION_LEVEL = 0.004
SPREAD_LEVEL = 0.004
_MOST_CURVES = 4
_MOST_CROSSED = 6
"""Interactions are sought among this many of the strongest terms."""
_MOST_PRODUCTS = 24
_INFORMATION_FOR_EACH_COLUMN = 2.0
"""With less, the predictions are so overfitted that their calibration cannot be tested on the same rows."""


@dataclass(frozen=True, eq=False)
class Misfit:
    note: Note
    repaired: Working | None
    """With the remedy, if that keeps the response and the family."""


def poor_fit(design: Design, working: Working) -> Misfit | None:
    inputs = variables(design, working.rows, working.matrix)
    if not working.intercept and departures(working, [np.ones((1, len(working.y)))], CALIBRATION_LEVEL):
        return _of_intercept(design, working)
    curves = _curves(working, inputs, CURVE_LEVEL)
    repaired = curves[-1].repaired if curves else working
    if ratio := spread_ratio(repaired, SPREAD_LEVEL):
        return Misfit(Note(CODE, _of_spread(design, working, inputs, ratio)), None)
    if curves:
        return Misfit(Note(CODE, _of_curves(design, working, curves, _unit(design))), repaired)
    if _miscalibrated(working):
        return _of_calibration(design, working, inputs)
    return None


def poor_fit_of_classes(design: Design, by_class: dict[str, Working], generative: bool) -> Note | None:
    """Curves in the log odds of any class."""
    for label, working in by_class.items():
        inputs = variables(design, working.rows, working.matrix)
        if curves := _curves(working, inputs, CURVE_LEVEL / len(by_class), logarithms=False):
            message = _of_curves(design, working, curves, f"the probability of {label}")
            return Note(CODE, f"{message[:-1]}, with --family softmax." if generative else message)
    return None


def constrained_classes(design: Design, by_class: dict[str, Working], assumption: str) -> Note | None:
    """Straight trends in the log odds of any class, which a model that ties them together can miss."""
    terms = main_effects(design)
    for label, working in by_class.items():
        bare = replace(working, matrix=working.matrix[:, :0])
        sets = [working.matrix[:, columns].T for columns in terms.values()]
        sets = [columns - columns.mean(axis=1, keepdims=True) for columns in sets]
        level = CALIBRATION_LEVEL / len(by_class) / max(len(sets), 1)
        if found := departures(bare, sets, level):
            repaired = bare.with_columns(sets[found[0].at].T)
            return Note(
                CODE,
                f"The residuals follow {spelt(list(terms)[found[0].at])}: the fit misses the probability of "
                f"{label} by about {figure(bare.misses(repaired))}. Use --family softmax, which does not "
                f"assume {assumption}.",
            )
    return None


def _unit(design: Design) -> str:
    if design.kind == "binary":
        return "the probability"
    return f"the mean {'level of ' if design.classes else 'of '}{design.response_name}"


def _of_intercept(design: Design, working: Working) -> Misfit:
    repaired = working.with_columns(working.matrix[:, :0], intercept=True)
    message = (
        f"The residuals do not average zero: the fit misses {_unit(design)} by about "
        f"{figure(working.misses(repaired))}{_beside_noise(repaired)}. Keep the intercept: take the 0 or -1 "
        "out of the formula."
    )
    return Misfit(Note(CODE, message), repaired)


# Curves.


def _curves(working: Working, inputs: list[Variable], level: float, logarithms: bool = True) -> list[Curve]:
    """Each is found once the earlier ones are in the model."""
    curves: list[Curve] = []
    while len(curves) < _MOST_CURVES and (curve := find_curve(working, inputs, level, logarithms)):
        curves.append(curve)
        working = curve.repaired
        level *= 1 - 1 / len(inputs)
        inputs = [each for each in inputs if each is not curve.variable]
    return curves


def _of_curves(design: Design, working: Working, curves: list[Curve], unit: str) -> str:
    names = joined([curve.variable.name for curve in curves])
    changes = [f"{curve.term} in place of {' + '.join(curve.variable.terms)}" for curve in curves]
    constant = np.ones((1, len(working.y))) * working.roots
    if np.square(working.unexplained(constant)).sum() > 1e-3 * np.square(constant).sum():
        changes.append("keep the intercept")
    return (
        f"The residuals follow a curve in {names}: the fit misses {unit} by about "
        f"{figure(working.misses(curves[-1].repaired))}{_beside_noise(curves[-1].repaired)}. "
        f"Write {joined(changes)}."
    )


def _beside_noise(working: Working) -> str:
    if working.likelihood.link != "identity":
        return ""
    squares = np.average(
        ((working.y - working.eta) ** 2)[working.kept], weights=working.weights[working.kept]
    )
    noise = np.sqrt(squares * working.copies[working.kept].sum() / working.freedom)
    return f", where the noise is {figure(noise)}" if noise > 1e-9 * np.abs(working.y).max() else ""


# Uneven noise.


def _of_spread(design: Design, working: Working, inputs: list[Variable], ratio: float) -> str:
    wide, narrow = ("highest", "lowest") if ratio > 1 else ("lowest", "highest")
    finding = (
        f"The noise is not even: it is {figure(max(ratio, 1 / ratio))} times as large for the {wide} third "
        f"of the predictions as for the {narrow}, so the intervals are miscalibrated."
    )
    y = working.y
    counts = y.min() >= 0 and (y == np.round(y)).all() and ratio > 1
    if counts and y.min() == 0:
        return f"{finding} If {design.response_name} is a count, use --family negative-binomial."
    for response, rescaled in other_scales(design, working):
        curves = _curves(rescaled, inputs, CURVE_LEVEL)
        if not spread_ratio(curves[-1].repaired if curves else rescaled, SPREAD_LEVEL):
            more = [f"{curve.term} in place of {' + '.join(curve.variable.terms)}" for curve in curves]
            return f"{finding} Write {joined([f'{response} as the response', *more])}."
    if counts:
        return f"{finding} If {design.response_name} is a count, use --family negative-binomial."
    if y.min() > 0 and y.max() < 1:
        return f"{finding} If {design.response_name} is a proportion, use --family beta."
    return (
        f"{finding} Give each row's noise with --noise-sd COLUMN, or model {design.response_name} on a scale "
        "where its noise is even."
    )


# Calibration.


def _bend(working: Working) -> Array:
    return powers(working.fixed + working.offset, working.kept, 2)[1:]


def _miscalibrated(working: Working) -> bool:
    """Pregibon's test: whether the square of the linear predictor adds to it."""
    fitted = (working.fixed + working.offset)[working.kept]
    if not np.ptp(fitted) > 1e-6 * np.abs(fitted).max():
        return False
    overfitted = working.roots @ working.roots < _INFORMATION_FOR_EACH_COLUMN * working.size
    if overfitted and working.likelihood.discrete:
        return False
    return bool(departures(working, [_bend(working)], CALIBRATION_LEVEL))


def _of_calibration(design: Design, working: Working, inputs: list[Variable]) -> Misfit:
    bent = working.with_columns(_bend(working).T)
    finding = (
        f"The predictions are miscalibrated: high and low ones err one way and middling ones the other, and "
        f"they miss {_unit(design)} by about {figure(working.misses(bent))}{_beside_noise(bent)}."
    )
    terms = _interactions(design, working)
    to_beat = terms[-1][1].height if terms else (working.height + bent.height) / 2
    for family, likelihood in LIKELIHOODS.items():
        if likelihood.kind == design.kind == "binary" and likelihood.link != working.likelihood.link:
            # Another link has another scale, so its climb starts afresh.
            other = replace(working, likelihood=likelihood.observing(working.y), start=0 * working.start)
            if other.height > to_beat and not _miscalibrated(other):
                return Misfit(Note(CODE, f"{finding} Use --family {family}."), other)
    for response, rescaled in other_scales(design, working):
        if _is_sound(rescaled, inputs):
            return Misfit(Note(CODE, f"{finding} Write {response} as the response."), None)
    if terms:
        added = " + ".join(term for term, _ in terms)
        return Misfit(Note(CODE, f"{finding} Add {added} to the formula."), terms[-1][1])
    remedy = "Try interactions, as in (a + b + c)**2, or a curve in the strongest input, as in poly(a, 2)."
    if working.offset.any():
        remedy = "The offset may not act in proportion: try it as a term of the formula instead."
    return Misfit(Note(CODE, f"{finding} {remedy}"), bent)


def _is_sound(working: Working, inputs: list[Variable]) -> bool:
    return not (
        _miscalibrated(working)
        or spread_ratio(working, SPREAD_LEVEL)
        or find_curve(working, inputs, CURVE_LEVEL)
    )


def _interactions(design: Design, working: Working) -> list[tuple[str, Working]]:
    """Products of two terms that calibrate the predictions, each with the model so far; or none."""
    terms = {spelt(factor): working.matrix[:, columns] for factor, columns in main_effects(design).items()}
    terms = {name: columns - columns.mean(axis=0) for name, columns in terms.items()}

    def strength(name: str) -> float:
        columns = terms[name]
        return float(np.var(columns @ np.linalg.lstsq(columns, working.fixed, rcond=None)[0]))

    strongest = sorted(terms, key=strength)[-_MOST_CROSSED:]
    products = {
        f"{one}:{other}": (terms[one].T[:, None] * terms[other].T).reshape(-1, len(working.y))
        for one, other in combinations([name for name in terms if name in strongest], 2)
        if terms[one].shape[1] * terms[other].shape[1] <= _MOST_PRODUCTS
    }
    added = []
    for _ in range(_MOST_CURVES):
        found = departures(working, list(products.values()), 10 * CURVE_LEVEL / max(len(products), 1))
        if not found:
            break
        name = list(products)[found[0].at]
        working = working.with_columns(products.pop(name).T)
        added.append((name, working))
        if not _miscalibrated(working):
            return added
    return []
