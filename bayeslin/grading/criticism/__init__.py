"""Whether the model or the prior is the problem: five warnings, each a test and a least size."""

from collections.abc import Callable

import numpy as np

from bayeslin.core.errors import BayeslinError, Note
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.grading.criticism.prior_conflict import prior_conflict
from bayeslin.grading.criticism.prior_dominates import prior_dominates
from bayeslin.grading.criticism.residuals import of_residuals
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.widening import Widening
from bayeslin.models.model import Model

MODEL_WARNINGS = ["prior-dominates", "prior-conflict", "overdispersed", "outliers", "poor-fit"]


@np.errstate(all="ignore")
def criticise(model: Model, fit: Fit, settings: Settings) -> tuple[Note, ...]:
    """The warnings about a model, from any fit of it. The model must hold all of its rows.

    A PyMC model has no design to check, and with more columns than rows the data can refute nothing.
    """
    data_model = model.data_model
    if data_model is None or model.target.dimension > MOST_PARAMETERS:
        return ()
    rows, columns = data_model.design.matrix.shape
    if columns > rows:
        return ()
    subject = Subject(data_model, fit, settings)
    of_prior = _unless_singular(lambda: _of_prior(subject))
    return (*of_prior, *_unless_singular(lambda: of_residuals(subject, bool(of_prior))))


def _of_prior(subject: Subject) -> list[Note]:
    if subject.priors is None:
        return []
    widening = Widening(subject, subject.priors)
    note = prior_conflict(subject, widening) or prior_dominates(subject, widening)
    return [note] if note else []


def _unless_singular(check: Callable[[], list[Note]]) -> list[Note]:
    """A check refits the model. If that has no mode, or overflows, there is nothing to report."""
    try:
        return check()
    except (ArithmeticError, ValueError, BayeslinError):
        return []
