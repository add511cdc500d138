"""edition.xml: the archetype's text of a rooted stemma."""

import os
from typing import TYPE_CHECKING

from variorum.errors import InputError
from variorum.formats.tei.critical_edition import Archetype, write_critical_edition
from variorum.inference.summaries import sentences
from variorum.inference.summaries.errors import has_archetype
from variorum.reports import verdict
from variorum.runtime.atomic import atomic_file

if TYPE_CHECKING:
    from variorum.inference.summaries.stemma_fit import StemmaFit


def write_edition(
    fit: "StemmaFit", path: str | os.PathLike[str], title: str = "The archetype", *, force: bool = False
) -> None:
    """Write the archetype's text with its apparatus, in TEI. A file is replaced only with `force`."""
    if not has_archetype(fit):
        raise InputError(f"An edition needs a rooted stemma. {sentences.on_root(fit)}")
    method = [
        verdict.overview(fit),
        verdict.warning(fit),
        sentences.on_root(fit) if fit.root_probabilities else "",
        "" if fit.stemma.rooted else "The probabilities are averaged over the possible roots.",
        "The probabilities take the stemma, the model of copying and any judgements of the editor as given.",
        *fit.notes,
    ]
    archetype = Archetype(fit.reading_probabilities(), verdict.DOUBTFUL_BELOW / 100)
    with atomic_file(path, force=force) as draft:
        write_critical_edition(fit.collation, archetype, draft, title=title, method=[*filter(None, method)])
