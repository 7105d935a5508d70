"""A choice as JSON."""

from typing import Any

from bayeslin.choice.advice import advice
from bayeslin.choice.findings import warnings_of
from bayeslin.choice.ranking import Ranking
from bayeslin.choice.records import Choice, Contender
from bayeslin.grading.comparison import SCHEMA, describe_notes, plain


def describe_choice(choice: Choice) -> dict[str, Any]:
    return plain(
        {
            "schema": SCHEMA,
            "seed": choice.seed,
            **choice.data,
            "leave_out": choice.blocks.factor if choice.blocks else None,
            "models": [_model(choice, model) for model in choice.models],
            "best": {"evidence": choice.ranking.best_evidence, "loo": choice.ranking.best_loo},
            "advice": advice(choice),
            "warnings": describe_notes(tuple(warnings_of(choice))),
            "command": choice.command,
            "versions": choice.versions,
        }
    )


def _model(choice: Choice, model: Contender) -> dict[str, Any]:
    found, reference = model.found, model.found.reference
    return {
        "formula": model.formula,
        "family": model.family,
        "status": found.status,
        "error": found.error or None,
        **_scores(choice.ranking, model.number),
        "reference": reference and {"name": reference.method, "trusted": not reference.doubts},
        "methods": {
            name: {
                **_scores(choice.by_method[name], model.number),
                "converged": score.converged,
                "verdict": found.verdicts[name],
            }
            for name, score in found.methods.items()
        },
        "declined": found.declined,
        "prior_widths": [
            {
                "scale": width,
                "log_evidence": evidence.value,
                "log_evidence_se": evidence.se,
                "probability": choice.probability_at(width)[model.number],
            }
            for width, evidence in sorted(found.widths.items())
        ],
        "priors": model.priors,
        "parameters": reference.summary.to_dict(found.names) if reference and not reference.doubts else None,
        **found.asked,
        **({"not_given": dict(model.not_given)} if model.not_given else {}),
        "warnings": describe_notes(model.notes),
    }


def _scores(ranking: Ranking, number: int) -> dict[str, Any]:
    score = ranking.scores[number]
    evidence, loo = score.evidence, score.loo
    return {
        "log_evidence": evidence and evidence.value,
        "log_evidence_se": evidence and evidence.se,
        "evidence_kind": evidence and evidence.kind,
        "probability": ranking.probability[number],
        "elpd": ranking.elpd[number],
        "elpd_se": loo and loo.se,
        "elpd_mcse": loo and loo.mc_error,
        "p_loo": loo and loo.p_loo,
        "refitted": loo and loo.refitted.sum(),
        "loo_withheld": score.withheld or None,
        "elpd_difference": ranking.differences[0, number],
        "difference_se": ranking.differences[1, number],
        "stacking_weight": ranking.weights[number],
    }
