"""`fit` with no method, `result.fit`, and which methods a requirement leaves to be graded."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin import ComputationError, InputError
from bayeslin.api import auto
from bayeslin.api.commands import with_required
from bayeslin.api.comparing import method_names
from bayeslin.core.summary import Summary
from bayeslin.methods.table import METHODS
from bayeslin.models.request import Request
from tests.classical.mixed_data import grouped_frame
from tests.parquet import write_parts

DATA = grouped_frame()
FEW = DATA[:30]
GROUPED = {"formula": "k ~ x + (1 | g)", "data": DATA[:60], "trials": "n", "seed": 1}


def codes(fit):
    return [warning["code"] for warning in fit.to_dict()["warnings"]]


def numbers(fit):
    return {key: value for key, value in fit.to_dict().items() if key not in ("seconds", "chosen_because")}


def alter(monkeypatch, name, change):
    """Make a method's fits pass through `change`."""
    method = METHODS[name]
    altered = replace(
        method,
        run=lambda *given: change(method.run(*given)),
        with_groups=lambda *given: change(method.with_groups(*given)),
    )
    monkeypatch.setitem(METHODS, name, altered)
    if method.command:
        monkeypatch.setattr(auto, "_REFERENCE", altered)


@pytest.fixture(scope="module")
def checked():
    return bayeslin.check("b ~ x", FEW, methods="exact,laplace,ep", seed=1)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + (1 | g)"])
def test_exact_needs_no_reference(formula, monkeypatch):
    monkeypatch.delattr(auto, "fit_reference")
    result = bayeslin.fit(formula, FEW, seed=1).to_dict()
    assert result["method"] == "exact" and "needs no check" in result["chosen_because"]
    assert ("group_effects" in result) == ("|" in formula)


def test_auto_stops_at_the_first_good_method_and_gives_its_numbers(checked):
    said = []
    chosen = bayeslin.fit("b ~ x", FEW, seed=1, progress=said.append)
    result = chosen.to_dict()
    assert result["method"] == checked.recommended == "ep"
    assert f"laplace was {checked.to_dict()['methods']['laplace']['verdict']}" in result["chosen_because"]
    assert [line for line in said if line.startswith("Trying")][-1] == "Trying ep"
    assert (
        numbers(chosen) == numbers(bayeslin.fit("b ~ x", FEW, method="ep", seed=1)) == numbers(checked.fit())
    )


def test_a_method_must_be_good_for_the_effects_too(monkeypatch):
    def widened(fit):
        return replace(fit, effects=Summary.exact(*1.5 * fit.effects.values))

    alter(monkeypatch, "ep", widened)
    chosen = bayeslin.fit(**GROUPED)
    result = chosen.to_dict()
    assert "ep was poor for the effects" in result["chosen_because"]
    assert numbers(chosen) == numbers(bayeslin.fit(**GROUPED, method=result["method"]))


def test_with_groups_the_reference_stops_early_only_at_clear_verdicts(monkeypatch):
    reached = []
    fit = auto.Sampler.fit
    monkeypatch.setattr(auto.Sampler, "fit", lambda self, ess: reached.append(ess) or fit(self, ess))
    monkeypatch.setattr(auto, "names_for", lambda *given, **more: ["quadrature"])
    assert bayeslin.fit(**GROUPED).to_dict()["method"] == "quadrature"
    assert reached[-1] < 10_000

    def on_the_edge(fit):
        values = fit.effects.values + 0.1 * np.outer([1, 0, 1, 1], fit.effects.sd)
        return replace(fit, effects=Summary.exact(*values))

    reached.clear()
    alter(monkeypatch, "quadrature", on_the_edge)
    chosen = bayeslin.fit(**GROUPED)
    assert reached == [2500, 5000, 10_000]
    assert numbers(chosen) == numbers(bayeslin.fit(**GROUPED, method="importance"))


def test_the_reference_is_the_last_resort(monkeypatch):
    monkeypatch.setattr(auto, "names_for", lambda *given, **more: ["exact", "laplace", "ep"])
    alter(monkeypatch, "ep", lambda fit: replace(fit, converged=False))
    chosen = bayeslin.fit("b ~ x", FEW, seed=1)
    assert "ep did not converge" in chosen.to_dict()["chosen_because"]
    assert numbers(chosen) == numbers(bayeslin.fit("b ~ x", FEW, method="importance", seed=1))


def test_auto_gives_no_fit_without_a_trusted_reference(monkeypatch):
    alter(monkeypatch, "importance", lambda fit: replace(fit, converged=False, doubts=("it is lost",)))
    with pytest.raises(ComputationError, match="No method is known to be good.*it is lost.*compare"):
        bayeslin.fit("b ~ x", FEW, seed=1)
    result = bayeslin.check("b ~ x", FEW, methods="ep", seed=1)
    with pytest.raises(InputError, match="No method can be recommended.*it is lost"):
        result.fit()
    assert "not-good" in codes(result.fit("ep")) and "not-good" in codes(result.fit("importance"))
    assert codes(bayeslin.check("y ~ x", FEW, methods="exact", seed=1).fit()) == []


def test_a_higher_evidence_shows_that_the_reference_missed_mass(monkeypatch):
    alter(monkeypatch, "laplace", lambda fit: replace(fit, log_evidence=fit.log_evidence + 5))
    with pytest.raises(ComputationError, match="may have missed part of the posterior"):
        bayeslin.fit("b ~ x", FEW, seed=1)


def test_a_model_too_large_for_a_reference_needs_a_named_method():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1001))).add_prefix("x").assign(b=FEW.b)
    with pytest.raises(InputError, match="No method is known to be good.*1,002 parameters.*--method"):
        bayeslin.fit("b ~ .", wide)


def test_over_partitions_auto_is_exact_or_asks(tmp_path):
    folder = write_parts(DATA, tmp_path)
    result = bayeslin.fit("y ~ x", folder, jobs=1).to_dict()
    assert result["method"] == "exact" and result["chosen_because"] and result["model"]["rows_used"] == 144
    for formula, options in [("b ~ x", {}), ("y ~ x", {"prior": "laplace(0, 1)"})]:
        with pytest.raises(InputError, match="Name a method"):
            bayeslin.fit(formula, folder, jobs=1, **options)


def test_a_result_gives_fits_that_predict_and_save(checked, tmp_path, monkeypatch):
    named = bayeslin.fit("b ~ x", FEW, method="laplace", seed=1)
    monkeypatch.delattr(type(METHODS["laplace"]), "fit")
    loaded = bayeslin.load(checked.fit("laplace").save(tmp_path / "fit.json"))
    pd.testing.assert_frame_equal(loaded.predict(FEW), named.predict(FEW))
    assert codes(loaded) == ["not-good"] and "Use ep instead" in repr(loaded)
    assert codes(checked.fit()) == codes(checked.fit("importance")) == []
    with pytest.raises(InputError, match="exact, which declined"):
        checked.fit("exact")
    with pytest.raises(InputError, match="Choose from: importance, laplace, ep"):
        checked.fit("vb")


def test_a_grouped_result_gives_a_fit_with_its_effects():
    fit = bayeslin.check("y ~ x + (1 | g)", FEW, methods="exact", seed=1, ess=2000).fit()
    named = bayeslin.fit("y ~ x + (1 | g)", FEW, method="exact", seed=1)
    pd.testing.assert_frame_equal(fit.group_effects(), named.group_effects())
    pd.testing.assert_frame_equal(fit.predict(FEW), named.predict(FEW))


def test_other_tools_draws_give_no_fit_and_a_pymc_models_fit_cannot_predict(checked):
    import pymc as pm

    result = bayeslin.check("b ~ x", FEW, methods=[], approximations={"mine": checked.datatree("ep")}, seed=1)
    with pytest.raises(InputError, match="another tool's draws"):
        result.fit("mine")
    with pm.Model() as model:
        pm.Normal("a")
    fit = bayeslin.check(model, methods="laplace", seed=1, ess=2500).fit()
    assert fit.summary().loc["a", "sd"] == pytest.approx(1, abs=0.02)
    with pytest.raises(InputError, match="PyMC"):
        fit.predict(FEW)
    with pytest.raises(InputError, match="which check never runs"):
        bayeslin.check(model, methods="advi")


@pytest.mark.parametrize("required", ["advi", "quadrature", "laplace"])
@pytest.mark.parametrize("grouped", [True, False])
def test_a_requirement_only_adds_to_the_default_methods(required, grouped):
    methods = with_required({}, {required: "good"}, "compare").get("methods")
    usual = method_names(None, "nuts", grouped)
    assert set(method_names(methods, "nuts", grouped)) == {*usual, required}
    assert ("nested-laplace" in usual) == grouped


@pytest.mark.parametrize(
    ("family", "nested"),
    [
        ("gaussian", False),
        ("poisson", False),
        ("negative-binomial", True),
        ("student", True),
        ("ordinal", True),
    ],
)
def test_nested_laplace_is_graded_unasked_where_a_family_has_its_own_parameters(family, nested):
    data = pd.DataFrame({"x": range(12), "y": [0, 1, 2, 1, 0, 2, 3, 1, 2, 3, 3, 2]})
    names = auto.names_for(Request(family=family).model("y ~ x", data), None, "importance")
    assert ("nested-laplace" in names, "quadrature" in names) == (nested, False)


def test_a_refusal_carries_the_warning_that_may_explain_it(monkeypatch):
    monkeypatch.setattr("bayeslin.methods.importance.samples.khat_limit", lambda draws: -np.inf)
    data = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})
    with pytest.raises(ComputationError, match="This may be the cause: The outcomes are separated"):
        bayeslin.fit("y ~ x", data, ess=100, seed=1)


def test_an_integral_that_has_not_settled_is_not_called_exact(monkeypatch):
    monkeypatch.setattr("bayeslin.methods.integration.surface.all_converged", lambda runs: False)
    fit = bayeslin.fit("Reaction ~ Days + (1 | Subject)", bayeslin.dataset("sleepstudy"), method="exact")
    found = fit.to_dict()
    assert found["evidence_kind"] == "estimate"
    assert any("over the hyperparameters had not settled" in note["message"] for note in found["warnings"])
