"""Make the virtual environment if it is missing or stale: `prepare.py VENV [EXTRA]`.

It runs on a bare Python, so it uses only the standard library.
"""

import compileall
import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "scripts" / "constraints.txt"


def prepare(venv: Path, extra: str) -> None:
    python, stamp = venv / "bin" / "python", venv / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in (ROOT / "pyproject.toml", CONSTRAINTS)))
    wanted.update(f"{ROOT} {venv}".encode())
    stamps = [stamp, venv / "installed-dev"]
    if python.exists() and any(each.exists() and each.read_text() == wanted.hexdigest() for each in stamps):
        return
    print(f"Installing bayeslin into {venv}. This takes a minute or two, once.", flush=True)
    if (
        not python.exists()
        or subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode
    ):
        if venv.exists() and any(venv.iterdir()) and not (venv / "pyvenv.cfg").exists():
            fail(f"{venv} exists and is not a virtual environment. Move it, or set BAYESLIN_VENV.")
        if subprocess.run([sys.executable, "-m", "venv", "--clear", venv]).returncode:
            fail("Could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    install = [
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-c",
        CONSTRAINTS.name,
        "--editable",
        project,
    ]
    if subprocess.run([python, "-m", "pip", *install], cwd=CONSTRAINTS.parent).returncode:
        fail("pip could not install bayeslin; its message is above. Check that it can reach a package index.")
    # Without bytecode every start is slower, and the environment may forbid Python to write it.
    compileall.compile_dir(ROOT / "bayeslin", quiet=2)
    stamp.write_text(wanted.hexdigest())


def fail(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        fail("bayeslin needs Python 3.11 or newer. Install one, and set PYTHON to its path.")
    # Two runs at once take turns.
    fcntl.flock(os.open(__file__, os.O_RDONLY), fcntl.LOCK_EX)
    prepare(Path(sys.argv[1]).absolute(), "".join(sys.argv[2:3]))
