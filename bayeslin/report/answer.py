"""Section 1: what to use, what is off and by how much, and why.

A cause is given only if this run's draws show it, and it accounts for the direction of the error.
"""

import numpy as np

from bayeslin.core.chart import LinearChart
from bayeslin.grading import explain
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.models.model import DataModel
from bayeslin.report.advice import advice, converged, gap_text, reference_name, worst_gaps
from bayeslin.report.blocks import Badge, Block, Finding, Findings, Section, Text
from bayeslin.report.focus import Focus
from bayeslin.report.words import count, error, fixed, listing, number, sentence, shorten

_VISIBLE_SKEW = 0.15
_FEW_EVENTS = 10
"""For each coefficient: the usual rule of thumb (Peduzzi and others, 1996)."""


def answer_section(focus: Focus) -> Section:
    comparison = focus.comparison
    blocks: list[Block] = [Text(advice(comparison), "lead")]
    blocks += [Text(note.message, "warning") for note in comparison.notes]
    if not comparison.trusted:
        unchecked = "The rest of this page shows what each method says. It cannot show which is right."
        return Section("The answer", [*blocks, unchecked])
    return Section("The answer", [*blocks, *_scarcity(comparison), Findings(_findings(comparison))])


def _findings(comparison: Comparison) -> list[Finding]:
    methods = list(comparison.methods.values())
    good = [m for m in methods if m.grade.verdict == "good" and converged(m) and m.name != "advi"]
    found = [
        Finding(shorten(m.name), Badge(m.grade.verdict, m.grade.borderline), _account(comparison, m))
        for m in methods
        if m not in good
    ]
    if not good:
        return found
    text = (
        f"Every mean is within 0.1 sd of that from {reference_name(comparison)}, every sd within 10%, and "
        "each end of every 95% interval within 0.25 sd"
    )
    text += (
        ", allowing for the Monte Carlo error of draws from elsewhere."
        if any(m.fit is None for m in good)
        else "."
    )
    if borderline := [shorten(m.name) for m in good if m.grade.borderline]:
        text += f" For {listing(borderline)} this is borderline: Monte Carlo error could change the verdict."
    return [Finding(listing([shorten(m.name) for m in good], 12), Badge("good"), text), *found]


def _account(comparison: Comparison, method: Graded) -> str:
    if method.grade.verdict == "unknown":
        return "It has too few effective draws to tell good from poor."
    gaps = [] if method.grade.verdict == "good" else worst_gaps(method)
    parts = [
        sentence(
            "; ".join(gap_text(comparison, method, *gap) for gap in gaps[:2])
            or "its errors are within the limits"
        )
    ]
    if len(comparison.names) > 2 and gaps:
        off = int((method.grade.severity > 1).sum())
        parts.append(
            f"{off} of the {len(comparison.names)} parameters {'is' if off == 1 else 'are'} outside the limits for good."
        )
    if not converged(method):
        parts.append("It did not converge, so do not rely on its numbers.")
    elif gaps:
        parts += list(filter(None, (_cause(comparison, method, *gap) for gap in gaps)))[:1]
    if method.name == "advi" and method.fit is not None:
        parts.append(_on_advi(comparison, method))
    if method.grade.borderline:
        parts.append("The verdict is borderline: Monte Carlo error could change it.")
    return " ".join(parts)


def _cause(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    if method.fit is not None and method.name in ("exact", "importance"):
        return ""
    if np.isnan(comparison.reference.summary.sd[parameter]):
        return "The data leave this parameter's tails to a heavy-tailed prior." * (statistic != 1)
    narrow = statistic > 0 and method.grade.gaps[1, parameter] < -0.1
    own = "" if method.fit is None else method.name
    cause = ""
    if own == "laplace":
        cause = _from_mode(comparison, method, statistic, parameter)
    elif own in ("mean-field", "advi") and narrow:
        cause = _from_independence(comparison, method, parameter)
    elif own == "vb" and narrow:
        cause = _from_bound(comparison)
    return cause or _from_shape(comparison, method, statistic, parameter)


def _from_mode(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    model, chart = comparison.model, comparison.model.target.chart
    if not isinstance(chart, LinearChart) or not isinstance(model, DataModel):
        return ""
    gaps, is_noise = method.grade.gaps, chart.noise and parameter == len(chart.names) - 1
    if chart.noise and gaps[0, -1] < -0.1 and (is_noise or (statistic > 0 and gaps[1, parameter] < 0)):
        sizes = f"{count(len(chart.names) - 1, 'coefficient')} and {count(model.design.counts.sum(), 'row')}"
        return (
            f"Laplace centres on the joint mode, where the coefficients fit best and so the noise looks small: "
            f"with {sizes}, it puts sigma at {number(method.summary.mean[-1])}, against "
            f"{number(comparison.reference.summary.mean[-1])}."
        )
    if statistic > 0 or is_noise:
        return ""
    shape = explain.shape(comparison.reference, parameter)
    seen = abs(shape.skewness) > 3 * shape.doubt and shape.skewness * gaps[0, parameter] < 0
    measured = (
        f" (the skewness of {shorten(chart.names[parameter])} is {fixed(shape.skewness, 2)})" if seen else ""
    )
    return f"Laplace centres on the mode, and this posterior is not symmetric about its mode{measured}."


def _from_independence(comparison: Comparison, method: Graded, parameter: int) -> str:
    left = explain.conditional_share(comparison.reference, parameter)
    if not (left < 0.95 and abs(1 + method.grade.gaps[1, parameter] - left) < 0.15):
        return ""
    found = explain.correlations(comparison.reference, parameter)
    partner = int(np.abs(found).argmax())
    name, other = shorten(comparison.names[parameter]), shorten(comparison.names[partner])
    strength = fixed(found[partner], 2 if abs(found[partner]) < 0.99 else 4)
    return (
        f"It ignores correlation, and {name} has a correlation of {strength} with {other}: with the other "
        f"parameters held fixed, only {number(100 * left, digits=2)}% of its sd is left."
    )


def _from_bound(comparison: Comparison) -> str:
    if comparison.model.family == "logistic":
        return "Its quadratic bound is more sharply curved than the likelihood, which makes it too sure."
    if not comparison.model.target.smooth:
        return "Its Gaussian bound on the Laplace prior has lighter tails than that prior, which makes it too sure."
    return ""


def _from_shape(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    true, own = explain.shape(comparison.reference, parameter), explain.shape(method, parameter)
    gap, name = method.grade.gaps[statistic, parameter], shorten(comparison.names[parameter])
    missed = true.skewness - own.skewness
    # Missing a skew to the right leaves the mean, and both ends of the interval, too low.
    seen = min(abs(missed), abs(true.skewness)) > max(_VISIBLE_SKEW, 3 * np.hypot(true.doubt, own.doubt))
    if statistic != 1 and seen and missed * gap < 0 and missed * true.skewness > 0:
        return (
            f"The posterior of {name} is skewed to the {'right' if missed > 0 else 'left'}: its skewness is "
            f"{fixed(true.skewness, 2)}, and this approximation's is {fixed(own.skewness, 1)}."
        )
    inward = (False, gap < 0, gap > 0, gap < 0)[statistic]
    if inward and min(true.kurtosis, true.kurtosis - own.kurtosis) > 1:
        return (
            f"The posterior of {name} has heavy tails: its excess kurtosis is {fixed(true.kurtosis, 1)}, and "
            f"this approximation's is {fixed(own.kurtosis, 1)}."
        )
    return ""


def _on_advi(comparison: Comparison, advi: Graded) -> str:
    optimum = comparison.methods.get("mean-field")
    if optimum is None or optimum.fit is None or not optimum.fit.converged:
        return (
            "With no converged mean-field beside it, the method's error cannot be told from its optimiser's."
        )
    method, optimiser = (
        listing([*map(error, errors)])
        for errors in (optimum.grade.errors, explain.optimiser_errors(comparison, advi, optimum))
    )
    return (
        f"At its best ADVI would be mean-field, whose mean, sd and interval errors are {method}: that much is "
        f"the method's. Its optimiser stopped {optimiser} away from there."
    )


def _scarcity(comparison: Comparison) -> list[str]:
    """Few events, if the posterior is in fact skewed and some method suffers."""
    model = comparison.model
    failing = [m for m in comparison.methods.values() if m.grade.verdict in ("fair", "poor")]
    if not failing or not isinstance(model, DataModel) or model.family in ("gaussian", "generative"):
        return []
    shapes = [explain.shape(comparison.reference, at) for at in range(len(comparison.names))]
    skews = np.array([abs(s.skewness) if abs(s.skewness) > 4 * s.doubt else 0 for s in shapes])
    design, most = model.design, int(skews.argmax())
    if skews[most] < _VISIBLE_SKEW:
        return []
    skew = f"The posterior is skewed, most of all in {shorten(comparison.names[most])} (skewness {fixed(shapes[most].skewness, 2)})"
    if any(note.code == "separation" for note in comparison.notes):
        return [
            f"{skew}, as separation makes it: the data bound the effect on one side, and only the prior on the other."
        ]
    if design.classes:
        sizes = explain.class_sizes(design)
        events = float(sizes.min())
        what = (
            f"the rarest outcome, {shorten(design.classes[sizes.argmin()])}, occurs {count(events, 'time')}"
        )
    else:
        events = float(design.counts @ design.response)
        what = f"the counts add up to {number(events, 10, 1)}"
    if events >= _FEW_EVENTS * len(design.names):
        return []
    each = f"{fixed(events / len(design.names), 1)} for each of {count(len(design.names), 'coefficient')}"
    return [f"{skew}, as is usual with few events: {what}, which is {each}."]
