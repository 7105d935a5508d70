"""The expressions inside a formula, such as log(x + 1): parsed, checked, and never run as code.

Python's parser gives the tree. Only the nodes and functions listed here pass the check, and
`evaluation.py` walks the tree itself, so no text ever reaches `eval`.
"""

import ast
import copy
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.formula.arguments import (
    CATEGORICAL,
    R_FACTORS,
    R_TRUTH,
    category_options,
    dotted,
    factor_options,
    function_name,
    split_arguments,
)
from bayeslin.inputs.formula.bases import BASES, SCALINGS, TRANSFORMS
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
_WHOLE_TERMS = {"offset": 1, "cbind": 2}
"""Calls that stand only at the top of an expression, and the number of their arguments."""
_AS_NAMES = {"_as_factor_": "as.factor", "_as_ordered_": "as.ordered"}
"""Python's parser refuses a name that starts with its keyword `as`."""
_RANGE = re.compile(r"(?<=[=,(])\s*([0-9]{1,9})\s*:\s*([0-9]{1,9})\s*(?=[,)])")
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`""")


class Variable(ast.Name):
    """A name that stands for a column."""


@dataclass(frozen=True, eq=False)
class Expression:
    """A checked expression."""

    tree: ast.expr

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(Variable(name, col_offset=0))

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

    def plus(self, other: "Expression") -> "Expression":
        return Expression(ast.BinOp(self.tree, ast.Add(), other.tree))

    @property
    def arguments(self) -> list["Expression"]:
        """Of a call that has no options."""
        return [Expression(node) for node in self.tree.args] if isinstance(self.tree, ast.Call) else []

    def renamed(self, find: Callable[[str], str]) -> "Expression":
        """With each column spelt as `find` says."""
        if self.column:
            return self.of_column(find(self.column))
        return parse_expression(self.name, find)


def columns_of(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for expression in expressions for name in expression.inputs))


class _Writer(ast.NodeTransformer):
    def visit_Variable(self, node: Variable) -> ast.Name:
        return ast.Name(in_formula(node.id))

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        """Here a bare TRUE is R's constant, so a column of that name needs its back-ticks."""
        left, right = (
            ast.Name(f"`{name}`") if (name := Expression(side).column) in R_TRUTH else self.visit(side)
            for side in (node.left, *node.comparators)
        )
        return ast.Compare(left, node.ops, [right])

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = copy.copy(node)
        for name, value in ast.iter_fields(node):
            setattr(node, name, list(value) if isinstance(value, list) else value)
        return super().generic_visit(node)


def source(node: ast.expr) -> str:
    """The text of a tree, spaced as formulaic names its columns."""
    return ast.unparse(_Writer().visit(node))


def parse_expression(text: str, find: Callable[[str], str] = str) -> Expression:
    """Parse and check. Back-ticked and dotted names are columns, spelt as `find` says."""
    names: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        key = f"_quoted_{len(names)}_"
        names[key] = match[2]
        return f" {key} "

    # Split at the quoted texts, which are then the odd pieces.
    pieces = re.split(r"""("[^"]*"|'[^']*')""", _QUOTED.sub(hide, text))
    python = "".join(piece if index % 2 else _from_r(piece) for index, piece in enumerate(pieces))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(python.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read {quote(text)} in the formula. Check its brackets and commas, and put back-ticks "
            "around a name that is not a plain word: log(`body mass`)."
        ) from None
    if any("%%" in piece or "%/%" in piece for piece in pieces[::2]):
        _check_remainders(tree, text)
    expression = Expression(_Checker(text, lambda name: find(names.get(name) or name)).check(tree, 0))
    if not expression.inputs:
        raise InputError(f"{quote(text)} in the formula uses no column. Remove it.")
    return expression


def check_logic(expression: Expression) -> None:
    """R reads x > 1 & flag as (x > 1) & flag, and Python as x > (1 & flag), so brackets must say which.

    This is for an expression as it was typed. A saved one has lost the brackets that Python does not need.
    """
    for node in ast.walk(expression.tree):
        if not isinstance(node, ast.Compare):
            continue
        # A comparison's span includes its sides' brackets, and a side's own span does not.
        left, right = node.left, node.comparators[0]
        bare_left = (left.lineno, left.col_offset) == (node.lineno, node.col_offset)
        bare_right = (right.end_lineno, right.end_col_offset) == (node.end_lineno, node.end_col_offset)
        if (bare_left and is_logical(left)) or (bare_right and is_logical(right)):
            raise InputError(
                f"In {quote(expression.name)}, & or | would be applied before the comparison. "
                "Put the comparison in brackets, as in I((x > 1) & flag)."
            )


def _check_remainders(tree: ast.expr, text: str) -> None:
    """R reads a * b %% 2 as a * (b %% 2), and Python as (a * b) % 2, so brackets must say which."""
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(ast.BinOp(op=ast.Mult() | ast.Div()) as left, ast.Mod() | ast.FloorDiv()) if (
                left.lineno == node.lineno and left.col_offset == node.col_offset
            ):
                raise InputError(
                    f"In {quote(text)}, it is unclear whether the product or the %% comes first. "
                    "Add brackets, as in a * (b %% 2) or (a * b) %% 2."
                )


def is_logical(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)


def _from_r(code: str) -> str:
    """Respell what Python's parser would refuse or misread. ** binds just as R's ^ does."""
    code = re.sub(r"\bas\.(factor|ordered)(?=\s*\()", r"_as_\1_", code)
    code = re.sub(r"\bBoundary\.knots(?=\s*=[^=])", "boundary_knots", code)
    ranges = [abs(int(last) - int(first)) + 1 for first, last in _RANGE.findall(code)]
    if sum(ranges) > 2 * limits.LEVELS:
        raise InputError(f"A range in the formula is longer than the limit of {limits.LEVELS:,}. Shorten it.")
    return _RANGE.sub(_written_out, code).replace("^", "**").replace("%/%", "//").replace("%%", "%")


def _written_out(match: re.Match[str]) -> str:
    first, last = int(match[1]), int(match[2])
    step = 1 if first <= last else -1
    return f"c({', '.join(map(str, range(first, last + step, step)))})"


@dataclass
class _Checker:
    """Rebuilds a tree from allowed nodes only."""

    text: str
    find: Callable[[str], str]

    def check(self, node: ast.expr, depth: int) -> ast.expr:
        return ast.copy_location(self.rebuild(node, depth), node)

    def rebuild(self, node: ast.expr, depth: int) -> ast.expr:
        if depth > limits.OPERATIONS:
            raise self.refuse(f"it chains more than the limit of {limits.OPERATIONS} operations. Shorten it")
        match node:
            case ast.Name() | ast.Attribute() if dotted(node) in ("np.pi", "np.e"):
                return node
            case ast.Name() | ast.Attribute() if dotted(node):
                return Variable(self.find(dotted(node)))
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                return node
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return ast.BinOp(self.check(left, depth + 1), op, self.check(right, depth + 1))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return ast.UnaryOp(op, self.check(operand, depth + 1))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(value=str())]) if dotted(left):
                column = ast.copy_location(Variable(self.find(dotted(left))), left)
                return ast.Compare(column, node.ops, node.comparators)
            case ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                left, right = (
                    side if dotted(side) in R_TRUTH else self.check(side, depth + 1) for side in (left, right)
                )
                return ast.Compare(left, [op], [right])
            case ast.Call():
                return self.check_call(node, depth)
        raise self.refuse(
            "an expression may hold only columns, numbers, arithmetic, comparisons and the listed functions"
        )

    def check_call(self, call: ast.Call, depth: int) -> ast.expr:
        if function_name(call) in _AS_NAMES:
            call = ast.Call(ast.Name(_AS_NAMES[function_name(call)]), call.args, call.keywords)
        name = function_name(call)
        if name == "log" and len(call.args) == 1 and [option.arg for option in call.keywords] == ["base"]:
            call = ast.Call(call.func, [*call.args, call.keywords[0].value], [])
        if name == "log" and len(call.args) == 2 and not call.keywords:
            count = 2
        elif name in FUNCTIONS or name in _WHOLE_TERMS:
            count = _WHOLE_TERMS.get(name) or getattr(FUNCTIONS[name], "nin", 1)
            if call.keywords or len(call.args) != count:
                takes = "1 argument" if count == 1 else f"{count} arguments"
                raise self.refuse(f"{name} takes {takes} and no options")
            if depth and name in _WHOLE_TERMS:
                raise self.refuse(f"{name} cannot be inside another expression")
        elif name in (*CATEGORICAL, *TRANSFORMS):
            if not call.args:
                raise self.refuse(f"{name} needs a column")
            if depth and name not in SCALINGS:
                raise self.refuse(f"{name} makes several columns, so it cannot be inside another expression")
            if name == "C":
                category_options(call)
            elif name in R_FACTORS:
                factor_options(call)
            count = 1 if name in CATEGORICAL else len(split_arguments(call)[0])
        else:
            raise self.refuse(_unknown_function(name))
        of_factor = name == "relevel" and function_name(call.args[0]) in (*R_FACTORS, *_AS_NAMES)
        columns = [self.check(argument, depth if of_factor else depth + 1) for argument in call.args[:count]]
        return ast.Call(call.func, columns + call.args[count:], call.keywords)

    def refuse(self, reason: str) -> InputError:
        return InputError(f"{quote(self.text)} is not allowed in a formula: {reason}.")


def _unknown_function(name: str) -> str:
    allowed = [*CATEGORICAL, *FUNCTIONS, *SCALINGS, *BASES, "offset"]
    others = {"ln": "log", "s": "cr", "rbf": "kernel"}
    if name == "c":
        return "a list can only be an option, as in ns(x, knots=c(3, 5))"
    if name.rpartition(".")[2] in ("mean", "std", "sd"):
        return "it would be computed afresh on new rows. Use center(x) or scale(x), which remember the data"
    close = others.get(name) or nearest(name, allowed)
    return f"{f'did you mean {close}? The' if close else 'the'} allowed functions are {', '.join(allowed)}"
