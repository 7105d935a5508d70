"""Whether ranks are uniform, what intervals covered, and the calibration study's JSON."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from bayeslin import __version__
from bayeslin.core.quiet import quiet_libraries
from bayeslin.grading.comparison import SCHEMA, plain
from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.words import count, listing

LOG_LIKELIHOOD = "log likelihood"
AT_ZERO = "log likelihood, effects zero"
LEVELS = (0.5, 0.8, 0.95)
FALSE_ALARM = 0.01
"""The most that a correct method's chance of failing may be, over all its quantities."""
GRID = np.arange(1, 40) / 40
LEAST_RANKS = 20
DRAWS = 199
"""Taken at random from a sampler's thousands, so that they are as good as independent."""


@cache
def band(size: int, quantities: int) -> tuple[Array, Array]:
    """The fewest and most of `size` uniform ranks below each point of GRID, at all of them at once.

    This is ArviZ's simultaneous band (Säilynoja, Bürkner and Vehtari, 2022). The quantities share
    FALSE_ALARM equally, by Bonferroni's inequality.
    """
    with quiet_libraries():
        from arviz_stats.ecdf_utils import get_pointwise_confidence_band, simulate_confidence_bands

        chance = FALSE_ALARM / quantities
        runs, rng = min(int(25 / chance), 100_000), np.random.default_rng(0)
        pointwise = simulate_confidence_bands(size, 1, GRID, 1 - chance, runs, rng)
        low, high = get_pointwise_confidence_band(pointwise, size, GRID)
    return np.round(np.nan_to_num(low, nan=0) * size), np.round(np.nan_to_num(high, nan=1) * size)


@dataclass(frozen=True, eq=False)
class Ranks:
    """One method's. A replicate may be left out on account of its data without biasing the rest."""

    values: Array
    """(replicates fitted, quantities), in (0, 1). The last quantity is the log likelihood."""
    unconverged: int
    """These are ranked like the rest, as they are what a user would have got."""
    reasons: dict[str, int]
    """Why the other replicates were declined, and how many."""

    @property
    def declined(self) -> int:
        return sum(self.reasons.values())

    @cached_property
    def below(self) -> Array:
        """(quantities, GRID): how many ranks lie below each point."""
        return np.array([np.searchsorted(np.sort(ranks), GRID) for ranks in self.values.T])

    @cached_property
    def excess(self) -> Array:
        """(quantities,): the ECDF's furthest excursion, as a multiple of the band's. Above 1 is outside."""
        (low, high), expected = band(*self.values.shape), GRID * len(self.values)
        room = np.where(self.below > expected, high - expected, expected - low)
        return (np.abs(self.below - expected) / np.maximum(room, 1e-9)).max(axis=1)

    @property
    def verdict(self) -> str:
        if len(self.values) < LEAST_RANKS:
            return "unknown"
        return "fails" if (self.excess > 1).any() else "passes"

    def coverage(self, level: float) -> Array:
        """(quantities,): how often the central interval held the truth."""
        return (np.abs(self.values - 0.5) < level / 2).mean(axis=0)

    def held(self, level: float) -> str:
        """The coverage, averaged over the parameters."""
        return f"{self.coverage(level)[:-1].mean():.0%}"

    @property
    def counts(self) -> list[str]:
        return [f"{number:,}" for number in (len(self.values), self.unconverged, self.declined)]


@dataclass(frozen=True, eq=False)
class Calibration:
    seed: int
    ess: int
    model: dict[str, Any]
    model_warnings: list[dict[str, str]]
    built_in: bool
    """Whether the model is the study's own."""
    quantities: tuple[str, ...]
    replicates: int
    methods: dict[str, Ranks]
    declined: dict[str, str]

    @property
    def grouped(self) -> bool:
        return self.quantities[-1] == AT_ZERO

    def outside(self, method: str) -> list[str]:
        ranks = self.methods[method]
        if ranks.verdict != "fails":
            return []
        return [self.quantities[j] for j in np.flatnonzero(ranks.excess > 1)]

    def overview(self) -> list[list[str]]:
        """The terminal's table."""
        rows = [["method", "ranks", "95% interval held", "fitted", "not converged", "declined"]]
        for name, ranks in self.methods.items():
            rows.append([name, ranks.verdict, ranks.held(0.95), *ranks.counts])
        return rows

    @property
    def answer(self) -> str:
        clauses = []
        for verdict, one, several in (
            ("fails", "is miscalibrated", "are miscalibrated"),
            ("passes", "shows no miscalibration", "show no miscalibration"),
            ("unknown", "fitted too few to tell", "fitted too few to tell"),
        ):
            if names := [name for name, ranks in self.methods.items() if ranks.verdict == verdict]:
                clauses.append(f"{listing(names, 20)} {one if len(names) == 1 else several}")
        return f"Over {count(self.replicates, 'simulated data set')}, {'; '.join(clauses)}."

    @property
    def warnings(self) -> list[dict[str, str]]:
        notes = list(self.model_warnings)
        of = f"of {self.replicates:,} data sets"
        for name, ranks in self.methods.items():
            if ranks.declined:
                message = f"{name} declined {ranks.declined:,} {of}, which are left out of its ranks"
                reason = next(iter(ranks.reasons))
                notes.append({"code": "replicates-declined", "message": f"{message}: {reason}"})
            if ranks.unconverged:
                message = f"{name} did not converge on {ranks.unconverged:,} {of}."
                notes.append(
                    {"code": "not-converged", "message": f"{message} They are ranked with the rest."}
                )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return plain(
            {
                "schema": SCHEMA,
                "study": "calibration",
                "bayeslin": __version__,
                "seed": self.seed,
                "model": self.model,
                "replicates": self.replicates,
                "draws": DRAWS,
                "ess": self.ess,
                "false_alarm": FALSE_ALARM,
                "answer": self.answer,
                "methods": {name: self._method(ranks) for name, ranks in self.methods.items()},
                "declined": self.declined,
                "warnings": self.warnings,
            }
        )

    def _method(self, ranks: Ranks) -> dict[str, Any]:
        coverage = {f"{level:g}": ranks.coverage(level) for level in LEVELS}
        described = [
            {
                "inside_band": None if ranks.verdict == "unknown" else ranks.excess[j] <= 1,
                "coverage": {level: shares[j] for level, shares in coverage.items()},
                "ranks": ranks.values[:, j].round(5),
            }
            for j in range(len(self.quantities))
        ]
        return {
            "verdict": ranks.verdict,
            "fitted": len(ranks.values),
            "unconverged": ranks.unconverged,
            "declined": ranks.declined,
            "reasons": ranks.reasons,
            "parameters": dict(zip(self.quantities[:-1], described, strict=False)),
            "log_likelihood": described[-1],
        }
