"""Who the sigla of a TEI apparatus stand for: manuscripts, their hands, groups, or modern editors."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from statistics import median
from urllib.parse import unquote

from lxml.etree import _Element as Element

from variorum.formats.decoding import tidy
from variorum.formats.tei.markup import MAIN_SCOPES, identifier, plain_text, target
from variorum.formats.xml import local_name
from variorum.texts.collation.choices import Correctors
from variorum.texts.collation.layers import Layer, layer_of
from variorum.texts.wording import in_full

_SCHOLARSHIP = ("bibl", "biblStruct", "person", "respStmt", "editor", "name", "persName")
_CONSENSUS = re.compile(r"consensus\b.{0,20}\b(all|omnium)\b", re.IGNORECASE)
_HAND = re.compile(r"\d{1,2}[a-z]?|[cC]\d?|mr|im|rec|man\d?|m\d|ras|ir")
_LECTION = re.compile(r"(?P<manuscript>.*?\d)[/-]\d(?!\d)(?P<hand>.*)")
_LECTIONARY = re.compile(r"[Llℓ] ?\d+")
_SUPPLEMENT = re.compile(r"(.*\d)[Ss]\d?")
_RARELY = 0.25  # An undeclared siglum cited less than this share of the usual number of times is a slip.


def _own_description(witness: Element) -> Iterator[Element]:
    for child in witness:
        if local_name(child) not in ("listWit", "witness", "handNote"):
            yield child
            yield from _own_description(child)


def _shown_siglum(witness: Element) -> str:
    """The siglum as the edition prints it; an xml:id cannot hold a prime or start with a digit."""
    for part in _own_description(witness):
        opens = part is witness[0] and local_name(part) == "abbr" and not (witness.text or "").strip()
        if (opens or part.get("type") in ("siglum", "sigil")) and plain_text(part):
            return plain_text(part)
    key, number = identifier(witness), witness.get("n") or witness.get("sigil") or ""
    is_siglum = number and (not key or not number.isdecimal() or not key.strip("_" + number).isalpha())
    return tidy(number if is_siglum and len(number.partition(" ")[0]) <= len(key) else key or number)


def _date(witness: Element) -> tuple[int, int] | None:
    parts = [witness, *_own_description(witness)]
    for name in ("origDate", "origin", "date", "witness"):
        for part in (part for part in parts if local_name(part) == name):
            written = (
                plain_text(part) if re.fullmatch(r"\d{3,4}", plain_text(part)) and part is not witness else ""
            )
            ends = [part.get("when") or part.get(a) or part.get(b) or written for a, b in _DATE_ATTRIBUTES]
            years = [int(match[0]) for end in ends if (match := re.match(r"-?\d+", end))]
            if len(years) == 2:
                return min(years), max(years)
    return None


_DATE_ATTRIBUTES = (("notBefore", "from"), ("notAfter", "to"))


class WitnessList:
    """What the file declares. `settle` then decides, from what it cites, which sigla are witnesses.

    Attributes:
        sigla: After `settle`, the witnesses of the collation.
        layers: The sigla, witnesses or not, that name a hand or state of another.
        groups: The members of each siglum that stands for several witnesses.
        consensus: The groups that stand for all manuscripts, and so single none out.
    """

    def __init__(self, root: Element, by_id: Mapping[str, Element]) -> None:
        self.sigla: list[str] = []
        self.layers: dict[str, Layer] = {}
        self.groups: dict[str, list[str]] = {}
        self.consensus: set[str] = set()
        self.dates: dict[str, tuple[int, int]] = {}
        self.notes: list[str] = []
        self._by_id, self._siglum_fn = by_id, cache(self._siglum)
        self._aliases: dict[str, str] = {}
        self._nested_hands: set[str] = set()
        self._undated: list[str] = []
        names = self._name(list(root.iter("{*}witness")))
        for element, siglum in names.items():
            self._declare(element, siglum, names)
        for element in root.iter("{*}handNote"):
            self._declare_hand(element, names)
        if self._undated:
            self.notes.append(
                f"Did not read the date of {in_full(self._undated)}, for want of two years. Use --date."
            )
        for element in root.iter("{*}listWit"):
            if key := identifier(element) or element.get("n"):
                self.groups.setdefault(
                    key, [names[one] for one in element.iter("{*}witness") if one in names]
                )
        self._expand_consensus(names)
        self.sigla = [siglum for siglum in dict.fromkeys(names.values()) if siglum not in self.groups]
        spaced = sorted((name for name in self._aliases if " " in name), key=len, reverse=True)
        whole = "".join(rf"#?{re.escape(name)}(?![^\s,])|" for name in spaced)
        self._citation = re.compile(rf"(?:{whole}(?:[^\s#]+\.xml)?#?[^\s#,]+)(?: \([^()]*\))?")

    def _name(self, witnesses: list[Element]) -> dict[Element, str]:
        shown = {one: _shown_siglum(one) for one in witnesses if not one.get("sameAs") or identifier(one)}
        counts = Counter(shown.values())
        names = {one: name if counts[name] == 1 else identifier(one) or name for one, name in shown.items()}
        names = {one: name for one, name in names.items() if name}
        # Later keys win, so that an id is never mistaken for another witness's number.
        for key_fn in (shown.__getitem__, lambda one: one.get("n") or one.get("sigil"), identifier):
            self._aliases |= {tidy(key): name for one, name in names.items() if (key := key_fn(one))}
        return names

    def _declare(self, element: Element, siglum: str, names: Mapping[Element, str]) -> None:
        if date := _date(element):
            self.dates[siglum] = date
        elif any(local_name(part) == "origDate" for part in _own_description(element)):
            self._undated.append(siglum)
        inside = {one: names[one] for one in element.iterdescendants("{*}witness") if one in names}
        pointers = [self._aliases.get(target(pointer), "") for pointer in element.get("corresp", "").split()]
        if inside and _are_hands(element, siglum, inside):
            for name in inside.values():
                self._add_hand(name, siglum, is_first=name.removeprefix(siglum).strip() == "1")
        elif inside or (len(pointers) > 1 and all(pointers)):
            self.groups[siglum] = list(inside.values()) or pointers

    def _declare_hand(self, note: Element, names: Mapping[Element, str]) -> None:
        """A handNote in the description of a manuscript is a layer of it."""
        owners = [names[one] for one in note.iterancestors("{*}witness") if one in names]
        owners += [
            self._siglum(identifier(one)) for one in note.iterancestors("{*}msDesc") if identifier(one)
        ]
        if owners and (key := identifier(note)) and key not in self._aliases:
            shown = _shown_siglum(note)
            self._aliases[key] = name = key if shown in self._aliases else shown
            self._add_hand(name, owners[0], is_first=note.get("scope") in MAIN_SCOPES)

    def _add_hand(self, name: str, manuscript: str, *, is_first: bool) -> None:
        self._nested_hands.add(name)
        self.layers[name] = layer_of(name, [manuscript]) or Layer(manuscript, is_first)

    def _expand_consensus(self, names: Mapping[Element, str]) -> None:
        """A witness described as the consensus of all the manuscripts is their group."""
        manuscripts = [name for one, name in names.items() if one.find(".//{*}pubPlace") is None]
        for element, siglum in names.items():
            if _CONSENSUS.search(plain_text(element)[:60]) and siglum not in self.groups:
                self.groups[siglum] = [name for name in manuscripts if name != siglum]
                self.consensus.add(siglum)

    @property
    def declared(self) -> set[str]:
        """The siglum of every witness, hand and group in the header."""
        return set(self._aliases.values())

    def cited(self, attribute: str) -> list[str]:
        """The sigla in a wit attribute, which may lack their # or hold spaces."""
        return list(map(self._siglum_fn, self._citation.findall(tidy(attribute))))

    def _siglum(self, token: str) -> str:
        key = unquote(target(token))
        lection = None if key in self._aliases else _LECTION.fullmatch(key)
        if lection and (lection[1] in self._aliases or _LECTIONARY.fullmatch(lection[1])):
            key = lection["manuscript"] + lection["hand"]  # A lectionary may have a passage twice.
        base, space, suffix = key.partition(" (")
        return self._aliases.get(key) or self._aliases.get(base, base) + space + suffix

    def settle(self, citations: Counter[str], correctors: Correctors) -> None:
        """Choose the witnesses, given how often each siglum is cited, in order of first citation."""
        declared = set(self.sigla)
        for name in citations:
            if (layer := layer_of(name, self.groups)) and name not in declared:
                self.groups[name] = self.groups[layer.manuscript] if layer.first else []
        unknown = [name for name in citations if name not in declared and name not in self.groups]
        scholars = [name for name in unknown if self._is_scholarship(name)]
        if len(declared) + len(unknown) - len(scholars) >= 2:
            self._set_aside(scholars, "which are editions or editors in the bibliography")
            unknown = [name for name in unknown if name not in scholars]
        # 01* stands for 01 even where 01 is never named by itself.
        implied = [name[:-1] for name in unknown if name.endswith("*") and name[:-1] not in declared]
        unknown = list(
            dict.fromkeys(name[:-1] if name[:-1] in implied and name[-1] == "*" else name for name in unknown)
        )
        everyone = {*declared, *unknown}
        for name in {*everyone, *citations} - self.layers.keys():
            if layer := layer_of(name, everyone):
                self.layers[name] = layer
            elif name not in declared and (match := _SUPPLEMENT.fullmatch(name)) and match[1] in declared:
                self.layers[name] = Layer(match[1], False)
        usual = median([citations[name] for name in declared - self.layers.keys()] or [0])
        slips = [
            name
            for name in unknown
            if name not in self.layers and citations[name] + citations[name + "*"] < _RARELY * usual
        ]
        self._set_aside(slips, "which are cited now and then but are not in the list of witnesses")
        added = [name for name in unknown if name not in slips]
        if declared and (regular := [name for name in added if name not in self.layers]):
            self.notes.append(
                f"Took {in_full(regular)} as witnesses, though the list of witnesses lacks them."
            )

        def stays(name: str) -> bool:
            if name not in self.layers:
                return True
            if name not in declared and name.endswith("*"):
                return False
            if correctors == "declared":
                return name not in self._nested_hands and (name in declared or not declared)
            return correctors == "own" and (name in declared or self.layers[name].manuscript not in slips)

        candidates = self.sigla + added
        self.sigla = [name for name in candidates if stays(name)]
        hands = [name for name in candidates if not stays(name) and citations[name]]
        self._set_aside(
            [name for name in hands if not self.layers[name].first],
            "which are correctors, margins or supplements (--correctors own keeps them)",
        )
        if firsts := [
            name for name in citations if name in self.layers and self.layers[name].first and not stays(name)
        ]:
            self.notes.append(f"Gave each manuscript the readings of its first hand: {in_full(firsts)}.")
        if groups := [name for name in self.groups if citations[name]]:
            self.notes.append(f"Took {in_full(groups)} as groups, whose members have their readings.")

    def _is_scholarship(self, key: str) -> bool:
        return key in self._by_id and local_name(self._by_id[key]) in _SCHOLARSHIP

    def _set_aside(self, sigla: Iterable[str], reason: str) -> None:
        if sigla := list(sigla):
            self.notes.append(f"Set aside {in_full(sigla)}, {reason}.")

    def members(self, group: str) -> list[str]:
        """The manuscripts of a group, without their hands."""
        return [name for name in self.groups[group] if name not in self.groups and name not in self.layers]


def _are_hands(witness: Element, siglum: str, inside: Mapping[Element, str]) -> bool:
    """Whether the witnesses inside another are its hands, and not the members of a family."""
    if any(local_name(part) == "msIdentifier" for part in _own_description(witness)):
        return True
    if not all(name.startswith(siglum) for name in inside.values()):
        return False
    is_raised = any("sup" in part.get("rend", "") for one in inside for part in one.iterfind("{*}abbr/{*}hi"))
    return is_raised or any(
        layer_of(name, [siglum]) or _HAND.fullmatch(name.removeprefix(siglum).strip())
        for name in inside.values()
    )
