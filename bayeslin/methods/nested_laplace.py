"""The nested Laplace approximation, INLA's scheme (Rue, Martino and Chopin, 2009).

At each value of the hyperparameters the latent variables get the Gaussian at their mode. The
hyperparameters are then integrated out, so their own posterior need not be Gaussian.
"""

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.target import Target
from bayeslin.methods.integration import Solution, integrate
from bayeslin.methods.modes.heaviest import from_heaviest_mode
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.newton import maximise
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import LatentTarget, as_latent

_TOLERANCE = 1e-13
"""The evidence is differenced in the hyperparameters, so the mode must be found closely."""


def nested_laplace(target: Target) -> Fit:
    latent = as_latent(target)
    if latent is None or not latent.hyper_size:
        raise NotApplicable("this model has no hyperparameters to integrate over, so it would be laplace")
    require_smooth(latent)
    return from_heaviest_mode("nested laplace", lambda each: integrate(each, at_mode), latent)


def at_mode(target: LatentTarget, near: Solution | None) -> Solution:
    starts = [near.q.mean] if near else target.starts()
    if near and not target.structured:
        starts = [target.softened().scored_from(near.q.mean)]
    peak = max((maximise(target.expand, start, _TOLERANCE) for start in starts), key=lambda p: p.value)
    if peak.root is None or not np.isfinite(peak.value):
        raise NotPositiveDefinite
    q = Gaussian(peak.point, peak.root)
    return Solution(q, peak.value + q.log_volume, peak.converged, peak.iterations)


def require_smooth(target: Target) -> None:
    if not target.smooth:
        raise NotApplicable(
            "the Laplace prior has a kink at its centre, where the mode often lies and no Hessian "
            "exists; EP handles it"
        )
