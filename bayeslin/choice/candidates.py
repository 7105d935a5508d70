"""From the user's formulas, families and priors to models of the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayeslin.choice.comparable import check_comparable
from bayeslin.choice.priors import priors_for_each
from bayeslin.choice.rows import SharedRows, shared_rows
from bayeslin.core.errors import BayeslinError, InputError, choose
from bayeslin.grading.quantities import Quantities
from bayeslin.inputs.design import Design
from bayeslin.inputs.formula.parser import Formula, parse_formula
from bayeslin.inputs.tables.table import Table
from bayeslin.models import DEFAULT_FAMILY, FAMILIES, check_size
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, family_name

MOST_MODELS = 256
_KEYS = dict.fromkeys(("formula", "family", "prior"))
_FOR_ONE_KIND = {"event": "binary", "order": "ordered"}
"""Where families are mixed, these options go only to those whose response is of that kind."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One of the models to choose between, as far as it has been built."""

    formula: str
    request: Request
    has_own_prior: bool
    design: Design | None = None
    model: DataModel | None = None
    error: BayeslinError | None = None
    """Why there is no model."""
    quantities: Quantities | None = None
    not_given: Mapping[str, str] = field(default_factory=dict)
    """Why it lacks a quantity or an effect that was asked for."""

    @property
    def family(self) -> str | None:
        """None only if the response could not be read, and no family was named."""
        if self.request.family is None and self.design is not None:
            return DEFAULT_FAMILY[self.design.kind]
        return self.request.family


def listed(items: Any, options: Mapping[str, Any]) -> list[Candidate]:
    """Each family on each formula, in the order given."""
    if isinstance(items, str | Mapping):
        items = [items]
    if not isinstance(items, Sequence):
        raise InputError(f"The models are a {type(items).__name__}. Give a list such as ['y ~ x', 'y ~ z'].")
    crossed = [
        (item, family)
        for item in map(_as_dictionary, items)
        for family in _families(item.get("family") or options.get("family"))
    ]
    if len(crossed) < 2:
        raise InputError(
            "A choice needs at least two models. Give another formula, or several families, as in "
            "--family logistic,probit."
        )
    if len(crossed) > MOST_MODELS:
        raise InputError(
            f"There are {len(crossed):,} models, and the limit is {MOST_MODELS}. The best of so many is "
            "often only the luckiest: give fewer, or fit all the columns under a shrinking prior."
        )
    kinds = {FAMILIES[family].kind for _, family in crossed if family}
    candidates = []
    for item, family in crossed:
        own = {**options, "family": family, "prior": item.get("prior", options.get("prior"))}
        for option, kind in _FOR_ONE_KIND.items():
            if family and kind in kinds and FAMILIES[family].kind != kind:
                own.pop(option, None)
        candidates.append(Candidate(item["formula"], Request.of(own), "prior" in item))
    return candidates


def _as_dictionary(item: Any) -> Mapping[str, Any]:
    given = item if isinstance(item, Mapping) else {"formula": item}
    for key in given:
        choose(_KEYS, key, "key of a model")
    formula = given.get("formula")
    if not isinstance(formula, str):
        found = "no formula" if formula is None else f"a {type(formula).__name__} for its formula"
        raise InputError(
            f"A model has {found}. Give each as text such as 'y ~ x', or as a dictionary with a formula "
            "and, if wanted, a family and a prior."
        )
    return given


def _families(given: Any) -> Sequence[str | None]:
    if given is None:
        return [None]
    if isinstance(given, str):
        given = given.split(",")
    return [family_name(name) for name in (given if isinstance(given, list | tuple) and given else [given])]


def build(
    candidates: list[Candidate], table: Table, leave_out: str | None
) -> tuple[list[Candidate], SharedRows]:
    """A formula that cannot be read stops everything. A model that cannot be built keeps its error."""
    formulas = [_parsed(number, candidate, table) for number, candidate in enumerate(candidates)]
    rows = shared_rows(formulas, table, leave_out)
    # A blank row keeps its place, and is passed over without being counted.
    blank = np.ones(len(table), bool)
    blank[rows.positions] = False
    table = replace(table, blank=blank)
    candidates = [_with_design(candidate, table, rows) for candidate in candidates]
    candidates = _with_shared_prior(candidates, len(table))
    candidates = [_with_model(candidate, len(table)) for candidate in candidates]
    check_comparable({at: each.model for at, each in enumerate(candidates) if each.model})
    return candidates, rows


def _parsed(number: int, candidate: Candidate, table: Table) -> Formula:
    request = candidate.request
    options = {name: getattr(request, name) for name in ("trials", "weights", "offset")}
    try:
        formula = parse_formula(candidate.formula, table, options | {"noise-sd": request.noise_column})
    except InputError as error:
        raise InputError(f"In model {number}: {error}") from None
    return formula.without_empty(lambda name: bool(table.missing([name]).all()))[0]


def _with_design(candidate: Candidate, table: Table, rows: SharedRows) -> Candidate:
    request = candidate.request
    admit = partial(check_size, request.family, to_grade=True)
    try:
        design = request.design(candidate.formula, table, request.kind, admit=admit)
    except BayeslinError as error:
        return replace(candidate, error=error)
    design = replace(design, rows_dropped=rows.dropped, notes=(*rows.notes, *design.notes))
    return replace(candidate, design=design)


def _with_shared_prior(candidates: list[Candidate], table_rows: int) -> list[Candidate]:
    """A shared prior that names a parameter goes to the models that have it."""
    sharing = [each for each in candidates if not each.has_own_prior]
    if not sharing or not sharing[0].request.prior:
        return candidates
    plain = [_with_model(_with_prior(each, None), table_rows).model for each in sharing]
    priors = dict(zip(sharing, priors_for_each(sharing[0].request.prior, plain), strict=True))
    return [_with_prior(each, priors[each]) if each in priors else each for each in candidates]


def _with_prior(candidate: Candidate, prior: Any) -> Candidate:
    return replace(candidate, request=replace(candidate.request, prior=prior))


def _with_model(candidate: Candidate, table_rows: int) -> Candidate:
    if candidate.design is None:
        return candidate
    try:
        return replace(candidate, model=candidate.request.model_of(candidate.design, table_rows))
    except BayeslinError as error:
        return replace(candidate, error=error)
