"""What is found for each model by itself, and for the models together. Models are numbered from 0."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeslin.choice.ranking import Evidence, Ranking, Score
from bayeslin.choice.rows import Blocks
from bayeslin.core.errors import Note
from bayeslin.core.fit import Fit
from bayeslin.core.summary import Summary
from bayeslin.methods.table import METHODS, Method
from bayeslin.numerics.arrays import Array

FACTOR = 4.0
"""By which the coefficients' prior scales are divided and multiplied, to see if the choice changes."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's posterior under its reference."""

    method: str
    fit: Fit
    summary: Summary
    doubts: tuple[str, ...]
    """Why it is not trusted, each a clause."""
    remedy: str | None = None
    """What to do if its modes make it untrusted."""

    @property
    def traits(self) -> Method:
        return METHODS[self.method]

    @property
    def phrase(self) -> str:
        return "the exact posterior" if self.traits.exact else self.traits.phrase


@dataclass(frozen=True, eq=False)
class Assessment:
    """One model's numbers. A worker makes it, without seeing the other models."""

    reference: Answer | None = None
    score: Score = Score()
    """Under the reference. It is empty unless that is trusted."""
    methods: dict[str, Score] = field(default_factory=dict)
    verdicts: Mapping[str, str] = field(default_factory=dict)
    """Of each method's posterior."""
    declined: dict[str, str] = field(default_factory=dict)
    widths: dict[float, Evidence] = field(default_factory=dict)
    """By the multiple of the coefficients' prior scales, where it could be trusted."""
    coefficients: dict[str, int] = field(default_factory=dict)
    """The place of each among the parameters."""
    names: tuple[str, ...] = ()
    """Of the parameters."""
    hyperparameters: tuple[str, ...] = ()
    """Those whose priors are the same at every width."""
    asked: dict[str, Any] = field(default_factory=dict)
    """The quantities and the interval's level, as a fit's JSON has them."""
    proper: bool = True
    grouped: bool = False
    notes: tuple[Note, ...] = ()
    error: str = ""
    """Why it failed, if it did."""

    @property
    def status(self) -> str:
        if self.reference is None:
            return "failed"
        return "untrusted" if self.reference.doubts else "done"


@dataclass(frozen=True, eq=False)
class Contender:
    number: int
    formula: str
    family: str | None
    label: str
    """Its formula, and its family or prior where those tell it from another."""
    priors: dict[str, str]
    not_given: Mapping[str, str]
    """Why it lacks a quantity or an effect that was asked for."""
    found: Assessment
    notes: tuple[Note, ...]
    """Its own warnings, without those that all the models share."""


@dataclass(frozen=True, eq=False)
class Choice:
    models: list[Contender]
    ranking: Ranking
    """Under each model's reference."""
    by_method: dict[str, Ranking]
    by_width: dict[float, Ranking]
    """Of the evidence alone."""
    data: dict[str, Any]
    """The rows, the event and the classes, under the names that a comparison's JSON gives them."""
    blocks: Blocks | None
    seed: int
    shared_notes: tuple[Note, ...]
    command: str = ""
    """The command or call that reproduces it."""
    versions: dict[str, str] = field(default_factory=dict)

    def probability_at(self, width: float) -> Array:
        """Under another prior. NaN unless every ranked model has an evidence there."""
        ranking = self.by_width[width]
        if set(ranking.by_evidence) == set(self.ranking.by_evidence):
            return ranking.probability
        return np.full(len(self.models), np.nan)

    @property
    def criterion(self) -> str:
        """The name of the cross-validation."""
        return "LOO" if self.blocks is None else "LOO by group"
