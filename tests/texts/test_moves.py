import pytest

from variorum import Collation, code
from variorum.texts.sites import Kind

HERE, THERE = ["celer", "celer", "", ""], ["", "", "Celer,", "celer"]


def events(first, between, second, **details):
    rows = [first, *([f"verbum{n}"] * 4 for n in range(between)), second]
    sites = code(Collation.from_rows("ABCD", rows, **details))
    varied = (sites.texts[site] for site in sites.variable)
    return [text.kind for text in varied if "" in text.readings and not text.echo]


def test_a_moved_word_is_one_change_of_wording():
    assert events(HERE, 2, THERE) == events(THERE, 10, HERE) == [Kind.WORD]


@pytest.mark.parametrize(
    ("between", "second", "shared_text"),
    [
        (2, ["", "", "tardus", "tardus"], ()),
        (2, HERE, ()),
        (2, ["", "celer", "celer", "celer"], ()),
        (11, THERE, ()),
        (0, THERE, ("", "et " * 11, "")),
    ],
    ids=["another word", "omitted twice", "other witnesses", "far off", "far off in an apparatus"],
)
def test_other_gaps_stay_two_omissions(between, second, shared_text):
    assert events(HERE, between, second, shared_text=shared_text) == [Kind.OMISSION] * 2
