"""What the terminal, the pages and exported tables all say of the estimates."""

import math
import re
from typing import Any

from bayeslin.grading.coefficients import Interval
from bayeslin.grading.estimates import Estimates, Row
from bayeslin.grading.meanings import Meaning, Move
from bayeslin.grading.strongest import Strongest
from bayeslin.report.kit.words import exists, interval_ends, listing, number, percent, probability, shorten

_NEAR_ONE = 0.005
_OUT_OF_RANGE = {0.0: "<1e-308", math.inf: ">1e308"}
_VAST_RATIO = 1e6
_NARROW_COLUMN = 0.1
_OTHERS = {
    "sd": "sd(…) is how much that term varies between groups",
    "cor": "cor(…) is the correlation of two such terms",
    "sigma": "sigma is the scale of the noise",
    "nu": "nu is the noise's degrees of freedom, small if its tails are heavy",
    "dispersion": "dispersion grows with the rows' scatter about their mean",
    "cut": "cut[A|B] is the log odds of A or lower when every column is zero",
}


def interval_name(estimates: Estimates) -> str:
    return f"{percent(estimates.level)} {'interval' if estimates.bayesian else 'confidence interval'}"


def end_headings(estimates: Estimates) -> list[str]:
    return interval_ends(estimates.level)


def estimate_rows(estimates: Estimates, digits: int = 4) -> tuple[list[str], list[list[str]]]:
    """The headings, and the numbers of each row on its own scale. A column with no number is left out."""
    headings = ["parameter", "mean" if estimates.bayesian else "estimate"]
    if estimates.bayesian or any(exists(row.spread) for row in estimates.rows):
        headings.append("sd" if estimates.bayesian else "se")
    if estimates.bayesian or estimates.has_intervals:
        headings += end_headings(estimates)
    return headings, [_numbers(row, digits)[: len(headings)] for row in estimates.rows]


def _numbers(row: Row, digits: int) -> list[str]:
    if row.role == "probability":
        return [row.name, probability(row.centre), "", "", ""]
    spread = row.spread if exists(row.spread) else (row.high - row.low) / 4
    return [row.name, *(number(each, spread, digits) for each in (row.centre, row.spread, row.low, row.high))]


def interval_numbers(interval: Interval) -> list[str]:
    """The centre and the two ends, with enough digits to tell them apart."""
    width = interval.high - interval.low
    # An end just short of 1 must not print as 1, which is no effect if it is a ratio.
    return [
        number(value, min(width, 10 * abs(value - 1)) if 0 < abs(value - 1) < _NEAR_ONE else width)
        for value in (interval.centre, interval.low, interval.high)
    ]


def ratio_numbers(ratio: Interval) -> list[str]:
    """A ratio is never zero or infinite, but it can be beyond the range of a float."""
    values = ratio.centre, ratio.low, ratio.high
    return [
        _OUT_OF_RANGE.get(value, text) for value, text in zip(values, interval_numbers(ratio), strict=True)
    ]


def meaning_text(row: Row, estimates: Estimates) -> str:
    """What a row's numbers are of. A standardised dummy's coefficient is not the difference of two levels."""
    meaning = row.meaning
    if meaning is None or row.change is None:
        return definition_text(row)
    text = compared_text(row, estimates)
    if meaning.unit == 1 and not row.level:
        return text
    if row.ratio:
        return f"ratio: {text}"
    centre, low, high = interval_numbers(row.change)
    ends = f" ({low} to {high})" if exists(row.change.low) else ""
    return f"per sd ({number(1 / meaning.unit)}) of its column, which is {centre}{ends} {_raw(meaning, text)}"


def _raw(meaning: Meaning, text: str) -> str:
    if len(meaning.moves) > 1:
        return f"for the {text}"
    return text if meaning.moves[0].level is None else f"for {text}"


def compared_text(row: Row, estimates: Estimates) -> str:
    """What a coefficient's change or ratio compares, such as "b vs a, at x = 0"."""
    meaning, scale = row.meaning, estimates.scale
    assert meaning is not None and scale is not None
    first, *others = meaning.moves
    text = _move(first, meaning)
    if others:
        moves = listing([f"{shorten(move.factor, 24)} ({_move(move, meaning)})" for move in meaning.moves])
        text = f"interaction of {moves}"
    if meaning.where:
        text += ", " + listing([_setting(name, value) for name, value in meaning.where])
    if row.level:
        classes = f"{shorten(row.level, 24)} vs {shorten(scale.classes[0], 24)}"
        text += f", for {shorten(scale.response, 24)} = {classes}"
    return text


def definition_text(row: Row) -> str:
    return f"the probability that {row.definition}" if row.role == "probability" else row.definition


def quantity_note(estimates: Estimates) -> str:
    """A ratio in the table may be in the raw units, so its twin among the quantities could mislead."""
    expressions = [row for row in estimates.rows if row.role in ("quantity", "probability")]
    if estimates.standardized and expressions:
        return "In an expression, a coefficient's name stands for that of the standardised column."
    twins = {f"exp({row.name})" for row in estimates.rows if row.ratio and not row.level}
    with_means = {row.definition.replace("`", "") for row in expressions if exists(row.centre)}
    if estimates.scale and twins & with_means:
        return f"A quantity's mean is the plain one, so it is above the table's {estimates.scale.ratio}."
    return ""


def _move(move: Move, meaning: Meaning) -> str:
    if move.level is None:
        return "per unit" if meaning.sd is None else f"per sd ({number(meaning.sd)})"
    against = "the levels' average" if move.against is None else shorten(move.against, 24)
    return f"{shorten(move.level, 24)} vs {against}"


def _setting(name: str, value: str | None) -> str:
    name = shorten(name, 24)
    return f"averaged over {name}" if value is None else f"at {name} = {shorten(value, 24)}"


def scale_text(estimates: Estimates) -> str:
    """What the coefficients are measured in."""
    scale = estimates.scale
    if scale is None:
        return ""
    name = shorten(scale.name, 60)
    if scale.by_class:
        text = f"Coefficients are in {name}, and sum to zero over the classes"
    elif scale.link == "identity":
        text = f"Coefficients are in {name}"
    else:
        subject = f"a higher level of {scale.response}" if scale.cumulative else scale.event or scale.response
        text = f"Coefficients are on the scale of the {name} of {shorten(subject, 70)}"
    return text + (", for one sd of each standardised column." if estimates.standardized else ".")


def ratio_text(estimates: Estimates) -> str:
    """How the ratios follow from the coefficients."""
    scale = estimates.scale
    if scale is None or not estimates.has_ratios:
        return ""
    centre = "mean" if estimates.bayesian else "estimate"
    if scale.by_class:
        centre = f"a class's {centre} less that of {shorten(scale.classes[0])}"
    text = f"Each {scale.ratio} is exp({centre})"
    parts = [
        text
        + (
            ", the geometric mean of its posterior, which lies below the plain mean."
            if estimates.bayesian
            else "."
        )
    ]
    meanings = [row.meaning for row in estimates.rows if row.meaning and row.ratio]
    if any(meaning.unit != 1 for meaning in meanings):
        parts.append("One that is not per sd is first taken back to the raw column.")
    if any(len(meaning.moves) > 1 for meaning in meanings):
        parts.append("An interaction's is a ratio of ratios.")
    if estimates.grouped:
        parts.append("Ratios are within a typical group, not averaged over groups.")
    if narrow := [shorten(row.name) for row in estimates.rows if _vast_by_its_unit(row)]:
        parts.append(
            f"For {listing(narrow, 3)}, one unit is far more than the column varies, so the ratio says "
            "little: --standardize gives it for one sd."
        )
    return " ".join(parts)


def _vast_by_its_unit(row: Row) -> bool:
    if row.ratio is None or row.step is None or row.step > _NARROW_COLUMN:
        return False
    return row.ratio.high > _VAST_RATIO or row.ratio.low < 1 / _VAST_RATIO


def others_text(estimates: Estimates) -> str:
    """What the parameters that are not coefficients stand for."""
    if estimates.scale is None:
        return ""
    names = [row.name for row in estimates.rows if row.role == "parameter"]
    kinds = dict.fromkeys(re.split(r"[(\[]", name)[0] for name in names)
    said = [_OTHERS[kind] for kind in kinds if kind in _OTHERS]
    return f"Here {'; '.join(said)}." if said else ""


def strongest_text(estimates: Estimates) -> str:
    """One sentence that reads the strongest effect aloud; empty if there is none to read."""
    found, scale = estimates.strongest, estimates.scale
    if found is None or scale is None or not exists(found.change.centre):
        return ""
    outcome = shorten(scale.outcome(found.level), 120)
    change = found.change
    unsure = change.low < 0 < change.high
    if found.ratio:
        verb = "multiplies"
        change = found.ratio
    elif unsure or not exists(change.low):
        verb = "changes"
    else:
        verb = "raises" if change.centre > 0 else "lowers"
        change = change if change.centre > 0 else change.times(-1)
    if not exists(change.centre):
        return ""
    centre, low, high = ratio_numbers(change) if found.ratio else interval_numbers(change)
    text = f"{_comparison(found)} {verb} {outcome} by {centre}"
    if exists(change.low) and exists(change.high):
        doubt = ", so even the direction is uncertain" if unsure else ""
        text += f" ({interval_name(estimates)} {low} to {high}{doubt})"
    if found.where:
        text += ", at " + listing([f"{shorten(name)} = {value_text(at)}" for name, at in found.where.items()])
        text += ", on which it depends"
    if estimates.grouped:
        text += ", in a typical group"
    if found.in_offset:
        text += ", on top of what it does through the offset"
    if found.alone:
        return f"{text[0].upper()}{text[1:]}."
    which = "strongest effect"
    if found.outdone:
        which = "strongest effect, for its uncertainty," if unsure else "strongest clear effect"
    return f"The {which} is that of {shorten(found.name)}: with the other inputs fixed, {text}."


def _comparison(found: Strongest) -> str:
    name = shorten(found.name)
    if found.step == 1:
        return f"each extra unit of {name}"
    if found.step:
        return f"each extra {found.step:,.10g} of {name}"
    spread = None if isinstance(found.start, str) else abs(found.end - found.start) / 10
    return f"going from {name} = {value_text(found.start, spread)} to {value_text(found.end, spread)}"


def value_text(value: Any, spread: float | None = None) -> str:
    """One value of a raw input."""
    if isinstance(value, str):
        return shorten(value)
    if value == round(value) and abs(value) < 1e9:
        return f"{value:.0f}"
    return re.sub(r"(\.\d*[1-9])0+$", r"\1", number(value, spread, 4))
