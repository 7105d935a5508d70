"""What the terminal and the page both say of a choice."""

from bayeslin.choice.analysis import Findings
from bayeslin.choice.ranking import Ranking, Score
from bayeslin.choice.records import Choice, Contender
from bayeslin.report.advice import data_facts
from bayeslin.report.kit.words import MISSING, count, exists, fixed, listing, number, probability, shorten


def title(choice: Choice) -> str:
    return f"{count(len(choice.models), 'model')} for the response {shorten(choice.data['response'], 60)}"


def facts(choice: Choice) -> list[str]:
    families = {model.family for model in choice.models} - {None}
    family = families.pop() if len(families) == 1 else None
    found = [*filter(None, [family]), *data_facts(choice.data | {"family": family})]
    if choice.blocks:
        found.append(
            f"{len(choice.blocks.levels):,} groups of {shorten(choice.blocks.factor)} left out in turn"
        )
    return found


def references(choice: Choice) -> str:
    """Their names."""
    found = (model.found.reference for model in choice.models)
    return listing(list(dict.fromkeys(reference.phrase for reference in found if reference)))


def in_rank_order(choice: Choice) -> list[Contender]:
    """By the evidence, then those that have only LOO, and last those that have neither."""
    order = [*choice.ranking.by_evidence, *choice.ranking.by_loo, *range(len(choice.models))]
    return [choice.models[at] for at in dict.fromkeys(order)]


def evidence_text(score: Score) -> str:
    if score.evidence is None:
        return MISSING
    return ("≥ " if score.evidence.kind == "bound" else "") + fixed(score.evidence.value, 2)


def ranked_numbers(ranking: Ranking, at: int) -> list[str]:
    """The log evidence, the probability, elpd, its difference, the se of that, and the stacking weight."""
    difference, se = ranking.differences[:, at]
    return [
        evidence_text(ranking.scores[at]),
        probability(ranking.probability[at]),
        fixed(ranking.elpd[at], 1),
        fixed(difference, 1),
        "" if at == ranking.best_loo else fixed(se, 1),
        fixed(ranking.weights[at], 2),
    ]


def pick(ranked: list[int], of: list[int]) -> str:
    """The best of a ranking, and how many of the models in `of` it took in, if not all."""
    if not ranked:
        return MISSING
    both = len(set(ranked) & set(of))
    return f"model {ranked[0]}" + (f" (of {both})" if both < len(of) else "")


def width_name(width: float) -> str:
    return "as given" if width == 1 else f"× {width:g}" if width > 1 else f"÷ {1 / width:g}"


def status_word(model: Contender) -> str:
    return {"failed": "failed", "untrusted": "not trusted"}.get(model.found.status, "")


def quantity_table(findings: Findings) -> tuple[list[str], list[list[str]]]:
    """A row for each model that has each quantity."""
    rows = []
    for name, table in findings.quantities.items():
        label = shorten(name, 30)
        for model in in_rank_order(findings.choice):
            mean, sd, low, high = table[:, model.number]
            if any(map(exists, (mean, low))):
                interval = f"{number(low, sd)} to {number(high, sd)}" if exists(low) else ""
                rows.append([label, str(model.number), number(mean, sd), number(sd), interval])
                label = ""
    return ["quantity", "model", "mean", "sd", f"{100 * findings.level:g}% interval"], rows


def known_groups_note(choice: Choice) -> str:
    """Empty unless rows are left out one by one from a model with group effects."""
    if choice.blocks or not choice.ranking.by_loo or not any(model.found.grouped for model in choice.models):
        return ""
    return "LOO scores new rows of known groups; --leave-out GROUP scores new groups."
