"""What each column's coefficient compares, read from the formula's terms."""

import itertools
from collections import Counter
from dataclasses import dataclass

from bayeslin.inputs.design.blocks import Subterm, block_names
from bayeslin.inputs.design.categories import categorised
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.factors import Factor
from bayeslin.inputs.formula.expressions import Expression

Setting = tuple[str, str | None]
"""A factor's name, and a level or a number. None stands for the average over its levels."""
Baselines = dict[Factor, str | None]
"""Where each factor's columns are zero, or None if only their average is."""


@dataclass(frozen=True)
class Move:
    """One unit more of a number, or one level in place of another."""

    factor: str
    level: str | None = None
    against: str | None = None
    """None under sum coding, which sets a level against the average of all."""


@dataclass(frozen=True)
class Meaning:
    moves: tuple[Move, ...]
    """With more than one, the coefficient is how the effect of one changes with the others."""
    where: tuple[Setting, ...]
    """Where the factors that it interacts with must stand."""
    unit: float
    """How far the fitted column moves: 1, unless it was standardised and the move is in the raw units."""
    sd: float | None
    """If the move is one sd of a standardised column, that sd in the raw units."""


def meanings(encoder: Encoder) -> dict[str, Meaning]:
    """By column. An intercept has none, nor has a column that cannot move alone, as x cannot beside x²."""
    readers = Counter(name for factor in encoder.factors for name in factor.expression.inputs)
    crossed: dict[Factor, list[Subterm]] = {factor: [] for factor in encoder.factors}
    for block in encoder.blocks:
        for factor, _ in block:
            crossed[factor].append(block)
    baselines = {factor: _baseline(factor) for factor in encoder.factors}
    places = {name: at for at, name in enumerate(encoder.names)}
    found = {}
    for block in encoder.blocks:
        moving = _moving(block)
        shared = any(readers[name] > 1 for factor in moving for name in factor.expression.inputs)
        if not moving or shared or any(factor.basis for factor, _ in block):
            continue
        wider = [
            other for other in crossed[moving[0]] if other != block and set(moving) <= dict(other).keys()
        ]
        # With a column left out, the others of its interaction take over its part.
        if encoder.omitted and (wider or len(block) > 1):
            continue
        if (held := _held(moving, wider, baselines)) is None:
            continue
        choices = itertools.product(*(_levels(factor, reduced) for factor, reduced in reversed(block)))
        for name, levels in zip(block_names(block), choices, strict=True):
            if name in places:
                found[name] = _meaning(block, levels[::-1], held, baselines, encoder, places[name])
    return found


def columns_reading(encoder: Encoder) -> dict[str, list[int]]:
    """For each raw input, the design columns that depend on it."""
    places = {name: at for at, name in enumerate(encoder.names)}
    found: dict[str, list[int]] = {}
    for block in encoder.blocks:
        columns = [places[name] for name in block_names(block) if name in places]
        for name in dict.fromkeys(name for factor, _ in block for name in factor.expression.inputs):
            found.setdefault(name, []).extend(columns)
    return found


def _moving(block: Subterm) -> list[Factor]:
    """A full set of dummies compares nothing: it only says which rows a column is for."""
    return [factor for factor, reduced in block if reduced or factor.levels is None]


def _held(moving: list[Factor], wider: list[Subterm], baselines: Baselines) -> tuple[Setting, ...] | None:
    """Where the wider interactions vanish; None if that has no plain name."""
    held: list[Setting] = []
    for block in wider:
        others = [factor for factor in _moving(block) if factor not in moving]
        if not others or any(factor.basis for factor in others):
            return None
        held += [(_spoken(factor), baselines[factor]) for factor in others]
    return tuple(dict.fromkeys(held))


def _spoken(factor: Factor) -> str:
    """The g of C(g, Sum)."""
    return Expression(categorised(factor.expression)).column or factor.expression.name


def _levels(factor: Factor, reduced: bool) -> list[str | None]:
    """The level that each of a factor's columns stands for."""
    if factor.levels is None:
        return [None]
    start = len(factor.expression.name) + len("[T." if reduced else "[")
    return [name[start:-1] for name in factor.names(reduced)]


def _baseline(factor: Factor) -> str | None:
    if factor.levels is None:
        return "0"
    if any(name.startswith(f"{factor.expression.name}[S.") for name in factor.names(True)):
        return None
    coded = set(_levels(factor, True))
    return next(level for level in factor.levels if level not in coded)


def _meaning(
    block: Subterm,
    levels: tuple[str | None, ...],
    held: tuple[Setting, ...],
    baselines: Baselines,
    encoder: Encoder,
    column: int,
) -> Meaning:
    moves = []
    where: list[Setting] = []
    for (factor, reduced), level in zip(block, levels, strict=True):
        name = _spoken(factor)
        if level is None:
            moves.append(Move(name))
        elif reduced:
            moves.append(Move(name, level, baselines[factor]))
        else:
            where.append((name, level))
    where += [setting for setting in held if setting[0] not in dict(where)]
    if encoder.scaling is None:
        return Meaning(tuple(moves), tuple(where), 1.0, None)
    mean, sd = (float(moments[column]) for moments in encoder.scaling)
    # Zeros and ones have a variance just over mean (1 − mean), and no row can move by one sd of them.
    indicator = mean * (1 - mean) < sd**2 < 1.25 * mean * (1 - mean)
    if levels == (None,) and not indicator:
        return Meaning(tuple(moves), tuple(where), 1.0, sd)
    return Meaning(tuple(moves), tuple(where), 1 / sd, None)
