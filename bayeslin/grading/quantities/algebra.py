"""A checked expression of the parameters: its value, and what its form says of its distribution."""

import ast
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from bayeslin.grading.quantities.quantity import tail_of_exp
from bayeslin.inputs.formula.arguments import function_name
from bayeslin.inputs.formula.expressions import FUNCTIONS, OPERATORS, Expression, Variable, is_logical
from bayeslin.numerics.arrays import Array

Form = dict[str, float]
"""A weighted sum of parameters."""
_BOUNDED = ("sign", "sin", "cos", "tanh", "arcsin", "arctan")
_LOGARITHMS = ("log", "log2", "log10", "log1p")
_EXPONENTIALS = ("exp", "exp2", "expm1")
_PARALLEL = 1e-12


def value_of(node: ast.expr, parameter: Callable[[str], Array]) -> Array:
    """NaN wherever any part is undefined, even inside a comparison."""
    parts = [value_of(part, parameter) for part in _operands(node)]
    match node:
        case Variable():
            return parameter(node.id)
        case ast.Constant(value=int() | float() as number):
            return np.array(float(number))
        case ast.Attribute(attr=name):
            return np.array({"pi": np.pi, "e": np.e}[name])
        case ast.Compare(ops=[op]) | ast.BinOp(op=op):
            return np.where(np.isnan(parts[0]) | np.isnan(parts[1]), np.nan, OPERATORS[type(op)](*parts))
        case ast.UnaryOp(op=op):
            return OPERATORS[type(op)](*parts)
    if function_name(node) == "log" and len(parts) == 2:
        return np.log(parts[0]) / np.log(parts[1])
    return FUNCTIONS[function_name(node)](*parts)


def only_direction(node: ast.expr) -> Form | None:
    """The one weighted sum through which an expression depends on the parameters, if there is only one."""
    forms = [{name: weight for name, weight in form.items() if weight} for form in _forms(node)]
    forms = [form for form in forms if form]
    if not forms or any(form.keys() != forms[0].keys() for form in forms):
        return None
    ratios = np.array([[form[name] / weight for name, weight in forms[0].items()] for form in forms])
    return forms[0] if (np.ptp(ratios, axis=1) <= _PARALLEL * np.abs(ratios[:, 0])).all() else None


def divisors(node: ast.expr) -> Iterator[ast.expr]:
    """The parts at whose zeros the expression is infinite."""
    if _is_bounded(node) or function_name(node) in _LOGARITHMS:
        return
    operands = _operands(node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv):
        yield from _factors(node.right)
        operands = [node.left]
    elif function_name(node) == "tan":
        yield ast.Call(ast.Name("cos"), operands, [])
    elif (exponent := _exponent(node)) is not None and exponent <= -1:
        yield from _factors(operands[0])
        return
    for operand in operands:
        yield from divisors(operand)


def tail_of(node: ast.expr, tails: Mapping[str, float]) -> float:
    """The order below which it has moments, given each parameter's. Where the form cannot tell, inf."""
    if name := Expression(node).column:
        return tails[name]
    if _is_bounded(node) or function_name(node) in _LOGARITHMS:
        return np.inf
    parts = [tail_of(operand, tails) for operand in _operands(node)]
    least = min(parts, default=np.inf)
    if function_name(node) in _EXPONENTIALS:
        return tail_of_exp(least)
    if (exponent := _exponent(node)) is not None:
        return parts[0] / exponent if exponent > 0 else np.inf
    if _is_power(node):
        return min(parts[0], tail_of_exp(parts[1]))
    match node:
        case ast.BinOp(op=ast.Mult()) if np.isfinite(parts).all() and least > 0:
            return 1 / (1 / parts[0] + 1 / parts[1])
        case ast.BinOp(op=ast.Div() | ast.FloorDiv()) if np.isfinite(parts[1]):
            # The two tails may cancel, as in a share of the variance.
            return np.inf
        case ast.BinOp(op=ast.Mod()):
            return parts[1]
    return least


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            return [left, right]
        case ast.UnaryOp(operand=operand):
            return [operand]
        case ast.Call(args=arguments):
            return arguments
    return []


def _constant(node: ast.expr) -> float | None:
    if any(isinstance(part, Variable) for part in ast.walk(node)):
        return None
    with np.errstate(all="ignore"):
        return float(value_of(node, lambda name: np.array(np.nan)))


def _is_bounded(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or is_logical(node) or function_name(node) in _BOUNDED


def _is_power(node: ast.expr) -> bool:
    return function_name(node) == "power" or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow))


def _exponent(node: ast.expr) -> float | None:
    """If it raises its first operand to a constant power."""
    if _is_power(node):
        return _constant(_operands(node)[1])
    return {"square": 2.0, "sqrt": 0.5}.get(function_name(node))


def _factors(node: ast.expr) -> Iterator[ast.expr]:
    """A square or an absolute value touches zero where what is inside it changes sign."""
    exponent = _exponent(node)
    if function_name(node) in ("abs", "I") or (exponent is not None and exponent >= 1):
        yield from _factors(_operands(node)[0])
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        yield from _factors(node.left)
        yield from _factors(node.right)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        yield from _factors(node.left)
    else:
        yield node


def _forms(node: ast.expr) -> list[Form]:
    """The largest parts that are linear in the parameters."""
    if (form := _linear(node)) is not None:
        return [form]
    return [form for operand in _operands(node) for form in _forms(operand)]


def _linear(node: ast.expr) -> Form | None:
    """Its weights, if it is a weighted sum and a constant."""
    match node:
        case Variable():
            return {node.id: 1.0}
        case ast.UnaryOp(op, operand):
            return _scaled(operand, -1.0 if isinstance(op, ast.USub) else 1.0)
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            first = _linear(left)
            second = _scaled(right, -1.0 if isinstance(op, ast.Sub) else 1.0)
            if first is None or second is None:
                return None
            return {name: first.get(name, 0) + second.get(name, 0) for name in first | second}
        case ast.BinOp(left, ast.Mult(), right) if (factor := _constant(left)) is not None:
            return _scaled(right, factor)
        case ast.BinOp(left, ast.Mult(), right) if (factor := _constant(right)) is not None:
            return _scaled(left, factor)
        case ast.BinOp(left, ast.Div(), right) if factor := _constant(right):
            return _scaled(left, 1 / factor)
    return None if _constant(node) is None else {}


def _scaled(node: ast.expr, factor: float) -> Form | None:
    form = _linear(node)
    if form is None or not np.isfinite(factor):
        return None
    return {name: factor * weight for name, weight in form.items()}
