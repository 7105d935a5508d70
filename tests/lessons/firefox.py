"""A page opened in headless Firefox, offline, and driven through Marionette, which Firefox has built in."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

HOME, END, RIGHT = "\ue011", "\ue010", "\ue014"
"""WebDriver's codes for keys."""


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.ask("WebDriver:NewSession")

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def evaluate(self, expression):
        return self.ask("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def press(self, selector, keys):
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.ask("WebDriver:PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def open_in_firefox(page, profile):
    """`page` is the Path of a file, and `profile` an empty folder."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("there is no firefox on PATH")
    # Port 0 is any that is free. Firefox writes down which it took.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')
    port = profile / "MarionetteActivePort"
    command = [program, "--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120) as connection:
                browser = Firefox(connection.makefile("rwb"))
                browser.ask("WebDriver:Navigate", url=page.as_uri())
                yield browser
        finally:
            process.terminate()
