"""How the long loops are compiled, and keeping the result between runs."""

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Any

import jax
import numpy as np
from platformdirs import user_cache_path

from variorum.runtime import trace_store
from variorum.runtime.trace_store import package_of

# The loops work on short rows, where a call into a kernel library costs more than it saves.
_LOOP_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
# Adding in a tree keeps long sums exact, but is not vectorised.
_SHORT_SUMS = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
_traces: Path | None = None

type Function = Callable[..., Any]


def enable() -> None:
    """Keep compiled code in the user's cache folder, or in `JAX_COMPILATION_CACHE_DIR` if that is set."""
    global _traces
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR") or str(user_cache_path("variorum"))
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _traces = Path(folder, "traces")


def compiled(
    function: Function, static: Sequence[str] = (), donate: str | None = None, *, short_sums: bool = False
) -> Function:
    """`jax.jit` for a driver's outermost call. The result cannot be used inside another `jit`.

    `function` is defined at the top of a module, and `static` and `donate` name its arguments.
    `short_sums` is faster, and safe where no sum has more than some tens of thousands of terms.
    Priors are compiled in as constants, since NumPyro orders their fields anew in every process.
    """
    signature, lock = inspect.signature(function), threading.Lock()
    programs: dict[Hashable, Function] = {}
    options = _LOOP_OPTIONS | (_SHORT_SUMS if short_sums else {})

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
                place = function.__module__, function.__code__.co_firstlineno
                name = _traces and trace_store.file_name((place, key[:-1], repr(types)))
                path = _traces / name if _traces and name else None
                programs[key] = _program(of_arrays, arrays, num_donated, options, path)
        return programs[key](*arrays)

    return call


@cache
def _is_numpyro_class(kind: type) -> bool:
    return any(package_of(base) == "numpyro" for base in kind.__mro__)


def _is_numpyro(value: Any) -> bool:
    return _is_numpyro_class(type(value))  # type: ignore[arg-type]


def _described(value: Any) -> Any:
    """Priors by their classes and values, alike in every process."""
    if _is_numpyro(value):
        kind = type(value)
        return repr(kind) if package_of(kind) == "numpyro" else kind, _described(vars(value))
    if isinstance(value, dict):
        # A transform remembers its inverse by a weak reference, once that has been used.
        return _described(sorted(x for x in value.items() if not isinstance(x[1], weakref.ref | None)))
    if isinstance(value, list | tuple):
        return tuple(map(_described, value))
    if isinstance(value, np.ndarray | jax.Array):
        return value.shape, str(value.dtype), np.asarray(value).tobytes()
    return value


def _program(
    function: Function, arrays: list, num_donated: int, options: dict[str, Any], path: Path | None
) -> Function:
    result_tree: Any = None

    def flat(*arrays: Any) -> list:
        nonlocal result_tree
        results, result_tree = jax.tree.flatten(function(*arrays))
        return results

    def trace() -> tuple[Any, bytearray]:
        serialized = jax.export.export(jax.jit(flat))(*arrays).serialize()
        return result_tree, serialized

    exported = None
    if path:
        result_tree, exported = trace_store.load_or_trace(path, trace)
    run = jax.jit(
        exported.call if exported else flat, donate_argnums=range(num_donated), compiler_options=options
    )

    def call(*arrays: Any) -> Any:
        results = run(*arrays)
        return jax.tree.unflatten(result_tree, results)

    return call
