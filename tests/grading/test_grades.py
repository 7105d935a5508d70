import numpy as np
import pytest

import bayeslin
from bayeslin.core.summary import Summary
from bayeslin.grading.grades import grade
from tests.zoo import frame


def normal(mean=0.0, sd=1.0, error=0.0):
    return Summary(np.array([[mean], [sd], [mean - 1.96 * sd], [mean + 1.96 * sd]]), np.full((4, 1), error))


@pytest.mark.parametrize(
    ("summary", "verdict"),
    [
        (normal(0.1), "good"),
        (normal(0.11), "fair"),
        (normal(-0.3), "fair"),
        (normal(0.31), "poor"),
        (normal(sd=1.11), "fair"),
        (normal(sd=0.74), "poor"),
    ],
)
def test_the_thresholds(summary, verdict):
    assert grade(summary, normal(), True).verdict == verdict
    assert grade(summary, normal(), False).verdict == "unknown"


def test_borderline_means_two_monte_carlo_errors():
    assert grade(normal(0.085), normal(error=0.01), True).borderline
    assert not grade(normal(0.075), normal(error=0.01), True).borderline
    assert grade(normal(), normal(error=0.01), True).noise_floor[0] == pytest.approx(
        0.01 * np.sqrt(2 / np.pi), rel=1e-3
    )


def test_a_finite_sd_is_poor_where_none_exists():
    assert grade(normal(), normal().within(2), True).verdict == "poor"
    assert grade(normal().within(1), normal().within(1), True).verdict == "good"


@pytest.fixture(scope="module")
def graded():
    """Exact draws, as other tools would hand them over, some with planted errors."""
    from arviz_base import from_dict

    exact = bayeslin.fit("t ~ x", frame(), method="exact")
    draws, own = exact.draws(4000, seed=0), bayeslin.check("t ~ x", frame(), methods="exact", seed=2)
    approximations = {
        "right": from_dict({"posterior": {name: draws[name].to_numpy().reshape(4, -1) for name in draws}}),
        "ours": own.datatree("exact"),
        "wrong sign": draws.assign(x=-draws.x),
        "halved sd": draws.assign(x=(draws.x + draws.x.mean()) / 2),
        "few": draws[:300],
        "too few": draws[:25],
        "sticky": draws.loc[draws.index[:25].repeat(100)],
    }
    return bayeslin.check("t ~ x", frame(), methods="exact", approximations=approximations, seed=1).to_dict()


def test_a_planted_error_is_poor_and_right_draws_are_good(graded):
    verdicts = {
        name: graded["methods"][name]["verdict"] for name in ("right", "ours", "wrong sign", "halved sd")
    }
    assert verdicts == {"right": "good", "ours": "good", "wrong sign": "poor", "halved sd": "poor"}
    assert graded["methods"]["halved sd"]["sd_error"] == pytest.approx(0.5, abs=0.03)
    assert graded["methods"]["halved sd"]["worst_parameter"] == "x"


def test_other_tools_draws_are_not_blamed_for_their_monte_carlo_error(graded):
    few = graded["methods"]["few"]
    assert (few["verdict"], few["borderline"]) == ("good", True)
    assert few["noise_floor"]["mean_error"] > 3 * graded["noise_floor"]["mean_error"]
    assert [graded["methods"][name]["verdict"] for name in ("too few", "sticky")] == ["unknown"] * 2


def test_draws_that_lack_a_parameter_are_refused():
    with pytest.raises(bayeslin.InputError, match="no draws of Intercept, sigma"):
        bayeslin.check("t ~ x", frame(), approximations={"mine": {"x": np.zeros(100)}})


@pytest.mark.parametrize(
    ("name", "verdict", "recommended"),
    [("wells", "good", "laplace"), ("pima", "fair", "ep"), ("executions", "poor", "importance")],
)
def test_the_embedded_data_span_laplaces_verdicts(name, verdict, recommended):
    from bayeslin.inputs.datasets import DATASETS

    dataset = DATASETS[name]
    result = bayeslin.check(dataset.formula, dataset.path, methods="laplace,ep", seed=1, **dataset.options)
    assert (result.summary().loc["laplace", "verdict"], result.recommended) == (verdict, recommended)
