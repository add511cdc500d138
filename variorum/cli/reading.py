"""The options of every command that reads a collation."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from variorum.errors import InputError

if TYPE_CHECKING:
    from variorum.texts.collation import Collation

_Repeated = Annotated[list[str], Parameter(negative=())]


@Parameter(name="*", group="Reading a collation")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How to read a collation.

    Attributes:
        only: Sigla to keep, as A,B.
        exclude: Sigla to leave out, as A,B.
        rename: New sigla, as OLD=NEW. The other options use the new ones.
        section: The units to keep, as FIRST..LAST (labels or numbers) or as one label.
        types: Keep only the units to which the file gives one of these types; `inspect` lists them.
        type_weight: How much a unit of one of the file's types counts, as orthographic=0.5; 0 leaves it out.
        ignore: Differences to overlook: any of spelling,case,accents,punctuation.
        correctors: Keep the correctors that the file declares, make each its own witness, let each also
            inherit the first hand where it is not cited, or omit them all.
        collated: Sigla whose silence in a negative apparatus always means the lemma, as A,B.
        date: A witness's date, as SIGLUM=1150 or SIGLUM=1100-1200. Repeat it for others.
        empty: What an empty cell of a table means. With auto, long gaps are lacunae and short ones omissions.
            With lemma, it agrees with the lemma or the first witness.
        witnesses_in: Where a table has its witnesses.
        sheet: The sheet of a workbook. By default, the fullest.
        encoding: That of a text file, such as cp1252 or mac-roman. By default it is detected.
    """

    only: _Repeated = field(default_factory=list)
    exclude: _Repeated = field(default_factory=list)
    rename: _Repeated = field(default_factory=list)
    section: str | None = None
    types: _Repeated = field(default_factory=list)
    type_weight: _Repeated = field(default_factory=list)
    ignore: _Repeated = field(default_factory=list)
    correctors: Literal["declared", "own", "inherit", "omit"] = "declared"
    collated: _Repeated = field(default_factory=list)
    date: _Repeated = field(default_factory=list)
    empty: Literal["auto", "lacuna", "omission", "lemma"] = "auto"
    witnesses_in: Literal["auto", "columns", "rows"] = "auto"
    sheet: str | None = None
    encoding: str | None = None

    @property
    def ignored(self) -> list[str]:
        return _items(self.ignore)

    @property
    def takes_a_part(self) -> bool:
        """Whether some of the file's units or witnesses may be left out."""
        choices = (self.only, self.exclude, self.section, self.types, self.type_weight)
        return any(choices) or self.correctors == "omit"

    def read(self, path: Path) -> "Collation":
        from variorum.formats.collation_files import read_collation

        return read_collation(
            path,
            only=_items(self.only),
            rename=dict(map(_renaming, _items(self.rename))),
            types=_items(self.types),
            type_weights=dict(map(_type_weight, _items(self.type_weight))),
            exclude=_items(self.exclude),
            section=self.section,
            ignore=self.ignored,
            correctors=self.correctors,
            collated=_items(self.collated),
            dates=dict(map(_date, _items(self.date))),
            empty=self.empty,
            witnesses_in=self.witnesses_in,
            sheet=self.sheet,
            encoding=self.encoding,
        )


DEFAULT_READING = ReadingOptions()


def _items(values: list[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not old.strip() or not new.strip():
        raise InputError(f"Cannot read the renaming {text}. Write OLD=NEW.")
    return old, new


def _type_weight(text: str) -> tuple[str, float]:
    match = re.fullmatch(r"(.+?)\s*=\s*(\d*\.?\d+)", text)
    if not match:
        raise InputError(f"Cannot read the weight {text}. Write it as orthographic=0.5.")
    return match[1], float(match[2])


def _date(text: str) -> tuple[str, tuple[int, int]]:
    match = re.fullmatch(r"(.+?)\s*=\s*(-?\d+)(?:\s*(?:-|–|\.\.)\s*(-?\d+))?", text)
    if not match:
        raise InputError(f"Cannot read the date {text}. Write SIGLUM=1150 or SIGLUM=1100-1200.")
    return match[1], (int(match[2]), int(match[3] or match[2]))
