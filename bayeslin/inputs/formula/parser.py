"""From a formula's text to its response and terms.

formulaic splits the text and does the algebra of terms, but it is shown only a skeleton, such as
`f0 + f1:f2`: every name and expression is checked here, and it evaluates nothing.
"""

import ast
import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.formula.algebra import EXAMPLE, expand
from bayeslin.inputs.formula.arguments import function_name
from bayeslin.inputs.formula.bars import Bar, GroupTerm, split_bars
from bayeslin.inputs.formula.bases import BASES
from bayeslin.inputs.formula.expressions import Expression, check_logic, columns_of, parse_expression, source
from bayeslin.inputs.spelling import fold, in_formula, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.table import Table

Product = tuple[Expression, ...]
"""A term of a formula, as its factors. The empty one is the intercept."""

_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")


@dataclass(frozen=True, eq=False)
class Formula:
    """A formula and its options, expanded over a table's header."""

    text: str
    response: Expression
    terms: list[Product]
    swept: frozenset[str]
    """The columns that only the dot brought in."""
    options: dict[str, Expression]
    """Those of trials, weights, offset and noise-sd that were given, as options or in the formula."""
    failures: Expression | None = None
    """The f of cbind(s, f), whose s is the response."""
    groups: tuple[GroupTerm, ...] = ()

    @cached_property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def slopes(self) -> list[Expression]:
        """The factors before the bars of the group terms."""
        return list(dict.fromkeys(factor for group in self.groups for term in group.terms for factor in term))

    @cached_property
    def columns(self) -> list[str]:
        """Those in which a row needs a value."""
        parts = [part for group in self.groups for part in group.parts]
        return columns_of([self.response, *self.factors, *self.slopes, *parts, *self.options.values()])

    def without_empty(self, is_empty: Callable[[str], bool]) -> tuple["Formula", list[str]]:
        """Leave out, and name, columns of the dot's that have no value: they would drop every row."""
        used = dict.fromkeys(factor.column for factor in self.factors)
        empty = [name for name in used if name and name in self.swept and is_empty(name)]
        if len(empty) == len(used):
            return self, []
        terms = [term for term in self.terms if not any(factor.column in empty for factor in term)]
        return replace(self, terms=terms), empty


def check_formula(text: str) -> tuple[Expression, list[str], list[Bar], dict[str, Expression]]:
    """Check a formula without any data.

    Returns its response, the skeletons of its fixed terms and of its group terms, and the factors.
    """
    _check_size(text)
    pieces: list[str] = []
    factors: dict[str, Expression] = {}
    try:
        for kind, token in _tokens(text):
            if kind in ("name", "python"):
                pieces.append(f"f{len(factors)}")
                factors[pieces[-1]] = (
                    Expression.of_column(token) if kind == "name" else parse_expression(token)
                )
            else:
                pieces += _operators(kind, token)
    except FormulaicError:
        raise InputError(
            f"The formula {quote(text)} has a bracket, quote or back-tick out of place. Close each one, "
            "and put back-ticks around a name that is not a plain word: `body mass`."
        ) from None
    if pieces.count("~") != 1 or "~" in (pieces[0], pieces[-1]):
        raise InputError(f"The formula {quote(text)} needs one ~, with something on each side. {EXAMPLE}")
    left, right = pieces[: pieces.index("~")], pieces[pieces.index("~") + 1 :]
    while len(left) > 2 and (left[0], left[-1]) == ("(", ")"):
        left = left[1:-1]
    if len(left) > 1 or left[0] not in factors:
        raise InputError(
            f"The left side of {quote(text)} must be one response. Put arithmetic inside I(), as in "
            "I(a / b), and back-ticks around a name with a space or a hyphen: `body mass`."
        )
    response = factors.pop(left[0])
    fixed, bars = split_bars(right, factors)
    _check_operators(right, factors)
    if function_name(response.tree) == "offset":
        raise InputError("An offset belongs on the right of the ~, as in y ~ x + offset(log(n)).")
    if any(function_name(factor.tree) == "cbind" for factor in factors.values()):
        raise InputError("cbind belongs on the left of the ~, as in cbind(successes, failures) ~ x.")
    return response, fixed, bars, factors


def parse_formula(text: str, table: Table, given: Mapping[str, Any], keep_intercept: bool = False) -> Formula:
    """Expand a formula over a table's columns. The dot leaves out grouping columns and options' columns.

    With `keep_intercept`, the fixed terms have an intercept whatever the formula says.
    """
    options = {key: _parse_option(value, table, key) for key, value in given.items() if value is not None}
    _check_size(text)
    _check_quoting(text, table)
    response, pieces, bars, written = check_formula(text)
    for expression in (response, *written.values()):
        check_logic(expression)
    response = response.renamed(table.find)
    factors: dict[str, tuple[str, Expression]] = {}

    def symbol(expression: Expression) -> str:
        """One for each factor, however often and in whatever spelling it is written."""
        key = f"`{expression.column}" if expression.column else expression.name
        return factors.setdefault(key, (f"f{len(factors)}", expression))[0]

    symbols = {piece: symbol(expression.renamed(table.find)) for piece, expression in written.items()}
    by_symbol = dict(factors.values())

    def products(pieces: list[str], dot: list[str]) -> list[Product]:
        skeleton = " ".join(symbols.get(piece, piece) for piece in pieces)
        return [tuple(by_symbol[name] for name in term) for term in expand(skeleton, dot, text)]

    groups = tuple(
        GroupTerm(parts, sorted(products(bar.effects, []), key=len), bar.correlated)
        for bar in bars
        for parts in filter(None, products(bar.factors, []))
    )
    grouping = [part for group in groups for part in group.parts]
    slopes = [factor for group in groups for term in group.terms for factor in term]
    named = {expression.column for expression in by_symbol.values()}
    used = set(columns_of([response, *grouping, *options.values()]))
    others = [name for name in table.columns if name not in used] if "." in pieces else []
    dot = [symbol(Expression.of_column(name)) for name in others]
    by_symbol.update(factors.values())
    terms, offsets = _split_offsets(products(pieces, dot), by_symbol.values())
    if keep_intercept and () not in terms:
        terms = [(), *terms]
    if groups and not terms:
        raise InputError(
            f"The formula {quote(text)} has group terms but no fixed term, and a model needs one. Keep the "
            "intercept, as in y ~ 1 + (1 | g); a narrow prior can hold it at zero."
        )
    if not terms:
        raise InputError(f"The formula {quote(text)} leaves no term to fit. {EXAMPLE}")
    failures = None
    if function_name(response.tree) == "cbind":
        if "trials" in options:
            raise InputError("cbind(successes, failures) gives the trials already. Leave --trials out.")
        response, failures = response.arguments
        options["trials"] = response.plus(failures)
    elif any(factor.name == response.name for term in (*terms, slopes, grouping) for factor in term):
        raise InputError(
            f"The response {quote(response.name)} is also on the right of the ~. Remove it there."
        )
    if "offset" in options:
        offsets.append(options["offset"])
    if offsets:
        options["offset"] = reduce(Expression.plus, offsets)
    swept = frozenset(name for name in others if name not in named)
    return Formula(text, response, sorted(terms, key=len), swept, options, failures, groups)


def _split_offsets(
    terms: list[Product], written: Iterable[Expression]
) -> tuple[list[Product], list[Expression]]:
    offsets = [factor for factor in written if function_name(factor.tree) == "offset"]
    for offset in offsets:
        if [term for term in terms if offset in term] != [(offset,)]:
            raise InputError(
                f"{offset.name} has no coefficient, so it can only be added to the other terms. "
                "Put any sign or product inside it, as in + offset(-x)."
            )
    rest = [term for term in terms if not any(factor in offsets for factor in term)]
    return rest, [offset.arguments[0] for offset in offsets]


def _parse_option(given: Any, table: Table, key: str) -> Expression:
    """What --trials, --weights, --offset or --noise-sd names: a column, or else an expression."""
    if key == "trials" and (count := _as_number(given, table)) is not None:
        if not 1 <= count <= limits.TRIALS or count % 1:
            raise InputError(f"--trials is {quote(given)}. Give a whole number from 1 to 1e15, or a column.")
        return Expression(ast.Constant(int(count)))
    if not isinstance(given, str):
        raise InputError(f"--{key} must be the name of a column. Add its values to the data as one.")
    if table.has(given) or not re.search(r"[(`*/+^]", given):
        return Expression.of_column(table.find(given))
    _check_size(given)
    expression = parse_expression(given, table.find)
    check_logic(expression)
    if function_name(expression.tree) in BASES:
        raise InputError(
            f"--{key} needs one number for each row, not the basis {expression.name}. Name a column."
        )
    return expression


def _as_number(given: Any, table: Table) -> Any:
    """A number, or the text of one that is not a column's name; else None."""
    if isinstance(given, str) and not table.has(given):
        number = cells.to_number(given.strip(), ".")
        return None if math.isnan(number) else number
    return given if isinstance(given, numbers.Real) and not isinstance(given, bool) else None


def _check_size(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"The formula must be text, not {type(text).__name__}. {EXAMPLE}")
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(
            f"The formula is too long: {len(text):,} characters, and the limit is "
            f"{limits.FORMULA_LENGTH:,}. A dot stands for all the other columns: y ~ ."
        )
    depth = 0
    for character in _QUOTED.sub("", text):
        depth += (character in "([{") - (character in ")]}")
        if depth > limits.NESTING:
            raise InputError(
                f"The formula's brackets are nested deeper than the limit of {limits.NESTING}. Simplify it."
            )


def _check_quoting(text: str, table: Table) -> None:
    """Unquoted, dose-mg would be read as dose without mg."""
    bare = fold(_QUOTED.sub("`", text))
    for name in sorted(table.columns, key=len, reverse=True):
        folded = fold(name)
        if in_formula(name) == name or folded not in bare or re.fullmatch(r"[\w.]+|\W+", folded):
            continue
        call = re.fullmatch(r"\w+\((\w+)\)", folded)
        if re.search(rf"(?<![\w.]){re.escape(folded)}(?![\w.])", bare) and not (call and table.has(call[1])):
            raise InputError(
                f"The column {quote(name)} needs back-ticks in a formula: write `{name}`. "
                "In a shell, put the whole formula in single quotes. If you meant its parts, "
                "space them differently."
            )


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """Each token's kind and text. Quoted text is set aside, as formulaic counts the brackets in '(0, 5]'."""
    texts: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        if match[0].startswith("`"):
            return match[0]
        if match[0] == "splines::":
            return ""
        texts.append(match[0])
        return "''"

    def put_back(match: re.Match[str]) -> str:
        return texts.pop(0) if texts and match[0] == "''" else match[0]

    for token in tokenize(re.sub(rf"{_QUOTED.pattern}|\bsplines::(?=ns\()", set_aside, text)):
        kind = token.kind.value if token.kind else ""
        yield kind, token.token if kind == "name" else _QUOTED.sub(put_back, token.token)


def _operators(kind: str, text: str) -> list[str]:
    if kind == "value":
        if not re.fullmatch(r"\.|[0-9]{1,3}", text):
            name = text.strip("'\"")
            raise InputError(
                f"{quote(name)} cannot be a term of a formula. If it is a column, write `{name}`."
            )
        return [text]
    # R's b %in% a is b:a alone, where formulaic's would add a.
    operators = [":"] if text == "in" else re.findall(r"\*\*|.", text, re.DOTALL)
    for operator in operators:
        if operator not in ("~", "+", "-", "*", "/", ":", "**", "^", "(", ")", "|"):
            raise InputError(
                f"{quote(operator)} is not an operator of formulas, which has + - * / : and brackets. "
                f"Put arithmetic inside I(), and back-ticks around an unusual name. {EXAMPLE}"
            )
    return operators


def _check_operators(pieces: list[str], factors: dict[str, Expression]) -> None:
    padded = ["", *pieces, ""]
    for index, (before, piece, after) in enumerate(zip(padded, pieces, padded[2:], strict=False)):
        if piece in ("^", "**"):
            power = after if after.isdigit() else "2"
            if before == ")" and index > 2 and pieces[index - 3] == "(":
                before = pieces[index - 2]
            if before in factors:
                base = source(factors[before].tree)
                raise InputError(
                    f"In a formula {base}{piece}{power} crosses {base} with itself, which changes nothing. "
                    f"For a power, write I({base}**{power})."
                )
            if after != power or int(power) < 1:
                raise InputError(f"{piece} must be followed by a whole number, as in (a + b + c){piece}2.")
        elif piece.isdigit() and before not in ("^", "**"):
            if piece not in ("0", "1") or {before, after} & {"*", "/", ":"}:
                raise InputError(
                    f"The number {piece} cannot be used so in a formula. Put arithmetic inside I(), as in "
                    f"I({piece} * x); if it is a column's name, write `{piece}`."
                )
        elif piece in factors and after in factors:
            first, second = factors[piece].name, factors[after].name
            raise InputError(
                f"There is no operator between {quote(first)} and {quote(second)} in the formula. "
                f"Add a +, or write `{first} {second}` if that is one column."
            )
