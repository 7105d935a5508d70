"""The answer: whether the model is in doubt, what to use, what is off and by how much, and why."""

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.grading.grades import GOOD, Grade
from bayeslin.report.advice import advice, declined_groups
from bayeslin.report.alerts import GRADES_ARE_NARROW, alert_blocks, other_warnings
from bayeslin.report.gaps import effect_gaps, faults, joint_text, only_off
from bayeslin.report.group_words import effects_cause
from bayeslin.report.kit.blocks import Badge, Finding, Findings, Part, Section, Text
from bayeslin.report.kit.words import count, error, exists, fixed, listing, sentence, shorten
from bayeslin.report.sections.causes import cause_of, scarcity

_MISSED_CORRELATION = 0.25
_IN_THE_ADVICE = ("reference-untrusted", "all-declined")
"""These warnings would only repeat it."""
_EFFECTS_GOOD = "Every effect is within the limits for good, allowing for sampling noise."


def answer_section(analysis: Analysis) -> Section:
    comparison = analysis.comparison
    blocks = alert_blocks(comparison.notes)
    if not blocks:
        blocks.append(Text(advice(comparison), "lead"))
    elif comparison.trusted and comparison.methods:
        blocks.append(Text(f"{GRADES_ARE_NARROW} {advice(comparison)}", "reading"))
    else:
        blocks.append(Text(advice(comparison), "reading"))
    if not comparison.trusted:
        blocks.append(Text(f"The reference is not trusted: {'; '.join(comparison.doubts)}.", "warning"))
    notes = [note for note in other_warnings(comparison.notes) if note.code not in _IN_THE_ADVICE]
    blocks += [Text(note.message, "warning") for note in notes]
    return Section("The answer", [*blocks, *_accounts(analysis)])


def _accounts(analysis: Analysis) -> list[Part]:
    comparison = analysis.comparison
    if not comparison.methods:
        reasons = [Finding(names, None, sentence(why)) for names, why in declined_groups(comparison).items()]
        return [Text("Why each declined", "heading"), Findings(reasons)]
    if not comparison.trusted:
        return [] if comparison.exact else ["This page shows what each method says, but not which is right."]
    told: dict[str, str] = {}
    findings = Findings(_findings(analysis, told))
    of_groups = _group_findings(comparison, told)
    if all(found.text == _EFFECTS_GOOD for found in of_groups):
        return [*scarcity(analysis), findings]
    headings = Text("Population parameters", "heading"), Text("Group effects", "heading")
    return [*scarcity(analysis), headings[0], findings, headings[1], Findings(of_groups)]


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
        return "Sampling noise is too large to tell good from poor. Give more draws, or a higher --ess."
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
    return " ".join(parts)


def _findings(analysis: Analysis, told: dict[str, str]) -> list[Finding]:
    comparison = analysis.comparison
    methods = list(comparison.methods.values())
    good = [m for m in methods if m.grade.verdict == "good" and m.converged and not m.traits.optimum]
    good = [m for m in good if not m.jointly_wrong]
    found = [
        Finding(shorten(m.name), Badge(m.grade.verdict, m.grade.borderline), _account(analysis, m, told))
        for m in methods
        if m not in good
    ]
    if not good:
        return found
    text = (
        f"Set beside {comparison.reference_name}, every mean is within 0.1 sd, every sd within 10%, and "
        "each end of every 95% interval within 0.25 sd"
    )
    if any((method.grade.errors > GOOD).any() for method in good):
        text += ", once sampling noise is allowed for"
    text += "."
    if borderline := [shorten(m.name) for m in good if m.grade.borderline]:
        text += f" For {listing(borderline)} this is borderline: sampling noise could change the verdict."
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
    errors = "" if method.grade.verdict == "good" else "; ".join(faults(comparison, method)[:2])
    parts = [sentence(errors or "each parameter's errors are within the limits")]
    if errors and (only := only_off(comparison, method)):
        parts.insert(0, f"Its coefficients are good, and it fails only for {only}.")
    elif len(comparison.names) > 2 and gaps:
        off = int((method.grade.severity > 1).sum())
        parts.append(
            "It is outside the limits for good in "
            f"{'all' if off == len(comparison.names) else f'{off} of the'} {len(comparison.names)} "
            "parameters."
        )
    if not method.converged:
        parts.append("It did not converge, so do not rely on its numbers.")
    elif cause := next(filter(None, (cause_of(analysis, method, *gap) for gap in gaps)), ""):
        first = told.setdefault(cause, method.name)
        parts.append(cause if first == method.name else _same_cause(method, comparison.methods[first]))
    if method.grade.verdict != "poor" and method.jointly_wrong:
        parts.append(f"{'Also,' if errors else 'But'} {joint_text(method)}, so it is never recommended.")
    elif method.grade.verdict != "poor":
        parts += _on_correlation(comparison, [method])
    if method.traits.optimum:
        parts.append(_on_optimiser(analysis, method))
    return " ".join(parts)


def _same_cause(method: Graded, first: Graded) -> str:
    worst = method.grade.worst_gaps[0]
    opposite = method.grade.gaps[worst] * first.grade.gaps[worst] < 0
    though = ", though here it pushes the other way" if opposite else ""
    return f"The cause is the same as for {shorten(first.name)}{though}."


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
