"""Telling a collation from an edition with deletions and additions."""

from collections.abc import Sequence
from pathlib import Path

from variorum.formats.collatex import is_collatex
from variorum.formats.transcriptions import transcription_files
from variorum.formats.xml import local_name, parse_xml

_XML_ENDINGS = (".xml", ".tei")


def kinds_of(paths: Sequence[Path]) -> set[str]:
    """Either "collation" or "edition"; or both, for a folder of just two plain texts."""
    path = paths[0]
    if len(paths) > 1 or path.suffix.lower() in (".jsonl", ".ndjson"):
        return {"edition"}
    if path.is_dir():
        texts = transcription_files(path)
        has_editions = any(
            file.suffix.lower() in (*_XML_ENDINGS, ".jsonl", ".ndjson") for file in path.rglob("*")
        )
        if has_editions and len(texts) < 3:
            return {"edition"}
        are_editions = [text.suffix.lower() for text in texts] == [".txt"] * 2
        return {"collation", "edition"} if are_editions else {"collation"}
    if path.suffix.lower() in _XML_ENDINGS and path.exists():
        root = parse_xml(path)
        cites = any(one.get("wit") for one in root.iter("{*}lem", "{*}rdg", "{*}rdgGrp"))
        is_aligned = is_collatex(root) or local_name(root) == "graphml"
        if not (cites or is_aligned or root.find(".//{*}app//{*}wit") is not None):
            return {"edition"}
    return {"collation"}
