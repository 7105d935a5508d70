"""The priors that the user wrote, read and matched to parameters. This is all that the two writings share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.naming import named_columns
from bayeslin.models.priors.text import PriorSpec, parse_prior
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class PriorRequest:
    """None stands for the default, which each writing works out for itself."""

    design: Design
    """The data that scale the defaults. A study keeps them while it simulates others."""
    columns: tuple[PriorSpec | None, ...]
    own: dict[str, PriorSpec | None]
    """For each unknown parameter of the likelihood."""
    gaussian: tuple[Array, Array] | None = None
    """(m0, S0), in place of `columns`."""
    widen: float = 1.0
    """A multiple of every coefficient's scale, for seeing what the prior decides."""

    @classmethod
    def read(cls, prior: Any, design: Design, own: Sequence[str] = ()) -> "PriorRequest":
        """From text, a list of texts, {parameter: text}, and (m0, S0) or anything with `mean` and `cov`."""
        specs: dict[str | None, PriorSpec] = {}
        gaussians = []
        for item in _items(prior):
            if not isinstance(item, str):
                gaussians.append(_mean_and_cov(item))
                continue
            spec = parse_prior(item, own)
            if specs.setdefault(spec.parameter, spec) != spec:
                raise InputError(
                    f"Two priors cover {spec.parameter or 'every coefficient'}. Keep one of them."
                )
            if spec.scaled and "sigma" not in own:
                raise InputError(
                    f"The prior {item!r} uses sigma, but this model has no noise. Give a number."
                )
        own_specs = {name: specs.pop(name, None) for name in own}
        if len(gaussians) > 1 or (gaussians and specs):
            raise InputError("A full N(m0, S0) covers every coefficient. Give no other prior for them.")
        named = _by_column(specs, design)
        columns = tuple(named.get(name, specs.get(None)) for name in design.names)
        return cls(design, columns, own_specs, gaussians[0] if gaussians else None)


def _items(prior: Any) -> list[Any]:
    if prior is None:
        return []
    if isinstance(prior, Mapping):
        return [f"{name}={text}" for name, text in prior.items()]
    if isinstance(prior, list | tuple):
        is_pair = len(prior) == 2 and not any(isinstance(item, str) for item in prior)
        return [prior] if is_pair else list(prior)
    return [prior]


def _mean_and_cov(item: Any) -> tuple[Array, Array]:
    try:
        mean, cov = (item.mean, item.cov) if hasattr(item, "cov") else item
        return np.atleast_1d(np.asarray(mean, float)), np.atleast_2d(np.asarray(cov, float))
    except (TypeError, ValueError):
        raise InputError("Cannot read the prior. Give text such as 'normal(0, 10)', or (m0, S0).") from None


def _by_column(specs: dict[str | None, PriorSpec], design: Design) -> dict[str, PriorSpec]:
    """The named priors, column by column. The narrowest kind of name wins."""
    found = {named_columns(key, design): spec for key, spec in specs.items() if key is not None}
    if len(found) < len(specs.keys() - {None}):
        raise InputError("Two priors name the same parameter in different spellings. Keep one of them.")
    return {
        column: found[kind, columns] for kind, columns in sorted(found, reverse=True) for column in columns
    }
