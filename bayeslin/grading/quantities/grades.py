"""How far a method's quantities are from the reference's."""

from dataclasses import replace

import numpy as np

from bayeslin.grading.grades import GOOD, OF_STATISTIC, Grade, noise_floor, verdict_of
from bayeslin.grading.quantities.summaries import QuantitySummary
from bayeslin.numerics.arrays import Array

_LEAST_UNIT = 0.1
"""A probability is judged in its indicator's sd, which is at least this: 0.01 either way is always good."""
_WHOLLY_WRONG = 1.0
_WORST_FIRST = ("poor", "unknown", "fair", "good")


def with_quantities(
    parameters: Grade, ours: QuantitySummary | None, reference: QuantitySummary | None, trusted: bool
) -> Grade:
    """The grade of the parameters, made to count the quantities too if there are any."""
    if ours is None or reference is None:
        return parameters
    own = grade_quantities(ours, reference, trusted)
    verdict = min(parameters.verdict, own.verdict, key=_WORST_FIRST.index)
    if parameters.verdict == "unknown":
        verdict = "unknown"
    deciding = [each for each in (parameters, own) if each.verdict == verdict]
    # Noise cannot improve a verdict that one side holds firmly, but either side could make a good one worse.
    near = (parameters.borderline, own.borderline)
    borderline = any(near) if verdict == "good" else all(each.borderline for each in deciding)
    return replace(
        parameters,
        verdict=verdict,
        borderline=borderline,
        noise_floor=np.fmax(parameters.noise_floor, own.noise_floor),
        quantities=own,
        without_quantities=parameters.verdict,
    )


def floor_with_quantities(floor: Array, reference: QuantitySummary | None) -> Array:
    """What an exact posterior would score against the reference, in any quantities too."""
    if reference is None:
        return floor
    exact = replace(reference, errors=np.zeros_like(reference.errors))
    return np.fmax(floor, grade_quantities(exact, reference, True).noise_floor)


def grade_quantities(ours: QuantitySummary, reference: QuantitySummary, trusted: bool) -> Grade:
    """Only numbers that both sides have are compared, and only error beyond two Monte Carlo errors counts.

    A skewed quantity is far noisier than the parameters by which the reference was judged.
    """
    chances = np.array([each.kind == "probability" for each in reference.definitions])
    unit = np.where(chances, np.maximum(reference.sd, _LEAST_UNIT), reference.spread)
    unit = np.where(unit > 0, unit, np.nan)
    gaps = (ours.values - reference.values) / unit
    gaps[1:, chances] = np.nan
    noise = np.where(np.isnan(gaps), 0, np.hypot(ours.errors, reference.errors) / unit)
    if not trusted:
        return Grade("unknown", False, gaps * np.nan, noise_floor(noise))
    # A method that makes undefined what the reference always defines has put mass where there is none.
    always = np.array([fault is None or fault.code != "quantity-undefined" for fault in reference.faults])
    gaps[0, always & np.isnan(ours.values).all(axis=0)] = _WHOLLY_WRONG
    # A large Monte Carlo error is itself poorly known, as it comes from the few draws in a long tail.
    allowed = np.where(noise > GOOD[OF_STATISTIC, None] / 3, 3, 2) * noise
    verdict = verdict_of(np.abs(gaps) - allowed)
    borderline = verdict != verdict_of(np.abs(gaps) + 2 * noise)
    return Grade(verdict, borderline, gaps, noise_floor(noise), forgiven=True)
