"""Rows whose Gaussian noise has a known covariance. Each unit is scored given all the other rows.

If P is the noise's precision and r the residuals, a block B has precision P_BB and residual P_BB⁻¹ (P r)_B.
"""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, solve_triangular

from bayeslin.grading.loo.units import Scores, Units
from bayeslin.models.linear import CorrelatedRegression
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.terms.priors.normal import Normal

_PRECISIONS: WeakKeyDictionary[CorrelatedRegression, Array] = WeakKeyDictionary()
"""Inverting takes longer than all the rest, and every method needs the same."""


class CorrelatedBlocks(Units):
    def __init__(self, model: CorrelatedRegression, index: Array) -> None:
        if model not in _PRECISIONS:
            _PRECISIONS[model] = cho_solve((model.noise_root, True), np.eye(len(index)))
        precision = _PRECISIONS[model]
        self.members = sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))))
        self.counts = np.ones(self.members.shape[0])
        self.cost = len(index)
        data = np.column_stack([model.predictor(slice(None))[:], model.design.response - model.offset])
        self.whitened = precision @ data
        self.constants = np.empty(len(self.counts))
        for unit, rows in enumerate(np.split(self.members.indices, self.members.indptr[1:-1])):
            root = np.linalg.cholesky(precision[np.ix_(rows, rows)])
            self.whitened[rows] = solve_triangular(root, self.whitened[rows], lower=True)
            self.constants[unit] = np.log(np.diag(root)).sum()

    def scores(self, points: Array, units: Array) -> Scores:
        members = self.members[units]
        rows = self.whitened[members.indices]
        logs = np.empty((len(points), len(units)))
        for some in blocks(len(points), len(rows)):
            each = Normal().log(rows[:, -1] - points[some] @ rows[:, :-1].T)
            logs[some] = np.add.reduceat(each, members.indptr[:-1], axis=1)
        return Scores.plain(logs + self.constants[units])
