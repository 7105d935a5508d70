"""Each finest level's log likelihood, at many values of its effects."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayeslin.methods.groups.conditional import Conditional
from bayeslin.numerics.arrays import Array, blocks

_CACHED = 1 << 15
"""Numbers in an array, several of which stay in the cache."""
_MOST_UNROLLED = 32
"""Nodes in one run of the kernel."""

Sums = Callable[[Array, Array, list[Array]], Array]


class LevelSums:
    def __init__(self, conditional: Conditional, nodes: int) -> None:
        self.conditional = conditional
        self.nodes = nodes
        target, order = conditional.target, conditional.order
        self.rows = conditional.segments[0]
        self.likelihood = target.likelihood[order]
        self.counts = target.counts[order]
        self.offset = target.offset[order]
        self._fixed = np.ascontiguousarray(target.fixed[order].T)
        self._crossed = [
            (
                conditional.columns(group, a)[group.index[order]],
                None if (values == 1).all() else values[order],
            )
            for group in target.crossed
            for a, values in enumerate(group.values.T)
        ]
        self._weighted = bool((self.counts != 1).any())
        self._is_intercept = [bool((values == 1).all()) for values in conditional.values]
        slopes = zip(conditional.values, self._is_intercept, strict=True)
        self._values: list[Array | None] = [values for values, intercept in slopes if not intercept]
        """What each term multiplies. The intercepts of the nest add up to one term, which is last."""
        if any(self._is_intercept):
            self._values.append(None)

    def by_numpy(self, hyper: Array, dense: Array, effects: list[Array]) -> Array:
        """(points, nodes of each grouping…, levels)."""
        terms = self._terms(effects)
        totals = np.empty(terms[0].shape)
        for some in blocks(len(dense), self.nodes * len(self.counts), _CACHED):
            eta = self._rest(dense[some]).reshape(*hyper[some].shape[:-1], -1)
            for term, values in zip(terms, self._values, strict=True):
                part = self.rows.spread(term[some])
                if values is not None:
                    part *= values
                eta = np.add(eta, part, out=part)
            totals[some] = self.rows.total(self._logs(hyper[some], eta))
        return totals

    def by_kernel(self) -> Sums:
        """The same function, in compiled code."""
        return partial(self._run, self._program)

    def _run(self, program: Any, hyper: Array, dense: Array, effects: list[Array]) -> Array:
        terms = self._terms(effects)
        runs = self.nodes // self._unrolled
        shared = np.hstack([dense, hyper.reshape(len(dense), -1)])
        own = np.stack(terms, axis=-2).reshape(len(dense) * runs, -1)
        return program(np.repeat(shared, runs, axis=0), own).reshape(terms[0].shape)

    @cached_property
    def _program(self) -> Any:
        from bayeslin.kernels.functions import stretch_sums
        from bayeslin.kernels.program import values_of

        size, levels = len(self.conditional.dense), len(self.rows.sizes)

        def totals(shared: Any, own: Any) -> Any:
            rest = self._rest(shared[:, :size])
            found = []
            for terms in own.reshape(self._unrolled, len(self._values), levels):
                eta = rest
                for term, values in zip(terms, self._values, strict=True):
                    part = term[self.rows.owners]
                    eta = eta + (part if values is None else part * values)
                found.append(stretch_sums(self._logs(shared[:, size:], eta), self.rows.sizes))
            return np.stack(found)

        return values_of(
            totals, size + len(self.conditional.hyper), self._unrolled * len(self._values) * levels
        )

    @cached_property
    def _unrolled(self) -> int:
        return max(count for count in range(1, _MOST_UNROLLED + 1) if self.nodes % count == 0)

    def _rest(self, dense: Any) -> Any:
        """Each row's η without the nest."""
        rest = dense[:, -len(self._fixed) :] @ self._fixed
        for places, values in self._crossed:
            effects = dense.take(places, axis=1)
            rest = rest + (effects if values is None else effects * values)
        return rest + self.offset if self.offset.any() else rest

    def _logs(self, hyper: Any, eta: Any) -> Any:
        logs = self.likelihood.given(hyper).log(eta)
        return logs * self.counts if self._weighted else logs

    def _terms(self, effects: list[Array]) -> list[Array]:
        """Over the finest levels, and all of one shape."""
        conditional = self.conditional
        slopes: list[Array] = []
        intercepts: list[Array] = []
        for number, own in enumerate(conditional.stages):
            for a in own:
                spread = effects[a]
                for segments in reversed(conditional.segments[1 : number + 1]):
                    spread = segments.spread(spread)
                (intercepts if self._is_intercept[a] else slopes).append(spread)
        if intercepts:
            slopes.append(sum(intercepts[1:], intercepts[0]))
        return list(np.broadcast_arrays(*slopes))
