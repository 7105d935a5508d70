"""Section 1: what to use, what is off and by how much, and why."""

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.grades import Grade
from bayeslin.report.advice import advice, declined_groups, effect_gaps, gap_text
from bayeslin.report.group_words import classical_line, effects_cause
from bayeslin.report.kit.blocks import Badge, Finding, Findings, Part, Section, Text
from bayeslin.report.kit.words import count, error, exists, fixed, listing, sentence, shorten
from bayeslin.report.sections.causes import cause_of, scarcity

_MISSED_CORRELATION = 0.25
_EFFECTS_GOOD = "Every effect is within the limits for good, allowing for Monte Carlo error."


def answer_section(analysis: Analysis) -> Section:
    comparison = analysis.comparison
    blocks: list[Part] = [Text(advice(comparison), "lead")]
    blocks += [Text(note.message, "warning") for note in comparison.notes]
    if not comparison.methods:
        reasons = [Finding(names, None, sentence(why)) for names, why in declined_groups(comparison).items()]
        return Section("The answer", [*blocks, Text("Why each declined", "heading"), Findings(reasons)])
    if not comparison.trusted:
        unchecked = "The rest of this page shows what each method says. It cannot show which is right."
        return Section("The answer", [*blocks, unchecked])
    blocks += scarcity(analysis)
    told: dict[str, str] = {}
    findings = Findings(_findings(analysis, told))
    if analysis.groups is None:
        return Section("The answer", [*blocks, findings])
    blocks += [
        classical_line(comparison, analysis.groups),
        Text("Population parameters", "heading"),
        findings,
    ]
    if of_groups := _group_findings(comparison, told):
        blocks += [Text("Group effects", "heading"), Findings(of_groups)]
    return Section("The answer", blocks)


def _group_findings(comparison: Comparison, told: dict[str, str]) -> list[Finding]:
    good, found = [], []
    for method in comparison.methods.values():
        if (grade := method.group_grade) is None:
            continue
        name = shorten(method.name)
        if grade.verdict == "good" and method.converged and not grade.borderline:
            good.append(name)
        else:
            text = _group_account(comparison, method, grade, told)
            found.append(Finding(name, Badge(grade.verdict, grade.borderline), text))
    if not good:
        return found
    return [Finding(listing(good, 12), Badge("good"), _EFFECTS_GOOD), *found]


def _group_account(comparison: Comparison, method: Graded, grade: Grade, told: dict[str, str]) -> str:
    if grade.verdict == "unknown":
        return "Monte Carlo error is too large to tell good from poor. Give more draws, or a higher --ess."
    parts = [_EFFECTS_GOOD]
    if grade.verdict != "good":
        off = int((grade.severity > 1).sum())
        parts = [
            sentence("; ".join(effect_gaps(comparison, method)[:2])),
            f"{off:,} of the {count(len(comparison.effect_names), 'effect')} {'is' if off == 1 else 'are'} "
            "outside the limits for good.",
        ]
    if not method.converged:
        parts.append("It did not converge, so do not rely on its numbers.")
    elif grade.verdict != "good" and (cause := effects_cause(comparison, method)):
        parts.append("The cause is the same as above." if cause in told else cause)
        told.setdefault(cause, method.name)
    if grade.borderline:
        parts.append("The verdict is borderline: Monte Carlo error could change it.")
    return " ".join(parts)


def _findings(analysis: Analysis, told: dict[str, str]) -> list[Finding]:
    comparison = analysis.comparison
    methods = list(comparison.methods.values())
    good = [m for m in methods if m.grade.verdict == "good" and m.converged and not m.traits.optimum]
    found = [
        Finding(shorten(m.name), Badge(m.grade.verdict, m.grade.borderline), _account(analysis, m, told))
        for m in methods
        if m not in good
    ]
    if not good:
        return found
    text = (
        f"Every mean is within 0.1 sd of that from {comparison.reference_name}, every sd within 10%, and "
        "each end of every 95% interval within 0.25 sd"
    )
    if forgiven := [shorten(m.name) for m in good if m.grade.forgiven]:
        text += f", allowing for the Monte Carlo error in the draws of {listing(forgiven)}"
    text += "."
    if borderline := [shorten(m.name) for m in good if m.grade.borderline]:
        text += f" For {listing(borderline)} this is borderline: Monte Carlo error could change the verdict."
    text = " ".join([text, *_on_correlation(comparison, good)])
    return [Finding(listing([shorten(m.name) for m in good], 12), Badge("good"), text), *found]


def _on_correlation(comparison: Comparison, methods: list[Graded]) -> list[str]:
    """A kind verdict must not hide a wrong joint shape. Without sds there are no correlations."""
    named = [
        f"{shorten(method.name)} misses one by {fixed(missed, 2)}"
        for method in methods
        if (missed := method.measures["correlation_error"])
        > _MISSED_CORRELATION + 4 / len(method.flat) ** 0.5
    ]
    if not named or not all(map(exists, comparison.reference.summary.sd)):
        return []
    return [f"The verdict ignores correlations, which matter to predictions: {listing(named)}."]


def _account(analysis: Analysis, method: Graded, told: dict[str, str]) -> str:
    """`told` holds each cause given so far, and the method that it was given for."""
    if method.grade.verdict == "unknown":
        return "It has too few effective draws to tell good from poor."
    comparison = analysis.comparison
    gaps = [] if method.grade.verdict == "good" else method.grade.worst_gaps
    errors = "; ".join(gap_text(comparison, method, *gap) for gap in gaps[:2])
    parts = [sentence(errors or "its errors are within the limits")]
    if len(comparison.names) > 2 and gaps:
        off = int((method.grade.severity > 1).sum())
        parts.append(
            f"{off} of the {len(comparison.names)} parameters {'is' if off == 1 else 'are'} outside the "
            "limits for good."
        )
    if not method.converged:
        parts.append("It did not converge, so do not rely on its numbers.")
    elif cause := next(filter(None, (cause_of(analysis, method, *gap) for gap in gaps)), ""):
        first = told.setdefault(cause, method.name)
        parts.append(cause if first == method.name else f"The cause is the same as for {shorten(first)}.")
    if method.grade.verdict != "poor":
        parts += _on_correlation(comparison, [method])
    if method.traits.optimum:
        parts.append(_on_optimiser(analysis, method))
    if method.grade.borderline:
        parts.append("The verdict is borderline: Monte Carlo error could change it.")
    return " ".join(parts)


def _on_optimiser(analysis: Analysis, method: Graded) -> str:
    optimum = method.traits.optimum
    stopped = analysis.symptoms.optimiser_errors.get(method.name)
    if stopped is None:
        return (
            f"With no converged {optimum} beside it, the method's error cannot be told from its optimiser's."
        )
    short = listing([*map(error, stopped)])
    own = listing([*map(error, analysis.comparison.methods[optimum].grade.errors)])
    return (
        f"At its best {method.traits.title} would be {optimum}, whose mean, sd and interval errors are "
        f"{own}: that much is the method's. Its optimiser stopped {short} away from there."
    )
