"""variorum's own source, as a mark for whatever is kept between processes.

Modules load lazily, so the files say what this process runs only while none has changed since it began.
"""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).absolute().parents[1]


def package_of(value: Any) -> str:
    return str(getattr(value, "__module__", "builtins")).partition(".")[0]


def digest_of(paths: Iterable[Path]) -> str:
    parts = (hashlib.sha256(path.read_bytes()).digest() for path in sorted(paths))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _stamps() -> dict[str, tuple[int, int, int]]:
    stamps = {}
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            # An editor's lock file, such as .#name.py, is no module and may lead nowhere.
            if name.endswith((".py", ".pyi")) and name.partition(".")[0].isidentifier():
                status = os.stat(path := os.path.join(folder, name))
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


_AT_IMPORT = _stamps()


@cache
def _digest() -> str:
    return digest_of(map(Path, _AT_IMPORT))


def running_version() -> str | None:
    """A digest of the source, or None if that is absent or has changed since variorum was imported."""
    try:
        digest = _digest()
        return digest if _AT_IMPORT and _stamps() == _AT_IMPORT else None
    except OSError:
        return None
