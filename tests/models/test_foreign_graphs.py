"""What is read from a PyMC model's graph, with nothing compiled: its evidence, text, size and faults."""

import numpy as np
import pytest

import bayeslin
from bayeslin.core.quiet import quiet_libraries
from bayeslin.models.foreign import ForeignModel

with quiet_libraries():
    import pymc as pm
    import pymc.dims as pmd
    import pytensor.tensor as pt
    from pymc.distributions import transforms
    from pytensor.compile.ops import FromFunctionOp

RING = np.roll(np.eye(3, dtype=int), 1, 0) + np.roll(np.eye(3, dtype=int), -1, 0)
SERIES = [0.1, 0.4, 0.2]


def built(write):
    with quiet_libraries(), pm.Model(coords={"k": ["a", "b", "c"], "j": [1, 2]}) as model:
        write()
    return model


def normal_logp(value, mean):
    return -((value - mean) ** 2)


UNNORMALISED = {
    "x after its transform (ordered)": lambda: pm.Normal("x", shape=3, transform=transforms.ordered),
    "(log and ordered)": lambda: pm.HalfNormal("x", shape=3, transform=transforms.ordered),
    "(log)": lambda: pm.Normal("x", transform=transforms.log),
    "(log and log)": lambda: pm.HalfNormal("x", transform=transforms.log),
    "(logodds)": lambda: pm.Gamma("x", 2, 1, default_transform=transforms.logodds),
    "(interval)": lambda: pm.Uniform("x", 0, 2, default_transform=transforms.Interval(0, 1)),
    "(simplex)": lambda: pm.Normal("x", shape=3, transform=transforms.simplex),
    "(circular)": lambda: pm.VonMises("x", 0, 1),
    "lacks the transform": lambda: pm.Dirichlet("x", np.ones(3), default_transform=None),
    "x has an improper distribution (Flat)": lambda: pm.GaussianRandomWalk(
        "x", init_dist=pm.Flat.dist(), steps=3
    ),
    "y has an improper distribution (Flat)": lambda: pm.AR(
        "y", [pm.Normal("x")], init_dist=pm.Flat.dist(), observed=SERIES
    ),
    "(HalfFlat)": lambda: pm.Mixture("x", [0.5, 0.5], [pm.HalfFlat.dist(), pm.HalfNormal.dist()]),
    "(ICAR)": lambda: pm.ICAR("x", W=RING),
    "(CAR)": lambda: pm.CAR("x", np.zeros(3), RING, 0.5, 1),
    "density of x (_lkj": lambda: pm.LKJCholeskyCov("x", n=2, eta=2, sd_dist=pm.HalfNormal.dist()),
    "(Censored)": lambda: pm.Censored("x", pm.Normal.dist(), lower=0, upper=None),
    "density of y": lambda: pm.CustomDist("y", pm.Normal("x"), logp=normal_logp, observed=SERIES),
    "total_size": lambda: pm.Normal("y", pm.Normal("x"), observed=SERIES, total_size=30),
    "the potential p": lambda: pm.Potential("p", -(pm.Normal("x") ** 2)),
    "z has an improper": lambda: pmd.Flat("z", dims=("k",)),
    "z after its transform (log)": lambda: pmd.Normal("z", transform=pmd.transforms.log_transform),
    "z after its transform (interval)": lambda: pmd.Uniform(
        "z", 0, 2, default_transform=pmd.transforms.IntervalTransform(0, 1)
    ),
}


@pytest.mark.parametrize("reason", UNNORMALISED)
def test_the_evidence_is_withheld_with_its_reason(reason):
    (note,) = ForeignModel.of(built(UNNORMALISED[reason])).notes
    assert note.code == "no-evidence"
    assert reason in note.message


def test_normalised_models_keep_their_evidence():
    def write():
        scale = pm.HalfCauchy("scale", 1)
        mean = pm.Uniform("mean", -scale, scale)
        pm.Gamma("soft", 2, 1, default_transform=transforms.log_exp_m1)
        pm.Beta("raw", 2, 2, default_transform=None)
        pm.Truncated("cut", pm.StudentT.dist(3), lower=0)
        pm.ZeroSumNormal("effects", shape=3)
        pm.GaussianRandomWalk("walk", init_dist=pm.Normal.dist(), steps=3)
        pm.NormalMixture("mixed", pm.Dirichlet("w", np.ones(2)), [0, mean], observed=SERIES)
        pm.Censored("seen", pm.Normal.dist(mean), lower=0.1, upper=None, observed=SERIES)
        pm.ZeroInflatedPoisson("counts", 0.5, scale, observed=[0, 2])
        pm.HurdleGamma("amounts", 0.5, 2, scale, observed=[0, 2.5])
        pm.CustomDist(
            "made", mean, dist=lambda m, size: pt.exp(pm.Normal.dist(m, size=size)), observed=SERIES
        )
        pm.Normal("gaps", mean, observed=np.array([0.1, np.nan]))
        pmd.Normal("named", pmd.Uniform("u", 0, 2), pmd.HalfNormal("s", dims=("j",)), dims=("k", "j"))

    assert ForeignModel.of(built(write)).notes == ()


def test_distributions_are_shown_with_their_numbers():
    def write():
        slopes = pm.Normal("slopes", np.zeros(3), np.array([1, 2.5, 10]))
        rate = pm.Gamma("rate", 2, 4)
        pm.Mixture("either", [0.25, 0.75], [pm.Normal.dist(0, rate), pm.Cauchy.dist(1, 2)])
        pmd.Normal("named", 3, pmd.HalfNormal("s", 5), dims=("k",))
        pm.Normal("y", slopes.sum() * rate, np.arange(1, 10), observed=np.zeros(9))

    model = ForeignModel.of(built(write))
    assert model.prior_text == {
        "slopes": "Normal(0, [1, 2.5, 10])",
        "rate": "Gamma(2, scale=0.25)",
        "either": "Mixture([0.25, 0.75], Normal(0, rate), Cauchy(1, 2))",
        "s": "HalfNormal(0, 5)",
        "named": "Normal(3, s)",
    }
    assert model.likelihood_text == "y ~ Normal(f(slopes, rate), 9 values from 1 to 9)"
    assert model.formula is None


def test_parameters_are_counted_unconstrained():
    def write():
        pm.Dirichlet("share", np.ones(3), dims="k")
        pm.Flat("flat", dims=("k", "j"))
        pm.ZeroSumNormal("effects", dims="k")
        pmd.HalfNormal("named", dims=("k", "j"))

    assert ForeignModel.of(built(write)).dimension == 2 + 6 + 2 + 6


def vast_by_dims():
    pm.modelcontext(None).add_coord("row", length=10**6)
    pm.modelcontext(None).add_coord("column", length=10**6)
    pm.HalfNormal("x", dims=("row", "column"))


def minibatches():
    pm.Normal("y", pm.Normal("x"), observed=pm.Minibatch(np.arange(50.0), batch_size=5), total_size=50)


def repeated_labels():
    pm.modelcontext(None).add_coord("site", ["north", "south", "north"])
    pm.Normal("x", dims="site")


def black_box():
    solver = FromFunctionOp(np.cbrt, [pt.dscalar], [pt.dscalar], None)
    pm.Normal("y", 2 * solver(pm.Normal("x")), observed=SERIES)


REFUSED = {
    "1,000,000,000,000 parameters": lambda: pm.Normal("x", shape=(10**6, 10**6)),
    "has 1,000,000,000,000": vast_by_dims,
    "pm.Minibatch": minibatches,
    "pm.Simulator": lambda: pm.Simulator(
        "y", lambda rng, x, size: rng.normal(x, size=size), pm.Normal("x"), observed=SERIES
    ),
    "site repeats the label 'north'": repeated_labels,
    "no gradient, because the operation .*cbrt": black_box,
    "cannot form the model's log density": lambda: pm.Normal("x", pm.Normal.dist()),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_model_that_cannot_be_graded_is_told_why(reason):
    with pytest.raises(bayeslin.InputError, match=reason):
        bayeslin.check(built(REFUSED[reason]))
