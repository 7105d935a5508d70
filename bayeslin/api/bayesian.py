"""A Bayesian method's posterior as a fit that predicts and saves."""

from typing import Any

from bayeslin.api.fitted import Fitted
from bayeslin.core.fit import Fit
from bayeslin.core.summary import Summary
from bayeslin.grading.comparison import (
    SCHEMA,
    describe_data,
    describe_effects,
    describe_fit,
    describe_notes,
    plain,
)
from bayeslin.models.model import DataModel


def as_fitted(
    method: str,
    found: Fit,
    summary: Summary,
    model: DataModel,
    seed: int,
    because: str | None = None,
    totals: dict[str, Any] | None = None,
) -> Fitted:
    """`totals` are of partitioned data. The design only stands in for those, so no figure may show it."""
    result = {
        "schema": SCHEMA,
        "seed": seed,
        "model": describe_data(model.family, model.design) | {"priors": model.prior_text} | (totals or {}),
        "method": method,
        **({} if because is None else {"chosen_because": because}),
        "parameters": summary.to_dict(model.target.parameters.names),
        **describe_effects(found.effects, model),
        **describe_fit(found),
        "warnings": describe_notes(model.notes + found.notes),
    }
    design = model.design if totals is None else None
    return Fitted(plain(result), model.design.encoder, model.rule(found.posterior), design)
