"""A lesson as a Jupyter notebook (format 4.5), and its outputs as a notebook shows them.

Prose with a number in it is a code cell whose source starts out hidden, so it follows the knobs.
"""

import base64
import json
import re
import sys
from typing import Any

from bayeslin.lessons import Lesson
from bayeslin.lessons.cells import Cell
from bayeslin.lessons.outputs import Exercise, Output, Picture, Prose
from bayeslin.lessons.page import TEMPLATES
from bayeslin.report.kit.page import render

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
_ADVICE = (
    "*Change the numbers in the first code cell and run all cells: the figures, and the numbers in the "
    "text, follow. The words around them were written for the numbers as they stand.*"
)


def lesson_notebook(lesson: Lesson, cells: list[tuple[Cell, list[Output]]]) -> str:
    written = [_markdown(f"# {lesson.number}. {lesson.title}\n\n{lesson.summary}\n\n{_ADVICE}")]
    count = 0
    for cell, outputs in cells:
        if (text := cell.fixed_text) is not None:
            written.append(_markdown(text))
            continue
        count += 1
        written.append(
            {
                "cell_type": "code",
                "metadata": {} if cell.kind == "code" else {"jupyter": {"source_hidden": True}},
                "source": cell.source.splitlines(keepends=True),
                "execution_count": count,
                "outputs": [
                    {"output_type": "display_data", "metadata": {}, "data": _forms(output)}
                    for output in outputs
                ],
            }
        )
    named = [{"id": f"cell-{number}", **cell} for number, cell in enumerate(written)]
    document = {"nbformat": 4, "nbformat_minor": 5, "metadata": _METADATA, "cells": named}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def display(output: Output) -> None:
    """In a notebook; and as plain text when a lesson is run as a script."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        print(_forms(output)["text/plain"], end="\n\n")
    else:
        shell.display_pub.publish(_forms(output))


def _markdown(text: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def _forms(output: Output) -> dict[str, str]:
    if isinstance(output, Prose):
        return dict.fromkeys(("text/markdown", "text/plain"), output.markdown)
    if isinstance(output, Exercise):
        folded = f"<details><summary>Answer</summary>\n\n{output.answer}\n\n</details>"
        return {
            "text/markdown": f"**Exercise.** {output.question}\n\n{folded}",
            "text/plain": f"Exercise. {output.question}\n\nAnswer. {output.answer}",
        }
    if isinstance(output, Picture):
        plain = f"Figure: {output.title}"
    else:
        rows = (output.header, *output.rows)
        plain = "\n".join("\t".join(str(getattr(cell, "verdict", cell)) for cell in row) for row in rows)
    html = re.sub("<svg (.*?</svg>)", _as_image, render("output.html", TEMPLATES, item=output))
    return {"text/html": html, "text/plain": plain}


def _as_image(key: re.Match[str]) -> str:
    """Jupyter strips inline SVG, and so a legend's keys, from a notebook that it does not yet trust."""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {key[1]}'
    return f'<img alt="" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
