"""What `compare` and `check` return."""

import html
import json
import os
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import InputError, choose
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.grades import ERRORS
from bayeslin.storage.files import Content, check_folder, write_files
from bayeslin.storage.trees import entry_tree, warning_of, write_posteriors

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """The grades of one comparison. Printed, it is the terminal's table; in a notebook, the report."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    @property
    def recommended(self) -> str:
        return self._comparison.recommended

    def summary(self) -> "pd.DataFrame":
        """One row for each method: its verdict, errors, evidence and time."""
        import pandas as pd

        columns = ["verdict", "borderline", *ERRORS, "log_evidence", "seconds"]
        return pd.DataFrame.from_dict(self.to_dict()["methods"], orient="index", columns=columns).rename_axis(
            "method"
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._comparison.to_dict()

    def datatree(self, method: str | None = None) -> Any:
        """One method's draws as an ArviZ DataTree; by default, the reference's.

        The posterior's attributes say how far to trust them. An untrusted reference, or a method that
        did not converge, also gives a warning.
        """
        comparison = self._comparison
        entry = self._entry(method or comparison.reference.name, "are no draws")
        if warning := warning_of(entry, comparison):
            warnings.warn(warning, stacklevel=2)
        return entry_tree(entry, comparison)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, result.json and, after NUTS, posteriors.nc. Returns the report's path."""
        folder, comparison = check_folder(folder), self._comparison
        contents: dict[Path, Content] = {
            folder / "report.html": self._page(),
            folder / "result.json": json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n",
        }
        if comparison.reference.traits.chains:
            contents[folder / "posteriors.nc"] = partial(write_posteriors, comparison)
        write_files(contents)
        return folder / "report.html"

    def _entry(self, method: str, missing: str) -> Entry:
        comparison = self._comparison
        if isinstance(method, str) and method in comparison.declined:
            raise InputError(f"There {missing} from {method}, which declined: {comparison.declined[method]}.")
        entries: dict[str, Entry] = {comparison.reference.name: comparison.reference, **comparison.methods}
        return choose(entries, method, "method in this result")

    def _page(self) -> str:
        with explained_caches():
            from bayeslin.grading.analysis import analyse
            from bayeslin.report.comparison_page import comparison_page

        return comparison_page(analyse(self._comparison))

    def __repr__(self) -> str:
        from bayeslin.report.terminal import comparison_text

        return comparison_text(self._comparison)

    def _repr_html_(self) -> str:
        return framed(self._page())


def framed(page: str) -> str:
    """For a notebook: a frame keeps the page's styles apart from the notebook's own."""
    style = "width: 100%; height: 48rem; border: 1px solid #ccc"
    return f'<iframe title="bayeslin report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
