"""Basis functions, predictive bands and the evidence."""

# %%
import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, say, slider, table, verdicts

SEED = 1
SIZES = [3, 6, 9, 11, 14, 20, 30, 45]  # how many basis functions to try
PRIOR_SD = 50  # of each weight, in g
FEW_ROWS = [18, 27, 45, 67, 133]  # for the part on unknown noise

# %% text
say(r"""
## The question

> A crash test gives a noisy curve that is nothing like a straight line. How can a linear model follow it, and
> how flexible should that model be? And what changes when the size of the noise is unknown?

## Linear in the weights

Pass the input through $M$ fixed *basis functions*, and take a weighted sum. Here they are Gaussian bumps,
evenly spaced, each as wide as the gap $s$ between two centres; $\phi_0 = 1$ carries the intercept.

$$t = \sum_{j=0}^{M} w_j\,\phi_j(x) + \varepsilon \qquad
\phi_j(x) = \exp\left(-\frac{(x - \mu_j)^2}{2s^2}\right)$$

The curve bends in $x$ but is linear in $\mathbf{w}$, so for a given noise sd $\sigma$ the last lesson's
theorem applies, with the design matrix $\mathbf{\Phi}$ as $\mathbf{A}$. It gives the posterior
$\mathcal{N}(\mathbf{m}_N, \mathbf{S}_N)$, and with it a forecast whose variance has two parts: the noise, and
what we do not know about the curve.

$$p(t \mid x, \mathbf{t}) = \mathcal{N}(t \mid \mathbf{m}_N^\mathrm{T}\boldsymbol{\phi},\;
\sigma^2 + \boldsymbol{\phi}^\mathrm{T}\mathbf{S}_N\boldsymbol{\phi})$$

It also gives the *evidence*: the probability that the model, with its prior
$\mathcal{N}(\mathbf{0}, \mathbf{S}_0)$, gave to these data before it saw them.

$$p(\mathbf{t}) = \int p(\mathbf{t} \mid \mathbf{w})\,p(\mathbf{w})\,d\mathbf{w} = \mathcal{N}(\mathbf{t}
\mid \mathbf{0},\; \sigma^2\mathbf{I} + \mathbf{\Phi}\mathbf{S}_0\mathbf{\Phi}^\mathrm{T})$$

We do not know $\sigma$, so the method `exact` averages all of these over it, by a one-dimensional integral.
Its prior on $\sigma$ is exponential. The data are Silverman's (1985) readings of a head's acceleration in a
simulated motorcycle crash.
""")

# %%
crash = bayeslin.dataset("mcycle")
prior = f"normal(0, {PRIOR_SD})"

fits = {
    size: bayeslin.fit(f"accel ~ gaussian(times, {size})", crash, method="exact", prior=prior, seed=SEED)
    for size in SIZES
}
evidence = pd.Series({size: fit.to_dict()["log_evidence"] for size, fit in fits.items()})
best = evidence.idxmax()

# %% drawing
times = np.linspace(crash.times.min(), crash.times.max(), 150)
misfit = {
    size: np.sqrt(np.mean((fit.predict(crash)["mean"] - crash.accel) ** 2)) for size, fit in fits.items()
}


def draw_fit(size: int) -> Panels:
    found = fits[size].predict(pd.DataFrame({"times": times}))
    curve = Plot("The fit", "time (ms)", "acceleration (g)", ylim=(-215, 130))
    curve.band(times, found["q025"], found["q975"], "blue", "95% of new readings", tint=0.13)
    spread = 2 * found["sd"]
    curve.band(times, found["mean"] - spread, found["mean"] + spread, "blue", "the curve ± 2 sd", tint=0.38)
    curve.line(times, found["mean"], "blue")
    curve.points(crash.times, crash.accel, "black", "readings", markersize=3)
    centres, gap = np.linspace(times[0], times[-1], size, retstep=True)
    for centre in centres:
        near = np.clip(centre + gap * np.linspace(-3, 3, 25), times[0], times[-1])
        bump = np.exp(-(((near - centre) / gap) ** 2) / 2)
        curve.line(near, 30 * bump - 214, "grey", "basis functions", linewidth=0.7)
    yield curve
    score = Plot("The evidence", "basis functions", "log evidence", log="x")
    score.line(SIZES, evidence, "black", marked=True)
    score.rings(size, evidence[size])
    yield score
    yield f"Log evidence {evidence[size]:.1f}. The readings lie {misfit[size]:.1f} g from the curve (rms)."


caption = """The dark band is doubt about the curve, and is widest where readings are few. The pale band adds
    the noise. The bumps along the bottom are the basis functions, not to scale. The ring follows the
    slider."""
slider(draw_fit, "Basis functions", SIZES, best, "Too stiff, about right, too loose", caption)

# %% text
most = max(SIZES)
say(f"""
From {best} functions to {most}, the distance from the readings to the curve goes from {misfit[best]:.1f} g to
{misfit[most]:.1f} g, so a measure of fit would choose the larger model. The evidence prefers {best}, by
{evidence[best] - evidence[most]:.1f} in its log. A flexible model could have explained many other data sets
too, and its probability is spread over all of them. No data were held out to learn this.
""")

# %% text
say(r"""
## What an unknown noise costs

With $\sigma$ unknown the posterior is no longer Gaussian: the larger $\sigma$ is, the more room the weights
have. Two fast methods ignore this link. The *Laplace approximation* puts one Gaussian at the joint mode of
$\mathbf{w}$ and $\ln\sigma$. *Variational Bayes* (VB) finds the best product $q(\mathbf{w})\,q(\sigma)$.
Under broad priors, with $N$ readings and $M + 1$ weights, the methods aim at

$$\text{joint mode:}\;\; \sigma^2 \approx \frac{R}{N} \qquad
\text{exact, and VB:}\;\; \sigma^2 \approx \frac{R}{N - (M + 1)}$$

(Here $R$ is the sum of squares that the best curve leaves.) The mode forgets that the weights have already
absorbed some of the noise. Our prior is not broad: it holds the weights back, so they absorb less, and the
gap is smaller than this. We thin the readings to make it matter, and let `check` grade both methods.
""")

# %%
formula = f"accel ~ gaussian(times, {best})"
thinned = {rows: crash.iloc[np.linspace(0, len(crash) - 1, rows).astype(int)] for rows in FEW_ROWS}
checks = {
    rows: bayeslin.check(formula, part, prior=prior, methods="exact,laplace,vb", seed=SEED)
    for rows, part in thinned.items()
}

# %% drawing
METHODS = ("exact", "laplace", "vb")
graded = {rows: result.to_dict()["methods"] for rows, result in checks.items()}
noise = {
    rows: pd.DataFrame({m: found[m]["parameters"]["sigma"] for m in METHODS})
    for rows, found in graded.items()
}


def draw_noise(rows: int) -> Panels:
    sigma = Plot("The posterior of the noise", "noise sd σ (g)", None, (0, 60))
    bands = Plot("95% of new readings", "time (ms)", "acceleration (g)", ylim=(-215, 160))
    for method in METHODS:
        fit = bayeslin.fit(formula, thinned[rows], method=method, prior=prior, seed=SEED)
        sigma.density(fit.draws(60_000)["sigma"], method, filled=method == "exact")
        found = fit.predict(pd.DataFrame({"times": times[::2]}))
        if method == "exact":
            bands.band(times[::2], found["q025"], found["q975"], "grey", tint=0.4)
        else:
            bands.line(times[::2], found[["q025", "q975"]], method, linewidth=1.4)
    bands.points(thinned[rows].times, thinned[rows].accel, "black", markersize=3)
    yield from (sigma, bands)
    found = "; ".join(f"{m} {s['mean']:.1f} ± {s['sd']:.1f}" for m, s in noise[rows].items())
    yield f"σ, mean ± sd: {found}."


few, many = sorted(FEW_ROWS)[len(FEW_ROWS) // 3], max(FEW_ROWS)
caption = """Laplace puts the noise too low, so its band is too narrow. VB has the right centre, but is too
    sure of it."""
slider(draw_noise, "Readings", FEW_ROWS, few, "Two approximations of an unknown noise", caption)
scores = {
    rows: {
        "Laplace": verdicts(checks[rows])["laplace"],
        "its mean of σ": noise[rows].loc["mean", "laplace"] / noise[rows].loc["mean", "exact"],
        "VB": verdicts(checks[rows])["vb"],
        "its sd of σ": noise[rows].loc["sd", "vb"] / noise[rows].loc["sd", "exact"],
    }
    for rows in FEW_ROWS
}
caption = """Each number is a share of the exact value. A verdict is good when every parameter's mean is
    within 0.1 posterior sds, its sd within 10%, and the ends of its 95% interval within 0.25 sds. It is
    borderline if the sampling noise of the check could change it."""
table(pd.DataFrame.from_dict(scores, orient="index").rename_axis("readings"), caption, ".0%")

# %% text
say(f"""
With {few} readings, Laplace finds only {scores[few]["its mean of σ"]:.0%} of the noise. With {many} it finds
{scores[many]["its mean of σ"]:.0%}, and is still graded *{scores[many]["Laplace"]}*: the posterior has
narrowed too, and the shortfall is {graded[many]["laplace"]["mean_error"]:.2f} of its sd. By then the bands
can hardly be told apart, so whether this matters depends on whether you want forecasts or the noise itself.

## What to take away

- “Linear” means linear in the weights. With basis functions, the same algebra fits curves.
- A forecast has two uncertainties. More data remove the one about the curve, but never the noise.
- The evidence weighs fit against flexibility by itself. It depends on the prior, and only ranks the models
  that you offer it.
- With many weights for each reading, Laplace underestimates the noise and VB is too sure of it. For a linear
  model neither is needed: the exact answer is one integral away.

## Exercises
""")

# %% exercise
vague = bayeslin.fit(formula, crash, method="exact", prior=f"normal(0, {100 * PRIOR_SD})", seed=SEED)
moved = (vague.predict(crash)["mean"] - fits[best].predict(crash)["mean"]).abs().mean()
lost = evidence[best] - vague.to_dict()["log_evidence"]
exercise(
    """Make the prior a hundred times wider, so as to “assume nothing”. What happens to the curve and the
    evidence?""",
    f"""The curve moves by only {moved:.1f} g on average, but the log evidence falls by {lost:.1f}. A vague
    prior bets on enormous curves that did not occur, and pays for each weight that the data pin down. A prior
    that is harmless for estimation can decide a comparison of models.""",
)

# %% exercise
forecast = fits[best].predict(crash)
covered = crash.accel.between(forecast["q025"], forecast["q975"])
early = crash.times < 14  # before the impact
scatter = (crash.accel - forecast["mean"]).groupby(early).std()
exercise(
    "In the first figure, look at the pale band before the impact. Which assumption is wrong?",
    f"""That the noise has one size. The residuals have an sd of {scatter[True]:.1f} g before the impact and
    {scatter[False]:.1f} g after it. The band holds {covered.mean():.0%} of all the readings, which looks
    fine, but it is far too wide at the start. Every model that we compared shares the fault, so the evidence
    could not reveal it.""",
)

# %% exercise
known = bayeslin.check(formula, thinned[few], prior=prior, noise_sd=23, methods="exact,laplace", seed=SEED)
exact, laplace = (pd.DataFrame(known.to_dict()["methods"][m]["parameters"]) for m in ("exact", "laplace"))
largest = (exact - laplace).abs().max(axis=None)
exercise(
    rf"Go back to {few} readings, but tell the model $\sigma$. How good is Laplace now?",
    f"""Exact: no mean, sd or interval differs from the closed form by more than {largest:.1g}. With a known
    noise the log posterior is quadratic, and a quadratic is what Laplace fits. All of its error came from
    that one unknown.""",
)
