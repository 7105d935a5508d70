"""Suites and studies of models with group effects."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from bayeslin import InputError
from bayeslin.api.result import Result
from bayeslin.cli import main
from bayeslin.core.fit import Settings
from bayeslin.methods.table import METHODS, Method
from bayeslin.models.request import Request
from bayeslin.studies import group_scenarios
from bayeslin.studies.calibration.study import run_study as calibrate
from bayeslin.studies.regimes.study import run_study as regime_map
from bayeslin.studies.scenarios import own_scenarios
from tests.browser import PHONE, open_page, overflow
from tests.studies.test_calibration import the_prior

SCHOOLS = pd.DataFrame(
    {"school": list("ABCDEFGH"), "y": [28, 8, -3, 7, -1, 1, 18, 12], "se": [15, 10, 16, 11, 9, 11, 10, 18]}
)
META = "y ~ 1 + (1 | school)"
ROW = np.arange(72)
PUPILS = pd.DataFrame(
    {"school": ROW // 12, "room": ROW // 6, "rater": ROW % 5, "x": np.cos(ROW), "y": np.sin(ROW**2), "w": 1}
)


def resampled(formula, data, rows, **options):
    model = Request(**options).model(formula, data)
    truth = np.zeros(model.target.dimension)
    return group_scenarios._resampled(model, truth, np.random.default_rng(1), rows)


def test_a_suite_shows_both_verdicts_and_takes_a_column_of_noise(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Result, "_begin_page", lambda self: lambda: "")
    monkeypatch.chdir(tmp_path)
    SCHOOLS.to_csv("schools.csv", index=False)
    (tmp_path / "suite.toml").write_text(f"""
        command = "check"
        methods = ["laplace", "nested-laplace", "quadrature"]
        ess = 2500
        seed = 1
        data = "schools.csv"
        noise_sd = "se"
        entry = [{{ name = "grouped", formula = "{META}" }}, {{ name = "pooled", formula = "y ~ 1" }}]
        """)
    assert main(["suite", "suite.toml", "--out", "out"]) == 0
    assert "good/good" in capsys.readouterr().out
    grouped, pooled = json.loads((tmp_path / "out/result.json").read_text())["entries"]
    alone = json.loads((tmp_path / "out/grouped/result.json").read_text())
    assert list(grouped["methods"]) == ["laplace", "nested-laplace", "quadrature"]
    assert grouped["methods"]["laplace"].items() <= alone["methods"]["laplace"].items()
    assert "group_verdict" not in pooled["methods"]["laplace"]
    assert {META, "--noise-sd", "se"} <= set(shlex.split(alone["command"]))
    with open_page(tmp_path / "out/index.html", PHONE) as page:
        shown = page.locator("a:has(small) .badge").all_inner_texts()
        assert shown == [method["group_verdict"] for method in grouped["methods"].values()]
        assert not overflow(page)


def test_resampled_groups_are_new_levels_and_crossed_ones_are_not():
    model = resampled("y ~ x + (1 | school/room) + (1 | rater)", PUPILS, 243)
    school, room, rater = model.design.groups
    assert np.bincount(school.index).tolist() == [12] * 20 + [3]
    assert np.bincount(room.index).tolist() == [6] * 40 + [3]
    assert (rater.index == model.design.rows % 5).all()
    assert len(model.target.effect_names) == 21 + 41 + 5


def test_slopes_and_weights_follow_the_resampled_rows():
    design = resampled("y ~ x + (x | room)", PUPILS.assign(w=ROW % 2 + 1), 90, weights="w").design
    (room,) = design.groups
    assert design.weights is None
    assert np.bincount(room.index).tolist() == [9] * 10
    assert room.values[:, 1] == pytest.approx(np.cos(design.rows))


def test_each_rows_noise_follows_it_with_and_without_groups():
    flat = own_scenarios(Request(noise_sd="se").model("y ~ 1", SCHOOLS))[0].make(np.random.default_rng(1), 50)
    for model in (flat, resampled(META, SCHOOLS, 50, noise_sd="se")):
        assert model.design.noise_sd.tolist() == SCHOOLS["se"][model.design.rows].tolist()


def test_the_truth_of_a_users_groups_is_the_centre_of_their_posterior():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"school": np.arange(200), "y": rng.normal(50, 5, 200), "se": 0.1})
    usual = group_scenarios.own_group_scenarios(Request(noise_sd="se").model(META, data), Settings(1))[1]
    y = usual.make(rng, 5000).design.response
    assert (y.mean(), y.std()) == pytest.approx((data["y"].mean(), data["y"].std()), abs=0.3)


def test_regimes_on_a_users_groups():
    quick = {"replicates": 1, "ess": 2500, "seed": 1, "prior": "flat"}
    found = regime_map(META, SCHOOLS, noise_sd="se", rows=[16], **quick).to_dict()
    assert (found["unit"], found["factor"]) == ("rows", "school")
    assert list(found["methods"]) == ["exact", "laplace", "nested-laplace", "ep", "quadrature"]
    assert found["methods"]["exact"][0]["good_from"] == 16


def test_the_built_in_map_counts_the_rows_of_a_group(tmp_path, monkeypatch):
    monkeypatch.setattr(group_scenarios, "_VARIED", {"groups": (40,), "group_sd": (1.5,)})
    words = "study regimes --groups --rows 3 --replicates 1 --ess 2500 --methods laplace,quadrature --seed 1"
    assert main([*words.split(), "--out", str(tmp_path)]) == 0
    found = json.loads((tmp_path / "result.json").read_text())
    assert [line["varies"] for line in found["methods"]["laplace"]] == ["groups", "group_sd"]
    assert found["answer"] == (
        "With 40 groups and a group sd of 1.5, Laplace is not good at 3 rows a group. "
        "Most often good: quadrature, in 1 of the map's 1 cell."
    )
    with open_page(tmp_path / "report.html", PHONE) as page:
        assert "Rows a group needed" in page.inner_text("main")
        assert not overflow(page)


def test_built_in_groups_have_the_size_and_sd_asked_for():
    design = group_scenarios.random_intercepts(np.random.default_rng(1), 200, groups=400, group_sd=0.5).design
    index = design.groups[0].index
    assert np.bincount(index).tolist() == [200] * 400
    shares = np.bincount(index, design.response) / 200
    # The slope flattens the log odds by about a sixth, and sampling widens them a little.
    assert np.log(shares / (1 - shares)).std() == pytest.approx(0.45, abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [((), {"groups": True}), ((META, SCHOOLS), {"noise_sd": "se"}), (("y ~ x + (x | room)", PUPILS), {})],
)
def test_calibration_catches_a_method_that_returns_the_prior(arguments, options, monkeypatch):
    planted = Method("the_prior", "", "", lambda model, target, settings: the_prior(model, settings))
    monkeypatch.setitem(METHODS, "the_prior", planted)
    found = calibrate(*arguments, **options, methods="the_prior", replicates=60, seed=1)
    assert found.outside("the_prior") == ["log likelihood, effects zero"]


def test_calibration_ranks_the_population_parameters():
    found = calibrate(META, SCHOOLS, noise_sd="se", methods="exact,vb", replicates=20, seed=1).to_dict()
    exact = found["methods"]["exact"]
    assert (exact["verdict"], exact["fitted"]) == ("passes", 20)
    assert list(exact["parameters"]) == ["Intercept", "sd(Intercept | school)"]
    assert list(found["declined"]) == ["vb"]


@pytest.mark.parametrize(
    ("study", "options", "match"),
    [
        (regime_map, {"rows": [12, 100]}, "could be a single group"),
        (regime_map, {"weights": "w"}, "not whole numbers"),
        (regime_map, {"groups": True}, "Leave it out"),
        (calibrate, {"groups": True}, "Leave it out"),
        (calibrate, {"prior": "sd(*)=flat"}, "proper"),
    ],
)
def test_refusals(study, options, match):
    with pytest.raises(InputError, match=match):
        study("y ~ x + (1 | school)", PUPILS.assign(w=1.5), **options)
