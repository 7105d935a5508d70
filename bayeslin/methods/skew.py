"""The skew-symmetric correction of a Gaussian q with centre m (Pozza, Durante and Szabo).

    q*(θ) = 2 q(θ) p(θ) / (p(θ) + p(2m − θ))

A draw from q is kept or mirrored about m by that ratio. Keeping both, with those weights, removes
most of the sampling noise. The correction moves mass from side to side; it cannot widen q.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian
from bayeslin.methods.densities import log_densities
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import balanced_normals

_PAIRS = 10_000


def skew(target: Target, base: Fit, settings: Settings) -> Fit:
    if base.has_true_tails:
        raise NotApplicable(
            "EP gives a mixture over the likelihood's own parameters, not a Gaussian to correct"
        )
    if target.dimension > MOST_PARAMETERS:
        raise NotApplicable(
            f"it keeps {2 * _PAIRS:,} draws, and so is limited to {MOST_PARAMETERS:,} parameters"
        )
    q = as_gaussian(base.posterior, target)
    normals = target.shared.get(
        f"skew normals {settings.seed}",
        lambda: balanced_normals(settings.rng("skew"), _PAIRS, target.dimension),
    )
    steps = q.root.apply(normals)
    points = np.empty((2 * _PAIRS, target.dimension))
    np.add(q.mean, steps, out=points[:_PAIRS])
    np.subtract(q.mean, steps, out=points[_PAIRS:])
    logs = log_densities(target, points, settings.progress, "Correcting the skew")
    here, mirrored = np.maximum(logs, -1e300).reshape(2, -1)
    weights = expit(np.concatenate([here - mirrored, mirrored - here])) / _PAIRS
    # p / q* is the same at a point and at its image, and its mean log bounds the evidence.
    ratios = (
        np.logaddexp(here, mirrored) - np.log(2) + np.einsum("md,md->m", normals, normals) / 2 + q.log_volume
    )
    bounded = ratios.min() > -1e100
    return replace(
        base,
        posterior=Draws(points, weights),
        log_evidence=float(ratios.mean()) if bounded else None,
        log_evidence_se=float(ratios.std() / np.sqrt(_PAIRS)) if bounded else None,
        evidence_kind="bound",
        log_ratios=ratios,
    )
