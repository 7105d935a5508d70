"""Importance sampling with group effects.

The variance of the log weights adds up over groups, so no one proposal covers hundreds of effects.
Each group of the nest therefore gets its own integral, by a randomised rule that is unbiased. What is
left, the population parameters and any crossed effects, is sampled as usual.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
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


def importance(target: GroupedTarget, settings: Settings) -> Fit:
    require_few_crossed(target)
    rng = settings.rng("importance")
    proposal = Proposal.of(target, settings)
    settings.progress("Tuning importance sampling")
    integrator = unbiased_integrator(proposal, rng)
    proposal, efficiency, level = proposal.tuned(integrator, rng)
    wanted = max(settings.ess, 1.25 * LEAST_ESS)
    run = _run(proposal, integrator, wanted, efficiency, level, "group by group", settings, rng)
    if not run.sample.smoothed.usable or run.sample.doubts and run.sample.smoothed.ess >= LEAST_ESS:
        stage = "group by group, with much heavier tails"
        again = _run(
            proposal.heavier(), integrator, wanted, run.sample.efficiency / 2, level, stage, settings, rng
        )
        run = min(run, again, key=lambda each: (bool(each.sample.doubts), each.sample.khat))
    weights = run.sample.smoothed.weights
    posterior = GroupedPosterior(Draws(run.sample.points, weights), run.tally.joint(weights))
    return run.sample.fit(
        posterior, peaks.doubts(target), effects=run.tally.summary(run.points, weights, settings.levels)
    )


def require_few_crossed(target: GroupedTarget) -> None:
    size = target.effect_span.stop - sum(group.place.stop - group.place.start for group in target.nest)
    if size > MOST_DENSE:
        raise NotApplicable(
            f"the model has {size:,} coefficients and crossed effects outside its largest factor, "
            f"and a reference is limited to {MOST_DENSE:,}"
        )


def unbiased_integrator(proposal: Proposal, rng: np.random.Generator, quiet: float = _QUIET) -> Integrator:
    """The cheapest whose noise is small, as measured by running it twice at the same points."""
    points = proposal.draw(rng, _TEST_POINTS)
    chosen = None
    for integrator in _ladder(proposal.conditional, rng):
        if chosen and integrator.cost > min(MOST_COST, _MOST_WORK / LEAST_ESS):
            break
        chosen = integrator
        one, other = (integrator.log_density(points.dense, points.hyper) for _ in range(2))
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


@dataclass(frozen=True, eq=False)
class _Run:
    points: Points
    sample: Sample
    tally: Tally


def _run(
    proposal: Proposal,
    integrator: Integrator,
    wanted: float,
    efficiency: float,
    level: float,
    stage: str,
    settings: Settings,
    rng: np.random.Generator,
) -> _Run:
    """Draws until the ESS is reached. `level` is about the size of a log weight."""
    target = proposal.conditional.target
    affordable = max(_MOST_WORK / integrator.cost, 3 * LEAST_ESS)
    most = int(min(30 * wanted, affordable, _MOST_CELLS // len(proposal.conditional.dense)))
    tally = Tally(proposal, rng)
    batches: list[Points] = []
    logs: Array = np.empty(0)
    while True:
        goal = int(np.clip(1.05 * wanted / efficiency, len(logs) + 500, max(most, len(logs) + 500)))
        points = proposal.draw(rng, goal - len(logs))
        ratios = np.empty(len(points.hyper))
        for some, found in integrator.over(points.dense, points.hyper):
            settings.progress(f"Importance sampling: {len(logs) + some.stop:,} of {goal:,} draws")
            ratios[some] = found.log_density - points.log_density[some]
            tally.add(points[some], found, np.exp(np.minimum(ratios[some] - level, 300)))
        batches.append(points)
        logs = np.append(logs, ratios)
        smoothed = smooth(logs)
        efficiency = smoothed.ess / len(logs)
        if smoothed.ess >= wanted or len(logs) >= most or smoothed.khat > 1:
            break
    points = Points.joined(batches)
    population = np.hstack([points.dense[:, -target.coefficients :], points.hyper])
    return _Run(points, weigh(target, stage, population, logs), tally)
