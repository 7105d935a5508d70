"""R's formulas over partitions, against the fit in memory."""

import numpy as np
import pandas as pd
import pytest

import bayeslin
from tests.api.test_partitioned import both, codes, small_pieces  # noqa: F401
from tests.parquet import example, write_parts

# All but the last rows look like counts with whole weights, and two rows alone have the third code.
DATA = example().assign(
    share=lambda d: (d.hits / d.trials).where(d.index > 2900, d.hits.clip(upper=1)),
    part=lambda d: np.where(d.index == 2871, 0.5, 1),
    code=lambda d: np.where(d.group == "rare", 3, d.index % 2 + 1),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(DATA, tmp_path_factory.mktemp("parts"))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (
            "y ~ I(-x^2) + factor(code, labels=c('a', 'b', 'c')) + offset(shift) + offset(x)",
            {"offset": "hits"},
        ),
        ("y ~ relevel(as.factor(code), ref='3') + ns(x, knots=c(-1, 1), Boundary.knots=c(-2, 2))", {}),
        ("cbind(hits, trials - hits) ~ poly(x, 2, raw=TRUE)", {}),
        ("share ~ x", {"trials": "trials"}),
        ("hits ~ x", {"trials": 20}),
        ("relevel(factor(answer), ref='yes') ~ x", {}),
    ],
)
def test_both_routes_agree(folder, tmp_path, formula, options):
    summed, whole = both(formula, folder, **options)
    loaded = bayeslin.load(summed.save(tmp_path / "fit.json"))
    pd.testing.assert_frame_equal(loaded.predict(DATA[::97]), whole.predict(DATA[::97]), rtol=1e-6)


def test_one_fractional_weight_is_found(folder):
    assert "fractional-weights" in codes(both("y ~ x", folder, "exact", weights="part")[0])


def test_knots_at_quantiles_need_all_the_rows(folder):
    with pytest.raises(bayeslin.InputError, match=r"Boundary\.knots given"):
        bayeslin.fit("y ~ ns(x, 3)", folder, method="exact", jobs=1)
