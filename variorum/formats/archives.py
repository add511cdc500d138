"""XML inside a zip archive, as Word, LibreOffice and Stemmaweb save it."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as InflateError

from lxml.etree import _Element as Element

from variorum.errors import InputError, check_limit
from variorum.formats.xml import parse_xml

_MAX_BYTES = 1_000_000_000


def parse_member(path: Path, name: str) -> Element:
    """The root element of the archive's file `name`."""
    try:
        with ZipFile(path) as archive:
            check_limit(archive.getinfo(name).file_size, _MAX_BYTES, "bytes of XML")
            return parse_xml(path, archive.read(name))
    except (BadZipFile, InflateError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path.name} is damaged, locked with a password, or not what its name says."
        ) from error
