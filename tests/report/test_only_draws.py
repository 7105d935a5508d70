"""A page is drawn from its numbers alone, with every model, posterior and rule taken away."""

import io
import pickle

import pytest

import bayeslin
from bayeslin.api.result import Result
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.grading.analysis import analyse
from bayeslin.grading.fit_analysis import analyse_fit
from bayeslin.models.model import Model
from bayeslin.report.comparison_page import comparison_page
from bayeslin.report.fit_page import fit_page
from bayeslin.report.terminal import comparison_text
from tests import zoo
from tests.report import runs


class Unusable:
    def __getattribute__(self, name):
        pytest.fail(f"the report used .{name} of a model, a posterior or a rule")


def numbers_of(record):
    """A deep copy, with nothing left in it that could compute."""

    class Writer(pickle.Pickler):
        def persistent_id(self, item):
            computes = isinstance(item, Model | Posterior | Target) or hasattr(type(item), "predict")
            return "unusable" if computes else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, label):
            return Unusable()

    content = io.BytesIO()
    Writer(content).dump(record)
    return Reader(io.BytesIO(content.getvalue())).load()


@pytest.mark.parametrize(("case", "methods"), [("lasso", "vb"), ("binomial", "laplace")])
def test_a_comparison_is_drawn_from_its_numbers(case, methods):
    comparison = runs.of_case(case, methods)
    numbers = numbers_of(analyse(comparison))
    assert type(numbers.comparison.model) is type(numbers.comparison.reference.fit.posterior) is Unusable
    assert len(runs.figures_of(comparison_page(numbers))) >= 6
    assert comparison_text(numbers.comparison, numbers.estimates) == repr(Result(comparison))


def test_a_fit_is_drawn_from_its_numbers():
    fitted = bayeslin.fit("b ~ x + z", zoo.frame(), method="laplace", seed=1)
    page = fit_page(
        numbers_of(
            analyse_fit(
                fitted.to_dict(),
                fitted._rule,
                fitted._design,
                fitted._estimates(),
                fitted._model,
                fitted._found,
            )
        )
    )
    assert runs.figures_of(page)[:2] == ["The boundary", "Forest plot"]
