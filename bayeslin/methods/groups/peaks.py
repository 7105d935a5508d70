"""Where the posterior of a grouped model peaks, and whether it may have mass elsewhere."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayeslin.core.fit import silent
from bayeslin.core.parameters import Linear, Parameters
from bayeslin.methods.exact import regression
from bayeslin.methods.groups.outliers import has_rival_modes
from bayeslin.methods.integration.runs import NEGLIGIBLE, Run, Runs, handed_over
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget
from bayeslin.targets.maps import RowMap
from bayeslin.terms.priors.normal import Normal

_CONFLICT = 2.5
"""A coefficient or an sd this many of its prior's scales from the prior's centre is at odds with it."""
_BELOW = np.arange(0, 30, 0.25)
_FAR = 5.0
"""In sds of the main mode: mass beyond this is out of a reference's sight."""


def rough_peaks(target: GroupedTarget, progress: Callable[[str], None] = silent) -> tuple[Array, ...]:
    """The peaks of h that matter, highest first, by the cheapest route. Every method starts from them."""
    return target.shared.get("peaks", lambda: _search(target, progress))


def _search(target: GroupedTarget, progress: Callable[[str], None]) -> tuple[Array, ...]:
    guess, *others = target.joint.guesses
    runs = _runs(target.joint.softened(), progress)
    if (first := runs.peak(guess)) is None:
        return (guess,)
    found = [first[0]]
    for start in (*others, *_larger(target, first[0]), *_smaller(target, runs, first[0])):
        other = runs.peak(start)
        if other and all(
            np.linalg.norm(other[1].root.whiten(run.hyper - other[0].hyper)) > 2 for run in found
        ):
            found.append(other[0])
    found.sort(key=lambda run: -run.log_evidence)
    return tuple(run.hyper for run in found if run.log_evidence > found[0].log_evidence - NEGLIGIBLE)


def _larger(target: GroupedTarget, peak: Run) -> list[Array]:
    """Effects with a large sd can take the place of a coefficient that its prior will not let go."""
    latent = peak.solution.q.mean[: target.coefficients]
    priors = target.prior.given(peak.hyper).factors
    if any(np.abs(group.map.apply(latent)).max() > _CONFLICT for group in priors):
        return [peak.hyper + 4 * axes for axes in _scales(target)]
    return []


def _smaller(target: GroupedTarget, runs: Runs, peak: Run) -> Iterator[Array]:
    """An sd far above its prior's scale may also stay at that scale, and leave its variance to another."""
    for block in _scales(target):
        for axis in np.flatnonzero(block).tolist():
            level = _prior_peak(target, peak, axis)
            if peak.hyper[axis] - level < np.log(_CONFLICT):
                continue
            starts = _lowered(peak.hyper, axis, level, runs.target.rivals)
            tried = [run for start in starts if (run := runs.at(start, peak))]
            if tried:
                yield max(tried, key=lambda run: run.log_evidence).hyper


def _lowered(hyper: Array, axis: int, level: float, rivals: tuple[int, ...]) -> list[Array]:
    """h with one log sd at `level`: alone, and with each rival taking over its variance."""
    alone = np.where(np.arange(len(hyper)) == axis, level, hyper)
    taken = [handed_over(hyper, axis, other, level) for other in rivals if other != axis]
    # The prior held the sd down, so there may be more variance to take over than it shows.
    return [alone, *taken, *(start + more * (start > alone) for start in taken for more in (0.5, 1, 2, 3))]


def _prior_peak(target: GroupedTarget, peak: Run, axis: int) -> float:
    """Where the prior of one log sd is highest, at or below its value at the peak."""
    points = np.tile(np.append(peak.solution.q.mean[: target.coefficients], peak.hyper), (len(_BELOW), 1))
    points[:, target.coefficients + axis] -= _BELOW
    with np.errstate(all="ignore"):
        heights = target.prior.log_density(points)
    # Rounding must not tilt a prior that is flat in the log.
    return float(peak.hyper[axis] - _BELOW[np.nanargmax(heights - 1e-6 * _BELOW)])


def _runs(joint: LatentTarget, progress: Callable[[str], None]) -> Runs:
    return Runs(joint, regression if joint.gaussian else at_mode, progress)


def _scales(target: GroupedTarget) -> list[Array]:
    """Directions in h: all of one grouping's sds, and the noise."""
    axes = np.arange(target.prior.hyper_size)
    starts = [(group.covariance.start, group.place.size) for group in target.groups]
    if (sigma := target.likelihood.axis_of("sigma")) is not None:
        starts.append((sigma, 1))
    return [(axes >= start) & (axes < start + size) for start, size in starts]


def doubts(target: GroupedTarget, progress: Callable[[str], None] = silent) -> tuple[str, ...]:
    """With group effects no reference weights separate modes, so any sign of them is a doubt."""
    if not target.joint.structured:
        best, *others = rough_peaks(target)
        if len(others) > 0 or target.shared.get("rivals", partial(has_rival_modes, target, best, progress)):
            return ("the posterior has separate modes, which take different rows for outliers",)
    if len(rough_peaks(target)) > 1:
        return ("a coefficient's or an sd's prior is at odds with the data, which makes separate modes",)
    if target.prior.heavy_tailed and _torn(target, progress):
        return ("heavy-tailed priors give the posterior modes or shoulders far from its bulk",)
    return ()


def _torn(target: GroupedTarget, progress: Callable[[str], None]) -> bool:
    """Search the coefficients alone, under a Gaussian for the data, at the sds that suit either extreme."""
    centres = []
    for widen in (0.3, 300.0):
        peak = _runs(target.joint.softened(widen), progress).peak(rough_peaks(target)[0])
        if peak is None:
            return True
        coverage = Coverage(_coefficients_alone(target, peak[0]))
        if len(coverage.modes) != 1:
            return True
        (mode,) = coverage.modes
        for part in coverage.shoulders:
            if (np.diag(part.cov) + (part.mean - mode.mean) ** 2 > _FAR**2 * np.diag(mode.cov)).any():
                return True
        centres.append(mode)
    return bool(
        min(np.linalg.norm(mode.root.whiten(centres[0].mean - centres[1].mean)) for mode in centres) > 2
    )


def _coefficients_alone(target: GroupedTarget, peak: Run) -> LatentTarget:
    size = target.coefficients
    data: Gaussian = at_mode(target.joint.given(peak.hyper).softened(1e4), None).q.on_axes(np.arange(size))
    rows = data.root.whiten(np.eye(size)).T
    likelihood = Factors(Normal(), RowMap(rows, Coordinates(size), -rows @ data.mean), np.ones(size))
    prior = target.prior.given(peak.hyper)
    others = tuple(group for group in prior.factors if not group.term.gaussian)
    parameters = Parameters().plus(
        "w", prior.parameters.names, size, Linear(Coordinates(size).matrix), "coefficient"
    )
    return replace(prior, factors=(likelihood, *others), parameters=parameters)
