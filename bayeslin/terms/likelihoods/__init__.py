"""Likelihoods and non-Gaussian priors. A new scalar likelihood is one file and one line here."""

from bayeslin.terms.likelihoods.cloglog import ComplementaryLogLog
from bayeslin.terms.likelihoods.likelihood import Likelihood
from bayeslin.terms.likelihoods.logistic import Logistic
from bayeslin.terms.likelihoods.poisson import Poisson
from bayeslin.terms.likelihoods.probit import Probit

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "logistic": Logistic,
    "probit": Probit,
    "cloglog": ComplementaryLogLog,
    "poisson": Poisson,
}
