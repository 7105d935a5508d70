"""The numbers that only a choice's page shows."""

from dataclasses import dataclass

import numpy as np

from bayeslin.choice.advice import advice
from bayeslin.choice.findings import warnings_of
from bayeslin.choice.ranking import Gap
from bayeslin.choice.records import FACTOR, Choice
from bayeslin.core.errors import Note
from bayeslin.core.summary import STATISTICS
from bayeslin.inputs.design import Design
from bayeslin.inputs.spelling import number_label
from bayeslin.numerics.arrays import Array

_MOST_UNITS = 4
"""That are listed for each of the two models."""
_MOST_INPUTS = 5


@dataclass(frozen=True, eq=False)
class Deciding:
    """Where the LOO of one model differs from another's. A unit is a row, or a group that is left out."""

    best: int
    rival: int
    gap: Gap
    gaps: Array
    """Each unit's share of the gap."""
    place: str
    """What `positions` count."""
    positions: Array
    by_size: Array
    """The units, from the largest share for either model to the least."""
    running: Array
    """The total of the shares, in that order."""
    listed: Array
    """The few that favour the best model most, and then the rival."""
    described: list[dict[str, str]]
    """What each of those is, and its values."""
    decisive: int
    """How many of those favour the best model."""
    ahead: int
    """How many units favour the best model."""
    rest: float
    """The gap without them."""


@dataclass(frozen=True, eq=False)
class Findings:
    """What the terminal and the page both say."""

    choice: Choice
    advice: str
    warnings: list[Note]
    errors: dict[str, Array]
    """By method: its log evidence less the reference's, for each model."""
    largest_errors: dict[str, float]
    quantities: dict[str, Array]
    """(4, models): the mean, the sd and the interval. NaN for a model that lacks it."""
    level: float
    """Of those intervals."""


@dataclass(frozen=True, eq=False)
class ChoiceAnalysis(Findings):
    deciding: Deciding | None
    widths: list[float]
    """The multiples of the prior scales that test the choice, and any others that every model has."""
    width_probabilities: Array
    """(widths, models)."""
    coefficients: dict[str, Array]
    """Of those that several models have, (4, models): the mean, sd and 95% interval."""


def findings_of(choice: Choice) -> Findings:
    ours = choice.ranking.log_evidence
    errors = {name: theirs.log_evidence - ours for name, theirs in choice.by_method.items()}
    errors = {name: values for name, values in errors.items() if np.isfinite(values).any()}
    largest = {name: float(np.nanmax(np.abs(values))) for name, values in errors.items()}
    level = next(filter(None, (model.found.asked.get("level") for model in choice.models)), None)
    quantities = _quantities(choice, STATISTICS if level is None else ("mean", "sd", "low", "high"))
    return Findings(choice, advice(choice), warnings_of(choice), errors, largest, quantities, level or 0.95)


def _quantities(choice: Choice, keys: tuple[str, ...]) -> dict[str, Array]:
    tables: dict[str, Array] = {}
    for model in choice.models:
        for name, numbers in model.found.asked.get("quantities", {}).items():
            table = tables.setdefault(name, np.full((4, len(choice.models)), np.nan))
            table[:, model.number] = np.array([numbers.get(key) for key in keys], float)
    return tables


def analyse_choice(choice: Choice, designs: list[Design | None]) -> ChoiceAnalysis:
    tested = (1 / FACTOR, 1, FACTOR)
    widths = [
        width
        for width in choice.by_width
        if width in tested or np.isfinite(choice.probability_at(width)).any()
    ]
    return ChoiceAnalysis(
        **vars(findings_of(choice)),
        deciding=_deciding(choice, designs),
        widths=widths,
        width_probabilities=np.array([choice.probability_at(width) for width in widths]),
        coefficients=_shared_coefficients(choice),
    )


def _deciding(choice: Choice, designs: list[Design | None]) -> Deciding | None:
    """The rival is the evidence's choice if that is another model, and otherwise the next by LOO."""
    ranking = choice.ranking
    if not ranking.by_loo:
        return None
    best, *others = ranking.by_loo
    rival = next((number for number in others if number == ranking.best_evidence), others[0])
    ours, theirs = ranking.loo(best), ranking.loo(rival)
    gaps = ours.counts * (ours.pointwise - theirs.pointwise)
    by_size = np.argsort(-np.abs(gaps), kind="stable")
    decisive = by_size[gaps[by_size] > 0][: min(_MOST_UNITS, len(gaps) // 2)]
    listed = np.append(decisive, by_size[gaps[by_size] <= 0][:_MOST_UNITS])
    pair = [design for design in (designs[best], designs[rival]) if design]
    if (blocks := choice.blocks) is None:
        place, positions = _places(pair[0])
        described = [_row(pair, at) for at in listed]
    else:
        place = "group, in order"
        positions = np.arange(len(gaps)) + 1
        sizes = np.bincount(blocks.index)
        described = [{blocks.factor: blocks.levels[at], "its rows": f"{sizes[at]:,}"} for at in listed]
    rest = float(gaps.sum() - gaps[decisive].sum())
    gap = ranking.loo_gap(best, rival)
    running = np.cumsum(gaps[by_size])
    ahead = int((gaps > 0).sum())
    return Deciding(
        best,
        rival,
        gap,
        gaps,
        place,
        positions,
        by_size,
        running,
        listed,
        described,
        len(decisive),
        ahead,
        rest,
    )


def _places(design: Design) -> tuple[str, Array]:
    """Where the rows are, in the user's terms."""
    if design.lines is None:
        return "data row", design.rows + 1
    return "line of the file", np.asarray(design.lines)[design.rows]


def _row(pair: list[Design], at: int) -> dict[str, str]:
    """The inputs that only one of the two models reads come first."""
    design = pair[0]
    response = design.response[at]
    if design.trials is not None:
        shown = f"{number_label(response)} of {number_label(design.trials[at])}"
    else:
        shown = design.classes[int(response)] if design.classes else _value(response)
    ours, theirs = (_inputs(each, at) for each in pair)
    values = ours | theirs
    names = sorted(values, key=lambda name: name in ours and name in theirs)[:_MOST_INPUTS]
    place, numbers = _places(design)
    row = {place: str(numbers[at]), design.response_name: shown}
    return row | {name: values[name] for name in names if name not in row}


def _inputs(design: Design, at: int) -> dict[str, str]:
    values = {str(name): _value(column.iloc[at]) for name, column in design.inputs.items()}
    return values | {group.factor: group.levels[group.index[at]] for group in design.groups}


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _shared_coefficients(choice: Choice) -> dict[str, Array]:
    """Those that differ most between the models come first."""
    tables: dict[str, Array] = {}
    for model in choice.models:
        reference = model.found.reference
        if reference is None or reference.doubts:
            continue
        for name, at in model.found.coefficients.items():
            table = tables.setdefault(name, np.full((4, len(choice.models)), np.nan))
            table[:, model.number] = reference.summary.values[:4, at]
    # An intercept means something else in each model, as it is taken where that model's columns are zero.
    shared = {
        name: table
        for name, table in tables.items()
        if np.isfinite(table[2]).sum() > 1 and name.partition("[")[0] != "Intercept"
    }
    return dict(sorted(shared.items(), key=lambda item: -_disagreement(item[1])))


def _disagreement(table: Array) -> float:
    """The range of the intervals' middles, in their least width."""
    low, high = table[2:, np.isfinite(table[2])]
    return float(np.ptp(low + high) / max((high - low).min(), 1e-300))
