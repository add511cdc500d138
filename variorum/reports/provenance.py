"""run.json: what was run, on what, and which files it wrote."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from variorum.errors import InputError

RUN_FILE = "run.json"
FORMAT = "variorum-run"
FORMAT_VERSION = 1

_PACKAGES = ("variorum", "jax", "jaxlib", "numpy", "numpyro", "optax", "scipy")


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth without the hidden ones."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [file for file in found if not any(part[0] == "." for part in file.relative_to(path).parts)]


def write_run(
    folder: Path,
    command: str,
    *,
    settings: Mapping[str, Any],
    seed: int | None = None,
    inputs: Iterable[str | os.PathLike[str]] = (),
    found_in: Iterable[Path] = (),
    **results: Any,
) -> None:
    """Write run.json into a staging folder. It may be published, so no path shows a folder above an input.

    Args:
        inputs: Files or folders.
        found_in: Folders that the user named, where `inputs` are only some of their files.
        results: Added as given.
    """
    given = [Path(path) for path in inputs]
    folders = [_absolute(path) for path in (*found_in, *given) if path.is_dir()]
    record = {
        "command": command,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "settings": settings,
        "seed": seed,
        "inputs": [
            {"path": _shown(_absolute(file), folders), "sha256": _input_hash(file)}
            for path in given
            for file in files_under(path)
        ],
    }
    (folder / RUN_FILE).write_text(json.dumps(record | results, default=_plain), encoding="utf-8")


def _absolute(path: Path) -> Path:
    """Without following links, which may lead to folders that the user never named."""
    return Path(os.path.abspath(path))


def _shown(file: Path, folders: list[Path]) -> str:
    top = next((folder for folder in folders if file.is_relative_to(folder)), file)
    return file.relative_to(top.parent).as_posix()


def _input_hash(file: Path) -> str | None:
    """None for a pipe, which has been used up by now, and for a file that was skipped as unreadable."""
    return file_hash(file) if file.is_file() and os.access(file, os.R_OK) else None


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return _absolute(value).name
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _checksum(record: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def seal_run(staging: Path, kept: Mapping[str, str]) -> None:
    """Add the hash of every staged file to run.json. `kept` are earlier outputs that stay in the folder."""
    path = staging / RUN_FILE
    # NaN and Infinity are not JSON.
    details = json.loads(path.read_bytes(), parse_constant=lambda _: None) if path.exists() else {}
    outputs = {
        file.relative_to(staging).as_posix(): file_hash(file) for file in files_under(staging) if file != path
    }
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, **details, "outputs": outputs}
    if kept:
        record["earlier_outputs"] = kept
    _write_sealed(path, record)


def write_unfinished(staging: Path, earlier: Mapping[str, str]) -> Path:
    """A copy of the sealed run.json for the time in which its files replace the `earlier` ones."""
    record = json.loads((staging / RUN_FILE).read_bytes())
    del record["checksum"]
    _write_sealed(path := staging / f".{RUN_FILE}", record | {"still_replacing": earlier})
    return path


def _write_sealed(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps(record | {"checksum": _checksum(record)}, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def earlier_outputs(folder: Path) -> dict[str, str]:
    """The hash of each file that earlier runs wrote here, run.json included unless it was edited."""
    path = folder / RUN_FILE
    try:
        record = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        return {}
    if record.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} comes from a newer variorum. Upgrade, or choose another folder.")
    if record.pop("checksum", None) != _checksum(record):
        return {}
    left = {
        name: digest
        for name, digest in record.get("still_replacing", {}).items()
        if (folder / name).is_file() and file_hash(folder / name) == digest
    }
    return record.get("earlier_outputs", {}) | record["outputs"] | left | {RUN_FILE: file_hash(path)}
