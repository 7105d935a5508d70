"""Reading PyTensor graphs, whether they are made of plain tensors or of those of `pymc.dims`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array

_REARRANGEMENTS = {"DimShuffle", "Transpose", "XTensorFromTensor", "TensorFromXTensor"}


def tensor(variable: Any) -> Any:
    """The variable without names for its dimensions."""
    return variable.values if hasattr(variable.type, "dims") else variable


def has_dims(graphs: list[Any]) -> bool:
    return any(hasattr(each.type, "dims") for each in upstream(graphs))


def lowered(graphs: list[Any]) -> list[Any]:
    """Copies in which operations on named dimensions, which have no gradients, are plain ones."""
    from pytensor.graph.replace import clone_replace
    from pytensor.graph.rewriting.utils import rewrite_graph

    copies = clone_replace([tensor(graph) for graph in graphs])
    # Asking for this rewrite before pymc.dims has registered it would make that import fail later.
    if not has_dims(copies):
        return list(copies)
    return list(rewrite_graph(copies, include=("lower_xtensor",)))


def evaluated(graphs: list[Any]) -> list[Array]:
    """The values of graphs that have no inputs, interpreted rather than compiled."""
    import pytensor

    function = pytensor.function([], [tensor(graph) for graph in graphs], mode="FAST_COMPILE")
    return [np.asarray(value) for value in function()]


def value_shapes(model: Any) -> dict[str, tuple[int, ...]]:
    """Of the unconstrained values. They are inferred from the graph, so that nothing is drawn."""
    from pymc.pytensorf import constant_fold

    shapes = {}
    for variable, value in zip(model.free_RVs, model.value_vars, strict=True):
        lengths = value.type.shape
        if None in lengths:
            (plain,) = lowered([unconstrained(model, variable)])
            lengths = constant_fold(list(plain.shape), raise_not_constant=False)
        shapes[value.name] = tuple(int(evaluated([n])[0] if hasattr(n, "owner") else n) for n in lengths)
    return shapes


def unconstrained(model: Any, variable: Any) -> Any:
    transform = model.rvs_to_transforms[variable]
    return variable if transform is None else transform.forward(variable, *variable.owner.inputs)


def cut_from(flat: Any, model: Any, shapes: dict[str, tuple[int, ...]]) -> dict[Any, Any]:
    """Each of the model's unconstrained values as a piece of one vector, in the free variables' order."""
    pieces = {}
    start = 0
    for value in model.value_vars:
        end = start + math.prod(shapes[value.name])
        pieces[value] = value.type.filter_variable(
            flat[start:end].reshape(shapes[value.name]).astype(value.dtype)
        )
        start = end
    return pieces


def source(variable: Any) -> Any:
    """What the variable is a mere rearrangement of."""
    while variable.owner and type(variable.owner.op).__name__ in _REARRANGEMENTS:
        variable = variable.owner.inputs[0]
    return variable


def operation(variable: Any) -> Any:
    """The operation that makes the variable, without the wrapping that broadcasts or names its axes."""
    op = source(variable).owner.op
    return getattr(op, "core_op", op)


def is_random(variable: Any) -> bool:
    from pymc.logprob.abstract import MeasurableOp

    return source(variable).owner is not None and isinstance(operation(variable), MeasurableOp)


def upstream(graphs: Iterable[Any], stops: Iterable[Any] = ()) -> list[Any]:
    """The graphs' variables, back as far as the stops, which are included."""
    from pytensor.graph.traversal import ancestors

    return list(ancestors(list(graphs), blockers=set(stops)))


def parameters(variable: Any) -> list[Any]:
    """A distribution's parameters, without its generator and its size."""
    from pytensor.tensor.random.type import RandomType
    from pytensor.tensor.type_other import NoneTypeT

    node = source(variable).owner
    if hasattr(node.op, "extra_dims"):
        given = node.inputs[1 + len(node.op.extra_dims) :]
    elif getattr(node.op, "signature", None) and hasattr(node.op, "dist_params"):
        given = node.op.dist_params(node)
    else:
        given = node.inputs
    return [each for each in given if not isinstance(each.type, RandomType | NoneTypeT)]


def distribution_name(op: Any) -> str:
    if hasattr(op, "_print_name") and op._print_name[0] != "Unknown":
        return str(op._print_name[0])
    return type(op).__name__.removesuffix("RV")
