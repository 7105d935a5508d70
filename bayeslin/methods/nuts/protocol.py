"""What the reference needs of a sampler: bayeslin's own for compiled densities, or nutpie for PyMC's."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.numerics.arrays import Array

CHAINS = 4
STATS = ("lp", "energy", "diverging", "n_steps", "step_size")
"""Under ArviZ's names."""

Progress = Callable[[str], None]
Sample = Callable[[int, str], tuple[Array, dict[str, Array]]]
"""(draws, a label for progress) → that many more of z, as (chains, draws, d), and their statistics."""


class Sampler(Protocol):
    """NUTS on a density of z. Chains start uniformly in ±1."""

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """The log density and its gradient, from the very code that is sampled."""

    def start(self, accept: float, tune: int, rng: np.random.Generator, progress: Progress) -> Sample:
        """Chains that warm up for `tune` draws, and aim for this acceptance rate."""


def cannot_run(cause: str) -> ComputationError:
    return ComputationError(f"NUTS could not run ({cause}). Check for extreme values, or try tighter priors.")
