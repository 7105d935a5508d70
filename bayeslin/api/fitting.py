"""`fit` and `load`."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from bayeslin.api.asking import Texts, Wanted, is_foreign, read_model, read_settings
from bayeslin.api.auto import AUTO, IS_EXACT, cheapest_good
from bayeslin.api.bayesian import as_fitted
from bayeslin.api.fitted import Fitted
from bayeslin.classical import ESTIMATORS, Estimator, Options
from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import ComputationError, InputError, NotApplicable, choose
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.comparison import (
    SCHEMA,
    describe_asked,
    describe_data,
    describe_notes,
    describe_quantities,
    plain,
)
from bayeslin.grading.criticism import criticise
from bayeslin.grading.estimates import fit_estimates
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.quantities.summaries import QuantitySummary
from bayeslin.grading.trust import summarise
from bayeslin.inputs.design import Design
from bayeslin.inputs.tables.table import Table
from bayeslin.methods.table import METHODS
from bayeslin.models import DEFAULT_FAMILY, FAMILIES
from bayeslin.models.model import Model
from bayeslin.models.request import Request, suitable_threads
from bayeslin.storage.fits import read_fit

_ONLY_EXACT = (
    "Name a method, or leave out --jobs and --scheduler. Over partitions there is no reference to check an "
    "approximation by, so auto can choose only exact"
)
_SHARED_OPTIONS = ("family", "seed", "progress", "noise_sd", "noise_cov")
_CLASSICAL_OPTIONS = [field.name for field in fields(Options) if field.name not in _SHARED_OPTIONS]


@np.errstate(all="ignore")
def fit(
    formula: Any,
    data: Any = None,
    *,
    method: str | None = AUTO,
    quantity: Texts = None,
    effect: Texts = None,
    level: float | None = None,
    sampler: str | None = None,
    ess: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Fitted:
    """Fit one method, Bayesian or classical, and return what predicts from it and saves it.

    "auto" is the cheapest Bayesian method that is known to be good: exact where that applies, and
    otherwise the first that is good against importance sampling. If none is known to be, it raises an error.

    A PyMC or Bambi model may stand alone for the formula and the data. Its fit cannot predict or be saved.

    The options are those of `compare`; quantity and effect need a Bayesian method.
    ml adds nodes. ridge and lasso add penalty (a number or "cv"),
    bound and penalize_intercept. max-margin adds kernel ("linear", "poly", "rbf", or a function of two
    matrices of rows), degree, gamma and cost.

    With `jobs` (so many local processes) or `scheduler` (a Dask cluster's address), exact and laplace
    sum over the partitions of a Parquet file or folder, which need not fit in memory.
    """
    method = AUTO if method is None else method
    choose({AUTO: None, **METHODS, **ESTIMATORS}, method, "method")
    estimator = ESTIMATORS.get(method)
    own = {name: options.pop(name) for name in _CLASSICAL_OPTIONS if name in options}
    request = Request.of(options)
    wanted = Wanted.of(quantity, effect)
    runs_chains = method in METHODS and METHODS[method].chains
    settings = read_settings(seed, ess, progress, level, sampler, runs_chains)
    _refuse_others(method, own)
    partitioned = jobs is not None or scheduler is not None
    if is_foreign(formula, data) and (partitioned or estimator is not None):
        needs = "--jobs and --scheduler need" if partitioned else f"{method} needs"
        raise InputError(
            f"{needs} a formula and data, and a PyMC or Bambi model has none of bayeslin's. Fit it in one "
            "process, by auto or by a Bayesian method such as laplace."
        )
    if estimator is not None and wanted.option:
        raise InputError(
            f"{wanted.option} needs a posterior, and {method} gives a point estimate. Leave it out, or use a "
            "Bayesian method: --method laplace --prior flat is the nearest to maximum likelihood."
        )
    if partitioned:
        return _partitioned(method, formula, data, request, wanted, settings, jobs, scheduler)
    if estimator is not None:
        return _classical(estimator, formula, data, request, own, settings)
    model, quantities = read_model(formula, data, options, wanted, settings, to_grade=False)
    columns = len(model.data_model.design.names) if model.data_model else 0
    with suitable_threads(columns), explained_caches():
        if method != AUTO:
            return _bayesian(method, model, quantities, settings)
        choice = cheapest_good(model, settings, quantities)
        return _finished(
            choice.method, choice.fit, choice.summary, choice.quantities, model, settings, choice.because
        )


def load(path: str | os.PathLike[str]) -> Fitted:
    """A fit that `save` wrote. The file holds no code, and the training data are not needed."""
    return Fitted(*read_fit(path))


def _bayesian(
    method: str,
    model: Model,
    quantities: Quantities | None,
    settings: Settings,
    totals: dict[str, Any] | None = None,
) -> Fitted:
    settings.progress(f"Fitting {method}")
    try:
        found = METHODS[method].fit(model, settings)
    except NotApplicable as reason:
        raise NotApplicable(
            f"{method} does not apply to this {model.family} model: {reason}. `check` shows which methods do."
        ) from None
    own = quantities.of_fit(found, settings) if quantities else None
    return _finished(method, found, summarise(found, model, settings), own, model, settings, None, totals)


def _finished(
    method: str,
    found: Fit,
    summary: Summary,
    quantities: QuantitySummary | None,
    model: Model,
    settings: Settings,
    because: str | None,
    totals: dict[str, Any] | None = None,
) -> Fitted:
    """Partitioned data leave no rows at hand by which to criticise the model."""
    settings.progress("Checking the model")
    criticism = criticise(model, found, settings) if totals is None else ()
    found = replace(found, notes=(*criticism, *found.notes, *(quantities.notes if quantities else ())))
    more = describe_quantities(quantities) | describe_asked(quantities, settings.level)
    return as_fitted(method, found, summary, model, settings.seed, because, totals, more)


def _partitioned(
    method: str,
    formula: str,
    data: Any,
    request: Request,
    wanted: Wanted,
    settings: Settings,
    jobs: int | None,
    scheduler: str | None,
) -> Fitted:
    from bayeslin.parallel.out_of_core.plan import Plan
    from bayeslin.parallel.placement import open_workers

    if wanted.effects:
        raise InputError(
            "--effect averages over the rows, and with --jobs or --scheduler they are never at hand. Leave "
            "those out, or write the effect as an expression of the parameters, with --quantity."
        )
    exact = METHODS["exact"]
    plan = Plan.of(formula, data, exact.name if method == AUTO else method, request)
    with open_workers(jobs, scheduler, settings.progress) as workers, suitable_threads():
        if method != AUTO:
            model, totals = plan.model(method, workers, settings.progress)
            return _bayesian(
                method, model, Quantities.of(model, wanted.quantities, (), None), settings, totals
            )
        try:
            model, totals = plan.model(exact.name, workers, settings.progress)
            quantities = Quantities.of(model, wanted.quantities, (), None)
            found = exact.fit(model, settings)
        except NotApplicable as reason:
            raise NotApplicable(f"{_ONLY_EXACT}. It declined: {str(reason).rstrip('.')}.") from None
        if not found.converged:
            raise ComputationError(f"{_ONLY_EXACT}. It did not converge.")
        summary = summarise(found, model, settings)
        own = quantities.of_fit(found, settings) if quantities else None
        return _finished(exact.name, found, summary, own, model, settings, IS_EXACT, totals)


def _refuse_others(method: str, given: dict[str, Any]) -> None:
    allowed = ESTIMATORS[method].options if method in ESTIMATORS else ()
    for name, value in given.items():
        if name not in allowed and value is not None and value is not False:
            users = [e.name for e in ESTIMATORS.values() if name in e.options] or ["the Bayesian methods"]
            raise InputError(
                f"{method} does not use --{name.replace('_', '-')}, which is for {' and '.join(users)}. "
                "Leave it out, or change the method."
            )


def _classical(
    estimator: Estimator, formula: str, data: Any, request: Request, own: dict[str, Any], settings: Settings
) -> Fitted:
    bayesian = {"prior": request.prior or None, "noise_sd": request.noise_sd, "noise_cov": request.noise_cov}
    _refuse_others(estimator.name, bayesian)
    table = request.table(data, settings.progress)
    design = _design_for(estimator, formula, request, table)
    suited = [name for name in estimator.families if FAMILIES[name].kind == design.kind]
    family = request.family or next(iter(suited), DEFAULT_FAMILY[design.kind])
    noise = request.known_noise(design, len(table))
    known: dict[str, Any] = (
        {"noise_cov": noise @ noise.T} if isinstance(noise, np.ndarray) else {"noise_sd": noise}
    )
    options = Options(family=family, seed=settings.seed, progress=settings.progress, **known, **own)
    settings.progress(f"Fitting {estimator.name}")
    estimate = estimator.fit(design, options)
    numbers = zip(estimate.names, estimate.estimate, estimate.se, strict=True)
    result: dict[str, Any] = {
        "schema": SCHEMA,
        "seed": settings.seed,
        "model": describe_data(family, design),
        **describe_asked(None, settings.level),
        "method": estimator.name,
        "parameters": {name: {"estimate": value, "se": se} for name, value, se in numbers},
        "log_evidence": None,
        **estimate.details,
        "warnings": describe_notes(design.notes + estimate.notes),
    }
    if settings.level is not None:
        for row in fit_estimates(plain(result), design.encoder, estimate.rule).rows:
            result["parameters"][row.name] |= {"low": row.low, "high": row.high}
    return Fitted(plain(result), design.encoder, estimate.rule, design)


def _design_for(estimator: Estimator, formula: str, request: Request, table: Table) -> Design:
    """With no family given, the method says what kind of response it needs."""
    build = partial(request.design, formula, table, full_rank=estimator.full_rank)
    if request.family is not None:
        choose(FAMILIES, request.family, "family")
        if request.family not in estimator.families:
            raise NotApplicable(
                f"{estimator.name} does not fit the {request.family} family. "
                f"It takes: {', '.join(estimator.families)}. --method ml fits every family."
            )
        return build(request.kind if request.kind in estimator.kinds else estimator.kinds[0])
    if len(estimator.kinds) > 1 and (design := build(None)).kind in estimator.kinds:
        return design
    return build(estimator.kinds[0])
