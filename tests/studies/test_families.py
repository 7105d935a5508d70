"""The studies on the families that have parameters of their own."""

import numpy as np
import pytest

from bayeslin.models.request import Request
from bayeslin.studies.calibration import study as calibration
from bayeslin.studies.regimes import study as regimes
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


@every_family
def test_calibration_ranks_every_parameter(family):
    formula = f"{RESPONSES[family]} ~ x"
    found = calibration.run_study(formula, DATA, family=family, methods="laplace", replicates=20, seed=1)
    method = found.to_dict()["methods"]["laplace"]
    assert tuple(method["parameters"]) == Request(family).model(formula, DATA).target.parameters.names
    assert method["fitted"] == 20
    assert 0.2 < np.mean(method["parameters"]["x"]["ranks"]) < 0.8


@every_family
def test_a_replicate_with_groups_is_ranked(family):
    model = Request(family, prior="sd(*)=half_normal(1)").model(f"{RESPONSES[family]} ~ x + (1 | g)", DATA)
    ranks, _ = calibration._replicate(model, ["laplace"], calibration.Settings(1, 400))["laplace"]
    assert len(ranks) == len(model.target.parameters.names) + 1
    assert ((ranks > 0) & (ranks < 1)).all()


def test_no_simulated_proportion_has_been_rounded():
    model = Request("beta").model("share ~ x", DATA)
    rng = np.random.default_rng(0)
    plain = [model.simulate(rng, model.draw_prior(rng)).response.max() for _ in range(50)]
    kept = [calibration._from_the_prior(model, rng)[1].design.response.max() for _ in range(50)]
    assert max(kept) < max(plain) == np.nextafter(1, 0)


@every_family
def test_regimes_find_laplace_no_worse_than_fair_with_many_rows(family):
    options = {"family": family, "methods": "laplace", "rows": [500], "replicates": 1, "ess": 1000, "seed": 1}
    found = regimes.run_study(f"{RESPONSES[family]} ~ x", DATA, **options).to_dict()
    (usual,) = (scenario for scenario in found["methods"]["laplace"] if scenario["usual"])
    assert usual["cells"][0]["verdict"] in ("good", "fair")
