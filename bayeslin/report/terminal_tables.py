"""The estimates in the terminal. Everything is `rich.text.Text`, so that no name is read as markup."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from bayeslin.grading.estimates import Estimates, Row
from bayeslin.report import estimate_words as words
from bayeslin.report.forest import Tree, forest
from bayeslin.report.kit.words import clean, exists, shorten

WIDTH = 80
_MOST_ROWS = 80
_FOREST = "forest plot"
_WIDE_BAR = 19
_NARROW_BAR = 11
"""The width of the forest plot, in characters."""


def new_table(headings: list[str], text_columns: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        left = at < text_columns or heading == _FOREST
        table.add_column(Text(heading), justify="left" if left else "right", no_wrap=at > 0, overflow="fold")
    return table


def number_table(headings: list[str], rows: list[list[str]]) -> Iterator[RenderableType]:
    table = new_table(headings, 1)
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(shorten(cell, 100)) for cell in row))
    yield table
    if len(rows) > _MOST_ROWS:
        more = f"and {len(rows) - _MOST_ROWS:,} more: --json, or to_dict() in Python, gives them all"
        yield Text(more, "dim")


def estimate_parts(estimates: Estimates, title: str) -> Iterator[RenderableType]:
    """The parameters; any ratios; the quantities; and the strongest effect in words."""
    yield Text.assemble((clean(title) + ".", "bold"), " ", clean(words.scale_text(estimates)))
    headings, rows = words.estimate_rows(estimates)
    numbers = list(zip(estimates.rows, rows, strict=True))
    trees = forest(estimates)[:_MOST_ROWS]
    parameters = [cells for row, cells in numbers if not row.definition]
    bars = _bars(trees, _WIDE_BAR if estimates.has_ratios else _room([headings, *parameters[:_MOST_ROWS]]))
    if bars and not estimates.has_ratios:
        yield from number_table([*headings, _FOREST], [[*row, bars.get(row[0], "")] for row in parameters])
    else:
        yield from number_table(headings, parameters)
    if estimates.has_ratios:
        yield Text()
        yield from _ratios(estimates, bars)
    if notes := " ".join(filter(None, [words.ratio_text(estimates), _forest_note(estimates, trees)])):
        yield Text(clean(notes), "dim")
    if quantities := [cells for row, cells in numbers if row.definition]:
        yield Text()
        yield from number_table(["quantity", *headings[1:]], quantities)
        for row in [row for row in estimates.rows if row.definition][:_MOST_ROWS]:
            yield Text(clean(f"{row.name} is {words.definition_text(row)}."), "dim")
    if note := words.quantity_note(estimates):
        yield Text(note, "dim")
    if strongest := words.strongest_text(estimates):
        yield Text()
        yield Text(clean(strongest))


def _ratios(estimates: Estimates, bars: dict[str, str]) -> Iterator[RenderableType]:
    assert estimates.scale is not None
    headings = ["comparison", estimates.scale.ratio, *words.end_headings(estimates)]
    rows = [
        [
            _compared(row, estimates),
            *words.ratio_numbers(row.ratio),
            bars.get(row.name, ""),
        ]
        for row in estimates.rows
        if row.ratio
    ]
    if bars:
        yield from number_table([*headings, _FOREST], rows)
    else:
        yield from number_table(headings, [row[:-1] for row in rows])


def _compared(row: Row, estimates: Estimates) -> str:
    assert row.meaning is not None
    text = words.compared_text(row, estimates)
    return text if len(row.meaning.moves) > 1 else f"{shorten(row.meaning.moves[0].factor)}: {text}"


def _room(rows: list[list[str]]) -> int:
    """The width that these columns leave for the forest plot."""
    used = sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    return min(max(WIDTH - used, _NARROW_BAR), _WIDE_BAR)


def _bars(trees: list[Tree], width: int) -> dict[str, str]:
    """Each interval as a line of characters, on one axis that includes no effect."""
    low = min([0.0, *(tree.change.low for tree in trees)])
    high = max([0.0, *(tree.change.high for tree in trees)])
    if not high > low:
        return {}

    def place(value: float) -> int:
        return min(max(round((value - low) / (high - low) * (width - 1)), 0), width - 1)

    bars = {}
    for tree in trees:
        start, end = place(tree.change.low), place(tree.change.high)
        cells = ["─" if start <= at <= end else " " for at in range(width)]
        crosses = tree.change.low <= 0 <= tree.change.high
        cells[place(0)] = "┼" if crosses else "│"
        if exists(tree.change.centre):
            cells[place(tree.change.centre)] = "●"
        bars[tree.row.name] = "".join(cells)
    return bars


def _forest_note(estimates: Estimates, trees: list[Tree]) -> str:
    if not trees:
        return ""
    size = ", for about one sd of each numeric column" if any(tree.per_sd for tree in trees) else ""
    return f"The plot has each {words.interval_name(estimates)}{size}; the upright line is no effect."
