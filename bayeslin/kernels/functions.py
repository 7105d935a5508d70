"""The functions that a log density may use, each in terms of the machine's operations."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import special

from bayeslin.kernels.graph import Routine
from bayeslin.kernels.machine import Op
from bayeslin.kernels.products import matmul
from bayeslin.kernels.tracing import FUNCTIONS, Traced, all_traced, elementwise, in_one_node
from bayeslin.numerics import sigmoid, stirling
from bayeslin.numerics.arrays import Array

_HALF_LOG_TWO_PI = np.log(2 * np.pi) / 2
_LEAST_LOG = -700.0


def through(routine: Routine, vector: Traced) -> Traced:
    """Other compiled code, applied to one row."""
    graph = vector.graph
    return Traced.row(graph, graph.call(routine.forward, routine, vector.flat(), routine.size))


def stretch_sums(values: Traced, sizes: Array) -> Traced:
    """The sums of its first so many entries, of the next so many, and so on."""
    places = np.arange(values.size), np.append(0, np.cumsum(sizes))
    entries = values.graph.filled(values.flat(), values.size)
    return Traced.shaped(
        values.graph,
        values.graph.node(Op.COLLECT, len(sizes), [entries], places, sizes.tobytes()),
        sizes.shape,
    )


def _power(x: Any, exponent: Any) -> Any:
    if np.ndim(exponent) == 0 and type(exponent) is not Traced:
        if exponent < 0:
            return 1 / x**-exponent
        if exponent == 0.5:
            return np.sqrt(x)
        if exponent in (1, 2, 3, 4):
            return reduce(np.multiply, [x] * int(exponent))
    return np.exp(exponent * np.log(x))


def _gammaln(x: Any) -> Any:
    return (x - 0.5) * np.log(x) - x + _HALF_LOG_TWO_PI + stirling.stirling_remainder(x)


def _betaln(a: Any, b: Any) -> Any:
    """By Stirling's formula, in which nothing large cancels."""
    first, second, both = map(stirling.stirling_remainder, (a, b, a + b))
    main = (a - 0.5) * np.log1p(b / a) + (b - 0.5) * np.log1p(a / b) + np.log(a + b) / 2
    return _HALF_LOG_TWO_PI - main + first + second - both


def _reduced(function: Any, x: Traced, axis: Any = None, keepdims: bool = False) -> Any:
    axes = np.arange(x.ndim) if axis is None else np.atleast_1d(axis) % x.ndim
    moved = np.moveaxis(x.index, axes, range(len(axes)))
    shape = moved.shape[len(axes) :]
    if function is np.add and not x.size:
        result: Any = np.zeros(shape)
    elif function is np.add and np.prod(shape) == 1:
        result = Traced.shaped(x.graph, x.graph.total(x.flat(), x.size), shape)
    else:
        result = reduce(function, x.rearranged(moved.reshape(-1, *shape)))
    return np.expand_dims(result, tuple(axes)) if keepdims else result


def _cumsum(x: Any, axis: int) -> Any:
    return np.stack(list(accumulate(np.moveaxis(x, axis, 0))), axis)


def _rearranging(function: Any) -> Callable[..., Any]:
    def rearrange(x: Traced, *arguments: Any, **options: Any) -> Any:
        found = function(x.index, *arguments, **options)
        return list(map(x.rearranged, found)) if function is np.split else x.rearranged(found)

    return rearrange


def _joining(function: Any) -> Callable[..., Any]:
    def join(pieces: Any, *arguments: Any, **options: Any) -> Traced:
        node, indices = in_one_node(*pieces)
        return Traced(all_traced(*pieces)[0].graph, node, function(indices, *arguments, **options))

    return join


def _insert(x: Any, places: Any, values: Any, axis: int) -> Any:
    return _joining(lambda both: np.insert(both[0], places, both[1], axis))([x, values])


_OPERATIONS = {
    np.add: Op.ADD,
    np.subtract: Op.SUBTRACT,
    np.multiply: Op.MULTIPLY,
    np.divide: Op.DIVIDE,
    np.maximum: Op.MAXIMUM,
    np.minimum: Op.MINIMUM,
    np.less: Op.LESS,
    np.where: Op.WHERE,
    np.sqrt: Op.SQRT,
    np.exp: Op.EXP,
    np.expm1: Op.EXPM1,
    np.log: Op.LOG,
    np.log1p: Op.LOG1P,
    special.log_expit: Op.LOG_SIGMOID,
    special.log_ndtr: Op.LOG_NDTR,
}
_REARRANGING = (
    np.split,
    np.moveaxis,
    np.diagonal,
    np.expand_dims,
    np.broadcast_to,
    np.take,
    np.take_along_axis,
)

FUNCTIONS |= {function: partial(elementwise, op) for function, op in _OPERATIONS.items()}
FUNCTIONS |= {function: _rearranging(function) for function in _REARRANGING}
FUNCTIONS |= {
    function: _joining(function) for function in (np.concatenate, np.stack, np.hstack, np.column_stack)
}
FUNCTIONS |= {
    np.negative: lambda x: x * -1,
    np.square: lambda x: x * x,
    np.power: _power,
    np.absolute: lambda x: x * np.sign(x),
    np.sign: lambda x: (x > 0) - (x < 0),
    np.greater: lambda x, y: np.less(y, x),
    np.greater_equal: lambda x, y: 1 - np.less(x, y),
    np.less_equal: lambda x, y: 1 - np.less(y, x),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.logaddexp: lambda x, y: np.where(x < y, y - special.log_expit(y - x), x - special.log_expit(x - y)),
    np.tanh: lambda x: 2 * special.expit(2 * x) - 1,
    np.cosh: lambda x: (np.exp(x) + np.exp(-x)) / 2,
    special.expit: lambda x: 1 / (1 + np.exp(-np.maximum(x, _LEAST_LOG))),
    special.ndtr: lambda x: np.exp(special.log_ndtr(x)),
    special.gammaln: _gammaln,
    special.betaln: _betaln,
    np.sum: partial(_reduced, np.add),
    np.max: partial(_reduced, np.maximum),
    np.cumsum: _cumsum,
    np.insert: _insert,
    np.matmul: matmul,
    np.dot: matmul,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.zeros_like: lambda x: np.zeros(x.shape),
    np.ones_like: lambda x: np.ones(x.shape),
    np.full_like: lambda x, value: np.full(x.shape, value),
}
stirling.stirling_remainder.register(Traced, partial(elementwise, Op.STIRLING))
sigmoid.log_sigmoid.register(Traced, partial(elementwise, Op.LOG_SIGMOID))
