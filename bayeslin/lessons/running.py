"""Running a lesson's script, cell by cell."""

from dataclasses import dataclass
from typing import Any

from bayeslin.lessons import Lesson
from bayeslin.lessons.cells import Cell, seeded, split
from bayeslin.lessons.notebook import lesson_notebook
from bayeslin.lessons.outputs import Output, collecting
from bayeslin.lessons.page import lesson_page
from bayeslin.models.request import settings_of, suitable_threads


@dataclass(frozen=True, eq=False)
class Run:
    lesson: Lesson
    seed: int | None
    """None for a lesson in which nothing is random."""
    cells: list[tuple[Cell, list[Output]]]
    variables: dict[str, Any]
    """As the script left them."""

    def page(self) -> str:
        """One HTML file that needs nothing else."""
        return lesson_page(self.lesson, self.seed, self.cells)

    def notebook(self) -> str:
        """A Jupyter notebook, with this run's outputs in it."""
        return lesson_notebook(self.lesson, self.cells)


def run(lesson: Lesson, seed: int | None) -> Run:
    checked = None if seed is None else settings_of(seed, None, None).seed
    script, seed = seeded(lesson.path.read_text(encoding="utf-8"), checked)
    variables: dict[str, Any] = {"__name__": lesson.name}
    cells = []
    with suitable_threads():
        for cell in split(script):
            with collecting() as outputs:
                exec(compile("\n" * cell.line + cell.source, lesson.path, "exec"), variables)
            cells.append((cell, outputs))
    return Run(lesson, seed, cells, variables)
