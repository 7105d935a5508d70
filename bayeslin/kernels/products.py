"""Matrix products of stand-ins."""

from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.kernels.tracing import Traced

_GATHER_COST = 6
"""Picking one entry for every row costs about as much as this many dense columns."""
_FEW_COLUMNS = 8


def matmul(left: Any, right: Any) -> Any:
    if 0 in (*left.shape, *right.shape):
        return np.zeros(left.shape) @ np.zeros(right.shape)
    if right.ndim == 1:
        return (left * right).sum(axis=-1)
    if left.ndim == 1:
        return matmul(left[None], right)[..., 0, :]
    if type(right) is not Traced and right.ndim == 2:
        return _times_matrix(left, right.T)
    return (left[..., None] * right[..., None, :, :]).sum(axis=-2)


def _times_matrix(vectors: Traced, matrix: Any) -> Traced:
    """A matrix times each vector along the last axis."""
    dense, block, picks = _split(matrix)
    graph = vectors.graph
    results = []
    for vector in vectors.reshape(-1, vectors.shape[-1]):
        parts = [vector[index] * values for index, values in picks]
        if len(dense):
            # The machine's loops run along the rows of a matrix, so those are made the longer side.
            by_columns = len(dense) <= matrix.shape[0]
            product = graph.combine if by_columns else graph.project
            node = product(vector[dense].flat(), block.T if by_columns else block)
            parts.append(Traced.shaped(graph, node, matrix.shape[:1]))
        results.append(sum(parts, Traced.of(graph, np.zeros(matrix.shape[0]))))
    return np.stack(results).reshape(*vectors.shape[:-1], -1)  # type: ignore[return-value]


def _split(matrix: Any) -> tuple[Any, Any, list[tuple[Any, Any]]]:
    """The columns to keep dense and their block; and for the others, each row's first entry, second, …

    A factor's indicators, however many, have one entry in a row between them.
    """
    rows, columns = matrix.shape
    if columns <= _FEW_COLUMNS or np.count_nonzero(matrix) > matrix.size / 2:
        return np.arange(columns), matrix, []
    matrix = sparse.csr_array(matrix)
    filled = np.bincount(matrix.indices, minlength=columns)
    is_dense = filled * _GATHER_COST > rows
    thin = np.flatnonzero(~is_dense)
    rest = matrix[:, thin]
    lengths = np.diff(rest.indptr)
    if lengths.max() * _GATHER_COST > np.count_nonzero(filled[thin]):
        used = np.flatnonzero(filled)
        return used, matrix[:, used].toarray(), []
    picks = []
    for rank in range(lengths.max()):
        present = lengths > rank
        entries = rest.indptr[:-1][present] + rank
        index = np.full(rows, thin[rest.indices[entries[0]]])
        index[present] = thin[rest.indices[entries]]
        values = np.zeros(rows)
        values[present] = rest.data[entries]
        picks.append((index, values))
    dense = np.flatnonzero(is_dense)
    return dense, matrix[:, dense].toarray(), picks
