"""What could change the choice, and the warnings that say so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bayeslin.choice.ranking import LEAST_BAYES_FACTOR, LEAST_ELPD, Gap, Ranking
from bayeslin.choice.records import FACTOR, Choice, Contender
from bayeslin.core.errors import Note

CHOICE_WARNINGS = ["too-close", "choice-depends-on-method", "choice-depends-on-prior"]
_MOST_NAMED = 6
_SETTLED = 5.0
"""A lead in log evidence that Kass and Raftery (1995) call very strong."""


@dataclass(frozen=True)
class Change:
    """A method picks another model than the reference does."""

    method: str
    by_evidence: bool
    """Otherwise by LOO."""
    picked: int
    instead_of: int
    gap: Gap
    """The reference's, of its own choice over this one."""


def method_changes(choice: Choice) -> list[Change]:
    """Monte Carlo error in either lead would be no fault of the method."""
    changes = []
    ours = choice.ranking
    for name, theirs in choice.by_method.items():
        if pair := _rival(ours.by_evidence, theirs.by_evidence):
            changes += _change(name, True, pair, ours.evidence_gap, theirs.evidence_gap)
        if pair := _rival(ours.by_loo, theirs.by_loo):
            changes += _change(name, False, pair, ours.loo_gap, theirs.loo_gap)
    return changes


def _rival(ours: list[int], theirs: list[int]) -> tuple[int, int] | None:
    """Our best and theirs, among the models that both rank, if they differ and our best is among those."""
    if not ours or ours[0] not in theirs:
        return None
    picked = next(number for number in theirs if number in ours)
    return None if picked == ours[0] else (ours[0], picked)


def _change(
    name: str,
    by_evidence: bool,
    pair: tuple[int, int],
    our_gap: Callable[[int, int], Gap],
    their_gap: Callable[[int, int], Gap],
) -> list[Change]:
    best, picked = pair
    gap, theirs = our_gap(best, picked), their_gap(picked, best)
    error = Gap(gap.size + theirs.size, gap.noise + theirs.noise)
    return [Change(name, by_evidence, picked, best, gap)] if error.beyond_noise else []


def agreeing_methods(choice: Choice) -> list[str]:
    """Those that rank every model that the reference ranks, by at least one criterion, and change nothing."""
    ours = choice.ranking
    changing = {change.method for change in method_changes(choice)}
    return [
        name
        for name, theirs in choice.by_method.items()
        if name not in changing
        and (_covers(theirs.by_evidence, ours.by_evidence) or _covers(theirs.by_loo, ours.by_loo))
    ]


def _covers(theirs: list[int], ours: list[int]) -> bool:
    return bool(ours) and set(ours) <= set(theirs)


def prior_changes(choice: Choice) -> dict[float, int]:
    """The model that the evidence picks instead, by the multiple of the prior scales."""
    changes = {}
    for width in (1 / FACTOR, FACTOR):
        theirs = choice.by_width.get(width, Ranking([]))
        if pair := _rival(choice.ranking.by_evidence, theirs.by_evidence):
            best, picked = pair
            if theirs.evidence_gap(picked, best).size > 1e-9 and _moved(choice.ranking, theirs, best, picked):
                changes[width] = picked
    return changes


def _moved(before: Ranking, after: Ranking, best: int, picked: int) -> bool:
    """Whether the gap between two models changed by more than Monte Carlo error."""
    old, new = before.evidence_gap(best, picked), after.evidence_gap(best, picked)
    return Gap(old.size - new.size, old.noise + new.noise).beyond_noise


def prior_unchecked(choice: Choice) -> list[int]:
    """The ranked models whose evidence under a narrower or a wider prior could not be trusted."""
    ranked = sorted(choice.ranking.by_evidence)
    return [at for at in ranked if not {1 / FACTOR, FACTOR} <= choice.models[at].found.widths.keys()]


def priors_not_varied(choice: Choice) -> list[str]:
    """The hyperparameters that set the evidence's choice apart from a near rival. Their priors matter too."""
    ranking = choice.ranking
    names: list[str] = []
    for rival in ranking.by_evidence[1:]:
        best = ranking.by_evidence[0]
        if ranking.evidence_gap(best, rival).size < _SETTLED:
            ours, theirs = (choice.models[at].found.hyperparameters for at in (best, rival))
            names += [name for name in (*ours, *theirs) if (name in ours) != (name in theirs)]
    return list(dict.fromkeys(names))


def leaders(choice: Choice) -> list[Contender]:
    """The best by either criterion."""
    best = dict.fromkeys((choice.ranking.best_evidence, choice.ranking.best_loo))
    return [choice.models[number] for number in best if number is not None]


def warnings_of(choice: Choice) -> list[Note]:
    """About the data, the models that are missing from a ranking, the choice itself, and the best models."""
    notes = [*choice.shared_notes, *(note for model in choice.models for note in _missing(model))]
    for make in (_too_close, _depends_on_method, _depends_on_prior):
        notes += make(choice)
    for model in leaders(choice):
        notes += [Note(note.code, f"In model {model.number}: {note.message}") for note in model.notes]
    return notes


def _missing(model: Contender) -> Iterator[Note]:
    found, name = model.found, f"Model {model.number}"
    if found.reference is None:
        yield Note("model-failed", f"{name} failed, so it is not ranked, and may be the best. {found.error}")
    elif found.reference.doubts:
        remedy = "Try tighter priors." if found.reference.traits.chains else "Try --reference nuts."
        yield Note(
            "reference-untrusted",
            f"{name} is not ranked, and may be the best. Its reference ({found.reference.phrase}) is not "
            f"trusted: {'; '.join(found.reference.doubts)}. "
            f"{found.reference.remedy or remedy}",
        )
    else:
        if not found.proper:
            message = f"{name} has an improper prior, and so no evidence. Give proper priors to get one."
            yield Note("no-evidence", message)
        elif found.score.evidence is None:
            message = (
                f"{name} has no evidence, as {found.reference.phrase} gave none. Try the other reference."
            )
            yield Note("no-evidence", message)
        if found.score.loo is None:
            yield Note("loo-withheld", f"{name} has no LOO: {found.score.withheld.rstrip('.')}.")


def _too_close(choice: Choice) -> Iterator[Note]:
    ranking = choice.ranking
    parts = []
    if rivals := ranking.close_by_evidence():
        best = ranking.by_evidence[0]
        gap = ranking.evidence_gap(best, rivals[0])
        parts.append(
            f"The evidence cannot tell model {best} from {models(rivals)}: its log evidence leads by "
            f"{gap.size:.2f}{_noise(gap)}, and a Bayes factor of {LEAST_BAYES_FACTOR:g} needs 1.10."
        )
    if rivals := ranking.close_by_loo():
        best = ranking.by_loo[0]
        gap = ranking.loo_gap(best, rivals[0])
        parts.append(
            f"{choice.criterion} cannot tell model {best} from {models(rivals)}: it leads model {rivals[0]} "
            f"by {lead(gap)}{_noise(gap)}, and a clear lead is over {LEAST_ELPD:g} and also over "
            f"{ranking.errors_needed:.2g} standard errors."
        )
    if parts:
        yield Note("too-close", " ".join(parts))


def _noise(gap: Gap) -> str:
    return f" (Monte Carlo error {gap.noise:.2f})" if gap.noise >= 0.005 else ""


def _depends_on_method(choice: Choice) -> Iterator[Note]:
    parts = []
    for change in method_changes(choice):
        criterion = choice.criterion
        if change.by_evidence:
            criterion = "its lower bound" if choice.by_method[change.method].bounds else "its evidence"
        parts.append(
            f"By {criterion}, {change.method} picks model {change.picked}, which the reference puts "
            f"{change.gap.size:.2f} behind model {change.instead_of}."
        )
    if parts:
        yield Note("choice-depends-on-method", " ".join([*parts, "Go by the reference."]))


def _depends_on_prior(choice: Choice) -> Iterator[Note]:
    if changes := prior_changes(choice):
        picks = [f"model {picked} with the scales {scaled(width)}" for width, picked in changes.items()]
        yield Note(
            "choice-depends-on-prior",
            f"The evidence picks model {choice.ranking.best_evidence} under the coefficients' priors as "
            f"given, but {joined(picks)}. Set priors that say how large you expect the coefficients to be, "
            "or go by LOO, which depends on them far less.",
        )


def scaled(width: float) -> str:
    return f"multiplied by {width:g}" if width > 1 else f"divided by {1 / width:g}"


def lead(gap: Gap) -> str:
    return f"{gap.size:.1f} ± {gap.se:.1f}" if gap.se >= 0 else f"{gap.size:.1f}"


def models(numbers: Sequence[int]) -> str:
    """Such as "models 0 and 2"."""
    words = [str(number) for number in sorted(numbers)]
    if len(words) > _MOST_NAMED:
        words[_MOST_NAMED - 1 :] = [f"{len(words) - _MOST_NAMED + 1} more"]
    return f"{'model' if len(numbers) == 1 else 'models'} {joined(words)}"


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
