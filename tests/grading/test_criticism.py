"""Each warning fires on its fault, measures it as another route does, and is cleared by its own remedy."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtr

import bayeslin
from bayeslin.core.errors import NotApplicable
from bayeslin.grading import criticism
from bayeslin.grading.criticism import MODEL_WARNINGS, criticise, sample
from bayeslin.grading.criticism.subject import Subject
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.table import METHODS
from bayeslin.numerics.curvature import NotPositiveDefinite
from tests import zoo


@pytest.fixture(autouse=True)
def _no_check_gives_up(monkeypatch, request):
    if "gives_up" not in request.node.name:
        monkeypatch.setattr(criticism, "_unless_singular", lambda check: check())


def quick_fit(model):
    try:
        return METHODS["exact"].fit(model, zoo.SETTINGS)
    except NotApplicable:
        if model.design.groups or not model.target.smooth:
            return METHODS["laplace" if model.target.smooth else "ep"].fit(model, zoo.SETTINGS)
        return local_laplace(model.target)


def warned(formula, data, **options):
    model = zoo.model_of(formula, data, **options)
    return {note.code: note.message for note in criticise(model, quick_fit(model), zoo.SETTINGS)}


def only(code, formula, data, **options):
    found = warned(formula, data, **options)
    assert list(found) == [code], found
    return found[code]


def priors_in(message):
    return [shlex.split(option)[0] for option in re.findall(r"--prior ('[^']*')", message)]


def number_after(words, message):
    return float(re.search(rf"{words} (-?[\d,.]*\d(?:e[+-]\d+)?)", message)[1].replace(",", ""))


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x, z, e = rng.normal(size=(3, rows))
    group = np.arange(rows) % 20
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "e": e,
            "g": group,
            "id": np.arange(rows),
            "effect": rng.normal(size=20)[group],
            "gaussian": x + e,
            "student": x + rng.standard_t(5, rows),
            "logistic": rng.binomial(1, expit(2 * x)),
            "probit": rng.binomial(1, stats.norm.cdf(1.2 * x)),
            "cloglog": rng.binomial(1, -np.expm1(-np.exp(1.2 * x))),
            "poisson": rng.poisson(np.exp(1 + x / 2)),
            "negative_binomial": rng.negative_binomial(8, 8 / (8 + np.exp(2 + x / 2))),
            "gamma": rng.gamma(5, np.exp(x / 2)),
            "beta": rng.beta(20 * expit(x / 2), 20 * expit(-x / 2)),
            "ordinal": np.digitize(2 * x + rng.logistic(size=rows), [-1, 1]),
        }
    )


SINGLE = ["gaussian", "student", "logistic", "probit", "cloglog", "poisson", "negative-binomial", "gamma"]
SINGLE += ["beta", "ordinal"]


def response(family):
    return family.replace("-", "_")


@pytest.fixture(scope="module")
def parabola():
    year = np.arange(1990, 2021)
    noise = np.random.default_rng(1).normal(size=len(year))
    return pd.DataFrame({"year": year, "y": 50 - 0.1 * (year - 2005) ** 2 + noise})


# The prior.


def test_a_parabola_in_years_is_the_default_priors_and_both_remedies_clear_it(parabola):
    message = only("prior-dominates", "y ~ year + I(year**2)", parabola)
    assert number_after(" to", message) == pytest.approx(
        np.polyfit(parabola.year, parabola.y, 2)[0], rel=0.01
    )
    assert "poly(year, 2)" in message
    assert warned("y ~ poly(year, 2)", parabola) == {}
    assert warned("y ~ year + I(year**2)", parabola, prior=priors_in(message)) == {}


def test_the_default_prior_of_a_dispersion_can_dominate():
    data = table(100).assign(y=np.random.default_rng(0).gamma(0.03, 1, 100))
    message = only("prior-dominates", "y ~ 1", data, family="gamma")
    assert number_after(" to", message) == pytest.approx(1 / stats.gamma.fit(data.y, floc=0)[0], rel=0.05)
    assert warned("y ~ 1", data, family="gamma", prior=priors_in(message)) == {}


def test_separation_has_its_own_warning_and_no_other():
    data = table(40)
    assert warned("y ~ x", data.assign(y=data.x > 0)) == {}
    assert warned("I(x > 0) ~ x", table(), prior="normal(0, 2.5)") == {}


@pytest.mark.parametrize(
    ("formula", "options", "name"),
    [
        ("gaussian ~ x", {"prior": "x=normal(-1, 0.1)"}, "x"),
        ("gaussian ~ x", {"prior": "x=laplace(-1, 0.02)"}, "x"),
        ("gaussian ~ x", {"prior": "normal(0, 0.05*sigma)"}, "x"),
        ("gaussian ~ x", {"prior": "sigma=half_normal(0.1)"}, "sigma"),
        ("gaussian ~ x", {"prior": "sigma2=inverse_gamma(100, 1000)"}, "sigma"),
        ("logistic ~ x + z", {"prior": "normal(0, 0.1)"}, "x"),
        ("I(x > 0) ~ x", {"prior": "x=normal(-2, 0.1)"}, "x"),
        ("ordinal ~ x", {"family": "softmax", "prior": "normal(0, 0.1)"}, "x"),
        ("ordinal ~ x", {"family": "ordinal", "prior": "cut(*)=normal(0, 0.1)"}, "the cuts"),
        ("gamma ~ x", {"family": "gamma", "prior": "dispersion=half_normal(0.01)"}, "dispersion"),
        ("I(gaussian + effect) ~ x + (1 | g)", {"prior": "sd(*)=half_normal(0.1)"}, "sd(Intercept | g)"),
    ],
)
def test_a_prior_at_odds_with_the_data_is_named_and_its_remedy_clears_it(formula, options, name):
    message = only("prior-conflict", formula, table(), **options)
    assert f"on {name} is at odds" in message
    assert warned(formula, table(), **options | {"prior": priors_in(message)}) == {}


def test_a_long_tailed_prior_that_gave_way_is_not_said_to_have_held_the_fit():
    message = only("prior-conflict", "I(gaussian + 100) ~ x", table(), prior="laplace(0, 0.1)")
    expected = np.polyfit(table().x, table().gaussian + 100, 1)[1]
    assert number_after("put Intercept near", message) == pytest.approx(expected, rel=0.01)


def test_the_conflict_reports_least_squares():
    data = table()
    message = only("prior-conflict", "gaussian ~ x", data, prior="x=normal(-1, 0.1)")
    assert number_after("near", message) == pytest.approx(np.polyfit(data.x, data.gaussian, 1)[0], rel=0.01)


@pytest.mark.parametrize(
    "prior", ["x=normal(0.9, 0.1)", "x=cauchy(0, 0.001)", "flat", "sigma=half_cauchy(1000)", "sigma=jeffreys"]
)
def test_a_prior_that_agrees_or_gives_way_is_no_conflict(prior):
    assert warned("gaussian ~ x", table(), prior=prior) == {}


# Overdispersion.


def test_overdispersion_is_pearsons_ratio_and_the_negative_binomial_clears_it():
    import statsmodels.formula.api as smf

    data = bayeslin.dataset("warpbreaks")
    message = only("overdispersed", "breaks ~ wool * tension", data, family="poisson")
    mean = smf.poisson("breaks ~ wool * tension", data).fit(disp=0).predict()
    pearson = ((data.breaks - mean) ** 2 / mean).sum() / (len(data) - 6)
    assert number_after("fit is", message) == pytest.approx(pearson, rel=0.03)
    assert "--family negative-binomial" in message
    assert warned("breaks ~ wool * tension", data, family="negative-binomial") == {}


@pytest.mark.parametrize("options", [{"trials": 30}, {"noise_sd": 0.5}])
def test_trials_and_known_noise_can_be_overdispersed_and_an_effect_for_each_row_clears_it(options):
    data = table(60)
    events = np.random.default_rng(1).binomial(30, expit(data.x / 2 + 0.7 * data.e))
    data["y"] = events if "trials" in options else data.gaussian
    assert "(1 | id)" in only("overdispersed", "y ~ x", data, **options)
    assert warned("y ~ x + (1 | id)", data, **options) == {}


def test_a_table_of_frequencies_is_judged_as_its_rows_are():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=400)
    rows = pd.DataFrame({"x": x, "y": rng.negative_binomial(3, 3 / (3 + np.exp(1 + x / 4)))})
    tally = rows.value_counts().reset_index(name="w")
    message = only("overdispersed", "y ~ x", rows, family="poisson")
    assert only("overdispersed", "y ~ x", tally, family="poisson", weights="w") == message


# Outliers.


def test_an_outlier_is_named_by_its_line_and_measured_by_its_studentised_residual(tmp_path):
    import statsmodels.formula.api as smf

    data = table(50)[["gaussian", "x"]]
    data.loc[3, "x"] = np.nan
    data.loc[10, "gaussian"] += 9
    data.to_csv(path := tmp_path / "data.csv", index=False)
    message = only("outliers", "gaussian ~ x", path)
    studentised = smf.ols("gaussian ~ x", data).fit().get_influence().resid_studentized_external.max()
    assert "line 12." in message
    assert float(re.search(r"\(([\d.]+) sds away", message)[1]) == pytest.approx(studentised, rel=0.05)
    assert "--family student" in message
    assert warned("gaussian ~ x", path, family="student") == {}


@pytest.mark.parametrize(
    ("family", "value"),
    [("gaussian", 1e9), ("poisson", 99999), ("negative-binomial", 9999), ("gamma", 1e5), ("beta", 1e-9)],
)
def test_one_wild_response_is_an_outlier_and_nothing_else(family, value):
    data = table()
    data.loc[7, response(family)] = value
    assert "row 8." in only("outliers", f"{response(family)} ~ x + z", data, family=family)


@pytest.mark.parametrize("family", SINGLE)
def test_a_code_for_missing_among_the_inputs_is_named(family):
    data = table()
    row = data[response(family)].idxmax()
    data.loc[row, "x"] = -999
    message = only("outliers", f"{response(family)} ~ x + z", data, family=family)
    assert f"row {row + 1}. There x is -999" in message


def test_the_outliers_of_a_skewed_response_go_with_its_logarithm():
    data = table(100).assign(y=lambda d: np.exp(1.2 * d.e))
    assert "write log(y) as the response" in only("outliers", "y ~ 1", data)
    assert warned("log(y) ~ 1", data) == {}


def test_outliers_do_not_hide_each_other():
    data = table(100)
    data.loc[:7, "gaussian"] += 9
    assert only("outliers", "gaussian ~ x", data).startswith("8 rows")


def test_an_outlier_is_found_among_group_effects():
    data = table()
    data["y"] = data.gaussian + 3 * data.effect + 8 * (data.index == 4)
    assert "row 5." in only("outliers", "y ~ x + (1 | g)", data)


def test_a_row_with_a_level_to_itself_is_no_outlier():
    data = table(60).assign(level=["alone", *"ab" * 29, "a"])
    data.loc[0, "gaussian"] += 5
    assert warned("gaussian ~ x + level", data) == {}


# Poor fit.


def test_a_line_through_a_parabola(parabola):
    message = only("poor-fit", "y ~ year", parabola)
    line, curve = (np.polyval(np.polyfit(parabola.year, parabola.y, k), parabola.year) for k in (1, 2))
    assert number_after("about", message) == pytest.approx(np.std(line - curve), rel=0.02)
    assert "Write poly(year, 2) in place of year." in message


@pytest.mark.parametrize("family", SINGLE)
def test_every_family_finds_a_missing_logarithm_and_passes_with_it(family):
    data = table(600)
    data["the dose"] = np.exp(1.2 * data.x)
    message = only("poor-fit", f"{response(family)} ~ `the dose` + z", data, family=family, standardize=True)
    assert "Write log(`the dose`) in place of `the dose`." in message
    assert warned(f"{response(family)} ~ log(`the dose`) + z", data, family=family) == {}


@pytest.mark.parametrize(
    ("y", "formula", "remedy", "mended"),
    [
        ("sin(3 * x) + e / 3", "y ~ x", r"Write (ns\(x, df=\d+\)) in", "y ~ {}"),
        ("x + z + x * z + e", "y ~ x + z", r"Add (x:z) to", "y ~ x + z + {}"),
        ("exp(x / 2 + e / 3)", "y ~ x", r"Write (log\(y\)) as", "{} ~ x"),
        ("3 + x + e", "y ~ 0 + x", r"Keep the intercept()", "y ~ x{}"),
        ("x**2 + effect + e", "y ~ x + (1 | g)", r"Write (poly\(x, 2\)) in", "y ~ {} + (1 | g)"),
    ],
)
def test_the_remedy_for_a_poor_fit_clears_it(y, formula, remedy, mended):
    data = table(300)
    data["y"] = data.eval(y)
    written = re.search(remedy, only("poor-fit", formula, data))[1]
    assert "poor-fit" not in warned(mended.format(written), data)


def test_a_curve_is_not_also_called_overdispersion():
    data = table()
    data["y"] = np.random.default_rng(1).poisson(np.exp(3 - data.x**2 / 2))
    assert "poly(x, 2)" in only("poor-fit", "y ~ x", data, family="poisson")


def test_the_wrong_link_is_named():
    data = table(8000)
    eta = (data.x + data.z + data.e) / 1.2
    data["y"] = np.random.default_rng(1).binomial(1, -np.expm1(-np.exp(eta)))
    assert "--family cloglog" in only("poor-fit", "y ~ x + z + e", data)


@pytest.mark.parametrize("family", ["softmax", "generative"])
def test_classes_that_follow_a_curve(family):
    data = table(400)
    data["y"] = np.where(data.x**2 + data.e / 2 > 1, "out", np.where(data.logistic, "left", "right"))
    assert "curve in x" in only("poor-fit", "y ~ x + z", data, family=family)


def test_odds_that_are_not_proportional():
    data = table(600)
    middle = np.random.default_rng(1).binomial(1, expit(1.5 * data.z))
    data["y"] = np.where(middle, 1, 2 * (data.e > 0))
    assert "--family softmax" in only("poor-fit", "y ~ z", data, family="ordinal")
    assert warned("y ~ z", data, family="softmax") == {}


# Many rows.


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(100_000, 2)), columns=["x", "e"])


def test_what_is_certain_but_too_small_to_matter_is_not_flagged(many):
    y = many.x + 0.05 * many.x**2 + many.e + 12 * (many.index == 5)
    assert warned("y ~ x", many.assign(y=y), prior="x=normal(-4, 1)") == {}
    counts = np.random.default_rng(1).negative_binomial(50, 50 / 55, len(many))
    assert warned("y ~ x", many.assign(y=counts), family="poisson") == {}


@pytest.mark.parametrize(("family", "column"), [("gaussian", "y"), ("gaussian", "x"), ("logistic", "x")])
def test_a_row_outside_the_sample_that_decides_the_fit_is_found(many, family, column):
    data = many.assign(y=many.x + many.e if family == "gaussian" else 1 * (many.x > logit(ndtr(many.e))))
    model = zoo.model_of("y ~ x", data)
    outside = np.setdiff1d(np.flatnonzero(data.y > 0), sample.sampled_rows(Subject(model, None, None)))[0]
    data.loc[outside, column] = -99999
    assert f"row {outside + 1}." in only("outliers", "y ~ x", data)


# Sound models, and the fit itself.


@pytest.mark.parametrize("name", zoo.CASES)
def test_data_from_the_model_are_rarely_flagged(name):
    model, rng = zoo.case(name), np.random.default_rng(0)
    points = quick_fit(model).posterior.draw(rng, 3)
    simulated = [replace(model, design=model.simulate(rng, point)) for point in points]
    found = [criticise(each, quick_fit(each), zoo.SETTINGS) for each in simulated]
    # These priors were not made for the parameters, so one may well be in conflict.
    assert sum(any(note.code != "prior-conflict" for note in notes) for notes in found) <= 1


def test_residuals_beside_small_groups_raise_no_alarm():
    rng = np.random.default_rng(0)
    group = np.arange(1500) // 3
    data = pd.DataFrame({"g": group, "x": rng.normal(size=1500), "u": rng.normal(size=500)[group]})
    eta = data.x + 2 * data.u + 2 * rng.normal(size=500)[group] - 1
    assert warned("y ~ x + u + (1 | g)", data.assign(y=rng.binomial(1, expit(eta)))) == {}


def test_a_check_that_gives_up_leaves_the_others(parabola, monkeypatch):
    def singular(*arguments):
        raise NotPositiveDefinite

    monkeypatch.setattr(criticism, "prior_conflict", singular)
    assert list(warned("y ~ year", parabola)) == ["poor-fit"]


def test_the_checks_change_no_number(parabola, monkeypatch):
    def result():
        found = bayeslin.fit("y ~ year", parabola, method="importance", ess=500, seed=1).to_dict()
        return found["parameters"], [each["code"] for each in found["warnings"]]

    parameters, codes = result()
    monkeypatch.setattr("bayeslin.api.fitting.criticise", lambda *arguments: ())
    assert result() == (parameters, [])
    assert codes == ["poor-fit"] and codes[0] in MODEL_WARNINGS
