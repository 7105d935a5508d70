"""`choose` from the user's side, against closed forms and against fits made one by one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslin
from bayeslin import InputError
from bayeslin.cli import main
from bayeslin.methods.importance import sampler
from tests import zoo

DATA = zoo.frame()


def choose(formulas, data=DATA, **options):
    return bayeslin.choose(formulas, data, **{"methods": "laplace", "seed": 1} | options)


def codes(described):
    return [note["code"] for note in described["warnings"]]


def covariance(columns, scale=3.0):
    matrix = np.column_stack([np.ones(len(DATA)), DATA[columns]])
    return scale**2 * matrix @ matrix.T + 0.7**2 * np.eye(len(DATA))


def test_linear_models_match_their_closed_forms():
    columns = [["x"], ["x", "z"], ["x", "z", "o"]]
    formulas = [f"t ~ {' + '.join(each)}" for each in columns]
    found = choose(formulas, prior="normal(0, 3)", noise_sd=0.7).to_dict()
    evidences, pointwise = [], []
    for each, model in zip(columns, found["models"], strict=True):
        assert model["reference"] == {"name": "exact", "trusted": True}
        assert len(model["prior_widths"]) == 7
        for width in model["prior_widths"]:
            marginal = stats.multivariate_normal(cov=covariance(each, 3 * width["scale"]))
            assert width["log_evidence"] == pytest.approx(marginal.logpdf(DATA.t), abs=1e-6)
        evidences.append(stats.multivariate_normal(cov=covariance(each)).logpdf(DATA.t))
        precision = np.linalg.inv(covariance(each))
        residuals = precision @ DATA.t / np.diag(precision)
        pointwise.append(stats.norm.logpdf(residuals, scale=np.diag(precision) ** -0.5))
    best = int(np.argmax(np.sum(pointwise, axis=1)))
    assert found["best"] == {"evidence": np.argmax(evidences), "loo": best}
    for model, evidence, own in zip(found["models"], evidences, pointwise, strict=True):
        gaps = own - pointwise[best]
        assert model["probability"] == pytest.approx(np.exp(evidence) / np.exp(evidences).sum())
        assert model["elpd"] == pytest.approx(own.sum(), abs=0.15)
        assert model["elpd_difference"] == pytest.approx(gaps.sum(), abs=0.2)
        assert model["difference_se"] == pytest.approx(gaps.std(ddof=1) * len(gaps) ** 0.5, abs=0.1)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("b ~ x + z", "logistic"), ("k ~ x", "softmax"), ("count ~ x + (1 | k)", "poisson")],
)
def test_the_evidence_under_other_widths_is_that_of_a_fit_under_them(formula, family):
    items = [{"formula": formula, "prior": f"normal(0, {scale})"} for scale in (2, 0.5, 8)]
    given, narrow, wide = choose(items, family=family, methods=[]).to_dict()["models"]
    widths = {each["scale"]: each for each in given["prior_widths"]}
    for scale, fitted in ((0.25, narrow), (4, wide)):
        assert abs(fitted["log_evidence"] - given["log_evidence"]) > 0.3
        noise = np.hypot(widths[scale]["log_evidence_se"], fitted["log_evidence_se"])
        assert widths[scale]["log_evidence"] == pytest.approx(fitted["log_evidence"], abs=4 * noise)
        assert noise < 0.06


@pytest.mark.parametrize(
    ("formula", "family", "scale", "width"),
    [
        ("b ~ I(b + 0)", "logistic", 1, 4),  # Separated, so the posterior spreads with the prior.
        ("I(100 + t / 50) ~ 1", "gaussian", 10, 0.25),  # The narrower prior makes another mode the higher.
    ],
)
def test_a_width_that_the_draws_do_not_cover_is_refitted(formula, family, scale, width):
    prior = ["sigma=half_cauchy(1)"] if family == "gaussian" else []
    items = [{"formula": formula, "prior": [*prior, f"normal(0, {scale * by})"]} for by in (1, width)]
    given, other = choose(items, reference="importance", methods=[]).to_dict()["models"]
    (found,) = [each for each in given["prior_widths"] if each["scale"] == width]
    assert found["log_evidence"] == pytest.approx(other["log_evidence"], abs=0.08)


def test_every_model_has_the_rows_that_all_can_use():
    gappy = DATA.assign(x=DATA.x.mask(DATA.index < 4), z=DATA.z.mask(DATA.index.isin([2, 3, 10])))
    formulas = ["t ~ scale(x)", "t ~ z"]
    result = choose(formulas, gappy)
    found, clean = result.to_dict(), choose(formulas, gappy.dropna()).to_dict()
    assert (found["rows_used"], found["rows_dropped"], codes(found).count("rows-dropped")) == (55, 5, 1)
    assert found["models"] == clean["models"]
    assert "rows-dropped" in codes(result.fit(1).to_dict())


def test_frequency_weights_count_as_repeated_rows():
    formulas = ["t ~ x", "t ~ z", "t ~ x + I(z**2)"]
    weighted = choose(formulas, weights="w").summary()
    repeated = choose(formulas, DATA.loc[DATA.index.repeat(DATA.w)]).summary()
    for column, tolerance in {"log_evidence": 1e-6, "difference_se": 0.1, "stacking_weight": 0.03}.items():
        np.testing.assert_allclose(weighted[column], repeated[column], atol=tolerance)


@pytest.mark.parametrize(
    ("formulas", "options", "match"),
    [
        (["amount ~ x", "log(amount) ~ x"], {}, r"responses differ, 'amount' and 'log\(amount\)'"),
        (["b ~ x", "relevel(factor(b), ref='1') ~ x"], {}, "events differ"),
        (["cbind(hits, trials - hits) ~ x", "cbind(hits, trials) ~ x"], {}, "same trials"),
        ("count ~ x", {"family": "poisson,gaussian"}, "a probability, and the gaussian family a density"),
        ("k ~ x", {"family": ["softmax", "generative"]}, "generative model gives"),
        (["k ~ x", "k ~ z"], {"family": "generative"}, "different inputs"),
        (["t ~ x"], {}, "at least two"),
        (["t ~ x", "t ~ zz"], {}, "In model 1: There is no column 'zz'"),
        (["t ~ x", {"formula": "t ~ z", "priors": "flat"}], {}, "Did you mean prior"),
        (["t ~ x", {"family": "student"}], {}, "no formula"),
        ("b ~ x", {"family": "logistic,probbit"}, "Did you mean probit"),
        (["t ~ x", "t ~ z"], {"prior": "o=normal(0, 1)"}, "'o', which is not a parameter or term of any"),
        (["t ~ x", "t ~ z"], {"prior": "nromal(0, 1)"}, "Every model failed.*Did you mean normal"),
        (["t ~ x", "t ~ z"], {"effect": "o"}, "No model can give --effect o"),
        (["t ~ x", "t ~ z"], {"leave_out": "kk"}, "In --leave-out: There is no column"),
        (["t ~ x", "t ~ z"], {"reference": "ep"}, "importance, nuts"),
        (["t ~ x", "t ~ z"], {"methods": "advi"}, "only with --reference nuts"),
        (["t ~ x", "t ~ z"], {"methods": "nuts"}, "Give it as --reference"),
    ],
)
def test_refusals(formulas, options, match):
    with pytest.raises(InputError, match=match):
        choose(formulas, **options)


def test_a_named_prior_goes_to_the_models_that_have_the_name():
    priors = ["normal(0, 3)", "z=normal(0, 1)", "sd(*)=half_normal(2)", "nu=gamma(3, 1)"]
    items = ["t ~ x", "t ~ z + (1 | k)", {"formula": "t ~ z", "family": "student"}]
    items.append({"formula": "t ~ z", "prior": "normal(0, 7)"})
    first, grouped, student, own = (
        model["priors"] for model in choose(items, prior=priors, methods=[]).to_dict()["models"]
    )
    assert (first["x"], grouped["z"], student["z"]) == ("normal(0, 3)", "normal(0, 1)", "normal(0, 1)")
    assert (grouped["sd(Intercept | k)"], student["nu"]) == ("half_normal(2)", "gamma(3, 1)")
    assert own["z"] == "normal(0, 7)"


def test_each_model_gives_the_quantities_that_it_can():
    result = choose(["t ~ x", "t ~ x + z"], quantity="both=x + z", effect="x", level=0.5)
    small, large = result.to_dict()["models"]
    assert (list(small["quantities"]), list(small["not_given"])) == (["effect(x)"], ["--quantity both=x + z"])
    means = {name: numbers["mean"] for name, numbers in large["parameters"].items()}
    assert large["quantities"]["both"]["mean"] == pytest.approx(means["x"] + means["z"], abs=0.01)
    assert result.fit(1).to_dict()["quantities"] == large["quantities"]
    assert "50% interval" in repr(result)


def test_an_improper_prior_has_loo_and_no_evidence():
    found = choose(["b ~ x", {"formula": "b ~ x + z", "prior": "flat"}]).to_dict()
    proper, improper = found["models"]
    assert found["best"]["evidence"] is proper["probability"] is improper["log_evidence"] is None
    assert improper["elpd"] < 0 and found["best"]["loo"] is not None
    assert "no-evidence" in codes(found)
    assert "model 1 could not be ranked by the evidence" in found["advice"]


def test_a_failed_model_stops_nothing_and_has_not_lost():
    separated = {"formula": "b ~ I(b + 0)", "prior": "flat"}
    result = choose(["t ~ x + z", "t ~ 1", {"formula": "t ~ x", "family": "beta"}])
    found = result.to_dict()
    assert [model["status"] for model in found["models"]] == ["done", "done", "failed"]
    assert found["best"] == {"evidence": 0, "loo": 0}
    assert "model-failed" in codes(found)
    assert "hoose" not in found["advice"] and "model 2 could not be scored" in found["advice"]
    with pytest.raises(InputError, match="which failed"):
        result.fit(2)
    with pytest.warns(UserWarning, match="leaves out model 2"):
        result.predict(DATA.head(2))
    alone = choose(["b ~ x", separated])
    assert alone.best == {"evidence": None, "loo": None}
    assert alone.advice.startswith("No model can be chosen")
    with pytest.raises(InputError, match="no stacking weights"):
        alone.predict(DATA)


def test_an_untrusted_reference_gives_no_numbers(monkeypatch):
    doubts = property(lambda sample: ("it is doubted",) if sample.points.shape[1] == 3 else ())
    monkeypatch.setattr(sampler.Sample, "doubts", doubts)
    monkeypatch.setattr(sampler, "tempered", lambda *arguments: ())
    result = choose(["b ~ 1", "b ~ x", "b ~ x + z"])
    found = result.to_dict()
    doubted = found["models"][2]
    assert (doubted["status"], doubted["log_evidence"], doubted["elpd"]) == ("untrusted", None, None)
    assert doubted["methods"]["laplace"]["log_evidence"] < 0
    assert found["advice"].startswith("Of the models that could be ranked")
    assert "reference-untrusted" in codes(found)
    assert "reference-untrusted" in codes(result.fit(2).to_dict())


def test_loo_is_withheld_past_the_limit_on_refits():
    wild = DATA.assign(t=DATA.t.mask(DATA.index == 0, 25))
    refitted, withheld = (choose(["t ~ x", "t ~ z"], wild, refits=most).to_dict() for most in (5, 0))
    assert all(model["refitted"] for model in refitted["models"])
    assert withheld["best"] == refitted["best"] | {"loo": None}
    assert codes(withheld).count("loo-withheld") == 2


def test_whole_groups_are_left_out_of_every_model():
    data = DATA.assign(g=DATA.index // 5, t=DATA.t + np.random.default_rng(1).normal(0, 2, 12).repeat(5))
    options = {"prior": "normal(0, 3)", "noise_sd": 0.7, "methods": []}
    result = choose(["t ~ x", "t ~ x + (1 | g)"], data, leave_out="g", **options)
    flat, grouped = result.to_dict()["models"]
    whole, expected = covariance(["x"]), 0
    for level in range(12):
        rest = np.flatnonzero(data.g != level)
        expected += stats.multivariate_normal(cov=whole).logpdf(data.t)
        expected -= stats.multivariate_normal(cov=whole[np.ix_(rest, rest)]).logpdf(data.t[rest])
    assert flat["elpd"] == pytest.approx(expected, abs=0.5)
    by_row = choose(["t ~ x", "t ~ x + (1 | g)"], data, **options).to_dict()["models"][1]
    assert flat["elpd"] < grouped["elpd"] < by_row["elpd"] - 5
    assert "LOO by group" in result.advice


def test_the_best_of_bad_models_is_said_to_be_bad():
    spread = DATA.assign(count=np.random.default_rng(0).negative_binomial(1, 1 / (1 + np.exp(DATA.x / 2))))
    found = choose(["count ~ 1", "count ~ x"], spread, family="poisson").to_dict()
    assert all("overdispersed" in codes(model) for model in found["models"])
    assert "overdispersed" in codes(found) and "overdispersed" in found["advice"]


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    words = ["choose", "b ~ x", "b ~ z", "data.csv", "--family", "logit,probit", "--methods", "vb"]
    assert main([*words, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [(model["formula"][-1], model["family"]) for model in found["models"]] == [
        (column, family) for column in "xz" for family in ("logistic", "probit")
    ]
    assert found["models"][0]["methods"]["vb"]["evidence_kind"] == "bound"
    assert found["command"].endswith(f"--seed {found['seed']}")
    assert main([*words, "--seed", "1", "--require", "mean-field=good"]) == 1
    printed = capsys.readouterr()
    assert "b ~ x; probit" in printed.out and "lower bounds" in printed.out
    assert "Requirement not met in model 0: mean-field is poor" in printed.err
    assert main(words[:3]) == 2
    assert "Give the data file after the formulas" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
    assert (
        main(["choose", "t ~ x + z", "t ~ o", "data.csv", "--methods", "exact", "--table", "best.csv"]) == 0
    )
    assert list(pd.read_csv("best.csv").parameter) == ["Intercept", "x", "z", "sigma"]


def test_workers_give_the_same_numbers():
    pytest.importorskip("distributed")
    items = ["count ~ x", "count ~ x + (1 | k)"]
    options = {"family": "poisson", "effect": "x"}
    messages = []
    there, here = choose(items, jobs=2, progress=messages.append, **options), choose(items, **options)
    assert there.to_dict() == here.to_dict()
    assert "Finished 2 of 2 models" in messages
    assert there.fit(1).predict(DATA).equals(here.fit(1).predict(DATA))


def test_nuts_gives_what_importance_sampling_gives():
    by_nuts, by_importance = (
        choose(["b ~ x", "b ~ x + z"], reference=name, ess=2500).to_dict()["models"]
        for name in ("nuts", "importance")
    )
    for ours, theirs in zip(by_nuts, by_importance, strict=True):
        assert ours["reference"] == {"name": "nuts", "trusted": True}
        assert ours["elpd"] == pytest.approx(theirs["elpd"], abs=0.2)
        widths = [{each["scale"]: each["log_evidence"] for each in m["prior_widths"]} for m in (ours, theirs)]
        for scale in (0.25, 1, 4):
            assert widths[0][scale] == pytest.approx(widths[1][scale], abs=0.1)
