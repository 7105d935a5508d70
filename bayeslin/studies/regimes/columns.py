"""What the built-in map says of the columns: their number, and their correlation.

Each claim is made only if the map's own numbers bear it out. Call `columns_sections` inside `drawing()`.
"""

import numpy as np

from bayeslin.methods.table import METHODS
from bayeslin.report.kit.blocks import Figure, Key, Section
from bayeslin.report.kit.drawing import panel
from bayeslin.report.kit.styles import SERIES, style_of
from bayeslin.studies.regimes.figure import draw_errors, draw_needs
from bayeslin.studies.regimes.record import Regimes, rounded_up
from bayeslin.studies.scenarios import MOST_COLUMNS

_EXAMPLE_COLUMNS = 10


def on_independence(found: Regimes) -> str:
    text = "The simulated columns are independent, except in the lines that give a correlation."
    correlated = found.varying("correlation")[1]
    for name in found.cells:
        before, after = (found.rows_needed(name, line) for line in (found.usual, correlated))
        if METHODS[name].rests_on == "independence" and after > before:
            text += (
                f" That flatters {name}, which ignores correlations: it takes "
                f"{found.amount(name, found.usual)} rows with independent columns, and "
                f"{found.amount(name, correlated)} with {found.name(correlated)}."
            )
    return text


def columns_sections(found: Regimes) -> list[Section]:
    if not found.varying("columns"):
        return []
    caption = (
        "The first table's rows needed, for independent columns and balanced classes. A hollow mark is only "
        "a bound: at the top the method was not good at the most rows tried, and at the bottom it was good "
        "at the fewest."
    )
    picture = panel(draw_needs(found), "The rows that each method needs, against the number of columns.")
    legend = [Key(name, style_of(name)) for name in found.cells]
    curve = Figure("Rows needed against columns", caption, [picture], legend)
    reading = f"{_example(found)} {_on_equal_slopes(found)}".strip()
    return [Section("Rows against columns", [reading, curve]), *_fewer_rows_with_more_columns(found)]


def _example(found: Regimes) -> str:
    """The curve, read between two of its marks."""
    lines = found.varying("columns")
    columns = [found.scenarios[line].value for line in lines]
    after = int(np.searchsorted(columns, _EXAMPLE_COLUMNS))
    between = slice(after - 1, after + 1)
    needs = [found.rows_needed(found.subject, line) for line in lines[between]]
    if not all(found.rows[0] < rows < np.inf for rows in needs):
        return ""
    rows = np.exp(np.interp(np.log(_EXAMPLE_COLUMNS), np.log(columns[between]), np.log(needs)))
    return (
        f"The curve can be read between its marks: with {_EXAMPLE_COLUMNS} columns, "
        f"{METHODS[found.subject].title} needs about {rounded_up(round(rows)):,} rows."
    )


def _on_equal_slopes(found: Regimes) -> str:
    method, most = found.subject, found.varying("columns")[-1]
    (one_matters,) = found.varying("columns_that_matter")
    text = "Every column has the same slope here."
    if found.rows_needed(method, one_matters) > found.rows_needed(method, most):
        text += (
            f" That is kind to {METHODS[method].title}: with {found.name(most)} it takes "
            f"{found.amount(method, most)} rows, but {found.amount(method, one_matters)} if one of them has "
            "the whole signal."
        )
    return text


def _fewer_rows_with_more_columns(found: Regimes) -> list[Section]:
    """About the first method whose error rises and falls, and stays good throughout, with most columns."""
    *fewer, most = found.varying("columns")
    for name in found.cells:
        errors = found.errors(name, most)
        always_good = found.good_from(name, most) == found.rows[0]
        hump = max(errors) > max(errors[0], errors[-1])
        harder = [line for line in fewer if any(error > 1 for error in found.errors(name, line))]
        if always_good and hump and harder:
            return [_hump_section(found, name, harder[-1], most)]
    return []


def _hump_section(found: Regimes, method: str, fewer: int, most: int) -> Section:
    fewest = found.varying("columns")[0]
    lines = list(dict.fromkeys([fewest, fewer, most]))
    errors = {line: np.array(found.errors(method, line)) for line in lines}
    label = {line: found.scenarios[line].text for line in lines}
    reason = (
        f"{method} is good at every size with {label[most]}, yet takes {found.amount(method, fewer)} rows "
        f"with {label[fewer]}. That is because its error is a hump. With few rows for each column, the "
        "posterior is still mostly the prior, which is normal. With many it is nearly normal again, and in "
        "between it is skewed. With many columns the prior gives way later, and the hump is lower: its top "
        f"is {np.nanmax(errors[fewer]):.2f} times the limit of good with {label[fewer]}, and "
        f"{errors[most].max():.2f} with {MOST_COLUMNS}. Once the top is under the limit, the rows needed "
        "drop to the fewest tried."
    )
    caution = (
        f"With {found.rows[0]:,} rows it is then a good approximation of a posterior that has learnt little."
    )
    if (worse := np.flatnonzero(errors[most] > errors[fewest])).size:
        at = worse[0]
        caution += (
            f" More columns do not make it more accurate at every size: at {found.rows[at]:,} rows its "
            f"error is {errors[fewest][at]:.2f} with {label[fewest]}, and "
            f"{errors[most][at]:.2f} with {MOST_COLUMNS}."
        )
    styles = dict(zip(lines, SERIES, strict=False))
    curves = [(styles[line], found.errors(method, line)) for line in lines]
    figure = Figure(
        f"The error of {method}, by the number of columns",
        "The largest of its three errors, as a multiple of what good allows: in the tinted strip it is good.",
        [panel(draw_errors(found, curves), f"The error of {method} against the rows, by columns.")],
        [Key(label[line], styles[line]) for line in lines],
    )
    return Section(f"Why {method} needs fewer rows with more columns", [reason, caution, figure])
