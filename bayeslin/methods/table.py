"""Every Bayesian method, cheapest first. A new one is one file and one line here."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, Literal

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable, Note
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.progress import reporting
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.target import Target
from bayeslin.methods.ep import ep
from bayeslin.methods.exact import exact
from bayeslin.methods.gaussian_vb import gaussian_vb, libraries_for, mean_field
from bayeslin.methods.groups import mixtures
from bayeslin.methods.groups.importance import importance as group_importance
from bayeslin.methods.groups.laplace import laplace as group_laplace
from bayeslin.methods.groups.nuts import nuts as group_nuts
from bayeslin.methods.groups.quadrature import quadrature
from bayeslin.methods.groups.stochastic import with_effects
from bayeslin.methods.importance.sampler import importance
from bayeslin.methods.laplace import laplace
from bayeslin.methods.nested_laplace import nested_laplace
from bayeslin.methods.nuts.sampler import nuts
from bayeslin.methods.skew import skew
from bayeslin.methods.stochastic import advi, pathfinder
from bayeslin.methods.vb import vb
from bayeslin.models.model import Model
from bayeslin.targets.groups.target import GroupedTarget, as_grouped

Runner = Callable[[Model, Settings], Fit]
GroupRunner = Callable[[Model, GroupedTarget, Settings], Fit]


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    run: Runner | str
    """Or why it declines a model with no group effects."""
    with_groups: GroupRunner | str = "it takes no group effects"
    """Or why it declines a model with them."""
    for_groups: bool = False
    """Whether it is graded unasked only where there are group effects."""
    for_own_parameters: bool = False
    """Whether it is then also graded where the likelihood has parameters other than a Gaussian's sigma."""
    over_partitions: bool = False
    """Whether it needs only sums over the rows, and so takes data larger than memory."""
    any_model: bool = False
    """Whether it needs only a density and its gradient, and so takes a user's PyMC model."""
    needs_pymc: bool = False
    """Such methods are slow, and run only on request."""
    libraries: tuple[str, ...] | Callable[[Target], tuple[str, ...]] = ()
    """Loaded before the clock starts, so that no method is charged for being the first to need one."""
    packages: tuple[str, ...] = ()
    """Those whose versions a result records if this method ran."""
    exact: bool = False
    """Whether it is the posterior itself, with no Monte Carlo error, and so needs no reference."""
    command: str = ""
    """The command that has it as its reference, if one does."""
    chains: bool = False
    """Whether it runs Markov chains."""
    baseline: bool = False
    """Whether it is what most people would have used, so that advice and figures always include it."""
    rests_on: Literal["mode", "independence", "bound"] | None = None
    """The simplification that may explain its errors."""
    optimum: str = ""
    """The method that finds exactly what this one's stochastic optimiser seeks."""

    @property
    def approximate(self) -> bool:
        """Whether it has an error that more computing would not remove."""
        return not (self.exact or self.command)

    @property
    def phrase(self) -> str:
        """Its title within a sentence."""
        return self.title if self.title.isupper() else self.title.lower()

    def fit(self, model: Model, settings: Settings) -> Fit:
        """Run as named, or raise NotApplicable or ComputationError with the reason."""
        if model.data_model is None and not self.any_model:
            raise NotApplicable("it works from a model's structure, which is known only for a formula")
        with quiet_libraries():
            for library in self.libraries(model.target) if callable(self.libraries) else self.libraries:
                import_module(library)
        target, started = model.target, time.perf_counter()
        try:
            with reporting(lambda line: settings.progress(f"Fitting {self.name}. {line}")):
                fit = self._run(model, settings)
        except (ArithmeticError, np.linalg.LinAlgError):
            raise ComputationError(
                f"{self.name} broke down: a matrix was singular to machine precision. "
                "Try --standardize, tighter priors, or fewer nearly collinear columns."
            ) from None
        fit = replace(fit, seconds=time.perf_counter() - started + (fit.seconds or 0))
        if not fit.converged:
            why = "; ".join(fit.doubts) or (
                f"it had not settled after {fit.iterations:,} iterations"
                if fit.iterations
                else "its integral over the hyperparameters had not settled"
            )
            message = f"{self.name} did not converge: {why}. Do not rely on its numbers."
            if "remedy" in fit.diagnostics:
                message += f" {fit.diagnostics['remedy']}"
            note = Note("not-converged", message)
            kind = "estimate" if fit.evidence_kind == "exact" else fit.evidence_kind
            fit = replace(fit, notes=(*fit.notes, note), evidence_kind=kind)
        elif (ess := fit.diagnostics.get("ess_min", np.inf)) < settings.ess:
            message = (
                f"{self.name} stopped at its limit on work with an ESS of {ess:,.0f}, not {settings.ess:,}."
            )
            fit = replace(fit, notes=(*fit.notes, Note("ess-not-reached", message)))
        sound = (
            target.proper
            and not fit.doubts
            and fit.log_evidence is not None
            and np.isfinite(fit.log_evidence)
        )
        return fit if sound else replace(fit, log_evidence=None, log_evidence_se=None)

    def _run(self, model: Model, settings: Settings) -> Fit:
        grouped = as_grouped(model.target)
        runner: Any = self.run if grouped is None else self.with_groups
        if isinstance(runner, str):
            raise NotApplicable(runner)
        # A method is charged for the work that it shares with others, whichever of them ran first.
        shared = model.target.shared
        earlier = shared.begin()
        fit = runner(model, settings) if grouped is None else runner(model, grouped, settings)
        return replace(fit, seconds=shared.seconds_of(earlier))


def _on_target(method: Callable[[GroupedTarget, Settings], Fit]) -> GroupRunner:
    return lambda model, target, settings: method(target, settings)


def _analytic(method: Callable[[Target], Fit]) -> Runner:
    return lambda model, settings: method(model.target)


def _iterative(method: Callable[[Target, Callable[[str], None]], Fit]) -> Runner:
    return lambda model, settings: method(model.target, settings.progress)


def _skewed(method: Callable[[Target], Fit]) -> Runner:
    return lambda model, settings: skew(model.target, method(model.target), settings)


_ONE_GAUSSIAN = (
    "it fits one Gaussian to all the parameters, which cannot follow the funnel between effects and their sd"
)
_NO_DENSITY = "it needs the population parameters' true density, which has the effects integrated out"
ARVIZ_LIBRARIES = ("arviz_base", "arviz_stats.base")
"""The first inspects the stack as it loads, which is slow from deep inside the second."""
_in_pymc = partial(Method, any_model=True, needs_pymc=True, libraries=("pymc",))
METHODS = {
    method.name: method
    for method in (
        Method(
            "exact", "Exact", _analytic(exact), _on_target(mixtures.exact), exact=True, over_partitions=True
        ),
        Method(
            "laplace",
            "Laplace",
            _analytic(laplace),
            _on_target(group_laplace),
            any_model=True,
            baseline=True,
            over_partitions=True,
            rests_on="mode",
        ),
        Method(
            "nested-laplace",
            "Nested Laplace",
            _analytic(nested_laplace),
            _on_target(mixtures.nested_laplace),
            for_groups=True,
            for_own_parameters=True,
            rests_on="mode",
        ),
        Method(
            "vb",
            "Variational Bayes",
            _iterative(vb),
            "its updates have a closed form only for the coefficients and one unknown noise",
            rests_on="bound",
        ),
        Method("ep", "Expectation propagation", _analytic(ep), _on_target(mixtures.ep)),
        Method(
            "quadrature",
            "Adaptive quadrature",
            "the model has no group effects to integrate out",
            _on_target(quadrature),
            for_groups=True,
        ),
        Method(
            "mean-field",
            "Mean-field Gaussian",
            _iterative(mean_field),
            _ONE_GAUSSIAN,
            libraries=libraries_for,
            rests_on="independence",
        ),
        Method(
            "gaussian-vb",
            "Full Gaussian VB",
            _iterative(gaussian_vb),
            _ONE_GAUSSIAN,
            libraries=libraries_for,
        ),
        Method("skew-laplace", "Skew-corrected Laplace", _skewed(laplace), _NO_DENSITY, any_model=True),
        Method("skew-ep", "Skew-corrected EP", _skewed(ep), _NO_DENSITY),
        Method(
            "importance",
            "Importance sampling",
            lambda m, s: importance(m.target, s),
            _on_target(group_importance),
            any_model=True,
            command="check",
        ),
        _in_pymc(
            "pathfinder",
            "Pathfinder",
            pathfinder,
            partial(with_effects, pathfinder),
            packages=("pymc-extras",),
        ),
        _in_pymc(
            "advi", "ADVI", advi, partial(with_effects, advi), rests_on="independence", optimum="mean-field"
        ),
        _in_pymc(
            "nuts",
            "NUTS",
            nuts,
            group_nuts,
            libraries=ARVIZ_LIBRARIES,
            packages=("pymc", "nutpie"),
            command="compare",
            chains=True,
        ),
    )
}
REFERENCES = {method.command: method for method in METHODS.values() if method.command}
"""By command: `compare` and `check`."""
