"""Saved fits of the families with parameters of their own: format version 3."""

import json
from pathlib import Path

import pandas as pd
import pytest

import bayeslin
from bayeslin.terms.likelihoods import LIKELIHOODS
from tests.groups.cases import frame
from tests.zoo import OWN_PARAMETERS, response_of

FIXTURES = Path(__file__).with_name("saved-v3")
ROWS = pd.DataFrame({"x": [0.5, -1, 4], "g": [3, 3, 99]})
FAMILIES = [name for name in LIKELIHOODS if name in OWN_PARAMETERS]
pytestmark = pytest.mark.filterwarnings("ignore:.*never saw")


def fit_of(family, method, terms):
    formula = f"{response_of(LIKELIHOODS[family])} ~ {terms}"
    return bayeslin.fit(formula, frame(), family=family, method=method, seed=1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("method", "terms"), [("nested-laplace", "x"), ("laplace", "x + (1 | g)"), ("ml", "x")]
)
def test_a_loaded_fit_gives_the_same_numbers(family, method, terms, tmp_path):
    fit = fit_of(family, method, terms)
    path = fit.save(tmp_path / "fit.json")
    loaded = bayeslin.load(path)
    assert json.loads(path.read_text())["format_version"] == 3
    pd.testing.assert_frame_equal(loaded.predict(ROWS), fit.predict(ROWS))
    if method != "ml":
        draws, summary = loaded.draws(20_000), fit.summary()
        assert ((draws.mean() - summary["mean"]).abs() < 0.05 * summary["sd"]).all()
        assert (draws.std() / summary["sd"]).between(0.9, 1.1).all()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_fit_predicts_as_it_did(path):
    """These files are never rewritten."""
    expected = pd.read_csv(path.with_suffix(".csv"), dtype={"class": object})
    pd.testing.assert_frame_equal(bayeslin.load(path).predict(ROWS), expected, check_dtype=False, rtol=2e-3)
