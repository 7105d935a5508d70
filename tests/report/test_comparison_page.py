import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.methods.exact import exact
from tests import zoo
from tests.browser import DESKTOP, PHONE, open_page, overflow
from tests.report import runs
from tests.report.runs import figures_of, images_of, text_of

SECTIONS = [
    "The answer",
    "The estimates",
    "Scorecard",
    "The model",
    "The posteriors",
    "Does it change a decision?",
    "The reference",
]


def test_the_page_is_whole_and_the_same_every_time():
    import matplotlib.pyplot as plt

    comparison, before = replace(runs.challenger(), credit="Data by somebody"), plt.get_fignums()
    page = runs.page_of(comparison)
    assert page == runs.page_of(comparison) and plt.get_fignums() == before
    assert re.findall(r"<h2>(.*?)</h2>", page) == SECTIONS
    assert len(re.findall(r"<figcaption>[^<]{60}", page)) == page.count("<figure") == 9
    text = text_of(page)
    for words in (
        "Data by somebody",
        "fail = 1, against 0: 7 events in 23",
        "normal(0, 0.3543)",
        comparison.command,
    ):
        assert words in text
    assert all(
        f"{size:.3f}" in text for method in comparison.methods.values() for size in method.grade.errors
    )
    assert "Figures show 4 of the 7 methods" in text


@pytest.mark.parametrize(
    ("case", "methods", "figures", "words"),
    [
        ("flat", "exact,vb", ["Predictive bands", "Posterior predictive check"], "There is no evidence"),
        ("known-covariance", "exact", ["Predictive bands"], "known covariance"),
        ("lasso", "vb", ["The sparse MAP beside the posterior"], "sigma held at its posterior median"),
        (
            "logistic-lasso",
            "ep",
            ["The sparse MAP beside the posterior", "Probability contours"],
            "not sparse",
        ),
        (
            "binomial",
            "laplace",
            ["Probability curves", "Is the model calibrated?"],
            "offset is held at its median",
        ),
        (
            "poisson",
            "laplace",
            ["How far predictions move", "Posterior predictive check"],
            "largest shift in a fitted mean",
        ),
        ("softmax", "laplace", ["Probability contours"], "frequencies"),
        (
            "generative-one-input",
            "exact",
            ["Probability curves"],
            "cannot be compared with that of a logistic",
        ),
    ],
)
def test_each_family_gets_its_own_figures(case, methods, figures, words):
    page = runs.page_of(runs.of_case(case, methods))
    assert set(figures) <= set(figures_of(page))
    assert words in text_of(page) and not re.search(r"\b(nan|inf|None)\b", text_of(page))


@pytest.mark.parametrize("doubts", [(), ("R-hat is 1.300, not below 1.01",)])
def test_only_a_trusted_reference_grades(monkeypatch, doubts):
    model = zoo.case("default")
    fit = runs.chains_of(exact(model.target).posterior.draw(np.random.default_rng(0), 8000), doubts)
    page = runs.page_of(runs.against(monkeypatch, "nuts", fit, model, ["laplace", "mean-field"]))
    text, figures = text_of(page), figures_of(page)
    assert "Rank plots" in figures and re.findall(r"<h2>(.*?)</h2>", page) == SECTIONS
    if doubts:
        assert "No method is graded, because NUTS cannot be trusted" in text
        assert figures == ["Marginals and intervals", "Rank plots"]
        assert not re.search(r"\b(poor|fair|worst parameter|recommended|mean error)\b|\(reference\)", text)
    else:
        assert "Error against time" in figures and "mean-field Mean-field Gaussian poor" in text


def test_a_moment_that_does_not_exist_is_not_printed():
    data, prior = (
        {"x": [-2, -1, -0.5, 0.5, 1, 2], "y": [0, 0, 0, 1, 1, 1]},
        ["cauchy(0, 2.5)", "Intercept=normal(0, 1)"],
    )
    text = text_of(
        runs.page_of(bayeslin.check("y ~ x", data, prior=prior, methods="laplace", seed=1)._comparison)
    )
    assert " x – – " in text and "too heavy to have one" in text and "intervals with their medians" in text


@pytest.mark.slow
def test_a_pymc_model_has_signs_but_no_predictions():
    import pymc as pm

    with pm.Model() as model:
        pm.Normal(
            "y",
            pm.Normal("mu", 0, 3, shape=2),
            pm.HalfNormal("s", 2),
            observed=zoo.frame(20)[["z", "o"]].to_numpy(),
        )
    page = bayeslin.compare(model, methods="laplace", ess=400, seed=1)._page()
    text = text_of(page)
    assert re.findall(r"<h2>(.*?)</h2>", page) == SECTIONS and "its predictions are not compared" in text
    assert "Rank plots" in figures_of(page) and "4 dispersed chains" in text
    signs = text[text.index("Signs under") : text.index("The probability that each parameter")]
    assert "mu[0]" in signs and " s " not in signs


def wide():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(700, 60))).add_prefix("v").assign(y=rng.normal(size=700))
    return runs.checked("y ~ .", frame, methods="exact,laplace,vb,mean-field")


@pytest.mark.parametrize("run", [runs.challenger, wide, runs.hostile])
def test_in_a_browser_it_fits_a_phone_a_desk_and_paper(run):
    html = runs.page_of(comparison := run())
    assert len(html.encode()) < 3_000_000
    with open_page(html, PHONE) as page:
        assert overflow(page) == 0
        # 9-point tick labels stay at 10 pixels or more.
        assert (
            page.evaluate("Math.min(...[...document.images].map(i => 12 * i.width / i.naturalWidth))") >= 10
        )
        assert page.evaluate("[...document.images].every(i => i.alt)")
        text = page.text_content("main")
        assert all(name in text for name in comparison.names)
        assert page.locator("main i, main script, main b:text-is('bold')").count() == 0
        page.set_viewport_size({"width": DESKTOP, "height": 900})
        assert overflow(page) == 0
        page.set_viewport_size({"width": 680, "height": 900})  # A4, within its margins.
        page.emulate_media(media="print")
        assert overflow(page) == 0


def test_hostile_names_stay_text_in_figures_and_small_numbers_keep_their_digits():
    comparison = runs.hostile()
    page = runs.page_of(comparison)
    texts = [node.text or "" for svg in images_of(page) for node in ElementTree.fromstring(svg).iter()]
    assert any("<b>bold</b>" in text for text in texts) and any("[/red]" in text for text in texts)
    mantissa = f"{comparison.reference.summary.mean[1] * 1e6:.2f}"
    assert f"<b>bold</b> {mantissa}e-6" in text_of(page) and "\x1b" not in page


def test_draws_that_are_constant_or_far_away_spoil_no_figure():
    far = 1e6 + np.random.default_rng(0).normal(size=50)
    outside = {"point": {"x": np.ones(50)}, "far": {"x": far}}
    page = runs.page_of(runs.checked("b ~ 0 + x", zoo.frame(), methods="laplace", approximations=outside))
    assert "off the scale" in "".join(images_of(page)) and "point draws from elsewhere poor" in text_of(page)
