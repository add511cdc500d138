"""What a release saved opens whole. Later versions may add keys and columns, and change none."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from released import make

import variorum
from variorum.cli import main
from variorum.evaluation.store import open_store


def assert_holds(found, expected, place="contents"):
    if isinstance(expected, dict):
        assert set(expected) <= set(found), place
        for key, value in expected.items():
            assert_holds(found[key], value, f"{place}[{key!r}]")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        if found != expected:
            for index, pair in enumerate(zip(found, expected, strict=True)):
                assert_holds(*pair, f"{place}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-7, nan_ok=True), place
    else:
        assert found == expected, place


@pytest.mark.parametrize("path", make.STEMMA_FITS)
def test_a_stemma_fit_gives_the_same_tables_and_can_be_saved_and_shown(released, path):
    assert_holds(make.stemma_contents(path), released[path])
    fit = variorum.StemmaFit.load(path)
    assert all(siglum in variorum.stemma_report(fit) for siglum in fit.collation.witnesses)
    fit.save(path)
    assert_holds(make.stemma_contents(path), released[path])


@pytest.mark.parametrize("path", make.REASON_FITS)
def test_a_reason_fit_gives_the_same_tables_and_can_be_saved(released, path):
    assert_holds(make.reason_contents(path), released[path])
    variorum.ReasonFit.load(path).save(path)
    assert_holds(make.reason_contents(path), released[path])


@pytest.mark.parametrize("path", make.REASON_FITS)
def test_a_reason_fit_of_the_earlier_model_says_what_it_lacks(released, path):
    fit = variorum.ReasonFit.load(path)
    with pytest.raises(variorum.InputError, match="Fit the corpus again"):
        fit.apply(variorum.read_corpus("edition"))
    with pytest.raises(variorum.InputError, match="has no substitutions"):
        fit.columns("substitutions")


@pytest.mark.parametrize("folder", ["tradition", "stemma", "sweep"])
def test_a_result_folder_can_be_run_into_again(released, folder):
    Path(folder, "notes.txt").write_text("mine")
    before = json.loads(Path(folder, "run.json").read_text("utf-8"))["outputs"]
    quick = ["--method", "nj"] if folder == "stemma" else []
    assert main([*make.COMMANDS[folder].split(), *quick, "--out", folder]) == 0
    assert set(before) <= set(json.loads(Path(folder, "run.json").read_text("utf-8"))["outputs"])
    assert Path(folder, "notes.txt").read_text() == "mine"


def test_an_edited_file_in_a_result_folder_is_still_told_from_the_others(released, capsys):
    Path("reasons/reasons.csv").write_text("mine")
    assert main([*make.COMMANDS["reasons"].split(), "--out", "reasons"]) == 1
    refusal = capsys.readouterr().err
    assert "reasons.csv" in refusal
    assert "modifications.csv" not in refusal


def test_a_sweep_store_has_every_row(released):
    expected = pd.DataFrame(released["cells.sqlite"]).itertuples(index=False, name=None)
    with open_store("cells.sqlite") as store:
        assert {(*cell, *outcome) for cell, outcome in store.outcomes().items()} == set(expected)


def test_a_resumed_sweep_computes_the_cells_of_changed_code_again_and_loses_no_row(released):
    old, new = pd.DataFrame(released["cells.sqlite"]), make.sweep(store="cells.sqlite")
    same_input = (old["method"] == "chain") & (old["dataset"] == "fixed")
    # Otherwise the damage or the score has changed, and `resuming.PROTOCOL` must be raised.
    assert make.sweep()["score"][same_input].tolist() == old["score"][same_input].tolist()
    if sys.version_info[:2] == (3, 12):  # The bytecode that the store knows.
        assert (new["seconds"] == old["seconds"]).tolist() == same_input.tolist()
    pd.testing.assert_frame_equal(make.sweep(store="cells.sqlite"), new)
    with closing(sqlite3.connect("cells.sqlite")) as database:
        assert set(old["seconds"]) <= {
            seconds for (seconds,) in database.execute("SELECT seconds FROM cells")
        }
