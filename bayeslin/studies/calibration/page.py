"""The calibration study's page."""

import numpy as np

from bayeslin.report.kit.blocks import Cell, Figure, Inline, Key, Panel, Section, Tabular
from bayeslin.report.kit.drawing import canvas, drawing, panel
from bayeslin.report.kit.page import page
from bayeslin.report.kit.styles import INK, MUTED, SERIES, SHADE, Style, style_of
from bayeslin.report.kit.words import count, listing, shorten
from bayeslin.studies.calibration.limits import GRID
from bayeslin.studies.calibration.ranks import DRAWS, FALSE_ALARM, LEVELS, Coverage, Ranks
from bayeslin.studies.calibration.record import Calibration
from bayeslin.studies.sections import answer_section, model_facts, simulation_section

_LIKELIHOOD, _OTHERS = Style(INK), Style("#9aa3ae")
_BAND = Key("where uniform ranks stay", Style(SHADE), area=True)
_SIGNS = {"passes": "✓", "fails": "✕", "unknown": "?"}


def study_page(found: Calibration, command: str) -> str:
    with drawing():
        ranks, coverage = _rank_figure(found), _coverage_figure(found)
    explanation = (
        "Each data set was simulated from parameters drawn from the prior. Under the true posterior those "
        "parameters are just one more draw, so their rank among a method's draws is uniform, and its "
        "intervals hold them as often as they claim. A method must pass on both counts. A pass is not "
        "proof: it is an average over the prior, and small errors need more data sets to show."
    )
    if found.grouped:
        explanation += " Each data set has new group effects, and only the population parameters are ranked."
    inputs = "independent standard normal, the same in every data set" if found.built_in else "the data's own"
    facts = model_facts(found.model) | {
        "Inputs": inputs,
        "Ranks": f"among {DRAWS} draws; the samplers ran to an ESS of at least {found.ess:,}",
    }
    sections = [
        answer_section(found.answer, explanation, found.warnings, _scorecard(found), found.declined),
        *([Section("Ranks", [ranks])] if ranks.panels else []),
        Section("Intervals", [coverage]),
        simulation_section(facts, found.seed, command),
    ]
    model = found.model
    subtitle = f"{model['family']} · {shorten(model['formula'], 80)} · {count(model['rows_used'], 'row')}"
    return page("Is each method calibrated?", sections, "study calibration", subtitle)


def _scorecard(found: Calibration) -> Tabular:
    rows: list[list[Inline]] = [
        [
            name,
            _verdict(ranks),
            *(_held(each, ranks.verdict != "unknown") for each in ranks.pooled.values()),
            *ranks.counts,
            listing([shorten(each, 32 if found.grouped else 24) for each in found.outside(name)], 4) or "–",
        ]
        for name, ranks in found.methods.items()
    ]
    header = ["Method", "Verdict", *(f"{level:.0%} interval" for level in LEVELS)]
    header += ["Fitted", "Not converged", "Declined", "Ranks outside the band"]
    caption = (
        "The intervals' columns say how often the truth was held, over all the parameters, and beneath that "
        "the range that chance allows a correct method. A method fails if one of them is out of its range, "
        "or if any ranks leave their band. A correct method fails by chance at most "
        f"{FALSE_ALARM:.0%} of the time."
    )
    return Tabular(header, rows, caption, text_columns=2, last_is_text=True)


def _verdict(ranks: Ranks) -> Cell:
    text = f"{_SIGNS[ranks.verdict]}\xa0{ranks.verdict}"
    return Cell(text, f"on {listing(ranks.faults)}", "poor") if ranks.faults else Cell(text)


def _held(coverage: Coverage, judged: bool) -> Cell:
    share = f"{coverage.share:.1%}"
    if not judged:
        return Cell(share)
    return Cell(
        share, f"{100 * coverage.low:.1f} to {100 * coverage.high:.1f}", "" if coverage.allowed else "poor"
    )


def _rank_figure(found: Calibration) -> Figure:
    """Only the parameters that stray furthest get a colour, as more could not be told apart."""
    judged = {name: ranks for name, ranks in found.methods.items() if ranks.verdict != "unknown"}
    size = len(found.quantities) - 1
    furthest = np.max([np.zeros(size), *(ranks.excess[:-1] for ranks in judged.values())], axis=0)
    styles = dict(zip(sorted(np.argsort(-furthest)[:4]), SERIES, strict=False)) | {size: _LIKELIHOOD}
    legend = [Key(shorten(found.quantities[j]), Style(s.colour, s.dash)) for j, s in styles.items()]
    if size > 4:
        legend.append(Key("other parameters", _OTHERS))
    reach = max((_reach(ranks) for ranks in judged.values()), default=1)
    tested = "the coefficients" if found.grouped else "all the parameters"
    caption = (
        "The share of ranks below each point, less what uniform ranks would give. A line that leaves the "
        "simultaneous band, in grey, is a failure. Up and then down: the method is too narrow. "
        "Down and then up: too wide. One hump or dip: it is off to one side. The log likelihood tests "
        f"{tested} together, and dips if the method's draws fit the data worse than the truth."
    )
    panels = [_rank_panel(name, ranks, styles, reach) for name, ranks in judged.items()]
    return Figure("The truth's rank under each method", caption, panels, [*legend, _BAND])


def _reach(ranks: Ranks) -> float:
    lines = np.vstack([ranks.below, *ranks.band])
    return 1.08 * float(np.abs(lines / len(ranks.values) - GRID).max())


def _rank_panel(name: str, ranks: Ranks, styles: dict[int, Style], reach: float) -> Panel:
    def gap(counts: np.ndarray) -> np.ndarray:
        return np.r_[0, counts / len(ranks.values) - GRID, 0]

    axes, grid = canvas("rank", "ECDF − uniform"), np.r_[0, GRID, 1]
    low, high = ranks.band
    axes.fill_between(grid, gap(low), gap(high), color=SHADE, linewidth=0)
    others = [j for j in np.argsort(-ranks.excess) if j not in styles]
    for j in others[:60]:
        axes.plot(grid, gap(ranks.below[j]), linewidth=0.6, **_OTHERS.line)
    for j, style in styles.items():
        axes.plot(grid, gap(ranks.below[j]), **style.line)
    axes.set(xlim=(0, 1), ylim=(-reach, reach))
    where = "inside the band" if ranks.inside_band else "outside the band"
    return panel(axes, f"The ranks of {name}, which are {where}.", f"{name}: {where}")


def _coverage_figure(found: Calibration) -> Figure:
    caption = (
        "How often the central intervals held the truth. The line is what was promised. The large mark is "
        "over all the parameters, as in the table, and is a failure if it is outside the grey strip: to the "
        "left the intervals are too confident, and to the right too cautious. The small marks are single "
        "parameters, which chance moves further."
    )
    panels = [_coverage_panel(found, level) for level in LEVELS]
    return Figure("What the intervals covered", caption, panels)


def _coverage_panel(found: Calibration, level: float) -> Panel:
    height = 0.6 + 0.24 * len(found.methods)
    axes = canvas("held the truth (%)", "", (3.3, height))
    axes.set_position((0.3, 0.46 / height, 0.66, 1 - 0.54 / height))
    for y, (name, ranks) in enumerate(found.methods.items()):
        pooled, shares = ranks.pooled[level], 100 * ranks.coverage(level)[:-1]
        if ranks.verdict != "unknown":
            axes.fill_betweenx(
                [y - 0.5, y + 0.5], 100 * pooled.low, 100 * pooled.high, color=SHADE, linewidth=0
            )
        axes.plot(shares, np.full(len(shares), y), ".", color=MUTED, markersize=3.5, clip_on=False)
        axes.plot(100 * pooled.share, y, markersize=7, clip_on=False, **style_of(name).point)
    axes.axvline(100 * level, color=MUTED, linewidth=1, zorder=1.5)
    axes.set_yticks(range(len(found.methods)), list(found.methods), color=INK)
    axes.set(ylim=(len(found.methods) - 0.5, -0.5), xlim=np.clip(axes.get_xlim(), 0, 100))
    axes.tick_params(axis="y", length=0)
    return panel(axes, f"The coverage of each method's {level:.0%} intervals.", f"{level:.0%} intervals")
