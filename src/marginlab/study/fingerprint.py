"""What a run depends on, as a digest that is the same in every process until that changes.

It covers what cloudpickle sends to a worker. The pickle itself will not do as a digest: it holds
line numbers, temporary file names and sets in hash order.
"""

import hashlib
import inspect
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import cloudpickle
import pyomo.environ as pyo

from marginlab.errors import InputError

_ATOMS = (type(None), bool, int, float, complex, str, type(...))
_EXTENSIONS = tuple(EXTENSION_SUFFIXES)
_NOT_BY_PICKLE = (FunctionType, type, ModuleType, set, frozenset)
#: Entries of a class that Python fills in as it goes, or that say only where it was written.
_BOOKKEEPING = {"__dict__", "__weakref__", "_abc_impl", "__slotnames__", "__firstlineno__"}


@dataclass(frozen=True)
class Pickled:
    """A value for a worker, which may not be able to import the user's code by itself."""

    digest: str
    content: bytes

    @classmethod
    def of(cls, value: Any, what: str) -> Self:
        with ExitStack() as registered:
            try:
                return cls(Digester(registered).digest(value), cloudpickle.dumps(value))
            except Exception as error:
                raise InputError(f"{what} cannot be sent to another process: {error}") from error

    def load(self) -> Any:
        return pickle.loads(self.content)


def is_ours(module: str | None) -> bool:
    return str(module).split(".")[0] in ("marginlab", "marginlab_models")


def definition_name(value: Any) -> str:
    """A name for a module, class or function of ours that stays when it moves to another file."""
    if isinstance(value, ModuleType):
        return value.__name__
    return f"{value.__module__.split('.')[0]}:{value.__qualname__}"


def digest(parts: Iterable[str | bytes]) -> str:
    result = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else part.encode(errors="backslashreplace")
        result.update(b"%d:" % len(content))
        result.update(content)
    return result.hexdigest()[:20]


class Digester:
    """Follows a user's code to all that it names. Installed code is followed no further.

    Until ``registered`` closes, cloudpickle sends the user's modules that were met by value.
    """

    def __init__(self, registered: ExitStack) -> None:
        self.registered, self.pickler = registered, cloudpickle.Pickler(io.BytesIO())
        # Keeping each object keeps its id from being used again.
        self.seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if type(value) in _ATOMS:
            return repr(value)
        if isinstance(value, bytes):
            return digest([value])
        if id(value) not in self.seen:
            self.seen[id(value)] = value, "a cycle"
            if isinstance(value, set | frozenset):
                parts = sorted(map(self.digest, value))
            else:
                parts = list(map(self.digest, self._parts(value)))
            self.seen[id(value)] = value, digest([type(value).__name__, *parts])
        return self.seen[id(value)][1]

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return value.items()
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        if isinstance(value, pyo.Block):
            _ModelPickler(content := io.BytesIO(), self).dump(value)
            return [content.getvalue()]
        reduce = self.pickler.dispatch_table.get(type(value))
        try:
            state = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # a lock or an open file has no content to compare
            return [type(value)]
        if isinstance(state, str):
            binary = _binary(getattr(value, "__module__", None))
            return [state, getattr(value, "__wrapped__", None), *binary]
        return [list(part) if isinstance(part, Iterator) else part for part in state]

    def home(self, value: Any) -> str:
        """The module of a definition. A user's wrapper is theirs, whichever name it has copied."""
        if isinstance(value, FunctionType):
            written_in = value.__globals__.get("__name__", "__main__")
            return written_in if self._is_users(written_in) else value.__module__
        return value.__name__ if isinstance(value, ModuleType) else value.__module__

    def _definition(self, value: Any) -> Iterable[Any]:
        home, name = self.home(value), getattr(value, "__qualname__", "")
        if is_ours(home) and "<" not in name:
            # Each row names our version and source, so its key need not.
            return [definition_name(value)]
        if not self._is_users(home) and "<locals>" not in name:
            version = getattr(sys.modules.get(home.split(".")[0]), "__version__", "")
            # People reinstall a package of their own builders without raising its version.
            source = isinstance(value, FunctionType) and source_of(value)
            return home, name, str(version), source, *_binary(home)
        if isinstance(value, ModuleType):
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        if isinstance(value, type):
            members = sorted(item for item in vars(value).items() if item[0] not in _BOOKKEEPING)
            return value.__bases__, members
        return self._function(value)

    def _function(self, value: FunctionType) -> Iterable[Any]:
        attributes, slots = self.pickler.reducer_override(value)[2]
        used = slots["__globals__"], slots["__defaults__"], slots["__kwdefaults__"]
        imported = list(_imported(value.__code__, value.__globals__))
        return value.__code__, source_of(value), attributes, used, slots["__closure__"], imported

    def _is_users(self, name: str | None) -> bool:
        module = sys.modules.get(name or "")
        if name is None or module is None or name == "__main__":
            return True
        if (file := _users_file(name)) is None or file.name.endswith(_EXTENSIONS):
            return False
        if name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return True


class _ModelPickler(cloudpickle.Pickler):
    """Goes through a model's many objects several times faster, and leaves only code and sets."""

    def __init__(self, file: io.BytesIO, digester: Digester) -> None:
        super().__init__(file)
        self.digester = digester

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, _NOT_BY_PICKLE):
            return None
        # Our rules have done their work once a model is built, and hold objects by address.
        if isinstance(value, FunctionType) and is_ours(self.digester.home(value)):
            return value.__qualname__
        return self.digester.digest(value)


def _users_file(name: str | None) -> Path | None:
    """A module's file, unless it is ours or installed."""
    library = sysconfig.get_path("stdlib")
    file = Path(getattr(sys.modules.get(name or ""), "__file__", None) or library)
    installed = file.is_relative_to(library) or {"site-packages", "dist-packages"} & set(file.parts)
    return None if installed or is_ours(name) else file


def _binary(name: str | None) -> list[bytes]:
    """The content of a module that the user has compiled, such as an algorithm in C."""
    file = _users_file(name)
    return [file.read_bytes()] if file and file.name.endswith(_EXTENSIONS) else []


def source_of(function: FunctionType) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError, SyntaxError):  # typed at a prompt, it has none
        return ""


def _imported(code: CodeType, namespace: dict[str, Any]) -> Iterator[ModuleType]:
    """The modules that are imported inside a function, which cloudpickle does not look for."""
    found: Iterable[tuple[str, Any]] = ModuleFinder().scan_opcodes(code)
    for kind, details in found:
        if kind.endswith("import"):
            names, module = details[-2:]
            level = details[0] if kind == "relative_import" else 0
            with suppress(ImportError):  # the run will say so, if it gets that far
                yield __import__(module, namespace, {}, names, level)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imported(constant, namespace)
