"""Closed pipes, full disks and other refusals by the system."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayeslin.cli import main
from bayeslin.core.errors import InputError
from bayeslin.inputs.datasets import DATASETS
from bayeslin.storage.files import write_files

CHALLENGER = ["fail ~ temperature", str(DATASETS["challenger"].path)]
CHECK = ["check", *CHALLENGER, "--ess", "400", "--seed", "1", "--methods", "laplace"]
FIT = ["fit", *CHALLENGER, "--method", "laplace", "--save", "fit.json"]
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "w", buffering=1)


def test_the_program_keeps_its_status_and_its_files_when_the_reader_has_gone():
    with closed_pipe() as pipe:
        words = [sys.executable, "-m", "bayeslin", *CHECK, "--require", "laplace=good", "--out", "out"]
        assert subprocess.run(words, stdout=pipe, stderr=pipe).returncode == 1
    assert json.loads(Path("out/result.json").read_text())["methods"]["laplace"]["verdict"] == "poor"


@pytest.mark.parametrize("from_the_start", [False, True])
@pytest.mark.parametrize(
    ("words", "status"),
    [
        ([*CHECK, "--require", "laplace=good"], 1),
        ([*CHECK, "--json"], 0),
        (FIT, 0),
        (["predict", "absent.json", "absent.csv"], 2),
        (["lesson"], 0),
    ],
)
def test_closed_streams_change_nothing(words, status, from_the_start, monkeypatch):
    with closed_pipe() as out, closed_pipe() as err, monkeypatch.context() as patch:
        patch.setattr("bayeslin.cli.output._LONGEST_QUIET_SECONDS", -1)
        patch.setattr("sys.stdout", None if from_the_start else out)
        patch.setattr("sys.stderr", None if from_the_start else err)
        assert main(words) == status
    assert Path("fit.json").exists() == (words is FIT)


@needs_full_device
@pytest.mark.parametrize("words", [FIT, [*FIT, "--json"], ["--help"]])
def test_a_full_standard_output_is_an_error_that_loses_no_file(words, monkeypatch, capsys):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", full)
        assert main(words) == 2
    assert "standard output: No space left on device. Free some space" in capsys.readouterr().err
    assert Path("fit.json").exists() == ("--save" in words)


def test_a_full_disk_has_its_own_remedy():
    def fill(path):
        raise OSError(errno.ENOSPC, "a library's long trace")

    with pytest.raises(InputError, match="a.nc: No space left on device. Free some space"):
        write_files({Path("a.nc"): fill})


@pytest.mark.parametrize(
    ("error", "says"),
    [
        (OSError(errno.ENOSPC, ""), "No space left on device. Free some space"),
        (OSError(errno.EACCES, "", "cache"), "Cannot use cache: Permission denied. Check the path"),
        (OSError(errno.EMFILE, ""), "ulimit -n"),
        (OSError(errno.EPIPE, ""), "connection to another process was lost"),
        (OSError("no errno"), "no errno. Check the disk"),
    ],
)
def test_what_the_system_refuses_is_not_called_a_bug(error, says, monkeypatch, capsys):
    def fail(*given):
        raise error

    monkeypatch.setattr("bayeslin.api.comparing.run_comparison", fail)
    assert main(CHECK) == 3
    complaint = capsys.readouterr().err
    assert says in complaint and "report it" not in complaint


def test_numpy_does_not_warn_from_the_program():
    script = "import numpy, bayeslin.cli as cli; cli.main = lambda **_: print(numpy.log(0.0)); cli.start()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "-inf\n", "")
