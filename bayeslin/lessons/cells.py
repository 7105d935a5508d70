"""A lesson's script, cut into cells at lines that start with `# %%`. A word after that gives the kind.

# %%            code that the reader is meant to read
# %% drawing    code that draws a figure or a table; it is folded away below it
# %% text       prose, with the few lines that look up its numbers
# %% exercise   the code of an answer, which is folded away with that answer
"""

import ast
import inspect
from dataclasses import dataclass

import jupytext

KINDS = ("code", "drawing", "text", "exercise")


@dataclass(frozen=True)
class ScriptCell:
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


def split(script: str) -> list[ScriptCell]:
    """Whatever stands above the first mark, such as the docstring, is left out."""
    position = script.index("# %%")
    cells = []
    for cell in jupytext.reads(script[position:], "py:percent").cells:
        kind = cell.metadata.get("title", "code")
        if kind not in KINDS:
            raise ValueError(f"'# %% {kind}' is not a kind of cell. Use one of: {', '.join(KINDS)}.")
        source = cell.source.strip()
        position = script.index(source, position)
        cells.append(ScriptCell(kind, source, script.count("\n", 0, position)))
        position += len(source)
    return cells
