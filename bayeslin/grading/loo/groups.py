"""LOO with group effects: which effects are integrated out, and draws of all that remains."""

from dataclasses import replace

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.grading.few_draws import is_draws
from bayeslin.grading.loo.estimate import estimate
from bayeslin.grading.loo.group_blocks import KnownGroups, NewGroups, within_blocks
from bayeslin.grading.loo.group_rows import GroupRows
from bayeslin.grading.loo.pool import Pool
from bayeslin.grading.loo.record import Loo
from bayeslin.models.groups.model import GroupedModel
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.groups.effects import Effects

_TRIAL_POINTS = 4
_LEAST_DRAWS, _MOST_DRAWS = 250, 4000
_MOST_DRAWN = 20_000_000
"""Numbers in all the draws of the effects, unless the least number of draws has more."""


def by_rows(model: GroupedModel, fit: Fit, rng: np.random.Generator) -> Loo:
    """The finest factor is integrated out. A row that is still unreliable may be alone in another's level."""

    def attempt(group: Effects, rows: Array) -> Loo:
        pool = _pool_without(model, fit, (group,), rng)
        return estimate(GroupRows(model, group, _trial_points(pool, rng), rows), pool, rng, rows)

    finest, *others = sorted(model.groups, key=lambda group: -group.place.count * group.place.size)
    found = attempt(finest, np.arange(len(model.design.response)))
    for group in others:
        if not found.unreliable.any():
            break
        again = attempt(group, np.flatnonzero(found.unreliable))
        # Only a clear gain counts: a second k-hat could fall just under the limit by chance.
        cured = found.unreliable & ~again.unreliable & ~(again.doubt > 1)
        found = replace(
            found,
            pointwise=np.where(cured, again.pointwise, found.pointwise),
            khat=np.where(cured, again.khat, found.khat),
            doubt=np.where(cured, again.doubt, found.doubt),
            unreliable=found.unreliable & ~cured,
            mc_error=float(np.hypot(found.mc_error, again.mc_error)),
        )
    return found


def by_blocks(model: GroupedModel, fit: Fit, index: Array, rng: np.random.Generator) -> Loo:
    nest = within_blocks(model, index)
    pool = _pool_without(model, fit, nest, rng)
    units = NewGroups(model, index, nest, _trial_points(pool, rng)) if nest else KnownGroups(model, index)
    return estimate(units, pool, rng)


def _trial_points(pool: Pool, rng: np.random.Generator) -> Array:
    return Draws(pool.points, pool.weights).draw(rng, _TRIAL_POINTS)


def _pool_without(
    model: GroupedModel, fit: Fit, integrated: tuple[Effects, ...], rng: np.random.Generator
) -> Pool:
    """Another tool's draws are of the population parameters alone."""
    if len(integrated) == len(model.groups):
        return Pool.of(getattr(fit.posterior, "population", fit.posterior), fit, rng)
    joint = getattr(fit.posterior, "joint", None)
    if joint is None:
        raise NotApplicable("it needs draws of the group effects beside those of the population parameters")
    kept = np.full(model.target.joint.dimension, True)
    for group in integrated:
        kept[group.place.start : group.place.stop] = False
    if is_draws(joint):
        return Pool.weighted(joint.points[:, kept], joint.weights, fit)
    count = int(np.clip(_MOST_DRAWN // len(kept), _LEAST_DRAWS, _MOST_DRAWS))
    parts = [joint.draw(rng, some.stop - some.start)[:, kept] for some in blocks(count, len(kept), 1 << 21)]
    return Pool.weighted(np.vstack(parts), np.ones(count), fit)
