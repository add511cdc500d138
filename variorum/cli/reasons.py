"""`variorum reasons`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt

from variorum.errors import InputError

_NOTES_SHOWN = 10


def reasons(
    *inputs: Path,
    out: Path,
    reason: Annotated[tuple[str, ...], Parameter(negative=(), json_list=False, show_default=False)] = (),
    labels: Path | None = None,
    encoder: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
    topics: int | None = None,
    seed: NonNegativeInt = 0,
) -> None:
    """Give each deletion and addition a kind and a reason.

    Args:
        inputs: TEI or JSON Lines files, or folders of them; or .txt editions, the earliest first.
        out: The folder for modifications.csv, report.html and the other results.
        reason: A subject and its keywords, as sickness=Krankheit,Fieber. Repeat it for each reason.
            With no reasons and no labels, they are the subjects revised more than chance explains.
        labels: A modifications.csv in which you corrected or confirmed some reasons, or a table with the
            columns document, line and reason.
        encoder: A sentence-transformers model that knows which words are near the keywords: its folder, or
            its name on the Hugging Face hub. It needs the extra "encoder".
        language: A code such as de, in place of the language that each document declares or shows.
        encoding: That of .txt editions, such as cp1252 or mac-roman. By default it is detected.
        topics: How many topics to fit. By default the number grows with the corpus.
        seed: The same seed gives the same result.
    """
    import variorum
    from variorum.formats.corpus_files import corpus_files
    from variorum.formats.tables.reason_labels import read_labels
    from variorum.reports.folder import result_folder
    from variorum.reports.provenance import write_run
    from variorum.reports.reason_results import REASON_FILES, write_reason_results

    keywords = _keywords(reason)
    files = corpus_files(inputs)
    sources = [*files, labels] if labels else files
    with result_folder(out, REASON_FILES, inputs=sources) as staging:
        corpus = variorum.read_corpus(inputs, language=language or "", encoding=encoding)
        known = read_labels(labels, corpus) if labels else None

        from variorum import compile_cache

        compile_cache.enable()
        fit = variorum.infer_reasons(
            corpus, keywords, labels=known, encoder=encoder, num_topics=topics, seed=seed
        )
        write_reason_results(fit, staging)
        reading = {"language": language, "encoding": encoding}
        settings = fit.settings | {"keywords": keywords, "labels": known} | reading
        notes = [*fit.notes, *corpus.notes]
        write_run(
            staging,
            "reasons",
            settings=settings,
            seed=seed,
            inputs=sources,
            found_in=inputs,
            skipped=dict(corpus.skipped),
            notes=notes,
        )

    from variorum.reports.reasons_page import summary, warnings

    remarks = [*warnings(fit), *corpus.notes[:_NOTES_SHOWN]]
    if len(corpus.notes) > _NOTES_SHOWN:
        remarks.append(
            f"The report and run.json have all {len(corpus.notes):,} notes on how the files were read."
        )
    print(*summary(fit), *remarks, f"Open {out / 'report.html'}", sep="\n")


def _keywords(options: Iterable[str]) -> dict[str, list[str]]:
    keywords: dict[str, list[str]] = {}
    for option in options:
        name, equals, words = (part.strip() for part in option.partition("="))
        given = [word.strip() for word in re.split("[,;]", words) if word.strip()]
        if not (name and equals and given):
            raise InputError(
                f'--reason "{option}" needs a name and keywords, as in --reason sickness=fever,cough.'
            )
        keywords.setdefault(name, []).extend(given)
    return keywords
