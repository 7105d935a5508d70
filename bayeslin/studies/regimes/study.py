"""How much data until an approximation is good? Verdicts on simulated data of growing size.

Each data set is graded as `check` grades it, against importance sampling.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np

from bayeslin.api.comparing import method_names, names_for
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.core.fit import Settings, check_gradable
from bayeslin.core.progress import Meter
from bayeslin.grading.comparison import describe_notes
from bayeslin.grading.grades import GOOD, grade
from bayeslin.grading.trust import Reference, fit_reference, summarise
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.models.request import settings_of, suitable_threads, whole
from bayeslin.parallel.placement import check_placement, open_workers
from bayeslin.studies.group_scenarios import (
    FACTOR,
    built_in_group_scenarios,
    largest_group,
    own_group_scenarios,
    resampled_grouping,
)
from bayeslin.studies.regimes.record import Outcome, Regimes
from bayeslin.studies.scenarios import (
    Scenario,
    built_in_scenarios,
    describe_model,
    own_model,
    own_scenarios,
    require_some,
)

ROWS = (10, 30, 100, 300, 1000, 3000, 10_000)
GROUP_ROWS = (2, 4, 10, 30)
REPLICATES = 3
_MOST_ROWS = 1_000_000
_MOST_GROUP_ROWS = 1000


def run_study(
    formula: str | None = None,
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    groups: bool = False,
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

    With no formula, on logistic regressions whose columns, correlation, class balance and prior width
    vary in turn; or, with `groups`, on random intercepts whose number and sd vary, and `rows` counts
    those of one group. With a formula, on rows or whole groups resampled from the data, and
    responses simulated from the fitted model. The other arguments are those of `compare`.
    """
    check_placement(jobs, scheduler)
    settings = settings_of(seed, ess, progress)
    if not method_names(methods, REFERENCES["check"].name):
        raise InputError("There is nothing to grade: importance is the reference. Name another method.")
    repeats = REPLICATES if replicates is None else whole(replicates, "--replicates", 1, 10_000)
    model = own_model(formula, data, options, groups)
    if model is not None:
        check_gradable(model.target.dimension)
    sizes, scenarios, factor = _plan(model, groups, rows, settings)
    reference = REFERENCES["check"].name
    names = (
        method_names(methods, reference, groups) if model is None else names_for(model, methods, reference)
    )
    # The usual scenario stands in each group, and is simulated once.
    makers = list(dict.fromkeys(scenario.make for scenario in scenarios))
    keys = [(make, size, repeat) for make in makers for size in sizes for repeat in range(repeats)]

    def task(make: Any, size: int, repeat: int) -> Callable[[], dict[str, Outcome]]:
        """One stream for each replicate, so that neighbouring cells differ by what they vary."""
        rng = settings.rng(f"data {repeat}")
        return partial(_grade, make(rng, size), names, Settings(int(rng.integers(2**62)), settings.ess))

    found = {}
    with open_workers(jobs, scheduler, settings.progress) as workers:
        meter = Meter(settings.progress, "Grading", len(keys), "data sets")
        for key, outcomes in zip(keys, workers.map(call, (task(*key) for key in keys)), strict=True):
            found[key] = outcomes
            meter.advance()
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
    return Regimes(settings.seed, settings.ess, described, sizes, labels, cells, declined, warnings, factor)


def _plan(
    model: DataModel | None, groups: bool, rows: Sequence[int] | None, settings: Settings
) -> tuple[tuple[int, ...], list[Scenario], str | None]:
    """The sizes, the scenarios, and the factor whose groups are drawn, if there is one."""
    asked = _asked_sizes(rows, _MOST_GROUP_ROWS if groups else _MOST_ROWS)
    if groups:
        return asked or GROUP_ROWS, built_in_group_scenarios(), FACTOR
    if model is None:
        return asked or ROWS, built_in_scenarios(), None
    design = model.design
    own = len(design.response) if design.weights is None else round(design.weights.sum())
    if not design.groups:
        return asked or _sizes_with(own), own_scenarios(model), None
    factor = resampled_grouping(design).factor
    largest = largest_group(design)
    # Grading group effects costs too much for the whole range of ROWS.
    usual = tuple(size for size in (own // 4, own, 4 * own) if largest < size <= _MOST_ROWS)
    sizes = asked or usual or (_MOST_ROWS,)
    if sizes[0] <= largest:
        raise InputError(
            f"Groups are resampled whole, and the largest of {factor} has {largest:,} rows, so "
            f"{sizes[0]:,} rows could be a single group. Give --rows above {largest:,}."
        )
    return sizes, own_group_scenarios(model, settings), factor


def _asked_sizes(rows: Sequence[int] | None, most: int) -> tuple[int, ...]:
    if rows is None:
        return ()
    if isinstance(rows, str) or not isinstance(rows, Sequence) or not 0 < len(rows) <= 12:
        raise InputError("--rows takes from 1 to 12 numbers of rows, such as 30,300,3000.")
    return tuple(sorted({whole(size, "--rows", 2, most) for size in rows}))


def _sizes_with(own: int) -> tuple[int, ...]:
    if not 2 <= own <= 3 * ROWS[-1]:
        return ROWS
    return tuple(sorted([own, *(size for size in ROWS if not 1 / 1.5 < size / own < 1.5)]))


def _grade(model: DataModel, names: list[str], settings: Settings) -> dict[str, Outcome]:
    with suitable_threads(), np.errstate(all="ignore"):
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
