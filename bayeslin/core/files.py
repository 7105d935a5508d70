"""Writing results whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from bayeslin.core.errors import InputError

Content = str | bytes | Callable[[Path], object]


def check_folder(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that could not be written to, before any long work. Creates nothing."""
    path = Path(folder)
    try:
        existing = next(place for place in (path, *path.absolute().parents) if place.exists())
        with tempfile.TemporaryFile(dir=existing):
            return path
    except OSError as error:
        raise _unwritable(path, error) from None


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
        raise _unwritable(path, error) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> InputError:
    cause = error.strerror or str(error)
    return InputError(f"Cannot write to {path}: {cause}. Choose a place that you can write to.")
