"""Adaptive importance sampling: the reference that needs no MCMC, and a method in its own right.

It starts from a heavy-tailed copy of the best approximation, and does more only when it must:
matching moments to a pilot run, heavier tails, and last tempering. The draws that it reports come
after all adapting, so their weights are honest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import Summary
from bayeslin.core.target import Target
from bayeslin.core.weights import Smoothed, khat_limit, smooth
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.ep import ep
from bayeslin.methods.importance.guards import guards_for
from bayeslin.methods.importance.proposals import Blend, Student
from bayeslin.methods.importance.tempering import LEAPFROGS, anneal
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.methods.nested_laplace import nested_laplace
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.latent import as_latent

LEAST_ESS = 2000
"""Here the 2.5% point of a normal has an error of 0.06 sd: a quarter of what `good` allows."""
_PILOT = 2000
_EFFICIENT = 0.5
"""The ESS per draw at which tuning stops."""
_MOST_MATCHINGS = 6
_MOST_CELLS = 20_000_000
_MOST_WORK = 2e10
"""Factor evaluations that tempering may spend: a few minutes."""
_COMFORTABLE_KHAT = 0.55
_WEIGHTLESS = 100.0
"""How far below the largest log weight a draw adds nothing to any moment."""
_OWN_SHARE = 0.4
"""Of the draws, for the copy of the best approximation. The guards have the rest."""


@dataclass(frozen=True, eq=False)
class Sample:
    stage: str
    points: Array
    log_weights: Array
    smoothed: Smoothed
    khat: float
    """The larger of the weights' k-hat and that of the weighted squares, on which the sds rest."""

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


def importance(target: Target, settings: Settings, coverage: Coverage | None = None) -> Fit:
    if target.dimension > MOST_PARAMETERS:
        raise NotApplicable(f"importance sampling is limited to {MOST_PARAMETERS:,} parameters")
    wanted = max(settings.ess, 1.25 * LEAST_ESS)
    coverage = coverage or Coverage(target)
    best = None
    for sample in _attempts(target, coverage, wanted, settings):
        best = min(
            best or sample, sample, key=lambda s: (bool(s.doubts), s.smoothed.ess < wanted / 2, s.khat)
        )
        if not best.doubts and best.khat < _COMFORTABLE_KHAT and best.smoothed.ess >= wanted:
            break
    assert best is not None
    fit = best.fit(Draws(best.points, best.smoothed.weights), coverage.doubts)
    return replace(
        fit, diagnostics=fit.diagnostics | coverage.diagnostics(fit.converged), notes=coverage.notes
    )


def _attempts(target: Target, coverage: Coverage, wanted: float, settings: Settings) -> Iterator[Sample]:
    """Samples that cost more and more, until the caller is content."""
    rng = settings.rng("importance")
    # EP seldom settles where heavy tails make modes or shoulders, and can take minutes to give up.
    contested = not coverage.plain and coverage.search.contest is not None
    latent = as_latent(target)
    if contested:
        approximation: Posterior | None = coverage.modes[0]
    elif latent is not None and latent.hyper_size > 1:
        # Only the moments of a mixture over several hyperparameters are used, and EP would be dear for those.
        approximation = best_posterior(target, (nested_laplace, ep, local_laplace))
    else:
        approximation = best_posterior(target)
    shape = as_gaussian(approximation, target)
    most = min(40 * int(wanted), _MOST_CELLS // target.dimension)
    guards = guards_for(target, coverage, rng)
    others: list[tuple[Posterior, float]] = [*guards]
    # A mixture over a hyperparameter has a shape that no Student-t copy of it has.
    if (
        approximation
        and approximation is not shape
        and approximation.log_density(shape.mean[None]) is not None
    ):
        others.append((approximation, 1.0))

    def direct(student: Student, size: int, stage: str) -> Sample:
        proposal = _blend(student, others)
        points = proposal.draw(rng, size)
        return weigh(target, stage, points, target.log_density(points) - proposal.log_density(points))

    # In many dimensions a few degrees of freedom would put most draws at the wrong radius.
    usual_df = 4 + target.dimension / 2
    for df, stage in ((usual_df, "heavier tails"), (2.5, "much heavier tails")):
        settings.progress(f"Importance sampling with {stage}")
        student = Student(shape, df)
        pilot = direct(student, _PILOT, stage)
        for _ in range(_MOST_MATCHINGS):
            if pilot.efficiency > _EFFICIENT:
                break
            moved = student.matched(pilot.points, pilot.smoothed)
            trial = direct(moved, _PILOT, f"{stage} and moment matching")
            if trial.efficiency < pilot.efficiency:
                break
            student, pilot = moved, trial
        if coverage.doubts:
            # No amount of work could make it trusted.
            yield pilot
            return
        shape = student.shape
        if wanted / pilot.efficiency < most / 2:
            sample = direct(student, int(1.1 * wanted / pilot.efficiency), pilot.stage)
            if sample.smoothed.ess < wanted and sample.smoothed.usable:
                sample = direct(student, min(int(1.3 * wanted / sample.efficiency), most), pilot.stage)
            yield sample
    yield from _tempered(target, Student(shape, usual_df), guards, wanted, most, settings, rng)


def _blend(student: Student, others: Sequence[tuple[Posterior, float]]) -> Student | Blend[Any]:
    if not others:
        return student
    parts, weights = zip(*others, strict=True)
    shares = (1 - _OWN_SHARE) * np.array(weights) / sum(weights)
    return Blend((student, *parts), np.append(_OWN_SHARE, shares))


def weigh(target: Target, stage: str, points: Array, log_weights: Array) -> Sample:
    smoothed = smooth(log_weights)
    # A draw from far out in a proposal's tail has no weight, but its square can overflow.
    weightless = log_weights < log_weights.max() - _WEIGHTLESS
    points = np.where(weightless[:, None], points[log_weights.argmax()], points)
    khat = smoothed.khat
    if len(points) > _PILOT and khat < 1:
        with np.errstate(all="ignore"):
            values = target.parameters.constrain(points)
            values = values[:, np.broadcast_to(target.tails, values.shape[1]) > 2]
            squares = np.square(values - smoothed.weights @ values)
            ratios = np.nan_to_num(squares / (smoothed.weights @ squares), posinf=1e300)
        khat = max(khat, smooth(log_weights + np.log1p(ratios.max(axis=1, initial=0))).khat)
    return Sample(stage, points, log_weights, smoothed, khat)


def _tempered(
    target: Target,
    student: Student,
    guards: list[tuple[Student, float]],
    wanted: float,
    most: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Sample]:
    """Pilot runs tune the step, the proposal and the number of stages; then longer and longer real ones."""
    cost = target.cost + max(20, 5 * len(guards)) * target.dimension
    affordable = _MOST_WORK / ((LEAPFROGS + 1) * cost)
    stages = 4
    step = 0.8 * target.dimension**-0.25

    def run(size: int) -> tuple[Sample, float]:
        *weighted, acceptance = anneal(
            target, _blend(student, guards), student.shape, stages, step, size, rng
        )
        return weigh(target, f"tempering in {stages} stages", *weighted), acceptance

    while True:
        settings.progress(f"Tuning importance sampling with {stages} tempering stages")
        pilot, acceptance = run(_PILOT // 2)
        step *= np.exp(2 * (acceptance - 0.7))
        student = student.matched(pilot.points, pilot.smoothed)
        if pilot.efficiency > _EFFICIENT or stages >= 256 or 2 * stages * 4 * LEAST_ESS > affordable:
            break
        stages *= 2
    for _ in range(2):
        size = int(
            max(min(1.3 * wanted / pilot.efficiency, 4 * wanted, most, affordable / stages), _PILOT + 1)
        )
        settings.progress(f"Importance sampling: {size:,} draws through {stages} tempering stages")
        sample, _ = run(size)
        yield sample
        student = student.matched(sample.points, sample.smoothed)
        stages *= 4
        if not sample.doubts or stages > 512 or stages * 2 * LEAST_ESS > affordable:
            return
