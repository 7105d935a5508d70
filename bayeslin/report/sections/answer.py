"""Section 1: what to use, what is off and by how much, and why."""

from bayeslin.grading import explain
from bayeslin.grading.comparison import Comparison, Graded
from bayeslin.report.advice import advice, converged, declined_groups, gap_text, reference_name, worst_gaps
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Badge, Finding, Findings, Part, Section, Text
from bayeslin.report.kit.words import error, exists, fixed, listing, sentence, shorten
from bayeslin.report.sections.causes import cause_of, scarcity

_MISSED_CORRELATION = 0.25


def answer_section(focus: Focus) -> Section:
    comparison = focus.comparison
    blocks: list[Part] = [Text(advice(comparison), "lead")]
    blocks += [Text(note.message, "warning") for note in comparison.notes]
    if not comparison.methods:
        reasons = [Finding(names, None, sentence(why)) for names, why in declined_groups(comparison).items()]
        return Section("The answer", [*blocks, Text("Why each declined", "heading"), Findings(reasons)])
    if not comparison.trusted:
        unchecked = "The rest of this page shows what each method says. It cannot show which is right."
        return Section("The answer", [*blocks, unchecked])
    return Section("The answer", [*blocks, *scarcity(comparison), Findings(_findings(comparison))])


def _findings(comparison: Comparison) -> list[Finding]:
    methods = list(comparison.methods.values())
    told: dict[str, str] = {}
    good = [m for m in methods if m.grade.verdict == "good" and converged(m) and m.name != "advi"]
    found = [
        Finding(shorten(m.name), Badge(m.grade.verdict, m.grade.borderline), _account(comparison, m, told))
        for m in methods
        if m not in good
    ]
    if not good:
        return found
    text = (
        f"Every mean is within 0.1 sd of that from {reference_name(comparison)}, every sd within 10%, and "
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


def _account(comparison: Comparison, method: Graded, told: dict[str, str]) -> str:
    """`told` holds each cause given so far, and the method that it was given for."""
    if method.grade.verdict == "unknown":
        return "It has too few effective draws to tell good from poor."
    gaps = [] if method.grade.verdict == "good" else worst_gaps(method)
    parts = [
        sentence(
            "; ".join(gap_text(comparison, method, *gap) for gap in gaps[:2])
            or "its errors are within the limits"
        )
    ]
    if len(comparison.names) > 2 and gaps:
        off = int((method.grade.severity > 1).sum())
        parts.append(
            f"{off} of the {len(comparison.names)} parameters {'is' if off == 1 else 'are'} outside the "
            "limits for good."
        )
    if not converged(method):
        parts.append("It did not converge, so do not rely on its numbers.")
    elif cause := next(filter(None, (cause_of(comparison, method, *gap) for gap in gaps)), ""):
        first = told.setdefault(cause, method.name)
        parts.append(cause if first == method.name else f"The cause is the same as for {shorten(first)}.")
    if method.grade.verdict != "poor":
        parts += _on_correlation(comparison, [method])
    if method.name == "advi" and method.fit is not None:
        parts.append(_on_advi(comparison, method))
    if method.grade.borderline:
        parts.append("The verdict is borderline: Monte Carlo error could change it.")
    return " ".join(parts)


def _on_advi(comparison: Comparison, advi: Graded) -> str:
    optimum = comparison.methods.get("mean-field")
    if optimum is None or optimum.fit is None or not optimum.fit.converged:
        return (
            "With no converged mean-field beside it, the method's error cannot be told from its optimiser's."
        )
    method, optimiser = (
        listing([*map(error, errors)])
        for errors in (optimum.grade.errors, explain.optimiser_errors(comparison, advi, optimum))
    )
    return (
        f"At its best ADVI would be mean-field, whose mean, sd and interval errors are {method}: that much "
        f"is the method's. Its optimiser stopped {optimiser} away from there."
    )
