"""ml for every family, against R, statsmodels and plain quadrature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit, logsumexp

import bayeslin
from bayeslin import InputError
from bayeslin.models import FAMILIES
from tests.classical.family_data import family_frame

DATA = family_frame().assign(up=lambda frame: frame.rating > 2)
RESPONSES = {
    "numeric": "heavy",
    "count": "count",
    "positive": "amount",
    "proportion": "share",
    "binary": "up",
    "classes": "rating",
    "ordered": "rating",
}
OWN = ["negative-binomial", "student", "gamma", "beta", "ordinal"]


def ml(right, family, data=DATA, left=None, **options):
    left = left or RESPONSES[FAMILIES[family].kind]
    return bayeslin.fit(f"{left} ~ {right}", data, method="ml", family=family, **options)


def codes(fit):
    return [note["code"] for note in fit.to_dict()["warnings"]]


def log_likelihood(fit):
    return fit.to_dict()["log_likelihood"]


def logs(family, y, eta, own):
    """SciPy's densities."""
    if family == "negative-binomial":
        return stats.nbinom.logpmf(y, 1 / own[0], 1 / (1 + own[0] * np.exp(eta)))
    if family == "student":
        return stats.t.logpdf(y, own[1], eta, own[0])
    if family == "gamma":
        return stats.gamma.logpdf(y, 1 / own[0], scale=own[0] * np.exp(eta))
    if family == "beta":
        return stats.beta.logpdf(y, expit(eta) / own[0], expit(-eta) / own[0])
    cuts = np.array([-np.inf, *own, np.inf])
    return np.log(expit(cuts[y] - eta) - expit(cuts[y - 1] - eta))


def assert_is_the_maximum(fit, function, tolerance):
    """The function has the fit's value there, no slope, and the curvature of its standard errors."""
    from statsmodels.tools.numdiff import approx_fprime, approx_hess

    estimate, se = fit.summary().to_numpy().T
    assert log_likelihood(fit) == pytest.approx(function(estimate), abs=tolerance)
    assert_allclose(approx_fprime(estimate, function, centered=True) * se, 0, atol=10 * tolerance)
    assert_allclose(se, np.sqrt(np.diag(np.linalg.inv(-approx_hess(estimate, function)))), rtol=0.01)


# From R 4.2 with MASS, for y ~ x + z + offset(o) with the weights w: the estimates, the last standard errors,
# the log likelihood, and what is predicted first. The gamma's are those of glm and gamma.shape.
R = {
    "negative-binomial": ([1.6868769, 0.62879701, 0.022519963, 1.1346403], [0.1078], -902.89574, [1.5955265]),
    "gamma": ([0.51731833, 0.6318329, -0.085295183, 0.57548124], [0.0416], -464.6417, []),
    "ordinal": (
        [0.38407927, 0.12284318, -1.0781643, 0.20561844, 1.2693285],
        [0.12041957, 0.093928482, 0.1288854, 0.11465647, 0.13591987],
        -437.14709,
        [0.42139449, 0.30307301, 0.15948886, 0.11604364],
    ),
}


@pytest.mark.parametrize("family", R)
def test_as_mass(family):
    estimate, se, value, predicted = R[family]
    fit = ml("x + z + offset(o)", family, weights="w")
    assert_allclose(fit.summary().estimate, estimate, atol=1e-6)
    assert_allclose(fit.summary().se[-len(se) :], se, atol=1e-4)
    assert log_likelihood(fit) == pytest.approx(value, abs=1e-4)
    assert fit.to_dict()["aic"] == pytest.approx(2 * (len(estimate) - value), abs=1e-3)
    assert_allclose(
        fit.predict(DATA[:1]).select_dtypes(float).iloc[0, : len(predicted)], predicted, atol=1e-6
    )


@pytest.mark.parametrize("family", OWN)
def test_it_maximises_scipys_density(family):
    y = DATA[RESPONSES[FAMILIES[family].kind]].to_numpy()
    columns = DATA[["x", "z"]].to_numpy()
    if family != "ordinal":
        columns = np.insert(columns, 0, 1, axis=1)

    def function(point):
        w, own = np.split(point, [columns.shape[1]])
        return DATA.w @ logs(family, y, columns @ w + DATA.o.to_numpy(), own)

    fit = ml("x + z", family, weights="w", offset="o")
    assert not codes(fit)
    assert_is_the_maximum(fit, function, 1e-6)


@pytest.mark.parametrize("family", OWN)
def test_with_nodes_it_maximises_the_integral_over_the_effects(family):
    data = DATA[DATA.g < 10]
    y, x, offset, weights = (
        data[name].to_numpy() for name in (RESPONSES[FAMILIES[family].kind], "x", "o", "w")
    )
    grid = np.linspace(-6, 6, 241)[:, None]

    def function(point):
        intercept, slope, sd, *own = np.insert(point, 0, 0) if family == "ordinal" else point
        rows = weights * logs(family, y, intercept + slope * x + offset + sd * grid, own)
        groups = rows.reshape(len(grid), 10, -1).sum(axis=2) + stats.norm.logpdf(grid) + np.log(0.05)
        return logsumexp(groups, axis=0).sum()

    fit = ml("x + (1 | g)", family, data, weights="w", offset="o", nodes=25)
    assert not codes(fit)
    assert_is_the_maximum(fit, function, 1e-3)


@pytest.mark.parametrize(
    ("right", "estimate", "value"),
    [
        ("x + offset(o) + (1 | g)", [1.4853359, 0.59820857, 0.64230584, 0.74419385], -440.78794),
        ("x + (1 | g) + (1 | c)", [1.4461932, 0.59344055, 0.66786726, 0.45485343, 0.71872293], -444.47943),
    ],
)
def test_as_glmer_nb(right, estimate, value):
    """From lme4 1.1-31."""
    fit = ml(right, "negative-binomial")
    assert_allclose(fit.summary().estimate, estimate, atol=2e-4)
    assert log_likelihood(fit) == pytest.approx(value, abs=1e-4)


def test_softmax_as_statsmodels():
    import statsmodels.api as sm

    other = sm.MNLogit(DATA.rating, sm.add_constant(DATA[["x", "z"]])).fit(disp=0, tol=1e-12)
    fit = bayeslin.fit("C(rating) ~ x + z", DATA, method="ml")
    centring = (np.eye(4) - 1 / 4)[:, 1:]
    covariance = other.cov_params().to_numpy().reshape(3, 3, 3, 3)
    variances = np.einsum("ka,ajbj,kb->jk", centring, covariance, centring)
    assert fit.to_dict()["model"]["family"] == "softmax"
    assert_allclose(fit.summary().estimate, (other.params.to_numpy() @ centring.T).ravel(), atol=1e-7)
    assert_allclose(fit.summary().se, np.sqrt(variances).ravel(), atol=1e-7)
    assert_allclose([log_likelihood(fit), fit.to_dict()["aic"]], [other.llf, other.aic])
    assert_allclose(fit.predict(DATA).iloc[:, 1:], other.predict(), atol=1e-7)


def test_generative_maximises_the_density_of_classes_and_inputs():
    fit = ml("x + z", "generative")
    estimate = fit.summary().estimate.to_numpy()
    shares, means, (xx, xz, zz) = np.split(estimate, [4, 12])
    level = DATA.rating - 1
    residuals = DATA[["x", "z"]] - means.reshape(4, 2)[level]
    assert_allclose(shares, np.bincount(level) / len(DATA))
    assert_allclose(residuals.groupby(level).mean(), 0, atol=1e-12)
    assert_allclose([[xx, xz], [xz, zz]], residuals.cov(ddof=0))
    value = np.log(shares[level]) + stats.multivariate_normal.logpdf(residuals, cov=[[xx, xz], [xz, zz]])
    assert log_likelihood(fit) == pytest.approx(value.sum())
    assert fit.summary().se["cov[x, x]"] == pytest.approx(xx * np.sqrt(2 / len(DATA)))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_takes_weights_and_is_saved(family, tmp_path):
    fit = ml("x + z", family, weights="w")
    repeated = ml("x + z", family, DATA.loc[DATA.index.repeat(DATA.w)])
    assert_allclose(fit.summary(), repeated.summary(), rtol=1e-4)
    assert log_likelihood(fit) == pytest.approx(log_likelihood(repeated))
    loaded = bayeslin.load(fit.save(tmp_path / "fit.json"))
    pd.testing.assert_frame_equal(loaded.predict(DATA[:5]), fit.predict(DATA[:5]))


@pytest.mark.parametrize("family", OWN)
def test_a_fit_with_groups_predicts_and_is_saved(family, tmp_path):
    fit = ml("x + (1 | g)", family, DATA[:48])
    predicted = fit.predict(DATA[:48])
    score = predicted["P(4)"] if family == "ordinal" else predicted["mean"]
    eta = fit.summary().estimate["x"] * DATA.x[:48] + fit.group_effects().estimate.to_numpy()[DATA.g[:48]]
    assert stats.spearmanr(score, eta)[0] > 0.98
    pd.testing.assert_frame_equal(
        bayeslin.load(fit.save(tmp_path / "fit.json")).predict(DATA[:48]), predicted
    )


def test_laplace_with_heavy_tails_is_near_the_integral_and_says_that_it_is_rough():
    """The true curvature would let the search climb a spike where some group's vanishes."""
    rng = np.random.RandomState(3)
    g = np.repeat(np.arange(20), 2)
    y = rng.standard_normal(20)[g] + 0.5 * rng.standard_t(1.5, len(g))
    fit = ml("1 + (1 | g)", "student", pd.DataFrame({"heavy": y, "g": g}))
    intercept, sd, *own = fit.summary().estimate
    grid = np.linspace(-6, 6, 601)[:, None]
    groups = logs("student", y, intercept + sd * grid, own).reshape(len(grid), 20, 2).sum(axis=2)
    exact = logsumexp(groups + stats.norm.logpdf(grid) + np.log(0.02), axis=0).sum()
    assert codes(fit) == ["rough-integral"]
    assert log_likelihood(fit) == pytest.approx(exact, abs=2)


@pytest.mark.parametrize("family", OWN[:4])
def test_an_interval_is_the_familys_own(family):
    """With huge weights the estimate has no error."""
    fit = ml("x", family, DATA.assign(w=1e8), weights="w")
    intercept, slope, *own = fit.summary().estimate
    eta = intercept + slope * DATA.x[0]
    distribution = {
        "negative-binomial": lambda: stats.nbinom(1 / own[0], 1 / (1 + own[0] * np.exp(eta))),
        "student": lambda: stats.t(own[1], eta, own[0]),
        "gamma": lambda: stats.gamma(1 / own[0], scale=own[0] * np.exp(eta)),
        "beta": lambda: stats.beta(expit(eta) / own[0], expit(-eta) / own[0]),
    }[family]()
    expected = [distribution.mean(), *distribution.ppf([0.025, 0.975])]
    assert_allclose(fit.predict(DATA[:1])[["mean", "q025", "q975"]].iloc[0], expected, rtol=1e-4)


@pytest.mark.parametrize("right", ["x", "x + (1 | g)"])
@pytest.mark.parametrize(
    ("left", "family", "simpler", "name", "limit"),
    [
        ("tight", "negative-binomial", "poisson", "dispersion", 0),
        ("light", "student", "gaussian", "nu", None),
    ],
)
def test_a_maximum_in_the_limit_is_the_simpler_familys(right, left, family, simpler, name, limit):
    data = DATA.assign(light=DATA.g % 5 + DATA.o * 4)
    fit, other = (ml(right, each, data, left) for each in (family, simpler))
    assert fit.to_dict()["parameters"][name] == {"estimate": limit, "se": None}
    assert "boundary-estimate" in codes(fit)
    assert f"--family {simpler}" in fit.to_dict()["warnings"][-1]["message"]
    assert_allclose(fit.summary().drop(name), other.summary(), rtol=5e-3)
    assert log_likelihood(fit) == pytest.approx(log_likelihood(other), abs=1e-5)
    assert_allclose(fit.predict(data[:3])["mean"], other.predict(data[:3])["mean"], rtol=1e-3)


def test_counts_in_the_millions():
    rng = np.random.default_rng(0)
    mean = np.exp(15 + 0.3 * DATA.x)
    for dispersion in (1e-6, 0.1):
        counts = rng.poisson(mean * rng.gamma(1 / dispersion, dispersion, len(mean)))
        found = ml("x", "negative-binomial", DATA.assign(count=counts)).summary()
        assert (abs(found.estimate - [15, 0.3, dispersion]) < 3 * found.se).all()


def test_the_units_do_not_matter():
    for family, left in (("student", "heavy"), ("gamma", "amount")):
        plain = ml("x", family)
        for unit in (1e-9, 1e9):
            other = ml("x", family, DATA.assign(x=DATA.x + 1e5, **{left: DATA[left] * unit}))
            assert log_likelihood(other) + len(DATA) * np.log(unit) == pytest.approx(log_likelihood(plain))


def two_lines(far):
    """Some rows far out along x, and off the line that the others follow."""
    rng = np.random.RandomState(1)
    x = np.append(rng.standard_normal(40), 8 + rng.standard_normal(far) / 3)
    return pd.DataFrame({"x": x, "heavy": np.where(x < 5, x, 0) + 0.5 * rng.standard_normal(len(x))})


@pytest.mark.parametrize(("far", "warned"), [(4, False), (5, True), (6, False)])
def test_the_highest_of_several_maxima_is_found(far, warned):
    data = two_lines(far)

    def loss(point):
        return -logs("student", data.heavy, point[0] + point[1] * data.x, np.exp(point[2:])).sum()

    bounds = [(-5, 5), (-5, 5), (-3, 3), (-1, 12)]
    maxima = [-optimize.minimize(loss, [0, slope, -0.7, 1], bounds=bounds).fun for slope in (0, 1)]
    fit = ml("x", "student", data)
    assert log_likelihood(fit) == pytest.approx(max(maxima), abs=2e-3)
    assert ("several-maxima" in codes(fit)) == warned == (0.01 < np.ptp(maxima) < 3)


@pytest.mark.parametrize(
    ("family", "response"),
    [
        ("gamma", np.exp(1 + DATA.x)),
        ("beta", expit(DATA.x)),
        ("student", 2 * DATA.x),
        ("student", np.where(DATA.g < 14, 0, DATA.heavy)),
    ],
)
def test_a_likelihood_with_no_bound_is_refused(family, response):
    with pytest.raises(InputError, match="rises for ever as (sigma|dispersion) falls"):
        ml("x", family, DATA.assign(y=response), "y")


@pytest.mark.parametrize(
    ("family", "response", "right"),
    [
        ("ordinal", np.digitize(DATA.x, [-1, 0, 1]), "z + x"),
        ("ordinal", np.digitize(DATA.x, [-1, 0, 1]), "z + x + (1 | g)"),
        ("softmax", np.where(DATA.x > 1, 9, DATA.rating), "z + x"),
        ("negative-binomial", DATA["count"] * (DATA.x < 1), "z + I(x >= 1)"),
    ],
)
def test_separation_is_refused_and_its_column_named(family, response, right):
    with pytest.raises(InputError, match=r"separated by (I\()?x"):
        ml(right, family, DATA.assign(y=response), "y")


def test_a_level_that_never_occurs_is_refused_with_the_order_that_works():
    with pytest.raises(InputError, match="no row has '5'.*--order 1,2,3,4,"):
        ml("x", "ordinal", order="1,2,3,4,5")


def test_known_noise_is_never_ignored():
    with pytest.raises(InputError, match="softmax family has no known noise"):
        bayeslin.fit("C(rating) ~ x", DATA, method="ml", noise_sd=1)


def test_intervals_of_the_mean_are_statsmodels():
    import statsmodels.formula.api as smf
    from statsmodels.genmod.families import Poisson

    for method, family, other in [
        ("least-squares", "gaussian", smf.ols("count ~ x", DATA)),
        ("ml", "poisson", smf.glm("count ~ x", DATA, family=Poisson())),
    ]:
        fit = bayeslin.fit("count ~ x", DATA, method=method, family=family)
        found = fit.predict(DATA[:3], level=0.8, intervals=True)[["mean_low", "mean_high"]]
        assert_allclose(found, other.fit().get_prediction(DATA[:3]).conf_int(alpha=0.2), rtol=1e-6)


def test_two_ordered_levels_are_logistic_regression():
    ordinal, logistic = (ml("x", family, left="up").summary() for family in ("ordinal", "logistic"))
    assert_allclose(ordinal.to_numpy()[::-1] * [[-1, 1], [1, 1]], logistic, rtol=1e-6)
    assert set(ml("x", "ordinal").classify(DATA)) <= {1, 2, 3, 4}


@pytest.mark.parametrize("family", OWN)
def test_irls_and_sums_over_partitions_decline(family, tmp_path):
    formula = f"{RESPONSES[FAMILIES[family].kind]} ~ x"
    with pytest.raises(InputError, match=f"irls does not fit the {family} family.*--method ml"):
        bayeslin.fit(formula, DATA, family=family, method="irls")
    DATA.to_parquet(tmp_path / "d.parquet")
    with pytest.raises(InputError, match="parameters of its own.*in memory"):
        bayeslin.fit(formula, tmp_path / "d.parquet", family=family, method="laplace", jobs=1)
