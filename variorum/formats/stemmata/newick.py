"""Stemmata in Newick. A named inner node is a survivor, and a node with no name is lost.

What Newick cannot say goes in comments, which other programs skip: `[&lost=α,support=0.9,also=B]`
gives a lost node's name, the support of the edge above it, and a second exemplar.

The parser is a loop, because a chain of copies can be deeper than Python's stack. That rules out the
newick package (1.11), which fails on a chain of 1,000 and is twice as slow on a balanced tree of 2,000.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from variorum.errors import InputError
from variorum.formats.stemmata.links import Link, stemma_from_links
from variorum.texts.stemma import Stemma, lost_names

_TOKEN = re.compile(r"'(?:[^']|'')*'|\[[^\]]*\]|[(),:;]|[^\s(),:;\[\]']+(?:[ \t]+[^\s(),:;\[\]']+)*|\S")
_NUMBER = r"\d*\.?\d+(?:[eE][-+]?\d+)?"
_SUPPORT = re.compile(rf"(?P<name>(?i:node)_?\d+|{_NUMBER})?(/({_NUMBER})?)*")
_FACT = re.compile(r"[&,:](lost|also|support|prob|posterior|B)=([^,:\]]*)")
_ROOTING = re.compile(r"\s*(?:\[[^\]]*\]\s*)*?\[&([RU])\]", re.IGNORECASE)
_TREE = re.compile(r"(?:'(?:[^']|'')*'|\[[^\]]*\]|[^;])++;?")


def newick_label(name: str) -> str:
    plain = name.isalnum() and not name.isdigit()
    return name if plain else "'" + name.replace("'", "''") + "'"


def _in_comment(name: str) -> str:
    return re.sub(r"\W", lambda match: quote(match[0]), name)


def to_newick(stemma: Stemma) -> str:
    """One line of Newick, with the changes on each edge as its length."""
    neighbours = defaultdict(list)
    for row, (parent, child) in enumerate(stemma.edges.tolist()):
        neighbours[parent].append((child, row))
        neighbours[child].append((parent, row))
    second_exemplars = defaultdict(list)
    for source, copy in stemma.contamination.tolist():
        second_exemplars[copy].append(stemma.names[source])

    def ending(node: int, row: int | None) -> str:
        name, survives = stemma.names[node], stemma.extant[node]
        facts = [] if survives else [f"lost={_in_comment(name)}"]
        facts += [f"also={_in_comment(source)}" for source in second_exemplars[node]]
        if row is not None and stemma.support is not None and not math.isnan(stemma.support[row]):
            facts.append(f"support={stemma.support[row]:.6g}")
        length = f":{stemma.changes[row]:.6g}" if row is not None and stemma.changes is not None else ""
        return (newick_label(name) if survives else "") + (f"[&{','.join(facts)}]" if facts else "") + length

    root = min(set(range(len(stemma.names))) - set(stemma.edges[:, 1].tolist()), default=0)
    parts, seen = ["[&R] " if stemma.rooted else "[&U] "], {root}
    stack: list[str | tuple[int, int | None]] = [(root, None)]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            parts.append(item)
            continue
        children = [step for step in neighbours[item[0]] if step[0] not in seen]
        seen.update(child for child, _ in children)
        stack.append((")" if children else "") + ending(*item))
        for place in reversed(range(len(children))):
            stack += [children[place], "," if place else "("]
    if len(seen) != len(stemma.names) or len(stemma.edges) != len(seen) - 1:
        raise InputError("Newick holds one connected tree, which this stemma is not. Write it as dot.")
    return "".join(parts) + ";\n"


@dataclass
class _Node:
    parent: int | None
    label: str = ""
    length: str = ""
    num_children: int = 0
    facts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def _parse(text: str) -> list[_Node]:
    nodes = [_Node(None)]
    current, after_colon, ended = 0, False, False
    for match in _TOKEN.finditer(text):
        token, node = match[0], nodes[current]
        if token.startswith("[") and len(token) > 1:
            for key, value in _FACT.findall(token):
                node.facts[key if key in ("lost", "also") else "support"].append(unquote(value))
        elif ended:
            raise InputError("The file holds more than one tree. Keep the one to read.")
        elif token == "(" and not (node.label or node.num_children or after_colon):
            current = _add_child(nodes, current)
        elif token in ",)" and node.parent is not None:
            current, after_colon = _add_child(nodes, node.parent) if token == "," else node.parent, False
        elif token == ";" and node.parent is None:
            ended = True
        elif token == ":" and not after_colon:
            after_colon = True
        elif token in "(),:;[]'" or (node.length if after_colon else node.label):
            raise InputError(
                f"This is not valid Newick: unexpected {token} at character {match.start() + 1}."
            )
        elif after_colon:
            node.length = token
        else:
            node.label = token
    if current:
        raise InputError("This is not valid Newick: a bracket is never closed.")
    if len(nodes) == 1 and not ended:
        raise InputError("This is neither dot nor Newick.")
    return nodes


def _add_child(nodes: list[_Node], parent: int) -> int:
    nodes[parent].num_children += 1
    nodes.append(_Node(parent))
    return len(nodes) - 1


def _take_support_values(nodes: list[_Node]) -> None:
    """Where we put the sigla of inner nodes, other programs put support, or names such as Node7/95."""
    inner = [node for node in nodes if node.num_children and node.label]
    if not inner or not all(_SUPPORT.fullmatch(node.label) for node in inner) or _are_sigla(inner, nodes):
        return
    values = {}
    for place, node in enumerate(inner):
        fields = [part for part in node.label.split("/") if part]
        node.label = ""
        if fields and fields[0][0].isalpha():
            node.facts["lost"].append(fields.pop(0))
        if fields:
            values[place] = float(fields[-1])
    highest = max(values.values(), default=0)
    scale = next(scale for scale in (1, 100, 1000, highest) if highest <= scale)
    for place, value in values.items():
        inner[place].facts["support"].append(str(value / scale))


def _are_sigla(inner: list[_Node], nodes: list[_Node]) -> bool:
    """Whether whole numbers on inner nodes are manuscripts, such as 1739, and not counts of replicates."""
    if not all(node.label.isdigit() for node in inner) or len({node.label for node in inner}) < len(inner):
        return False
    leaves = {node.label for node in nodes if not node.num_children}
    if any(node.label in leaves for node in inner):
        return False
    if any(node.label[0] == "0" != node.label for node in inner):
        return True
    # A program gives every branch a length, and support to all but the one or two at the top.
    num_bare = sum(not node.label for node in nodes if node.num_children)
    is_drawn_by_hand = bool(nodes[0].label) or num_bare > 2 or not any(node.length for node in nodes)
    highest, among_numbers = max(int(node.label) for node in inner), any(map(str.isdigit, leaves))
    if highest > 100:
        return highest > 1000 or len(inner) == 1 or is_drawn_by_hand or among_numbers
    return is_drawn_by_hand and among_numbers


def newick_trees(text: str) -> list[str]:
    """The text of each tree in a file."""
    return [tree for tree in _TREE.findall(text) if re.sub(r"\[[^\]]*\]", "", tree).strip()] or [text]


def from_newick(text: str, sigla: Mapping[str, str] | None = None) -> Stemma:
    """Read one tree. Underscores are kept. With no [&R] or [&U], a nameless three-way top means unrooted.

    Args:
        sigla: For a tree from NEXUS, the siglum for which each token stands.
    """
    nodes = _parse(text)
    if sigla:
        leaves = {node.label for node in nodes if not node.num_children}
        for node in nodes:
            if node.label in sigla and not (node.num_children and node.label in leaves):
                node.label = "'" + sigla[node.label].replace("'", "''") + "'"
    _take_support_values(nodes)
    given = [
        node.label[1:-1].replace("''", "'") if node.label.startswith("'") else node.label for node in nodes
    ]
    names = [name or "".join(node.facts["lost"]) for name, node in zip(given, nodes, strict=True)]
    spare = lost_names(set(names))
    names = [name or next(spare) for name in names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The stemma has more than one node named {', '.join(repeated)}.")
    links, known = [], set(names)
    for name, node in zip(names, nodes, strict=True):
        if node.parent is not None:
            support = next(iter(node.facts["support"]), None)
            links.append(Link(names[node.parent], name, changes=node.length, support=support))
        links += [Link(source, name, second=True) for source in node.facts["also"] if source in known]
    mark = _ROOTING.match(text)
    rooted = mark[1].upper() == "R" if mark else bool(given[0]) or nodes[0].num_children != 3
    lost = {name for name, label in zip(names, given, strict=True) if not label}
    return stemma_from_links(names, lost, links, rooted=rooted)
