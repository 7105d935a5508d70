"""The advice: one sentence for which model and how surely, and one for what could change that."""

from bayeslin.choice import findings
from bayeslin.choice.findings import joined, lead, models
from bayeslin.choice.ranking import STRONG_BAYES_FACTOR
from bayeslin.choice.records import FACTOR, Choice
from bayeslin.grading.criticism import MODEL_WARNINGS

_LONGEST_LABEL = 70
_SURE = 0.999


def advice(choice: Choice) -> str:
    ranking = choice.ranking
    if not ranking.by_evidence and not ranking.by_loo:
        return (
            "No model can be chosen, as fewer than two have an evidence or a LOO that can be trusted. "
            "The warnings say why."
        )
    return " ".join(_sentence(text) for text in (_which(choice), _what_changes(choice)) if text)


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _which(choice: Choice) -> str:
    ranking = choice.ranking
    best, by_loo = ranking.best_evidence, ranking.best_loo
    if best is not None and by_loo is not None and best != by_loo:
        return _disagreement(choice, best, by_loo)
    winner = by_loo if best is None else best
    assert winner is not None
    clauses = []
    if best is not None:
        clauses.append(_evidence(choice))
    if by_loo is not None:
        clauses.append(_loo(choice))
    close_by_evidence, close_by_loo = ranking.close_by_evidence(), ranking.close_by_loo()
    clear = (best is not None and not close_by_evidence, by_loo is not None and not close_by_loo)
    name = _named(choice, winner)
    if _left_out(choice):
        opening = f"of the models that could be ranked, {name} {'leads' if any(clear) else 'leads narrowly'}"
    elif not any(clear):
        opening = f"it is too close to call, though {name} leads"
    elif _is_sure(choice, clear[1]):
        opening = f"choose {name}"
    else:
        opening = f"{name} leads"
    link = ", but " if len(clauses) == 2 and clear[0] != clear[1] else ", and "
    return f"{opening}: {link.join(clauses)}"


def _is_sure(choice: Choice, clear_by_loo: bool) -> bool:
    """One criterion is decisive, and the choice does not rest on the prior's width."""
    ranking = choice.ranking
    if findings.prior_changes(choice):
        return False
    strong = bool(ranking.by_evidence) and not ranking.close_by_evidence(STRONG_BAYES_FACTOR)
    return clear_by_loo or (strong and not findings.prior_unchecked(choice))


def _evidence(choice: Choice) -> str:
    ranking = choice.ranking
    chance = _probability(choice, ranking.by_evidence[0])
    if rivals := ranking.close_by_evidence():
        others = joined([f"{_probability(choice, at)} for model {at}" for at in rivals[:1]])
        return f"the evidence gives it a probability of only {chance}, against {others}"
    return f"the evidence gives it a probability of {chance}"


def _loo(choice: Choice) -> str:
    ranking = choice.ranking
    best, second = ranking.by_loo[:2]
    if rivals := ranking.close_by_loo():
        gap = lead(ranking.loo_gap(best, rivals[0]))
        detail = f"a lead of {gap}" + (f" over model {rivals[0]}" if len(rivals) > 1 else "")
        return f"{choice.criterion} cannot tell it from {models(rivals)} ({detail})"
    return f"{choice.criterion} puts it {lead(ranking.loo_gap(best, second))} ahead of model {second}"


def _disagreement(choice: Choice, best: int, by_loo: int) -> str:
    ranking = choice.ranking
    first = f"the evidence picks {_named(choice, best)}, with probability {_probability(choice, best)}"
    second = f"{choice.criterion} picks {_named(choice, by_loo)}"
    if best in ranking.by_loo:
        second += f", by {lead(ranking.loo_gap(by_loo, best))} over model {best}"
        if best in ranking.close_by_loo():
            second += ", which is too close to call"
    among = "of the models that could be ranked, " if _left_out(choice) else ""
    return f"{among}the criterion changes the choice: {first}, and {second}"


def _what_changes(choice: Choice) -> str:
    clauses = [*_stability(choice), *_caveats(choice)]
    return "; ".join(clauses)


def _stability(choice: Choice) -> list[str]:
    changes = findings.method_changes(choice)
    picks: dict[int, list[str]] = {}
    for change in changes:
        picks.setdefault(change.picked, []).append(change.method)
    by_prior = findings.prior_changes(choice)
    unchecked = findings.prior_unchecked(choice)
    agreeing = [] if changes else findings.agreeing_methods(choice)
    steady_prior = bool(choice.ranking.by_evidence) and not by_prior and not unchecked
    clauses = []
    if by_prior:
        found = [
            f"model {picked} under priors {FACTOR:g} times {'wider' if width > 1 else 'narrower'}"
            for width, picked in by_prior.items()
        ]
        clauses.append(f"the prior changes it, as the evidence picks {joined(found)}")
    if changes:
        found = [
            f"{joined(list(dict.fromkeys(names)))} would pick model {picked}"
            for picked, names in picks.items()
        ]
        clauses.append(f"the method changes it, as {joined(found)}")
    steady = []
    if agreeing:
        steady.append(f"with {joined(agreeing)}")
    if steady_prior:
        steady.append(f"under priors {FACTOR:g} times narrower or wider")
    if steady:
        clauses.append(f"the result is the same {', and '.join(steady)}")
    if unchecked:
        clauses.append(f"other priors could not be tried on {models(unchecked)}")
    return clauses


def _caveats(choice: Choice) -> list[str]:
    clauses = []
    if missing := _left_out(choice):
        clauses.append(f"{models(missing)} could not be fully scored, and may be better")
    for model in findings.leaders(choice):
        if codes := list(dict.fromkeys(note.code for note in model.notes if note.code in MODEL_WARNINGS)):
            clauses.append(f"model {model.number} has faults of its own ({', '.join(codes)})")
    if clauses:
        clauses[0] = f"but {clauses[0]}"
    return clauses


def _left_out(choice: Choice) -> list[int]:
    """The models that are missing from a ranking that was made."""
    rankings = [ranked for ranked in (choice.ranking.by_evidence, choice.ranking.by_loo) if ranked]
    return [model.number for model in choice.models if any(model.number not in each for each in rankings)]


def _named(choice: Choice, number: int) -> str:
    label = choice.models[number].label
    return f"model {number} ({label})" if len(label) <= _LONGEST_LABEL else f"model {number}"


def _probability(choice: Choice, number: int) -> str:
    value = choice.ranking.probability[number]
    if value > _SURE:
        return f"over {_SURE}"
    return f"{value:.3f}" if value > 0.99 else f"{value:.2f}"
