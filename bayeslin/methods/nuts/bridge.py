"""The evidence from a sampler's draws, by bridge sampling (Meng and Wong, 1996)."""

import numpy as np
from scipy.special import expit

from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian


def bridge(
    target: Target, chains: Array, log_densities: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """The log evidence and its standard error, from (chains, draws, d) and the log joint at each.

    The first half of each chain shapes a Gaussian g; the second half and as many draws from g give
    the estimate. The error is that of Frühwirth-Schnatter (2004), with the chains' ESS.
    """
    from arviz_stats.base import array_stats

    half = chains.shape[1] // 2
    proposal = Gaussian.matching(chains[:, :half].reshape(-1, chains.shape[2]))
    ours = log_densities[:, half:] - proposal.log_density(chains[:, half:])
    points = proposal.draw(rng, ours.size)
    theirs = target.log_density(points) - proposal.log_density(points)
    estimate = float(np.median(ours))
    for _ in range(1000):
        towards_p, towards_g = expit(theirs - estimate), expit(estimate - ours)
        change = float(np.log(max(towards_p.mean(), 1e-300) / towards_g.mean()))
        estimate += change
        if abs(change) < 1e-10:
            break
    ess = array_stats.ess((towards_g - towards_g.mean()) / max(towards_g.std(), 1e-300), method="mean")
    from_g = towards_p.var() / towards_p.mean() ** 2 / ours.size
    from_chains = towards_g.var() / towards_g.mean() ** 2 / ess
    return estimate, float(np.sqrt(from_g + from_chains))
