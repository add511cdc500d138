"""Maps for many fits: in threads, in local worker processes, or on a dask cluster."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

from tqdm.auto import tqdm

from variorum.errors import InputError

# Seconds. A program that is compiled already is loaded sooner.
_PATIENCE = 0.8


def in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | bool = False,
    most: int | None = None,
) -> list[Result]:
    """For calls that spend their time in compiled code, which threads share. `progress` labels a bar."""
    work = list(items)
    with ThreadPoolExecutor(most or os.cpu_count()) as pool:
        results = pool.map(_as_in_caller(function), work)
        return list(tqdm(results, str(progress), len(work), leave=False) if progress else results)


@contextmanager
def rehearsing(later_work: Callable[[], object]) -> Generator[None]:
    """If the block is kept waiting, as by the compiler, try `later_work` in a thread to compile that too.

    Its result is dropped, and its errors are left for the real work to raise.
    """
    timer = threading.Timer(_PATIENCE, _as_in_caller(_try), [later_work])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _try(work: Callable[[], object]) -> None:
    with suppress(Exception):
        work()


def _as_in_caller[Item, Result](function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """A `with` block that sets JAX's precision or device holds for its own thread only."""
    import jax

    settings = jax.config.values

    def call(item: Item) -> Result:
        with jax.enable_x64(settings["jax_enable_x64"]), jax.default_device(settings["jax_default_device"]):
            return function(item)

    return call


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | str = False,
) -> list[Result]:
    """`[function(item) for item in items]`, computed in parallel. An exception in a worker is raised here.

    Args:
        jobs: How many local processes to use; by default one per core. 1 stays in this process.
        scheduler: The address of a dask scheduler, whose workers then do the work in place of
            local processes. Work lost with a worker is done again by another.
        progress: Whether to show a bar, or its label.
    """
    finished = dict(as_finished(function, items, jobs=jobs, scheduler=scheduler, progress=progress))
    return [finished[index] for index in range(len(finished))]


def as_finished[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | str = False,
    code_version: str = "",
) -> Generator[tuple[int, Result]]:
    """Like `parallel_map`, but yield each item's index and result as soon as it is ready.

    Local processes are used again by later calls, with the modules that they have loaded, until
    `code_version` changes.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1; got {jobs}.")
    work = list(items)
    if scheduler:
        results = _on_cluster(_for_workers(function), work, scheduler)
    elif jobs == 1 or len(work) < 2:
        results = ((index, function(item)) for index, item in enumerate(work))
    else:
        results = _on_processes(_for_workers(function), work, jobs, code_version)
    label = progress if isinstance(progress, str) else None
    with closing(results):
        yield from tqdm(results, desc=label, total=len(work), disable=not progress, leave=False)


def _for_workers[Item, Result](function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Workers keep compiled code only if the caller does."""
    compiling = sys.modules.get("variorum.runtime.compiling")  # Importing it would load JAX.
    return partial(_with_cache, function) if compiling and compiling.is_enabled() else function


def _with_cache[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    from variorum.runtime import compiling

    compiling.enable()
    return function(item)


def _in_worker[Item, Result](
    index: int, item: Item, function: Callable[[Item], Result]
) -> tuple[int, Result]:
    return index, function(item)


def _on_processes[Item, Result](
    function: Callable[[Item], Result], items: list[Item], jobs: int | None, code_version: str
) -> Generator[tuple[int, Result]]:
    from joblib import Parallel, cpu_count, delayed

    # joblib starts new processes when their initializer's arguments change.
    pool = Parallel(
        min(jobs or cpu_count(), len(items)),
        return_as="generator_unordered",
        max_nbytes=None,
        initializer=str,
        initargs=(code_version,),
    )
    yield from pool(delayed(_in_worker)(index, item, function) for index, item in enumerate(items))


def _on_cluster[Item, Result](
    function: Callable[[Item], Result], items: list[Item], scheduler: str
) -> Generator[tuple[int, Result]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("A scheduler needs dask: pip install distributed.") from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {scheduler}: {error}") from error

    with client:
        # Sent once, as a task: unlike the scattered data of joblib's backend, it outlives a worker.
        shared = client.submit(lambda: function, pure=False)
        # Inside a partial, an item is not mistaken for a dask key or task.
        futures = (
            client.submit(partial(_in_worker, index, item), shared, key=f"fit-{client.id}-{index}")
            for index, item in enumerate(items)
        )
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
