"""What `compare` and `check` return."""

import json
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslin.api.bayesian import as_fitted
from bayeslin.api.fitted import MOST_DRAWS, Fitted
from bayeslin.api.notebooks import framed
from bayeslin.api.tables import estimates_table
from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.grades import ERRORS
from bayeslin.models.readable import readable_pymc
from bayeslin.models.request import whole
from bayeslin.posteriors.draws import Draws
from bayeslin.storage.files import Content, check_folder, write_files
from bayeslin.storage.inference_data import Groups, all_groups, posterior_of_values
from bayeslin.storage.trees import entry_tree, marks_of, posteriors_file, warning_of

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
        if self._comparison.effect_names:
            columns.insert(2, "group_verdict")
        return pd.DataFrame.from_dict(self.to_dict()["methods"], orient="index", columns=columns).rename_axis(
            "method"
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._comparison.to_dict()

    @np.errstate(all="ignore")
    def fit(self, method: str | None = None) -> Fitted:
        """A graded method, or the reference, as a fit that predicts and saves. Nothing is fitted again.

        By default it is the recommended method. One that is not good has the warning `not-good`.
        """
        comparison = self._comparison
        entry = self._entry(_recommended(comparison) if method is None else method, "is no fit")
        if entry.fit is None:
            raise InputError(
                f"{entry.name} is another tool's draws, which bayeslin grades but cannot predict from. "
                "Name one of its own methods."
            )
        standing, good = _standing(comparison.methods.get(entry.name), comparison)
        found = entry.fit
        reference = comparison.reference
        if comparison.trusted and entry is not reference and reference.fit:
            # The grade is only as good as the reference, so its warnings go with the fit.
            found = replace(found, notes=(*found.notes, *reference.fit.notes))
        found = replace(found, notes=(*found.notes, *comparison.notes_of(entry)))
        if not good:
            message = (
                f"{entry.name} is not known to be good: it {standing}. {_better(comparison, entry.name)}"
            )
            found = replace(found, notes=(*found.notes, Note("not-good", message)))
        how = "recommended" if method is None else "named"
        because = f"It was {how}, and {standing}."
        more = comparison.asked_of(entry)
        return as_fitted(
            entry.name, found, entry.summary, comparison.model, comparison.seed, because, more=more
        )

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

    def to_arviz(self, method: str | None = None, *, draws: int | None = None) -> Any:
        """One method's posterior, by default the reference's, as the installed ArviZ takes it.

        That is InferenceData before version 1, and a DataTree since. It has the log likelihood and log
        prior, the observed data and predictive draws; a warning says if any is left out. By default there
        are 4,000 draws, or all of NUTS's, and fewer if the observations are many.
        """
        comparison = self._comparison
        model = comparison.model
        entry = self._entry(method or comparison.reference.name, "are no draws")
        size = None if draws is None else whole(draws, "draws", 1, MOST_DRAWS)
        if fit := entry.fit or _as_fit(entry, comparison):
            groups = all_groups(model, fit, size, Settings(comparison.seed).rng("draws"))
        else:
            why = (
                f"There is only the posterior: {entry.name}'s draws cannot be put in the model's coordinates."
            )
            groups = Groups({"posterior": posterior_of_values(model, entry.draws)}, [why])
        for message in filter(None, [warning_of(entry, comparison), *groups.cautions]):
            warnings.warn(message, stacklevel=2)
        return groups.for_arviz(marks_of(entry, comparison))

    def to_pymc(self) -> Any:
        """The PyMC model. For a formula, each parameter is a deterministic of its own name."""
        return readable_pymc(self._comparison.model)

    def table(self, to: str | os.PathLike[str] = "markdown") -> str:
        """The estimates as "csv", "markdown" or "latex". Given a .csv, .md or .tex file, it writes that.

        They are the reference's or, if that is not trusted, exact's. For another's, use `fit(name).table()`.
        """
        from bayeslin.grading.estimates import comparison_estimates
        from bayeslin.report.alerts import doubts_of_estimates

        estimates = comparison_estimates(self._comparison)
        if estimates is None:
            raise InputError(
                f"There is no table of estimates, as the reference is not trusted "
                f"({'; '.join(self._comparison.doubts)}). See the result's warnings for what to try."
            )
        caveats = doubts_of_estimates(self._comparison.notes)
        for message in caveats:
            warnings.warn(message, stacklevel=2)
        return estimates_table(estimates, caveats, to)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, result.json and, after NUTS, posteriors.nc. Returns the report's path."""
        folder = check_folder(folder)
        write_files(self._files(folder))
        return folder / "report.html"

    def _files(self, folder: Path) -> dict[Path, Content]:
        comparison = self._comparison
        page = self._begin_page()
        contents: dict[Path, Content] = {
            folder / "result.json": json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n",
        }
        if comparison.reference.traits.chains:
            contents[folder / "posteriors.nc"] = posteriors_file(comparison)
        return {folder / "report.html": page()} | contents

    def _entry(self, method: str, missing: str) -> Entry:
        comparison = self._comparison
        if isinstance(method, str) and method in comparison.declined:
            raise InputError(f"There {missing} from {method}, which declined: {comparison.declined[method]}.")
        entries: dict[str, Entry] = {comparison.reference.name: comparison.reference, **comparison.methods}
        return choose(entries, method, "method in this result")

    def _page(self) -> str:
        return self._begin_page()()

    def _begin_page(self) -> Callable[[], str]:
        with explained_caches():
            from bayeslin.api.paging import begin_page

        return begin_page(self._comparison)

    def __repr__(self) -> str:
        from bayeslin.grading.estimates import comparison_estimates
        from bayeslin.report.terminal import comparison_text

        return comparison_text(self._comparison, comparison_estimates(self._comparison))

    def _repr_html_(self) -> str:
        return framed(self._page())


def _as_fit(entry: Entry, comparison: Comparison) -> Fit | None:
    """Another tool's draws, if they are of all the unknowns and can be taken back to θ."""
    points = None if comparison.effect_names else comparison.model.target.parameters.unconstrain(entry.flat)
    return None if points is None else Fit(Draws.unweighted(points, len(entry.draws)))


def _recommended(comparison: Comparison) -> str:
    graded = comparison.methods.get(comparison.recommended)
    if graded is not None and not graded.converged:
        why = f"{graded.name} did not converge"
    elif graded is None and not comparison.trusted:
        why = f"the reference is not trusted ({'; '.join(comparison.doubts)})"
    else:
        return comparison.recommended
    raise InputError(
        f"No method can be recommended, as {why}. See the result's warnings for what to try, or name a "
        "method for a fit that is not known to be good."
    )


def _standing(graded: Graded | None, comparison: Comparison) -> tuple[str, bool]:
    """What is known of a method, or of the reference, as a clause that follows "it"; and if that is good."""
    if graded is None and comparison.trusted:
        return "is a reference that passed its own checks", True
    if graded is None:
        return f"is a reference that is not trusted ({'; '.join(comparison.doubts)})", False
    if not graded.converged:
        return "did not converge", False
    if not comparison.trusted and graded.traits.exact:
        return "is the posterior itself", True
    if not comparison.trusted:
        return "has no grade, as the reference is not trusted", False
    clause = f"was graded {graded.grade.verdict} against {comparison.reference_name}"
    if graded.group_grade is not None:
        clause += f", and {graded.group_grade.verdict} for the group effects"
    if graded.joint and graded.jointly_wrong:
        return (
            f"{clause}, but its sd of a combination of the coefficients is {graded.joint.error:.0%} off",
            False,
        )
    if graded.group_grade is None:
        return clause, graded.grade.verdict == "good"
    return clause, graded.good_for_both


def _better(comparison: Comparison, name: str) -> str:
    if not comparison.trusted:
        return "See the result's warnings for what to try."
    other = comparison.recommended_for_both if comparison.effect_names else comparison.recommended
    return f"Use {comparison.reference.name if other in (None, name) else other} instead."
