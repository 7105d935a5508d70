"""Intervals at any level, intervals of probabilities, and draws of predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bayeslin
from bayeslin import InputError
from bayeslin.cli import main
from bayeslin.models import FAMILIES
from tests.groups import cases as grouped
from tests.zoo import CASES, frame

NEW = pd.DataFrame({"x": [1.0, 5.0], "z": [0.5, -1.0]}, index=["p", "q"])
DRAWS = 20_000


def assert_draws_match_predictions(fit, rows):
    """The two routes share only the posterior: one integrates, and the other draws."""
    predicted = fit.predict(rows, level=0.8, intervals=True)
    means = fit.draw_predictions(rows, DRAWS, of="mean")
    observations = fit.draw_predictions(rows, DRAWS)
    classes = fit.to_dict()["model"]["classes"]
    for name, draws in (
        {f"P({k})": means[f"P({k})"] for k in classes}.items() if classes else [("mean", means)]
    ):
        assert_allclose((draws < predicted[f"{name}_low"]).mean(), 0.1, atol=0.02)
        assert_allclose((draws > predicted[f"{name}_high"]).mean(), 0.1, atol=0.02)
    for name in classes or ():
        assert_allclose((observations == name).mean(), means[f"P({name})"].mean(), atol=0.015)
        assert_allclose((observations == name).mean(), predicted[f"P({name})"], atol=0.03)
    for end, level in () if classes else (("low", 0.1), ("high", 0.9)):
        assert ((observations < predicted[end]).mean() < level + 0.015).all()
        assert ((observations <= predicted[end]).mean() > level - 0.015).all()


@pytest.mark.parametrize("method", ["laplace", "importance"])
@pytest.mark.parametrize("name", ["default", *(name for name in CASES if name in FAMILIES)])
def test_draws_match_the_intervals_for_every_family(name, method, tmp_path):
    formula, options = CASES[name]
    fit = bayeslin.fit(formula, frame(), method=method, ess=1000, seed=1, **options)
    assert_draws_match_predictions(bayeslin.load(fit.save(tmp_path / "fit.json")), NEW)


@pytest.mark.parametrize(
    ("formula", "method", "options"),
    [
        ("t ~ x + (z | g)", "laplace", {}),
        ("b ~ x + (1 | g) + (1 | h)", "laplace", {}),
        ("count ~ x + (1 | g)", "importance", {"family": "poisson"}),
        ("trials ~ x + (1 | g)", "nested-laplace", {"family": "ordinal"}),
    ],
)
def test_draws_match_the_intervals_in_known_and_new_groups(formula, method, options, tmp_path):
    fit = bayeslin.fit(formula, grouped.frame(), method=method, ess=1000, seed=1, **options)
    with pytest.warns(UserWarning, match="never saw"):
        assert_draws_match_predictions(
            bayeslin.load(fit.save(tmp_path / "fit.json")), NEW.assign(g=[3, 99], h=1)
        )


def test_rows_of_one_new_group_share_its_effect():
    fit = bayeslin.fit("t ~ x + (1 | top/g)", grouped.frame(), method="exact", seed=1)
    rows = {"x": [0] * 5, "top": [8, 8, 8, 9, 9], "g": [20, 20, 21, 20, None]}
    with pytest.warns(UserWarning, match="never saw"):
        means = fit.draw_predictions(rows, DRAWS, of="mean")
    sds = fit.draws(DRAWS)[["sd(Intercept | top:g)", "sd(Intercept | top)"]]
    assert (means[0] == means[1]).all() and means[4].isna().all()
    expected = 2 * np.cumsum((sds**2).mean())
    assert [(means[0] - means[k]).var() for k in (2, 3)] == pytest.approx(list(expected), rel=0.12)
    at_zero = fit.draw_predictions({"x": [0]}, 100, of="mean", effects="zero")
    assert_allclose(at_zero[0], fit.draws(100)["Intercept"])


def test_a_level_adds_columns_and_changes_none():
    prior = ["flat", "sigma=jeffreys"]
    fit = bayeslin.fit("t ~ x + z", frame(), prior=prior, method="exact")
    usual, found = fit.predict(NEW), fit.predict(NEW, level=0.5, intervals=True)
    assert list(found.columns) == [*usual.columns, "low", "high", "mean_low", "mean_high"]
    pd.testing.assert_frame_equal(found[usual.columns], usual)
    ratio = stats.t.ppf(0.75, 57) / stats.t.ppf(0.975, 57)
    assert_allclose(found.high - found.low, ratio * (usual.q975 - usual.q025), rtol=1e-4)
    assert_allclose(
        found.mean_high - usual["mean"], stats.t.ppf(0.75, 57) * usual.sd * (55 / 57) ** 0.5, rtol=1e-4
    )


def test_a_probabilitys_interval_is_that_of_the_log_odds():
    fit = bayeslin.fit("b ~ x", frame(), method="laplace")
    found, intercept = fit.predict({"x": [0]}, intervals=True).iloc[0], fit.summary().loc["Intercept"]
    ends = expit(intercept[["q025", "q975"]].to_numpy())
    assert list(found[["P(1)_low", "P(1)_high"]]) == pytest.approx(ends)
    assert list(found[["P(0)_high", "P(0)_low"]]) == pytest.approx(1 - ends)


def test_draws_keep_the_rows_labels_and_leave_missing_rows_empty():
    fit = bayeslin.fit("k ~ x + z", frame(), method="laplace", seed=1)
    rows = NEW.assign(x=[np.nan, 1])
    drawn = fit.draw_predictions(rows, 30)
    assert drawn.shape == (30, 2) and drawn.p.isna().all() and set(drawn.q) <= {"low", "mid", "top"}
    assert not drawn.equals(fit.draw_predictions(rows, 30, seed=2))
    assert fit.draw_predictions(rows[:1], 3, of="mean").isna().all(axis=None)


def test_what_cannot_be_done_is_refused():
    fit = bayeslin.fit("t ~ x", grouped.frame(), noise_sd="se", method="exact")
    with pytest.raises(InputError, match="different known noise"):
        fit.draw_predictions(NEW)
    with pytest.raises(InputError, match="such as 0.9"):
        fit.predict(NEW, level=90)
    with pytest.raises(InputError, match="no posterior"):
        bayeslin.fit("t ~ x", frame(), method="least-squares").draw_predictions(NEW)
    with pytest.raises(InputError, match="no intervals"):
        bayeslin.fit("b ~ x", frame(), method="lda").predict(NEW, intervals=True)


def test_the_command_gives_the_same_intervals(tmp_path, capsys):
    fit = bayeslin.fit("b ~ x", frame(), method="ep")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    files = [str(fit.save(tmp_path / "fit.json")), str(tmp_path / "new.csv")]
    assert main(["predict", *files, "--level", "0.9", "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["level"] == 0.9
    assert document["rows"][1]["probabilities_low"]["1"] == fit.predict(NEW, level=0.9)["P(1)_low"]["q"]
    assert main(["predict", *files, "--intervals"]) == 0
    assert capsys.readouterr().out.startswith("class,P(0),P(1),P(0)_low,P(0)_high,P(1)_low,P(1)_high\n")
