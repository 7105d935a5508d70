"""What no sampler can learn from its own draws: where the posterior's mass is, and how sure that is."""

from typing import Any

from bayeslin.core.errors import Note
from bayeslin.core.target import Target
from bayeslin.methods.modes.search import find_modes, separated
from bayeslin.methods.modes.shoulders import find_shoulders
from bayeslin.targets.latent import as_latent

_FEWER_SUBSETS = (
    "Use normal or Laplace priors, or heavy-tailed ones on fewer coefficients or on the data's own scale "
    "(--standardize)."
)
_ONE_MODE = (
    "If the modes are relabellings, as in a mixture, order the components; otherwise use priors that "
    "choose between them."
)
OUTLIERS = (
    "They differ in which rows they take for outliers. Check those rows, add an input that tells them "
    "apart, or use --family gaussian."
)


class Coverage:
    """The modes and shoulders of a target. Making one runs the search."""

    def __init__(self, target: Target) -> None:
        self.search = find_modes(target)
        self.modes = self.search.modes
        self.shoulders = find_shoulders(target, self.search)
        self.plain = len(self.modes) < 2 and not self.shoulders
        """Whether all the mass that was found lies around one mode."""
        self.split = any(separated(target, self.modes[0], other) for other in self.modes[1:])
        """Whether a deep valley parts the heaviest mode from another."""
        self.doubts: tuple[str, ...] = ()
        self.notes: tuple[Note, ...] = ()
        if self.search.overflowed:
            count = len(self.modes)
            self.doubts = (
                f"the posterior has more separate modes than the search could list (it found {count})",
            )
        elif not self.search.complete:
            message = f"{_why_partial(target)}. The results leave out any mode that was not found."
            self.notes = (Note("mode-search-partial", message),)

    def diagnostics(self, trusted: bool) -> dict[str, Any]:
        entries = {"modes": len(self.modes), "mode_search": "complete" if self.search.complete else "partial"}
        if not trusted and (self.split or self.search.overflowed):
            remedy = _FEWER_SUBSETS if self.search.contest else _ONE_MODE
            if as_latent(self.search.target) is not None and not self.search.target.structured:
                remedy = OUTLIERS
            entries["remedy"] = (
                f"The posterior has separate modes that neither reference can weight. {remedy}"
            )
        return entries


def _why_partial(target: Target) -> str:
    if target.structured:
        return "Heavy-tailed priors can give a mode for each subset of coefficients, too many to try here"
    if as_latent(target) is None:
        return "A PyMC model can have modes anywhere, and only climbs from draws of its prior were tried"
    return "This likelihood can give a mode for each choice of rows to ignore, too many to try here"
