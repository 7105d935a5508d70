"""Reverse-mode differentiation: the gradient of a graph, as more nodes of the same graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayeslin.kernels.graph import WITH_SLOPE, Graph, Node
from bayeslin.kernels.machine import Op


def pull_back(graph: Graph, gradients: dict[Node, Node], source: Node) -> Node:
    """From a function's gradient in some nodes, to its gradient in a node that they were made from."""
    pending = {node.number: gradient for node, gradient in gradients.items()}
    while pending and (number := max(pending)) > source.number:
        node = graph.nodes[number]
        for operand, part in _parts(graph, node, pending.pop(number)):
            if operand.op is Op.CONSTANT:
                continue
            if operand.size < node.size and node.op in (Op.ADD, Op.MULTIPLY, Op.FILL):
                part = graph.total(part, node.size)
            known = pending.get(operand.number)
            pending[operand.number] = part if known is None else graph.apply(Op.ADD, known, part)
    return graph.filled(pending.get(source.number, graph.constant(0)), source.size)


def _pattern(node: Node) -> tuple[Any, ...]:
    return node.op, *node.operands


def _parts(graph: Graph, node: Node, gradient: Node) -> Iterator[tuple[Node, Node]]:
    """Each operand, with what the gradient in the node adds to the gradient in it."""
    apply = graph.apply
    zero = graph.constant(0)
    one = graph.constant(1)
    match _pattern(node):
        case Op.ADD, a, b:
            yield a, gradient
            yield b, gradient
        case Op.SUBTRACT, a, b:
            yield a, gradient
            yield b, graph.negative(gradient)
        case Op.MULTIPLY, a, b:
            yield a, apply(Op.MULTIPLY, gradient, b)
            yield b, apply(Op.MULTIPLY, gradient, a)
        case Op.DIVIDE, a, b:
            share = apply(Op.DIVIDE, gradient, b)
            yield a, share
            yield b, graph.negative(apply(Op.MULTIPLY, share, node))
        case ((Op.MAXIMUM | Op.MINIMUM), a, b):
            second = apply(Op.LESS, a, b) if node.op is Op.MAXIMUM else apply(Op.LESS, b, a)
            yield a, apply(Op.WHERE, second, zero, gradient)
            yield b, apply(Op.WHERE, second, gradient, zero)
        case Op.WHERE, condition, a, b:
            yield a, apply(Op.WHERE, condition, gradient, zero)
            yield b, apply(Op.WHERE, condition, zero, gradient)
        case Op.SQRT, a:
            yield a, apply(Op.DIVIDE, gradient, apply(Op.ADD, node, node))
        case Op.EXP, a:
            yield a, apply(Op.MULTIPLY, gradient, node)
        case Op.EXPM1, a:
            yield a, apply(Op.MULTIPLY, gradient, apply(Op.ADD, node, one))
        case Op.LOG, a:
            yield a, apply(Op.DIVIDE, gradient, a)
        case Op.LOG1P, a:
            yield a, apply(Op.DIVIDE, gradient, apply(Op.ADD, a, one))
        case op, a, slope if op in WITH_SLOPE:
            yield a, apply(Op.MULTIPLY, gradient, slope)
        case ((Op.FILL | Op.SUM), a):
            yield a, gradient
        case ((Op.LESS | Op.CONSTANT), *_):
            pass
        case _:
            yield from _vector_parts(graph, node, graph.filled(gradient, node.size))


def _vector_parts(graph: Graph, node: Node, gradient: Node) -> Iterator[tuple[Node, Node]]:
    match _pattern(node):
        case Op.JOIN, *operands:
            start = 0
            for each in operands:
                yield each, graph.part(gradient, start, each.size)
                start += each.size
        case Op.COPY, a:
            sizes = node.data, a.size - node.data - node.size
            before, after = (graph.constant(np.zeros(size), shrink=False) for size in sizes)
            yield a, graph.join([before, gradient, after])
        case Op.GATHER, a:
            order = np.argsort(node.data, kind="stable")
            starts = np.searchsorted(node.data[order], np.arange(a.size + 1))
            yield a, graph.node(Op.COLLECT, a.size, [gradient], (order, starts), node)
        case Op.COMBINE, a:
            yield a, graph.project(gradient, node.data)
        case Op.PROJECT, a:
            yield a, graph.combine(gradient, node.data)
        case Op.CALL, a:
            routine = node.data[1]
            yield a, graph.call(routine.backward, routine, graph.join([node, gradient]), a.size)
        case _:
            raise AssertionError(f"{node.op.name} has no derivative")
