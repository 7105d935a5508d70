"""The PyMC writing for people to read: every parameter is a deterministic, under its reported name."""

from collections.abc import Container, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.parameters import Block
from bayeslin.models.foreign.graphs import unconstrained
from bayeslin.models.model import DataModel, Model, Writing
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

_NEGLIGIBLE = 1e-12
_SAMPLE_DIMENSIONS = ("chain", "draw", "sample")


def free_name(name: str, taken: Container[str] = ()) -> str:
    """A name that xarray and PyMC both accept: without a slash, and with an underscore after one in use."""
    name = name.replace("/", "∕")
    if name.startswith(":"):
        name = f"_{name}"
    while name in taken or name in _SAMPLE_DIMENSIONS or name.endswith(":"):
        name += "_"
    return name


def readable_pymc(model: Model) -> Any:
    """A user's own model is given back as it is."""
    import pymc as pm

    writing = model.to_pymc()
    data = model.data_model
    if data is None:
        return writing.model
    grouped = as_grouped(data.target)
    parameters = (grouped.joint if grouped else data.target).parameters
    theta = _Theta(writing)
    population = [block for block in parameters.blocks if block.role != "effect"]
    with writing.model as built:
        for block in population:
            values = _generative(data, built) if data.generative else _constrained(block, theta)
            for name, value in zip(block.names, values, strict=True):
                # sigma and the like are mostly there already.
                if block.role != "hyperparameter" or name not in built.named_vars:
                    pm.Deterministic(free_name(name, built.named_vars), value)
        start = len(data.design.names)
        for grouping in data.design.groups:
            size = len(grouping.columns)
            stop = start + size * len(grouping.levels)
            dimension = free_name(grouping.factor, {*built.named_vars, *built.coords})
            built.add_coord(dimension, grouping.levels)
            for at, column in enumerate(grouping.columns):
                name = free_name(f"{column} | {grouping.factor}", built.named_vars)
                pm.Deterministic(name, theta.variable_at(start + at), dims=dimension)
            start = stop
    return writing.model


class _Theta:
    """θ, as graphs of the PyMC model's free variables."""

    def __init__(self, writing: Writing) -> None:
        from scipy.sparse.linalg import inv

        model = writing.model
        self._variables = model.free_RVs
        self._values = [unconstrained(model, each).ravel() for each in model.free_RVs]
        sizes = [writing.layout[each.name].shape[0] for each in model.free_RVs]
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._starts = np.cumsum(sizes) - sizes
        self._inverse = sparse.csr_array(inv(writing.sparse_matrix).reshape(sum(sizes), sum(sizes)))

    def combinations(self, matrix: Any, start: int) -> Iterator[Any]:
        """Each entry of the matrix times θ[start:], made of only the variables that it depends on."""
        import pytensor.tensor as pt

        rows = sparse.csr_array(sparse.csr_array(matrix) @ self._inverse[start : start + matrix.shape[1]])
        for first, last in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
            used = np.abs(rows.data[first:last]) > _NEGLIGIBLE
            columns = rows.indices[first:last][used]
            weights = rows.data[first:last][used]
            terms = []
            for owner in np.unique(self._owners[columns]):
                own = self._owners[columns] == owner
                terms.append(pt.sum(weights[own] * self._values[owner][columns[own] - self._starts[owner]]))
            yield sum(terms[1:], terms[0])

    def variable_at(self, axis: int) -> Any:
        """The free variable that holds one coordinate of θ."""
        return self._variables[self._owners[np.abs(self._inverse[[axis]].toarray()).argmax()]]


def _constrained(block: Block, theta: _Theta) -> list[Any]:
    import pytensor.tensor as pt

    if block.role == "coefficient":
        return list(theta.combinations(block.transform.matrix, block.span.start))
    own = list(theta.combinations(np.eye(block.span.stop - block.span.start), block.span.start))
    if block.shift is not None:
        (shift,) = theta.combinations(block.shift[None], 0)
        return [
            shift + sum(w * pt.exp(log) for w, log in zip(row, own, strict=True)) for row in _by_gap(block)
        ]
    return [pt.exp(own[0])] if block.transform.matrix is not None else _correlations(own)


def _by_gap(block: Block) -> Array:
    """(cuts, gaps). Cuts are linear in their gaps, whose logarithms are in θ."""
    logs = np.where(np.eye(block.span.stop - block.span.start), 0, -np.inf)
    return block.transform.constrain(logs).T


def _correlations(angles: list[Any]) -> list[Any]:
    """From the inverse tanh of each partial correlation, through the Cholesky factor."""
    import pytensor.tensor as pt

    size = round((1 + np.sqrt(1 + 8 * len(angles))) / 2)
    pairs = dict(zip(combinations(range(size), 2), angles, strict=True))
    root = {}
    for i in range(size):
        left = 1.0
        for j in range(i):
            root[i, j] = left * pt.tanh(pairs[j, i])
            left = left / pt.cosh(pairs[j, i])
        root[i, i] = left
    return [sum(root[i, k] * root[j, k] for k in range(j + 1)) for j, i in pairs]


def _generative(model: DataModel, built: Any) -> list[Any]:
    """The shares, the means and the covariance's upper triangle."""
    classes = len(model.design.classes or ())
    size = len(model.design.names) - (model.design.intercept is not None)
    cov = built["covariance"]
    return [
        *(built["shares"][k] for k in range(classes)),
        *(built["means"][k, j] for k in range(classes) for j in range(size)),
        *(cov[i, j] for i, j in zip(*np.triu_indices(size), strict=True)),
    ]
