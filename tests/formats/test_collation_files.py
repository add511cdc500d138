import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from collation_samples import ROWS, SIGLA, cells
from hypothesis import given, settings
from hypothesis import strategies as st

from variorum import Collation, InputError, read_collation, write_collation

WORDS = [
    "",
    "lux",
    "Lux,",
    "=1+1",
    "'=1",
    "-",
    "?",
    "om.",
    "lac.",
    "'om.",
    '"',
    '"a"',
    "a;b",
    "NA",
    "1",
    "007",
]
WORDS += ["λόγος", "{a | b}", "[x]", "#LACUNA#", "@", "'", "a b", "=", "A"]
NAMES = [
    "A",
    "a",
    "1739",
    "01",
    "E (a.c.)",
    "=1+1",
    "α",
    "B'",
    '"',
    "N",
    "B²",
    "Vaticanus graecus",
    "x,y",
]
CELLS = st.none() | st.sampled_from(WORDS) | st.tuples(*[st.sampled_from(WORDS[:9])] * 2)


@st.composite
def collations(draw):
    sigla = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    rows = draw(st.lists(st.lists(CELLS, min_size=len(sigla), max_size=len(sigla)), max_size=5))
    return Collation.from_rows(sigla, [*rows, ["finis"] * len(sigla)])


@pytest.mark.parametrize("name", ["c.csv", "c.tsv", "c.xlsx", "c.nex"])
@settings(max_examples=100)
@given(collation=collations())
def test_what_is_written_reads_back(tmp_path_factory, name, collation):
    path = tmp_path_factory.getbasetemp() / name
    write_collation(collation, path)
    back = read_collation(path)
    assert (back.witnesses, cells(back)) == (collation.witnesses, cells(collation))


@pytest.mark.parametrize("name", ["c.csv", "c.nex"])
def test_a_long_omission_stays_an_omission(tmp_path, name):
    rows = [[f"w{n}", f"w{n}", ""] for n in range(50)]
    write_collation(Collation.from_rows(SIGLA, ROWS + rows), tmp_path / name)
    assert cells(read_collation(tmp_path / name)) == ROWS + rows


def test_no_cell_is_a_formula(tmp_path):
    collation = Collation.from_rows(["=A", "B"], [["=1+1", "@x"], ["+1", "-1"]])
    write_collation(collation, tmp_path / "c.csv")
    write_collation(collation, tmp_path / "c.xlsx")
    written = (tmp_path / "c.csv").read_text().replace("\n", ",").split(",")
    assert not any(cell.startswith(tuple("=+-@")) for cell in written)
    sheet = openpyxl.load_workbook(tmp_path / "c.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


@pytest.fixture
def awkward():
    """Twelve readings in one unit, an ambiguous cell, a witness with no text, and odd sigla."""
    rng = np.random.default_rng(0)
    rows = [[*rng.choice(["lux", "nox", ""], 12).tolist(), None] for _ in range(20)]
    rows += [[*(f"w{n}" for n in range(12)), None], [("lux", "nox"), None, *["lux", "nox"] * 5, None]]
    return Collation.from_rows(NAMES, rows, dates={"A": (900, 999)}, shared_text=("in", *[""] * 22))


def test_nexus_keeps_all_that_its_matrix_cannot(tmp_path, awkward):
    write_collation(awkward, tmp_path / "c.nex")
    back = read_collation(tmp_path / "c.nex")
    assert (back.witnesses, cells(back)) == (awkward.witnesses, cells(awkward))
    assert (back.dates, back.shared_text, back.symbolic) == (awkward.dates, awkward.shared_text, False)


def test_phylip_keeps_who_agrees_and_says_what_it_drops(tmp_path, awkward):
    notes = " ".join(write_collation(awkward, tmp_path / "c.phy"))
    assert all(part in notes for part in ("α as alpha", "x,y out of the matrix", "(4 cells)", "ambiguous"))
    write_collation(awkward, tmp_path / "c.phy", max_states=32)
    assert (read_collation(tmp_path / "c.phy").states == awkward.states[:12])[:, :21].all()


@pytest.mark.parametrize(
    ("name", "command", "keys", "success"),
    [
        ("c.nex", "iqtree2 -s c.nex -st MORPH -m MK -nt 1 -n 0", "", "Total CPU time"),
        ("c.phy", "iqtree2 -s c.phy -st MORPH -m MK -nt 1 -n 0", "", "Total CPU time"),
        ("c.nex", "mb", "execute c.nex\nmcmc ngen=10 nruns=1 nchains=1\nno\nquit\n", "Analysis completed"),
        ("c.phy", "phylip pars", "c.phy\nV\n1\nY\n", "Done."),
    ],
)
def test_other_programs_accept_the_matrices(tmp_path, awkward, name, command, keys, success):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    write_collation(awkward, tmp_path / name)
    run = subprocess.run(
        command.split(), input=keys, cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert success in run.stdout


def test_a_folder_of_transcriptions(tmp_path):
    for name, text in {
        "w10.txt": "fiat lux",
        "w2.TXT": "fiat lumen",
        "README.txt": "x",
        "scan.png": "x",
    }.items():
        (tmp_path / name).write_text(text)
    collation = read_collation(tmp_path)
    assert (collation.witnesses, collation.row(1)) == (("w2", "w10"), ["lumen", "lux"])
    assert any("README.txt, scan.png" in note for note in collation.notes)


def test_a_hand_that_only_the_file_declares_inherits_under_a_new_siglum(tmp_path):
    sigla = '<witness xml:id="K"><handNote xml:id="late"/></witness><witness xml:id="L"/>'
    entries = '<app><rdg wit="#K">lux</rdg><rdg wit="#L #late">nox</rdg></app>'
    entries += '<app><rdg wit="#K">est</rdg><rdg wit="#L">erat</rdg></app>'
    text = f"<TEI><teiHeader><listWit>{sigla}</listWit></teiHeader><text><body>{entries}</body></text></TEI>"
    (tmp_path / "a.xml").write_text(text)
    collation = read_collation(
        tmp_path / "a.xml", correctors="inherit", rename={"K": "V"}, only=["late", "L"]
    )
    assert dict(zip(collation.witnesses, collation.row(1), strict=True)) == {"late": "est", "L": "erat"}


def test_mistakes_in_the_call_are_named(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_collation(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no transcriptions"):
        read_collation(tmp_path)
    with pytest.raises(InputError, match="auto, lacuna, omission"):
        read_collation(tmp_path, empty="missing")
    with pytest.raises(InputError, match="End the name with"):
        write_collation(Collation.from_rows(SIGLA, ROWS), tmp_path / "c.doc")


@pytest.mark.parametrize(
    ("name", "num_witnesses", "num_units"),
    [
        ("traditions/notre-besoin/collation.csv", 13, 1034),
        ("traditions/notre-besoin/collation.nex", 13, 1035),
        ("traditions/parzival/collation.csv", 16, 855),
        ("traditions/heinrichi/collation.csv", 37, 1207),
        ("traditions/heinrichi/collation.nex", 37, 1208),
        ("collations/florilegium.csv", 17, 280),
        ("collations/florilegium_tei_ps.xml", 13, 44),
        ("collations/florilegium_tei_cte.xml", 13, 74),
        ("collations/ubs_ephesians.xml", 73, 38),
        ("collations/3_john_collation.xml", 137, 116),
        ("collations/calpurnius_editio.xml", 33, 1850),
        ("collations/Matthew-401.json", 15, 153),
        ("collations/cx16.json", 3, 18),
        ("collations/bhl_2761.xlsx", 28, 298),
        ("collations/john.csv", 28, 67),
        ("collations/frankenstein_C10_collatex.xml", 5, 750),
    ],
)
def test_real_collations_are_read_and_written(data, tmp_path, name, num_witnesses, num_units):
    collation = read_collation(data / name)
    assert collation.states.shape == (num_witnesses, num_units)
    for copy in (tmp_path / "c.csv", tmp_path / "c.nex"):
        write_collation(collation, copy)
        back = read_collation(copy)
        assert (back.witnesses, cells(back)) == (collation.witnesses, cells(collation))
