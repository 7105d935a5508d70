"""A choice's page and table."""

import pytest

import bayeslin
from bayeslin.choice.analysis import analyse_choice
from bayeslin.report.choice import figures
from bayeslin.report.choice.page import choice_page
from bayeslin.report.choice.terminal import choice_text
from tests import zoo
from tests.browser import PHONE, open_page, overflow
from tests.report.runs import figures_of
from tests.report.test_only_draws import numbers_of

NAME = "<b>[red]z"


@pytest.fixture(scope="module")
def result():
    data = zoo.frame().rename(columns={"z": NAME})
    items = ["b ~ x", f"b ~ x + `{NAME}`", "b ~ 1", {"formula": "b ~ x", "prior": "nromal(0, 1)"}]
    return bayeslin.choose(items, data, methods="laplace,vb", effect="x", seed=1)


def test_it_is_drawn_from_its_numbers(result):
    numbers = numbers_of(analyse_choice(result._choice, [model and model.design for model in result._models]))
    best, rival = numbers.deciding.best, numbers.deciding.rival
    assert figures_of(choice_page(numbers)) == [
        "The ranking",
        "Errors beside gaps",
        "The evidence against the prior's width",
        f"Model {best} against model {rival}, row by row",
        "The shared coefficients",
    ]
    assert numbers.deciding.running[-1] == pytest.approx(-result.summary().elpd_difference[rival])
    assert choice_text(numbers) == repr(result)
    assert NAME in repr(result)


def test_a_model_looks_the_same_in_every_figure_and_is_off_the_scale_only_if_it_is_beyond_it(monkeypatch):
    items = ["breaks ~ tension", "breaks ~ wool * tension"]
    options = {"family": "poisson,negative-binomial", "methods": "laplace", "seed": 1}
    result = bayeslin.choose(items, bayeslin.dataset("warpbreaks"), **options)
    numbers = analyse_choice(result._choice, [model.design for model in result._models])
    by_width = {key.label: key.style for key in figures.width_figure(numbers)[0].legend}
    for key in figures.deciding_figure(numbers, numbers.deciding, "row").legend:
        assert key.style == by_width[key.label.removeprefix("favours ")].without_line
    assert "Lower bounds" not in repr(choice_page(numbers))

    drawn = []
    monkeypatch.setattr(figures, "panel", lambda axes, *words: drawn.append(axes))
    figures.ranking_figure(result._choice)
    assert [[text.get_text() for text in axes.texts] for axes in drawn] == [["← −39", "← −49"], []]


def test_it_reads_on_a_phone(result, tmp_path):
    with open_page(result.save(tmp_path), PHONE) as page:
        assert not overflow(page)
        assert page.inner_text(".lead") == result.advice
        assert all(text in page.inner_text("main") for text in (NAME, "Model 3 failed", "effect(x)"))
        assert "≥ -" in page.text_content("main")


@pytest.mark.parametrize(
    ("items", "options", "count"),
    [
        (["t ~ x", "t ~ x + z"], {"prior": "flat"}, 3),
        (["t ~ x", {"formula": "t ~ x", "family": "beta"}], {}, 0),
        (["t ~ x", "t ~ z"], {"leave_out": "rating"}, 4),
    ],
)
def test_it_leaves_out_what_there_is_not(items, options, count):
    result = bayeslin.choose(items, zoo.frame(), methods="laplace", seed=1, **options)
    assert len(figures_of(result._page())) == count
    assert "nan" not in repr(result)
