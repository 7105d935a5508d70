"""Weighted draws, and whether they can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.core.fit import Fit
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import Summary
from bayeslin.core.target import Target
from bayeslin.core.weights import Smoothed, khat_limit, smooth
from bayeslin.numerics.arrays import Array

LEAST_ESS = 2000
"""Here the 2.5% point of a normal has an error of 0.06 sd: a quarter of what `good` allows."""
PILOT = 2000
EFFICIENT = 0.5
"""The ESS per draw at which tuning stops."""
_WEIGHTLESS = 100.0
"""How far below the largest log weight a draw adds nothing to any moment."""


@dataclass(frozen=True, eq=False)
class Sample:
    stage: str
    points: Array
    log_weights: Array
    smoothed: Smoothed
    khat: float
    """The larger of the weights' k-hat and that of the weighted squares, on which the sds rest."""
    given_up: str = ""
    """Why no larger sample was tried, as a clause, if this is only a pilot."""

    @property
    def efficiency(self) -> float:
        return self.smoothed.ess / len(self.points)

    @property
    def doubts(self) -> tuple[str, ...]:
        limit = khat_limit(len(self.points))
        ess = self.smoothed.ess
        heavy = [f"k-hat is {self.khat:.2f}, above {limit:.2f}"] if not self.khat < limit else []
        few = [f"the ESS is {ess:,.0f}, below {LEAST_ESS:,}"] if ess < LEAST_ESS else []
        return (*heavy, *few)

    @property
    def log_evidence(self) -> float:
        return float(logsumexp(self.log_weights) - np.log(len(self.points)))

    def fit(self, posterior: Posterior, other_doubts: tuple[str, ...], effects: Summary | None = None) -> Fit:
        count = len(self.points)
        doubts = self.doubts + other_doubts
        return Fit(
            posterior,
            self.log_evidence,
            log_evidence_se=float(np.sqrt(max(np.square(softmax(self.log_weights)).sum() - 1 / count, 0))),
            converged=not doubts,
            has_true_tails=True,
            effects=effects,
            diagnostics={
                "khat": self.khat,
                "ess_min": self.smoothed.ess,
                "draws": count,
                "adaptation": self.stage,
            },
            doubts=doubts,
            log_ratios=self.log_weights,
        )


def weigh(target: Target, stage: str, points: Array, log_weights: Array) -> Sample:
    smoothed = smooth(log_weights)
    # A draw from far out in a proposal's tail has no weight, but its square can overflow.
    weightless = log_weights < log_weights.max() - _WEIGHTLESS
    points = np.where(weightless[:, None], points[log_weights.argmax()], points)
    khat = smoothed.khat
    if len(points) > PILOT and khat < 1:
        with np.errstate(all="ignore"):
            values = target.parameters.constrain(points)
            values = values[:, np.broadcast_to(target.tails, values.shape[1]) > 2]
            squares = np.square(values - smoothed.weights @ values)
            ratios = np.nan_to_num(squares / (smoothed.weights @ squares), posinf=1e300)
        khat = max(khat, smooth(log_weights + np.log1p(ratios.max(axis=1, initial=0))).khat)
    return Sample(stage, points, log_weights, smoothed, khat)
