"""Leave-one-out cross-validation of the posterior that a method gives, on all the rows."""

from typing import cast

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.loo.correlated import CorrelatedBlocks
from bayeslin.grading.loo.estimate import estimate
from bayeslin.grading.loo.foreign import Observations
from bayeslin.grading.loo.groups import by_blocks, by_rows
from bayeslin.grading.loo.pinning import flag_pinning_rows
from bayeslin.grading.loo.pool import Pool
from bayeslin.grading.loo.record import Loo, total_se
from bayeslin.grading.loo.refits import MOST_REFITS, refit
from bayeslin.grading.loo.units import Blocks, Rows, Units
from bayeslin.models.foreign import ForeignModel
from bayeslin.models.groups.model import GroupedModel
from bayeslin.models.linear import CorrelatedRegression
from bayeslin.models.model import DataModel, Model
from bayeslin.numerics.arrays import Array

__all__ = ["MOST_REFITS", "Loo", "loo", "loo_or_reason", "total_se"]


def loo(
    model: Model, fit: Fit, settings: Settings, *, refits: int | None = None, leave_out: Array | None = None
) -> Loo | None:
    """None where `loo_or_reason` gives a reason."""
    found = loo_or_reason(model, fit, settings, refits=refits, leave_out=leave_out)
    return None if isinstance(found, str) else found


def loo_or_reason(
    model: Model, fit: Fit, settings: Settings, *, refits: int | None = None, leave_out: Array | None = None
) -> Loo | str:
    """LOO, or the words that follow "There is no LOO: ".

    With `refits`, up to that many unreliable units are refitted, and LOO is withheld if there are more.
    `leave_out` gives each row of the design a whole number. Rows that share one are then left out
    together, and the units are those blocks, in ascending order.
    """
    index = None if leave_out is None else np.unique(leave_out, return_inverse=True)[1]
    if index is not None and not index.any():
        return "all the rows are in one group, so leaving it out leaves no data"
    try:
        found = _by_importance(model, fit, index, settings.rng("loo"))
        if model.data_model is None:
            return found
        if index is None:
            found = flag_pinning_rows(found, model.data_model.design)
        if refits is None:
            return found
        return refit(model.data_model, found, index, refits, settings)
    except NotApplicable as reason:
        return str(reason)
    except (ArithmeticError, np.linalg.LinAlgError):
        return "a matrix was singular to machine precision"


def _by_importance(model: Model, fit: Fit, index: Array | None, rng: np.random.Generator) -> Loo:
    data = model.data_model
    if data is None:
        if index is not None:
            raise NotApplicable("a PyMC model has no rows to put in groups")
        pool = Pool.of(fit.posterior, fit, rng)
        observations = Observations(cast(ForeignModel, model), pool.points[pool.weights.argmax()])
        return estimate(observations, pool, rng)
    if data.design.groups:
        grouped = cast(GroupedModel, data)
        return by_rows(grouped, fit, rng) if index is None else by_blocks(grouped, fit, index, rng)
    return estimate(_units_of(data, index), Pool.of(fit.posterior, fit, rng), rng)


def _units_of(model: DataModel, index: Array | None) -> Units:
    if isinstance(model, CorrelatedRegression):
        return CorrelatedBlocks(model, np.arange(len(model.design.response)) if index is None else index)
    return Rows(model) if index is None else Blocks(model, index)
