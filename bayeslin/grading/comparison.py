"""The record of one comparison, and its JSON."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.core.fit import Fit
from bayeslin.core.summary import Summary
from bayeslin.grading import groups
from bayeslin.grading.grades import ERRORS, Grade
from bayeslin.grading.joint import Joint
from bayeslin.grading.loo.record import Loo
from bayeslin.grading.measures import Predicted
from bayeslin.grading.quantities.quantity import Definition
from bayeslin.grading.quantities.summaries import QuantitySummary
from bayeslin.grading.trust import DoubtCode
from bayeslin.inputs.design import Design
from bayeslin.methods.table import METHODS, Method
from bayeslin.models import FAMILIES
from bayeslin.models.groups.model import GroupedModel
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

SCHEMA = 1
GENERATIVE_FAMILIES = {name for name, family in FAMILIES.items() if family.generative}
"""For results in JSON, which record only the name."""
_NO_TRAITS = Method("", "", lambda model, settings: NotImplemented)


@dataclass(frozen=True, eq=False)
class Entry:
    """One posterior, in the reported parameters."""

    name: str
    summary: Summary
    draws: Array
    """(chains, draws, parameters), equally weighted. Only a Markov chain has more than one chain."""
    fit: Fit | None
    """None for draws that another tool made."""
    predicted: Predicted | None = field(default=None, kw_only=True)
    """On some of the data's rows, if grading needed it."""
    effects: Summary | None = field(default=None, kw_only=True)
    """Of the group effects, if the model has any and these draws include them."""
    quantities: QuantitySummary | None = field(default=None, kw_only=True)
    """Of those that were asked for, if any were."""
    loo: Loo | None = field(default=None, kw_only=True)
    """None where the model has none, and for a reference that is not trusted."""

    @property
    def traits(self) -> Method:
        return METHODS[self.name] if self.fit else _NO_TRAITS

    @property
    def converged(self) -> bool:
        return self.fit is None or self.fit.converged

    @property
    def flat(self) -> Array:
        return self.draws.reshape(-1, self.draws.shape[2])


@dataclass(frozen=True, eq=False)
class Graded(Entry):
    grade: Grade
    measures: dict[str, float]
    """marginal_accuracy, correlation_error, prediction_error, khat and log_evidence_error; NaN if unknown."""
    group_grade: Grade | None = None
    """Of the group effects. `grade` is then of the population parameters."""
    joint: Joint | None = None
    """Its worst sd among the combinations of the coefficients, if that could be measured."""

    @property
    def jointly_wrong(self) -> bool:
        """The posterior itself cannot be: there the fault would be the reference's."""
        return self.joint is not None and self.joint.too_large and not self.traits.exact

    @property
    def recommendable(self) -> bool:
        good = self.fit is not None and self.converged and self.grade.verdict == "good"
        return good and not self.jointly_wrong

    @property
    def good_for_both(self) -> bool:
        grades = (self.grade, self.group_grade)
        good = all(each and each.verdict == "good" for each in grades)
        return self.converged and good and not self.jointly_wrong


@dataclass(frozen=True, eq=False)
class Comparison:
    model: Model
    described: dict[str, Any]
    """The model, as the JSON has it."""
    names: tuple[str, ...]
    """Of the parameters."""
    seed: int
    reference: Entry
    doubts: tuple[str, ...]
    """Why the reference is not trusted, each a clause."""
    doubt_codes: tuple[DoubtCode, ...]
    """The kind of each."""
    noise_floor: Array
    """(3,): what an exact posterior would score against this finite reference."""
    methods: dict[str, Graded]
    """Cheapest first; other tools' draws last."""
    declined: dict[str, str]
    recommended: str
    remedy: str | None
    """What to do if the reference's modes make it untrusted, and there is no exact posterior to use."""
    notes: tuple[Note, ...]
    command: str = ""
    """The command or call that reproduces it."""
    versions: dict[str, str] = field(default_factory=dict)
    credit: str = ""
    """Of an embedded data set."""
    effect_names: tuple[str, ...] = ()
    """Of the group effects, if the model has any."""
    coefficients: tuple[int, ...] = ()
    """Their positions in `names`."""
    level: float | None = None
    """Of the interval that was asked for, which each summary has beside its 95% one."""
    criticism: tuple[Note, ...] = ()
    """Those of `notes` that find fault with the model or its priors."""

    @property
    def trusted(self) -> bool:
        return not self.doubts

    @property
    def entries(self) -> list[Entry]:
        """The reference, if it is trusted, and then the methods."""
        return [self.reference, *self.methods.values()] if self.trusted else [*self.methods.values()]

    @property
    def reference_name(self) -> str:
        return self.reference.traits.phrase

    @property
    def exact(self) -> Graded | None:
        return next((each for each in self.methods.values() if each.traits.exact and each.converged), None)

    @property
    def best(self) -> Entry | None:
        """The posterior whose estimates to report. The exact one has no noise, and needs no reference."""
        if self.trusted and not (self.exact and self.exact.name == self.recommended):
            return self.reference
        return self.exact

    @property
    def quantities(self) -> tuple[Definition, ...]:
        return self.reference.quantities.definitions if self.reference.quantities else ()

    @property
    def quantity_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.quantities)

    @property
    def passed_over(self) -> list[Graded]:
        """Methods that are good in every parameter, but wrong in a combination of the coefficients."""
        good = [each for each in self.methods.values() if each.converged and each.grade.verdict == "good"]
        return [each for each in good if each.jointly_wrong]

    @property
    def baseline(self) -> Graded | None:
        return next((method for method in self.methods.values() if method.traits.baseline), None)

    @property
    def recommended_for_both(self) -> str | None:
        """The cheapest of bayeslin's methods that is good for the population and for the groups."""
        both = [name for name, method in self.methods.items() if method.fit and method.good_for_both]
        return self.recommended if self.recommended in both else next(iter(both), None)

    @cached_property
    def group_findings(self) -> groups.GroupFindings | None:
        """Computed when first shown, as it takes another fit. None for a model with no group effects."""
        reference = self.reference
        if reference.effects is None:
            return None
        model = cast(GroupedModel, self.model)
        draws = self.baseline.flat if self.baseline else None
        return groups.find(model, reference.summary, reference.effects, reference.flat, draws)

    def asked_of(self, entry: Entry) -> dict[str, Any]:
        """The keys that an entry has as a fit, because quantities or a level were asked for."""
        return describe_quantities(entry.quantities) | describe_asked(entry.quantities, self.level)

    def notes_of(self, entry: Entry) -> tuple[Note, ...]:
        """The warnings that an entry takes with it as a fit, beyond its own and the model's."""
        return (*self.criticism, *(entry.quantities.notes if entry.quantities else ()))

    def to_dict(self) -> dict[str, Any]:
        reference = self.reference
        return plain(
            {
                "schema": SCHEMA,
                "seed": self.seed,
                "model": self.described | {"priors": self.model.prior_text},
                **describe_asked(reference.quantities, self.level),
                "reference": {"name": reference.name, "trusted": self.trusted, **self._entry(reference)},
                "noise_floor": dict(zip(ERRORS, self.noise_floor, strict=True)),
                "methods": {name: self._graded(method) for name, method in self.methods.items()},
                "declined": self.declined,
                "recommended": self.recommended,
                "estimates_from": self.best.name if self.best else None,
                "warnings": describe_notes(self.notes),
                "command": self.command,
                "versions": self.versions,
            }
        )

    def _entry(self, entry: Entry) -> dict[str, Any]:
        parameters = {"parameters": entry.summary.to_dict(self.names)} | describe_quantities(entry.quantities)
        loo = {"loo": entry.loo.to_dict() if entry.loo else None}
        return describe_fit(entry.fit) | parameters | describe_effects(entry.effects, self.model) | loo

    def _graded(self, method: Graded) -> dict[str, Any]:
        grade = method.grade
        return {
            "verdict": grade.verdict,
            "borderline": grade.borderline,
            **dict(zip(ERRORS, grade.errors, strict=True)),
            "worst_parameter": self.names[grade.severity.argmax()] if self.trusted else None,
            "noise_floor": dict(zip(ERRORS, grade.noise_floor, strict=True)),
            "joint_sd_error": method.joint.error if method.joint else None,
            **self._quantity_grade(grade),
            **(self._group_grade(method.group_grade) if method.group_grade else {}),
            **self._entry(method),
            **method.measures,
        }

    def _quantity_grade(self, grade: Grade) -> dict[str, Any]:
        if (own := grade.quantities) is None:
            return {}
        return {
            "parameter_verdict": grade.parameter_verdict,
            "quantity_verdict": own.verdict,
            "worst_quantity": self.quantity_names[own.severity.argmax()] if own.severity.any() else None,
        }

    def _group_grade(self, grade: Grade) -> dict[str, Any]:
        return {
            "group_verdict": grade.verdict,
            "group_borderline": grade.borderline,
            **{f"group_{name}": error for name, error in zip(ERRORS, grade.errors, strict=True)},
            "worst_effect": self.effect_names[grade.severity.argmax()] if self.trusted else None,
            "group_noise_floor": dict(zip(ERRORS, grade.noise_floor, strict=True)),
        }


def effect_names(model: Model) -> tuple[str, ...]:
    """Empty if the model has no group effects."""
    target = as_grouped(model.target)
    return target.effect_names if target else ()


def describe_effects(effects: Summary | None, model: Model) -> dict[str, Any]:
    """The key `group_effects`, or nothing if there are none."""
    return {} if effects is None else {"group_effects": effects.to_dict(effect_names(model))}


def describe_quantities(quantities: QuantitySummary | None) -> dict[str, Any]:
    return {} if quantities is None else {"quantities": quantities.to_dict(quantities.names)}


def describe_asked(quantities: QuantitySummary | None, level: float | None) -> dict[str, Any]:
    """The keys `level` and `quantity_definitions`, each only if it was asked for."""
    described: dict[str, Any] = {} if level is None else {"level": level}
    if quantities is not None:
        described["quantity_definitions"] = {
            each.name: {"kind": each.kind, "definition": each.text} for each in quantities.definitions
        }
    return described


def describe_model(model: Model) -> dict[str, Any]:
    """A PyMC model has no design, but may have the formula that it was built from."""
    if model.data_model:
        return describe_data(model.family, model.data_model.design)
    unknown = ("event", "classes", "rows_used", "rows_dropped", "standardized", "weight_sum")
    return {"family": model.family, "formula": getattr(model, "formula", None)} | dict.fromkeys(unknown)


def describe_data(family: str, design: Design) -> dict[str, Any]:
    return {
        "family": family,
        "formula": design.formula,
        "event": design.event,
        "classes": design.classes,
        "rows_used": len(design.response),
        "rows_dropped": design.rows_dropped,
        "standardized": design.encoder.scaling is not None,
        "weight_sum": None if design.weights is None else float(design.weights.sum()),
    }


def describe_fit(fit: Fit | None) -> dict[str, Any]:
    keys = ("log_evidence", "log_evidence_se", "evidence_kind", "converged", "iterations", "seconds")
    described = {key: getattr(fit, key, None) for key in keys}
    if described["log_evidence"] is None:
        described["evidence_kind"] = None
    return described | (fit.diagnostics if fit else {})


def describe_notes(notes: tuple[Note, ...]) -> list[dict[str, str]]:
    return [{"code": note.code, "message": note.message} for note in notes]


def plain(value: Any) -> Any:
    """As JSON has it: Python's own types, and None for a number that does not exist."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
