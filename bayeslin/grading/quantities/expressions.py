"""`--quantity NAME=EXPR`, read and checked as a formula's expressions are, and never run as code."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.grading.quantities import algebra
from bayeslin.grading.quantities.quantity import Definition, Quantity, Sample, Values
from bayeslin.grading.quantities.summaries import NEGLIGIBLE
from bayeslin.inputs.formula.expressions import (
    FUNCTIONS,
    Variable,
    check_logic,
    is_logical,
    parse_expression,
    source,
)
from bayeslin.inputs.spelling import fold, in_formula, listing, nearest, quote
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
_BACK_TICKED = re.compile(r"`[^`]*`")
_CALLED = re.compile(r"([^\W\d][\w.]*)\s*\(")
_LONGEST_NAME = 80
_MOST_NODES = 2000
_ALLOWED = (
    "It may hold parameters, numbers, arithmetic, functions such as exp and log, and comparisons, which "
    "& and | join in brackets: (a > 0) & (a < 1)."
)


@dataclass(frozen=True, eq=False)
class ExpressionQuantity(Quantity):
    definitions: tuple[Definition, ...]
    tree: ast.expr
    positions: dict[str, int]
    """Of every parameter, by name."""
    tails: dict[str, float]

    @cached_property
    def direction(self) -> Array | None:
        if (form := algebra.only_direction(self.tree)) is None:
            return None
        weights = np.zeros(len(self.positions))
        weights[[self.positions[name] for name in form]] = list(form.values())
        return weights

    def evaluate(self, sample: Sample) -> list[Values]:
        def value(node: ast.expr) -> Array:
            return algebra.value_of(node, lambda name: sample.parameter(self.positions[name]))

        def takes_both_signs(node: ast.expr) -> bool:
            found = np.broadcast_to(value(node), sample.weights.shape)
            return bool(min(sample.weights @ (found > 0), sample.weights @ (found < 0)) > NEGLIGIBLE)

        has_pole = any(map(takes_both_signs, algebra.divisors(self.tree)))
        return [Values(value(self.tree), algebra.tail_of(self.tree, self.tails), has_pole)]


def read_quantities(texts: Sequence[str], model: Model) -> list[ExpressionQuantity]:
    """Each may use those before it."""
    names = model.target.parameters.names
    positions = {name: at for at, name in enumerate(names)}
    tails = dict(zip(names, np.broadcast_to(model.target.tails, len(names)).tolist(), strict=True))
    earlier: dict[str, ast.expr] = {}
    found = []
    for text in dict.fromkeys(texts):
        name, expression = split_definition(text)
        if name in positions:
            raise _refusal(text, f"{quote(name)} is a parameter already. Give the quantity another name.")
        tree = _Substitution(text, model, earlier).visit(_parse(text, expression, names))
        if sum(1 for _ in ast.walk(tree)) > _MOST_NODES:
            raise _refusal(text, "it is too long, with the quantities that it uses. Shorten it.")
        earlier[name] = tree
        definition = Definition(name, "probability" if _is_event(tree) else "expression", expression)
        found.append(ExpressionQuantity((definition,), tree, positions, tails))
    return found


def split_definition(text: str) -> tuple[str, str]:
    name, expression = ([part.strip() for part in _EQUALS.split(text, maxsplit=1)] + [""])[:2]
    if not name or not expression or name.count("`") % 2 or name.count("(") != name.count(")"):
        raise _refusal(text, "it needs a name, = and an expression. Write it as in 'OR=exp(x)'.")
    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise _refusal(text, f"its name must be one line of up to {_LONGEST_NAME} characters. Shorten it.")
    return name, expression


def _parse(text: str, expression: str, names: Sequence[str]) -> ast.expr:
    bare = _BACK_TICKED.sub(" ", expression)
    hint = _needs_back_ticks(bare, names)
    if unknown := [each for each in _CALLED.findall(bare) if each.removeprefix("np.") not in FUNCTIONS]:
        functions = ", ".join(FUNCTIONS)
        raise _refusal(
            text, hint or f"there is no function {quote(unknown[0])}. The functions are {functions}."
        )
    try:
        parsed = parse_expression(expression)
        check_logic(parsed)
    except InputError:
        # The checker's own words are about formulas and columns.
        raise _refusal(
            text, hint or f"it cannot be read as an expression of the parameters. {_ALLOWED}"
        ) from None
    if any(map(_is_not_a_number, ast.walk(parsed.tree))):
        raise _refusal(text, f"it compares with something that is not a number. {_ALLOWED}")
    return _unambiguous(text, parsed.tree, bare, names)


def _unambiguous(text: str, tree: ast.expr, bare: str, names: Sequence[str]) -> ast.expr:
    """In y ~ x + I(x**2), a bare I(x**2) would be read as the square of x's coefficient."""
    parts = {_key(source(node)) for node in ast.walk(tree) if isinstance(node, ast.Call | ast.BinOp)}
    for name in names:
        if _key(name) in parts and _key(name) in _key(bare):
            raise _refusal(
                text,
                f"{quote(name)} is a parameter's name, and could be a calculation too. Write {_spelt(name)} "
                "for the parameter. For the calculation, put back-ticks around the names inside it.",
            )
    return tree


def _is_not_a_number(node: ast.AST) -> bool:
    """A formula may compare a column with text, or with TRUE."""
    match node:
        case ast.Compare(left, _, [right]):
            return any(
                type(side) is ast.Name or isinstance(getattr(side, "value", None), str)
                for side in (left, right)
            )
    return False


def _is_event(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("I"), [inner]):
            return _is_event(inner)
        case ast.BinOp(left, ast.Mult(), right):
            return _is_event(left) and _is_event(right)
    return isinstance(node, ast.Compare) or is_logical(node)


@dataclass
class _Substitution(ast.NodeTransformer):
    """Spells each name as the model does, and writes out any earlier quantity."""

    text: str
    model: Model
    earlier: dict[str, ast.expr]

    def visit_Variable(self, node: Variable) -> ast.expr:
        if node.id in self.earlier:
            return self.earlier[node.id]
        names = self.model.target.parameters.names
        alike = [node.id] if node.id in names else [name for name in names if _key(name) == _key(node.id)]
        if len(alike) == 1:
            return Variable(alike[0])
        raise _refusal(self.text, self._unknown(node.id, names))

    def _unknown(self, given: str, names: Sequence[str]) -> str:
        grouped = as_grouped(self.model.target)
        if grouped and _key(given) in map(_key, grouped.effect_names):
            return (
                f"{quote(given)} is one group's effect, and a quantity takes only the population parameters. "
                f"Use {listing(names)}."
            )
        if remedy := _needs_back_ticks(_BACK_TICKED.sub(" ", self.text), names):
            return remedy
        close = next((name for name in names if name.startswith(f"{given}[")), None) or nearest(given, names)
        hint = f" Did you mean {_spelt(close)}?" if close and close.isprintable() else ""
        return f"there is no parameter {quote(given)}.{hint} The parameters are {listing(names, 12)}."


def _needs_back_ticks(bare: str, names: Sequence[str]) -> str | None:
    found = [name for name in names if in_formula(name) != name and _key(name) in _key(bare)]
    if not found:
        return None
    return f"a name that is not a plain word needs back-ticks. Write {_spelt(max(found, key=len))}."


def _key(name: str) -> str:
    """A name's own back-ticks are left out, as they cannot stand inside others."""
    return re.sub(r"[`\s]", "", fold(name)).replace("^", "**")


def _spelt(name: str) -> str:
    return in_formula(name.replace("`", ""))


def _refusal(text: str, reason: str) -> InputError:
    return InputError(f"Cannot use --quantity {quote(text)}: {reason}")
