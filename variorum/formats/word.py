"""The running text of a Word document."""

from collections import Counter
from pathlib import Path

from lxml.etree import _Element as Element

from variorum.formats.archives import parse_member
from variorum.formats.xml import local_name

_SIGNS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-", "softHyphen": "\u00ad"}
_LEFT_OUT = {
    "del": "tracked deletions",
    "moveFrom": "tracked deletions",
    "footnoteReference": "notes",
    "endnoteReference": "notes",
    "commentReference": "comments",
    "txbxContent": "text boxes",
    "sym": "signs of a symbol font",
    "rt": "ruby glosses",
    "oMath": "formulas",
    "headerReference": "page headers and footers",
    "footerReference": "page headers and footers",
}
_NOT_TEXT = ("pPr", "rPr", "Fallback")  # Settings, and a second copy of a drawing for older programs.
_EFFECTS = {"strike": "struck stretches", "dstrike": "struck stretches", "vanish": "hidden stretches"}


def word_text(path: Path) -> tuple[str, Counter[str]]:
    """The text with tracked changes accepted; and how many of each thing were left out."""
    parts: list[str] = []
    left_out: Counter[str] = Counter()
    stack = [parse_member(path, "word/document.xml")]
    while stack:
        element = stack.pop()
        name = local_name(element)
        if reason := _LEFT_OUT.get(name) or (name == "r" and _effect(element)):
            left_out[reason] += 1
        elif name not in _NOT_TEXT:
            parts.append(element.text or "" if name == "t" else _SIGNS.get(name, ""))
            stack += reversed(element)
    return "".join(parts), left_out


def _effect(run: Element) -> str | None:
    for setting in run.iterfind("{*}rPr/*"):
        if local_name(setting) in _EFFECTS and not {"0", "false", "off"} & set(setting.attrib.values()):
            return _EFFECTS[local_name(setting)]
    return None
