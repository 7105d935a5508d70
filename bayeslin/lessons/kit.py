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
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from bayeslin.api.result import Result
from bayeslin.lessons.compact import compacted
from bayeslin.lessons.outputs import Exercise, Frame, Knob, Numbers, Picture, Prose, emit
from bayeslin.lessons.plots import BORDERLINE, Plot
from bayeslin.report.kit.blocks import Badge, Key, Tabular
from bayeslin.report.kit.drawing import drawing, panel
from bayeslin.report.kit.styles import VERDICT_COLOURS
from bayeslin.report.kit.words import number

__all__ = ["Panels", "Plot", "exercise", "figure", "say", "slider", "sliders", "table", "verdicts"]
Panels = Iterator[Plot | str]


def say(markdown: str) -> None:
    """Prose, with TeX between dollar signs. `## ` starts a section, and `> ` the question."""
    emit(Prose(_tidy(markdown)))


def exercise(question: str, answer: str) -> None:
    """Both are Markdown. The answer is folded away."""
    emit(Exercise(_tidy(question), _tidy(answer)))


def verdicts(result: Result) -> pd.Series:
    """Each method's verdict in words, such as "fair (borderline)", for prose, tables and tiles alike."""
    grades = result.summary()
    return grades["verdict"].mask(grades["borderline"].astype(bool), grades["verdict"] + BORDERLINE)


def table(frame: pd.DataFrame, caption: str, style: str = "") -> None:
    """`style` formats the numbers, as ".1%" would; by default they have three significant digits."""

    def cell(value: Any) -> str | Badge:
        if isinstance(value, str):
            verdict = value.removesuffix(BORDERLINE)
            return Badge(verdict, verdict != value) if verdict in VERDICT_COLOURS else value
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
    sliders(draw, {knob: values}, [start], title, caption)


def sliders(
    draw: Callable[..., Panels],
    knobs: Mapping[str, Iterable[Any]],
    starts: Sequence[float],
    title: str,
    caption: str,
) -> None:
    """Several sliders on one figure. `knobs` gives each label's values, and `draw` takes one of each."""
    legend: dict[str, Key] = {}
    values = [list(each) for each in knobs.values()]
    frames = [
        _frame(" ".join(map(_label, setting)), draw(*setting), legend, title) for setting in product(*values)
    ]
    made = [_knob(*each) for each in zip(knobs, values, starts, strict=True)]
    emit(Picture(title, _joined(caption), list(legend.values()), frames, made))


def _knob(label: str, values: list[Any], start: float) -> Knob:
    first = min(range(len(values)), key=lambda at: abs(values[at] - start))
    return Knob(label, [_label(value) for value in values], first)


def _label(value: float) -> str:
    return f"{round(value, 3):g}".replace("-", "−")


def _frame(value: str, drawn: Panels, legend: dict[str, Key], title: str) -> Frame:
    panels = []
    readout = ""
    with drawing():
        for item in drawn:
            if isinstance(item, str):
                readout = _joined(item)
            else:
                legend |= item.keys
                panels.append(compacted(panel(item.axes, f"{title}: {item.description}", item.title)))
    return Frame(value, panels, readout)


def _tidy(text: str) -> str:
    """Unindented, with proper apostrophes and minus signs, and no break at a number's ± or °."""
    text = re.sub(r"(?<=[A-Za-z]{2})'(?=[a-z]|\s)", "’", text)
    text = re.sub(r"(?<=[\s(])-(?=\d)", "−", inspect.cleandoc(text))
    return re.sub(r"(?<=\d)\s(?=[±°])|(?<=±)\s(?=\d)", "\N{NO-BREAK SPACE}", text)


def _joined(text: str) -> str:
    return _tidy(" ".join(text.split()))
