"""A program gives what the NumPy function that it was traced from gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from bayeslin.kernels.program import value_and_gradient, values_of
from bayeslin.kernels.tracing import Untraceable
from bayeslin.numerics import differences
from bayeslin.numerics.stirling import stirling_remainder
from tests.groups import cases as grouped
from tests.zoo import CASES, case, frame, model_of, near_posterior

RNG = np.random.default_rng(0)
POSITIVE = np.concatenate([10 ** RNG.uniform(-12, 2.8, 500), [1e-300, 1, 2**0.5, 8, 700, 1e18]])
ANY = np.concatenate([POSITIVE, -POSITIVE, [0]])


def each(function, x):
    return values_of(lambda a, _: function(a), len(x), 0)(x[None])[0]


def density(summands, points):
    results = value_and_gradient(summands, lambda z: (z, 0.0), points.shape[1])(points)
    return results[:, 0], results[:, 1:]


@pytest.mark.parametrize("function", [np.exp, np.expm1, np.log, np.log1p, np.sqrt, special.log_expit])
def test_elementary_functions_are_right_to_the_last_digits_and_at_the_edges(function):
    x = np.concatenate([ANY, [-1, 5e-324, 1e308, 709.7, -np.inf, np.inf, np.nan]])
    with np.errstate(all="ignore"):
        assert_allclose(each(function, x), function(x), rtol=2e-15, atol=1e-300)


@pytest.mark.parametrize(
    ("function", "slope", "x"),
    [
        (special.log_expit, lambda x: special.expit(-x), ANY),
        (special.log_ndtr, lambda x: np.sqrt(2 / np.pi) / special.erfcx(-x / np.sqrt(2)), ANY),
        (special.gammaln, special.digamma, POSITIVE[POSITIVE > 1e-100]),
    ],
)
def test_special_functions_and_their_derivatives_hold_in_far_tails(function, slope, x):
    assert_allclose(each(function, x), function(x), rtol=1e-12, atol=1e-13)
    assert_allclose(
        density([lambda a: function(a).sum(axis=1)], x[None])[1][0], slope(x), rtol=1e-12, atol=1e-13
    )


def test_a_smooth_function_has_its_gradient_where_its_formula_changes():
    smooth = [lambda x: np.logaddexp(x[:, 0], -x[:, 0]), lambda x: special.log_expit(x[:, 1])]
    assert density(smooth, np.zeros((1, 2)))[1].tolist() == [[0, 0.5]]


def test_large_log_gammas_do_not_cancel():
    assert_allclose(each(stirling_remainder, POSITIVE), stirling_remainder(POSITIVE), rtol=1e-10)
    huge = np.array([1e9, 1e12, 1e15])
    assert_allclose(each(lambda b: special.betaln(0.5, b), huge), np.log(np.pi / huge) / 2, rtol=1e-10)


TALL = RNG.normal(size=(70, 12))
INDICATORS = np.c_[TALL[:, :2], np.eye(11)[RNG.integers(11, size=70), 1:]]


def assigned(x):
    y = x.copy()
    y[:, 3] -= x @ TALL[0]
    y[:, 5:7] = 2.0
    return y


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ TALL.T,
        lambda x: x @ TALL[:3].T,
        lambda x: x @ INDICATORS.T,
        lambda x: x @ (INDICATORS * (TALL > 0)).T,
        lambda x: x.reshape(-1, 3, 4) @ x.reshape(-1, 3, 4).mT,
        lambda x: np.cumsum(np.insert(x, [0, 4], [1.0, -2.0], axis=-1), axis=-1),
        lambda x: x[:, [3, 3, 0, 7]] / x[:, [1]] - 2 / x[:, :4] ** 2,
        lambda x: np.where(x > 0.3, np.tanh(x), np.clip(x, -0.5, 0)) + np.abs(x) ** 1.5,
        lambda x: np.logaddexp(x, 1) * np.cosh(x) + special.ndtr(x),
        lambda x: x - x.max(axis=1, keepdims=True),
        lambda x: (x[:, :1] + np.ones(5)).sum(axis=1),
        lambda x: np.ones(len(x)),
        assigned,
    ],
)
def test_a_function_and_its_gradient(function):
    def total(x):
        return np.exp(function(x) / 9).reshape(len(x), -1).sum(axis=1)

    points = np.random.default_rng(1).normal(size=(3, 12))
    values, gradients = density([total], points)
    assert_allclose(values, total(points), rtol=1e-12)
    expected = differences.gradient(total, points[0], np.full(12, 1e-6))
    assert_allclose(gradients[0], expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "words"),
    [(special.i0e, "i0e"), (np.sort, "sort"), (np.asarray, "conversion"), (lambda x: x or 1, "`if`")],
)
def test_what_cannot_be_recorded_is_named(function, words):
    with pytest.raises(Untraceable, match=words):
        each(function, np.ones(1))


def assert_same_density(target, points):
    values, gradients = density(target.summands(), points)
    assert_allclose(values, target.log_density(points), rtol=1e-11)
    assert_allclose(gradients, target.gradient(points), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_every_model_has_a_program(name):
    target = case(name).target
    points = near_posterior(target, 4)
    assert_same_density(target, np.vstack([points, points.mean(axis=0) + 8 * (points - points.mean(axis=0))]))


@pytest.mark.parametrize("name", grouped.CASES)
def test_every_model_with_groups_has_a_program(name):
    joint = grouped.case(name).target.joint
    assert_same_density(joint, np.random.default_rng(0).normal(size=(4, joint.dimension)) / 2)


def test_many_rows_are_summed_in_pieces():
    target = model_of("b ~ x + z", frame(5000), offset="o").target
    assert len(target.summands()) > 5
    assert_same_density(target, near_posterior(target, 3))


@pytest.mark.parametrize("formula", ["b ~ x + level", "b ~ 0 + level"])
def test_a_factor_with_many_levels(formula):
    data = frame(400).assign(level=[f"l{k % 50}" for k in range(400)])
    target = model_of(formula, data).target
    assert_same_density(target, near_posterior(target, 3))
