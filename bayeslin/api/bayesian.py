"""A Bayesian method's posterior as a fit that predicts and saves."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.api.fitted import Fitted
from bayeslin.api.result import Result
from bayeslin.core.errors import InputError, Note
from bayeslin.core.fit import Fit
from bayeslin.core.summary import Summary
from bayeslin.grading.comparison import (
    SCHEMA,
    Comparison,
    Graded,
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


class ResultWithFits(Result):
    """The grades of one comparison. Printed, it is the terminal's table; in a notebook, the report."""

    @np.errstate(all="ignore")
    def fit(self, method: str | None = None) -> Fitted:
        """A graded method, or the reference, as a fit that predicts and saves. Nothing is fitted again.

        By default it is the recommended method. One that is not good has the warning `not-good`.
        """
        comparison = self._comparison
        model = comparison.model.data_model
        if model is None:
            raise InputError(
                "A PyMC or Bambi model has no formula of bayeslin's to predict by. Use datatree() for a "
                "method's draws."
            )
        entry = self._entry(_recommended(comparison) if method is None else method, "is no fit")
        if entry.fit is None:
            raise InputError(
                f"{entry.name} is another tool's draws, which bayeslin grades but cannot predict from. "
                "Name one of its own methods."
            )
        standing, good = _standing(comparison.methods.get(entry.name), comparison)
        found = entry.fit
        reference = comparison.reference
        if comparison.trusted and entry is not reference and reference.fit:
            # The grade is only as good as the reference, so its warnings go with the fit.
            found = replace(found, notes=(*found.notes, *reference.fit.notes))
        if not good:
            message = (
                f"{entry.name} is not known to be good: it {standing}. {_better(comparison, entry.name)}"
            )
            found = replace(found, notes=(*found.notes, Note("not-good", message)))
        how = "recommended" if method is None else "named"
        return as_fitted(
            entry.name, found, entry.summary, model, comparison.seed, f"It was {how}, and {standing}."
        )


def _recommended(comparison: Comparison) -> str:
    graded = comparison.methods.get(comparison.recommended)
    if graded is not None and not graded.converged:
        why = f"{graded.name} did not converge"
    elif graded is None and not comparison.trusted:
        why = f"the reference is not trusted ({'; '.join(comparison.doubts)})"
    else:
        return comparison.recommended
    raise InputError(
        f"No method can be recommended, as {why}. See the result's warnings for what to try, or name a "
        "method for a fit that is not known to be good."
    )


def _standing(graded: Graded | None, comparison: Comparison) -> tuple[str, bool]:
    """What is known of a method, or of the reference, as a clause that follows "it"; and if that is good."""
    if graded is None and comparison.trusted:
        return "is a reference that passed its own checks", True
    if graded is None:
        return f"is a reference that is not trusted ({'; '.join(comparison.doubts)})", False
    if not graded.converged:
        return "did not converge", False
    if not comparison.trusted and graded.traits.exact:
        return "is the posterior itself", True
    if not comparison.trusted:
        return "has no grade, as the reference is not trusted", False
    clause = f"was graded {graded.grade.verdict} against {comparison.reference_name}"
    if graded.group_grade is None:
        return clause, graded.grade.verdict == "good"
    return f"{clause}, and {graded.group_grade.verdict} for the group effects", graded.good_for_both


def _better(comparison: Comparison, name: str) -> str:
    if not comparison.trusted:
        return "See the result's warnings for what to try."
    other = comparison.recommended_for_both if comparison.effect_names else comparison.recommended
    return f"Use {comparison.reference.name if other in (None, name) else other} instead."
