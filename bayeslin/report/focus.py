"""Which methods and parameters the figures show. The tables show all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.numerics.arrays import Array
from bayeslin.report.advice import reference_name
from bayeslin.report.kit.blocks import Key
from bayeslin.report.kit.styles import REFERENCE, Style, style_of
from bayeslin.report.kit.words import shorten

_METHODS, _PARAMETERS = 4, 6


@dataclass(frozen=True, eq=False)
class Focus:
    comparison: Comparison

    @cached_property
    def methods(self) -> list[Graded]:
        """The recommended one, the user's own, Laplace, those run on request, then the cheapest that fail."""
        comparison, varies = self.comparison, self.comparison.reference.summary.spread > 0
        # A point estimate passed off as draws has no density to draw.
        methods = {name: m for name, m in comparison.methods.items() if (m.summary.spread > 0)[varies].all()}
        outside = [name for name, method in methods.items() if method.fit is None][:3]
        asked = ["advi", "mean-field"] * ("advi" in methods) + ["pathfinder"]
        failing = [name for name, method in methods.items() if method.grade.verdict != "good"]
        wanted = dict.fromkeys([comparison.recommended, *outside, "laplace", *asked, *failing, *methods])
        chosen = [name for name in wanted if name in methods][: _METHODS + bool(outside or "advi" in methods)]
        return [method for name, method in methods.items() if name in chosen]

    @property
    def entries(self) -> list[Entry]:
        """A reference that is not trusted is not drawn, as the eye would grade by it."""
        return [*[self.comparison.reference] * self.comparison.trusted, *self.methods]

    @cached_property
    def order(self) -> Array:
        """Every parameter, worst first; with no grades, in the model's order."""
        severity = np.max(
            [m.grade.severity for m in self.methods] or np.zeros((1, len(self.comparison.names))), 0
        )
        return np.argsort(-severity, kind="stable")

    @cached_property
    def parameters(self) -> list[int]:
        """The worst few that vary, among them the worst of each method that fails."""
        named = [m.grade.severity.argmax() for m in self.methods if m.grade.verdict in ("fair", "poor")]
        varying = np.all([entry.summary.spread > 0 for entry in self.entries], axis=0) & np.ones(
            len(self.order), bool
        )
        chosen = [at for at in dict.fromkeys([*named, *self.order]) if varying[at]][:_PARAMETERS]
        return [int(at) for at in self.order if at in chosen]

    @property
    def reference(self) -> str:
        return reference_name(self.comparison)

    def style(self, entry: Entry) -> Style:
        if entry is self.comparison.reference:
            return REFERENCE
        outside = [method for method in self.comparison.methods.values() if method.fit is None]
        return style_of("", outside.index(entry)) if entry in outside else style_of(entry.name)

    def key(self, entry: Entry) -> Key:
        label = f"{entry.name} (reference)" if entry is self.comparison.reference else shorten(entry.name)
        return Key(label, self.style(entry))
