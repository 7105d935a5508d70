"""Grouped models that the data or the priors cannot support."""

import numpy as np
import pytest

import bayeslin
from bayeslin.models.groups import checks
from tests.groups.cases import frame
from tests.zoo import model_of

DATA = frame().assign(
    row=np.arange(96), level=lambda d: 2.0 + d.g**2, same=lambda d: d.g % 2, three=lambda d: d.g % 3
)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("t ~ x + (1 | row)", {}, "one row.*--noise-sd COLUMN"),
        ("b ~ x + (1 | row)", {}, "one row.*--trials"),
        ("level ~ x + (1 | g)", {}, "fit level exactly"),
        ("t ~ x + (1 | g)", {"prior": "sd(*)=jeffreys"}, "does not exist.*sd of zero"),
        ("t ~ x + (1 | same)", {"prior": ["flat", "sd(*)=flat"]}, "does not exist.*only 1 levels of same"),
        ("same ~ x + (1 | g)", {"prior": "sd(*)=flat"}, "does not exist.*only 0 levels of g"),
        ("b ~ x + (1 | g) + (1 | h)", {"prior": "sd(*)=flat"}, "may not exist"),
        ("t ~ x + (1 | g)", {"prior": "sd(x | g)=half_normal(1)"}, r"not a parameter.*sd\(Intercept \| g\)"),
        ("t ~ x + (x | g)", {"prior": "cor(*)=normal(0, 1)"}, "only lkj"),
        ("t ~ x", {"prior": "sd(*)=half_normal(1)"}, "the formula has none"),
        ("three ~ x + (1 | h)", {"family": "softmax"}, "cannot have group effects"),
        ("t ~ x + (1 | g)", {"noise_cov": np.eye(96)}, "cannot have group effects"),
    ],
)
def test_a_refusal_gives_its_cause(formula, options, words):
    with pytest.raises(bayeslin.InputError, match=words):
        bayeslin.fit(formula, DATA, method="laplace", **options)


def test_counts_may_have_an_effect_for_each_row():
    fit = bayeslin.fit("count ~ x + (1 | row)", DATA, family="poisson", method="laplace")
    assert fit.summary().loc["sd(Intercept | row)", "mean"] > 0.2


def test_few_levels_are_warned_of_and_their_sd_may_have_no_variance():
    fit = bayeslin.fit("t ~ x + (1 | same)", DATA, method="exact", prior=["flat", "sd(*)=half_cauchy(1)"])
    assert [note["code"] for note in fit.to_dict()["warnings"]] == ["few-levels"]
    assert fit.summary().loc["sd(Intercept | same)"].isna().tolist() == [False, True, False, False]


@pytest.mark.parametrize(("shift", "codes"), [(2015, ["far-from-zero"]), (0, [])])
def test_a_slope_on_calendar_years_is_warned_of(shift, codes):
    data = DATA.assign(year=DATA.x + shift)
    assert [note.code for note in model_of("t ~ year + (year | g)", data).notes] == codes


def test_too_many_crossed_effects_are_refused(monkeypatch):
    monkeypatch.setattr(checks, "MOST_CROSSED", 7)
    with pytest.raises(bayeslin.InputError, match="Apart from those of g, the model has 8"):
        bayeslin.fit("t ~ x + (1 | g) + (1 | h)", DATA, method="exact")
