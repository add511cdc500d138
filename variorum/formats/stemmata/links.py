"""From the edges that a file lists to a Stemma: which are copying, and which contamination."""

import math
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from variorum.errors import InputError
from variorum.texts.stemma import Stemma


class Link(NamedTuple):
    parent: str
    child: str
    second: bool = False
    changes: str | None = None
    support: str | None = None
    directed: bool = False


def stemma_from_links(
    names: Sequence[str], lost: Collection[str], links: Sequence[Link], *, rooted: bool
) -> Stemma:
    """A link that gives a copy a second exemplar, or closes a loop in an unrooted graph, is contamination."""
    if not names:
        raise InputError("The stemma has no nodes.")
    group = {name: name for name in names}

    def leader(name: str) -> str:
        while group[name] != name:
            group[name] = group[group[name]]
            name = group[name]
        return name

    main, second, copies, seen = [], [], set(), set()
    for link in sorted(links, key=lambda link: link.second):
        if link.parent == link.child:
            raise InputError(f"In the stemma, {link.child} is copied from itself.")
        pair = link[:2] if rooted else frozenset(link[:2])
        if pair in seen:
            continue
        seen.add(pair)
        if link.second or (link.child in copies if rooted else leader(link.parent) == leader(link.child)):
            second.append(link)
        else:
            main.append(link)
            copies.add(link.child)
            group[leader(link.child)] = leader(link.parent)
    if rooted:
        _refuse_cycles(main)
    index = {name: number for number, name in enumerate(names)}

    def numbered(chosen: list[Link]) -> np.ndarray:
        return np.array([(index[link.parent], index[link.child]) for link in chosen], int).reshape(-1, 2)

    arrows = np.array([link.directed for link in main], bool)
    return Stemma(
        tuple(normalize("NFC", name) for name in names),
        np.array([name not in lost for name in names]),
        numbered(main),
        numbered(second),
        rooted,
        _numbers([link.changes for link in main]),
        _numbers([link.support for link in main]),
        # Arrows on no line, or on all, are a matter of style.
        arrows if arrows.any() and not arrows.all() else None,
        _numbers([link.support for link in second]),
    )


def _refuse_cycles(links: Sequence[Link]) -> None:
    try:
        TopologicalSorter({link.child: [link.parent] for link in links}).prepare()
    except CycleError as error:
        raise InputError(f"The stemma runs in a circle: {' -> '.join(error.args[1])}.") from error


def _numbers(texts: Sequence[str | None]) -> np.ndarray | None:
    try:
        return np.array([float(text) if text else math.nan for text in texts]) if any(texts) else None
    except ValueError as error:
        raise InputError(f"An edge's length or support is not a number ({error}).") from error
