"""The direction of imports between folders, and the public names."""

import ast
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
    "classifiers",
    "elicitation",
    "report",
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
