"""Writing results whole or not at all, and saying why the system refused."""

import errno
import os
import secrets
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from bayeslin.core.errors import InputError

Content = str | bytes | Callable[[Path], object]

_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some of your quota, or write to another disk.",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or write to another disk.",
    errno.EMFILE: "Raise the limit on open files (ulimit -n), or use fewer --jobs.",
    errno.ENFILE: "Close other programs, or use fewer --jobs.",
    errno.ENOMEM: "Use fewer rows, columns or --jobs, or a smaller --ess.",
    errno.EAGAIN: "Raise the limit on processes (ulimit -u), or use fewer --jobs.",
    errno.ENAMETOOLONG: "Use a shorter name.",
}


def check_folder(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that could not be written to, before any long work. Creates nothing."""
    path = Path(folder)
    try:
        existing = next(place for place in (path, *path.absolute().parents) if place.exists())
        with tempfile.TemporaryFile(dir=existing):
            return path
    except OSError as error:
        raise unwritable(path, error) from None


def check_file(file: str | os.PathLike[str]) -> Path:
    """Refuse a file that could not be written, before any long work."""
    path = Path(file)
    check_folder(path.parent)
    if path.is_dir():
        raise InputError(f"Cannot write to {path}: it is a folder. Give a file's name.")
    return path


def write_files(contents: Mapping[Path, Content]) -> None:
    """Write every file beside its place, and move them in only once all are complete.

    A content is text, bytes, or a function that writes to the path that it is given.
    """
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            check_file(path).parent.mkdir(parents=True, exist_ok=True)
            draft = drafts[path] = path.with_name(f".{secrets.token_hex(6)}.part")
            if callable(content):
                content(draft)
            else:
                draft.write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def unwritable(place: Path | str, error: OSError) -> InputError:
    remedy = _REMEDIES.get(error.errno, "Choose a place that you can write to.")
    return InputError(f"Cannot write to {place}: {_cause(error)}. {remedy}")


def system_failure(error: OSError) -> str:
    """The cause and a remedy, for what the system refused anywhere else, as in a library's own files."""
    if isinstance(error, ConnectionError | TimeoutError):
        return (
            f"The connection to another process was lost: {_cause(error)}. "
            "Check that any workers are running and have enough memory, and run it again."
        )
    if error.filename is None:
        what = "The system refused an operation"
        remedy = "Check the disk and the system's limits, and run it again."
    else:
        what = f"Cannot use {error.filename}"
        remedy = "Check the path and its permissions."
    remedy = _REMEDIES.get(error.errno, remedy)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES):
        remedy += " TMPDIR moves temporary files; NUMBA_CACHE_DIR and PYTENSOR_FLAGS move compiled code."
    return f"{what}: {_cause(error)}. {remedy}"


def _cause(error: OSError) -> str:
    """The system's own words, since some libraries put a whole trace in the message."""
    return os.strerror(error.errno) if error.errno in errno.errorcode and error.errno else str(error)
