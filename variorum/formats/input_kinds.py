"""Telling a collation from an edition with deletions and additions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lxml.etree import _Element as Element

from variorum.errors import InputError
from variorum.formats.collatex import is_collatex
from variorum.formats.tei.collations import are_copies, is_apparatus
from variorum.formats.tei.roles import has_changes
from variorum.formats.tei.sources import load_tei
from variorum.formats.transcriptions import transcription_files
from variorum.formats.xml import local_name

_XML_ENDINGS = (".xml", ".tei")
_NUM_SAMPLED = 6


def kinds_of(paths: Sequence[Path]) -> set[str]:
    """Either "collation" or "edition"; or both, for two plain texts or transcriptions with changes."""
    path = paths[0]
    if len(paths) > 1 or path.suffix.lower() in (".jsonl", ".ndjson"):
        return {"edition"}
    if path.is_dir():
        texts = transcription_files(path)
        has_editions = any(
            file.suffix.lower() in (*_XML_ENDINGS, ".jsonl", ".ndjson") for file in path.rglob("*")
        )
        if has_editions and len(texts) < 3:
            files = sorted(file for file in path.iterdir() if file.suffix.lower() in _XML_ENDINGS)
            return _kinds_of_tei(files)
        are_editions = [text.suffix.lower() for text in texts] == [".txt"] * 2
        return {"collation", "edition"} if are_editions else {"collation"}
    if path.suffix.lower() in _XML_ENDINGS and path.exists():
        root = load_tei(path).root
        is_aligned = is_collatex(root) or local_name(root) == "graphml"
        # A list of witnesses and entries, with no change beside them, was meant as an apparatus.
        has_parts = all(root.find(f".//{{*}}{tag}") is not None for tag in ("witness", "rdg"))
        if not (is_aligned or is_apparatus(root) or (has_parts and not has_changes(root))):
            return _kinds_of_tei([path])
    return {"collation"}


def _kinds_of_tei(files: Sequence[Path]) -> set[str]:
    """Documents that are copies of one work make a collation."""
    documents: list[Element] = []
    for file in files[:_NUM_SAMPLED]:
        with suppress(InputError, OSError):
            documents += load_tei(file).documents()
    if not are_copies(documents) or any(map(is_apparatus, documents)):
        return {"edition"}
    return {"collation", "edition"} if any(map(has_changes, documents)) else {"collation"}
