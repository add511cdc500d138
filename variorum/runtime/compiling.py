"""How the long loops are compiled, and keeping the result between runs."""

import hashlib
import inspect
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import jax
import numpy as np
from platformdirs import user_cache_path

from variorum.runtime import trace_store
from variorum.runtime.cache_folder import CacheFolder
from variorum.runtime.source import package_of

# The loops work on short rows, where a call into a kernel library costs more than it saves.
_LOOP_OPTIONS = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
# Adding in a tree keeps long sums exact, but is not vectorised.
_SHORT_SUMS = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
_cache: CacheFolder | None = None

type Function = Callable[..., Any]


def enable() -> None:
    """Keep compiled code in the user's cache folder, or under `JAX_COMPILATION_CACHE_DIR` if that is set."""
    from jax._src import compilation_cache

    global _cache
    given = os.environ.get("JAX_COMPILATION_CACHE_DIR", "")
    if _cache or not jax.config.values["jax_enable_compilation_cache"]:
        return
    parent = Path(given) if given and "://" not in given else user_cache_path("variorum")
    folder = parent.absolute() / "variorum-programs"
    _cache = CacheFolder(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX's own store writes in place, never replaces a damaged file and reads anyone's. It has no public
    # way to take another; were this name to go, JAX would use its own in the same folder.
    compilation_cache.reset_cache()
    compilation_cache._cache = _cache  # type: ignore[assignment]


def is_enabled() -> bool:
    return _cache is not None


def cache_folder() -> CacheFolder | None:
    return _cache


def name_of_call(arguments: Any) -> str | None:
    """A name that changes with these values and with variorum's code; None where they hold a user's code."""
    leaves, tree = jax.tree.flatten(arguments, is_leaf=_is_numpyro)
    digest = hashlib.sha256()
    for leaf in leaves:
        if not _is_numpyro(leaf):
            digest.update(repr(np.shape(leaf)).encode() + np.asarray(leaf).tobytes())
    return trace_store.entry_name((tree, _described(list(filter(_is_numpyro, leaves))), digest.hexdigest()))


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
                place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
                can_keep = _cache and package_of(function) == "variorum"
                entry = trace_store.entry_name((place, key[:-1], repr(types))) if can_keep else None
                programs[key] = _program(of_arrays, arrays, num_donated, options, entry)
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
    function: Function, arrays: list, num_donated: int, options: dict[str, Any], entry: str | None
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
    if _cache and entry:
        result_tree, exported = trace_store.load_or_trace(_cache, entry, trace)
    jit = partial(jax.jit, exported.call if exported else flat, donate_argnums=range(num_donated))
    run = jit(compiler_options=options)

    def call(*arrays: Any) -> Any:
        nonlocal run
        try:
            results = run(*arrays)
        except jax.errors.JaxRuntimeError:
            # The options are XLA's internals, which any release may rename.
            known = {name: value for name, value in options.items() if _is_known(name, value)}
            if known == options:
                raise
            run = jit(compiler_options=known)
            results = run(*arrays)
        return jax.tree.unflatten(result_tree, results)

    return call


@cache
def _is_known(option: str, value: Any) -> bool:
    try:
        jax.jit(lambda: 0, compiler_options={option: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        warnings.warn(
            f"This version of JAX refuses the option {option}, so fits may be slower.", stacklevel=1
        )
        return False
    return True
