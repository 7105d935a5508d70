"""Saved fits. The files in saved-v1/ were written by the first release, and are never rewritten."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.classical import ESTIMATORS
from bayeslin.methods.table import METHODS
from bayeslin.storage import fits as storage
from bayeslin.storage.version1 import RECORDS
from tests.zoo import CASES, frame

FIXTURES = Path(__file__).with_name("saved-v1")
NEW = frame(6, seed=1).assign(x=lambda d: d.x.clip(1, 5).mask(d.index == 2))
CLASSICAL = {
    "ml": ("t ~ x", {}),
    "reml": ("t ~ x", {}),
    "least-squares": ("t ~ bs(x, df=4) + k + scale(z)", {"standardize": True}),
    "gls": ("t ~ poly(x, 2)", {"noise_cov": CASES["known-covariance"][1]["noise_cov"]}),
    "ridge": ("t ~ gaussian(x, 4)", {"penalty": 1}),
    "lasso": ("t ~ sigmoid(x, 3) + z", {"bound": 1}),
    "irls": ("count ~ x", {"family": "poisson", "offset": "o"}),
    "discriminant": ("k ~ kernel(x, z, df=4)", {}),
    "lda": ("k ~ x + z", {}),
    "max-margin": ("b ~ x + z", {"kernel": "rbf", "gamma": 0.5, "cost": 1}),
}
BAYESIAN = [
    *(
        (method, "logistic")
        for method in METHODS
        if method not in ("exact", "advi", "pathfinder", "nested-laplace", "quadrature")
    ),
    ("nested-laplace", "student-prior"),
    *(("exact", name) for name in ("default", "conjugate", "known-covariance", "generative")),
    *(
        ("laplace", name)
        for name in ("flat", "poisson", "softmax", "generative", "correlated-prior", "binomial")
    ),
    *(("importance", name) for name in ("default", "poisson", "softmax")),
    ("ep", "lasso"),
    ("vb", "student-prior"),
]
FITS = {method: (method, *CLASSICAL[method]) for method in ESTIMATORS} | {
    f"{m}-{name}": (m, *CASES[name]) for m, name in BAYESIAN
}


def fit_of(name):
    method, formula, options = FITS[name]
    return bayeslin.fit(formula, frame(), method=method, seed=1, ess=400, **options)


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_fit_gives_the_same_numbers(name, tmp_path):
    fit = fit_of(name)
    loaded, predicted = bayeslin.load(fit.save(tmp_path / "fit.json")), fit.predict(NEW)
    assert loaded.to_dict() == fit.to_dict()
    pd.testing.assert_frame_equal(loaded.predict(NEW), predicted, rtol=1e-12)
    assert predicted.isna().all(axis=1).tolist() == [False, False, True, False, False, False]
    # A row's prediction does not depend on its neighbours.
    pd.testing.assert_frame_equal(loaded.predict(NEW[4:5]), predicted[4:5], rtol=1e-9)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_format_1_still_open(path):
    fit = bayeslin.load(path)
    rows = pd.read_csv(FIXTURES / "rows.csv")
    want = pd.read_csv(path.with_suffix(".csv"), dtype={"class": str}, skip_blank_lines=False)
    pd.testing.assert_frame_equal(fit.predict(rows), want, rtol=1e-8, check_dtype=False)
    assert fit.to_dict() == json.loads(path.read_text())["result"]


def test_the_fixtures_hold_every_kind_of_record():
    tags = {
        tag
        for path in FIXTURES.glob("*.json")
        for tag in re.findall(r'"record": "([^"]+)"', path.read_text())
    }
    assert tags == set(RECORDS)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"base64": "', '"base64": "AAAA', 1), "checksum"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "newer.*Upgrade"),
        (lambda text: '{"schema": 1}', "not a saved fit"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, words, tmp_path):
    (tmp_path / "fit.json").write_text(damage((FIXTURES / "laplace-poisson.json").read_text()))
    with pytest.raises(bayeslin.InputError, match=words):
        bayeslin.load(tmp_path / "fit.json")


def test_a_reindented_file_opens_and_a_forged_record_does_not(tmp_path):
    document, path = json.loads((FIXTURES / "laplace-poisson.json").read_text()), tmp_path / "fit.json"
    path.write_text(json.dumps(document, indent=2), encoding="utf-8-sig")
    assert bayeslin.load(path).to_dict()["method"] == "laplace"
    document["rule"]["record"] = "os.system"
    document["sha256"] = storage._checksum({key: document[key] for key in ("result", "encoder", "rule")})
    path.write_text(json.dumps(document))
    with pytest.raises(bayeslin.InputError, match="do not fit together"):
        bayeslin.load(path)


def test_a_fit_with_its_own_kernel_predicts_but_is_not_saved(tmp_path):
    fit = bayeslin.fit("b ~ x + z", frame(), method="max-margin", cost=1, kernel=lambda a, b: a @ b.T)
    assert np.isfinite(fit.predict(frame())["score"]).all()
    with pytest.raises(bayeslin.InputError, match="holds no code"):
        fit.save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())


def test_a_file_without_the_type_of_its_classes_reads_it_from_their_names():
    rows = pd.read_csv(FIXTURES / "rows.csv")
    for name, kind in (("max-margin", int), ("lda", str)):
        fit = bayeslin.load(FIXTURES / f"{name}.json")
        found = fit.classify(rows).dropna().tolist()
        assert found == list(map(kind, fit.predict(rows)["class"].dropna()))
        assert set(map(type, found)) == {kind}
