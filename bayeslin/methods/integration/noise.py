"""The short cut when every factor is Gaussian, and the one hyperparameter is the noise σ.

One run at σ₀ then gives u | σ for every σ. If all the factors scale with σ, and σ² is inverse gamma,
σ integrates out in closed form. Otherwise it is integrated by quadrature.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from bayeslin.core.fit import Fit
from bayeslin.methods.integration.runs import Runs
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, NormalInverseGamma
from bayeslin.posteriors.spectral import Spectral
from bayeslin.posteriors.tabulated import Tabulated
from bayeslin.targets.factors import Factors

_NO_SHARE = 1e-26
"""A share of the precision that is only rounding."""
_NO_MISFIT = 1e-22


def over_noise(runs: Runs) -> Fit:
    target = runs.target
    start = np.mean(target.guesses, axis=0)
    s0 = float(start[0])
    solution = runs.inner(target.given(start), None)
    fixed = [group for group in target.factors if group.fixed]
    scaled = [group.given(start) for group in target.factors if group.scaled]
    conditional, misfit = _diagonalise(solution.q, s0, fixed, scaled)

    def log_marginal(s: Array) -> Array:
        """ln ∫ p(u, s) du, as a change from its value at σ₀."""
        hyper = s[:, None]
        ratio = np.exp(2 * (s0 - s))
        squares = (ratio - 1) * misfit + _conflict(conditional, ratio[:, None])
        change = target.log_constant(hyper) - target.log_constant(start) - squares / 2
        return solution.log_evidence + change + conditional.log_volume(hyper) - solution.q.log_volume

    marginal, log_evidence = Tabulated.tabulate(log_marginal, s0, float(np.ravel(target.tails)[-1]))
    inverse_gamma = target.hyperpriors[0].inverse_gamma
    if fixed or inverse_gamma is None:
        return Fit(Mixture(marginal, conditional), log_evidence)
    shape = inverse_gamma[0] + (target.noise_power - target.latent_size) / 2
    rate = inverse_gamma[1] + misfit * np.exp(2 * s0) / 2
    # The evidence is the joint density of the data and s₀, over the posterior density of s₀.
    log_posterior = np.log(2) + shape * (np.log(rate) - 2 * s0) - gammaln(shape) - rate * np.exp(-2 * s0)
    posterior = NormalInverseGamma(marginal, conditional, float(shape), float(rate))
    return Fit(posterior, solution.log_evidence - log_posterior)


def _conflict(conditional: Spectral, ratio: Array) -> Array:
    """The change in the sum of squares that comes from the two kinds of factor disagreeing about u."""
    both = conditional.gradient != 0
    fixed, scaled, gradient = conditional.fixed[both], conditional.scaled[both], conditional.gradient[both]
    return (gradient**2 / scaled * (ratio - 1) / (fixed + ratio * scaled)).sum(axis=1)


def _diagonalise(
    q: Gaussian, log_noise: float, fixed: Sequence[Factors], scaled: Sequence[Factors]
) -> tuple[Spectral, float]:
    """Directions in which both kinds of factor are diagonal, and the scaled ones' least sum of squares."""
    span, rest_scaled = _span(q, fixed, scaled)
    steps = q.root.apply(span.T)
    fixed_at, fixed_rows = _whitened(fixed, q.mean, steps)
    scaled_at, scaled_rows = _whitened(scaled, q.mean, steps)
    rotation = np.eye(len(steps))
    if fixed:
        rotation = np.linalg.svd(fixed_rows, full_matrices=fixed_rows.shape[1] < len(steps))[0]
    fixed_rows = rotation.T @ fixed_rows
    scaled_rows = rotation.T @ scaled_rows
    shares = np.array([np.square(rows).sum(axis=1) for rows in (fixed_rows, scaled_rows)])
    shares[shares < _NO_SHARE] = 0
    # At the mean the two kinds' gradients cancel. That of the kind with the smaller share is more accurate.
    gradient = np.where(shares[0] < shares[1], -fixed_rows @ fixed_at, scaled_rows @ scaled_at)
    gradient[~shares.all(axis=0)] = 0
    residuals = scaled_at - (gradient / np.where(gradient != 0, shares[1], 1)) @ scaled_rows
    misfit = float(residuals @ residuals)
    if misfit <= _NO_MISFIT * (1 + scaled_at @ scaled_at):
        misfit = 0.0
    return Spectral(q, log_noise, span @ rotation, shares[0], shares[1], gradient, rest_scaled), misfit


def _span(q: Gaussian, fixed: Sequence[Factors], scaled: Sequence[Factors]) -> tuple[Array, bool]:
    """Whitened directions outside which only the commoner kind of prior acts; and whether that is scaled.

    They are all the directions, unless the problem has far more columns than rows.
    """
    fixed_count, scaled_count = (sum(len(g.counts) for g in kind if g.is_prior) for kind in (fixed, scaled))
    rest_scaled = scaled_count > fixed_count
    span = getattr(q.root, "span", None)
    if span is None:
        return np.eye(len(q.mean)), rest_scaled
    rarer = [group for group in (fixed if rest_scaled else scaled) if group.is_prior]
    if rarer:
        rows = np.vstack([group.map.transpose(np.eye(len(group.counts))) for group in rarer])
        span = np.linalg.qr(np.hstack([span, q.root.apply_transpose(rows).T]))[0]
    return span, rest_scaled


def _whitened(factors: Sequence[Factors], mean: Array, steps: Array) -> tuple[Array, Array]:
    """The factors' arguments at the mean, and their (steps, factors) changes. Counts are folded in."""
    at = [np.sqrt(group.counts) * group.map.apply(mean) for group in factors]
    changes = [np.sqrt(group.counts) * group.map.change(steps) for group in factors]
    return np.concatenate([np.empty(0), *at]), np.hstack([steps[:, :0], *changes])
