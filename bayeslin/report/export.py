"""The table of estimates as CSV, Markdown or LaTeX. Whatever a name holds, it stays text in each."""

import csv
import io
import re
from collections.abc import Callable

from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report.estimate_words import (
    end_headings,
    estimate_rows,
    first_class,
    interval_name,
    interval_numbers,
    meaning_text,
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
    for row in estimates.rows:
        level = estimates.level if exists(row.low) else None
        scale = estimates.scale.name if estimates.scale and row.role == "coefficient" else ""
        cells = [row.name, row.centre, row.spread, row.low, row.high, level, scale]
        if estimates.has_ratios:
            cells += [row.ratio.centre, row.ratio.low, row.ratio.high] if row.ratio else [None] * 3
        writer.writerow(map(_csv_cell, [*cells, meaning_text(row, first_class(estimates))]))
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return value if exists(value) else ""


def as_markdown(estimates: Estimates, caveats: list[str]) -> str:
    rows, is_text = _cells(estimates, _markdown_text)
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = [
        ":" + "-" * (width - 1) if left else "-" * (width - 1) + ":"
        for width, left in zip(widths, is_text, strict=True)
    ]
    lines = []
    for row in (rows[0], rule, *rows[1:]):
        cells = zip(row, widths, is_text, strict=True)
        lines.append(
            " | ".join(cell.ljust(width) if left else cell.rjust(width) for cell, width, left in cells)
        )
    return "".join(f"| {line} |\n" for line in lines) + f"\n{_markdown_text(_note(estimates, caveats))}\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _CONTROL.sub(" ", text))


def as_latex(estimates: Estimates, caveats: list[str]) -> str:
    """A tabular that needs no package, with the note as a paragraph below it."""
    (headings, *rows), is_text = _cells(estimates, _latex_text)
    columns = "".join("l" if left else "r" for left in is_text)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", " & ".join(headings) + r" \\", r"\hline"]
    for row in rows:
        cells = zip(row, is_text, strict=True)
        lines.append(" & ".join(cell if left else cell.replace("-", "$-$") for cell, left in cells) + r" \\")
    note = _latex_text(_note(estimates, caveats))
    return "\n".join(
        [*lines, r"\hline", r"\end{tabular}", "", rf"\smallskip\noindent{{\footnotesize {note}\par}}", ""]
    )


def _latex_text(text: str) -> str:
    """Two hyphens would be set as a dash."""
    return re.sub("-(?=-)", "-{}", _CONTROL.sub(" ", text).translate(_LATEX))


def _cells(estimates: Estimates, escaped: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The headings and then the rows, rounded for reading; and which columns are text."""
    headings, rows = estimate_rows(estimates)
    if estimates.scale and estimates.has_ratios:
        headings = [*headings, estimates.scale.ratio, *end_headings(estimates)]
        rows = [[*cells, *_ratio(row)] for cells, row in zip(rows, estimates.rows, strict=True)]
    is_text = [True] + [False] * (len(headings) - 1)
    meanings = [meaning_text(row, first_class(estimates)) for row in estimates.rows]
    if any(meanings):
        headings = [*headings, "meaning"]
        rows = [[*cells, meaning] for cells, meaning in zip(rows, meanings, strict=True)]
        is_text.append(True)
    return [[escaped(cell) for cell in row] for row in (headings, *rows)], is_text


def _ratio(row: Row) -> list[str]:
    return interval_numbers(row.ratio) if row.ratio else ["", "", ""]


def _note(estimates: Estimates, caveats: list[str]) -> str:
    first = f"Estimates by {estimates.method}"
    if estimates.has_intervals:
        first += f", with {interval_name(estimates)}s"
    return " ".join(filter(None, [f"{first}.", scale_text(estimates), ratio_text(estimates), *caveats]))


FORMATS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}
"""Each takes the estimates, and sentences on why they should not be relied on."""
SUFFIXES = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
