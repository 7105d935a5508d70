"""What a lesson's script shows its results with. Notebooks import it, so its names are kept for good.

def draw(rows: int) -> Panels:              # yields each panel, and perhaps one line of text
    plot = Plot("A title", "x", "y")
    plot.line(x[:rows], y[:rows], "laplace")
    yield plot
    yield f"{rows} rows."

slider(draw, "Rows", [5, 10, 20], 10, "The figure's title", "How to read it.")
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd

from bayeslin.lessons.outputs import Exercise, Frame, Numbers, Picture, Prose, emit
from bayeslin.lessons.plots import Plot
from bayeslin.report.kit.blocks import Badge, Key, Tabular
from bayeslin.report.kit.drawing import drawing, panel
from bayeslin.report.kit.styles import VERDICT_COLOURS
from bayeslin.report.kit.words import number

__all__ = ["Panels", "Plot", "exercise", "figure", "say", "slider", "table"]
Panels = Iterator[Plot | str]


def say(markdown: str) -> None:
    """Prose, with TeX between dollar signs. `## ` starts a section, and `> ` the question."""
    emit(Prose(_tidy(markdown)))


def exercise(question: str, answer: str) -> None:
    """Both are Markdown. The answer is folded away."""
    emit(Exercise(_tidy(question), _tidy(answer)))


def table(frame: pd.DataFrame, caption: str, style: str = "") -> None:
    """`style` formats the numbers, as ".1%" would; by default they have three significant digits."""

    def cell(value: Any) -> str | Badge:
        if isinstance(value, str):
            return Badge(value) if value in VERDICT_COLOURS else value
        return (format(value, style) if style and pd.notna(value) else number(value)).replace("-", "−")

    header = [str(name).replace("_", " ") for name in (frame.index.name or "", *frame.columns)]
    rows = [[str(name), *map(cell, row)] for name, row in frame.iterrows()]
    emit(Numbers(Tabular(header, rows, _joined(caption))))


def figure(draw: Callable[[], Panels], title: str, caption: str) -> None:
    legend: dict[str, Key] = {}
    frames = [_frame("", draw(), legend, title)]
    emit(Picture(title, _joined(caption), list(legend.values()), frames))


def slider(
    draw: Callable[[Any], Panels], knob: str, values: Iterable[Any], start: float, title: str, caption: str
) -> None:
    """One frame for each value. The one nearest to `start` shows first, and is the one that prints."""
    legend: dict[str, Key] = {}
    values = list(values)
    labels = (f"{round(value, 3):g}".replace("-", "−") for value in values)
    frames = [_frame(label, draw(value), legend, title) for label, value in zip(labels, values, strict=True)]
    first = min(range(len(values)), key=lambda at: abs(values[at] - start))
    emit(Picture(title, _joined(caption), list(legend.values()), frames, knob, first))


def _frame(value: str, drawn: Panels, legend: dict[str, Key], title: str) -> Frame:
    panels = []
    readout = ""
    with drawing():
        for item in drawn:
            if isinstance(item, str):
                readout = _joined(item)
            else:
                legend |= item.keys
                panels.append(panel(item.axes, f"{title}: {item.description}", item.title))
    return Frame(value, panels, readout)


def _tidy(text: str) -> str:
    """Unindented, with proper apostrophes, and minus signs on the numbers that Python wrote."""
    text = re.sub(r"(?<=[A-Za-z]{2})'(?=[a-z]|\s)", "’", text)
    return re.sub(r"(?<=[\s(])-(?=\d)", "−", inspect.cleandoc(text))


def _joined(text: str) -> str:
    return " ".join(_tidy(text).split())
