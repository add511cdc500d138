"""Variant graphs in GraphML, as Stemmaweb and CollateX export them: each rank of readings is a unit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from lxml.etree import _Element as Element

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import tidy
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.wording import counted

type _Data = dict[str, str]
type _Steps = dict[str, str]
"""For each node on a witness's path, the next one."""

_PATH_KEYS = ("witness", "witnesses")


class _Graph(NamedTuple):
    """`paths` is by manuscript and layer. A layer, such as a.c., has only the steps in which it departs."""

    nodes: dict[str, _Data]
    paths: dict[tuple[str, str], _Steps]
    next_section: dict[str, str]
    unread: Counter[str]


def collation_from_graphml(roots: Sequence[Element], *, empty: Empty = "auto") -> Collation:
    """Read one file, or the files of one tradition. Sections follow one another."""
    graph = _Graph({}, defaultdict(dict), {}, Counter())
    for root in roots:
        _add(root, graph)
    if not graph.paths:
        raise InputError("No edge of this graph names a witness, so it is not a collation.")
    names = sorted({*graph.paths, *((manuscript, "") for manuscript, _ in graph.paths)})
    check_limit(len(names), MAX_WITNESSES, "witnesses")
    units, num_units = _units(graph)
    check_limit(num_units, MAX_UNITS, "units")
    check_limit(num_units * len(names), MAX_TOKENS, "cells")
    columns = [_cells(graph, name, units, num_units) for name in names]
    notes = [f"Did not read {counted(count, what)}." for what, count in graph.unread.items()]
    collation = Collation.from_rows(
        [f"{manuscript} ({layer})" if layer else manuscript for manuscript, layer in names],
        (row for row in zip(*columns, strict=True) if any(row)),
        notes=("Each rank of the graph was taken as a unit.", *notes),
    )
    marks_lacunae = any(_is(data, "is_lacuna") for data in graph.nodes.values())
    return mark_lacunae(collation, "omission" if empty == "auto" and marks_lacunae else empty)


def graphml_data(root: Element, name: str) -> list[str]:
    """The values that the file gives for the key `name`."""
    keys = {key.get("id") for key in root.iter("{*}key") if key.get("attr.name") == name}
    return [data.text for data in root.iter("{*}data") if data.get("key") in keys and data.text]


def _is(data: _Data, flag: str) -> bool:
    return data.get(flag, "").lower() in ("1", "true")


def _add(root: Element, graph: _Graph) -> None:
    keys = {key.get("id"): key.get("attr.name", "") for key in root.iter("{*}key")}
    lists = {key.get("attr.name") for key in root.iter("{*}key") if key.get("attr.type") == "stringarray"}

    def data_of(element: Element) -> _Data:
        return {keys.get(data.get("key"), ""): (data.text or "").strip() for data in element}

    for node in root.iter("{*}node"):
        # Stemmaweb lists the nodes again, bare, in its graph of relations.
        graph.nodes[node.get("id", "")] = (data := data_of(node)) | graph.nodes.get(node.get("id", ""), {})
        if data.get("normal_form", data.get("text")) not in (data.get("text"), ""):
            graph.unread["normal form"] += 1
    for edge in root.iter("{*}edge"):
        data, source, target = data_of(edge), edge.get("source", ""), edge.get("target", "")
        kind = data.get("neolabel", "SEQUENCE")
        if kind == "NEXT":
            graph.next_section[source] = target
        elif kind == "RELATED" or (kind == "SEQUENCE" and data.keys().isdisjoint({*_PATH_KEYS, *lists})):
            graph.unread["relation"] += 1
        elif kind == "SEQUENCE":
            for name in _witnesses(data, lists):
                if graph.paths[name].setdefault(source, target) != target:
                    raise InputError(f"The path of {name[0]} forks at the node {source}.")


def _witnesses(data: _Data, lists: set[str]) -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if key == "witness":
            layer = "a.c." if _is(data, "extra") else data.get("extra", "").strip("()")
            yield tidy(value), "" if layer.lower() in ("0", "false") else layer
        elif key == "witnesses" or key in lists:
            for siglum in value.strip("[]").split(",") if value.strip("[]") else ():
                if not siglum.strip():
                    raise InputError(f"A witness has no siglum in the list {value}.")
                yield tidy(siglum), "" if key == "witnesses" else key


def _units(graph: _Graph) -> tuple[dict[str, int], int]:
    """The unit of each node on a path: its rank, after those of the sections before."""
    before: dict[str, set[str]] = defaultdict(set)
    for steps in graph.paths.values():
        for source, target in steps.items():
            before[target].add(source)
    try:
        nodes = list(TopologicalSorter(before).static_order())
        order = TopologicalSorter({later: [x] for x, later in graph.next_section.items()}).static_order()
        sections = {section: number for number, section in enumerate(order)}
    except CycleError as error:
        raise InputError("The witnesses' paths run in a circle, so the graph has no ranks.") from error
    places: dict[str, tuple[int, int]] = {}
    for node in nodes:
        if (data := graph.nodes.get(node)) is None:
            raise InputError(f"An edge leads to the node {node}, which the file does not have.")
        earlier = [places[source] for source in before[node]]
        section = (
            earlier[0][0] if earlier else sections.setdefault(data.get("section_id", node), len(sections))
        )
        least = max((rank + 1 for _, rank in earlier), default=0)
        places[node] = section, max(least, int(data["rank"]) if data.get("rank", "").isdecimal() else 0)
    numbers = {place: number for number, place in enumerate(sorted(set(places.values())))}
    return {node: numbers[place] for node, place in places.items()}, len(numbers)


def _cells(graph: _Graph, name: tuple[str, str], units: dict[str, int], num_units: int) -> list[Cell]:
    """What one witness has at each unit. A lacuna lasts until its next reading."""
    main = graph.paths[name[0], ""]
    steps = main | graph.paths[name]
    cells: list[Cell] = [None] * num_units
    for node in main.keys() - main.values():
        while node in steps:
            data, start, node = graph.nodes[node], units[node], steps[node]
            if not _is(data, "is_lacuna"):
                text = "" if _is(data, "is_start") or _is(data, "is_ph") else _text(data)
                cells[start : units[node]] = [text, *[OMISSION] * (units[node] - start - 1)]
        if not _is(last := graph.nodes[node], "is_end") and not _is(last, "is_lacuna"):
            cells[units[node]] = _text(last)
    return cells


def _text(data: _Data) -> str:
    text = tidy(data.get("text") or data.get("tokens") or data.get("token") or data.get("reading") or "")
    return "" if text in ("#START#", "#END#") else text
