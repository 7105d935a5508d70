"""A user's own PyMC model. Here there is one writing, so NUTS checks only the methods."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.core.quiet import quiet_libraries
from bayeslin.models.foreign import from_bambi, graphs, refusals
from bayeslin.models.foreign.evidence import evidence_obstacles
from bayeslin.models.foreign.target import ForeignTarget
from bayeslin.models.foreign.text import distribution_text
from bayeslin.models.model import Model, Writing

_MOST_OBSTACLES_SHOWN = 4


@dataclass(frozen=True, eq=False)
class ForeignModel(Model):
    model: Any
    reported: dict[str, Any]
    """The graph of each variable that is graded: one for each free variable."""
    priors: dict[str, str]
    formula: str | None = None
    """A Bambi model's."""
    remarks: tuple[Note, ...] = ()

    family = "pymc"

    @classmethod
    def of(cls, given: Any) -> "ForeignModel":
        """From a PyMC model, or a Bambi model, which holds one."""
        with quiet_libraries():
            import pymc as pm

            if type(given).__module__.partition(".")[0] == "bambi" and hasattr(given, "backend"):
                if given.backend is None:
                    given.build()
                refusals.check_model(given.backend.model)
                formula = "; ".join([given.formula.main, *given.formula.additionals])
                return cls(
                    given.backend.model, *from_bambi.reported_of(given), formula, from_bambi.notes_of(given)
                )
            if not isinstance(given, pm.Model):
                raise InputError(
                    f"Cannot grade a {type(given).__name__}. Give a formula and data, or a PyMC model."
                )
            refusals.check_model(given)
            reported = {variable.name: variable for variable in given.free_RVs}
            return cls(given, reported, {name: distribution_text(given, v) for name, v in reported.items()})

    @property
    def dimension(self) -> int:
        """The target's, found from shapes alone: no value is made."""
        with quiet_libraries():
            return sum(map(math.prod, graphs.value_shapes(self.model).values()))

    @cached_property
    def target(self) -> ForeignTarget:
        with quiet_libraries():
            return ForeignTarget(self.model, self.reported, proper=not self._evidence_obstacles)

    def to_pymc(self) -> Writing:
        identity = np.eye(self.target.dimension)
        return Writing(self.model, {each.name: identity[place] for each, place in self.target.places.items()})

    @property
    def likelihood_text(self) -> str:
        with quiet_libraries():
            parts = [f"{v.name} ~ {distribution_text(self.model, v)}" for v in self.model.observed_RVs]
        parts += [f"the potential {each.name}" for each in self.model.potentials]
        return "; ".join(parts) or "no observations"

    @property
    def prior_text(self) -> dict[str, str]:
        return self.priors

    @property
    def notes(self) -> tuple[Note, ...]:
        obstacles = self._evidence_obstacles
        if not obstacles:
            return self.remarks
        reasons = "; ".join(obstacles[:_MOST_OBSTACLES_SHOWN])
        if len(obstacles) > _MOST_OBSTACLES_SHOWN:
            reasons += f"; and {len(obstacles) - _MOST_OBSTACLES_SHOWN} more such"
        message = f"No evidence is given: {reasons}. The grades do not depend on it."
        return (*self.remarks, Note("no-evidence", message))

    @cached_property
    def _evidence_obstacles(self) -> list[str]:
        with quiet_libraries():
            return evidence_obstacles(self.model)
