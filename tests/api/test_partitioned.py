"""The fit over partitions against the fit in memory, which reads the same files whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.core.target import Target
from bayeslin.grading.criticism import MODEL_WARNINGS
from bayeslin.parallel.out_of_core import partitions, scan
from tests.parquet import assert_same, example, write_parts


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that a few thousand rows make several partitions and batches, and the sample misses most."""
    monkeypatch.setattr(partitions, "PARTITION_CELLS", 12_000)
    monkeypatch.setattr(partitions, "BATCH_CELLS", 4_000)
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 300)
    # The routes start apart. Run to rounding, so that where Newton stops is not what is compared.
    monkeypatch.setattr(Target, "tolerance", 1e-20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(example(), tmp_path_factory.mktemp("parts"))


def both(formula, path, method="laplace", **options):
    summed = bayeslin.fit(formula, path, method=method, seed=1, jobs=1, **options)
    whole = bayeslin.fit(formula, path, method=method, seed=1, **options)
    expected = whole.to_dict()
    # Criticising a model needs its rows at hand.
    expected["warnings"] = [note for note in expected["warnings"] if note["code"] not in MODEL_WARNINGS]
    assert_same(summed.to_dict(), expected)
    return summed, whole


def same_refusal(formula, path, match, **options):
    messages = []
    for placement in ({}, {"jobs": 1}):
        with pytest.raises(InputError, match=match) as caught:
            bayeslin.fit(formula, path, method="laplace", **options, **placement)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def codes(fitted):
    return [note["code"] for note in fitted.to_dict()["warnings"]]


CONJUGATE = ["normal(0, 4*sigma)", "sigma2=inverse_gamma(2, 1)"]


@pytest.mark.parametrize(
    ("formula", "method", "options"),
    [
        ("y ~ x + far + group", "exact", {}),
        ("y ~ x * group + size", "laplace", {"standardize": True}),
        ("y ~ x + C(trials)", "exact", {"noise_sd": 0.7, "weights": "weight", "offset": "shift"}),
        ("y ~ 0 + x + flag", "exact", {"prior": CONJUGATE, "standardize": True}),
        ("y ~ x + far", "exact", {"prior": ["flat", "sigma=jeffreys"]}),
        ("y ~ x + size", "laplace", {"prior": "student_t(3, 0, 1)"}),
        ("answer ~ x + far + group + size", "laplace", {}),
        ("answer ~ x + log(far)", "laplace", {"family": "probit", "event": "no", "standardize": True}),
        ("flag ~ x + size", "laplace", {"prior": "cauchy(0, 2.5)", "weights": "weight"}),
        ("hits ~ x", "laplace", {"family": "cloglog", "trials": "trials", "weights": "weight"}),
        ("hits ~ x + size", "laplace", {"family": "poisson", "offset": "shift", "prior": "flat"}),
        ("I(group == 'early') ~ 0 + x", "laplace", {}),
        ("answer ~ . - y - hits", "laplace", {}),
    ],
)
def test_gives_the_result_and_the_saved_fit_of_the_route_in_memory(
    folder, tmp_path, formula, method, options
):
    summed, whole = both(formula, folder, method, **options)
    assert "rows-dropped" in codes(summed)
    rows = example().iloc[::97]
    loaded = bayeslin.load(summed.save(tmp_path / "fit.json"))
    pd.testing.assert_frame_equal(loaded.predict(rows), whole.predict(rows), rtol=1e-6)


def test_agrees_with_statsmodels(folder):
    import statsmodels.formula.api as smf

    expected = smf.poisson("hits ~ x + flag", example()).fit(disp=0)
    found = bayeslin.fit("hits ~ x + flag", folder, method="laplace", family="poisson", prior="flat", jobs=1)
    assert found.summary()["mean"].to_numpy() == pytest.approx(expected.params.iloc[[0, 2, 1]].to_numpy())
    assert found.summary()["sd"].to_numpy() == pytest.approx(expected.bse.iloc[[0, 2, 1]].to_numpy())


def test_key_value_folders_an_index_and_files_that_differ(tmp_path):
    frame = example().set_index(np.arange(3000)[::-1] ** 2)[["y", "answer", "x", "size", "trials"]]
    frame.to_parquet(tmp_path / "hive", partition_cols=["answer", "trials"])
    both("answer ~ .", tmp_path / "hive")
    (tmp_path / "mixed").mkdir()
    frame[["y", "trials"]].iloc[:900].to_parquet(tmp_path / "mixed" / "a.parquet")
    frame.iloc[:0].to_parquet(tmp_path / "mixed" / "b.parquet")
    frame.iloc[900:].assign(trials=lambda f: f.trials + 0.5).to_parquet(tmp_path / "mixed" / "c.parquet")
    assert both("y ~ x + trials", tmp_path / "mixed")[0].to_dict()["model"]["rows_dropped"] > 900


def test_a_response_that_is_binary_but_for_one_row_is_numeric(tmp_path):
    frame = example().assign(y=lambda f: f.flag * 1.0)
    frame.loc[1777, ["y", "x"]] = 0.5
    assert both("y ~ x", write_parts(frame, tmp_path))[0].to_dict()["model"]["family"] == "gaussian"


@pytest.mark.parametrize("formula", ["y ~ x + double + size", "answer ~ x + double", "answer ~ x + one"])
def test_collinearity_is_named_and_refused_under_a_flat_prior(tmp_path, formula):
    path = write_parts(example().assign(double=lambda f: 2 * f.x + 1, one=0.1), tmp_path)
    assert "collinear" in codes(both(formula, path)[0])
    same_refusal(formula, path, "collinear", prior="flat")


@pytest.mark.parametrize("rule", ["x > 0.3", "x + shift * 4 > 0.2", "flag | (group == 'rare')"])
def test_separation_is_named_and_refused_under_a_flat_prior(tmp_path, rule):
    path = write_parts(example().assign(y=lambda f: f.eval(rule, engine="python")), tmp_path)
    formula = "y ~ x + shift + group" if "group" in rule else "y ~ x + shift"
    assert "separation" in codes(both(formula, path)[0])
    assert "separation" in codes(both(formula, path, prior="cauchy(0, 2.5)")[0])
    same_refusal(formula, path, "separated", prior="flat")


def test_rows_outside_the_sample_undo_its_separation_and_collinearity(tmp_path):
    frame = example().assign(y=lambda f: f.x > 0, spike=0.0)
    frame.loc[[1777, 2333, 2334], ["x", "y", "spike"]] = [[1.0, False, 0], [0.1, True, 1], [0.1, False, 1]]
    summed, _ = both("y ~ x + spike", write_parts(frame, tmp_path), prior="flat")
    assert codes(summed) == ["rows-dropped"]


def test_a_flat_prior_stands_if_only_the_sample_is_separated_by_its_column(tmp_path):
    frame = example().assign(y=lambda f: (f.x > 0) | (f.group == "rare"))
    frame.loc[1777, ["x", "y"]] = [1.0, False]
    frame.loc[frame.group == "rare", "x"] = 1.0
    summed, _ = both("y ~ x + group", write_parts(frame, tmp_path), prior=["x=flat", "Intercept=flat"])
    assert "separation" in codes(summed)


@pytest.mark.parametrize(
    ("formula", "change", "options", "match"),
    [
        ("y ~ x", {"x": np.inf}, {}, "row 1778 .* infinite"),
        ("y ~ x", {"weight": -1}, {"weights": "weight"}, "negative, -1, at row 1778"),
        ("hits ~ x", {"hits": 99}, {"trials": "trials"}, "99 at row 1778"),
        ("hits ~ x", {"hits": -1}, {"family": "poisson"}, "row 1778"),
        ("y ~ log(far)", {"far": -1.0}, {}, "undefined at row 1778"),
        ("answer ~ x", {"answer": "maybe"}, {"family": "logistic"}, "row 1778"),
        ("y ~ empty", {}, {}, "No row"),
        ("y ~ xx", {}, {}, "no column 'xx'"),
        ("y ~ x + I(2 * y + 1)", {}, {}, "fits y exactly"),
    ],
)
def test_a_fault_in_one_row_is_refused_with_its_place(tmp_path, formula, change, options, match):
    frame = example()
    for name, value in ({"x": 0.0, "weight": 1} | change).items():
        frame.loc[1777, name] = value
    same_refusal(formula, write_parts(frame, tmp_path), match, **options)


@pytest.mark.parametrize(
    ("formula", "options", "match"),
    [
        ("y ~ bs(x, df=4)", {}, "learns from all the rows"),
        ("scale(y) ~ x", {}, "learns from all the rows"),
        ("y ~ x", {"offset": "center(shift)"}, "learns from all the rows"),
        ("y ~ x", {"method": "ep"}, "Only exact and laplace"),
        ("y ~ x", {"method": "ridge"}, "Only exact and laplace"),
        ("group ~ x", {}, "softmax or generative"),
        ("answer ~ x", {"method": "exact"}, "no conjugate prior"),
        ("answer ~ x", {"prior": "laplace(0, 1)"}, "kink"),
        ("y ~ x", {"noise_cov": np.eye(2)}, "ties the partitions"),
        ("y ~ x", {"noise_sd": "weight"}, "one noise sd"),
        ("y ~ x + (1 | group)", {}, "group's effect ties"),
        ("y ~ x", {"jobs": 0}, "--jobs is 0"),
        ("y ~ x", {"scheduler": "unused"}, "only one"),
    ],
)
def test_what_cannot_be_summed_is_declined_with_the_reason(folder, formula, options, match):
    with pytest.raises(InputError, match=match):
        bayeslin.fit(formula, folder, **{"method": "laplace", "jobs": 1} | options)


def test_other_sources_are_declined(tmp_path):
    example().to_csv(tmp_path / "data.csv")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    (tmp_path / "none").mkdir()
    sources = {
        "data.csv": "not Parquet",
        "cut.parquet": "Cannot read",
        "none": "no Parquet",
        "gone": "no file",
    }
    for data, match in [(example(), "Only a Parquet"), *((tmp_path / k, v) for k, v in sources.items())]:
        with pytest.raises(InputError, match=match):
            bayeslin.fit("y ~ x", data, method="exact", jobs=1)


def test_numbers_held_as_text_need_their_decimal_mark(tmp_path):
    table = pa.table({"y": [1.0, 2, 4, 3], "x": ["1,5", "1.000", "2,5", "7"]})
    pyarrow.parquet.write_table(table, tmp_path / "text.parquet", row_group_size=1)
    with pytest.raises(InputError, match="--decimal"):
        bayeslin.fit("y ~ x", tmp_path / "text.parquet", method="exact", jobs=1)
    both("y ~ x", tmp_path / "text.parquet", decimal=",")


def test_data_that_change_during_the_fit_are_refused(tmp_path):
    path = write_parts(example(), tmp_path)

    def overwrite(message):
        example().iloc[:5].to_parquet(path / "part-2.parquet")

    with pytest.raises(InputError, match="missing or changed"):
        bayeslin.fit("y ~ x", path, method="exact", jobs=1, progress=overwrite)
