"""NUTS by nutpie, on a PyMC model whose one variable is z."""

import ctypes
import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.progress import Meter
from bayeslin.methods.nuts.protocol import CHAINS, STATS, Progress, Sample, cannot_run
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class NutpieSampler:
    compiled: Any

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """NaN where the function fails. Its calling convention is why nutpie's version is bounded."""
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
        function = signature(self.compiled.compiled_logp_func.address)
        points = np.ascontiguousarray(points, float)
        values = np.empty((len(points), 1))
        gradients = np.empty_like(points)
        for point, gradient, value in zip(points, gradients, values, strict=True):
            addresses = [each.ctypes.data for each in (point, gradient, value, self.compiled.user_data)]
            if function(len(point), *addresses) != 0:
                value[:] = gradient[:] = np.nan
        return values[:, 0], gradients

    def start(self, accept: float, tune: int, rng: np.random.Generator, progress: Progress) -> Sample:
        """nutpie cannot resume, so each call is a new run with a warm-up of its own."""

        def sample(draws: int, label: str) -> tuple[Array, dict[str, Array]]:
            progress(label)
            meter = Meter(progress, label, CHAINS * (draws + tune), "draws")
            trace = self._trace(
                meter, seed=int(rng.integers(2**62)), draws=draws, tune=tune, target_accept=accept
            )
            stats = {
                name: trace["sample_stats"]["logp" if name == "lp" else name].to_numpy() for name in STATS
            }
            return trace["posterior"]["z"].to_numpy(), stats

        return sample

    def _trace(self, meter: Meter, **options: Any) -> Any:
        import nutpie

        chains: list[Any] = []
        # The last nutpie for Python 3.11 does not say how far it is.
        if "progress_callback" in inspect.signature(nutpie.sample).parameters:
            options["progress_callback"] = partial(chains.__setitem__, slice(None))
        # Blocking, nutpie would answer Ctrl-C by returning half a trace as if it were whole.
        running = nutpie.sample(
            self.compiled, chains=CHAINS, save_warmup=False, progress_bar=False, blocking=False, **options
        )
        try:
            while True:
                try:
                    return running.wait(timeout=2)
                except TimeoutError:
                    if chains:
                        meter.reach(sum(chain.finished_draws for chain in chains))
        except RuntimeError as error:
            raise cannot_run(str(error).splitlines()[0]) from None
        except BaseException:
            running.cancel()
            raise
