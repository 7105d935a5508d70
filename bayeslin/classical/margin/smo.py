"""The maximum-margin dual by sequential minimal optimisation: two multipliers at a time.

With β = t a, it maximises tᵀβ − ½βᵀKβ in a box with Σβ = 0. Pairs are chosen by the second-order
rule of Fan, Chen and Lin (2005). Importing this module imports numba.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from scipy.linalg import lapack

from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array

_CACHE_BYTES = 400e6
_SOLVED, _OUT_OF_STEPS = -1, -2


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True)(function)
    except RuntimeError:  # There is nowhere to write the cache.
        return numba.njit(function)


class PairwiseSolver:
    """`row(n)` gives row n of the kernel matrix. The rows used most recently are kept."""

    def __init__(self, row: Callable[[int], Array], diagonal: Array, signs: Array, costs: Array) -> None:
        count = len(signs)
        self._row, self._diagonal, self._signs = row, diagonal, signs
        self._low, self._high = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
        self._signed, self._gradient = np.zeros(count), signs.astype(float)
        capacity = min(count, max(2, int(_CACHE_BYTES / 8 / count)))
        self._cache, self._slots = np.empty((capacity, count)), np.full(count, -1)
        self._owners, self._last_used = np.full(capacity, -1), np.zeros(capacity, dtype=np.int64)
        self._clock = np.ones(1, dtype=np.int64)

    def run(self, steps: int, tolerance: float, meter: Meter) -> tuple[Array, Array]:
        """Take at most `steps` more steps. Returns a and the projections Kβ."""
        end = self._clock[0] + steps
        while self._clock[0] < end:
            can_rise, can_fall = self._signed < self._high, self._signed > self._low
            top, bottom = self._gradient[can_rise].max(), self._gradient[can_fall].min()
            meter.converge(top - bottom, tolerance)
            if top - bottom <= tolerance:
                break
            # This round leaves out rows that are on a bound and meet their KKT condition.
            violating = (can_rise & (self._gradient >= bottom)) | (can_fall & (self._gradient <= top))
            self._round(np.flatnonzero(violating), max(tolerance, (top - bottom) / 20) * 0.9, end)
        return np.abs(self._signed), self._signs - self._gradient

    def finish(self) -> tuple[Array, Array] | None:
        """Guess which multipliers are on bounds, solve for the rest, and mend the guess a few times.

        Near the optimum this saves most of the steps. It returns a and Kβ, and changes nothing here.
        """
        signed, gradient = self._signed.copy(), self._gradient.copy()
        free = np.flatnonzero((self._low < signed) & (signed < self._high))
        for _ in range(6):
            if not 0 < len(free) <= 3000:
                return None
            gram = np.array([self._fetch(index)[free] for index in free])
            box = self._low[free], self._high[free]
            moved = _solve_free(gram, signed[free], gradient[free], *box, signed.sum())
            if moved is None:
                return None
            for index, step in zip(free, moved - signed[free], strict=True):
                gradient -= step * self._fetch(index)
            signed[free] = moved
            free = np.flatnonzero((self._low < signed) & (signed < self._high))
            slope = gradient - gradient[free].mean()
            violating = np.where(slope > 0, signed < self._high, signed > self._low) & (np.abs(slope) > 1e-7)
            if not violating.any():
                return np.abs(signed), self._signs - gradient
            if violating.sum() > 10 + len(free) / 10:
                return None
            free = np.union1d(free, np.flatnonzero(violating))
        return None

    def _round(self, active: Array, tolerance: float, end: int) -> None:
        signed, gradient = self._signed[active], self._gradient[active]
        fixed = (self._low[active], self._high[active], self._diagonal[active], active.astype(np.uint32))
        memory = (self._cache, self._slots, self._last_used, self._clock)
        end = min(end, self._clock[0] + 2000)
        while (missing := _take_steps(signed, gradient, *fixed, *memory, end, tolerance)) >= 0:
            self._fetch(missing)
        change = signed - self._signed[active]
        if len(active) < len(self._signed):
            for place in np.flatnonzero(change):
                self._gradient -= change[place] * self._fetch(active[place])
        self._signed[active], self._gradient[active] = signed, gradient

    def _fetch(self, index: Any) -> Array:
        if self._slots[index] < 0:
            slot = self._last_used.argmin()
            if self._owners[slot] >= 0:
                self._slots[self._owners[slot]] = -1
            self._cache[slot], self._owners[slot], self._slots[index] = self._row(index), index, slot
            self._last_used[slot] = self._clock[0]
        return self._cache[self._slots[index]]


def _solve_free(
    gram: Array, start: Array, gradient: Array, low: Array, high: Array, total: float
) -> Array | None:
    """The best values of some multipliers, pinning any that leave their box. All of β sums to `total`."""
    values, free = start.copy(), np.arange(len(start))
    for _ in range(10):
        factor, failed = lapack.dpotrf(gram[free][:, free].T, lower=True, overwrite_a=True, clean=False)
        if failed:
            break
        slope = (gradient - gram @ (values - start))[free]
        change, per_bias = lapack.dpotrs(factor, np.column_stack([slope, np.ones(len(free))]), lower=True)[
            0
        ].T
        bias = (change.sum() + total + np.sum(values - start)) / per_bias.sum()
        wanted = values[free] + change - bias * per_bias
        values[free] = np.clip(wanted, low[free], high[free])
        inside = (low[free] < wanted) & (wanted < high[free])
        if inside.all():
            return values
        if inside.mean() < 0.8:
            break
        free = free[inside]
    return None


@_compiled
def _take_steps(
    signed: Array, gradient: Array, low: Array, high: Array, diagonal: Array, active: Array,
    cache: Array, slots: Array, last_used: Array, clock: Array, end: int, tolerance: float,
) -> int:  # fmt: skip
    """Step in place until done, or until a kernel row is missing: then return that row's index."""
    # Adding −∞ rules a row out without a branch, which the processor would often guess wrong.
    no_rise, no_fall = np.where(signed < high, 0.0, -np.inf), np.where(signed > low, 0.0, -np.inf)
    first = np.argmax(gradient + no_rise)
    while clock[0] < end:
        if slots[active[first]] < 0:
            return np.int64(active[first])  # type: ignore[return-value]
        first_row, top, own = cache[slots[active[first]]], gradient[first], diagonal[first]
        last_used[slots[active[first]]] = clock[0] + 1

        # Moving a pair by δ gains rise δ − ½ curvature δ², at best rise² / 2 curvature.
        second, best_gain, best_curvature, least = -1, 0.0, 1.0, 1e-14 * own + 1e-100
        for k in range(len(active)):
            rise = top - gradient[k] + no_fall[k]
            curvature = own + diagonal[k] - 2 * first_row[active[k]]
            if rise * abs(rise) > best_gain * curvature and rise > tolerance:
                best_curvature = max(curvature, least)
                second, best_gain = k, rise * rise / best_curvature
        if second < 0:
            return _SOLVED
        if slots[active[second]] < 0:
            return np.int64(active[second])  # type: ignore[return-value]
        second_row = cache[slots[active[second]]]
        last_used[slots[active[second]]] = clock[0]

        room_up, room_down = high[first] - signed[first], signed[second] - low[second]
        step = min((top - gradient[second]) / best_curvature, room_up, room_down)
        signed[first] = high[first] if step == room_up else signed[first] + step
        signed[second] = low[second] if step == room_down else signed[second] - step
        for k in (int(first), second):
            no_rise[k] = 0.0 if signed[k] < high[k] else -np.inf
            no_fall[k] = 0.0 if signed[k] > low[k] else -np.inf
        top = -np.inf
        for k in range(len(active)):
            gradient[k] -= step * (first_row[active[k]] - second_row[active[k]])
            if gradient[k] + no_rise[k] > top:
                first, top = k, gradient[k]  # type: ignore[assignment]
        clock[0] += 1
    return _OUT_OF_STEPS
