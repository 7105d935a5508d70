"""The warnings that are about the model or its prior, and not about a method. They come first."""

from collections.abc import Sequence
from typing import Any

from bayeslin.core.errors import Note
from bayeslin.grading.criticism import MODEL_WARNINGS
from bayeslin.report.kit.blocks import Part, Text

_FAULTS = {
    "prior-dominates": "the default prior, not the data, decided a result",
    "prior-conflict": "a prior is at odds with the data",
    "overdispersed": "the counts vary more than it allows",
    "outliers": "not every row follows it",
    "poor-fit": "it misses a pattern in the data",
}
_UNSETTLED = ("separation", "collinear")
"""Warnings that the data do not settle some of the estimates."""
GRADES_ARE_NARROW = "A good grade says only that a method computes this model well."


def notes_of(result: dict[str, Any]) -> list[Note]:
    return [Note(note["code"], note["message"]) for note in result["warnings"]]


def model_warnings(notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.code in MODEL_WARNINGS]


def other_warnings(notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.code not in MODEL_WARNINGS]


def unsettled(notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.code in _UNSETTLED]


def alert(notes: Sequence[Note]) -> str:
    """The headline over them; empty if there are none."""
    faults = list(dict.fromkeys(_FAULTS[note.code] for note in model_warnings(notes)))
    return f"Check the model before you report it: {'; '.join(faults)}." if faults else ""


def doubts_of_estimates(notes: Sequence[Note]) -> list[str]:
    """What must go with a table that leaves the page and the terminal, where the warnings are."""
    return [*filter(None, [alert(notes)]), *(note.message for note in unsettled(notes))]


def alert_blocks(notes: Sequence[Note]) -> list[Part]:
    if not (headline := alert(notes)):
        return []
    return [Text(headline, "alert"), *(Text(note.message, "warning") for note in model_warnings(notes))]
