"""Chains can agree with each other and still give a mode or a shoulder the wrong weight.

Importance sampling from a blend of them all weights each by its mass, so it can tell.
"""

from dataclasses import replace

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.summary import Summary
from bayeslin.core.target import Target
from bayeslin.methods.importance.sampler import importance
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.posteriors.draws import Draws

_STATISTICS = ("mean", "sd", "2.5% point", "97.5% point")
_HARMLESS = np.array([0.05, 0.05, 0.125, 0.125])
"""In sds, for each statistic: half of what `good` allows."""
_STANDARD_ERRORS = 3.5
_USE_IMPORTANCE = "Run check, or fit with --method importance: it weights every part by its mass."


def second_opinion(
    target: Target, coverage: Coverage, chains: Draws, mixed: bool, settings: Settings
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Doubts about the chains, and diagnostics to add. `mixed` says that their own diagnostics passed."""
    if coverage.plain or coverage.doubts:
        return (), {}
    settings.progress("Weighing the posterior's modes and shoulders")
    weighed = importance(target, replace(settings, ess=min(settings.ess, 10_000)), coverage)
    if not weighed.converged:
        unchecked = f"the weights of the posterior's {len(coverage.modes)} modes could not be checked"
        return (unchecked,) if coverage.split else (), {}
    rng = settings.rng("second opinion")
    ours = chains.summarise(target.parameters, rng).within(target.tails)
    theirs = weighed.posterior.summarise(target.parameters, rng).within(target.tails)
    doubts = _disagreement(ours, theirs, target.parameters.names)
    return doubts, {"remedy": _USE_IMPORTANCE} if doubts or not mixed else {}


def _disagreement(ours: Summary, theirs: Summary, names: tuple[str, ...]) -> tuple[str, ...]:
    harmless = _HARMLESS[:, None] * theirs.spread
    # Chains that seldom visit a far mode have so wide an error that it would excuse any gap.
    # In a mean or an sd it may excuse no more than `good` allows.
    excused = _STANDARD_ERRORS * ours.errors
    excused[:2] = np.minimum(excused[:2], 2 * harmless[:2])
    noise = np.hypot(excused, _STANDARD_ERRORS * theirs.errors)
    with np.errstate(all="ignore"):
        gaps = np.abs(ours.values - theirs.values) / np.maximum(harmless, noise)
    gaps = np.where(theirs.spread > 0, np.nan_to_num(gaps), 0)
    if gaps.max() <= 1:
        return ()
    # A mean or an sd is the plainer sign, if one of them is off.
    gaps = gaps[:2] if gaps[:2].max() > 1 else gaps
    worst = np.unravel_index(gaps.argmax(), gaps.shape)
    return (
        f"it missed or misweighted part of the posterior (the {_STATISTICS[worst[0]]} of {names[worst[1]]} "
        f"is {ours.values[worst]:.3g}, but {theirs.values[worst]:.3g} by importance sampling)",
    )
