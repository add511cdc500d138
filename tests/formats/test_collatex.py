import json

import pytest
from collation_samples import ROWS, SIGLA, cells, read_written

from variorum import InputError

COLUMNS = list(zip(*ROWS, strict=True))


def tokens(table, absent):
    return [[[{"t": f"{cell} ", "n": "x"}] if cell else absent for cell in line] for line in table]


def each(template, row):
    return "".join(template.format(siglum, cell) for siglum, cell in zip(SIGLA, row, strict=True) if cell)


APPS = "".join("<app>" + each('<rdg wit="{}">{}&lt;lb n="1"/&gt;</rdg>', row) + "</app>" for row in ROWS)
TABLE = "".join("<row>" + each('<cell sigil="{}">{}</cell>', row) + "</row>" for row in ROWS)
NAMESPACE = "http://interedition.eu/collatex/ns/1.0"
SAME_ALIGNMENT = {
    "by unit": json.dumps({"witnesses": SIGLA, "table": tokens(ROWS, [])}),
    "by witness": json.dumps({"witnesses": SIGLA, "table": tokens(COLUMNS, None)}),
    "strings": json.dumps({"witnesses": SIGLA, "table": [[cell.split() for cell in row] for row in ROWS]}),
    "alignment": json.dumps(
        {
            "alignment": [
                {"witness": siglum, "tokens": [{"t": cell} if cell else None for cell in column]}
                for siglum, column in zip(SIGLA, COLUMNS, strict=True)
            ]
        }
    ),
    "input": json.dumps(
        {"witnesses": [{"id": s, "content": " ".join(c)} for s, c in zip(SIGLA, COLUMNS, strict=True)]}
    ),
    "apparatus": f'<cx:apparatus xmlns:cx="{NAMESPACE}">{APPS}</cx:apparatus>',
    "table": f'<alignment xmlns="{NAMESPACE}">{TABLE}</alignment>',
}


@pytest.mark.parametrize("content", SAME_ALIGNMENT.values(), ids=SAME_ALIGNMENT)
def test_one_alignment_in_every_shape(tmp_path, content):
    collation = read_written(tmp_path, "collatex.out", content)
    assert (list(collation.witnesses), cells(collation)) == (SIGLA, ROWS)


@pytest.mark.parametrize("table", [ROWS[:3], list(zip(*ROWS[:3], strict=True))])
def test_a_square_table_is_turned_the_right_way(tmp_path, table):
    content = json.dumps({"witnesses": SIGLA, "table": tokens(table, [])})
    assert cells(read_written(tmp_path, "square.json", content)) == ROWS[:3]


def test_a_square_table_that_shows_no_direction_needs_an_option(tmp_path):
    content = json.dumps({"witnesses": ["A", "B"], "table": [[["in"], ["ex"]], [["lux"], ["nox"]]]})
    with pytest.raises(InputError, match="--witnesses-in"):
        read_written(tmp_path, "square.json", content)
    assert read_written(tmp_path, "square.json", content, witnesses_in="rows").row(0) == ["in", "lux"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"a": 1}', "not CollateX"), ("[1, 2]", "not CollateX"), ('{"table": [', "not valid JSON")],
)
def test_other_json_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_written(tmp_path, "other.json", content)
