"""The PyMC models that cannot be graded, each with its reason."""

from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.models.foreign import graphs

_RANDOM_DENSITIES = {
    "MinibatchOp": (
        "The model uses pm.Minibatch, so its log density changes from one evaluation to the next, and "
        "there is no one posterior to grade against. Give it all the data, and leave total_size out."
    ),
    "SimulatorRV": (
        "The model uses pm.Simulator, so its log density is random and has no gradient. "
        "Write the likelihood as a distribution, or use pm.sample_smc."
    ),
}


def check_model(model: Any) -> None:
    if not model.free_RVs:
        raise InputError("The PyMC model has no free parameters. Give some variable a prior.")
    if discrete := [v.name for v in model.free_RVs if not v.dtype.startswith("float")]:
        raise InputError(
            f"The model has discrete parameters ({', '.join(discrete)}), which have no gradient, so neither "
            "Laplace nor NUTS applies. Sum them out, as with pm.Mixture or pymc_extras.marginalize."
        )
    data = [model.rvs_to_values[variable] for variable in model.observed_RVs]
    parts = graphs.upstream([*model.basic_RVs, *model.potentials, *data])
    kinds = {kind.__name__ for part in parts if part.owner for kind in type(part.owner.op).__mro__}
    for kind, reason in _RANDOM_DENSITIES.items():
        if kind in kinds:
            raise InputError(reason)


def log_joint(model: Any) -> Any:
    try:
        return model.logp()
    except (NotImplementedError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"PyMC cannot form the model's log density ({cause}). Mend it so that model.logp() works."
        ) from None


def gradient(density: Any, theta: Any) -> Any:
    if (found := _gradient_or_none(density, theta)) is None:
        raise InputError(
            f"The model's log density has no gradient, because {_without_gradient(density, theta)} has none, "
            "so neither Laplace nor NUTS applies. Write that step with PyTensor's own differentiable "
            "operations, or give its Op a gradient."
        )
    return found


def _gradient_or_none(output: Any, inputs: Any) -> Any:
    from pytensor.gradient import NullTypeGradError, grad
    from pytensor.graph.utils import MethodNotDefined

    try:
        return grad(output, inputs, disconnected_inputs="ignore")
    except (NotImplementedError, NullTypeGradError, MethodNotDefined):
        return None


def _without_gradient(density: Any, theta: Any) -> str:
    """PyTensor's error seldom names the operation, so each one between θ and the density is tried."""
    from pytensor.graph.traversal import io_toposort

    varying = {theta}
    for node in io_toposort([theta], [density]):
        inputs = [each for each in node.inputs if each in varying]
        outputs = [each for each in node.outputs if getattr(each, "dtype", "").startswith("float")]
        if inputs and outputs:
            varying.update(outputs)
            if _gradient_or_none(outputs[0].sum(), inputs) is None:
                return f"the operation {node.op}"
    return "one of its operations"
