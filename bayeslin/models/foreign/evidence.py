"""Whether a PyMC model's density is normalised, so that its integral is the evidence.

PyMC needs a density only up to a constant, and often leaves one out. So the evidence is given only
when every distribution and every transform is known to keep it.
"""

from functools import cache
from typing import Any

import numpy as np

from bayeslin.models.foreign import graphs

_PRIORS = """
    AR AsymmetricLaplace Beta Cauchy Dirichlet EulerMaruyama ExGaussian Exponential GARCH11 Gamma Gumbel
    HalfCauchy HalfNormal HalfStudentT Interpolated InverseGamma KroneckerNormal Kumaraswamy Laplace
    LogNormal Logistic MatrixNormal Mixture Moyal MvNormal MvStudentT Normal Pareto RandomWalk Rice
    SkewNormal SkewStudentT StickBreakingWeights StudentT Triangular Truncated TruncatedNormal Uniform
    VonMises Wald Weibull ZeroSumNormal
"""
"""Normalised, if the distributions that they are made of are. CAR, ICAR and the LKJ pair are not."""
_LIKELIHOODS = """
    Bernoulli BetaBinomial Binomial Categorical Censored DiracDelta DirichletMultinomial DiscreteUniform
    DiscreteWeibull Geometric HyperGeometric Multinomial NegativeBinomial Poisson
"""
"""These put mass on single points. That serves for data, but an integral over a parameter misses it."""
_IMPROPER = {"FlatRV", "HalfFlatRV", "ICARRV"}
_ON_A_SURFACE = {"simplex", "zerosum"}
"""Transforms that drop a dimension. Without its own, such a distribution has no density."""


def evidence_obstacles(model: Any) -> list[str]:
    """Why the model has no known evidence, each a clause. Empty if it has one."""
    found = []
    for variable in model.basic_RVs:
        observed = variable in model.observed_RVs
        others = [each for each in model.basic_RVs if each is not variable]
        if unknown := _unknown_parts([variable], others, observed):
            found.append(_unnormalised(variable, unknown[0]))
        elif not observed and not _keeps_mass(variable, model.rvs_to_transforms[variable]):
            found.append(_transformed(variable, model.rvs_to_transforms[variable]))
    found += [f"the potential {each.name} need not be a normalised density" for each in model.potentials]
    return found


@cache
def _normalised(observed: bool) -> set[type]:
    """Exact types, as a subclass may have a density of its own."""
    import pymc as pm
    from pymc.distributions.distribution import PartialObservedRV
    from pymc.distributions.mixture import _HurdleRV

    types = {getattr(pm, name).rv_type for name in _PRIORS.split()} | {PartialObservedRV}
    if observed:
        types |= {getattr(pm, name).rv_type for name in _LIKELIHOODS.split()} | {_HurdleRV}
    return types


def _unknown_parts(outputs: list[Any], others: list[Any], observed: bool) -> list[Any]:
    """Of the distributions that the outputs are made of, those that are not known to be normalised."""
    unknown = []
    for part in graphs.upstream(outputs, others):
        # A rearrangement is passed over, as its source is either met later or one of the others.
        if part in others or graphs.source(part) is not part or not graphs.is_random(part):
            continue
        op = graphs.operation(part)
        for each in (op, getattr(op, "base_rv_op", op)):
            if observed and _is_derived(each):
                unknown += _unknown_parts(each.inner_outputs, [], observed)
            elif type(each) not in _normalised(observed):
                unknown.append(each)
    return unknown


def _is_derived(op: Any) -> bool:
    """Whether it is a CustomDist whose density PyMC works out from other distributions."""
    from pymc.distributions.custom import CustomSymbolicDistRV
    from pymc.logprob.abstract import _logprob

    return isinstance(op, CustomSymbolicDistRV) and type(op) not in _logprob.registry


def _keeps_mass(variable: Any, transform: Any) -> bool:
    """Whether the transform maps the real numbers, one to one, onto the whole of the support."""
    usual = _usual_transform(variable)
    if transform is None:
        return usual is None or usual.name not in _ON_A_SURFACE
    if usual is None or usual.name == "circular" or not type(transform).__module__.startswith("pymc."):
        return False
    if usual.name == "log":
        return transform.name in ("log", "log_exp_m1")
    if transform.name == usual.name == "interval":
        return _same_bounds(variable, transform, usual)
    return bool(transform.name == usual.name)


def _usual_transform(variable: Any) -> Any:
    from pymc.distributions.transforms import _default_transform

    return _default_transform(graphs.operation(variable), graphs.source(variable))


def _same_bounds(variable: Any, transform: Any, usual: Any) -> bool:
    if hasattr(transform, "args_fn"):
        return getattr(transform.args_fn, "__code__", None) is usual.args_fn.__code__
    # pymc.dims holds the bounds as constants. The usual function takes a generator and a size first.
    bounds = usual.args_fn(None, None, *map(graphs.tensor, graphs.parameters(variable)))
    for given, bound, endless in zip(
        (transform.lower, transform.upper), bounds, (-np.inf, np.inf), strict=True
    ):
        if bound is not None and any(map(graphs.is_random, graphs.upstream([bound]))):
            return False
        expected = endless if bound is None else graphs.evaluated([bound])[0]
        if not np.array_equal(np.squeeze(given.data), np.squeeze(expected)):
            return False
    return True


def _unnormalised(variable: Any, op: Any) -> str:
    name = graphs.distribution_name(op)
    if type(op).__name__ in _IMPROPER:
        return f"{variable.name} has an improper distribution ({name})"
    if type(op).__name__ == "MinibatchRandomVariable":
        return f"the density of {variable.name} is rescaled by total_size"
    return f"the density of {variable.name} ({name}) is not known to be normalised"


def _transformed(variable: Any, transform: Any) -> str:
    if transform is None:
        return f"{variable.name} lacks the transform that its distribution needs"
    steps = " and ".join(str(step.name) for step in getattr(transform, "transform_list", [transform]))
    return f"PyMC does not renormalise the prior of {variable.name} after its transform ({steps})"
