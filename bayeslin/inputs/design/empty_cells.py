"""The columns of an interaction that no row informs, because a combination of levels never occurs.

Its column is then 0 in every row or, if the combination holds a baseline, a combination of other
columns. A fit that leaves such a column out can predict just the rows that keep to the same rule.
"""

from collections.abc import Iterator

import numpy as np

from bayeslin.inputs.design.blocks import block_names
from bayeslin.inputs.design.encoder import Encoder, Omitted
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.degeneracy import dependent_columns
from bayeslin.numerics.rank import column_lengths
from bayeslin.numerics.triangles import stacked_triangle

_IN_SPAN = 1e-10
"""A unit column this near to the span of earlier ones adds nothing to them."""


def zero_columns(encoder: Encoder, matrix: Array) -> Omitted:
    """The columns of interactions that are 0 in every row."""
    crossed = {name for block in encoder.blocks if len(block) > 1 for name in block_names(block)}
    return {name: {} for j, name in enumerate(encoder.names) if name in crossed and not matrix[:, j].any()}


def redundant_columns(encoder: Encoder, matrix: Array) -> Omitted:
    """Those, and each column of an interaction with a category that earlier columns span, as in R's lm."""
    names, omitted = encoder.names, zero_columns(encoder, matrix)
    crossed = {
        name
        for block in encoder.blocks
        if len(block) > 1 and any(factor.levels for factor, _ in block)
        for name in block_names(block)
    }
    for group in dependent_columns(matrix) if crossed else ():
        order = sorted(group, key=lambda column: names[column] in crossed)
        for column, shares in _spanned(matrix[:, order]):
            if names[order[column]] in crossed:
                omitted[names[order[column]]] = {names[order[j]]: share for j, share in shares.items()}
    return {name: omitted[name] for name in names if name in omitted}


def _spanned(matrix: Array) -> Iterator[tuple[int, dict[int, float]]]:
    """Each column that those before it span, with their shares in it. Gram–Schmidt on the QR triangle."""
    from scipy.linalg import solve_triangular

    lengths = column_lengths(matrix)
    unit = stacked_triangle([matrix / lengths], len(lengths))
    axes, upper = np.zeros((2, len(unit), len(unit)))
    kept: list[int] = []
    for column, vector in enumerate(unit.T):
        rank = len(kept)
        along = axes[:rank] @ vector
        along += axes[:rank] @ (vector - along @ axes[:rank])
        rest = vector - along @ axes[:rank]
        if (distance := np.linalg.norm(rest)) > _IN_SPAN:
            axes[rank] = rest / distance
            upper[: rank + 1, rank] = [*along, distance]
            kept.append(column)
            continue
        shares = solve_triangular(upper[:rank, :rank], along) if rank else along
        pairs = zip(kept, shares, strict=True)
        yield column, {j: float(s * lengths[column] / lengths[j]) for j, s in pairs if abs(s) > _IN_SPAN}
