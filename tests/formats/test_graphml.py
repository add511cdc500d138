from zipfile import ZipFile

import pytest
from collation_samples import cells, read_written

from variorum import InputError, read_collation, read_stemma

# By node: its rank and text.
NODES = {"s": (0, "#START#"), "a": (1, "fiat"), "b": (2, "lux"), "c": (2, "nox"), "x": (2, "#LACUNA#")}
NODES |= {"d": (3, "et"), "f": (4, "erat"), "e": (5, "#END#")}
PATHS = {"K": "sabdfe", "L": "sacfe", "M": "saxfe"}
FLAGS = {"s": "is_start", "e": "is_end", "x": "is_lacuna"}
EXPECTED = [
    ["fiat", "fiat", "fiat", "fiat"],
    ["lux", "nox", "nox", None],
    ["et", "et", "", None],
    ["erat", "erat", "erat", "erat"],
]
KEYS = "text tokens rank is_start is_end is_lacuna witness extra neolabel type stemmata section_id"


def data(**values):
    return "".join(f'<data key="{key}">{value}</data>' for key, value in values.items())


def edge(source, target, **values):
    return f'<edge source="{source}" target="{target}">{data(**values)}</edge>'


def graphml(body):
    keys = "".join(f'<key id="{key}" attr.name="{key}"/>' for key in KEYS.split())
    keys += "".join(f'<key id="{x}" attr.name="{x}" attr.type="stringarray"/>' for x in ("witnesses", "a.c."))
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}<graph>{body}</graph></graphml>'


def nodes(prefix="", **values):
    return "".join(
        f'<node id="{prefix}{node}">{data(rank=rank, text=text, **values)}'
        f"{data(**{FLAGS[node]: 'true'}) if node in FLAGS else ''}</node>"
        for node, (rank, text) in NODES.items()
    )


def steps():
    return [(siglum, *path[n : n + 2]) for siglum, path in PATHS.items() for n in range(len(path) - 1)]


def section(prefix):
    text = nodes(prefix, section_id=prefix)
    text += "".join(
        edge(prefix + a, prefix + b, neolabel="SEQUENCE", witnesses=f"[{x}]") for x, a, b in steps()
    )
    return text + "".join(edge(prefix + a, prefix + b, **{"a.c.": "[K]"}) for a, b in ("ac", "cd"))


OLDER = nodes() + "".join(edge(a, b, witness=x) for x, a, b in steps())
OLDER += "".join(edge(a, b, witness="K", extra=" (a.c.)") for a, b in ("ac", "cd"))
OLDER += '</graph><graph><node id="b"/><node id="c"/>' + edge("b", "c", type="lexical")
NEWER = section("1") + edge("1b", "1c", neolabel="RELATED", type="lexical")


@pytest.mark.parametrize("body", [OLDER, NEWER], ids=["older", "newer"])
def test_stemmawebs_graph_with_a_layer_and_a_lacuna(tmp_path, body):
    collation = read_written(tmp_path, "tradition.xml", graphml(body))
    assert (collation.witnesses, cells(collation)) == (("K", "K (a.c.)", "L", "M"), EXPECTED)
    assert "Did not read 1 relation." in collation.notes


def test_the_sections_of_an_archive_follow_their_own_order(tmp_path):
    with ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("tradition.xml", graphml(edge("2", "1", neolabel="NEXT")))
        archive.writestr("section-1.xml", graphml(section("1")))
        archive.writestr("section-2.xml", graphml(section("2").replace("fiat", "sit")))
    assert cells(read_collation(tmp_path / "export.zip")) == [["sit"] * 4, *EXPECTED[1:], *EXPECTED]


def test_collatexs_graph_needs_no_ranks(tmp_path):
    body = "".join(f'<node id="{n}">{data(tokens=x)}</node>' for n, x in enumerate(["", "fiat", "lux", ""]))
    body += edge(0, 1, witnesses="K, L") + edge(1, 2, witnesses="K") + edge(2, 3, witnesses="K")
    collation = read_written(tmp_path, "cx.graphml", graphml(body + edge(1, 3, witnesses="L")))
    assert cells(collation) == [["fiat", "fiat"], ["lux", ""]]


def test_the_stemma_inside_is_read(tmp_path):
    (tmp_path / "t.xml").write_text(graphml(data(stemmata="digraph s { K -> L; K -> M }") + OLDER))
    assert read_stemma(tmp_path / "t.xml").named_edges == [("K", "L"), ("K", "M")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (nodes(), "not a collation"),
        (OLDER + edge("e", "s", witness="K"), "circle"),
        (OLDER + edge("a", "f", witness="K"), "K forks"),
    ],
    ids=range(3),
)
def test_a_bad_graph_is_refused_with_the_cause(tmp_path, body, cause):
    with pytest.raises(InputError, match=cause):
        read_written(tmp_path, "t.xml", graphml(body))
