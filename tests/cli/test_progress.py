"""What a slow step says, on a clock that the tests move."""

import io
import threading
from types import SimpleNamespace

import pytest

import bayeslin
from bayeslin.cli import output
from bayeslin.core.progress import Meter, duration, metered


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr("bayeslin.core.progress.time", clock)
    monkeypatch.setattr("bayeslin.cli.output.time", clock)
    return clock


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.written.set()


@pytest.mark.parametrize(
    ("total", "may_end_early", "says"),
    [
        (4000, False, "Sampling: 1,000 of 4,000 draws (25%), about 30 s left"),
        (4000, True, "Sampling: 1,000 of at most 4,000 draws, up to 30 s left"),
        (1000, False, "Sampling: 1,000 of 1,000 draws"),
        (500, False, "Sampling: 1,000 draws in 10 s"),
        (None, False, "Sampling: 1,000 draws in 10 s"),
    ],
)
def test_a_loop_says_what_it_knows(clock, total, may_end_early, says):
    said = []
    meter = Meter(said.append, "Sampling", total, "draws", may_end_early)
    meter.advance(400)
    clock.now = 10
    meter.advance(600)
    meter.advance(1)
    assert said == [says]


@pytest.mark.parametrize(
    ("errors", "ending"),
    [
        ([1.0, 1e-1, 1e-2], ", roughly 40 s left"),
        ([1.0, 1e-1, 1.0], ", roughly 2 min left"),
        ([1.0, 1.0, 2.0], ""),
        ([1e-5, 1e-7, 1.0], ""),
        ([1.0, 1e-1, float("nan")], ""),
    ],
)
def test_an_iteration_takes_its_time_left_from_the_fall_of_its_error(clock, errors, ending):
    said = []
    meter = Meter(said.append, "Climbing", None, "steps")
    for error in errors:
        clock.now += 10
        meter.converge(error, 1e-6)
        meter.advance()
    assert said[-1] == f"Climbing: 3 steps in 30 s{ending}"


@pytest.mark.parametrize(
    ("method", "options", "label"),
    [
        ("ep", {}, "Fitting ep. Matching moments"),
        ("vb", {}, "Fitting vb"),
        ("gaussian-vb", {}, "Fitting gaussian-vb"),
        ("mean-field", {}, "Fitting mean-field"),
        ("laplace", {"prior": "cauchy(0, 0.01)"}, "Fitting laplace. Searching for modes"),
        ("max-margin", {"cost": 1}, "Finding the margin"),
    ],
)
def test_iterative_methods_say_the_time_left(monkeypatch, method, options, label):
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    said = []
    data = bayeslin.dataset("pima")
    bayeslin.fit("type ~ glu + bmi + age", data, method=method, progress=said.append, seed=1, **options)
    assert any(line.startswith(label) and " left" in line for line in said)


def test_only_the_outer_loop_speaks_when_ep_runs_at_many_hyperparameters(monkeypatch):
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    said = []
    data = bayeslin.dataset("pima")
    bayeslin.fit("npreg ~ age", data, family="negative-binomial", method="ep", progress=said.append, seed=1)
    lines = [line for line in said if line.startswith("Fitting ep. Integrating")]
    assert all(" left" in line for line in lines if line.endswith("finding the peak"))
    # One count runs through all the stages, so the time left is that of the whole.
    assert [int(line.split(": ")[1].split()[0]) for line in lines] == list(range(1, len(lines) + 1))
    assert lines[0].endswith("finding the peak") and lines[-1].endswith("walking the grid")
    assert not any("Matching moments" in line for line in said)


def test_items_count_when_they_are_done(clock):
    said = []
    for _ in metered("ab", said.append, "Fitting", "models"):
        clock.now += 120
    assert said == ["Fitting: 1 of 2 models (50%), about 2 min left", "Fitting: 2 of 2 models"]


def test_durations_are_rounded():
    assert [duration(seconds) for seconds in (0.2, 89, 200, 9000)] == ["1 s", "89 s", "3 min", "2.5 h"]


def test_a_log_gets_few_lines_and_standard_output_none(clock, capsys):
    with output.progress() as show:
        for second in range(3600):
            show(f"{second}")
            clock.now += 1
    out, err = capsys.readouterr()
    seconds = [int(line) for line in err.splitlines()]
    assert out == ""
    assert seconds[0] in (5, 6)
    assert 60 < len(seconds) < 90


def test_a_silent_step_shows_its_age(clock, monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setattr(output, "_TICK_SECONDS", 0.001)
    with output.progress() as show:
        show("Compiling")
        clock.now = 12
        for _ in range(2):
            terminal.written.clear()
            assert terminal.written.wait(30)
    assert terminal.getvalue().endswith("\r\x1b[KCompiling … [12 s]\r\x1b[K")


def test_a_narrow_terminal_keeps_the_time_left(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("COLUMNS", "40")
    with output.progress() as show:
        show("Model 1 (0 of 3 finished): Sampling: 1,000 of 4,000 draws (25%), about 30 s left")
    line = terminal.getvalue().split("\r\x1b[K")[1]
    assert line == "Model 1 (0 of… (25%), about 30 s left …"
