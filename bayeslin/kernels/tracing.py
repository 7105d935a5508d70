"""A stand-in for a NumPy array, which records in a graph what is done to it.

It is a node, and an array of indices into that node. Indexing, reshaping and broadcasting change only
the indices, so they cost nothing until some arithmetic needs the entries in order.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayeslin.kernels.graph import Graph, Node
from bayeslin.kernels.machine import Op
from bayeslin.numerics.arrays import Array

FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""What each of NumPy's and SciPy's functions does to a stand-in. functions.py fills it."""


class Untraceable(TypeError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"A log density uses {what}, which bayeslin.kernels cannot record. Write it with the "
            "functions in kernels/functions.py, or add it there."
        )


class Traced(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, node: Node, index: Any) -> None:
        self.graph = graph
        self.node = node
        self.index: Array = np.asarray(index)

    @classmethod
    def shaped(cls, graph: Graph, node: Node, shape: tuple[int, ...]) -> "Traced":
        if node.size == 1:
            return cls(graph, node, np.zeros(shape, int))
        return cls(graph, node, np.arange(node.size).reshape(shape))

    @classmethod
    def row(cls, graph: Graph, node: Node) -> "Traced":
        return cls.shaped(graph, node, (1, node.size))

    @classmethod
    def of(cls, graph: Graph, value: Any) -> "Traced":
        return value if type(value) is cls else cls.shaped(graph, graph.constant(value), np.shape(value))

    def flat(self, shape: tuple[int, ...] | None = None) -> Node:
        """Its entries in order, after broadcasting to a shape."""
        if self.node.size == 1:
            return self.node
        index = self.index if shape in (None, self.shape) else np.broadcast_to(self.index, shape)
        return self.graph.gather(self.node, index.ravel())

    def rearranged(self, index: Any) -> "Traced":
        return Traced(self.graph, self.node, index)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.index.shape

    @property
    def ndim(self) -> int:
        return self.index.ndim

    @property
    def size(self) -> int:
        return self.index.size

    @property
    def T(self) -> "Traced":
        return self.rearranged(self.index.T)

    @property
    def mT(self) -> "Traced":
        return self.rearranged(self.index.mT)

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self.rearranged, self.index)

    def __getitem__(self, key: Any) -> "Traced":
        return self.rearranged(self.index[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        """Unlike an array's views, those of a stand-in do not see the change."""
        self.node, (self.index, new) = in_one_node(self, value)
        self.index[key] = new

    def reshape(self, *shape: Any) -> "Traced":
        return self.rearranged(self.index.reshape(*shape))

    def transpose(self, *axes: Any) -> "Traced":
        return self.rearranged(self.index.transpose(*axes))

    def take(self, *arguments: Any, **options: Any) -> "Traced":
        return self.rearranged(self.index.take(*arguments, **options))

    def ravel(self) -> "Traced":
        return self.reshape(-1)

    def copy(self) -> "Traced":
        return self.rearranged(self.index)

    def sum(self, *arguments: Any, **options: Any) -> Any:
        return FUNCTIONS[np.sum](self, *arguments, **options)

    def max(self, *arguments: Any, **options: Any) -> Any:
        return FUNCTIONS[np.max](self, *arguments, **options)

    def __bool__(self) -> bool:
        raise Untraceable("an `if` on the parameters")

    def __array__(self, *arguments: Any, **options: Any) -> Array:
        raise Untraceable("a conversion to an array")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        if ufunc not in FUNCTIONS or method != "__call__" or options or (out and type(out[0]) is not Traced):
            raise Untraceable(f"this call of {ufunc.__name__}")
        result = FUNCTIONS[ufunc](*inputs)
        if not out:
            return result
        out[0].node, out[0].index = result.node, result.index
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(function.__name__)
        return FUNCTIONS[function](*arguments, **options)


def all_traced(*values: Any) -> list[Traced]:
    graph = next(each.graph for each in values if type(each) is Traced)
    return [Traced.of(graph, each) for each in values]


def in_one_node(*values: Any) -> tuple[Node, list[Array]]:
    """A node that holds all their entries, and new indices into it for each."""
    traced = all_traced(*values)
    nodes = list(dict.fromkeys(each.node for each in traced))
    starts = dict(zip(nodes, np.cumsum([0, *(node.size for node in nodes)]), strict=False))
    return traced[0].graph.join(nodes), [np.asarray(each.index + starts[each.node]) for each in traced]


def elementwise(op: Op, *values: Any) -> Any:
    traced = all_traced(*values)
    graph = traced[0].graph
    shape = np.broadcast_shapes(*(each.shape for each in traced))
    if 0 in shape:
        return np.empty(shape)
    return Traced.shaped(graph, graph.apply(op, *(each.flat(shape) for each in traced)), shape)
