"""With many rows the draws' densities come from a quartic. It must never be the cause of a wrong one."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bayeslin.core import progress
from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Settings
from bayeslin.core.shared import Shared
from bayeslin.methods import densities
from bayeslin.methods.densities import TOLERANCE, log_densities
from bayeslin.methods.ep import ep
from bayeslin.methods.importance.proposals import Student
from bayeslin.methods.laplace import laplace
from bayeslin.methods.table import METHODS
from bayeslin.targets.quartic import MOST_ERROR
from tests.zoo import frame, model_of

ROWS = 4000
RARE = 12


def target_of(formula, **options):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, ROWS))
    rare = np.arange(ROWS) < RARE
    columns = {"x": x, "z": z, "rare": 1.0 * rare, "w": rng.integers(1, 4, ROWS), "n": np.full(ROWS, 5)}
    # The rare rows have no event, so their coefficient is cut off by a wall.
    columns["b"] = rng.binomial(1, expit(x - z / 2)) * ~rare
    columns["k"] = rng.binomial(5, expit(x))
    columns["c"] = rng.poisson(np.exp(1 + x / 2 + z))
    return model_of(formula, pd.DataFrame(columns), **options).target


def draws(target, df):
    return Student(ep(target).posterior, df).draw(np.random.default_rng(1), 600)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("b ~ x + z + rare", {}),
        ("b ~ x", {"prior": "flat"}),
        ("b ~ 0 + x + z", {"family": "probit", "weights": "w"}),
        ("b ~ x + z", {"family": "cloglog", "prior": "cauchy(0, 1)"}),
        ("k ~ x + z", {"trials": "n", "prior": "laplace(0, 1)"}),
        ("c ~ x", {"family": "poisson", "offset": "z"}),
    ],
)
def test_the_densities_are_the_target_s_own_in_the_bulk_and_in_the_tails(formula, options):
    target = target_of(formula, **options)
    quartic = densities._quartic(target)
    near = quartic.around.draw(np.random.default_rng(0), 300)
    assert np.sqrt(np.square(quartic.log_density(near) - target.log_density(near)).mean()) < MOST_ERROR
    points = draws(target, 2.5)
    assert log_densities(target, points) == pytest.approx(target.log_density(points), abs=TOLERANCE, rel=0)


def test_only_the_rows_that_a_quartic_fits_badly_are_left():
    left = densities._quartic(target_of("b ~ x + z + rare")).rest.factors[0]
    assert left.map.matrix[:, -1].sum() == RARE and len(left.counts) < ROWS / 20


def test_a_wrong_quartic_is_found_out(monkeypatch):
    target = target_of("b ~ x + z")
    right = densities._quartic(target)
    coefficients = right.coefficients.copy()
    coefficients[-1, -1] -= 0.002
    wrong, points = replace(right, coefficients=coefficients), draws(target, 6)
    monkeypatch.setattr(densities, "_quartic", lambda target: wrong)
    exact = target.log_density(points)
    assert np.abs(wrong.log_density(points) - exact).max() > 10 * TOLERANCE
    assert log_densities(target, points) == pytest.approx(exact, abs=2 * TOLERANCE, rel=0)


def test_fits_are_made_once_and_do_not_keep_their_target_alive():
    target = target_of("b ~ x + z")
    assert ep(target) is ep(target) and laplace(target).posterior.mean is laplace(target).posterior.mean
    alive = weakref.ref(target.factors[0])
    gc.disable()
    try:
        del target
        assert alive() is None
    finally:
        gc.enable()


def test_a_refusal_is_reached_once():
    shared, calls = Shared(), []

    def refuse():
        calls.append(1)
        raise NotApplicable("no fixed point")

    for _ in range(2):
        with pytest.raises(NotApplicable, match="no fixed point"):
            shared.get("ep", refuse)
    assert len(calls) == 1


def test_long_loops_say_how_far_they_are(monkeypatch):
    monkeypatch.setattr(progress, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(densities, "_STEP", 1)
    model, lines = model_of("b ~ x", frame(40)), []
    METHODS["skew-ep"].fit(model, Settings(1, progress=lines.append))
    assert lines[1].startswith("Fitting skew-ep. Matching moments: 2 sweeps")
    assert any(
        line.startswith("Correcting the skew: 64 of 20,000 draws") and "left" in line for line in lines
    )
