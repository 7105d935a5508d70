"""The advice: one sentence for which model and how surely, and one for what could change that."""

from bayeslin.choice import findings
from bayeslin.choice.findings import joined, lead, models
from bayeslin.choice.records import FACTOR, Choice
from bayeslin.grading.criticism import MODEL_WARNINGS
from bayeslin.inputs.spelling import listing

_LONGEST_LABEL = 70
_STRONG = 0.95
"""The probability from which the evidence alone settles the choice."""
_SURE = 0.999


def advice(choice: Choice) -> str:
    ranking = choice.ranking
    if not ranking.by_evidence and not ranking.by_loo:
        return (
            "No model can be chosen, as fewer than two have an evidence, or a LOO, that can be trusted. "
            "The warnings say why."
        )
    which = _disagreement(choice) if len(findings.leaders(choice)) > 1 else _agreement(choice)
    if _unranked(choice):
        which = f"of the models that could be ranked, {which}"
    sentences = [which, "; ".join([*_dependence(choice), *_caveats(choice)])]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def _agreement(choice: Choice) -> str:
    """The criteria pick the same model, or only one of them can pick."""
    ranking = choice.ranking
    clauses, clear = [], []
    if ranking.by_evidence:
        clauses.append(_evidence(choice))
        clear.append(not ranking.close_by_evidence())
    if ranking.by_loo:
        clauses.append(_loo(choice))
        clear.append(not ranking.close_by_loo())
    name = _named(choice, findings.leaders(choice)[0].number)
    if tied := _tied(choice):
        opening = f"it is too close to call, as {name} ties with {models(tied)}"
    elif not any(clear):
        opening = f"it is too close to call, though {name} leads"
    elif _is_sure(choice):
        opening = f"{name} is the best of these" if _faults(choice) else f"choose {name}"
    else:
        opening = f"{name} leads"
    link = ", and " if len(set(clear)) == 1 else ", but "
    return f"{opening}: {link.join(clauses)}"


def _tied(choice: Choice) -> list[int]:
    """The models that trail the one leader by no more than Monte Carlo error, by every criterion."""
    ranking = choice.ranking
    criteria = ((ranking.by_evidence, ranking.evidence_gap), (ranking.by_loo, ranking.loo_gap))
    level = [
        {number for number in ranked[1:] if not gap(ranked[0], number).beyond_noise}
        for ranked, gap in criteria
        if ranked
    ]
    return sorted(set.intersection(*level))


def _is_sure(choice: Choice) -> bool:
    """A criterion that ranks every model is decisive, and the prior's width does not change the choice."""
    ranking, count = choice.ranking, len(choice.models)
    if findings.prior_changes(choice):
        return False
    if len(ranking.by_loo) == count and not ranking.close_by_loo():
        return True
    is_strong = len(ranking.by_evidence) == count and ranking.probability.max() >= _STRONG
    return is_strong and not findings.prior_unchecked(choice)


def _evidence(choice: Choice) -> str:
    best, second = choice.ranking.by_evidence[:2]
    text = f"the evidence gives it a probability of {_probability(choice, best)}"
    if choice.ranking.close_by_evidence():
        text += f" against {_probability(choice, second)} for model {second}"
    return text


def _loo(choice: Choice) -> str:
    ranking = choice.ranking
    best, second = ranking.by_loo[:2]
    if rivals := ranking.close_by_loo():
        gap = f" (a lead of {lead(ranking.loo_gap(best, rivals[0]))})" if len(rivals) == 1 else ""
        return f"{choice.criterion} cannot tell it from {models(rivals)}{gap}"
    return f"{choice.criterion} puts it {lead(ranking.loo_gap(best, second))} ahead of model {second}"


def _disagreement(choice: Choice) -> str:
    ranking = choice.ranking
    first, second = ranking.by_evidence[0], ranking.by_loo[0]
    by_evidence = f"the evidence {_verb(ranking.close_by_evidence())} {_named(choice, first)}"
    by_evidence += f" with probability {_probability(choice, first)}"
    by_loo = f"{choice.criterion} {_verb(ranking.close_by_loo())} {_named(choice, second)}"
    if first not in ranking.by_loo or second not in ranking.by_evidence:
        return f"{by_evidence}, and {by_loo}, but they do not rank the same models"
    opening = "the criterion changes the choice"
    if second in ranking.close_by_evidence() and first in ranking.close_by_loo():
        opening = "it is too close to call"
    gap = lead(ranking.loo_gap(second, first))
    return f"{opening}: {by_evidence}, but {by_loo}, by {gap} over model {first}"


def _verb(rivals: list[int]) -> str:
    return "leans to" if rivals else "picks"


def _dependence(choice: Choice) -> list[str]:
    """Nothing is said of what could not be tried."""
    changing, steady = [], []
    if by_prior := findings.prior_changes(choice):
        picks = [
            f"model {picked} under one {FACTOR:g} times {'wider' if width > 1 else 'narrower'}"
            for width, picked in by_prior.items()
        ]
        changing.append(f"the prior (the evidence picks {joined(picks)})")
    elif choice.ranking.by_evidence and not findings.prior_unchecked(choice):
        steady.append("the width of the coefficients' prior")
    if changes := findings.method_changes(choice):
        changing.append(f"the method ({_method_picks(changes)})")
    elif findings.agreeing_methods(choice):
        steady.insert(0, "the method")
    if changing:
        also = " also" if len(findings.leaders(choice)) > 1 else ""
        but = f", but not on {steady[0]}" if steady else ""
        return [f"the choice{also} depends on {' and on '.join(changing)}{but}"]
    what = "which model leads"
    if len(findings.leaders(choice)) > 1:
        # LOO is not recomputed under other priors.
        what = "what the evidence picks"
    elif _tied(choice):
        what = "that"
    elif _is_sure(choice):
        what = "the choice"
    if len(steady) == 2:
        return [f"neither {steady[0]} nor {steady[1]} changes {what}"]
    return [f"{each} does not change {what}" for each in steady]


def _method_picks(changes: list[findings.Change]) -> str:
    pickers: dict[int, list[str]] = {}
    for change in changes:
        pickers.setdefault(change.picked, []).append(change.method)
    return ", ".join(
        f"{joined(list(dict.fromkeys(names)))} would pick model {picked}" for picked, names in pickers.items()
    )


def _caveats(choice: Choice) -> list[str]:
    ranking = choice.ranking
    unranked = _unranked(choice)
    clauses = []
    if unranked:
        clauses.append(f"{models(unranked)} could not be scored and may be better")
    others = [model for model in choice.models if model.number not in unranked]
    if lacking := [model.number for model in others if model.found.score.evidence is None]:
        clauses.append(f"{models(lacking)} could not be ranked by the evidence")
    if lacking := [model.number for model in others if model.found.score.loo is None]:
        clauses.append(f"there is no LOO for {models(lacking)}")
    if ranking.by_evidence and (unchecked := findings.prior_unchecked(choice)):
        clauses.append(f"other priors could not be tried on {models(unchecked)}")
    if fixed := findings.priors_not_varied(choice):
        clauses.append(f"the evidence also rests on priors that were not varied ({listing(fixed, 3)})")
    if faults := _faults(choice):
        codes = dict.fromkeys(code for own in faults.values() for code in own)
        clauses.append(f"{models(list(faults))} should be checked before use ({', '.join(codes)})")
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    return [f"note that {', '.join(clauses)}"] if clauses else []


def _faults(choice: Choice) -> dict[int, list[str]]:
    """The codes of the best models' own warnings."""
    found = {
        model.number: [note.code for note in model.notes if note.code in MODEL_WARNINGS]
        for model in findings.leaders(choice)
    }
    return {number: codes for number, codes in found.items() if codes}


def _unranked(choice: Choice) -> list[int]:
    ranked = {*choice.ranking.by_evidence, *choice.ranking.by_loo}
    return [model.number for model in choice.models if model.number not in ranked]


def _named(choice: Choice, number: int) -> str:
    label = choice.models[number].label
    return f"model {number} ({label})" if len(label) <= _LONGEST_LABEL else f"model {number}"


def _probability(choice: Choice, number: int) -> str:
    value = choice.ranking.probability[number]
    if value > _SURE:
        return f"over {_SURE}"
    return f"{value:.3f}" if value > 0.99 else f"{value:.2f}"
