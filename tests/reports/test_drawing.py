from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from variorum import InputError, Stemma
from variorum.drawing.sketch import UNROOTED_CAPTION, sketch
from variorum.drawing.svg import stemma_svg
from variorum.reports.drawing import draw_stemma

HOSTILE = ["<script>", '"; x', "=1+1", "a -> b", "<b>A</b>", "\\N", "&amp;", "$\\x$", "א", "E (a.c.)"]


def random_stemma(num_nodes, seed, **details):
    rng = np.random.default_rng(seed)
    names = [f"{'W' * rng.integers(5)}{node}" for node in range(num_nodes)]
    edges = [(names[rng.integers(node)], names[node]) for node in range(1, num_nodes)]
    return Stemma.from_edges(edges, lost=names[::5], support=rng.random(num_nodes - 1), **details)


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_sigla_stay_text():
    svg = stemma_svg(Stemma.from_edges([("α\x0b", name) for name in HOSTILE]))
    assert [text.text for text in elements(svg, "text")] == ["α ", *HOSTILE]


@pytest.mark.parametrize("rooted", [True, False])
def test_direction_support_and_contamination_are_shown(rooted):
    stemma = Stemma.from_edges(
        [("α", "A"), ("α", "B")],
        lost="α",
        contamination=[("A", "B")],
        support=np.array([0.999, 1]),
        rooted=rooted,
    )
    svg = stemma_svg(stemma)
    texts = {text.text: text.attrib for text in elements(svg, "text")}
    assert len(elements(svg, "polygon")) == 3 * rooted
    assert (UNROOTED_CAPTION in texts) != rooted
    assert {"99", "100"} < set(texts)
    assert texts["α"]["font-style"] == "italic" and texts["A"]["font-weight"] == "bold"
    assert ["stroke-dasharray" in line.attrib for line in elements(svg, "polyline")] == [False, False, True]


@pytest.mark.parametrize(("num_nodes", "seed"), [(8, 0), (25, 1), (40, 2), (170, 3)])
def test_no_label_hides_another(num_nodes, seed):
    for one, other in combinations(sketch(random_stemma(num_nodes, seed)).labels, 2):
        assert (np.abs(one.centre - other.centre) >= (one.extent + other.extent) / 2 - 1).any()


@pytest.mark.parametrize(("num_nodes", "seed"), [(12, 0), (40, 1), (170, 2), (170, 3)])
def test_a_dashed_line_touches_only_its_own_names_near_its_ends(num_nodes, seed):
    pairs = np.random.default_rng(seed).choice(num_nodes, (5, 2), replace=False)
    drawn = sketch(replace(random_stemma(num_nodes, seed), contamination=pairs))
    boxes = np.array([name.box for name in drawn.names])
    for ends, line in zip(pairs, drawn.contamination, strict=True):
        for node, points in zip(ends, (line.points[:2], line.points[:-3:-1]), strict=True):
            gaps = np.maximum(boxes[:, :1] - points, points - boxes[:, 1:]).max(axis=2)
            assert gaps[:, 0].argmin() == node and gaps[node, 0] < 5 and gaps.min() > 0


def test_copies_stand_below_their_exemplars():
    stemma = random_stemma(30, 0)
    heights = np.array([name.centre[1] for name in sketch(stemma).names])
    assert (heights[stemma.edges[:, 0]] < heights[stemma.edges[:, 1]]).all()


@pytest.mark.parametrize("rooted", [True, False])
@pytest.mark.parametrize(
    "edges",
    [
        [],
        ["AB", "CD"],
        ["AB", "AC", "BD", "CD"],
        ["AB", "BC", "CA"],
        [(str(n), str(n + 1)) for n in range(1500)],
    ],
)
def test_any_shape_is_drawn_whole(edges, rooted):
    stemma = Stemma.from_edges(edges, nodes="Z", rooted=rooted)
    svg = stemma_svg(stemma, caption=False)
    assert len({(text.get("x"), text.get("y")) for text in elements(svg, "text")}) == len(stemma.names)
    assert len(elements(svg, "polyline")) == len(edges) and "nan" not in svg


@pytest.mark.parametrize(("name", "start"), [("s.svg", b"<svg"), ("s.PDF", b"%PDF"), ("s.png", b"\x89PNG")])
def test_files_for_print(tmp_path, name, start):
    stemma = Stemma.from_edges([("α", name) for name in HOSTILE], contamination=[HOSTILE[:2]])
    draw_stemma(stemma, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(InputError, match="already exists"):
        draw_stemma(stemma, tmp_path / name)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        draw_stemma(random_stemma(3, 0), tmp_path / "stemma.docx")
