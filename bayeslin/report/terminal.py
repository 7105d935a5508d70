"""The terminal's table. Everything is `rich.text.Text`, so that no name is ever read as markup."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from bayeslin.core.errors import Note
from bayeslin.core.fit import Fit
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.effects import EffectSet
from bayeslin.grading.estimates import Estimates
from bayeslin.grading.grades import GOOD, POOR, Grade
from bayeslin.grading.joint import JOINT_LIMIT
from bayeslin.report.advice import (
    advice,
    best_name,
    data_facts,
    declined_groups,
    fit_name,
    is_generative,
    model_name,
    size_fact,
)
from bayeslin.report.alerts import alert, model_warnings, notes_of, other_warnings
from bayeslin.report.fit_words import DENSITIES, fit_facts, method_text, parameter_rows
from bayeslin.report.group_words import (
    classical_line,
    effect_rows,
    effects_cause,
    population_cause,
    which_levels,
)
from bayeslin.report.kit.words import MISSING, clean, count, duration, error, exists, fixed, shorten
from bayeslin.report.model_words import why_no_loo
from bayeslin.report.quantity_words import (
    interval_heading,
    leniency_note,
    quantity_cells,
    shown_quantities,
    tone,
)
from bayeslin.report.terminal_tables import WIDTH, estimate_parts, new_table, number_table

_ASCII = str.maketrans(
    {
        MISSING: "-",
        "─": "-",
        "│": "|",
        "┼": "+",
        "●": "o",
        "÷": "/",
        "−": "-",
        "±": "+/-",
        "≥": ">=",
        "×": "x",
    }
)
_EACH_END = 3
_MOST_QUANTITIES = 2
_TINTS = {"": "", "fair": "yellow", "poor": "red"}
_COLOURS = {"good": "bold cyan", "fair": "bold yellow", "poor": "bold red", "unknown": "dim"}


def comparison_text(comparison: Comparison, estimates: Estimates | None = None) -> str:
    """With the warnings that the command prints to standard error."""
    return plain_text(_comparison(comparison, estimates), other_warnings(comparison.notes))


def fit_text(result: dict[str, Any], effects: Sequence[EffectSet], estimates: Estimates) -> str:
    """With the warnings that the command prints to standard error."""
    return plain_text(_fit(result, effects, estimates), other_warnings(notes_of(result)))


def print_comparison(comparison: Comparison, estimates: Estimates | None = None) -> None:
    print_parts(_comparison(comparison, estimates))


def print_fit(result: dict[str, Any], effects: Sequence[EffectSet], estimates: Estimates) -> None:
    print_parts(_fit(result, effects, estimates))


def plain_text(parts: Iterable[RenderableType], notes: Sequence[Note]) -> str:
    if notes:
        parts = [*parts, Text(), *map(_warning, notes)]
    return _rendered(Console(file=io.StringIO(), width=WIDTH, color_system=None, force_jupyter=False), parts)


def print_parts(parts: Iterable[RenderableType]) -> None:
    console = Console(force_jupyter=False)
    console.width = max(min(console.width, WIDTH), 72)
    text = _rendered(console, parts)
    if not console.encoding.startswith("utf"):
        text = text.translate(_ASCII).encode(console.encoding, "backslashreplace").decode(console.encoding)
    sys.stdout.write(text + "\n")


def _rendered(console: Console, parts: Iterable[RenderableType]) -> str:
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _heading(title: str, model: dict[str, Any], more: str) -> Iterator[Text]:
    formula = f": {shorten(model['formula'], 200)}" if model["formula"] else ""
    yield Text(title + formula, "bold")
    yield Text(", ".join([*data_facts(model), more]))


def _comparison(comparison: Comparison, estimates: Estimates | None) -> Iterator[RenderableType]:
    model, fit = comparison.described, comparison.reference.fit
    assert fit is not None
    yield from _heading(model_name(model), model, size_fact(comparison))
    found = fit.diagnostics
    health = (
        f"R-hat {fixed(found['rhat_max'])}" if "rhat_max" in found else f"k-hat {fixed(found['khat'], 2)}"
    )
    trust = "trusted" if comparison.trusted else "NOT trusted"
    yield Text(
        f"Reference: {comparison.reference_name}, {trust} ({health}, ESS {found['ess_min']:,.0f}), seed "
        f"{comparison.seed}"
    )
    if found.get("density") in DENSITIES:
        yield Text(f"It ran on {DENSITIES[found['density']]}.", "dim")
    yield Text()
    if estimates:
        yield from estimate_parts(estimates, f"Estimates, by {best_name(comparison)}")
        yield Text()
    if comparison.methods:
        yield _grades(comparison, fit)
        yield from _quantities(comparison)
        yield from _group_grades(comparison)
    elif estimates is None:
        yield from _reference_estimates(comparison, fit)
    elif fit.log_evidence is not None:
        yield Text(f"log evidence: {fixed(fit.log_evidence, 2)}")
    yield from (Text(line, "dim") for line in _footnotes(comparison))
    for line in _on_groups(comparison):
        yield Text()
        yield Text(clean(line))
    yield Text()
    doubted = bool(alert(comparison.notes))
    yield Text(clean(advice(comparison)), "" if doubted else "bold")
    yield from _alert(comparison.notes)


def _alert(notes: Sequence[Note]) -> Iterator[Text]:
    """Last, where the eye comes to rest."""
    if headline := alert(notes):
        yield Text()
        yield Text(headline, "bold red")
        yield from map(_warning, model_warnings(notes))


def _warning(note: Note) -> Text:
    return Text(clean(f"Warning ({note.code}): {note.message}"))


def _quantities(comparison: Comparison) -> Iterator[RenderableType]:
    """A table for each, as two side by side would leave no room for the methods' names."""
    shown = shown_quantities(comparison, _MOST_QUANTITIES)
    entries = [entry for entry in comparison.entries if entry.quantities is not None]
    if not entries:
        return
    for at in shown:
        headings = ["method", "quantities'\nverdict", "mean"]
        if comparison.quantities[at].kind != "probability":
            headings.append(interval_heading(comparison))
        table = new_table(headings, 2)
        for entry in sorted(entries, key=lambda entry: entry is comparison.reference):
            method = comparison.methods.get(entry.name)
            grade = method.grade.quantities if method else None
            verdict = _grade_cells(method, grade)[1] if method and grade else Text()
            cells = [Text(cell.text, _TINTS[cell.tone]) for cell in quantity_cells(comparison, entry, at)]
            table.add_row(Text(shorten(entry.name, 24)), verdict, *cells, style="" if method else "dim")
        yield Text()
        yield Text(f"{shorten(comparison.quantity_names[at], 60)}, by each method", "bold")
        yield table
    if len(shown) < len(comparison.quantities):
        yield Text(
            f"The worst {len(shown)} of {len(comparison.quantities):,} quantities: --json gives them all",
            "dim",
        )


def _reference_estimates(comparison: Comparison, fit: Fit) -> Iterator[RenderableType]:
    if not comparison.trusted:
        yield Text("Do not rely on these estimates.", "bold red")
    yield from number_table(*parameter_rows(comparison.reference.summary.to_dict(comparison.names)))
    yield Text()
    if comparison.trusted and fit.log_evidence is not None:
        yield Text(f"log evidence: {fixed(fit.log_evidence, 2)}")


def _grades(comparison: Comparison, fit: Fit) -> Table:
    if not comparison.trusted:
        table = new_table(["method", "verdict", "log evidence", "time"], 2)
        for cells in map(_method_row, comparison.methods.values()):
            table.add_row(*cells[:2], *cells[-2:])
        return table
    verdict = "population\nverdict" if comparison.effect_names else "verdict"
    table = new_table(
        ["method", verdict, "mean\nerror", "sd\nerror", "interval\nerror", "log\nevidence", "time"], 2
    )
    for method in comparison.methods.values():
        table.add_row(*_method_row(method))
    floors = [*map(error, comparison.noise_floor), fixed(fit.log_evidence, 2), duration(fit.seconds)]
    table.add_row(*map(Text, [comparison.reference.name, "(noise floor)", *floors]), style="dim")
    return table


def _group_grades(comparison: Comparison) -> Iterator[RenderableType]:
    graded = [(method, method.group_grade) for method in comparison.methods.values() if method.group_grade]
    if not graded or not comparison.trusted:
        return
    table = new_table(["method", "groups'\nverdict", "mean\nerror", "sd\nerror", "interval\nerror"], 2)
    for method, grade in graded:
        table.add_row(*_grade_cells(method, grade))
    floor = np.min([grade.noise_floor for _, grade in graded], axis=0)
    table.add_row(*map(Text, [comparison.reference.name, "(noise floor)", *map(error, floor)]), style="dim")
    yield Text()
    yield table


def _on_groups(comparison: Comparison) -> Iterator[str]:
    """Why the baseline is off, if that was measured; and what lme4 would report."""
    if not comparison.trusted or (found := comparison.group_findings) is None:
        return
    usual = comparison.baseline
    if usual and usual.converged and not usual.good_for_both:
        explain = effects_cause if usual.grade.verdict == "good" else population_cause
        if cause := explain(comparison, usual):
            yield f"Why {usual.name} is off: {cause}"
    yield classical_line(comparison, found)


def _grade_cells(method: Graded, grade: Grade) -> list[Text]:
    verdict = grade.verdict + ("*" if grade.borderline else "") + ("" if method.converged else " !")
    errors = [
        Text(error(size), _TINTS[tone(grade, size > good, size > poor)])
        for size, good, poor in zip(grade.errors, GOOD, POOR, strict=True)
    ]
    return [Text(shorten(method.name, 24)), Text(verdict, _COLOURS[grade.verdict]), *errors]


def _method_row(method: Graded) -> list[Text]:
    fit = method.fit
    bound = fit is not None and fit.log_evidence is not None and fit.evidence_kind == "bound"
    evidence = ("> " if bound else "") + fixed(fit.log_evidence if fit else None, 2)
    return [*_grade_cells(method, method.grade), Text(evidence), Text(duration(fit.seconds if fit else None))]


def _footnotes(comparison: Comparison) -> Iterator[str]:
    of_groups = [method.group_grade for method in comparison.methods.values() if method.group_grade]
    if any(grade.owes_to_noise for grade in of_groups):
        yield "The groups' verdict allows for sampling noise, which the errors include."
    if note := leniency_note(comparison):
        yield note
    if any(grade.borderline for grade in (*of_groups, *(m.grade for m in comparison.methods.values()))):
        yield "* borderline: sampling noise could change this verdict"
    if not all(method.converged for method in comparison.methods.values()):
        yield "! did not converge: do not rely on its numbers"
    wrong = [
        f"{shorten(name)} {error(m.joint.error)}"
        for name, m in comparison.methods.items()
        if m.joint and m.jointly_wrong
    ]
    if wrong:
        yield f"Joint sd error (in a combination of coefficients) over {JOINT_LIMIT:g}: {', '.join(wrong)}"
    best = comparison.best
    if best and best.loo and best.loo.meaningless:
        yield f"LOO (elpd): {why_no_loo(best.loo)}"
    elif best and best.loo and exists(best.loo.elpd):
        unreliable = (
            f", unreliable for {count(best.loo.unreliable_rows, 'row')}" if best.loo.unreliable_rows else ""
        )
        yield f"LOO (elpd): {fixed(best.loo.elpd, 1)} ± {fixed(best.loo.se, 1)}{unreliable}"
    if is_generative(comparison.described):
        yield "The evidence is of inputs and classes together: do not set it beside a regression's."
    for names, reason in declined_groups(comparison).items():
        yield f"Declined {names}: {shorten(reason, 200)}"


def _fit(
    result: dict[str, Any], effects: Sequence[EffectSet], estimates: Estimates
) -> Iterator[RenderableType]:
    yield from _heading(fit_name(result), result["model"], f"method: {clean(result['method'])}")
    yield Text()
    yield from estimate_parts(estimates, "Estimates")
    yield from _effects(effects)
    if facts := fit_facts(result):
        yield Text()
        yield from (Text(clean(f"{name}: {value}")) for name, value in facts.items())
    if "chosen_because" in result:
        yield Text()
        yield Text(clean(method_text(result)), "" if alert(notes_of(result)) else "bold")
    yield from _alert(notes_of(result))


def _effects(sets: Sequence[EffectSet]) -> Iterator[RenderableType]:
    for effects in sets:
        yield Text()
        yield Text(f"Effects of {shorten(effects.term)}: {which_levels(effects, _EACH_END)}")
        headings, rows = effect_rows(effects, _EACH_END)
        table = new_table(headings, 1)
        for row in rows:
            table.add_row(*map(Text, row))
        yield table
    if any(len(effects.levels) > 2 * _EACH_END for effects in sets):
        yield Text("--json, or group_effects() in Python, gives every level", "dim")
