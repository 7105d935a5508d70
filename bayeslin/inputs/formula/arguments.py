"""The options of the calls in a formula, in Python's spelling or R's."""

import ast
import inspect
import re
from collections.abc import Callable
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.inputs.formula.bases import TRANSFORMS

R_FACTORS = {
    "factor": ["levels", "labels", "ordered"],
    "ordered": ["levels", "labels"],
    "as.factor": [],
    "as.ordered": [],
    "relevel": ["ref"],
}
"""R's functions that make categories, with their options."""
CATEGORICAL = ("C", *R_FACTORS)
R_TRUTH = {"TRUE": True, "FALSE": False}
_R_CONSTANTS = R_TRUTH | {"T": True, "F": False, "NULL": None}
_CONTRASTS = {"contr.treatment": "treatment", "Treatment": "treatment", "contr.sum": "sum", "Sum": "sum"}


def dotted(node: ast.expr) -> str:
    """A name such as np.log or Sepal.Length, or the empty string."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def function_name(node: ast.expr) -> str:
    """The function that a node calls, or the empty string."""
    return re.sub(r"^(np|numpy)\.", "", dotted(node.func)) if isinstance(node, ast.Call) else ""


def split_arguments(call: ast.Call) -> tuple[list[ast.expr], dict[str, Any]]:
    """A transform's columns, and its options by name."""
    transform = TRANSFORMS[function_name(call)]
    count = len(call.args) if transform.several_inputs else 1
    names = list(inspect.signature(transform.learn).parameters)[2:]
    return call.args[:count], _options(call, call.args[count:], names, _literal)


def category_options(call: ast.Call) -> tuple[str, Any, Any]:
    """The contrast, baseline and levels that a call of C asks for."""
    options = _options(call, call.args[1:], ["contrasts", "levels"], lambda node: node)
    levels = _literal(options["levels"]) if "levels" in options else None
    if levels is not None and not (isinstance(levels, list) and levels):
        raise InputError("The levels of C must be a list: C(g, levels=['low', 'high']).")
    node = options.get("contrasts", ast.Name("Treatment"))
    contrast = _CONTRASTS.get(function_name(node) or dotted(node))
    if contrast is None:
        raise InputError("The contrasts of C must be contr.treatment, contr.treatment('level') or contr.sum.")
    names = ["base", "reference"] if contrast == "treatment" else []
    base = _options(node, node.args, names, _literal) if isinstance(node, ast.Call) else {}
    return contrast, next(iter(base.values()), None), levels


def factor_options(call: ast.Call) -> dict[str, list[Any]]:
    """The options of one of `R_FACTORS`. As in R, one value is a list of one."""
    name = function_name(call)
    given = _options(call, call.args[1:], R_FACTORS[name], _literal)
    options = {key: value if isinstance(value, list) else [value] for key, value in given.items()}
    for key, values in options.items():
        if not values or None in values:
            raise InputError(f"The {key} of {name} must be numbers or quoted text, as in c('low', 'high').")
    if options.get("ordered", [True]) not in ([True], [False]):
        raise InputError("In factor, ordered must be TRUE or FALSE.")
    if name == "relevel" and len(options.get("ref", ())) != 1:
        raise InputError("relevel needs one level to put first, as in relevel(g, ref='low').")
    return options


def arranges(call: ast.Call) -> bool:
    """Whether a call of one of `R_FACTORS` orders or renames the levels."""
    return any(key != "ordered" for key in factor_options(call))


def says_ordered(node: ast.expr) -> bool:
    """Whether this is R's call for an ordered factor."""
    if isinstance(node, ast.Call) and function_name(node) == "factor":
        return factor_options(node).get("ordered") == [True]
    return function_name(node) in ("ordered", "as.ordered")


def _options(
    call: ast.Call, rest: list[ast.expr], names: list[str], read: Callable[..., Any]
) -> dict[str, Any]:
    given = [*zip(names, rest, strict=False), *((str(word.arg), word.value) for word in call.keywords)]
    options = dict(given)
    if len(rest) > len(names) or len(options) < len(given) or not set(options) <= set(names):
        takes = f"the options {', '.join(names)}, each at most once" if names else "no options"
        raise InputError(f"{function_name(call)} in a formula takes {takes}. Correct its arguments.")
    return {name: read(node) for name, node in options.items()}


def _literal(node: ast.expr, nested: bool = False) -> Any:
    match node:
        case ast.Constant(value=str() | None as value):
            return value
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            return number
        case ast.Name(id=name) if name in _R_CONSTANTS:
            return _R_CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as operand):
            return -_literal(operand)
        case ast.List(elts=items) | ast.Tuple(elts=items) if not nested:
            return [_literal(item, nested=True) for item in items]
        case ast.Call(func=ast.Name(id="c"), args=items, keywords=[]) if not nested:
            parts = [_literal(item) for item in items]
            return [value for part in parts for value in (part if isinstance(part, list) else [part])]
    raise InputError("An option in a formula must be a plain number, quoted text, or a list: bs(x, df=5).")
