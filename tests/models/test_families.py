"""The families with parameters of their own: their default priors, their edges and their refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp, softmax

import bayeslin
from bayeslin.core.quiet import quiet_libraries
from bayeslin.methods.nuts.compiling import pymc_log_density
from bayeslin.methods.table import METHODS
from tests.zoo import SETTINGS, frame, model_of, near_posterior

ROWS = 80
X = np.random.default_rng(0).normal(size=ROWS)


def fitted(formula, data, method="ep", **options):
    return bayeslin.fit(formula, data, method=method, seed=1, **options)


def codes(fit):
    return {warning["code"] for warning in fit.to_dict()["warnings"]}


@pytest.mark.parametrize("level", [1.0, 15.0])
def test_counts_that_are_really_poisson_give_poissons_answer(level):
    mean = np.exp(level + X / 2)
    data = {"x": X, "y": stats.poisson(mean).ppf((np.arange(ROWS) * 37 % ROWS + 0.5) / ROWS)}
    fit = fitted("y ~ x", data, family="negative-binomial")
    wide, plain = fit.summary(), fitted("y ~ x", data, family="poisson").summary()
    assert fit.to_dict()["converged"]
    assert_allclose(wide["mean"][:2], plain["mean"], atol=0.3 * plain["sd"].min())
    assert (wide["sd"][:2] / plain["sd"]).between(1, 1.25).all()
    assert wide["mean"]["dispersion"] * mean.mean() < 0.4


def test_noise_that_is_really_normal_gives_the_gaussian_answer():
    data = {"x": X, "y": X + stats.norm.ppf((np.arange(ROWS) * 37 % ROWS + 0.5) / ROWS)}
    heavy, plain = fitted("y ~ x", data, family="student").summary(), fitted("y ~ x", data).summary()
    assert_allclose(heavy["mean"][:2], plain["mean"][:2], atol=0.15 * plain["sd"].min())
    assert_allclose(heavy["sd"][:2], plain["sd"][:2], rtol=0.05)
    assert heavy["mean"]["nu"] > 20


def test_the_units_of_a_gamma_response_move_only_the_intercept():
    data = frame()
    small, large = (
        fitted("amount ~ x", data.assign(amount=data.amount * unit), family="gamma", offset="o").summary()
        for unit in (1e-20, 1e20)
    )
    large.loc["Intercept", ["mean", "q025", "q975"]] -= np.log(1e40)
    assert_allclose(small, large, rtol=1e-5)


def two_lines():
    """Rows on y = 5x, mirrored onto y = −5x. By symmetry each line holds half of the posterior."""
    y = 5 * X[:20] + np.random.default_rng(1).normal(0, 0.1, 20)
    return pd.DataFrame({"x": np.tile(X[:20], 2), "y": np.r_[y, -y], "g": np.arange(40) % 5})


HEAVY = {"family": "student", "prior": "nu=gamma(20, 20)"}


def test_two_modes_are_weighted_by_their_mass():
    data = two_lines().assign(w=np.r_[1.2, np.ones(39)])
    model = model_of("y ~ 0 + x", data, weights="w", **HEAVY)
    slope = np.r_[np.linspace(-5.5, -4.5, 201), np.linspace(4.5, 5.5, 201)]
    grid = np.stack(np.meshgrid(slope, np.linspace(-4, 1.5, 56), np.linspace(-1.6, 0.6, 45)), axis=-1)
    logs = model.target.log_density(grid.reshape(-1, 3))
    share = softmax(logs) @ (grid[..., 0].ravel() > 0)
    fit = METHODS["importance"].fit(model, SETTINGS)
    assert fit.converged and 0.6 < share < 0.9
    assert fit.posterior.weights @ (fit.posterior.points[:, 0] > 0) == pytest.approx(share, abs=0.015)
    assert fit.log_evidence == pytest.approx(logsumexp(logs) + np.log(0.005 * 0.1 * 0.05), abs=0.05)


@pytest.mark.parametrize("method", ["laplace", "nested-laplace"])
def test_a_method_that_describes_one_of_two_modes_says_so(method):
    fit = fitted("y ~ x", two_lines(), method, **HEAVY)
    assert "multimodal" in codes(fit)
    assert abs(fit.summary()["mean"]["x"]) == pytest.approx(5, abs=0.1)


def disagreeing_pair():
    """The two rows of the last group are far apart, so either may be the outlier."""
    rng = np.random.default_rng(2)
    g = np.r_[np.arange(ROWS - 2) % 8, 8, 8]
    y = X + np.append(rng.normal(0, 5, 8), 0)[g] + 0.2 * rng.standard_t(2, ROWS)
    return pd.DataFrame({"x": X, "g": g, "y": y + np.r_[np.zeros(ROWS - 2), 5, -5]})


def test_a_level_whose_two_rows_disagree_has_two_modes():
    assert "multimodal" in codes(fitted("y ~ x + factor(g)", disagreeing_pair(), "laplace", family="student"))


@pytest.mark.parametrize(
    ("data", "options"),
    [(two_lines(), HEAVY), (disagreeing_pair(), {"family": "student"})],
    ids=["lines", "pair"],
)
def test_with_group_effects_such_modes_leave_the_reference_in_doubt(data, options):
    from bayeslin.methods.groups.peaks import doubts

    assert "outliers" in doubts(model_of("y ~ x + (1 | g)", data, **options).target)[0]


def test_one_outlier_among_many_rows_of_a_group_raises_no_doubt():
    from bayeslin.methods.groups.peaks import doubts

    data = disagreeing_pair().assign(g=lambda rows: rows.g % 8)
    assert not doubts(model_of("y ~ x + (1 | g)", data, family="student").target)


@pytest.mark.parametrize(
    ("family", "y"), [("student", np.where(X > 0.6, X**2, 0)), ("gamma", np.exp(X)), ("beta", expit(X))]
)
def test_rows_that_are_fitted_exactly_leave_no_posterior(family, y):
    with pytest.raises(bayeslin.InputError, match="posterior does not exist.*piles up"):
        fitted("y ~ x", {"x": X, "y": y}, family=family)


@pytest.mark.parametrize("family", ["student", "gamma", "beta"])
def test_a_response_that_is_constant_within_groups_leaves_no_posterior(family):
    g = np.arange(ROWS) % 8
    with pytest.raises(bayeslin.InputError, match="effects of g fit y exactly"):
        fitted("y ~ x + (1 | g)", {"x": X, "g": g, "y": (g + 1) / 10}, "laplace", family=family)


def test_a_response_far_from_zero_is_not_taken_for_ties():
    y = X + 0.1 * np.random.default_rng(1).standard_t(3, ROWS)
    near, far = (fitted("y ~ x", {"x": X, "y": y + by}, "laplace", family="student") for by in (0, 1.7e9))
    assert_allclose(far.summary()[1:], near.summary()[1:], rtol=0.01)


def test_many_tied_rows_under_student_noise_get_a_warning():
    assert "tied-responses" in codes(
        fitted("y ~ x", {"x": X, "y": np.arange(ROWS) % 3}, "laplace", family="student")
    )


def test_a_flat_coefficient_that_one_row_decides_has_no_moments_under_student_noise():
    data = frame().assign(lone=np.arange(60) == 0)
    model = model_of("y_student ~ x + lone", data, family="student", prior="flat")
    tails = dict(zip(model.target.parameters.names, model.target.tails, strict=True))
    assert tails["lone"] < 1 and tails["x"] > 2


def test_two_ordered_levels_are_logistic_regression():
    ordinal = fitted("b ~ x", frame(), family="ordinal", prior=["normal(0, 3)", "cut(*)=normal(1, 2)"])
    logistic = fitted("b ~ x", frame(), prior=["normal(0, 3)", "Intercept=normal(-1, 2)"])
    assert ordinal.to_dict()["log_evidence"] == pytest.approx(logistic.to_dict()["log_evidence"], abs=1e-6)
    assert_allclose(ordinal.summary()["mean"], logistic.summary()["mean"][::-1] * [1, -1], atol=1e-3)
    assert_allclose(ordinal.predict(frame())["P(1)"], logistic.predict(frame())["P(1)"], atol=1e-6)


def test_the_cuts_prior_has_unit_mass():
    """With no data to speak of, the evidence is the prior's integral."""
    data = frame().assign(w=1e-12)
    fit = METHODS["importance"].fit(model_of("rating ~ 1", data, family="ordinal", weights="w"), SETTINGS)
    assert fit.log_evidence == pytest.approx(0, abs=0.03)


def test_moving_a_column_moves_only_the_cuts():
    near, far = (fitted("rating ~ x", frame().assign(x=frame().x + by), family="ordinal") for by in (0, 2000))
    slope = near.summary()["mean"]["x"]
    assert far.to_dict()["log_evidence"] == pytest.approx(near.to_dict()["log_evidence"], abs=1e-4)
    assert_allclose(far.summary()["mean"], near.summary()["mean"] + np.r_[0, [2000 * slope] * 3], rtol=1e-3)


def test_a_level_that_never_occurs_keeps_its_cuts_and_a_small_probability():
    data = frame().query("rating != 1")
    fit = fitted("rating ~ x", data, "nested-laplace", family="ordinal", order="0,1,2,3,4")
    assert (np.diff(fit.summary()["mean"][1:]) > 0).all()
    shares = fit.predict(data).filter(like="P(")
    assert_allclose(shares.sum(axis=1), 1)
    assert 0 < shares["P(1)"].mean() < 2 / len(data) and 0 < shares["P(4)"].mean() < 2 / len(data)


@pytest.mark.parametrize(
    ("formula", "prior"),
    [
        ("rating ~ 1", None),
        ("b ~ x", "cut(*)=flat"),
        ("rating ~ x + z", ["laplace(0, 1)", "cut(*)=student_t(3, 1, 2)"]),
        ("rating ~ x + z", ([0.1, 0], [[1, 0.3], [0.3, 2]])),
    ],
)
def test_both_writings_of_the_cuts_agree(formula, prior):
    model = model_of(formula, frame(), family="ordinal", prior=prior, offset="o", weights="w")
    points = near_posterior(model.target, 4)
    with quiet_libraries():
        assert_allclose(
            model.target.log_density(points), pymc_log_density(model.to_pymc(), points), rtol=1e-8
        )


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("rating ~ x", {"family": "ordinal", "prior": "Intercept=flat"}, r"no intercept.*cut\(\*\)"),
        ("rating ~ x", {"family": "ordinal", "prior": "cut[0|1]=normal(0, 1)"}, "share one prior"),
        (
            "rating ~ x",
            {"family": "ordinal", "prior": "cut(*)=flat", "order": "0,1,2,3,4"},
            r"beyond cut\[3\|4\]",
        ),
        ("rating ~ I(rating + 0)", {"family": "ordinal", "prior": ["flat", "cut(*)=flat"]}, "separated"),
        ("count ~ x", {"family": "negative-binomial", "prior": "dispersion=jeffreys"}, "proper prior"),
        ("t ~ nu", {"family": "student"}, "Rename it"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(bayeslin.InputError, match=words):
        fitted(formula, frame().assign(nu=X[:60]), **options)


def test_a_predicted_mean_that_has_no_variance_or_overflows_is_withheld():
    few = fitted("y ~ 1", {"y": [1, 4, 2.5]}, family="gamma", prior="flat").predict({"y": [0]})
    assert few["sd"].isna().all() and few["q975"].notna().all()
    many = fitted("amount ~ x", frame(), family="gamma", prior="flat").predict({"x": [3, 5000]})
    assert many[["mean", "sd"]].isna().values.tolist() == [[False, False], [True, True]]


@pytest.mark.parametrize(
    ("formula", "options", "expected"),
    [
        ("rating ~ I(z + 2000)", {"prior": "cut(*)=normal(0, 5)"}, {"prior-conflict"}),
        ("rating ~ z", {"prior": "cut(*)=normal(0, 5)"}, set()),
        ("rating ~ x + z + offset(100 + o)", {}, {"prior-dominates"}),
        ("rating ~ x + z + offset(100 + o)", {"prior": "cut(*)=normal(0, 2000)"}, set()),
    ],
)
def test_a_prior_on_the_cuts_that_decides_the_result_is_named(formula, options, expected):
    assert codes(fitted(formula, frame(), "laplace", family="ordinal", **options)) == expected
