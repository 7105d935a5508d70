"""Point estimators. A new one is one file and one line in `ESTIMATORS`."""

from typing import get_args

from bayeslin.classical.discriminant import discriminant
from bayeslin.classical.irls import IRLS_FAMILIES, irls
from bayeslin.classical.lasso.estimator import lasso
from bayeslin.classical.lda import lda
from bayeslin.classical.least_squares import generalised_least_squares, least_squares
from bayeslin.classical.likelihood import ml, reml
from bayeslin.classical.margin.estimator import max_margin
from bayeslin.classical.records import Estimate, Estimator, Options, Responses
from bayeslin.classical.ridge import ridge
from bayeslin.inputs.design import ResponseKind
from bayeslin.models import FAMILIES

__all__ = ["ESTIMATORS", "Estimate", "Estimator", "Options"]

_NUMERIC: Responses = ("numeric",), ("gaussian",)
_GENERALISED: Responses = ("binary", "count"), IRLS_FAMILIES
_ANY: Responses = get_args(ResponseKind), tuple(FAMILIES)
_BINARY: Responses = ("binary",), ("logistic",)
_CLASSES: Responses = ("classes", "binary"), ("logistic", "softmax")
_GENERATIVE: Responses = ("classes", "binary"), ("generative", "logistic", "softmax")
_NOISE = ("noise_sd", "noise_cov")
_SHRINKAGE = ("penalty", "bound", "penalize_intercept")
_MARGIN = ("kernel", "degree", "gamma", "cost")

ESTIMATORS: dict[str, Estimator] = {
    estimator.name: estimator
    for estimator in (
        Estimator("least-squares", "Least squares", least_squares, *_NUMERIC, ("noise_sd",)),
        Estimator("gls", "Generalised least squares", generalised_least_squares, *_NUMERIC, _NOISE),
        Estimator("ridge", "Ridge regression", ridge, *_NUMERIC, _SHRINKAGE, full_rank=False),
        Estimator("lasso", "Lasso", lasso, *_NUMERIC, _SHRINKAGE, full_rank=False),
        Estimator("irls", "Maximum likelihood", irls, *_GENERALISED),
        Estimator("ml", "Maximum likelihood", ml, *_ANY, ("noise_sd", "nodes"), takes_groups=True),
        Estimator("reml", "Restricted maximum likelihood", reml, *_NUMERIC, ("noise_sd",), takes_groups=True),
        Estimator("discriminant", "Least-squares discriminant", discriminant, *_CLASSES),
        Estimator("lda", "Gaussian generative classifier", lda, *_GENERATIVE),
        Estimator("max-margin", "Maximum margin", max_margin, *_BINARY, _MARGIN, full_rank=False),
    )
}
