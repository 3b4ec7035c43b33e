"""Studies from TOML files. Such a file names builders, generators and solvers, and brings none."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from marginlab import files
from marginlab.errors import InputError
from marginlab.reduction import Builder
from marginlab.solving import check_option

from .grid import installed_solvers
from .running.machine import OWN_ALGORITHM
from .study import Study

FORMAT_VERSION = 1
READY = Path(__file__).with_name("ready.toml")

_Entry = str | dict[str, Any]
#: The type of each key. ``Study`` checks those that are Any, as it does for callers in Python.
_KEYS = {
    **dict.fromkeys(["instances", "formulations", "solvers"], _Entry | list[_Entry]),
    **dict.fromkeys(["format", "version", "name", "norms", "repeats", "raw", "reduce"], Any),
    **dict.fromkeys(["time_limit", "memory_limit", "gap"], Any),
}


def read_study(
    path: files.FilePath, *, builders: Mapping[str, Builder] | None = None, **overrides: Any
) -> Study:
    """Read a study file. ``builders`` has your functions by name, and keywords replace its keys."""
    path = Path(path)
    document = files.read_toml(path)
    with files.reading(path):
        # A newer file may have keys that we do not know, and should be refused for being newer.
        files.check_version(path, document, "study", FORMAT_VERSION, required=False)
        spec = files.match_keys(document, _KEYS, "key")
        files.check_version(path, spec, "study", FORMAT_VERSION, required=False)
        files.check_types(spec, _KEYS)
        spec = {key: value for key, value in spec.items() if key not in ("format", "version")}
        if "instances" not in spec | overrides:
            raise InputError("The study lists no instances.")
        study = Study(
            **{"name": path.stem, "base": path.parent, **spec, **overrides}, builders=builders
        )
        if "solvers" not in overrides:
            # The user's own algorithm gets options as their builders get settings.
            for config in (c for c in study.configs if c.software != OWN_ALGORITHM):
                for name, value in config.options.items():
                    check_option(config.software, name, value)
    if "base" not in overrides:  # by the file, since a copy of it keeps the study's name
        study.folder = path.with_name(f"{path.stem}-results")
    study.inputs.append(path)
    return study


def ready_study(**overrides: Any) -> Study:
    """Every formulation on every installed solver and on ``solver=None``, but for ``overrides``."""
    defaults: dict[str, Any] = {"base": ".", "solvers": [*installed_solvers(), "auto"]}
    return read_study(READY, **defaults | overrides)
