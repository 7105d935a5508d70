"""The groups' verdict allows for the reference's noise, and for nothing else."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslin
from bayeslin.core.errors import InputError
from bayeslin.core.summary import Summary
from bayeslin.grading.grades import grade, grade_effects
from bayeslin.storage.trees import posteriors_file

COUNT = 4000
TRUTH = np.tile([[0.0], [1.0], [-1.96], [1.96]], COUNT)
FORMULA = "y ~ x + (1 | g)"


def noisy(ess, seed, understated=1.0):
    errors = np.tile([[1.0], [0.71], [2.7], [2.7]], COUNT) / np.sqrt(ess)
    return Summary(
        TRUTH + errors * np.random.default_rng(seed).normal(size=TRUTH.shape), errors / understated
    )


def shifted(by, count):
    values = TRUTH.copy()
    values[[0, 2, 3], :count] += by
    return Summary.exact(*values)


@pytest.mark.parametrize("seed", range(5))
def test_an_exact_method_is_good_however_many_effects_there_are(seed):
    assert grade(shifted(0, 0), noisy(1000, seed), True).verdict == "fair"
    assert grade_effects(shifted(0, 0), noisy(1000, seed), True).verdict == "good"
    assert grade_effects(shifted(0, 0), noisy(10_000, seed, understated=2.5), True).verdict == "good"


@pytest.mark.parametrize(
    ("by", "count", "verdict"),
    [(0.11, COUNT, "fair"), (0.13, 400, "fair"), (0.17, 1, "fair"), (0.4, 1, "poor")],
)
def test_a_wrong_method_is_not_good(by, count, verdict):
    reference = noisy(10_000, 0)
    assert grade_effects(shifted(by, count), reference, True).verdict == verdict
    overstated = Summary(TRUTH, reference.errors)
    assert grade_effects(shifted(by, count), overstated, True).verdict == verdict


def test_a_verdict_that_rests_on_the_allowance_is_borderline():
    found = grade_effects(shifted(0.12, 1), Summary(TRUTH, noisy(10_000, 0).errors), True)
    assert (found.verdict, found.borderline) == ("good", True)


def test_noise_as_large_as_a_poor_error_leaves_no_verdict():
    assert grade_effects(shifted(0, 0), noisy(100, 0), True).verdict == "unknown"


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    g = np.repeat(np.arange(12), 6)
    x = rng.normal(size=len(g))
    return pd.DataFrame({"g": g, "x": x, "y": x + rng.normal(size=12)[g] + rng.normal(size=len(g))})


@pytest.fixture(scope="module")
def result(frame):
    return bayeslin.check(FORMULA, frame, methods="exact,laplace", seed=1, ess=3000)


def test_the_json_grades_the_effects_beside_the_parameters(result):
    found = result.to_dict()
    exact = found["methods"]["exact"]
    assert (exact["verdict"], exact["group_verdict"]) == ("good", "good")
    assert list(exact["group_effects"]) == [f"Intercept | g[{level}]" for level in range(12)]
    laplace = found["methods"]["laplace"]
    gaps = [
        abs(laplace["group_effects"][name]["mean"] - theirs["mean"]) / theirs["sd"]
        for name, theirs in found["reference"]["group_effects"].items()
    ]
    assert laplace["group_mean_error"] == pytest.approx(max(gaps))
    assert laplace["worst_effect"] in laplace["group_effects"]


def test_other_tools_are_graded_on_the_effects_if_they_have_them(frame, result):
    rng = np.random.default_rng(0)
    exact = result.to_dict()["methods"]["exact"]
    population = result.datatree("exact")["posterior"].to_dataset()

    def with_effects(shift):
        draws = [
            rng.normal(e["mean"] + shift * e["sd"], e["sd"], 10_000) for e in exact["group_effects"].values()
        ]
        effects = xr.DataArray(
            [draws], dims=("chain", "b", "draw"), coords={"b": list(exact["group_effects"])}
        )
        return population.assign(effects=effects)

    given = {"none": population, "right": with_effects(0), "wrong": with_effects(0.5)}
    found = bayeslin.check(FORMULA, frame, methods=[], approximations=given, seed=1, ess=3000).to_dict()
    verdicts = {name: (m["verdict"], m.get("group_verdict")) for name, m in found["methods"].items()}
    assert verdicts == {"none": ("good", None), "right": ("good", "good"), "wrong": ("good", "poor")}
    with pytest.raises(InputError, match=r"no draws of Intercept \| g\[11\]"):
        bayeslin.check(FORMULA, frame, approximations={"some": given["right"].isel(b=slice(11))})


def test_the_file_of_posteriors_holds_the_effects_summaries(result, tmp_path):
    (tmp_path / "posteriors.nc").write_bytes(posteriors_file(result._comparison))
    tree = xr.load_datatree(tmp_path / "posteriors.nc")
    name = "Intercept | g[3]"
    assert (
        tree["group_effects_exact"]["sd"].sel(effect=name)
        == (result.to_dict()["methods"]["exact"]["group_effects"][name]["sd"])
    )
    assert set(tree["group_effects"].data_vars) == {"mean", "sd", "q025", "q975"}


def test_a_tree_holds_every_correlation(frame):
    from bayeslin.models.request import Request
    from bayeslin.storage.trees import _variables

    model = Request.of({}).model("y ~ x + (1 + x + I(x**2) | g)", frame)
    names = model.target.parameters.names
    variables, _ = _variables(np.arange(len(names))[None, None], model)
    assert [variables[name][1].item() for name in names[2:]] == list(range(2, 9))
