"""Expectation propagation (Bishop, section 10.7), with all sites updated at once.

Each non-Gaussian factor t(a) has a site exp(νa − τa²/2) standing in for it. Take the site out of q
to get its cavity; put the true factor in; match the mean and variance; repeat to the fixed point.
Any hyperparameters are integrated out by EP's own evidence.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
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
    return from_heaviest_mode(lambda each: integrate(each, inner), latent)


def propagate(target: LatentTarget, near: Solution | None, tolerance: float = _TOLERANCE) -> Solution:
    sites, start = (near.state, near.q.mean) if near else _first_sites(target)
    q = _combine(target, sites, start)
    damping = 1.0
    last_change = np.inf
    last_mismatch = None
    for sweep in range(1, _MOST_SWEEPS + 1):
        updates = [_match(group, site, q) for group, site in zip(target.factors, sites, strict=True)]
        log_evidence = target.constant + q.log_volume + sum(update.log_evidence for update in updates)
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
        shift = np.linalg.norm(q.root.whiten(after.mean - q.mean)) + abs(after.log_volume - q.log_volume)
        change = max(shift / damping, np.abs(mismatch).max(initial=0))
        # A change that is this small and has stopped falling is the quadrature's own error.
        if change < tolerance or last_change <= change < 30 * _TOLERANCE:
            return Solution(after, log_evidence, bool(np.isfinite(log_evidence)), sweep, moved)
        q, sites = after, moved
        last_change, last_mismatch = change, mismatch
    return Solution(q, log_evidence, False, _MOST_SWEEPS, sites)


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
