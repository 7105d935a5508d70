"""Proposals for mass that one approximation cannot see, and whose absence k-hat would not show."""

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.importance.neck import down_the_neck
from bayeslin.methods.importance.proposals import Blend, Student
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import as_latent

_TUNED_WEIGHT = 9.0
"""Of all the modes and shoulders together. Each other guard has 1."""
_PILOT = 4000
_MOST_NECKS = 3
_EVEN = 0.15
"""The part of the weight that is spread evenly, so that a pilot's bad luck silences no proposal."""


def guards_for(target: Target, coverage: Coverage, rng: np.random.Generator) -> list[tuple[Student, float]]:
    """Each with its weight among the others."""
    guards = []
    if target.heavy_priors(np.zeros(target.dimension)) is not None:
        # All the priors widened at once, for mass that needs several coefficients to be large.
        wider = [target.softened(widen) for widen in (2.0, 6.0, 30.0)]
        guards += [(Student(as_gaussian(best_posterior(each), each), 4.0), 1.0) for each in wider]
    if not coverage.modes or (coverage.plain and target.structured and coverage.search.contest is None):
        return guards
    df = 4 + target.dimension / 2
    latent = as_latent(target)
    necks: list[Gaussian] = []
    if latent is not None and not latent.structured and latent.hyper_size > 1:
        with np.errstate(all="ignore"):
            necks = [part for mode in coverage.modes[:_MOST_NECKS] for part in down_the_neck(target, mode)]
    if coverage.plain and not necks:
        # The wide search may have found this mode far from where the approximations start.
        return [*guards, (Student(coverage.modes[0], df), 1.0), (Student(coverage.modes[0], 1.0), 0.3)]
    parts = [Student(mode, df) for mode in coverage.modes]
    parts += [Student(shoulder, df) for shoulder in (*coverage.shoulders, *necks)]
    parts += [Student(mode, 1.0) for mode in coverage.modes[:4]]
    shares = np.full(len(parts), 1 / len(parts))
    for _ in range(2):
        shares = _retuned(target, Blend(tuple(parts), shares), rng)
    return guards + list(zip(parts, _TUNED_WEIGHT * shares, strict=True))


def _retuned(target: Target, blend: Blend[Student], rng: np.random.Generator) -> Array:
    """Shares that follow the mass, and also the squares on which the sds rest: a far mode gets many draws."""
    points = blend.draw(rng, _PILOT)
    logs = np.array([part.log_density(points) for part in blend.parts]) + np.log(blend.shares)[:, None]
    weights = softmax(target.log_density(points) - logsumexp(logs, axis=0))
    with np.errstate(all="ignore"):
        squares = np.square(points - weights @ points)
        needs = weights * np.hypot(1, (squares / (weights @ squares)).max(axis=1) / 2)
    if not np.isfinite(needs).all():
        return blend.shares
    shares = softmax(logs, axis=0) @ needs
    return (1 - _EVEN) * shares / shares.sum() + _EVEN / len(shares)
