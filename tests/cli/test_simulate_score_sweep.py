import pandas as pd
import pytest

from variorum.cli import main
from variorum.formats.collation_files import read_collation
from variorum.simulation.traditions import simulate_tradition


@pytest.fixture
def folder(tmp_path):
    options = "--witnesses 6 --words 200 --lost 0.3 --lacunae 0.2 --long-omissions 1 --seed 4"
    assert main(["simulate", "--out", str(tmp_path / "made"), *options.split()]) == 0
    return tmp_path / "made"


def test_simulate_writes_what_the_library_makes(folder):
    made = simulate_tradition(num_witnesses=6, num_words=200, lost=0.3, lacunae=0.2, long_omissions=1, seed=4)
    read = read_collation(folder / "collation.csv")
    assert [read.row(unit) for unit in range(200)] == [made.collation.row(unit) for unit in range(200)]
    assert (folder / "texts/A.txt").read_text().split() == [
        word for u in range(200) if (word := read.row(u)[0])
    ]


def test_simulate_copies_the_users_text(tmp_path):
    (tmp_path / "poem.txt").write_text("one two\nthree four", encoding="utf-16")
    options = ["--text", str(tmp_path / "poem.txt"), "--alpha", "0.5", "--changes.case", "1"]
    assert main(["simulate", "--out", str(tmp_path), *options]) == 0
    assert {path.read_text().lower() for path in tmp_path.glob("texts/*")} == {"one two three four\n"}


def test_score_says_which_witnesses_it_counted_as_lost(tmp_path, capsys):
    (tmp_path / "true.nwk").write_text("(((D)C)B)A;")
    (tmp_path / "guess.nwk").write_text("((C)B)A;")
    assert main(["score", str(tmp_path / "true.nwk"), str(tmp_path / "guess.nwk")]) == 0
    output = capsys.readouterr()
    assert output.out == "100.0\n"
    assert "counted as lost and not scored: D" in output.err
    assert main(["score", str(tmp_path / "guess.nwk"), str(tmp_path / "true.nwk")]) == 1


def test_sweep_writes_its_tables_and_resumes(folder, tmp_path, capsys):
    out = tmp_path / "sweep"
    options = "--method nj operator:add --text-missing 0 0.2 --repetitions 2 --jobs 1"
    command = ["sweep", str(folder), "--out", str(out), *options.split()]
    assert main(command) == 0
    first = (out / "results.csv").read_text()
    assert pd.read_csv(out / "results.csv").groupby("method")["score"].count().tolist() == [4, 0]
    assert "4 of 8 fits failed" in capsys.readouterr().err
    assert "(2 of 2 failed)" in (out / "summary.md").read_text()
    assert main(command) == 0
    assert (out / "results.csv").read_text() == first
