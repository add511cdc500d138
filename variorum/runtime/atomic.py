"""Writing that either completes or leaves everything as it was."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from variorum.errors import InputError

_PREFIX = ".variorum-"
_LOCK_FILE = "lock"
_LOCK_TEXT = b"variorum removes this folder once no process holds this file.\n"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_pending: set[ExitStack] = set()


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A hidden place inside `parent`, from which files can be renamed into place.

    Making it proves that `parent` can be written to. It is removed on leaving, and so are any
    folders that were made for it and stayed empty. Those that killed processes left are removed first.
    """
    with ExitStack() as cleanup:
        _pending.add(cleanup)
        cleanup.callback(_pending.discard, cleanup)
        try:
            for folder in reversed([parent, *parent.parents]):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
            _remove_abandoned(parent)
            hidden = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent)))
            lock = cleanup.enter_context((hidden / _LOCK_FILE).open("wb", buffering=0))
            # Only once it is held, so that no other process takes the folder for abandoned.
            if _hold(lock):
                lock.write(_LOCK_TEXT)
            (staging := hidden / "drafts").mkdir()
        except OSError as error:
            if _is_staged(parent):
                raise
            raise InputError(f"Cannot write to {parent}: {error.strerror}.") from error
        try:
            yield staging
        except Exception as error:
            if isinstance(error, InputError) or _is_staged(parent) or not (lack := _lack_of_room(error)):
                raise
            raise InputError(
                f"There is no room to write to {parent} ({lack}). "
                "What was there is unchanged. Free some space, or write to another disk."
            ) from error


def _lack_of_room(error: BaseException | None) -> str | None:
    """A library may fail in another way while it cleans up, as matplotlib does in a PDF."""
    while error is not None:
        for number in _NO_ROOM:
            # The second is how lxml, which writes workbooks, says it.
            if getattr(error, "errno", None) == number or str(error) == f"IO_{errno.errorcode[number]}":
                return os.strerror(number)
        error = error.__context__
    return None


def _is_staged(folder: Path) -> bool:
    """A failure inside another staging folder is left to that one, which knows the user's own folder."""
    return any(part.startswith(_PREFIX) for part in folder.parts)


def _hold(lock: BinaryIO) -> bool:
    """Whether this process now has the file to itself. The system frees it when the process ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            lock.seek(0)
            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            with (folder / _LOCK_FILE).open("r+b") as lock:
                is_abandoned = lock.read(len(_LOCK_TEXT)) == _LOCK_TEXT and _hold(lock)
            if is_abandoned:
                shutil.rmtree(folder)


def discard_drafts() -> None:
    """Remove every staging folder now, for a process that is about to end without unwinding."""
    for cleanup in list(_pending):
        cleanup.close()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def atomic_file(path: str | os.PathLike[str], *, force: bool = False) -> Iterator[Path]:
    """Yield a draft with the same name as `path`, which becomes `path` if the block succeeds.

    Enter it before any long work: it refuses at once a place that cannot be written to, and,
    without `force`, a file that is already there.
    """
    target = Path(os.path.realpath(path))

    def check() -> None:
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a file. Give the name of the file to write.")
        if target.exists() and not force:
            raise InputError(
                f"{path} already exists. Choose another name, "
                "or replace it with --force (force=True in Python)."
            )

    check()
    with staging_folder(target.parent) as staging:
        draft = staging / Path(path).name
        yield draft
        check()
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
