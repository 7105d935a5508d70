"""From a model to a sampler, in coordinates z with θ = m + S z.

An affine change of variables leaves the target as it is. With m and S from an approximation the
posterior is nearly round, so warm-up is short and steps are long; a poor one costs only time.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.target import Target
from bayeslin.methods.nuts.checking import Writings
from bayeslin.methods.nuts.nutpie_sampler import NutpieSampler
from bayeslin.methods.nuts.protocol import Sampler
from bayeslin.models.foreign.graphs import cut_from, upstream, value_shapes
from bayeslin.models.model import Model, Writing, container
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian

LOADING = "Loading the sampler (the first run compiles it, in about 15 s)"
_LAST: dict[object, Any] = {}


@dataclass(frozen=True, eq=False)
class Compiled:
    at: Callable[[Gaussian, float], Sampler]
    """(the Gaussian with m and S, a multiple of S) → a sampler of z."""
    density: Literal["pymc", "compiled"]
    """Whether NUTS evaluates a PyMC graph, or a program made from the NumPy writing."""
    writings: Writings
    reshapes: bool = True
    """Whether it takes any dense S."""


def compile_model(model: Model, settings: Settings) -> Compiled:
    ours = model.data_model is not None
    if settings.only_pymc or not ours:
        settings.progress("Compiling the PyMC model")
        return Compiled(_from_graph(model.to_pymc(), ours), "pymc", Writings(model.target))

    def at(shape: Gaussian, multiple: float) -> Sampler:
        scale = _dense(shape, multiple)
        return traced_sampler(model.target, lambda z: (shape.mean + z @ scale.T, 0.0), multiple)

    settings.progress(LOADING)
    return Compiled(
        at, "compiled", Writings(model.target, lambda points: pymc_density(model.to_pymc(), points))
    )


def traced_sampler(target: Target, place: Callable[[Any], tuple[Any, Any]], multiple: float) -> Sampler:
    """On the NumPy writing itself. `place` takes z to θ and to the part of the log Jacobian that is kept."""
    from bayeslin.kernels.program import value_and_gradient
    from bayeslin.methods.nuts.own_sampler import OwnSampler

    return OwnSampler(value_and_gradient(target.summands(), place, target.dimension), 1 / multiple)


def pymc_log_density(writing: Writing, points: Array) -> Array:
    """PyMC's log joint at a few points θ, interpreted rather than compiled."""
    import pytensor
    from pymc.pytensorf import rewrite_pregrad

    model = writing.model
    shapes = value_shapes(model)
    with _without_compiler():
        log_joint = rewrite_pregrad(log_joint_of(writing))
        function = pytensor.function(model.value_vars, log_joint, mode="FAST_COMPILE")
        return np.array([function(**writing.point(point, shapes)) for point in points])


def pymc_density(writing: Writing, points: Array) -> tuple[Array, Array]:
    """The same, and its gradient in θ."""
    import pytensor
    import pytensor.tensor as pt
    from pymc.pytensorf import rewrite_pregrad
    from pytensor.compile.mode import Mode
    from pytensor.graph.replace import graph_replace

    model = writing.model
    shapes = value_shapes(model)
    log_joint = log_joint_of(writing)
    # As constants, the data are checked and cast once, and not at every point.
    data = {each: pt.constant(each.get_value()) for each in _containers(log_joint)}
    with _without_compiler():
        log_joint = rewrite_pregrad(graph_replace(log_joint, data))
        outputs = [log_joint, *pytensor.grad(log_joint, model.value_vars)]
        function = pytensor.function(model.value_vars, _for_numpy(outputs), mode=Mode("py", "merge"))
        found = np.array(
            [np.concatenate(function(**writing.point(point, shapes)), axis=None) for point in points]
        )
    return found[:, 0], found[:, 1:] @ writing.sparse_matrix


def _without_compiler() -> Any:
    """PyTensor would compile C, for a second each, to fold a constant or to run an inner graph."""
    import pytensor

    return pytensor.config.change_flags(cxx="")


def _for_numpy(outputs: list[Any]) -> list[Any]:
    """Without the operations that PyTensor interprets in a Python loop over the rows."""
    import pytensor.tensor as pt
    from pytensor.graph.rewriting.basic import node_rewriter, out2in
    from pytensor.graph.rewriting.utils import rewrite_graph

    @node_rewriter([pt.softplus])
    def by_formula(graph: Any, node: Any) -> list[Any]:
        (x,) = node.inputs
        return [pt.maximum(x, 0) + pt.log1p(pt.exp(-pt.abs(x)))]

    @node_rewriter([pt.add, pt.mul])
    def in_pairs(graph: Any, node: Any) -> list[Any] | None:
        return [reduce(node.op, node.inputs)] if len(node.inputs) > 2 else None

    return list(rewrite_graph(outputs, include=(), custom_rewrite=out2in(by_formula, in_pairs)))


def _containers(graph: Any) -> list[Any]:
    from pytensor.tensor.sharedvar import TensorSharedVariable

    return [each for each in upstream([graph]) if isinstance(each, TensorSharedVariable)]


def log_joint_of(writing: Writing) -> Any:
    """The Jacobian is one, except where PyMC's value is twice ours, as log σ² is."""
    from pytensor.graph.rewriting.basic import out2in
    from pytensor.graph.rewriting.utils import rewrite_graph
    from pytensor.tensor.rewriting.math import log1p_neg_sigmoid
    from scipy.sparse.linalg import splu

    # PyMC 5 takes gradients before it stabilises log(1 − σ(η)), and they are then NaN where σ rounds to one.
    stable = rewrite_graph(writing.model.logp(), include=(), custom_rewrite=out2in(log1p_neg_sigmoid))
    return stable + float(np.log(np.abs(splu(writing.sparse_matrix).U.diagonal())).sum())


def _from_graph(writing: Writing, ours: bool) -> Callable[[Gaussian, float], Sampler]:
    """Compiling takes seconds, so a model that differs from the last only in its data reuses that."""
    import nutpie
    import pymc as pm
    from pytensor.graph.replace import graph_replace

    model = writing.model
    matrix = writing.matrix
    size = len(matrix)
    # Built first: inside another model's context, PyMC would register its helper variables there.
    log_joint = log_joint_of(writing)
    containers = {f"data{k}": each for k, each in enumerate(_containers(log_joint))}
    key = _fingerprint(log_joint) if ours else object()
    compiled = _LAST.get(key)
    if compiled is None:
        # Our own models' parameters are valid by construction, and their checks slow compiling.
        with pm.Model(model=None, check_bounds=not ours and model.check_bounds) as whitened:
            z = pm.Flat("z", shape=size)
            flat = container("m", np.zeros(size)) + pm.math.dot(container("S", np.eye(size)), z)
            replacements = cut_from(flat, model, value_shapes(model))
            # Copies under our own names, which a user's cannot clash with.
            for name, original in containers.items():
                replacements[original] = copy = original.clone()
                copy.name = name
            pm.Potential("log_joint", graph_replace(log_joint, replacements, strict=False))
        compiled = nutpie.compile_pymc_model(whitened)
        _LAST.clear()
        _LAST[key] = compiled
    data = {name: each.get_value() for name, each in containers.items()} if ours else {}
    return lambda q, by: NutpieSampler(
        compiled.with_data(m=matrix @ q.mean, S=matrix @ _dense(q, by), **data)
    )


def _dense(shape: Gaussian, multiple: float) -> Array:
    return multiple * shape.root.apply(np.eye(len(shape.mean))).T


def _fingerprint(graph: Any) -> str:
    """Of a graph's operations and constants, but not of what its data containers hold."""
    import pytensor

    digest = hashlib.sha256(pytensor.dprint(graph, file="str", print_type=True).encode())
    for each in upstream([graph]):
        if isinstance(getattr(each, "data", None), np.ndarray | np.generic):
            digest.update(each.data.tobytes())
    return digest.hexdigest()
