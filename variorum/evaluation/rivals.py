"""Every method behind one interface: `(collation, seed) -> Stemma`."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from variorum.errors import InputError
from variorum.evaluation import programs
from variorum.texts.collation import Collation
from variorum.texts.stemma import Stemma, lost_names

type Method = Callable[[Collation, int], Stemma]


def infer(collation: Collation, seed: int, **options: Any) -> Stemma:
    """`variorum.infer_stemma` as a `Method`; bind its options with `functools.partial`.

    Like its rivals it must always answer, and for everyone: it guesses where the evidence is too thin,
    and hangs a witness that has no text left on a random node.
    """
    from variorum.inference.stemmata.methods import infer_stemma

    stemma = infer_stemma(collation, seed=seed, **{"screen": False, **options}).stemma
    blank = [siglum for siglum in collation.witnesses if siglum not in stemma.witnesses]
    if not blank:
        return stemma
    spare = lost_names({*collation.witnesses, *stemma.names})
    names = [next(spare) if name in blank else name for name in stemma.names]
    exemplars = np.random.default_rng(seed).integers(len(names), size=len(blank))
    return Stemma(
        (*names, *blank),
        np.concatenate([stemma.extant, np.ones(len(blank), bool)]),
        np.vstack([stemma.edges, np.column_stack([exemplars, len(names) + np.arange(len(blank))])]),
        stemma.contamination,
        stemma.rooted,
    )


def _rhm(collation: Collation, seed: int) -> Stemma:
    from variorum.evaluation.rhm import rhm

    return rhm(collation, seed)


METHODS: dict[str, Method] = {
    **{name: partial(infer, method=name) for name in ("posterior", "semstem", "chow-liu", "nj")},
    "rhm": _rhm,
    "fitch": programs.fitch,
    "pars": programs.pars,
    "iqtree": programs.iqtree,
}


def get_method(method: str | Method, *, check: bool = True) -> Method:
    """The function itself, a built-in method by name, or an importable one as "module:function".

    With `check`, a method whose outside program is not installed is refused at once.
    """
    if callable(method):
        return method
    if method in METHODS:
        if check and method in programs.PACKAGES:
            programs.find_program(method)
        return METHODS[method]
    if ":" not in method:
        raise InputError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}, or module:function.")
    try:
        return resolve_name(method)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import the method {method}: {error}.") from error
