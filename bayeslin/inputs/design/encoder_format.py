"""An encoder as plain data. Saved fits hold this, so the layout may be added to but never changed.

formula     the text as typed; kept for display, and checked again on loading
columns     the names of the design's columns
factors     each {"column": name} or {"expression": text}, with "levels" if categorical, and
            "level_of": {value: level} if its values are renamed
blocks      each a list of {"factor": index, "reduced": bool}; the empty list is the intercept
transforms  what each call such as "scale(x)" learnt: the keys that `_STATE` lists
offset      null, or as a factor
scaling     null, or {"mean": [...], "sd": [...]}

These may be absent:

omitted       {column left out: {other column: its share in that one}}
class_values  the response's classes as booleans, numbers or text
groups        from format version 2, for each grouping factor: "parts", each as a factor with "labels", its
              label in every level; "columns", "factors", "blocks" and "scaling", as above; and "sets",
              the lists of columns that are correlated
"""

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from typing import Any, get_args

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.design.blocks import Subterm, count_columns
from bayeslin.inputs.design.class_values import ClassValue
from bayeslin.inputs.design.encoder import Encoder, Omitted
from bayeslin.inputs.design.factors import Factor, check_levels
from bayeslin.inputs.design.group_coding import GroupCoding
from bayeslin.inputs.formula.arguments import CATEGORICAL, function_name, split_arguments
from bayeslin.inputs.formula.bases import BASES, TRANSFORMS
from bayeslin.inputs.formula.expressions import Expression, parse_expression, source
from bayeslin.inputs.formula.parser import check_formula
from bayeslin.inputs.formula.transform import StatefulTransform
from bayeslin.numerics.arrays import Array

_STATE: dict[str, dict[str, Any]] = {
    "center": {"mean": float},
    "scale": {"mean": float, "sd": float},
    "poly": {"degree": int, "shifts": list[float], "norms": list[float]},
    "gaussian": {"centers": list[float], "width": float},
    "sigmoid": {"centers": list[float], "width": float},
    "bs": {"knots": list[float], "degree": int, "include_intercept": bool, "extrapolation": str},
    "ns": {"knots": list[float], "intercept": bool},
    "cr": {"knots": list[float], "means": list[float]},
    "cc": {"knots": list[float], "means": list[float]},
    "kernel": {
        "centers": list[list[float]],
        "kind": str,
        "gamma": float,
        "degree": int,
        "whitening": list[list[float]],
    },
}
"""For each function of a formula, the saved keys and their types, in the order that its class takes them."""


def write_encoder(encoder: Encoder) -> dict[str, Any]:
    data: dict[str, Any] = {
        "formula": encoder.formula,
        "columns": list(encoder.names),
        **_write_blocks(encoder.blocks, encoder.factors),
        "transforms": {
            text: _write_transform(text, transform) for text, transform in encoder.transforms.items()
        },
        "offset": _write_expression(encoder.offset) if encoder.offset else None,
        "scaling": _write_scaling(encoder.scaling),
    }
    if encoder.omitted:
        data["omitted"] = encoder.omitted
    if encoder.class_values:
        data["class_values"] = list(encoder.class_values)
    if encoder.groups:
        data["groups"] = [_write_group(group) for group in encoder.groups]
    return data


def read_encoder(data: Any) -> Encoder:
    """Every expression goes through the allow list again, and every other field must be plain data."""
    try:
        with np.errstate(all="ignore"):
            return _read(data)
    except InputError as error:
        cause = str(error)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        cause = "A field is missing or has the wrong form."
    raise InputError(f"The saved fit is damaged in its formula or columns. {cause} Fit and save it again.")


def _read(data: Any) -> Encoder:
    check_formula(data["formula"])
    transforms: dict[str, StatefulTransform] = {}

    def expression(entry: Any) -> Expression:
        if "column" in entry:
            _require(_typed(entry["column"], str))
            return Expression.of_column(entry["column"])
        parsed = parse_expression(_typed(entry["expression"], str))
        for node in ast.walk(parsed.tree):
            if isinstance(node, ast.Call) and function_name(node) in TRANSFORMS:
                transforms[source(node)] = _read_transform(node, data["transforms"][source(node)])
        return parsed

    def blocks_of(saved: Any) -> tuple[Subterm, ...]:
        factors = [_read_factor(expression(entry), entry, transforms) for entry in saved["factors"]]
        return _read_blocks(saved["blocks"], factors)

    blocks = blocks_of(data)
    _require(all(blocks[1:]))
    groups = tuple(_read_group(entry, blocks_of(entry), expression) for entry in data.get("groups", []))
    offset = None if data["offset"] is None else expression(data["offset"])
    _require(offset is None or function_name(offset.tree) not in BASES)
    encoder = Encoder(data["formula"], blocks, transforms, offset, groups=groups)
    encoder = replace(
        encoder,
        omitted=_read_omitted(data.get("omitted", {}), encoder.names),
        class_values=_read_class_values(data.get("class_values")),
    )
    _require(list(encoder.names) == data["columns"])
    if data["scaling"] is None:
        return encoder
    return encoder.with_scaling(*_read_scaling(data["scaling"], len(encoder.names)))


def _write_blocks(blocks: Sequence[Subterm], factors: Sequence[Factor]) -> dict[str, Any]:
    index = {factor: position for position, factor in enumerate(factors)}
    return {
        "factors": [_write_factor(factor) for factor in factors],
        "blocks": [
            [{"factor": index[factor], "reduced": reduced} for factor, reduced in block] for block in blocks
        ],
    }


def _read_blocks(data: Any, factors: Sequence[Factor]) -> tuple[Subterm, ...]:
    by_index = dict(enumerate(factors))
    blocks = tuple(
        tuple((by_index[part["factor"]], _typed(part["reduced"], bool)) for part in block) for block in data
    )
    _require(blocks and all(f.spans_intercept for block in blocks for f, reduced in block if reduced))
    limits.check_columns(count_columns(blocks))
    return blocks


def _write_scaling(scaling: tuple[Array, Array] | None) -> dict[str, Any] | None:
    return {"mean": scaling[0].tolist(), "sd": scaling[1].tolist()} if scaling else None


def _read_scaling(data: Any, columns: int) -> tuple[Array, Array]:
    mean, sd = (np.array(_typed(data[key], list[float])) for key in ("mean", "sd"))
    _require(len(mean) == len(sd) == columns)
    return mean, sd


def _write_group(group: GroupCoding) -> dict[str, Any]:
    parts = zip(group.parts, group.labels, strict=True)
    return {
        "parts": [_write_expression(part) | {"labels": list(labels)} for part, labels in parts],
        "columns": list(group.columns),
        **_write_blocks(group.blocks, group.slopes),
        "sets": [list(columns) for columns in group.sets],
        "scaling": _write_scaling(group.scaling),
    }


def _read_group(
    data: Any, blocks: tuple[Subterm, ...], expression: Callable[[Any], Expression]
) -> GroupCoding:
    count = count_columns(blocks)
    sets = tuple(map(tuple, _typed(data["sets"], list[list[int]])))
    scaling = None if data["scaling"] is None else _read_scaling(data["scaling"], count)
    parts = tuple(expression(part) for part in data["parts"])
    labels = tuple(_typed(part["labels"], list[str]) for part in data["parts"])
    group = GroupCoding(parts, labels, blocks, sets, scaling)
    _require(list(group.columns) == data["columns"])
    _require(sorted(column for columns in sets for column in columns) == list(range(count)))
    _require(scaling is None or (scaling[1] > 0).all())
    _require(not any(function_name(part.tree) in BASES for part in parts))
    _require(1 < len(group.levels) == len(set(group.levels)))
    return group


def _write_expression(expression: Expression) -> dict[str, Any]:
    return {"column": expression.column} if expression.column else {"expression": expression.name}


def _write_transform(text: str, transform: StatefulTransform) -> dict[str, Any]:
    keys = _STATE[function_name(parse_expression(text).tree)]
    return dict(zip(keys, astuple(transform), strict=True))


def _write_factor(factor: Factor) -> dict[str, Any]:
    entry = _write_expression(factor.expression)
    if factor.levels:
        entry["levels"] = list(factor.levels)
    if factor.level_of:
        entry["level_of"] = factor.level_of
    return entry


def _read_factor(expression: Expression, entry: Any, transforms: dict[str, StatefulTransform]) -> Factor:
    function, levels, level_of = function_name(expression.tree), entry.get("levels"), entry.get("level_of")
    if levels is None:
        _require(function not in CATEGORICAL)
        return Factor(expression, basis=transforms[expression.name] if function in BASES else None)
    _require(function in CATEGORICAL or expression.column)
    _require(0 < len(_typed(levels, list[str])) == len(set(levels)))
    _require(level_of is None or set(level_of.values()) == set(levels))
    factor = Factor(expression, tuple(levels), level_of=level_of)
    check_levels(factor)
    return factor


def _read_omitted(data: Any, names: tuple[str, ...]) -> Omitted:
    omitted = {name: {key: _typed(v, float) for key, v in shares.items()} for name, shares in data.items()}
    _require(set(omitted).union(*omitted.values()) <= set(names))
    return omitted


def _read_class_values(data: Any) -> tuple[ClassValue, ...] | None:
    if data is None:
        return None
    _require(isinstance(data, list) and all(isinstance(value, ClassValue) for value in data))
    return tuple(data)


def _read_transform(call: ast.Call, state: Any) -> StatefulTransform:
    kind, keys = TRANSFORMS[function_name(call)], _STATE[function_name(call)]
    _require(set(state) == set(keys))
    transform: StatefulTransform = kind(*(_typed(state[key], form) for key, form in keys.items()))
    _require(len(transform.labels) <= limits.BASIS_SIZE + limits.DEGREE + 2)
    # A trial on one point finds state whose parts do not fit together.
    point = state.get("knots", [0.0])[0]
    trial = transform(np.full((1, len(split_arguments(call)[0])) if kind.several_inputs else 1, point))
    _require(trial.shape == ((1, len(transform.labels)) if function_name(call) in BASES else (1,)))
    _require(all(state.get(name, 1) > 0 for name in ("sd", "width", "gamma")))
    return transform


def _typed(value: Any, kind: Any) -> Any:
    """The value, if it is of this kind: str, bool, int, a finite float, or a list of one of these."""
    if items := get_args(kind):
        _require(isinstance(value, list))
        return [_typed(item, items[0]) for item in value]
    _require(type(value) in (int, float) and math.isfinite(value) if kind is float else type(value) is kind)
    return kind(value)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
