"""The direction of imports between folders and between files, and the public names."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import marginlab

ROOT = Path(__file__).parents[1]
#: A folder imports only from those before it.
ORDER = [
    "errors",
    "solving",
    "reduction",
    "files",
    "measures",
    "preferences",
    "analysis",
    "sorting",
    "classifiers",
    "multiobjective",
    "elicitation",
    "report",
    "web",
    "catalog",
    "study",
    "cli",
]


def imports(path, source):
    package = ".".join(path.relative_to(source).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def import_graph():
    """By module, the full names that it imports anywhere. A lazy package's stub counts for it."""
    graph = {}
    for source in (ROOT / "src", ROOT / "models"):
        for path in [*source.rglob("*.py"), *source.rglob("*.pyi")]:
            module = ".".join(path.relative_to(source).with_suffix("").parts)
            names = graph.setdefault(module.removesuffix(".__init__"), set())
            names.update(n for n in imports(path, source) if n.startswith("marginlab"))
            names.discard("marginlab.__version__")
    return graph


def module_of(name, graph):
    parent, _, last = name.rpartition(".")
    # A folder's ``solve`` is the function, if it takes one of that name from its module ``solve``.
    return name if name in graph and f"{name}.{last}" not in graph.get(parent, ()) else parent


def folder_of(module):
    return ".".join(module.split(".")[: 1 if module.startswith("marginlab_models") else 2])


def test_no_files_import_each_other_in_a_circle():
    graph = import_graph()
    edges = {module: {module_of(name, graph) for name in names} for module, names in graph.items()}
    assert "marginlab.elicitation.stage" in edges["marginlab.elicitation.dialogue"]
    TopologicalSorter(edges).prepare()  # a CycleError lists the circle


def test_a_folder_is_imported_only_through_its_init():
    graph = import_graph()
    reaching = [
        (module, name)
        for module, names in graph.items()
        for name in names
        for target in [module_of(name, graph)]
        if (folder := folder_of(target)) != folder_of(module) and target != folder
        # A folder may offer a module of its own, as report offers plot.
        if not (name == target and name in graph[folder])
    ]
    assert reaching == []


def test_formulations_import_only_pyomo_and_the_array_libraries():
    import sys

    allowed = {"marginlab_models", "pyomo", "numpy", "scipy", "pandas", *sys.stdlib_module_names}
    found = {
        name.split(".")[0]
        for path in (ROOT / "models").rglob("*.py")
        for name in imports(path, ROOT / "models")
    }
    assert "pyomo" in found
    assert found <= allowed


@pytest.mark.parametrize("folder", ORDER[1:])
def test_a_folder_imports_only_from_those_above_it(folder):
    paths = list((ROOT / "src" / "marginlab" / folder).rglob("*.py"))
    used = {
        name.split(".")[1]
        for path in paths
        for name in imports(path, ROOT / "src")
        if name.startswith("marginlab.")
    }
    assert paths
    assert used <= {*ORDER[: ORDER.index(folder) + 1], "__version__"}


def test_every_folder_has_a_place_and_every_public_name_loads():
    folders = {path.parent.name for path in (ROOT / "src" / "marginlab").glob("*/__init__.py")}
    assert folders == set(ORDER[1:])
    assert all(getattr(marginlab, name) is not None for name in marginlab.__all__)
