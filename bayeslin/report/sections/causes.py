"""Why a method is off, in words.

A cause is given only if this run's draws show it, and it accounts for the direction of the error.
"""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Graded
from bayeslin.grading.explain import VISIBLE_SKEW
from bayeslin.report.group_words import population_cause
from bayeslin.report.kit.words import correlation, count, fixed, number, shorten

_FEW_EVENTS = 10
"""For each coefficient: the usual rule of thumb (Peduzzi and others, 1996)."""


def cause_of(analysis: Analysis, method: Graded, statistic: int, parameter: int) -> str:
    """For one of the method's worst gaps."""
    if not method.traits.approximate:
        return ""
    if np.isnan(analysis.comparison.reference.summary.sd[parameter]):
        return "" if statistic == 1 else "The data leave this parameter's tails to a heavy-tailed prior."
    narrow = statistic > 0 and method.grade.gaps[1, parameter] < -0.1
    cause = ""
    if method.traits.rests_on == "mode" and analysis.groups:
        cause = population_cause(analysis.comparison, method)
    elif method.traits.rests_on == "mode":
        cause = _from_mode(analysis, method, statistic, parameter)
    elif method.traits.rests_on == "independence" and narrow:
        cause = _from_independence(analysis, method, parameter)
    elif method.traits.rests_on == "bound" and narrow:
        cause = _from_bound(analysis)
    return cause or _from_shape(analysis, method, statistic, parameter)


def _from_mode(analysis: Analysis, method: Graded, statistic: int, parameter: int) -> str:
    comparison, found, gaps = analysis.comparison, analysis.symptoms, method.grade.gaps
    if analysis.consequences is None or not found.coefficients:
        return ""
    is_noise = parameter == found.noise
    narrow = statistic > 0 and gaps[1, parameter] < 0
    if found.noise is not None and gaps[0, found.noise] < -0.1 and (is_noise or narrow):
        rows = count(analysis.consequences.design.counts.sum(), "row")
        return (
            "Laplace centres on the joint mode, where the coefficients fit best and so the noise looks "
            f"small: with {count(found.coefficients, 'coefficient')} and {rows}, it puts "
            f"{comparison.names[found.noise]} at {number(method.summary.mean[found.noise])}, against "
            f"{number(comparison.reference.summary.mean[found.noise])}."
        )
    if statistic > 0 or is_noise:
        return ""
    shape = found.shapes[comparison.reference.name, parameter]
    cause = "Laplace centres on the mode, the posterior's peak, and this posterior is lopsided"
    if abs(shape.skewness) > 3 * shape.doubt and shape.skewness * gaps[0, parameter] < 0:
        cause += f" (the skewness of {shorten(comparison.names[parameter])} is {fixed(shape.skewness, 2)})"
    return cause + "."


def _from_independence(analysis: Analysis, method: Graded, parameter: int) -> str:
    left, partner, strength = analysis.symptoms.dependence[parameter]
    if not (left < 0.95 and abs(1 + method.grade.gaps[1, parameter] - left) < 0.15):
        return ""
    name, other = (shorten(analysis.comparison.names[at]) for at in (parameter, partner))
    return (
        f"It ignores correlation, and {name} has a correlation of {correlation(strength)} with {other}: "
        f"with the other parameters held fixed, only {number(100 * left, digits=2)}% of its sd is left."
    )


def _from_bound(analysis: Analysis) -> str:
    if analysis.comparison.described["event"] is not None:
        return "It replaces the likelihood by a quadratic bound that is more curved, which makes it too sure."
    if not analysis.symptoms.smooth:
        return (
            "Its Gaussian bound on the Laplace prior has lighter tails than that prior, which makes it too "
            "sure."
        )
    if analysis.symptoms.noise is not None and analysis.symptoms.plain_priors:
        return (
            "It treats the coefficients and sigma as independent, so doubt about one does not widen the "
            "other."
        )
    return ""


def _from_shape(analysis: Analysis, method: Graded, statistic: int, parameter: int) -> str:
    comparison = analysis.comparison
    true, own = (analysis.symptoms.shapes[entry.name, parameter] for entry in (comparison.reference, method))
    gap, name = method.grade.gaps[statistic, parameter], shorten(comparison.names[parameter])
    missed = true.skewness - own.skewness
    seen = min(abs(missed), abs(true.skewness)) > max(VISIBLE_SKEW, 3 * np.hypot(true.doubt, own.doubt))
    # Missing a skewness γ leaves the mean, or an end of the interval, about γ/2 too low (Cornish and
    # Fisher). It is called the cause only if that is a third of the error or more.
    if statistic != 1 and seen and missed * true.skewness > 0 and -missed / 2 / gap > 1 / 3:
        theirs = f"only {fixed(own.skewness, 2)}" if abs(own.skewness) > 4 * own.doubt else "next to none"
        return (
            f"The posterior of {name} is skewed to the {'right' if missed > 0 else 'left'}: its skewness is "
            f"{fixed(true.skewness, 2)}, and this approximation has {theirs}."
        )
    inward = (False, gap < 0, gap > 0, gap < 0)[statistic]
    if inward and min(true.kurtosis, true.kurtosis - own.kurtosis) > 1:
        return (
            f"The posterior of {name} has heavier tails than this approximation: its excess kurtosis is "
            f"{fixed(true.kurtosis, 1)}."
        )
    return ""


def scarcity(analysis: Analysis) -> list[str]:
    """Few events, if the posterior is in fact skewed and some method suffers."""
    comparison, most = analysis.comparison, analysis.symptoms.most_skewed
    if most is None or analysis.consequences is None:
        return []
    design = analysis.consequences.design
    skewness = fixed(analysis.symptoms.shapes[comparison.reference.name, most].skewness, 2)
    skew = f"The posterior is skewed, most of all in {shorten(comparison.names[most])} (skewness {skewness})"
    if any(note.code == "separation" for note in comparison.notes):
        return [
            f"{skew}, as separation makes it: the data bound the effect on one side, and only the prior on "
            "the other."
        ]
    if design.classes:
        events = float(analysis.class_sizes.min())
        rarest = shorten(design.classes[analysis.class_sizes.argmin()])
        what = f"the rarest outcome, {rarest}, occurs {count(events, 'time')}"
    else:
        events = float(design.counts @ design.response)
        what = f"the counts add up to {number(events, 10, 1)}"
    # An ordinal model's intercept is no coefficient, and softmax has several for each column.
    columns = min(len(design.names), analysis.symptoms.coefficients)
    if events >= _FEW_EVENTS * columns or not analysis.symptoms.plain_priors:
        return []
    if columns > 1:
        what += f", which is {fixed(events / columns, 1)} for each of {columns:,} coefficients"
    return [f"{skew}, as is usual with few events: {what}."]
