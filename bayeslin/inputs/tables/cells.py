"""What the text of a cell means: missing, a number in one of two conventions, or a word."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from bayeslin.inputs.spelling import number_label
from bayeslin.numerics.arrays import Array

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "#n/a", "#na", "#nv", "<na>", "nat", "\\n", "?", "."}
# Among words these may be real levels, as in none/mild/severe or +/-.
MISSING_AMONG_NUMBERS = {"none", "nil", "missing", "n.a", "-", "--", "---", "–", "—", "..", "..."}
TRUTH = {"false": 0.0, "true": 1.0}

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_SIGNS = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_SIGNS |= {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # Full-width forms.
_CURRENCY = re.compile(r"^([-+]?) ?[$€£¥₹] ?| ?[$€£¥₹]$")
_WITH_UNIT = re.compile(r"[<>~≈]? ?[-+]?\d[\d.,]* ?[^\d\s.,+-][^\d]{0,7}|[A-Z]{3} ?[-+]?\d+[.,]\d+")
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][a-z]{3,9}\.?[- ]\d{2,4}"
    r"|[a-z]{3,9}\.? \d\d?,? \d{4})([ T,].*)?|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?"
    r"|(-?\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?",
    re.IGNORECASE,
)
# Spreadsheets translate their errors, but keep the shape: #VALUE!, #WERT!, #¿NOMBRE?, #N/D.
_ERROR = re.compile(r"#[¡¿]?[^\W\d_][\w/. ]{1,15}[!?]|#[^\W\d]/[^\W\d]|#GETTING_DATA")
_OTHER_ERROR = re.compile(r"Err:[57]\d\d|#{4,}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups are of three digits, or of two before the last as in India.
    groups = "|".join(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in (thousands, " ", "'"))
    if thousands == ",":
        groups += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    return re.compile(rf"[-+]?(?:(?:\d+|{groups})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.A)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else cell.translate(_INVISIBLE).strip()


def as_text(value: object, decimal: str = ".") -> str:
    """Any cell of a frame or a workbook as tidy text."""
    if isinstance(value, float | np.floating | Decimal):
        text = number_label(float(value)).replace(".", decimal)
        # A fourth decimal keeps 1.234 from being read as thousands.
        return f"{text}0" if re.fullmatch(r"-?\d+[.,]\d{3}", text) else text
    text = tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xa0", " "))


def to_number(cell: str, decimal: str) -> float:
    """The value of a tidy cell under this decimal mark, or NaN. 12% is 0.12, as in a spreadsheet."""
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[decimal]))
    cell = cell.translate(_SIGNS)
    cell = cell[2:-1] if cell[:2] + cell[-1:] == '=""' else cell.removeprefix("'")  # Kept as text for Excel.
    if cell[:1] + cell[-1:] == "()" and not cell[1:-1].isdigit():  # An accountant's minus; (1) may be a code.
        cell = "-" + cell[1:-1]
    if _INFINITE.fullmatch(cell):
        return np.inf
    divisor = 100 if cell.endswith("%") else 1
    cell = cell[:-1].rstrip() if divisor == 100 else _CURRENCY.sub(r"\1", cell, count=1)
    if not _NUMBER[decimal].fullmatch(cell):
        return np.nan
    return float(cell.translate(_TO_PYTHON[decimal])) / divisor


def to_numbers(cells: Iterable[str], decimal: str) -> Array:
    return np.array([to_number(cell, decimal) for cell in cells], dtype=float)


def is_number(cell: str) -> bool:
    return any(np.isfinite(to_number(tidy(cell), decimal)) for decimal in ".,")


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_spreadsheet_error(cell: str) -> bool:
    return bool((cell.isupper() and _ERROR.fullmatch(cell)) or _OTHER_ERROR.fullmatch(cell))


def has_unit(cell: str) -> bool:
    """As 12 kg and USD 3.50 have."""
    return bool(_WITH_UNIT.fullmatch(cell))


def are_missing(cells: list[str]) -> Array:
    """Which of a column's distinct tidy cells stand for a missing value."""
    lower = [cell.lower() for cell in cells]
    missing = np.array([cell in MISSING for cell in lower], dtype=bool)
    doubtful = np.array([cell in MISSING_AMONG_NUMBERS for cell in lower], dtype=bool)
    if not doubtful.any() and "Na" not in cells:
        return missing
    rest = [cell for cell, gone in zip(lower, missing | doubtful, strict=True) if not gone]
    answers = set(rest) in ({"yes", "no"}, {"true", "false"}, {"y", "n"})
    if answers or (rest and all(map(is_number, rest[:100]))):
        return missing | doubtful
    dashes = np.array([not cell.strip("-–—.") and len(rest) > 1 and "+" not in rest for cell in cells])
    return (missing | dashes) & np.array([cell != "Na" for cell in cells])  # Sodium.


def decimal_shown(cells: Iterable[str]) -> str | None:
    """The decimal mark under which more of these cells are numbers, if there is one."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    point, comma = (np.isfinite(to_numbers(marked, decimal)).sum() for decimal in ".,")
    return None if point == comma else "." if point > comma else ","
