"""Keeping other libraries' chatter out of the user's terminal."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bayeslin.core.caches import explained_caches


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """PyMC and ArviZ warn and log of things that bayeslin diagnoses and reports for itself."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), explained_caches():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
