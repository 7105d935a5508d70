"""The table of estimates, as text or in a file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from bayeslin.core.errors import InputError
from bayeslin.storage.files import check_file, write_files

if TYPE_CHECKING:
    from bayeslin.grading.estimates import Estimates


def check_table(file: str | os.PathLike[str]) -> Path:
    """Refuse a file that could not be written, before any long work."""
    from bayeslin.report.export import SUFFIXES

    if Path(file).suffix.lower() not in SUFFIXES:
        raise InputError(
            f"The table's format follows its file's suffix, and {file} has none that is known. "
            "End the name with .csv, .md (Markdown) or .tex (LaTeX)."
        )
    return check_file(file)


def estimates_table(estimates: "Estimates", caveats: list[str], to: str | os.PathLike[str]) -> str:
    """`to` is a format's name, or a file to write as well."""
    from bayeslin.report.export import FORMATS, SUFFIXES

    if to in FORMATS:
        return FORMATS[str(to)](estimates, caveats)
    if not Path(to).suffix:
        raise InputError(f"There is no format {str(to)!r}. Give {', '.join(FORMATS)}, or a file's name.")
    path = check_table(to)
    text = FORMATS[SUFFIXES[path.suffix.lower()]](estimates, caveats)
    write_files({path: text})
    return text
