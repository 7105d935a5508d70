"""The command line as a user meets it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bayeslin.cli import COMMANDS, main
from bayeslin.inputs.datasets import DATASETS
from bayeslin.storage.files import write_files

CHALLENGER = ["fail ~ temperature", str(DATASETS["challenger"].path)]
QUICK = ["--ess", "400", "--seed", "1", "--methods", "laplace"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(*words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "bayeslin", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert f"bayeslin {command}" in text and ("run as code" in text or command != "compare")


def test_demo_writes_a_report_that_opens_in_arviz(capsys):
    import arviz
    import xarray as xr

    assert main(["demo", "challenger", *QUICK]) == 0
    (folder,), printed = Path("bayeslin-reports").iterdir(), capsys.readouterr().out
    assert sorted(path.name for path in folder.iterdir()) == ["posteriors.nc", "report.html", "result.json"]
    assert "poor" in printed and str(folder) in printed
    assert "Dalal" in (folder / "report.html").read_text()
    result, posterior = (
        json.loads((folder / "result.json").read_text()),
        arviz.from_netcdf(folder / "posteriors.nc").posterior,
    )
    want = result["reference"]["parameters"]["temperature"]["mean"]
    assert float(posterior["w"].sel(parameter="temperature").mean()) == pytest.approx(want)
    tree = xr.open_datatree(folder / "posteriors.nc")
    assert tree["sample_stats"]["diverging"].dtype == bool
    assert (result["schema"], tree.attrs["format_version"], "posterior_laplace" in tree) == (1, 1, True)


def test_json_is_alone_on_standard_output_and_its_command_reproduces_it(capsys):
    import shlex

    assert main(["check", *CHALLENGER, "--json"]) == 0
    first = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert main(shlex.split(first["command"])[1:]) == 0
    assert json.loads(capsys.readouterr().out)["reference"]["parameters"] == first["reference"]["parameters"]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("laplace=fair", 1),
        ("ep=fair", 0),
        ("ep=good", 1),
        ("exact=good", 1),
        ("ep=great", 2),
        ("eep=good", 2),
    ],
)
def test_require_sets_the_exit_status(requirement, status):
    assert (
        main(["check", *CHALLENGER, "--seed", "1", "--methods", "laplace", "--require", requirement])
        == status
    )


def test_an_unwritable_folder_is_found_before_any_work(monkeypatch, capsys):
    Path("file").write_text("")
    monkeypatch.setattr("bayeslin.api.comparing.run_comparison", lambda *given: pytest.fail("it ran"))
    assert main(["compare", *CHALLENGER, "--out", "file/out"]) == 2
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_output_whole(failure):
    def fail(path):
        path.write_text("half")
        raise failure

    write_files({Path("a"): "old", Path("b"): "old"})
    with pytest.raises((KeyboardInterrupt, ValueError)):
        write_files({Path("a"): "new", Path("b"): fail})
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a": "old", "b": "old"}


def test_an_unforeseen_failure_is_status_3_without_a_traceback(monkeypatch, capsys):
    monkeypatch.setattr("bayeslin.api.comparing.run_comparison", lambda *given: {}["oops"])
    assert main(["check", *CHALLENGER]) == 3
    assert "Traceback" not in capsys.readouterr().err


def test_predictions_keep_their_rows_and_cannot_become_formulas(capsys):
    pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": ["=SUM(A1)", "-1"] * 2 + ["-1"] * 2}).to_csv(
        "data.csv", index=False
    )
    Path("new.csv").write_text("id,x\na,-20\nb,\nc,20\n")
    assert main(["fit", "y ~ x", "data.csv", "--method", "ep", "--save", "fit.json", "--out", "page"]) == 0
    assert Path("page/report.html").exists() and "=SUM(A1)" in capsys.readouterr().out
    assert main(["predict", "fit.json", "new.csv"]) == 0
    printed = capsys.readouterr()
    assert [line.split(",")[0] for line in printed.out.splitlines()] == ["class", "'=SUM(A1)", "", "-1"]
    assert "1 of 3 rows" in printed.err
    assert main(["predict", "fit.json", "new.csv", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert rows[1] is None and sum(rows[0]["probabilities"].values()) == pytest.approx(1)
    assert main(["predict", "fit.json", "new.csv", "--out", "new.csv"]) == 2
    assert main(["fit", "y ~ x", "data.csv", "--method", "ep", "--save", "data.csv"]) == 2


def test_ctrl_c_stops_a_long_run_cleanly():
    process = start(
        "demo",
        "breast-cancer",
        "--methods",
        "laplace",
        "--ess",
        "1000000",
        "--out",
        "out",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert any("Sampling" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        printed, complaint = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, printed, "Traceback" in complaint) == (130, "", False)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_two_runs_at_once_on_an_empty_compile_cache(tmp_path):
    caches = {
        "NUMBA_CACHE_DIR": str(tmp_path / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={tmp_path / 'pytensor'}",
    }
    both = [start("compare", *CHALLENGER, *QUICK, "--json", env=os.environ | caches) for _ in range(2)]
    results = [json.loads(process.communicate()[0])["reference"] for process in both]
    assert results[0]["trusted"] and results[0]["parameters"] == results[1]["parameters"]


def test_predictions_repeat_the_warnings_about_the_model(capsys):
    looms = str(DATASETS["warpbreaks"].path)
    assert (
        main(["fit", "breaks ~ wool", looms, "--family=poisson", "--method=laplace", "--save=fit.json"]) == 0
    )
    capsys.readouterr()
    assert main(["predict", "fit.json", looms, "--json"]) == 0
    printed = capsys.readouterr()
    assert [note["code"] for note in json.loads(printed.out)["warnings"]] == ["overdispersed"]
    assert "negative-binomial" in printed.err
