import numpy as np
import pytest
from scipy import sparse

from bayeslin.numerics.curvature import DenseCurvature, NotPositiveDefinite, RowCurvature
from bayeslin.numerics.roots import LowRankRoot, multiply


@pytest.mark.parametrize(("rows", "columns"), [(40, 5), (20, 300)])
def test_every_route_inverts_the_matrix(rows, columns):
    rng = np.random.default_rng(0)
    x, weights, diagonal = rng.normal(size=(rows, columns)), rng.random(rows), rng.random(columns) + 0.1
    diagonal[:2], weights[0] = (0, -0.01), -1e-4
    matrix = np.diag(diagonal) + (x.T * weights) @ x
    curvature, inverse = RowCurvature(diagonal, x, weights), np.linalg.inv(matrix)
    assert isinstance(curvature.inverse_root(), LowRankRoot) == (columns > rows)
    for scale in (curvature.inverse_root(), curvature._by_qr(), DenseCurvature(matrix).inverse_root()):
        np.testing.assert_allclose(multiply(scale, np.eye(columns)), inverse, atol=1e-9)
        np.testing.assert_allclose(scale.whiten(scale.apply(x)), x, atol=1e-9)
        np.testing.assert_allclose(scale.variances(x), np.diag(x @ inverse @ x.T), rtol=1e-8)
        np.testing.assert_allclose(scale.variances(sparse.eye_array(columns).tocsr()), np.diag(inverse))
        assert 2 * scale.log_det == pytest.approx(-np.linalg.slogdet(matrix)[1])


def test_a_column_far_from_zero_keeps_its_digits():
    seconds = np.arange(50.0)
    rows = np.column_stack([np.ones(50), 1.7e9 + seconds])
    scale = RowCurvature(np.zeros(2), rows, np.ones(50)).inverse_root()
    assert scale.variances(np.array([[0.0, 1.0]])) == pytest.approx(1 / (50 * seconds.var()), rel=1e-6)


def test_a_singular_matrix_is_refused():
    with pytest.raises(NotPositiveDefinite):
        RowCurvature(np.zeros(2), np.ones((5, 2)), np.ones(5)).inverse_root()
