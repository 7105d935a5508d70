"""Aligned text for the suites and the studies. Users' text is printed, never obeyed."""

import textwrap
from collections.abc import Sequence

from bayeslin.report.kit.words import clean


def print_table(rows: Sequence[Sequence[str]], align: str = ">") -> None:
    """The first row is the header, and the first column is set to the left."""
    cells = [[clean(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        others = (f"{cell:{align}{width}}" for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *others]).rstrip())


def print_sentence(text: str) -> None:
    print(f"\n{textwrap.fill(clean(text), 80, break_on_hyphens=False)}")
