"""LOO with group effects, against closed forms and integrals on grids."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_expit, logsumexp

from bayeslin.core.fit import Fit
from bayeslin.grading.loo import MOST_REFITS, loo, loo_or_reason, refits
from bayeslin.grading.loo.group_blocks import KnownGroups, NewGroups, within_blocks
from bayeslin.grading.loo.group_rows import GroupRows
from bayeslin.methods.table import METHODS
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.groups.covariance import as_array
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.gaussian import GaussianNoise
from tests.grading.test_loo import by
from tests.groups import cases
from tests.zoo import SETTINGS, model_of


def small(formula, family, **options):
    """Levels of 1 to 6 rows, with a large sd, and a response of the family's own kind."""
    rng = np.random.default_rng(0)
    g = rng.permutation(np.repeat(np.arange(8), [1, 1, 2, 2, 3, 4, 5, 6]))
    x = rng.normal(size=len(g))
    eta = rng.normal(0, 2, 8)[g] + x
    noisy = eta + rng.standard_t(3, len(g)) / 2
    responses = {
        "numeric": noisy,
        "binary": rng.binomial(4 if "trials" in options else 1, expit(eta)),
        "count": rng.poisson(np.exp(np.minimum(noisy + 1, 4))),
        "positive": np.exp(noisy),
        "proportion": expit(noisy / 2),
        "ordered": np.digitize(noisy, [-1, 1]),
    }
    y = responses[LIKELIHOODS[family].kind if family in LIKELIHOODS else "numeric"]
    columns = {"y": y, "x": x, "g": g, "top": g % 3, "h": np.arange(len(g)) % 4, "n": 4, "o": x**2 / 4}
    data = pd.DataFrame(columns | {"w": np.resize([1, 0.4, 3], len(g)), "se": 0.3 + x**2})
    return model_of(formula, data, family=family, **options)


def joint_point(model, log_sd):
    point = np.random.default_rng(1).normal(0, 0.3, model.target.joint.dimension)
    for group in model.groups:
        point[model.target.effect_span.stop + group.covariance.start] = log_sd
    return point


def without(point, groups):
    return np.delete(point, np.r_[*(slice(g.place.start, g.place.stop) for g in groups), []].astype(int))[
        None
    ]


def row_logs(model, point, shifts, rows):
    """Of some rows at a joint θ, with η moved by (nodes, rows) shifts. It uses the ungrouped model's code."""
    size = len(model.design.names)
    eta = shifts + model.flat.predictor(rows).apply(point[:size])
    for group in model.groups:
        effects = point[group.place.start : group.place.stop].reshape(group.place.count, -1)
        eta = eta + (effects[group.index] * group.values).sum(axis=1)[rows]
    own = point[len(point) - model.likelihood.free.dimension :]
    likelihood = model.flat.likelihood_at(rows).given(own)
    y = model.design.response[rows]
    if model.design.trials is None:
        return likelihood.observing(y).log(eta)
    return stats.binom.logpmf(y, model.design.trials[rows], np.clip(likelihood.mean(eta), 1e-300, 1 - 1e-16))


def on_grid(model, group, point):
    """Each row's log density given its level's other rows."""
    axis = np.linspace(-7, 7, 4001 if group.place.size == 1 else 181)
    u = np.stack(np.meshgrid(*[axis] * group.place.size), -1).reshape(-1, group.place.size)
    point = point.copy()
    point[group.place.start : group.place.stop] = 0
    effects = u @ as_array(group.covariance.root(point[model.target.effect_span.stop :])).T
    weights = np.ones(len(group.index)) if model.design.weights is None else model.design.weights
    scores = np.empty(len(weights))
    for level in range(group.place.count):
        rows = np.flatnonzero(group.index == level)
        logs = np.maximum(row_logs(model, point, effects @ group.values[rows].T, rows), -1e100)
        for at, row in enumerate(rows):
            rest = logs @ np.maximum(weights[rows] - (rows == row), 0) - np.square(u).sum(axis=1) / 2
            scores[row] = logsumexp(rest + logs[:, at]) - logsumexp(rest)
    return scores


SHAPES = [
    *(("y ~ x + (1 | g)", family, {}) for family in ("gaussian", *LIKELIHOODS)),
    *(("y ~ x + (x | g)", family, {"offset": "o"}) for family in ("gaussian", *LIKELIHOODS)),
    *(("y ~ x + (1 | g) + (x | h)", family, {"weights": "w"}) for family in ("gaussian", "poisson")),
    ("y ~ x + (1 | top) + (1 | g)", "logistic", {"trials": "n", "weights": "w"}),
    ("y ~ x + (1 | g)", "gaussian", {"noise_sd": "se"}),
]


@pytest.mark.parametrize(("formula", "family", "options"), SHAPES)
def test_a_rows_own_effects_are_integrated_out(formula, family, options):
    model = small(formula, family, **options)
    rows = np.arange(24)
    for group in model.groups:
        point = joint_point(model, log_sd=1.2 if group.place.size == 1 else 0.3)
        units = GroupRows(model, group, without(point, [group]), rows)
        found = np.empty(24)
        for piece in units.pieces(rows, 1):
            found[piece] = units.scores(without(point, [group]), piece).scored[0]
        assert found == pytest.approx(on_grid(model, group, point), abs=0.01 * group.place.size**2)
        assert not units.unsettled.any()


@dataclass(frozen=True, eq=False)
class UnrecognisedNoise(GaussianNoise):
    conjugate = False


@pytest.mark.parametrize("slopes", ["x + z", "x + z + o + se"])
def test_quadrature_over_many_slopes_agrees_with_the_closed_form(slopes):
    model = model_of(f"t ~ x + ({slopes} || g)", cases.frame(), noise_sd=1.5)
    (group,) = model.groups
    point, rows = without(joint_point(model, log_sd=0), [group]), np.arange(96)
    by_nodes = GroupRows(replace(model, likelihood=UnrecognisedNoise(sigma=1.5)), group, point, rows)
    exact = GroupRows(model, group, point, rows).scores(point, rows)
    for piece in by_nodes.pieces(rows, 1):
        found = by_nodes.scores(point, piece)
        assert found.scored == pytest.approx(exact.scored[:, piece], abs=0.04)
        assert found.fitted == pytest.approx(exact.fitted[:, piece], abs=0.04)


@pytest.mark.parametrize("family", ["gaussian", *LIKELIHOODS])
def test_a_new_group_has_the_effects_nested_in_it_integrated_out_too(family):
    options = {"trials": "n"} if family == "logistic" else {}
    model = small("y ~ x + (1 | g) + (1 | h) + (1 | top)", family, weights="w", offset="o", **options)
    fine, _, top = model.groups
    index = 2 - top.index
    assert within_blocks(model, index) == (fine, top)
    point = joint_point(model, log_sd=0.3)
    found = NewGroups(model, index, (fine, top), without(point, [fine, top]))
    axis = np.linspace(-9, 9, 241)
    prior = stats.norm.logpdf(axis, scale=np.exp(0.3)) + np.log(axis[1] - axis[0])
    for group in (fine, top):
        point[group.place.start : group.place.stop] = 0
    totals = np.zeros((3, len(axis)))
    for level in range(8):
        rows = np.flatnonzero(fine.index == level)
        logs = (
            row_logs(model, point, np.add.outer(axis, axis).reshape(-1, 1), rows) @ model.design.weights[rows]
        )
        totals[index[rows[0]]] += logsumexp(logs.reshape(len(axis), -1) + prior, axis=1)
    scores = found.scores(without(point, [fine, top]), np.arange(3)).scored[0]
    assert scores == pytest.approx(logsumexp(totals + prior, axis=1), abs=0.03)


def test_blocks_that_hold_no_whole_level_are_scored_given_all_the_effects():
    model = small("y ~ x + (1 | g)", "logistic", trials="n", weights="w")
    index = np.arange(24) % 5
    point = joint_point(model, log_sd=0)
    assert within_blocks(model, index) == ()
    expected = np.bincount(index, model.design.weights * row_logs(model, point, 0, np.arange(24)))
    found = KnownGroups(model, index).scores(point[None], np.array([3, 1])).scored[0]
    assert found == pytest.approx(expected[[3, 1]])


def gaussian_truth(model, index):
    """With known noise and normal(0, 5) coefficients, y is Gaussian given the two sds, which get a grid."""
    design = model.design
    known = 25 * design.matrix @ design.matrix.T + np.diag(design.noise_sd**2)
    parts = [(g.index[:, None] == g.index) * np.outer(c, c) for g in design.groups for c in g.values.T]
    blocks = [np.flatnonzero(index == block) for block in np.unique(index)]
    heights, scores = [], []
    for sds in np.stack(np.meshgrid(*[np.arange(0.05, 3.5, 0.1)] * 2), -1).reshape(-1, 2):
        precision = np.linalg.inv(known + sds[0] ** 2 * parts[0] + sds[1] ** 2 * parts[1])
        pull = precision @ design.response
        heights.append((np.linalg.slogdet(precision)[1] - design.response @ pull - sds @ sds) / 2)
        own = precision[np.array(blocks)[:, :, None], np.array(blocks)[:, None]]
        squares = (pull[blocks] * np.linalg.solve(own, pull[blocks][..., None])[..., 0]).sum(axis=1)
        scores.append((np.linalg.slogdet(own / (2 * np.pi))[1] - squares) / 2)
    return logsumexp(heights) - logsumexp(np.array(heights)[:, None] - scores, axis=0)


@cache
def gaussian_model(terms):
    data = cases.frame(48).assign(h=np.arange(48) % 6)
    return model_of(f"t ~ x + {terms}", data, noise_sd="se", prior=["normal(0, 5)", "sd(*)=half_normal(1)"])


@pytest.mark.parametrize("terms", ["(1 + z || g)", "(1 | g) + (1 | top)", "(1 | g) + (1 | h)"])
def test_gaussian_rows_agree_with_the_closed_form(terms):
    model = gaussian_model(terms)
    expected = gaussian_truth(model, np.arange(48))
    for method in ("exact", "importance"):
        found = by(method, model, refits=MOST_REFITS)
        assert found.pointwise == pytest.approx(expected, abs=0.2)
        assert found.elpd == pytest.approx(expected.sum(), abs=max(3 * found.mc_error, 0.1))
        assert found.mc_error < 0.3


@pytest.mark.parametrize(
    ("terms", "column"),
    [
        ("(1 + z || g)", "g"),
        ("(1 | g) + (1 | top)", "top"),
        ("(1 | g) + (1 | top)", "g"),
        ("(1 | g) + (1 | h)", "h"),
        ("(1 + z || g)", "h"),
    ],
)
def test_gaussian_groups_agree_with_the_closed_form(terms, column):
    model = gaussian_model(terms)
    index = cases.frame(48).assign(h=np.arange(48) % 6)[column].to_numpy()
    found = by("exact", model, refits=MOST_REFITS, leave_out=index)
    assert found.pointwise == pytest.approx(gaussian_truth(model, index), abs=0.25)


def like_toenail():
    """Five binary rows a level and an sd of 4, so most levels never change. The exact LOO is on a grid."""
    rng = np.random.default_rng(0)
    y = rng.binomial(1, expit(rng.normal(-1.5, 4, (40, 1))), (40, 5))
    data = pd.DataFrame({"y": y.ravel(), "g": np.repeat(np.arange(40), 5)})
    model = model_of("y ~ 1 + (1 | g)", data, prior=["Intercept=normal(0, 3)", "sd(*)=half_normal(3)"])
    mean, sd = (each.ravel() for each in np.meshgrid(np.linspace(-7, 4, 45), np.linspace(0.5, 12, 47)))
    z = np.linspace(-7, 7, 281)
    eta = mean[:, None] + sd[:, None] * z

    def integrals(size):
        """Of a level of this size, for each number of events."""
        logs = [k * log_expit(eta) + (size - k) * log_expit(-eta) for k in range(size + 1)]
        return logsumexp(logs + stats.norm.logpdf(z), b=z[1] - z[0], axis=2)

    events = y.sum(axis=1)
    levels = integrals(5)[events]
    whole = levels.sum(axis=0) - (mean**2 + sd**2) / 18
    rests = (whole - levels)[:, None] + integrals(4)[events[:, None] - y]
    rows = logsumexp(whole) - logsumexp(rests, axis=2).ravel()
    return model, rows, logsumexp(whole) - logsumexp(whole - levels, axis=1)


def test_binary_rows_with_a_large_sd_under_the_reference_and_each_method():
    model, rows, levels = like_toenail()
    index = np.repeat(np.arange(40), 5)
    errors = {}
    for method in ("importance", "quadrature", "ep", "laplace", "nested-laplace"):
        fit = METHODS[method].fit(model, replace(SETTINGS, ess=2500))
        by_row, by_level = (loo(model, fit, SETTINGS, leave_out=each) for each in (None, index))
        assert by_row.unreliable_rows == by_level.unreliable_rows == 0
        errors[method] = np.abs(by_row.pointwise - rows).max(), np.abs(by_level.pointwise - levels).max()
        if method in ("importance", "quadrature"):
            assert [by_row.elpd, by_level.elpd] == pytest.approx([rows.sum(), levels.sum()], abs=0.15)
    assert max(*errors["importance"], *errors["quadrature"]) < 0.03
    assert max(errors["ep"]) < 0.15 < min(errors["nested-laplace"]) < 1


def test_crossed_binary_rows_agree_with_a_refit():
    model = model_of("b ~ x + (1 | g) + (1 | h)", cases.frame(48), prior="sd(*)=half_normal(1)")
    found = by("ep", model)
    worst = np.argmax(found.fitted - found.pointwise)
    marked = replace(found, unreliable=np.arange(48) == worst)
    again = refits.refit(model, marked, None, 1, SETTINGS)
    assert again.refitted[worst] and again.pointwise[worst] == pytest.approx(found.pointwise[worst], abs=0.15)


def test_a_row_alone_in_a_coarser_factor_has_that_effect_integrated_out():
    data = cases.frame(96).assign(h=np.append(9, np.arange(95) % 6))
    data["t"] += 10 * np.sin(data.h)
    model = model_of("t ~ x + (1 | g) + (1 | h)", data)
    found = by("exact", model)
    again = refits.refit(model, replace(found, unreliable=np.arange(96) == 0), None, 1, SETTINGS)
    assert not found.unreliable[0] and found.pointwise[0] == pytest.approx(again.pointwise[0], abs=0.1)


def test_frequency_weights_are_the_expanded_data():
    data = cases.frame(48)
    options = {"family": "poisson", "prior": ["normal(0, 3)", "sd(*)=half_normal(1)"]}
    weighted = by("laplace", model_of("count ~ x + (1 | g)", data, weights="w", **options))
    expanded = by("laplace", model_of("count ~ x + (1 | g)", data.loc[data.index.repeat(data.w)], **options))
    assert weighted.to_dict() == pytest.approx(expanded.to_dict(), abs=0.05)


def test_a_model_keeps_its_prior_when_it_loses_a_level():
    model = cases.case("slopes")
    smaller = refits.reweighted(model, (model.groups[0].index != 3) * model.design.weights)
    assert len(smaller.design.groups[0].levels) == 11
    points = np.random.default_rng(0).normal(size=(3, model.target.dimension))
    assert smaller.target.prior.log_density(points) == pytest.approx(model.target.prior.log_density(points))


def test_draws_of_the_population_parameters_serve_only_one_factor():
    def as_outside_draws(model):
        fit = METHODS["laplace"].fit(model, SETTINGS)
        draws = Draws.unweighted(fit.posterior.draw(np.random.default_rng(0), 4000))
        return loo_or_reason(model, Fit(draws), SETTINGS)

    model = cases.case("one-noise")
    assert as_outside_draws(model).elpd == pytest.approx(by("laplace", model).elpd, abs=0.15)
    assert "draws of the group effects" in as_outside_draws(cases.case("known-noise"))
