"""The warnings that come from residuals, in an order that gives one cause one warning.

A wrong mean makes rows look overdispersed, and both make outliers. So each is sought in what is left
once the earlier ones are mended.
"""

from dataclasses import replace

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.grading.criticism import sample
from bayeslin.grading.criticism.departures import LEAST_FREEDOM
from bayeslin.grading.criticism.outliers import Outliers, find_outliers, outliers, remote_input, with_far_rows
from bayeslin.grading.criticism.overdispersed import has_fixed_variance, overdispersed, variance_ratio
from bayeslin.grading.criticism.poor_fit import Misfit, constrained_classes, poor_fit, poor_fit_of_classes
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.words import places
from bayeslin.grading.criticism.working import Working

_STRAY = 0.02
"""If so small a share of the rows makes a curve, or only one row, the rows are blamed and not the formula."""


def of_residuals(subject: Subject, prior_at_fault: bool) -> list[Note]:
    model, design = subject.model, subject.design
    if not model.independent_rows and not design.groups:
        return []
    rows = sample.sampled_rows(subject)
    if design.kind == "classes":
        by_class = sample.class_models(subject, rows, sample.fitted_chances(subject, rows))
        note = poor_fit_of_classes(design, by_class, model.generative)
        if note is None and model.generative:
            note = constrained_classes(design, by_class, "normal inputs with one covariance")
        return [note] if note else []
    working = sample.working_model(subject, rows)
    if working.freedom < LEAST_FREEDOM:
        return []
    notes = _of_one_predictor(subject, working)
    # The cuts are held where the fit has them, which is no test of the model if a prior has moved them.
    if design.kind == "ordered" and not (notes or design.groups or prior_at_fault):
        by_class = sample.class_models(subject, rows, working.likelihood.probabilities(working.eta))
        if note := constrained_classes(design, by_class, "proportional odds"):
            notes.append(note)
    return notes


def _of_one_predictor(subject: Subject, working: Working) -> list[Note]:
    total, sampled = len(subject.design.response), len(working.rows)
    far = find_outliers(with_far_rows(subject, working), total)
    misfit = _misfit(subject, working, far)
    notes = []
    if misfit:
        notes.append(misfit.note)
        if misfit.repaired is None:
            return notes
        working = replace(misfit.repaired, kept=np.arange(len(misfit.repaired.rows)) < sampled)
        # A curve can bend to reach a row that is far out in an input, which excuses nothing.
        if far and not remote_input(subject.design, far):
            far = find_outliers(working, total)
    ratio = variance_ratio(working) if has_fixed_variance(subject) else None
    if ratio and (not far or variance_ratio(far.others)):
        return [overdispersed(subject, ratio, bool(misfit)), *notes]
    if far and (note := outliers(subject, far, sampled)):
        notes.append(note)
    return notes


def _misfit(subject: Subject, working: Working, far: Outliers | None) -> Misfit | None:
    """Outliers can hide a curve or uneven noise, and can make them."""
    design = subject.design
    total = len(design.response)
    if far and len(far.rows) <= max(1, _STRAY * len(working.rows)):
        misfit = poor_fit(design, far.others)
        # Where the other rows fit badly too, the far ones may be the best evidence of a wrong scale.
        whole = poor_fit(design, working) if misfit and misfit.repaired else None
        return whole if whole and whole.repaired is None else misfit
    misfit = poor_fit(design, working)
    if misfit is None:
        return poor_fit(design, far.others) if far else None
    if misfit.repaired is None:
        return poor_fit(design, far.others) if far else misfit
    # A cluster that is far out in the inputs bends the fit so much that none of its rows stands out.
    few = far or find_outliers(working, total, remote=True)
    if few is None or poor_fit(design, few.others):
        return misfit
    if far and find_outliers(misfit.repaired, total):
        return None
    where = places(design, few.others.rows[few.rows])
    message = f"{misfit.note.message} But first check {where}: the other rows fit the model as it is."
    return replace(misfit, note=replace(misfit.note, message=message))
