"""ml and reml, against lme4 and against dense algebra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import bayeslin
from bayeslin import InputError
from bayeslin.classical.mixed import maximum_likelihood, search
from bayeslin.models.request import Request
from tests.classical.mixed_data import grouped_frame

DATA = grouped_frame().assign(up=lambda frame: frame.noise > 0)
REML = {"method": "reml"}
POISSON = {"family": "poisson", "offset": "o"}

# From lme4 1.1-31, with bobyqa and tolPwrss = 1e-12: the estimates; the coefficients' standard errors; the
# log likelihood; and the first level's mode and conditional sd. With nAGQ > 1 glmer leaves out the saturated
# model's log likelihood, which has been added.
LME4 = {
    "slopes": (
        "y ~ x + (x | g)",
        {},
        [0.353566, 0.427312, 0.913592, 0.691007, -0.046561, 0.850686],
        [0.202128, 0.170941, -220.888973, -0.978299, 0.378714],
    ),
    "crossed": (
        "y ~ x + (x | g) + (1 | c)",
        REML,
        [0.361525, 0.479538, 0.947743, 0.750608, -0.005724, 0.424733, 0.755017],
        [0.25039, 0.177984, -217.056962, -1.182058, 0.367679],
    ),
    "nested": (
        "y ~ x + (1 | a/g)",
        REML | {"offset": "o"},
        [0.359878, 0.384178, 0, 0.895941, 1.124343],
        [0.205779, 0.108378, -241.018467, 0, 0],
    ),
    "uncorrelated": (
        "y ~ x + (x || g)",
        {},
        [0.353606, 0.424686, 0.914315, 0.692699, 0.85039],
        [0.202288, 0.171245, -220.903563, -0.962166, 0.376886],
    ),
    "three": (
        "y ~ x + (x + z | g)",
        REML,
        [0.436293, 0.432378, 0.943927, 0.683373, 0.422603, -0.108514, -0.483394, 0.391993, 0.766876],
        [0.195182, 0.16175, -217.722942, -0.777875, 0.343379],
    ),
    "zero": (
        "noise ~ x + (1 | c)",
        {},
        [0.013786, 0.093041, 0, 0.902554],
        [0.075661, 0.081335, -189.56328, 0, 0],
    ),
    "perfect": (
        "tied ~ x + (x | g)",
        REML,
        [-0.034247, -0.091559, 1.018214, 0.327346, -1, 0.953448],
        [0.222752, 0.115901, -224.421901, -0.669716, 0.420222],
    ),
    "binomial-slopes": (
        "k ~ x + (x | g)",
        {"trials": "n"},
        [0.503394, 0.444726, 0.87442, 0.598219, 0.044608],
        [0.206831, 0.180601, -201.813683, 0.684284, 0.422772],
    ),
    "binomial-nodes": (
        "k ~ x + (1 | g)",
        {"trials": "n", "nodes": 2},
        [0.518355, 0.459423, 0.901481],
        [0.207084, 0.11148, -206.185076, 0.865577, 0.400339],
    ),
    "probit": (
        "b ~ x + (1 | g)",
        {"family": "probit"},
        [0.397895, 0.305922, 0.453452],
        [0.150604, 0.134814, -91.266201, 0.159118, 0.354909],
    ),
    "probit-nodes": (
        "b ~ x + (1 | g)",
        {"family": "probit", "nodes": 3},
        [0.394585, 0.304214, 0.477374],
        [0.152187, 0.133124, -91.08514, 0.171169, 0.366334],
    ),
    "cloglog": (
        "b ~ x + (1 | g)",
        {"family": "cloglog"},
        [0.045167, 0.331531, 0.441408],
        [0.148228, 0.143709, -91.270144, 0.176948, 0.336013],
    ),
    "poisson-crossed": (
        "count ~ x + (1 | g) + (1 | c)",
        POISSON,
        [0.309058, 0.396556, 0.598039, 0.281965],
        [0.173171, 0.067307, -252.25983, 0.867371, 0.210592],
    ),
    "poisson-nodes": (
        "count ~ x + (1 | g)",
        POISSON | {"nodes": 5},
        [0.333957, 0.388282, 0.557453],
        [0.13697, 0.06528, -257.202045, 0.892779, 0.187829],
    ),
    "binary-nested": (
        "b ~ x + (1 | a/g)",
        {},
        [0.647098, 0.499024, 0, 0.754869],
        [0.250282, 0.224603, -91.249858, 0, 0],
    ),
    "binary-zero": (
        "up ~ x + (1 | c)",
        {},
        [0.097714, 0.13814, 0],
        [0.168265, 0.18161, -99.396953, 0, 0],
    ),
}


def fit(formula, data=DATA, method="ml", **options):
    return bayeslin.fit(formula, data, method=method, **options)


def codes(fitted):
    return [warning["code"] for warning in fitted.to_dict()["warnings"]]


@pytest.mark.parametrize("name", LME4)
def test_the_numbers_are_those_of_lme4(name):
    formula, options, estimates, others = LME4[name]
    fitted = fit(formula, **options)
    table, result = fitted.summary(), fitted.to_dict()
    first = next(iter(result["group_effects"].values()))
    assert_allclose(table.estimate, estimates, atol=2e-5)
    assert_allclose([*table.se[:2], result["log_likelihood"], *first.values()], others, atol=2e-5, rtol=0)
    assert result["aic"] == pytest.approx(2 * len(table) - 2 * result["log_likelihood"])
    on_boundary = np.isin(estimates, [0, -1])
    assert codes(fitted) == (["singular-fit"] if on_boundary.any() else [])
    assert table.estimate[on_boundary].isin([0, -1]).all()
    assert (table.se.isna() == on_boundary).all()


def covariance_of(found, factor, terms):
    sds = np.array([found[f"sd({term} | {factor})"] for term in terms])
    correlation = found.get(f"cor(Intercept, x | {factor})", 0)
    return np.outer(sds, sds) * np.where(np.eye(len(sds)), 1, correlation)


def between(found, groups, left, right):
    """The covariance of two sets of rows' effects. `groups` gives each factor's terms."""
    total = 0
    for factor, terms in groups.items():
        column = factor.split(":")[-1]
        one, other = (rows.assign(Intercept=1.0)[terms].to_numpy() for rows in (left, right))
        same = np.equal.outer(left[column].to_numpy(), right[column].to_numpy())
        total = total + same * (one @ covariance_of(found, factor, terms) @ other.T)
    return total


SLOPES = ["Intercept", "x"]


@pytest.mark.parametrize(
    ("formula", "groups"),
    [
        ("tied ~ x + (x | g)", {"g": SLOPES}),
        ("y ~ x + (1 | c) + (x | g)", {"c": SLOPES[:1], "g": SLOPES}),
        ("y ~ x + (x | a) + (1 | a:g) + (1 | c)", {"a": SLOPES, "a:g": SLOPES[:1], "c": SLOPES[:1]}),
    ],
)
def test_predictions_are_the_best_linear_unbiased_ones(formula, groups, tmp_path):
    fitted = bayeslin.load(fit(formula, method="reml").save(tmp_path / "fit.json"))
    found = fitted.summary().estimate
    rows = pd.concat([DATA[::30], DATA[:2].assign(g=99), DATA[:1].assign(g=99, a=99, c=99)])
    old, new = (np.column_stack([np.ones(len(each)), each.x]) for each in (DATA, rows))
    precision = np.linalg.inv(between(found, groups, DATA, DATA) + found["sigma"] ** 2 * np.eye(len(DATA)))
    cross = between(found, groups, rows, DATA)
    left = new - cross @ precision @ old
    sampling = np.linalg.inv(old.T @ precision @ old)
    variance = between(found, groups, rows, rows) - cross @ precision @ cross.T + left @ sampling @ left.T
    with pytest.warns(UserWarning, match="never saw"):
        predicted = fitted.predict(rows)
    assert_allclose(
        predicted["mean"], cross @ precision @ DATA[formula.split()[0]] + left @ found[:2], atol=1e-7
    )
    assert_allclose(predicted["sd"] ** 2, np.diag(variance), rtol=1e-6)
    reach = stats.norm.ppf(0.975) * np.hypot(predicted["sd"], found["sigma"])
    assert_allclose(predicted["q975"] - predicted["mean"], reach, rtol=1e-5)
    assert_allclose(fitted.predict(rows, effects="zero")["mean"], new @ found[:2])
    with pytest.raises(InputError, match="point estimate"):
        fitted.draws()


def test_standard_errors_of_the_sds_come_from_the_curvature():
    table = fit("y ~ x + (x | g)").summary()
    design = np.column_stack([np.ones(len(DATA)), DATA.x])

    def log_likelihood(values):
        cov = between(values, {"g": SLOPES}, DATA, DATA) + values["sigma"] ** 2 * np.eye(len(DATA))
        residuals = DATA.y.to_numpy() - design @ values[:2]
        return -(np.linalg.slogdet(cov)[1] + residuals @ np.linalg.solve(cov, residuals)) / 2

    steps = 1e-3 * np.eye(6)
    hessian = np.zeros((6, 6))
    for i, j in zip(*np.tril_indices(6), strict=True):
        corners = [
            a * b * log_likelihood(table.estimate + a * steps[i] + b * steps[j])
            for a in (1, -1)
            for b in (1, -1)
        ]
        hessian[i, j] = hessian[j, i] = sum(corners) / 4e-6
    assert_allclose(table.se[2:], np.sqrt(np.diag(np.linalg.inv(-hessian)))[2:], rtol=1e-3)


@pytest.mark.parametrize("nested", [False, True])
def test_nodes_integrate_slopes_and_nested_factors(nested):
    data = DATA[:72].assign(a=DATA.g // 2)
    fitted = fit("k ~ 1 + (1 | a/g)" if nested else "k ~ 1 + (x | g)", data, trials="n", nodes=9)
    found = fitted.summary().estimate
    z = np.linspace(-6, 6, 81)
    weights = stats.norm.logpdf(z) + np.log(z[1] - z[0])
    by_group = []
    for _, rows in data.groupby("g"):
        k, n, x = (rows[name].to_numpy()[:, None, None] for name in "knx")
        if nested:
            effect = found.iloc[1] * z[:, None] + found.iloc[2] * z
        else:
            slope = found.iloc[2] * (found.iloc[3] * z[:, None] + np.sqrt(1 - found.iloc[3] ** 2) * z)
            effect = found.iloc[1] * z[:, None] + slope * x
        logs = stats.binom.logpmf(k, n, stats.logistic.cdf(found.iloc[0] + effect)).sum(axis=0)
        by_group.append(logsumexp(logs + weights, axis=1))
    outer = np.reshape(by_group, (-1, 2 if nested else 1, len(z))).sum(axis=1)
    assert fitted.to_dict()["log_likelihood"] == pytest.approx(
        logsumexp(outer + weights, axis=1).sum(), abs=1e-4
    )


@pytest.mark.parametrize(("response", "options"), [("y", {}), ("y", REML), ("b", {"nodes": 3})])
def test_weights_are_repeated_rows(response, options):
    formula = f"{response} ~ x + (1 | g)"
    weighted = fit(formula, weights="n", **options)
    repeated = fit(formula, DATA.loc[DATA.index.repeat(DATA.n)], **options)
    assert_allclose(weighted.summary(), repeated.summary(), atol=1e-5)
    assert weighted.to_dict()["log_likelihood"] == pytest.approx(repeated.to_dict()["log_likelihood"])


def test_units_and_origins_do_not_matter():
    usual = fit("tied ~ x + (x | g)")
    far = DATA.assign(x=2e9 + 1e6 * DATA.x, tied=1 + 1e-6 * DATA.tied)
    moved = fit("tied ~ x + (x | g)", far)
    assert_allclose((moved.predict(far) * 1e6)["sd"], usual.predict(DATA)["sd"], rtol=1e-4)
    assert moved.summary().estimate["x"] == pytest.approx(1e-12 * usual.summary().estimate["x"], rel=1e-5)


def test_effects_far_larger_than_the_noise_reach_the_boundary():
    sharp = DATA.assign(y=np.sin(DATA.g) * (1 + DATA.x) + DATA.z / 100)
    fitted = fit("y ~ x + (x | g)", sharp)
    assert fitted.to_dict()["converged"]
    assert_allclose(fitted.summary().estimate[2:], [0.7, 0.7, 1, 0.01], rtol=0.1)


def test_known_noise_gives_a_meta_analysis():
    studies = DATA[::6].assign(se=lambda frame: 0.1 * frame.n)
    fitted = fit("y ~ 1 + (1 | g)", studies, noise_sd="se")
    mean, sd = fitted.summary().estimate
    spread = np.hypot(sd, studies.se)
    assert fitted.to_dict()["log_likelihood"] == pytest.approx(
        stats.norm.logpdf(studies.y, mean, spread).sum()
    )
    assert (((studies.y - mean) ** 2 - spread**2) / spread**4).sum() == pytest.approx(0, abs=1e-4)


def test_an_effect_that_does_not_vary_has_no_correlation():
    data = DATA.assign(x=np.tile([-1, 0, 1], 48), y=np.tile([1, -2, 1, -1, 2, -1], 24) + DATA.z / 100)
    fitted = fit("y ~ x + (x | g)", data)
    assert_allclose(fitted.summary().estimate[2:5], [0, 0, np.nan])
    assert "sd(Intercept | g) is 0; sd(x | g) is 0" in fitted.to_dict()["warnings"][0]["message"]
    assert np.isfinite(fitted.predict(data).to_numpy()).all()


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "_ITERATIONS", 1)
    fitted = fit("y ~ x + (1 | g)")
    assert codes(fitted) == ["not-converged"] and fitted.to_dict()["converged"] is False


@pytest.mark.parametrize(
    "formula", ["y ~ C(c) + (1 | c)", "z ~ C(g) + (1 | g)", "y ~ C(c) + (1 | c) + (1 | g)"]
)
def test_an_sd_that_the_coefficients_absorb_is_not_passed_off_as_estimated(formula):
    assert "not-converged" in codes(fit(formula, method="reml"))


def test_without_groups_the_fits_are_the_ordinary_ones():
    squares, restricted, full = (fit("y ~ x", method=name) for name in ("least-squares", "reml", "ml"))
    assert_allclose(restricted.summary()[:2], squares.summary())
    assert restricted.summary().estimate["sigma"] == pytest.approx(squares.to_dict()["residual_sd"])
    residuals = DATA.y - full.predict(DATA)["mean"]
    assert full.to_dict()["log_likelihood"] == pytest.approx(
        stats.norm.logpdf(residuals, 0, residuals.std(ddof=0)).sum()
    )
    assert_allclose(fit("b ~ x").summary(), fit("b ~ x", method="irls").summary())
    # A group term whose sd is zero adds nothing, so the two can be compared.
    flat, grouped = (
        fit(formula, method="reml").to_dict() for formula in ("noise ~ x", "noise ~ x + (1 | c)")
    )
    assert flat["log_likelihood"] == pytest.approx(grouped["log_likelihood"])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("b ~ x + (1 | g) + (1 | c)", {"nodes": 5}, "the factors are crossed"),
        ("b ~ x + (x + z + o | g)", {"nodes": 2}, "at most 3"),
        ("b ~ x + (x + z | g)", {"nodes": 100}, "Give at most 70"),
        ("b ~ x + (1 | g)", {"nodes": 0}, "--nodes is 0"),
        ("b ~ x", {"nodes": 5}, "there are none"),
        ("y ~ x + (1 | g)", REML | {"nodes": 5}, "reml does not use --nodes"),
        ("y ~ x + (1 | g)", {"prior": "normal(0, 1)"}, "ml does not use --prior"),
        ("b ~ x + (1 | g)", REML | {"family": "logistic"}, "reml does not fit the logistic family"),
        ("y ~ x + I(2 * x) + (1 | g)", {}, "collinear"),
        ("up ~ noise + (1 | g)", {}, "ml has no estimate: the classes are separated by noise"),
        ("I(g > 11) ~ x + (1 | g)", {}, "separated by g"),
        ("I(0 * x) ~ x + (1 | g)", {"family": "gaussian"}, "is constant, so ml"),
        ("I(2 * x) ~ x", {}, "exactly"),
    ],
)
def test_refusals_give_the_cause(formula, options, message):
    with pytest.raises(InputError, match=message):
        fit(formula, **options)


@pytest.mark.parametrize("formula", ["y ~ x + (1 | g)", "b ~ x + (1 | g)"])
def test_a_models_priors_play_no_part(formula):
    model = Request(prior=["normal(3, 0.1)", "sd(*)=half_normal(0.01)"]).model(formula, DATA)
    found, plain = maximum_likelihood(model), fit(formula)
    assert_allclose(np.column_stack([found.estimate, found.se]), plain.summary(), atol=1e-5)
    assert found.details["log_likelihood"] == pytest.approx(plain.to_dict()["log_likelihood"])
