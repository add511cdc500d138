"""A grid of data sets, damage and methods, run to one tidy table."""

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Self

from variorum.errors import InputError
from variorum.evaluation.damage import check_shares, damage_collation
from variorum.evaluation.resuming import following_own_changes, sources_of, stored_codes
from variorum.evaluation.rivals import Method, get_method
from variorum.evaluation.scores import sign_similarity
from variorum.evaluation.store import Cell, Outcome, open_store
from variorum.runtime.workers import as_finished
from variorum.simulation.traditions import Tradition
from variorum.texts.collation import Collation
from variorum.texts.stemma import Stemma
from variorum.texts.wording import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A collation whose true stemma is known. `num_nodes` is passed to `damage_collation`."""

    collation: Collation
    stemma: Stemma
    num_nodes: int | None = None

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.collation.witnesses) - set(self.stemma.witnesses)):
            raise InputError(f"The true stemma lacks these witnesses of the collation: {', '.join(unknown)}.")

    @staticmethod
    def files_in(folder: str | Path) -> tuple[Path, Path]:
        """A folder's `collation.*` and its true stemma; of several, the first by name."""
        collations = list(Path(folder).glob("collation.*"))
        truths = [path for name in ("true.dot", "true.nwk") if (path := Path(folder, name)).exists()]
        if not (collations and truths):
            raise InputError(f"{folder} is not a folder with a collation.* and a true.dot or true.nwk.")
        return min(collations), min(truths)

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        """Read a folder such as `variorum simulate` writes."""
        from variorum.formats.collation_files import read_collation
        from variorum.formats.stemma_files import read_stemma

        collation, truth = cls.files_in(folder)
        return cls(read_collation(collation), read_stemma(truth))


type Dataset = Benchmark | Tradition | Callable[..., Benchmark | Tradition]
"""A tradition, or a function that makes a new one for each repetition when called with `seed=`."""


def run_sweep(
    datasets: Mapping[str, Dataset],
    methods: Iterable[str] | Mapping[str, str | Method],
    *,
    nodes_missing: Sequence[float] = (0.0,),
    text_missing: Sequence[float] = (0.0,),
    repetitions: int | Mapping[str, int] = 10,
    seed: int = 0,
    store: str | Path | None = None,
    redo: Collection[str] = (),
    retry_failed: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> "pd.DataFrame":
    """Score every method on every damaged replicate, and return one row per fit.

    All methods see the same replicates, which depend only on the seed, the data set's name, the
    damage and the repetition. A fit that raises gets the status "failed" and its error.

    Args:
        methods: Built-in names, or a mapping of labels to names or `(collation, seed) -> Stemma`.
        repetitions: One number, or one for each method.
        store: A file that receives each cell as it ends. Cells found there are not run again, so a
            sweep resumes, and may grow by methods, damage, data sets and repetitions.
            The cells of a method whose code has changed are computed again.
        redo: Methods whose stored cells are discarded first, as after a change in an outside program.
        retry_failed: Run stored failures again.
        jobs: Local processes; see `parallel_map`.
        scheduler: The address of a dask scheduler to use instead.
    """
    import pandas as pd

    chosen = dict(methods) if isinstance(methods, Mapping) else {name: name for name in methods}
    counts = repetitions if isinstance(repetitions, Mapping) else dict.fromkeys(chosen, repetitions)
    if not (datasets and chosen and len(nodes_missing) and len(text_missing)):
        raise InputError("A sweep needs at least one data set, one method and one level of each damage.")
    if any(counts.get(label, 0) < 1 for label in chosen):
        raise InputError("Every method needs at least one repetition.")
    if strangers := set(redo) - set(chosen):
        raise InputError(f"Cannot redo {', '.join(sorted(strangers))}: not among this sweep's methods.")
    levels = dict.fromkeys(product(map(_share, nodes_missing), map(_share, text_missing)))
    for level in levels:
        check_shares(*level)
    # On a cluster it is the workers that need the outside programs.
    functions = {label: get_method(method, check=not scheduler) for label, method in chosen.items()}
    # Repetition by repetition, so that an unfinished sweep is balanced.
    cells = [
        Cell(dataset, nodes, text, repetition, label)
        for repetition in range(max(counts[label] for label in chosen))
        for label, dataset, (nodes, text) in product(chosen, datasets, levels)
        if repetition < counts[label]
    ]
    run = partial(_run_cell, dict(datasets), functions, seed)
    compute = partial(as_finished, run, jobs=jobs, scheduler=scheduler, progress=progress)
    if store is None:
        outcomes = {cells[index]: outcome for index, outcome in compute(cells)}
    else:
        with open_store(store) as kept:
            kept.claim(sources_of(datasets, seed), set(redo))
            codes = stored_codes(kept, datasets, functions)
            outcomes = kept.outcomes(codes)
            todo = [cell for cell in cells if cell not in outcomes or (retry_failed and outcomes[cell].error)]
            if progress and (outdated := (set(todo) - set(outcomes)) & set(kept.outcomes())):
                print(f"Changed code outdates {counted(len(outdated), 'stored cell')}.", file=sys.stderr)
            with following_own_changes(kept, codes, datasets, functions):
                for index, outcome in compute(todo, code_version=repr(codes)):
                    cell = todo[index]
                    kept.add(cell, outcome, codes[cell.dataset, cell.method])
                    outcomes[cell] = outcome
    rows = [(*cell, *outcomes[cell]) for cell in cells]
    return pd.DataFrame(rows, columns=[*Cell._fields, *Outcome._fields]).astype({"score": float})


def replicate(dataset: Dataset, cell: Cell, seed: int = 0) -> tuple[Benchmark, int]:
    """The damaged tradition of one cell of a sweep, and the seed that its method is given."""
    if callable(dataset):
        dataset = dataset(seed=_derived_seed(seed, "tradition", cell.repetition))
    place = (cell.dataset, _share(cell.nodes_missing), _share(cell.text_missing), cell.repetition)
    collation = damage_collation(
        dataset.collation,
        nodes_missing=cell.nodes_missing,
        text_missing=cell.text_missing,
        seed=_derived_seed(seed, "damage", *place),
        num_nodes=getattr(dataset, "num_nodes", None),
    )
    return Benchmark(collation, dataset.stemma), _derived_seed(seed, "method", *place)


def _run_cell(
    datasets: Mapping[str, Dataset], methods: Mapping[str, Method], seed: int, cell: Cell
) -> Outcome:
    problem, method_seed = replicate(datasets[cell.dataset], cell, seed)
    witnesses = problem.collation.witnesses
    started, cpu_started = time.perf_counter(), _cpu_time()
    try:
        try:
            estimate = methods[cell.method](problem.collation, method_seed)
        finally:
            times = time.perf_counter() - started, _cpu_time() - cpu_started
        # Otherwise a method could gain by leaving out the witnesses that are hard to place.
        if absent := sorted(set(witnesses) - set(estimate.witnesses)):
            raise InputError(f"The estimate leaves out {', '.join(absent)}.")
        return Outcome("ok", sign_similarity(problem.stemma, estimate), len(witnesses), *times, "")
    except Exception as error:
        return Outcome("failed", None, len(witnesses), *times, f"{type(error).__name__}: {error}")


def _cpu_time() -> float:
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def _share(value: float) -> float:
    """0.1 * 3 and 0.3 name the same cell."""
    return round(float(value), 9)


def _derived_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts, default=int).encode()).digest()[:4]) >> 1
