"""A lesson's script, cut into cells at lines that start with `# %%`. A word after that gives the kind.

# %%            code that the reader is meant to read
# %% drawing    code that draws a figure or a table; it is folded away below it
# %% text       prose, with the few lines that look up its numbers
# %% exercise   the code of an answer, which is folded away with that answer
"""

import ast
import inspect
import re
from dataclasses import dataclass

KINDS = ("code", "drawing", "text", "exercise")
_MARK = re.compile(r"^# %% ?(.*)\n", re.MULTILINE)
_SEED = re.compile(r"^SEED = (\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    line: int
    """Where it starts in the script, counted from 0, so that a traceback points to the right place."""

    @property
    def fixed_text(self) -> str | None:
        """The Markdown of a cell that says something with no number in it."""
        match ast.parse(self.source).body:
            case [ast.Expr(ast.Call(ast.Name("say"), [ast.Constant(str(text))]))]:
                return inspect.cleandoc(text)
        return None

    @property
    def working(self) -> str:
        """An exercise's code, without the closing call that holds its words."""
        return "\n".join(self.source.split("\n")[: ast.parse(self.source).body[-1].lineno - 1]).strip()


def seeded(script: str, seed: int | None) -> tuple[str, int | None]:
    """The script with this seed written in, and the seed that it then has: None if nothing is random."""
    script = script if seed is None else _SEED.sub(f"SEED = {seed}", script)
    found = _SEED.search(script)
    return script, int(found[1]) if found else None


def split(script: str) -> list[Cell]:
    """Whatever stands above the first mark, such as the docstring, is left out."""
    marks, cells = list(_MARK.finditer(script)), []
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(script)], strict=True):
        kind, source = mark[1] or "code", script[mark.end() : end]
        if kind not in KINDS:
            raise ValueError(f"{mark[0].strip()!r} is not a kind of cell. Use one of: {', '.join(KINDS)}.")
        cells.append(Cell(kind, source.strip(), script.count("\n", 0, end - len(source.lstrip()))))
    return cells
