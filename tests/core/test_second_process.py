"""The second process gives answers and errors, and never outlives the first."""

import os
import signal
import subprocess
import sys
import time

import pytest

from bayeslin.core.errors import ComputationError, InputError
from bayeslin.core.second_process import LENT, SecondProcess, in_either_process


def doubling(progress, text):
    print("A library's chatter", flush=True)
    progress("Doubling")
    yield 2 * text


def failing(progress, error, late):
    if late:
        yield "an answer"
    raise error


def dying(progress):
    os.kill(os.getpid(), signal.SIGKILL)


def compiling(progress):
    yield os.getpid(), subprocess.Popen(["sleep", "600"]).pid
    time.sleep(600)


def answer_of(task, *arguments, heard=None):
    heard = [] if heard is None else heard
    with SecondProcess("os") as second, second.lent(heard.append, lambda: heard.append("meanwhile")):
        LENT.get().begin(task, *arguments)
        heard.append(second.answer())
    return heard


def assert_ended(pids):
    deadline = time.monotonic() + 60
    for pid in pids:
        while subprocess.getoutput(f"ps -o stat= -p {pid}").strip()[:1] not in ("", "Z"):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_large_answer_comes_after_the_first_process_has_done_its_own_work():
    assert answer_of(doubling, "x" * 10**6) == ["meanwhile", "Doubling", "x" * 2 * 10**6]
    assert LENT.get() is None


def test_an_error_after_the_answer_is_raised_on_leaving():
    heard = []
    with pytest.raises(InputError, match="At fault"):
        answer_of(failing, InputError("At fault"), True, heard=heard)
    assert heard[-1] == "an answer"


def test_a_later_task_gives_no_answer_once_an_earlier_one_has_failed():
    with SecondProcess("os") as second:
        second.begin(doubling, "a")
        second.begin(failing, InputError("At fault"), True)
        second.begin(doubling, "b")
        assert [second.answer(), second.answer()] == ["aa", "an answer"]
        with pytest.raises(InputError, match="At fault"):
            second.answer()


def test_an_unforeseen_error_keeps_its_name_and_its_traceback():
    with pytest.raises(RuntimeError, match="KeyError: 'w'") as caught:
        answer_of(failing, KeyError("w"), False)
    assert "in failing" in caught.value.__notes__[0]


def test_a_call_goes_to_the_second_process_only_while_that_is_lent():
    with SecondProcess("os") as second:
        with second.lent():
            assert in_either_process(os.getppid) == os.getpid()
        assert in_either_process(os.getpid) == os.getpid()


def test_a_killed_process_is_reported():
    with pytest.raises(ComputationError, match=r"stopped by signal 9.*out of memory"):
        answer_of(dying)


def test_an_interrupt_ends_it_and_what_it_started():
    with pytest.raises(KeyboardInterrupt), SecondProcess("os") as second, second.lent(print, list):
        second.begin(compiling)
        pids = second.answer()
        raise KeyboardInterrupt
    assert_ended(pids)


def test_it_ends_when_the_first_process_is_killed():
    code = f"""from {__name__} import *
second = SecondProcess("os")
second.begin(compiling)
print(*second.answer(), flush=True)
dying(print)"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pids = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert len(pids.stdout.split()) == 2
    assert_ended(pids.stdout.split())
