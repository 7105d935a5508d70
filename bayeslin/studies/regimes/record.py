"""What the regime study found, and its JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayeslin import __version__
from bayeslin.grading.comparison import SCHEMA, plain
from bayeslin.methods.table import METHODS
from bayeslin.report.kit.words import count, listing
from bayeslin.studies.group_scenarios import USUAL_GROUPS
from bayeslin.studies.scenarios import MOST_COLUMNS, USUAL, Label

_ORDER = ("good", "fair", "poor")


@dataclass(frozen=True)
class Outcome:
    """One method on one data set."""

    verdict: str
    """good, fair, poor, unknown or declined."""
    error: float | None = None
    """The largest of the three errors, as a multiple of what `good` allows."""
    converged: bool | None = None
    """None if the method gave no fit."""
    reason: str | None = None


def verdict_of(cell: Sequence[Outcome]) -> str:
    """The median verdict, the worse on a tie. There is none unless most replicates were graded."""
    graded = sorted((each.verdict for each in cell if each.verdict in _ORDER), key=_ORDER.index)
    if 2 * len(graded) > len(cell):
        return graded[len(graded) // 2]
    return "declined" if 2 * sum(each.verdict == "declined" for each in cell) > len(cell) else "unknown"


def error_of(cell: Sequence[Outcome]) -> float:
    """The median error, the larger on a tie, so that it is at most 1 just where the cell is good."""
    errors = sorted(each.error for each in cell if each.error is not None)
    return errors[len(errors) // 2] if verdict_of(cell) in _ORDER else np.nan


def rounded_up(rows: float) -> int:
    """To two digits."""
    step = 10 ** max(int(np.log10(rows)) - 1, 0)
    return int(np.ceil(rows / step)) * step


@dataclass(frozen=True, eq=False)
class Regimes:
    seed: int
    ess: int
    model: dict[str, Any] | None
    """The user's model; None for the built-in scenarios."""
    rows: tuple[int, ...]
    scenarios: tuple[Label, ...]
    cells: dict[str, list[list[tuple[Outcome, ...]]]]
    """[method][scenario][rows][replicate]."""
    declined: dict[str, str]
    warnings: list[dict[str, str]]
    factor: str | None = None
    """The factor whose groups were drawn, if the model has group effects."""

    @property
    def unit(self) -> str:
        """What `rows` counts."""
        return "rows a group" if self.factor is not None and self.model is None else "rows"

    @property
    def usual(self) -> int:
        return next(line for line, label in enumerate(self.scenarios) if label.usual)

    @property
    def distinct(self) -> list[int]:
        """The scenarios with the usual one first, and only once."""
        return [self.usual, *(line for line, label in enumerate(self.scenarios) if not label.usual)]

    def varying(self, what: str) -> list[int]:
        """The scenarios of one group of the map, such as "columns"."""
        return [line for line, label in enumerate(self.scenarios) if label.varies == what]

    def errors(self, method: str, scenario: int) -> list[float]:
        return [error_of(cell) for cell in self.cells[method][scenario]]

    @property
    def subject(self) -> str:
        """The baseline method if it was graded, or else the first."""
        return max(self.cells, key=lambda name: METHODS[name].baseline)

    def name(self, scenario: int) -> str:
        if scenario == self.usual:
            return ", ".join(label.text for label in self.scenarios if label.usual)
        return self.scenarios[scenario].text

    @property
    def replicates(self) -> int:
        return len(next(iter(self.cells.values()))[0][0])

    def good_from(self, method: str, scenario: int) -> int | None:
        """The rows from which every cell is good; None if the last is not.

        Between the last cell that is not good and the next, log error is taken as linear in log rows,
        and the crossing is rounded up to two digits.
        """
        cells = self.cells[method][scenario]
        last = max((at for at, cell in enumerate(cells) if verdict_of(cell) != "good"), default=-1)
        if last + 1 == len(cells):
            return None
        before, after = error_of(cells[last]), error_of(cells[last + 1])
        if last < 0 or not before > 1 >= after > 0:
            return self.rows[last + 1]
        low, high = self.rows[last : last + 2]
        return min(rounded_up(low * (high / low) ** (np.log(before) / np.log(before / after))), high)

    def rows_needed(self, method: str, scenario: int) -> float:
        """`good_from`; but infinite if the last cell is not good, and NaN if it has no grade."""
        if np.isnan(self.errors(method, scenario)[-1]):
            return np.nan
        return self.good_from(method, scenario) or np.inf

    def need(self, method: str, scenario: int) -> str:
        """`good_from` in a word or two."""
        rows, last = self.good_from(method, scenario), verdict_of(self.cells[method][scenario][-1])
        if rows is None:
            return f"> {self.rows[-1]:,}" if last in _ORDER else last
        return f"≤ {rows:,}" if rows == self.rows[0] else f"{rows:,}"

    def needs(self, scenario: int) -> list[str]:
        return [self.need(method, scenario) for method in self.cells]

    def overview(self) -> list[list[str]]:
        """The terminal's table."""
        rows = [[self.scenarios[line].text, *self.needs(line)] for line in self.distinct]
        return [[f"{self.unit} until good", *self.cells], *rows]

    @property
    def answer(self) -> str:
        method = self.subject
        line = self.usual
        rows, title = self.good_from(method, line), METHODS[method].title
        if self.model is not None:
            where = f"On data like your {self.model['rows_used']:,} rows"
        elif self.factor is not None:
            where = f"With {USUAL_GROUPS['groups']} groups and a group sd of {USUAL_GROUPS['group_sd']:g}"
        else:
            where = f"With {USUAL['columns']} independent columns and balanced classes"
        if rows is None and verdict_of(self.cells[method][line][-1]) not in _ORDER:
            return f"{where}, {title} got no grade at {self.rows[-1]:,} {self.unit}, so there is no answer."
        if rows is None:
            # More groups can make a method worse.
            lack = "not yet" if self.factor is None else "not"
            found = f"is {lack} good at {self.rows[-1]:,} {self.unit}"
        elif rows == self.rows[0]:
            found = f"is good from {rows:,} {self.unit}, the fewest tried"
        else:
            found = f"is good from about {rows:,} {self.unit}"
        if self.factor is not None:
            return f"{where}, {title} {found}. {self._best()}"
        hard = [
            f"{self.amount(method, at)} with {label.text}"
            for at, label in enumerate(self.scenarios)
            if (label.varies, label.value) in (("columns", MOST_COLUMNS), ("event_rate", 0.05))
        ]
        return f"{where}, {title} {found}" + (f"; it takes {', and '.join(hard)}." if hard else ".")

    def _best(self) -> str:
        """A sentence on the methods that are good in most cells."""
        good = {
            method: sum(verdict_of(cell) == "good" for line in self.distinct for cell in lines[line])
            for method, lines in self.cells.items()
        }
        most = max(good.values())
        if most == 0:
            return "No method that was tried is good in any cell of the map."
        best = listing([method for method, number in good.items() if number == most], len(good))
        cells = count(len(self.distinct) * len(self.rows), "cell")
        return f"Most often good: {best}, in {most} of the map's {cells}."

    def amount(self, method: str, scenario: int) -> str:
        """`need`, to stand in a sentence."""
        need = self.need(method, scenario)
        if need.isalpha():
            return "an unknown number"
        return f"about {need}" if need[0].isdigit() else need.replace(">", "over").replace("≤", "at most")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return plain(
            {
                "schema": SCHEMA,
                "study": "regimes",
                "bayeslin": __version__,
                "seed": self.seed,
                "reference": {"name": "importance", "ess": self.ess},
                "model": self.model,
                "replicates": self.replicates,
                "rows": self.rows,
                **({} if self.factor is None else {"unit": self.unit, "factor": self.factor}),
                "answer": self.answer,
                "methods": {
                    method: [self._line(method, line) for line in range(len(self.scenarios))]
                    for method in self.cells
                },
                "declined": self.declined,
                "warnings": self.warnings,
            }
        )

    def _line(self, method: str, line: int) -> dict[str, Any]:
        cells = [
            {
                "rows": rows,
                "verdict": verdict_of(cell),
                "error": error_of(cell),
                "replicates": [asdict(each) for each in cell],
            }
            for rows, cell in zip(self.rows, self.cells[method][line], strict=True)
        ]
        return asdict(self.scenarios[line]) | {"good_from": self.good_from(method, line), "cells": cells}
