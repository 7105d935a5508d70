"""The expressions inside a formula, such as log(x + 1): parsed, checked, and never run as code.

Python's parser gives the tree. Only the nodes and functions listed here pass the check, and
`evaluation.py` walks the tree itself, so no text ever reaches `eval`.
"""

import ast
import copy
import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.bases import BASES, SCALINGS, TRANSFORMS
from bayeslin.inputs.spelling import in_formula, nearest, quote

FUNCTIONS: dict[str, Any] = {
    "I": np.asarray,
    **{
        name: getattr(np, name)
        for name in "log log2 log10 log1p exp exp2 expm1 sqrt square abs sign floor ceil "  # noqa: SIM905
        "sin cos tan tanh arcsin arctan minimum maximum power".split()
    },
}
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_CONTRASTS = {"contr.treatment": "treatment", "Treatment": "treatment", "contr.sum": "sum", "Sum": "sum"}
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`""")


class Variable(ast.Name):
    """A name that stands for a column."""


@dataclass(frozen=True, eq=False)
class Expression:
    """A checked expression."""

    tree: ast.expr

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(Variable(name))

    @cached_property
    def column(self) -> str | None:
        """The column's name, if the expression is nothing more."""
        return self.tree.id if isinstance(self.tree, Variable) else None

    @cached_property
    def name(self) -> str:
        return self.column or source(self.tree)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        if self.column:
            return (self.column,)
        nodes = [node for node in ast.walk(self.tree) if isinstance(node, Variable)]
        return tuple(dict.fromkeys(node.id for node in sorted(nodes, key=lambda node: node.col_offset)))

    def renamed(self, find: Callable[[str], str]) -> "Expression":
        """With each column spelt as `find` says."""
        if self.column:
            return self.of_column(find(self.column))
        return parse_expression(self.name, find)


class _Writer(ast.NodeTransformer):
    def visit_Variable(self, node: Variable) -> ast.Name:
        return ast.Name(in_formula(node.id))

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = copy.copy(node)
        for name, value in ast.iter_fields(node):
            setattr(node, name, list(value) if isinstance(value, list) else value)
        return super().generic_visit(node)


def source(node: ast.expr) -> str:
    """The text of a tree, spaced as formulaic names its columns."""
    return ast.unparse(_Writer().visit(node))


def function_name(node: ast.expr) -> str:
    """The function that a node calls, or the empty string."""
    return re.sub(r"^(np|numpy)\.", "", _dotted(node.func)) if isinstance(node, ast.Call) else ""


def parse_expression(text: str, find: Callable[[str], str] = str) -> Expression:
    """Parse and check. Back-ticked and dotted names are columns, spelt as `find` says."""
    names: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        key = f"_quoted_{len(names)}_"
        names[key] = match[2]
        return match[1] or f" {key} "

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(_QUOTED.sub(hide, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read {quote(text)} in the formula. Check its brackets and commas, and put back-ticks "
            "around a name that is not a plain word: log(`body mass`)."
        ) from None
    expression = Expression(_Checker(text, lambda name: find(names.get(name) or name)).check(tree, 0))
    if not expression.inputs:
        raise InputError(f"{quote(text)} in the formula uses no column. Remove it.")
    return expression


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
    contrast = _CONTRASTS.get(function_name(node) or _dotted(node))
    if contrast is None:
        raise InputError("The contrasts of C must be contr.treatment, contr.treatment('level') or contr.sum.")
    names = ["base", "reference"] if contrast == "treatment" else []
    base = _options(node, node.args, names, _literal) if isinstance(node, ast.Call) else {}
    return contrast, next(iter(base.values()), None), levels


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
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as operand):
            return -_literal(operand)
        case ast.List(elts=items) | ast.Tuple(elts=items) if not nested:
            return [_literal(item, nested=True) for item in items]
    raise InputError("An option in a formula must be a plain number, quoted text, or a list: bs(x, df=5).")


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


@dataclass
class _Checker:
    """Rebuilds a tree from allowed nodes only."""

    text: str
    find: Callable[[str], str]

    def check(self, node: ast.expr, depth: int) -> ast.expr:
        if depth > limits.OPERATIONS:
            raise self.refuse(f"it chains more than the limit of {limits.OPERATIONS} operations. Shorten it")
        match node:
            case ast.Name() | ast.Attribute() if _dotted(node) in ("np.pi", "np.e"):
                return node
            case ast.Name() | ast.Attribute() if _dotted(node):
                return Variable(self.find(_dotted(node)), col_offset=node.col_offset)
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                return node
            case ast.BinOp(op=ast.BitXor()):
                spelt = self.text.replace("^", "**")
                raise self.refuse(
                    f"a power is written with **, as in {spelt if len(spelt) < 80 else 'I(x**2)'}"
                )
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return ast.BinOp(self.check(left, depth + 1), op, self.check(right, depth + 1))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return ast.UnaryOp(op, self.check(operand, depth + 1))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(value=str())]) if _dotted(left):
                return ast.Compare(
                    Variable(self.find(_dotted(left)), col_offset=left.col_offset), node.ops, node.comparators
                )
            case ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return ast.Compare(self.check(left, depth + 1), [op], [self.check(right, depth + 1)])
            case ast.Call():
                return self.check_call(node, depth)
        raise self.refuse(
            "an expression may hold only columns, numbers, arithmetic, comparisons and the listed functions"
        )

    def check_call(self, call: ast.Call, depth: int) -> ast.expr:
        name = function_name(call)
        if name in FUNCTIONS:
            count = getattr(FUNCTIONS[name], "nin", 1)
            if call.keywords or len(call.args) != count:
                raise self.refuse(f"{name} takes {count} argument{'s' * (count > 1)} and no options")
        elif name in ("C", *TRANSFORMS):
            if not call.args:
                raise self.refuse(f"{name} needs a column")
            if depth and name not in SCALINGS:
                raise self.refuse(f"{name} makes several columns, so it cannot be inside another expression")
            if name == "C":
                category_options(call)
            count = 1 if name == "C" else len(split_arguments(call)[0])
        else:
            raise self.refuse(_unknown_function(name))
        columns = [self.check(argument, depth + 1) for argument in call.args[:count]]
        return ast.Call(call.func, columns + call.args[count:], call.keywords)

    def refuse(self, reason: str) -> InputError:
        return InputError(f"{quote(self.text)} is not allowed in a formula: {reason}.")


def _unknown_function(name: str) -> str:
    allowed = ["C", *FUNCTIONS, *SCALINGS, *BASES]
    others = {"factor": "C", "as.factor": "C", "ln": "log", "ns": "cr", "s": "cr", "rbf": "kernel"}
    if name == "offset":
        return "give an offset with --offset"
    if name == "cbind":
        return "put the successes on the left, and name the column of totals with --trials"
    if name.rpartition(".")[2] in ("mean", "std", "sd"):
        return "it would be computed afresh on new rows. Use center(x) or scale(x), which remember the data"
    close = others.get(name) or nearest(name, allowed)
    return f"{f'did you mean {close}? The' if close else 'the'} allowed functions are {', '.join(allowed)}"
