"""Maximum likelihood for the families of several classes, under the names that their posteriors have."""

from dataclasses import replace

import numpy as np

from bayeslin.classical.checks import require_full_rank
from bayeslin.classical.classes import require_every_class
from bayeslin.classical.joint.estimator import reported
from bayeslin.classical.lda import gaussian_classes
from bayeslin.classical.records import Estimate
from bayeslin.classical.rules import PlugInRule
from bayeslin.classical.separation import require_class_overlap
from bayeslin.core.errors import ComputationError
from bayeslin.models.generative import GenerativeClassifier
from bayeslin.models.softmax import SoftmaxRegression
from bayeslin.numerics.newton import maximise
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import LOG_TWO_PI, Gaussian


def softmax_estimate(model: SoftmaxRegression, method: str) -> Estimate:
    """Each column's weights sum to zero over the classes. The priors are not used."""
    design = model.design
    require_every_class(design, method)
    require_full_rank(design, method, "use --method auto")
    require_class_overlap(design, method)
    target = replace(model.target, precision=np.zeros(model.target.dimension))
    peak = maximise(target.expand, np.zeros(target.dimension))
    if not peak.converged or peak.root is None:
        raise ComputationError(
            f"{method} did not converge: the classes are nearly separated, or a row is extreme. "
            "Use --method auto."
        )
    estimate, se = reported(target.parameters, peak.point, peak.root.apply(np.eye(target.dimension)).T)
    details = {
        "log_likelihood": float(peak.value),
        "aic": float(2 * (target.dimension - peak.value)),
        "iterations": peak.iterations,
    }
    posteriors = Draws.unweighted(peak.point[None]), Gaussian(peak.point, peak.root)
    return Estimate(target.parameters.names, estimate, se, details, PlugInRule(*map(model.rule, posteriors)))


def generative_estimate(model: GenerativeClassifier, method: str) -> Estimate:
    """The shares, means and covariance of `lda`. The likelihood is of the classes and inputs together."""
    rule, sizes = gaussian_classes(model.design, method)
    total = sizes.sum()
    covariance = rule.covariance_triangle.T @ rule.covariance_triangle
    variances = np.diag(covariance)
    upper = np.triu_indices(len(variances))
    estimate = np.concatenate([rule.priors, rule.means.ravel(), covariance[upper]])
    sampling_variances = [
        rule.priors * (1 - rule.priors) / total,
        np.outer(1 / sizes, variances).ravel(),
        (np.outer(variances, variances) + covariance**2)[upper] / total,
    ]
    log_volume = np.log(rule.covariance_triangle.diagonal()).sum() + len(variances) * (1 + LOG_TWO_PI) / 2
    log_likelihood = float(sizes @ np.log(rule.priors) - total * log_volume)
    # The shares sum to one, so one of them is not free.
    details = {"log_likelihood": log_likelihood, "aic": 2 * (len(estimate) - 1 - log_likelihood)}
    se = np.sqrt(np.concatenate(sampling_variances))
    return Estimate(model.target.parameters.names, estimate, se, details, rule)
