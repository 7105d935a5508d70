"""A lesson that has been run, as one page in the report's style."""

import re
from html import unescape

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from bayeslin.lessons import LESSONS, Lesson
from bayeslin.lessons.cells import ScriptCell
from bayeslin.lessons.outputs import TEMPLATES, Output
from bayeslin.lessons.typesetting import Typesetter
from bayeslin.report.kit.blocks import Section
from bayeslin.report.kit.page import render

_RERUN = "To rerun this lesson with other numbers, get it as a notebook: <code>{} --notebook</code>"


def lesson_page(
    lesson: Lesson, seed: int | None, cells: list[tuple[ScriptCell, list[Output]]], gallery: str | None
) -> str:
    # A script opens with its imports and knobs. A page opens with the question, and shows them later.
    setup, *cells = cells
    cells.insert(next(at for at, (cell, _) in enumerate(cells) if cell.kind != "text"), setup)
    typesetter = Typesetter()
    body = "\n".join(_cell(cell, outputs, typesetter) for cell, outputs in cells)
    sections = re.findall(r"<h2>(.*?)</h2>(.*?)(?=<h2>|\Z)", body, re.DOTALL)
    command = f"bayeslin lesson {lesson.name}" + ("" if seed is None else f" --seed {seed}")
    numbered = {each.number: each for each in LESSONS.values()}
    kicker = Markup("lesson {} of {}").format(lesson.number, len(LESSONS))
    if gallery:
        kicker += Markup(' · <a href="{}">Gallery</a>').format(gallery)
    return render(
        "lesson.html",
        TEMPLATES,
        title=lesson.title,
        kicker=kicker,
        subtitle=lesson.summary,
        footer=Markup(_RERUN).format(command),
        sections=[Section(unescape(title), [Markup(content)]) for title, content in sections],
        glyphs=typesetter.glyphs(),
        gallery=gallery,
        before=numbered.get(lesson.number - 1),
        after=numbered.get(lesson.number + 1),
    )


def _cell(cell: ScriptCell, outputs: list[Output], typesetter: Typesetter) -> str:
    working = _code(cell.working) if cell.kind == "exercise" and cell.working else ""
    shown = "\n".join(output.html(typesetter.html, working) for output in outputs)
    if cell.kind == "code":
        return f"{_code(cell.source)}\n{shown}"
    if cell.kind == "drawing":
        folded = f"<summary>The code that made this</summary>{_code(cell.source)}"
        return f'{shown}\n<details class="drawn">{folded}</details>'
    return shown


def _code(source: str) -> str:
    coloured = highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip()
    return f'<pre tabindex="0"><code>{coloured}</code></pre>'
