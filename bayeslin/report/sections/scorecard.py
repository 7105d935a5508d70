"""Sections 2 and 3: every method's grades, and the model that they were earned on."""

from collections.abc import Mapping

import numpy as np

from bayeslin.core.fit import Fit
from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.grades import GOOD, POOR, Grade
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.report.advice import declined_groups, is_generative, model_name
from bayeslin.report.kit.blocks import Badge, Cell, Facts, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.words import MISSING, count, duration, error, fixed, listing, shorten

_MOST_PRIORS = 12


def scorecard_section(analysis: Analysis) -> Section:
    comparison, reference = analysis.comparison, analysis.comparison.reference
    if not comparison.methods:
        return Section("Scorecard", ["There is no approximation to grade.", *_reference_facts(analysis)])
    errors = _error_headings()
    rows = [_row(analysis, method) for method in comparison.methods.values()]
    if comparison.trusted:
        assert reference.fit is not None
        name, floors = Cell(reference.name, "the reference"), map(error, comparison.noise_floor)
        seconds = duration(reference.fit.seconds)
        rows.append([name, Cell("noise\u00a0floor"), *floors, _evidence(reference.fit), seconds])
    else:
        rows, errors = [[*row[:2], *row[5:]] for row in rows], []
    header: list[Inline] = ["method", "verdict", *errors, "log evidence", "time"]
    blocks: list[Part] = [Tabular(header, rows, _caption(analysis), 2), _other_measures(analysis)]
    if comparison.trusted and (groups := _group_table(comparison)):
        blocks = [Text("Population parameters", "heading"), *blocks, Text("Group effects", "heading"), groups]
    blocks += [
        Text(f"Declined {names}: {why.rstrip('.')}.", "note")
        for names, why in declined_groups(comparison).items()
    ]
    return Section("Scorecard", blocks)


def _error_headings() -> list[Cell]:
    limits = [f"good ≤ {good:g}\npoor > {poor:g}" for good, poor in zip(GOOD, POOR, strict=True)]
    return list(map(Cell, ("mean error", "sd error", "interval error"), limits))


def _group_table(comparison: Comparison) -> Tabular | None:
    rows: list[list[Inline]] = []
    for name, method in comparison.methods.items():
        if grade := method.group_grade:
            # An error that the verdict put down to noise is not tinted.
            errors = [
                Cell(
                    error(size),
                    f"floor {error(floor)}",
                    tone(grade, size > good and grade.verdict != "good", size > poor),
                )
                for size, floor, good, poor in zip(grade.errors, grade.noise_floor, GOOD, POOR, strict=True)
            ]
            worst = shorten(comparison.effect_names[grade.severity.argmax()])
            rows.append([shorten(name), Badge(grade.verdict, grade.borderline), *errors, worst])
    caption = (
        f"Each error is the worst over {count(len(comparison.effect_names), 'effect')}. The worst of many "
        "grows with Monte Carlo noise, as the floor shows, so the verdict allows each error the noise that "
        "is expected at its rank. An error that all the effects share is allowed nothing."
    )
    header: list[Inline] = ["method", "verdict", *_error_headings(), "worst effect"]
    return Tabular(header, rows, caption, 2) if rows else None


def _reference_facts(analysis: Analysis) -> list[Part]:
    fit = analysis.comparison.reference.fit
    if fit is None or fit.log_evidence is None or not analysis.comparison.trusted:
        return []
    return [Facts({f"Log evidence, by {analysis.comparison.reference_name}": _evidence(fit)})]


def _row(analysis: Analysis, method: Graded) -> list[Inline]:
    grade, fit = method.grade, method.fit
    remarks = []
    if fit is None:
        remarks.append("draws from elsewhere")
    elif method.traits.title.lower() != method.name:
        remarks.append(method.traits.title)
    if fit and method.name == analysis.comparison.recommended:
        remarks.append("recommended")
    if not method.converged:
        remarks.append("did not converge")
    # Draws add Monte Carlo error of their own, and so have a higher floor than a closed form.
    noisy = (grade.noise_floor > 1.2 * analysis.comparison.noise_floor).any()
    errors = [
        Cell(error(size), f"floor {error(floor)}" if noisy else "", tone(grade, size > good, size > poor))
        for size, floor, good, poor in zip(grade.errors, grade.noise_floor, GOOD, POOR, strict=True)
    ]
    name = Cell(shorten(method.name), " · ".join(remarks))
    return [
        name,
        Badge(grade.verdict, grade.borderline),
        *errors,
        _evidence(fit),
        duration(fit.seconds if fit else None),
    ]


def tone(grade: Grade, beyond_good: bool, poor: bool) -> str:
    """An error that may be only noise is not tinted."""
    return "" if grade.verdict == "unknown" or not beyond_good else "poor" if poor else "fair"


def _evidence(fit: Fit | None) -> Inline:
    if fit is None or fit.log_evidence is None:
        return MISSING
    doubt = f"± {fixed(max(fit.log_evidence_se, 0.001))}" if fit.log_evidence_se else ""
    return Cell(("≥ " if fit.evidence_kind == "bound" else "") + fixed(fit.log_evidence, 2), doubt)


def _caption(analysis: Analysis) -> str:
    comparison = analysis.comparison
    parts = ["With no trusted reference there are no errors to give."]
    if comparison.trusted:
        parts = [
            f"Each error is the worst over the parameters, against {comparison.reference_name}: the shift "
            "of the mean, and of an end of the 95% interval, in posterior sds; and the relative error of the "
            "sd. The noise floor is what the exact posterior would score against this finite reference, so "
            "errors near it are too small to measure."
        ]
    if not analysis.proper:
        parts.append("There is no evidence, as the prior is improper or is not known to be normalised.")
    elif any(m.fit and m.fit.evidence_kind == "bound" for m in comparison.methods.values()):
        parts.append("≥ marks a lower bound on the evidence.")
    if is_generative(comparison.described):
        parts.append(
            "This evidence is of the inputs and the classes together, so it cannot be compared with that of "
            "a logistic or softmax model, which is of the classes alone."
        )
    return " ".join([*parts, "Times are rough: they may include loading or compiling code."])


def _other_measures(analysis: Analysis) -> Tabular:
    names = {
        "marginal_accuracy": "marginal accuracy",
        "correlation_error": "correlation error",
        "log_evidence_error": "log evidence error",
        "khat": "k-hat",
    }
    rows = [
        [
            shorten(name),
            *(fixed(method.measures[key], 2 if key == "khat" else 3) for key in names),
            f"{method.fit.iterations:,}" if method.fit and method.fit.iterations else MISSING,
        ]
        for name, method in analysis.comparison.methods.items()
    ]
    caption = (
        "Marginal accuracy is the worst overlap of a marginal with the reference's; sampling noise alone "
        "costs about 0.03. Correlation error is the largest gap between the two correlation matrices. A "
        "k-hat below 0.7 means that importance sampling could correct the approximation, not that it is "
        "good as it stands."
    )
    folded = "Other measures, which do not decide the verdict"
    return Tabular(["method", *names.values(), "iterations"], rows, caption, folded=folded)


def model_section(analysis: Analysis) -> Section:
    described = analysis.comparison.described
    facts = {"Model": model_name(described), "Likelihood": analysis.likelihood}
    if described["formula"]:
        facts["Formula"] = described["formula"]
    if analysis.consequences:
        facts |= design_facts(analysis.consequences.design, analysis.class_sizes)
    if analysis.comparison.credit:
        facts["Data"] = analysis.comparison.credit
    return Section("The model", [Facts(facts), *prior_tables(analysis.priors)])


def design_facts(design: Design, sizes: Array) -> dict[str, str]:
    facts = {"Formula": design.formula}
    if design.classes:
        total = count(sizes.sum(), "observation" if design.trials is None else "trial")
        if design.event is not None:
            event = f"{design.response_name} = {design.event}, against {design.classes[0]}"
            event = event if design.trials is None else f"what {design.response_name} counts"
            facts["Event"] = f"{event}: {count(sizes[1], 'event')} in {total}"
        else:
            classes = zip(design.classes, sizes, strict=True)
            facts["Classes"] = listing([f"{name} ({size:,.10g})" for name, size in classes], 12)
    dropped = f"{design.rows_dropped:,} more dropped" if design.rows_dropped else "none dropped"
    facts["Rows"] = f"{len(design.response):,} used, {dropped}"
    for grouping in design.groups:
        facts[f"Groups: {shorten(grouping.factor)}"] = _group_fact(grouping.index, grouping.columns)
    if design.weights is not None:
        facts["Weights"] = f"frequencies, which add up to {design.weights.sum():,.10g}"
    if design.offset is not None:
        facts["Offset"] = "a known term is added to each row's predictor"
    if design.encoder.scaling is not None:
        facts["Scale"] = "Columns are standardised to mean 0 and sd 1; priors and results are on that scale."
    return facts


def _group_fact(index: Array, columns: tuple[str, ...]) -> str:
    sizes = np.bincount(index)
    rows = f"{count(sizes[0], 'row')} each"
    if sizes.min() < sizes.max():
        rows = f"{sizes.min():,} to {sizes.max():,} rows each (median {np.median(sizes):,g})"
    return f"{count(len(sizes), 'level')} with {rows}; each level has its own {listing(columns)}"


def prior_tables(priors: Mapping[str, str]) -> list[Part]:
    """Parameters with the same prior share a row, and a long table is folded."""
    sharing: dict[str, list[str]] = {}
    for name, text in priors.items():
        sharing.setdefault(text, []).append(name)
    rows = [[listing(names, 12), text] for text, names in sharing.items()]
    return [*Tabular(["parameter", "prior"], rows, text_columns=2).cut(_MOST_PRIORS, "priors")]
