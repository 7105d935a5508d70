"""Adaptive Gauss–Hermite quadrature for each group's integral, where the groups separate.

The number of nodes grows until more would change nothing. The population parameters are then
integrated too, over evenly spread points.
"""

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.progress import Meter
from bayeslin.methods.groups import peaks
from bayeslin.methods.groups.importance import MOST_COST, unbiased_integrator
from bayeslin.methods.groups.integrals import Hermite, Integrator
from bayeslin.methods.groups.proposal import Proposal
from bayeslin.methods.groups.tally import Tally
from bayeslin.methods.importance.samples import weigh
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.targets.groups.target import GroupedTarget

MOST_DIMENSIONS = 3
_ORDERS = (1, 3, 5, 7, 10, 14, 20, 28, 40, 60, 90)
_TOLERANCE = 0.02
"""How much more nodes may change the log density, from one point to another."""
_LEAST_ESS = 1000
_USUAL_WORK = 2e8
_MOST_WORK = 2e10
_PLACING = 10
"""Placing a point's nodes costs about as much as this many nodes."""
_LEAST_POINTS, _MOST_POINTS = 2048, 16_384


def quadrature(target: GroupedTarget, settings: Settings) -> Fit:
    require_separate_groups(target)
    # The same points serve at every run, so the answer does not depend on the seed.
    rng = np.random.default_rng(0)
    proposal = Proposal.of(target, settings)
    settings.progress("Quadrature: choosing the nodes")
    integrator, order, settled = _enough_nodes(proposal, settings)
    proposal = proposal.tuned(integrator, rng, settings.progress)[0]
    count = int(
        np.clip(
            2 ** np.floor(np.log2(_USUAL_WORK / (integrator.cost + _PLACING * target.cost))),
            _LEAST_POINTS,
            _MOST_POINTS,
        )
    )
    widened = False
    while True:
        points = proposal.spread(count)
        meter = Meter(settings.progress, "Quadrature", count, "points")
        logs = integrator.log_density(points.dense, points.hyper, meter) - points.log_density
        sample = weigh(target, "", np.hstack([points.dense, points.hyper]), logs)
        enough = sample.smoothed.ess >= _LEAST_ESS and sample.smoothed.usable
        if not sample.smoothed.usable and not widened:
            # More points of the same kind would not reach a tail that is heavier than theirs.
            proposal = proposal.heavier()
            widened = True
            continue
        if enough or count >= _MOST_POINTS or 2 * count * integrator.cost > _MOST_WORK:
            break
        count *= 2
    weights = sample.smoothed.weights
    # Fixed nodes would leave steps in an effect's distribution function. Shifted ones do not.
    tally = Tally(proposal, rng)
    first = points[: max(count // 2, _LEAST_POINTS)]
    shares = weights[: len(first.hyper)] / weights[: len(first.hyper)].sum()
    meter = Meter(settings.progress, "Quadrature of the effects", len(shares), "points")
    for some, found in unbiased_integrator(proposal, rng, 1.0, settings.progress).over(
        first.dense, first.hyper, meter
    ):
        tally.add(first[some], found, shares[some])
    doubts = peaks.doubts(target, settings.progress)
    if not settled:
        doubts += (f"{order} nodes on each axis were too few, and more would take too long",)
    if not enough:
        doubts += ("its points did not cover the population parameters' posterior",)
    return Fit(
        GroupedPosterior(Draws(sample.points, weights), tally.joint(shares)),
        sample.log_evidence,
        converged=not doubts,
        has_true_tails=True,
        effects=tally.summary(first, shares, settings.levels),
        diagnostics={"nodes": order, "points": count},
        doubts=doubts,
    )


def require_separate_groups(target: GroupedTarget) -> None:
    if target.crossed:
        raise NotApplicable("the factors are crossed, so the groups' integrals do not separate")
    if (size := max(group.place.size for group in target.groups)) > MOST_DIMENSIONS:
        raise NotApplicable(
            f"a group has {size} effects, and a grid of nodes is affordable for at most {MOST_DIMENSIONS}"
        )


def _enough_nodes(proposal: Proposal, settings: Settings) -> tuple[Integrator, int, bool]:
    """Of the first two numbers of nodes that agree, the larger if it is cheap; and whether any did."""
    conditional = proposal.conditional
    points = proposal.spread(16)
    last = None
    for order in _ORDERS:
        integrator = Integrator(conditional, [Hermite(order) for _ in conditional.stages])
        if last and integrator.cost > min(MOST_COST, 4 * _MOST_WORK / _LEAST_POINTS):
            break
        meter = Meter(settings.progress, f"Trying {order} nodes on each axis", len(points.hyper), "points")
        values = integrator.log_density(points.dense, points.hyper, meter)
        if last:
            change = values - last[2]
            if change.std() < _TOLERANCE and abs(change.mean()) < 2 * _TOLERANCE:
                cheap = integrator.cost * 2 * _LEAST_POINTS < _USUAL_WORK / 4
                return (integrator, order, True) if cheap else (last[0], last[1], True)
        if last and integrator.cost * _LEAST_POINTS > _MOST_WORK:
            break
        last = integrator, order, values
    assert last is not None
    return last[0], last[1], False
