"""The models set against each other, by the evidence and by LOO. NaN marks a number that a model lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, softmax, stdtrit

from bayeslin.choice.stacking import stacking_weights
from bayeslin.grading.loo import Loo, total_se
from bayeslin.numerics.arrays import Array

ERRORS = 2.0
"""A gap must be this many standard errors, or Monte Carlo errors, to count."""
LEAST_BAYES_FACTOR = 3.0
"""Below this, Kass and Raftery (1995) find the evidence barely worth a mention."""
LEAST_ELPD = 4.0
"""A smaller difference matters little for prediction, and its standard error tends to be too small."""


@dataclass(frozen=True)
class Evidence:
    value: float
    """Its logarithm."""
    se: float = 0.0
    """From Monte Carlo alone."""
    kind: str = "estimate"


@dataclass(frozen=True, eq=False)
class Score:
    """Of one model under one method."""

    evidence: Evidence | None = None
    loo: Loo | None = None
    withheld: str = ""
    """Why there is no LOO, as a clause."""
    converged: bool = True
    """If not, it has no numbers."""


@dataclass(frozen=True)
class Gap:
    """By how much one model leads another."""

    size: float
    noise: float
    """Its Monte Carlo error."""
    se: float = 0.0
    """From which rows happened to be observed. The evidence has none."""

    @property
    def beyond_noise(self) -> bool:
        return self.size > ERRORS * self.noise + 1e-9


@dataclass(frozen=True, eq=False)
class Ranking:
    scores: Sequence[Score]

    @cached_property
    def bounds(self) -> bool:
        """Whether it ranks lower bounds. It does so only if it has nothing else."""
        kinds = {score.evidence.kind for score in self.scores if score.evidence}
        return kinds == {"bound"}

    @cached_property
    def log_evidence(self) -> Array:
        """Of the models that are ranked."""
        values = np.full(len(self.scores), np.nan)
        for number, score in enumerate(self.scores):
            if score.evidence and (self.bounds or score.evidence.kind != "bound"):
                values[number] = score.evidence.value
        return values

    @cached_property
    def elpd(self) -> Array:
        return np.array([score.loo.elpd if score.loo else np.nan for score in self.scores])

    @property
    def by_evidence(self) -> list[int]:
        return _order(self.log_evidence)

    @property
    def by_loo(self) -> list[int]:
        return _order(self.elpd)

    @property
    def best_evidence(self) -> int | None:
        return next(iter(self.by_evidence), None)

    @property
    def best_loo(self) -> int | None:
        return next(iter(self.by_loo), None)

    @cached_property
    def probability(self) -> Array:
        """If the ranked models were equally probable before the data."""
        values = np.full(len(self.scores), np.nan)
        if ranked := self.by_evidence:
            values[ranked] = softmax(self.log_evidence[ranked])
        return values

    @property
    def evidence_differences(self) -> Array:
        """Each log evidence less the best. There must be a best."""
        return self.log_evidence - self.log_evidence[self.by_evidence[0]]

    @cached_property
    def differences(self) -> Array:
        """(2, models): each elpd less the best, and the standard error of that."""
        values = np.full((2, len(self.scores)), np.nan)
        for number in self.by_loo:
            gap = self.loo_gap(number, self.by_loo[0])
            values[:, number] = gap.size, gap.se
        return values

    @cached_property
    def weights(self) -> Array:
        values = np.full(len(self.scores), np.nan)
        if ranked := sorted(self.by_loo):
            loos = [self.loo(number) for number in ranked]
            values[ranked] = stacking_weights(np.array([each.pointwise for each in loos]), loos[0].counts)
        return values

    def loo(self, number: int) -> Loo:
        found = self.scores[number].loo
        assert found is not None
        return found

    def evidence_gap(self, one: int, other: int) -> Gap:
        ours, theirs = self.scores[one].evidence, self.scores[other].evidence
        assert ours is not None and theirs is not None
        return Gap(ours.value - theirs.value, float(np.hypot(ours.se, theirs.se)))

    def loo_gap(self, one: int, other: int) -> Gap:
        """The standard error is of the rows' paired differences (Vehtari, Gelman and Gabry, 2017)."""
        ours, theirs = self.loo(one), self.loo(other)
        gaps = ours.pointwise - theirs.pointwise
        noise = float(np.hypot(ours.mc_error, theirs.mc_error))
        return Gap(float(ours.counts @ gaps), noise, total_se(gaps, ours.counts))

    @cached_property
    def errors_needed(self) -> float:
        """How many standard errors make a lead in LOO. It is Student's t, as there may be few groups."""
        units = self.loo(self.by_loo[0]).counts.sum()
        return float(stdtrit(max(units - 1, 1), ndtr(ERRORS)))

    def close_by_evidence(self) -> list[int]:
        """The models that the evidence cannot tell from the best."""
        ranked = self.by_evidence
        gaps = {number: self.evidence_gap(ranked[0], number) for number in ranked[1:]}
        least = np.log(LEAST_BAYES_FACTOR)
        return [number for number, gap in gaps.items() if gap.size < least + ERRORS * gap.noise]

    def close_by_loo(self) -> list[int]:
        """The models that LOO cannot tell from the best."""
        ranked = self.by_loo
        gaps = {number: self.loo_gap(ranked[0], number) for number in ranked[1:]}
        return [
            number
            for number, gap in gaps.items()
            if np.isnan(gap.se)
            or gap.size < max(LEAST_ELPD, self.errors_needed * gap.se) + ERRORS * gap.noise
        ]


def _order(values: Array) -> list[int]:
    """Best first. One model alone has beaten nothing, so it is not ranked."""
    ranked = [int(number) for number in np.argsort(-values, kind="stable") if np.isfinite(values[number])]
    return ranked if len(ranked) > 1 else []
