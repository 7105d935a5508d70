"""The maximum-margin program for a kernel.

Pairwise steps are quickest when the kernel matrix is well conditioned, and crawl when it is not.
But then it has low rank, so its Cholesky factor is a short list of features for the interior-point
method. The two take turns, each with a limit on its work.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.interior_point import solve_with_features
from bayeslin.numerics.margins import Solution, certify

TOLERANCE = 1e-6
FEW_ROWS = 400
"""Up to here the interior-point method is done before numba has loaded."""


def kernel_sums(
    kernel: Callable[[Array, Array], Array], rows: Array, centres: Array, weights: Array
) -> Array:
    """Σₘ weightsₘ k(x, centresₘ) for each of the `rows` x, in bounded memory."""
    sums = np.zeros(len(rows))
    for block in blocks(len(rows), len(centres)):
        sums[block] = kernel(rows[block], centres) @ weights
    return sums


@dataclass(frozen=True, eq=False)
class KernelProgram:
    kernel: Callable[[Array, Array], Array]
    inputs: Array
    signs: Array
    costs: Array

    def solve(self, features: Callable[[], Array] | None = None) -> Solution:
        """The best solution found; the caller judges its certificate. Raises Inseparable.

        `features` makes the kernel's explicit features, if there are not too many.
        """
        count = len(self.signs)
        pieces = (self.inputs[rows] for rows in blocks(count, 1, cells=32))
        diagonal = np.concatenate([self.kernel(piece, piece).diagonal() for piece in pieces])
        if count <= FEW_ROWS and (solution := self._by_factoring(np.arange(count), diagonal, np.inf)):
            return solution

        from bayeslin.numerics.smo import PairwiseSolver

        pairwise = PairwiseSolver(self._row, diagonal, self.signs, self.costs)
        for steps, work in ((10_000 + 10 * count, 1e9), (300 * count, 3e10)):
            rough = certify(*pairwise.run(steps, TOLERANCE), self.signs, self.costs)
            if rough.violation <= TOLERANCE:
                break
            if features is not None:
                return solve_with_features(features(), self.signs, self.costs)
            if solution := self._by_factoring(self._likely_support(rough), diagonal, work):
                return solution
        # Sums that were updated step by step know nothing of their own rounding.
        return rough if 1e-14 * rough.dual @ diagonal < TOLERANCE else self._certify(rough.dual)

    def _row(self, index: int) -> Array:
        return self.kernel(self.inputs[index : index + 1], self.inputs)[0]

    def _certify(self, dual: Array) -> Solution:
        used = dual > 0
        sums = kernel_sums(self.kernel, self.inputs, self.inputs[used], (dual * self.signs)[used])
        return certify(dual, sums, self.signs, self.costs)

    def _likely_support(self, rough: Solution) -> Array:
        """Rows of both classes to start from. A few hard ones can show that no hard margin exists."""
        order = np.lexsort([self.signs * rough.scores, -rough.dual])
        hardest = np.concatenate([order[self.signs[order] == sign][: FEW_ROWS // 2] for sign in (-1, 1)])
        if np.isinf(self.costs[0]):
            return hardest
        return np.union1d(hardest, np.flatnonzero((rough.dual > 0) | (self.signs * rough.scores < 1.2)))

    def _by_factoring(self, rows: Array, diagonal: Array, work: float) -> Solution | None:
        """Solve on `rows`, add those inside the margin, and repeat. None past rows × rank² = `work`."""
        while (features := self._cholesky(rows, diagonal[rows], np.sqrt(work / len(rows)))) is not None:
            # Kernel sums of size 1/margin² must cancel to give a score, which limits the margin.
            narrowest = 1e-6 * np.sqrt(diagonal[rows].max())
            dual = np.zeros(len(self.signs))
            dual[rows] = solve_with_features(features, self.signs[rows], self.costs[rows], narrowest).dual
            solution = self._certify(dual)
            margins = self.signs * solution.scores
            inside = np.setdiff1d(np.flatnonzero(margins < 1 - TOLERANCE), rows)
            if not inside.size:
                return solution
            rows = np.append(rows, inside[np.argsort(margins[inside])[: len(rows)]])
        return None

    def _cholesky(self, rows: Array, diagonal: Array, most: float) -> Array | None:
        """F with FFᵀ = K on `rows` to rounding, by pivoting; None if it needs over `most` columns."""
        inputs, left = self.inputs[rows], diagonal.copy()
        factor = np.zeros((int(min(most, len(rows))) + 1, len(rows)))
        for rank in range(len(factor)):
            pivot = left.argmax()
            if left[pivot] <= 2e-15 * diagonal.max():
                return factor[: max(rank, 1)].T
            column = self.kernel(inputs[pivot : pivot + 1], inputs)[0] - factor[:rank, pivot] @ factor[:rank]
            factor[rank] = column / np.sqrt(left[pivot])
            left -= factor[rank] ** 2
            left[pivot] = 0
        return None
