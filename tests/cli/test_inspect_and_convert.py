import json

import pytest
from collation_samples import ROWS, SIGLA, cells, delimited

from variorum import read_collation, read_stemma
from variorum.cli import main


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text(delimited([SIGLA, *ROWS]))
    return str(tmp_path / "table.csv")


def test_inspect_applies_the_reading_options(table, capsys):
    assert (
        main(["inspect", table, "--json", "--exclude", "C", "--section", "2..4", "--date", "A=900-950"]) == 0
    )
    facts = json.loads(capsys.readouterr().out)
    assert (facts["witnesses"], facts["units"], facts["variant_units"]) == (["A", "B"], 3, 1)
    assert (facts["omissions"], facts["dates"]) == ({"A": 0, "B": 1}, {"A": [900, 950]})


def test_inspect_renames_and_keeps_witnesses_and_types(tmp_path, capsys):
    types = ["type", "", "lexical", "gap", "lexical", "", "style"]
    (tmp_path / "t.csv").write_text(
        delimited([*row, x] for row, x in zip([SIGLA, *ROWS], types, strict=True))
    )
    options = ["--rename", "A=V", "--only", "C,V", "--types", "lexical,gap", "--type-weight", "gap=0"]
    assert main(["inspect", str(tmp_path / "t.csv"), "--json", *options]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["witnesses"], facts["unit_types"]) == (["V", "C"], {"lexical": 2})


def test_inspect_says_how_gaps_were_taken(table, capsys):
    main(["inspect", table, "--empty", "lacuna"])
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("3 witnesses, 6 units", "83.3%", "taken as lacunae"))


def test_inspect_knows_an_edition(tmp_path, capsys):
    (tmp_path / "letter.xml").write_text("<TEI><text><body><p>a <del>long</del> day</p></body></text></TEI>")
    for path in (tmp_path, tmp_path / "letter.xml"):
        main(["inspect", str(path), "--json"])
        facts = json.loads(capsys.readouterr().out)
        assert (facts["documents"], facts["tokens"], facts["modifications"]) == (1, 3, 1)


def test_convert_never_replaces_a_file_unasked(table, tmp_path, capsys):
    target = tmp_path / "out.nex"
    target.write_text("mine")
    assert main(["convert", table, str(target)]) == 1
    assert main(["convert", table, table, "--force"]) == 1
    assert (target.read_text(), "already exists" in capsys.readouterr().err) == ("mine", True)
    assert main(["convert", table, str(target), "--force"]) == 0
    assert cells(read_collation(target)) == ROWS


def test_convert_takes_a_stemma(tmp_path):
    (tmp_path / "s.nwk").write_text("(B,C)A;")
    assert main(["convert", str(tmp_path / "s.nwk"), str(tmp_path / "s.dot")]) == 0
    assert read_stemma(tmp_path / "s.dot").named_edges == [("A", "B"), ("A", "C")]


def test_an_edition_takes_an_encoding(tmp_path, capsys):
    editions = [tmp_path / "1.txt", tmp_path / "2.txt"]
    for edition, season in zip(editions, ("été", "hiver"), strict=True):
        edition.write_text(f"Il était déjà là cet {season}.", "mac-roman")
    assert main(["inspect", *map(str, editions), "--encoding", "mac-roman"]) == 0
    assert "tokens: 7, modifications: 1" in capsys.readouterr().out
    assert main(["reasons", *map(str, editions), "--encoding", "utf-8", "--out", str(tmp_path / "out")]) == 1
    assert "1.txt is not valid utf-8" in capsys.readouterr().err
