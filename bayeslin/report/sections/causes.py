"""Why a method is off, in words.

A cause is given only if this run's draws show it, and it accounts for the direction of the error.
"""

import numpy as np

from bayeslin.grading import explain
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.models.model import DataModel, Model
from bayeslin.report.kit.words import correlation, count, fixed, number, shorten

_VISIBLE_SKEW = 0.15
_FEW_EVENTS = 10
"""For each coefficient: the usual rule of thumb (Peduzzi and others, 1996)."""


def cause_of(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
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
    model = comparison.model.data_model
    parameters = comparison.model.target.parameters
    coefficients = parameters.positions("coefficient")
    if model is None or not len(coefficients):
        return ""
    gaps = method.grade.gaps
    noise = next(
        (at for at in parameters.positions("hyperparameter") if parameters.names[at] == "sigma"), None
    )
    is_noise = parameter == noise
    if (
        noise is not None
        and gaps[0, noise] < -0.1
        and (is_noise or (statistic > 0 and gaps[1, parameter] < 0))
    ):
        sizes = f"{count(len(coefficients), 'coefficient')} and {count(model.design.counts.sum(), 'row')}"
        return (
            "Laplace centres on the joint mode, where the coefficients fit best and so the noise looks "
            f"small: with {sizes}, it puts sigma at {number(method.summary.mean[noise])}, against "
            f"{number(comparison.reference.summary.mean[noise])}."
        )
    if statistic > 0 or is_noise:
        return ""
    shape = explain.shape(comparison.reference, parameter)
    seen = abs(shape.skewness) > 3 * shape.doubt and shape.skewness * gaps[0, parameter] < 0
    measured = (
        f" (the skewness of {shorten(parameters.names[parameter])} is {fixed(shape.skewness, 2)})"
        if seen
        else ""
    )
    return f"Laplace centres on the mode, and this posterior is not symmetric about its mode{measured}."


def _from_independence(comparison: Comparison, method: Graded, parameter: int) -> str:
    left = explain.conditional_share(comparison.reference, parameter)
    if not (left < 0.95 and abs(1 + method.grade.gaps[1, parameter] - left) < 0.15):
        return ""
    found = explain.correlations(comparison.reference, parameter)
    partner = int(np.abs(found).argmax())
    name, other = shorten(comparison.names[parameter]), shorten(comparison.names[partner])
    return (
        f"It ignores correlation, and {name} has a correlation of {correlation(found[partner])} with "
        f"{other}: with the other parameters held fixed, only {number(100 * left, digits=2)}% of its sd is "
        "left."
    )


def _from_bound(comparison: Comparison) -> str:
    if comparison.model.family == "logistic":
        return "Its quadratic bound is more sharply curved than the likelihood, which makes it too sure."
    if not comparison.model.target.smooth:
        return (
            "Its Gaussian bound on the Laplace prior has lighter tails than that prior, which makes it too "
            "sure."
        )
    model = comparison.model
    if model.family == "gaussian" and _plain_priors(model):
        return (
            "It treats the coefficients and sigma as independent, so doubt about one does not widen the "
            "other."
        )
    return ""


def _plain_priors(model: Model) -> bool:
    """Any other prior than a normal or a flat one can bend the posterior by itself."""
    priors = getattr(model, "priors", None)
    return priors is not None and all(spec.kind in ("normal", "flat") for spec in priors.specs)


def _from_shape(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    true, own = explain.shape(comparison.reference, parameter), explain.shape(method, parameter)
    gap, name = method.grade.gaps[statistic, parameter], shorten(comparison.names[parameter])
    missed = true.skewness - own.skewness
    seen = min(abs(missed), abs(true.skewness)) > max(_VISIBLE_SKEW, 3 * np.hypot(true.doubt, own.doubt))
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


def scarcity(comparison: Comparison) -> list[str]:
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
    skew = (
        f"The posterior is skewed, most of all in {shorten(comparison.names[most])} (skewness "
        f"{fixed(shapes[most].skewness, 2)})"
    )
    if any(note.code == "separation" for note in comparison.notes):
        return [
            f"{skew}, as separation makes it: the data bound the effect on one side, and only the prior on "
            "the other."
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
    if events >= _FEW_EVENTS * len(design.names) or not _plain_priors(model):
        return []
    each = f"{fixed(events / len(design.names), 1)} for each of {count(len(design.names), 'coefficient')}"
    return [f"{skew}, as is usual with few events: {what}, which is {each}."]
