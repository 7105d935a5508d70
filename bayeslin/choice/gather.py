"""From each model's own numbers to the choice between them."""

from collections import Counter
from collections.abc import Sequence

from bayeslin.choice.candidates import Candidate
from bayeslin.choice.ranking import Ranking, Score
from bayeslin.choice.records import Assessment, Choice, Contender
from bayeslin.choice.rows import SharedRows
from bayeslin.core.errors import Note
from bayeslin.grading.comparison import describe_data
from bayeslin.methods.table import METHODS
from bayeslin.models.priors.request import prior_items


def gather(
    candidates: Sequence[Candidate], assessments: Sequence[Assessment], rows: SharedRows, seed: int
) -> Choice:
    """At least one model has a design."""
    shared = _shared_notes(candidates)
    labels = _labels(candidates)
    models = [
        Contender(
            number,
            candidate.formula,
            candidate.family,
            labels[number],
            candidate.model.prior_text if candidate.model else {},
            candidate.not_given,
            found,
            tuple(note for note in dict.fromkeys(found.notes) if note not in shared),
        )
        for number, (candidate, found) in enumerate(zip(candidates, assessments, strict=True))
    ]
    methods = [name for name in METHODS if any(name in found.methods for found in assessments)]
    widths = sorted({width for found in assessments for width in found.widths})
    design = next(each.design for each in candidates if each.design)
    data = {
        key: value for key, value in describe_data("", design).items() if key not in ("family", "formula")
    }
    return Choice(
        models,
        Ranking([found.score for found in assessments]),
        {name: Ranking([found.methods.get(name, Score()) for found in assessments]) for name in methods},
        {width: Ranking([Score(found.widths.get(width)) for found in assessments]) for width in widths},
        {"response": design.response_name, **data},
        rows.blocks,
        seed,
        shared,
    )


def _shared_notes(candidates: Sequence[Candidate]) -> tuple[Note, ...]:
    """What is said of every model's data is said once."""
    first, *others = [each.design.notes for each in candidates if each.design]
    return tuple(note for note in dict.fromkeys(first) if all(note in notes for notes in others))


def _labels(candidates: Sequence[Candidate]) -> list[str]:
    several_families = len({each.family for each in candidates} - {None}) > 1
    alike = Counter((each.formula, each.family) for each in candidates)
    labels = []
    for each in candidates:
        parts = [each.formula]
        if several_families and each.family:
            parts.append(each.family)
        if each.has_own_prior or alike[each.formula, each.family] > 1:
            priors = [
                item if isinstance(item, str) else "N(m0, S0)" for item in prior_items(each.request.prior)
            ]
            parts.append(", ".join(priors) or "default prior")
        labels.append("; ".join(parts))
    return labels
