"""A folder of results that appears whole or not at all, and never costs the user a file."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from variorum.errors import InputError
from variorum.reports.provenance import (
    RUN_FILE,
    earlier_outputs,
    file_hash,
    files_under,
    seal_run,
    write_unfinished,
)
from variorum.runtime.atomic import staging_folder


@contextmanager
def result_folder(
    out: str | os.PathLike[str], names: Iterable[str], *, inputs: Iterable[str | os.PathLike[str]] = ()
) -> Iterator[Path]:
    """Yield a staging folder whose files move into `out` if the block succeeds.

    Enter it before any long work. It refuses at once if `out` cannot be written to, or if one of
    `names` is taken by an input or by a file that is not an earlier run's unchanged output.

    Args:
        names: Every file that the command writes under any settings, relative to `out`; patterns
            such as `texts/*.txt` are allowed. An earlier run's file that matches one and is not
            written again is removed. run.json is always written, since it records the others.
    """
    folder = Path(out)
    patterns = [*names, RUN_FILE]
    protected = {Path(path).resolve() for path in inputs}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    with staging_folder(folder) as staging:
        _check_replaceable(folder, _matching(folder, patterns), earlier_outputs(folder), protected)
        yield staging
        with _interrupts_ignored():
            _move_into_place(staging, folder, patterns, protected)


def _matching(folder: Path, patterns: Iterable[str]) -> set[str]:
    return {path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)}


def _check_replaceable(
    folder: Path, names: Iterable[str], earlier: Mapping[str, str], protected: set[Path]
) -> None:
    taken = [name for name in sorted(names) if os.path.lexists(folder / name)]
    for name in taken:
        if (folder / name).resolve() in protected:
            raise InputError(f"The results would replace the input {folder / name}. Choose another folder.")
    if foreign := [name for name in taken if not _unchanged(folder / name, earlier.get(name))]:
        raise InputError(
            f"The results would replace {', '.join(str(folder / name) for name in foreign)}, "
            "which variorum did not write or which changed since. "
            f"Move {'it' if len(foreign) == 1 else 'them'} away, or choose another folder."
        )


def _unchanged(path: Path, recorded_hash: str | None) -> bool:
    return path.is_file() and not path.is_symlink() and file_hash(path) == recorded_hash


def _move_into_place(staging: Path, folder: Path, patterns: list[str], protected: set[Path]) -> None:
    earlier = earlier_outputs(folder)
    written = {path.relative_to(staging).as_posix() for path in files_under(staging)} | {RUN_FILE}
    replaced = _matching(folder, patterns) | written
    kept = {name: digest for name, digest in earlier.items() if name not in replaced}
    seal_run(staging, {name: digest for name, digest in kept.items() if (folder / name).exists()})
    try:
        _check_replaceable(folder, replaced, earlier, protected)
    except InputError as error:
        # The file appeared or changed during the run, whose work should not be lost either.
        rescue = Path(tempfile.mkdtemp(prefix="variorum-", dir=folder))
        for path in staging.iterdir():
            path.rename(rescue / path.name)
        raise InputError(f"{error} This run's results are in {rescue}.") from None
    for name in written:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    # Should the process be killed from here on, the next run still knows the files of both runs.
    write_unfinished(staging, earlier).replace(folder / RUN_FILE)
    for name in replaced - written:
        (folder / name).unlink()
    for name in sorted(written, key=lambda name: name == RUN_FILE):
        (staging / name).replace(folder / name)


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """The run is done once files start to move, and stopping there would mix two runs' results."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
