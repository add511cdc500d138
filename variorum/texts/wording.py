"""Counts and lists inside sentences for the user."""

from collections.abc import Iterable, Mapping

GAP = "[…]"
"""What stands in a text for writing that is lost or illegible."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """1 unit, 1,200 units."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], limit: int = 40) -> str:
    """The names with commas between them, cut short after `limit`."""
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def in_full(names: Iterable[str]) -> str:
    """For a note, which is all the record that there is. `abridged` makes it fit for a terminal."""
    return ", ".join(names)


def abridged(sentence: str, limit: int = 25) -> str:
    """The sentence with the middle of a long list left out."""
    parts = sentence.split(", ")
    if len(parts) <= limit + 5:
        return sentence
    return ", ".join([*parts[: limit - 5], f"… ({len(parts) - limit:,} more in the report) …", *parts[-5:]])


def tally(counts: Mapping[str, int]) -> str:
    """12 <note>, 3 <fw>: the commonest first."""
    return in_full(f"{counts[name]:,} {name}" for name in sorted(counts, key=lambda name: -counts[name]))
