"""variorum sweep"""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from variorum.errors import InputError

_SEVERAL = Parameter(consume_multiple=True, negative=())


def sweep(
    *folders: Path,
    out: Path,
    method: Annotated[tuple[str, ...], _SEVERAL] = ("semstem", "nj"),
    nodes_missing: Annotated[tuple[float, ...], _SEVERAL] = (0.0,),
    text_missing: Annotated[tuple[float, ...], _SEVERAL] = (0.0,),
    repetitions: int = 10,
    seed: int = 0,
    redo: Annotated[tuple[str, ...], _SEVERAL] = (),
    retry_failed: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Score methods on damaged copies of traditions whose stemma is known. Run it again to resume.

    Parameters
    ----------
    folders
        Each holds a collation.* and a true.dot or true.nwk, as `variorum simulate` writes them.
    out
        The folder for results.csv, summary.csv, summary.md, scores.svg, run.json and cells.sqlite.
    method
        Any of posterior, semstem, chow-liu, nj, rhm, fitch, pars and iqtree, or your own module:function.
    nodes_missing
        Shares of the witnesses to remove, such as 0.1 0.3.
    text_missing
        Shares of each remaining text to remove.
    repetitions
        How many damaged copies to make at each level.
    seed
        One seed gives one table.
    redo
        Methods whose stored results are discarded first. A change in a method's code needs no --redo.
    retry_failed
        Run stored failures again.
    jobs
        How many local processes to use; by default one per core.
    scheduler
        The address of a dask scheduler to use instead.
    """
    settings = dict(locals())

    from variorum import compile_cache
    from variorum.evaluation import Benchmark, box_plots, format_means, markdown, run_sweep, summarize
    from variorum.formats.tables.spreadsheet import write_csv
    from variorum.reports.folder import result_folder
    from variorum.reports.provenance import write_run

    compile_cache.enable()
    if any(":" in name for name in method):
        sys.path.append(str(Path.cwd()))
    datasets = {folder.resolve().name: Benchmark.from_folder(folder) for folder in folders}
    if len(datasets) < len(folders):
        raise InputError("A folder's name is the name of its data set, so each needs its own.")
    with result_folder(out, ["results.csv", "summary.csv", "summary.md", "scores.svg"]) as staging:
        results = run_sweep(
            datasets,
            method,
            nodes_missing=nodes_missing,
            text_missing=text_missing,
            repetitions=repetitions,
            seed=seed,
            store=out / "cells.sqlite",
            redo=redo,
            retry_failed=retry_failed,
            jobs=jobs,
            scheduler=scheduler,
            progress=True,
        )
        summary = summarize(results)
        for name, table in {"results.csv": results, "summary.csv": summary}.items():
            write_csv(staging / name, list(table), table.to_numpy(object, na_value="").tolist())
        means = markdown(format_means(summary).reset_index())
        (staging / "summary.md").write_text(means, encoding="utf-8")
        box_plots(results).savefig(staging / "scores.svg")
        sources = [path for folder in folders for path in Benchmark.files_in(folder)]
        write_run(staging, "sweep", settings=settings, seed=seed, inputs=sources, found_in=folders)
    print(means, end="")
    if errors := [error for error in results["error"] if error]:
        print(
            f"{len(errors)} of {len(results)} fits failed; see results.csv. First: {errors[0]}",
            file=sys.stderr,
        )
