"""What people report beside the parameters: expressions of them, and columns' effects on the response."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.few_draws import population_posterior
from bayeslin.grading.quantities import samples
from bayeslin.grading.quantities.effects import effects_of
from bayeslin.grading.quantities.expressions import read_quantities
from bayeslin.grading.quantities.quantity import Definition, Quantity, Sample
from bayeslin.grading.quantities.summaries import QuantitySummary, summarise_values
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables.table import Table
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array

MOST_QUANTITIES = 200


@dataclass(frozen=True, eq=False)
class Quantities:
    """Those that were asked for, checked against one model."""

    model: Model
    parts: tuple[Quantity, ...]

    @classmethod
    def of(
        cls, model: Model, texts: Sequence[str], columns: Sequence[str], table: Table | None
    ) -> "Quantities | None":
        """From NAME=EXPR texts, and the columns of the model's table whose effects are wanted."""
        if not texts and not columns:
            return None
        found = cls(model, (*read_quantities(texts, model), *effects_of(columns, model, table)))
        if len(found.names) > MOST_QUANTITIES:
            raise InputError(
                f"That makes {len(found.names):,} quantities, and the limit is {MOST_QUANTITIES}. "
                "Ask for fewer."
            )
        if repeated := [name for name in found.names if found.names.count(name) > 1]:
            raise InputError(f"Two quantities are called {quote(repeated[0])}. Give each its own name.")
        return found

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        return tuple(definition for part in self.parts for definition in part.definitions)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(definition.name for definition in self.definitions)

    def of_fit(self, fit: Fit, settings: Settings) -> QuantitySummary:
        posterior, parameters = population_posterior(fit), self.model.target.parameters
        drawn = cache(lambda: samples.of_posterior(posterior, parameters, settings.rng("quantities")))
        return self._summarise(
            lambda part: samples.along(part.direction, posterior, parameters) or drawn(), settings
        )

    def check_draws(self, label: str, draws: Array) -> None:
        """Refuse another tool's (chains, draws, parameters) if the effects cannot be had from them."""
        sample = samples.of_values(draws, self.model.target.parameters)
        if sample.points is None and any(part.needs_points for part in self.parts):
            raise InputError(
                f"--effect cannot be worked out for the approximation {label!r}: its draws cannot be taken "
                "back to the model's coordinates. That is so of every ordinal or generative model, and "
                "wherever an sd is not positive. Leave out --effect, or use --quantity."
            )

    def of_draws(self, draws: Array, settings: Settings) -> QuantitySummary:
        sample = samples.of_values(draws, self.model.target.parameters)
        return self._summarise(lambda part: sample, settings)

    @np.errstate(all="ignore")
    def _summarise(self, sample_for: Callable[[Quantity], Sample], settings: Settings) -> QuantitySummary:
        found = []
        for part in self.parts:
            sample = sample_for(part)
            for definition, values in zip(part.definitions, part.evaluate(sample), strict=True):
                found.append(summarise_values(definition, values, sample, settings.levels))
        return QuantitySummary.of(found)
