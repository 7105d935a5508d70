"""What each lesson says in words, as assertions on the variables that its script leaves.

They must hold at any seed. Where there is a closed form, it is written out here afresh.
"""

from types import SimpleNamespace

import numpy as np
from pytest import approx
from scipy import integrate, special, stats


def gaussians(v):
    design = np.column_stack([np.ones(v.ROWS), v.x])
    cov = np.linalg.inv(np.eye(2) / v.PRIOR_SD**2 + design.T @ design / v.NOISE_SD**2)
    assert v.mean == approx(cov @ design.T @ v.t / v.NOISE_SD**2)
    assert v.beliefs[-1][1] == approx(cov)
    assert v.after_one[1] == approx(v.PRIOR_SD) and v.after_one[0] < v.PRIOR_SD / 2
    assert v.gap < 4.5 / np.sqrt(v.ess) and v.inside == approx(0.95, abs=0.015)
    assert v.difference < 1e-12
    assert min(v.slope_sd, key=v.slope_sd.get) != 0
    assert v.told_sd < v.final_sd[1] / 3 and v.told_evidence < v.evidence - 10


def bases(v):
    assert min(v.SIZES) < v.best < max(v.SIZES)
    assert min(v.misfit, key=v.misfit.get) == max(v.SIZES)
    for noise in v.noise.values():
        assert noise.loc["mean", "laplace"] < 0.97 * noise.loc["mean", "exact"]
        assert noise.loc["mean", "vb"] == approx(noise.loc["mean", "exact"], rel=0.03)
        assert noise.loc["sd", "vb"] < noise.loc["sd", "exact"]
    assert v.scores[v.many]["Laplace"] == "poor"
    assert v.moved < 3 and v.lost > 30
    assert v.scatter[True] < v.scatter[False] / 3 and 0.92 < v.covered.mean() < 0.98
    assert v.largest < 1e-8


def shrinkage(v):
    assert sum(v.risk(0)) == approx(2 / (v.ROWS * (1 - v.CORRELATION**2)))
    assert sum(v.risk(v.ideal)) < sum(v.risk(0)) / 3
    for penalty, error in v.simulated.items():
        assert error == approx(sum(v.risk(penalty)), rel=0.5)
    assert v.lasso[0.2][1] == 0 < v.lasso[0.5][1]
    assert all(w.min() > 0 and np.hypot(*w) == approx(radius) for radius, w in v.ridge.items())
    assert v.chosen in v.zeros and max(v.negative, 1 - v.negative) > 0.8
    assert not any((draws == 0).any(axis=None) for draws in v.posteriors.values())
    assert v.weighted.std() < v.plain.std() / 1.5 and v.weighted.std() == approx(v.promised, rel=0.3)
    assert v.shrunk == approx(v.means)
    assert "kink" in v.kinked["declined"]["laplace"]


def classifiers(v):
    fresh, w = v.simulate(200_000), v.lines[v.far]["generative"]
    assert v.error_rate(w) == approx(((w[0] + fresh[["x0", "x1"]] @ w[1:] > 0) != fresh.t).mean(), abs=0.005)
    assert v.after["logistic"] == approx(v.before["logistic"], abs=0.015)
    for name in ("least squares", "generative"):
        assert v.after[name] > max(v.before[name], v.after["logistic"]) + 0.04
    assert 0 < v.excess.loc[v.some, "generative"] < v.excess.loc[v.some, "logistic"]
    ratios = v.weights(v.clean, "generative") / v.weights(v.clean, "least squares")
    assert ratios == approx(np.full(3, ratios[0]))
    assert v.ratios[0] == approx(v.ratios[1])
    assert v.refused > v.REPEATS / 2 and v.damaged > v.after["logistic"] + 0.04


def laplace(v):
    for k, q in v.skewed.items():
        assert (q.mean[0], q.cov[0, 0]) == approx((k, k), rel=1e-3)
        assert v.ratio[k] == approx(
            k**k / np.exp(k) * np.sqrt(2 * np.pi * k) / special.factorial(k), rel=1e-3
        )
    assert np.exp([v.wide.log_evidence, v.narrow.log_evidence]) == approx([v.SHARE, 1 - v.SHARE], abs=1e-3)
    assert v.heights[1] > v.heights[0]
    assert v.climbs[0][0].mean == approx(v.climbs[0][1].mean, abs=1e-3)
    assert v.best == 1 / 3 and v.misplaced[v.best] < v.misplaced[0] / 5 < v.misplaced[1] / 5
    shared = integrate.quad(lambda z: min(stats.gamma.pdf(z, 3), stats.norm.pdf(z, 2, 2**0.5)), 0, 20)[0]
    assert v.misplaced[1] == approx(1 - shared, abs=1e-3)
    assert v.heavy_sd == approx(np.sqrt(3 / 4), rel=1e-3)


def challenger(v):
    a, b = (each.ravel() for each in np.meshgrid(np.linspace(-7, 4, 150), np.linspace(-14, 4, 400)))
    odds = a[:, None] + np.outer(b, (v.flights.temperature - 70) / 10)
    logs = special.log_expit(odds * (2 * v.flights.fail.to_numpy() - 1)).sum(axis=1)
    weights = special.softmax(logs - (a**2 + b**2) / (2 * v.PRIOR_SD**2))
    assert v.safe["nuts"] == approx(weights @ special.expit(-a - b * (v.LAUNCH - 70) / 10), rel=0.25)
    assert v.cold.min() > 0.9 and 10 * v.safe["plug-in"] < v.safe["nuts"] < v.safe["laplace"] / 2
    assert v.grades["mean_error"].idxmax() == "laplace" and v.grades["sd_error"].idxmax() == "vb"
    assert v.grades.loc["ep", "mean_error"] < 0.1 and v.grades.loc["ep", "sd_error"] < 0.12
    assert np.ptp(v.limits[v.loose]) <= 2 and v.limits[v.strict]["laplace"] > v.limits[v.strict]["nuts"] + 4
    assert np.ptp(list(v.by_prior.values())) > np.ptp(v.cold) and min(v.by_prior.values()) > 0.5
    assert 0.3 < v.colder_is_worse["damaged"] < 0.7 and v.colder_is_worse["all"] > 0.98
    assert v.harmless["laplace"] > v.harmless["ep"] > 2 * v.harmless["nuts"]


def failures(v):
    assert v.good["ep"] >= 2 * v.good["laplace"] and v.good["ep"] >= 12 and v.good["vb"] <= 2
    assert v.errors.loc[v.broad, v.some] > 1.5 * v.errors.loc[v.narrow, v.some]
    assert 2 < (v.errors[200] / v.errors[2000]).median() < 4.5
    assert v.south.executed.all()
    assert v.drift.loc["laplace", v.tight] < 0.25 and v.drift.loc["laplace", v.loose] > 2
    assert v.reference["trusted"] and list(v.scores.index[v.scores["verdict"] == "good"]) == ["importance"]
    assert v.scores.loc["ep", "mean_error"] < 0.12 and v.scores.loc["ep", "interval_error"] > 0.5
    assert v.rare_error > 1.5 * v.usual_error and v.larger < 0.8 * v.last
    assert "does not exist" in v.refusal


def margins(v):
    w = v.hard.summary()["estimate"].to_numpy()
    distances = v.apart.t * (w[0] + v.apart[["u", "v"]] @ w[1:]) / np.linalg.norm(w[1:])
    assert v.found["margin"] == approx(distances.min()) == approx(v.total**-0.5)
    assert len(v.found["support_rows"]) <= 3 and v.change < 1e-5 and v.sure[1] < v.sure[0]
    widths = [fit.to_dict()["margin"] for fit in v.soft.values()]
    assert (np.diff(widths) < 1e-6).all()
    chosen = v.rates.loc[v.best]
    assert max(chosen["margin"], chosen["bayes"]) < v.error_rate(v.soft[max(v.COSTS)], v.test)
    assert chosen["margin"] == approx(chosen["bayes"], abs=0.03)
    assert chosen["bayes"] < v.rates["bayes"].min() + 0.03
    assert v.rates["training"].iloc[-1] < v.rates["margin"].iloc[-1] / 2 and v.worse > 2 * chosen["margin"]


def check(name, variables):
    globals()[name](SimpleNamespace(**variables))
