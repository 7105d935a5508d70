"""Terms as blocks of design columns, coded so that no block repeats what an earlier one spans."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.numerics.arrays import Array

Subterm = tuple[tuple[Factor, bool], ...]
"""Part of a term: factors, each with whether it is reduced. Its columns are products of theirs."""


def code_terms(terms: Iterable[tuple[Factor, ...]]) -> list[Subterm]:
    """The coding of patsy and formulaic.

    A full set of dummies spans 1 + (its reduced set). Multiply a term out in that way, strike the
    pieces that earlier terms span, and join what is left into full sets again where possible.
    """
    spanned: set[frozenset[tuple[Factor, bool]]] = set()
    blocks = []
    for term in terms:
        if sum(factor.spans_intercept for factor in term) > limits.INTERACTION_ORDER:
            raise InputError(
                f"A term crosses more than the limit of {limits.INTERACTION_ORDER} categorical columns. "
                "Use lower-order interactions."
            )
        choices = [[(f, True), None] if f.spans_intercept else [(f, False)] for f in term]
        pieces = [tuple(filter(None, picks)) for picks in itertools.product(*choices)]
        fresh = [piece for piece in pieces if frozenset(piece) not in spanned]
        spanned.update(map(frozenset, fresh))
        blocks += _join(fresh)
        limits.check_columns(len(spanned) / 10)
    limits.check_columns(count_columns(blocks))
    return blocks


def count_columns(blocks: Iterable[Subterm]) -> int:
    return sum(math.prod(factor.width - reduced for factor, reduced in block) for block in blocks)


def _join(pieces: list[Subterm]) -> list[Subterm]:
    joined: list[Subterm] = []
    for piece in sorted(pieces, key=len):
        for smaller in joined:
            extra = set(piece) - set(smaller)
            if len(piece) == len(smaller) + 1 and len(extra) == 1 and next(iter(extra))[1]:
                whole = tuple((f, reduced and (f, reduced) not in extra) for f, reduced in piece)
                joined = _join([*(other for other in joined if other != smaller), whole])
                break
        else:
            joined.append(piece)
    return joined


def block_names(block: Subterm) -> list[str]:
    """The first factor varies fastest."""
    names = [factor.names(reduced) for factor, reduced in reversed(block)]
    return [":".join(reversed(parts)) for parts in itertools.product(*names)] if block else ["Intercept"]


def block_values(block: Subterm, scope: Scope) -> Array:
    if not block:
        return np.ones((1, 1))
    values, *others = (factor.values(scope, reduced) for factor, reduced in block)
    with np.errstate(all="ignore"):
        for other in others:
            values = (other[:, :, None] * values[:, None, :]).reshape(len(values), -1)
    if others and not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{block_names(block)[column]} overflows at {scope.place(row)}. Rescale its columns."
        )
    return values
