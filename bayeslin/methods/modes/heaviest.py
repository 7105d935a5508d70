"""For the methods that describe one mode: which it is, and a warning if there are others."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable, Note
from bayeslin.core.fit import Fit
from bayeslin.methods.modes.search import ModeSearch, find_modes
from bayeslin.targets.latent import LatentTarget

_WORTH_A_WARNING = 0.01
"""A mode's share of the mass, or of some variance."""


def multimodal_notes(search: ModeSearch) -> tuple[Note, ...]:
    count = int((search.influence > _WORTH_A_WARNING).sum())
    if count < 2:
        return ()
    message = (
        f"The posterior has at least {count} modes. One Gaussian can describe only one of them. "
        "The method `importance` weights them by their mass."
    )
    return (Note("multimodal", message),)


def from_heaviest_mode(name: str, method: Callable[[LatentTarget], Fit], target: LatentTarget) -> Fit:
    """Under a likelihood that is not log-concave, where a method starts decides which mode it describes.

    The fit is made once, and shared under `name`.
    """
    if target.structured or not (search := find_modes(target)).modes:
        return target.shared.get(name, lambda: method(target))
    return target.shared.get(name, lambda: _from_first(method, target, search))


def _from_first(method: Callable[[LatentTarget], Fit], target: LatentTarget, search: ModeSearch) -> Fit:
    origin, hyper = np.split(search.modes[0].mean, [target.latent_size])
    notes = multimodal_notes(search)
    try:
        fit = method(replace(target, origin=origin, guesses=(hyper,)))
    except ComputationError:
        if not notes:
            raise
        raise NotApplicable(
            "the posterior has modes that take different rows for outliers, and no one Gaussian settles "
            "among them; importance weights them by their mass"
        ) from None
    return replace(fit, notes=fit.notes + notes)
