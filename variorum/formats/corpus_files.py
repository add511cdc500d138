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
    files = corpus_files(paths)
    skipped: list[tuple[str, str]] = []
    if any(file.suffix.lower() == _PLAIN for file in files):
        drafts = _two_editions(files)
    else:
        drafts = _documents(files, skipped)
    if language:
        drafts = (draft._replace(document=draft.document._replace(language=language)) for draft in drafts)
    return build_corpus(drafts, skipped)


def corpus_files(paths: Paths) -> list[Path]:
    """The files that `read_corpus` reads, each once."""
    files: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        for file in _search(path) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("Name at least one file or folder.")
    return list(files.values())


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


def _names(files: list[Path]) -> list[str]:
    """Each file's name, with as much of its path as tells it from a namesake."""
    counts = Counter(file.name for file in files)
    common = os.path.commonpath([os.path.abspath(file.parent) for file in files])
    return [
        Path(os.path.relpath(file, common)).as_posix() if counts[file.name] > 1 else file.name
        for file in files
    ]


def _documents(files: list[Path], skipped: list[tuple[str, str]]) -> Iterator[Draft]:
    for file, name in zip(files, _names(files), strict=True):
        reader = _READERS.get(
            file.suffix.lower(), read_token_lines if file.suffix.lower() == ".json" else None
        )
        try:
            if reader is None:
                raise InputError(f"{name} is not a .xml, .tei, .jsonl or .txt file.")
            yield from list(reader(file, name))
        except (InputError, OSError) as error:
            skipped.append((name, str(error)))
        except RecursionError:
            skipped.append((name, f"{name} is nested too deeply to read."))
    if len(skipped) == len(files):
        others = f" None of the other {len(files) - 1:,} can be read either." if len(files) > 1 else ""
        raise InputError(skipped[0][1] + others)


def _two_editions(files: list[Path]) -> Iterator[Draft]:
    if len(files) != 2 or any(file.suffix.lower() != _PLAIN for file in files):
        raise InputError(
            "Plain text marks no changes, so give exactly two .txt files and no others: "
            "the earlier edition, then the later."
        )
    names = _names(files)
    texts = [read_text(file) for file in files]
    for name, text in zip(names, texts, strict=True):
        if not text.strip():
            raise InputError(f"{name} is empty.")
    yield revision_draft(Document(names[0]), *texts, hand=names[1])
