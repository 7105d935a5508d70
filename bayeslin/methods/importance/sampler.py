"""Adaptive importance sampling: the reference that needs no MCMC, and a method in its own right.

It starts from a heavy-tailed copy of the best approximation, and does more only when it must:
matching moments to a pilot run, heavier tails, and last tempering. The draws that it reports come
after all adapting, so their weights are honest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.densities import log_densities
from bayeslin.methods.ep import ep
from bayeslin.methods.importance.guards import guards_for
from bayeslin.methods.importance.levelwise import Levelwise, levelwise
from bayeslin.methods.importance.proposals import Student, blend
from bayeslin.methods.importance.samples import EFFICIENT, LEAST_ESS, PILOT, Sample, weigh
from bayeslin.methods.importance.tempering import tempered
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.methods.nested_laplace import nested_laplace
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.latent import as_latent

_MOST_MATCHINGS = 6
_MOST_CELLS = 20_000_000
_COMFORTABLE_KHAT = 0.55
_USE_NUTS = "Use NUTS instead: it is compare's reference, fit's --method nuts and choose's --reference nuts."

Proposal = TypeVar("Proposal", Student, Levelwise)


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
    if sample.given_up and fit.doubts:
        advised = fit.diagnostics | {"remedy": _USE_NUTS}
        fit = replace(fit, doubts=(*fit.doubts, sample.given_up), diagnostics=advised)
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

    if not coverage.doubts and (by_level := levelwise(target, shape)):
        settings.progress("Importance sampling level by level")
        runs = _Runs(target, guards, settings, rng)
        by_level, pilot = runs.tuned(by_level, "a table for each level")
        if pilot.efficiency * most > 2 * LEAST_ESS:
            yield runs.final(by_level, pilot, wanted, most)
    runs = _Runs(target, others, settings, rng)
    # In many dimensions a few degrees of freedom would put most draws at the wrong radius.
    usual_df = 4 + target.dimension / 2
    for df, stage in ((usual_df, "heavier tails"), (2.5, "much heavier tails")):
        settings.progress(f"Importance sampling with {stage}")
        student, pilot = runs.tuned(Student(shape, df), stage)
        if coverage.doubts:
            # No amount of work could make it trusted.
            yield pilot
            return
        shape = student.shape
        if wanted / pilot.efficiency < most / 2:
            yield runs.final(student, pilot, wanted, most)
    yield from tempered(target, Student(shape, usual_df), guards, wanted, most, settings, rng)


@dataclass(frozen=True, eq=False)
class _Runs:
    """Of one proposal or another, blended with the same others."""

    target: Target
    others: Sequence[tuple[Posterior, float]]
    settings: Settings
    rng: np.random.Generator

    def tuned(self, own: Proposal, stage: str) -> tuple[Proposal, Sample]:
        """With its moments matched for as long as that helps; and its last pilot run."""
        pilot = self._sample(own, PILOT, stage)
        for _ in range(_MOST_MATCHINGS):
            if pilot.efficiency > EFFICIENT:
                break
            moved = own.matched(pilot.points, pilot.smoothed)
            trial = self._sample(moved, PILOT, f"{stage} and moment matching")
            if trial.efficiency < pilot.efficiency:
                break
            own, pilot = moved, trial
        return own, pilot

    def final(self, own: Posterior, pilot: Sample, wanted: float, most: int) -> Sample:
        size = min(int(1.1 * wanted / pilot.efficiency), most)
        sample = self._sample(own, size, pilot.stage)
        if sample.smoothed.ess < wanted and sample.smoothed.usable and size < most:
            return self._sample(own, min(int(1.3 * wanted / sample.efficiency), most), pilot.stage)
        return sample

    def _sample(self, own: Posterior, size: int, stage: str) -> Sample:
        proposal = blend(own, self.others)
        points = proposal.draw(self.rng, size)
        logs = log_densities(self.target, points, self.settings.progress, "Importance sampling")
        return weigh(self.target, stage, points, logs - proposal.log_density(points))
