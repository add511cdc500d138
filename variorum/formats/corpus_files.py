"""Reading a corpus from files and folders, in whichever format they are."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import decode_file, encoding_note
from variorum.formats.file_names import is_about_the_folder, natural_order
from variorum.formats.tei.edition import tei_drafts
from variorum.formats.tei.sources import TeiFile, included_files, load_tei
from variorum.formats.token_lines import read_token_lines
from variorum.texts.corpus import Corpus, Document
from variorum.texts.corpus.drafts import Draft
from variorum.texts.corpus.lemmas import language_code
from variorum.texts.corpus.preprocess import build_corpus
from variorum.texts.corpus.revisions import revision_draft

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
type _Skipped = list[tuple[str, str]]

_TEI, _LINES, _PLAIN = (".xml", ".tei"), (".jsonl", ".ndjson"), ".txt"


def read_corpus(paths: Paths, *, language: str = "", encoding: str | None = None) -> Corpus:
    """Read TEI editions, JSON Lines, or plain-text editions of one work, the earliest first.

    A file that cannot be read is left out and listed in `Corpus.skipped`, unless no file can be.

    Args:
        paths: Files, or folders to search for .xml, .tei and .jsonl files.
        language: A code such as "de" for all documents. By default each has the one it declares or shows.
        encoding: That of plain-text editions, such as "mac-roman". By default it is detected.
    """
    if language and not language_code(language):
        raise InputError(f'"{language}" is not a language code. Give one such as de, en or la.')
    given = _as_paths(paths)
    folders = _folders(given)
    tops = [Path(os.path.abspath(path)) for path in given if path.is_dir()]
    names = dict(zip(folders, _names(list(folders), tops), strict=True))
    skipped: _Skipped = []
    notes: list[str] = []
    if any(file.suffix.lower() == _PLAIN for file in folders):
        drafts = _stages(names, encoding, notes)
    else:
        included = _included(folders)
        # Files that only include each other stay, to be refused.
        own = {
            file: folder for file, folder in folders.items() if not included or file.resolve() not in included
        }
        drafts = _documents(own or folders, names, skipped)
    if language:
        drafts = (draft._replace(document=draft.document._replace(language=language)) for draft in drafts)
    corpus = build_corpus(drafts, skipped)
    return replace(corpus, notes=(*notes, *corpus.notes))


def corpus_files(paths: Paths) -> list[Path]:
    """The files that `read_corpus` reads, each once."""
    folders = _folders(_as_paths(paths))
    return [*folders, *sorted(_included(folders) - {file.resolve() for file in folders})]


def _as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _folders(paths: list[Path]) -> dict[Path, Path]:
    """Each file that was named or found, and the folder within which it may include others."""
    files: dict[str, tuple[Path, Path]] = {}
    resolve_folder = cache(os.path.realpath)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        found, folder = (_search(path), path) if path.is_dir() else ([path], path.parent)
        for file in found:
            parent, name = os.path.split(os.path.realpath(file) if file.is_symlink() else file)
            files.setdefault(os.path.join(resolve_folder(parent), name), (file, folder))
    if not files:
        raise InputError("Name at least one file or folder.")
    return dict(files.values())


def _included(folders: dict[Path, Path]) -> set[Path]:
    editions = ((file, folder) for file, folder in folders.items() if file.suffix.lower() in _TEI)
    return {other for file, folder in editions for other in included_files(file, folder)}


def _search(folder: Path) -> list[Path]:
    visible = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        visible += [Path(parent, name) for name in names if not name.startswith(".")]
    found = [file for file in visible if file.suffix.lower() in (*_TEI, *_LINES)]
    texts = [file for file in visible if file.suffix.lower() == _PLAIN and not is_about_the_folder(file)]
    if len({re.sub(r"\d+", "", file.name) for file in found}) > 1:
        return sorted(found)
    if found or texts:  # Numbered pages and editions follow their numbers.
        return sorted(found or texts, key=lambda file: (file.parts[:-1], natural_order(file), file.name))
    raise InputError(f"{folder} holds no .xml, .tei, .jsonl or .txt file.")


def _names(files: list[Path], folders: list[Path]) -> list[str]:
    """Each file's name. A namesake has its path from the folder that was named, and no more than it needs."""
    if len({file.name for file in files}) == len(files):
        return [file.name for file in files]
    places = [Path(os.path.abspath(file)) for file in files]
    shared = len(Path(os.path.commonpath([place.parent for place in places])).parts)
    endings = Counter(place.parts[start:] for place in places for start in range(len(place.parts)))

    def name_of(place: Path) -> str:
        start = max(start for start in range(len(place.parts)) if endings[place.parts[start:]] == 1)
        if start < len(place.parts) - 1:
            start = min([start, *(len(top.parts) - 1 for top in folders if place.is_relative_to(top))])
        return "/".join(place.parts[max(start, shared) :])

    return [name_of(place) for place in places]


@contextmanager
def _skipping(name: str, skipped: _Skipped) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        skipped.append((name, str(error)))
    except OSError as error:
        skipped.append((name, f"{name} cannot be opened: {error.strerror}."))
    except RecursionError:
        skipped.append((name, f"{name} is nested too deeply to read."))


def _documents(folders: dict[Path, Path], names: dict[Path, str], skipped: _Skipped) -> Iterator[Draft]:
    for name, source in _sources(folders, names, skipped):
        with _skipping(name, skipped):
            yield from list(
                read_token_lines(source, name) if isinstance(source, Path) else tei_drafts(source, name)
            )
    if len(skipped) == len(folders):
        others = f" None of the other {len(folders) - 1:,} can be read either." if len(folders) > 1 else ""
        raise InputError(skipped[0][1] + others)


def _sources(
    folders: dict[Path, Path], names: dict[Path, str], skipped: _Skipped
) -> Iterator[tuple[str, TeiFile | Path]]:
    """Each JSON file and parsed TEI file by name. A page waits for the next, which may continue it."""
    waiting: tuple[str, TeiFile] | None = None
    for file, folder in folders.items():
        name = names[file]
        source: TeiFile | Path | None = None
        with _skipping(name, skipped):
            if file.suffix.lower() not in (*_TEI, *_LINES, ".json"):
                raise InputError(f"{name} is not a .xml, .tei, .jsonl or .txt file.")
            source = load_tei(file, folder) if file.suffix.lower() in _TEI else file
        if waiting and isinstance(source, TeiFile) and waiting[1].runs_into(source):
            waiting[1].bind(source)
            continue
        if waiting:
            yield waiting
        waiting = (name, source) if isinstance(source, TeiFile) and source.is_fragment else None
        if source and not waiting:
            yield name, source
    if waiting:
        yield waiting


def _stages(files: dict[Path, str], encoding: str | None, notes: list[str]) -> Iterator[Draft]:
    """A document for each edition but the last, with the changes that the next one made."""
    if len(files) < 2 or any(file.suffix.lower() != _PLAIN for file in files):
        raise InputError(
            "Plain text marks no changes, so give two or more .txt files and no others: "
            "the editions of one work, the earliest first."
        )
    decoded = {name: decode_file(file, encoding) for file, name in files.items()}
    texts = {name: text for name, (text, _) in decoded.items()}
    if empty := [name for name, text in texts.items() if not text.strip()]:
        raise InputError(f"{empty[0]} is empty.")
    notes += [encoding_note(guess, name) for name, (_, guess) in decoded.items() if guess]
    for earlier, later in pairwise(texts):
        yield revision_draft(Document(earlier), texts[earlier], texts[later], stage=later)
