"""Going on after Ctrl-C or a kill.

One seed gives one run. So each stretch of steps is kept beside the compiled code, under a name made from
all that it depends on, and the same command finds it there. A run that ends removes its own.
"""

import io
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from variorum.inference.sampler.state import Draw, State
from variorum.runtime import compiling

# What is done this soon is not worth keeping.
_FIRST_SECONDS = 2

type Results = list[tuple[State, Draw]]


class Checkpoints:
    """Does nothing without the compile cache, or for a model with a user's code, which may change."""

    def __init__(self) -> None:
        self._began, self._names = time.monotonic(), list[str]()

    def recall_or_run(
        self, run: Callable[..., Results], seeds: np.ndarray, states: list[State], *rest: Any
    ) -> Results:
        folder = compiling.cache_folder()
        name = folder and compiling.name_of_call((run.__qualname__, seeds, states, *rest))
        if folder is None or not name:
            return run(seeds, states, *rest)
        self._names.append(name)
        if kept := folder.get(name):
            draw = Draw._make([0] * len(Draw._fields))._replace(values=states[0].point)
            with np.load(io.BytesIO(kept)) as arrays:
                return jax.tree.unflatten(jax.tree.structure([(x, draw) for x in states]), arrays.values())
        results = run(seeds, states, *rest)
        if time.monotonic() - self._began > _FIRST_SECONDS:
            np.savez(stream := io.BytesIO(), *jax.tree.leaves(results))
            folder.put(name, stream.getvalue())
        return results

    def clear(self) -> None:
        if folder := compiling.cache_folder():
            for name in self._names:
                folder.remove(name)
