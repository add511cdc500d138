"""Stemmata in Graphviz's dot, marked up as Stemmaweb does."""

from collections import Counter
from typing import Any

from variorum.errors import InputError
from variorum.formats.stemmata.links import Link, stemma_from_links
from variorum.texts.stemma import Stemma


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
        lines = ["graph stemma {", "  // Unrooted: the edges do not say which end is the exemplar."]
    for name, survives in zip(names, stemma.extant, strict=True):
        lines.append(f"  {name} [class={'extant' if survives else 'hypothetical'}];")
    measures = {"changes": stemma.changes, "support": stemma.support}
    for row, (parent, child) in enumerate(stemma.edges):
        known = ", ".join(
            f'{key}="{values[row]:.6g}"' for key, values in measures.items() if values is not None
        )
        lines.append(f"  {names[parent]} {arrow} {names[child]}{f' [{known}]' if known else ''};")
    lines += [
        f"  {names[source]} {arrow} {names[copy]} [style=dashed];" for source, copy in stemma.contamination
    ]
    return "\n".join([*lines, "}", ""])


def from_dot(text: str) -> Stemma:
    """Read dot. Nodes of class hypothetical are lost, as are classless points and nodes labelled *."""
    import pygraphviz

    try:
        graph = pygraphviz.AGraph(string=text)
        names = _names(graph.nodes())
    except (pygraphviz.DotError, ValueError, TypeError) as error:  # TypeError is for a node named "".
        raise InputError("This is not valid dot. Check its braces, quote marks and names.") from error
    links = [
        Link(
            names[edge[0]],
            names[edge[1]],
            second=any(style in (edge.attr.get("style") or "") for style in ("dashed", "dotted")),
            changes=edge.attr.get("changes"),
            support=edge.attr.get("support"),
        )
        for edge in graph.edges()
        if "invis" not in (edge.attr.get("style") or "")
    ]
    lost = {names[node] for node in graph.nodes() if _is_lost(node.attr)}
    return stemma_from_links(list(names.values()), lost, links, rooted=graph.is_directed())


def _is_lost(attributes: Any) -> bool:
    if classes := {"extant", "hypothetical"} & set((attributes.get("class") or "").lower().split()):
        return "hypothetical" in classes
    return attributes.get("shape") == "point" or attributes.get("label") == "*"


def _names(nodes: list[Any]) -> dict[str, str]:
    """Stemmaweb's ids are the sigla; other programs number the nodes and put the sigla in labels."""
    labels = {node: node.attr.get("label") or "" for node in nodes if not node.attr.get("class")}
    counts = Counter(labels.values())
    sigla = {
        node: label for node, label in labels.items() if counts[label] == 1 and label not in ("", "*", "\\N")
    }
    return {node: _unquote(sigla.get(node, str(node))) for node in nodes}
