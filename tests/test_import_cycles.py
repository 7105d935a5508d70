"""No module imports itself by way of others. Imports in functions and under TYPE_CHECKING count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import bayeslin

ROOT = Path(bayeslin.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                if submodule != "bayeslin.__version__":
                    yield submodule if submodule in MODULES else node.module


def test_there_are_no_import_cycles():
    graph = {name: set(imported_modules(path)) & MODULES.keys() for name, path in MODULES.items()}
    # The sorter raises an error that names the cycle, if there is one.
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_reading_comes_before_formulas_and_formulas_before_designs():
    stages = [f"bayeslin.inputs.{stage}" for stage in ("tables", "formula", "design")]
    for position, stage in enumerate(stages):
        for name in filter(lambda name: name.startswith(stage), MODULES):
            later = tuple(stages[position + 1 :])
            assert not [other for other in imported_modules(MODULES[name]) if other.startswith(later)], name
