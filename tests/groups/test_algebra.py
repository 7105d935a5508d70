"""The sparse algebra against dense algebra, and the two writings against each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bayeslin.classical.mixed.laplace_height import laplace_height
from bayeslin.classical.mixed.spherical import Spherical
from bayeslin.core.quiet import quiet_libraries
from bayeslin.methods.groups import conditional as conditional_module
from bayeslin.methods.groups import integrals, mixtures, recentring
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.integrals import Hermite, Integrator, Lattice, Pairs
from bayeslin.methods.groups.laplace import Integral
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.methods.nuts.compiling import pymc_log_density, traced_sampler
from bayeslin.models.groups import priors
from bayeslin.numerics import differences, fronts, sparse
from bayeslin.numerics.levels import LevelRows, Levels
from bayeslin.numerics.roots import multiply
from bayeslin.targets.groups.covariance import Correlations, Lkj
from tests.groups.cases import CASES, case, frame
from tests.zoo import SETTINGS, model_of

every_case = pytest.mark.parametrize("name", CASES)
RNG = np.random.default_rng(0)


def somewhere(target):
    """Some h, and the mode given it."""
    hyper = target.joint.guesses[0] + np.linspace(-0.4, 0.3, target.joint.hyper_size)
    return hyper, at_mode(target.joint.given(hyper), None)


@every_case
@pytest.mark.parametrize("narrow", [0, 64])
def test_the_sparse_root_is_a_root_of_the_inverse(name, narrow, monkeypatch):
    monkeypatch.setattr(fronts, "_NARROW", narrow)
    target = case(name).target
    hyper, found = somewhere(target)
    given, mean, root = target.joint.given(hyper), found.q.mean, found.q.root
    cov = np.linalg.inv(-differences.hessian(given.gradient, mean, np.full(len(mean), 1e-4)))
    matrix = root.apply(np.eye(len(mean))).T
    assert_allclose(matrix @ matrix.T, cov, atol=1e-6)
    assert_allclose(root.apply_transpose(np.eye(len(mean))), matrix, atol=1e-12)
    assert_allclose(root.whiten(matrix.T), np.eye(len(mean)), atol=1e-9)
    assert root.log_det == pytest.approx(np.linalg.slogdet(cov)[1] / 2, abs=1e-5)
    rows = target.rows.toarray()
    assert_allclose(root.variances(target.rows), np.diag(rows @ cov @ rows.T), rtol=1e-5)
    found = fronts.row_covariances(target.level_rows, root)
    assert_allclose(found.variances, np.diag(rows @ cov @ rows.T), rtol=1e-5)
    for group, own, with_rows in zip(target.groups, found.of_effects, found.with_effects, strict=True):
        at = np.arange(group.place.start, group.place.stop).reshape(group.place.count, -1)
        assert_allclose(own, cov[at[:, :, None], at[:, None, :]], atol=1e-6)
        assert_allclose(with_rows.T, np.take_along_axis(rows @ cov, at[group.index], 1), atol=1e-6)


@pytest.mark.parametrize("narrow", [0, 64])
@pytest.mark.parametrize("fixed", [0, 2])
@pytest.mark.parametrize("crossed", [0, 2])
def test_any_order_of_nested_and_crossed_slopes_is_factorised(narrow, fixed, crossed, monkeypatch):
    monkeypatch.setattr(fronts, "_NARROW", narrow)
    finest = np.arange(90) % 12
    parts = [(finest // 3, 2), (RNG.permutation(finest) % 5, 2), (finest, 4), (finest // 6, 1)]
    parts += [(RNG.permutation(finest) % 3, 3)]
    groups, start = [], fixed
    for index, size in parts if crossed else [parts[0], parts[2], parts[3]]:
        place = sparse.Diagonal(start, index.max() + 1, size)
        groups.append(Levels(place, index, RNG.normal(size=(size, 90))))
        start = place.stop
    rows = LevelRows.of(RNG.normal(size=(90, fixed)), groups, (2, 0, 3) if crossed else (1, 0, 2))
    weights, diagonal = RNG.random(90), 1 + RNG.random(start)
    matrix = rows.matrix.toarray()
    cov = np.linalg.inv((matrix.T * weights) @ matrix + np.diag(diagonal))
    root = fronts.LevelCurvature(rows, weights, diagonal).inverse_root()
    assert_allclose(multiply(root, np.eye(start)), cov, atol=1e-10)
    assert_allclose(fronts.row_covariances(rows, root).variances, np.diag(matrix @ cov @ matrix.T))
    assert_allclose(fronts.row_variances(rows[5:9], root), np.diag(matrix @ cov @ matrix.T)[5:9])


def test_nested_factors_leave_nothing_dense_but_the_coefficients():
    root = somewhere(case("nested").target)[1].q.root
    assert root.rest.rest.matrix.shape == (2, 2)


def joint_points(target):
    hyper, found = somewhere(target)
    return np.hstack([found.q.draw(RNG, 3), hyper + RNG.normal(0, 0.3, (3, len(hyper)))])


@every_case
def test_both_writings_give_the_same_log_joint(name):
    model = case(name)
    points = joint_points(model.target)
    with quiet_libraries():
        theirs = pymc_log_density(model.to_pymc(), points)
    joint = model.target.joint
    assert_allclose(joint.log_density(points), theirs, rtol=2e-7)
    u, hyper = np.split(points[0], [joint.latent_size])
    assert joint.given(hyper).log_density(u[None])[0] == pytest.approx(theirs[0])


def test_an_error_in_the_default_prior_of_an_sd_shows_against_pymc(monkeypatch):
    monkeypatch.setattr(priors, "_DEFAULT_DF", 4.0)
    model = model_of("t ~ x + (z | g)", frame())
    points = joint_points(model.target)
    with quiet_libraries():
        theirs = pymc_log_density(model.to_pymc(), points)
    assert np.abs(model.target.joint.log_density(points) - theirs).min() > 1e-3


def test_the_default_priors_are_the_documented_ones():
    data = frame()
    text = model_of("t ~ x + (x | g)", data).prior_text
    assert text["sd(Intercept | g)"] == f"half_student_t(3, {2.5 * data.t.std():.4g})"
    assert text["sd(x | g)"] == f"half_student_t(3, {2.5 * data.t.std() / data.x.std():.4g})"
    assert text["cor(Intercept, x | g)"] == "lkj(1)"
    assert model_of("b ~ x + (1 | g)", data).prior_text["sd(Intercept | g)"] == "half_student_t(3, 2.5)"


@pytest.mark.parametrize("shape", [0.7, 1.0, 3.0])
def test_lkj_has_unit_mass_and_beta_marginals(shape):
    two = Lkj(shape, 2)
    assert integrate.quad(lambda h: np.exp(two.log(np.array([h]))), -30, 30)[0] == pytest.approx(1)
    draws = np.array([Lkj(shape, 4).draw(RNG) for _ in range(3000)])
    correlations = Correlations(4).constrain(draws)
    assert (
        min(stats.kstest((1 + r) / 2, stats.beta(shape + 1, shape + 1).cdf).pvalue for r in correlations.T)
        > 1e-4
    )
    assert_allclose(Correlations(4).unconstrain(correlations[:20]), draws[:20], atol=1e-6)


@every_case
def test_the_laplace_integrals_gradient_matches_differences(name):
    target = case(name).target
    hyper, found = somewhere(target)
    size = target.coefficients

    def at(coefficients):
        return Integral.at(target, np.append(coefficients, hyper), found.q.mean)

    start = found.q.mean[:size] + 0.05
    expected = differences.gradient(
        lambda rows: np.array([at(r).log_density for r in rows]), start, np.full(size, 1e-3)
    )
    assert_allclose(at(start).gradient, expected, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in CASES if not CASES[name][0].startswith("t ~")])
def test_the_likelihoods_gradient_matches_differences(name):
    model = case(name)
    guess = model.target.prior.guesses[0][model.group_priors.parameters.dimension :]
    spherical = Spherical(model, guess)
    shape = np.linspace(0.8, -0.6, len(spherical.start))
    coefficients, effects = np.split(
        at_mode(spherical.given(shape), None).q.mean, [model.target.coefficients]
    )

    def at(point):
        return laplace_height(
            spherical, *np.split(point, np.cumsum([len(coefficients), len(shape)])), effects
        )

    start = np.concatenate([coefficients + 0.05, shape, guess])
    expected = differences.gradient(
        lambda rows: np.array([at(row).value for row in rows]), start, np.full(len(start), 1e-3)
    )
    found = at(start)
    assert_allclose(np.r_[found.by_coefficients, found.by_shape, found.by_own], expected, atol=1e-4)


@pytest.mark.parametrize("name", ["slopes", "one-noise", "nested", "poisson", "cloglog"])
def test_one_node_is_laplace_and_random_rules_are_unbiased(name):
    target = case(name).target
    hyper, found = somewhere(target)
    conditional = Conditional(target, hyper, found)
    dense = found.q.mean[conditional.dense]

    def integral(rule, repeats=1):
        integrator = Integrator(conditional, [rule] * len(target.nest))
        return integrator.log_density(np.tile(dense, (repeats, 1)), np.tile(hyper, (repeats, 1)))

    laplace = Integral.at(target, np.append(dense, hyper), found.q.mean).log_density
    assert integral(Hermite(1))[0] == pytest.approx(laplace, abs=1e-6)
    truth = integral(Hermite(21))[0]
    for rule in (Lattice(5, RNG), Pairs(4, RNG, 1.1)):
        ratios = np.exp(integral(rule, 500) - truth)
        assert abs(ratios.mean() - 1) < 4 * ratios.std() / 500**0.5 + 1e-6
    assert integral(Lattice(23, RNG))[0] == pytest.approx(truth, abs=2e-3)


@every_case
def test_the_kernel_gives_the_integrals_that_numpy_does(name, monkeypatch):
    target = case(name).target
    hyper, found = somewhere(target)
    conditional = Conditional(target, hyper, found)
    hypers = hyper + RNG.normal(0, 0.1, (3, len(hyper)))
    dense = conditional.place_many(hypers, RNG.normal(size=(3, len(conditional.dense))))[0]
    integrator = Integrator(conditional, [Hermite(6) for _ in target.nest])
    expected = integrator.log_density(dense, hypers)
    monkeypatch.setattr(integrals, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(integrals, "blocks", lambda count, *_: (slice(k, k + 1) for k in range(count)))
    assert_allclose(integrator.log_density(dense, hypers), expected, rtol=1e-11)


def test_one_node_is_exact_for_gaussian_noise_beside_crossed_slopes():
    target = model_of("t ~ x + (x | g) + (z | h)", frame(), offset="o").target
    hyper, found = somewhere(target)
    conditional = Conditional(target, hyper, found)
    marginal = found.q.on_axes(conditional.dense)
    dense = marginal.draw(RNG, 3)
    values = Integrator(conditional, [Hermite(1)]).log_density(dense, np.tile(hyper, (3, 1)))
    assert_allclose(values, found.log_evidence + marginal.log_density(dense))


@pytest.mark.parametrize("longest", [0, 100])
def test_the_dense_part_is_placed_with_its_jacobian(longest, monkeypatch):
    monkeypatch.setattr(conditional_module, "_MOST_FACTORISED", longest)
    target = case("crossed").target
    hyper, found = somewhere(target)
    conditional = Conditional(target, hyper, found)
    size = len(conditional.dense)
    z = np.vstack([np.zeros(size), np.eye(size)])
    placed = conditional.place_many(np.tile(hyper, (size + 1, 1)), z)[0]
    steps = placed[1:] - placed[0]
    assert_allclose(placed[0], found.q.mean[conditional.dense], atol=1e-5)
    assert_allclose(steps.T @ steps, found.q.on_axes(conditional.dense).cov, atol=1e-5)
    elsewhere = np.tile(hyper + 0.3, (size + 1, 1))
    placed, log_jacobian = conditional.place_many(elsewhere, z)
    assert log_jacobian[0] == pytest.approx(np.linalg.slogdet(placed[1:] - placed[0])[1])
    assert_allclose(conditional.whiten_dense(elsewhere, placed), z, atol=1e-9)


@pytest.mark.parametrize("most", [0, 400_000])
@pytest.mark.parametrize("name", ["slopes", "known-noise", "nested", "crossed"])
def test_nuts_coordinates_have_the_right_gradient_and_jacobian(name, most, monkeypatch):
    monkeypatch.setattr(recentring, "_MOST_UPDATES", most)
    target = case(name).target
    hyper, found = somewhere(target)
    moved = recentring.Recentred(Conditional(target, hyper, found))
    size = target.joint.latent_size
    point = np.append(RNG.normal(size=size), hyper - 0.3)
    log_jacobian = moved.joint_points(point[None])[1][0]
    joint = moved.joint_points(point + np.eye(size + 1, len(point), -1))[0]
    assert log_jacobian == pytest.approx(np.linalg.slogdet((joint[1:] - joint[0])[:, :size])[1])
    gradient = traced_sampler(target.joint, moved.traced, 1).evaluate(point[None])[1][0]
    assert_allclose(
        gradient, differences.gradient(moved.log_density, point, np.full(len(point), 1e-4)), atol=1e-5
    )
    if most and name == "known-noise":
        # With Gaussian noise there is no funnel left at all: z is standard normal at every h.
        assert_allclose(gradient[:size], -point[:size], atol=1e-8)


@pytest.mark.parametrize("method", [mixtures.ep, mixtures.nested_laplace])
def test_foretold_starts_and_remade_roots_change_no_answer(method, monkeypatch):
    def answer():
        fit = method(model_of("b ~ x + (1 | g) + (1 | h)", frame()).target, SETTINGS)
        return fit.log_evidence, fit.effects.values, fit.posterior.joint.draw(np.random.default_rng(0), 5)

    monkeypatch.setattr(mixtures, "_MOST_HELD", 0)
    found = answer()
    monkeypatch.undo()
    monkeypatch.setattr(mixtures, "with_foretold_starts", lambda joint, inner: inner)
    for ours, plain in zip(found, answer(), strict=True):
        assert_allclose(ours, plain, atol=5e-3)
