"""Seeded properties of the priors' syntax for group effects."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models.priors.request import PriorRequest

seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)
RNG = np.random.default_rng(0)
COLUMNS = {name: RNG.normal(size=24) for name in "yxz"} | {"g": np.arange(24) % 4, "h": np.arange(24) % 3}
DESIGN = build_design("y ~ x + (x + log(abs(z)) | g) + (I(x >= 0) | g:h)", read_table(COLUMNS))
SDS = [name for group in DESIGN.groups for name in group.sd_names]
MATRICES = [group.correlation_names(group.sets[0]) for group in DESIGN.groups]
CORRELATIONS = [name for names in MATRICES for name in names]
NAMES = ["sd(*)", "cor(*)", "sd(x)", "cor(x, Intercept | g)", "sd(x | h)", "sigma", "x", *SDS, *CORRELATIONS]
PIECES = ["sd(", "cor(", "lkj(", "half_normal(", "Intercept", "flat", "sigma", "e999", *"xg|*,()=-012. `"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
ARGUMENTS = st.sampled_from(["", "2", "0", "-1", "1e999", "nan", "3, 2", "2*sigma", "rate=2"])
KINDS = st.sampled_from(["lkj", "normal", "half_normal", "half_student_t", "exponential", "inverse_gamma"])
PRIORS = st.builds(
    "{}={}".format, st.sampled_from(NAMES) | TEXT, st.builds("{}({})".format, KINDS, ARGUMENTS) | TEXT
)


@seeded
@given(st.lists(PRIORS | TEXT, min_size=1, max_size=2))
def test_any_text_gives_priors_of_the_right_kind_or_an_input_error(texts):
    try:
        request = PriorRequest.read(texts, DESIGN, ["sigma"])
    except InputError as error:
        assert str(error)
        return
    assert all(spec is None or spec.kind != "lkj" for spec in request.columns)
    for name, spec in request.groups.items():
        if spec is not None:
            assert (spec.kind == "lkj") == (name in CORRELATIONS)
            assert not spec.scaled
            assert all(0 < number < np.inf for number in spec.arguments)


@seeded
@given(
    st.sampled_from(SDS),
    st.sampled_from(CORRELATIONS),
    st.sampled_from(["", " ", "  "]),
    st.permutations(range(4)),
)
def test_a_full_name_wins_in_any_order_and_spacing(sd, correlation, space, order):
    texts = [
        "sd(*) = half_normal(1)",
        "cor( * ) = lkj(2)",
        f"{sd} = half_normal(3)",
        f"{correlation} = lkj(4)",
    ]
    request = PriorRequest.read([texts[at].replace(" ", space) for at in order], DESIGN, ["sigma"])
    (matrix,) = (names for names in MATRICES if correlation in names)
    expected = dict.fromkeys(SDS, 1) | dict.fromkeys(CORRELATIONS, 2) | {sd: 3} | dict.fromkeys(matrix, 4)
    assert {name: spec.arguments[0] for name, spec in request.groups.items()} == expected
