"""A lesson that has been run, as one page in the report's style."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from bayeslin.lessons import LESSONS, Lesson
from bayeslin.lessons.cells import Cell
from bayeslin.lessons.outputs import Exercise, Output, Prose
from bayeslin.lessons.typesetting import Typesetter
from bayeslin.report.kit.blocks import Section
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.kit.page import render

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Code:
    html: Markup
    folded: bool = False


@dataclass(frozen=True)
class Question:
    question: Markup
    answer: Markup
    working: Code | None


def lesson_page(lesson: Lesson, seed: int | None, cells: list[tuple[Cell, list[Output]]]) -> str:
    typesetter = Typesetter()
    with drawing():
        blocks = [block for cell, outputs in cells for block in _blocks(cell, outputs, typesetter)]
        sections = _sections(blocks, typesetter)
    command = f"bayeslin lesson {lesson.name}" + ("" if seed is None else f" --seed {seed}")
    return render(
        "lesson.html",
        TEMPLATES,
        title=lesson.title,
        kicker=f"lesson {lesson.number} of {len(LESSONS)}",
        subtitle=lesson.summary,
        footer=f"To rerun this lesson with other numbers, get it as a notebook: {command} --notebook",
        sections=sections,
        glyphs=typesetter.glyphs(),
    )


def _sections(blocks: list[Any], typesetter: Typesetter) -> list[Section]:
    """A script must open with its imports and knobs; a page opens with the question, and shows them later."""
    setup, *blocks = blocks
    first = next(at for at, block in enumerate(blocks) if isinstance(block, Code))
    sections: list[tuple[str, list[Any]]] = []
    for block in [*blocks[:first], setup, *blocks[first:]]:
        if not isinstance(block, Prose):
            sections[-1][1].append(block)
            continue
        continued, *started = ("\n" + block.markdown).split("\n## ")
        if continued:
            sections[-1][1].append(typesetter.html(continued))
        for title, _, text in (part.partition("\n") for part in started):
            sections.append((title, [typesetter.html(text)]))
    return [Section(title, content) for title, content in sections]


def _blocks(cell: Cell, outputs: list[Output], typesetter: Typesetter) -> list[Any]:
    blocks: list[Any] = [_code(cell.source)] if cell.kind == "code" else []
    for output in outputs:
        if isinstance(output, Exercise):
            working = _code(cell.working) if cell.working else None
            blocks.append(Question(typesetter.html(output.question), typesetter.html(output.answer), working))
        else:
            blocks.append(output)
    return [*blocks, _code(cell.source, folded=True)] if cell.kind == "drawing" else blocks


def _code(source: str, folded: bool = False) -> Code:
    return Code(Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip()), folded)
