"""Each group's integral over its effects, at many values of everything else.

Given the coefficients, the crossed effects and h, the groups of the nest separate. Each grouping adds
one axis of nodes, coarsest first, so arrays are (points, nodes of each grouping…, levels).
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Protocol

import numpy as np
from scipy.special import softmax

from bayeslin.core.progress import Meter
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.level_sums import LevelSums, Sums
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.quadrature import hermite
from bayeslin.posteriors.gaussian import LOG_TWO_PI

_WORTH_COMPILING = 1.5e8
"""Evaluations of a likelihood that repay the half second of loading the kernel."""
_BLOCK = 1 << 16
"""Nodes of all the levels, in a block of points."""
_CELLS_AS_ONE = 64
"""So many evaluations count as one such node, which keeps a block short where levels are large."""
_AT_ONCE = 2
"""Blocks of points, each on its own thread. It is the same on any machine, and so are the random numbers."""
_MOST_SHARED = 4_000_000
"""Points that cost more than this are taken one at a time, to spare memory."""


class Nodes(Protocol):
    """A rule for ∫ f(z) dz over one group's standardised effects."""

    def count(self, size: int) -> int: ...

    def make(self, points: int, levels: int, size: int) -> tuple[list[Array], Array]:
        """Each axis's z, and the log weights. All broadcast to (points, nodes, levels)."""


@dataclass(frozen=True)
class Hermite:
    """Gauss–Hermite quadrature. It is adaptive, as z is centred and scaled for each group."""

    order: int

    def count(self, size: int) -> int:
        return self.order**size

    def make(self, points: int, levels: int, size: int) -> tuple[list[Array], Array]:
        nodes, weights = hermite(self.order)
        logs = np.log(weights) + (nodes**2 + LOG_TWO_PI) / 2
        chosen = _grid(self.order, size)
        return list(nodes[chosen]), logs[chosen].sum(axis=0)


@dataclass(frozen=True)
class Lattice:
    """A grid with a random shift, stretched to reach the tails. It is unbiased, and nearly exact."""

    order: int
    rng: np.random.Generator

    def count(self, size: int) -> int:
        return self.order**size

    def make(self, points: int, levels: int, size: int) -> tuple[list[Array], Array]:
        scale = 0.85 * np.sqrt(self.order)
        shifts = self.rng.uniform(1e-12, 1 - 1e-12, (size, points, 1, levels))
        shares = (np.arange(self.order)[:, None] + shifts) / self.order
        below, above = np.log(shares), np.log(1 - shares)
        z = scale * (below - above)
        logs = np.log(scale / self.order) - below - above
        if size == 1:
            return list(z), logs[0]
        chosen = _grid(self.order, size)[:, 0, :, 0]
        return [z[a][:, chosen[a]] for a in range(size)], sum(logs[a][:, chosen[a]] for a in range(size))  # type: ignore[return-value]


@dataclass(frozen=True)
class Pairs:
    """Importance sampling by mirrored normal draws, for more dimensions than a grid can cover."""

    pairs: int
    rng: np.random.Generator
    width: float = 1.0

    def count(self, size: int) -> int:
        return 2 * self.pairs

    def make(self, points: int, levels: int, size: int) -> tuple[list[Array], Array]:
        z = self.rng.standard_normal((size, points, self.pairs, levels))
        z = np.concatenate([z, -z], axis=2)
        logs = ((z**2 + LOG_TWO_PI) / 2 + np.log(self.width)).sum(axis=0) - np.log(2 * self.pairs)
        return list(self.width * z), logs


def _grid(order: int, size: int) -> Array:
    """(size, 1, order^size, 1) positions."""
    return np.array(list(product(range(order), repeat=size))).T[:, None, :, None]


@dataclass(frozen=True, eq=False)
class Integrals:
    """At some points."""

    log_density: Array
    """Of each point, with the nest integrated out."""
    effects: list[Array]
    """For each column of the nest, its values at the nodes."""
    logs: list[Array]
    """For each grouping, the log mass of each node given the coarser groupings' nodes, up to a constant."""

    def masses(self, conditional: Conditional) -> list[Array]:
        """For each grouping, the share of its levels' integrals that each combination of nodes holds."""
        found: list[Array] = []
        for number in reversed(range(len(self.logs))):
            shares = softmax(self.logs[number], axis=-2 - number)
            found.insert(0, shares * conditional.segments[number + 1].spread(found[0]) if found else shares)
        return found

    def draw(self, conditional: Conditional, rng: np.random.Generator) -> list[Array]:
        """(points, levels) for each column: one node of each level, chosen by its mass."""
        drawn: list[Array] = []
        chosen: dict[int, Array] = {}
        for number in reversed(range(len(self.logs))):
            shares = np.cumsum(softmax(_at(self.logs[number], chosen), axis=-2 - number), axis=-2 - number)
            marks = rng.random(shares.take([0], axis=-2 - number).shape)
            passed = (shares < marks).sum(axis=-2 - number, keepdims=True)
            chosen[-2 - number] = np.minimum(passed, shares.shape[-2 - number] - 1)
            own = [
                np.broadcast_to(self.effects[a], self.logs[number].shape) for a in conditional.stages[number]
            ]
            drawn = [_at(each, chosen).reshape(len(each), -1) for each in own] + drawn
            if number:
                chosen = {axis: conditional.segments[number].spread(each) for axis, each in chosen.items()}
        return drawn


def _at(values: Array, chosen: dict[int, Array]) -> Array:
    for axis, index in chosen.items():
        values = np.take_along_axis(values, index, axis)
    return values


class Integrator:
    def __init__(self, conditional: Conditional, rules: list[Nodes]) -> None:
        """There is one rule for each grouping of the nest."""
        self.conditional = conditional
        self.rules = rules
        self.nodes = int(
            np.prod(
                [r.count(len(own)) for r, own in zip(rules, conditional.stages, strict=True)], dtype=float
            )
        )
        self._sums = LevelSums(conditional, self.nodes)
        self._work = 0.0

    @property
    def cost(self) -> int:
        """Evaluations of the likelihood at one point."""
        return self.nodes * self.conditional.target.cost

    def over(
        self, dense: Array, hyper: Array, meter: Meter | None = None
    ) -> Iterator[tuple[slice, Integrals]]:
        """A few points at a time."""
        with np.errstate(all="ignore"):
            priors = self._log_prior(dense, hyper)
        self._work += len(dense) * self.cost
        compiled = self._work > _WORTH_COMPILING and self.cost <= _MOST_SHARED
        sums = self._sums.by_kernel() if compiled else self._sums.by_numpy
        nest = self.conditional.target.nest

        def jobs() -> Iterator[Callable[[], Integrals]]:
            for some in parts:
                nodes = [
                    rule.make(some.stop - some.start, g.place.count, g.place.size)
                    for rule, g in zip(self.rules, nest, strict=True)
                ]
                yield partial(self._at, dense[some], hyper[some], priors[some], nodes, sums)

        parts = list(
            blocks(
                len(dense),
                max(self.nodes * nest[0].place.count, self.cost // _CELLS_AS_ONE),
                _BLOCK,
            )
        )
        threads = _AT_ONCE if len(parts) > 1 and self.cost <= _MOST_SHARED else 1
        for some, found in zip(parts, _in_order(jobs(), threads), strict=True):
            yield some, found
            if meter:
                meter.advance(some.stop - some.start)

    def log_density(self, dense: Array, hyper: Array, meter: Meter | None = None) -> Array:
        return np.concatenate([found.log_density for _, found in self.over(dense, hyper, meter)])

    @np.errstate(all="ignore")
    def _at(
        self,
        dense: Array,
        hyper: Array,
        log_prior: Array,
        made: list[tuple[list[Array], Array]],
        sums: Sums,
    ) -> Integrals:
        conditional, target = self.conditional, self.conditional.target
        depth = len(self.rules)
        node_axes = tuple(range(1, depth + 1))
        wide = np.expand_dims(hyper, node_axes)
        z: list[Array] = []
        log_weights = []
        for number, (nodes, logs) in enumerate(made):
            others = tuple(axis for axis in node_axes if axis != depth - number)
            z += [np.expand_dims(each, others) for each in nodes]
            log_weights.append(np.expand_dims(logs, others))
        effects, log_sds = conditional.place_nest(wide, dense, z)
        total = sums(wide, dense, effects)
        logs_by_grouping = []
        for number, (group, own) in enumerate(zip(target.nest, conditional.stages, strict=True)):
            prior = group.covariance.log_density(wide, [effects[a] for a in own])
            if number:
                total = conditional.segments[number].total(total)
            logs = np.fmax(total + prior + log_weights[number] + sum(log_sds[a] for a in own), -1e300)
            top = logs.max(axis=-2 - number, keepdims=True)
            total = top + np.log(np.exp(logs - top).sum(axis=-2 - number, keepdims=True))
            logs_by_grouping.append(logs)
        log_density = total.reshape(len(dense), -1).sum(axis=1) + log_prior
        return Integrals(np.where(np.isnan(log_density), -np.inf, log_density), effects, logs_by_grouping)

    def _log_prior(self, dense: Array, hyper: Array) -> Array:
        target = self.conditional.target
        total = target.prior.log_density(np.hstack([dense[:, -target.coefficients :], hyper]))
        for group in target.crossed:
            columns = [dense[:, self.conditional.columns(group, a)] for a in range(group.place.size)]
            total += group.covariance.log_density(hyper, columns).sum(axis=1)
        return total


def _in_order(jobs: Iterator[Callable[[], Integrals]], threads: int) -> Iterator[Integrals]:
    """Their results. No more are begun than there are threads."""
    if threads == 1:
        yield from (job() for job in jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        begun = deque(pool.submit(job) for job in islice(jobs, threads))
        while begun:
            found = begun.popleft().result()
            begun.extend(pool.submit(job) for job in islice(jobs, 1))
            yield found
