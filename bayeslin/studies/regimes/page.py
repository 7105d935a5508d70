"""The regime study's page."""

from collections import Counter

from bayeslin.report.kit.blocks import Figure, Inline, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import drawing, panel
from bayeslin.report.kit.page import page
from bayeslin.report.kit.styles import Style, style_of
from bayeslin.report.kit.words import count, sentence, shorten
from bayeslin.studies.group_scenarios import FORMULA, INTERCEPT, PRIOR, SLOPE, USUAL_GROUPS
from bayeslin.studies.regimes.columns import columns_sections, on_independence
from bayeslin.studies.regimes.figure import FILLS, SIGNS, draw_errors, draw_map
from bayeslin.studies.regimes.record import Regimes
from bayeslin.studies.scenarios import MOST_COLUMNS, SIGNAL, USUAL
from bayeslin.studies.sections import answer_section, model_facts, simulation_section


def study_page(found: Regimes, command: str) -> str:
    with drawing():
        maps, errors = _maps(found), _errors(found)
        on_columns = columns_sections(found)
    explanation = (
        "These are medians over simulated data, and one data set can be kinder or harsher. "
        "For the verdict on your own, run bayeslin check."
    )
    if found.factor is not None:
        explanation += " The verdicts are on the population parameters, not on the groups' effects."
    if found.varying("correlation"):
        explanation += f" {on_independence(found)}"
    sections = [
        answer_section(found.answer, explanation, found.warnings, _needs(found), found.declined),
        *on_columns,
        Section("The map", [maps, *_exceptions(found)]),
        Section("How the error falls", [errors]),
        simulation_section(_facts(found), found.seed, command),
    ]
    model = found.model
    if model:
        subtitle = f"{model['family']} · {shorten(model['formula'], 80)}"
    else:
        subtitle = "logistic regression" if found.factor is None else f"logistic · {FORMULA}"
    return page("How much data until it is good?", sections, "study regimes", subtitle)


def _needs(found: Regimes) -> Tabular:
    rows = [[found.name(line), *found.needs(line)] for line in found.distinct]
    caption = (
        f"The {found.unit} from which a method is good at every size tried, interpolated between the sizes. "
        "≤ means that it was good at all of them, and > that it was not good at the most."
    )
    if found.varying("columns_that_matter"):
        caption += (
            " Each line changes one thing in the first, but for the last: that has "
            f"{MOST_COLUMNS} columns, of which only one has a slope."
        )
    return Tabular([f"{found.unit.capitalize()} needed", *found.cells], rows, caption)


def _maps(found: Regimes) -> Figure:
    panels = [
        panel(draw_map(found, name), f"{name}'s verdicts; the table above gives the rows needed.", name)
        for name in found.cells
    ]
    legend = [Key(f"{SIGNS[verdict]} {verdict}", Style(fill), area=True) for verdict, fill in FILLS.items()]
    varied = (
        "Each line scales the width of the coefficients' priors."
        if found.model
        else "Each group of lines varies one thing. The lines in bold are the same scenario."
    )
    caption = (
        f"Each cell is the median verdict on {count(found.replicates, 'simulated data set')}, in brackets if "
        f"they disagreed. {varied} Unknown means that the reference was not trusted on enough of them, "
        "and a dash that the method declined."
    )
    return Figure("Each method's verdict", caption, panels, legend)


def _exceptions(found: Regimes) -> list[Part]:
    counts: Counter[tuple[str, str]] = Counter()
    for name, lines in found.cells.items():
        for each in (each for line in found.distinct for cell in lines[line] for each in cell):
            if each.reason:
                counts[name, "no trusted reference" if each.verdict == "unknown" else each.reason] += 1
            elif not each.converged:
                counts[name, "it did not converge, and was graded as it stood"] += 1
    total = len(found.distinct) * len(found.rows) * found.replicates
    if not counts:
        return [Text(f"Every method converged and was graded on all {total:,} data sets.", "note")]
    rows = [[name, sentence(what), f"{number:,}"] for (name, what), number in counts.items()]
    return [Tabular(["Method", "What happened", f"Of {total:,} data sets"], rows, text_columns=2)]


def _errors(found: Regimes) -> Figure:
    caption = (
        "The largest of a method's three errors, as a multiple of what good allows: in the tinted strip it "
        "is good. A line that flattens low in the strip has reached the reference's own Monte Carlo error. "
        "One that flattens above it has an error that more data do not cure."
    )
    if found.factor is not None and found.model:
        caption += " One that climbs far above it has a bias that stays as the posterior narrows."
    curves = [(style_of(name), found.errors(name, found.usual)) for name in found.cells]
    picture = panel(draw_errors(found, curves), f"Each method's error against the number of {found.unit}.")
    legend = [Key(name, style_of(name)) for name in found.cells]
    return Figure(f"Error against {found.unit}: {found.name(found.usual)}", caption, [picture], legend)


def _facts(found: Regimes) -> dict[str, Inline]:
    facts: dict[str, Inline]
    if found.model and found.factor is not None:
        facts = model_facts(found.model) | {
            "Data sets": f"whole groups of {shorten(found.factor)} drawn with replacement from the data, so "
            "more rows are more groups; new effects and responses simulated at the centre of the data's "
            "posterior; the prior keeps its scale"
        }
    elif found.factor is not None:
        facts = {
            "Inputs": "one standard normal column, and groups of equal size",
            "Truth": f"an intercept of {INTERCEPT:g}, a slope of {SLOPE:g}, and normal group effects",
            "Usually": f"{USUAL_GROUPS['groups']} groups, and a group sd of {USUAL_GROUPS['group_sd']:g}",
            "Priors": f"{PRIOR} on both coefficients, and the default on the group sd",
        }
    elif found.model:
        facts = model_facts(found.model) | {
            "Data sets": "rows drawn with replacement from the data, with responses simulated at the centre "
            "of the data's posterior; the prior keeps its scale"
        }
    else:
        facts = {
            "Inputs": "standard normal columns, and an intercept; a correlation is that of every two columns",
            "Truth": f"equal slopes that give the linear predictor an sd of {SIGNAL:g}; where 1 of "
            f"{MOST_COLUMNS} columns matters, it has the whole of that",
            "Usually": f"{USUAL['columns']} independent columns, {USUAL['event_rate']:.0%} events, "
            f"and the prior normal(0, {USUAL['prior_sd']:g}) on every coefficient",
        }
    return facts | {"Reference": f"importance sampling to an ESS of {found.ess:,}"}
