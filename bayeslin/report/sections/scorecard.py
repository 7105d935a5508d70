"""The scorecard: every method's grades."""

from bayeslin.core.fit import Fit
from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.grades import GOOD, POOR
from bayeslin.grading.joint import JOINT_LIMIT
from bayeslin.report.advice import declined_groups, is_generative
from bayeslin.report.figures.cost import cost_figure
from bayeslin.report.kit.blocks import (
    Badge,
    Cell,
    Facts,
    Finding,
    Findings,
    Folded,
    Inline,
    Part,
    Section,
    Tabular,
    Text,
)
from bayeslin.report.kit.words import MISSING, count, duration, error, fixed, listing, sentence, shorten
from bayeslin.report.quantity_words import leniency_note, tone


def scorecard_section(analysis: Analysis) -> Section:
    comparison, reference = analysis.comparison, analysis.comparison.reference
    if not comparison.methods:
        return Section("Scorecard", ["There is no approximation to grade.", *_reference_facts(analysis)])
    errors = [*_error_headings(), Cell("joint sd error", f"needs ≤ {JOINT_LIMIT:g}")]
    rows = [_row(analysis, method) for method in comparison.methods.values()]
    if comparison.trusted:
        assert reference.fit is not None
        name, floors = Cell(reference.name, "the reference"), map(error, comparison.noise_floor)
        seconds = duration(reference.fit.seconds)
        rows.append([name, Cell("noise\u00a0floor"), *floors, "", _evidence(reference.fit), seconds])
    else:
        rows, errors = [[*row[:2], *row[6:]] for row in rows], []
    header: list[Inline] = ["method", "verdict", *errors, "log evidence", "time"]
    blocks: list[Part] = [Tabular(header, rows, _caption(analysis), 2)]
    if comparison.trusted and (groups := _group_table(comparison)):
        grades = [method.group_grade for method in comparison.methods.values() if method.group_grade]
        if all(grade.verdict == "good" for grade in grades):
            blocks.append(Folded("The group effects, for which every method is good", [groups]))
        else:
            blocks = [
                Text("Population parameters", "heading"),
                *blocks,
                Text("Group effects", "heading"),
                groups,
            ]
    blocks.append(_other_measures(analysis))
    if comparison.trusted and (figure := cost_figure(analysis)):
        blocks.append(Folded("Error against time", figure))
    if declined := declined_groups(comparison):
        reasons = [Finding(names, None, sentence(why)) for names, why in declined.items()]
        names = listing(list(comparison.declined), 12)
        blocks.append(Folded(f"Why {names} declined this model", [Findings(reasons)]))
    return Section("Scorecard", blocks)


def _error_headings() -> list[Cell]:
    limits = [f"good ≤ {good:g}\npoor > {poor:g}" for good, poor in zip(GOOD, POOR, strict=True)]
    return list(map(Cell, ("mean error", "sd error", "interval error"), limits))


def _group_table(comparison: Comparison) -> Tabular | None:
    rows: list[list[Inline]] = []
    for name, method in comparison.methods.items():
        if grade := method.group_grade:
            errors = [
                Cell(
                    error(size),
                    f"floor {error(floor)}",
                    tone(grade, size > good, size > poor),
                )
                for size, floor, good, poor in zip(grade.errors, grade.noise_floor, GOOD, POOR, strict=True)
            ]
            worst = shorten(comparison.effect_names[grade.severity.argmax()])
            rows.append([shorten(name), Badge(grade.verdict, grade.borderline), *errors, worst])
    caption = (
        f"The same errors, each the worst over {count(len(comparison.effect_names), 'effect')}. The worst of "
        "many is large by sampling noise alone, as the floors show, so the verdict allows for that noise."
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
        Cell(error(method.joint.error), tone="poor" if method.joint.too_large else "")
        if method.joint
        else MISSING,
        _evidence(fit),
        duration(fit.seconds if fit else None),
    ]


def _evidence(fit: Fit | None) -> Inline:
    if fit is None or fit.log_evidence is None:
        return MISSING
    doubt = f"± {fixed(max(fit.log_evidence_se, 0.001))}" if fit.log_evidence_se else ""
    return Cell(("≥ " if fit.evidence_kind == "bound" else "") + fixed(fit.log_evidence, 2), doubt)


def _caption(analysis: Analysis) -> str:
    comparison = analysis.comparison
    parts = ["With no trusted reference there are no errors to give."]
    if comparison.trusted:
        worst = "parameter or quantity" if comparison.quantities else "parameter"
        parts = [
            f"How far each method is from {comparison.reference_name}, in its worst {worst}. The mean and "
            "interval errors are the shifts of the mean and of an end of the 95% interval, in posterior "
            "sds. The sd error is relative. The joint one is the worst for any combination of coefficients, "
            "less sampling noise. The noise floor is what a perfect method would score, as the reference is "
            "itself a sample; a borderline verdict is one that such noise could change."
        ]
        if note := leniency_note(comparison):
            parts.append(note)
    if not analysis.proper:
        parts.append("There is no evidence, as the prior is improper or is not known to be normalised.")
    else:
        bounded = any(m.fit and m.fit.evidence_kind == "bound" for m in comparison.methods.values())
        bound = "; ≥ marks a lower bound" if bounded else ""
        parts.append(f"The evidence is the data's probability, or density, under the model{bound}.")
    if is_generative(comparison.described):
        parts.append(
            "This evidence is of the inputs and the classes together, so it cannot be compared with that of "
            "a logistic or softmax model, which is of the classes alone."
        )
    return " ".join([*parts, "Methods stand simplest first. Times are rough."])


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
