"""Simulation-based calibration (Talts et al., 2018), with the log likelihood (Modrák et al., 2023).

Draw θ from the prior and data from θ, and fit. If the fit is the posterior, θ is one more draw from
it, so the rank of any function of θ and the data among the fit's draws is uniform. The parameters
alone would pass a method that ignores the data and returns the prior; the log likelihood does not.
With group effects the likelihood of θ has no closed form, so that with the effects at zero stands in.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np

from bayeslin.api.comparing import names_for
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.core.fit import Settings
from bayeslin.core.progress import Meter
from bayeslin.grading.comparison import describe_notes
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.models.request import settings_of, suitable_threads, whole
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.parallel.placement import check_placement, open_workers
from bayeslin.studies.calibration.ranks import DRAWS, Ranked, Ranks, ranked
from bayeslin.studies.calibration.record import AT_ZERO, LOG_LIKELIHOOD, Calibration
from bayeslin.studies.group_scenarios import PRIOR, random_intercepts
from bayeslin.studies.scenarios import describe_model, logistic_model, own_model, require_some, with_design

REPLICATES = 200
ESS = 400
ROWS, COLUMNS = 20, 2
GROUPS = 15
GROUP_ROWS = 4
GROUP_PRIOR = (PRIOR, "sd(*)=half_normal(2.5)")
_HELD_BY_A_FLOAT = {"count": (0, 1e14), "positive": (1e-300, 1e100), "proportion": (1e-300, 1 - 1e-13)}
_MOST_REDRAWS = 1000


def run_study(
    formula: str | None = None,
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    groups: bool = False,
    replicates: int | None = None,
    ess: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Calibration:
    """Rank the truth under each method, over `replicates` data sets simulated from the prior.

    With no formula, on a small logistic regression, which has random intercepts if `groups` is set.
    With one, on the data's own design and prior; the responses only set the scale of a default prior.
    The other arguments are those of `compare`.
    """
    check_placement(jobs, scheduler)
    settings = settings_of(seed, ESS if ess is None else ess, progress)
    repeats = REPLICATES if replicates is None else whole(replicates, "--replicates", 20, 100_000)
    model = own_model(formula, data, options, groups) or _built_in(settings.rng("inputs"), groups)
    grouped = bool(model.design.groups)
    names = _names(model, methods)
    if model.design.weights is not None:
        raise InputError(
            "A weighted row is several equal responses, which simulated ones would not be. "
            "Leave --weights out, or use --trials."
        )
    model.draw_prior(settings.rng("trial"))  # Refuses an improper prior.
    # Without what it has cached from the real responses, which no worker needs.
    bare = with_design(model, model.design)
    seeds = settings.rng("replicates").integers(2**62, size=repeats)
    tasks = (partial(_replicate, bare, names, Settings(int(each), settings.ess)) for each in seeds)
    found = []
    with open_workers(jobs, scheduler, settings.progress) as workers:
        meter = Meter(settings.progress, "Fitting", repeats, "data sets")
        for result in workers.map(call, tasks):
            found.append(result)
            meter.advance()
    ranks = {name: _gathered([each[name] for each in found]) for name in names}
    declined = {name: next(iter(each.reasons)) for name, each in ranks.items() if not len(each.values)}
    require_some(names, declined)
    return Calibration(
        settings.seed,
        settings.ess,
        describe_model(model),
        [] if formula is None else describe_notes(model.notes),
        formula is None,
        (*model.target.parameters.names, AT_ZERO if grouped else LOG_LIKELIHOOD),
        repeats,
        {name: each for name, each in ranks.items() if name not in declined},
        declined,
    )


def _built_in(rng: np.random.Generator, groups: bool) -> DataModel:
    """Only its inputs and priors are used."""
    if groups:
        return random_intercepts(rng, GROUP_ROWS, groups=GROUPS, group_sd=1.0, prior=GROUP_PRIOR)
    return logistic_model(rng, ROWS, columns=COLUMNS, event_rate=0.5, prior_sd=2.5)


def _names(model: DataModel, methods: str | Sequence[str] | None) -> list[str]:
    """No method is the reference here, so that of `compare` is one among the others.

    With group effects it is too slow to run on every replicate unasked.
    """
    sampler = REFERENCES["compare"].name
    names = names_for(model, methods, sampler)
    asked = [name.strip() for name in methods.split(",")] if isinstance(methods, str) else methods
    if (asked is None and not model.design.groups) or sampler in (asked or ()):
        names.append(sampler)
    if not names:
        raise InputError("--methods names no method. Name some, or leave it out.")
    return names


_Result = Ranked | str
"""The truth's ranks, or why there are none."""


def _replicate(model: DataModel, names: list[str], settings: Settings) -> dict[str, _Result]:
    rng = settings.rng("truth")
    with suitable_threads(), np.errstate(all="ignore"):
        truth, simulated = _from_the_prior(model, rng)
        return {name: _rank(name, simulated, truth, settings) for name in names}


def _from_the_prior(model: DataModel, rng: np.random.Generator) -> tuple[Array, DataModel]:
    """A truth, and the model of data drawn from it.

    A response that a float cannot hold, such as a proportion that rounds to 1, is not the model's, and
    would fail the exact posterior. Both are then drawn again. That selects on the data alone, which leaves
    each posterior, and so the ranks, as they were.
    """
    least, most = _HELD_BY_A_FLOAT.get(model.design.kind, (-np.inf, np.inf))
    for _ in range(_MOST_REDRAWS):
        truth = model.draw_prior(rng)
        design = model.simulate(rng, truth)
        if not (design.response.min() < least or design.response.max() > most):
            return truth, with_design(model, design)
    raise InputError(
        f"Under this prior, nearly every simulated {model.design.response_name} has values too extreme for "
        "a float. Give narrower priors, such as --standardize --prior 'normal(0, 1)'."
    )


def _rank(name: str, model: DataModel, truth: Array, settings: Settings) -> _Result:
    try:
        fit = METHODS[name].fit(model, settings)
    except BayeslinError as error:
        return str(error)
    rng = settings.rng(f"ranks of {name}")
    values = _quantities(model, np.vstack([truth, fit.posterior.draw(rng, DRAWS)]))
    if np.isnan(values).any():
        return "some of its draws are not numbers"
    return ranked(values, rng, fit.converged)


def _quantities(model: DataModel, points: Array) -> Array:
    """(m, parameters + 1): the reported parameters, then the log likelihood."""
    rows = np.arange(len(model.design.response))
    flat, at = _without_groups(model, points) if model.design.groups else (model, points)
    total = sum(flat.log_likelihood(at, rows[some]).sum(axis=1) for some in blocks(len(rows), len(points)))
    return np.column_stack([model.target.parameters.constrain(points), total])


def _without_groups(model: Any, points: Array) -> tuple[DataModel, Array]:
    """The model with its effects at zero, and the points less the groups' sds and correlations."""
    start = len(model.design.names)
    return model.flat, np.delete(
        points, slice(start, start + model.group_priors.parameters.dimension), axis=1
    )


def _gathered(results: list[_Result]) -> Ranks:
    fitted = [each for each in results if not isinstance(each, str)]
    return Ranks.of(fitted, [each for each in results if isinstance(each, str)])
