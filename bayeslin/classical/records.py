"""What a classical estimator is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayeslin.classical.checks import require_moderate
from bayeslin.core.errors import ComputationError, InputError, Note
from bayeslin.core.fit import silent
from bayeslin.core.predictions import Rule
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.numerics.arrays import Array

Responses = tuple[tuple[ResponseKind, ...], tuple[str, ...]]
KernelFunction = Callable[[Array, Array], Array]
"""Takes (m, d) and (k, d) rows and returns their (m, k) kernel values."""


@dataclass(frozen=True, eq=False)
class Options:
    """The user's choices. Each estimator checks the values of those that it uses."""

    family: str | None = None
    penalty: float | Literal["cv"] | None = None
    bound: float | None = None
    penalize_intercept: bool = False
    kernel: str | KernelFunction | None = None
    degree: int | None = None
    gamma: float | None = None
    cost: float | None = None
    noise_sd: float | None = None
    noise_cov: Array | None = None
    """(n, n), symmetric positive definite, for the rows used."""
    nodes: int | None = None
    seed: int | None = None
    progress: Callable[[str], None] = silent


@dataclass(frozen=True, eq=False)
class Estimate:
    names: tuple[str, ...]
    estimate: Array
    """NaN only for the correlation of an effect that does not vary. Infinite only for a likelihood's own
    parameter, with no standard error."""
    se: Array
    """NaN where there is no standard error."""
    details: dict[str, Any]
    """The method's other results, ready for JSON: None stands for a number that does not exist."""
    rule: Rule
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Estimator:
    name: str
    title: str
    run: Callable[[Design, Options], Estimate]
    kinds: tuple[ResponseKind, ...]
    """The responses that it takes. Any other is read as the first."""
    families: tuple[str, ...]
    """The families that it takes; the first that suits the response is its default."""
    options: tuple[str, ...] = ()
    """The fields of `Options` that it uses. `family`, `seed` and `progress` may be given to any estimator."""
    full_rank: bool = True
    """Whether it needs independent columns."""
    takes_groups: bool = False

    def fit(self, design: Design, options: Options) -> Estimate:
        """`run`, with an error in place of NumPy's warnings where the numbers leave the range of a float."""
        if design.groups and not self.takes_groups:
            raise InputError(f"{self.name} does not fit group terms. Leave them out, or change the method.")
        if design.noise_sd is not None and not design.groups:
            raise InputError(
                f"{self.name} takes one --noise-sd for all rows. Give a number, or change the method."
            )
        require_moderate(design)
        with np.errstate(all="ignore"):
            found = self.run(design, options)
        # With a warning, an estimate on a boundary may be infinite or undefined. No coefficient is one.
        on_boundary = np.isnan(found.se) & np.isin(found.names, design.names, invert=True)
        defined = found.estimate[~on_boundary] if found.notes else found.estimate
        if not np.isfinite(defined).all() or np.isinf(found.se).any():
            raise ComputationError(f"{self.name} overflowed. Rescale the response or the extreme columns.")
        return found
