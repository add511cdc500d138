import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from variorum import InputError, Stemma, read_stemma, write_stemma
from variorum.formats.stemmata.dot import from_dot, to_dot
from variorum.formats.stemmata.newick import from_newick, to_newick

AWKWARD = [
    "<script>",
    '"; x',
    "=1+1",
    "a -> b",
    "end\\",
    "A",
    "a",
    "a_b",
    "a b",
    "B'",
    "'",
    '\\"',
    "1739",
    "%1",
]
AWKWARD += ["node", "E (a.c.)", "[x]", "a:b", "<b>", "\\N", "𝔓46", "*", "0.5", "a,b]"]


def facts(stemma):
    second = {(stemma.names[source], stemma.names[copy]) for source, copy in stemma.contamination}
    return set(stemma.witnesses), set(stemma.lost), set(stemma.named_edges), second, stemma.rooted


@pytest.mark.parametrize("name", ["s.dot", "s.nwk"])
@settings(max_examples=25)
@given(names=st.permutations(AWKWARD), seed=st.integers(0, 999), rooted=st.booleans())
def test_a_stemma_reads_back_unchanged(tmp_path_factory, name, names, seed, rooted):
    rng = np.random.default_rng(seed)
    edges = [(names[rng.integers(child)], names[child]) for child in range(1, len(names))]
    second = [(source, names[-1]) for source in names[:2] if source != edges[-1][0]]
    changes, support = rng.integers(50, size=len(edges)) / 4, rng.integers(100, size=len(edges)) / 100
    lost = [name for name in names if rng.random() < 0.3]
    stemma = Stemma.from_edges(
        edges, lost=lost, contamination=second, rooted=rooted, changes=changes, support=support
    )
    path = tmp_path_factory.mktemp("stemma") / name
    write_stemma(stemma, path)
    back = read_stemma(path)
    assert facts(back) == facts(stemma)
    order = [back.named_edges.index(edge) for edge in edges]
    assert np.allclose(back.changes[order], changes)
    assert np.allclose(back.support[order], support)


def test_an_edge_without_support_is_written_without():
    written = to_newick(from_newick("((A:1,B:1)90:1,C:1,D:1);"))
    assert written.count("support=") == 1
    assert np.nansum(from_newick(written).support) == pytest.approx(0.9)


def test_a_long_chain_of_copies_needs_no_recursion():
    stemma = Stemma.from_edges((f"w{n}", f"w{n + 1}") for n in range(1999))
    assert facts(from_newick(to_newick(stemma))) == facts(from_dot(to_dot(stemma))) == facts(stemma)


def test_bootstrap_values_are_not_survivors():
    stemma = from_newick("(A_1:0.1,(B:1e-2,C:0.2)95:0.3,(D,E)80/100:0.1);")
    assert set(stemma.witnesses) == {"A_1", "B", "C", "D", "E"}
    assert not stemma.rooted
    assert sorted(stemma.support[~np.isnan(stemma.support)]) == [0.95, 1.0]


def test_numbered_survivors_may_be_inner_nodes():
    assert from_newick("((33,81)1739,424);").witnesses == ("1739", "33", "81", "424")


@pytest.mark.parametrize(
    ("text", "survivors", "support"),
    [
        ("((A,B)2344,C,D);", {"2344"}, []),
        ("((A,B)424,C,D);", {"424"}, []),
        ("((01,03)33,81);", {"33"}, []),
        ("((A:1,B:1)950:1,(C:1,D:1)700:1,E:1);", set(), [0.7, 0.95]),
        ("(A:1,(B:1,(C:1,D:1)Node3/60:1)Node2/80/90:1,E:1)Node1;", set(), [0.6, 0.9]),
        ("(A:1,(B:1,(C:1,D:1)/60:1)80/:1,E:1);", set(), [0.6, 0.8]),
    ],
)
def test_inner_labels_are_sigla_or_support(text, survivors, support):
    stemma = from_newick(text)
    assert set(stemma.witnesses) - {*"ABCDE", "01", "03", "81"} == survivors
    assert ([] if stemma.support is None else sorted(stemma.support[stemma.support > 0])) == support


NEXUS_TREES = """#NEXUS
begin taxa; dimensions ntax=3; taxlabels K 'L 1' 1739; end;
begin trees; translate 1 K, 2 'L 1', 3 1739;
  tree first [p = 0.5] = [&W 1] [&R] ((1[&h={1,2}]:1,2:1)[&posterior=0.9,note="a;b"]:1,3:2);
  %s
end;"""


def test_a_nexus_tree_goes_through_its_table(tmp_path):
    (tmp_path / "t.tre").write_text(NEXUS_TREES % "")
    stemma = read_stemma(tmp_path / "t.tre")
    assert (stemma.witnesses, stemma.rooted, stemma.support[0]) == (("K", "L 1", "1739"), True, 0.9)


def test_one_of_several_trees_is_picked_by_number(tmp_path):
    (tmp_path / "t.tre").write_text(NEXUS_TREES % "tree second = [&U] (3,2,1);")
    (tmp_path / "t.nwk").write_text("(A,B);\n('C;',D);\n")
    with pytest.raises(InputError, match="from 1 to 2, with `convert --tree`"):
        read_stemma(tmp_path / "t.tre")
    assert read_stemma(tmp_path / "t.tre", tree=2).witnesses == ("1739", "L 1", "K")
    assert read_stemma(tmp_path / "t.nwk", tree=2).witnesses == ("C;", "D")


def test_grey_nodes_are_lost_unless_all_are_grey():
    stemma = from_dot(
        'digraph { # O\'s line\n o [color=gray, label="O"]; x [color="grey", label=""]; o -> x -> A }'
    )
    assert (stemma.witnesses, stemma.lost) == (("A",), ("O", "x"))
    assert from_dot("digraph { node [color=grey]; A -> B }").lost == ()


def test_stemmaweb_leaves_out_quote_marks():
    stemma = from_dot("digraph s { 1 [class=hypothetical,label=*]\n 1->2b; 1 -> C' [support=0.5] }")
    assert stemma.named_edges == [("1", "2b"), ("1", "C'")]


@pytest.mark.parametrize("nodes", ["K; L;", "L; K;"])
@pytest.mark.parametrize("edges", ["L -> M; K -> M", "L -> {N M}; K -> M", '{"L"} -> M [x=K]; K -> M'])
def test_the_first_edge_to_a_copy_is_from_its_main_exemplar(nodes, edges):
    assert ("L", "M") in from_dot(f"digraph {{ {nodes} O -> K; O -> L; {edges} }}").named_edges


def test_a_second_parent_or_a_loop_is_contamination():
    for text in ("digraph { a -> b; a -> c; b -> d; c -> d }", "graph { a -- b -- d; a -- c -- d }"):
        stemma = from_dot(text)
        assert (len(stemma.edges), len(stemma.contamination)) == (3, 1)


def test_numbered_dot_nodes_are_named_by_their_labels():
    stemma = from_dot('graph { 1 [label="A"]; 2 [label="B"]; 3 [shape=point]; 3 -- 1; 3 -- 2 }')
    assert (stemma.witnesses, stemma.lost) == (("A", "B"), ("3",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("((A,B),C;", "unexpected ;"),
        ("((A,B),C", "never closed"),
        ("(A,B);(A,C);", "more than one tree"),
        ("(A,A);", "more than one node named A"),
        ("(A:x,B);", "not a number"),
        ("just words", "neither dot nor Newick"),
        ("digraph { a -> ", "not valid dot"),
        ("digraph { }", "no nodes"),
        ("digraph { a -> b -> a }", "circle"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "stemma.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_stemma(tmp_path / "stemma.txt")


def test_real_stemmata(data):
    besoin = read_stemma(data / "traditions/notre-besoin/true.dot")
    assert (len(besoin.witnesses), besoin.lost) == (13, ("omega",))
    assert [besoin.names[copy] for _, copy in besoin.contamination] == ["n5"]
    assert len(read_stemma(data / "traditions/parzival/true.dot").lost) == 5
    florilegium = read_stemma(data / "collations/florilegium.dot")
    assert (len(florilegium.witnesses), len(florilegium.lost)) == (13, 8)
