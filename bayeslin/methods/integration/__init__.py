"""The one integrator over hyperparameters. It runs any inner method at values of h, and mixes the results.

p(u, h | y) ≈ q(h) q(u | h),    q(h) ∝ the inner method's evidence given h
"""

from collections.abc import Callable
from dataclasses import replace

from bayeslin.core.fit import Fit, silent
from bayeslin.core.progress import current_progress, reporting
from bayeslin.methods.integration.line import over_line
from bayeslin.methods.integration.noise import over_noise
from bayeslin.methods.integration.runs import Inner, Runs, Solution
from bayeslin.methods.integration.surface import over_surface
from bayeslin.targets.latent import LatentTarget

__all__ = ["Inner", "Solution", "integrate"]


def integrate(target: LatentTarget, inner: Inner, progress: Callable[[str], None] | None = None) -> Fit:
    if target.hyper_size == 0:
        found = inner(target, None)
        return Fit(found.q, found.log_evidence, converged=found.converged, iterations=found.iterations)
    runs = Runs(target, inner, progress or current_progress())
    # The time left of one run would be taken for that of the whole.
    with reporting(silent):
        if target.gaussian and target.only_noise:
            fit = over_noise(runs)
        elif target.hyper_size == 1:
            fit = over_line(runs)
        else:
            fit = over_surface(runs)
    return replace(fit, iterations=runs.iterations, has_true_tails=True)
