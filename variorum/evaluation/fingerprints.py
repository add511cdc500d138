"""Marks that change whenever a method could answer differently, and are alike in every process.

The user's own code is followed to every function, class and value that it names. variorum's code counts
by the source of its module and of all that this imports, and an installed package by all its source.
"""

import copyreg
import dataclasses
import dis
import hashlib
import inspect
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from variorum.errors import InputError
from variorum.runtime import source
from variorum.runtime.import_graph import module_files, reached_from
from variorum.texts.collation import Collation
from variorum.texts.stemma import Stemma

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
# Python fills these in, some of them only when a class is first pickled or checked.
_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__", "__dataclass_fields__", "_abc_impl"),
}


def fingerprint(value: object) -> str:
    return _Fingerprints().of(value)


def is_self_contained(method: object) -> bool:
    """Whether this is one function of the user's, which names nothing but libraries, Collation and Stemma."""
    while isinstance(method, partial):
        if any(type(value) not in _PLAIN for value in (*method.args, *method.keywords.values())):
            return False
        method = method.func
    if not isinstance(method, FunctionType) or method.__closure__ or _outside_code(method):
        return False
    defaults = (*(method.__defaults__ or ()), *(method.__kwdefaults__ or {}).values())
    return all(type(value) in _PLAIN for value in defaults) and all(
        value is Collation or value is Stemma or (_outside_code(value) and not _is_variorum(_home(value)))
        for _, value in _named_by(method)
    )


class _Fingerprints:
    def __init__(self) -> None:
        # Each value is kept, so that its id passes to no other.
        self._seen: dict[int, tuple[object, str]] = {}

    def of(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return hashlib.sha256(value if type(value) is bytes else repr(value).encode()).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            parts = [self.of(part) for part in self._parts(value)]
            self._seen[id(value)] = value, self.of(f"{type(value).__name__}{parts}")
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list:
        if type(value) in (tuple, list):
            return list(value)
        if type(value) in (set, frozenset):
            return sorted(map(self.of, value))
        if value is Collation or value is Stemma:
            return [value.__name__]
        if outside := _outside_code(value):
            is_made = isinstance(value, FunctionType) and "<locals>" in value.__qualname__
            return [outside, getattr(value, "__wrapped__", None), _captured(value) if is_made else None]
        match value:
            case CodeType():
                return [value.co_code, value.co_names, value.co_consts, value.co_varnames]
            case FunctionType():
                given = value.__defaults__, value.__kwdefaults__, vars(value)
                return [value.__code__, *given, _captured(value), *_named_by(value)]
            case ModuleType():
                return [*_own_members(value)]
            case type():
                return [value.__name__, value.__bases__, *_own_members(value)]
            case MethodType():
                return [value.__func__, value.__self__]
            case classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case PurePath():
                # A path is pickled as the pieces that it was made from.
                return [str(value)]
            case Mapping():
                return [type(value), *value.items()]
        return [type(value), _state(value)]


def _state(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    with suppress(Exception):
        if hasattr(value, "dtype") and not (array := np.asarray(value)).dtype.hasobject:
            return [str(array.dtype), array.shape, array.tobytes(), getattr(value, "index", None)]
    with suppress(Exception):
        if callable(value) and hasattr(value, "__wrapped__"):
            return value.__wrapped__
    with suppress(Exception):
        reduce = copyreg.dispatch_table.get(type(value))
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]
    # Such as a lock or an open file.
    return getattr(value, "__dict__", None)


def _own_members(owner: type | ModuleType) -> Iterator[tuple[str, Any]]:
    for name, member in sorted(vars(owner).items()):
        if name not in _BOOKKEEPING and (isinstance(owner, type) or not name.startswith("__")):
            yield name, member


def _captured(function: FunctionType) -> list:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            values.append(cell.cell_contents)
    return values


def _named_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function reads and the modules that it imports, with the members that it names."""
    scope, codes = function.__globals__, [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    waiting = []
    for code in codes:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                waiting.append((step.argval, scope[step.argval]))
            elif step.opname == "IMPORT_NAME":
                level, members = steps[place - 2].argval, steps[place - 1].argval
                with suppress(ImportError):
                    waiting.append((step.argval, __import__(step.argval, scope, None, members, level)))
    names, opened = dict.fromkeys(name for code in codes for name in code.co_names), set()
    for name, value in waiting:
        if not isinstance(value, ModuleType) or _is_library(value.__name__):
            yield name, value
        elif value not in opened:
            opened.add(value)
            # `dir` has the names that a package loads lazily.
            members = [(member, getattr(value, member)) for member in names if member in dir(value)]
            waiting += members
            if not members:
                yield name, value


def _home(value: Any) -> str | None:
    """The module in which a function or class was written."""
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__")
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, type) or (
        inspect.isbuiltin(value) and isinstance(value.__self__, ModuleType | None)
    ):
        return value.__module__ or "builtins"
    return None


def _outside_code(value: Any) -> str | None:
    """The name and version of a function, class or module that is not the user's own."""
    home = _home(value)
    if home is None or not (_is_variorum(home) or _is_library(home)):
        return None
    version = _variorum_version(home) if _is_variorum(home) else _library_version(home.partition(".")[0])
    return f"{home} {getattr(value, '__qualname__', '')} {version}"


def _is_variorum(module: str | None) -> bool:
    return module in module_files()


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package in ("variorum", "__main__"):
        return False
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    if any(path.is_relative_to(folder) for path in _places(package) for folder in folders):
        return True
    standard = Path(inspect.__file__).parent
    return package in sys.stdlib_module_names and all(
        path.is_relative_to(standard) or path.suffix != ".py" for path in _places(package)
    )


def _places(package: str) -> list[Path]:
    module = sys.modules.get(package)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [Path(place) for place in places if place]


@cache
def _library_version(package: str) -> str:
    if package in sys.stdlib_module_names:
        return ""
    places = _places(package)
    return source.digest_of(
        file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])
    )


@cache
def _variorum_version(module: str) -> str:
    digest = source.digest_of(module_files()[name] for name in reached_from(module))
    if not source.running_version():
        raise InputError("variorum was changed after this process began. Start it again to store a sweep.")
    return digest
