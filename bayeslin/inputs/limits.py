"""How much input is accepted. Each limit is checked before the memory is asked for."""

import os
from contextlib import suppress
from pathlib import Path

from bayeslin.core.errors import InputError

FORMULA_LENGTH = 100_000
NESTING = 20
"""Brackets within brackets."""
OPERATIONS = 200
"""Operators and calls applied one to the result of another, within one expression."""
INTERACTION_ORDER = 8
"""Categorical factors in one term."""
COLUMNS = 20_000
LEVELS = 2_000
GROUP_COLUMNS = 20
"""The intercept and slopes of one grouping factor."""
EFFECTS = 2_000_000
"""Levels times columns, summed over the grouping factors."""
CLASSES = 100
ORDERED_LEVELS = 25
"""Of an ordered response. Each cut between two is a parameter that every row can depend on."""
TRIALS = 1e15
"""Beyond this a float cannot hold every whole number."""
EXACT_BELOW = 2.0**53
"""Two longer identifiers can be one float."""
LEAST_NOISE = 1e-100
MOST_NOISE = 1e100
DEGREE = 30
BASIS_SIZE = 2_000


def machine_memory() -> float:
    """Bytes of memory in the machine, or in the container if that has less."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            sizes.append(int(Path(file).read_text()))
    return min(sizes, default=64e9)


def check_memory(size: float, what: str, remedy: str) -> None:
    """Refuse an allocation of more than half the memory: the fit needs room too."""
    allowed = machine_memory() / 2
    if size > allowed:
        raise InputError(
            f"{what} would need about {size / 1e9:.3g} GB; the limit is half of this machine's "
            f"memory, {allowed / 1e9:.3g} GB. {remedy}"
        )


def check_group_columns(count: int, factor: str) -> None:
    if count > GROUP_COLUMNS:
        raise InputError(
            f"The group terms of {factor} have {count:,} columns; the limit is {GROUP_COLUMNS}. Use fewer "
            "slopes. For a categorical slope f of many levels, (1 | g/f) has one sd for them all."
        )


def check_effects(count: int) -> None:
    if count > EFFECTS:
        raise InputError(
            f"The group terms have at least {count:,} effects; the limit is {EFFECTS:,}. Use fewer slopes, "
            "factors or groups."
        )


def check_columns(count: float) -> None:
    if count > COLUMNS:
        raise InputError(
            f"The formula expands to more than the limit of {COLUMNS:,} design columns. "
            "Use fewer interactions, levels or basis functions."
        )
