"""What holds for the folder of every command."""

import json
import os
import subprocess
import sys

import pytest

from variorum.cli import main
from variorum.simulation.demo_edition import write_demo_edition


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def complaint_with_room(room, *command):
    program = (
        "import resource, runpy, sys; sys.dont_write_bytecode = True;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); runpy.run_module('variorum')"
    )
    process = subprocess.run([sys.executable, "-c", program, *command], capture_output=True, text=True)
    assert process.returncode == 1
    (message,) = process.stderr.splitlines()
    return message


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_gives_a_clear_error_and_keeps_the_earlier_results(tmp_path):
    assert main(["simulate", "--out", str(tmp_path / "made"), "--witnesses", "5", "--words", "100"]) == 0
    command = ["stemma", str(tmp_path / "made" / "collation.csv"), "--method", "nj", "--out", str(tmp_path)]
    assert main(command) == 0
    before = files_in(tmp_path)
    room = (tmp_path / "posterior.nc").stat().st_size // 2
    assert f"no room to write to {tmp_path} (" in complaint_with_room(room, *command)
    assert files_in(tmp_path) == before


def test_no_result_names_a_folder_above_the_input(tmp_path):
    home, out = tmp_path / "private-one" / "private-two", tmp_path / "private-out"
    (letters := home / "letters" / "1810").mkdir(parents=True)
    (others := tmp_path / "others").mkdir()
    write_demo_edition(letters, num_letters=5)
    (namesake,) = write_demo_edition(others, num_letters=1)
    (letters / "broken.xml").write_text("<TEI>")
    (letters / "gone.xml").symlink_to(home / "nowhere")
    (home / "original.txt").write_text("one two three four five six " * 10)
    commands = {
        "made": ["simulate", "--text", home / "original.txt", "--witnesses", "5", "--alpha", "0.1"],
        "stemma": ["stemma", out / "made" / "texts", "--method", "nj"],
        "sweep": ["sweep", out / "made", "--method", "nj", "--repetitions", "1"],
        "reasons": ["reasons", home / "letters", namesake, "--reason", "sickness=fever"],
    }
    for name, command in commands.items():
        assert main([*map(str, command), "--out", str(out / name)]) == 0
    telling = (b"private-", os.fsencode(tmp_path.name))
    assert [path for path, data in files_in(out).items() if any(word in data for word in telling)] == []
    records = {name: json.loads((out / name / "run.json").read_bytes()) for name in commands}
    assert records["made"]["settings"]["text"] == "original.txt"
    assert set(records["reasons"]["skipped"]) == {"broken.xml", "gone.xml"}
    assert [record["inputs"][0]["path"] for record in records.values()] == [
        *("original.txt", "texts/A.txt", "made/collation.csv", "letters/1810/broken.xml")
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("num_units", [3, 3000], ids=["in the archive", "in the sheet"])
def test_a_full_disk_under_a_workbook_gives_one_clear_line(tmp_path, num_units):
    table = tmp_path / "table.csv"
    table.write_text("#UNIT#,A,B,C\n" + "".join(f"{unit},lux,lux,lumen\n" for unit in range(num_units)))
    assert "no room to write" in complaint_with_room(3000, "convert", table, tmp_path / "table.xlsx")
    assert list(tmp_path.iterdir()) == [table]
