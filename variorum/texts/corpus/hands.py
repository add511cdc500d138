"""Who the hands of a corpus are. An id such as "pencil" means something only in its own document."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Hand(NamedTuple):
    """A hand as one document declares it.

    Attributes:
        person: The id by which the edition knows the writer.
        name: The writer's name, where the document defines it.
        mention: What the document calls `person` in passing.
        description: All that it says of the hand and of the manuscript.
    """

    role: str = ""
    person: str = ""
    name: str = ""
    mention: str = ""
    description: tuple[str, ...] = ()


class Writer(NamedTuple):
    name: str
    hand_id: str = ""
    role: str = ""


def name_hands(documents: Sequence[tuple[str, Mapping[str, Hand]]]) -> list[dict[str, Writer]]:
    """For each named document, what to call each of its hands, so that one name is one writer.

    A hand whose writer is unknown keeps its id. If other manuscripts use that id too, the name of the
    first document that describes it so is added.
    """
    names: dict[str, Counter[str]] = {}
    nameless: dict[str, dict[tuple[str, ...], str]] = {}
    spellings: dict[frozenset[str], str] = {}
    for document, hands in documents:
        for key, hand in hands.items():
            if written := hand.name or hand.mention:
                names.setdefault(hand.person, Counter())[spellings.setdefault(_words(written), written)] += 1
            elif not hand.person:
                nameless.setdefault(key, {}).setdefault(hand.description, document)
    usual = {person: counts.most_common(1)[0][0] for person, counts in names.items() if person}
    namesakes = Counter(usual.values())

    def name(key: str, hand: Hand) -> str:
        if hand.name:
            return spellings[_words(hand.name)]
        if hand.person in usual:
            return usual[hand.person] + f" ({hand.person})" * (namesakes[usual[hand.person]] > 1)
        return hand.person or (
            f"{key} in {nameless[key][hand.description]}" if len(nameless[key]) > 1 else key
        )

    return [
        {key: Writer(name(key, hand), key, hand.role) for key, hand in hands.items()}
        for _, hands in documents
    ]


def _words(name: str) -> frozenset[str]:
    """The same for Walt Whitman and Whitman, Walt."""
    return frozenset(name.replace(",", " ").split())
