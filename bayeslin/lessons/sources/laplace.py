"""The Laplace approximation in one dimension."""

# %%
from functools import partial

import numpy as np
from scipy import special, stats

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, say, slider

COUNTS = [1, 2, 5, 10, 25, 100]  # events seen
SEPARATIONS = [0, 1, 2, 3, 4, 5, 7]  # between two peaks
SHARE = 0.7  # of the probability in the wide peak
POWERS = [1, 0.75, 0.5, 1 / 3, 0.15, 0]  # changes of variable; 0 is the logarithm
FEW = 2  # events seen, in the part on changes of variable

# %% text
say(r"""
## The question

> The Laplace approximation replaces a density with a Gaussian, after looking at it in just one place. How
> much can one place tell us, and what does it miss?

## The method

We can evaluate $f(z)$, but do not know the constant $Z$ that makes $p(z) = f(z) / Z$ a density. Climb to a
mode $z_0$. The slope there is zero, so the Taylor series of $\ln\, f$ begins with a parabola:

$$\ln\, f(z) \approx \ln\, f(z_0) - \frac{A}{2}(z - z_0)^2 \qquad
A = -\frac{d^2 \ln\, f}{dz^2}(z_0)$$

The exponential of a parabola is a Gaussian, and we know its integral. So we get both a density and an
estimate of $Z$, which for a posterior is the evidence.

$$q(z) = \mathcal{N}(z \mid z_0, A^{-1}) \qquad Z \approx f(z_0)\sqrt{2\pi / A}$$

## A skewed density

We count $k$ events in an hour, and ask for their rate $z$. With a Poisson likelihood and a flat prior,
$f(z) = z^k e^{-z}$. This is a gamma density, so the truth is known and we can grade the approximation.
""")


# %%
def log_rate(z: np.ndarray, count: int) -> float:
    return count * np.log(z[0]) - z[0]


skewed = {k: bayeslin.laplace_approximation(partial(log_rate, count=k), start=[1.0]) for k in COUNTS}

# %% drawing
gaussian = {k: stats.norm(q.mean[0], np.sqrt(q.cov[0, 0])) for k, q in skewed.items()}
shift = {k: (k + 1 - gaussian[k].mean()) / np.sqrt(k + 1) for k in COUNTS}


def draw_skewed(count: int) -> Panels:
    p, q = stats.gamma(count + 1), gaussian[count]
    z = q.mean() + q.std() * np.linspace(-4, 6, 241)
    density = Plot("The density", "rate z", None, (z[0], z[-1]), (0, 1.08 * q.pdf(q.mean())))
    density.band(z, 0, p.pdf(z), "grey", tint=0.4)
    density.line(z, p.pdf(z), "black", "truth")
    density.line(z, q.pdf(z), "laplace")
    density.upright(p.mean(), "true mean")
    yield density
    logs = Plot("Its logarithm", "rate z", "ln f, from its peak", (z[0], z[-1]), (-6, 0.4))
    logs.line(z, np.maximum(p.logpdf(z) - p.logpdf(count), -20), "black")
    logs.line(z, q.logpdf(z) - q.logpdf(q.mean()), "laplace")
    yield logs
    negative = f"{q.cdf(0):.1%}" if q.cdf(0) >= 0.001 else "under 0.1%"
    yield f"""The mean is {shift[count]:.2f} sds too low, and {negative} of the Gaussian is on negative
        rates."""


caption = """In the logarithm, the parabola has the same peak and the same curvature as the truth. Away from
    the peak, nothing holds it to the truth at all."""
slider(draw_skewed, "Events seen, k", COUNTS, 2, "A parabola at the peak", caption)

# %% text
least, most = min(COUNTS), max(COUNTS)
say(rf"""
A Gaussian is symmetric, so its mean is its mode. A skewed density has its mean out towards the long tail. At
$k = {least}$ the two are {shift[least]:.2f} sds apart, and at $k = {most}$ they are {shift[most]:.2f} apart.
Data do cure the error, but only as $1 / \sqrt{{k}}$: it takes four times as much to halve it.

## Two peaks

Now let $f$ be a mixture of a wide Gaussian, which holds {SHARE:.0%} of the probability, and a narrow one. It
is already normalised, so $Z = 1$. We start the climb once from each side.
""")


# %%
def mixture(z: np.ndarray, gap: float) -> np.ndarray:
    return SHARE * stats.norm.pdf(z, -gap / 2, 1.2) + (1 - SHARE) * stats.norm.pdf(z, gap / 2, 0.35)


def log_mixture(z: np.ndarray, gap: float) -> float:
    return np.log(mixture(z, gap))[0]


climbs = {
    gap: [
        bayeslin.laplace_approximation(partial(log_mixture, gap=gap), [start])
        for start in (-gap / 2 - 0.3, gap / 2 + 0.1)
    ]
    for gap in SEPARATIONS
}


# %% drawing
def draw_peaks(gap: int) -> Panels:
    z = np.linspace(-max(SEPARATIONS) / 2 - 4, max(SEPARATIONS) / 2 + 2, 281)
    top = 1.1 * mixture(z, gap).max()
    for side, q in zip(("left", "right"), climbs[gap], strict=True):
        plot = Plot(f"Started on the {side}: Z ≈ {np.exp(q.log_evidence):.2f}", "z", None, ylim=(0, top))
        plot.band(z, 0, mixture(z, gap), "grey", tint=0.4)
        plot.line(z, mixture(z, gap), "black", "truth")
        fitted = np.exp(q.log_evidence) * stats.norm.pdf(z, q.mean[0], np.sqrt(q.cov[0, 0]))
        plot.line(z, fitted, "laplace", "Laplace, times its estimate of Z", linewidth=2.2)
        yield plot
    left, right = (q.mean[0] for q in climbs[gap])
    yield (
        "Both climbs reach one mode."
        if abs(left - right) < 0.01
        else f"The climbs end at {left:.2f} and {right:.2f}."
    )


caption = "Each Gaussian fits its own peak well, and gives no hint that there is another. The true Z is 1."
slider(draw_peaks, "Distance between the peaks", SEPARATIONS, 5, "The answer depends on the start", caption)

# %% text
apart = max(SEPARATIONS)
wide, narrow = climbs[apart]
heights = mixture(np.array([wide.mean[0], narrow.mean[0]]), apart)
say(f"""
Finding the highest mode would not save us. The narrow peak is {heights[1] / heights[0]:.1f} times as high as
the wide one, yet it holds {np.exp(narrow.log_evidence):.0%} of the probability. Probability is height times
width, and an optimiser sees only height.
""")

# %% text
say(r"""
## The same belief in other coordinates

Go back to the rate. We could as well have worked with its logarithm, or its square root. A change of variable
leaves every probability as it was, but multiplies the density by a Jacobian, which moves the mode and alters
the curvature. The family of powers below
runs from $z - 1$ at $\alpha = 1$ to $\ln z$ at $\alpha = 0$.

$$u = \frac{z^\alpha - 1}{\alpha} \qquad f_u(u) = f(z)\,\frac{dz}{du} = f(z)\,z^{1 - \alpha}$$
""")


# %%
def log_changed(u: np.ndarray, power: float) -> float:
    z = special.inv_boxcox(u, power)
    return log_rate(z, FEW) + (1 - power) * np.log(z[0])


changed = {a: bayeslin.laplace_approximation(partial(log_changed, power=a), [0.0]) for a in POWERS}

# %% drawing
truth = stats.gamma(FEW + 1)
rates = np.linspace(1e-4, truth.ppf(0.99999), 4000)
fitted_u = {a: stats.norm(q.mean[0], np.sqrt(q.cov[0, 0])) for a, q in changed.items()}
mapped = {a: q.pdf(special.boxcox(rates, a)) * rates ** (a - 1) for a, q in fitted_u.items()}
misplaced = {a: 1 - np.trapezoid(np.minimum(mapped[a], truth.pdf(rates)), rates) for a in POWERS}
spiked = [a for a in POWERS if mapped[a][0] > mapped[a][1] + 0.05 * truth.pdf(FEW)]
drawn = np.r_[:16, 16 : len(rates) : 16]  # closely near zero, to keep a spike as thin as it is


def draw_changed(power: float) -> Panels:
    q = fitted_u[power]
    u = q.mean() + q.std() * np.linspace(-4.5, 4.5, 200)
    z = special.inv_boxcox(u, power)
    exact = np.nan_to_num(truth.pdf(z) * z ** (1 - power))
    there = Plot("Where the Gaussian is fitted", "u", None, ylim=(0, 1.1 * exact.max()))
    there.band(u, 0, exact, "grey", tint=0.4)
    there.line(u, exact, "black", "truth")
    there.line(u, q.pdf(u), "laplace")
    if power and -1 / power > u[0]:
        there.upright(-1 / power, "the edge, where z = 0")
    yield there
    back = Plot("Mapped back to the rate", "rate z", None, (0, truth.ppf(0.9995)), (0, 1.2 * truth.pdf(FEW)))
    back.band(rates[drawn], 0, truth.pdf(rates[drawn]), "grey", tint=0.4)
    back.line(rates[drawn], truth.pdf(rates[drawn]), "black")
    back.line(rates[drawn], mapped[power][drawn], "laplace")
    yield back
    spike = " The spike at zero is the Gaussian's tail, at the edge." * (power in spiked)
    yield f"{misplaced[power]:.1%} of the probability is in the wrong place.{spike}"


caption = """The true density of the rate never changes, but its approximation does. The rate has its long
    tail on the right, and its logarithm on the left; in between there is almost no skew. For α between 0 and
    1, the Gaussian's tail runs over the edge where z = 0. Mapping back squeezes the part beside that edge
    into a sliver of rates, which shows as a spike if the tail is thick enough there."""
slider(draw_changed, "Power α", POWERS, 0.5, "One posterior, many Laplace approximations", caption)

# %% text
best = min(POWERS, key=lambda power: misplaced[power])
say(rf"""
With $k = {FEW}$, the approximation misplaces {misplaced[max(POWERS)]:.1%} of the probability at
$\alpha = {max(POWERS):.2g}$, {misplaced[min(POWERS)]:.1%} at $\alpha = {min(POWERS):.2g}$, and only
{misplaced[best]:.1%} at $\alpha = {best:.2g}$. (This share is the total variation distance.) There is no such
thing as *the* Laplace approximation of a posterior, only one for each choice of coordinates.

## What to take away

- Laplace uses the height and the curvature at one mode. It is cheap because it is local.
- Skew makes it miss the mean, and that error fades slowly as the data grow.
- It cannot see a second peak, and nothing in its output warns of one. Only a check from outside can.
- It depends on the parametrisation. Choose coordinates with no boundary and little skew, and keep the
  Jacobian.

## Exercises
""")

# %% exercise
ratio = {k: np.exp(skewed[k].log_evidence - special.gammaln(k + 1)) for k in COUNTS}
exercise(
    r"""For $f(z) = z^k e^{-z}$ the true constant is $Z = k!$. Work out Laplace's estimate by hand. Do you
    know it?""",
    rf"""The mode is $z_0 = k$ and the curvature is $A = 1/k$, so $k! \approx k^k e^{{-k}} \sqrt{{2\pi k}}$.
    That is Stirling's formula. It gives {ratio[least]:.1%} of the truth at $k = {least}$ and
    {ratio[most]:.2%} at $k = {most}$. Skew adds on one side about what it takes from the other, so $Z$ comes
    out better than the mean does.""",
)

# %% exercise
totals = {gap: sum(np.exp(q.log_evidence) for q in pair) for gap, pair in climbs.items()}
exercise(
    "Could you repair the two-peaked case by adding up one Gaussian for each climb?",
    f"""Yes, if the peaks are far apart and you find each exactly once. At a distance of {apart} the two
    estimates of $Z$ add up to {totals[apart]:.3f}. At {min(SEPARATIONS)} they add up to
    {totals[min(SEPARATIONS)]:.2f}, since both climbs reach the same peak. In many dimensions, the hard part
    is to know that none was missed.""",
)


# %% exercise
def log_student(z: np.ndarray) -> float:
    return stats.t.logpdf(z[0], df=3)


heavy_sd = np.sqrt(bayeslin.laplace_approximation(log_student, [1.0]).cov[0, 0])
outside = 2 * stats.t.sf(1.96 * heavy_sd, df=3)
exercise(
    "Student's $t$ with 3 degrees of freedom is symmetric and has one peak. Is Laplace safe there?",
    f"""No. The curvature at the peak says nothing about the tails. Laplace gives an sd of {heavy_sd:.2f},
    where the truth is {stats.t.std(df=3):.2f}, and its “95%” interval holds {1 - outside:.0%} of the
    probability.""",
)
