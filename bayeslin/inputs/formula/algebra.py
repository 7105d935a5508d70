"""Multiplying out a formula's skeleton, such as `f0 * f1`, into its terms."""

import math
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.spelling import quote

EXAMPLE = "Write it like y ~ x + log(z), or y ~ . for every column."


def expand(skeleton: str, dot: list[str], text: str) -> list[list[str]]:
    parser = DefaultFormulaParser()
    context = {"__formulaic_variables_available__": dot, "__formulaic_variables_used_lhs__": []}
    try:
        tree = parser.get_ast(skeleton, context=context)
        _check_growth(tree, len(dot))
        terms = parser.get_terms_from_ast(tree, context=context).root
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError, StopIteration, AttributeError):
        raise InputError(
            f"The formula {quote(text)} has an operator or bracket out of place. {EXAMPLE}"
        ) from None
    except RecursionError:
        raise InputError(
            "The formula has too many terms to write out. A dot stands for all the other columns: y ~ ."
        ) from None
    return [[factor.expr for factor in term.factors if factor.expr != "1"] for term in terms]


def _check_growth(tree: Any, dot: int) -> None:
    """Bound the number of products that each operator would form, before any is formed."""
    nodes = [tree]
    for node in nodes:
        nodes.extend(getattr(node, "args", ()))
    sizes: dict[int, float] = {}
    for node in reversed(nodes):
        symbol = node.operator.symbol if hasattr(node, "operator") else ""
        parts = [sizes[id(argument)] for argument in getattr(node, "args", ())]
        if symbol in ("^", "**"):
            power = int(node.args[1].token)
            limits.check_columns(parts[0] ** min(power, 20) / 10)  # Every ordering is formed, then merged.
            size = float(sum(math.comb(int(parts[0]), order + 1) for order in range(power)))
        elif symbol in ("*", ":"):
            size = math.prod(parts) + (sum(parts) if symbol == "*" else 0)
        else:
            size = dot if symbol == "." else parts[0] if symbol == "-" else sum(parts) if symbol else 1
        limits.check_columns(size)
        sizes[id(node)] = size
