"""Likelihoods and non-Gaussian priors. A new scalar likelihood is one file and one line here."""

from bayeslin.terms.cloglog import ComplementaryLogLog
from bayeslin.terms.likelihood import Likelihood
from bayeslin.terms.logistic import Logistic
from bayeslin.terms.poisson import Poisson
from bayeslin.terms.probit import Probit

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "logistic": Logistic,
    "probit": Probit,
    "cloglog": ComplementaryLogLog,
    "poisson": Poisson,
}
