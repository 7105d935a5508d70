"""Expectation propagation (Bishop, section 10.7), with all sites updated at once.

Each non-Gaussian factor t(a) has a site exp(νa − τa²/2) standing in for it. Take the site out of q
to get its cavity; put the true factor in; match the mean and variance; repeat to the fixed point.
Any hyperparameters are integrated out by EP's own evidence.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.progress import Meter, current_progress
from bayeslin.core.target import Target
from bayeslin.methods.exact import regression
from bayeslin.methods.integration import Solution, integrate
from bayeslin.methods.modes.heaviest import from_heaviest_mode
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.factors import Factors
from bayeslin.targets.latent import LatentTarget, as_latent

_TOLERANCE = 1e-6
_MOST_SWEEPS = 500
_LEAST_DAMPING = 1e-4
_MOST_CAREFUL_SWEEPS = 60
_CAREFUL_DAMPING = 0.7
_MEMORY = 6
_NEARLY = 0.1

Sites = list[Array]
"""For each group of factors, (τ, ν)."""


def ep(target: Target) -> Fit:
    latent = as_latent(target)
    if latent is None:
        raise NotApplicable(
            "EP here needs each factor to depend on one linear predictor, and this model's do not"
        )
    # A Gaussian factor needs no site. If all are Gaussian, the fixed point is the posterior itself.
    inner = regression if latent.gaussian else propagate
    return from_heaviest_mode("ep", lambda each: integrate(each, inner), latent)


def propagate(
    target: LatentTarget, near: Solution | None, tolerance: float = _TOLERANCE, parts: int = 1
) -> Solution:
    """q's log volume is a sum over so many nearly separate `parts`, and need only settle for each."""
    sites, start = (near.state, near.q.mean) if near else _first_sites(target)
    q = _combine(target, sites, start)
    if not target.structured:
        return _propagate_with_care(target, sites, q, tolerance)
    damping = 1.0
    last_change = np.inf
    last_mismatch = None
    meter = _meter()
    for sweep in range(1, _MOST_SWEEPS + 1):
        updates = _match_all(target, sites, q)
        log_evidence = _log_evidence(target, q, updates)
        mismatch = np.concatenate([update.mismatch for update in updates])
        if last_mismatch is not None:
            # The share of the last mismatch that is left: negative if the step overshot.
            left = mismatch @ last_mismatch / max(last_mismatch @ last_mismatch, 1e-300)
            damping = float(np.clip(damping / max(1 - left, 0.6), 0.02, 1.0))
        while True:
            moved = [old + damping * (update.site - old) for old, update in zip(sites, updates, strict=True)]
            try:
                after = _combine(target, moved, q.mean)
                break
            except NotPositiveDefinite:
                damping /= 2
                if damping < _LEAST_DAMPING:
                    return Solution(q, log_evidence, False, sweep, sites)
        shift = (
            np.linalg.norm(q.root.whiten(after.mean - q.mean)) + abs(after.log_volume - q.log_volume) / parts
        )
        change = max(shift / damping, np.abs(mismatch).max(initial=0))
        # A change that is this small and has stopped falling is the quadrature's own error.
        # One that falls quickly leaves less than the tolerance to come.
        falling = change < 10 * tolerance and 3 * change**2 < tolerance * last_change < np.inf
        if change < tolerance or falling or last_change <= change < 30 * _TOLERANCE:
            return Solution(after, log_evidence, bool(np.isfinite(log_evidence)), sweep, moved)
        q, sites = after, moved
        last_change, last_mismatch = change, mismatch
        meter.converge(change, tolerance)
        meter.advance()
    return Solution(q, log_evidence, False, _MOST_SWEEPS, sites)


def _propagate_with_care(target: LatentTarget, sites: Sites, q: Gaussian, tolerance: float) -> Solution:
    """For a likelihood that is not log-concave, whose outliers have sites of negative precision.

    Plain updates then swing from side to side, so each step is Anderson's blend of the last few, damped.
    A step that leaves q or a cavity improper is taken back and shortened, as by Jylänki and others (2011).
    """
    ends = np.cumsum([site.shape[1] for site in sites])[:-1]
    updates = _match_all(target, sites, q)
    # In these units a site's change is about the change that it makes in q.
    centres = np.concatenate([group.map.apply(q.mean) for group in target.factors])
    sds = np.sqrt(np.concatenate([group.map.variances(q.root) for group in target.factors]))
    past: list[tuple[Array, Array, Array]] = []
    meter = _meter()
    for sweep in range(1, _MOST_CAREFUL_SWEEPS + 1):
        log_evidence = _log_evidence(target, q, updates)
        mismatch = max(np.abs(update.mismatch).max(initial=0) for update in updates)
        if mismatch < max(tolerance, 30 * _TOLERANCE):
            return Solution(q, log_evidence, bool(np.isfinite(log_evidence)), sweep, sites)
        if sweep > _MOST_CAREFUL_SWEEPS / 3 and mismatch > _NEARLY:
            break
        meter.converge(mismatch, max(tolerance, 30 * _TOLERANCE))
        meter.advance()
        here = np.hstack(sites)
        step = np.hstack([update.site for update in updates]) - here
        residual = np.concatenate([step[0] * sds**2, (step[1] - step[0] * centres) * sds])
        past = [*past[-_MEMORY:], (here, step, residual)]
        # Last of all, the negative sites that make a cavity improper are weakened.
        weakened = np.where(here[0] < 0, [here[0] / 2, here[1] - here[0] * centres / 2], here)
        for trial in (_blend(past), here + step / 2, here + step / 8, weakened):
            moved = np.split(trial, ends, axis=1)
            with suppress(NotPositiveDefinite):
                after = _combine(target, moved, q.mean)
                after_updates = _match_all(target, moved, after)
                if np.isfinite(_log_evidence(target, after, after_updates)):
                    break
            past = past[-1:]
        else:
            break
        sites, q, updates = moved, after, after_updates
    # Far from a fixed point, the formula for the evidence can give any number.
    return Solution(q, log_evidence if mismatch < _NEARLY else np.nan, False, sweep, sites)


def _meter() -> Meter:
    return Meter(current_progress(), "Matching moments", None, "sweeps")


def _blend(past: list[tuple[Array, Array, Array]]) -> Array:
    """The mix of the past sites whose residual is least, moved on by a damped step."""
    places, steps, residuals = map(np.array, zip(*past, strict=True))
    shares = np.linalg.lstsq((residuals[-1] - residuals[:-1]).T, residuals[-1], rcond=1e-6)[0]
    return np.tensordot(np.append(shares, 1 - shares.sum()), places + _CAREFUL_DAMPING * steps, 1)


def _match_all(target: LatentTarget, sites: Sites, q: Gaussian) -> list["_Update"]:
    return [_match(group, site, q) for group, site in zip(target.factors, sites, strict=True)]


def _log_evidence(target: LatentTarget, q: Gaussian, updates: list["_Update"]) -> float:
    return target.constant + q.log_volume + sum(update.log_evidence for update in updates)


def _first_sites(target: LatentTarget) -> tuple[Sites, Array]:
    """Each likelihood's expansion at a rough mode, and a Gaussian for each prior."""
    mode = target.rough_mode()
    sites = []
    for group in target.softened().factors:
        a = group.map.apply(mode)
        precision = group.term.scoring_precision(a)
        sites.append(np.array([precision, group.term.first_derivative(a) + precision * a]))
    return sites, mode


def _combine(target: LatentTarget, sites: Sites, near: Array) -> Gaussian:
    return target.combine([site[0] for site in sites], [site[1] for site in sites], near)


@dataclass(frozen=True, eq=False)
class _Update:
    site: Array
    log_evidence: float
    """These factors' share of it."""
    mismatch: Array
    """Between q's moments and those with the true factors in."""


def _match(group: Factors, site: Array, q: Gaussian) -> _Update:
    mean = group.map.apply(q.mean)
    if group.term.gaussian:
        return _Update(site, float(group.term.log(mean) @ group.counts), np.empty(0))
    variance = group.map.variances(q.root)
    # A row of zeros has no variance, and no say in q. Any small variance gives its share of the evidence.
    variance[variance == 0] = 1e-8
    tau, nu = site
    # A count of c is c identical sites, of which the cavity lacks one. A count below 1 is a power.
    power = np.minimum(group.counts, 1)
    remaining = 1 - power * tau * variance
    proper = remaining > -1e-8
    cavity_variance = variance / np.where(proper, np.maximum(remaining, 1e-10), 1)
    slope = np.where(proper & (remaining > 1e-10), power * (tau * mean - nu), 0)
    cavity_mean = mean + cavity_variance * slope
    log_mass, new_mean, new_variance = group.term.tilted(cavity_mean, cavity_variance, power)
    new_tau = (1 / new_variance - 1 / cavity_variance) / power
    new_nu = new_tau * new_mean + (new_mean - cavity_mean) / cavity_variance / power
    shares = log_mass + np.log(cavity_variance / variance) / 2 + cavity_variance * slope**2 / 2
    mismatch = np.array([(new_mean - mean) / np.sqrt(variance), np.log(new_variance / variance)])
    # A site whose cavity is improper waits. If one still does at the end, there is no fixed point.
    log_share = float(shares @ (group.counts / power)) if proper.all() else np.nan
    return _Update(
        np.where(proper, [new_tau, new_nu], site), log_share, np.where(proper, mismatch, 0).ravel()
    )
