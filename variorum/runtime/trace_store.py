"""Keeping traced programs between runs.

JAX's own cache starts from a traced program, and tracing takes longer than a small fit. So the
traced programs are kept too, under a name that changes with anything that could change them.
"""

import hashlib
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax

from variorum.runtime.atomic import atomic_file

_LIBRARIES = ("jax", "jaxlib", "numpy", "numpyro", "optax")


def package_of(value: Any) -> str:
    return str(getattr(value, "__module__", "builtins")).partition(".")[0]


def file_name(key: tuple) -> str | None:
    """None where the key holds a user's code, or anything else that may differ in the next process."""
    try:
        name = _pickled((key, jax.default_backend(), repr(jax.config.values), _code_version()))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return hashlib.sha256(name).hexdigest()


def load_or_trace(path: Path, trace: Callable[[], tuple[Any, bytearray]]) -> tuple[Any, jax.export.Exported]:
    """`trace` gives the layout of the results, and the serialised program."""
    # A file that is missing or damaged is made anew, and a cache that cannot be written costs only time.
    with suppress(Exception):
        layout, serialized = pickle.loads(path.read_bytes())
        return layout, jax.export.deserialize(serialized)
    layout, serialized = trace()
    with suppress(Exception), atomic_file(path, force=True) as draft:
        draft.write_bytes(_pickled((layout, serialized)))
    return layout, jax.export.deserialize(serialized)


class _KnownCode(pickle.Pickler):
    """Refuses users' classes and functions, whose code may change while their names stay."""

    def reducer_override(self, value: Any) -> Any:
        if package_of(value) not in ("builtins", "jax", "jaxlib", "numpy", "variorum"):
            raise pickle.PicklingError(value)
        return NotImplemented


def _pickled(value: Any) -> bytes:
    pickler = _KnownCode(stream := io.BytesIO())
    # Without its memo, equal values give equal bytes.
    pickler.fast = True
    pickler.dump(value)
    return stream.getvalue()


@cache
def _code_version() -> tuple[str, ...]:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(source).hexdigest(), *map(version, _LIBRARIES)
