"""Power-scaling, against ArviZ's own function and against refitting."""

import numpy as np
import pytest
from scipy import stats

from bayeslin.grading.criticism.sensitivity import sensitivity
from bayeslin.methods.table import METHODS
from bayeslin.report.sections.sensitivity import sensitivity_blocks
from tests import zoo


def fitted(prior):
    model = zoo.model_of("t ~ x + z", zoo.frame(), noise_sd=0.7, prior=["flat", *prior])
    return model, METHODS["exact"].fit(model, zoo.SETTINGS)


def test_it_is_what_psense_gives():
    from arviz_base import from_dict
    from arviz_stats import psense

    model, fit = fitted(["z=normal(0, 0.1)"])
    w = model.target.parameters.constrain(fit.posterior.draw(zoo.SETTINGS.rng("sensitivity"), 4000))
    logs = stats.norm.logpdf(w[:, 2], 0, 0.1)
    tree = from_dict({"posterior": {"w": w[None]}, "log_prior": {"z": logs[None]}})
    found = sensitivity(model, fit, zoo.SETTINGS)
    assert found.distances == pytest.approx(psense(tree, group="prior")["w"].values, rel=0.01)
    assert found.sensitive[0] == 2


def test_the_shift_is_that_of_a_refit_under_a_weaker_prior():
    (model, fit), (_, weaker) = fitted(["z=normal(1, 0.4)"]), fitted([f"z=normal(1, {0.4 * 2**0.5})"])
    shift = (weaker.posterior.mean - fit.posterior.mean)[2] / np.sqrt(fit.posterior.cov[2, 2])
    assert sensitivity(model, fit, zoo.SETTINGS).shifts[2] == pytest.approx(shift, rel=0.1)


def test_a_parameter_that_only_the_prior_holds_widens_with_it():
    found = sensitivity(*fitted(["z=normal(0, 0.001)"]), zoo.SETTINGS)
    assert found.widenings[2] == pytest.approx(2**0.5, rel=0.05)


def test_a_flat_prior_has_none():
    assert sensitivity(*fitted([]), zoo.SETTINGS) is None
    assert sensitivity_blocks(None) == []


def test_the_table_is_folded_unless_a_parameter_is_sensitive():
    lead, table = sensitivity_blocks(sensitivity(*fitted(["z=normal(0, 10)"]), zoo.SETTINGS))
    assert lead.startswith("No parameter") and table.folded
    lead, table = sensitivity_blocks(sensitivity(*fitted(["z=normal(0, 0.1)"]), zoo.SETTINGS))
    assert lead.startswith("The prior helps to decide z") and not table.folded


@pytest.mark.parametrize("name", ["default", "softmax", "generative", "ordinal", "gamma"])
def test_every_kind_of_model_has_one_number_for_each_parameter(name):
    method = "exact" if name in zoo.CONJUGATE else "laplace"
    found = sensitivity(zoo.case(name), zoo.fit_of(name, method), zoo.SETTINGS)
    assert found.names == zoo.case(name).target.parameters.names
    assert (found.distances > 0).all() and (found.distances < 0.5).all()
