"""A graph of operations on vectors. It makes each node once, and leaves out those that change nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.kernels.machine import Op
from bayeslin.numerics.arrays import Array

WITH_SLOPE = (Op.LOG_SIGMOID, Op.LOG_NDTR, Op.STIRLING)
_ARITHMETIC = {Op.ADD: np.add, Op.SUBTRACT: np.subtract, Op.MULTIPLY: np.multiply, Op.DIVIDE: np.divide}
_LEAST_RUN = 32
"""Runs of consecutive indices are copied, and not gathered, if they are this long on average."""


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    size: int
    """A node of size one may stand for a vector of copies of it."""
    operands: tuple["Node", ...]
    data: Any
    number: int
    """Its operands have lower numbers."""

    def is_number(self, value: float) -> bool:
        return self.op is Op.CONSTANT and self.size == 1 and self.data[0] == value


@dataclass(frozen=True, eq=False)
class Routine:
    """Compiled code with its own derivative, as the addresses of two `machine.ROUTINE`s.

    Their instructions hold the places of the result, of the input, and of `integers` and `numbers`.
    The input of `backward` is the result of `forward`, and then a gradient in that result.
    """

    forward: int
    backward: int
    integers: Array
    numbers: Array
    size: int
    """Of the result of `forward`."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[tuple[Any, ...], Node] = {}

    def node(
        self, op: Op, size: int, operands: Sequence[Node] = (), data: Any = None, key: Any = None
    ) -> Node:
        """`key` tells `data` from other data."""
        whole = (op, size, *operands, key)
        if whole not in self._known:
            self._known[whole] = Node(op, size, tuple(operands), data, len(self.nodes))
            self.nodes.append(self._known[whole])
        return self._known[whole]

    def constant(self, values: Any, shrink: bool = True) -> Node:
        values = np.asarray(values, float).ravel()
        if shrink and len(values) > 1 and (values == values[0]).all():
            values = values[:1]
        return self.node(Op.CONSTANT, len(values), data=values, key=values.tobytes())

    def filled(self, node: Node, size: int) -> Node:
        if node.size == size:
            return node
        if node.op is Op.CONSTANT:
            return self.constant(node.data.repeat(size), shrink=False)
        return self.node(Op.FILL, size, [node])

    def apply(self, op: Op, *operands: Node) -> Node:
        """An operation on each element."""
        if op in _ARITHMETIC and (simpler := self._simplified(op, *operands)):
            return simpler
        size = max(each.size for each in operands)
        if op in (Op.ADD, Op.MULTIPLY):
            return self.node(op, size, sorted(operands, key=lambda each: (-each.size, each.number)))
        if op in WITH_SLOPE:
            return self.node(op, size, [*operands, self.node(Op.SLOPE, size, key=(op, *operands))])
        return self.node(op, size, [self.filled(each, size) for each in operands])

    def negative(self, node: Node) -> Node:
        return self.apply(Op.MULTIPLY, node, self.constant(-1))

    def _simplified(self, op: Op, a: Node, b: Node) -> Node | None:
        if a.op is b.op is Op.CONSTANT:
            return self.constant(_ARITHMETIC[op](a.data, b.data))
        neutral = 0 if op in (Op.ADD, Op.SUBTRACT) else 1
        if b.is_number(neutral):
            return a
        if op in (Op.ADD, Op.MULTIPLY) and a.op is Op.CONSTANT:
            return self.apply(op, b, a)
        if op is Op.SUBTRACT and (b.size < a.size or b.op is Op.CONSTANT):
            return self.apply(Op.ADD, a, self.negative(b))
        if op is Op.DIVIDE and (b.size < a.size or b.op is Op.CONSTANT):
            return self.apply(Op.MULTIPLY, a, self.apply(Op.DIVIDE, self.constant(1), b))
        if op is Op.MULTIPLY and a.op is Op.MULTIPLY:
            return self._regrouped(a, b)
        return None

    def _regrouped(self, product: Node, factor: Node) -> Node | None:
        """x × c × d as x × (c d), where c d costs less than a pass over x."""
        for x, c in (product.operands, product.operands[::-1]):
            if c.op is factor.op is Op.CONSTANT or c.size == factor.size == 1 < x.size:
                return self.apply(Op.MULTIPLY, x, self.apply(Op.MULTIPLY, c, factor))
        return None

    def total(self, node: Node, size: int) -> Node:
        """The sum of a vector of this size."""
        if node.size == 1:
            return self.apply(Op.MULTIPLY, node, self.constant(size))
        if node.op is Op.CONSTANT:
            return self.constant(node.data.sum())
        if node.op in (Op.ADD, Op.MULTIPLY) and (last := node.operands[1]).size == 1:
            outside = self.total(last, size) if node.op is Op.ADD else last
            return self.apply(node.op, self.total(node.operands[0], size), outside)
        return self.node(Op.SUM, 1, [node])

    def part(self, node: Node, start: int, size: int) -> Node:
        if size == node.size:
            return node
        if node.op is Op.CONSTANT:
            return self.constant(node.data[start : start + size], shrink=False)
        if node.op is Op.JOIN:
            at = start
            for each in node.operands:
                if 0 <= at <= each.size - size:
                    return self.part(each, at, size)
                at -= each.size
        return self.node(Op.COPY, size, [node], start, start)

    def join(self, nodes: Sequence[Node]) -> Node:
        nodes = [each for each in nodes if each.size]
        return nodes[0] if len(nodes) == 1 else self.node(Op.JOIN, sum(each.size for each in nodes), nodes)

    def gather(self, node: Node, index: Array) -> Node:
        """The entries with these indices. If they are all one entry, the result has size one."""
        low = int(index.min())
        span = int(index.max()) - low + 1
        if span == 1:
            return self.part(node, low, 1)
        breaks = np.flatnonzero(np.diff(index) != 1) + 1
        if len(breaks) * _LEAST_RUN < len(index):
            return self.join([self.part(node, int(run[0]), len(run)) for run in np.split(index, breaks)])
        index = index - low
        return self.node(Op.GATHER, len(index), [self.part(node, low, span)], index, index.tobytes())

    def combine(self, node: Node, matrix: Array) -> Node:
        """node @ matrix."""
        return self._by_matrix(Op.COMBINE, node, matrix, *matrix.shape)

    def project(self, node: Node, matrix: Array) -> Node:
        """matrix @ node."""
        return self._by_matrix(Op.PROJECT, node, matrix, *matrix.shape[::-1])

    def _by_matrix(self, op: Op, node: Node, matrix: Array, before: int, after: int) -> Node:
        return self.node(op, after, [self.filled(node, before)], matrix, id(matrix))

    def call(self, address: int, routine: Routine, node: Node, size: int) -> Node:
        return self.node(Op.CALL, size, [node], (address, routine), (address, routine))
