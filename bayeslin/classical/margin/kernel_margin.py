"""The maximum-margin program for a kernel.

Pairwise steps are quickest when the kernel matrix is well conditioned, and crawl when it is not.
Then the interior-point method takes over, on the rows that look like support vectors. Both have a
limit on their work.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslin.classical.margin.central_path import follow_path
from bayeslin.classical.margin.feature_margin import solve_with_features
from bayeslin.classical.margin.newton_steps import FeatureSystem, KernelSystem, System
from bayeslin.classical.margin.program import Inseparable, Solution, certify, flaw
from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array, blocks

TOLERANCE = 1e-6
FEW_ROWS = 400
"""Up to here the interior-point method is done before numba has loaded."""
_SOFT_WORK, _HARD_WORK = 1e11, 6e9
"""Operations for one Newton step, summed over the working sets: two minutes in all, or ten seconds."""


@dataclass(frozen=True, eq=False)
class KernelProgram:
    kernel: Callable[[Array, Array], Array]
    inputs: Array
    signs: Array
    costs: Array
    progress: Callable[[str], None]

    def solve(self, features: Callable[[], Array] | None = None, few_features: bool = False) -> Solution:
        """The best solution found; the caller judges its certificate. Raises Inseparable.

        `features` makes the kernel's explicit features, if there are not too many. If they are so
        few that solving with them is quick, `few_features` gives pairwise steps only a brief try.
        """
        count = len(self.signs)
        pieces = (self.inputs[rows] for rows in blocks(count, 1, cells=32))
        diagonal = np.concatenate([self.kernel(piece, piece).diagonal() for piece in pieces])
        if count <= FEW_ROWS and (solution := self._by_working_sets(np.arange(count), diagonal)):
            return solution

        from bayeslin.classical.margin.smo import PairwiseSolver

        meter = Meter(self.progress, "Finding the margin by pairwise steps", None, "rows of the kernel")

        def row(index: int) -> Array:
            meter.advance()
            return self.kernel(self.inputs[index : index + 1], self.inputs)[0]

        pairwise = PairwiseSolver(row, diagonal, self.signs, self.costs)

        def step(steps: int) -> Solution:
            near = certify(*pairwise.run(steps, 5e-3, meter), self.signs, self.costs)
            if near.violation <= 5e-3:
                finished = pairwise.finish() or pairwise.run(steps, TOLERANCE, meter)
                near = certify(*finished, self.signs, self.costs)
            # Sums that were updated step by step know nothing of their own rounding.
            return near if 1e-14 * near.dual @ diagonal < TOLERANCE else self._certify(near.dual)

        rough = step(500 if few_features else 10_000 + 10 * count)
        if features is not None and rough.violation > TOLERANCE:
            return solve_with_features(features(), self.signs, self.costs, self.progress)
        if TOLERANCE < rough.violation < 0.5:
            rough = step(40 * count)
        if rough.violation <= TOLERANCE:
            return rough
        if exact := self._by_working_sets(self._likely_support(rough), diagonal):
            return min(exact, rough, key=flaw)
        # Only pairwise steps are left. They go on for as long as they make headway.
        before = np.inf
        while TOLERANCE < rough.violation < 0.7 * before:
            before, rough = rough.violation, step(60 * count)
        return rough

    def _certify(self, dual: Array) -> Solution:
        centres, weights = self.inputs[dual > 0], (dual * self.signs)[dual > 0]
        pieces = (self.inputs[rows] for rows in blocks(len(dual), len(centres)))
        sums = np.concatenate([self.kernel(piece, centres) @ weights for piece in pieces])
        return certify(dual, sums, self.signs, self.costs)

    def _likely_support(self, rough: Solution) -> Array:
        """Rows of both classes to start from. A few hard ones can show that no hard margin exists."""
        order = np.lexsort([self.signs * rough.scores, -rough.dual])
        hardest = np.concatenate([order[self.signs[order] == sign][: FEW_ROWS // 2] for sign in (-1, 1)])
        if np.isinf(self.costs[0]):
            return hardest
        rows = np.union1d(hardest, np.flatnonzero((rough.dual > 0) | (self.signs * rough.scores < 1.2)))
        return rows if len(rows) < 0.75 * len(order) else np.arange(len(order))

    def _by_working_sets(self, rows: Array, diagonal: Array) -> Solution | None:
        """Solve on `rows`, add those inside the margin, and repeat. None if that is too much work."""
        hard = np.isinf(self.costs[0])
        work = _HARD_WORK if hard else _SOFT_WORK
        while True:
            system, cost = self._system(rows, diagonal[rows], work)
            if system is None:
                return None
            costs = limits = self.costs[rows]
            if hard:
                # Kernel sums of size Σa = 1/margin² must cancel to give a score, which limits the margin.
                limits = np.full(len(rows), 2e12 / (diagonal[rows].max() or 1))
            if (partial := follow_path(system, costs, limits, TOLERANCE, self.progress)) is None:
                raise Inseparable
            dual = np.zeros(len(self.signs))
            dual[rows] = partial.dual
            solution = self._certify(dual)
            margins = self.signs * solution.scores
            inside = np.setdiff1d(np.flatnonzero(margins < 1 - TOLERANCE), rows)
            if not inside.size:
                return solution
            work -= max(cost, 1e8)
            if hard:
                # Keeping every support vector makes the objective rise, so the sets cannot cycle.
                support = np.flatnonzero(dual)
                others = np.setdiff1d(np.arange(len(dual)), support)
                rows = np.append(support, others[np.argsort(margins[others])[: max(len(support), FEW_ROWS)]])
            else:
                rows = np.union1d(rows, np.flatnonzero(margins < 2))

    def _system(self, rows: Array, diagonal: Array, work: float) -> tuple[System | None, float]:
        """The cheaper way to take Newton steps on `rows`, and one step's cost if that is within `work`."""
        count, signs = len(rows), self.signs[rows]
        features = self._cholesky(rows, diagonal, min(count / 4, np.sqrt(max(work, 0) / count / 4)))
        if features is not None:
            signed = np.column_stack([features, np.ones(count)]) * signs[:, None]
            return FeatureSystem(signed), 4 * count * features.shape[1] ** 2
        if count**3 / 3 > work:
            return None, 0
        return KernelSystem(self.kernel(self.inputs[rows], self.inputs[rows]), signs), count**3 / 3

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
