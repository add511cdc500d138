"""The cost of a command, or of a call in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    """`seconds` of a call is its second run; `first` holds its imports and its `compiling` too."""

    seconds: float
    gigabytes: float
    first: float = 0.0
    compiling: float = 0.0


# A child's peak memory starts from its parent's size, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
"""


def of_command(*words: object, folder: Path | None = None) -> Cost:
    printed = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, words)], cwd=folder)
    return Cost(*map(float, printed.split()))


def of_variorum(*words: object) -> Cost:
    return of_command(sys.executable, "-m", "variorum", *words)


def of_call(prepare: Callable[..., Callable[[], object]], *arguments: Any) -> Cost:
    """Time the function that `prepare` returns. It runs twice, unless it is slow and compiles nothing."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_timed, prepare, arguments).result()


def _timed(prepare: Callable[..., Callable[[], object]], arguments: tuple) -> Cost:
    import jax.monitoring
    from joblib.externals.loky import get_reusable_executor

    import variorum

    variorum.compile_cache.enable()
    call, spans = prepare(*arguments), []
    jax.monitoring.register_event_time_span_listener(lambda _, start, stop, **__: spans.append((start, stop)))
    first = seconds_of(call)
    # Spans nest, and overlap between threads.
    compiling = reached = 0.0
    for start, stop in sorted(spans):
        compiling, reached = compiling + max(stop - max(start, reached), 0), max(reached, stop)
    seconds = first if first > 20 and not compiling else seconds_of(call)
    # Or this process would wait for its idle workers.
    get_reusable_executor().shutdown(kill_workers=True)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return Cost(seconds, int(status["VmHWM"].split()[0]) / 1e6, first, compiling)


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
