"""The few tests that run NUTS. Tolerances are in Monte Carlo errors."""

from dataclasses import replace

import numpy as np
import pytest

import bayeslin
from bayeslin.core.fit import Settings
from bayeslin.grading.run import summarise
from bayeslin.methods.exact import exact
from bayeslin.methods.nuts import compiling
from bayeslin.methods.nuts import sampler as nuts
from bayeslin.methods.nuts.diagnostics import diagnose, doubts_of
from tests.zoo import case, frame, model_of, on_grid

SETTINGS = Settings(seed=1, ess=3000)


def assert_matches(fit, model, log_evidence, mean, sd):
    summary = summarise(fit, model, SETTINGS)
    assert fit.converged and fit.diagnostics["ess_min"] >= SETTINGS.ess
    assert (np.abs(summary.values[:2] - [mean, sd]) < 4 * summary.errors[:2]).all()
    assert abs(fit.log_evidence - log_evidence) < 4 * fit.log_evidence_se < 0.1


def test_nuts_agrees_with_the_algebra_and_new_data_reuse_the_compiled_model():
    first = case("conjugate")
    second = replace(first, design=first.simulate(np.random.default_rng(0), np.array([1, -2, 0.5, 0])))
    compiled = []
    for model in (first, second):
        truth = exact(model.target)
        summary = summarise(truth, model, SETTINGS)
        assert_matches(
            nuts.nuts(model, replace(SETTINGS, sampler="pymc")),
            model,
            truth.log_evidence,
            summary.mean,
            summary.sd,
        )
        compiled += compiling._LAST.values()
    assert compiled[0] is compiled[1]


def test_the_compiled_density_agrees_with_the_algebra():
    model = case("conjugate")
    truth = exact(model.target)
    summary = summarise(truth, model, SETTINGS)
    assert_matches(nuts.nuts(model, SETTINGS), model, truth.log_evidence, summary.mean, summary.sd)


def test_the_compiled_density_agrees_with_a_grid():
    model = model_of("b ~ x", frame(700), offset="o", prior="x=normal(1, 0.1)")
    assert_matches(nuts.nuts(model, SETTINGS), model, *on_grid(model.target))


@pytest.mark.parametrize("draws", [200, 201])
def test_the_diagnostics_are_arvizs(draws):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    plain = rng.normal(size=(4, draws))
    stats = {"diverging": plain > 9, "energy": plain}
    for values in (plain.cumsum(axis=1), plain.round(), plain * np.array([[1], [1], [1], [3]])):
        found = diagnose(values[None], stats)
        assert found["rhat_max"] == pytest.approx(array_stats.rhat(values), rel=1e-12)
        assert found["ess_min"] == pytest.approx(array_stats.ess(values, method="bulk"), rel=1e-10)
    for broken in (np.ones_like(plain), np.where(plain > 2, np.nan, plain)):
        with np.errstate(all="ignore"):
            assert "R-hat" in doubts_of(diagnose(np.stack([plain, broken]), stats))[0]


def test_an_untrusted_reference_is_retried_and_gives_no_grade(monkeypatch):
    diagnose = nuts._diagnose
    monkeypatch.setattr(nuts, "_diagnose", lambda *given: diagnose(*given) | {"divergences": 3})
    result = bayeslin.compare("b ~ x", frame(), methods="laplace", ess=400, seed=1).to_dict()
    assert result["reference"]["trusted"] is False and result["reference"]["target_accept"] > 0.99
    assert result["reference"]["log_evidence"] is None and result["recommended"] == "nuts"
    assert (result["methods"]["laplace"]["verdict"], result["methods"]["laplace"]["mean_error"]) == (
        "unknown",
        None,
    )
    assert [note["code"] for note in result["warnings"]] == ["reference-untrusted"]


def test_the_same_seed_gives_the_same_numbers_whatever_else_is_run():
    one, other, third = (
        bayeslin.compare("b ~ x", frame(), methods=methods, ess=400, seed=seed).to_dict()
        for methods, seed in (("skew-ep", 5), ("laplace,skew-ep,importance", 5), ("skew-ep", 6))
    )
    assert (
        one["reference"]["parameters"] == other["reference"]["parameters"] != third["reference"]["parameters"]
    )
    assert one["methods"]["skew-ep"]["parameters"] == other["methods"]["skew-ep"]["parameters"]


def test_advi_approaches_mean_field_and_pathfinder_the_posterior():
    result = bayeslin.compare(
        "b ~ z", frame(), methods="mean-field,advi,pathfinder", ess=1000, seed=1
    ).to_dict()
    methods = result["methods"]
    for name, target in methods["mean-field"]["parameters"].items():
        assert methods["advi"]["parameters"][name] == pytest.approx(target, abs=0.5 * target["sd"])
        assert methods["pathfinder"]["parameters"][name]["mean"] == pytest.approx(
            target["mean"], abs=0.5 * target["sd"]
        )


def test_pathfinder_is_doubted_when_its_draws_lie_on_a_slope():
    from bayeslin.methods.stochastic import _slope_doubts
    from tests.zoo import case, near_posterior

    model = case("default")
    points = near_posterior(model.target, 1000)
    assert not _slope_doubts(model, points)
    assert _slope_doubts(model, points + [4 * points[:, 0].std(), 0, 0, 0])
