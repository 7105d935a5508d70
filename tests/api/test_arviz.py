"""What `to_arviz` gives is used as a user would: through `import arviz`, in either of its versions."""

import pickle
import warnings
from functools import cache

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bayeslin
from bayeslin import InputError
from bayeslin.models import FAMILIES
from bayeslin.storage import inference_data
from tests.groups import cases as grouped
from tests.zoo import CASES, case, frame

OLD = az.__version__.startswith("0.")
GROUPS = {"posterior", "log_likelihood", "log_prior", "observed_data", "posterior_predictive"}


def groups_of(tree):
    return set(tree.groups() if OLD else tree.children)


def elpd(tree):
    found = az.loo(tree)
    return float(found.elpd_loo if OLD else found.elpd)


def sensitivity(tree, to, name):
    return float((az.psens(tree, component=to) if OLD else az.psense(tree, group=to))[name])


def flat(tree, group, name):
    values = tree[group][name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


def fit_case(name, method="laplace"):
    formula, options = CASES[name]
    return bayeslin.fit(formula, frame(), method=method, seed=1, **options)


@cache
def compared():
    return bayeslin.compare("b ~ x + z", frame(), methods="ep", ess=1000, seed=1)


def test_loo_is_that_of_refitting_without_each_row():
    data = frame(40)
    options = {"noise_sd": 0.7, "prior": "normal(0, 3)", "method": "exact", "seed": 1}
    rows = np.column_stack([np.ones(40), data.x])
    precision = np.linalg.inv(9 * rows @ rows.T + 0.49 * np.eye(40))
    sd = np.diag(precision) ** -0.5
    exact = stats.norm.logpdf(precision @ data.t * sd**2, scale=sd).sum()
    assert elpd(bayeslin.fit("t ~ x", data, **options).to_arviz()) == pytest.approx(exact, abs=0.15)


def test_summary_compare_and_the_predictive_plots_work():
    fits = {text: bayeslin.fit(text, frame(), method="exact", seed=1) for text in ("t ~ x + z", "t ~ z")}
    trees = {text: fit.to_arviz() for text, fit in fits.items()}
    tree = trees["t ~ x + z"]
    assert isinstance(tree, az.InferenceData if OLD else xr.DataTree) and groups_of(tree) == GROUPS
    summary, own = az.summary(tree, kind="stats", round_to="none"), fits["t ~ x + z"].summary()
    assert list(summary.index) == ["Intercept", "x", "z", "sigma"]
    assert (abs(summary["mean"] - own["mean"]) < 0.06 * own["sd"]).all()
    assert list(az.compare(trees).index) == ["t ~ x + z", "t ~ z"]
    plt.switch_backend("agg")
    if OLD:
        assert len(az.plot_ppc(tree, num_pp_samples=5).lines) >= 6
        assert az.plot_loo_pit(tree, "t").lines
    else:
        assert az.plot_ppc_dist(tree, num_samples=5).viz["figure"].item().axes[0].lines
        assert az.plot_loo_pit(tree).viz["figure"].item().axes
    plt.close("all")


def test_power_scaling_tells_a_strong_prior_from_a_weak_one():
    def found(prior):
        tree = bayeslin.fit("t ~ x", frame(), prior=prior, method="exact", seed=1).to_arviz()
        return sensitivity(tree, "prior", "x"), sensitivity(tree, "likelihood", "x")

    weak, strong = found("x=normal(0, 10)"), found("x=normal(0, 0.05)")
    assert weak[0] < 0.02 < 0.05 < weak[1] and strong[0] > 0.3


@pytest.mark.parametrize("name", [*(name for name in CASES if name in FAMILIES), "default", "binomial"])
def test_every_family_has_replicates_that_follow_its_likelihood(name):
    fit = fit_case(name)
    tree = fit.to_arviz(draws=600)
    assert groups_of(tree) >= GROUPS and list(tree["posterior"].data_vars) == list(fit.summary().index)
    (response,) = tree["observed_data"].data_vars
    observed, drawn = tree["observed_data"][response].to_numpy(), flat(tree, "posterior_predictive", response)
    assert stats.spearmanr(drawn.mean(axis=0), observed).statistic > 0.2
    if observed.dtype.kind == "f":
        assert stats.kstest((drawn < observed).mean(axis=0), "uniform").pvalue > 0.05
    elif name != "generative":
        chances = np.exp(flat(tree, "log_likelihood", response)).mean(axis=0)
        assert_allclose((drawn == observed).mean(axis=0), chances, atol=0.09)
    assert np.isfinite(elpd(tree)) and np.isfinite(flat(tree, "log_prior", "parameters")).all()


def prior_at_draws(fit):
    tree = fit.to_arviz(draws=20)
    values = {name: flat(tree, "posterior", name) for name in tree["posterior"].data_vars}
    return flat(tree, "log_prior", "parameters"), values


@pytest.mark.parametrize("noise", [{"noise_sd": 0.7}, {}])
def test_the_log_prior_has_no_jacobian(noise):
    prior = ["normal(0, 3*sigma)", *([] if noise else ["sigma=half_normal(2)"])]
    logs, at = prior_at_draws(bayeslin.fit("t ~ x", frame(), prior=prior, method="exact", **noise))
    sigma = at.get("sigma", 0.7)
    expected = stats.norm.logpdf([at["Intercept"], at["x"]], scale=3 * sigma).sum(axis=0)
    assert_allclose(logs, expected + (0 if noise else stats.halfnorm.logpdf(sigma, scale=2)), atol=1e-8)


def test_the_log_prior_of_ordered_cuts():
    options = {"family": "ordinal", "order": "low,mid,top", "prior": ["normal(0, 2)", "cut(*)=normal(1, 3)"]}
    logs, at = prior_at_draws(bayeslin.fit("k ~ x", frame(), method="laplace", **options))
    cuts = stats.norm.logpdf([at["cut[low|mid]"], at["cut[mid|top]"]], 1, 3).sum(axis=0)
    assert_allclose(logs, np.log(2) + cuts + stats.norm.logpdf(at["x"], 0, 2), atol=1e-8)


def test_the_log_prior_of_the_generative_classifier():
    inputs = frame()[["x", "z"]]
    logs, at = prior_at_draws(fit_case("generative", "exact"))
    classes = ["low", "mid", "top"]
    for k, log in enumerate(logs):
        cov = np.array([[at["cov[x, x]"][k], at["cov[x, z]"][k]], [at["cov[x, z]"][k], at["cov[z, z]"][k]]])
        means = [[at[f"mean[{label}, {name}]"][k] for name in inputs] for label in classes]
        expected = stats.multivariate_normal.logpdf(means, inputs.mean(), 2.5**2 * cov).sum()
        assert log == pytest.approx(
            np.log(2) + expected + stats.invwishart.logpdf(cov, 4, np.diag(inputs.var()))
        )


def test_a_weighted_row_is_that_many_observations():
    data = frame()
    weighted = bayeslin.fit("hits ~ x", data, trials="trials", weights="w", method="ep", seed=1).to_arviz()
    copied = bayeslin.fit(
        "hits ~ x", data.loc[data.index.repeat(data.w)], trials="trials", method="ep", seed=1
    )
    assert elpd(weighted) == pytest.approx(elpd(copied.to_arviz()), abs=1e-3)
    assert_allclose(weighted["constant_data"]["row"], data.index.repeat(data.w))
    assert (
        flat(weighted, "posterior_predictive", "hits") <= weighted["constant_data"]["trials"].values
    ).all()


def test_fractional_weights_have_no_pointwise_likelihood():
    fit = bayeslin.fit("b ~ x", frame().eval("w = w / 2"), weights="w", method="ep")
    with pytest.warns(UserWarning, match="not whole numbers"):
        assert "log_likelihood" not in groups_of(fit.to_arviz(draws=50))


def test_correlated_noise_warns_that_the_rows_do_not_sum():
    with pytest.warns(UserWarning, match="each row given all the others"):
        tree = fit_case("known-covariance", "exact").to_arviz()
    noise = flat(tree, "posterior_predictive", "t") - np.outer(flat(tree, "posterior", "x"), frame().x)
    noise -= flat(tree, "posterior", "Intercept")[:, None]
    assert np.cov(noise[:, :2].T) == pytest.approx(np.array([[0.5, 0.2], [0.2, 0.5]]), abs=0.04)


def test_weighted_draws_are_resampled():
    fit = bayeslin.fit("fail ~ temperature", bayeslin.dataset("challenger"), method="importance", seed=1)
    slope, own = flat(fit.to_arviz(), "posterior", "temperature"), fit.summary().loc["temperature"]
    assert [slope.mean(), slope.std()] == pytest.approx([own["mean"], own["sd"]], abs=0.06 * own["sd"])


@pytest.mark.parametrize("method", ["laplace", "nested-laplace", "importance"])
def test_group_effects_are_drawn_jointly_and_score_the_rows(method):
    data = grouped.frame()
    prior = ["normal(0, 2)", "sd(*)=half_normal(2)", "cor(*)=lkj(2)"]
    fit = bayeslin.fit(
        "hits ~ x + (z | g)", data, trials="trials", prior=prior, method=method, ess=1000, seed=1
    )
    tree = fit.to_arviz(draws=1000)
    summary, own = az.summary(tree, kind="stats", round_to="none"), fit.group_effects()
    assert (abs(summary["mean"][own.index] - own["mean"]) < 0.25 * own["sd"]).all()
    at = {name: flat(tree, "posterior", name) for name in tree["posterior"].data_vars}
    eta = at["Intercept"][:, None] + np.outer(at["x"], data.x)
    eta += at["Intercept | g"][:, data.g] + at["z | g"][:, data.g] * data.z.values
    assert_allclose(
        flat(tree, "log_likelihood", "hits"), stats.binom.logpmf(data.hits, data.trials, expit(eta))
    )
    assert_allclose(
        flat(tree, "posterior_predictive", "hits").mean(0), expit(eta).mean(0) * data.trials, atol=0.13
    )
    expected = stats.norm.logpdf([at["Intercept"], at["x"]], scale=2).sum(axis=0)
    expected += stats.halfnorm.logpdf([at["sd(Intercept | g)"], at["sd(z | g)"]], scale=2).sum(axis=0)
    expected += stats.beta.logpdf(at["cor(Intercept, z | g)"], 2, 2, -1, 2)
    assert_allclose(flat(tree, "log_prior", "parameters"), expected, atol=1e-5)


def test_thinned_chains_keep_their_statistics():
    whole, thinned = compared().to_arviz(), compared().to_arviz(draws=400)
    assert groups_of(whole) == GROUPS | {"sample_stats"} and whole["posterior"].attrs["trusted"] == 1
    assert_allclose(whole["posterior"]["x"], compared().datatree()["posterior"]["w"].sel(parameter="x"))
    total = thinned["log_likelihood"]["b"].sum("row") + thinned["log_prior"]["parameters"]
    assert total.shape == (4, 100)
    assert_allclose(total, thinned["sample_stats"]["lp"], atol=1e-8)
    assert "sample_stats" in groups_of(compared().fit("nuts").to_arviz(draws=40))
    assert compared().to_arviz("ep", draws=10)["posterior"].attrs["verdict"] == "good"


@pytest.mark.parametrize("cells", [inference_data.MOST_STORED_CELLS, 60_000])
def test_loo_can_be_had_from_the_saved_posteriors(cells, tmp_path, monkeypatch):
    from bayeslin.storage.trees import posteriors_file

    monkeypatch.setattr(inference_data, "MOST_STORED_CELLS", cells)
    (tmp_path / "posteriors.nc").write_bytes(posteriors_file(compared()._comparison))
    stored = az.from_netcdf(tmp_path / "posteriors.nc")
    assert stored["log_likelihood"]["b"].nbytes <= 4 * cells and stored.attrs["format_version"] == 1
    assert stored["posterior"].sizes["draw"] == compared().datatree()["posterior"].sizes["draw"]
    assert_allclose(stored["observed_data"]["b"], frame().b)
    assert elpd(stored) == pytest.approx(compared().to_dict()["reference"]["loo"]["elpd"], abs=0.3)


def test_the_file_says_when_the_rows_are_too_many(tmp_path, monkeypatch):
    from bayeslin.storage.trees import posteriors_file

    monkeypatch.setattr(inference_data, "MOST_STORED_CELLS", 59_000)
    (tmp_path / "posteriors.nc").write_bytes(posteriors_file(compared()._comparison))
    stored = xr.load_datatree(tmp_path / "posteriors.nc")
    assert "log_likelihood" not in stored and "60 observations" in stored.attrs["cautions"]


def test_many_rows_get_fewer_draws_and_then_only_on_request(monkeypatch):
    fit = fit_case("logistic")
    monkeypatch.setattr(inference_data, "MOST_CELLS", 90_000)
    assert fit.to_arviz()["log_likelihood"]["b"].shape == (1, 1500, 60)
    monkeypatch.setattr(inference_data, "MOST_CELLS", 50_000)
    with pytest.warns(UserWarning, match="Give draws=N"):
        assert groups_of(fit.to_arviz()) == {"posterior", "log_prior"}
    assert groups_of(fit.to_arviz(draws=1000)) == GROUPS


def test_a_loaded_fit_gives_the_same_posterior_and_says_that_is_all(tmp_path):
    fit = bayeslin.fit("t ~ x + (1 | g)", grouped.frame(), method="exact", seed=1)
    loaded = bayeslin.load(fit.save(tmp_path / "fit.json"))
    with pytest.warns(UserWarning, match="only the posterior"):
        tree = loaded.to_arviz(draws=50)
    assert groups_of(tree) == {"posterior"}
    for name in ("sigma", "Intercept | g"):
        assert_allclose(tree["posterior"][name], fit.to_arviz(draws=50)["posterior"][name])
    with pytest.raises(InputError, match="does not hold its data"):
        loaded.to_pymc()


def test_a_fit_can_still_be_pickled_after_it_is_handed_on():
    fit = fit_case("default")
    fit.to_arviz(draws=5)
    assert groups_of(pickle.loads(pickle.dumps(fit)).to_arviz(draws=5)) == GROUPS


@pytest.mark.parametrize("what", ["to_arviz", "to_pymc"])
def test_a_classical_fit_is_refused(what):
    with pytest.raises(InputError, match="Use a Bayesian method"):
        getattr(bayeslin.fit("t ~ x", frame(), method="least-squares"), what)()


def test_awkward_names_are_kept_apart():
    data = grouped.frame().rename(columns={"t": "row", "x": "draw", "z": "mg/l", "g": "chain"})
    tree = bayeslin.fit("row ~ draw + `mg/l` + (1 | chain)", data, method="exact").to_arviz(draws=200)
    assert {"draw_", "mg∕l", "Intercept | chain[0]"} <= set(az.summary(tree, kind="stats").index)
    assert np.isfinite(elpd(tree))


def test_the_draws_go_back_in_as_another_tools():
    own = fit_case("logistic", "ep").to_arviz()
    result = bayeslin.check("b ~ x + z", frame(), methods=[], approximations={"mine": own}, ess=2000, seed=1)
    assert result.to_dict()["methods"]["mine"]["verdict"] == "good"
    assert elpd(result.to_arviz("mine")) == pytest.approx(elpd(own))


def test_a_pymc_model_has_its_own_variables():
    import pymc as pm

    counts = np.array([0, 1, 0, 3, 2, 1])
    with pm.Model(coords={"site": ["a", "b"], "day": pd.date_range("2020", periods=6)}) as model:
        rate = pm.Gamma("rate", 2, 1, dims="site")
        pm.Poisson("k", rate[np.arange(6) // 3], observed=counts, dims="day")
    fit = bayeslin.fit(model, method="laplace", seed=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        tree = fit.to_arviz(draws=500)
    rates = flat(tree, "posterior", "rate")
    assert groups_of(tree) == GROUPS and fit.to_pymc() is model
    assert_allclose(flat(tree, "log_likelihood", "k"), stats.poisson.logpmf(counts, rates.repeat(3, axis=1)))
    assert_allclose(flat(tree, "log_prior", "rate"), stats.gamma.logpdf(rates, 2))
    assert_allclose(flat(tree, "posterior_predictive", "k").mean(axis=0), rates.mean(0).repeat(3), atol=0.25)
    assert np.isfinite(elpd(tree)) and list(fit.draws(5).columns) == ["rate[a]", "rate[b]"]
    assert "rate[a]" in repr(fit) and "rate[a]" in fit._repr_html_() and "rate" in fit.table()
    for refused in (fit.predict, fit.classify, fit.draw_predictions, fit.save):
        with pytest.raises(InputError, match="PyMC or Bambi model"):
            refused("anything")


@pytest.mark.parametrize(
    "model",
    [*(name for name in CASES if name in FAMILIES), "conjugate", "correlated-prior", "slopes", "known-noise"],
)
def test_the_pymc_model_has_every_parameter_under_its_own_name(model):
    import pytensor

    from bayeslin.models.foreign.graphs import value_shapes
    from bayeslin.models.readable import readable_pymc

    model = grouped.case(model) if model in ("slopes", "known-noise") else case(model)
    target = getattr(model.target, "joint", model.target)
    point = np.random.default_rng(0).normal(0, 0.5, target.dimension)
    expected = dict(zip(target.parameters.names, target.parameters.constrain(point[None])[0], strict=True))
    built = readable_pymc(model)
    names = [name for name in built.named_vars if name in expected or name in built.named_vars_to_dims]
    outputs = built.replace_rvs_by_values([built[name] for name in names])
    function = pytensor.function(built.value_vars, outputs, mode="FAST_COMPILE", on_unused_input="ignore")
    found = {}
    for name, value in zip(names, function(**model.to_pymc().point(point, value_shapes(built))), strict=True):
        if name in expected:
            found[name] = float(value)
        else:
            levels = built.coords[built.named_vars_to_dims[name][0]]
            found |= {f"{name}[{level}]": each for level, each in zip(levels, value, strict=True)}
    assert found == pytest.approx(expected)
