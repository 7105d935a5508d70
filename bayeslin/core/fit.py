"""What a method is given, and what it returns."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import LEVELS, Summary
from bayeslin.numerics.arrays import Array

DEFAULT_ESS = 10_000
MOST_PARAMETERS = 1000
"""For any method that keeps draws, and so for grading."""
SAMPLERS = {"auto": False, "pymc": True}
"""For each value of --sampler: whether NUTS may evaluate nothing but a PyMC graph."""


def check_gradable(parameters: int) -> None:
    if parameters > MOST_PARAMETERS:
        raise InputError(
            f"The model has {parameters:,} parameters, and a reference is limited to {MOST_PARAMETERS:,}. "
            "Grade a smaller model, or use `fit`, which needs no reference."
        )


def spaced_draws(length: int, most: int) -> Array:
    """Where in a chain the draws stand that are kept when it is thinned to at most so many."""
    kept = min(length, most)
    return np.arange(kept) * length // kept


def silent(message: str) -> None:
    """The default for progress: the library prints nothing unasked."""


@dataclass(frozen=True)
class Settings:
    seed: int
    ess: int = DEFAULT_ESS
    progress: Callable[[str], None] = silent
    sampler: str = "auto"
    level: float | None = None
    """Of an interval to give beside the 95% one."""

    def __post_init__(self) -> None:
        choose(SAMPLERS, self.sampler, "value of --sampler")

    @property
    def only_pymc(self) -> bool:
        return SAMPLERS[self.sampler]

    @property
    def levels(self) -> tuple[float, ...]:
        """Of the quantiles that a summary is to have."""
        return LEVELS if self.level is None else (*LEVELS, (1 - self.level) / 2, (1 + self.level) / 2)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no number depends on what else was run."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior with its own diagnostics."""

    posterior: Posterior
    log_evidence: float | None = None
    evidence_kind: Literal["exact", "estimate", "bound"] = "estimate"
    log_evidence_se: float | None = None
    converged: bool = True
    """For a sampler: whether it is trusted."""
    iterations: int | None = None
    seconds: float | None = None
    has_true_tails: bool = False
    """Whether it has the posterior's own tails. If the posterior has no variance, neither has this."""
    effects: Summary | None = None
    """Of the group effects, if the model has any. `posterior` then draws only the population parameters."""
    diagnostics: dict[str, Any] = field(default_factory=dict)
    """Plain numbers and text, which go into the JSON as they are."""
    doubts: tuple[str, ...] = ()
    """Why a sampler is not trusted, each a clause."""
    notes: tuple[Note, ...] = ()
    log_ratios: Array | None = None
    """log p − log q at draws from q, if the method had to compute them and q cannot give them again."""
    sampler_stats: dict[str, Any] = field(default_factory=dict)
    """(chains, draws) arrays under ArviZ's names."""
