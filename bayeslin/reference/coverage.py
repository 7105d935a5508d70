"""A check that no sampler can make on itself: did it visit every mode that an optimiser found?"""

import numpy as np
from scipy.special import softmax

from bayeslin.core.draws import Draws
from bayeslin.core.errors import BayeslinError
from bayeslin.core.target import Target
from bayeslin.methods.laplace import Mode, modes


def rival_modes(target: Target) -> list[Mode]:
    """The modes, if there are several."""
    try:
        found = [mode for mode, _ in modes(target)] if len(target.starts()) > 1 else []
    except (BayeslinError, ArithmeticError):
        return []
    return found if len(found) > 1 else []


def missed_modes(found: list[Mode], draws: Draws) -> tuple[str, ...]:
    if not found:
        return ()
    expected = softmax([mode.log_evidence for mode in found])
    nearest = np.argmax([mode.log_evidence + mode.log_density(draws.points) for mode in found], axis=0)
    visited = np.bincount(nearest, draws.weights, len(found))
    return ("it missed one of the posterior's modes",) if (visited < expected / 20).any() else ()
