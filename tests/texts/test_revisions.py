from hypothesis import given, settings
from hypothesis import strategies as st

from variorum.texts.corpus.revisions import corpus_from_revisions


def changes(earlier, later):
    corpus = corpus_from_revisions({"work": (earlier, later)}, language="en")
    return [(m.line, m.deleted, m.added, m.kind) for m in corpus.modifications]


def test_each_difference_is_a_modification_on_its_line():
    earlier = "The miller came home late that night.\nHe had a fever and he slept, until the cock crew."
    later = "The miller came home late that night!\nHe slept, until the old cock crew."
    assert changes(earlier, later) == [
        (1, ".", "!", "correction"),
        (2, "had a fever and he", "", "content"),
        (2, "", "old", "content"),
    ]


def test_rewrapping_changes_nothing():
    assert changes("One line\nand the next.\n\nMore.", "One\r\nline and the  next.\r\n\r\nMore.\r\n") == []


def test_words_that_recur_by_chance_do_not_split_a_rewritten_passage():
    earlier = "At dawn we sold three cows and the grey mare at market. Then we slept."
    later = "At dawn rain flooded every field and the road past our mill. Then we slept."
    assert len(changes(earlier, later)) == 1


TEXTS = st.lists(st.sampled_from(["oak ", "ash ", "yew", "elm ", ", ", "-", " ", "\n"]), max_size=40).map(
    "".join
)


@settings(max_examples=200)
@given(TEXTS, TEXTS)
def test_both_texts_can_be_read_back(earlier, later):
    corpus = corpus_from_revisions({"work": (earlier, later)}, language="xx")
    for text, hidden in ((earlier, "added"), (later, "deleted")):
        letters = list(corpus.documents[0].text)
        for mark in (
            mark for change in corpus.modifications for mark in change.marks if mark.action == hidden
        ):
            letters[mark.start : mark.stop] = [""] * (mark.stop - mark.start)
        assert "".join("".join(letters).split()) == "".join(text.split())
    words = [corpus.forms[form] for form in corpus.form[~corpus.deleted]]
    assert words == later.replace(",", " ").replace("-", " ").split()
