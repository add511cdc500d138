"""The running text of a transcription, written piece by piece, with its broken words put together."""

import unicodedata
from itertools import accumulate

_HYPHENS = "-‐‑¬=⸗⹀\u00ad"


class Transcript:
    """Positions are counted in pieces, so they stay valid when white space is taken back later."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._indents: list[int] = []
        self._last_word = -1
        self._has_space = True
        self._after_line_end = self._may_run_on = False
        self.in_broken_word = False

    def position(self) -> int:
        """The present position. White space on its two sides is kept apart, since one side may be deleted."""
        self._has_space = False
        return len(self._pieces)

    def has_words_since(self, position: int) -> bool:
        return self._last_word >= position

    def write(self, text: str) -> None:
        if text[0].isspace():
            self.space()
        if words := " ".join(text.split()):
            if self._after_line_end:
                self._join_lines(words)
            self._last_word = len(self._pieces)
            self._pieces.append(unicodedata.normalize("NFC", words))
            self._has_space = False
            if text[-1].isspace():
                self.space()

    def space(self) -> None:
        if not self._has_space:
            self._pieces.append(" ")
            self._has_space = True

    def indent(self) -> None:
        """A space that may be only the layout of the file."""
        if not self._has_space:
            self._indents.append(len(self._pieces))
        self.space()

    def end_paragraph(self) -> None:
        if self._last_word >= 0 and "\n" not in self._pieces[self._last_word :]:
            self._pieces.append("\n")
        self._has_space = True

    def ends_in_hyphen(self) -> bool:
        return self._last_word >= 0 and self._pieces[self._last_word].endswith(tuple(_HYPHENS))

    def end_line(self, *, inside_word: bool, in_doubt: bool = False) -> None:
        """`in_doubt`: the encoding does not say whether a word runs on."""
        self._after_line_end = True
        self._may_run_on |= in_doubt
        if self._indents and self._indents[-1] > self._last_word:
            self._indents.pop()
        self.in_broken_word |= inside_word
        self.space()

    def _join_lines(self, following: str) -> None:
        if self._last_word >= 0:
            tail = "".join(self._pieces[max(0, self._last_word - 1) : self._last_word + 1])[-2:]
            hyphen = tail[-1] in _HYPHENS and tail[0].isalpha() and following[0].islower()
            if hyphen:
                self._pieces[self._last_word] = self._pieces[self._last_word][:-1]
            if hyphen or self.in_broken_word:
                for index in range(self._last_word + 1, len(self._pieces)):
                    self._pieces[index] = ""
            elif self._may_run_on and (tail + following[:2]).isalpha() and len(tail + following[:2]) == 4:
                between = [
                    index for index in range(self._last_word + 1, len(self._pieces)) if self._pieces[index]
                ]
                if (
                    following[0].islower()
                    and between
                    and all(self._pieces[index] == " " for index in between)
                ):
                    for index in between[1:]:
                        self._pieces[index] = ""
                    self._indents.append(between[0])
        self._after_line_end = self._may_run_on = self.in_broken_word = False

    def finish(self) -> tuple[str, list[int], tuple[int, ...]]:
        """The text, the character at which each position lies, and the spaces that are in doubt."""
        self.end_paragraph()
        offsets = list(accumulate(map(len, self._pieces), initial=0))
        return (
            "".join(self._pieces),
            offsets,
            tuple(offsets[i] for i in sorted(set(self._indents)) if self._pieces[i]),
        )
