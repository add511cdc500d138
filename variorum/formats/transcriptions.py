"""A folder with one transcription for each witness, as plain text, from Word or in TEI."""

from collections import Counter
from pathlib import Path

from variorum.errors import MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import decode_file, encoding_note, tidy
from variorum.formats.file_names import is_about_the_folder, natural_order
from variorum.formats.tei.collations import is_apparatus
from variorum.formats.tei.markup import documents_of
from variorum.formats.tei.sources import included_files, load_tei
from variorum.formats.tei.witness_texts import WitnessTexts
from variorum.texts.wording import in_full, listed

_TEXT_ENDINGS = (".txt", ".text", "", ".docx")
_TEI_ENDINGS = (".xml", ".tei")


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]


def _tei_transcriptions(folder: Path) -> tuple[list[Path], WitnessTexts]:
    """The TEI files that are neither an apparatus nor included by another, and their texts."""
    paths = sorted(
        (path for path in _visible(folder) if path.suffix.lower() in _TEI_ENDINGS), key=natural_order
    )
    check_limit(len(paths), MAX_WITNESSES, "witnesses")
    included = {other for path in paths for other in included_files(path)}
    read, witnesses = [], WitnessTexts()
    for path in paths:
        if path.resolve() in included:
            read.append(path)
        elif ((file := load_tei(path)).is_fragment or documents_of(file.root)) and not is_apparatus(
            file.root
        ):
            witnesses.add(file)
            read.append(path)
    return read, witnesses


def transcription_files(folder: Path) -> list[Path]:
    """The folder's plain texts and Word files, in natural order: w2 before w10."""
    texts = (path for path in _visible(folder) if path.is_file() and path.suffix.lower() in _TEXT_ENDINGS)
    return sorted((path for path in texts if not is_about_the_folder(path)), key=natural_order)


def read_transcriptions(folder: Path, encoding: str | None = None) -> tuple[dict[str, str], list[str]]:
    """Each text by its file's name, and notes on other files and on what was left out."""
    texts = transcription_files(folder)
    check_limit(len(texts), MAX_WITNESSES, "witnesses")
    in_tei, tei = _tei_transcriptions(folder)
    others = sorted(path.name for path in set(_visible(folder)) - {*texts, *in_tei})
    if not texts and not in_tei:
        found = f" It holds {listed(others, 8)}; to read one of these, give its name." if others else ""
        raise InputError(
            f"The folder has no transcriptions: a .txt, .docx or TEI file for each witness.{found}"
        )
    sigla = [*(tidy(path.stem) for path in texts), *tei.texts]
    if repeated := [name for name, count in Counter(sigla).items() if count > 1]:
        raise InputError(f"Repeated sigla: more than one file is named {listed(repeated)}.")
    notes = (
        [f"Passed over {in_full(others)}: only .txt, .docx and TEI transcriptions are witnesses."]
        if others
        else []
    )
    by_siglum: dict[str, str] = {}
    guessed: dict[str, list[str]] = {}
    left_out: Counter[str] = Counter()
    for path in texts:
        if path.suffix.lower() == ".docx":
            from variorum.formats.word import word_text

            text, counts = word_text(path)
            left_out += counts
        else:
            text, guess = decode_file(path, encoding)
            guessed.setdefault(guess or "", []).append(path.name)
        by_siglum[tidy(path.stem)] = text
    notes += [
        encoding_note(guess, f"The text of {in_full(names)}") for guess, names in guessed.items() if guess
    ]
    if left_out:
        notes.append(f"Left out of the Word files: {in_full(f'{x} ({n:,})' for x, n in left_out.items())}.")
    return by_siglum | tei.texts, notes + tei.notes
