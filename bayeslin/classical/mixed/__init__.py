"""Maximum likelihood and REML for models with group effects, as lme4 defines them."""

from bayeslin.classical.mixed.estimator import maximum_likelihood, restricted_likelihood

__all__ = ["maximum_likelihood", "restricted_likelihood"]
