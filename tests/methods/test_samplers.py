"""What NUTS evaluates is checked against PyMC, and `sampler="pymc"` gives the same posterior."""

from functools import cache

import numpy as np
import pytest

from bayeslin.core.errors import ComputationError, InputError
from bayeslin.core.fit import Settings
from bayeslin.grading.trust import summarise
from bayeslin.methods.groups import nuts as group_nuts
from bayeslin.methods.groups.proposal import Proposal
from bayeslin.methods.groups.shrinking import Shrunk
from bayeslin.methods.nuts import checking, compiling
from bayeslin.methods.nuts.own_sampler import OwnSampler
from bayeslin.methods.table import METHODS
from bayeslin.models import FAMILIES
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.storage.inference_data import all_groups
from tests.groups import cases as grouped
from tests.zoo import CASES, SETTINGS, case, model_of, near_posterior


def run(model, sampler):
    return METHODS["nuts"].fit(model, Settings({"auto": 1, "pymc": 2}[sampler], 1000, sampler=sampler))


def assert_agree(one, other):
    errors = np.hypot(one.errors[:2], other.errors[:2])
    assert (np.abs(one.values[:2] - other.values[:2]) < 4.5 * errors).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_two_samplers_agree_for_every_family(family):
    """PyMC's graph is slow to compile, so it is sampled for two families and interpreted for the rest."""
    model = next(model for model in map(case, CASES) if model.family == family)
    points = near_posterior(model.target, 4)
    values, gradients = compiling.pymc_density(model.to_pymc(), points)
    assert values == pytest.approx(model.target.log_density(points))
    assert gradients == pytest.approx(model.target.gradient(points), rel=1e-5, abs=1e-5)
    fit = run(model, "auto")
    assert fit.converged and fit.diagnostics["density"] == "compiled"
    assert fit.sampler_stats["lp"].ravel() == pytest.approx(model.target.log_density(fit.posterior.points))
    if family in ("logistic", "gamma"):
        other = run(model, "pymc")
        assert other.converged and other.diagnostics["density"] == "pymc"
        assert_agree(*(summarise(each, model, SETTINGS) for each in (fit, other)))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_check_against_pymc_compiles_nothing(family, monkeypatch):
    from pytensor.link.c.op import COp

    compiled = []

    def refuse(op, *arguments, **options):
        compiled.append(op)
        raise NotImplementedError

    monkeypatch.setattr(COp, "make_c_thunk", refuse)
    model = next(model for model in map(case, CASES) if model.family == family)
    compiling.pymc_density(model.to_pymc(), near_posterior(model.target, 2))
    assert not compiled


@cache
def grouped_model():
    return model_of("t ~ x + (1 | g)", grouped.frame())


@cache
def grouped_run(sampler):
    """The fit, and the arguments with which it checked its writings."""
    calls = []

    def recording(*arguments):
        calls.append(arguments)
        checking.check_writings(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bayeslin.methods.nuts.sampler.check_writings", recording)
        patch.setattr(group_nuts, "kept_draws", lambda effects: 700)
        return run(grouped_model(), sampler), calls[0]


@pytest.mark.slow
def test_the_two_samplers_agree_with_group_effects():
    fits = [grouped_run(sampler)[0] for sampler in ("auto", "pymc")]
    assert [fit.diagnostics["density"] for fit in fits] == ["compiled", "pymc"]
    assert all(fit.converged for fit in fits)
    assert_agree(*(summarise(fit, grouped_model(), SETTINGS) for fit in fits))
    assert_agree(*(fit.effects for fit in fits))


@pytest.mark.parametrize("sd", [0, 1.5])
def test_with_many_levels_the_cheap_coordinates_agree_with_the_exact_which_take_over_if_need_be(
    sd, monkeypatch
):
    rng = np.random.default_rng(0)
    level = np.arange(120) % 24
    x = rng.normal(size=120)
    model = model_of(
        "b ~ x + (1 | g)",
        {"x": x, "g": level, "b": x + rng.normal(0, sd, 24)[level] > rng.logistic(size=120)},
    )
    used = []
    stock = group_nuts.run_chains
    monkeypatch.setattr(
        group_nuts, "run_chains", lambda *given: used.append(type(given[2]).__name__) or stock(*given)
    )
    fits = [run(model, "auto")]
    monkeypatch.setattr(group_nuts, "_LEAST_YIELD", 1.0)
    fits.append(run(model, "auto"))
    assert used == ["Shrunk", "Shrunk", "Recentred"]
    assert all(fit.converged and fit.diagnostics["ess_min"] >= 1000 for fit in fits)
    assert_agree(*(summarise(fit, model, SETTINGS) for fit in fits))
    assert_agree(*(fit.effects for fit in fits))


def test_the_kept_effects_line_up_with_the_samplers_statistics():
    fit = grouped_run("auto")[0]
    groups = all_groups(grouped_model(), fit, 400, np.random.default_rng(0)).sets
    numbers = groups["posterior"]["draw"].to_numpy()
    assert groups["posterior"]["Intercept | g"].shape == (4, 100, 12)
    assert groups["posterior"]["sigma"].values == pytest.approx(
        np.exp(fit.posterior.as_chains()[:, numbers, -1])
    )
    assert (groups["sample_stats"]["lp"] == fit.sampler_stats["lp"][:, numbers]).all()


@pytest.mark.parametrize("name", ["slopes", "known-noise", "nested", "crossed"])
def test_the_change_of_variables_in_the_graph_has_the_right_jacobian(name):
    target = grouped.case(name).target
    conditional = Proposal.of(target, SETTINGS).conditional
    shrunk = Shrunk.about(target, conditional.hyper, Gaussian(conditional.mean, conditional._root))
    point = np.append(np.random.default_rng(0).normal(size=len(conditional.mean)), conditional.hyper - 0.4)
    steps = 1e-5 * np.eye(len(point))
    jacobian = (shrunk.joint_points(point + steps)[0] - shrunk.joint_points(point - steps)[0]) / 2e-5
    assert shrunk.joint_points(point)[1] == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-6)


def with_one_wrong_slope(evaluate):
    def wrong(sampler, points):
        values, gradients = evaluate(sampler, points)
        gradients[:, -1] *= 1.02
        return values, gradients

    return wrong


def test_a_wrong_gradient_in_the_compiled_density_stops_the_run(monkeypatch):
    monkeypatch.setattr(OwnSampler, "evaluate", with_one_wrong_slope(OwnSampler.evaluate))
    with pytest.raises(ComputationError, match="gradient that NUTS used differs"):
        run(case("logistic"), "auto")


@pytest.mark.parametrize("sampler", ["auto", "pymc"])
def test_a_wrong_gradient_is_caught_with_group_effects(sampler, monkeypatch):
    arguments = grouped_run(sampler)[1]
    kind = type(arguments[0])
    monkeypatch.setattr(kind, "evaluate", with_one_wrong_slope(kind.evaluate))
    with pytest.raises(ComputationError, match="gradient that NUTS used differs"):
        checking.check_writings(*arguments)


def test_with_group_effects_the_gradient_is_held_to_pymcs(monkeypatch):
    arguments = grouped_run("auto")[1]
    monkeypatch.setattr(group_nuts, "pymc_density", with_one_wrong_slope(compiling.pymc_density))
    with pytest.raises(ComputationError, match="gradient that NUTS used differs from the PyMC writing"):
        checking.check_writings(*arguments)


@pytest.mark.parametrize(("part", "what"), [(0, "density"), (1, "gradient")])
def test_a_difference_from_pymc_at_the_last_of_64_draws_stops_the_run(part, what, monkeypatch):
    stock = compiling.pymc_density

    def shifted(writing, points):
        found = stock(writing, points)
        found[part][63] += 0.1
        return found

    monkeypatch.setattr(compiling, "pymc_density", shifted)
    with pytest.raises(ComputationError, match=f"{what} that NUTS used differs from the PyMC writing"):
        run(case("logistic"), "auto")


@pytest.mark.parametrize("family", ["logistic", "probit", "cloglog"])
def test_the_interpreted_pymc_density_is_right_in_far_tails(family):
    data = {"x": [-800, -45, -6, -1, 0, 0, 2, 3, 45, 800], "y": [0, 0, 1, 0, 0, 1, 1, 0, 1, 1]}
    model = model_of("y ~ x", data, family=family, prior="normal(0, 1)")
    points = np.array([[0.0, 0.0], [0.0, 1.0], [0.3, 0.8]])
    values, gradients = compiling.pymc_density(model.to_pymc(), points)
    assert values == pytest.approx(model.target.log_density(points))
    assert gradients == pytest.approx(model.target.gradient(points))


@pytest.mark.slow
def test_pymcs_known_loss_of_digits_is_allowed_for_up_to_a_limit(monkeypatch):
    """Its negative binomial subtracts huge log-gammas when large counts are as steady as Poisson's."""
    x = np.random.default_rng(0).normal(size=60)
    counts = np.random.default_rng(1).poisson(np.exp(15 + x / 2))
    model = model_of("y ~ x", {"x": x, "y": counts}, family="negative-binomial")
    assert run(model, "pymc").diagnostics["density"] == "pymc"
    monkeypatch.setattr(checking, "_MOST_PYMC_ERROR", 1e-6)
    with pytest.raises(ComputationError, match="use --family poisson"):
        run(model, "pymc")


def test_an_unknown_sampler_is_refused():
    with pytest.raises(InputError, match="Did you mean pymc"):
        Settings(1, sampler="pymc3")
