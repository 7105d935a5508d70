"""The studies on the families that have parameters of their own."""

import numpy as np
import pytest

from bayeslin.classical import ESTIMATORS, Options
from bayeslin.models.request import Request
from bayeslin.studies.calibration import study as calibration
from bayeslin.studies.regimes import study as regimes
from bayeslin.studies.scenarios import own_scenarios
from tests.classical.family_data import family_frame

DATA = family_frame()[:32]
RESPONSES = {
    "negative-binomial": "count",
    "student": "heavy",
    "gamma": "amount",
    "beta": "share",
    "ordinal": "rating",
}
every_family = pytest.mark.parametrize("family", RESPONSES)


def test_calibration_ranks_the_cuts_and_no_intercept():
    formula, family = "rating ~ x", "ordinal"
    found = calibration.run_study(formula, DATA, family=family, methods="laplace", replicates=20, seed=1)
    method = found.to_dict()["methods"]["laplace"]
    assert tuple(method["parameters"]) == ("x", "cut[1|2]", "cut[2|3]", "cut[3|4]")
    assert method["fitted"] == 20
    assert 0.2 < np.mean(method["parameters"]["x"]["ranks"]) < 0.8


@every_family
@pytest.mark.parametrize(("right", "prior"), [("x", None), ("x + (1 | g)", "sd(*)=half_normal(1)")])
def test_a_replicate_is_ranked(family, right, prior):
    model = Request(family, prior=prior).model(f"{RESPONSES[family]} ~ {right}", DATA)
    ranks = calibration._replicate(model, ["laplace"], calibration.Settings(1, 400))["laplace"].ranks
    assert len(ranks) == len(model.target.parameters.names) + 1
    assert ((ranks > 0) & (ranks < 1)).all()


def test_no_simulated_proportion_has_been_rounded():
    model = Request("beta").model("share ~ x", DATA)
    rng = np.random.default_rng(0)
    plain = [model.simulate(rng, model.draw_prior(rng)).response.max() for _ in range(50)]
    kept = [calibration._from_the_prior(model, rng)[1].design.response.max() for _ in range(50)]
    assert max(kept) < max(plain) == np.nextafter(1, 0)


@every_family
def test_regimes_simulate_from_the_fitted_model(family):
    model = Request(family).model(f"{RESPONSES[family]} ~ x", DATA)
    (usual,) = (scenario for scenario in own_scenarios(model) if scenario.label.usual)
    simulated = usual.make(np.random.default_rng(0), 2000)
    real, found = (ESTIMATORS["ml"].fit(each.design, Options(family)) for each in (model, simulated))
    slope = real.names.index("x")
    assert abs(found.estimate[slope] - real.estimate[slope]) < real.se[slope]


def test_regimes_grade_an_ordinal_model():
    options = {"methods": "laplace", "rows": [500], "replicates": 1, "ess": 1000, "seed": 1}
    found = regimes.run_study("rating ~ x", DATA, family="ordinal", **options).to_dict()
    assert {scenario["cells"][0]["verdict"] for scenario in found["methods"]["laplace"]} <= {"good", "fair"}
