"""JSON Lines: one document a line, as tokens with flags."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from variorum.errors import InputError
from variorum.formats.decoding import read_text
from variorum.texts.corpus import Document
from variorum.texts.corpus.drafts import Draft, draft_from_tokens

_NAMES = ("document", "name", "id")
_DELETED = ("deleted", "modified", "flags")
_DETAILS = ("language", "author", "recipient", "date", "title")
_SURROGATE = re.compile("[\ud800-\udfff]")
_EXAMPLE = '{"document": "letter 1", "tokens": ["so", "ill"], "deleted": [0, 1], "added": [0, 0]}'


def read_token_lines(path: Path, name: str) -> Iterator[Draft]:
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path.name} is empty.")
    if lines[0][1].strip() == "{" or lines[0][1].lstrip().startswith("["):
        lines = [(lines[0][0], text)]  # One JSON value over many lines.
    for number, line in lines:
        try:
            value = json.loads(line)
            records = value if isinstance(value, list) and value else [value]
            for count, record in enumerate(records, number):
                yield _draft(record, name if len(lines) == len(records) == 1 else f"{name}#{count}", number)
        except ValueError as error:
            problem = str(error)
            if isinstance(error, json.JSONDecodeError):
                problem, number = f"It is not JSON: {error.msg}.", error.lineno if line is text else number
            raise InputError(f"{path.name}, line {number}: {problem} A line looks like {_EXAMPLE}") from error


def _draft(record: Any, default_name: str, line: int) -> Draft:
    fields = {key.strip().lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    fields = {key: value for key, value in fields.items() if value is not None}
    tokens = fields.get("tokens")
    if not isinstance(tokens, list) or not all(isinstance(token, str | int | float) for token in tokens):
        raise InputError('It has no "tokens", a list of strings.')
    deleted = next((key for key in _DELETED if key in fields), "deleted")
    other_lists = [key for key, value in fields.items() if isinstance(value, list) and key != "tokens"]
    if other_lists and not fields.keys() & {deleted, "added"}:
        raise InputError(f'It has "{other_lists[0]}" but neither "deleted" nor "added".')
    name = next((str(fields[key]) for key in _NAMES if key in fields), default_name)
    details: dict[str, Any] = {key: str(fields.get(key, "")) for key in _DETAILS}
    document = Document(name, **details)
    flags = _flags(fields, deleted), _flags(fields, "added")
    draft = draft_from_tokens(document, [str(token) for token in tokens], *flags, line=line)
    hand = str(fields.get("hand", ""))
    if _SURROGATE.search("".join((name, draft.document.text, *details.values(), hand))):
        raise InputError("It has half of a surrogate pair, which is no character.")
    return draft._replace(edits=tuple(edit._replace(hand=hand) for edit in draft.edits))


def _flags(fields: dict[str, Any], key: str) -> list[bool] | None:
    flags = fields.get(key)
    if flags is not None and (
        not isinstance(flags, list) or any(flag not in (0, 1, "0", "1") for flag in flags)
    ):
        raise InputError(f'"{key}" must hold 0 or 1, or false or true, for each token.')
    return flags and [bool(int(flag)) for flag in flags]
