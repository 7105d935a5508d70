"""The exact posterior, where the prior is conjugate. Regression is Bayes' theorem for Gaussians.

Known noise gives a Gaussian. If every prior scales with σ and σ² is inverse gamma, σ integrates out
in closed form. Otherwise the Gaussian for each σ is integrated over σ by quadrature.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.target import Target
from bayeslin.models.generative import GenerativeTarget
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.linear_gaussian import LinearGaussian
from bayeslin.posteriors.mixture import NoiseMixture, NormalInverseGamma, Spectral
from bayeslin.posteriors.tabulated import NoiseDensity
from bayeslin.targets.factors import AxisMap, Factors, FactorTarget, RowMap
from bayeslin.targets.latent import NoiseTarget
from bayeslin.terms.priors.table import NOISE_PRIORS


def exact(target: Target) -> Fit:
    if isinstance(target, GenerativeTarget):
        return Fit(*target.prior.updated(target.sizes, target.centres, target.scatter), "exact")
    factors = target.factors if isinstance(target, FactorTarget | NoiseTarget) else ()
    if not any(group.gaussian and isinstance(group.map, RowMap) for group in factors):
        raise NotApplicable("this likelihood has no conjugate prior")
    if not all(group.gaussian for group in factors):
        raise NotApplicable("only normal and flat priors on the coefficients are conjugate")
    if isinstance(target, NoiseTarget):
        return _unknown_noise(target)
    posterior = _regression(factors)
    return Fit(posterior, float(target.log_density(posterior.mean[None])[0]) + posterior.log_volume, "exact")


def _regression(factors: Sequence[Factors]) -> Gaussian:
    """The theorem with x = w and A = Φ, on residuals already whitened."""
    (data,) = (group.map for group in factors if isinstance(group.map, RowMap))
    rows, observed = data[:], -data.offset
    mean, precision = np.zeros((2, rows.shape[1]))
    priors = sorted((g.map for g in factors if isinstance(g.map, AxisMap)), key=lambda m: -len(m.axes))
    for prior in priors[:1]:
        mean[prior.axes], precision[prior.axes] = prior.location, prior.scale**-2
    # Priors of the rarer kind enter as observations. A wide problem's low-rank span then holds them,
    # and outside it every direction depends on σ in the same way.
    for prior in priors[1:]:
        rows = np.vstack([rows, prior.pull(np.eye(len(prior.axes)))])
        observed = np.concatenate([observed, prior.location / prior.scale])
    return LinearGaussian(mean, precision, rows, 0.0, 1.0).conditional(observed)


def _unknown_noise(target: NoiseTarget) -> Fit:
    start = float(np.mean(target.guesses))
    factors = target.given(start).factors
    gaussian, spec = _regression(factors), target.noise_prior
    conditional, misfit = _diagonalise(
        gaussian, start, factors[: len(target.fixed)], factors[len(target.fixed) :]
    )
    joint = float(target.log_density(np.append(gaussian.mean, start)[None])[0])
    tied = conditional.pull != 0
    fixed, scaled, pull = conditional.fixed[tied], conditional.scaled[tied], conditional.pull[tied]

    def log_marginal(s: Array) -> Array:
        """ln ∫ p(u, s) du, as a change from the joint at the start."""
        ratio = np.exp(2 * (start - s))[:, None]
        conflict = (pull**2 / scaled * (ratio - 1) / (fixed + ratio * scaled)).sum(axis=1)
        change = target.noise_part(s)[0] - target.noise_part(np.array(start))[0]
        return joint + change - ((ratio[:, 0] - 1) * misfit + conflict) / 2 + conditional.log_volume(s)

    noise, log_evidence = NoiseDensity.tabulate(log_marginal, start, float(target.tails[-1]))
    conjugate = NOISE_PRIORS[spec.kind].conjugate
    if target.fixed or conjugate is None:
        return Fit(NoiseMixture(noise, conditional), log_evidence, "exact", has_true_tails=True)
    shape, rate = conjugate(*spec.arguments)
    shape, rate = shape + (target.power - len(gaussian.mean)) / 2, rate + misfit * np.exp(2 * start) / 2
    log_noise = np.log(2) + shape * (np.log(rate) - 2 * start) - gammaln(shape) - rate * np.exp(-2 * start)
    posterior = NormalInverseGamma(noise, conditional, float(shape), float(rate))
    return Fit(posterior, joint + gaussian.log_volume - log_noise, "exact", has_true_tails=True)


def _diagonalise(
    gaussian: Gaussian, log_noise: float, fixed: Sequence[Factors], scaled: Sequence[Factors]
) -> tuple[Spectral, float]:
    """Directions in which both kinds of factor are diagonal, and the scaled ones' least sum of squares."""
    span = gaussian.scale.span
    steps = gaussian.scale.apply(span.T)

    def stacked(factors: Sequence[Factors]) -> tuple[Array, Array]:
        at_mean = np.concatenate([np.empty(0), *(group.map.apply(gaussian.mean) for group in factors)])
        return at_mean, np.hstack([steps[:, :0], *(group.map.change(steps) for group in factors)])

    (fixed_at, fixed_rows), (scaled_at, scaled_rows) = stacked(fixed), stacked(scaled)
    rotation = np.eye(len(steps))
    if fixed:
        rotation = np.linalg.svd(fixed_rows, full_matrices=fixed_rows.shape[1] < len(steps))[0]
    fixed_rows, scaled_rows = rotation.T @ fixed_rows, rotation.T @ scaled_rows
    shares = np.array([np.square(rows).sum(axis=1) for rows in (fixed_rows, scaled_rows)])
    shares[shares < 1e-26] = 0
    # The two pulls cancel at the mean. The weaker one is the more accurate.
    pull = np.where(shares[0] < shares[1], -fixed_rows @ fixed_at, scaled_rows @ scaled_at) * shares.all(
        axis=0
    )
    left = scaled_at - (pull / np.where(pull != 0, shares[1], 1)) @ scaled_rows
    misfit = float(left @ left) if left @ left > 1e-22 * (1 + scaled_at @ scaled_at) else 0.0
    sizes = [sum(len(g.counts) for g in part if isinstance(g.map, AxisMap)) for part in (fixed, scaled)]
    return Spectral(
        gaussian, log_noise, span @ rotation, shares[0], shares[1], pull, sizes[1] > sizes[0]
    ), misfit
