"""The figures of a choice. Models stand one above another, the best at the top."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslin.choice.analysis import ChoiceAnalysis, Deciding
from bayeslin.choice.ranking import LEAST_BAYES_FACTOR
from bayeslin.choice.records import FACTOR, Choice
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.choice import words
from bayeslin.report.kit.blocks import Figure, Key, Panel
from bayeslin.report.kit.drawing import LARGE, SMALL, canvas, dots, log_axis, panel
from bayeslin.report.kit.styles import INK, MUTED, REFERENCE, SERIES, SHADE, Style, style_of
from bayeslin.report.kit.words import fixed, shorten

MOST_MODELS = 12
_MOST_COEFFICIENTS = 9
_MOST_DOTS = 1500
_FAR, _FAR_MULTIPLE = 30.0, 5.0
"""A model is off the scale if it is this far behind, and this many times as far as the second best."""
_BAND = "#eef1f4"
_DOT = REFERENCE.without_line
_OTHERS = Style("#b6bdc6")


def _rows(numbers: Sequence[int], label: str, width: float = LARGE[0], pitch: float = 0.24) -> Axes:
    """Axes with a row for each model, at 0, 1, … from the top."""
    axes = canvas(label, "model", (width, max(1.5, 0.75 + pitch * len(numbers))))
    axes.set_yticks(range(len(numbers)), [str(number) for number in numbers])
    axes.set_ylim(len(numbers) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return axes


def _shown(choice: Choice, wanted: Sequence[int]) -> list[int]:
    """In rank order, and with LOO's choice however low the evidence puts it."""
    order = [model.number for model in words.in_rank_order(choice) if model.number in wanted]
    if choice.ranking.best_loo in order[MOST_MODELS:]:
        return [*order[: MOST_MODELS - 1], choice.ranking.by_loo[0]]
    return order[:MOST_MODELS]


def _cut_note(shown: Sequence[int], wanted: Sequence[int]) -> str:
    return (
        f" Of the {len(set(wanted)):,} models, the best {len(shown)} are drawn."
        if set(wanted) - set(shown)
        else ""
    )


def _evidence_gaps(choice: Choice, numbers: list[int], pitch: float = 0.24) -> Axes:
    axes = _rows(numbers, "log evidence, less the best", pitch=pitch)
    axes.axvspan(-np.log(LEAST_BAYES_FACTOR), 0, color=_BAND, linewidth=0)
    axes.axvline(0, color=MUTED, linewidth=0.7)
    gaps = choice.ranking.evidence_differences[numbers]
    near = _without_far(axes, gaps, choice.ranking.evidence_differences[choice.ranking.by_evidence[1]])
    axes.hlines(range(len(numbers)), near, 0, color=SHADE, linewidth=2.5)
    dots(axes, (near, range(len(numbers))), _DOT, 6, 1)
    return axes


def _without_far(axes: Axes, gaps: Array, second: float, reaches: Array | float = 0.0) -> Array:
    """A model so far behind that it would squeeze the contest into a point gets only a number at the edge."""
    is_far = gaps < min(-_FAR, _FAR_MULTIPLE * second)
    # Another model's line may stretch the scale to where this one is.
    while (inside := is_far & (gaps > np.nanmin((gaps - reaches)[~is_far], initial=0))).any():
        is_far &= ~inside
    for row in np.flatnonzero(is_far).tolist():
        text = f"← {fixed(gaps[row], 0)}".replace("-", "−")
        axes.text(0.01, row, text, transform=axes.get_yaxis_transform(), va="center", size=8.5, color=MUTED)
    return np.where(is_far, np.nan, gaps)


def ranking_figure(choice: Choice) -> list[Figure]:
    ranking = choice.ranking
    wanted = [*ranking.by_evidence, *ranking.by_loo]
    numbers = _shown(choice, wanted)
    panels, caption = [], "Further right is better."
    if ranking.by_evidence:
        axes = _evidence_gaps(choice, numbers)
        panels.append(panel(axes, "Each model's log evidence, less the best.", "By the evidence"))
        caption += f" In the shaded band the best model's Bayes factor is below {LEAST_BAYES_FACTOR:g}."
    if ranking.by_loo:
        axes = _rows(numbers, "elpd, less the best")
        gaps, se = ranking.differences[:, numbers]
        second, its_se = ranking.differences[:, ranking.by_loo[1]]
        errors = ranking.errors_needed
        gaps = _without_far(axes, gaps, second - errors * np.nan_to_num(its_se), errors * se)
        axes.axvline(0, color=MUTED, linewidth=0.7)
        axes.hlines(range(len(numbers)), gaps - errors * se, gaps + errors * se, color=INK, linewidth=1.2)
        dots(axes, (gaps, range(len(numbers))), _DOT, 6, 1)
        panels.append(panel(axes, "Each model's elpd, less the best.", f"By {choice.criterion}"))
        caption += f" LOO's lines reach {errors:.2g} standard errors of the difference to either side."
    return [Figure("The ranking", caption + _cut_note(numbers, wanted), panels)] if panels else []


def error_figure(analysis: ChoiceAnalysis) -> list[Figure]:
    choice = analysis.choice
    numbers = _shown(choice, choice.ranking.by_evidence)
    if not numbers or not analysis.errors:
        return []
    pitch = max(0.3, 0.075 * len(analysis.errors))
    gaps = _evidence_gaps(choice, numbers, pitch)
    errors = _rows(numbers, "method less reference", pitch=pitch)
    errors.axvline(0, color=MUTED, linewidth=0.7)
    for line in np.arange(len(numbers) - 1) + 0.5:
        errors.axhline(line, color=_BAND, linewidth=0.8)
    keys = [Key("the reference", _DOT)]
    for at, (name, values) in enumerate(analysis.errors.items()):
        heights = np.arange(len(numbers)) + 0.7 * ((at + 0.5) / len(analysis.errors) - 0.5)
        dots(errors, (values[numbers], heights), style_of(name), 6, 1)
        bound = " (lower bound)" if choice.by_method[name].bounds else ""
        keys.append(Key(name + bound, style_of(name).without_line))
    # One unit is as long in both panels, so that an error can be set against a gap by eye.
    span = max(np.ptp(axes.get_xlim()) for axes in (gaps, errors))
    for axes in (gaps, errors):
        axes.set_xlim(axes.get_xlim()[1] - 0.97 * span, axes.get_xlim()[1] + 0.03 * span)
    panels = [
        panel(gaps, "Each model's log evidence, less the best.", "Gaps between the models"),
        panel(errors, "Each method's error in each model's log evidence.", "Errors of the methods"),
    ]
    caption = (
        "Both panels are in log evidence, on the same scale. An error that is the same for every model "
        "cancels. A method can change the choice only where its errors for two models differ by more than "
        f"the gap between them.{_cut_note(numbers, choice.ranking.by_evidence)}"
    )
    return [Figure("Errors beside gaps", caption, panels, keys)]


def _by_interest(analysis: ChoiceAnalysis) -> list[int]:
    """The best by the evidence, LOO's best and its rival, any that is best at some width, and the rest."""
    choice = analysis.choice
    pair = [analysis.deciding.best, analysis.deciding.rival] if analysis.deciding else []
    winners = [choice.by_width[width].best_evidence for width in analysis.widths]
    order = dict.fromkeys([choice.ranking.best_evidence, *pair, *winners, *choice.ranking.by_evidence])
    return [number for number in order if number is not None]


def _styles(analysis: ChoiceAnalysis) -> dict[int, Style]:
    """A model looks the same in every figure."""
    return dict(zip(_by_interest(analysis), SERIES, strict=False))


def width_figure(analysis: ChoiceAnalysis) -> list[Figure]:
    choice = analysis.choice
    widths = np.array(analysis.widths)
    if not choice.ranking.by_evidence or len(widths) < 2:
        return []
    rankings = [choice.by_width[width] for width in widths]
    winners = [ranking.best_evidence for ranking in rankings]
    ranked = [number for number in _by_interest(analysis) if number in choice.ranking.by_evidence]
    styles = {number: style for number, style in _styles(analysis).items() if number in ranked}
    contest = [*choice.ranking.by_evidence[:2], *(number for number in winners if number is not None)]
    evidence = np.array([ranking.log_evidence for ranking in rankings])
    panels = []
    for values, label in ((evidence, "log evidence"), (analysis.width_probabilities, "probability")):
        axes = canvas("the coefficients' prior scales", label, (LARGE[0], 2.8))
        log_axis(axes, "x")
        axes.set_xticks(
            widths, [words.width_name(width).replace(" ", "") if width != 1 else "given" for width in widths]
        )
        axes.axvspan(1 / FACTOR, FACTOR, color=_BAND, linewidth=0)
        for number in reversed(ranked):
            known = np.isfinite(values[:, number])
            style = styles.get(number, _OTHERS)
            axes.plot(widths[known], values[known, number], **style.line, marker=style.marker, markersize=4.5)
        axes.set_xlim(widths[0] / 1.2, widths[-1] * 1.2)
        if values is not evidence:
            axes.set_ylim(-0.04, 1.04)
        elif axes.get_ylim()[0] < (floor := np.nanmin(evidence[:, contest]) - _FAR):
            axes.set_ylim(floor, np.nanmax(evidence) + 0.05 * _FAR)
        panels.append(panel(axes, f"Each model's {label} against the width of the prior."))
    keys = [Key(f"model {number}", styles[number]) for number in sorted(styles)]
    if len(ranked) > len(styles):
        keys.append(Key("the others", _OTHERS))
    caption = (
        "Every coefficient's prior scale, the intercept's too, is divided or multiplied alike. The priors of "
        "sigma, a dispersion and a group's sd stay as given. A wider prior charges more for each "
        "coefficient, and so favours smaller models. The choice is tested at the ends of the shaded band. "
        "Models far behind may be off the scale."
    )
    return [Figure("The evidence against the prior's width", caption, panels, keys)]


def deciding_figure(analysis: ChoiceAnalysis, found: Deciding, unit: str) -> Figure:
    for_best, for_rival = (_styles(analysis)[number].without_line for number in (found.best, found.rival))
    size = (LARGE[0], 2.8)
    each = canvas(found.place, "difference in elpd", size)
    each.axhline(0, color=MUTED, linewidth=0.7)
    shown = np.union1d(found.by_size[: _MOST_DOTS // 2], spread_rows(len(found.gaps), _MOST_DOTS // 2))
    for style, side in ((for_best, found.gaps[shown] > 0), (for_rival, found.gaps[shown] <= 0)):
        points = (found.positions[shown[side]], found.gaps[shown[side]])
        dots(each, points, style, 5 if len(shown) < 100 else 3.2)
    total = canvas(f"{unit}s, the largest differences first", "running total", size)
    total.axhline(0, color=MUTED, linewidth=0.7)
    log_axis(total, "x")
    steps = np.unique(np.geomspace(1, len(found.gaps), 400).round()).astype(int)
    total.plot(steps, found.running[steps - 1], color=INK, drawstyle="steps-post")
    panels = [
        panel(each, f"The difference in elpd at each {unit}."),
        panel(total, f"The running total of the differences, over the {unit}s in order of size."),
    ]
    caption = (
        f"Each dot is one {unit}'s log predictive density under model {found.best}, less that under model "
        f"{found.rival}. The running total ends at the whole difference: if it gets there within the first "
        f"few {unit}s, those make the choice."
    )
    if len(shown) < len(found.gaps):
        caption += f" The dots are the largest differences, and an even sample of the other {unit}s."
    keys = [Key(f"favours model {found.best}", for_best), Key(f"favours model {found.rival}", for_rival)]
    return Figure(f"Model {found.best} against model {found.rival}, {unit} by {unit}", caption, panels, keys)


def coefficient_figure(analysis: ChoiceAnalysis) -> Figure:
    choice = analysis.choice
    tables = dict(list(analysis.coefficients.items())[:_MOST_COEFFICIENTS])
    wanted = np.flatnonzero(np.isfinite([table[2] for table in tables.values()]).any(axis=0)).tolist()
    numbers = _shown(choice, wanted)
    panels: list[Panel] = []
    for name, table in tables.items():
        axes = _rows(numbers, "", SMALL[0], 0.2)
        mean, _, low, high = table[:, numbers]
        axes.axvline(0, color=MUTED, linewidth=0.7)
        axes.hlines(range(len(numbers)), low, high, color=INK, linewidth=1.2)
        dots(axes, (mean, range(len(numbers))), _DOT, 5.5, 1)
        panels.append(panel(axes, f"{shorten(name, 70)} in each model that has it.", shorten(name, 70)))
    caption = (
        "Posterior means and 95% intervals, with the coefficients that differ most first. A row is empty "
        "where a model lacks the coefficient. Each holds its own model's other terms fixed, so one name can "
        "mean different things: most of all under another link, an interaction or group effects."
    )
    if len(analysis.coefficients) > len(tables):
        caption += f" These are {len(tables)} of {len(analysis.coefficients):,}; result.json has all."
    return Figure("The shared coefficients", caption + _cut_note(numbers, wanted), panels)
