"""What no sampler can learn from its own draws: where the posterior's mass is, and how sure that is."""

from dataclasses import dataclass
from typing import Any

from bayeslin.core.errors import Note
from bayeslin.core.target import Target
from bayeslin.methods.modes.peaks import Mode
from bayeslin.methods.modes.search import Modes, find_modes, separated
from bayeslin.methods.modes.shoulders import find_shoulders
from bayeslin.posteriors.gaussian import Gaussian

_FEWER_SUBSETS = (
    "Use normal or Laplace priors, or heavy-tailed ones on fewer coefficients or on the data's own scale "
    "(--standardize)."
)
_ONE_MODE = (
    "If the modes are relabellings, as in a mixture, order the components; otherwise use priors that "
    "choose between them."
)


@dataclass(frozen=True, eq=False)
class Survey:
    found: Modes
    shoulders: list[Gaussian]
    structured: bool
    split: bool
    """Whether a deep valley parts the heaviest mode from another."""

    @property
    def modes(self) -> list[Mode]:
        return self.found.modes

    @property
    def plain(self) -> bool:
        """Whether all the mass that was found lies around one mode."""
        return len(self.modes) < 2 and not self.shoulders

    @property
    def doubts(self) -> tuple[str, ...]:
        if not self.found.overflowed:
            return ()
        return (
            f"the posterior has more separate modes than the search could list (it found {len(self.modes)})",
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        if self.found.complete or self.found.overflowed:
            return ()
        if self.structured:
            why = "Heavy-tailed priors can give a mode for each subset of coefficients, too many to try here"
        else:
            why = "A PyMC model can have modes anywhere, and only climbs from draws of its prior were tried"
        return (Note("mode-search-partial", f"{why}. The results leave out any mode that was not found."),)

    def diagnostics(self, trusted: bool) -> dict[str, Any]:
        entries = {"modes": len(self.modes), "mode_search": "complete" if self.found.complete else "partial"}
        if not trusted and (self.split or self.found.overflowed):
            remedy = _FEWER_SUBSETS if self.found.contest else _ONE_MODE
            entries["remedy"] = (
                f"The posterior has separate modes that neither reference can weight. {remedy}"
            )
        return entries


def survey(target: Target) -> Survey:
    found = find_modes(target)
    split = any(separated(target, found.modes[0], other) for other in found.modes[1:])
    return Survey(found, find_shoulders(target, found), target.structured, split)
