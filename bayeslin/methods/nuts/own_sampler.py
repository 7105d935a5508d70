"""NUTS on a compiled density: the chains' starts, their warm-up, and a thread for each."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayeslin.core.progress import Meter
from bayeslin.kernels.program import Program
from bayeslin.methods.nuts import transitions
from bayeslin.methods.nuts.protocol import CHAINS, STATS, Progress, Sample, cannot_run
from bayeslin.numerics.arrays import Array

_MOST_STARTS = 300
_WINDOWS = (0.0, 0.1, 0.25, 0.45, 0.7)
"""Shares of the warm-up. The scales are estimated again at the end of each window."""
_LARGE_CHANGE = 2.0
"""Once a scale changes by this factor, the tuning of the step begins again."""
_BATCH_SECONDS = 0.1
"""Compiled code runs for about this long before it can report, or be stopped."""


@dataclass(frozen=True, eq=False)
class OwnSampler:
    program: Program
    """z → the log density, and then its gradient."""
    width: float
    """The sd of z that the approximation expects."""

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        results = self.program(points)
        return results[:, 0], results[:, 1:]

    def start(self, accept: float, tune: int, rng: np.random.Generator, progress: Progress) -> Sample:
        stop = threading.Event()
        chains = [_Chain(self, accept, tune, each, stop) for each in rng.spawn(CHAINS)]

        def sample(draws: int, label: str) -> tuple[Array, dict[str, Array]]:
            progress(label)
            before = sum(chain.done for chain in chains)
            meter = Meter(progress, label, sum(draws + chain.tune for chain in chains), "draws")
            with ThreadPoolExecutor(min(CHAINS, os.cpu_count() or 1)) as pool:
                try:
                    running = [pool.submit(chain.sample, draws) for chain in chains]
                    while wait(running, timeout=1).not_done:
                        meter.reach(sum(chain.done for chain in chains) - before)
                except BaseException:
                    stop.set()
                    raise
            points, columns = map(np.array, zip(*(each.result() for each in running), strict=True))
            stats = dict(zip(STATS, np.moveaxis(columns, 2, 0), strict=True))
            return points, stats | {
                "diverging": stats["diverging"] > 0,
                "n_steps": stats["n_steps"].astype(int),
            }

        return sample


class _Chain:
    def __init__(
        self, sampler: OwnSampler, accept: float, tune: int, rng: np.random.Generator, stop: threading.Event
    ) -> None:
        self.accept = accept
        self.tune = tune
        """The warm-up that is still to do."""
        self.rng = rng
        self.stop = stop
        self.done = 0
        self.batch = 16
        size = self.size = sampler.program.results - 1
        vectors = [np.empty((transitions.STATES, size)) for _ in range(3)]
        numbers = [np.empty(transitions.STATES) for _ in range(2)]
        scale = np.full(size, sampler.width)
        self.state = transitions.Chain(*sampler.program.machine(), scale, *vectors, *numbers, np.zeros(5))  # type: ignore[call-arg, arg-type]
        self.state.position[0] = _start(sampler, rng, size) / scale
        self._tune_from(-np.log(size) / 4)

    def sample(self, draws: int) -> tuple[Array, Array]:
        if self.tune:
            ends = [round(share * self.tune) for share in _WINDOWS]
            for start, end in pairwise(ends):
                self._rescale(*self._advance(end - start, warming=True)[:2])
            self._advance(self.tune - ends[-1], warming=True)
            self.tune = 0
        points, _, stats = self._advance(draws, warming=False)
        return points, stats

    def _advance(self, draws: int, warming: bool) -> tuple[Array, Array, Array]:
        """The draws do not depend on how they are cut into batches."""
        points = np.zeros((draws, self.size))
        gradients = np.zeros((draws if warming else 0, self.size))
        stats = np.zeros((draws, len(STATS)))
        at = 0
        while at < draws and not self.stop.is_set():
            some = slice(at, min(at + self.batch, draws))
            started = time.perf_counter()
            transitions.advance(self.state, self.rng, self.accept, points[some], gradients[some], stats[some])
            count = some.stop - at
            rate = count / max(time.perf_counter() - started, 1e-6)
            self.batch = max(min(int(rate * _BATCH_SECONDS), 8 * self.batch), 1)
            self.done += count
            at += count
        return points, gradients, stats

    def _rescale(self, points: Array, gradients: Array) -> None:
        """√(sd of z / sd of its gradient), as nutpie does. For a normal, any few draws give its sd."""
        state = self.state
        with np.errstate(all="ignore"):
            change = np.sqrt(points.std(axis=0) / gradients.std(axis=0)) / state.scale
        # A chain that has not moved, or a gradient that is constant, says nothing.
        change = np.where((np.ptp(points, axis=0) > 0) & (np.ptp(gradients, axis=0) > 0), change, 1)
        change = np.clip(np.nan_to_num(change, nan=1), 1e-3, 1e3)
        state.scale[:] *= change
        state.position[0] /= change
        if np.abs(np.log(change)).max() > np.log(_LARGE_CHANGE):
            self._tune_from(state.tuning[transitions.MEAN_LOG_STEP] - np.log(change).mean())

    def _tune_from(self, log_step: float) -> None:
        self.state.tuning[:] = log_step
        self.state.tuning[[transitions.COUNT, transitions.SHORTFALL]] = 0


def _start(sampler: OwnSampler, rng: np.random.Generator, size: int) -> Array:
    for _ in range(_MOST_STARTS):
        point = rng.uniform(-1, 1, size)
        if np.isfinite(sampler.program(point[None])).all():
            return point
    raise cannot_run("the density or its gradient is not finite at any start that was tried")
