"""The kind and reason of each modification, as TEI that points into the edition's own files."""

import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from lxml.etree import _Element as Element

from variorum.formats.tei.writing import add, identifiers, new_document, write_document
from variorum.texts.corpus import KINDS, Corpus, Modification
from variorum.texts.corpus.keys import NO_REASON

_CONVENTIONS = (
    "Each span points to the elements of one modification, by xml:id or else by their number in the file as "
    "it was read. Its ana names a kind and, where one applies, a reason. For the model's answer, cert is the "
    "probability of that reason. A reason that the editor gave or confirmed has no cert."
)


class Verdict(NamedTuple):
    """`reason` is empty where none could apply."""

    key: str
    reason: str
    probability: float
    confirmed: bool


def write_standoff(corpus: Corpus, reasons: Sequence[str], verdicts: Sequence[Verdict], path: Path) -> None:
    """`verdicts` has one for each of the corpus's modifications."""
    root, sources, encoding = new_document("Kinds and reasons of the modifications")
    description = root[0][0]
    for key, name in (("model", "variorum"), ("editor", "The editor")):
        statement = add(description[0], "respStmt", id=key)
        add(statement, "resp", "reasons")
        add(statement, "name", name)
    add(sources, "p", "The documents that each spanGrp names.")
    add(add(encoding, "editorialDecl"), "p", _CONVENTIONS)
    classes = add(encoding, "classDecl")
    kinds = _taxonomy(classes, "kind", KINDS)
    categories = _taxonomy(classes, "reason", (*reasons, NO_REASON))

    holder = add(root, "standOff")
    groups = [add(holder, "spanGrp", type="modifications", n=document.name) for document in corpus.documents]
    for change, verdict in zip(corpus.modifications, verdicts, strict=True):
        is_the_models = verdict.reason and not verdict.confirmed
        span = add(
            groups[change.document],
            "span",
            id=verdict.key,
            target=_target(change, corpus.documents[change.document].name),
            ana=" ".join(filter(None, (kinds[change.kind], categories.get(verdict.reason)))),
            cert=f"{verdict.probability:.3f}" if is_the_models else None,
            resp="#editor" if verdict.confirmed else "#model",
            n=f"line {change.line}" if change.line else None,
        )
        for side, words in (("before", change.before), ("after", change.after)):
            if words:
                add(span, "q", words, type="written", n=side)
    write_document(root, path)


def _taxonomy(holder: Element, stem: str, names: Sequence[str]) -> dict[str, str]:
    """Declare a category for each name, and return the pointers to them."""
    taxonomy = add(holder, "taxonomy", id=f"{stem}s")
    keys = [f"{stem}.{key}" for key in identifiers(names, "no")]
    for name, key in zip(names, keys, strict=True):
        add(add(taxonomy, "category", id=key), "catDesc", name)
    return {name: f"#{key}" for name, key in zip(names, keys, strict=True)}


def _target(change: Modification, document: str) -> str:
    if document.lower().endswith(".txt") and change.line:
        return f"{_quoted(document)}#line={change.line - 1},{change.line}"  # RFC 5147
    # One of several documents in a file is named file.xml#id.
    own = document if document.lower().endswith((".xml", ".tei")) else document.rpartition("#")[0]
    links = (
        (posixpath.normpath(posixpath.join(posixpath.dirname(own), file)) if file else own, pointer)
        for file, pointer in change.targets
    )
    return " ".join(f"{_quoted(file)}#{pointer}" for file, pointer in links)


def _quoted(name: str) -> str:
    return quote(name, errors="replace")
