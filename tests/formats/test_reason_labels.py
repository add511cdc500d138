import pytest

from variorum.errors import InputError
from variorum.formats.tables.reason_labels import read_labels
from variorum.texts.corpus import Document
from variorum.texts.corpus.drafts import draft_from_tokens
from variorum.texts.corpus.preprocess import build_corpus


@pytest.fixture
def labels(tmp_path):
    tokens = ["very", "bad", "fever", "and", "debts"]
    corpus = build_corpus([draft_from_tokens(Document("a", language="en"), tokens, [1, 0, 1, 0, 1], line=7)])

    def labels(text):
        (tmp_path / "labels.csv").write_text(text)
        return read_labels(tmp_path / "labels.csv", corpus)

    return labels


def test_the_deleted_text_or_an_ordinal_picks_among_those_on_a_line(labels):
    assert labels("document,line,deleted,reason\na,7,debts,money\na,7,very,\n") == {"money": [2]}
    assert labels("My labels;;;\n\nReason;Document;Line;Ordinal\nillness;a;7,0;2\n") == {"illness": [1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("document,line,reason\na,7,money", "has 2 modifications"),
        ("document,line,reason\na,8,money", "no such modification"),
        ("document,line,reason\na,7,", "No row"),
        ("key,reason\nm12,money", "not in these documents"),
        ("document,line,deleted,reason,model_reason\na,7,debts,money,money", "write yes under confirmed"),
        ("file,reason\na,money", "needs a header"),
    ],
)
def test_a_label_that_names_no_one_modification_is_refused(labels, text, message):
    with pytest.raises(InputError, match=message):
        labels(text)
