"""A comparison's page. If there is a second process, that draws the sections that need ArviZ's plots."""

import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from bayeslin.core.second_process import LENT, Progress
from bayeslin.grading.analysis import Analysis, analyse
from bayeslin.grading.comparison import Comparison
from bayeslin.report.comparison_page import (
    SECTIONS,
    WITH_ARVIZ,
    Drawn,
    assemble,
    comparison_page,
    draw_sections,
)

_MOST_SENT_CELLS = 5_000_000
"""More draws and data than this are not worth the time and the memory of copying."""


def begin_page(comparison: Comparison) -> Callable[[], str]:
    """A function that gives the page, which is the same either way."""
    analysis = analyse(comparison)
    second = LENT.get()
    cells = sum(entry.draws.size for entry in (comparison.reference, *comparison.methods.values()))
    if model := comparison.model.data_model:
        cells += model.design.matrix.size
    if second is None or cells > _MOST_SENT_CELLS:
        return lambda: comparison_page(analysis)
    second.begin(_draw, _numbers_of(analysis))

    def finish() -> str:
        own = draw_sections(analysis, [make for make in SECTIONS if make not in WITH_ARVIZ])
        return assemble(analysis, own | second.answer())

    return finish


def _numbers_of(analysis: Analysis) -> bytes:
    """Pickled without the model and the posteriors, which a page does not use."""
    comparison = analysis.comparison
    fits = [entry.fit for entry in (comparison.reference, *comparison.methods.values()) if entry.fit]
    left_out = {id(comparison.model), *(id(fit.posterior) for fit in fits)}

    class Writer(pickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return "left out" if id(item) in left_out else None

    content = io.BytesIO()
    Writer(content, pickle.HIGHEST_PROTOCOL).dump(analysis)
    return content.getvalue()


class _Reader(pickle.Unpickler):
    def persistent_load(self, label: str) -> None:
        return None


def _draw(progress: Progress, numbers: bytes) -> Iterator[Drawn]:
    yield draw_sections(_Reader(io.BytesIO(numbers)).load(), WITH_ARVIZ)
