"""`variorum stemma`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt, PositiveFloat, PositiveInt

from variorum.cli.modelling import (
    DEFAULT_MODEL,
    NO_JUDGEMENTS,
    NOTHING_KNOWN,
    JudgementOptions,
    KnownOptions,
    ModelOptions,
)
from variorum.cli.reading import DEFAULT_READING, ReadingOptions
from variorum.texts.wording import abridged

_Flag = Annotated[bool, Parameter(negative=())]


def stemma(
    input: Path,
    *,
    out: Path,
    method: Literal["posterior", "semstem", "chow-liu", "nj"] = "posterior",
    seed: NonNegativeInt = 0,
    effort: PositiveFloat = 1.0,
    contamination: bool = True,
    paper: _Flag = False,
    restarts: PositiveInt | None = None,
    bootstrap: NonNegativeInt = 0,
    bifurcating: _Flag = False,
    for_print: _Flag = False,
    jobs: PositiveInt | None = None,
    scheduler: str | None = None,
    modelling: ModelOptions = DEFAULT_MODEL,
    known: KnownOptions = NOTHING_KNOWN,
    judgements: JudgementOptions = NO_JUDGEMENTS,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Infer who copied whom.

    Args:
        input: A collation, or a folder of plain transcriptions.
        out: The folder for stemma.svg, report.html and the other results.
        method: The posterior is the most accurate and gives support. Semstem is quicker.
        seed: The same seed gives the same result.
        effort: Multiplies the time that the posterior may take.
        contamination: Whether the posterior looks for second exemplars.
        paper: With semstem, use Roos and Zou's settings as they are printed.
        restarts: How many searches semstem makes. By default, more for smaller inputs.
        bootstrap: For the other methods than the posterior, how many replicates give the support.
        bifurcating: Make every witness a leaf, and give every lost manuscript two copies.
        for_print: Also draw the stemma as PDF and PNG.
        jobs: How many processes run the bootstrap. By default a short one starts none.
        scheduler: The address of a dask scheduler to run the chains, the restarts or the bootstrap on.
    """
    from variorum.reports.folder import result_folder
    from variorum.reports.provenance import write_run
    from variorum.reports.stemma_results import STEMMA_FILES, write_stemma_results

    inputs = [input, *filter(None, [judgements.earlier])]
    with result_folder(out, STEMMA_FILES, inputs=inputs) as staging:
        collation = reading.read(input)
        print(*map(abridged, collation.notes), sep="\n", end="\n" * bool(collation.notes))
        judged = judgements.read(collation, reading)

        from dataclasses import asdict, replace

        from variorum import compile_cache
        from variorum.inference import Sampling, Search, semstem
        from variorum.inference.stemmata.methods import infer_stemma
        from variorum.inference.summaries.errors import has_archetype
        from variorum.models.copying.bias import Judgements

        compile_cache.enable()
        model = None
        if modelling != DEFAULT_MODEL or judged.earlier:
            model = modelling.model(method, paper=paper)
            if judged.earlier:
                model = Judgements(model, earlier=dict(judged.earlier.items()))
        search = semstem.PAPER if paper else Search()
        fit = infer_stemma(
            collation,
            method,
            seed,
            model=model,
            coding=modelling.coding,
            constraints=known.constraints(collation.witnesses),
            search=replace(search, restarts=restarts or search.restarts),
            sampling=Sampling(effort=effort, contamination=contamination),
            paper=paper,
            bifurcating=bifurcating,
            bootstrap=bootstrap,
            jobs=jobs,
            scheduler=scheduler,
            progress=sys.stderr.isatty(),
        )
        fit = replace(fit, notes=(*judged.notes, *fit.notes))
        write_stemma_results(fit, staging, f"Stemma of {input.resolve().name}", for_print=for_print)
        notes = [*fit.collation.notes, *fit.notes]
        write_run(
            staging,
            "stemma",
            settings={
                "method": fit.method,
                **fit.settings,
                **asdict(reading),
                "copying": asdict(modelling),
                "judgements": asdict(judgements),
            },
            seed=seed,
            inputs=inputs,
            rooted=fit.stemma.rooted,
            log_likelihood=fit.log_likelihood,
            parameters=fit.parameters,
            convergence=fit.convergence
            and asdict(fit.convergence) | {"converged": fit.convergence.converged},
            contamination=[asdict(case) for case in fit.contamination[:20]],
            notes=notes,
        )
    edition = (
        f"The archetype's text is in {out / 'edition.xml'}, and each family's errors are in errors.csv."
        if has_archetype(fit)
        else "edition.xml and errors.csv need a root: see --earlier, --lemmas, --root and --directed."
    )
    later_notes = map(abridged, notes[len(collation.notes) :])
    print(*later_notes, *fit.summary(), edition, f"Open {out / 'report.html'}", sep="\n")
