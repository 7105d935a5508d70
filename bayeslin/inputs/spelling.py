"""Names and values as messages and formulas spell them."""

import difflib
import keyword
import unicodedata
from collections.abc import Iterable


def fold(text: str) -> str:
    """What is left of a name when case, padding and the Unicode form are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def in_formula(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))
    return name if plain and unicodedata.is_normalized("NFKC", name) else f"`{name}`"


def quote(text: object, width: int = 60) -> str:
    """Users' text for a message: quoted, cut short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= width else text[:width] + "…")


def listing(items: Iterable[object], most: int = 8) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def nearest(name: str, choices: Iterable[str]) -> str | None:
    folded = {fold(choice): choice for choice in choices}
    close = difflib.get_close_matches(fold(name)[:200], folded, n=1)
    return folded[close[0]] if close else None


def number_label(value: float) -> str:
    """A number as a level or class: 2, not 2.0."""
    value = float(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
