"""Section 1 says what this run's numbers show, and no more."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin
from bayeslin.grading.analysis import analyse
from bayeslin.report.advice import advice
from bayeslin.report.kit.blocks import Findings
from bayeslin.report.sections.answer import answer_section
from bayeslin.report.sections.causes import cause_of
from tests import zoo
from tests.report import runs


def said(comparison):
    blocks = answer_section(analyse(comparison)).blocks
    found = {
        item.subject: item.text for block in blocks if isinstance(block, Findings) for item in block.items
    }
    return found | {"": " ".join(block for block in blocks if isinstance(block, str))}


def test_challenger_is_skewed_by_few_events():
    comparison = runs.challenger()
    words, skewness = said(comparison), stats.skew(comparison.reference.flat[:, 1])
    assert "few events" in words[""] and "7 times" in words[""] and "3.5 for each of 2" in words[""]
    assert "centres on the mode" in words["laplace"] and "too high" in words["laplace"]
    assert f"skewed to the left: its skewness is {skewness:.2f}" in words["ep"]
    assert "quadratic bound" in words["vb"]
    assert "correlation of -0.99" in words["mean-field"]


def test_no_cause_is_given_where_nothing_is_off():
    words = said(runs.checked("switch ~ arsenic", bayeslin.dataset("wells"), methods="laplace,ep"))
    assert words.keys() == {"laplace and ep", ""} and words[""] == ""


def test_a_planted_error_is_measured_and_not_blamed_on_the_posterior():
    rng, data = np.random.default_rng(0), zoo.frame()
    draws = bayeslin.fit("t ~ 0 + z", data, method="exact", noise_sd=1.0).draws(20_000, seed=1)["z"]
    planted = {"halved": {"z": draws.mean() + rng.normal(0, draws.std() / 2, 20_000)}}
    text = said(runs.checked("t ~ 0 + z", data, noise_sd=1.0, methods="exact", approximations=planted))[
        "halved"
    ]
    assert any(f"The sd of z is {share}% too small" in text for share in (49, 50, 51))
    assert "skew" not in text and "tails" not in text


def test_good_marginals_do_not_hide_a_wrong_correlation():
    draws = bayeslin.fit("t ~ x", zoo.frame(), method="exact").draws(8000, seed=1)
    shuffled = pd.DataFrame(np.random.default_rng(0).permuted(draws, axis=0), columns=draws.columns)
    words = said(runs.checked("t ~ x", zoo.frame(), methods="exact", approximations={"mine": shuffled}))
    assert "But the sd of a combination of" in words["mine"] and "mine" not in words["exact"]


def test_laplace_puts_sigma_too_low():
    comparison = runs.checked("t ~ x + z", zoo.frame(12), methods="exact,laplace")
    assert "3 coefficients and 12 rows, it puts sigma at" in said(comparison)["laplace"]
    assert advice(comparison).startswith("Use exact")


def test_separation_is_named_as_the_cause_of_skew():
    data = {"x": [-2, -1, -0.5, 0.5, 1, 2], "y": [0, 0, 0, 1, 1, 1]}
    assert "as separation makes it" in said(runs.checked("y ~ x", data, methods="laplace"))[""]


@pytest.mark.parametrize("converged", [True, False])
def test_advis_error_is_split_between_method_and_optimiser(converged):
    comparison = runs.challenger()
    optimum = comparison.methods["mean-field"]
    moved = optimum.summary.values + np.outer([1, 0, 1, 1], 0.5 * comparison.reference.summary.sd)
    advi = replace(
        optimum,
        name="advi",
        summary=replace(optimum.summary, values=moved),
        fit=replace(optimum.fit, converged=converged),
    )
    text = said(replace(comparison, methods=comparison.methods | {"advi": advi}))["advi"]
    assert (
        f"errors are {optimum.grade.errors[0]:.3f}, " in text
        and "stopped 0.500, 0.000 and 0.500 away" in text
    )
    assert ("did not converge" in text) != converged


def test_a_slight_skew_is_not_blamed_for_a_large_error():
    comparison = runs.challenger()
    method = comparison.methods["ep"]
    far = replace(method, grade=replace(method.grade, gaps=8 * method.grade.gaps))
    analysis = analyse(comparison)
    assert "skewed" in cause_of(analysis, method, 2, 1) and cause_of(analysis, far, 2, 1) == ""
