"""Likelihoods of one linear predictor. A new one is one file and one line here."""

from bayeslin.terms.likelihoods.beta import Beta
from bayeslin.terms.likelihoods.cloglog import ComplementaryLogLog
from bayeslin.terms.likelihoods.gamma import Gamma
from bayeslin.terms.likelihoods.likelihood import Likelihood
from bayeslin.terms.likelihoods.logistic import Logistic
from bayeslin.terms.likelihoods.negative_binomial import NegativeBinomial
from bayeslin.terms.likelihoods.ordinal import Ordinal
from bayeslin.terms.likelihoods.poisson import Poisson
from bayeslin.terms.likelihoods.probit import Probit
from bayeslin.terms.likelihoods.student import StudentNoise

LIKELIHOODS: dict[str, Likelihood] = {
    likelihood.name: likelihood
    for likelihood in (
        Logistic(),
        Probit(),
        ComplementaryLogLog(),
        Poisson(),
        NegativeBinomial(),
        StudentNoise(),
        Gamma(),
        Beta(),
        Ordinal(),
    )
}
"""All but the Gaussian, whose models have a conjugate form of their own."""
