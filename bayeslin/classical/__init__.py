"""Point estimators. A new one is one file and one line in `ESTIMATORS`."""

from bayeslin.classical.discriminant import discriminant
from bayeslin.classical.irls import irls
from bayeslin.classical.lasso.estimator import lasso
from bayeslin.classical.lda import lda
from bayeslin.classical.least_squares import generalised_least_squares, least_squares
from bayeslin.classical.margin.estimator import max_margin
from bayeslin.classical.records import Estimate, Estimator, Options
from bayeslin.classical.ridge import ridge
from bayeslin.inputs.design import ResponseKind
from bayeslin.terms.likelihoods import LIKELIHOODS

__all__ = ["ESTIMATORS", "Estimate", "Estimator", "Options"]

_Response = tuple[tuple[ResponseKind, ...], tuple[str, ...]]
_NUMERIC: _Response = ("numeric",), ("gaussian",)
_CLASSES: tuple[ResponseKind, ...] = ("classes", "binary")
_SHRINKAGE = ("penalty", "bound", "penalize_intercept")
_MARGIN = ("kernel", "degree", "gamma", "cost")

ESTIMATORS: dict[str, Estimator] = {
    estimator.name: estimator
    for estimator in (
        Estimator("least-squares", "Least squares", *_NUMERIC, ("noise_sd",), least_squares, full_rank=True),
        Estimator(
            "gls",
            "Generalised least squares",
            *_NUMERIC,
            ("noise_sd", "noise_cov"),
            generalised_least_squares,
            full_rank=True,
        ),
        Estimator("ridge", "Ridge regression", *_NUMERIC, _SHRINKAGE, ridge),
        Estimator("lasso", "Lasso", *_NUMERIC, _SHRINKAGE, lasso),
        Estimator(
            "irls", "Maximum likelihood", ("binary", "count"), tuple(LIKELIHOODS), (), irls, full_rank=True
        ),
        Estimator(
            "discriminant",
            "Least-squares discriminant",
            _CLASSES,
            ("logistic", "softmax"),
            (),
            discriminant,
            full_rank=True,
        ),
        Estimator(
            "lda",
            "Gaussian generative classifier",
            _CLASSES,
            ("generative", "logistic", "softmax"),
            (),
            lda,
            full_rank=True,
        ),
        Estimator("max-margin", "Maximum margin", ("binary",), ("logistic",), _MARGIN, max_margin),
    )
}
