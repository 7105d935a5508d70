"""Each method against the textbook's own equations, written out plainly."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats
from scipy.special import expit

import bayeslin
from bayeslin.methods.ep import ep
from bayeslin.methods.exact import exact
from bayeslin.methods.gaussian_vb import gaussian_vb, mean_field
from bayeslin.methods.laplace import laplace
from bayeslin.methods.vb import vb
from bayeslin.numerics import curvature
from bayeslin.numerics.roots import LowRankRoot
from tests.zoo import frame, model_of, on_grid

DATA = frame(25)
MODEL = model_of("b ~ x", DATA, prior="normal(0, 3)")
PHI, T, PRIOR = MODEL.design.matrix, MODEL.design.response, np.eye(2) / 9


def test_laplace_is_the_lectures_formula():
    mode = optimize.root(lambda w: PHI.T @ (T - expit(PHI @ w)) - PRIOR @ w, np.zeros(2), tol=1e-13).x
    y, q = expit(PHI @ mode), laplace(MODEL.target).posterior
    np.testing.assert_allclose(q.mean, mode, rtol=1e-9)
    np.testing.assert_allclose(q.precision, PRIOR + (PHI.T * y * (1 - y)) @ PHI, rtol=1e-5)


def test_vb_is_the_jaakkola_jordan_fixed_point():
    xi = np.ones(25)
    for _ in range(2000):
        cov = np.linalg.inv(PRIOR + (PHI.T * (expit(xi) - 0.5) / xi) @ PHI)
        mean = cov @ PHI.T @ (T - 0.5)
        xi = np.sqrt(np.diag(PHI @ (cov + np.outer(mean, mean)) @ PHI.T))
    bound = (np.linalg.slogdet(cov @ PRIOR)[1] + mean @ np.linalg.solve(cov, mean)) / 2
    bound += (np.log(expit(xi)) - xi / 2 + (expit(xi) - 0.5) * xi / 2).sum()
    fit = vb(MODEL.target)
    np.testing.assert_allclose(fit.posterior.mean, mean, rtol=1e-6)
    np.testing.assert_allclose(fit.posterior.cov, cov, rtol=1e-6)
    assert fit.log_evidence == pytest.approx(bound, abs=1e-8)


def test_ep_reaches_the_fixed_point_of_sequential_updates():
    tau, nu, z = np.zeros(25), np.zeros(25), np.linspace(-9, 9, 2001)
    for n in np.tile(np.arange(25), 25):
        cov = np.linalg.inv(PRIOR + (PHI.T * tau) @ PHI)
        m, v = PHI[n] @ cov @ PHI.T @ nu, PHI[n] @ cov @ PHI[n]
        precision, shift = 1 / v - tau[n], m / v - nu[n]
        a = shift / precision + z / np.sqrt(precision)
        mass = stats.norm.pdf(z) * expit((2 * T[n] - 1) * a)
        mean = np.average(a, weights=mass)
        variance = np.average((a - mean) ** 2, weights=mass)
        tau[n], nu[n] = 1 / variance - precision, mean / variance - shift
    q = ep(MODEL.target).posterior
    np.testing.assert_allclose(q.cov, cov, rtol=1e-4)
    np.testing.assert_allclose(q.mean, cov @ PHI.T @ nu, rtol=1e-4)


def test_ep_with_one_site_has_the_true_moments_and_evidence():
    data = pd.DataFrame({"x": [1.0, 2.0, 0.5], "y": [0.4, 0.1, 0.3]})
    target = model_of("y ~ 0 + x", data, prior="laplace(0, 0.1)", noise_sd=1.0).target
    fit, (log_evidence, mean, sd) = ep(target), on_grid(target, 40_001, reach=20)
    got = fit.log_evidence, fit.posterior.mean[0], np.sqrt(fit.posterior.cov[0, 0])
    assert got == pytest.approx((log_evidence, mean[0], sd[0]), rel=1e-5)


@pytest.mark.parametrize("method", [gaussian_vb, mean_field])
def test_the_kl_nearest_gaussians_match_a_direct_search(method):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    z, weights = (
        np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2),
        np.outer(weights, weights).ravel() / (2 * np.pi),
    )

    def root(free):
        return np.array([[np.exp(free[2]), 0], [free[4] * (method is gaussian_vb), np.exp(free[3])]])

    def loss(free):
        return -weights @ MODEL.target.log_density(free[:2] + z @ root(free).T) - free[2:4].sum()

    found, fit = optimize.minimize(loss, [0, 0, -1, -2, 0]), method(MODEL.target)
    np.testing.assert_allclose(fit.posterior.mean, found.x[:2], atol=1e-3)
    np.testing.assert_allclose(fit.posterior.cov, root(found.x) @ root(found.x).T, atol=1e-3)
    assert fit.log_evidence == pytest.approx(1 + np.log(2 * np.pi) - found.fun, abs=1e-6)


def test_the_conjugate_posterior_is_the_student_t_of_least_squares():
    import statsmodels.formula.api as smf

    classical = smf.ols("t ~ x + z", DATA).fit()
    fit = bayeslin.fit("t ~ x + z", DATA, method="exact", prior=["flat", "sigma=jeffreys"])
    np.testing.assert_allclose(fit.summary()[["q025", "q975"]][:3], classical.conf_int(), rtol=1e-9)
    bands = classical.get_prediction(DATA).conf_int(obs=True)
    np.testing.assert_allclose(fit.predict(DATA)[["q025", "q975"]], bands, atol=1e-7)


def test_the_conjugate_evidence_is_a_multivariate_t():
    model = model_of("t ~ x", DATA, prior=["normal(1, 2*sigma)", "sigma2=inverse_gamma(3, 5)"])
    marginal = stats.multivariate_t(PHI.sum(axis=1), 5 / 3 * (np.eye(25) + 4 * PHI @ PHI.T), df=6)
    assert exact(model.target).log_evidence == pytest.approx(marginal.logpdf(DATA.t), abs=1e-9)


@pytest.mark.parametrize(("rows", "shift", "width"), [(25, 0, 1), (8, 12, 1.0), (2, 0, 1), (25, 1000, 1)])
def test_quadrature_over_sigma_finds_every_mode(rows, shift, width):
    """A prior at odds with the data gives sigma two modes; as many columns as rows, none in the joint."""
    data = DATA[:rows].assign(t=DATA.t[:rows] + shift)
    model = model_of("t ~ x", data, prior=[f"normal(0, {width})", "sigma=half_cauchy(1)"], family="gaussian")
    gram, fit = width**2 * PHI[:rows] @ PHI[:rows].T, exact(model.target)
    s = np.linspace(-12 if rows == 2 else -4, 20, 3001)
    logs = [stats.multivariate_normal(cov=gram + np.exp(2 * v) * np.eye(rows)).logpdf(data.t) for v in s]
    density = np.exp(logs + stats.halfcauchy.logpdf(np.exp(s)) + s - fit.log_evidence)
    assert integrate.trapezoid(density, s) == pytest.approx(1, abs=1e-4)
    assert fit.posterior.summarise(model.target.parameters, None).mean[-1] == pytest.approx(
        integrate.trapezoid(density * np.exp(s), s), rel=1e-4
    )


@pytest.mark.parametrize(
    ("response", "method", "options"),
    [
        *(("b", method, {"prior": "Intercept=flat"}) for method in ("laplace", "vb", "ep")),
        ("t", "exact", {}),
        ("t", "exact", {"prior": ["normal(0, 0.1*sigma)", "Intercept=normal(0, 5)"]}),
        ("t", "laplace", {"prior": ["normal(0, 0.1*sigma)", "sigma2=inverse_gamma(3, 2)"]}),
        ("t", "ep", {"prior": "laplace(0, 0.1)", "noise_sd": 1.0}),
    ],
)
def test_a_wide_problem_takes_the_low_rank_route_to_the_same_answer(response, method, options, monkeypatch):
    data = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(25, 90))).add_prefix("c").assign(y=DATA[response])
    )
    dense = bayeslin.fit("y ~ .", data, method=method, **options)
    monkeypatch.setattr(curvature, "WIDE_FROM", 50)
    wide = bayeslin.fit("y ~ .", data, method=method, **options)
    posterior = wide._rule.posterior
    assert isinstance((posterior.conditional.gaussian if method == "exact" else posterior).root, LowRankRoot)
    np.testing.assert_allclose(wide.summary(), dense.summary(), rtol=1e-5, atol=1e-6)
    pd.testing.assert_frame_equal(wide.predict(data + 0.5), dense.predict(data + 0.5), rtol=1e-5)


def test_many_rows_start_from_a_subsample_and_reach_the_same_mode():
    import statsmodels.formula.api as smf

    data = frame(30_000)
    fit = bayeslin.fit("b ~ x + z", data, method="laplace", prior="normal(0, 1e6)").summary()
    classical = smf.logit("b ~ x + z", data).fit(disp=0)
    np.testing.assert_allclose(fit[["mean", "sd"]].T, [classical.params, classical.bse], rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_laplace_approximation_of_a_gamma_is_stirlings_formula(unit):
    q = bayeslin.laplace_approximation(lambda z: 5 * np.log(z[0] / unit) - z[0] / unit, [0.3 * unit])
    assert (q.mean[0], q.cov[0, 0]) == pytest.approx((5 * unit, 5 * unit**2), rel=1e-6)
    assert q.log_evidence == pytest.approx(5 * np.log(5) - 5 + np.log(2 * np.pi * 5 * unit**2) / 2, abs=1e-6)


@pytest.mark.parametrize(
    "log_density",
    [
        lambda z: z.sum(),
        lambda z: -np.abs(z).sum(),
        lambda z: -(z**4).sum(),
        lambda z: -(z.sum() ** 2),
        lambda z: -np.exp(z).sum(),
    ],
    ids=["no mode", "kink", "flat top", "ridge", "plateau"],
)
def test_laplace_approximation_refuses_where_there_is_none(log_density):
    calls = itertools.count()

    def counted(z):
        assert next(calls) < 100_000, "the search goes on without getting anywhere"
        return log_density(z)

    with pytest.raises(bayeslin.InputError, match="no Laplace approximation"):
        bayeslin.laplace_approximation(counted, [1.0, 0.5])


def test_a_method_that_does_not_settle_says_so(monkeypatch):
    monkeypatch.setattr("bayeslin.methods.ep._MOST_SWEEPS", 1)
    result = bayeslin.fit("b ~ x", DATA, method="ep").to_dict()
    assert result["converged"] is False and result["warnings"][0]["code"] == "not-converged"


@pytest.mark.parametrize("family", ["logistic", "probit", "cloglog"])
def test_ep_converges_under_separation_and_a_vast_prior(family):
    data = {"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]}
    target = model_of("y ~ x", data, prior="normal(0, 1000)", family=family).target
    fit, (log_evidence, mean, sd) = ep(target), on_grid(target)
    assert fit.converged and fit.log_evidence == pytest.approx(log_evidence, abs=0.2)
    assert np.abs((fit.posterior.mean - mean) / sd).max() < 0.1


def test_laplace_leaves_a_saddle_and_names_the_two_modes():
    result = bayeslin.fit(
        "t ~ x + twin", frame().assign(twin=lambda d: d.x), method="laplace", prior="cauchy(0, 0.05)"
    ).to_dict()
    small, large = sorted(result["parameters"][name]["mean"] for name in ("x", "twin"))
    assert small < 0.02 and large > 0.3
    assert [note["code"] for note in result["warnings"]] == ["collinear", "multimodal"]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("column", ["x", "t"])
def test_a_column_beyond_floating_point_is_named(column, unit):
    with pytest.raises(bayeslin.InputError, match=f"values of {column} .* Rescale"):
        bayeslin.fit("t ~ x", DATA.assign(**{column: DATA[column] * unit}), method="exact")


def test_threads_and_a_rare_level_leave_a_large_fit_exact():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=(120_000, 20)), np.arange(120_000) % 7001 == 100])
    y = rng.binomial(1, expit(inputs[:, 0] + inputs[:, -1]))
    fit = bayeslin.fit(
        "y ~ .", pd.DataFrame(inputs).add_prefix("x").assign(y=y), method="laplace", prior="flat"
    )
    classical = sm.Logit(y, sm.add_constant(inputs)).fit(disp=0)
    np.testing.assert_allclose(fit.summary()["mean"] / classical.bse, classical.tvalues, atol=1e-6)
    np.testing.assert_allclose(fit.summary()["sd"], classical.bse, rtol=1e-4)
