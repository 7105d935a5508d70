"""A Bayesian method's posterior as a fit that predicts and saves."""

from typing import Any

from bayeslin.api.fitted import Fitted
from bayeslin.core.fit import Fit
from bayeslin.core.summary import Summary
from bayeslin.grading.comparison import (
    SCHEMA,
    describe_effects,
    describe_fit,
    describe_model,
    describe_notes,
    plain,
)
from bayeslin.models.model import Model


def as_fitted(
    method: str,
    found: Fit,
    summary: Summary,
    model: Model,
    seed: int,
    because: str | None = None,
    totals: dict[str, Any] | None = None,
    more: dict[str, Any] | None = None,
) -> Fitted:
    """`totals` are of partitioned data. The design only stands in for those, so no figure may show it.

    `more` are the keys of the quantities and the level, if those were asked for.
    """
    result = {
        "schema": SCHEMA,
        "seed": seed,
        "model": describe_model(model) | {"priors": model.prior_text} | (totals or {}),
        "method": method,
        **({} if because is None else {"chosen_because": because}),
        "parameters": summary.to_dict(model.target.parameters.names),
        **(more or {}),
        **describe_effects(found.effects, model),
        **describe_fit(found),
        "warnings": describe_notes(model.notes + found.notes),
    }
    if (data_model := model.data_model) is None:
        return Fitted(plain(result), None, None, model=model, found=found)
    design, rule = data_model.design, data_model.rule(found.posterior)
    if totals is not None:
        return Fitted(plain(result), design.encoder, rule)
    return Fitted(plain(result), design.encoder, rule, design, model, found)
