"""A method's errors in words: in a parameter, a quantity, a combination of coefficients or an effect."""

import numpy as np

from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.grades import GOOD, OF_STATISTIC, POOR
from bayeslin.report.kit.words import listing, number, probability, shorten

_NEARLY_ALL = 0.99


def gap_text(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    """Such as "the mean of glu is 0.21 sd too low"."""
    sds = method.summary.sd[parameter], comparison.reference.summary.sd[parameter]
    return _gap_text(comparison.names[parameter], statistic, method.grade.gaps[statistic, parameter], *sds)


def effect_gaps(comparison: Comparison, method: Graded) -> list[str]:
    """As `gap_text`, for each kind of error in the effects that is more than good allows, worst first."""
    grade, own, true = method.group_grade, method.effects, comparison.reference.effects
    assert grade and own and true
    return [
        _gap_text(comparison.effect_names[at], statistic, grade.gaps[statistic, at], own.sd[at], true.sd[at])
        for statistic, at in grade.worst_gaps
    ]


def _gap_text(name: str, statistic: int, gap: float, own_sd: float, true_sd: float) -> str:
    name = shorten(name)
    # Just past a limit, two digits would print the limit itself.
    digits = 3 if round(abs(gap), 2) in (*GOOD, *POOR, 1.0) else 2
    if statistic != 1:
        what = ("mean", "sd", "2.5% point", "97.5% point")[statistic]
        side = "high" if gap > 0 else "low"
        return f"the {what} of {name} is {number(abs(gap), digits=digits)} sd too {side}"
    if np.isnan(true_sd):
        return f"it gives {name} an sd, though the posterior's tails are too heavy to have one"
    if np.isnan(own_sd):
        return f"it gives {name} no finite sd, though the posterior has one"
    return f"the sd of {name} is {_sd_gap(gap, digits)}"


def _sd_gap(gap: float, digits: int) -> str:
    if gap > 2:
        return f"{number(1 + gap, digits=2)} times too large"
    if -1 < gap < -_NEARLY_ALL:
        return f"only {number(100 * (1 + gap), digits=2)}% of what it should be"
    return f"{number(100 * abs(gap), digits=digits)}% too {'large' if gap > 0 else 'small'}"


def faults(comparison: Comparison, method: Graded) -> list[str]:
    """Each kind of error that is more than good allows, in the parameters or the quantities; worst first."""
    grade, asked = method.grade, method.grade.quantities
    found = [(grade.gaps[gap], gap[0], gap_text(comparison, method, *gap)) for gap in grade.worst_gaps]
    if asked:
        found += [
            (asked.gaps[gap], gap[0], _quantity_gap(comparison, method, *gap)) for gap in asked.worst_gaps
        ]
    return [
        text for _, _, text in sorted(found, key=lambda each: -abs(each[0]) / GOOD[OF_STATISTIC[each[1]]])
    ]


def _quantity_gap(comparison: Comparison, method: Graded, statistic: int, at: int) -> str:
    own, true, grade = method.quantities, comparison.reference.quantities, method.grade.quantities
    assert own and true and grade
    quantity = comparison.quantities[at]
    if quantity.kind == "probability":
        ours, theirs = probability(own.mean[at]), probability(true.mean[at])
        return f"the probability {shorten(quantity.name)} is {ours}, against the reference's {theirs}"
    return _gap_text(quantity.name, statistic, grade.gaps[statistic, at], own.sd[at], true.sd[at])


def only_off(comparison: Comparison, method: Graded) -> str:
    """The names of what is off, if every coefficient is good and so is every combination of them."""
    grade, coefficients = method.grade, list(comparison.coefficients)
    if not coefficients or (grade.severity[coefficients] > 1).any() or method.jointly_wrong:
        return ""
    off = [comparison.names[at] for at in np.flatnonzero(grade.severity > 1)]
    if grade.quantities:
        off += [comparison.quantity_names[at] for at in np.flatnonzero(grade.quantities.severity > 1)]
    return listing([shorten(name) for name in off], 4)


def joint_text(method: Graded) -> str:
    """Such as "the sd of a combination of x and z is 72% too large"."""
    joint = method.joint
    assert joint is not None
    names = listing([shorten(name) for name in joint.names])
    subject = f"a combination of {names}" if len(joint.names) > 1 else f"a combination led by {names}"
    return f"the sd of {subject} is {_sd_gap(joint.ratio - 1, 3 if round(joint.error, 2) in POOR else 2)}"
