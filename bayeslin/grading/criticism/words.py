"""Numbers, names, rows and options as the warnings write them."""

import shlex
from collections.abc import Sequence

import numpy as np

from bayeslin.inputs.design import Design
from bayeslin.inputs.spelling import in_formula
from bayeslin.numerics.arrays import Array

MOST_NAMED = 5


def figure(value: float) -> str:
    """A size, to two significant digits or as a whole number."""
    return f"{value:,.0f}" if 10 <= abs(value) < 1e7 else f"{value:.2g}"


def rounded_up(value: float) -> float:
    """To one significant digit."""
    unit = 10.0 ** np.floor(np.log10(value))
    return float(f"{np.ceil(value / unit) * unit:.1g}")


def joined(items: Sequence[str]) -> str:
    shown = list(items[:MOST_NAMED])
    if len(items) > MOST_NAMED:
        shown.append(f"{len(items) - MOST_NAMED:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def prior_option(prior: str) -> str:
    return f"--prior {shlex.quote(prior)}"


def places(design: Design, rows: Array) -> str:
    """Some of the design's rows, as lines of the file if they came from one."""
    positions = design.rows[rows]
    lines = design.lines
    word, numbers = ("row", positions + 1) if lines is None else ("line", lines[positions])
    plural = "s" if len(rows) > 1 else ""
    return f"{word}{plural} {joined([str(number) for number in numbers])}"


def response_in_formula(design: Design) -> str:
    spelt = in_formula(design.response_name)
    return spelt if spelt in design.formula else design.response_name
