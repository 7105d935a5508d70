import pytest

import bayeslin
from tests import zoo
from tests.browser import PHONE, open_page, overflow
from tests.report.runs import figures_of, text_of

MARGIN = "The margin and its support vectors"
MEANS = "Each input's effect on the mean of t"
CHANCES = "Each input's effect on the probability of b = 1"


@pytest.mark.parametrize(
    ("formula", "method", "options", "figures"),
    [
        ("t ~ poly(x, 2)", "least-squares", {}, ["The fitted line", "Coefficients"]),
        (
            "t ~ x + z + o",
            "lasso",
            {"penalty": "cv"},
            ["The path, and the choice of penalty", MEANS, "Residuals"],
        ),
        ("t ~ x + z", "ridge", {"bound": 0}, ["The fitted surface", "The path", MEANS, "Residuals"]),
        ("count ~ x", "irls", {"family": "poisson", "offset": "o"}, ["The fitted line", "Forest plot"]),
        ("hits ~ x", "irls", {"trials": "trials"}, ["The probability curve", "Forest plot"]),
        ("b ~ x", "max-margin", {"cost": 1}, [MARGIN]),
        ("b ~ x + z", "max-margin", {"cost": 1, "kernel": "rbf"}, [MARGIN, "Scores"]),
        ("k ~ x", "discriminant", {}, ["The predicted class", "Coefficients"]),
        ("k ~ x + z", "discriminant", {}, ["The boundaries", "Coefficients"]),
        ("k ~ x + z", "lda", {}, ["The boundaries", "Coefficients", "Calibration"]),
        ("b ~ x + z", "skew-ep", {}, ["The boundary", "Forest plot", CHANCES, "Calibration"]),
        ("k ~ x", "exact", {"family": "generative"}, ["The probability curve"]),
        ("t ~ C(w)", "exact", {}, ["Forest plot", MEANS, "Residuals"]),
    ],
)
def test_each_fit_is_drawn_as_suits_it(formula, method, options, figures):
    fitted = bayeslin.fit(formula, zoo.frame(), method=method, seed=1, **options)
    page = fitted._page()
    assert figures_of(page) == figures
    assert all(name in text_of(page) for name in fitted.to_dict()["parameters"])


def test_a_loaded_fit_has_tables_only(tmp_path):
    path = bayeslin.fit("b ~ x", zoo.frame(), method="laplace").save(tmp_path / "fit.json")
    page = bayeslin.load(path)._page()
    assert (
        not figures_of(page) and "odds ratio" in page and "has not been graded" in page and "event: 1" in page
    )


def test_a_margin_lists_its_support_vectors_and_fits_a_phone():
    fitted = bayeslin.fit("b ~ x + z", zoo.frame(), method="max-margin", cost=1)
    with open_page(fitted._page(), PHONE) as page:
        assert overflow(page) == 0
        listed = page.locator("table:has(th:text-is('multiplier')) tbody th").all_text_contents()
    assert list(map(int, listed)) == fitted.to_dict()["support_rows"]
