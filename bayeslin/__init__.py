"""Fast Bayesian approximations of linear and logistic models, graded against MCMC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bayeslin.api.choose import choose
    from bayeslin.api.comparing import check, compare
    from bayeslin.api.embedded import dataset
    from bayeslin.api.fitting import fit, load
    from bayeslin.core.errors import BayeslinError, ComputationError, InputError
    from bayeslin.methods.laplace import laplace_approximation
    from bayeslin.posteriors.linear_gaussian import LinearGaussian

# Names load on first use, so that importing bayeslin, and `bayeslin --help`, cost nothing.
_HOMES = {
    "compare": "api.comparing",
    "check": "api.comparing",
    "choose": "api.choose",
    "fit": "api.fitting",
    "load": "api.fitting",
    "dataset": "api.embedded",
    "LinearGaussian": "posteriors.linear_gaussian",
    "laplace_approximation": "methods.laplace",
    "BayeslinError": "core.errors",
    "InputError": "core.errors",
    "ComputationError": "core.errors",
}
__all__ = [
    "BayeslinError",
    "ComputationError",
    "InputError",
    "LinearGaussian",
    "check",
    "choose",
    "compare",
    "dataset",
    "fit",
    "laplace_approximation",
    "load",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayeslin' has no attribute {name!r}")
    return getattr(import_module(f"bayeslin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
