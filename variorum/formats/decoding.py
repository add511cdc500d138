"""Bytes to text."""

import re
from pathlib import Path
from unicodedata import normalize

import chardet

from variorum.errors import InputError

_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")  # Soft hyphen, zero-width space, byte-order mark.

# Given every encoding that it knows, chardet takes a short Italian table for Lithuanian.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256", "iso8859-15", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "cp949"),
)


def decode_file(path: str | Path, encoding: str | None = None) -> tuple[str, str | None]:
    """A file's text with no byte-order mark or padding, and the name of its encoding if that was a guess."""
    path = Path(path)
    data = path.read_bytes()
    found = (
        encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if found is None:
        raise InputError(f"{path.name} is not a text file.")
    is_guess = encoding is None and not found.lower().startswith(("ascii", "utf"))
    if is_guess and _is_damaged_utf8(data):
        found = "UTF-8"
    try:
        return data.decode(found).removeprefix("\ufeff").replace("\0", ""), found if is_guess else None
    except LookupError as error:
        raise InputError(f"There is no encoding {found}. Try utf-8, cp1252 or mac-roman.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name} is not valid {found} text at line {line}. Mend it, or give another --encoding."
        ) from error


def _is_damaged_utf8(data: bytes) -> bool:
    """Taking such a file for a legacy one would garble every accent that is still whole."""
    text = data[:1_000_000].decode("utf-8", "replace")
    num_bad = text.count("\ufffd")
    return 3 * (len(text) - len(text.encode("ascii", "ignore")) - num_bad) >= max(num_bad, 1)


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """The text of a file in whatever encoding it was saved."""
    return decode_file(path, encoding)[0]


def encoding_note(encoding: str, what: str = "The file") -> str:
    return f"{what} was read as {encoding}, not as UTF-8. If letters look wrong, give --encoding."


def tidy(text: str) -> str:
    """Composed accents, single spaces between words and none around them."""
    return " ".join((text if text.isascii() else normalize("NFC", _INVISIBLE.sub("", text))).split())
