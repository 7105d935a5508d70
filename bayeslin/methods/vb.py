"""Variational Bayes by quadratic bounds (Bishop, sections 10.3 and 10.6).

Each term is replaced by a Gaussian below it that touches at a = ±ξ: for the logistic likelihood,
that of Jaakkola and Jordan. The Gaussian posterior and ξ² = E a² are then updated in turn. With
unknown noise the posterior is taken to factorise, q(w) q(σ). The evidence is a lower bound.
"""

from collections.abc import Sequence

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.fixed_point import ascend
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import NoiseMixture, Stepwise
from bayeslin.posteriors.tabulated import NoiseDensity
from bayeslin.targets.factors import Factors, FactorTarget
from bayeslin.targets.latent import NoiseTarget
from bayeslin.terms.priors.table import NOISE_PRIORS

_Step = tuple[Array, float, tuple[Posterior, float]]


def vb(target: Target) -> Fit:
    if not isinstance(target, FactorTarget | NoiseTarget) or any(
        g.term.slope is None for g in target.factors
    ):
        raise NotApplicable("this likelihood has no quadratic bound; gaussian-vb needs none")
    fits = [_from(target, start) for start in target.starts()]
    return max(fits, key=lambda fit: fit.log_evidence or -np.inf)


def _from(target: FactorTarget | NoiseTarget, start: Array) -> Fit:
    if isinstance(target, NoiseTarget):
        u, state = start[:-1], np.append(_touching(target.given(start[-1]).factors, start[:-1]), start[-1])
        result = ascend(lambda state: _step_with_noise(target, state, u), state, 1e-8)
    else:
        result = ascend(lambda state: _step(target, state, start), _touching(target.factors, start), 1e-8)
    (posterior, bound), converged, iterations = result
    return Fit(posterior, bound, "bound", converged=converged, iterations=iterations)


def _touching(factors: Sequence[Factors], u: Array) -> Array:
    """The state of the iteration is log ξ, for every factor in turn."""
    return np.log(np.concatenate([np.hypot(group.map.apply(u), 1) for group in factors]))


def _update(target: FactorTarget, log_xi: Array, near: Array) -> tuple[Gaussian, list[Array], float]:
    """The Gaussian for these ξ; the best ξ for that Gaussian; and the bound at both."""
    groups = target.factors
    xis = np.split(np.exp(log_xi), np.cumsum([len(group.counts) for group in groups])[:-1])
    precisions = [group.term.bound_precision(xi) for group, xi in zip(groups, xis, strict=True)]
    q = target.combine(precisions, [group.term.slope for group in groups], near)
    bound, xis = target.constant + q.entropy, []
    for group in groups:
        mean, variance = group.marginals(q)
        xi = np.sqrt(mean**2 + variance + 1e-300)
        bound += group.counts @ (group.term.log(xi) + group.term.slope * (mean - xi))
        xis.append(xi)
    return q, xis, float(bound)


def _state(factors: Sequence[Factors], xis: Sequence[Array]) -> Array:
    # A Gaussian factor's bound does not depend on ξ, so it has no state.
    return np.concatenate([0 * xi if g.gaussian else np.log(xi) for g, xi in zip(factors, xis, strict=True)])


def _step(target: FactorTarget, state: Array, near: Array) -> _Step:
    q, xis, bound = _update(target, state, near)
    return _state(target.factors, xis), bound, (q, bound)


def _step_with_noise(target: NoiseTarget, state: Array, near: Array) -> _Step:
    """q(w) sees σ only through E σ⁻² = exp(−2 s); q(σ) sees w only through an expected sum of squares."""
    s = float(state[-1])
    given = target.given(s)
    q, xis, bound = _update(given, state[:-1], near)
    pairs = list(zip(given.factors, xis, strict=True))[len(target.fixed) :]
    squares = sum(group.term.bound_precision(xi) @ xi**2 for group, xi in pairs)
    if not np.isfinite(squares):
        raise OverflowError

    def log_density(t: Array) -> Array:
        return target.noise_part(t)[0] - squares * np.exp(2 * (s - t)) / 2

    tail = target.power + NOISE_PRIORS[target.noise_prior.kind].upper(*target.noise_prior.arguments)
    noise, log_total = NoiseDensity.tabulate(log_density, s + np.log(squares / target.power) / 2, tail)
    bound += log_total - given.constant + squares / 2
    posterior = NoiseMixture(noise, Stepwise(np.array([s]), (q,)))
    return np.append(_state(given.factors, xis), -np.log(noise.average(-2)) / 2), bound, (posterior, bound)
