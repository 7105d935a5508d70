"""`choose`."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from bayeslin.api.asking import Texts, Wanted, read_settings
from bayeslin.api.chosen import Chosen
from bayeslin.api.comparing import DEFAULT, asked_names, call_text, names_for, versions_of
from bayeslin.api.failures import explain
from bayeslin.choice.assess import CHOICE_ESS, Plan, assess
from bayeslin.choice.candidates import Candidate, build, listed
from bayeslin.choice.gather import gather
from bayeslin.choice.quantities import with_quantities
from bayeslin.choice.records import Assessment
from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import ComputationError, InputError
from bayeslin.core.errors import choose as look_up
from bayeslin.core.fit import silent
from bayeslin.core.progress import duration
from bayeslin.grading.loo import MOST_REFITS
from bayeslin.grading.quantities import Quantities
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.models.request import suitable_threads, whole
from bayeslin.parallel.placement import check_placement, open_workers
from bayeslin.parallel.workers import Lost

REFERENCE_NAMES = {method.name: method for method in REFERENCES.values()}
_ON_REQUEST = ("skew-laplace", "skew-ep")
"""Each takes as long as the reference, and has no evidence of its own."""
_LIBRARIES = ("numpy", "scipy", "pandas", "formulaic", "arviz-stats")
_REFITS_LIMIT = 100_000

Outcome = tuple[Assessment, int]
"""With the exit status that the model would have had alone."""


def choose(
    formulas: str | Sequence[str | Mapping[str, Any]],
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    reference: str | None = None,
    leave_out: str | None = None,
    refits: int = MOST_REFITS,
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
) -> Chosen:
    """Rank models of the same rows by their evidence and by LOO, and see what changes the choice.

    formulas: each a formula, or a dictionary with `formula` and its own `family` or `prior`.
    methods: the fast methods to rank by as well, as a list or "a,b".
    reference: "importance" or "nuts". By default it is the exact posterior where that has a closed form,
        and importance sampling elsewhere.
    leave_out: a column. Its groups are left out whole, so that LOO scores predictions for new groups.
    refits: the most rows with a high k-hat that are refitted for a model. With more, it has no LOO.
    quantity, effect, level, sampler: as for `compare`. Each model gives those that it can.
    ess: what a sampled reference must reach; 4,000 by default.
    jobs, scheduler: run the models on so many local processes, or on a Dask cluster.
    options: those of `compare`. `family` may be a list or "a,b", to try each on each formula. A prior that
        names a parameter goes to the models that have it.
    """
    check_placement(jobs, scheduler)
    runs_chains = reference is not None and look_up(REFERENCE_NAMES, reference, "reference").chains
    settings = read_settings(seed, CHOICE_ESS if ess is None else ess, progress, level, sampler, True)
    if settings.only_pymc and not runs_chains:
        raise InputError("--sampler says what NUTS runs on. Leave it out, or give --reference nuts.")
    wanted = Wanted.of(quantity, effect)
    refits = whole(refits, "--refits", 0, _REFITS_LIMIT)
    candidates = listed(formulas, options)
    table = candidates[0].request.table(data, settings.progress)
    candidates, rows = build(candidates, table, leave_out)
    candidates = with_quantities(candidates, wanted.quantities, wanted.effects, table)
    blocks = rows.blocks.index if rows.blocks else None
    names = fast_methods(methods, reference, _graded_unasked(candidates))
    plan = Plan(tuple(names), reference, refits, blocks, settings)
    outcomes = _run(candidates, plan, jobs, scheduler)
    if all(status for _, status in outcomes):
        first, status = outcomes[0]
        error = InputError if status == 2 else ComputationError
        raise error(f"Every model failed. In model 0: {first.error}")
    choice = gather(candidates, [found for found, _ in outcomes], rows, settings.seed)
    given = options | {"methods": methods, "reference": reference, "leave_out": leave_out, "ess": ess}
    given["refits"] = None if refits == MOST_REFITS else refits
    given |= {"quantity": quantity, "effect": effect, "level": level, "sampler": sampler}
    command = call_text("choose", formulas, data, given | {"seed": settings.seed})
    ran = filter(None, [reference, *choice.by_method])
    packages = [*_LIBRARIES, *(package for name in ran for package in METHODS[name].packages)]
    choice = replace(choice, command=command, versions=versions_of(packages))
    return Chosen(choice, [candidate.model for candidate in candidates])


def fast_methods(
    methods: str | Sequence[str] | None, reference: str | None, unasked: Collection[str]
) -> list[str]:
    """In the table's order. The name "default" stands for the fast ones among `unasked`."""
    asked = asked_names(methods)
    if DEFAULT in asked:
        asked = [name for name in asked if name != DEFAULT]
        asked += [name for name in unasked if name not in _ON_REQUEST]
    chosen = [look_up(METHODS, name, "method") for name in asked]
    if sampled := [method.name for method in chosen if method.command]:
        raise InputError(f"{sampled[0]} is a reference, not a fast method. Give it as --reference.")
    slow = [method.name for method in chosen if method.needs_pymc]
    if slow and not (reference and METHODS[reference].needs_pymc):
        raise InputError(f"{slow[0]} is one of PyMC's own methods, which run only with --reference nuts.")
    return [name for name, method in METHODS.items() if method in chosen]


def _graded_unasked(candidates: list[Candidate]) -> set[str]:
    """What check would grade on any of the models. Each is tried on all, so that it can rank them."""
    names: set[str] = set()
    for model in (each.model for each in candidates if each.model):
        # A model that fails here will fail again in its own turn, and be shown then.
        with suppress(Exception), np.errstate(all="ignore"):
            names.update(names_for(replace(model), None, REFERENCES["check"].name))  # type: ignore[type-var]
    return names


def _run(candidates: list[Candidate], plan: Plan, jobs: int | None, scheduler: str | None) -> list[Outcome]:
    show = plan.settings.progress
    outcomes = {at: _failed(each.error) for at, each in enumerate(candidates) if each.error}
    models = {at: each.model for at, each in enumerate(candidates) if each.model}
    is_local = scheduler is None and (jobs or 1) == 1

    started = time.monotonic()

    def time_left() -> str:
        finished = sum(number in outcomes for number in models)
        if finished in (0, len(models)):
            return ""
        return f", about {duration((time.monotonic() - started) * (len(models) - finished) / finished)} left"

    def tasks() -> Iterator[Callable[[], Outcome]]:
        for number, model in models.items():
            prefix = f"Model {number} ({len(outcomes):,} of {len(candidates):,} finished{time_left()})"
            own = partial(_prefixed, show, prefix) if is_local else silent
            own_plan = replace(plan, settings=replace(plan.settings, progress=own))
            yield partial(_assess, model, candidates[number].quantities, own_plan)

    if models:
        with open_workers(jobs, scheduler, show) as workers:
            for at, done in workers.each(call, tasks()):
                outcomes[list(models)[at]] = _failed(done) if isinstance(done, Lost) else done
                show(f"Finished {len(outcomes):,} of {len(candidates):,} models{time_left()}")
    return [outcomes[number] for number in range(len(candidates))]


def _prefixed(show: Callable[[str], None], prefix: str, message: str) -> None:
    show(f"{prefix}: {message}")


def _assess(model: DataModel, quantities: Quantities | None, plan: Plan) -> Outcome:
    try:
        with suitable_threads(), explained_caches():
            # A copy, so that what the methods cache on the model is freed when they are done.
            return assess(replace(model), quantities, plan), 0  # type: ignore[type-var]
    except Exception as error:  # If one model fails, the others go on.
        return _failed(error)


def _failed(error: Exception) -> Outcome:
    message, status = explain(error, "Run check on this model alone to see more.")
    return Assessment(error=f"{message.rstrip('.?')}{'?' if message.endswith('?') else '.'}"), status
