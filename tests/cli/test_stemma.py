import csv
import json
import os
import signal
import subprocess
import sys
from itertools import islice
from subprocess import PIPE
from xml.etree import ElementTree

import pytest
from collation_samples import ROWS, SIGLA, delimited

import variorum
from variorum.cli import COMMANDS, main
from variorum.formats.tables.spreadsheet import unprotect
from variorum.reports import stemma_results
from variorum.texts.stemma import lost_names

every_method = pytest.mark.parametrize("method", ["posterior", "semstem", "chow-liu", "nj"])

TABLE = delimited([SIGLA, *ROWS])
LOST = "#LACUNA#"
REFUSED = {
    "an empty file": ("", "is empty"),
    "sigla alone": ("A,B,C\n", "no readings"),
    "one witness": ("A\nfiat\nlux\n", "only one witness, A"),
    "one witness with text": (f"A,B\nfiat,{LOST}\nlux,{LOST}\n", "two witnesses with text"),
    "repeated sigla": (delimited([["A", "B", "A"], *ROWS]), "Repeated sigla: A"),
    "no variation": ("A,B,C\nfiat,fiat,fiat\nlux,lux,lux\n", "no variation"),
    "no shared passage": (f"A,B\nfiat,{LOST}\nlux,{LOST}\n{LOST},et\n{LOST},facta\n", "share no passage"),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command on a table, into the folder `out` of a new working directory."""
    monkeypatch.chdir(tmp_path)

    def run(table, *options, method="nj", out="out"):
        (tmp_path / "table.csv").write_text(table, encoding="utf-8")
        return main(["stemma", "table.csv", "--out", out, "--method", method, *options])

    return run


def edge_rows():
    with open("out/edges.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@every_method
@pytest.mark.parametrize(("table", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_table_without_a_stemma_is_refused_with_the_cause(run, capsys, method, table, cause):
    assert run(table, method=method) == 1
    assert cause in capsys.readouterr().err
    assert os.listdir() == ["table.csv"]


@every_method
def test_two_witnesses_are_joined_and_one_without_text_is_named(run, capsys, method):
    table = delimited([["A", "blank", "C"], *([a, "", c] for a, _, c in ROWS)])
    assert run(table, "--effort", "0.05", method=method) == 0
    assert "having no text: blank" in capsys.readouterr().out
    assert [{row["parent"], row["child"]} for row in edge_rows()] == [{"A", "C"}]


def test_fragments_that_share_no_passage_are_related_through_a_whole_witness(run):
    rows = [[a, LOST, c] if unit < 3 else [a, b, LOST] for unit, (a, b, c) in enumerate(ROWS)]
    assert run(delimited([SIGLA, *rows])) == 0
    assert sorted(variorum.read_stemma("out/stemma.dot").witnesses) == SIGLA


def test_the_result_files_tell_one_story(run, tmp_path):
    assert run(TABLE, "--root", "C", "--seed", "4", "--for-print") == 0
    assert set(os.listdir("out")) == {*stemma_results.STEMMA_FILES, "run.json"} - {"stemmata.trees"}
    edges = {(row["parent"], row["child"]) for row in edge_rows()}
    assert {parent for parent, _ in edges} - {child for _, child in edges} == {"C"}
    for stemma in (
        variorum.read_stemma("out/stemma.dot"),
        variorum.read_stemma("out/stemma.nwk"),
        variorum.StemmaFit.load("out/posterior.nc").stemma,
    ):
        assert set(stemma.named_edges) == edges
    record = json.loads((tmp_path / "out" / "run.json").read_bytes())
    assert (record["seed"], record["settings"]["method"], record["rooted"]) == (4, "nj", True)


@pytest.mark.parametrize(("root", "option"), [("A", ["--lemmas"]), ("D", ["--earlier", "mine.csv"])])
def test_the_editors_judgements_root_the_stemma(run, tmp_path, root, option):
    # A chain from A to D, which the readings alone cannot turn either way.
    rows = [[["heron", "marsh"][place > unit % 3] for place in range(4)] for unit in range(24)]
    rows += [["reed"] * 4] * 200
    lemmas = [row["ABCD".index(root)] for row in rows]
    (tmp_path / "mine.csv").write_text(
        delimited([["unit", "reading"], *([str(n), x] for n, x in enumerate(lemmas, 1))])
    )
    table = delimited([["lemma", *"ABCD"], *([lemma, *row] for lemma, row in zip(lemmas, rows, strict=True))])
    assert run(table, *option, method="chow-liu") == 0
    assert {row["parent"] for row in edge_rows()} - {row["child"] for row in edge_rows()} == {root}
    assert variorum.read_collation("out/edition.xml").lemmas == tuple(lemmas[:24])
    assert (tmp_path / "out" / "errors.csv").read_text("utf-8").count("separative") == 24

    assert run(table, method="chow-liu") == 0
    assert not {"edition.xml", "errors.csv"} & set(os.listdir("out"))


def test_lost_manuscripts_are_not_named_like_anything_in_the_edition(run):
    sigla = ["α", "β", "A", "B", "o"]
    rows = [[["heron", "marsh"][place > unit % 4] for place in range(5)] for unit in range(8)]
    assert run(delimited([sigla, *rows]), "--exclude", "β", "--bifurcating") == 0
    assert set(variorum.read_stemma("out/stemma.dot").lost) <= set("γδε")
    assert not {"α2", "ο", "ο2"} & set(islice(lost_names(sigla), 50))


def test_hostile_sigla_and_readings_stay_text_in_every_file(run, tmp_path):
    hostile = ["<script>alert(1)</script>", '"; x', "=1+1", "a -> b", "(A,B):1;[&x]\\", "α"]
    rows = [[hostile[(unit + (place > unit)) % 6] for place in range(6)] for unit in range(5)]
    variorum.write_collation(variorum.Collation.from_rows(hostile, rows), "hostile.csv")
    assert run((tmp_path / "hostile.csv").read_text("utf-8"), "--for-print") == 0

    for name in ("stemma.dot", "stemma.nwk"):
        assert sorted(variorum.read_stemma(f"out/{name}").witnesses) == sorted(hostile)
    cells = {row[end] for row in edge_rows() for end in ("parent", "child")}
    assert "=1+1" not in cells
    assert set(map(unprotect, cells)) >= set(hostile)
    assert {text.text for text in ElementTree.parse("out/stemma.svg").findall(".//{*}text")} >= set(hostile)
    assert "<script>alert" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    saved = variorum.StemmaFit.load("out/posterior.nc").collation
    assert (list(saved.witnesses), list(map(saved.row, range(5)))) == (hostile, rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--root", "Z"], "Z is not a witness"),
        (["--require", "A-B"], "Cannot read the edge"),
        (["--require", "A>B", "--require", "B>A"], "cycle"),
        (["--earlier", "absent.csv"], "no file absent.csv"),
        (["--lemmas"], "no lemmas"),
        (["--alpha", "2"], "alpha"),
        (["--weight", "spelling"], "Cannot read the weight"),
        (["--weight", "ink=2"], "ink"),
        (["--exclude", "A,B"], "only one witness"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(run, capsys, options, cause):
    assert run(TABLE, *options) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("out", "cause"), [("table.csv/out", "Cannot write"), (".", "stemma.dot")])
def test_an_unusable_folder_is_refused_before_the_input_is_read(run, tmp_path, capsys, out, cause):
    (tmp_path / "stemma.dot").write_text("mine")
    assert run("", out=out) == 1
    assert cause in capsys.readouterr().err
    assert contents(tmp_path) == {"stemma.dot": b"mine", "table.csv": b""}


def test_a_full_disk_leaves_the_earlier_results_whole(run, tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise OSError("No space left on device")

    assert run(TABLE) == 0
    (tmp_path / "out" / "notes.txt").write_text("mine")
    before = contents(tmp_path / "out")
    monkeypatch.setattr(stemma_results, "write_csv", fail)
    assert run(TABLE, "--root", "C") == 1
    assert "No space left" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before


# A shell's background jobs, such as a test run, inherit an order to ignore Ctrl-C.
AT_A_TERMINAL = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
STUCK_IN_A_THREAD = """
import concurrent.futures, threading
from variorum.cli.reading import ReadingOptions

def read(*_):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(threading.Event().wait)
        print("stuck")

ReadingOptions.read = read
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("setup", ["", STUCK_IN_A_THREAD], ids=["working", "stuck in a thread"])
def test_ctrl_c_ends_the_run_cleanly(tmp_path, setup):
    (tmp_path / "table.csv").write_text(TABLE)
    script = AT_A_TERMINAL + setup + "import variorum.__main__"
    command = [sys.executable, "-u", "-c", script, "stemma", "table.csv", "--out", "out"]
    process = subprocess.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True)
    try:
        process.stdout.readline()
        assert (tmp_path / "out").exists()
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert (process.returncode, errors) == (130, "variorum: interrupted\n")
    assert os.listdir(tmp_path) == ["table.csv"]


def test_help_and_reading_do_not_import_jax(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    calls = [["--help"], *([name, "--help"] for name in COMMANDS), ["inspect", "table.csv"]]
    script = (
        f"import sys, variorum.cli\nfor call in {calls}: variorum.cli.main(call)\nprint('jax' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, encoding="utf-8")
    assert printed.count("Usage: variorum") == len(COMMANDS) + 1
    assert printed.endswith("\nFalse\n")
