"""The estimates, and what stands above them, in the terminal and on both pages."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.api.result import Result
from bayeslin.core.errors import Note
from bayeslin.grading.analysis import analyse
from bayeslin.grading.criticism import MODEL_WARNINGS
from bayeslin.grading.estimates import Estimates
from bayeslin.methods.exact import exact
from bayeslin.report.advice import advice
from bayeslin.report.alerts import alert
from bayeslin.report.quantity_words import quantity_cells
from bayeslin.report.sections.estimates import estimate_blocks
from bayeslin.terms.likelihoods import LIKELIHOODS
from tests import zoo
from tests.browser import PHONE, open_page
from tests.report import runs
from tests.report.runs import figures_of, text_of


def flat(shown):
    return " ".join(str(shown).split())


def unfolded(page):
    return text_of(re.sub(r"(?s)</summary>.*?</details>", "", page))


@cache
def asked():
    quantities = ["OR=exp(x)", "P=exp(x) > 1.5"]
    options = {"methods": "laplace,ep,mean-field", "quantity": quantities, "level": 0.9}
    return runs.checked("b ~ z + x", zoo.frame(), **options)


def test_the_terminal_and_the_page_give_the_same_table_at_the_asked_level():
    comparison = asked()
    reference = comparison.to_dict()["reference"]
    mean, low, high = np.exp([reference["parameters"]["x"][key] for key in ("mean", "low", "high")])
    terminal, page = flat(Result(comparison)), unfolded(runs.page_of(comparison))
    assert f"x: per unit {mean:.2f} {low:.2f} {high:.2f}" in terminal and "odds ratio 5% 95%" in terminal
    assert f"{mean:.2f} {low:.2f} to {high:.2f}" in page and "odds ratio 90% interval" in page
    for text in (terminal, page):
        table = text[text.index("parameter mean") :]
        assert table.index("Intercept") < table.index(" z ") < table.index(" x ")
        assert "log odds of b = 1" in text and f"P {reference['quantities']['P']['mean']:.3f}" in table
        assert f"unit of x multiplies the odds of b = 1 by {mean:.2f} (90% interval {low:.2f} to" in text
    assert max(map(len, repr(Result(comparison)).splitlines())) <= 80


def test_the_terminal_names_every_method_and_quantity_in_full_however_long_the_numbers():
    data = zoo.frame()
    data["treatment"] = np.resize(["control", "high dose", "low dose"], len(data))
    text = repr(
        bayeslin.check("b ~ treatment", data, effect="treatment", methods="laplace,mean-field", seed=1)
    )
    for level in ("high dose", "low dose"):
        table = text.split(f"effect(treatment[T.{level}]), by each method")[1].split("\n\n")[0]
        assert [line.split()[0] for line in table.splitlines()[4:7]] == [
            "laplace",
            "mean-field",
            "importance",
        ]


def test_on_a_phone_the_estimates_show_their_last_digit(tmp_path):
    data = bayeslin.dataset("toenail").assign(time=lambda rows: rows.time / 1000)
    result = bayeslin.check("time ~ treatment * outcome", data, methods="laplace", seed=1)
    with open_page(result.save(tmp_path), PHONE) as page:
        table = page.locator(".scroll", has_text="95% interval").first
        whole, interval = (each.bounding_box() for each in (table, table.locator("thead th").nth(3)))
        assert table.locator("thead th").nth(3).inner_text() == "95% interval"
        assert interval["x"] + interval["width"] <= whole["x"] + whole["width"] + 0.5


def test_what_only_repeats_the_verdicts_is_folded():
    page = runs.page_of(asked())
    shown = unfolded(page)
    assert shown.count(f"{asked().reference.loo.elpd:.1f}") == 1
    for words in ("its time in this one run", "is above zero", "divided by the limit", "flatter itself"):
        assert words in text_of(page) and words not in shown


def test_only_the_number_that_is_off_is_tinted():
    comparison = asked()
    method = comparison.methods["mean-field"]
    grade = replace(method.grade.quantities, verdict="poor", gaps=np.outer([0, -0.5, 1, -1], [1, 0]))
    narrow = replace(method, grade=replace(method.grade, quantities=grade))
    cells = quantity_cells(replace(comparison, methods={"mean-field": narrow}), narrow, 0)
    assert [cell.tone for cell in cells] == ["", "poor"]


def test_mean_field_does_not_choose_what_is_drawn():
    comparison = runs.checked("t ~ x + z + o", zoo.frame(), methods="laplace,mean-field")
    alone = analyse(replace(comparison, methods={"laplace": comparison.methods["laplace"]}))
    both = analyse(comparison)
    assert comparison.methods["mean-field"].grade.severity.argmax() != both.parameters[0]
    assert (both.parameters, both.pair.parameters) == (alone.parameters, alone.pair.parameters)


def test_the_advice_says_when_only_sigma_fails():
    comparison = runs.checked("t ~ x + z", zoo.frame(), methods="exact,laplace")
    assert re.search(
        "laplace is good for the coefficients, and (fair|poor) only for sigma", advice(comparison)
    )


def test_the_advice_names_a_quantity_that_alone_fails():
    comparison = runs.checked("b ~ x", zoo.frame(600), methods="ep", quantity="P=x > 0.5")
    method = comparison.methods["ep"]
    off = replace(
        method.grade.quantities, verdict="poor", gaps=np.array([[0.5], [np.nan], [np.nan], [np.nan]])
    )
    failing = replace(method, grade=replace(method.grade, verdict="poor", quantities=off))
    changed = replace(comparison, methods={"ep": failing}, recommended="importance")
    assert "poor only for P (the probability P is 0." in advice(changed)
    assert "it fails only for P." in text_of(runs.page_of(changed))


def test_the_advice_says_why_a_good_method_is_passed_over():
    comparison = asked()
    good, wrong = comparison.methods["ep"], comparison.methods["mean-field"]
    methods = {"ep": good, "mean-field": replace(wrong, grade=good.grade)}
    said = advice(replace(comparison, methods=methods))
    assert "mean-field is not recommended: the sd of a combination" in said


def test_a_wrong_model_is_the_headline():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=100), "y": rng.negative_binomial(1, 0.1, 100)})
    options = {"family": "poisson", "seed": 1, "ess": 2500}
    for result in (
        bayeslin.check("y ~ x", data, methods="laplace", **options),
        bayeslin.fit("y ~ x", data, **options),
    ):
        (message,) = (
            note["message"] for note in result.to_dict()["warnings"] if note["code"] == "overdispersed"
        )
        page = result._page()
        assert re.search(r"</h2>\s*<p class=\"alert\">Check the model", page) and 'class="lead"' not in page
        assert text_of(page).index(message) < text_of(page).index("simplest")
        assert flat(result).count(message) == 1 and "the counts vary more than it allows" in flat(result)


def test_each_warning_about_the_model_has_a_headline_and_no_other_has():
    assert len({alert([Note(code, "")]) for code in MODEL_WARNINGS} - {""}) == len(MODEL_WARNINGS)
    assert alert([Note("separation", "")]) == ""


@pytest.mark.parametrize("methods", [["exact", "laplace"], ["laplace"]])
def test_with_a_failed_reference_only_the_exact_posterior_gives_numbers(monkeypatch, methods):
    model = zoo.case("default")
    points = exact(model.target).posterior.draw(np.random.default_rng(0), 2000) + 5
    comparison = runs.against(
        monkeypatch, "nuts", runs.chains_of(points, ("its chains disagree",)), model, methods
    )
    page = text_of(runs.page_of(comparison))
    for text in (page, flat(Result(comparison))):
        assert ("The strongest effect" in text) == ("exact" in methods)
        assert ("tighter priors" in text) != ("exact" in methods)
    if comparison.exact:
        assert f"x {comparison.exact.summary.mean[1]:.3f} " in page and page.count("Use ") == 1


def test_the_title_names_the_data(tmp_path):
    path = tmp_path / "<b>trial.csv"
    zoo.frame().to_csv(path, index=False)
    for result in (bayeslin.fit("t ~ x", path), bayeslin.check("t ~ x", path, methods="exact", ess=2500)):
        assert "<title>&lt;b&gt;trial.csv · Linear regression: t ~ x" in result._page()


@pytest.mark.parametrize("family", LIKELIHOODS)
def test_every_family_has_its_estimates_drawn(family):
    formula, options = zoo.CASES[family]
    page = bayeslin.fit(formula, zoo.frame(), method="laplace", seed=1, **options | {"weights": "w"})._page()
    titles = figures_of(page)
    assert "Forest plot" in titles and any(title.startswith("Each input's effect") for title in titles)
    assert "The strongest" in text_of(page) and not re.search(r"\b(nan|inf|None)\b", text_of(page))


def test_an_ordinal_comparison_draws_each_levels_probability():
    options = {"family": "ordinal", "order": "low,mid,top", "prior": "laplace(0, 1)", "methods": "ep"}
    page = runs.page_of(runs.checked("k ~ x", zoo.frame(), **options))
    assert {"Each input's effect on the probability of each level of k", "Probability curves"} < set(
        figures_of(page)
    )
    assert "3 ordered levels" in text_of(page) and "class" not in text_of(page)


def test_group_effects_have_the_asked_level():
    fitted = bayeslin.fit("t ~ x + (1 | k)", zoo.frame(), method="laplace", level=0.8, seed=1)
    low = fitted.to_dict()["group_effects"]["Intercept | k[top]"]["low"]
    row = re.search(r"level rank mean sd 10% 90% shrinkage \S+ top 1 \S+ \S+ (\S+)", flat(fitted))
    assert float(row[1]) == pytest.approx(low, abs=0.01)


def test_a_quantity_is_said_to_be_of_standardised_coefficients():
    fitted = bayeslin.fit("b ~ x", zoo.frame(), method="laplace", standardize=True, quantity="OR=exp(x)")
    assert all("of the standardised column" in text for text in (flat(fitted), text_of(fitted._page())))


def test_the_page_says_why_a_verdict_is_kinder_than_its_errors():
    method = asked().methods["mean-field"]
    kind = replace(method, grade=replace(method.grade, verdict="good"))
    assert "kinder than its errors" in text_of(runs.page_of(replace(asked(), methods={"mean-field": kind})))


def test_estimates_that_separation_leaves_to_the_prior_are_marked():
    notes = [Note("separation", "")]
    first, *_ = estimate_blocks(Estimates("ep", True, 0.95, None, ()), None, "ep", notes)
    assert "The data do not settle" in str(first)


@pytest.mark.parametrize(("width", "cut"), [(1, False), (30, True)])
def test_an_interval_that_leaves_the_forest_plot_is_named(width, cut):
    data = zoo.frame().assign(all_events=lambda rows: (rows["b"] == 1) & (rows["x"] > 0.5))
    fit = bayeslin.fit("b ~ z + all_events", data, method="laplace", prior=f"normal(0, {width})", seed=1)
    assert ("An arrow marks where the interval of all_events" in flat(text_of(fit._page()))) == cut
