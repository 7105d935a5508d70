"""What the calibration study found, and its JSON."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayeslin import __version__
from bayeslin.grading.comparison import SCHEMA, plain
from bayeslin.report.kit.words import count, listing
from bayeslin.studies.calibration.ranks import DRAWS, FALSE_ALARM, LEVELS, Ranks

LOG_LIKELIHOOD = "log likelihood"
AT_ZERO = "log likelihood, effects zero"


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
        levels = [f"{level:.0%} held" for level in LEVELS]
        rows = [["method", "verdict", *levels, "fitted", "not converged", "declined"]]
        for name, ranks in self.methods.items():
            verdict = f"fails: {', '.join(ranks.faults)}" if ranks.faults else ranks.verdict
            held = [f"{each.share:.1%}" for each in ranks.pooled.values()]
            rows.append([name, verdict, *held, *ranks.counts])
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
            "fails_on": ranks.faults,
            "coverage": {f"{level:g}": asdict(each) for level, each in ranks.pooled.items()},
            "fitted": len(ranks.values),
            "unconverged": ranks.unconverged,
            "declined": ranks.declined,
            "reasons": ranks.reasons,
            "parameters": dict(zip(self.quantities[:-1], described, strict=False)),
            "log_likelihood": described[-1],
        }
