"""What the commands and suites pass on: quantities, LOO, the model's warnings, and whose estimates to use."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin
from bayeslin import InputError, cli
from bayeslin.grading import run

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=40)})
DATA["y"] = DATA.x + RNG.normal(size=40)
MODEL = """
import pymc as pm
with pm.Model() as model:
    mu = pm.Normal("mu", 0, 1, shape=2)
    pm.Normal("y", mu.sum(), 1, observed=[1.0, 2.0, 3.0])
"""


def codes(result):
    return [note["code"] for note in result["warnings"]]


def printed(capsys, *words):
    assert cli.main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_suite_and_the_command_that_it_records_give_the_same_quantities(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("d.csv", index=False)
    (tmp_path / "suite.toml").write_text(
        '[[entry]]\nname = "one"\ncommand = "check"\ndata = "d.csv"\n'
        'formula = "y ~ x"\nmethods = "exact"\ness = 2500\n'
        'quantity = ["a=exp(x)", "p=x > 1"]\neffect = "x"\nlevel = 0.9\n'
    )
    assert cli.main(["suite", "suite.toml", "--out", "out"]) == 0
    capsys.readouterr()
    stored = json.loads((tmp_path / "out/one/result.json").read_text())
    again = printed(capsys, *shlex.split(stored["command"])[1:])
    assert list(stored["reference"]["quantities"]) == ["a", "p", "effect(x)"]
    assert stored["level"] == 0.9
    assert again["reference"]["quantities"] == stored["reference"]["quantities"]


def test_loo_is_in_the_json_of_each_method_and_of_the_reference():
    result = bayeslin.check("y ~ x", DATA, noise_sd=1, prior="flat", methods="exact", seed=1).to_dict()
    matrix = np.column_stack([np.ones(40), DATA.x])
    hat = matrix @ np.linalg.pinv(matrix)
    kept = 1 - np.diag(hat)
    truth = stats.norm.logpdf((DATA.y - hat @ DATA.y) / kept, scale=kept**-0.5).sum()
    for entry in (result["reference"], result["methods"]["exact"]):
        assert list(entry["loo"]) == ["elpd", "se", "p_loo", "unreliable_rows"]
        assert entry["loo"]["elpd"] == pytest.approx(truth, abs=0.2)


def test_a_fault_of_the_model_is_said_once_by_every_route():
    options = {"prior": "x=normal(-3, 0.1)", "seed": 1}
    result = bayeslin.check("y ~ x", DATA, methods="exact", ess=2500, **options)
    fits = [bayeslin.fit("y ~ x", DATA, method=method, **options) for method in ("auto", "laplace")]
    for each in (result, result.fit(), *fits):
        assert codes(each.to_dict()).count("prior-conflict") == 1


@pytest.mark.parametrize(("methods", "best"), [("exact,laplace", "exact"), ("laplace", None)])
def test_under_an_untrusted_reference_there_is_one_piece_of_advice(methods, best, monkeypatch):
    usual = run.as_reference

    def doubted(*given):
        return replace(usual(*given), doubts=("it missed some mass",), codes=("missing-mass",))

    monkeypatch.setattr(run, "as_reference", doubted)
    result = bayeslin.check("y ~ x", DATA, methods=methods, quantity="a=exp(x)", ess=2500, seed=1)
    document = result.to_dict()
    (message,) = (note["message"] for note in document["warnings"] if note["code"] == "reference-untrusted")
    assert (document["estimates_from"], document["recommended"]) == (best, best or "nuts")
    assert ("Use exact" in message, "Use normal priors" in message) == (best is not None, best is None)
    assert document["methods"]["laplace"]["verdict"] == "unknown"
    assert document["methods"]["laplace"]["joint_sd_error"] is None
    assert ("exp(x)" in repr(result)) == (best is not None)


@pytest.mark.parametrize("words", [["fit"], ["check", "--methods", "exact", "--ess", "2500"]])
def test_the_table_has_what_was_asked_for_and_never_replaces_the_data(words, tmp_path, capsys):
    data, table = tmp_path / "d.csv", tmp_path / "t.csv"
    DATA.to_csv(data, index=False)
    words = [*words, "y ~ x", str(data), "--quantity", "a=exp(x)", "--level", "0.9", "--seed", "1", "--table"]
    result = printed(capsys, *words, table)
    row = (result["methods"]["exact"] if "methods" in result else result)["quantities"]["a"]
    written = pd.read_csv(table, index_col=0).loc["a"].tolist()
    assert all(pytest.approx(row[key]) in written for key in ("mean", "sd", "low", "high"))
    assert cli.main([*words, str(data)]) == 2
    assert "would be lost" in capsys.readouterr().err
    assert len(pd.read_csv(data)) == len(DATA)


def test_the_sampler_is_refused_where_no_nuts_runs():
    for function in (bayeslin.check, bayeslin.fit):
        with pytest.raises(InputError, match="no NUTS runs here"):
            function("y ~ x", DATA, sampler="pymc")


def test_fit_takes_a_pymc_model(tmp_path, capsys):
    """The sum has the prior N(0, 2), and three observations with mean 2."""
    path = tmp_path / "model.py"
    path.write_text(MODEL)
    result = printed(capsys, "fit", "--pymc", path, "--quantity", "total=`mu[0]` + `mu[1]`", "--seed", 1)
    total = result["quantities"]["total"]
    assert (result["method"], result["model"]["family"]) == ("laplace", "pymc")
    assert [total["mean"], total["sd"]] == pytest.approx([6 / 3.5, 3.5**-0.5], abs=0.01)
    assert cli.main(["fit", "--pymc", str(path), "--save", str(tmp_path / "fit.json")]) == 2
    assert "Leave out --save" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"method": "ml"}, "ml needs a formula"),
        ({"method": "ep"}, "known only for a formula"),
        ({"jobs": 1}, "--jobs and --scheduler need a formula"),
        ({"effect": "x"}, "--effect needs a formula"),
        ({"prior": "flat"}, "Leave prior out"),
    ],
)
def test_what_needs_a_formula_is_refused_for_a_pymc_model(options, said):
    names = {}
    exec(MODEL, names)
    with pytest.raises(InputError, match=said):
        bayeslin.fit(names["model"], **options)
