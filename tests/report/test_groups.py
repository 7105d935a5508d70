"""Pages and terminals of models with group effects."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.core.errors import InputError
from bayeslin.grading.analysis import analyse
from bayeslin.grading.effects import effect_sets
from bayeslin.report.advice import advice
from bayeslin.report.comparison_page import comparison_page
from bayeslin.report.terminal import comparison_text
from tests.report import runs
from tests.report.test_only_draws import numbers_of

FORMULA = "y ~ x + (1 | g)"


def frame(levels, rows, sd, binary=False):
    rng = np.random.default_rng(2)
    g = np.repeat(np.arange(levels), rows)
    x = rng.normal(size=len(g))
    eta = x + sd * rng.normal(size=levels)[g]
    y = (eta + rng.logistic(size=len(g)) > 0) * 1 if binary else eta + rng.normal(size=len(g))
    return pd.DataFrame({"g": [f"<i>[/]{level}" for level in g], "x": x, "y": y})


@cache
def sparse_binary():
    return runs.checked(FORMULA, frame(40, 4, 3, binary=True), methods="laplace,quadrature")


@cache
def few_levels():
    return runs.checked(FORMULA, frame(6, 5, 0), methods="exact,laplace")


def terminal(comparison):
    return " ".join(comparison_text(comparison).split())


def test_few_binary_rows_are_named_as_the_cause_with_their_measured_share():
    comparison = sparse_binary()
    alike = (frame(40, 4, 3, binary=True).groupby("g").y.nunique() == 1).sum()
    numbers = numbers_of(analyse(comparison))
    page = comparison_page(numbers)
    for text in (runs.text_of(page), terminal(numbers.comparison)):
        assert f"{alike} of the 40 levels" in text and "lme4-style estimate (ML by Laplace" in text
        assert "For the group effects, quadrature is good and laplace is" in text
    for said in (
        "40 levels with 4 rows each",
        "for a typical group",
        "own groups' effects",
    ):
        assert said in runs.text_of(page)
    assert {"The sd of the effects, under each method", "The effects in rank order"} < set(
        runs.figures_of(page)
    )
    assert "<i>" not in page and "19 intervals in 20" not in page


def test_rows_are_predicted_with_their_own_groups():
    data = frame(40, 4, 3, binary=True)
    chance = sparse_binary().reference.predicted[0][:, 1]
    assert np.corrcoef(chance, data.y)[0, 1] > np.corrcoef(data.x, data.y)[0, 1] + 0.3


def test_an_sd_that_may_be_zero_is_named_and_no_other_cause():
    text = runs.text_of(runs.page_of(few_levels()))
    assert "With only 6 levels of g, the logarithm of sd(Intercept | g) has a long tail" in text
    assert "one outcome" not in text and "joint mode" not in text
    assert "draws new groups" in text


def test_the_lme4_line_has_the_estimate_of_reml_or_its_refusal(monkeypatch):
    estimate = bayeslin.fit(FORMULA, frame(6, 5, 0), method="reml").summary().estimate
    assert few_levels().group_findings.classical.estimate == pytest.approx(estimate.to_numpy())

    def refuse(model):
        raise InputError("It has no maximum.")

    monkeypatch.setattr("bayeslin.grading.groups.restricted_likelihood", refuse)
    assert "(REML, no priors) does not exist. It has no maximum." in terminal(replace(few_levels()))


def test_the_advice_names_the_simplest_method_that_is_good_for_both():
    comparison = sparse_binary()
    laplace, quadrature = comparison.methods.values()
    methods = {"laplace": replace(laplace, grade=quadrature.grade), "quadrature": quadrature}
    changed = replace(comparison, methods=methods, recommended="laplace")
    assert advice(changed).endswith("use quadrature, the simplest that is good for both.")
    del methods["quadrature"]
    assert advice(changed).endswith("no approximation is good for both, so take them from importance.")


def test_doubts_about_modes_get_advice_that_can_be_followed():
    data = frame(8, 5, 1).assign(y=lambda rows: rows.y + 100)
    priors = ["Intercept=normal(0, 14)", "sd(*)=half_student_t(3, 3)", "sigma=half_normal(2)"]
    comparison = runs.checked(FORMULA, data, methods="laplace", prior=priors)
    assert "prior-conflict" in comparison.doubt_codes
    for text in (terminal(comparison), runs.text_of(runs.page_of(comparison))):
        assert "Widen the priors" in text and "run compare" not in text.lower()


def test_shrinkage_is_that_of_a_normal_mean():
    """With sd 2, noise 1 and 4 rows, a mean is pulled (1/4) / (4 + 1/4) of the way to zero."""
    se = (1 / 4 + 4) ** -0.5
    effects = {"a | g[p]": {"estimate": 1.0, "se": se}, "a | g[q[1]]": {"estimate": -1.0, "se": se}}
    (found,) = effect_sets(
        {"a": {"estimate": 0, "se": 1}, "sd(a | g)": {"estimate": 2.0, "se": None}}, effects
    )
    assert found.levels == ["q[1]", "p"]
    assert found.shrinkage == pytest.approx(0.25 / 4.25)


@pytest.mark.parametrize("method", ["laplace", "reml"])
def test_a_fit_shows_a_few_of_thousands_of_effects(method):
    fitted = bayeslin.fit(FORMULA, frame(4000, 2, 1), method=method, seed=1)
    effects = fitted.group_effects()
    highest = effects.level[effects.iloc[:, 3].idxmax()]
    page = fitted._page()
    assert len(page) < 600_000 and "The effects in rank order" in runs.figures_of(page)
    assert f"{highest} 1 " in runs.text_of(page) and f"{highest} 1 " in " ".join(repr(fitted).split())
    assert len(repr(fitted).splitlines()) < 35


def test_a_comparison_of_thousands_of_effects_stays_small():
    comparison = runs.checked(FORMULA, frame(4000, 2, 1), methods="exact")
    assert comparison.exact.good_for_both
    assert len(runs.page_of(comparison)) < 1_500_000
    assert len(comparison_text(comparison).splitlines()) < 30


def test_a_fit_says_why_its_method_was_chosen():
    fitted = bayeslin.fit("x ~ 1", pd.DataFrame({"x": [0, 1] * 40}), seed=1, ess=2500)
    page, because = runs.text_of(fitted._page()), fitted.to_dict()["chosen_because"]
    assert because in " ".join(repr(fitted).split())
    assert because in page and "has not been graded" not in page


def test_a_reference_of_chains_has_its_ranks_drawn_beside_the_groups(monkeypatch):
    exact = few_levels().exact.fit
    chains = runs.chains_of(exact.posterior.draw(np.random.default_rng(0), 8000))
    posterior = replace(exact.posterior, population=chains.posterior)
    fit = replace(chains, posterior=posterior, effects=exact.effects)
    comparison = runs.against(monkeypatch, "nuts", fit, few_levels().model, ["exact"])
    assert comparison.exact.good_for_both
    assert {"Rank plots", "The effects in rank order"} < set(runs.figures_of(runs.page_of(comparison)))
