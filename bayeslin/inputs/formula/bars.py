"""Group terms, such as (1 + x | g), among the pieces of a formula's right side."""

from dataclasses import dataclass

from bayeslin.core.errors import InputError
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name
from bayeslin.inputs.formula.bases import BASES
from bayeslin.inputs.formula.expressions import Expression, source

_EXAMPLE = "Write it like y ~ x + (1 | g), or y ~ x + (1 + x | g) for slopes too."


@dataclass(frozen=True)
class Bar:
    """A group term as it was written: the pieces on each side of its bar."""

    effects: list[str]
    factors: list[str]
    correlated: bool


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """Effects for the levels of one factor."""

    parts: tuple[Expression, ...]
    """The a and b of the factor a:b."""
    terms: list[tuple[Expression, ...]]
    correlated: bool


def split_bars(pieces: list[str], written: dict[str, Expression]) -> tuple[list[str], list[Bar]]:
    """The pieces of the fixed part, and the group terms."""
    fixed: list[str] = []
    bars = []
    start = depth = 0
    for end, piece in enumerate(pieces):
        depth += (piece == "(") - (piece == ")")
        if depth > 0 and end + 1 < len(pieces):
            continue
        span = pieces[start : end + 1]
        start = end + 1
        if "|" not in span:
            fixed += span
            continue
        if (span[0], span[-1]) != ("(", ")") or depth:
            raise InputError(f"A group term needs brackets of its own around its bar. {_EXAMPLE}")
        if fixed[-1:] not in ([], ["+"]) or pieces[start : start + 1] not in ([], ["+"], ["-"]):
            raise InputError(f"A group term can only be added to the other terms, with +. {_EXAMPLE}")
        bars.append(_read_bar(span[1:-1], written))
        # A formula starts with an intercept anyway, so 1 can stand in for a group term that comes first.
        fixed = fixed[:-1] if fixed else ["1"]
    return fixed, bars


def _read_bar(pieces: list[str], written: dict[str, Expression]) -> Bar:
    at = pieces.index("|")
    correlated = pieces[at + 1 : at + 2] != ["|"]
    effects = pieces[:at]
    factors = pieces[at + 1 :] if correlated else pieces[at + 2 :]
    if effects.count("(") != effects.count(")"):
        raise InputError(f"A group term cannot stand inside other brackets. {_EXAMPLE}")
    if "|" in factors:
        raise InputError("A group term has one bar, | or ||. For two factors, write (1 | a) + (1 | b).")
    if not effects or not factors:
        raise InputError(f"A group term needs effects before its bar and a factor after it. {_EXAMPLE}")
    if "." in effects:
        raise InputError(f"The dot cannot stand in a group term. Name the columns. {_EXAMPLE}")
    for piece in factors:
        if piece in written:
            _check_part(written[piece])
        elif piece not in (":", "/", "(", ")"):
            raise InputError(
                f"{piece!r} cannot follow the bar of a group term. Write a column, a:b for the pairs that "
                "occur, or a/b for b within a. For crossed factors, write (1 | a) + (1 | b)."
            )
    if any(function_name(written[piece].tree) == "offset" for piece in effects if piece in written):
        raise InputError("An offset has no effect to vary by group. Move it out of the group term.")
    return Bar(effects, factors, correlated)


def _check_part(part: Expression) -> None:
    function = function_name(part.tree)
    if function in BASES or function == "offset":
        raise InputError(f"{part.name} cannot be a grouping factor. Put a column after the bar.")
    if function in CATEGORICAL and part.name != f"{function}({source(part.arguments[0].tree)})":
        raise InputError(
            f"A grouping factor has no baseline or contrasts, so {part.name} can have no options. "
            f"Write {source(part.arguments[0].tree)} after the bar."
        )
