"""What NEXUS says of its characters besides their states: named sets, exclusions and weights."""

import re
from collections import Counter
from dataclasses import dataclass, field

from variorum.errors import InputError
from variorum.formats.matrices.nexus_blocks import QUOTED, settings_of, unquoted

SET_COMMANDS = ("charset", "charpartition", "exset", "wtset", "eliminate")
_DEFINITION = re.compile(rf"\s*(\*?)\s*({QUOTED}|[^\s(=]*)\s*((?:\([^)]*\)|\w+|\s)*+)=(.*)", re.DOTALL)
_ITEM = re.compile(rf"(\d+|\.)(?:\s*-\s*(\d+|\.)(?:\s*\\\s*(\d+))?)?(?![^\s,])|({QUOTED}|[^\s,]+)")


def matrix_named(text: str) -> str:
    """The title of the matrix that a command says it is about, if it says."""
    definition = _DEFINITION.match(text)
    return settings_of(definition[3]).get("characters", "") if definition else ""


@dataclass
class UnitSets:
    """For one matrix, the types and the weight of each unit. An excluded unit has weight 0."""

    labels: tuple[str, ...]
    types: list[list[str]]
    weights: list[float]
    _sets: dict[str, list[int]] = field(default_factory=dict)
    _excluded: set[int] = field(default_factory=set)

    def read(self, command: str, text: str, unread: Counter[str]) -> None:
        """Follow one of `SET_COMMANDS`. Of exclusions and weights, only those marked * are in force."""
        try:
            self._follow(command, text, unread)
        except InputError:
            # Programs extend the syntax of sets, which by themselves change no result.
            if command not in ("charset", "charpartition"):
                raise
            unread[command.upper()] += 1

    def _follow(self, command: str, text: str, unread: Counter[str]) -> None:
        if command == "eliminate":
            self._excluded.update(self._units(text))
            return
        if not (definition := _DEFINITION.match(text)):
            raise InputError(f"Cannot read the command {command.upper()} {text.strip()[:40]}.")
        star, name, options, body = definition.groups()
        is_vector = "vector" in options.lower()
        if command in ("exset", "wtset") and not star:
            unread[f"{command.upper()} without *"] += 1
        elif command == "exset":
            self._excluded.update(self._members(body, is_vector))
        elif command == "charset":
            self._name(unquoted(name), self._members(body, is_vector))
        else:
            for value, units in self._partition(body, is_vector):
                if command == "charpartition":
                    self._name(value, units)
                    continue
                if not re.fullmatch(r"\d*\.?\d+([eE][-+]?\d+)?", value):
                    raise InputError(f'The weight "{value}" in WTSET is not a number.')
                for unit in units:
                    self.weights[unit] = float(value)

    def weights_in_force(self) -> list[float]:
        return [0 if unit in self._excluded else weight for unit, weight in enumerate(self.weights)]

    def _name(self, name: str, units: list[int]) -> None:
        self._sets[name.lower()] = units
        for unit in units:
            self.types[unit].append(name)

    def _vector(self, body: str) -> list[str]:
        values = body.split() if len(body.split()) == len(self.weights) else list("".join(body.split()))
        if len(values) != len(self.weights):
            raise InputError(f"A VECTOR has {len(values):,} values for {len(self.weights):,} characters.")
        return values

    def _members(self, body: str, is_vector: bool) -> list[int]:
        return [n for n, x in enumerate(self._vector(body)) if x != "0"] if is_vector else self._units(body)

    def _partition(self, body: str, is_vector: bool) -> list[tuple[str, list[int]]]:
        if is_vector:
            return [(value, [unit]) for unit, value in enumerate(self._vector(body))]
        parts = (part.partition(":") for part in body.split(",") if part.strip())
        return [(unquoted(value.strip()), self._units(units)) for value, _, units in parts]

    def _units(self, body: str) -> list[int]:
        """A list such as `1-5 7 9-.\\2`, which may also name sets and characters."""
        count = len(self.weights)
        units: list[int] = []
        for first, last, step, name in _ITEM.findall(body):
            if not name:
                start, stop = (count if end == "." else int(end) for end in (first, last or first))
                found = range(start - 1, stop, int(step or 1) or 1) if 1 <= start <= stop <= count else None
            elif (name := unquoted(name)) in self.labels:
                found = range(place := self.labels.index(name), place + 1)
            else:
                found = range(count) if name.lower() == "all" else None
            if found is None and name.lower() not in self._sets:
                raise InputError(f"A set names the character {name or last or first}, which is not there.")
            units += self._sets[name.lower()] if found is None else found
        return units
