"""Draws say how far they may be trusted, in a tree and in posteriors.nc."""

import warnings
from dataclasses import replace

import pytest
import xarray as xr

import bayeslin
from bayeslin.api.result import Result
from bayeslin.storage.trees import posteriors_file


@pytest.fixture(scope="module")
def comparison():
    flights = bayeslin.dataset("challenger")
    return bayeslin.check("fail ~ temperature", flights, methods="laplace", seed=1)._comparison


def test_trusted_draws_carry_their_verdict_and_no_warning(comparison):
    with warnings.catch_warnings(action="error", category=UserWarning):
        reference = Result(comparison).datatree()["posterior"].attrs
        laplace = Result(comparison).datatree("laplace")["posterior"].attrs
    shared = {"reference": "importance", "reference_trusted": 1, "converged": 1}
    assert reference == shared | {"method": "importance", "trusted": 1}
    assert laplace == shared | {"method": "laplace", "verdict": "poor", "borderline": 0}


def test_an_untrusted_reference_warns_and_is_marked(comparison, tmp_path):
    doubted = replace(comparison, doubts=("it missed a mode",))
    with pytest.warns(UserWarning, match="not trusted: it missed a mode"):
        tree = Result(doubted).datatree()
    (tmp_path / "posteriors.nc").write_bytes(posteriors_file(doubted))
    with xr.open_datatree(tmp_path / "posteriors.nc", engine="h5netcdf") as stored:
        for each in (tree, stored):
            assert (each.attrs["reference_trusted"], each["posterior"].attrs["trusted"]) == (0, 0)
            assert "it missed a mode" in each["posterior"].attrs["warning"]
        assert stored["posterior_laplace"].attrs["reference_doubts"] == "it missed a mode"
        assert stored.attrs["format_version"] == 1


def test_a_method_that_did_not_converge_warns_and_is_marked(comparison):
    laplace = comparison.methods["laplace"]
    unsettled = replace(laplace, fit=replace(laplace.fit, converged=False))
    with pytest.warns(UserWarning, match="laplace, which did not converge"):
        tree = Result(replace(comparison, methods={"laplace": unsettled})).datatree("laplace")
    assert tree["posterior"].attrs["converged"] == 0
