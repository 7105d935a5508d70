"""Expressions of the parameters, against closed forms and against sums written out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin
from bayeslin import InputError
from bayeslin.core.summary import LEVELS
from bayeslin.grading.quantities.grades import grade_quantities
from bayeslin.grading.quantities.quantity import Definition, Sample, Values
from bayeslin.grading.quantities.summaries import summarise_values

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=60), "g": list("abc") * 20})
DATA["z"] = DATA.x + 0.5 * RNG.normal(size=60)
DATA["y"] = 1 + DATA.x + RNG.normal(size=60)
DATA["event"] = (DATA.y > 1).astype(int)


def numbers(row):
    return [row[key] for key in ("mean", "sd", "q025", "q975")]


def fitted(formula, quantity, method="laplace", data=DATA, **options):
    return bayeslin.fit(formula, data, quantity=quantity, method=method, seed=1, **options).to_dict()


def codes(result):
    return [note["code"] for note in result["warnings"]]


def test_an_odds_ratio_under_laplace_is_lognormal():
    result = fitted("event ~ x", ["OR=exp(x)", "P=OR > 4"])
    slope = result["parameters"]["x"]
    truth = stats.lognorm(slope["sd"], scale=np.exp(slope["mean"]))
    assert numbers(result["quantities"]["OR"]) == pytest.approx(
        [truth.mean(), truth.std(), *truth.ppf(LEVELS)], rel=1e-3
    )
    chance = truth.sf(4)
    assert numbers(result["quantities"]["P"]) == pytest.approx(
        [chance, np.sqrt(chance * (1 - chance)), 0, 1], abs=1e-4
    )
    assert result["quantity_definitions"]["P"] == {"kind": "probability", "definition": "OR > 4"}


def test_a_contrast_under_flat_priors_has_the_interval_of_least_squares():
    import statsmodels.formula.api as smf

    result = fitted("y ~ x + g", "d=(`g[T.c]` - `g[T.b]`) / 2 + 1", "exact", prior=["flat", "sigma=jeffreys"])
    test = smf.ols("y ~ x + g", DATA).fit().t_test("g[T.c] - g[T.b]")
    row = result["quantities"]["d"]
    assert [row["q025"], row["q975"]] == pytest.approx(test.conf_int()[0] / 2 + 1, abs=1e-4)


@pytest.mark.parametrize("method", ["exact", "vb", "importance"])
def test_a_function_of_several_parameters_agrees_with_the_fits_own_draws(method):
    fit = bayeslin.fit("y ~ x + z", DATA, quantity="q=x * z / sigma^2", method=method, seed=1)
    draws = fit.draws(100_000)
    values = draws.x * draws.z / draws.sigma**2
    expected = [values.mean(), values.std(), *values.quantile(LEVELS)]
    assert numbers(fit.to_dict()["quantities"]["q"]) == pytest.approx(expected, abs=0.1 * values.std())


def test_what_has_no_mean_is_withheld_with_a_warning():
    result = fitted("y ~ x + z", ["ratio=x / z", "square=1 / z**2", "safe=x / Intercept"], "exact")
    for name in ("ratio", "square"):
        mean, sd, low, high = numbers(result["quantities"][name])
        assert (mean, sd) == (None, None)
        assert low < high
    assert None not in numbers(result["quantities"]["safe"])
    assert codes(result) == ["quantity-heavy-tails"] * 2


def test_what_is_undefined_has_no_numbers_even_as_a_probability():
    result = fitted("y ~ x + z", ["a=log(z)", "p=sqrt(z) > 0.1"], "exact")
    assert [numbers(row) for row in result["quantities"].values()] == [[None] * 4] * 2
    assert codes(result) == ["quantity-undefined"] * 2


def test_a_heavy_tail_of_the_model_passes_into_the_quantity_unless_it_is_bounded():
    separated = pd.DataFrame({"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]})
    wanted = ["OR=exp(x)", "twice=2 * x", "chance=1 / (1 + exp(-x))"]
    found = fitted("y ~ x", wanted, data=separated, prior="x=student_t(2, 0, 1)")["quantities"]
    assert [[each is None for each in numbers(row)[:2]] for row in found.values()] == [
        [True, True],
        [False, True],
        [False, False],
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("exp(x)", "needs a name"),
        ("x >= 0", "needs a name"),
        ("a=g[T.b]", r"back-ticks. Write `g\[T.b\]`"),
        ("a=g", r"Did you mean `g\[T.b\]`"),
        ("a=-x / I(x^2)", r"could be a calculation too. Write `I\(x \*\* 2\)`"),
        ("a=scale(x)", "no function 'scale'"),
        ("a=open('f')", "no function 'open'"),
        ("a=0 < x < 1", "join in brackets"),
        ("a=x == 'b'", "not a number"),
        ("x=Intercept", "a parameter already"),
        (["a=x", "a=2 * x"], "Two quantities are called 'a'"),
        ({"a": "x"}, "list of texts"),
    ],
)
def test_bad_quantities_are_refused_before_any_fit(text, said, monkeypatch):
    monkeypatch.setattr("bayeslin.api.comparing.run_comparison", lambda *given: pytest.fail("it ran"))
    with pytest.raises(InputError, match=said):
        bayeslin.check("y ~ x + I(x**2) + g", DATA, quantity=text)


def test_a_classical_fit_has_no_posterior_to_work_from():
    with pytest.raises(InputError, match="needs a posterior"):
        fitted("y ~ x", "a=x", "ml")


@pytest.fixture(scope="module")
def graded():
    """Shuffling each column apart keeps every marginal, and loses the correlations."""
    right = bayeslin.fit("y ~ x + z", DATA, method="exact").draws(20_000, seed=2)
    shuffled = right.apply(
        lambda column: np.random.default_rng(len(column.name) + ord(column.name[0])).permutation(column)
    )
    wanted = ["total=x + z", "certain=x + z > -5", "skewed=exp(3 * x)", "ratio=x / z"]
    others = {"right": right, "shuffled": shuffled}
    return bayeslin.check(
        "y ~ x + z", DATA, methods="exact", approximations=others, quantity=wanted, effect="x", seed=1
    )


def test_a_quantity_can_fail_where_every_parameter_is_good(graded):
    methods = graded.to_dict()["methods"]
    assert [methods[name]["verdict"] for name in ("exact", "right", "shuffled")] == ["good", "good", "poor"]
    wrong = methods["shuffled"]
    assert (wrong["parameter_verdict"], wrong["quantity_verdict"]) == ("good", "poor")
    assert wrong["worst_quantity"] == "total"
    true_sd = graded.to_dict()["reference"]["quantities"]["total"]["sd"]
    assert wrong["sd_error"] == pytest.approx(wrong["quantities"]["total"]["sd"] / true_sd - 1)
    assert numbers(wrong["quantities"]["certain"]) == [1, 0, 1, 1]


def test_the_noise_floor_counts_the_quantities(graded):
    plain = bayeslin.check("y ~ x + z", DATA, methods="exact", seed=1).to_dict()["noise_floor"]
    assert graded.to_dict()["noise_floor"]["interval_error"] > plain["interval_error"]


def test_a_result_hands_them_to_its_fit_and_a_saved_fit_keeps_them(graded, tmp_path):
    kept = bayeslin.load(graded.fit("exact").save(tmp_path / "fit.json")).to_dict()
    assert kept["quantities"] == graded.to_dict()["methods"]["exact"]["quantities"]
    assert kept["quantity_definitions"] == graded.to_dict()["quantity_definitions"]
    assert "quantity-heavy-tails" in codes(kept)


def test_the_terminal_and_the_page_take_a_verdict_that_only_a_quantity_decides(graded):
    assert "total" in repr(graded)
    assert "total" in graded._page()


def test_auto_passes_over_a_method_that_is_wrong_only_in_a_quantity():
    pima = bayeslin.dataset("pima")
    plain = bayeslin.fit("type ~ ped", pima, seed=1).to_dict()
    asked = bayeslin.fit("type ~ ped", pima, quantity="steep=exp(12 * ped)", seed=1).to_dict()
    assert plain["method"] == "laplace"
    assert asked["method"] != "laplace"
    assert "for steep" in asked["chosen_because"]


def summary_of(draws, kind="expression"):
    sample = Sample(None, np.full(len(draws), 1 / len(draws)))
    return summarise_values(Definition("q", kind, ""), Values(draws), sample, LEVELS)


@pytest.mark.parametrize("shape", [np.exp, lambda z: np.exp(2 * z), lambda z: 1 / z, lambda z: 1 / (z + 4)])
def test_the_noise_of_a_skewed_quantity_is_not_held_against_an_exact_method(shape):
    rng = np.random.default_rng(1)
    exact = summary_of(shape(stats.norm.ppf((np.arange(65_536) + 0.5) / 65_536)))
    references = (summary_of(shape(rng.normal(size=10_000))) for _ in range(30))
    assert {grade_quantities(exact, each, True).verdict for each in references} == {"good"}


@pytest.mark.parametrize(
    ("ours", "true", "verdict"),
    [(0.941, 0.953, "good"), (0.995, 1, "good"), (0.98, 0.95, "fair"), (0.9, 1, "poor"), (0.3, 0.5, "poor")],
)
def test_a_probability_is_graded_by_its_mean_alone(ours, true, verdict):
    pair = [summary_of(np.arange(100_000) < 100_000 * each, "probability") for each in (ours, true)]
    assert grade_quantities(*pair, True).verdict == verdict


def test_a_method_that_puts_mass_where_the_quantity_is_undefined_is_poor():
    draws = np.random.default_rng(0).normal(size=10_000)
    assert (
        grade_quantities(summary_of(np.where(draws > -2, draws, np.nan)), summary_of(draws), True).verdict
        == "poor"
    )


def test_a_rare_event_is_not_taken_for_a_heavy_tail():
    quantities = ["P=x > 0.55", "percent=100 * P", "both=(x > 0) * (x > 0.55)"]
    result = fitted("y ~ x", quantities, "exact")
    means = {name: numbers["mean"] for name, numbers in result["quantities"].items()}
    assert 0.99 < means["P"] < 1 and not codes(result)
    assert (means["percent"] / 100, means["both"]) == pytest.approx([means["P"]] * 2)
    assert result["quantity_definitions"]["both"]["kind"] == "probability"
