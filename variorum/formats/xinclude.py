"""XInclude, followed only to files within one folder. libxml2's own cannot be held to a folder."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lxml import etree
from lxml.etree import _Element as Element

from variorum.errors import InputError
from variorum.formats.decoding import read_text
from variorum.formats.xml import parse_xml, replace_element
from variorum.texts.wording import counted, in_full

_NAMESPACE = "{http://www.w3.org/2001/XInclude}"
_INCLUDE, _FALLBACK = _NAMESPACE + "include", _NAMESPACE + "fallback"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_ID_POINTER = re.compile(r"([\w.-]+)|element\(([\w.-]+)\)|xpointer\(id\(['\"]([\w.-]+)['\"]\)\)")
_DEEPEST = 20
# Files that include each other many times over can grow without bound.
_MOST_GROWTH, _SPARE_BYTES = 20, 20_000_000


class Included(NamedTuple):
    """`sources` has the file of each element that was put in place of an include."""

    sources: dict[Element, Path]
    files: set[Path]
    notes: list[str]


class _NotFollowed(Exception):
    """Why an include stays empty."""


def follow_includes(root: Element, path: Path, folder: Path | None = None) -> Included:
    """Put what each include names in its place. `folder` is by default that of `path`, the root's file."""
    if next(root.iterdescendants(_INCLUDE), None) is None:
        return Included({}, set(), [])
    expansion = _Expansion((folder or path.parent).resolve())
    expansion.expand(root, (path.parent.resolve() / path.name,))
    left = expansion.not_followed
    note = f"XInclude is not followed to {counted(len(left), 'file')}: {in_full(left)}."
    return Included(expansion.sources, set(expansion.sizes), [note] if left else [])


class _Expansion:
    def __init__(self, folder: Path) -> None:
        self.sources: dict[Element, Path] = {}
        self.sizes: dict[Path, int] = {}
        self.not_followed: list[str] = []
        self._folder, self._bytes_left = folder, _SPARE_BYTES

    def expand(self, root: Element, chain: tuple[Path, ...]) -> None:
        """`chain` holds the files that led here, the root's own last."""
        for include in _outermost_includes(root):
            try:
                text, elements = self._content(include, chain)
            except _NotFollowed as reason:
                self.not_followed.append(f"{include.get('href', '')}, which {reason}".lstrip(", "))
                fallback = include.find(_FALLBACK)
                if fallback is not None:
                    self.expand(fallback, chain)
                text, elements = ("", []) if fallback is None else (fallback.text or "", list(fallback))
            replace_element(include, text, elements)

    def _content(self, include: Element, chain: tuple[Path, ...]) -> tuple[str, list[Element]]:
        file = self._locate(include, chain[-1])
        if file not in self.sizes:
            self.sizes[file] = max(file.stat().st_size, 1000)
            self._bytes_left += _MOST_GROWTH * self.sizes[file]
        self._bytes_left -= self.sizes[file]
        if file in chain or len(chain) > _DEEPEST or self._bytes_left < 0:
            raise InputError(f"{file.name} includes itself, or is included too many times over.")
        if include.get("parse") == "text":
            return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", read_text(file)), []
        holder = etree.Element("holder")
        holder.append(parse_xml(file))
        if pointer := include.get("xpointer"):
            match = _ID_POINTER.fullmatch(pointer.strip())
            found = holder.xpath(".//*[@xml:id=$name]", name=match[match.lastindex or 0]) if match else []
            if not found:
                raise _NotFollowed(f"has no element with the id {pointer}")
            holder[:] = found[:1]
            holder[0].tail = None
        self.sources[holder[0]] = file
        self.expand(holder, (*chain, file))
        return holder.text or "", list(holder)

    def _locate(self, include: Element, source: Path) -> Path:
        bases = [one.get(_XML_BASE) for one in (include, *include.iterancestors()) if one.get(_XML_BASE)]
        steps = [*(base[: base.rfind("/") + 1] for base in reversed(bases)), include.get("href", "")]
        try:
            is_address = any(urlsplit(step).scheme or step.startswith("//") for step in steps)
            file = source.parent.joinpath(*map(unquote, steps)).resolve()
            if is_address or not file.is_relative_to(self._folder):
                raise _NotFollowed("is outside the input's folder")
            if file.is_file():
                return file
        except ValueError, OSError, RuntimeError:  # No file can have such a name.
            pass
        raise _NotFollowed("is not a file in the input's folder")


def _outermost_includes(root: Element) -> list[Element]:
    return [
        one
        for one in root.iterdescendants(_INCLUDE)
        if next(one.iterancestors(_FALLBACK), None) in (None, root)
    ]
