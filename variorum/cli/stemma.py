"""`variorum stemma`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt, PositiveFloat, PositiveInt

from variorum.cli.modelling import DEFAULT_MODEL, NOTHING_KNOWN, KnownOptions, ModelOptions
from variorum.cli.reading import DEFAULT_READING, ReadingOptions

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
        scheduler: The address of a dask scheduler to run the bootstrap or the restarts on.
    """
    from variorum.reports.folder import result_folder
    from variorum.reports.provenance import write_run
    from variorum.reports.stemma_results import STEMMA_FILES, write_stemma_results

    with result_folder(out, STEMMA_FILES, inputs=[input]) as staging:
        collation = reading.read(input)
        print(*collation.notes, sep="\n", end="\n" * bool(collation.notes))

        from dataclasses import asdict, replace

        from variorum import compile_cache
        from variorum.inference import Sampling, Search, semstem
        from variorum.inference.stemmata.methods import infer_stemma

        compile_cache.enable()
        search = semstem.PAPER if paper else Search()
        fit = infer_stemma(
            collation,
            method,
            seed,
            model=modelling.model(method, paper=paper) if modelling != DEFAULT_MODEL else None,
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
        write_stemma_results(fit, staging, f"Stemma of {input.resolve().name}", for_print=for_print)
        notes = [*fit.collation.notes, *fit.notes]
        write_run(
            staging,
            "stemma",
            settings={"method": fit.method, **fit.settings, **asdict(reading), "copying": asdict(modelling)},
            seed=seed,
            inputs=[input],
            rooted=fit.stemma.rooted,
            log_likelihood=fit.log_likelihood,
            parameters=fit.parameters,
            convergence=fit.convergence
            and asdict(fit.convergence) | {"converged": fit.convergence.converged},
            contamination=[asdict(case) for case in fit.contamination[:20]],
            notes=notes,
        )
    print(*notes[len(collation.notes) :], *fit.summary(), f"Open {out / 'report.html'}", sep="\n")
