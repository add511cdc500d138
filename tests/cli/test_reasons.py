import csv
import json

import pytest

from variorum.cli import main
from variorum.simulation.demo_edition import write_demo_edition


@pytest.fixture
def edition(tmp_path):
    write_demo_edition(tmp_path / "letters")
    return tmp_path / "letters"


def rows(out):
    with open(out / "modifications.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_keywords_and_labels_give_reasons_and_a_malformed_file_is_named(edition, tmp_path, capsys):
    (edition / "torn.xml").write_text("<TEI><p>")
    (edition / "z.xml").write_text("<TEI><text><p>We saw the <del>red pony</del></p></text></TEI>")
    (tmp_path / "known.csv").write_text("Document;Line;Reason\nz.xml;1;money\n")
    out = tmp_path / "out"
    options = [
        "--reason",
        "sickness=fever, plague",
        "--reason",
        "money=debt",
        "--labels",
        str(tmp_path / "known.csv"),
    ]
    assert main(["reasons", str(edition), "--out", str(out), *options]) == 0
    printed = capsys.readouterr().out
    assert "1 file could not be read" in printed and "torn.xml" in printed and "plague" in printed
    found = rows(out)
    assert list(found[0])[:10] == [
        "document", "line", "hand", "deleted", "added", "kind", "reason", "probability",
        "p_sickness", "p_money",
    ]  # fmt: skip
    assert {row["reason"] for row in found if "doctor" in row["deleted"]} == {"sickness"}
    assert {row["reason"] for row in found if "purse" in row["deleted"]} == {"money"}
    assert {(row["reason"], row["probability"]) for row in found if row["kind"] != "content"} == {("", "")}
    assert (found[-1]["reason"], found[-1]["probability"]) == ("money", "1.0")
    run = json.loads((out / "run.json").read_text())
    assert list(run["skipped"]) == ["torn.xml"]
    assert {"posterior.nc", "report.html", "suggestions.csv"} <= run["outputs"].keys()


@pytest.mark.parametrize("option", ["sickness", "=fever", "sickness=,"])
def test_a_reason_without_name_or_keywords_is_refused(edition, tmp_path, capsys, option):
    assert main(["reasons", str(edition), "--out", str(tmp_path / "out"), "--reason", option]) == 1
    assert "needs a name and keywords" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_corrected_table_goes_straight_back_and_only_its_corrections_count(edition, tmp_path):
    def run(out, *options):
        assert (
            main(["reasons", str(edition), "--out", str(tmp_path / out), "--reason", "money=debt", *options])
            == 0
        )
        return rows(tmp_path / out)

    first = run("first")
    mended = [row for row in first if row["deleted"] == "eh"][:2]
    money = [row for row in first if row["reason"] == "money"]
    mended[0]["reason"] = mended[1]["reason"] = "slips"
    money[0]["reason"], money[1]["confirmed"] = "None", "yes"
    with open(tmp_path / "first" / "modifications.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(first[0]))
        writer.writeheader()
        writer.writerows(reversed(first))
    # Lines move, and keys do not.
    for letter in edition.iterdir():
        letter.write_text(letter.read_text().replace("<text>", "\n\n<text>"))

    second = run("second", "--labels", str(tmp_path / "first" / "modifications.csv"))
    expected = dict(
        zip([row["key"] for row in mended + money[:2]], ["slips", "slips", "none", "money"], strict=True)
    )
    assert {row["key"]: row["reason"] for row in second if row["confirmed"]} == expected
    assert {row["reason"] for row in second if row["deleted"] == "eh"} == {"slips"}
    assert sorted(int(row["label_next"]) for row in second if row["label_next"])[:3] == [1, 2, 3]
    assert "but,and," in (tmp_path / "second" / "substitutions.csv").read_text("utf-8")
    assert "hand,red," in (tmp_path / "second" / "profiles.csv").read_text("utf-8")
