"""Numbers and users' names as text."""

import math
import re
from collections.abc import Sequence

MISSING = "–"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def exists(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def number(value: float | None, spread: float | None = None, digits: int = 3) -> str:
    """`digits` significant digits, and more if it takes more to resolve a tenth of `spread`."""
    if value is None or not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if spread is not None and 0 < spread < math.inf:
        digits = min(max(digits, _exponent(value) - _exponent(spread) + 2), 15)
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -4 <= int(exponent) < max(6, digits):
        return f"{value:.{max(digits - 1 - int(exponent), 0)}f}"
    return f"{mantissa}e{int(exponent)}"


def fixed(value: float | None, decimals: int = 3, sign: str = "") -> str:
    """For what has a natural unit, such as an error in sds or a log density."""
    if value is None or not math.isfinite(value):
        return MISSING
    return number(value) if abs(value) >= 1e9 else f"{value:{sign}z.{decimals}f}"


def error(value: float | None) -> str:
    """Three decimals, so that 0.104 is not taken for the limit 0.1."""
    if value is None or not math.isfinite(value):
        return MISSING
    return "<0.001" if 0 < value < 0.0005 else fixed(value) if value < 10 else number(value)


def probability(value: float | None) -> str:
    """One that was counted among draws, which cannot show that it is 0 or 1."""
    if value is None or not math.isfinite(value):
        return MISSING
    return ">0.999" if value > 0.999 else "<0.001" if value < 0.001 else fixed(value)


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def interval_ends(level: float) -> list[str]:
    """Such as 2.5% and 97.5%."""
    return [percent((1 - level) / 2), percent((1 + level) / 2)]


def correlation(value: float) -> str:
    """With enough decimals to be told from ±1."""
    return fixed(value, max(2, 1 - _exponent(max(1 - abs(value), 1e-8))) if abs(value) > 0.99 else 2)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    return f"{number(seconds * 1000, digits=2)} ms" if seconds < 0.9995 else f"{number(seconds, digits=2)} s"


def count(value: float, noun: str, plural: str = "") -> str:
    amount = f"{value:,.0f}" if value == round(value) else f"{value:,.1f}"
    return f"{amount} {noun if value == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clean(text: object) -> str:
    """Control characters spelt out, as a terminal would obey them and XML forbids them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shorten(text: object, most: int = 40) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    text = clean(text)
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def sentence(text: str) -> str:
    """From one of bayeslin's own clauses, which may end with a full stop already."""
    return text[:1].upper() + text[1:].rstrip(".") + "."


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
