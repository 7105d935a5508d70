"""A term: one scalar factor t(a) of a linear projection a = φᵀw.

Likelihoods and priors are both terms. One object holds n factors, so its fields and arguments are
(n,) arrays, or (m, n) for m points of each. A term must give its logarithm and two derivatives; the
rest follows from those by quadrature, unless it knows a closed form.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.quadrature import both_sides, hermite, panels

_AROUND_GAUSSIAN = both_sides(1, 2, 3.2, 4.6, 6.4, 9)
_AROUND_TERM = both_sides(0.75, 1.5, 2.5, 4, 7, 13, 26, 64, 256, 1024, 4096)
# Gauss–Hermite nodes that suffice while the Gaussian's sd is below this many of the term's widths.
_HERMITE_ORDERS = {0.03: 5, 0.15: 8, 0.6: 24, 3.0: 64, 5.0: 128}
# Fewer do where they follow the product of the Gaussian and a log-concave term.
_ADAPTED_ORDERS = {0.03: 5, 0.15: 8, 0.6: 14, 1.5: 32, 3.0: 64, 5.0: 128}
_ONE_MODE = 0.6


@dataclass(frozen=True, eq=False)
class Term(ABC):
    smooth: ClassVar[bool] = True
    """False if log t has a kink at its centre."""
    log_concave: ClassVar[bool] = True
    """A product of log-concave terms has one mode."""
    gaussian: ClassVar[bool] = False
    """Whether t is the standard normal density."""
    effort: ClassVar[float] = 1
    """About how many times as long as the logistic's NumPy takes over `log`. It affects only speed."""
    bound_slope: ClassVar[Any] = None
    """β, if t(a) exp(−βa) is a scale mixture of Gaussians about zero. It then has `bound_precision`."""

    @abstractmethod
    def log(self, a: Array) -> Array:
        """log t(a). NUTS runs a record of this, so it may use only what `kernels/functions.py` lists."""

    @abstractmethod
    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        """log t(a) and its first two derivatives."""

    def first_derivative(self, a: Array) -> Array:
        return self.derivatives(a)[1]

    def scoring_precision(self, a: Array) -> Array:
        """−(log t)″, or a positive stand-in for it if the term is a likelihood that is not log-concave."""
        return -self.derivatives(a)[2]

    @property
    def tail(self) -> Any:
        """As a density, it has moments below this order."""
        return np.inf

    def landmark(self) -> tuple[Any, Any]:
        """Where log t bends, and over what width. Quadrature puts nodes there."""
        return 0.0, 1.0

    def bound_precision(self, xi: Array) -> Array:
        """τ of the Gaussian lower bound log t(a) ≥ βa − τa²/2 + c that touches at a = ±ξ."""
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[index] for field in fields(self)})

    def tilted(self, mean: Array, variance: Array, power: Array) -> tuple[Array, Array, Array]:
        """The log normaliser, mean and variance of N(a | mean, variance) t(a)^power."""
        result = np.empty((3, len(mean)))
        orders = _ADAPTED_ORDERS if self.log_concave else _HERMITE_ORDERS
        for index, order in self._groups(np.sqrt(variance), orders):
            term, centre, spread, exponent = self[index], mean[index], variance[index], power[index]
            # The product can be far from the Gaussian and far narrower, so the nodes follow it.
            mode, width = term._tilted_mode(centre, spread, exponent)
            offsets, log_weights = term._nodes(mode, width, centre, np.sqrt(spread), order)
            with np.errstate(over="ignore"):
                logs = exponent * term.log(mode + offsets) - (mode - centre + offsets) ** 2 / (2 * spread)
            logs += log_weights
            peak = logs.max(axis=0)
            masses = np.exp(logs - peak)
            total = masses.sum(axis=0)
            shift = (masses * offsets).sum(axis=0) / total
            result[0, index] = peak + np.log(total) - np.log(2 * np.pi * spread) / 2
            result[1, index] = mode + shift
            result[2, index] = (masses * (offsets - shift) ** 2).sum(axis=0) / total
        return result[0], result[1], result[2]

    def expected(self, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """E log t(a) for a ~ N(mean, variance), and its derivatives in the mean and the variance."""
        result = np.empty((3, len(mean)))
        for index, offsets, weights in self.averaging(mean, variance):
            value, first, _ = self[index].derivatives(mean[index] + offsets)
            # Stein's identity E f″ = E[f′ (a − m)] / v holds across a kink too.
            stein = first * offsets / (2 * variance[index])
            result[:, index] = [(weights * part).sum(axis=0) for part in (value, first, stein)]
        return result[0], result[1], result[2]

    def averaging(self, mean: Array, variance: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For groups of factors: their indices, and offsets and weights that average over N."""
        sd = np.sqrt(variance)
        for index, order in self._groups(sd, _HERMITE_ORDERS):
            if order:
                nodes, weights = hermite(order)
                yield index, nodes[:, None] * sd[index], weights[:, None]
            else:
                offsets, logs = self[index]._nodes(mean[index], sd[index], mean[index], sd[index], 0)
                masses = np.exp(logs - (offsets / sd[index]) ** 2 / 2)
                yield index, offsets, masses / masses.sum(axis=0)

    def _groups(self, sd: Array, table: dict[float, int]) -> Iterator[tuple[Array, int]]:
        """Factors that need the same rule: Gauss–Hermite of that order or, for 0, panels."""
        limits, orders = list(table), table.values()
        widths = sd / self.landmark()[1]
        # A kink needs panels. So does a heavy tail, once the product may have two modes.
        panelled = np.inf if self.log_concave else _ONE_MODE
        tier = np.searchsorted(limits, np.where(self.smooth & (widths <= panelled), widths, np.inf))
        for level, order in enumerate((*orders, 0)):
            members = np.flatnonzero(tier == level)
            for block in blocks(len(members), order or 400, cells=1 << 15):
                yield members[block], order

    def _nodes(self, mode: Array, width: Array, mean: Array, sd: Array, order: int) -> tuple[Array, Array]:
        """(nodes, n) offsets from the mode, and the logs of their weights in ∫ · da."""
        if order:
            nodes, weights = hermite(order)
            logs = np.log(weights) + nodes**2 / 2 + np.log(2 * np.pi) / 2
            return nodes[:, None] * width, logs[:, None] + np.log(width)
        centre, scale = self.landmark()
        marks = np.vstack(
            [
                _AROUND_GAUSSIAN[:, None] * width,
                _AROUND_GAUSSIAN[:, None] * sd + (mean - mode),
                _AROUND_TERM[:, None] * scale + (centre - mode),
            ]
        )
        reach = _AROUND_GAUSSIAN[-1] * sd
        marks = np.clip(marks, np.minimum(mean - mode, 0) - reach, np.maximum(mean - mode, 0) + reach)
        offsets, weights = panels(np.sort(marks.T), order=6)
        with np.errstate(divide="ignore"):
            return offsets.T, np.log(weights.T)

    def _tilted_mode(self, mean: Array, variance: Array, power: Array) -> tuple[Array, Array]:
        """Newton's method on every factor at once, halving the steps that do not climb."""

        def expand(a: Array) -> Array:
            with np.errstate(all="ignore"):
                value, first, second = self.derivatives(a)
                value = power * value - (a - mean) ** 2 / (2 * variance)
                curvature = 1 / variance + np.maximum(-power * second, 0)
                return np.array([a, value, (power * first - (a - mean) / variance) / curvature, curvature])

        here = expand(mean)
        _, value, step, curvature = here
        # More than five sds from the mode, the term's own landmark may be a better start.
        if (step**2 * curvature > 25).any():
            other = expand(np.broadcast_to(self.landmark()[0], mean.shape))
            here = np.where(other[1] > value, other, here)
        length = np.ones_like(mean)
        for _ in range(100):
            a, value, step, curvature = here
            if ((length * step) ** 2 * curvature).max() < 1e-4:
                break
            there = expand(a + length * step)
            climbs = there[1] >= value
            here = np.where(climbs, there, here)
            length = np.where(climbs, 1, length / 2)
        return a + length * step, curvature**-0.5
