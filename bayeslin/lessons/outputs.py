"""What a lesson shows, and where it goes: to the page being built, or else to the notebook's screen."""

import base64
import re
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from markupsafe import Markup

from bayeslin.lessons.plots import BORDERLINE
from bayeslin.report.kit.blocks import Key, Panel, Tabular
from bayeslin.report.kit.page import render

TEMPLATES = Path(__file__).with_name("templates")
Typeset = Callable[[str], Markup]


class Output(Protocol):
    def html(self, typeset: Typeset, working: str) -> str:
        """For the page. `typeset` sets Markdown, and `working` is the HTML of an exercise's code."""

    def forms(self) -> dict[str, str]:
        """For a notebook, by MIME type."""


@dataclass(frozen=True)
class Prose:
    markdown: str

    def html(self, typeset: Typeset, working: str) -> str:
        return typeset(self.markdown)

    def forms(self) -> dict[str, str]:
        return {"text/markdown": self.markdown, "text/plain": self.markdown}


@dataclass(frozen=True)
class Exercise:
    question: str
    answer: str

    def html(self, typeset: Typeset, working: str) -> str:
        folded = f"<details><summary>Answer</summary>{typeset(self.answer)}{working}</details>"
        return f'<div class="exercise">{typeset(self.question)}{folded}</div>'

    def forms(self) -> dict[str, str]:
        folded = f"<details><summary>Answer</summary>\n\n{self.answer}\n\n</details>"
        return {
            "text/markdown": f"**Exercise.** {self.question}\n\n{folded}",
            "text/plain": f"Exercise. {self.question}\n\nAnswer. {self.answer}",
        }


@dataclass(frozen=True)
class Numbers:
    table: Tabular

    def html(self, typeset: Typeset, working: str) -> str:
        return render("output.html", TEMPLATES, table=self.table)

    def forms(self) -> dict[str, str]:
        rows = (self.table.header, *self.table.rows)
        plain = "\n".join("\t".join(map(_in_words, row)) for row in rows)
        return {"text/html": render("output.html", TEMPLATES, table=self.table), "text/plain": plain}


@dataclass(frozen=True)
class Frame:
    """A figure at one setting of its knobs."""

    value: str
    panels: Sequence[Panel]
    readout: str


@dataclass(frozen=True)
class Knob:
    label: str
    values: Sequence[str]
    start: int


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    legend: Sequence[Key]
    frames: Sequence[Frame]
    """One for each setting of the knobs, of which the last varies fastest."""
    knobs: Sequence[Knob] = ()
    """A still has none, and one frame."""

    @property
    def start(self) -> int:
        """The frame that shows first."""
        frame = 0
        for knob in self.knobs:
            frame = frame * len(knob.values) + knob.start
        return frame

    def html(self, typeset: Typeset, working: str) -> str:
        return render("output.html", TEMPLATES, table=None, figure=self, in_notebook=False)

    def forms(self) -> dict[str, str]:
        html = render("output.html", TEMPLATES, table=None, figure=self, in_notebook=True)
        return {
            "text/html": re.sub("<svg (.*?</svg>)", _as_image, html),
            "text/plain": f"Figure: {self.title}",
        }


def _in_words(cell: Any) -> str:
    return getattr(cell, "verdict", cell) + BORDERLINE * getattr(cell, "borderline", False)


def _as_image(key: re.Match[str]) -> str:
    """Jupyter strips inline SVG, and so a legend's keys, from a notebook that it does not yet trust."""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {key[1]}'
    return f'<img alt="" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'


def _display(output: Output) -> None:
    """In a notebook; and as plain text when a lesson is run as a script."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        print(output.forms()["text/plain"], end="\n\n")
    else:
        shell.display_pub.publish(output.forms())


DESTINATION: ContextVar[Callable[[Output], None]] = ContextVar("destination", default=_display)


def emit(output: Output) -> None:
    DESTINATION.get()(output)
