"""Groups: pooling, and integrating the effects out."""

# %%
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, sliders, table, verdicts

SEED = 1
SPREADS = [0.1, 1, 3, 6, 10, 20, 50, 200]  # values of τ, in points of the test
MEAN_SD, SPREAD_SD = 50, 25  # of the normal prior on μ, and of the half-normal one on τ
ROWS = [2, 4, 7, 20, 100]  # in a group, for the part on binary outcomes
GROUP_SDS = [1, 2, 3, 4]  # of the groups' log odds
GROUPS, INTERCEPT = 300, -2

# %% text
say(r"""
## The question

> Data often come in groups: pupils in schools, visits by patients. How much should one group's estimate
> borrow from the others? And why does the usual way of fitting such models sometimes go wrong?

## No, full and partial pooling

Eight schools each tested a coaching course for an exam (Rubin, 1981). School $j$ reports a gain $y_j$, with a
known standard error $s_j$. We suppose that the true gains $\theta_j$ come from one population:

$$y_j \sim \mathcal{N}(\theta_j, s_j^2) \qquad \theta_j \sim \mathcal{N}(\mu, \tau^2)$$

If $\tau$ is huge the schools have nothing in common, and each keeps its own estimate: **no pooling**. If it
is zero they are all the same, and share one: **full pooling**. In between is **partial pooling**. Given $\mu$
and $\tau$, each estimate moves towards $\mu$, and the noisier it is the farther it moves:

$$\hat{\theta}_j = (1 - B_j)\,y_j + B_j\,\mu \qquad B_j = \frac{s_j^2}{s_j^2 + \tau^2}$$

For a fixed $\tau$ everything is Gaussian, so the theorem of lesson 1 gives the posterior, $\mu$ and all.
""")

# %%
schools = pd.DataFrame(
    {"school": list("ABCDEFGH"), "y": [28, 8, -3, 7, -1, 1, 18, 12], "se": [15, 10, 16, 11, 9, 11, 10, 18]}
)
zero, identity = np.zeros(len(schools)), np.eye(len(schools))


def prior_cov(tau: float) -> np.ndarray:
    return MEAN_SD**2 + tau**2 * identity  # all share μ, and each has a part of its own


def given(tau: float) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and covariance of the true gains."""
    prior_precision, noise_precision = np.linalg.inv(prior_cov(tau)), np.diag(1 / schools.se**2)
    system = bayeslin.LinearGaussian(zero, prior_precision, identity, zero, noise_precision)
    posterior = system.conditional(schools.y)
    return posterior.mean, posterior.cov


# %% drawing
taus = np.geomspace(min(SPREADS), max(SPREADS), 60)
paths = np.array([given(tau)[0] for tau in taus])


def draw_pooling(tau: float) -> Panels:
    (mean, cov), at = given(tau), np.arange(len(schools))[::-1]
    forest = Plot("Each school, ± 1 sd", "gain (points)", "", (-22, 46))
    for centre, sd, shift, look, label in (
        (schools.y, schools.se, 0.17, "grey", "the school alone"),
        (mean, np.sqrt(np.diag(cov)), -0.17, "blue", "pooled"),
    ):
        forest.line([centre - sd, centre + sd], [at + shift] * 2, look)
        forest.points(centre, at + shift, look, label)
    forest.axes.set_yticks(at, schools.school)
    path = Plot("From full pooling to none", "spread between schools, τ", "gain (points)", log="x")
    path.line(taus, paths, "blue", linewidth=1.1)
    path.upright(tau, "this τ")
    yield from (forest, path)
    yield f"The pooled estimates span {np.ptp(mean):.1f} points, and the schools' own {np.ptp(schools.y)}."


caption = """Each curve follows one school. Curves cross because a school with a large standard error gives
    up its own estimate sooner."""
slider(draw_pooling, "Spread τ", SPREADS, 10, "Borrowing from the other schools", caption)

# %% text
say(r"""
## Why the joint mode fails

We do not know $\tau$. Why not climb to the most probable $\tau$ and gains $\theta$ together? Because
there is no top. Make the gains equal and shrink $\tau$, and their prior density grows without limit, while
the fit to the data stays much the same.

That peak is high but very thin. To weigh a value of $\tau$ we must *integrate* over the gains, which
multiplies the peak's height by its width in every direction. With $\mathbf{S}$ as their posterior covariance,

$$p(\tau \mid \mathbf{y}) \propto \int p(\mathbf{y}, \theta, \tau)\,d\theta
= p(\mathbf{y}, \hat{\theta}, \tau)\,\sqrt{|2\pi\mathbf{S}|}$$

This is Laplace's formula from lesson 5, used on the gains alone. It is exact here, since they are Gaussian.
""")


# %%
def weigh(tau: float) -> dict[str, float]:
    """In logarithms."""
    mean, cov = given(tau)
    height = stats.norm.logpdf(schools.y, mean, schools.se).sum()
    height += stats.multivariate_normal.logpdf(mean, zero, prior_cov(tau))
    height += stats.halfnorm.logpdf(tau, scale=SPREAD_SD)
    volume = np.linalg.slogdet(2 * np.pi * cov)[1] / 2
    return {"height": height, "volume": volume, "product": height + volume}


formula = "y ~ 1 + (1 | school)"
priors = [f"normal(0, {MEAN_SD})", f"sd(*)=half_normal({SPREAD_SD})"]
pooled = bayeslin.check(formula, schools, noise_sd="se", prior=priors, methods="exact,laplace", seed=SEED)
exact = pooled.fit("exact")

# %% drawing
taus = np.union1d(np.geomspace(0.1, 1, 12), np.linspace(1, 40, 79))
weights = pd.DataFrame([weigh(tau) for tau in taus], taus)
relative = weights - weights.loc[10]
spread = exact.summary().loc["sd(Intercept | school)"]


def draw_weights() -> Panels:
    parts = Plot("Height against volume", "τ", "logarithm, from its value at τ = 10", log="x")
    parts.line(taus, relative["height"], "orange", "height of the peak")
    parts.line(taus, relative["volume"], "green", "its volume")
    parts.line(taus, relative["product"], "black", "their product")
    density = np.exp(relative["product"])
    posterior = Plot("The posterior of τ", "τ", None, (0, taus[-1]), (0, 1.08 * density.max()))
    posterior.band(taus, 0, density, "grey", tint=0.4)
    posterior.line(taus, density, "black")
    posterior.upright(spread["mean"], "posterior mean")
    yield from (parts, posterior)


caption = """As τ shrinks, the peak rises and its volume falls at the same rate. Their product, which the
    second panel shows without the logarithm, stays finite."""
figure(draw_weights, "A peak that grows higher, but holds no more", caption)
partly = exact.predict(schools)
full_mean, full_cov = given(min(SPREADS))
estimates = {
    "no pooling": zip(schools.y, schools.se, strict=True),
    "partial": zip(partly["mean"], partly["sd"], strict=True),
    "full": zip(full_mean, np.sqrt(np.diag(full_cov)), strict=True),
}
shown = {name: [f"{m:.1f} ± {s:.1f}".replace("-", "−") for m, s in rows] for name, rows in estimates.items()}
caption = "Each school's gain, as mean ± sd. Partial pooling averages over the posterior of τ."
table(pd.DataFrame(shown, schools.school), caption)

# %% text
top = schools.y.idxmax()
say(rf"""
From $\tau = 10$ down to {taus[0]:g}, the log of the height rises by {relative["height"].iloc[0]:.1f}, and
that of the product by only {relative["product"].iloc[0]:.1f}. The data favour a small $\tau$ but do not
settle it: its 95% interval runs from {spread["q025"]:.1f} to {spread["q975"]:.1f}. The method `exact`
averages over all of that, and brings school {schools.school[top]} from {schools.y[top]} down to
{partly["mean"][top]:.1f}. The method `laplace` integrates the gains out too, but then fits a Gaussian to
$\ln\tau$, which so few groups leave skewed. It is graded *{verdicts(pooled)["laplace"]}*.
""")

# %% text
say(r"""
## Where Laplace breaks

Now let each group have $n$ binary rows, of which $k$ are events. Its log odds are an intercept $b$
plus its own effect $u$. With $\sigma$ as the logistic function, the integral over $u$ has no closed form:

$$p(k \mid b, \tau) = \int \mathrm{Bin}(k \mid n, \sigma(b + u))\,\mathcal{N}(u \mid 0, \tau^2)\,du$$

Most software, such as lme4’s `glmer`, uses Laplace's formula for each group. *Quadrature* evaluates the
integrand at many points, called nodes; with one node it is Laplace. We fit an ideal trial by maximum
likelihood in both ways. Each count occurs in it as often as the model expects, so luck plays no part.
Laplace's error is that of the intercept or the sd, whichever is worse, in standard errors.
""")

# %%
effects = np.linspace(-80, 80, 1601)


def log_joint(
    u: np.ndarray, events: np.ndarray | int, rows: int, sd: float, b: float = INTERCEPT
) -> np.ndarray:
    return stats.binom.logpmf(events, rows, special.expit(b + u)) + stats.norm.logpdf(u, 0, sd)


def ideal_trial(rows: int, sd: float, groups: int) -> pd.DataFrame:
    chances = np.trapezoid(np.exp(log_joint(effects, np.arange(rows + 1)[:, None], rows, sd)), effects)
    return pd.DataFrame({"k": np.searchsorted(chances.cumsum(), (np.arange(groups) + 0.5) / groups)})


def fit_both(rows: int, sd: float, groups: int = GROUPS) -> dict[str, pd.DataFrame]:
    trial = ideal_trial(rows, sd, groups).reset_index(names="g")
    fit = partial(bayeslin.fit, "k ~ 1 + (1 | g)", trial, trials=rows, method="ml")
    return {"laplace": fit(nodes=1).summary(), "quadrature": fit(nodes=30).summary()}


def error_of(found: dict[str, pd.DataFrame]) -> float:
    """The larger of Laplace's two errors, in standard errors."""
    gaps = found["laplace"]["estimate"] - found["quadrature"]["estimate"]
    return (gaps.abs() / found["quadrature"]["se"]).max()


trials = {(rows, sd): fit_both(rows, sd) for rows in ROWS for sd in GROUP_SDS}
errors = pd.Series({setting: error_of(found) for setting, found in trials.items()}).unstack()


# %% drawing
def no_events(rows: int, b: float, sd: float) -> tuple[np.ndarray, np.ndarray]:
    """The integrand of a group with no events, and Laplace's Gaussian for it."""
    q = bayeslin.laplace_approximation(lambda u: log_joint(u, 0, rows, sd, b)[0], [0.0])
    fitted = np.exp(q.log_evidence) * stats.norm.pdf(effects, q.mean[0], np.sqrt(q.cov[0, 0]))
    return np.exp(log_joint(effects, 0, rows, sd, b)), fitted


def area_found(rows: int, b: float, sd: float) -> float:
    truth, fitted = no_events(rows, b, sd)
    return fitted.sum() / truth.sum()


def draw_trial(rows: int, sd: int) -> Panels:
    truth, fitted = no_events(rows, INTERCEPT, sd)
    near = np.abs(effects - effects[truth.argmax()]) < 3.3 * sd
    group = Plot("A group with no events", "its effect u", None, ylim=(0, 1.08 * truth.max()))
    group.band(effects[near], 0, truth[near], "grey", "true integrand", tint=0.4)
    group.line(effects[near], fitted[near], "laplace")
    whole = Plot("The whole trial, ± 2 standard errors", "intercept b", "group sd τ")
    for method, found in trials[rows, sd].items():
        (b, tau), (across, up) = found["estimate"], 2 * found["se"]
        whole.line([[b - across, b], [b + across, b]], [[tau, tau - up], [tau, tau + up]], method)
        whole.points(b, tau, method, "", markersize=8)
    whole.points(INTERCEPT, sd, "truth", "truth", markersize=7)
    yield from (group, whole)
    yield f"""Laplace finds {area_found(rows, INTERCEPT, sd):.1%} of this group's area, and on the trial is
        {errors.loc[rows, sd]:.2f} standard errors out."""


def draw_errors() -> Panels:
    plot = Plot("", "rows in a group", "Laplace's error (standard errors)", log="xy")
    for at, sd in enumerate(GROUP_SDS):
        look = ("blue", "green", "purple", "orange")[at % 4]
        plot.line(ROWS, errors[sd], look, f"group sd {sd}", marked=True)
    yield plot


caption = """A group with no events rules out a large effect, but only the population's spread limits a very
    negative one. That is the wall of lesson 7. Laplace errs in the same way for every such group, so its
    errors add up. Watch the scales."""
knobs = {"Rows in a group": ROWS, "Group sd": GROUP_SDS}
sliders(draw_trial, knobs, [4, 4], "The same error in many groups", caption)
caption = """A wide spread keeps the error large even in big groups, because many of them still have no
    events, or nothing but events. A dip is where the error in the sd changes its sign."""
figure(draw_errors, "Few rows and a wide spread", caption)

# %% text
toenail = bayeslin.dataset("toenail")
outcomes = toenail.groupby("patientID").outcome
few, many, narrow, wide = min(ROWS), max(ROWS), min(GROUP_SDS), max(GROUP_SDS)
astray = trials[few, wide]["laplace"]["estimate"]
honest, flattered = area_found(few, INTERCEPT, wide), area_found(few, *astray)
say(f"""
With {many} rows in a group and an sd of {narrow}, Laplace is {errors.loc[many, narrow]:.2f} standard errors
out. With {few} rows and an sd of {wide}, it is {errors.loc[few, wide]:.1f} out, although at the true values
it finds {honest:.1%} of the area of a group with no events. The harm is that this error *changes* with the
intercept and the sd, and the climb goes wherever it flatters the likelihood. Here it ends at an intercept of
{astray.iloc[0]:.1f} and an sd of {astray.iloc[1]:.1f}, where Laplace finds {flattered:.0%} of that area.

## A real trial

In a trial of two treatments for toenail infection (De Backer and others, 1998), {outcomes.ngroups} patients
were each scored at up to {outcomes.size().max()} visits. For {(outcomes.nunique() == 1).sum()} of them the
outcome never changed. We ask for the posterior, and let `check` grade three ways to get it. Expectation
propagation (EP) matches each effect's mean and variance, where Laplace matches its peak.
""")

# %%
toenail = bayeslin.dataset("toenail")
model, methods = "outcome ~ treatment * time + (1 | patientID)", ["laplace", "ep", "quadrature"]
result = bayeslin.check(model, toenail, event="moderate or severe", methods=methods, seed=SEED)

# %% drawing
fits = {method: result.fit(method) for method in ("importance", *methods)}
SD = "sd(Intercept | patientID)"


def draw_toenail() -> Panels:
    draws = {method: fit.draws(10_000) for method, fit in fits.items()}
    for name, title in (("Intercept", "The intercept"), (SD, "The sd between patients")):
        plot = Plot(title, "log odds", None, tuple(draws["laplace"][name].quantile([0.0005, 0.9995])))
        plot.density(draws["importance"][name], "importance", "true posterior", filled=True)
        for method in methods:
            plot.density(draws[method][name], method)
        yield plot


caption = "Laplace's intercept is too low, and both of its posteriors are too wide."
figure(draw_toenail, "The toenail trial", caption)
grades = result.summary()[["verdict", "mean_error", "sd_error", "interval_error"]]
caption = """The worst error over all the parameters, in posterior sds; the error of a posterior's sd is
    relative. A verdict is borderline if the sampling noise of the check could change it."""
table(grades.assign(verdict=verdicts(result)), caption, ".2f")

# %% text
true, rough = fits["importance"].summary(), fits["laplace"].summary()
shifts = (rough["mean"] - true["mean"]).abs() / true["sd"]
HEALING = "treatment[T.terbinafine]:time"
say(f"""
The sd between patients is {true.loc[SD, "mean"]:.1f}. Laplace puts the intercept at
{rough.loc["Intercept", "mean"]:.2f}, where the truth is {true.loc["Intercept", "mean"]:.2f} ±
{true.loc["Intercept", "sd"]:.2f}. Not every answer suffers: the difference between the treatments' rates of
healing moves by {shifts[HEALING]:.2f} sds. Only a check could have told us which would.

## What to take away

- Partial pooling lets the data say how alike the groups are. Noisy groups borrow the most.
- Do not maximise over the effects and their sd together. Integrate the effects out: probability is height
  times volume.
- With few groups the sd is uncertain and skewed. Average over it.
- Laplace's integral is exact for Gaussian outcomes. It breaks for binary ones when groups have few rows and
  differ widely. Use quadrature or EP there.

## Exercises
""")

# %% exercise
likeliest = bayeslin.fit(formula, schools, noise_sd="se", method="ml")
tau_hat = likeliest.summary().loc["sd(Intercept | school)", "estimate"]
plugged = likeliest.predict(schools).loc[top]
exercise(
    r"""Integrate the schools' gains out, but then use only the most likely $\tau$. Is that enough?""",
    rf"""Not with so few groups. The most likely $\tau$ is {tau_hat:g}, which is full pooling. School
    {schools.school[top]} gets {plugged["mean"]:.1f} ± {plugged["sd"]:.1f}, against {partly["mean"][top]:.1f}
    ± {partly["sd"][top]:.1f} when we average over $\tau$. The peak is now finite, but it is on the boundary,
    and says nothing of the long tail beside it.""",
)

# %% exercise
gains = exact.draw_predictions(schools, 20_000, of="mean").to_numpy()
alone = np.random.default_rng(SEED).normal(schools.y, schools.se, gains.shape)
leads = {name: (each.argmax(axis=1) == top).mean() for name, each in (("pooled", gains), ("alone", alone))}
exercise(
    f"School {schools.school[top]} reported the largest gain. How probable is it that its course is best?",
    f"""Under partial pooling, {leads["pooled"]:.0%}. With no pooling it would seem to be
    {leads["alone"]:.0%}, and a blind guess gives {1 / len(schools):.1%}. The largest of several noisy
    estimates is usually a lucky one, and pooling allows for that.""",
)

# %% exercise
some = sorted(ROWS)[len(ROWS) // 2]
larger = error_of(fit_both(some, wide, 4 * GROUPS))
exercise(
    f"""With {some} rows in a group and an sd of {wide}, Laplace is {errors.loc[some, wide]:.2f} standard
    errors out. Would four times as many groups cure that?""",
    f"""No: it becomes {larger:.2f}. Each new group brings the same error in its own integral, so the bias
    stays while the standard errors halve. The cure is a better integral.""",
)
