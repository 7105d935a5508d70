"""A user's own PyMC model."""

import json
import warnings

import numpy as np
import pytest
from scipy import special, stats

import bayeslin
from bayeslin.cli import main
from tests.zoo import frame


@pytest.fixture(scope="module")
def pm():
    from bayeslin.core.quiet import quiet_libraries

    with quiet_libraries():
        import pymc

    return pymc


@pytest.mark.slow
def test_vector_and_constrained_parameters_are_graded_on_their_own_scales(pm, tmp_path):
    with pm.Model(coords={"colour": ["red", "green", "blue"]}) as model:
        pm.Poisson("k", pm.Gamma("rate", 2, 1) * pm.Data("m", np.ones(3)), observed=[0, 1, 0])
        pm.Multinomial("n", 12, pm.Dirichlet("share", np.ones(3), dims="colour"), observed=[6, 4, 2])
        result = bayeslin.compare(model, seed=1, ess=4000)
    found = result.to_dict()
    reference, laplace = found["reference"], found["methods"]["laplace"]
    assert list(reference["parameters"]) == ["rate", "share[red]", "share[green]", "share[blue]"]
    assert reference["parameters"]["share[red]"]["mean"] == pytest.approx(7 / 15, abs=0.01)
    evidence = np.log(2 / 4**3) + stats.dirichlet_multinomial.logpmf([6, 4, 2], np.ones(3), 12)
    assert reference["log_evidence"] == pytest.approx(evidence, abs=4 * reference["log_evidence_se"])
    # In log rate, Gamma(3, 4) has its mode at 3/4 and curvature 3.
    assert laplace["parameters"]["rate"]["mean"] == pytest.approx(0.75 * np.exp(1 / 6), abs=0.01)
    assert found["methods"]["importance"]["parameters"]["rate"]["q975"] == pytest.approx(
        special.gammaincinv(3, 0.975) / 4, abs=0.06
    )
    assert (laplace["verdict"], found["methods"]["importance"]["verdict"]) == ("poor", "good")
    assert list(found["methods"]) == ["laplace", "skew-laplace", "importance"]
    tree = result.datatree()
    assert tree["posterior"]["share"].dims == ("chain", "draw", "colour")
    again = bayeslin.check(model, methods=[], approximations={"mine": tree}, seed=1)
    assert again.summary().loc["mine", "verdict"] == "good"
    assert "share[red]" in result.save(tmp_path).read_text()


def test_a_funnel_and_a_ridge_get_reasons_not_numbers(pm):
    from bayeslin.methods.laplace import laplace
    from bayeslin.models.foreign import ForeignModel

    with pm.Model() as funnel:
        effects = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", effects, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    with pytest.raises(bayeslin.InputError, match="no mode"):
        laplace(ForeignModel.of(funnel).target)
    with pm.Model() as ridge:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=[0.3, 1.2])
    with pytest.raises(bayeslin.InputError, match="not negative definite"):
        laplace(ForeignModel.of(ridge).target)


def test_prior_points_follow_the_prior_and_are_wide_where_it_has_no_draws(pm):
    from bayeslin.models.foreign import ForeignModel

    with pm.Model() as model:
        pm.Normal("child", pm.Flat("flat"), pm.LogNormal("scale", -3, 0.5))
        pm.Normal("cuts", 0, 50, shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])
    target = ForeignModel.of(model).target
    points = target.prior_points(np.random.default_rng(1), 600)
    flat, scale, child, low, high = target.parameters.constrain(points).T
    assert points.shape == (600, 5)
    assert flat.min() < -100 and flat.max() > 100
    assert (np.log(scale).mean(), np.log(scale).std()) == pytest.approx((-3, 0.5), abs=0.07)
    assert ((child - flat) / scale).std() == pytest.approx(1, abs=0.1)
    assert (high - low).mean() == pytest.approx(100 / np.sqrt(np.pi), rel=0.1)
    assert np.array_equal(points, target.prior_points(np.random.default_rng(1), 600))


def test_discrete_parameters_are_refused_by_name(pm):
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("switch", 0.5), observed=0.2)
    with pytest.raises(bayeslin.InputError, match=r"discrete parameters \(switch\)"):
        bayeslin.compare(model)


def test_a_bambi_model_gives_the_answer_of_the_same_formula(pm):
    from bayeslin.core.quiet import quiet_libraries

    with quiet_libraries():
        import bambi

        wide = bambi.Prior("Normal", mu=0, sigma=1000)
        model = bambi.Model("b ~ x", frame(), family="bernoulli", priors={"Intercept": wide, "x": wide})
    theirs = bayeslin.check(model, methods="laplace", seed=1, ess=100).to_dict()["methods"]["laplace"][
        "parameters"
    ]
    ours = bayeslin.fit("b ~ x", frame(), method="laplace", prior="normal(0, 1000)").to_dict()["parameters"]
    for name in ("Intercept", "x"):
        assert theirs[name] == pytest.approx(ours[name], abs=0.05 * ours[name]["sd"])


def test_a_bambi_model_is_graded_on_its_group_effects_and_takes_its_own_draws(pm):
    import pandas as pd

    from bayeslin.core.quiet import quiet_libraries

    means = np.array([-2.0, 0.5, 3.0])
    data = pd.DataFrame({"g": np.repeat(["a", "b", "c"], 2), "y": np.repeat(means, 2) + [-1, 1] * 3})
    with quiet_libraries():
        import bambi

        # With its sd all but fixed at 3, a group's effect is its mean shrunk by 2 / (2 + 1/9).
        spread = bambi.Prior("LogNormal", mu=np.log(3), sigma=0.01)
        priors = {"1|g": bambi.Prior("Normal", mu=0, sigma=spread), "sigma": 1.0}
        model = bambi.Model("y ~ 0 + (1|g)", data, priors=priors)
        own = model.fit(draws=300, tune=200, chains=1, random_seed=1, progressbar=False)
    result = bayeslin.check(model, methods="laplace", approximations={"own": own}, seed=1, ess=2000)
    found = result.to_dict()
    assert list(found["reference"]["parameters"]) == ["1|g_sigma", "1|g[a]", "1|g[b]", "1|g[c]"]
    for entry in (found["reference"], found["methods"]["own"]):
        effects = [entry["parameters"][f"1|g[{group}]"]["mean"] for group in "abc"]
        assert effects == pytest.approx(means * 18 / 19, abs=0.15)
    assert found["model"]["priors"] == {"1|g_sigma": "LogNormal(1.099, 0.01)", "1|g": "Normal(0, 1|g_sigma)"}
    assert result._comparison.model.formula == "y ~ 0 + (1|g)"
    assert "lme4" in {each["code"]: each["message"] for each in found["warnings"]}["joint-mode"]


def test_draws_are_matched_by_the_names_and_labels_of_their_dimensions(pm):
    import xarray as xr

    from bayeslin.models.foreign import ForeignModel
    from bayeslin.storage.trees import read_draws

    with pm.Model(coords={"group": [10, 20], "slope": ["u", "v"]}) as model:
        pm.Normal("b", dims=("group", "slope"))
    values = np.broadcast_to([[3.0, 1.0], [4.0, 2.0]], (1, 20, 2, 2))
    turned = xr.Dataset(
        {"b": (("chain", "draw", "slope", "group"), values)}, {"slope": ["u", "v"], "group": [20, 10]}
    )
    assert read_draws("turned", turned, ForeignModel.of(model))[0, 0].tolist() == [1, 2, 3, 4]


def test_a_model_with_named_dimensions_gets_its_posterior_and_evidence(pm):
    import pymc.dims as pmd

    seen = np.array([1.0, 5.0])
    with pm.Model(coords={"k": ["a", "b"]}) as model:
        pmd.LogNormal("scale", 0, 0.1)
        pmd.Normal("y", pmd.Normal("mu", 3, 2, dims=("k",)), 2, observed=pmd.as_xtensor(seen, dims=("k",)))
    result = bayeslin.compare(model, methods="laplace", seed=1, ess=2000)
    found = result.to_dict()
    for entry in (found["reference"], found["methods"]["laplace"]):
        mu = entry["parameters"]["mu[b]"]
        assert (mu["mean"], mu["sd"]) == pytest.approx((4, np.sqrt(2)), abs=0.1)
        assert entry["log_evidence"] == pytest.approx(stats.norm.logpdf(seen, 3, np.sqrt(8)).sum(), abs=0.03)
    points = result._comparison.model.target.prior_points(np.random.default_rng(1), 200)
    assert points.std(axis=0) == pytest.approx([0.1, 2, 2], rel=0.2)


def test_check_takes_a_model_file_and_gives_no_evidence_under_an_ordering(tmp_path, capsys):
    (tmp_path / "model.py").write_text(
        "import pymc as pm\n"
        "with pm.Model() as model:\n"
        "    pm.Normal('c', shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])\n"
    )
    assert main(["check", "--pymc", str(tmp_path / "model.py"), "--seed=1", "--ess=2000", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["reference"]["name"] == "importance"
    assert found["reference"]["parameters"]["c[1]"]["mean"] == pytest.approx(1 / np.sqrt(np.pi), abs=0.06)
    assert {entry["log_evidence"] for entry in (found["reference"], *found["methods"].values())} == {None}
    assert "no-evidence" in [each["code"] for each in found["warnings"]]


def test_overflow_in_a_model_is_silent(pm):
    import pytensor

    from bayeslin.models.foreign import ForeignModel

    with pm.Model() as model:
        pm.HalfNormal("scale")
    # Interpreted, every operation is NumPy's, as some always are.
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        target = ForeignModel.of(model).target
    with warnings.catch_warnings(action="error"):
        assert target.parameters.constrain(np.array([[1000.0]])).tolist() == [[np.inf]]
        assert target.log_density(np.array([[1000.0]])).tolist() == [-np.inf]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1", "no PyMC model"),
        ("import pymc as pm\na, b = pm.Model(), pm.Model()", "2 models (a, b)"),
        ("\n1 / 0", "line 2"),
    ],
)
def test_a_model_file_must_run_and_define_one_model(code, words, tmp_path, capsys):
    (tmp_path / "model.py").write_text(code)
    assert main(["compare", "--pymc", str(tmp_path / "model.py"), "--json"]) == 2
    assert words in capsys.readouterr().err
