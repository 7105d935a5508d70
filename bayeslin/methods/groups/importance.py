"""Importance sampling with group effects.

The variance of the log weights adds up over groups, so no one proposal covers hundreds of effects.
Each group of the nest therefore gets its own integral, by a randomised rule that is unbiased. What is
left, the population parameters and any crossed effects, is sampled as usual.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings, silent
from bayeslin.core.progress import Meter
from bayeslin.core.weights import smooth
from bayeslin.methods.groups import peaks
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.integrals import Integrator, Lattice, Nodes, Pairs
from bayeslin.methods.groups.proposal import Points, Proposal
from bayeslin.methods.groups.tally import Tally
from bayeslin.methods.importance.samples import LEAST_ESS, Sample, weigh
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.targets.groups.target import GroupedTarget

MOST_DENSE = 2000
"""Coefficients and crossed effects, for either reference."""
MOST_COST = 30_000_000
"""Evaluations of the likelihood at one point, which are all held at once."""
_ORDERS = (5, 6, 8, 11, 16, 23, 32, 45)
_QUIET = 0.1
"""The variance that the groups' integrals may add to a log weight."""
_TEST_POINTS = 24
_MOST_WORK = 1e10
"""Evaluations of the likelihood in one run, unless the least ESS that can be trusted needs more."""
_MOST_CELLS = 20_000_000
_LEAST_WANTED = 1.25 * LEAST_ESS
_LEAST_BATCH = 500


def importance(target: GroupedTarget, settings: Settings) -> Fit:
    return Sampler(target, settings).fit(settings.ess)


def stages(ess: int) -> list[int]:
    """The ESS at which a run on its way to `ess` can pause, and then that."""
    return [ess // share for share in (4, 2) if ess // share >= _LEAST_WANTED] + [ess]


class Sampler:
    """One run. Pausing at its `stages` does not change where it ends."""

    def __init__(self, target: GroupedTarget, settings: Settings) -> None:
        require_few_crossed(target)
        self.target = target
        self.settings = settings
        rng = settings.rng("importance")
        proposal = Proposal.of(target, settings)
        settings.progress("Tuning importance sampling")
        integrator = unbiased_integrator(proposal, rng, progress=settings.progress)
        proposal, efficiency, level = proposal.tuned(integrator, rng, settings.progress)
        self._run = _Run(proposal, integrator, efficiency, level, "group by group", settings, rng)

    def fit(self, ess: int) -> Fit:
        """`ess` is one of the stages, and no less than at the last call."""
        run = self._run
        sample = run.reach(ess)
        failed = not sample.smoothed.usable or sample.doubts and sample.smoothed.ess >= LEAST_ESS
        if failed and ess == self.settings.ess:
            again = run.heavier()
            outcomes = (run, sample), (again, again.reach(ess))
            run, sample = min(outcomes, key=lambda each: (bool(each[1].doubts), each[1].khat))
        weights = sample.smoothed.weights
        posterior = GroupedPosterior(Draws(sample.points, weights), run.tally.joint(weights))
        effects = run.tally.summary(Points.joined(run.batches), weights, self.settings.levels)
        return sample.fit(posterior, peaks.doubts(self.target, self.settings.progress), effects=effects)


def require_few_crossed(target: GroupedTarget) -> None:
    size = target.effect_span.stop - sum(group.place.stop - group.place.start for group in target.nest)
    if size > MOST_DENSE:
        raise NotApplicable(
            f"the model has {size:,} coefficients and crossed effects outside its largest factor, "
            f"and a reference is limited to {MOST_DENSE:,}"
        )


def unbiased_integrator(
    proposal: Proposal,
    rng: np.random.Generator,
    quiet: float = _QUIET,
    progress: Callable[[str], None] = silent,
) -> Integrator:
    """The cheapest whose noise is small, as measured by running it twice at the same points."""
    points = proposal.draw(rng, _TEST_POINTS)
    chosen = None
    for integrator in _ladder(proposal.conditional, rng):
        if chosen and integrator.cost > min(MOST_COST, _MOST_WORK / LEAST_ESS):
            break
        chosen = integrator
        meter = Meter(
            progress, f"Trying {integrator.nodes:,} nodes in each group", 2 * _TEST_POINTS, "points"
        )
        one, other = (integrator.log_density(points.dense, points.hyper, meter) for _ in range(2))
        # A point far out in the proposal's tail may be noisy, and has no weight.
        if np.sort((one - other) ** 2 / 2)[:-2].mean() < 0.7 * quiet:
            break
    assert chosen is not None
    return chosen


def _ladder(conditional: Conditional, rng: np.random.Generator) -> Iterator[Integrator]:
    sizes = [len(own) for own in conditional.stages]
    if conditional.target.likelihood.conjugate:
        # The integrals are exact with any draws. A few more steady the effects' summaries.
        pairs = 4 if len(sizes) == 1 and conditional.target.cost < 5000 else 1
        yield Integrator(conditional, [Pairs(pairs, rng) for _ in sizes])
        return
    for step, order in enumerate(_ORDERS):
        rules: list[Nodes] = [
            Lattice(order, rng) if size < 3 else Pairs(4 << step, rng, 1.1) for size in sizes
        ]
        yield Integrator(conditional, rules)


@dataclass(eq=False)
class _Run:
    proposal: Proposal
    integrator: Integrator
    efficiency: float
    """The ESS per draw, as last measured."""
    level: float
    """About the size of a log weight."""
    stage: str
    settings: Settings
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.tally = Tally(self.proposal, self.rng)
        self.batches: list[Points] = []
        self._logs: Array = np.empty(0)
        self._ess = 0.0
        self._ended = False

    def heavier(self) -> "_Run":
        stage = f"{self.stage}, with much heavier tails"
        return replace(self, proposal=self.proposal.heavier(), efficiency=self.efficiency / 2, stage=stage)

    def reach(self, ess: int) -> Sample:
        """Draws until the ESS is reached, or the limit on work."""
        conditional = self.proposal.conditional
        affordable = max(_MOST_WORK / self.integrator.cost, 3 * LEAST_ESS)
        most = int(
            min(30 * max(self.settings.ess, _LEAST_WANTED), affordable, _MOST_CELLS // len(conditional.dense))
        )
        start = len(self._logs)

        def goal(wanted: float) -> int:
            least = len(self._logs) + _LEAST_BATCH
            return int(np.clip(1.05 * max(wanted, _LEAST_WANTED) / self.efficiency, least, max(most, least)))

        meter = Meter(self.settings.progress, "Importance sampling", goal(ess) - start, "draws")
        for wanted in [each for each in stages(self.settings.ess) if each <= ess]:
            while self._ess < max(wanted, _LEAST_WANTED) and not self._ended:
                self._draw(goal(wanted) - len(self._logs), meter)
                smoothed = smooth(self._logs)
                self._ess = smoothed.ess
                self.efficiency = smoothed.ess / len(self._logs)
                self._ended = len(self._logs) >= most or smoothed.khat > 1
        points = Points.joined(self.batches)
        population = np.hstack([points.dense[:, -conditional.target.coefficients :], points.hyper])
        return weigh(conditional.target, self.stage, population, self._logs)

    def _draw(self, count: int, meter: Meter) -> None:
        points = self.proposal.draw(self.rng, count)
        ratios = np.empty(count)
        for some, found in self.integrator.over(points.dense, points.hyper, meter):
            ratios[some] = found.log_density - points.log_density[some]
            self.tally.add(points[some], found, np.exp(np.minimum(ratios[some] - self.level, 300)))
        self.batches.append(points)
        self._logs = np.append(self._logs, ratios)
