"""From a path or standard input to bytes, and from bytes to text."""

import bz2
import gzip
import io
import itertools
import logging
import lzma
import re
import sys
import zlib
from pathlib import Path
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.spelling import nearest, quote

_UNMARKED = ["utf-8", "cp1252", "latin-1"]
"""For text with no byte-order mark, in order. Latin-1 has the five bytes that cp1252 leaves undefined."""
_OTHER_FORMATS = {
    b"%PDF": "a PDF document",
    b"SQLite format": "a database",
    b"\x89PNG": "a picture",
}
_COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ\0": lzma}
_SAVE_AS = "Save the table as CSV, xlsx or Parquet."
# Text is held as bytes, as a string and as columns at once.
_COPIES = 4
# The library logs a warning about an empty file, for which the reader has its own error.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def check_size(size: float, name: str) -> None:
    limits.check_memory(
        _COPIES * size, f"Reading {name}", "Keep only the columns used, or save it as Parquet."
    )


def read_bytes(path: str) -> bytes:
    """The content of a local file, or of standard input for "-". Compression is undone."""
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a table in, or give a file's name.")
        data = getattr(sys.stdin, "buffer", sys.stdin).read()
        return data.encode() if isinstance(data, str) else _unzipped(data, "standard input")
    if re.match(r"[a-zA-Z][\w+.-]+://", path):
        raise InputError(f"{quote(path, 200)} is a URL, and only local files are read. Download it first.")
    try:
        file = Path(path).expanduser()
        check_size(file.stat().st_size, path)
        return _unzipped(file.read_bytes(), path)
    except FileNotFoundError:
        raise InputError(f"There is no file {quote(path, 200)}. {_suggest_file(Path(path))}") from None
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "it is not a valid path"
        raise InputError(f"Cannot read {quote(path, 200)}: {cause}. Give a file that you can read.") from None


def decode(data: bytes, encoding: str | None, name: str) -> tuple[str, bool]:
    """The text with plain line ends, and whether its code page had to be guessed."""
    for start, kind in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise InputError(f"{name} is {kind}, which cannot be read. {_SAVE_AS}")
    if encoding:
        text, guessed = _decode_as(data, encoding, name), False
    else:
        from bs4 import UnicodeDammit

        found = UnicodeDammit(data, user_encodings=_UNMARKED)
        text, guessed = found.unicode_markup or "", found.original_encoding in _UNMARKED[1:]
        if guessed and (marked := found.detector.sniffed_encoding):
            raise InputError(f"{name} is marked as {marked}, but is not. Name its encoding with --encoding.")
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    odd = text.find("\0")
    if encoding and (half := re.search("[\ud800-\udfff]", text)):
        odd = half.start()
    if odd >= 0:
        line = text.count("\n", 0, odd) + 1
        raise InputError(
            f"Line {line} of {name} holds {quote(text[odd])}, so it is damaged, or not a text file, or in "
            f"an encoding that --encoding must name, such as utf-16-le. {_SAVE_AS}"
        )
    if re.match(r"\s*(<\?xml|<!doctype|<html|<table|\{\s*\"|\[\s*[\[{])", text[:200], re.IGNORECASE):
        raise InputError(f"{name} holds JSON, HTML or XML, not a table of rows. {_SAVE_AS}")
    return _with_line_feeds(text), guessed


def _with_line_feeds(text: str) -> str:
    if "\r" not in text:
        return text
    # Windows' line ends are by far the commonest, and need no pattern.
    plain = text.replace("\r\n", "\n")
    return re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in plain else plain


def _decode_as(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(
            f"{quote(encoding)} is not a text encoding. Give --encoding one such as utf-8, utf-16 or cp1252."
        ) from None
    except ValueError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} of {name} is not valid {encoding}. Name its encoding with --encoding."
        ) from None


def _unzipped(data: bytes, name: str) -> bytes:
    library = next((each for start, each in _COMPRESSIONS.items() if re.match(start, data)), None)
    if library is None:
        return data
    parts, size = [], 0
    try:
        with library.open(io.BytesIO(data)) as file:
            while part := file.read(1 << 24):
                check_size(size := size + len(part), name)
                parts.append(part)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError(f"{name} is a damaged compressed file. Copy or compress it again.") from None
    return b"".join(parts)


def _suggest_file(path: Path) -> str:
    try:
        close = nearest(path.name, (file.name for file in itertools.islice(path.parent.iterdir(), 2000)))
    except OSError:
        close = None
    return f"Did you mean {quote(path.parent / close, 200)}?" if close else "Check its name and folder."
