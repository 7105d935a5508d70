"""Points from a PyMC model's prior, one variable at a time, so that one which cannot be drawn spoils none."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslin.models.foreign.graphs import upstream
from bayeslin.numerics.arrays import Array

Compiler = Callable[[list[Any]], Any]
"""From graphs of the model's unconstrained values to an interpreted function of θ."""

_WIDEST = 1000.0
_WIDEST_TRANSFORMED = 5.0
"""Most transforms are logarithms, so a few units span orders of magnitude."""


def draw_from_prior(
    model: Any, variable: Any, compiler: Compiler, points: Array, place: slice, rng: np.random.Generator
) -> Array:
    """The variable's unconstrained value, at points θ that hold its parents and, in `place`, its start."""
    transform = model.rvs_to_transforms[variable]
    draw = new_draw(variable)
    if transform is not None:
        draw = transform.forward(_arranged(draw, transform), *variable.owner.inputs)
    function = drawing(model, [draw], compiler, rng)
    draws = np.full_like(points[:, place], np.nan)
    for row, point in enumerate(points):
        try:
            draws[row] = function(point)[0].ravel()
        except NotImplementedError:  # Flat, ICAR and a CustomDist with only a density have no draws.
            break
        except Exception:  # Extreme parents can break a sampler, and it may be the user's own code.
            continue
    # What has no draw is scattered widely.
    widths = (_WIDEST if transform is None else _WIDEST_TRANSFORMED) ** rng.uniform(size=(len(points), 1))
    return np.where(np.isfinite(draws), draws, points[:, place] + widths * rng.standard_normal(draws.shape))


def new_draw(variable: Any) -> Any:
    """A copy, as the variable itself would be replaced by its value along with its parents."""
    return variable.owner.clone().outputs[variable.index]


def drawing(
    model: Any, draws: list[Any], compiler: Compiler, rng: np.random.Generator
) -> Callable[[Array], list[Array]]:
    """From θ, which gives their parents, to one value of each of these random graphs."""
    from pytensor.graph.replace import clone_replace

    graphs = model.replace_rvs_by_values(draws)
    # Generators of our own leave the user's later draws as they would have been.
    theirs = filter(_is_generator, upstream(graphs))
    ours = {each: type(each)(type=each.type, value=np.random.default_rng(0), strict=False) for each in theirs}
    function = compiler(clone_replace(graphs, ours))

    def draw(point: Array) -> list[Array]:
        # PyMC does not advance the generators of pymc.dims, so each draw is given its own.
        for generator in ours.values():
            generator.set_value(np.random.default_rng(rng.integers(2**62)), borrow=True)
        return list(function(point))

    return draw


def _is_generator(variable: Any) -> bool:
    return hasattr(variable, "get_value") and isinstance(variable.get_value(borrow=True), np.random.Generator)


def _arranged(draw: Any, transform: Any) -> Any:
    """PyMC's draws ignore an ordering. Sorted, they keep the prior's scale and obey it."""
    import pytensor.tensor as pt
    from pymc.distributions.transforms import Ordered

    for step in getattr(transform, "transform_list", [transform]):
        if isinstance(step, Ordered):
            ascending = pt.sort(draw, axis=-1)
            return ascending if step.ascending else ascending[..., ::-1]
    return draw
