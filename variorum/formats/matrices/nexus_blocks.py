"""The blocks, commands and words of a NEXUS file.

commonnexus 2.0 does not serve here: it is four times as slow on the Heinrichi and Notre Besoin matrices,
and stops at a siglum with a prime, such as B'.
"""

import re
from typing import NamedTuple

from variorum.formats.decoding import tidy

START = re.compile(r"\s*#NEXUS", re.IGNORECASE)
QUOTED = r"(?<![^\s=,/({\]])'(?:[^'\n]|'')*'"  # Inside a word, an apostrophe is a prime.
WORD = re.compile(rf"{QUOTED}|[,/]|[^\s,/]+")
_COMMENT = r"\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]"
_COMMAND = re.compile(rf'(?:[^;\'"\[]++|{QUOTED}|{_COMMENT}|"[^"\n]*"|[\'"\[])*+;?')
_NAME = re.compile(rf"(?:\s++|{_COMMENT})*+(\w*)")
_SETTING = re.compile(r"""(\w+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s)]+))?""")


class Block(NamedTuple):
    """Names are in lower case. Each command is its name and the rest of it."""

    name: str
    commands: list[tuple[str, str]]

    def get(self, command: str) -> str:
        return next((text for name, text in reversed(self.commands) if name == command), "")


def blocks_of(text: str) -> list[Block]:
    """Comments go, but for those in trees, which carry support and rooting."""
    blocks: list[Block] = []
    for command in _COMMAND.findall(START.sub("", text, 1)):
        start = _NAME.match(command)
        name, rest = (start[1].lower(), command[start.end() :].removesuffix(";")) if start else ("", "")
        if name not in ("tree", "utree"):
            rest = without_comments(rest)
        if name == "begin":
            blocks.append(Block(rest.strip().lower(), []))
        elif blocks and name not in ("", "end", "endblock"):
            blocks[-1].commands.append((name, rest))
    return blocks


def without_comments(text: str) -> str:
    return re.sub(rf"({QUOTED})|{_COMMENT}", lambda match: match[1] or "", text) if "[" in text else text


def settings_of(text: str) -> dict[str, str]:
    return {key.lower(): value.strip("\"'") for key, value in _SETTING.findall(text)}


def unquoted(word: str) -> str:
    return tidy(word[1:-1].replace("''", "'") if len(word) > 1 and word[0] == word[-1] == "'" else word)


def words_of(text: str) -> list[str]:
    return list(map(unquoted, WORD.findall(text)))
