"""Reading a corpus from files and folders, in whichever format they are."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text
from variorum.formats.tei.edition import read_tei_edition
from variorum.formats.token_lines import read_token_lines
from variorum.texts.corpus import Corpus, Document
from variorum.texts.corpus.drafts import Draft
from variorum.texts.corpus.lemmas import language_code
from variorum.texts.corpus.preprocess import build_corpus
from variorum.texts.corpus.revisions import revision_draft

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_READERS = {
    ".xml": read_tei_edition,
    ".tei": read_tei_edition,
    ".jsonl": read_token_lines,
    ".ndjson": read_token_lines,
}
_PLAIN = ".txt"


def read_corpus(paths: Paths, *, language: str = "") -> Corpus:
    """Read TEI editions, JSON Lines, or two plain-text editions of one work, the earlier first.

    A file that cannot be read is left out and listed in `Corpus.skipped`, unless no file can be.

    Args:
        paths: Files, or folders to search for .xml, .tei and .jsonl files.
        language: A code such as "de" for all documents. By default each has the one it declares or shows.
    """
    if language and not language_code(language):
        raise InputError(f'"{language}" is not a language code. Give one such as de, en or la.')
    given = _as_paths(paths)
    files = corpus_files(given)
    names = _names(files, [Path(os.path.abspath(path)) for path in given if path.is_dir()])
    skipped: list[tuple[str, str]] = []
    if any(file.suffix.lower() == _PLAIN for file in files):
        drafts = _two_editions(files, names)
    else:
        drafts = _documents(files, names, skipped)
    if language:
        drafts = (draft._replace(document=draft.document._replace(language=language)) for draft in drafts)
    return build_corpus(drafts, skipped)


def corpus_files(paths: Paths) -> list[Path]:
    """The files that `read_corpus` reads, each once."""
    files: dict[Path, Path] = {}
    for path in _as_paths(paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        for file in _search(path) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("Name at least one file or folder.")
    return list(files.values())


def _as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _search(folder: Path) -> list[Path]:
    visible = sorted(
        file
        for file in folder.rglob("*")
        if not file.is_dir() and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    for suffixes in (_READERS, [_PLAIN]):
        if found := [file for file in visible if file.suffix.lower() in suffixes]:
            return found
    raise InputError(f"{folder} holds no .xml, .tei, .jsonl or .txt file.")


def _names(files: list[Path], folders: list[Path]) -> list[str]:
    """Each file's name. A namesake has its path from the folder that was named, and no more than it needs."""
    places = [Path(os.path.abspath(file)) for file in files]
    shared = len(Path(os.path.commonpath([place.parent for place in places])).parts)
    endings = Counter(place.parts[start:] for place in places for start in range(len(place.parts)))

    def name_of(place: Path) -> str:
        start = max(start for start in range(len(place.parts)) if endings[place.parts[start:]] == 1)
        if start < len(place.parts) - 1:
            start = min([start, *(len(top.parts) - 1 for top in folders if place.is_relative_to(top))])
        return "/".join(place.parts[max(start, shared) :])

    return [name_of(place) for place in places]


def _documents(files: list[Path], names: list[str], skipped: list[tuple[str, str]]) -> Iterator[Draft]:
    for file, name in zip(files, names, strict=True):
        reader = _READERS.get(
            file.suffix.lower(), read_token_lines if file.suffix.lower() == ".json" else None
        )
        try:
            if reader is None:
                raise InputError(f"{name} is not a .xml, .tei, .jsonl or .txt file.")
            yield from list(reader(file, name))
        except InputError as error:
            skipped.append((name, str(error)))
        except OSError as error:
            skipped.append((name, f"{name} cannot be opened: {error.strerror}."))
        except RecursionError:
            skipped.append((name, f"{name} is nested too deeply to read."))
    if len(skipped) == len(files):
        others = f" None of the other {len(files) - 1:,} can be read either." if len(files) > 1 else ""
        raise InputError(skipped[0][1] + others)


def _two_editions(files: list[Path], names: list[str]) -> Iterator[Draft]:
    if len(files) != 2 or any(file.suffix.lower() != _PLAIN for file in files):
        raise InputError(
            "Plain text marks no changes, so give exactly two .txt files and no others: "
            "the earlier edition, then the later."
        )
    texts = [read_text(file) for file in files]
    for name, text in zip(names, texts, strict=True):
        if not text.strip():
            raise InputError(f"{name} is empty.")
    yield revision_draft(Document(names[0]), *texts, hand=names[1])
