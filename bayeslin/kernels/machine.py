"""The interpreter of vector instructions. Each instruction is one loop, which the compiler vectorises.

An instruction is `WIDTH` integers: the operation, a length n, and the places of its result and of up to
three operands. Vectors lie in `memory`, which each thread has for itself. Matrices lie in `table`, and lists
of indices in `code` after the instructions.

numba renews a cached function only when its own file changes. Compiled code in other files is therefore
reached through its address, with `call`, and is never copied into its caller.
"""

import math
from enum import IntEnum, auto
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from bayeslin.kernels import elementary
from bayeslin.numerics.arrays import Array

WIDTH = 6
_NUMBERS = numba.types.CPointer(numba.float64)
ROUTINE = numba.void(numba.types.CPointer(numba.int64), _NUMBERS, _NUMBERS, numba.int64)
"""(code, table, memory, the place of an instruction): the signature of what `call` calls."""

_summing = numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", no_cpython_wrapper=True)


class Op(IntEnum):
    STOP = auto()
    # Element by element.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    LESS = auto()
    WHERE = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG1P = auto()
    # These also write their derivative, to the second operand.
    LOG_SIGMOID = auto()
    LOG_NDTR = auto()
    STIRLING = auto()
    # The last operand is one number.
    SHIFT = auto()
    SCALE = auto()
    FILL = auto()
    # Linear maps.
    COPY = auto()
    SUM = auto()
    GATHER = auto()
    COLLECT = auto()
    COMBINE = auto()
    PROJECT = auto()
    # Other compiled code.
    CALL = auto()
    # These are nodes of a graph, and never instructions.
    INPUT = auto()
    CONSTANT = auto()
    SLOPE = auto()
    JOIN = auto()


@intrinsic
def call(typing_context: Any, address: Any, code: Any, table: Any, memory: Any, at: Any) -> Any:
    """Call the `ROUTINE` at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments[1:]])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])
        return context.get_dummy_value()

    return numba.void(numba.int64, *ROUTINE.args), generate


@_summing
def _sum(m: Array, a: int, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += m[a + i]
    return total


@_summing
def _combine(table: Array, m: Array, n: int, out: int, a: int, matrix: int, count: int) -> None:
    """The sum of a matrix's `count` rows of length n, each times one number. Four go in one pass."""
    for i in range(n):
        m[out + i] = 0.0
    for j in range(0, count - 3, 4):
        row = matrix + j * n
        w, x, y, z = m[a + j], m[a + j + 1], m[a + j + 2], m[a + j + 3]
        for i in range(n):
            at = row + i
            m[out + i] += w * table[at] + x * table[at + n] + y * table[at + 2 * n] + z * table[at + 3 * n]
    for j in range(count - count % 4, count):
        x = m[a + j]
        for i in range(n):
            m[out + i] += x * table[matrix + j * n + i]


@_summing
def _project(table: Array, m: Array, count: int, out: int, a: int, matrix: int, n: int) -> None:
    """The product of a vector with each of a matrix's `count` rows of length n."""
    for j in range(0, count - 3, 4):
        w = x = y = z = 0.0
        for i in range(n):
            at = matrix + j * n + i
            w += m[a + i] * table[at]
            x += m[a + i] * table[at + n]
            y += m[a + i] * table[at + 2 * n]
            z += m[a + i] * table[at + 3 * n]
        m[out + j], m[out + j + 1], m[out + j + 2], m[out + j + 3] = w, x, y, z
    for j in range(count - count % 4, count):
        x = 0.0
        for i in range(n):
            x += m[a + i] * table[matrix + j * n + i]
        m[out + j] = x


@numba.cfunc(ROUTINE, cache=True, error_model="numpy")
def run(code: Array, table: Array, m: Array, at: int) -> None:
    while code[at] != Op.STOP:
        op, n, out, a, b, c = code[at], code[at + 1], code[at + 2], code[at + 3], code[at + 4], code[at + 5]
        if op == Op.ADD:
            for i in range(n):
                m[out + i] = m[a + i] + m[b + i]
        elif op == Op.SUBTRACT:
            for i in range(n):
                m[out + i] = m[a + i] - m[b + i]
        elif op == Op.MULTIPLY:
            for i in range(n):
                m[out + i] = m[a + i] * m[b + i]
        elif op == Op.DIVIDE:
            for i in range(n):
                m[out + i] = m[a + i] / m[b + i]
        elif op == Op.MAXIMUM:
            for i in range(n):
                x, y = m[a + i], m[b + i]
                m[out + i] = x if (x > y) | (x != x) else y
        elif op == Op.MINIMUM:
            for i in range(n):
                x, y = m[a + i], m[b + i]
                m[out + i] = x if (x < y) | (x != x) else y
        elif op == Op.LESS:
            for i in range(n):
                m[out + i] = m[a + i] < m[b + i]
        elif op == Op.WHERE:
            for i in range(n):
                x, y = m[b + i], m[c + i]
                m[out + i] = x if m[a + i] != 0 else y
        elif op == Op.SQRT:
            for i in range(n):
                m[out + i] = math.sqrt(m[a + i])
        elif op == Op.EXP:
            for i in range(n):
                m[out + i] = elementary.exp(m[a + i])
        elif op == Op.EXPM1:
            for i in range(n):
                m[out + i] = elementary.expm1(m[a + i])
        elif op == Op.LOG:
            for i in range(n):
                m[out + i] = elementary.log(m[a + i])
        elif op == Op.LOG1P:
            for i in range(n):
                m[out + i] = elementary.log1p(m[a + i])
        elif op == Op.LOG_SIGMOID:
            for i in range(n):
                m[out + i], m[b + i] = elementary.log_sigmoid(m[a + i])
        elif op == Op.LOG_NDTR:
            for i in range(n):
                m[out + i], m[b + i] = elementary.log_ndtr(m[a + i])
        elif op == Op.STIRLING:
            for i in range(n):
                m[out + i], m[b + i] = elementary.stirling_remainder(m[a + i])
        elif op == Op.SHIFT:
            x = m[b]
            for i in range(n):
                m[out + i] = m[a + i] + x
        elif op == Op.SCALE:
            x = m[b]
            for i in range(n):
                m[out + i] = m[a + i] * x
        elif op == Op.FILL:
            x = m[a]
            for i in range(n):
                m[out + i] = x
        elif op == Op.COPY:
            for i in range(n):
                m[out + i] = m[a + i]
        elif op == Op.SUM:
            m[out] = _sum(m, a, n)
        elif op == Op.GATHER:
            for i in range(n):
                m[out + i] = m[a + code[b + i]]
        elif op == Op.COLLECT:
            # Entry i is the sum of the entries whose indices are from number code[c + i] to the next.
            for i in range(n):
                x = 0.0
                for k in range(code[c + i], code[c + i + 1]):
                    x += m[a + code[b + k]]
                m[out + i] = x
        elif op == Op.COMBINE:
            _combine(table, m, n, out, a, b, c)
        elif op == Op.PROJECT:
            _project(table, m, n, out, a, b, c)
        elif op == Op.CALL:
            call(n, code, table, m, at)
        at += WIDTH


@numba.njit(cache=True, nogil=True)
def run_on_rows(
    address: int, code: Array, table: Array, memory: Array, first: Array, second: Array, results: Array
) -> None:
    """The input is a row of `first` and then one of `second`, at the start of memory. Results follow it."""
    split = first.shape[1]
    end = split + second.shape[1]
    for row in range(len(results)):
        for i in range(split):
            memory[i] = first[row, i]
        for i in range(second.shape[1]):
            memory[split + i] = second[row, i]
        call(address, code.ctypes, table.ctypes, memory.ctypes, 0)
        for i in range(results.shape[1]):
            results[row, i] = memory[end + i]
