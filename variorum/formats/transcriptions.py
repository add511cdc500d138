"""A folder with one plain transcription for each witness."""

import re
from collections import Counter
from pathlib import Path

from variorum.errors import MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import read_text, tidy
from variorum.texts.wording import listed

_TEXT_ENDINGS = (".txt", ".text", "")
_ABOUT_THE_FOLDER = ("readme", "license", "licence", "copying")


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]


def transcription_files(folder: Path) -> list[Path]:
    """The folder's plain texts, in natural order: w2 before w10."""
    texts = (path for path in _visible(folder) if path.is_file() and path.suffix.lower() in _TEXT_ENDINGS)
    return sorted((path for path in texts if path.stem.lower() not in _ABOUT_THE_FOLDER), key=_natural)


def read_transcriptions(folder: Path) -> tuple[dict[str, str], list[str]]:
    """Each text by its file's name, and a note on any other files."""
    texts = transcription_files(folder)
    check_limit(len(texts), MAX_WITNESSES, "witnesses")
    others = sorted(path.name for path in set(_visible(folder)) - set(texts))
    if not texts:
        found = f" It holds {listed(others, 8)}; to read one of these, give its name." if others else ""
        raise InputError(f"The folder has no transcriptions: one .txt file for each witness.{found}")
    if repeated := [name for name, count in Counter(tidy(path.stem) for path in texts).items() if count > 1]:
        raise InputError(f"Repeated sigla: more than one file is named {listed(repeated)}.")
    notes = [f"Passed over {listed(others)}: only .txt files are taken as witnesses."] if others else []
    return {tidy(path.stem): read_text(path) for path in texts}, notes


def _natural(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.stem))]
