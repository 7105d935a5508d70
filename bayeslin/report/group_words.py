"""What the terminal and the page both say of a model's groups: causes, lme4's estimate and the effects."""

import numpy as np

from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.effects import EffectSet
from bayeslin.grading.groups import GroupFindings
from bayeslin.grading.scales import ORDERED_FAMILIES
from bayeslin.report.kit.words import MISSING, count, exists, fixed, interval_ends, number, sentence, shorten

_MANY_ONE_SIDED = 0.1
"""As a share of a factor's levels."""
_LARGE_SD = 1.0
"""In log odds or log counts. Below it, the normal population keeps each effect's posterior near normal."""
_CLEAR_SKEW = 0.25
_CLEAR_SHIFT = 0.05
"""In sds, and well above Monte Carlo error."""
_FEW_LEVELS = 30
_SMALL_GAP = 0.1
"""In posterior sds."""


def population_cause(comparison: Comparison, method: Graded) -> str:
    """Of the errors of a method that rests on a mode. Only the baseline takes the sds at their mode too."""
    found = comparison.group_findings
    if found is None or method.traits.rests_on != "mode":
        return ""
    causes = [_from_one_sided(comparison, found)]
    if method.traits.baseline:
        severity = method.grade.severity
        off = sorted((at for at in found.sds if severity[at] > 1), key=lambda at: -severity[at])
        causes += [_from_sd(comparison, found, at) for at in off]
    return next(filter(None, causes), "")


def effects_cause(comparison: Comparison, method: Graded) -> str:
    found = comparison.group_findings
    if found is None or method.traits.rests_on != "mode":
        return ""
    if not found.normal_effects:
        return _from_one_sided(comparison, found)
    at = max(found.sds, key=lambda at: found.sds[at].sd)
    low, high = map(number, comparison.reference.summary.interval[:, at])
    return (
        "Given the sds and any other hyperparameters, the effects are exactly normal, so the error is in how "
        f"it averages over those: the 95% interval of {shorten(comparison.names[at])} is {low} to {high}."
    )


def _from_sd(comparison: Comparison, found: GroupFindings, at: int) -> str:
    """Why the mode of a log sd is off its mean. A cause must account for a third of the shift or more."""
    true, name = found.sds[at], shorten(comparison.names[at])
    shift = (found.baseline_sds[at].mean - true.mean) / true.sd
    few = "only " if true.levels <= _FEW_LEVELS else ""
    levels = f"{few}{count(true.levels, 'level')} of {shorten(true.factor)}"
    if true.skewness < -_CLEAR_SKEW and 0 < shift / 3 < -true.skewness / 2:
        return (
            f"With {levels}, the logarithm of {name} has a long tail towards small sds (skewness "
            f"{fixed(true.skewness, 2)}), and this approximation makes it normal."
        )
    if true.mode_shift < min(shift / 3, -_CLEAR_SHIFT) and shift < 0:
        return (
            "It centres on the mode, where the coefficients fit best and so the groups look more alike. "
            f"With {levels}, that lowers the logarithm of {name} by {fixed(-true.mode_shift, 2)} of its sd."
        )
    return ""


def _from_one_sided(comparison: Comparison, found: GroupFindings) -> str:
    shown = [
        each
        for each in found.one_sided
        if each.count >= _MANY_ONE_SIDED * each.levels
        and each.sd >= _LARGE_SD
        and each.skewness > _CLEAR_SKEW
    ]
    if not shown:
        return ""
    worst = max(shown, key=lambda each: each.count)
    noun, alike = "count", "only zeros"
    if found.binary:
        noun, alike = "binary outcome", "the same outcome in every row"
    elif comparison.described["family"] in ORDERED_FAMILIES:
        noun, alike = "response", "only the lowest or only the highest response"
    rows = count(worst.observations, noun)
    return (
        f"A level of {shorten(worst.factor)} has a median of {rows} and the sd of the effects is large "
        f"({number(worst.sd, digits=2)}), so that {worst.count:,} of the {worst.levels:,} levels "
        f"({worst.count / worst.levels:.0%}) have {alike}. Their effects are skewed (median skewness "
        f"{fixed(worst.skewness, 2)}, away from zero), and this approximation takes each to be normal."
    )


def classical_name(found: GroupFindings) -> str:
    return "REML" if found.classical.restricted else "ML by Laplace"


def classical_line(comparison: Comparison, found: GroupFindings) -> str:
    """The coefficient and the sd that are furthest from a trusted reference."""
    classical, summary = found.classical, comparison.reference.summary
    start = f"The lme4-style estimate ({classical_name(found)}, no priors)"
    if classical.refusal:
        return f"{start} does not exist. {classical.refusal}"
    distances = np.abs(classical.gaps)
    parts = []
    for noun, places in (("coefficient", comparison.coefficients), ("sd", found.sds)):
        if not (known := [at for at in places if exists(distances[at])]):
            continue
        at = max(known, key=lambda at: distances[at])
        if distances[at] < _SMALL_GAP:
            parts.append(f"is within {_SMALL_GAP:g} posterior sd of the mean for every {noun}")
            continue
        theirs, ours = (
            number(value, summary.spread[at]) for value in (classical.estimate[at], summary.mean[at])
        )
        parts.append(
            f"puts {shorten(comparison.names[at])} at {theirs}, {fixed(distances[at], 2)} posterior sd from "
            f"the mean of {ours}"
        )
    if not parts:
        return f"{start} has no posterior means to stand beside."
    return " ".join(
        [f"{start} {', and '.join(parts)}.", *(sentence(note.message) for note in classical.notes)]
    )


def effect_rows(effects: EffectSet, each_end: int) -> tuple[list[str], list[list[str]]]:
    """The headings, and a row for each of the highest and the lowest levels, highest first."""
    size, shrinkage = len(effects.levels), effects.shrinkage
    chosen = [at for at in reversed(range(size)) if at < each_end or at >= size - each_end]
    headings = ["mean", "sd", *interval_ends(effects.level)] if effects.bayesian else ["estimate", "se"]
    rows = [
        [
            shorten(effects.levels[at]),
            f"{size - at:,}",
            *(number(value, effects.values[1, at]) for value in effects.values[: len(headings), at]),
            f"{shrinkage[at]:.0%}" if exists(shrinkage[at]) else MISSING,
        ]
        for at in chosen
    ]
    return ["level", "rank", *headings, "shrinkage"], rows


def which_levels(effects: EffectSet, each_end: int) -> str:
    size = len(effects.levels)
    if size <= 2 * each_end:
        return f"all {count(size, 'level')}"
    return f"the {each_end} highest and lowest of {count(size, 'level')}"
