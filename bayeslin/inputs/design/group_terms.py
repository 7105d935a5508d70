"""Learning a formula's group terms from the training rows, and refusing those that cannot be meant."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.design.blocks import Subterm, code_terms, count_columns
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.design.group_coding import GroupCoding, part_labels
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.inputs.design.screening import check_names, similar_levels
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name
from bayeslin.inputs.formula.bars import GroupTerm
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression, source
from bayeslin.inputs.spelling import listing, quote
from bayeslin.inputs.tables.column import Labels
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments

_ROUNDING = 1e-12
_FEWEST_CONTINUOUS = 10


def learn_groups(
    terms: Sequence[GroupTerm], factors: Mapping[Expression, Factor], scope: Scope, standardize: bool
) -> tuple[tuple[GroupCoding, ...], tuple[Grouping, ...], list[Note]]:
    """One coding and one grouping for each factor, and the warnings. a:b and b:a are one factor."""
    by_factor: dict[frozenset[Expression], list[GroupTerm]] = defaultdict(list)
    for term in terms:
        by_factor[frozenset(term.parts)].append(term)
    codings = []
    groupings = []
    notes: list[Note] = []
    effects = 0
    for same in by_factor.values():
        parts = same[0].parts
        labels = [part_labels(part, scope) for part in parts]
        for part, found in zip(parts, labels, strict=True):
            _refuse_continuous(part, found, scope)
            notes += similar_levels(part.name, found.levels)
        index, level_labels = _levels(labels)
        coding = GroupCoding(parts, level_labels, *_columns(same, factors))
        effects += len(coding.levels) * len(coding.columns)
        limits.check_effects(effects)
        _check_names(coding)
        values = coding.unscaled(scope)
        notes += _check_slopes(coding, index, values)
        if standardize and scope.counts is not None:
            coding = _standardised(coding, values, scope.counts)
            notes += _centring_notes(coding)
        codings.append(coding)
        groupings.append(coding.grouping(index, values))
    for one, other in combinations(groupings, 2):
        _refuse_same_groups(one, other)
    return tuple(codings), tuple(groupings), notes


def _levels(parts: Sequence[Labels]) -> tuple[Array, tuple[list[str], ...]]:
    """Each row's place among the combinations that occur, and each part's label in each of those."""
    index = np.zeros(len(parts[0].codes), np.int64)
    for part in parts:
        index = pd.factorize(index * len(part.levels) + part.codes, sort=True)[0].astype(np.int64)
    rows = _a_row_of_each(index)
    return index, tuple([part.levels[code] for code in part.codes[rows].tolist()] for part in parts)


def _a_row_of_each(index: Array) -> Array:
    rows = np.empty(index.max() + 1, np.int64)
    rows[index] = np.arange(len(index))
    return rows


def _columns(
    terms: Sequence[GroupTerm], factors: Mapping[Expression, Factor]
) -> tuple[tuple[Subterm, ...], tuple[tuple[int, ...], ...]]:
    """Each term is coded by itself, as in lme4, and makes one set of correlated columns."""
    blocks: list[Subterm] = []
    sets: list[tuple[int, ...]] = []
    for term in terms:
        start = count_columns(blocks)
        blocks += code_terms(tuple(factors[each] for each in product) for product in term.terms)
        columns = tuple(range(start, count_columns(blocks)))
        if not columns:
            raise InputError(
                f"A group term of {quote(term.parts[0].name)} gives no column. Remove it, or write 1 before "
                "its bar."
            )
        sets += [columns] if term.correlated else [(column,) for column in columns]
    limits.check_group_columns(count_columns(blocks), ":".join(part.name for part in terms[0].parts))
    return tuple(blocks), tuple(sets)


def _refuse_continuous(part: Expression, labels: Labels, scope: Scope) -> None:
    """Fractions that seldom repeat are a measurement, unless factor() says that they are labels."""
    count, rows = len(labels.levels), len(scope.rows)
    if function_name(part.tree) in CATEGORICAL or count < _FEWEST_CONTINUOUS or 2 * count <= rows:
        return
    if part.column and ((column := scope.table.column(part.column)).is_text or not column.all_numbers):
        return
    if (scope.numbers(part) % 1).any():
        name = source(part.tree)
        raise InputError(
            f"The grouping factor {quote(part.name)} looks continuous: it has {count:,} different numbers, "
            f"not all whole, in {rows:,} rows. A slope goes before the bar, as in ({name} | g). If these "
            f"numbers do name groups, write (1 | factor({name}))."
        )


def _check_names(coding: GroupCoding) -> None:
    factor = quote(coding.factor)
    if len(coding.levels) == 1:
        raise InputError(
            f"The grouping factor {factor} has one level, {quote(coding.levels[0])}, in the rows used, so "
            "there is no variation between groups to estimate. Remove its group term, or add other groups."
        )
    column, count = Counter(coding.columns).most_common(1)[0]
    if count > 1 and not any(slope.expression.column == "Intercept" for slope in coding.slopes):
        raise InputError(
            f"The effect {quote(column)} is given twice for the grouping factor {factor}. Keep one. A term "
            "has an intercept unless it says 0, as in (1 | g) + (0 + x | g), and a/b includes a and a:b."
        )
    check_names(coding.columns, coding.slopes)
    level, count = Counter(coding.levels).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"Two levels of {factor} would be named {quote(level)}, as its labels hold colons. Rename them."
        )


def _check_slopes(coding: GroupCoding, index: Array, values: Array) -> Iterator[Note]:
    """A column that is constant within groups only scales each group's intercept.

    Alone it lets the sd differ between groups, which can be meant. Beside an intercept, or correlated
    with another such column, the data cannot tell the effects apart in any group.
    """
    factor, names = quote(coding.factor), coding.columns
    sizes = np.abs(values).max(axis=0)
    if not sizes.all():
        raise InputError(
            f"The slope {quote(names[sizes.argmin()])} of {factor} is 0 in every row used. Take it out of "
            "the group term."
        )
    changes = np.abs(values - values[_a_row_of_each(index)][index]).max(axis=0)
    constant = set(np.flatnonzero(changes <= _ROUNDING * sizes).tolist())
    if slopes := [names[column] for column in sorted(constant) if names[column] != "Intercept"]:
        cause = f"The slope of {listing(slopes)} never varies within a group of {factor}"
        if "Intercept" in names or any(len(constant.intersection(each)) > 1 for each in coding.sets):
            raise InputError(
                f"{cause}, so no group's slope can be told from its intercept. Keep it as a fixed term "
                "only, as in x + (1 | g). For a separate sd in each kind of group, write "
                "(0 + factor(x) || g)."
            )
        yield Note(
            "slope-constant-in-groups",
            f"{cause}, so its effects act as intercepts whose sd depends on that column. If you meant the "
            "same sd for every group, write (1 | g).",
        )
    for columns in coding.sets:
        if len(columns) > 1 and np.linalg.matrix_rank((values / sizes)[:, columns]) < len(columns):
            raise InputError(
                f"In a group term of {factor}, one of {listing(names[column] for column in columns)} is a "
                "combination of the others, so their effects cannot be told apart. Remove it."
            )


def _standardised(coding: GroupCoding, values: Array, counts: Array) -> GroupCoding:
    mean, sd = column_moments(values, counts)
    intercept = np.array(coding.columns) == "Intercept"
    mean, sd = np.where(intercept, 0, mean), np.where(intercept, 1, sd)
    if (unfit := ~(np.isfinite(sd) & (sd > 0))).any():
        raise InputError(
            f"The slope {quote(coding.columns[unfit.argmax()])} is constant (or overflows), so it cannot be "
            "standardised. Take it out of the group term."
        )
    return replace(coding, scaling=(mean, sd))


def _centring_notes(coding: GroupCoding) -> Iterator[Note]:
    if len(coding.sets) > 1 or "Intercept" not in coding.columns:
        yield Note(
            "centred-group-slopes",
            f"--standardize centres the slopes of {quote(coding.factor)}, which are not all correlated with "
            "an intercept. That is a different model from the one on the raw columns.",
        )


def _refuse_same_groups(one: Grouping, other: Grouping) -> None:
    shared = [column for column in one.columns if column in other.columns]
    if not shared or len(one.levels) != len(other.levels):
        return
    if np.array_equal(other.index[_a_row_of_each(one.index)][one.index], other.index):
        raise InputError(
            f"{quote(one.factor)} and {quote(other.factor)} divide the rows into the same groups, so the "
            f"effect {quote(shared[0])} is given twice. Keep one of the two factors."
        )
