"""A lesson as a Jupyter notebook.

Prose with a number in it is a code cell whose source starts out hidden, so it follows the knobs.
"""

from itertools import count

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from bayeslin.lessons import Lesson
from bayeslin.lessons.cells import ScriptCell
from bayeslin.lessons.outputs import Output

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
_ADVICE = (
    "*Change the numbers in the first code cell and run all cells: the figures, and the numbers in the "
    "text, follow. The words around them were written for the numbers as they stand.*"
)


def lesson_notebook(lesson: Lesson, cells: list[tuple[ScriptCell, list[Output]]]) -> str:
    heading = f"# {lesson.number}. {lesson.title}\n\n{lesson.summary}\n\n{_ADVICE}"
    written = [new_markdown_cell(heading, id="cell-0")]
    executions = count(1)
    for number, (cell, outputs) in enumerate(cells, 1):
        if (text := cell.fixed_text) is not None:
            written.append(new_markdown_cell(text, id=f"cell-{number}"))
            continue
        code = new_code_cell(cell.source, id=f"cell-{number}", execution_count=next(executions))
        code.outputs = [new_output("display_data", output.forms()) for output in outputs]
        if cell.kind != "code":
            code.metadata.jupyter = {"source_hidden": True}
        written.append(code)
    return nbformat.writes(new_notebook(cells=written, metadata=_METADATA)) + "\n"
