import pytest

from variorum.errors import InputError
from variorum.texts.corpus import preprocess
from variorum.texts.corpus.lemmas import analyse
from variorum.texts.corpus.preprocess import corpus_from_tokens


def kind(before, after, language="en"):
    old, new = before.split(), after.split()
    tokens = ["we", "saw", *old, *new, "beside", "the", "harbour"]
    deleted = [0, 0] + [1] * len(old) + [0] * (len(new) + 3)
    added = [0] * (len(old) + 2) + [1] * len(new) + [0] * 3
    (change,) = corpus_from_tokens(
        {"a": tokens}, {"a": deleted}, {"a": added}, language=language
    ).modifications
    return change.kind, change.detail


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("recieve", "receive", ("correction", "spelling")),
        ("Ships", "ships", ("correction", "spelling")),
        ("ship", "ships", ("correction", "grammar")),
        (",", ";", ("correction", "punctuation")),
        ("12", "13", ("correction", "number")),
        ("harb", "", ("correction", "false start")),
        ("very", "", ("stylistic", "function words")),
        ("ships sailing", "sailing ships", ("stylistic", "word order")),
        ("at the harbour", "", ("stylistic", "rewording")),
        ("w12", "", ("content", "")),
        ("we saw a fever at the harbour, saw the harbour", "", ("content", "")),
        ("fever", "", ("content", "")),
        ("20", "300", ("content", "")),
        ("he", "she", ("content", "")),
        ("will", "might", ("content", "")),
        ("three", "two", ("content", "")),
        ("with", "without", ("content", "")),
        ("here", "there", ("content", "")),
        ("shall", "will", ("stylistic", "function words")),
        ("wife", "life", ("content", "")),
        ("happy", "unhappy", ("content", "")),
        ("not", "", ("content", "")),
        ("he is well", "he is not well", ("content", "")),
        ("", "500 pounds", ("content", "")),
        ("what he could not have done to her", "", ("content", "")),
    ],
)
def test_kinds(before, after, expected):
    assert kind(before, after) == expected


@pytest.mark.parametrize(
    ("word", "language", "lemma", "stop_word"),
    [
        ("Theile", "de", "teil", False),
        ("seyn", "de", "sein", True),
        ("kon̄te", "de", "können", True),
        ("Medicin", "de", "medizin", False),
        ("Gott", "de", "gott", False),
        ("étoit", "fr", "être", True),
        ("l’enfant", "fr", "enfant", False),
        ("refresh'd", "en", "refresh", False),
        ("ill", "en", "ill", False),
        ("Λόγος", "grc", "λόγος", False),
    ],
)
def test_lemmas_and_stop_words(word, language, lemma, stop_word):
    assert analyse(word, language)[1:3] == (lemma, stop_word)


def test_each_document_shows_its_own_language_and_a_short_one_takes_that_of_the_corpus():
    texts = {
        "a": "Ich habe den Brief nicht mehr, aber er war von ihr und sie hat ihn mit der Post geschickt",
        "b": "Je ne sais pas si elle est dans la ville avec son frère et une amie",
        "c": "Grüße",
    }
    corpus = corpus_from_tokens({name: text.split() for name, text in texts.items()})
    assert [document.language for document in corpus.documents] == ["de", "fr", "de"]


def test_too_many_tokens_are_refused(monkeypatch):
    monkeypatch.setattr(preprocess, "MAX_TOKENS", 5)
    with pytest.raises(InputError, match="limit is 5"):
        corpus_from_tokens({"a": ["word"] * 8})
