"""Columns that would be fitted without complaint, but not as the user meant."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design.blocks import code_terms, count_columns
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.formula.arguments import function_name
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, is_logical, source
from bayeslin.inputs.spelling import fold, in_formula, listing, number_label, quote
from bayeslin.inputs.tables import cells
from bayeslin.numerics.arrays import Array

_WHOLE_TO_WITHIN = 1e-9
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|(row|obs|case|record|serial)[\W_]?(names?|no|nr|num|number)|rowid)|.*[a-z](Id|ID)"
)
_COUNTER = re.compile(
    r"index|idx|row|obs|no\.?|nr\.?|#|case|record|subject|patient|participant|\.\.\.1", re.I
)


def refuse_unmeant(factors: Sequence[Factor], swept: frozenset[str], scope: Scope) -> None:
    """Refuse identifiers, dates, and numbers with units, unless C() asks for their dummies."""
    found = {}
    for factor in factors:
        name = factor.expression.column
        if not name:
            continue
        if factor.levels is not None and (reason := _text_fault(name, factor.levels, scope, name in swept)):
            found[name] = reason
        elif factor.levels is None and name in swept and _is_row_number(name, scope):
            found[name] = "looks like an identifier"
    if not found:
        return
    reasons = "; ".join(f"{quote(name)} {reason}" for name, reason in list(found.items())[:8])
    first = in_formula(next(iter(found)))
    without = " - ".join([".", *(in_formula(name) for name in list(found)[:8] if name in swept)])
    remedy = (
        f"Leave it out by writing {without} on the right of the ~"
        if without != "."
        else "Leave it out, or turn it into plain numbers"
    )
    categorical = any(f.levels for f in factors if f.expression.column == next(iter(found)))
    keep = (
        f"to have a dummy for each value, write C({first}) instead, or (1 | {first}) for group effects"
        if categorical
        else f"to keep it, write . + {first}"
    )
    raise InputError(f"The column {reasons}. {remedy}; {keep}.")


def _text_fault(name: str, levels: Sequence[str], scope: Scope, swept: bool) -> str | None:
    count, rows = len(levels), len(scope.rows)
    observations = rows if scope.counts is None else max(rows, scope.counts.sum())
    sparse = count > 12 or (count > 2 and 2 * count > observations)
    example = f"(such as {quote(levels[0])})"
    if (swept or sparse) and count > 1 and 2 * sum(map(cells.is_date, levels[:50])) > len(levels[:50]):
        return f"holds dates or times {example}, which would become {count:,} categories"
    if sparse and all(map(cells.has_unit, levels[:50])):
        return f"holds numbers with a unit or other text {example}, which would become {count:,} categories"
    unique = count == rows and (count > 3 if swept else count > 7 and observations == rows)
    many = (count > 20 and 2 * count > rows) or count > 100 or (count > 10 and _IDENTIFIER.fullmatch(name))
    if unique or (swept and many):
        return f"looks like an identifier: it has {count:,} different values {example} in {rows:,} rows"
    return None


def _is_row_number(name: str, scope: Scope) -> bool:
    if not (_IDENTIFIER.fullmatch(name) or _COUNTER.fullmatch(name)):
        return False
    values = scope.table.column(name).numbers()[scope.selection]
    distinct = np.unique(values)
    if len(values) < 4 or (distinct != np.round(distinct)).any():
        return False
    if _COUNTER.fullmatch(name):
        return len(distinct) == len(values) and bool(np.median(np.diff(distinct)) == 1)
    return len(distinct) > 10 or len(distinct) == len(values)


def similar_levels(name: str, levels: Sequence[str]) -> Iterator[Note]:
    alike = defaultdict(list)
    for level in levels:
        alike[fold(level).rstrip(".")].append(level)
    if groups := [listing(group) for group in alike.values() if len(group) > 1]:
        yield Note(
            "similar-levels",
            f"Levels of {quote(name)} differ only in case, spacing or a full stop, and are fitted as "
            f"different: {'; '.join(groups[:5])}. If they are the same, spell them alike.",
        )


def level_notes(factors: Sequence[Factor]) -> Iterator[Note]:
    for factor in factors:
        name = quote(factor.expression.name)
        yield from similar_levels(factor.expression.name, factor.levels or ())
        if factor.levels and len(factor.levels) == 1:
            yield Note(
                "one-level", f"{name} is {quote(factor.levels[0])} in every row used, so it explains nothing."
            )


def fractional(weights: Array) -> Array:
    return np.abs(weights - np.round(weights)) > _WHOLE_TO_WITHIN * weights


def weight_notes(expression: Expression, weights: Array, scope: Scope) -> Iterator[Note]:
    if (found := fractional(weights)).any():
        row = int(found.argmax())
        yield Note(
            "fractional-weights",
            f"The weight {quote(expression.name)} is not always a whole number: it is "
            f"{number_label(weights[row])} at {scope.place(row)}. Weights count as frequencies, so their sum "
            "acts as the number of observations. If they are survey or precision weights, the sds and "
            "intervals are wrong.",
        )


def true_false_notes(terms: Sequence[tuple[Factor, ...]], columns: int, scope: Scope) -> Iterator[Note]:
    """True and false are 1 and 0, so false never gets the column of its own that a level would."""
    if () in terms and max(map(len, terms)) < 2:
        return
    factors = dict.fromkeys(factor for term in terms for factor in term)
    as_levels = {f: replace(f, levels=("False", "True")) for f in factors if _is_true_false(f, scope)}
    try:
        blocks = code_terms(tuple(as_levels.get(f, f) for f in term) for term in terms)
    except InputError:  # As categories they would pass a limit, so there is no such model to point to.
        return
    if (wider := count_columns(blocks)) > columns:
        whole = {factor for block in blocks for factor, reduced in block if not reduced}
        unreduced = [factor for factor in as_levels if as_levels[factor] in whole]
        flags = [factor.expression for factor in unreduced or as_levels]
        first = source(flags[0].tree)
        has = "1 column" if columns == 1 else f"{columns:,} columns"
        yield Note(
            "true-false-as-number",
            f"True and false in {listing(flag.name for flag in flags)} count as 1 and 0, so this model has "
            f"{has} where yes and no, or R, would give {wider:,}: the rows that are false get "
            f"no coefficient of their own. For the larger model, write C({first}).",
        )


def _is_true_false(factor: Factor, scope: Scope) -> bool:
    expression = factor.expression
    if factor.levels is not None:
        return False
    if expression.column:
        return scope.table.column(expression.column).is_true_false
    tree = expression.arguments[0].tree if function_name(expression.tree) == "I" else expression.tree
    return is_logical(tree) or isinstance(tree, ast.Compare)


def check_names(names: Sequence[str], factors: Sequence[Factor]) -> None:
    """Priors and results find a parameter by its name, so each must have its own."""
    if any(factor.expression.column == "Intercept" and factor.levels is None for factor in factors):
        raise InputError(
            "The data have a column named 'Intercept', which is the name of the model's own constant. "
            "Leave it out (as in y ~ . - Intercept), rename it, or write I(Intercept)."
        )
    if not names:
        raise InputError("The formula gives no column to fit. Add a term, or keep the intercept.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"Two design columns would be named {quote(name)}. Rename the data's column, or drop a term."
        )
