"""Expectation propagation (Bishop, section 10.7), with all sites updated at once.

Each non-Gaussian factor t(a) has a site exp(νa − τa²/2) standing in for it. Take the site out of q
to get its cavity; put the true factor in; match the mean and variance; repeat to the fixed point.
With unknown noise this is done for each σ on a grid, and σ is integrated out by EP's own evidence.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.target import Target
from bayeslin.methods.exact import exact
from bayeslin.methods.vb import vb
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.newton import maximise
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import NoiseMixture, Stepwise
from bayeslin.posteriors.tabulated import NoiseDensity
from bayeslin.targets.factors import Factors, FactorTarget
from bayeslin.targets.latent import NoiseTarget

_TOLERANCE = 1e-6
_MOST_SWEEPS = 500


@dataclass(frozen=True, eq=False)
class _Run:
    q: Gaussian
    sites: list[Array]
    """For each group of factors, (τ, ν)."""
    log_evidence: float
    converged: bool
    sweeps: int


def ep(target: Target) -> Fit:
    if not isinstance(target, FactorTarget | NoiseTarget):
        raise NotApplicable(
            "EP here needs each factor to depend on one linear predictor, and this model's do not"
        )
    if all(group.gaussian for group in target.factors):
        # No factor needs a site, so EP's fixed point is the posterior itself.
        return replace(exact(target), iterations=0)
    if isinstance(target, NoiseTarget):
        return _over_noise(target)
    run = _afresh(target)
    return Fit(run.q, run.log_evidence, converged=run.converged, iterations=run.sweeps)


def _afresh(target: FactorTarget) -> _Run:
    """Start from each likelihood's expansion at a rough mode, and a Gaussian for each prior."""
    softened = target.softened()
    mode, sites = maximise(softened.expand, softened.starts()[0], 1e-2).point, []
    for group in softened.factors:
        a = group.map.apply(mode)
        _, first, second = group.term.derivatives(a)
        sites.append(np.array([-second, first - second * a]))
    return _propagate(target, sites, mode)


def _propagate(target: FactorTarget, sites: list[Array], near: Array) -> _Run:
    q, damping, previous, before = _combine(target, sites, near), 1.0, np.inf, None
    for sweep in range(1, _MOST_SWEEPS + 1):
        updates = [_match(group, site, q) for group, site in zip(target.factors, sites, strict=True)]
        log_evidence = target.constant + q.log_volume + sum(update[1] for update in updates)
        mismatch = np.concatenate([update[2] for update in updates])
        if before is not None:
            # The share of the last mismatch that is left: negative if the step overshot.
            left = mismatch @ before / max(before @ before, 1e-300)
            damping = float(np.clip(damping / max(1 - left, 0.6), 0.02, 1.0))
        while True:
            moved = [site + damping * (update[0] - site) for site, update in zip(sites, updates, strict=True)]
            try:
                after = _combine(target, moved, q.mean)
                break
            except NotPositiveDefinite:
                damping /= 2
                if damping < 1e-4:
                    return _Run(q, sites, log_evidence, False, sweep)
        shift = np.linalg.norm(q.scale.whiten(after.mean - q.mean)) + abs(after.log_volume - q.log_volume)
        change = max(shift / damping, np.abs(mismatch).max(initial=0))
        # A change that is this small and has stopped falling is the quadrature's own error.
        if change < _TOLERANCE or previous <= change < 30 * _TOLERANCE:
            return _Run(after, moved, log_evidence, bool(np.isfinite(log_evidence)), sweep)
        q, sites, previous, before = after, moved, change, mismatch
    return _Run(q, sites, log_evidence, False, _MOST_SWEEPS)


def _combine(target: FactorTarget, sites: list[Array], near: Array) -> Gaussian:
    return target.combine([site[0] for site in sites], [site[1] for site in sites], near)


def _match(group: Factors, site: Array, q: Gaussian) -> tuple[Array, float, Array]:
    """The new sites, this group's share of the log evidence, and the mismatches of moments."""
    if group.gaussian:
        return site, float(group.term.log(group.map.apply(q.mean)) @ group.counts), np.empty(0)
    mean, variance = group.marginals(q)
    # A count of c is c identical sites, of which the cavity lacks one. A count below 1 is a power.
    power = np.minimum(group.counts, 1)
    remaining = 1 - power * site[0] * variance
    proper = remaining > -1e-8
    cavity_variance = variance / np.where(proper, np.maximum(remaining, 1e-10), 1)
    pull = np.where(proper & (remaining > 1e-10), power * (site[0] * mean - site[1]), 0)
    cavity_mean = mean + cavity_variance * pull
    log_mass, new_mean, new_variance = group.term.tilted(cavity_mean, cavity_variance, power)
    precision = (1 / new_variance - 1 / cavity_variance) / power
    shift = precision * new_mean + (new_mean - cavity_mean) / cavity_variance / power
    shares = log_mass + np.log(cavity_variance / variance) / 2 + cavity_variance * pull**2 / 2
    mismatch = np.array([(new_mean - mean) / np.sqrt(variance), np.log(new_variance / variance)])
    # A site whose cavity is improper waits. If one still does at the end, there is no fixed point.
    log_share = float(shares @ (group.counts / power)) if proper.all() else np.nan
    return np.where(proper, [precision, shift], site), log_share, np.where(proper, mismatch, 0).ravel()


def _over_noise(target: NoiseTarget) -> Fit:
    from scipy.interpolate import CubicSpline

    rough = vb(target).posterior
    assert isinstance(rough, NoiseMixture)
    low, centre, high = rough.noise.quantile(np.array([0.16, 0.5, 0.84]))
    runs = {centre: _afresh(target.given(centre))}
    for direction in (-1, 1):
        s, run, step = centre, runs[centre], direction * 0.35 * (high - low) / 2
        for _ in range(80):
            fall = max(each.log_evidence for each in runs.values()) - run.log_evidence
            if not fall < 14 or abs(s - centre) > 15:
                break
            step *= 1.5 if fall > 4 else 1.03
            s += step
            try:
                run = _propagate(target.given(s), run.sites, run.q.mean)
            except NotPositiveDefinite:
                run = _afresh(target.given(s))
            runs[s] = run
    grid = np.array(sorted(s for s, run in runs.items() if np.isfinite(run.log_evidence)))
    if len(grid) < 4:
        raise ComputationError("EP found no fixed point with proper cavities. Use importance or nuts.")
    spline = CubicSpline(grid, [runs[s].log_evidence for s in grid])

    def log_density(s: Array) -> Array:
        """Beyond the grid the tails fall in straight lines."""
        inside = np.clip(s, grid[0], grid[-1])
        return spline(inside) - np.maximum(np.abs(spline(inside, 1)), 0.5) * np.abs(s - inside)

    noise, log_evidence = NoiseDensity.tabulate(log_density, centre, float(target.tails[-1]))
    posterior = NoiseMixture(noise, Stepwise(grid, tuple(runs[s].q for s in grid)))
    converged = all(run.converged or run.log_evidence < spline(grid).max() - 8 for run in runs.values())
    return Fit(
        posterior,
        log_evidence,
        converged=converged,
        has_true_tails=True,
        iterations=sum(run.sweeps for run in runs.values()),
    )
