"""Stemmata in Graphviz's dot, marked up as Stemmaweb does."""

import re
from collections import Counter
from typing import Any

from variorum.errors import InputError
from variorum.formats.stemmata.links import Link, stemma_from_links
from variorum.texts.stemma import Stemma

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/|\#[^\n]*)|"(?:[^"\\]|\\.)*"|<(?:[^<>]|<[^<>]*>)*>|->|--"""
    r"""|(?P<name>(?:[\w.*']|[^\x00-\x7f]|-(?![->]))+)|\S""",
    re.DOTALL,
)
_GREY = re.compile(r"(light|dark)?gr[ae]y(?!0$)\d*", re.IGNORECASE)


def quote(text: str) -> str:
    """A dot string that Graphviz draws as `text`."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    # Graphviz takes a name that starts with % for one of its own anonymous nodes.
    return f'"\\{escaped}"' if text.startswith("%") else f'"{escaped}"'


def _unquote(text: str) -> str:
    return (text[1:] if text.startswith("\\%") else text).replace("\\\\", "\\")


def to_dot(stemma: Stemma) -> str:
    """A digraph, or for an unrooted stemma an undirected graph. Second exemplars are dashed."""
    names = [quote(name) for name in stemma.names]
    arrow = "->" if stemma.rooted else "--"
    lines = ["digraph stemma {"]
    if not stemma.rooted:
        lines = [
            "graph stemma {",
            "  // Unrooted: an edge without an arrow does not say which end is the exemplar.",
        ]
    for name, survives in zip(names, stemma.extant, strict=True):
        lines.append(f"  {name} [class={'extant' if survives else 'hypothetical'}];")
    measures, directed = {"changes": stemma.changes, "support": stemma.support}, stemma.directed
    for row, (parent, child) in enumerate(stemma.edges):
        given = [f'{key}="{values[row]:.6g}"' for key, values in measures.items() if values is not None]
        if directed[row] != stemma.rooted:
            given.append("dir=none" if stemma.rooted else "dir=forward")
        known = ", ".join(given)
        lines.append(f"  {names[parent]} {arrow} {names[child]}{f' [{known}]' if known else ''};")
    for row, (source, copy) in enumerate(stemma.contamination):
        known = "" if (chances := stemma.contamination_support) is None else f', support="{chances[row]:.6g}"'
        lines.append(f"  {names[source]} {arrow} {names[copy]} [style=dashed{known}];")
    return "\n".join([*lines, "}", ""])


def from_dot(text: str) -> Stemma:
    """Read dot. Nodes of class hypothetical are lost; so, with no class, are points, grey nodes and *."""
    import pygraphviz

    text = _TOKEN.sub(_as_graphviz_needs, text)
    # Asking Graphviz for an attribute is slow, and most files have few.
    node_keys = [key for key in ("class", "label", "shape", "color") if key in text]
    edge_keys = [key for key in ("style", "dir", "changes", "support") if key in text]
    try:
        graph = pygraphviz.AGraph(string=text)
        nodes = {str(node): _attributes(node, node_keys) for node in graph.nodes()}
    except (pygraphviz.DotError, ValueError, TypeError) as error:  # TypeError is for a node named "".
        raise InputError("This is not valid dot. Check its braces, quote marks and names.") from error
    names, edges = _names(nodes), graph.edges()
    if len({copy for _, copy in edges}) < len(edges):  # The first edge to a copy is from its main exemplar.
        places = _edge_places(text)
        edges.sort(key=lambda edge: places.get(edge[:2], len(places)))
    links = []
    for edge in edges:
        own = _attributes(edge, edge_keys)
        style, ends = own.get("style", ""), [names[edge[0]], names[edge[1]]]
        parent, child = ends[::-1] if own.get("dir") == "back" else ends
        if "invis" not in style:
            second = "dashed" in style or "dotted" in style
            directed = own["dir"] != "none" if own.get("dir") else graph.is_directed()
            links.append(Link(parent, child, second, own.get("changes"), own.get("support"), directed))
    grey = {node for node, attributes in nodes.items() if _GREY.fullmatch(attributes.get("color", ""))}
    grey = grey if len(grey) < len(nodes) else set()  # If all are grey, it is only a style.
    lost = {names[node] for node, attributes in nodes.items() if _is_lost(attributes, node in grey)}
    return stemma_from_links(list(names.values()), lost, links, rooted=graph.is_directed())


def _attributes(item: Any, keys: list[str]) -> dict[str, str]:
    return {key: item.attr.get(key) or "" for key in keys}


def _as_graphviz_needs(token: re.Match[str]) -> str:
    """Stemmaweb leaves out the quote marks round 1a, which Graphviz would take as two nodes, and round *."""
    name = token["name"]
    return " " if token["comment"] else f'"{name}"' if name and not name.isidentifier() else token[0]


def _edge_places(text: str) -> dict[tuple[str, str], int]:
    """The order in which the file gives its edges. Graphviz lists them by their nodes instead."""
    places: dict[tuple[str, str], int] = {}
    tails: list[list[str]] = [[]]  # For each open brace, the nodes from which an edge leads into it.
    groups: list[list[str]] = [[]]
    last: list[str] = []
    after_arrow = in_attributes = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        in_attributes = token == "[" or (in_attributes and token != "]")
        if token in ("->", "--"):
            after_arrow = True
        elif token == "{":
            tails.append(last if after_arrow else tails[-1])
            groups.append([])
            after_arrow = False
        elif token == "}" and len(groups) > 1:
            last, _ = groups.pop(), tails.pop()
        elif not in_attributes and (match["name"] or token[0] == '"'):
            name = token[1:-1].replace('\\"', '"') if token[0] == '"' else token
            for tail in last if after_arrow else tails[-1]:
                places.setdefault((tail, name), len(places))
            groups[-1].append(name)
            last, after_arrow = [name], False
    return places


def _is_lost(attributes: dict[str, str], is_grey: bool) -> bool:
    if classes := {"extant", "hypothetical"} & set(attributes.get("class", "").lower().split()):
        return "hypothetical" in classes
    return is_grey or attributes.get("shape") == "point" or attributes.get("label") == "*"


def _names(nodes: dict[str, dict[str, str]]) -> dict[str, str]:
    """Stemmaweb's ids are the sigla; other programs number the nodes and put the sigla in labels."""
    labels = {node: own.get("label", "") for node, own in nodes.items() if not own.get("class")}
    wanted = {
        node: node if labels.get(node, "").strip() in ("", "*", "\\N") else labels[node] for node in nodes
    }
    counts = Counter(wanted.values())
    return {node: _unquote(name if counts[name] == 1 else node) for node, name in wanted.items()}
