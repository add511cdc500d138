import pytest

from variorum import corpus_from_revisions, corpus_from_tokens, read_corpus
from variorum.texts.corpus.passages import untouched_passages

LONG = "Ich komme, " + "wenn es regnet und stürmt, " * 9 + "am 3. Mai mit Hr. Reiher gewiß nicht"


def passages(corpus):
    return [corpus.passage(*span) for span in untouched_passages(corpus).tolist()]


@pytest.mark.parametrize(
    "revised", ["grey herons, stood there.", "gray herons stood there.", "grey herons stood there!"]
)
def test_a_sentence_with_the_least_change_is_left_out(revised):
    text = "The tide had gone out long before dawn. Two or three {} Nobody on the dyke saw them at all."
    corpus = corpus_from_revisions({"a": (text.format("grey herons stood there."), text.format(revised))})
    assert passages(corpus) == [
        "The tide had gone out long before dawn",
        "Nobody on the dyke saw them at all",
    ]


def test_a_sentence_is_never_cut():
    text = f"Guten Tag. Wie geht es Dir und den Deinen? {LONG}. Lebe wohl."
    found = passages(corpus_from_revisions({"a": (text, text)}, language="de"))
    assert found == ["Guten Tag. Wie geht es Dir und den Deinen", LONG]


def test_words_without_punctuation_are_cut_evenly_between_the_changes():
    corpus = corpus_from_tokens({"a": ["reed"] * 100}, {"a": [word == 10 for word in range(100)]})
    assert untouched_passages(corpus).tolist() == [[0, 10], [11, 40], [40, 70], [70, 100]]


def test_notes_in_other_hands_are_no_passages(tmp_path):
    notes = "".join(
        f'<note hand="#{x}">This was written by the {x} later.</note>' for x in ("own", "keeper", "friend")
    )
    (tmp_path / "a.xml").write_text(
        '<TEI><teiHeader><handNote xml:id="own" scope="major"/><handNote xml:id="keeper" scribe="archivist"/>'
        f"</teiHeader><text><p>A <del>red</del><add>grey</add>heron.{notes}</p></text></TEI>"
    )
    corpus = read_corpus(tmp_path / "a.xml", language="en")
    assert passages(corpus) == ["This was written by the own later"]
    [document] = corpus.documents
    assert [document.text[x.start : x.stop].split()[5] for x in document.asides] == [
        "own",
        "keeper",
        "friend",
    ]
