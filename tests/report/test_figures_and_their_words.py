"""A figure or a sentence must not say more, or other, than its own numbers do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin
from bayeslin.grading.analysis import analyse
from bayeslin.grading.coefficients import Interval
from bayeslin.report.estimate_words import ratio_numbers
from bayeslin.report.figures.estimates import _ratio_panel
from bayeslin.report.figures.pair import _limits
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.model_words import prior_tables
from bayeslin.report.sections.answer import _same_cause
from bayeslin.report.terminal import comparison_text
from tests.browser import PHONE, open_page, overflow
from tests.report import runs
from tests.report.runs import text_of


@cache
def looms():
    formula, data = "breaks ~ wool + tension", bayeslin.dataset("warpbreaks")
    return runs.checked(formula, data, family="poisson", methods="laplace,mean-field")


def test_a_ratio_beyond_the_axis_gets_an_arrow_and_no_dot():
    logs = np.array([[1.0, 0.5, 2.0], [21.0, 3.0, 50.0], [-5.0, -40.0, 1.0]]).T
    with drawing():
        axes = _ratio_panel(["inside", "beyond", "long"], logs, "odds ratio", ["", "", ""])
    marks = {line.get_marker(): line for line in axes.lines}
    assert np.log(marks["o"].get_xdata()) == pytest.approx([1, np.nan, -5], nan_ok=True)
    assert list(marks[">"].get_ydata()) == [1] and list(marks["<"].get_ydata()) == [2]


def test_a_short_ratio_axis_has_a_tick_on_each_side_of_one():
    with drawing():
        axes = _ratio_panel(["a", "b"], np.log([[0.81, 1.7], [0.74, 1.5], [0.9, 1.9]]), "rate ratio", [])
        low, high = axes.get_xlim()
        assert [tick for tick in axes.get_xticks() if low < tick < high][:3] == pytest.approx([0.8, 1, 1.2])


def test_a_ratio_is_never_printed_as_zero_or_as_missing():
    with np.errstate(over="ignore"):
        assert ratio_numbers(Interval(0.0, -800.0, 800.0).exp()) == ["1.00", "<1e-308", ">1e308"]


def test_a_ratio_that_is_vast_because_of_its_unit_is_explained():
    pima = bayeslin.dataset("pima")
    said = "For glu, one unit is far more than the column varies"
    for divisor in (1, 1e5):
        fitted = bayeslin.fit("type ~ glu + bmi", pima.assign(glu=pima.glu / divisor), method="laplace")
        assert (said in " ".join(str(fitted).split())) == (divisor > 1)


def test_loo_is_not_shown_when_each_row_has_a_coefficient():
    """Importance sampling gives about -83 here, where the true value is about -121."""
    comparison = runs.checked("temperature ~ C(flight)", bayeslin.dataset("challenger"), methods="exact")
    number = f"{comparison.best.loo.elpd:.1f}"
    for text in (text_of(runs.page_of(comparison)), " ".join(comparison_text(comparison).split())):
        assert "shown, as it is unreliable for" in text and f"{number} ±" not in text
    assert f"{looms().best.loo.elpd:.1f} ±" in text_of(runs.page_of(looms()))


def test_rows_with_the_same_inputs_have_one_prediction():
    found = analyse(looms()).consequences.replication
    data = bayeslin.dataset("warpbreaks")
    assert (pd.Series(found.medians).groupby([data.wool, data.tension]).nunique() == 1).all()
    rates = bayeslin.fit("breaks ~ wool + tension", data, family="poisson", method="ml").predict(data)["mean"]
    assert found.medians == pytest.approx(stats.poisson.median(rates), abs=1)


def test_the_page_names_a_wrong_width_and_blames_nobody_for_noise():
    text = text_of(runs.page_of(looms()))
    assert "of its posterior sd, which is slight. Its sd is furthest off under mean-field" in text
    assert "The order leaves out mean-field" in text


def test_the_pair_takes_in_an_outline_that_is_near_but_not_one_that_is_far():
    draws = np.random.default_rng(0).normal(size=(4000, 2))
    low, high = _limits(draws, np.array([[-6.0, 0.0], [0.0, 100.0]]))
    assert low[0] < -6 and 3 < high[0] < 4 and 7 < high[1] < 9


def test_one_cause_with_errors_of_opposite_sign_says_so():
    laplace = runs.challenger().methods["laplace"]
    mirrored = replace(laplace, grade=replace(laplace.grade, gaps=-laplace.grade.gaps))
    assert _same_cause(laplace, laplace) == "The cause is the same as for laplace."
    assert "pushes the other way" in _same_cause(mirrored, laplace)


def test_long_names_that_share_a_prior_are_counted():
    names = [f"kernel(xs, ys, df=15, gamma=0.5, whiten=True)[{k}]" for k in range(15)]
    (table,) = prior_tables(dict.fromkeys(names, "normal(0, 2)"))
    assert table.rows == [[f"{names[0]} and 14 more", "normal(0, 2)"]]


def test_a_softmax_prior_says_how_wide_it_is_between_two_classes():
    penguins = bayeslin.dataset("penguins").dropna().head(3)
    nothing = penguins.assign(species=["a", "b", "c"], weight=1e-9)
    options = {"family": "softmax", "prior": "normal(0, 1)", "weights": "weight"}
    draws = bayeslin.fit("species ~ 1", nothing, method="laplace", seed=1, **options).draws(20_000)
    assert (draws["Intercept[b]"] - draws["Intercept[a]"]).std() == pytest.approx(2**0.5, rel=0.03)
    data = bayeslin.dataset("penguins")
    comparison = runs.checked("species ~ body_mass_g", data, family="softmax", methods="laplace")
    assert "is √2 times as wide" in text_of(runs.page_of(comparison))
    with open_page(runs.page_of(comparison), PHONE) as page:
        name = page.locator("th > div", has_text="Intercept[Adelie]").first
        assert name.evaluate("div => div.offsetHeight / parseFloat(getComputedStyle(div).lineHeight)") < 1.5
        assert not overflow(page)
