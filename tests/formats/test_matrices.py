import pytest
from collation_samples import cells, read_written

from variorum import InputError, read_collation, write_collation

EXPECTED = [["0", "1", "1"], [{"0", "1"}, "0", None], ["1", {"0", "1"}, ""], ["2", "2", "0"]]


def nexus(matrix, settings="", dimensions="ntax=3 nchar=4", before=""):
    return f"#NEXUS\n[a [nested] comment; it's here]\n{before}BEGIN DATA;\nDIMENSIONS {dimensions};\n" + (
        f'FORMAT SYMBOLS="0 1 2" {settings};\nMATRIX\n{matrix}\n;\nEND;\n'
    )


TAXA = "begin taxa; dimensions ntax=3; taxlabels A a 'E (a.c.)'; end;\n"
SAME_MATRIX = {
    "plain": nexus("A 0{0 1}12\na 10(0 1)2\n'E (a.c.)' 1?-0"),
    "spaced": nexus("A 0 {01} 1 2\na 1 0 (0,1) 2\n'E (a.c.)' 1 ? - 0"),
    "run on": nexus("A\n0{01}\n12\na 10\n(01)2\n'E (a.c.)' 1?[lost]-0"),
    "interleaved": nexus("A 0{01}\na 10\n'E (a.c.)' 1?\n\nA 12\na (01)2\n'E (a.c.)' -0", "INTERLEAVE"),
    "interleaved, unsaid": nexus("A 0{01}\na 10\n'E (a.c.)' 1?\n\nA 12\na (01)2\n'E (a.c.)' -0"),
    "other marks": nexus("A 0x12\na 10x.\n'E (a.c.)' 1N*0", 'MISSING=N GAP=* MATCHCHAR=. EQUATE="x={01}"'),
    "transposed": nexus("u1 011\nu2 {01}0?\nu3 1{01}-\nu4 220", "TRANSPOSE", "nchar=4", TAXA),
    "no labels": nexus("0{01}12\n10(01)2\n1?-0", "NOLABELS", "nchar=4", TAXA),
    "one line": nexus("A 0{0 1}12 a 10(0 1)2 'E (a.c.)' 1?-0"),
    "two blocks": nexus("A 0{01}\na 10\n'E (a.c.)' 1?", dimensions="ntax=3 nchar=2")
    + "begin characters; dimensions ntax=3 nchar=2; matrix\na (01)2\nA 12\n'E (a.c.)' -0\n;end;",
    "frequencies": nexus("A 0(0:0.5 1:0.5 2:0.0)12\na 10(01)(0:0 2:1.0)\n'E (a.c.)' 1?-0"),
    "strict phylip": " 3 4\nA         0{01}12\na         10{01}2\nE (a.c.)  1?-0\n",
    "interleaved phylip": "3 4\nA         0{01}\na         10\nE (a.c.)  1?\n\n12\n{01}2\n-0\n",
    "run-on phylip": "3 4\nA         0{01}\n12\na         10\n{01}2\nE (a.c.)  1?\n-0\n",
}


@pytest.mark.parametrize("content", SAME_MATRIX.values(), ids=SAME_MATRIX)
def test_one_matrix_in_many_layouts(tmp_path, content):
    collation = read_written(tmp_path, "matrix.txt", content)
    assert (collation.witnesses, cells(collation)) == (("A", "a", "E (a.c.)"), EXPECTED)
    assert collation.symbolic


def test_relaxed_phylip_has_long_names(tmp_path):
    collation = read_written(tmp_path, "m.phy", "2 3\nVaticanus_1209 010\nB 011\n")
    assert (collation.witnesses, collation.row(2)) == (("Vaticanus_1209", "B"), ["0", "1"])


def test_a_prime_is_not_a_quote_mark(tmp_path):
    collation = read_written(tmp_path, "m.nex", nexus("B' 0012\nC' 0012\nD_1 0011"))
    assert collation.witnesses == ("B'", "C'", "D_1")


@pytest.mark.parametrize("symbols", [[str(n) for n in range(83)], [chr(0x391 + 40 + n) for n in range(83)]])
def test_a_unit_with_83_readings(tmp_path, symbols):
    joint = " " if symbols[0] == "0" else ""
    matrix = "\n".join(f"w{n} {symbol}{joint}0" for n, symbol in enumerate(symbols))
    collation = read_written(tmp_path, "m.nex", nexus(matrix, dimensions="ntax=83 nchar=2"))
    assert [len(texts) for texts in collation.readings] == [83, 1]


def test_case_counts_where_the_file_lists_both_cases(tmp_path):
    text = '#NEXUS\nbegin data; dimensions ntax=2 nchar=2; format symbols="aAB"; matrix\nX aB\nY Ab\n;end;'
    assert cells(read_written(tmp_path, "m.nex", text)) == [["a", "A"], ["B", "B"]]


def test_state_labels_are_the_readings(tmp_path):
    labels = "; CHARSTATELABELS 1 'v. 1' / lux 'lumen est', 2 v2 / x x"
    collation = read_written(tmp_path, "m.nex", nexus("A 00\nB 11", labels, "ntax=2 nchar=2"))
    assert (collation.unit_labels, cells(collation)) == (("v. 1", "v2"), [["lux", "lumen est"], ["0", "1"]])


def test_state_labels_may_be_blank_or_mark_a_gap(tmp_path):
    labels = "; CHARSTATELABELS 1 _ / _ at lac., 2 v2 / x x om."
    collation = read_written(tmp_path, "m.nex", nexus("A 00\nB 11\nC 22", labels, "ntax=3 nchar=2"))
    assert (collation.unit_labels, cells(collation)) == (("1", "v2"), [["0", "at", None], ["0", "1", ""]])


@pytest.mark.parametrize("name", ["m.nex", "m.phy"])
def test_long_runs_of_gaps_are_judged_as_empty_cells(tmp_path, name):
    rows = f"A {'01' * 20}\nB {'0' * 20}-{'1' * 19}\nC {'-' * 15}{'1' * 25}"
    text = nexus(rows, dimensions="ntax=3 nchar=40") if name == "m.nex" else f"3 40\n{rows}\n"
    judged, told = read_written(tmp_path, name, text), read_written(tmp_path, name, text, empty="omission")
    assert (judged.row(3)[2], judged.row(20)[1], told.row(3)[2]) == (None, "", "")


def test_a_witness_that_one_matrix_lacks_has_a_lacuna(tmp_path):
    block = "begin characters; title {}; dimensions ntax=2 nchar=1; matrix {};end;"
    sets = "begin assumptions; wtset * w (characters = one) = 3: 1; end;"
    text = "#NEXUS\n" + block.format("one", "A 0 B 1") + block.format("two", "B 0 C 1") + sets
    collation = read_written(tmp_path, "m.nex", text)
    assert cells(collation) == [["0", "1", None], [None, "0", "1"]]
    assert (collation.unit_labels, collation.unit_weights) == (("one.1", "two.1"), (3, 1))


@pytest.mark.parametrize(
    ("commands", "kept", "weights"),
    [
        ("exset * x = 1 3-.;", ("2",), ()),
        ("exset * x (vector) = 0110;", ("1", "4"), ()),
        ("charset odd = 1-.\\2; exset * x = odd;", ("2", "4"), ()),
        ("wtset * w = 2: 1-2, 0: 3, 0.5: 4;", ("1", "2", "4"), (2, 2, 0.5)),
        ("wtset * w vector = 1 2 3 4; exset * untitled = ;", (), (1, 2, 3, 4)),
    ],
)
def test_exclusions_and_weights_in_force(tmp_path, commands, kept, weights):
    collation = read_written(tmp_path, "m.nex", SAME_MATRIX["plain"] + f"begin assumptions; {commands} end;")
    assert (collation.unit_labels, collation.unit_weights) == (kept, weights)


def test_commands_that_are_not_followed_are_counted(tmp_path):
    extra = "begin assumptions; exset x = 1; typeset * t = ord: 1; typeset u = ord: 2; end;"
    extra += "begin sets; charset part = other.phy: 1-9; end;"
    collation = read_written(tmp_path, "m.nex", SAME_MATRIX["plain"] + extra)
    assert cells(collation) == EXPECTED
    assert (
        "Did not follow the NEXUS commands EXSET without * (1), TYPESET (2), CHARSET (1)." in collation.notes
    )


def test_sets_are_types_and_are_written_with_the_weights(tmp_path):
    text = (
        SAME_MATRIX["plain"] + "begin sets; charset 'word order' = 2 4; charpartition p = a: 1-2, b: 3; end;"
    )
    collation = read_written(tmp_path, "m.nex", text, type_weights={"word order": 0.25})
    write_collation(collation, tmp_path / "copy.nex")
    for one in (collation, read_collation(tmp_path / "copy.nex")):
        assert one.unit_types == (("a",), ("word order", "a"), ("b",), ("word order",))
        assert one.unit_weights == (1, 0.25, 1, 0.25)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("#NEXUS\nbegin trees; tree t = (A,B); end;", "0 matrices"),
        (nexus("A 0012\nB 001\nC 0012"), "Row B of the matrix has 3 cells"),
        (nexus("A 0012\nB 0011"), "has 2 rows"),
        (nexus("A 0012\nA 0011\nB 0011"), "Repeated sigla: A"),
        (nexus("A 0012", dimensions="ntax=1"), "NCHAR"),
        (nexus("A 0", dimensions="ntax=3 nchar=900000"), "limit is 200,000"),
        ("3 4\nA 0012\nB 001\nC 0012\n", "promises 3 witnesses of 4 units"),
        (SAME_MATRIX["plain"] + "begin sets; exset * x = 2-9; end;", "character 9, which is not there"),
    ],
    ids=range(8),
)
def test_a_bad_matrix_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_written(tmp_path, "matrix.txt", content)
