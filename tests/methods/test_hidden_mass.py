"""Mass that is easy to miss. The right values come from the grids of scripts/hidden_mass.py."""

import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.missing_mass import missing_mass
from bayeslin.methods.importance.sampler import importance
from bayeslin.methods.modes import search as modes
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.methods.nuts.second_opinion import _disagreement, second_opinion
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from tests.zoo import case, model_of

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "hidden_mass.py"))
PROBLEMS = {f"{p.kind}: {p.name}": p for p in (*SCRIPT["regressions"](), *SCRIPT["pymc_models"]())}
SETTINGS = Settings(seed=1, ess=2500)


def orthogonal(estimates, prior="student_t(7, 0, 0.01)"):
    x, y = SCRIPT["with_estimates"](estimates, 40)
    return "y ~ 0 + .", pd.DataFrame(x).add_prefix("x").assign(y=y), {"prior": prior, "noise_sd": 1.0}


def target_of(estimates, **prior):
    formula, data, options = orthogonal(estimates, **prior)
    return model_of(formula, data, **options).target


def codes(result):
    return [note["code"] for note in result["warnings"]]


@pytest.mark.parametrize(
    "name",
    [
        "some shrunk: [14, 9.5, 9]",
        "unknown noise: [30, 13]",
        "stand-ins: correlation 0.99, [7, 8]",
        "dollars: t = 25 and 11",
        "dollars: t(3), t = 20 and 3",
        "GLMs: Poisson 0",
        "PyMC: Cauchy location, three clusters",
        "PyMC: a shoulder at 3.5",
    ],
)
def test_check_weights_every_part_by_its_mass(name):
    problem = PROBLEMS[name]
    result = problem.run(partial(bayeslin.check, methods="laplace"), seed=1).to_dict()
    assert result["reference"]["trusted"]
    assert SCRIPT["error"](result["reference"], problem.truth()) < 0.05
    assert result["reference"]["mode_search"] == ("partial" if problem.kind == "PyMC" else "complete")
    assert ("mode-search-partial" in codes(result)) == (problem.kind == "PyMC")


def test_chains_that_stay_in_one_mode_are_doubted_and_fair_draws_are_not():
    target = target_of([14, 0.5, 9.3])
    coverage = Coverage(target)
    rng = np.random.default_rng(0)
    fair = importance(target, Settings(seed=2), coverage).posterior.draw(rng, 2000)
    assert second_opinion(target, coverage, Draws.unweighted(fair, 4), True, SETTINGS) == ((), {})
    stuck = Draws.unweighted(coverage.modes[0].draw(rng, 2000), 4)
    (doubt,), advice = second_opinion(target, coverage, stuck, True, SETTINGS)
    assert "of x2" in doubt and "Run check" in advice["remedy"]


def test_the_chains_own_noise_does_not_excuse_a_wrong_sd():
    def summary(sd, error):
        values = np.array([[0.0], [sd], [-2.0], [2.0]])
        return SimpleNamespace(values=values, errors=np.full((4, 1), error), spread=np.array([sd]))

    assert "the sd of t" in _disagreement(summary(0.85, 0.2), summary(1.0, 0.005), ("t",))[0]
    assert not _disagreement(summary(0.93, 0.2), summary(1.0, 0.005), ("t",))


def test_more_modes_than_can_be_listed_give_no_trusted_answer(monkeypatch):
    monkeypatch.setattr(modes, "_MOST_SUBSETS", 64)
    coverage = Coverage(target_of([9.4] * 12))
    assert "more separate modes" in coverage.doubts[0]
    assert "normal or Laplace priors" in coverage.diagnostics(trusted=False)["remedy"]


def test_the_few_torn_coefficients_are_found_among_many():
    found = modes.find_modes(target_of([14] * 5 + [0.5] * 5 + [9.3, 9.5]))
    released = {tuple(mode.mean[-2:] > 4) for mode in found.modes}
    assert len(released) == len(found.modes) == 4
    assert not found.complete and not found.overflowed


def test_a_shoulder_is_weighed_without_waiting_for_ep(monkeypatch):
    monkeypatch.setattr("bayeslin.methods.importance.sampler.best_posterior", None)
    x, y = SCRIPT["with_estimates"]([-11.1, -7.8], 12, 0.8)
    problem = SCRIPT["regression"]("", "", x, y, 7, 0.0176, family="gaussian")
    reference = problem.run(partial(bayeslin.check, methods="laplace"), seed=1).to_dict()["reference"]
    assert reference["trusted"] and SCRIPT["error"](reference, problem.truth()) < 0.05


def test_a_kink_elsewhere_does_not_stop_the_search():
    target = target_of([14, 0.5, 9.3], prior=["student_t(7, 0, 0.01)", "x1=laplace(0, 1)"])
    x2 = importance(target, SETTINGS).posterior.summarise(target.parameters, None).values[:2, 2]
    assert x2 == pytest.approx(PROBLEMS["some shrunk: [14, 0.5, 9.3]"].truth()["x2"], abs=0.25)


@pytest.mark.parametrize(("estimate", "warned"), [(9.3, True), (3.0, False), (20.0, False)])
def test_laplace_warns_of_modes_that_matter(estimate, warned):
    formula, data, options = orthogonal([14, 0.5, estimate])
    result = bayeslin.fit(formula, data, method="laplace", **options).to_dict()
    assert ("multimodal" in codes(result)) == warned


def test_plain_models_are_not_searched(monkeypatch):
    monkeypatch.setattr(modes, "softened_modes", None)
    pima = model_of("type ~ .", bayeslin.dataset("pima"), prior="student_t(7, 0, 2.5)", standardize=True)
    for model in (case("logistic"), case("default"), case("logistic-lasso"), case("softmax"), pima):
        coverage = Coverage(model.target)
        assert coverage.plain and coverage.search.complete and not coverage.notes


@pytest.mark.parametrize(
    ("kind", "excess", "doubted"),
    [("bound", 0.5, True), ("bound", -3, False), ("estimate", 0.5, False), ("estimate", 1.4, True)],
)
def test_a_higher_evidence_is_a_sign_of_missing_mass(kind, excess, doubted):
    reference = Fit(Gaussian(np.zeros(3), DenseRoot(np.eye(3))), -10.0, log_evidence_se=0.01)
    other = Fit(reference.posterior, excess - 10, kind)
    assert bool(missing_mass(reference, {"other": other})) == doubted
    assert not missing_mass(reference, {"other": replace(other, converged=False)})
