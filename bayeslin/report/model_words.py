"""What any page says of a model: its design, its priors and its LOO."""

from collections.abc import Mapping

import numpy as np

from bayeslin.grading.estimates import Estimates
from bayeslin.grading.loo.record import Loo
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.blocks import Folded, Part, Tabular, Text
from bayeslin.report.kit.words import count, listing, shorten

_MOST_PRIORS = 12
_OPEN_PRIORS = 4
_NAMES_ROOM = 120
"""About how many characters of names share one prior's row."""


def design_facts(design: Design, sizes: Array) -> dict[str, str]:
    facts = {"Formula": design.formula}
    if design.classes:
        total = count(sizes.sum(), "observation" if design.trials is None else "trial")
        if design.event is not None:
            event = f"{design.response_name} = {design.event}, against {design.classes[0]}"
            event = event if design.trials is None else f"what {design.response_name} counts"
            facts["Event"] = f"{event}: {count(sizes[1], 'event')} in {total}"
        else:
            classes = [f"{name} ({size:,.10g})" for name, size in zip(design.classes, sizes, strict=True)]
            facts["Levels, lowest first" if design.kind == "ordered" else "Classes"] = listing(classes, 12)
    dropped = f"{design.rows_dropped:,} more dropped" if design.rows_dropped else "none dropped"
    facts["Rows"] = f"{len(design.response):,} used, {dropped}"
    for grouping in design.groups:
        facts[f"Groups: {shorten(grouping.factor)}"] = _group_fact(grouping.index, grouping.columns)
    if design.weights is not None:
        facts["Weights"] = f"frequencies, which add up to {design.weights.sum():,.10g}"
    if (offset := design.encoder.offset) is not None:
        facts["Offset"] = f"{offset.name} is added to each row's predictor, with no coefficient"
    if design.encoder.scaling is not None:
        facts["Scale"] = (
            "Columns are standardised to mean 0 and sd 1; priors and coefficients are on that scale."
        )
    return facts


def _group_fact(index: Array, columns: tuple[str, ...]) -> str:
    sizes = np.bincount(index)
    rows = f"{count(sizes[0], 'row')} each"
    if sizes.min() < sizes.max():
        rows = f"{sizes.min():,} to {sizes.max():,} rows each (median {np.median(sizes):,g})"
    return f"{count(len(sizes), 'level')} with {rows}; each level has its own {listing(columns)}"


def prior_tables(priors: Mapping[str, str]) -> list[Part]:
    """Parameters with the same prior share a row, and a long table is folded."""
    sharing: dict[str, list[str]] = {}
    for name, text in priors.items():
        sharing.setdefault(text, []).append(name)
    rows = [[_some_of(names), text] for text, names in sharing.items()]
    return [*Tabular(["parameter", "prior"], rows, text_columns=2).cut(_MOST_PRIORS, "priors")]


def _some_of(names: list[str]) -> str:
    return listing(names, int(np.clip(_NAMES_ROOM // max(map(len, names)), 2, 12)))


def folded_priors(priors: Mapping[str, str]) -> list[Part]:
    """As `prior_tables`, but folded away unless they are few."""
    tables = prior_tables(priors)
    if len(set(priors.values())) <= _OPEN_PRIORS:
        return tables
    return [Folded(f"The priors of {count(len(priors), 'parameter')}, in the data's units", tables)]


def contrasts_note(estimates: Estimates | None) -> list[Part]:
    if estimates is None or not estimates.bayesian or not (estimates.scale and estimates.scale.by_class):
        return []
    note = (
        "The priors are on orthonormal contrasts of the classes. The prior of the difference between two "
        "classes' coefficients is √2 times as wide."
    )
    return [Text(note, "note")]


def why_no_loo(loo: Loo) -> str:
    return (
        f"not shown, as it is unreliable for {loo.unreliable_rows:,} of the {len(loo.unreliable):,} rows. "
        "The command choose refits such rows."
    )
