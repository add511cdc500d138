"""Which of a store's rows still answer for a sweep."""

import hashlib
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import product
from types import CodeType
from typing import Any

from variorum.evaluation.fingerprints import fingerprint, is_self_contained
from variorum.evaluation.rivals import Method
from variorum.evaluation.store import PROGRAM, Sources, Store, first_format_code
from variorum.runtime.source import running_version

PROTOCOL = 1
"""Raise it when the same data and method get other damage, seeds or scores. tests/released notices."""

type Codes = dict[tuple[str, str], str]
"""The fingerprint of each (data set, method)."""


def sources_of(datasets: Mapping[str, Any], seed: int) -> Sources:
    """What a store refuses to see changed."""
    marks = {("data set", name): _data_mark(data) for name, data in datasets.items() if not callable(data)}
    return {("setting", "seed"): str(seed), PROGRAM: str(running_version()), **marks}


def stored_codes(store: Store, datasets: Mapping[str, Any], methods: Mapping[str, Method]) -> Codes:
    """The fingerprints under which the store has, or will have, this sweep's rows."""
    codes = _codes(datasets, methods)
    for (name, label), code in codes.items():
        data, method = datasets[name], methods[label]
        # Only of such a method did format 1 record enough to tell that it is unchanged.
        if PROTOCOL == 1 and not callable(data) and is_self_contained(method):
            store.equate(code, first_format_code(_data_mark(data), _hashed(_own_text(method))))
    return {pair: store.stored_as(code) for pair, code in codes.items()}


@contextmanager
def following_own_changes(
    store: Store, codes: Codes, datasets: Mapping[str, Any], methods: Mapping[str, Method]
) -> Iterator[None]:
    """A method that fills a log or a cache as it runs has another fingerprint afterwards, and is the same."""
    try:
        yield
    finally:
        for pair, code in _codes(datasets, methods).items():
            store.equate(code, codes[pair])


def _codes(datasets: Mapping[str, Any], methods: Mapping[str, Method]) -> Codes:
    of_data = {
        name: fingerprint(data if callable(data) else (_data_mark(data), data.collation))
        for name, data in datasets.items()
    }
    of_methods = {label: fingerprint(method) for label, method in methods.items()}
    return {
        (name, label): _hashed(f"{PROTOCOL} {of_data[name]} {of_methods[label]}")
        for name, label in product(datasets, methods)
    }


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _data_mark(data: Any) -> str:
    collation, stemma = data.collation, data.stemma
    arrays = collation.states, stemma.edges, stemma.contamination
    texts = collation.witnesses, collation.readings, dict(collation.ambiguous), stemma.names
    return _hashed(repr((texts, [array.tolist() for array in arrays], getattr(data, "num_nodes", None))))


def _own_text(value: object) -> str:
    """A self-contained function as format 1 described it."""
    match value:
        case partial():
            return _own_text((value.func, value.args, value.keywords))
        case CodeType():
            return _own_text((value.co_code, value.co_names, value.co_consts))
        case dict():
            return _own_text(tuple(value.items()))
        case tuple():
            return repr([_own_text(part) for part in value])
        case frozenset():
            return repr(sorted(map(_own_text, value)))
    if inspect.isfunction(value):
        return _own_text((value.__code__, value.__defaults__, value.__kwdefaults__, ()))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
