"""Bytes to text."""

import codecs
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
# Taking damaged UTF-8 for a legacy encoding would garble every accent that is still whole.
# A file that is only partly UTF-8 could be either, and is refused.
_MOSTLY_UTF8, _PARTLY_UTF8 = 2 / 3, 1 / 4
_STRAY_BYTES = "variorum.cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_cp1252)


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
    whole = _share_of_whole_utf8(data) if is_guess else 0
    if whole > _MOSTLY_UTF8:
        return _plain(data.decode("utf-8", _STRAY_BYTES)), "UTF-8 with stray bytes of Windows-1252"
    if whole >= _PARTLY_UTF8:
        found = "UTF-8"
    try:
        return _plain(data.decode(found)), found if is_guess else None
    except LookupError as error:
        raise InputError(f"There is no encoding {found}. Try utf-8, cp1252 or mac-roman.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name} is not valid {found} text at line {line}. Mend it, or give another --encoding."
        ) from error


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\0", "")


def _share_of_whole_utf8(data: bytes) -> float:
    """Among the signs past ASCII."""
    text = data[:1_000_000].decode("utf-8", "replace")
    num_signs = len(text) - len(text.encode("ascii", "ignore"))
    return (num_signs - text.count("\ufffd")) / max(num_signs, 1)


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """The text of a file in whatever encoding it was saved."""
    return decode_file(path, encoding)[0]


def encoding_note(encoding: str, what: str = "The file") -> str:
    return f"{what} was read as {encoding}. If letters look wrong, give --encoding."


def tidy(text: str) -> str:
    """Composed accents, single spaces between words and none around them."""
    return " ".join((text if text.isascii() else normalize("NFC", _INVISIBLE.sub("", text))).split())
