"""Writing that either completes or leaves everything as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from variorum.errors import InputError

_pending: set[ExitStack] = set()


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder inside `parent`, from which files can be renamed into place.

    Making it proves that `parent` can be written to. It is removed on leaving, and so are any
    folders that were made for it and stayed empty.
    """
    with ExitStack() as cleanup:
        _pending.add(cleanup)
        cleanup.callback(_pending.discard, cleanup)
        try:
            for folder in reversed([parent, *parent.parents]):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
            staging = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".variorum-", dir=parent))
        except OSError as error:
            raise InputError(f"Cannot write to {parent}: {error.strerror}.") from error
        yield Path(staging)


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
