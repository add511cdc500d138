"""Keeping compiled code between runs, and how the long loops are compiled.

JAX's own cache starts from a traced program, and tracing takes longer than a small fit. So the
traced programs are kept too, under a name that changes with anything that could change them.
"""

import hashlib
import inspect
import io
import os
import pickle
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from platformdirs import user_cache_path

from variorum.formats.atomic import atomic_file

# The loops work on short rows, where a call into a kernel library costs more than it saves.
_LOOP_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": "tree_reduction_rewriter",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
_LIBRARIES = ("jax", "jaxlib", "numpy", "numpyro", "optax")
_traces: Path | None = None

type Function = Callable[..., Any]


def enable() -> None:
    """Keep compiled code in the user's cache folder, or in `JAX_COMPILATION_CACHE_DIR` if that is set."""
    global _traces
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR") or str(user_cache_path("variorum"))
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _traces = Path(folder, "traces")


def compiled(function: Function, static: Sequence[str] = (), donate: str | None = None) -> Function:
    """`jax.jit` for a driver's outermost call. The result cannot be used inside another `jit`.

    `function` is defined at the top of a module, and `static` and `donate` name its arguments.
    Priors are compiled in as constants, since NumPyro orders their fields anew in every process.
    """
    signature, lock = inspect.signature(function), threading.Lock()
    programs: dict[Hashable, Function] = {}

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        settings = tuple((name, given.pop(name)) for name in static if name in given)
        donated = {donate: given.pop(donate)} if donate else {}
        leaves, tree = jax.tree.flatten((donated, given), is_leaf=_is_numpyro)
        priors = {place: leaf for place, leaf in enumerate(leaves) if _is_numpyro(leaf)}
        arrays = [None if place in priors else leaf for place, leaf in enumerate(leaves)]
        # The last type is that of a new float, which differs where 64-bit numbers are on.
        types = tuple(array is None or jax.typeof(array) for array in [*arrays, 0.0])
        key = (settings, tree, _described(list(priors.values())), types)

        def of_arrays(*arrays: Any) -> Any:
            first, second = jax.tree.unflatten(tree, [priors.get(*pair) for pair in enumerate(arrays)])
            return function(**first, **second, **dict(settings))

        with lock:
            if key not in programs:
                num_donated = len(jax.tree.leaves(donated, is_leaf=_is_numpyro))
                programs[key] = _program(of_arrays, arrays, num_donated, _trace_file(function, key))
        return programs[key](*arrays)

    return call


def _package(value: Any) -> str:
    return str(getattr(value, "__module__", "builtins")).partition(".")[0]


@cache
def _is_numpyro_class(kind: type) -> bool:
    return any(_package(base) == "numpyro" for base in kind.__mro__)


def _is_numpyro(value: Any) -> bool:
    return _is_numpyro_class(type(value))  # type: ignore[arg-type]


def _described(value: Any) -> Any:
    """Priors by their classes and values, alike in every process."""
    if _is_numpyro(value):
        kind = type(value)
        return repr(kind) if _package(kind) == "numpyro" else kind, _described(vars(value))
    if isinstance(value, dict):
        # A transform remembers its inverse by a weak reference, once that has been used.
        return _described(sorted(x for x in value.items() if not isinstance(x[1], weakref.ref | None)))
    if isinstance(value, list | tuple):
        return tuple(map(_described, value))
    if isinstance(value, np.ndarray | jax.Array):
        return value.shape, str(value.dtype), np.asarray(value).tobytes()
    return value


def _program(function: Function, arrays: list, num_donated: int, path: Path | None) -> Function:
    result_tree: Any = None

    def flat(*arrays: Any) -> list:
        nonlocal result_tree
        results, result_tree = jax.tree.flatten(function(*arrays))
        return results

    exported = None
    if path:
        # A file that is missing or damaged is made anew, and a cache that cannot be written costs only time.
        with suppress(Exception):
            result_tree, serialized = pickle.loads(path.read_bytes())
            exported = jax.export.deserialize(serialized)
        if exported is None:
            serialized = jax.export.export(jax.jit(flat))(*arrays).serialize()
            exported = jax.export.deserialize(serialized)
            with suppress(Exception), atomic_file(path, force=True) as draft:
                draft.write_bytes(_pickled((result_tree, serialized)))
    donated = range(num_donated)
    run = jax.jit(exported.call if exported else flat, donate_argnums=donated, compiler_options=_LOOP_OPTIONS)

    def call(*arrays: Any) -> Any:
        results = run(*arrays)
        return jax.tree.unflatten(result_tree, results)

    return call


class _KnownCode(pickle.Pickler):
    """Refuses users' classes and functions, whose code may change while their names stay."""

    def reducer_override(self, value: Any) -> Any:
        if _package(value) not in ("builtins", "jax", "jaxlib", "numpy", "variorum"):
            raise pickle.PicklingError(value)
        return NotImplemented


def _pickled(value: Any) -> bytes:
    pickler = _KnownCode(stream := io.BytesIO())
    # Without its memo, equal values give equal bytes.
    pickler.fast = True
    pickler.dump(value)
    return stream.getvalue()


def _trace_file(function: Function, key: tuple) -> Path | None:
    if _traces is None:
        return None
    place = (function.__module__, function.__code__.co_firstlineno, jax.default_backend())
    try:
        name = _pickled((place, key[:-1], repr((key[-1], jax.config.values)), _code_version()))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return _traces / hashlib.sha256(name).hexdigest()


@cache
def _code_version() -> tuple[str, ...]:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(source).hexdigest(), *map(version, _LIBRARIES)
