"""Libraries that cannot write their caches stop with errors that give no remedy. These do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from bayeslin.core.errors import BayeslinError

_PYTENSOR = "PyTensor, which compiles PyMC's models,", "PYTENSOR_FLAGS=base_compiledir=FOLDER"
_CACHES = {
    "compiledir": _PYTENSOR,
    ".pytensor": _PYTENSOR,
    "cannot cache function": ("numba", "NUMBA_CACHE_DIR=FOLDER"),
    "Matplotlib requires access to a writable": ("Matplotlib", "MPLCONFIGDIR=FOLDER"),
}
"""Words in a library's error, with the library and the setting that moves its cache."""
_DENIED = (None, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR)


def cache_error(error: BaseException) -> BayeslinError | None:
    """The cause and the remedy, if the error is that a cache cannot be written."""
    if isinstance(error, BayeslinError) or not isinstance(error, OSError | ValueError | RuntimeError):
        return None
    if getattr(error, "errno", None) not in _DENIED:
        return None
    cause = str(error).partition("\n")[0].rstrip(".")
    for words, (library, setting) in _CACHES.items():
        if words in cause:
            return BayeslinError(
                f"{library} cannot write its cache ({cause}). "
                f"Set the environment variable {setting}, with a folder that you can write to."
            )
    return None


@contextmanager
def explained_caches() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explained := cache_error(error):
            raise explained from None
        raise
