"""The estimates that people report: the strongest effect in words, the table, and two figures."""

from collections.abc import Sequence

from bayeslin.core.errors import Note
from bayeslin.grading.analysis import Analysis
from bayeslin.grading.estimates import Estimates, Row
from bayeslin.grading.input_effects import InputEffects
from bayeslin.report import estimate_words as words
from bayeslin.report.advice import best_name
from bayeslin.report.alerts import model_warnings, unsettled
from bayeslin.report.figures.estimates import forest_figure, input_figure
from bayeslin.report.kit.blocks import Cell, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.words import MISSING, exists, shorten

_MOST_ROWS = 16
_MOST_FOLDED = 5000


def estimates_section(analysis: Analysis) -> Section:
    comparison, estimates = analysis.comparison, analysis.estimates
    if estimates is None:
        none = f"There are none to report, as {comparison.reference_name} is not trusted here."
        return Section("The estimates", [none])
    source = best_name(comparison)
    return Section(
        "The estimates", estimate_blocks(estimates, analysis.input_effects, source, comparison.notes)
    )


def estimate_blocks(
    estimates: Estimates, effects: InputEffects | None, source: str, notes: Sequence[Note]
) -> list[Part]:
    """`source` names the method that gave them."""
    blocks: list[Part] = []
    if model_warnings(notes):
        blocks.append(Text("These come from a model that is in doubt: see the top of the page.", "warning"))
    elif unsettled(notes):
        blocks.append(Text("The data do not settle some of these: see the top of the page.", "warning"))
    if strongest := words.strongest_text(estimates):
        blocks.append(Text(strongest, "reading"))
    blocks += _parameter_tables(estimates, source)
    blocks += _quantity_tables(estimates)
    return [*blocks, *forest_figure(estimates), *input_figure(estimates, effects)]


def _parameter_tables(estimates: Estimates, source: str) -> list[Part]:
    headings, numbers = words.estimate_rows(estimates, 3)
    chosen = [(row, cells) for row, cells in zip(estimates.rows, numbers, strict=True) if not row.definition]
    scale = estimates.scale
    header = _header(estimates, headings)
    rows: list[list[Inline]] = [_joined(cells) for _, cells in chosen[:_MOST_FOLDED]]
    if scale and estimates.has_ratios:
        header += [scale.ratio, words.interval_name(estimates)]
        for cells, (row, _) in zip(rows, chosen, strict=False):
            cells += _ratio_cells(row)
    texts = [words.meaning_text(row, estimates) for row, _ in chosen]
    compares = bool(set(texts) - {"", "per unit"})
    if compares:
        header.append("compares")
        for cells, text in zip(rows, texts, strict=False):
            cells.append(text)
    title = f"{'Posterior estimates' if estimates.bayesian else 'Estimates'} by {source}"
    if scale:
        title += f". Coefficients are in {shorten(scale.units, 60)}"
    caption = _caption(estimates, [row for row, _ in chosen], compares)
    table = Tabular(header, rows, caption, last_is_text=compares)
    return [Text(title, "heading"), *table.cut(_MOST_ROWS, "parameters")]


def _header(estimates: Estimates, headings: list[str]) -> list[Inline]:
    return [*headings[:3], words.interval_name(estimates)] if len(headings) > 3 else [*headings]


def _joined(cells: list[str]) -> list[Inline]:
    """With the interval's two ends in one cell."""
    if len(cells) <= 3:
        return [*cells]
    return [*cells[:3], _span(*cells[3:])]


def _span(low: str, high: str) -> str:
    return low if low == high and low in ("", MISSING) else f"{low} to {high}"


def _ratio_cells(row: Row) -> list[Inline]:
    if row.ratio is None:
        return ["", ""]
    centre, low, high = words.ratio_numbers(row.ratio)
    return [Cell(centre, tone="strong"), _span(low, high)]


def _caption(estimates: Estimates, rows: list[Row], compares: bool) -> str:
    # The title has said all that there is to say of the response's own units.
    titled = estimates.scale and estimates.scale.link == "identity" and not estimates.standardized
    parts = ["" if titled else words.scale_text(estimates), words.ratio_text(estimates)]
    if estimates.has_ratios and not compares:
        parts.append("Each is for one unit more of its column, with the others fixed.")
    parts.append(words.others_text(estimates))
    if estimates.bayesian and not all(exists(row.centre) and exists(row.spread) for row in rows):
        parts.append("A dash marks a mean or an sd that does not exist, as the tails are too heavy.")
    if len(rows) > _MOST_FOLDED:
        parts.append(f"Of the {len(rows):,} parameters, result.json alone has all.")
    return " ".join(filter(None, parts))


def _quantity_tables(estimates: Estimates) -> list[Part]:
    headings, numbers = words.estimate_rows(estimates, 3)
    rows: list[list[Inline]] = [
        [*_joined(cells), words.definition_text(row)]
        for row, cells in zip(estimates.rows, numbers, strict=True)
        if row.definition
    ]
    if not rows:
        return []
    header = ["quantity", *_header(estimates, headings)[1:], "what it is"]
    table = Tabular(header, rows, words.quantity_note(estimates), last_is_text=True)
    return [Text("The quantities that you asked for", "heading"), *table.cut(_MOST_ROWS, "quantities")]
