"""The maximum-margin classifier (Bishop, section 7.1). classical/margin/program.py states the program."""

from dataclasses import replace
from math import comb

import numpy as np

from bayeslin.classical import classes
from bayeslin.classical.checks import number, refuse_offset
from bayeslin.classical.margin import kernels
from bayeslin.classical.margin.feature_margin import solve_with_features
from bayeslin.classical.margin.kernel_margin import FEW_ROWS, KernelProgram
from bayeslin.classical.margin.kernels import KernelMarginRule, MarginRule, PolynomialMarginRule
from bayeslin.classical.margin.program import Inseparable, Solution, certify_scores
from bayeslin.classical.records import Estimate, Options
from bayeslin.core.errors import ComputationError, InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments

_HIGHEST_DEGREE = 20
_CERTIFIED, _USABLE = 1e-5, 1e-2
"""KKT violations past which the answer carries a warning, and is withheld."""
_NO_BOUNDARY = (
    "Every row gets nearly the same score: at this cost, no boundary does better than none. "
    "Try a higher --cost, --standardize or another --kernel."
)


def max_margin(design: Design, options: Options) -> Estimate:
    """The estimate is b, named Intercept, and for the linear kernel w = Σaₙtₙxₙ.

    A row that stands for several observations has that many times the cost, and their multipliers' sum.
    """
    refuse_offset(design, "max-margin", "its score is scaled by the margin, so no term of it can be known")
    counts, columns = classes.require_every_class(design, "max-margin"), classes.input_columns(design)
    if not columns.size:
        raise InputError("max-margin needs a predictor to draw a boundary in. Add one to the formula.")
    options = _with_defaults(options, design, columns)
    rows, labels = np.nonzero(counts)
    inputs, signs = design.matrix[np.ix_(rows, columns)], 2.0 * labels - 1
    costs = (options.cost or np.inf) * counts[rows, labels]
    peak = np.abs(inputs).max()
    if peak and np.log10(peak) * (options.degree or 1) > 100:
        raise InputError(f"Inputs as large as {peak:.3g} would overflow the kernel. Use --standardize.")
    try:
        with np.errstate(all="ignore"):  # Whatever goes wrong shows in the certificate.
            solution, rule = _solve(inputs, signs, costs, columns, options)
            scores, rounding = rule.scores(design.matrix)
            solved = solution.violation <= _CERTIFIED
            solution = certify_scores(solution, scores[rows], rounding[rows], signs, costs)
    except Inseparable:
        raise _inseparable(inputs, signs, design.rows[rows] + 1) from None
    notes = _judge(solution, solved, options)
    if np.ptp(solution.scores) < _CERTIFIED:
        notes += (Note("no-boundary", _NO_BOUNDARY),)
    if design.intercept is None:
        notes += (Note("intercept-added", "The formula has no intercept, but max-margin always fits its b."),)

    support = solution.dual > 0
    flat = np.ptp(solution.scores) < 1e-13 or solution.squared_norm == 0
    details = {
        "kernel": "custom" if callable(options.kernel) else options.kernel,
        "degree": options.degree,
        "gamma": options.gamma,
        "cost": options.cost,
        "margin": None if flat else solution.squared_norm**-0.5,
        "b": solution.bias,
        "w": rule.named_weights(design.names),
        "objective": solution.objective,
        "duality_gap": solution.gap,
        "kkt_violation": solution.violation,
        "support_rows": (design.rows[rows[support]] + 1).tolist(),
        "support_signs": signs[support].astype(int).tolist(),
        "dual": solution.dual[support].tolist(),
        "training_error": float(np.average((solution.scores > 0) != labels, weights=counts[rows, labels])),
    }
    names: tuple[str, ...] = ("Intercept",)
    estimate = np.array([solution.bias])
    if options.kernel == "linear":
        names = classes.names_with_intercept(design)
        estimate = classes.with_intercept(design, solution.bias, rule.expansion()[1])
    return Estimate(names, estimate, estimate * np.nan, details, rule, notes)


def _with_defaults(options: Options, design: Design, columns: Array) -> Options:
    """The options checked, with their defaults filled in."""
    kernel = "linear" if options.kernel is None else options.kernel
    if not callable(kernel) and not (isinstance(kernel, str) and kernel in kernels.KERNELS):
        raise InputError(f"--kernel is {kernel!r}. Give linear, poly or rbf; or, from Python, a function.")
    for option, value, owner in (("--degree", options.degree, "poly"), ("--gamma", options.gamma, "rbf")):
        if value is not None and kernel != owner:
            raise InputError(
                f"{option} belongs to the {owner} kernel. Add --kernel {owner}, or leave it out."
            )
    degree = gamma = None
    if kernel == "poly":
        asked = 3 if options.degree is None else number(options.degree, "--degree")
        if (degree := int(asked)) != asked or degree > _HIGHEST_DEGREE:
            raise InputError(f"--degree is {asked:g}. Give a whole number from 1 to {_HIGHEST_DEGREE}.")
    if kernel == "rbf" and options.gamma is None:
        gamma = 1 / (float(np.sum(column_moments(design.matrix, design.counts)[1][columns] ** 2)) or 1)
    elif kernel == "rbf":
        gamma = number(options.gamma, "--gamma")
    cost = None if options.cost is None else number(options.cost, "--cost")
    if cost is not None and not 1e-30 <= cost <= 1e30:
        raise InputError(f"--cost is {cost:g}. Give one from 1e-30 to 1e30, or none for a hard margin.")
    return replace(options, kernel=kernel, degree=degree, gamma=gamma, cost=cost)


def _solve(
    inputs: Array, signs: Array, costs: Array, columns: Array, options: Options
) -> tuple[Solution, MarginRule]:
    """Work with explicit features if they are few, since no choice of units upsets that route."""
    kernel, degree = options.kernel or "linear", options.degree or 1
    count, size = len(inputs), comb(len(columns) + degree, degree) - 1
    affordable = count * size <= 2e7 and count * size * min(count, size) <= 2e10 and size <= 50_000
    explicit = kernel == "linear" or (kernel == "poly" and (affordable or size <= 100))
    factors = kernels.monomial_factors(len(columns), degree) if explicit else np.zeros((0, 1), dtype=int)
    scales = kernels.monomial_scales(factors)

    def features() -> Array:
        return kernels.monomials(inputs, factors) * scales

    if explicit and (degree == 1 or size <= 100 or count <= FEW_ROWS):
        solution = solve_with_features(features(), signs, costs, options.progress)
    else:
        function = kernels.kernel_function(kernel, options.degree, options.gamma)
        if callable(kernel):
            kernels.require_valid_kernel(function, inputs)
        program = KernelProgram(function, inputs, signs, costs, options.progress)
        solution = program.solve(features if explicit else None, explicit and size <= 500)
    if not explicit:
        used = solution.dual > 0
        support = inputs[used], (solution.dual * signs)[used]
        return solution, KernelMarginRule(
            columns, solution.bias, kernel, options.degree, options.gamma, *support
        )
    if solution.weights is None and not solution.violation <= _CERTIFIED:
        # Rounding spoilt the solution from the kernel.
        solution = solve_with_features(features(), signs, costs, options.progress)
    weights = (solution.dual * signs) @ features() if solution.weights is None else solution.weights
    return solution, PolynomialMarginRule(columns, solution.bias, factors, weights * scales)


def _inseparable(inputs: Array, signs: Array, row_numbers: Array) -> InputError:
    _, first, inverse = np.unique(inputs + 0.0, axis=0, return_index=True, return_inverse=True)
    twins = first[inverse.ravel()]
    clashes = np.flatnonzero(signs != signs[twins])
    cause = "this kernel cannot separate the classes by a margin wider than rounding"
    if clashes.size:
        one, other = row_numbers[twins[clashes[0]]], row_numbers[clashes[0]]
        where = f"rows {one} and {other} have equal inputs but different"
        if one == other:
            where = f"row {one} has both"
        cause = f"{where} classes, so no boundary can separate them"
    return InputError(f"There is no hard margin: {cause}. Give --cost, such as --cost 1, for a soft margin.")


def _judge(solution: Solution, solved: bool, options: Options) -> tuple[Note, ...]:
    """`solved`: whether the solver's own certificate held, before the predictions were checked."""
    if solution.violation <= _CERTIFIED:
        return ()
    remedy = "Give --cost for a soft margin" if options.cost is None else "Give a smaller --cost"
    found = f"the KKT conditions hold only to {solution.violation:.1g}. {remedy}, or use --standardize."
    if solved:
        found = (
            "large terms cancel in the scores, so that in predictions the KKT conditions hold only to "
            f"{solution.violation:.1g}. Use --standardize, or centre the columns that are far from zero."
        )
        if options.cost is None:
            found += " If there is then no hard margin, give --cost for a soft one."
    if solution.violation <= _USABLE:
        return (Note("not-converged", f"The margin is approximate: {found}"),)
    if options.cost is None:
        raise InputError(f"No hard margin was found within the limits of rounding and of work: {found}")
    raise ComputationError(f"max-margin could not certify an answer: {found}")
