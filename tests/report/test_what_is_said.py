"""What must be said wherever a result is shown."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bayeslin
from bayeslin.cli import main
from bayeslin.core.fit import Settings
from bayeslin.grading.run import run_comparison
from bayeslin.methods.modes import coverage
from bayeslin.methods.nuts.second_opinion import _disagreement
from bayeslin.methods.table import METHODS
from bayeslin.models.foreign import ForeignModel
from bayeslin.report.advice import advice
from bayeslin.report.terminal import comparison_text
from tests import zoo
from tests.report import runs

QUICK = {"seed": 1, "ess": 2500}


def flat(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize(("command", "option"), [("fit", "method"), ("check", "methods")])
def test_a_warning_is_printed_once(command, option, tmp_path, capsys):
    path = tmp_path / "data.csv"
    path.write_text("x,y\n1,0\n2,0\n3,0\n4,1\n5,1\n6,1\n")
    result = getattr(bayeslin, command)("y ~ x", path, **{option: "laplace"}, **QUICK)
    assert flat(result).count("Warning (separation): The outcomes are separated") == 1
    assert main([command, "y ~ x", str(path), f"--{option}", "laplace", "--ess", "2500"]) == 0
    printed = capsys.readouterr()
    assert (printed.out.count("(separation)"), printed.err.count("(separation)")) == (0, 1)


def test_the_nearest_may_be_another_tools_draws():
    reference = runs.challenger().reference.flat
    shifted = dict(zip(runs.challenger().names, (reference + 0.2 * reference.std(axis=0)).T, strict=True))
    few = {name: draws[:25] for name, draws in shifted.items()}
    comparison = runs.checked(
        "fail ~ temperature",
        bayeslin.dataset("challenger"),
        methods="laplace",
        approximations={"mine": shifted, "few": few},
    )
    assert "the nearest, mine, is fair" in advice(comparison)


def test_a_comparison_gives_its_scale_and_weights():
    data = zoo.frame(20).assign(n=[2, 3] * 10)
    comparison = runs.checked("t ~ x", data, methods="exact", weights="n", standardize=True)
    model = comparison.to_dict()["model"]
    assert (model["standardized"], model["weight_sum"]) == (True, 50)
    assert "20 rows, weights sum to 50, columns standardised" in flat(comparison_text(comparison))
    assert "weights sum to 50 · columns standardised" in runs.text_of(runs.page_of(comparison))
    model = runs.challenger().to_dict()["model"]
    assert (model["standardized"], model["weight_sum"]) == (False, None)


@pytest.mark.parametrize("method", ["exact", "least-squares"])
def test_a_fit_gives_its_scale_also_when_loaded(method, tmp_path):
    fitted = bayeslin.fit("t ~ x", zoo.frame(20), method=method, standardize=True)
    loaded = bayeslin.load(fitted.save(tmp_path / "fit.json"))
    assert "columns standardised" in flat(fitted) and "columns standardised" in flat(loaded)
    assert "columns standardised" in runs.text_of(loaded._page())


def test_fits_saved_without_those_keys_still_print():
    paths = (Path(__file__).parents[1] / "api/saved-v1").glob("*.json")
    fits = [bayeslin.load(path) for path in paths if '"bayeslin-fit"' in path.read_text()[:40]]
    assert fits and all(" rows" in str(fit) for fit in fits)


def test_a_pymc_model_is_shown_with_its_formula_if_it_has_one():
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", shape=2), observed=[0.0, 1.0])
    formula = "y ~ x + (1|g)"
    built = replace(ForeignModel.of(model), formula=formula)
    comparison = run_comparison(built, "importance", ["laplace"], {}, Settings(1, 2500))
    assert comparison.to_dict()["model"]["formula"] == formula
    assert comparison_text(comparison).splitlines()[:2] == [f"PyMC model: {formula}", "2 parameters"]
    assert f"Formula {formula}" in runs.text_of(runs.page_of(comparison))


def test_the_reference_is_given_when_every_method_declines():
    result = bayeslin.check("fail ~ temperature", bayeslin.dataset("challenger"), methods="exact", seed=1)
    found = result.to_dict()
    assert found["reference"]["parameters"] == runs.challenger().to_dict()["reference"]["parameters"]
    assert (found["methods"], found["recommended"], len(result.summary())) == ({}, "importance", 0)
    assert [note["code"] for note in found["warnings"]] == ["all-declined"]
    mean = f"{found['reference']['parameters']['temperature']['mean']:.4f}"[:5]
    for text in (flat(result), runs.text_of(result._page())):
        assert f"temperature {mean}" in text and "Use importance: every approximation" in text
        assert found["declined"]["exact"][1:] in text


@pytest.mark.parametrize("doubts", [(), ("its chains disagree",)])
def test_nuts_alone_is_shown_with_its_trust(doubts, monkeypatch):
    model, posterior = runs.challenger().model, runs.challenger().reference.fit.posterior
    fit = runs.chains_of(posterior.draw(np.random.default_rng(0), 2000), doubts)
    comparison = runs.against(monkeypatch, "nuts", fit, model, ["exact"])
    for text in (flat(comparison_text(comparison)), runs.text_of(runs.page_of(comparison))):
        assert "temperature -0.2" in text
        assert ("Do not rely on these estimates" in text) == bool(doubts)


def test_an_evidence_above_the_references_withdraws_trust(monkeypatch):
    model, fit = runs.challenger().model, runs.challenger().reference.fit
    short = replace(fit, log_evidence=fit.log_evidence - 3)
    monkeypatch.setitem(METHODS, "importance", replace(METHODS["importance"], run=lambda *_: short))
    comparison = run_comparison(model, "importance", ["ep"], {}, Settings(1))
    assert "Signs of missing mass in the evidence 1 0 no" in runs.text_of(runs.page_of(comparison))
    found = comparison.to_dict()
    assert (found["reference"]["trusted"], found["reference"]["log_evidence"]) == (False, None)
    assert found["methods"]["ep"]["verdict"] == "unknown"
    assert "below the estimate from ep" in found["warnings"][-1]["message"]


def test_each_doubt_about_modes_is_a_failed_diagnostic(monkeypatch):
    summary = runs.challenger().reference.summary
    shifted = replace(summary, values=summary.values + summary.sd)
    search = SimpleNamespace(overflowed=True, modes=[], contest=None)
    monkeypatch.setattr(coverage, "find_modes", lambda target: search)
    doubts = (
        *_disagreement(shifted, summary, runs.challenger().names),
        *coverage.Coverage(runs.challenger().model.target).doubts,
    )
    doubted = replace(runs.challenger().reference.fit, doubts=doubts)
    comparison = runs.against(monkeypatch, "importance", doubted, runs.challenger().model, [])
    text = runs.text_of(runs.page_of(comparison))
    assert "Doubts about modes and their weights 2 0 no" in text and "Signs of missing" not in text


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_numpy_does_not_warn_of_an_extreme_response():
    data = zoo.frame(20)
    comparison = runs.checked("t ~ x", data.assign(t=data.t * 1e95), methods="exact")
    assert comparison.methods["exact"].grade.verdict == "good"


@pytest.mark.parametrize("method", ["exact", "least-squares"])
def test_a_fit_gives_the_sum_of_its_weights(method, tmp_path):
    fitted = bayeslin.fit("t ~ x", zoo.frame(20).assign(n=[2, 3] * 10), method=method, weights="n")
    assert fitted.to_dict()["model"]["weight_sum"] == 50
    assert "weights sum to 50" in flat(bayeslin.load(fitted.save(tmp_path / "fit.json")))
