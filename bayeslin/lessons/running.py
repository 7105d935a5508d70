"""Running a lesson's script once, cell by cell, to give its page and its notebook."""

import re
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from bayeslin.lessons import Lesson, find_lesson
from bayeslin.lessons.cells import ScriptCell, split
from bayeslin.lessons.notebook import lesson_notebook
from bayeslin.lessons.outputs import DESTINATION, Output
from bayeslin.lessons.page import lesson_page
from bayeslin.models.request import settings_of, suitable_threads

_SEED = re.compile(r"^SEED = \d+", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class LessonRun:
    lesson: Lesson
    cells: list[tuple[ScriptCell, list[Output]]]
    variables: dict[str, Any]
    """As the script left them."""

    @property
    def seed(self) -> int | None:
        """None for a lesson in which nothing is random."""
        return self.variables.get("SEED")

    def page(self, gallery: str | None = None) -> str:
        """One HTML file that needs nothing else.

        `gallery` is the address of an index, from this page. With it the page links there, and to the
        lessons before and after it, which must lie beside it as NAME.html.
        """
        return lesson_page(self.lesson, self.seed, self.cells, gallery)

    def notebook(self) -> str:
        """A Jupyter notebook, with this run's outputs in it."""
        return lesson_notebook(self.lesson, self.cells)


def run_lesson(name: str | int, seed: int | None = None) -> LessonRun:
    """By its name or its number. `seed` replaces the script's own."""
    lesson = find_lesson(name)
    script = lesson.path.read_text(encoding="utf-8")
    if seed is not None:
        script = _SEED.sub(f"SEED = {settings_of(seed, None, None).seed}", script)
    run = LessonRun(lesson, [(cell, []) for cell in split(script)], {"__name__": lesson.name})
    context = copy_context()
    with suitable_threads():
        for cell, outputs in run.cells:
            context.run(DESTINATION.set, outputs.append)
            context.run(exec, compile("\n" * cell.line + cell.source, lesson.path, "exec"), run.variables)
    return run
