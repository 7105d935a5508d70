"""From a NumPy function to a program for the machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.kernels import machine
from bayeslin.kernels.derivatives import pull_back
from bayeslin.kernels.functions import Traced
from bayeslin.kernels.graph import Graph, Node
from bayeslin.kernels.machine import Op
from bayeslin.numerics.arrays import Array

_LINE = 8
"""Vectors start at multiples of this many numbers, which make a line of the cache."""


@dataclass(frozen=True, eq=False)
class Program:
    """Its input is at the start of its memory, and its results follow."""

    code: Array
    table: Array
    memory: Array
    """With the constants in place."""
    results: int

    def machine(self) -> tuple[int, Array, Array, Array]:
        """What a thread needs to run it: the interpreter's address, and a memory of its own."""
        return machine.run.address, self.code, self.table, _aligned(self.memory)

    def __call__(self, first: Array, second: Array | None = None) -> Array:
        """A row of results for each row of the one or two inputs."""
        parts = first, first[:, :0] if second is None else second
        results = np.empty((len(first), self.results))
        machine.run_on_rows(
            *self.machine(), *(np.require(each, float, ["C", "W"]) for each in parts), results
        )
        return results


def values_of(function: Callable[[Any, Any], Any], first: int, second: int) -> Program:
    """For a function of two arrays, with a row of these sizes for each point."""
    graph = Graph()
    source = graph.node(Op.INPUT, first + second)
    with np.errstate(all="ignore"):
        result = Traced.of(graph, function(*np.split(Traced.row(graph, source), [first], axis=1)))
    return _assemble(graph, source, [graph.filled(result.flat(), result.size)])


def value_and_gradient(
    summands: Iterable[Callable[[Any], Any]], place: Callable[[Any], tuple[Any, Any]], size: int
) -> Program:
    """For Σ summands(θ) + j, as a function of z, where `place` takes z to θ and j.

    Each summand is differentiated before the next is begun, so its vectors are still in the cache.
    """
    graph = Graph()
    source = graph.node(Op.INPUT, size)
    one = graph.constant(1)
    with np.errstate(all="ignore"):
        placed, extra = place(Traced.row(graph, source))
        value = log_jacobian = Traced.of(graph, extra).flat()
        # A copy, so that every path from a summand to z passes through this one node.
        theta = graph.node(Op.COPY, placed.size, [placed.flat()], 0, "barrier")
        by_theta = graph.constant(0)
        for summand in summands:
            part = Traced.of(graph, summand(Traced.row(graph, theta))).flat()
            value = graph.apply(Op.ADD, value, part)
            by_theta = graph.apply(Op.ADD, by_theta, pull_back(graph, {part: one}, theta))
        gradient = pull_back(graph, {theta: by_theta, log_jacobian: one}, source)
    return _assemble(graph, source, [value, gradient])


class _Store:
    """Arrays laid end to end, each once."""

    def __init__(self, start: int = 0) -> None:
        self.size = _padded(start)
        self._placed: dict[int, tuple[int, Array]] = {}

    def reserve(self, size: int) -> int:
        self.size += _padded(size)
        return self.size - _padded(size)

    def add(self, values: Array) -> int:
        if id(values) not in self._placed:
            self._placed[id(values)] = self.reserve(values.size), values
        return self._placed[id(values)][0]

    def whole(self, kind: type) -> Array:
        result = _aligned(np.zeros(self.size, kind))
        for start, values in self._placed.values():
            result[start : start + values.size].reshape(values.shape)[:] = values
        return result


def _assemble(graph: Graph, source: Node, results: Sequence[Node]) -> Program:
    """The nodes that the results need, in order. A vector's place is reused after its last use."""
    last = graph.node(Op.JOIN, sum(each.size for each in results), results, key="results")
    last_use = {last: last}
    for node in reversed(graph.nodes):
        if node in last_use:
            for operand in node.operands:
                last_use.setdefault(operand, node)
    needed = [node for node in graph.nodes if node in last_use and node is not source]
    memory = _Store(source.size + last.size)
    table = _Store()
    code = _Store(machine.WIDTH * (1 + sum(len(node.operands) for node in needed)))
    places = {source: 0, last: source.size}
    free: dict[int, list[int]] = defaultdict(list)
    instructions: list[list[int]] = []
    for node in needed:
        if node.op is Op.CONSTANT:
            places[node] = memory.add(node.data)
        elif node is not last:
            spare = free[_padded(node.size)]
            places[node] = spare.pop() if spare else memory.reserve(node.size)
        instructions += _instructions(node, places, code, table)
        for operand in dict.fromkeys(node.operands):
            if last_use[operand] is node and operand.op not in (Op.INPUT, Op.CONSTANT):
                free[_padded(operand.size)].append(places[operand])
    instructions.append([Op.STOP])
    words = code.whole(np.int64)
    for number, instruction in enumerate(instructions):
        words[machine.WIDTH * number :][: len(instruction)] = instruction
    return Program(words, table.whole(float), memory.whole(float), last.size)


def _instructions(node: Node, places: dict[Node, int], code: _Store, table: _Store) -> list[list[int]]:
    op = node.op
    out = places[node]
    operands = [places[each] for each in node.operands]
    sizes = [each.size for each in node.operands]
    match op:
        case Op.CONSTANT | Op.SLOPE:
            return []
        case Op.JOIN:
            pieces = zip(sizes, out + np.cumsum([0, *sizes[:-1]]), operands, strict=True)
            return [[Op.COPY, *piece] for piece in pieces]
        case Op.SUM:
            return [[op, sizes[0], out, *operands]]
        case Op.CALL:
            address, routine = node.data
            return [[op, address, out, *operands, code.add(routine.integers), table.add(routine.numbers)]]
        case Op.ADD | Op.MULTIPLY if sizes[1] < node.size:
            op = Op.SHIFT if op is Op.ADD else Op.SCALE
        case Op.COPY:
            operands[0] += node.data
        case Op.GATHER:
            operands.append(code.add(node.data))
        case Op.COLLECT:
            operands += map(code.add, node.data)
        case Op.COMBINE | Op.PROJECT:
            operands += [table.add(node.data), sizes[0]]
    return [[op, node.size, out, *operands]]


def _padded(size: int) -> int:
    return -(-size // _LINE) * _LINE


def _aligned(values: Array) -> Array:
    """A copy that starts at a line of the cache."""
    room = np.empty(len(values) + _LINE, values.dtype)
    start = -room.ctypes.data // values.itemsize % _LINE
    room[start : start + len(values)] = values
    return room[start : start + len(values)]
