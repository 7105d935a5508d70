"""An inner method's evidence is only as precise as its own tolerance."""

from dataclasses import replace

import numpy as np
import pytest

from bayeslin.methods.integration import integrate
from bayeslin.methods.nested_laplace import at_mode
from tests.zoo import case


@pytest.mark.parametrize("name", ["gamma", "student"])
@pytest.mark.parametrize("error", [1e-4, -1e-4])
def test_a_small_error_from_a_cold_start_changes_nothing(name, error):
    def rough(given, near):
        found = at_mode(given, near)
        return replace(found, log_evidence=found.log_evidence + (error if near is None else 0))

    target = case(name).target
    expected, found = (integrate(target, inner) for inner in (at_mode, rough))
    assert found.log_evidence == pytest.approx(expected.log_evidence, abs=2e-3)
    assert len(found.posterior.conditional.points) == len(expected.posterior.conditional.points)
    one, other = (
        fit.posterior.summarise(target.parameters, np.random.default_rng(0)) for fit in (found, expected)
    )
    assert (one.values - other.values) / other.sd == pytest.approx(0, abs=0.01)
