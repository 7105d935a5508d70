import json
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.api.result import Result
from bayeslin.cli import main
from bayeslin.methods.table import METHODS
from bayeslin.models.request import Request
from bayeslin.report.kit.page import page as empty_page
from bayeslin.studies.suite.file import _OF_ENTRY, read_suite
from bayeslin.studies.suite.page import index_page
from bayeslin.studies.suite.run import run_suite
from tests.browser import DESKTOP, PHONE, open_page, overflow
from tests.parquet import assert_same

QUICK = 'command = "check"\nmethods = "laplace"\ness = 2500\n'
TWO = f"""{QUICK}
[[entry]]
name = "own"
data = "own.csv"
formula = "fail ~ temperature"
[[entry]]
data = "challenger"
"""


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """Writes a suite beside a data file. Reports are tested elsewhere, and are slow to draw."""
    monkeypatch.setattr(Result, "_begin_page", lambda self: lambda: empty_page("Report", []))
    bayeslin.dataset("challenger").to_csv(tmp_path / "own.csv", index=False)

    def write(text):
        (tmp_path / "suite.toml").write_text(text)
        return tmp_path / "suite.toml"

    return write


def reused(file, **options):
    return [entry["reused"] for entry in run_suite(file, file.parent / "out", **options)["entries"]]


def test_data_formulas_and_priors_are_crossed(suite):
    entries = read_suite(
        suite("""
        ess = 500
        prior = "cauchy(0, 1)"
        [[entry]]
        data = ["own.csv", "pima"]
        formula = ["a ~ b + c", "a ~ b * c"]
        priors = { usual = "default", wide = ["normal(0, 9)", "Intercept=flat"] }
        [[entry]]
        data = "executions"
        name = "Deaths"
        title = "Mine"
        ess = 900
        """)
    ).entries
    assert len({entry.name for entry in entries}) == len(entries) == 9
    assert [entry.name for entry in entries[:3]] == ["own-a-b-c-usual", "own-a-b-c-wide", "own-a-b-c-usual-2"]
    assert entries[0].options == {"ess": 500}
    assert entries[1].options["prior"] == ["normal(0, 9)", "Intercept=flat"]
    assert (entries[8].name, entries[8].title) == ("Deaths", "Mine")
    assert entries[8].options == {"ess": 900, "prior": "cauchy(0, 1)", "standardize": True}


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ('data = "pima"\nformulas = ["a"]', "Did you mean formula"),
        ('[[entry]]\ndata = "pima"\nstandardise = true', "entry 1 .* Did you mean standardize"),
        ('data = "pima"\ness = "many"', "a whole number"),
        ('data = "pima"\ncommand = "fit"', '"compare" or "check"'),
        ('data = "pima"\nprior = "flat"\npriors = ["flat"]', "Keep one"),
        ('data = "pima"\npriors = [1]', "each of priors"),
        ('data = "own.csv"', "no formula"),
        ("data = []", "data is empty"),
        ("", "no data"),
        ("data = ", "not a TOML file"),
        ("entry = [1]", "as a table"),
        ("format_version = 2", "Upgrade"),
        ('[[entry]]\ndata = "pima"\nname = "../up"', "cannot name a folder"),
        ('data = "pima"\n[[entry]]\nname = "a"\n[[entry]]\nname = "A"', "taken"),
        ('data = "pima"\n[[link]]\ntitle = "x"\nhref = "javascript:x()"', "relative path"),
    ],
)
def test_a_faulty_file_is_refused_before_any_work(suite, text, match):
    with pytest.raises(InputError, match=match):
        read_suite(suite(text))


def test_an_entry_is_the_command_that_it_records(suite, tmp_path, monkeypatch, capsys):
    np.savetxt(tmp_path / "cov.csv", np.eye(23) + 0.3, delimiter=",")
    options = 'noise_cov = "cov.csv"\nstandardize = true\nprior = ["normal(0, 3)", "Intercept=normal(70, 9)"]'
    run_suite(suite(f'{QUICK}data = "own.csv"\nformula = "temperature ~ fail"\n{options}'), tmp_path / "out")
    found = json.loads((tmp_path / "out/own-temperature-fail/result.json").read_text())
    monkeypatch.chdir(tmp_path)
    assert main([*shlex.split(found["command"])[1:], "--json"]) == 0
    assert_same(found, json.loads(capsys.readouterr().out) | {"command": found["command"]})


def test_only_what_has_changed_is_redone(suite, tmp_path, monkeypatch):
    file = suite(TWO)
    first = run_suite(file, tmp_path / "out")
    assert run_suite(file, tmp_path / "out") == first | {
        "entries": [entry | {"reused": True} for entry in first["entries"]]
    }
    assert reused(suite(f'title = "New"\n{TWO}title = "Newer"')) == [True, True]
    bayeslin.dataset("challenger").iloc[1:].to_csv(tmp_path / "own.csv", index=False)
    assert reused(file) == [False, True]
    assert reused(suite(f'{TWO}prior = "normal(0, 5)"')) == [True, False]
    (tmp_path / "out/own/report.html").write_text("cut short")
    assert reused(file) == [False, True]
    (tmp_path / "out/own/state.json").write_text("{")
    assert reused(file) == [False, True]
    assert reused(file, seed=first["seed"] + 1) == [False, False]
    assert reused(file) == [True, True]
    monkeypatch.setattr(bayeslin, "__version__", "99")
    assert reused(file) == [False, False]


def test_a_killed_run_resumes_with_its_seed(suite, tmp_path):
    file = suite(TWO)
    script = (
        "import os, sys; from bayeslin.studies.suite.run import run_suite\n"
        "run_suite(*sys.argv[1:], progress=lambda text: 'Finished 1' in text and os.kill(os.getpid(), 9))"
    )
    killed = subprocess.run([sys.executable, "-c", script, file, tmp_path / "out"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "Not run yet" in (tmp_path / "out/index.html").read_text()
    first, second = run_suite(file, tmp_path / "out")["entries"]
    assert (first["reused"], second["reused"], first["methods"]) == (True, False, second["methods"])


@pytest.mark.parametrize(
    ("state", "match"),
    [({"format": "bayeslin-suite", "format_version": 2}, "Upgrade"), ({"mine": 1}, "would be lost")],
)
def test_state_that_is_newer_or_not_ours_is_left_alone(suite, tmp_path, state, match):
    (tmp_path / "state.json").write_text(json.dumps(state))
    with pytest.raises(InputError, match=match):
        run_suite(suite(TWO), tmp_path)
    assert json.loads((tmp_path / "state.json").read_text()) == state


def test_draws_are_kept_unless_declined(suite, tmp_path):
    text = 'data = "challenger"\nmethods = "laplace"\ness = 400\nseed = 1\n'
    for more, kept in [("", True), ("draws = false", False)]:
        (entry,) = run_suite(suite(text + more), tmp_path / "out")["entries"]
        assert entry["reference"] == {"name": "nuts", "trusted": True}
        assert (tmp_path / "out/challenger/posteriors.nc").exists() == kept


def test_only_the_command_runs_a_model_file(suite, tmp_path, capsys):
    (tmp_path / "model.py").write_text("open(__file__ + '.runs', 'a').write('x')")
    for _ in range(2):
        assert main(["suite", str(suite('pymc = "model.py"')), "--out", str(tmp_path / "out")]) == 2
        assert "defines no PyMC model" in capsys.readouterr().err
    assert "only the command" in run_suite(tmp_path / "suite.toml")["entries"][0]["error"]
    assert (tmp_path / "model.py.runs").read_text() == "xx"


def test_the_command_shows_failures_and_goes_on(suite, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bad = '[[entry]]\ndata = "gone.csv"\nformula = "y ~ x"\ntitle = "<b>Gone</b>"\n'
    link = '[[link]]\ntitle = "More"\nhref = "more.html"\n'
    file = suite(f'intro = "Hello."\nseed = 1\n{QUICK}{bad}[[entry]]\ndata = "challenger"\n{link}')
    assert main(["suite", str(file), "--json"]) == 2
    assert [entry["status"] for entry in json.loads(capsys.readouterr().out)["entries"]] == ["failed", "done"]
    assert not (tmp_path / "bayeslin-reports").exists()
    assert [main(["suite", str(file)]) for _ in range(2)] == [2, 2]
    printed = capsys.readouterr()
    assert "1 failed, 1 reused" in printed.out
    assert "Error in gone-y-x" in printed.err
    with open_page(tmp_path / printed.out.rpartition("Index: ")[2].strip(), DESKTOP) as page:
        assert all(text in page.inner_text("main") for text in ("Hello.", "<b>Gone</b>", "Failed.", "More"))
        page.set_viewport_size({"width": PHONE, "height": 800})
        assert not overflow(page)
        page.click(".badge.poor")
        page.wait_for_url("**/challenger/report.html")
        page.click("header a[rel=index]")
        page.wait_for_url("**/index.html")
        assert "Dalal, Fowlkes and Hoadley" in page.inner_text("#data")
    assert "index.html" not in empty_page("Alone", [])


def test_a_requirement_sets_the_exit_status(suite, capsys):
    for required, status in [("importance=good", 2), ("ep=fair", 0), ("laplace=good", 1)]:
        file = suite(f'{QUICK}data = "challenger"\nseed = 1\nrequire = "{required}"')
        assert main(["suite", str(file), "--json"]) == status
    assert "Requirement not met in challenger: laplace=good" in capsys.readouterr().err


def test_a_suite_of_the_first_release_resumes_whole(tmp_path, monkeypatch):
    """Its reports were left out to keep it small; never rewrite it."""
    shutil.copytree(Path(__file__).with_name("saved-v1"), tmp_path, dirs_exist_ok=True)
    saved = json.loads((tmp_path / "out/result.json").read_text())
    monkeypatch.setattr(bayeslin, "__version__", saved["bayeslin"])
    resumed = run_suite(tmp_path / "suite.toml", tmp_path / "out")
    assert resumed["seed"] == 7
    for entry, before in zip(resumed["entries"], saved["entries"], strict=True):
        assert entry.items() >= (before | {"reused": True}).items()
        assert entry["log_evidence"] < 0 and entry["loo"] is None


def test_the_index_has_evidence_loo_and_warnings_and_fits_across(suite, tmp_path):
    file = suite(f'{QUICK}data = "challenger"\nseed = 1\nprior = "normal(5, 0.1)"\nstandardize = true')
    document = run_suite(file, tmp_path / "out")
    (entry,) = document["entries"]
    reference = json.loads((tmp_path / "out/challenger/result.json").read_text())["reference"]
    assert (entry["log_evidence"], entry["loo"]) == (reference["log_evidence"], reference["loo"])
    entry["methods"] = dict.fromkeys(METHODS, {"verdict": "unknown", "borderline": True})
    with open_page(index_page(read_suite(file), document), DESKTOP) as page:
        shown = (
            f"{entry['log_evidence']:.2f}",
            f"{entry['loo']['elpd']:.1f} ±",
            "a prior is at odds with the data",
        )
        assert all(text in page.inner_text("main") for text in shown)
        for width in (1920, DESKTOP, 800, PHONE, 320):
            page.set_viewport_size({"width": width, "height": 800})
            spills = page.eval_on_selector_all(
                ".badge, .borderline, .numbers b",
                "all => all.map(e => e.getBoundingClientRect().right "
                "- e.closest('div').getBoundingClientRect().right)",
            )
            assert len(spills) == 2 * len(METHODS) + 1 and max(spills) <= 0
            assert not overflow(page)


def test_the_index_holds_against_a_method_or_a_report_only_what_is_its_own(suite):
    file = suite(TWO.replace("name =", 'title = "Mine"\nname ='))
    document = run_suite(file)
    graded, ungraded = document["entries"]
    graded["methods"] = {name: {"verdict": "good", "borderline": False} for name in ("exact", "advi")}
    graded["warnings"] = [{"code": "not-converged", "message": "advi did not converge: it wandered."}]
    ungraded["methods"] = {"exact": {"verdict": "unknown", "borderline": False}}
    ungraded["reference"]["trusted"] = False
    ungraded["warnings"] = [{"code": "reference-untrusted", "message": "NUTS diverged."}]
    _, first, second, totals = index_page(read_suite(file), document).split("<article")
    assert "own.csv" in first and "About advi only: not-converged" in first and "⚠" not in first
    assert "⚠ Not graded" in second
    assert "<dt>exact</dt><dd>1 of 1" in totals


def test_every_option_of_a_model_is_a_key():
    assert {field.name for field in fields(Request)} <= _OF_ENTRY.keys()
