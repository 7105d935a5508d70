"""How much data until an approximation is good? Verdicts on simulated data of growing size.

Each data set is graded as `check` grades it, against importance sampling.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np

from bayeslin.api.comparing import method_names
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.core.fit import Settings, check_gradable
from bayeslin.grading.comparison import describe_notes
from bayeslin.grading.grades import GOOD, grade
from bayeslin.grading.trust import Reference, fit_reference, summarise
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.models.request import settings_of, suitable_threads, whole
from bayeslin.parallel.placement import check_placement, open_workers
from bayeslin.studies.regimes.record import Outcome, Regimes
from bayeslin.studies.scenarios import (
    built_in_scenarios,
    describe_model,
    own_model,
    own_scenarios,
    require_some,
)

ROWS = (10, 30, 100, 300, 1000, 3000, 10_000)
REPLICATES = 3
_MOST_ROWS = 1_000_000


def run_study(
    formula: str | None = None,
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    rows: Sequence[int] | None = None,
    replicates: int | None = None,
    ess: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Regimes:
    """Each method's verdict at each number of `rows`, over `replicates` simulated data sets.

    With no formula, on logistic regressions whose columns, class balance and prior width vary in
    turn. With one, on rows resampled from the data, and responses simulated from the fitted model.
    The other arguments are those of `compare`.
    """
    check_placement(jobs, scheduler)
    settings = settings_of(seed, ess, progress)
    names = method_names(methods, REFERENCES["check"].name)
    if not names:
        raise InputError("There is nothing to grade: importance is the reference. Name another method.")
    repeats = REPLICATES if replicates is None else whole(replicates, "--replicates", 1, 10_000)
    model = own_model(formula, data, options)
    if model is not None:
        check_gradable(model.target.dimension)
    sizes = _sizes(rows, model)
    scenarios = built_in_scenarios() if model is None else own_scenarios(model)
    # The usual scenario stands in each group, and is simulated once.
    makers = list(dict.fromkeys(scenario.make for scenario in scenarios))
    keys = [(make, size, repeat) for make in makers for size in sizes for repeat in range(repeats)]

    def task(make: Any, size: int, repeat: int) -> Callable[[], dict[str, Outcome]]:
        """One stream for each replicate, so that neighbouring cells differ by what they vary."""
        rng = settings.rng(f"data {repeat}")
        return partial(_grade, make(rng, size), names, Settings(int(rng.integers(2**62)), settings.ess))

    found = {}
    with open_workers(jobs, scheduler, settings.progress) as workers:
        for key, outcomes in zip(keys, workers.map(call, (task(*key) for key in keys)), strict=True):
            found[key] = outcomes
            settings.progress(f"Graded {len(found):,} of {len(keys):,} data sets")
    declined = _never_applied(names, list(found.values()))
    cells = {
        name: [[tuple(found[s.make, n, k][name] for k in range(repeats)) for n in sizes] for s in scenarios]
        for name in names
        if name not in declined
    }
    require_some(names, declined)
    described = None if model is None else describe_model(model)
    warnings = [] if model is None else describe_notes(model.notes)
    labels = tuple(scenario.label for scenario in scenarios)
    return Regimes(settings.seed, settings.ess, described, sizes, labels, cells, declined, warnings)


def _sizes(rows: Sequence[int] | None, model: DataModel | None) -> tuple[int, ...]:
    if rows is not None:
        if isinstance(rows, str) or not isinstance(rows, Sequence) or not 0 < len(rows) <= 12:
            raise InputError("--rows takes from 1 to 12 numbers of rows, such as 30,300,3000.")
        return tuple(sorted({whole(size, "--rows", 2, _MOST_ROWS) for size in rows}))
    if model is None:
        return ROWS
    weights = model.design.weights
    own = len(model.design.response) if weights is None else round(weights.sum())
    if not 2 <= own <= 3 * ROWS[-1]:
        return ROWS
    return tuple(sorted([own, *(size for size in ROWS if not 1 / 1.5 < size / own < 1.5)]))


def _grade(model: DataModel, names: list[str], settings: Settings) -> dict[str, Outcome]:
    with suitable_threads():
        try:
            reference = fit_reference(REFERENCES["check"], model, settings, {})
        except BayeslinError as error:
            return dict.fromkeys(names, Outcome("unknown", reason=str(error)))
        return {name: _outcome(name, model, settings, reference) for name in names}


def _outcome(name: str, model: DataModel, settings: Settings, reference: Reference) -> Outcome:
    try:
        fit = METHODS[name].fit(model, settings)
    except BayeslinError as error:
        return Outcome("declined", reason=str(error))
    if reference.doubts:
        reason = f"the reference is not trusted: {'; '.join(reference.doubts)}"
        return Outcome("unknown", reason=reason, converged=fit.converged)
    found = grade(summarise(fit, model, settings), reference.summary, True)
    return Outcome(found.verdict, float(np.nanmax(found.errors / GOOD)), converged=fit.converged)


def _never_applied(names: list[str], found: list[dict[str, Outcome]]) -> dict[str, str]:
    """The methods that declined every data set that they were given, and their commonest reason."""
    declined = {}
    for name in names:
        reasons = Counter(each[name].reason for each in found if each[name].verdict == "declined")
        if reasons and all(each[name].converged is None for each in found):
            declined[name] = str(reasons.most_common(1)[0][0])
    return declined
