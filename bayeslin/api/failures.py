"""Any error as a message for the user."""

from bayeslin.core.caches import cache_error
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.storage.files import system_failure


def explain(error: Exception, if_unforeseen: str) -> tuple[str, int]:
    """The cause with a remedy, and the exit status. `if_unforeseen` is the remedy for a bug."""
    error = cache_error(error) or error
    if isinstance(error, BayeslinError):
        return str(error), 2 if isinstance(error, InputError) else 3
    if isinstance(error, MemoryError):
        return "the machine ran out of memory. Use fewer rows or columns, or a smaller --ess.", 3
    if isinstance(error, OSError):
        return system_failure(error), 3
    return f"bayeslin failed unexpectedly ({type(error).__name__}: {error}). {if_unforeseen}", 3
