"""How much data until an approximation is good? Verdicts on simulated data of growing size.

    found = regime_map(methods="laplace", seed=1)
    found.answer                 # one sentence
    draw_map(found, "laplace")   # a matplotlib figure

Each data set is graded as `check` grades it, against importance sampling.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.api.comparing import method_names
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.core.fit import Settings, check_gradable
from bayeslin.core.summary import Summary
from bayeslin.grading.grades import GOOD, grade
from bayeslin.grading.run import summarise
from bayeslin.methods.table import METHODS
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, settings_of, suitable_threads, whole
from bayeslin.parallel.workers import check_placement, open_workers
from bayeslin.studies.regimes.figure import draw_map
from bayeslin.studies.regimes.record import Outcome, Regimes
from bayeslin.studies.scenarios import describe_model, own_model, own_scenarios, stock_scenarios

__all__ = ["Regimes", "draw_map", "regime_map"]

ROWS = (10, 30, 100, 300, 1000, 3000, 10_000)
REPLICATES = 3
_MOST_ROWS = 1_000_000


def regime_map(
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
    settings, names = settings_of(seed, ess, progress), method_names(methods, "importance")
    if not names:
        raise InputError("There is nothing to grade: importance is the reference. Name another method.")
    repeats = REPLICATES if replicates is None else whole(replicates, "--replicates", 1, 10_000)
    model = own_model(formula, data, Request.of(options), options)
    if model is not None:
        check_gradable(model.target.dimension)
    sizes = _sizes(rows, model)
    scenarios = stock_scenarios() if model is None else own_scenarios(model)
    # The usual scenario stands in each group, and is simulated once.
    makers = list(dict.fromkeys(scenario.make for scenario in scenarios))
    keys = [(make, size, repeat) for make in makers for size in sizes for repeat in range(repeats)]

    def trial(make: Any, size: int, repeat: int) -> _Trial:
        """One stream for each replicate, so that neighbouring cells differ by what they vary."""
        rng = settings.rng(f"data {repeat}")
        return _Trial(make(rng, size), names, Settings(int(rng.integers(2**62)), settings.ess))

    found = {}
    with open_workers(jobs, scheduler, settings.progress) as workers:
        for key, outcomes in zip(keys, workers.map(_grade, (trial(*key) for key in keys)), strict=True):
            found[key] = outcomes
            settings.progress(f"Graded {len(found):,} of {len(keys):,} data sets")
    declined = _never_applied(names, list(found.values()))
    cells = {
        name: [[tuple(found[s.make, n, k][name] for k in range(repeats)) for n in sizes] for s in scenarios]
        for name in names
        if name not in declined
    }
    if not cells:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in declined.items())
        raise InputError(f"No method that was asked for applies ({reasons}). Leave --methods out to try all.")
    described = None if model is None else describe_model(model)
    labels = tuple(scenario.label for scenario in scenarios)
    return Regimes(settings.seed, settings.ess, described, sizes, labels, cells, declined)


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


@dataclass(frozen=True, eq=False)
class _Trial:
    model: DataModel
    names: list[str]
    settings: Settings


def _grade(trial: _Trial) -> dict[str, Outcome]:
    with suitable_threads():
        try:
            reference, doubt = _reference(trial.model, trial.settings)
        except BayeslinError as error:
            return dict.fromkeys(trial.names, Outcome("unknown", reason=str(error)))
        return {name: _outcome(name, trial, reference, doubt) for name in trial.names}


def _reference(model: DataModel, settings: Settings) -> tuple[Summary, str]:
    """The reference's summary, and why it is not trusted, if it is not."""
    fit = METHODS["importance"].fit(model, settings)
    summary, doubts = summarise(fit, model, settings), fit.doubts
    if not doubts and (grade(Summary.exact(*summary.values), summary, True).noise_floor > GOOD).any():
        doubts = ("its own Monte Carlo error is larger than a good approximation's may be",)
    return summary, f"the reference is not trusted: {'; '.join(doubts)}" if doubts else ""


def _outcome(name: str, trial: _Trial, reference: Summary, doubt: str) -> Outcome:
    try:
        fit = METHODS[name].fit(trial.model, trial.settings)
    except BayeslinError as error:
        return Outcome("declined", reason=str(error))
    if doubt:
        return Outcome("unknown", reason=doubt, converged=fit.converged)
    found = grade(summarise(fit, trial.model, trial.settings), reference, True)
    return Outcome(found.verdict, float(np.nanmax(found.errors / GOOD)), converged=fit.converged)


def _never_applied(names: list[str], found: list[dict[str, Outcome]]) -> dict[str, str]:
    """The methods that declined every data set that they were given, and their commonest reason."""
    declined = {}
    for name in names:
        reasons = Counter(each[name].reason for each in found if each[name].verdict == "declined")
        if reasons and all(each[name].converged is None for each in found):
            declined[name] = str(reasons.most_common(1)[0][0])
    return declined
