"""Bytes to text."""

import re
from pathlib import Path
from unicodedata import normalize

import chardet

from variorum.errors import InputError

_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")  # Soft hyphen, zero-width space, byte-order mark.


def read_text(path: str | Path) -> str:
    """The text of a file in whatever encoding it was saved, with no byte-order mark."""
    data = Path(path).read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{Path(path).name} is not a text file.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InputError(f"{Path(path).name} is not valid {encoding} text. Save it as UTF-8.") from error


def tidy(text: str) -> str:
    """Composed accents, single spaces between words and none around them."""
    return " ".join((text if text.isascii() else normalize("NFC", _INVISIBLE.sub("", text))).split())
