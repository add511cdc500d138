from itertools import combinations, pairwise
from random import Random
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from variorum import InputError
from variorum.texts.alignment import align_texts, matching
from variorum.texts.alignment.anchors import _chain
from variorum.texts.alignment.tokens import split_words


def rows(**texts):
    collation = align_texts(texts)
    return [collation.row(unit) for unit in range(collation.num_units)]


def invented_words(count, seed=0):
    """Distinct long words between a few short ones that recur."""
    random = Random(seed)
    long = lambda: "".join(random.choices("abcdefghiklmnoprstu", k=8))  # noqa: E731
    return [random.choice(["et", "in", "non"]) if random.random() < 0.3 else long() for _ in range(count)]


WORDS = st.sampled_from(
    ["in", "to", "into", "a", "the", "The,", "thee", "-", "«", "»", "學", "e\u0301", "NA"]
)
TEXTS = st.lists(WORDS | st.text(max_size=4), max_size=40).map(" ".join)


@settings(max_examples=150)
@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_no_token_is_lost_moved_or_respelled(texts):
    texts = {str(number): text for number, text in enumerate(["word", *texts])}
    table = rows(**texts)
    assert all(any(row) for row in table)
    for text, cells in zip(texts.values(), zip(*table, strict=True), strict=True):
        expected = normalize("NFC", text).split()
        assert "".join(" ".join(filter(None, cells)).split()) == "".join(expected)
        assert "".join(split_words(text)) == " ".join(expected)


def test_spellings_share_a_unit_and_stay_verbatim():
    assert rows(A="whan that Aprill with his shoures soote", B="When April with hise showres sote,") == [
        ["whan", "When"],
        ["that", ""],
        ["Aprill", "April"],
        ["with", "with"],
        ["his", "hise"],
        ["shoures", "showres"],
        ["soote", "sote,"],
    ]


def test_different_words_in_one_place_are_variants():
    assert rows(A="red kite flew far", B="old kite swam far", C="red kite flew by") == [
        ["red", "old", "red"],
        ["kite"] * 3,
        ["flew", "swam", "flew"],
        ["far", "far", "by"],
    ]


def test_split_and_joined_words_make_one_unit():
    table = rows(
        A="he went into the house nevertheless home today",
        B="he went in to the house never the less home today",
        C="he wente in-to the house neuer theless home to day",
    )
    assert table[2] == ["into", "in to", "in-to"]
    assert table[5] == ["nevertheless", "never the less", "neuer theless"]
    assert table[7] == ["today", "today", "to day"]


def test_an_omitted_short_word_is_not_a_join():
    assert rows(A="of a steadfast man", B="of steadfast man")[1:3] == [["a", ""], ["steadfast"] * 2]


@pytest.mark.parametrize(
    ("first", "second", "variant"),
    [
        ("ἐν ἀρχῇ ἦν ὁ λόγος", "ΕΝ ΑΡΧΗ Ο ΛΟΓΟΣ", ["ἦν", ""]),
        ("בְּרֵאשִׁית בָּרָא אֱלֹהִים אֵת", "בראשית אלהים את", ["בָּרָא", ""]),
        ("學而時習之，不亦說乎", "學而習之不亦說乎", ["時", ""]),
        ("il dit : « oui » ; et partit", "il dit: et partit", ["« oui » ;", ""]),
    ],
)
def test_other_scripts_and_spaced_punctuation(first, second, variant):
    assert [row for row in rows(A=first, B=second) if not all(row)] == [variant]


def test_long_omissions_and_fragments_of_different_stretches_find_their_places():
    words = invented_words(4000)
    spans = {"A": (0, 1800), "B": (2200, 4000), "C": (1700, 2400), "D": (3000, 3012), "E": (5, 60)}
    texts = {siglum: " ".join(words[start:stop]) for siglum, (start, stop) in spans.items()}
    table = rows(**texts, F=" ".join(words[:100] + words[3900:]))
    assert [set(filter(None, row)) for row in table] == [{word} for word in words]
    assert [row[3] for row in table] == [None] * 3000 + words[3000:3012] + [None] * 988


def test_a_fragment_that_opens_with_a_refrain_stays_in_one_piece():
    refrain, verses = invented_words(12, 1), invented_words(300, 2)
    whole = [*verses[:100], *refrain, *verses[100:200], *refrain, *verses[200:]]
    table = rows(A=" ".join(whole), B=" ".join(whole[212:]), C=" ".join(whole[:112]))
    assert [row[1] for row in table] == [None] * 212 + whole[212:]
    assert [row[2] for row in table] == whole[:112] + [None] * 212


def test_a_long_text_aligns_where_no_two_words_in_a_row_are_spelled_alike():
    words = invented_words(4000)
    respelled = [word + "e" * (place % 2) for place, word in enumerate(words)]
    table = rows(A=" ".join(words), B=" ".join(respelled[1000:]))
    assert table[1000:] == [list(pair) for pair in zip(words, respelled, strict=True)][1000:]


def test_the_order_of_the_texts_does_not_matter():
    random, words = Random(0), invented_words(80)
    texts = {siglum: " ".join(word for word in words if random.random() > 0.2) for siglum in "ABCDE"}
    assert rows(**texts) == [row[::-1] for row in rows(**dict(reversed(texts.items())))]


def test_a_stray_file_is_pointed_out_and_an_empty_one_is_kept():
    text = " ".join(invented_words(200))
    collation = align_texts({"A": text, "B": text, "notes": " ".join(invented_words(200, 5)), "blank": " "})
    assert any("notes match no other" in note for note in collation.notes)
    assert collation.coverage[3] == 0


@pytest.mark.parametrize(("texts", "cause"), [({}, "no words"), ({"A": "a " * 200_001}, "limit is 200,000")])
def test_too_little_or_too_much_is_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        align_texts(texts)


def matching_score(pairs, scores, fullness):
    distance = np.concatenate([[0], fullness.cumsum()])
    total = sum(scores[pair] for pair in pairs)
    for (word, column), (next_word, next_column) in pairwise([(-1, -1), *pairs, scores.shape]):
        if added := next_word - word - 1:
            total -= matching._ADDITION_OPEN + (added - 1) * matching._LONG_GAP_EACH
        skipped = distance[next_column] - distance[column + 1]
        total -= min(
            skipped * matching._SHORT_GAP_EACH, matching._LONG_GAP_OPEN + skipped * matching._LONG_GAP_EACH
        )
    return total


@pytest.mark.parametrize("seed", range(20))
def test_the_matching_is_the_best_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores, fullness = rng.integers(-500, 300, (4, 7)), rng.choice([0.5, 1], 7)
    every = (
        list(zip(words, columns, strict=True))
        for size in range(5)
        for words in combinations(range(4), size)
        for columns in combinations(range(7), size)
    )
    found = matching.best_matching(scores, fullness, at_start=False, at_end=False)
    assert matching_score(found, scores, fullness) == max(matching_score(p, scores, fullness) for p in every)


@pytest.mark.parametrize("seed", range(10))
def test_the_chain_is_a_longest_common_subsequence(seed):
    from rapidfuzz.distance import LCSseq

    items, reference = np.random.default_rng(seed).integers(0, 12, (2, 40))
    chain = _chain(items, reference)
    assert (np.diff(chain, axis=0) > 0).all() and (items[chain[:, 0]] == reference[chain[:, 1]]).all()
    assert len(chain) == LCSseq.similarity(items.tolist(), reference.tolist())
