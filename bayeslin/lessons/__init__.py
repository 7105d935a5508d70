"""The table of lessons. It loads nothing heavy, so listing them is instant; running.py runs one."""

from dataclasses import dataclass
from pathlib import Path

from bayeslin.core.errors import InputError, choose


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    title: str
    summary: str

    @property
    def path(self) -> Path:
        return Path(__file__).with_name("sources") / f"{self.name}.py"


_ALL = [
    (
        "gaussians",
        "Bayes’ theorem for Gaussians",
        "Learning a line one point at a time, and NUTS agreeing with the algebra.",
    ),
    (
        "bases",
        "Basis functions and the evidence",
        "Predictive bands, how many functions to use, and what an unknown noise costs Laplace and VB.",
    ),
    (
        "shrinkage",
        "Gauss–Markov, ridge and Lasso",
        "Bias against variance, the geometry of a constraint, and a mode that is not the posterior.",
    ),
    (
        "classifiers",
        "Three ways to classify",
        "Least squares, a generative model and logistic regression, with outliers and with little data.",
    ),
    (
        "laplace",
        "The Laplace approximation",
        "A local method, on skewed and two-peaked densities, and how it depends on the parametrisation.",
    ),
    (
        "challenger",
        "Bayesian logistic regression",
        "Plug-in, Laplace, VB, EP and NUTS on the Challenger data. When does the error change a decision?",
    ),
    (
        "failures",
        "When Laplace fails",
        "Few rows, many columns and separation, and what each better method costs.",
    ),
    (
        "margins",
        "Maximum margin and kernels",
        "The widest street between two classes, beside the Bayesian boundary.",
    ),
    (
        "groups",
        "Groups and pooling",
        "Eight schools, why the effects must be integrated out, and where Laplace’s integral breaks.",
    ),
    (
        "choosing",
        "Choosing a model",
        "The evidence, BIC and LOO, and when the prior or the approximation changes the winner.",
    ),
    (
        "misfit",
        "A good approximation of a bad model",
        "Poisson against negative binomial, and normal against Student-t: what a verdict cannot see.",
    ),
]
LESSONS: dict[str, Lesson] = {row[0]: Lesson(number, *row) for number, row in enumerate(_ALL, 1)}


def find_lesson(name: str | int) -> Lesson:
    """By its name or its number."""
    if not str(name).isdecimal():
        return choose(LESSONS, str(name), "lesson")
    numbered = {str(lesson.number): lesson for lesson in LESSONS.values()}
    if (number := str(name).lstrip("0")) not in numbered:
        raise InputError(
            f"There is no lesson {name}. Give 1 to {len(LESSONS)}; `bayeslin lesson` lists them."
        )
    return numbered[number]
