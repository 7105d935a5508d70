"""Which of a design's columns a user's name stands for: one column, a term, or a data column's term."""

import difflib
from collections import defaultdict
from collections.abc import Callable
from itertools import permutations

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.blocks import block_names

_MOST_REORDERED = 4
"""An interaction of up to so many factors can be named with them in any order."""


def named_columns(name: str, design: Design) -> tuple[int, tuple[str, ...]]:
    """How wide a kind of name it is, and its columns.

    The kind is 0 for a column's full name, 1 for a term, and 2 for the g of a term such as factor(g).
    """
    if name in design.names:
        return 0, (name,)
    kinds = [{column: [column] for column in design.names}, *_terms(design)]
    spellings: list[Callable[[str], str]] = [str, _loosely]
    for spell in spellings:
        for kind, groups in enumerate(kinds):
            found = {tuple(columns) for key, columns in groups.items() if spell(key) == spell(name)}
            if len(found) == 1:
                return kind, found.pop()
            if found:
                listed = ", ".join(sorted(columns[0] for columns in found))
                raise InputError(f"A prior names {name!r}, which could mean {listed}. Spell it as they do.")
    close = difflib.get_close_matches(name, {*kinds[0], *kinds[1]}, n=6)
    raise InputError(
        f"A prior names {name!r}, which is not a parameter or term of this model. "
        + (
            f"Did you mean {', '.join(close)}?"
            if close
            else f"Its coefficients include {', '.join(design.names[:12])}."
        )
    )


def _terms(design: Design) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The columns of each term, and of each data column that a term turns into levels or a basis."""
    by_term: dict[str, list[str]] = defaultdict(list)
    by_input: dict[str, list[str]] = defaultdict(list)
    for block in filter(None, design.encoder.blocks):
        columns = [name for name in block_names(block) if name not in design.encoder.omitted]
        if not columns:
            continue
        names = [factor.expression.name for factor, _ in block]
        for order in permutations(names) if len(names) <= _MOST_REORDERED else [tuple(names)]:
            by_term[":".join(order)] += columns
        first = block[0][0]
        if len(block) == 1 and (first.levels or first.basis) and len(first.expression.inputs) == 1:
            by_input[first.expression.inputs[0]] += columns
    return by_term, by_input


def _loosely(name: str) -> str:
    return "".join(name.lower().replace("`", "").replace('"', "'").replace("^", "**").split())
