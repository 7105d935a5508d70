"""The value of a checked expression on some rows of a table."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.formula.arguments import R_TRUTH, function_name, split_arguments
from bayeslin.inputs.formula.bases import TRANSFORMS
from bayeslin.inputs.formula.expressions import FUNCTIONS, OPERATORS, Expression, Variable, source
from bayeslin.inputs.formula.transform import StatefulTransform
from bayeslin.inputs.spelling import fold, listing, number_label, quote
from bayeslin.inputs.tables.column import Labels, Rows
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Scope:
    """Rows that have every value needed, and the transforms learnt so far, by their text."""

    table: Table
    rows: Array
    transforms: dict[str, StatefulTransform]
    counts: Array | None = None
    """The rows' weights while training. Without them nothing is learnt."""

    @property
    def selection(self) -> Rows:
        """The rows as an index that copies nothing when none was left out."""
        return slice(None) if len(self.rows) == len(self.table) else self.rows

    def numbers(self, expression: Expression) -> Array:
        """(n,), or (n, k) for a basis; all finite."""
        return np.asarray(self._finite(expression.tree), dtype=float)

    def labels(self, node: ast.expr) -> Labels:
        if name := Expression(node).column:
            return self.table.column(name).labels(self.selection)
        return Labels.of_numbers(self._finite(node))

    def place(self, row: int) -> str:
        return self.table.origin.place(int(self.rows[row]))

    def transform(self, call: ast.Call) -> StatefulTransform:
        key = source(call)
        if key not in self.transforms and self.counts is not None:
            kind, options = TRANSFORMS[function_name(call)], split_arguments(call)[1]
            x, counts = self._input(call), self.counts
            if kind.learns_from_every_row:
                rows = np.flatnonzero(~self.table.missing(Expression(call).inputs))
                counts = np.ones(len(rows))
                x = replace(self, rows=rows, counts=counts)._input(call)
            with _blaming(key):
                learnt = kind.learn(x, counts, **options)
                if not all(
                    isinstance(part, str) or np.isfinite(part).all() for part in vars(learnt).values()
                ):
                    raise OverflowError
            self.transforms[key] = learnt
        return self.transforms[key]

    def _input(self, call: ast.Call) -> Array:
        columns = [self._finite(node).astype(float) for node in split_arguments(call)[0]]
        return np.column_stack(columns) if TRANSFORMS[function_name(call)].several_inputs else columns[0]

    def _finite(self, node: ast.expr) -> Array:
        if Expression(node).column:
            return self._value(node)
        with np.errstate(all="ignore"):
            values = self._value(node)
        values = values if np.ndim(values) else np.full(len(self.rows), values)
        if not np.isfinite(values).all():
            first = tuple(np.argwhere(~np.isfinite(values))[0])
            row = self.rows[first[0]]
            columns = [self.table.column(name) for name in Expression(node).inputs[:4]]
            given = [f"{c.name} is {number_label(c.numbers()[row])}" for c in columns if not c.is_text]
            where = f", where {' and '.join(given)}" if given else ""
            raise InputError(
                f"{source(node)} is {'undefined' if np.isnan(values[first]) else 'infinite'} at "
                f"{self.place(first[0])}{where}. Remove such rows, or use a transform that is defined "
                "for them."
            )
        return values

    def _value(self, node: ast.expr) -> Array:
        match node:
            case Variable():
                return self.table.column(node.id).numbers()[self.selection]
            case ast.Name(id=name):
                return np.array(R_TRUTH[name])
            case ast.Constant(value=int() | float() as number):
                return np.array(float(number))
            case ast.Attribute(attr=name):
                return np.array({"pi": np.pi, "e": np.e}[name])
            case ast.Compare(Variable() as left, [op], [ast.Constant(value=str() as text)]):
                return self._equals(left, text) == isinstance(op, ast.Eq)
            case ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](self._finite(left), self._finite(right))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right):
                return OPERATORS[type(op)](self._finite(left), self._finite(right))
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](self._value(left) * 1.0, self._value(right) * 1.0)
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](self._value(operand) * 1.0)
            case ast.Call(args=[argument]) if function_name(node) == "I":
                return self._value(argument)
            case ast.Call(args=[argument, base]) if function_name(node) == "log":
                return _logarithm(self._value(argument) * 1.0, self._value(base) * 1.0)
            case ast.Call(args=arguments) if function_name(node) in FUNCTIONS:
                return FUNCTIONS[function_name(node)](*(self._value(item) * 1.0 for item in arguments))
            case ast.Call() if function_name(node) in TRANSFORMS:
                transform, x = self.transform(node), self._input(node)
                with _blaming(source(node)):
                    return transform(x)
        raise InputError(
            f"{source(node)} is not a number, but one is needed there. Remove the {function_name(node)}()."
        )

    def _equals(self, column: Variable, text: str) -> Array:
        labels = self.labels(column)
        same = np.array([fold(level) == fold(text) for level in labels.levels], dtype=bool)
        if self.counts is not None and not same.any():
            raise InputError(
                f"The column {quote(column.id)} is never {quote(text)}. Use one of {listing(labels.levels)}."
            )
        return same[labels.codes]


def _logarithm(x: Array, base: Array) -> Array:
    """As in R, powers of 2 and of 10 give whole numbers exactly."""
    return np.select(
        [base == 2, base == 10, base > 0], [np.log2(x), np.log10(x), np.log(x) / np.log(base)], np.nan
    )


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the term's name to a transform's complaint."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"Cannot compute {name}: {str(error).rstrip('.')}.") from None
    except (ValueError, ArithmeticError, np.linalg.LinAlgError):
        raise InputError(f"Cannot compute {name}: its numbers are too extreme. Rescale its input.") from None
