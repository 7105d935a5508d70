"""The exact posterior, where the prior is conjugate (Bishop, section 3.3).

Once the hyperparameters are given, linear regression is Bayes' theorem for Gaussians, with x = w and
A = Φ. Any hyperparameters, such as an unknown noise, are then integrated out.
"""

from dataclasses import replace

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.target import Target
from bayeslin.methods.integration import Solution, integrate
from bayeslin.posteriors.linear_gaussian import bayes_theorem
from bayeslin.targets.latent import LatentTarget, as_latent


def exact(target: Target) -> Fit:
    if conjugate := target.conjugate():
        return Fit(*conjugate, evidence_kind="exact")
    latent = as_latent(target)
    if latent is None or not all(group.term.gaussian for group in latent.factors if not group.is_prior):
        raise NotApplicable("this likelihood has no conjugate prior")
    if not latent.gaussian:
        raise NotApplicable("only normal and flat priors on the coefficients are conjugate")
    return replace(integrate(latent, regression), evidence_kind="exact", iterations=None)


def regression(target: LatentTarget, near: Solution | None = None) -> Solution:
    """The posterior and the evidence, when every factor is a standard normal of a residual or a weight."""
    precision = target.curvature([np.ones(len(group.counts)) for group in target.factors])
    posterior = bayes_theorem(precision, lambda w: target.gradient(w[None])[0], np.zeros(target.dimension))
    # The evidence is the joint density over the posterior density, at any w. Here w is the mean.
    log_joint = target.log_density(posterior.mean[None])[0]
    return Solution(posterior, float(log_joint) + posterior.log_volume)
