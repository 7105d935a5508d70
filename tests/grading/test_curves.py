import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeslin
from bayeslin.grading.curves import curves, input_grid, plotted_response
from bayeslin.methods.table import METHODS
from tests import zoo


def drawn(formula, method, **options):
    fitted = bayeslin.fit(formula, zoo.frame(), method=method, **options)
    grid = input_grid(fitted._design)
    return fitted, grid, curves(fitted._rule, grid, np.random.default_rng(0) if method in METHODS else None)


def test_a_band_is_what_predict_gives_for_the_raw_input():
    fitted, grid, found = drawn("t ~ bs(x, df=5)", "exact", standardize=True, offset="o")
    expected = fitted.predict(pd.DataFrame({"x": grid.axes[0], "o": zoo.frame()["o"].median()}))
    assert np.vstack([found.values.T, found.band]) == pytest.approx(
        expected[["mean", "q025", "q975"]].to_numpy().T
    )


def test_the_first_of_two_inputs_runs_along_a_row_of_the_grid():
    fitted, grid, found = drawn("b ~ x + z", "irls")
    corner = fitted.predict({"x": [grid.axes[0][-1]], "z": [grid.axes[1][0]]})
    assert found.values.reshape(len(grid.axes[1]), -1)[0, -1] == pytest.approx(corner["P(1)"][0])


def test_a_probabilitys_band_is_its_posterior_interval():
    fitted, grid, found = drawn("b ~ 0 + I(x + 10)", "laplace")
    ends = fitted.summary()[["q025", "q975"]].to_numpy()
    assert found.band == pytest.approx(expit(ends.T * (grid.axes[0] + 10)), abs=0.006)


@pytest.mark.parametrize("formula", ["t ~ 1", "t ~ k", "t ~ C(w)", "t ~ x + k", "t ~ x + z + o"])
def test_there_is_no_grid_without_one_or_two_numeric_inputs(formula):
    assert input_grid(zoo.model_of(formula, zoo.frame()).design) is None


def test_a_grid_stays_where_a_logarithm_exists():
    design = zoo.model_of("b ~ log(x) + z", zoo.frame().assign(x=np.linspace(0.01, 9, 60))).design
    assert input_grid(design).axes[0][0] == 0.01


def test_counts_are_shown_at_one_exposure():
    data = {"x": [1, 2, 3], "y": [2, 4, 16], "t": [1, 2, 8]}
    design = zoo.model_of("y ~ x", data, family="poisson", offset="log(t)").design
    assert plotted_response(design) == pytest.approx([4, 4, 4])
