"""A linear program that gives up has not shown that the outcomes overlap."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize

import bayeslin
from bayeslin.numerics import cones
from bayeslin.numerics.degeneracy import recession_columns

# x + z separates all rows but the last four, which lie on the boundary with both outcomes.
QUASI = pd.DataFrame(
    {
        "x": [3, -1, 2, -3, 1, -2, 1, 1, -2, -2],
        "z": [-1, 3, 2, 1, -3, -2, -1, -1, 2, 2],
        "y": [1, 1, 1, 0, 0, 0, 0, 1, 0, 1],
    }
)
MATRIX = np.column_stack([np.ones(10), QUASI.x, QUASI.z])
SIGNS = 2.0 * QUASI.y.to_numpy() - 1


def give_up(monkeypatch, status, always):
    real = scipy.optimize.linprog

    def linprog(*given, **options):
        if always or "A_eq" in options:
            return scipy.optimize.OptimizeResult(status=status, message="gave up", x=None)
        return real(*given, **options)

    monkeypatch.setattr(scipy.optimize, "linprog", linprog)
    monkeypatch.setattr(cones, "_balance", lambda frame: (False, None))


@pytest.mark.parametrize("status", [1, 4])
def test_a_second_program_settles_it_either_way(status, monkeypatch):
    give_up(monkeypatch, status, always=False)
    assert {1, 2} <= set(recession_columns(MATRIX, SIGNS))
    assert recession_columns(np.vstack([MATRIX, MATRIX[0]]), np.append(SIGNS, -1)) is None


@pytest.mark.parametrize("status", [1, 4])
@pytest.mark.parametrize("family", ["logistic", "softmax"])
def test_an_open_question_is_said_and_stops_a_fit_that_depends_on_it(status, family, monkeypatch):
    give_up(monkeypatch, status, always=True)
    options = {"method": "laplace", "family": family}
    fitted = bayeslin.fit("y ~ x + z", QUASI, prior="normal(0, 2)", **options)
    assert "separation-unknown" in [note["code"] for note in fitted.to_dict()["warnings"]]
    with pytest.raises(bayeslin.ComputationError, match="separated gave up.*--prior"):
        bayeslin.fit("y ~ x + z", QUASI, prior="flat", **options)


def test_irls_does_not_go_on(monkeypatch):
    give_up(monkeypatch, 4, always=True)
    with pytest.raises(bayeslin.ComputationError, match="separated gave up"):
        bayeslin.fit("y ~ x + z", QUASI, method="irls")
