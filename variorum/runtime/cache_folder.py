"""A folder of entries that cost only time when they are missing, damaged or cannot be written."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 500_000_000

_SUFFIX = ".entry"
_CHECKSUM_BYTES = 32


class CacheFolder:
    """Bytes by key, with the methods that JAX asks of a cache. The least recently used go first."""

    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._max_bytes = path, max_bytes
        self._room = 0

    def get(self, key: str) -> bytes | None:
        path = self._file(key)
        try:
            with path.open("rb") as stream:
                if not _is_private(os.fstat(stream.fileno())):
                    return None
                checksum, value = stream.read(_CHECKSUM_BYTES), stream.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return value if checksum == _checksum(key, value) else None

    def put(self, key: str, value: bytes) -> None:
        size = _CHECKSUM_BYTES + len(value)
        if size > self._max_bytes:
            return
        with suppress(OSError):
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if size > self._room:
                self._make_room(size)
            self._room -= size
            # With the suffix of an entry, the draft of a killed process is evicted like one.
            with tempfile.NamedTemporaryFile(suffix=_SUFFIX, dir=self._path, delete_on_close=False) as draft:
                draft.write(_checksum(key, value) + value)
                draft.close()
                os.replace(draft.name, self._file(key))

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._file(key).unlink()

    def _file(self, key: str) -> Path:
        return self._path / f"{hashlib.sha256(key.encode()).hexdigest()}{_SUFFIX}"

    def _make_room(self, size: int) -> None:
        """Listing the folder for every entry would be slow, so this makes room for several."""
        self._room = max(size, self._max_bytes // 50)
        entries = []
        for path in self._path.glob(f"*{_SUFFIX}"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = self._room
        for _, length, path in sorted(entries, reverse=True):
            total += length
            if total > self._max_bytes:
                path.unlink(missing_ok=True)


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + b"\0" + value).digest()


def _is_private(status: os.stat_result) -> bool:
    """Entries hold machine code, so one that another user could have written is never read."""
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
