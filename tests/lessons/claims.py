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
    assert v.scores[v.few]["its mean of σ"] > np.sqrt(1 - (v.best + 1) / v.few)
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
    assert "kink" in v.declined["laplace"]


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
    assert v.spiked == [0.75, 0.5]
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
    vb, true = v.draws["vb"][:, 1], v.draws["nuts"][:, 1]
    assert true.mean() < vb.mean() < 0 and vb.std() < true.std()
    assert 0.5 < v.safe["vb"] / v.safe["nuts"] < 1.5
    assert np.ptp(v.limits[v.loose]) <= 2 and v.limits[v.strict]["laplace"] > v.limits[v.strict]["nuts"] + 4
    assert np.ptp(list(v.by_prior.values())) > np.ptp(v.cold) and min(v.by_prior.values()) > 0.5
    assert 0.3 < v.colder_is_worse["damaged"] < 0.7 and v.colder_is_worse["all"] > 0.98
    assert v.harmless["laplace"] > v.harmless["ep"] > 2 * v.harmless["nuts"]


def failures(v):
    assert v.good["ep"] >= 2 * v.good["laplace"] and v.good["ep"] >= 12 and v.good["vb"] <= 2
    assert v.errors.loc[v.broad, v.some] > 1.5 * v.errors.loc[v.narrow, v.some]
    assert 2 < (v.errors[200] / v.errors[2000]).median() < 4.5
    assert v.ends[v.broad] < v.ends.drop(v.broad).max()
    assert v.south.executed.all()
    assert v.drift.loc["laplace", v.tight] < 0.25 and v.drift.loc["laplace", v.loose] > 2
    assert v.reference["trusted"] and list(v.scores.index[v.scores["verdict"] == "good"]) == ["importance"]
    assert v.scores.loc["ep", "mean_error"] < 0.12 and v.scores.loc["ep", "interval_error"] > 0.5
    # The slider and the table grade one problem by two references.
    on_slider, in_table = v.verdicts(v.walls[v.WIDE]), v.shown["verdict"]
    for method, words in on_slider.items():
        other = in_table[method]
        assert words.split()[0] == other.split()[0] or "borderline" in words + other
    by_ep = v.result.to_dict()["methods"]["ep"]["parameters"]
    sds = {name: by_ep[name]["sd"] / true["sd"] for name, true in v.reference["parameters"].items()}
    assert 1 - min(sds.values()) == approx(v.scores.loc["ep", "sd_error"]) and sds[v.SOUTH] < 0.9
    shortfall = v.squares["sd_error"].median()["vb"].xs(max(v.ROWS), level="rows")
    assert shortfall[v.broad] < 0.25 < shortfall[v.narrow]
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


def groups(v):
    variances = v.schools.se.to_numpy() ** 2 + 10**2
    centre = (v.schools.y / variances).sum() / ((1 / variances).sum() + v.MEAN_SD**-2)
    pull = v.schools.se**2 / variances
    assert v.given(10)[0] == approx(((1 - pull) * v.schools.y + pull * centre).to_numpy())
    assert np.ptp(v.paths[0]) < 0.01 and v.paths[-1] == approx(v.schools.y.to_numpy(), abs=0.2)
    assert list(v.paths[0].argsort()) != list(v.paths[-1].argsort())
    marginal = stats.multivariate_normal(cov=v.MEAN_SD**2 + np.diag(variances)).logpdf(v.schools.y)
    assert v.weights.loc[10, "product"] == approx(marginal + stats.halfnorm.logpdf(10, scale=v.SPREAD_SD))
    assert v.relative["height"].is_monotonic_decreasing and v.relative["height"].iloc[0] > 25
    assert 0 < v.relative["product"].iloc[0] < 1.5
    density = np.exp(v.relative["product"])
    assert v.spread["mean"] == approx(
        np.trapezoid(v.taus * density, v.taus) / np.trapezoid(density, v.taus), rel=0.03
    )
    assert v.full_mean[v.top] < v.partly["mean"][v.top] < v.schools.y[v.top] / 2
    assert v.pooled.summary()["verdict"].to_dict() == {"exact": "good", "laplace": "poor"}
    for (_, sd), found in v.trials.items():
        gaps = found["quadrature"]["estimate"] - [v.INTERCEPT, sd]
        assert (gaps.abs() < 0.25 * found["quadrature"]["se"]).all()
    assert v.errors.loc[v.many, v.narrow] < 0.1 and v.errors.loc[v.few, v.wide] > 3
    assert v.errors.loc[v.many].is_monotonic_increasing and v.errors.loc[v.many, v.wide] > 0.3
    assert v.honest == approx(1, abs=0.02) and v.flattered > 1.1
    for sd in v.GROUP_SDS:
        if v.errors.loc[v.ROWS[1], sd] < v.errors.loc[v.ROWS[2], sd]:  # a dip
            fits = [v.trials[rows, sd] for rows in (v.ROWS[0], v.ROWS[2])]
            before, after = ((f["laplace"] - f["quadrature"])["estimate"].iloc[1] for f in fits)
            assert before * after < 0
    assert v.grades.loc["laplace", "verdict"] == "poor"
    assert (v.grades.loc[["ep", "quadrature"], "mean_error"] < 0.15).all()
    assert v.rough.loc["Intercept", "mean"] < v.true.loc["Intercept", "mean"] - v.true.loc["Intercept", "sd"]
    assert (v.rough["sd"] > 1.2 * v.true["sd"])[["Intercept", v.SD]].all() and v.shifts[v.HEALING] < 0.15
    assert v.tau_hat == 0 and v.plugged["sd"] < 0.6 * v.partly["sd"][v.top]
    assert 1 / 8 < v.leads["pooled"] < 0.6 * v.leads["alone"]
    assert v.larger == approx(2 * v.errors.loc[v.some, v.wide], rel=0.15)


def choosing(v):
    x = stats.zscore(v.pima.glu.to_numpy(float))
    a, b = (each.ravel() for each in np.meshgrid(np.linspace(-1.6, 0, 41), np.linspace(0.4, 2.2, 46)))
    rows = special.log_expit((a[:, None] + np.outer(b, x)) * np.where(v.pima.type == "Yes", 1, -1))
    joint = rows.sum(axis=1) + stats.norm.logpdf([a, b], 0, v.USUAL).sum(axis=0)
    smallest = v.usual.loc[1]
    assert smallest["evidence"] == approx(special.logsumexp(joint) + np.log(0.04**2), abs=0.05)
    assert smallest["LOO"] == approx(-np.log(special.softmax(joint) @ np.exp(-rows)).sum(), abs=0.2)
    assert smallest["BIC"] == approx(rows.sum(axis=1).max() - np.log(len(x)), abs=0.05)
    assert (np.diff(v.fit_alone) > 0).all()
    assert all((found["Laplace"] - found["evidence"]).abs().max() < 0.12 for found in v.scores.values())
    assert v.ranked[v.USUAL]["probability"].max() < 0.7
    assert -v.runner_up["elpd_difference"] < v.runner_up["difference_se"]
    by_evidence = v.picks.loc["evidence"]
    assert by_evidence.is_monotonic_decreasing and by_evidence[v.loose] <= 2 and by_evidence.nunique() >= 4
    assert v.drift["LOO"] < 1 and v.drift["evidence"] > 50
    assert v.winners["truth"] == v.winners["laplace"] == v.winners["ep"] > v.winners["vb"] and v.lead > 5
    assert v.shortfall["vb"].is_monotonic_increasing and v.shortfall["vb"].min() > 0
    assert 0.5 < v.shortfall["laplace"].iloc[-1] < 1.5 and v.shortfall["ep"].abs().max() < 0.3
    assert v.fall.to_numpy() == approx(v.each * (v.sizes.to_numpy() + 1), abs=0.1)
    risk = v.bayeslin.fit(v.formulas[-1], v.pima, method="ml").predict(v.pima)["P(Yes)"]
    assert v.implied == approx((risk * (1 - risk)).mean() ** -0.5, abs=0.75)
    assert np.median(v.factors) < 0.3 and (v.factors > 1).sum() < 15


def misfit(v):
    verdicts = [result.summary().loc["laplace", "verdict"] for result in v.results.values()]
    graded = v.results[v.flexible].to_dict()["methods"]["laplace"]
    assert verdicts == ["good", "poor"] and graded["worst_parameter"] == "dispersion"
    # The joint mode's variance is too small by the share of the rows that the weights use up.
    rate = v.looms.breaks.mean()
    variances = [1 + rate * found["mean"] for found in (v.missed, v.held)]
    assert v.too_low > 0.3 and variances[0] / variances[1] == approx(1 - 4 / len(v.looms), abs=0.02)
    assert v.by_method < 0.03 and 1.8 < v.by_model < 2.4
    assert v.rough[v.flexible].summary().loc[v.WOOL, "sd"] == approx(v.wool[v.flexible]["sd"], rel=0.1)
    assert v.wool[v.simple]["q975"] < 0 < v.wool[v.flexible]["q975"]
    assert v.doubt[v.simple] < 0.001 and 0.025 < v.doubt[v.flexible] < 0.07
    assert v.inside[v.simple].mean() < 0.75 and v.inside[v.flexible].mean() >= 0.95
    assert v.ranking.loc[v.simple, "elpd_difference"] < -3 * v.ranking.loc[v.simple, "difference_se"]
    assert all(result.summary().loc["laplace", "verdict"] == "good" for result in v.graded.values())
    widths = [(pair[0]["q975"] - pair[0]["q025"]).mean() for pair in v.found.values()]
    assert max(widths) < 1.1 * min(widths)
    many = v.simulate(v.most, 1000 * v.COUNTS).t.to_numpy().reshape(-1, v.COUNTS).sum(axis=1)
    assert (np.abs(np.log(many / (v.RATE * v.COUNTS))) < 1.96 / np.sqrt(many)).mean() == approx(
        v.expected, abs=0.02
    )
    assert [v.covered.loc[v.simple, v.most], v.still] == approx([v.expected] * 2, abs=3.5 * v.scatter)
    assert v.covered.loc[v.flexible].min() > 0.8
    normal, student = (np.array([each[name]["mean"] for each in v.slopes.values()]) for name in v.LOOKS)
    assert (np.diff(normal) < 0).all() and normal[-1] < 0
    assert abs(student[-1] - student[0]) < 0.6 and student.argmin() < len(student) - 1
    assert v.nu[v.far] < 3 and v.nu[v.near] > 10 and max(v.premiums) < 1.15
    assert v.loose > 1.15 * v.tight
    assert v.effect["mean"] > 10 * v.effect["sd"] and v.codes == []
    assert v.fooled.summary().loc["exact", "verdict"] == "good"


def check(name, variables):
    globals()[name](SimpleNamespace(**variables))
