"""A quantity's four numbers, without those that do not exist or that a few draws would decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.core.summary import Levels, Summary
from bayeslin.grading.few_draws import allow_for_repeats
from bayeslin.grading.quantities.quantity import Definition, Sample, Values
from bayeslin.inputs.spelling import quote
from bayeslin.numerics.arrays import Array

NEGLIGIBLE = 5e-6
"""Less mass than one equally weighted draw has. Importance sampling puts such points far in the tails."""
_MOST_UNDEFINED = 1e-3
"""Leaving out so much mass hardly moves a quantile or a probability."""
_FAR = 1e-3
_FAR_SHARE_OF_DEVIATION = 0.1
_FAR_SHARE_OF_VARIANCE = 0.25
"""What the farthest `_FAR` of the mass may carry. Under a normal it carries 0.004 and 0.013."""
_FEW_VALUES = 10
"""A quantity with so few values, as 100 * (x > 0) has, has rare ones and no tail."""
_INSTEAD = "Report its interval, or the probability of a comparison."


@dataclass(frozen=True)
class Fault:
    """Why some of a quantity's numbers are missing."""

    code: Literal["quantity-undefined", "quantity-heavy-tails"]
    clause: str
    """It follows the quantity's name."""


@dataclass(frozen=True, eq=False)
class QuantitySummary(Summary):
    definitions: tuple[Definition, ...] = field(kw_only=True)
    faults: tuple[Fault | None, ...] = field(kw_only=True)

    @classmethod
    def of(cls, parts: Sequence["QuantitySummary"]) -> "QuantitySummary":
        return cls(
            **vars(Summary.joined(list(parts))),
            definitions=tuple(each for part in parts for each in part.definitions),
            faults=tuple(each for part in parts for each in part.faults),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.definitions)

    @property
    def notes(self) -> tuple[Note, ...]:
        return notes_of({"": self})


def summarise_values(
    definition: Definition, values: Values, sample: Sample, levels: Levels
) -> QuantitySummary:
    draws = np.broadcast_to(values.draws, sample.weights.shape).astype(float)
    defined = np.isfinite(draws)
    lost = float(sample.weights @ ~defined)
    if lost > _MOST_UNDEFINED:
        summary = Summary.exact(*np.full((2 + len(levels), 1), np.nan))
        return QuantitySummary(
            **vars(summary), definitions=(definition,), faults=(_undefined(lost, "summary"),)
        )
    median = np.quantile(draws[defined], 0.5, weights=sample.weights[defined], method="inverted_cdf")
    draws[~defined] = median
    summary = _summary(draws, sample, levels)
    if definition.kind == "probability":
        summary = _of_indicator(summary, levels)
        fault = _undefined(lost, "exact probability") if lost > NEGLIGIBLE else None
    else:
        tail, fault = _tail(values, np.abs(draws - median), sample.weights, lost)
        summary = summary.within(tail)
    return QuantitySummary(**vars(summary), definitions=(definition,), faults=(fault,))


def notes_of(summaries: Mapping[str, QuantitySummary]) -> tuple[Note, ...]:
    """One for each quantity and kind of fault, in the words of the first of these fits that has it."""
    faults: dict[tuple[str, str], dict[str, Fault]] = {}
    for label, summary in summaries.items():
        for name, fault in zip(summary.names, summary.faults, strict=True):
            if fault:
                faults.setdefault((name, fault.code), {})[label] = fault
    notes = []
    for (name, code), by_fit in faults.items():
        opening = "The" if len(by_fit) == len(summaries) else f"Under {', '.join(by_fit)}, the"
        notes.append(Note(code, f"{opening} quantity {quote(name)} {next(iter(by_fit.values())).clause}"))
    return tuple(notes)


def _summary(draws: Array, sample: Sample, levels: Levels) -> Summary:
    if not np.ptp(draws):
        return Summary.exact(draws[:1], np.zeros(1), *[draws[:1]] * len(levels))
    if not sample.chains:
        return Summary.of_draws(draws[:, None], sample.weights, levels)
    summary = Summary.of_chains(draws.reshape(sample.chains, -1, 1), levels)
    return allow_for_repeats(summary, draws[:, None], sample.marks)


def _of_indicator(summary: Summary, levels: Levels) -> Summary:
    """Its sd and quantiles follow from the probability."""
    chance = np.clip(summary.mean, 0, 1)
    found = Summary.exact(chance, np.sqrt(chance * (1 - chance)), *(chance > 1 - level for level in levels))
    found.errors[0] = summary.errors[0]
    return found


def _tail(values: Values, distances: Array, weights: Array, lost: float) -> tuple[float, Fault | None]:
    """The order below which moments are given, and why if that leaves any out."""
    if lost > NEGLIGIBLE:
        return 0, _undefined(lost, "mean or sd")
    if values.has_pole:
        return 0, _heavy("has no mean or sd: it divides by a number that may be on either side of zero")
    if values.tail <= 1:
        return 0, _heavy("has no mean or sd: a parameter in it has too heavy a tail")
    if len(np.unique(distances)) <= _FEW_VALUES:
        return np.inf, None
    order = np.argsort(-distances)
    distances = distances[order] / (distances.max() or 1)
    weights = weights[order]
    # The part of each draw's weight that lies within the farthest mass.
    far = np.diff(np.minimum(np.cumsum(weights), _FAR), prepend=0)
    if far @ distances > _FAR_SHARE_OF_DEVIATION * (weights @ distances):
        return 0, _heavy("has so heavy a tail that a few draws would decide its mean and sd, if it has them")
    if values.tail <= 2:
        return 2, _heavy("has no sd: a parameter in it has too heavy a tail")
    if far @ distances**2 > _FAR_SHARE_OF_VARIANCE * (weights @ distances**2):
        return 2, _heavy("has so heavy a tail that a few draws would decide its sd, if it has one")
    return np.inf, None


def _heavy(cause: str) -> Fault:
    return Fault("quantity-heavy-tails", f"{cause}. {_INSTEAD}")


def _undefined(mass: float, missing: str) -> Fault:
    return Fault(
        "quantity-undefined",
        f"is undefined or infinite in {100 * mass:.3g}% of the posterior, as the logarithm of a negative "
        f"number is, so it has no {missing}. Write it so that it is defined whatever the parameters.",
    )
