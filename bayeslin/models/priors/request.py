"""The priors that the user wrote, read and matched to parameters. This is all that the two writings share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.naming import named_columns
from bayeslin.models.priors.text import PriorSpec, group_parameter, parse_prior
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class PriorRequest:
    """None stands for the default, which each writing works out for itself."""

    design: Design
    """The data that scale the defaults. A study keeps them while it simulates others."""
    columns: tuple[PriorSpec | None, ...]
    """For an ordered response, the intercept's is that of the cuts."""
    own: dict[str, PriorSpec | None]
    """For each unknown parameter of the likelihood."""
    groups: dict[str, PriorSpec | None]
    """For each sd and correlation of the group effects."""
    gaussian: tuple[Array, Array] | None = None
    """(m0, S0), in place of `columns`."""
    widen: float = 1.0
    """A multiple of every coefficient's scale, for seeing what the prior decides."""

    @classmethod
    def read(cls, prior: Any, design: Design, own: Sequence[str] = ()) -> "PriorRequest":
        """From text, a list of texts, {parameter: text}, and (m0, S0) or anything with `mean` and `cov`."""
        specs: dict[str | None, PriorSpec] = {}
        gaussians = []
        for item in prior_items(prior):
            if not isinstance(item, str):
                gaussians.append(_mean_and_cov(item))
                continue
            spec = parse_prior(item, own, grouped=bool(design.groups))
            if specs.setdefault(spec.parameter, spec) != spec:
                raise InputError(
                    f"Two priors cover {spec.parameter or 'every coefficient'}. Keep one of them."
                )
            if spec.scaled and "sigma" not in own:
                raise InputError(
                    f"The prior {item!r} uses sigma, but this model has no noise. Give a number."
                )
        own_specs = {name: specs.pop(name, None) for name in own}
        groups = _for_groups(specs, design)
        cuts = _for_cuts(specs) if design.kind == "ordered" else None
        if len(gaussians) > 1 or (gaussians and specs):
            raise InputError("A full N(m0, S0) covers every coefficient. Give no other prior for them.")
        named = _by_column(specs, design)
        columns = tuple(named.get(name, specs.get(None)) for name in design.names)
        if design.kind == "ordered":
            if "Intercept" in named:
                raise InputError(
                    "An ordinal model has no intercept: its cuts take that place. "
                    "Leave this prior out, or write it for the cuts, as cut(*)=…."
                )
            columns = (cuts, *columns[1:])
        return cls(design, columns, own_specs, groups, gaussians[0] if gaussians else None)


def _for_groups(specs: dict[str | None, PriorSpec], design: Design) -> dict[str, PriorSpec | None]:
    """Takes the priors of sds and correlations out of `specs`. A full name wins over sd(*) and cor(*)."""
    # One LKJ prior covers all the correlations of a set.
    covered = {name: [name] for grouping in design.groups for name in grouping.sd_names}
    for grouping in design.groups:
        for names in map(grouping.correlation_names, grouping.sets):
            covered |= dict.fromkeys(names, names)
    written = {key: specs.pop(key) for key in list(specs) if design.groups and group_parameter(key or "")}
    general = {}
    named: dict[str, PriorSpec] = {}
    for key, spec in written.items():
        matches = [name for name in covered if name == key] or [
            n for n in covered if _loose(n) == _loose(key)
        ]
        if _loose(key) in ("sd(*)", "cor(*)"):
            general[group_parameter(str(key))] = spec
        elif len(matches) != 1:
            raise InputError(
                f"A prior names {key!r}, which is not a parameter of this model. Its groups have "
                f"{', '.join(list(covered)[:12])}; sd(*) and cor(*) cover all of a kind."
            )
        elif any(str(named.setdefault(name, spec)) != str(spec) for name in covered[matches[0]]):
            raise InputError(f"Two priors cover {matches[0]}, or its correlation matrix. Keep one of them.")
    return {name: named.get(name, general.get(group_parameter(name))) for name in covered}


def _for_cuts(specs: dict[str | None, PriorSpec]) -> PriorSpec | None:
    """Takes the cuts' prior out of `specs`."""
    for key in specs:
        if _loose(key).startswith("cut[") and "|" in _loose(key):
            raise InputError(
                f"A prior names {key!r}, but the cuts share one prior, so that they can be put in order. "
                "Leave it out, or write it as cut(*)=…."
            )
    found = [specs.pop(key) for key in list(specs) if _loose(key) == "cut(*)"]
    if len(found) > 1:
        raise InputError("Two priors cover the cuts. Keep one of them.")
    return found[0] if found else None


def _loose(name: str | None) -> str:
    return "".join(str(name).lower().replace("`", "").split())


def prior_items(prior: Any) -> list[Any]:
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
