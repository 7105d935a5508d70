"""Saved fits in format version 2."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bayeslin
from bayeslin.classical import ESTIMATORS
from bayeslin.storage import fits as storage
from bayeslin.storage import version1, version2
from tests.api.test_predicting_groups import crossed_data

pytestmark = pytest.mark.filterwarnings("ignore:.*never saw")
FIXTURES = Path(__file__).with_name("saved-v2")
DATA = crossed_data().assign(se=lambda data: 1 + data.b / 4)
ROWS = pd.DataFrame({"x": [0.5, -1, 2, 0, 1], "a": [3, 3, 99, 99, None], "b": [1, 99, 1, 99, 0]})
FITS = {
    "exact-slopes": ("t ~ x + (scale(x) | a)", {"method": "exact", "standardize": True}),
    "exact-known-noise": ("t ~ x + (1 | a)", {"method": "exact", "noise_sd": 1.5}),
    "exact-noise-column": ("t ~ x + (1 | a)", {"method": "exact", "noise_sd": "se"}),
    "laplace-nested": ("t ~ x + (x || b) + (1 | b:a)", {"method": "laplace"}),
    "laplace-crossed": ("n ~ x + (1 | a) + (1 | b)", {"method": "laplace", "family": "poisson"}),
    "nested-laplace": ("y ~ x + (1 | a) + (1 | b)", {"method": "nested-laplace"}),
    "ep": ("y ~ x + (1 | a)", {"method": "ep", "family": "probit"}),
    "quadrature": ("y ~ x + (1 | a)", {"method": "quadrature"}),
    "importance": ("y ~ x + (1 | a)", {"method": "importance", "ess": 100}),
    "ml": ("y ~ x + (1 | a) + (1 | b)", {"method": "ml"}),
    "reml": ("t ~ x + (x | b) + (1 | b:a)", {"method": "reml"}),
}


def fit_of(name):
    formula, options = FITS[name]
    return bayeslin.fit(formula, DATA, seed=1, **options)


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_fit_gives_the_same_numbers(name, tmp_path):
    fit = fit_of(name)
    path = fit.save(tmp_path / "fit.json")
    loaded = bayeslin.load(path)
    assert json.loads(path.read_text())["format_version"] == 2
    assert loaded.to_dict() == fit.to_dict()
    for effects in ("groups", "zero"):
        pd.testing.assert_frame_equal(
            loaded.predict(ROWS, effects=effects), fit.predict(ROWS, effects=effects)
        )
    if fit.to_dict()["method"] not in ESTIMATORS:
        pd.testing.assert_frame_equal(loaded.draws(50), fit.draws(50))
    pd.testing.assert_frame_equal(loaded.group_effects(), fit.group_effects())


def test_a_flat_fit_stays_in_version_1(tmp_path):
    path = bayeslin.fit("t ~ x", DATA, method="exact", noise_sd="se").save(tmp_path / "fit.json")
    assert json.loads(path.read_text())["format_version"] == 1


def test_a_value_that_no_record_holds_is_an_error(tmp_path):
    fit = bayeslin.fit("t ~ x", DATA, method="laplace")
    fit._rule = replace(fit._rule, posterior=[1.0])
    with pytest.raises(bayeslin.InputError, match="no record for its list"):
        fit.save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document.update(format_version=1),
        lambda document: document["encoder"]["groups"].pop(),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(damage, tmp_path):
    document = json.loads(fit_of("laplace-crossed").save(tmp_path / "fit.json").read_text())
    damage(document)
    document["sha256"] = storage._checksum({key: document[key] for key in ("result", "encoder", "rule")})
    (tmp_path / "fit.json").write_text(json.dumps(document))
    with pytest.raises(bayeslin.InputError, match="damaged"):
        bayeslin.load(tmp_path / "fit.json")


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_format_2_still_open(path):
    """Their posteriors were thinned to keep them small, so the numbers are those of no real fit."""
    fit = bayeslin.load(path)
    found = fit.predict(FIXTURES / "rows.csv")
    want = pd.read_csv(path.with_suffix(".csv"), dtype={"class": str}, skip_blank_lines=False)
    pd.testing.assert_frame_equal(found, want, rtol=1e-4, check_dtype=False)
    assert fit.to_dict() == json.loads(path.read_text())["result"]


def test_the_fixtures_hold_every_new_kind_of_record():
    text = "".join(path.read_text() for path in FIXTURES.glob("*.json"))
    assert set(re.findall(r'"record": "([^"]+)"', text)) >= version2.RECORDS.keys() - version1.RECORDS.keys()
