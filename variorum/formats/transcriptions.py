"""A folder with one transcription for each witness, as plain text or from Word."""

import re
from collections import Counter
from pathlib import Path

from variorum.errors import MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import decode_file, encoding_note, tidy
from variorum.texts.wording import listed

_TEXT_ENDINGS = (".txt", ".text", "", ".docx")
_ABOUT_THE_FOLDER = ("readme", "license", "licence", "copying")


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]


def transcription_files(folder: Path) -> list[Path]:
    """The folder's transcriptions, in natural order: w2 before w10."""
    texts = (path for path in _visible(folder) if path.is_file() and path.suffix.lower() in _TEXT_ENDINGS)
    return sorted((path for path in texts if path.stem.lower() not in _ABOUT_THE_FOLDER), key=_natural)


def read_transcriptions(folder: Path, encoding: str | None = None) -> tuple[dict[str, str], list[str]]:
    """Each text by its file's name, and notes on other files and on what was left out."""
    texts = transcription_files(folder)
    check_limit(len(texts), MAX_WITNESSES, "witnesses")
    others = sorted(path.name for path in set(_visible(folder)) - set(texts))
    if not texts:
        found = f" It holds {listed(others, 8)}; to read one of these, give its name." if others else ""
        raise InputError(f"The folder has no transcriptions: one .txt or .docx file for each witness.{found}")
    if repeated := [name for name, count in Counter(tidy(path.stem) for path in texts).items() if count > 1]:
        raise InputError(f"Repeated sigla: more than one file is named {listed(repeated)}.")
    notes = (
        [f"Passed over {listed(others)}: only .txt and .docx files are taken as witnesses."] if others else []
    )
    by_siglum: dict[str, str] = {}
    guessed: dict[str, list[str]] = {}
    left_out: Counter[str] = Counter()
    for path in texts:
        if path.suffix.lower() == ".docx":
            from variorum.formats.word import word_text

            text, counts = word_text(path)
            left_out += counts
        else:
            text, guess = decode_file(path, encoding)
            guessed.setdefault(guess or "", []).append(path.name)
        by_siglum[tidy(path.stem)] = text
    notes += [
        encoding_note(guess, f"The text of {listed(names, 8)}") for guess, names in guessed.items() if guess
    ]
    if left_out:
        notes.append(f"Left out of the Word files: {listed(f'{x} ({n:,})' for x, n in left_out.items())}.")
    return by_siglum, notes


def _natural(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.stem))]
