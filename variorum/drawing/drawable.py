"""All that a drawing needs to know of a stemma."""

from typing import Protocol

import numpy as np
from jaxtyping import Bool, Float, Int


class Drawable(Protocol):
    """The attributes mean what they do in `variorum.Stemma`."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def extant(self) -> Bool[np.ndarray, " node"]: ...

    @property
    def edges(self) -> Int[np.ndarray, "edge 2"]: ...

    @property
    def contamination(self) -> Int[np.ndarray, "extra 2"]: ...

    @property
    def rooted(self) -> bool: ...

    @property
    def directed(self) -> Bool[np.ndarray, " edge"]: ...

    @property
    def support(self) -> Float[np.ndarray, " edge"] | None: ...

    @property
    def contamination_support(self) -> Float[np.ndarray, " extra"] | None: ...
