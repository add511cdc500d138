"""Keeping traced programs between runs.

JAX's own cache starts from a traced program, and tracing takes longer than a small fit. So the
traced programs are kept too, under a name that changes with anything that could change them.
An entry is the layout of the results, as one line of literals, and then JAX's export of the program.
"""

import hashlib
import io
import pickle
import sys
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import jax
from jax.tree_util import PyTreeDef

from variorum.runtime import source
from variorum.runtime.cache_folder import CacheFolder

_LIBRARIES = ("jax", "jaxlib", "numpy", "numpyro", "optax")


def entry_name(key: tuple) -> str | None:
    """None where the key holds a user's code, or anything else that may differ in the next process."""
    if not (code := _code_version()):
        return None
    pickler = _KnownCode(stream := io.BytesIO())
    # Without its memo, equal values give equal bytes. They are only hashed, and never read back.
    pickler.fast = True
    try:
        pickler.dump((key, jax.default_backend(), repr(jax.config.values), code))
    except pickle.PicklingError, AttributeError, TypeError, ValueError:
        return None
    return f"trace-{hashlib.sha256(stream.getvalue()).hexdigest()}"


def load_or_trace(
    folder: CacheFolder, name: str, trace: Callable[[], tuple[PyTreeDef, bytearray]]
) -> tuple[PyTreeDef, jax.export.Exported]:
    """`trace` gives the layout of the results, and the serialised program."""
    if entry := folder.get(name):
        line, _, program = entry.partition(b"\n")
        if (layout := _read_layout(line)) is not None:
            return layout, jax.export.deserialize(bytearray(program))
    layout, serialized = trace()
    line = repr(_as_literals(layout)).encode()
    # Tracing may have loaded more modules.
    if _read_layout(line) == layout and _code_version():
        folder.put(name, line + b"\n" + serialized)
    return layout, jax.export.deserialize(serialized)


def _as_literals(layout: PyTreeDef) -> tuple | None:
    if (node := layout.node_data()) is None:
        return None
    kind, settings = node
    return kind.__module__, kind.__name__, settings, [_as_literals(child) for child in layout.children()]


def _read_layout(line: bytes) -> PyTreeDef | None:
    """None unless it has only literals, and classes that are loaded and are pytrees."""

    def layout_of(literals: tuple | None) -> PyTreeDef:
        if literals is None:
            return jax.tree.structure(0)
        module, name, settings, children = literals
        kind = type(None) if name == "NoneType" else vars(sys.modules[module])[name]
        return PyTreeDef.from_node_data_and_children(
            jax.tree_util.default_registry, (kind, settings), [layout_of(child) for child in children]
        )

    with suppress(Exception):
        return layout_of(literal_eval(line.decode()))
    return None


class _KnownCode(pickle.Pickler):
    """Refuses users' classes and functions, whose code may change while their names stay."""

    def reducer_override(self, value: Any) -> Any:
        if source.package_of(value) not in ("builtins", "jax", "jaxlib", "numpy", "variorum"):
            raise pickle.PicklingError(value)
        return NotImplemented


_installed = cache(version)


def _code_version() -> tuple[str, ...] | None:
    """None if variorum or a library on the disk is no longer the one that this process has loaded."""
    versions = {name: _installed(name) for name in _LIBRARIES}
    loaded = {name: getattr(sys.modules.get(name), "__version__", versions[name]) for name in _LIBRARIES}
    digest = source.running_version()
    return (digest, *versions.values()) if digest and loaded == versions else None
