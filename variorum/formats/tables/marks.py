"""What the marks in a table's cells mean."""

import re
from collections.abc import Iterator

from variorum.errors import InputError
from variorum.formats.tables.grid import Grid
from variorum.formats.tables.spreadsheet import unprotect
from variorum.formats.tables.symbols import NO_SYMBOL, SYMBOL_SET, WHOLE_NUMBER
from variorum.texts.collation import Cell
from variorum.texts.wording import in_full

LACUNA_MARK = "#LACUNA#"
OMISSION_MARK = "om."

# The dot or the brackets are needed: lac, om and lacuna are words too.
_LACUNA = re.compile(r"#lacuna#|lac\.|[\[(<]lac(\.|una)?[\])>]|\[(\.\.\.|…)\]", re.IGNORECASE)
_OMISSION = re.compile(r"#omission#|om\.|omit\.|[\[(<]om(\.|it\.?|itted|ission)?[\])>]", re.IGNORECASE)
_ALTERNATIVES = re.compile(r"\{(.*\|.*|\w( \w)+)\}")
_FAILED_FORMULAS = {"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#N/A"}
SIGNS = {"?", "-", "–", "—"}
MARKED_OMISSION = "\0"  # Stands for a marked omission while empty cells are being judged.


def is_mark(text: str) -> bool:
    return text in SIGNS or any(mark.fullmatch(text) for mark in (_LACUNA, _OMISSION, _ALTERNATIVES))


def marked_gap(text: str) -> str | None:
    """None for the mark of a lacuna, `MARKED_OMISSION` for that of an omission, or else the text."""
    return None if _LACUNA.fullmatch(text) else MARKED_OMISSION if _OMISSION.fullmatch(text) else text


def _meaning(text: str) -> Cell:
    if (gap := marked_gap(text)) != text:
        return gap
    if _ALTERNATIVES.fullmatch(text):
        parts = text[1:-1].split("|" if "|" in text else " ")
        return tuple(
            MARKED_OMISSION if _OMISSION.fullmatch(part.strip()) else _literal(part.strip()) for part in parts
        )
    return _literal(text)


def _literal(text: str) -> str:
    return text[1:] if text.startswith("'") and is_mark(text.lstrip("'")) else unprotect(text)


def cell_meanings(rows: Grid, vocabulary: set[str], *, symbolic: bool, literal: bool) -> dict[str, Cell]:
    """What each text of `vocabulary` stands for. A `literal` table follows no other program's conventions."""
    if all(re.fullmatch(r"[01]\.\d+", text) for text in vocabulary or [""]):
        raise InputError(
            "The cells are weights, not readings. Give the apparatus or its NEXUS matrix instead."
        )
    if not literal and (failures := sorted(vocabulary & _FAILED_FORMULAS)):
        unit = next(unit for unit, row in enumerate(rows, 1) if failures[0] in row)
        raise InputError(
            f"Unit {unit} has {failures[0]}, which a spreadsheet put in place of a reading. Type it again."
        )
    meanings = {text: text if text.isalnum() else _meaning(text) for text in vocabulary}
    meanings |= _signs(rows, vocabulary, symbolic)
    return meanings | _among_symbols(rows, vocabulary) if symbolic and not literal else meanings


def _signs(rows: Grid, vocabulary: set[str], symbolic: bool) -> Iterator[tuple[str, Cell]]:
    """A lone ? or dash marks a gap where it stands beside words, and is punctuation where it does not."""
    if not (signs := vocabulary & SIGNS):
        return
    words = {text for text in vocabulary if re.search(r"\w", text) and not is_mark(text)}
    for sign in signs:
        beside_words = [not words.isdisjoint(row) for row in rows if sign in row]
        if symbolic or 2 * sum(beside_words) > len(beside_words):
            # In a table with no empty cells, dashes stand for them.
            yield sign, None if sign == "?" else MARKED_OMISSION if "" in vocabulary else ""


def _among_symbols(rows: Grid, vocabulary: set[str]) -> dict[str, Cell]:
    """The marks of R, pandas and the New Testament's editors, which among words would be words."""
    missing = set(filter(NO_SYMBOL.fullmatch, vocabulary))
    sets = set(filter(SYMBOL_SET.fullmatch, vocabulary)) - missing
    # R's stemmatology numbers the readings from 1 and keeps 0 for an omission. Others count from 0.
    is_from_r = ("NA" in missing or any("," in text for text in sets)) and {"0", "2"} <= vocabulary
    is_from_r = is_from_r and sum("1" in row for row in rows) > sum("0" in row for row in rows)
    same = {text: str(int(float(text))) for text in filter(WHOLE_NUMBER.fullmatch, vocabulary)}
    same |= dict.fromkeys(vocabulary & ({"om", "0"} if is_from_r else {"om"}), MARKED_OMISSION)
    choices = {text: tuple(same.get(x, x) for x in re.findall(r"\w+", text)) for text in sets}
    return {**same, **choices, **dict.fromkeys(missing)}


def notes_on_marks(meanings: dict[str, Cell]) -> Iterator[str]:
    for meaning, name in ((None, "lacunae"), (MARKED_OMISSION, "omissions"), ("", "empty")):
        if marks := sorted(text for text, cell in meanings.items() if text and cell == meaning):
            yield f"Cells marked {in_full(marks)} were taken as {name}."
    if choices := sorted(text for text, cell in meanings.items() if isinstance(cell, tuple)):
        yield f"Cells such as {choices[0]} were taken as one of those readings."
