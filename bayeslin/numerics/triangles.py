"""Least squares through the triangle R of A = QR. AᵀA, which squares the rounding, is never formed."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.rank import column_lengths


def stacked_triangle(pieces: Iterable[Array], width: int) -> Array:
    """R with RᵀR = Σ AᵀA over the pieces A, in bounded memory. Fewer rows than `width` stay as they are."""
    waiting: list[Array] = [np.zeros((0, width))]
    # Factorising too few new rows at a time would repeat the work on the old ones.
    cells = max(1 << 16, 4 * width**2)
    for piece in pieces:
        for some in blocks(len(piece), width, cells):
            waiting.append(piece[some])
            if sum(part.size for part in waiting) >= cells:
                waiting = [merge_triangles(waiting)]
    rows = np.vstack(waiting)
    return merge_triangles([rows]) if len(rows) >= width else rows


def triangle(counts: Array, *parts: Array) -> Array:
    """R with RᵀR = Aᵀ diag(counts) A, where A is `parts` side by side. It has min(A.shape) rows."""
    width = sum(1 if part.ndim == 1 else part.shape[1] for part in parts)
    pieces = (
        np.column_stack([part[rows] for part in parts]) * np.sqrt(counts[rows])[:, None]
        for rows in blocks(len(counts), width, cells=1 << 15)
    )
    factor = stacked_triangle(pieces, width)
    return factor if len(factor) == width else merge_triangles([factor])


def merge_triangles(parts: list[Array]) -> Array:
    """The triangle of all the parts' rows together."""
    return np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))


def inverse_triangle(factor: Array) -> Array:
    """R⁻¹, which is a square root of (AᵀA)⁻¹."""
    return solve_triangular(factor, np.eye(len(factor)), check_finite=False)


def solve_least_squares(matrix: Array, targets: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Minimise Σ countsᵢ (tᵢ − xᵢᵀw)² for each column t of the (n, k) `targets`.

    Returns the (columns, k) solutions, the (n, k) residuals and R⁻¹. The matrix has full rank.
    """
    width = matrix.shape[1]
    factor = triangle(counts, matrix, targets)
    square = factor[:width, :width]
    solution, root = solve_triangular(square, factor[:width, width:]), inverse_triangle(square)
    if np.abs(root * column_lengths(square)[:, None]).max(initial=0) < 100:
        return solution, targets - matrix @ solution, root
    # Nearly dependent columns cost digits. Residuals in extended precision win them back.
    precise = solution.astype(np.longdouble)
    residuals = np.empty_like(targets)
    for _ in range(3):
        gradient = np.zeros_like(precise)
        for rows in blocks(*matrix.shape):
            block = matrix[rows].astype(np.longdouble)
            residuals[rows] = gaps = targets[rows] - np.dot(block, precise)
            gradient += np.dot(block.T, gaps * counts[rows, None])
        precise += root @ (root.T @ gradient.astype(float))
    return precise.astype(float), residuals, root


def graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, s and V of the thin A = U diag(s) Vᵀ, with small s accurate when columns' units differ.

    The usual algorithm errs by a fraction of the largest s, which can swamp a column in small
    units. The slower Jacobi method (LAPACK's dgejsv) does not.
    """
    lengths = column_lengths(matrix)[matrix.any(axis=0)]
    if lengths.size and lengths.max() > 100 * lengths.min():
        tall = matrix.shape[0] >= matrix.shape[1]
        values, left, right, work, _, failed = lapack.dgejsv(matrix if tall else matrix.T, joba=2, jobp=1)
        if not failed:
            values = values * work[0] / work[1]
            return (left, values, right) if tall else (right, values, left)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left, values, right.T
