"""Predictions of fits with group terms, against simulation, closed forms and lme4."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayeslin
from bayeslin import cli
from bayeslin.inputs.tables.reader import read_table

SLEEP = bayeslin.dataset("sleepstudy")
NEW = pd.DataFrame({"Days": [0, 9, 9, 4], "Subject": [308, 309, 999, None]})


def crossed_data():
    rng = np.random.default_rng(3)
    a, b = np.tile(np.arange(12), 10), np.repeat(np.arange(5), 24)
    x = rng.normal(size=120)
    eta = 0.5 * x + rng.normal(size=12)[a] + rng.normal(size=5)[b]
    columns = {"t": eta + rng.normal(size=120), "y": rng.binomial(1, special.expit(eta))}
    return pd.DataFrame(columns | {"n": rng.poisson(np.exp(eta / 2)), "x": x, "a": a, "b": b})


@cache
def sleep_fit(**options):
    return bayeslin.fit("Reaction ~ Days + (Days | Subject)", SLEEP, method="exact", seed=1, **options)


def test_known_new_and_missing_groups():
    with pytest.warns(
        UserWarning, match=r"1 of 4 rows is in a group that the fit never saw \(1 in 'Subject'\)"
    ):
        found = sleep_fit().predict(NEW)
    # lme4 1.1-31 predicts these from lmer(Reaction ~ Days + (Days | Subject), sleepstudy).
    assert found["mean"][:3].tolist() == pytest.approx([253.66, 227.63, 345.61], abs=2)
    assert found.iloc[3].isna().all()


def test_a_new_group_and_an_effect_of_zero_match_simulation():
    draws, rng = sleep_fit().draws(100_000, seed=2), np.random.default_rng(0)
    assert list(draws) == list(sleep_fit().summary().index)
    intercept, slope, first, second, correlation, sigma = draws.to_numpy().T
    spread = np.sqrt(first**2 + 81 * second**2 + 18 * correlation * first * second)
    for effects, rows, sd in (("groups", NEW[2:3], spread), ("zero", {"Days": [9]}, 0)):
        mean = intercept + 9 * slope + sd * rng.normal(size=len(draws))
        ends = np.quantile(mean + sigma * rng.normal(size=len(draws)), [0.025, 0.975])
        found = sleep_fit()._predict(read_table(rows), effects)[0].iloc[0]
        assert found.tolist() == pytest.approx([mean.mean(), mean.std(), *ends], rel=0.02)


@pytest.mark.parametrize("method", ["laplace", "ep", "quadrature"])
def test_a_new_group_has_the_probability_averaged_over_groups(method):
    fit = bayeslin.fit("y ~ x + (1 | a)", crossed_data(), method=method, seed=1)
    intercept, slope, sd = fit.draws(100_000).to_numpy().T
    effect = sd * np.random.default_rng(0).normal(size=len(sd))
    with pytest.warns(UserWarning, match="never saw"):
        new = fit.predict({"x": [2], "a": ["new"]})["P(1)"][0]
    zero = fit.predict({"x": [2]}, effects="zero")["P(1)"][0]
    expected = [special.expit(intercept + 2 * slope + each).mean() for each in (effect, 0)]
    assert [new, zero] == pytest.approx(expected, abs=0.005)


def test_a_row_can_be_new_in_one_factor_only():
    fit = bayeslin.fit("t ~ 1 + (1 | a) + (1 | b)", crossed_data(), method="exact", seed=1)
    with pytest.warns(UserWarning, match=r"3 of 4 rows are .* \(2 in 'a', 2 in 'b'\)"):
        found = fit.predict({"a": [3, 3, 99, 99], "b": [1, 99, 1, 99]})
    effects = fit.group_effects().set_index(["factor", "level"])["mean"]
    a, b = effects["a", "3"], effects["b", "1"]
    expected = fit.summary()["mean"]["Intercept"] + np.array([a + b, a, b, 0])
    assert found["mean"].tolist() == pytest.approx(expected, abs=0.01)
    assert found["sd"][0] < found["sd"][1:3].min() <= found["sd"][1:3].max() < found["sd"][3]


def test_the_table_of_effects():
    effects = sleep_fit().group_effects()
    assert list(effects) == ["factor", "level", "term", *sleep_fit().summary()]
    row = effects.loc["Days | Subject[308]"]
    assert (len(effects), *row.iloc[:3]) == (36, "Subject", "308", "Days")
    assert row["mean"] == pytest.approx(9.20, abs=0.3)  # lme4's ranef
    with pytest.raises(bayeslin.InputError, match="no group effects"):
        bayeslin.fit("Reaction ~ Days", SLEEP, method="laplace").group_effects()


def test_standardised_slopes_predict_from_raw_rows():
    found, raw = (fit.predict(NEW[:2])["mean"] for fit in (sleep_fit(standardize=True), sleep_fit()))
    assert found.tolist() == pytest.approx(raw.tolist(), abs=3)


def test_the_command(tmp_path, capsys):
    saved = str(sleep_fit().save(tmp_path / "fit.json"))
    NEW.to_csv(rows := str(tmp_path / "rows.csv"), index=False)
    NEW[["Days"]].to_csv(days := str(tmp_path / "days.csv"), index=False)
    assert cli.main(["predict", saved, rows, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [note["code"] for note in found["warnings"]] == ["new-groups", "rows-not-predicted", "outliers"]
    assert found["rows"][1]["mean"] == pytest.approx(227.63, abs=2)
    assert cli.main(["predict", saved, days]) == 2
    assert "--effects zero" in capsys.readouterr().err
    assert cli.main(["predict", saved, days, "--effects", "zero", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][1]["mean"] == pytest.approx(345.61, abs=0.5)
    assert cli.main(["predict", saved, days, "--effects", "none"]) == 2


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_reml_predicts_as_lme4_does():
    fit = bayeslin.fit("Reaction ~ Days + (Days | Subject)", SLEEP, method="reml")
    assert fit.predict(NEW[:3])["mean"].tolist() == pytest.approx([253.6637, 227.6348, 345.6107], abs=0.01)
    assert fit.group_effects()["estimate"][:2].tolist() == pytest.approx([2.258551, 9.198976], abs=0.001)


@pytest.mark.parametrize("method", ["least-squares", "discriminant"])
def test_an_estimator_never_ignores_group_terms(method):
    with pytest.raises(bayeslin.InputError, match="group terms"):
        bayeslin.fit("y ~ x + (1 | a)", crossed_data(), method=method)


@pytest.mark.parametrize("method", ["least-squares", "gls", "ml"])
def test_an_estimator_uses_each_rows_noise_or_refuses(method):
    data = {"y": [1.0, 2.0, 6.0], "se": [1, 1, 2]}
    try:
        fit = bayeslin.fit("y ~ 1", data, method=method, noise_sd="se")
    except bayeslin.InputError as error:
        assert "--noise-sd" in str(error)
    else:
        assert fit.summary().loc["Intercept"].tolist() == pytest.approx([2, 2 / 3])


def test_many_rows_are_predicted_in_parts_that_are_counted(monkeypatch):
    table, said = read_table(NEW), []
    whole = sleep_fit()._predict(table, "groups", 0.9, True)[0]
    monkeypatch.setattr("bayeslin.api.predicting._ROWS_AT_ONCE", 2)
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    pd.testing.assert_frame_equal(sleep_fit()._predict(table, "groups", 0.9, True, said.append)[0], whole)
    assert said[0].startswith("Predicting: 2 of 3 rows (66%), about")
