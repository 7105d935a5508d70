import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

from bayeslin.classical.margin import smo
from bayeslin.classical.margin.program import certify
from bayeslin.core.errors import BayeslinError, InputError
from tests.classical.designs import class_data, design, fit, predict

XOR = design([[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1], "binary")


def laplacian(left, right):
    return np.exp(-cdist(left, right, "cityblock") / 4)


KERNELS = [
    ({}, lambda left, right: left @ right.T),
    ({"kernel": "poly", "degree": 3}, lambda left, right: (1 + left @ right.T) ** 3),
    ({"kernel": "rbf", "gamma": 0.2}, lambda left, right: np.exp(-0.2 * cdist(left, right) ** 2)),
    ({"kernel": laplacian}, laplacian),
]


@pytest.mark.parametrize(("options", "kernel"), KERNELS)
@pytest.mark.parametrize("shape", [(100, 2), (600, 8), (20, 40)])
def test_agrees_with_svc_and_closes_the_gap(options, kernel, shape):
    inputs, labels = class_data(*shape, seed=1, spread=0.7)
    data, gram, signs = design(inputs / 2, labels, "binary"), kernel(inputs / 2, inputs / 2), 2 * labels - 1
    result = fit("max-margin", data, cost=2, **options)
    details, scores = result.details, predict(result, data).values["score"]
    oracle = SVC(C=2, kernel="precomputed", tol=1e-8).fit(gram, labels)
    assert_allclose(scores, oracle.decision_function(gram), atol=1e-3)
    assert details["support_rows"] == sorted(oracle.support_ + 1)

    signed = np.zeros(len(labels))
    signed[np.array(details["support_rows"]) - 1] = np.multiply(details["dual"], details["support_signs"])
    norm = signed @ gram @ signed
    assert_allclose(scores, gram @ signed + details["b"], atol=1e-7)
    primal = norm / 2 + 2 * np.maximum(1 - signs * scores, 0).sum()
    assert_allclose([signs @ signed - norm / 2, details["objective"]], primal, 1e-5)
    assert details["margin"] == pytest.approx(norm**-0.5)
    assert details["duality_gap"] < 1e-5 * primal
    assert details["kkt_violation"] < 1e-6


def test_xor_by_hand():
    details = fit("max-margin", XOR, kernel="poly", degree=2).details
    assert_allclose(
        [details["margin"], details["w"]["x0 * x1"], *details["dual"]], [2**0.5, -1, *[1 / 8] * 4]
    )


def test_the_certificate_sees_a_wrong_answer():
    signs, dual = np.array([-1.0, 1]), np.array([0.25, 0.25])  # x = ∓1: the optimum is a = ½, w = 1.
    solution = certify(dual, 0.5 * signs, signs, np.full(2, 10.0))
    assert solution.violation == 0.5
    assert solution.gap == pytest.approx(0.5 - (0.5 - 0.125))


@pytest.mark.parametrize("seed", range(120))
def test_a_hard_margin_is_found_exactly_when_one_exists_in_any_units(seed):
    rng = np.random.default_rng(seed)
    count, width, degree = rng.integers(4, 60), rng.integers(1, 9), 1 + seed % 3
    inputs, labels = class_data(count, width, seed=seed)
    inputs = inputs.round(rng.choice([0, 3]))
    signed = PolynomialFeatures(degree).fit_transform(inputs) * (2 * labels - 1)[:, None]
    exists = linprog(0 * signed[0], A_ub=-signed, b_ub=-np.ones(count), bounds=(None, None)).status == 0
    data = design(inputs * 10 ** (rng.uniform(-6, 6, width) / degree), labels, "binary")
    if not exists:
        with pytest.raises(InputError, match="no hard margin.*--cost"):
            fit("max-margin", data, kernel="poly", degree=degree)
        return
    result = fit("max-margin", data, kernel="poly", degree=degree)
    margins = (2 * labels - 1) * predict(result, data).values["score"]
    assert margins.min() == pytest.approx(1, abs=1e-5)
    assert_allclose(margins[np.array(result.details["support_rows"]) - 1], 1, atol=1e-5)
    assert sum(result.details["dual"]) == pytest.approx(result.details["margin"] ** -2, rel=1e-4)


def test_a_huge_column_goes_unpenalised_and_an_origin_changes_nothing():
    inputs, labels = class_data(1000, 3)
    versions = [inputs * [1e5, 1, 1], inputs * [1e12, 1, 1], inputs * [1e5, 1, 1] + [0, 1e7, 0]]
    designs = [design(version, labels, "binary") for version in versions]
    first, *others = (predict(fit("max-margin", data, cost=1), data).values["score"] for data in designs)
    assert_allclose(others, [first, first], atol=1e-6)


def test_an_ill_conditioned_kernel_is_solved_or_refused():
    inputs, labels = class_data(800, 2, spread=0.5)
    data = design(inputs, labels, "binary")
    result = fit("max-margin", data, kernel="rbf", gamma=0.1, cost=1e5)
    margins = (2 * labels - 1) * predict(result, data).values["score"]
    primal = result.details["margin"] ** -2 / 2 + 1e5 * np.maximum(1 - margins, 0).sum()
    assert sum(result.details["dual"]) - result.details["margin"] ** -2 / 2 == pytest.approx(primal)
    with pytest.raises(InputError, match="--cost"):
        fit("max-margin", data, kernel="rbf", gamma=0.1)


def test_a_small_cache_changes_nothing(monkeypatch):
    data = design(*class_data(450, 5), "binary")
    expected = fit("max-margin", data, kernel="rbf", cost=1).details
    monkeypatch.setattr(smo, "_CACHE_BYTES", 1)
    assert fit("max-margin", data, kernel="rbf", cost=1).details == expected


def test_rows_that_contradict_each_other_are_named():
    with pytest.raises(InputError, match="rows 2 and 4 .*--cost"):
        fit("max-margin", design([0, 1, 2, 1], [0, 0, 1, 1], "binary"), kernel="rbf")


def test_no_boundary_is_said():
    result = fit("max-margin", XOR, cost=1)
    assert (result.details["margin"], result.notes[0].code) == (None, "no-boundary")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"kernel": "sigmoid"}, "rbf"),
        ({"gamma": 1}, "--kernel rbf"),
        ({"kernel": "poly", "degree": 2.5}, "whole"),
        ({"kernel": "rbf", "gamma": 0}, "above 0"),
        ({"cost": -1}, "above 0"),
        ({"kernel": lambda left, right: 1.0}, "shape"),
        ({"kernel": lambda left, right: left @ right}, "ValueError"),
        ({"kernel": cdist}, "semi-definite"),
    ],
)
def test_bad_requests_are_refused(options, says):
    with pytest.raises(InputError, match=says):
        fit("max-margin", XOR, **options)


def test_a_narrow_hard_margin_under_a_kernel_of_full_rank():
    inputs, labels = class_data(700, 4, spread=0.3)
    data = design(inputs, labels, "binary")
    result = fit("max-margin", data, kernel="rbf", gamma=0.25)
    margins = (2 * labels - 1) * predict(result, data).values["score"]
    assert margins.min() == pytest.approx(1, abs=1e-5)
    assert_allclose(margins[np.array(result.details["support_rows"]) - 1], 1, atol=1e-5)


@pytest.mark.parametrize("origin", [5e4, 5e5, 3e6])
def test_no_cubic_changes_sign_five_times_along_a_line(origin):
    steps = np.arange(1.0, 9)
    data = design(np.column_stack([steps, origin + steps]), [0, 0, 1, 0, 1, 0, 1, 1], "binary")
    with pytest.raises(InputError, match="hard margin.*--cost"):
        fit("max-margin", data, kernel="poly", degree=3)


@pytest.mark.parametrize("cost", [None, 10])
@pytest.mark.parametrize("options", [options for options, _ in KERNELS])
def test_the_certificate_is_of_the_predictions_however_far_the_origin(options, cost):
    inputs = np.random.default_rng(0).normal(size=(30, 2))
    signs = np.sign(inputs.sum(axis=1))
    answered = []
    for origin in [0, 1e2, 1e4, 1e6, 1e12, 1e15]:
        data = design(inputs + origin, signs > 0, "binary")
        try:
            result = fit("max-margin", data, cost=cost, **options)
        except BayeslinError as error:
            assert "--standardize" in str(error) or "--cost" in str(error)
            continue
        answered.append(origin)
        dual = np.zeros(len(signs))
        dual[np.array(result.details["support_rows"]) - 1] = result.details["dual"]
        margins = signs * predict(result, data).values["score"]
        breach = max(*(1 - margins[dual < (cost or np.inf)]), *(margins[dual > 0] - 1))
        assert breach <= result.details["kkt_violation"] <= 0.01
        assert breach <= 1e-5 or "not-converged" in [note.code for note in result.notes]
        assert result.details["training_error"] == np.mean(margins < 0)
    assert answered[:2] == [0, 1e2]
