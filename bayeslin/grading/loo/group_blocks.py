"""Blocks of rows of a model with group effects. A factor whose levels lie within blocks is integrated out."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logsumexp

from bayeslin.grading.loo.rules import ladder
from bayeslin.grading.loo.units import MOST_CELLS, Scores, Units, weights_of
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.integrals import Hermite, Integrator
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.models.glm import outcomes
from bayeslin.models.groups.model import GroupedModel
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.gaussian import LOG_TWO_PI
from bayeslin.targets.groups.effects import Effects
from bayeslin.targets.groups.target import GroupedTarget

_TOLERANCE = 0.02
"""Of a block's score, times the square root of the number of blocks."""
_UNSETTLED = 0.05
_MOST_COST = 4_000_000
"""Evaluations of the likelihood at one point, beyond which no finer rule is tried."""


def within_blocks(model: GroupedModel, index: Array) -> tuple[Effects, ...]:
    """The factors that are new with a block, finest first: the coarsest, and those that nest in it."""
    nest: list[Effects] = []
    for group in sorted(model.groups, key=lambda group: group.place.count):
        if (_block_of_levels(group, index)[group.index] == index).all() and (
            not nest or group.nests_in(nest[0])
        ):
            nest.insert(0, group)
    return tuple(nest)


def _block_of_levels(group: Effects, index: Array) -> Array:
    found = np.zeros(group.place.count, int)
    found[group.index] = index
    return found


class _Whole(Units):
    """Points are the joint target's θ, without any effects that are integrated out."""

    def __init__(self, model: GroupedModel, index: Array) -> None:
        self.target = model.target
        self.counts = np.ones(index.max() + 1)
        self.cost = self.target.cost
        design = model.design
        self.index = index[outcomes(design)[0]]
        """Of the target's rows, which part the events from the non-events."""
        self.constants: Array = np.zeros(len(self.counts))
        if design.trials is not None:
            y, trials = design.response, design.trials
            ways = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
            self.constants = np.bincount(index, weights_of(design) * ways)

    def pieces(self, units: Array, points: int) -> Iterator[Array]:
        return (units[some] for some in blocks(len(units), points, MOST_CELLS))


class KnownGroups(_Whole):
    """No factor is new with a block, so other blocks have a say in every effect."""

    def scores(self, points: Array, units: Array) -> Scores:
        target = self.target
        rows = np.flatnonzero(np.isin(self.index, units))
        sums = sparse.csr_array((target.counts, (self.index, np.arange(len(self.index)))))[units][:, rows]
        matrix = target.rows[rows]
        logs = np.empty((len(points), len(units)))
        for some in blocks(len(points), len(rows)):
            latent, hyper = np.split(points[some], [matrix.shape[1]], axis=1)
            eta = (matrix @ latent.T).T + target.offset[rows]
            logs[some] = (sums @ target.likelihood[rows].given(hyper).log(eta).T).T
        return Scores.plain(logs + self.constants[units])


@dataclass(frozen=True, eq=False)
class _Renested(GroupedTarget):
    """The same target, with other factors as the ones that are integrated out."""

    chosen: tuple[Effects, ...] = ()

    @property
    def nest(self) -> tuple[Effects, ...]:  # type: ignore[override]
        return self.chosen


@dataclass(frozen=True)
class _Rung:
    """A rule of the ladder, as the methods' integrator takes one."""

    rung: int
    one_mode: bool

    def count(self, size: int) -> int:
        return len(self.make(1, 1, size)[0][0].ravel())

    def make(self, points: int, levels: int, size: int) -> tuple[list[Array], Array]:
        rules = ladder(size, self.one_mode)
        rule = rules[min(self.rung, len(rules) - 1)]
        return list(rule.nodes.T[:, None, :, None]), rule.log_weights[None, :, None] + size * LOG_TWO_PI / 2


class NewGroups(_Whole):
    def __init__(
        self, model: GroupedModel, index: Array, nest: tuple[Effects, ...], trial_points: Array
    ) -> None:
        super().__init__(model, index)
        target = self.target
        chosen = tuple(target.groups[model.groups.index(group)] for group in nest)
        given = {field.name: getattr(target, field.name) for field in fields(target) if field.init}
        hyper = np.median(trial_points[:, -target.joint.hyper_size :], axis=0)
        at_hyper = target.joint.given(hyper)
        solution = at_mode(at_hyper if at_hyper.smooth else at_hyper.softened(), None)
        self.conditional = Conditional(_Renested(**given, chosen=chosen), hyper, solution)
        # The integrator sorts the coarsest factor's levels by their numbers, so they keep their order.
        owners = _block_of_levels(nest[-1], index)
        self.sums = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        self._unsettled = np.zeros(len(self.counts), bool)
        self.integrator = Integrator(self.conditional, [Hermite(1) for _ in nest])
        if not target.likelihood.conjugate:
            self._choose_rule(trial_points)
        self.cost = self.integrator.cost

    @property
    def unsettled(self) -> Array:
        return self._unsettled

    def cost_of(self, units: Array) -> int:
        """The integrator takes every level at once."""
        return self.cost

    def scores(self, points: Array, units: Array) -> Scores:
        latent, hyper = np.split(points, [len(self.conditional.dense)], axis=1)
        # The integrator has the coefficients after the other effects.
        dense = latent[:, np.argsort(np.argsort(self.conditional.dense))]
        sums = self.sums[units]
        logs = np.empty((len(points), len(units)))
        for some, found in self.integrator.over(dense, hyper):
            levels = logsumexp(found.logs[-1].reshape(some.stop - some.start, -1, sums.shape[1]), axis=1)
            logs[some] = (sums @ levels.T).T
        return Scores.plain(logs + self.constants[units])

    def _choose_rule(self, points: Array) -> None:
        every = np.arange(len(self.counts))
        one_mode = self.target.likelihood.log_concave
        stages = self.conditional.stages
        last = self.scores(points, every).scored
        for rung in range(min(len(ladder(len(own), one_mode)) for own in stages)):
            coarser = self.integrator
            self.integrator = Integrator(self.conditional, [_Rung(rung, one_mode) for _ in stages])
            if rung and self.integrator.cost > _MOST_COST:
                self.integrator = coarser
                return
            now = self.scores(points, every).scored
            change = np.nan_to_num(np.abs(now - last).mean(axis=0), nan=np.inf)
            self._unsettled = change > _UNSETTLED
            if change.mean() < _TOLERANCE / np.sqrt(len(every)) and not self._unsettled.any():
                self.integrator = coarser
                return
            last = now
