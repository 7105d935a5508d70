"""The table of estimates as CSV, Markdown or LaTeX. Whatever a name holds, it stays text in each."""

import csv
import io
import re
from typing import Any

from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report.estimate_words import (
    end_headings,
    estimate_rows,
    interval_name,
    meaning_text,
    quantity_note,
    ratio_numbers,
    ratio_text,
    scale_text,
)
from bayeslin.report.kit.words import exists

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+\.?[0-9]*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$^@]")
_LATEX = str.maketrans(
    {
        **{each: f"\\{each}" for each in "#$%&_{}"},
        # In braces, these cannot be taken for an option of the line break before them.
        **{each: f"{{{each}}}" for each in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "×": r"$\times$",
        "…": r"\dots{}",
    }
)


def spreadsheet_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from running text as a formula. A plain number cannot be one."""
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text


def as_csv(estimates: Estimates, caveats: list[str]) -> str:
    """For programs: every digit, fixed headings, and no notes."""
    headings = ["parameter", *(("mean", "sd") if estimates.bayesian else ("estimate", "se")), "low", "high"]
    headings += ["level", "scale"]
    if estimates.has_ratios:
        headings += ["ratio", "ratio_low", "ratio_high"]
    text = io.StringIO()
    # The writer quotes a carriage return only if lines end with one.
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow([*headings, "meaning"])
    units = estimates.scale.name if estimates.scale else ""
    if estimates.standardized:
        units += ", for standardised columns"
    for row, meaning in zip(estimates.rows, _meanings(estimates), strict=True):
        level = estimates.level if exists(row.low) else None
        scale = units if row.role == "coefficient" else ""
        cells = [row.name, row.centre, row.spread, row.low, row.high, level, scale]
        if estimates.has_ratios:
            cells += [row.ratio.centre, row.ratio.low, row.ratio.high] if row.ratio else [None] * 3
        writer.writerow(map(_csv_cell, [*cells, meaning]))
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return value if exists(value) else ""


def as_markdown(estimates: Estimates, caveats: list[str]) -> str:
    table = _cells(estimates)
    is_text = [True] + [False] * (len(table[0]) - 1)
    if any(meanings := _meanings(estimates)):
        table = [[*cells, text] for cells, text in zip(table, ["meaning", *meanings], strict=True)]
        is_text.append(True)
    rows = [list(map(_markdown_text, cells)) for cells in table]
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(widths, is_text, strict=True))
    rule = [":".ljust(width, "-") if left else ":".rjust(width, "-") for width, left in columns]
    text = ""
    for row in (rows[0], rule, *rows[1:]):
        cells = zip(row, columns, strict=True)
        padded = [cell.ljust(width) if left else cell.rjust(width) for cell, (width, left) in cells]
        text += f"| {' | '.join(padded)} |\n"
    return f"{text}\n{_markdown_text(_note(estimates, caveats))}\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _CONTROL.sub(" ", text))


def as_latex(estimates: Estimates, caveats: list[str]) -> str:
    """A tabular that needs no package. A column of meanings would not fit a page, so the note has them."""
    table = _cells(estimates)
    heading, *rows = (
        " & ".join([_latex_text(name), *(_latex_text(each).replace("-", "$-$") for each in numbers)]) + r" \\"
        for name, *numbers in table
    )
    note = _note(estimates, caveats)
    pairs = zip(estimates.rows, _meanings(estimates), strict=True)
    if meanings := [f"{row.name}: {text}" for row, text in pairs if text]:
        note += f" {'; '.join(meanings)}."
    start = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    tabular = "\n".join([start, r"\hline", heading, r"\hline", *rows, r"\hline", r"\end{tabular}"])
    return f"{tabular}\n\n\\smallskip\\noindent{{\\footnotesize {_latex_text(note)}\\par}}\n"


def _latex_text(text: str) -> str:
    """Two hyphens would be set as a dash."""
    return re.sub("-(?=-)", "-{}", _CONTROL.sub(" ", text).translate(_LATEX))


def _cells(estimates: Estimates) -> list[list[str]]:
    """The headings and then the rows, rounded for reading."""
    headings, rows = estimate_rows(estimates)
    if estimates.scale and estimates.has_ratios:
        headings = [*headings, estimates.scale.ratio, *end_headings(estimates)]
        rows = [[*cells, *_ratio(row)] for cells, row in zip(rows, estimates.rows, strict=True)]
    return [headings, *rows]


def _meanings(estimates: Estimates) -> list[str]:
    return [meaning_text(row, estimates) for row in estimates.rows]


def _ratio(row: Row) -> list[str]:
    return ratio_numbers(row.ratio) if row.ratio else ["", "", ""]


def _note(estimates: Estimates, caveats: list[str]) -> str:
    first = f"Estimates by {estimates.method}"
    if estimates.has_intervals:
        first += f", with {interval_name(estimates)}s"
    reading = [scale_text(estimates), ratio_text(estimates), quantity_note(estimates)]
    return " ".join(filter(None, [f"{first}.", *reading, *caveats]))


FORMATS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}
"""Each takes the estimates, and sentences on why they should not be relied on."""
SUFFIXES = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
