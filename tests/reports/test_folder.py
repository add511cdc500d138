import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from variorum import InputError
from variorum.reports.folder import result_folder
from variorum.reports.provenance import write_run

NAMES = ["stemma.dot", "posterior.nc", "texts/*.txt"]


def run(out, files, names=NAMES, **options):
    with result_folder(out, names, **options) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rerun_replaces_its_own_files_and_drops_stale_ones(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, {"stemma.dot": "one", "posterior.nc": "one", "texts/A.txt": "one"})
    run(tmp_path, {"stemma.dot": "two", "texts/B.txt": "two"})
    assert contents(tmp_path) == {"notes.txt": "mine", "stemma.dot": "two", "texts/B.txt": "two"}


def test_another_commands_files_stay_and_can_be_replaced_later(tmp_path):
    run(tmp_path, {"collation.csv": "one"}, names=["collation.csv"])
    run(tmp_path, {"stemma.dot": "one"})
    run(tmp_path, {"collation.csv": "two"}, names=["collation.csv"])
    assert contents(tmp_path) == {"collation.csv": "two", "stemma.dot": "one"}


@pytest.mark.parametrize("name", ["stemma.dot", "run.json"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_or_edited_file_is_refused_before_the_work(tmp_path, name, after_a_run):
    if after_a_run:
        run(tmp_path, {"stemma.dot": "one"})
    path = tmp_path / name
    text = path.read_text().replace("{", '{"note": 1,', 1) + " " if after_a_run else "mine"
    path.write_text(text)
    with pytest.raises(InputError, match=name), result_folder(tmp_path, NAMES):
        pytest.fail("the work began")
    assert path.read_text() == text


def test_an_input_is_never_replaced(tmp_path):
    run(tmp_path, {"stemma.dot": "one"})
    with pytest.raises(InputError, match="the input"):
        run(tmp_path, {"stemma.dot": "two"}, inputs=[tmp_path / "stemma.dot"])


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failed_run_leaves_everything_as_it_was(tmp_path, failure):
    run(tmp_path, {"stemma.dot": "one"})
    for out in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(failure), result_folder(out, NAMES) as staging:
            (staging / "stemma.dot").write_text("half")
            raise failure
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "stemma.dot"]
    assert contents(tmp_path) == {"stemma.dot": "one"}


def test_ctrl_c_while_files_move_cannot_mix_two_runs(tmp_path, monkeypatch):
    run(tmp_path, {"stemma.dot": "one", "posterior.nc": "one"})
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda *paths: (replace(*paths), os.kill(os.getpid(), signal.SIGINT))
    )
    run(tmp_path, {"stemma.dot": "two", "posterior.nc": "two"})
    assert contents(tmp_path) == {"stemma.dot": "two", "posterior.nc": "two"}


def test_a_file_saved_during_the_run_survives_and_so_do_the_results(tmp_path):
    with pytest.raises(InputError, match="results are in"), result_folder(tmp_path, NAMES) as staging:
        (staging / "stemma.dot").write_text("result")
        (tmp_path / "stemma.dot").write_text("mine")
    assert (tmp_path / "stemma.dot").read_text() == "mine"
    assert [path.read_text() for path in tmp_path.glob("variorum-*/stemma.dot")] == ["result"]


@pytest.mark.parametrize("out", ["file", "file/results"])
def test_an_unwritable_place_is_refused_before_the_work(tmp_path, out):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="file"), result_folder(tmp_path / out, NAMES):
        pytest.fail("the work began")


def test_run_json_records_versions_settings_and_hashes(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "A.txt").write_text("input")
    with result_folder(tmp_path / "out", NAMES) as staging:
        (staging / "stemma.dot").write_text("output")
        settings = {"alpha": np.float32(0.5), "root": Path("A")}
        write_run(staging, "stemma", settings=settings, seed=3, inputs=[tmp_path / "texts"], r_hat=np.nan)
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (record["format_version"], record["seed"], record["r_hat"]) == (1, 3, None)
    assert record["settings"] == {"alpha": 0.5, "root": "A"}
    assert record["versions"]["numpy"] == np.__version__
    assert record["inputs"] == [{"path": "texts/A.txt", "sha256": hashlib.sha256(b"input").hexdigest()}]
    assert record["outputs"] == {"stemma.dot": hashlib.sha256(b"output").hexdigest()}


KILLED_RUN = """
import os, pathlib, sys
from variorum.reports.folder import result_folder

moves, replace = iter(range(int(sys.argv[2]), -1, -1)), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: replace(*paths) if next(moves) else os._exit(9)
with result_folder(sys.argv[1], ["stemma.dot", "posterior.nc", "texts/*.txt"]) as staging:
    for name in ("stemma.dot", "posterior.nc"):
        (staging / name).write_text("killed")
"""


@pytest.mark.parametrize("num_moves", range(4))
def test_a_rerun_clears_what_a_killed_run_left(tmp_path, num_moves):
    run(tmp_path, {"stemma.dot": "one", "posterior.nc": "one", "texts/A.txt": "one"})
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path, str(num_moves)]).returncode == 9
    assert list(tmp_path.glob(".variorum-*"))
    run(tmp_path, {"stemma.dot": "two"})
    assert contents(tmp_path) == {"stemma.dot": "two"}
    assert not list(tmp_path.glob(".*"))


def test_a_rerun_leaves_a_live_runs_drafts_and_a_users_hidden_folder(tmp_path):
    (mine := tmp_path / ".variorum-settings").mkdir()
    (mine / "lock").write_text("mine")
    with result_folder(tmp_path, ["collation.csv"]) as staging:
        (staging / "collation.csv").write_text("slow")
        run(tmp_path, {"stemma.dot": "quick"})
    expected = {".variorum-settings/lock": "mine", "collation.csv": "slow", "stemma.dot": "quick"}
    assert contents(tmp_path) == expected
