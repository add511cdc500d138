"""One text, from a reading at each unit."""

from collections.abc import Sequence

from variorum.texts.collation.collation import LACUNA, Collation, Inset


def running_text(collation: Collation, states: Sequence[int]) -> str:
    """The readings and the shared text in order. A unit inside another takes the place of its lemma there."""
    own = [
        "" if state == LACUNA else texts[state]
        for state, texts in zip(states, collation.readings, strict=True)
    ]
    chosen, untouched = list(own), [len(text) for text in own]
    # From the end backwards, so that the places before stay valid and a unit is whole before it is set in.
    for unit, (outer, reading, start, stop) in sorted(collation.insets.items(), key=_place, reverse=True):
        if states[unit] != LACUNA and chosen[outer] == reading and stop <= untouched[outer]:
            words = own[unit] if stop > start else f" {own[unit]} "
            own[outer], untouched[outer] = own[outer][:start] + words + own[outer][stop:], start
        own[unit] = ""
    shared = collation.shared_text or ("",) * (len(own) + 1)
    return " ".join(" ".join(text for pair in zip(shared, [*own, ""], strict=True) for text in pair).split())


def _place(item: tuple[int, Inset]) -> tuple[int, ...]:
    unit, inset = item
    return inset.outer, inset.start, inset.stop, unit
