"""One list of quantities and effects for several models, which need not all have what they name."""

from collections.abc import Sequence
from dataclasses import replace

from bayeslin.choice.candidates import Candidate
from bayeslin.core.errors import InputError
from bayeslin.grading.quantities import Quantities
from bayeslin.inputs.tables.table import Table


def with_quantities(
    candidates: Sequence[Candidate], texts: Sequence[str], columns: Sequence[str], table: Table
) -> list[Candidate]:
    """Each model gets those that it can give. One that no model can give is refused."""
    found = [_with_own(candidate, texts, columns, table) for candidate in candidates]
    built = [candidate for candidate in found if candidate.model]
    for asked, reason in built[0].not_given.items() if built else ():
        if all(asked in candidate.not_given for candidate in built):
            raise InputError(f"No model can give {asked}. For {built[0].formula}: {reason}")
    return found


def _with_own(candidate: Candidate, texts: Sequence[str], columns: Sequence[str], table: Table) -> Candidate:
    if candidate.model is None:
        return candidate
    kept: dict[str, list[str]] = {"--quantity": [], "--effect": []}
    not_given = {}
    quantities = None
    for option, wanted in zip(kept, (texts, columns), strict=True):
        for text in wanted:
            kept[option].append(text)
            try:
                quantities = Quantities.of(candidate.model, kept["--quantity"], kept["--effect"], table)
            except InputError as reason:
                not_given[f"{option} {kept[option].pop()}"] = str(reason)
    return replace(candidate, quantities=quantities, not_given=not_given)
