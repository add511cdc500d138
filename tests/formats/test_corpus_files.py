import json

import pytest

from variorum.errors import InputError
from variorum.formats.corpus_files import read_corpus

LETTER = "<TEI><text><p>It was a <del>cold</del> day</p></text></TEI>"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def test_a_malformed_file_among_many_is_named_and_skipped(tmp_path):
    files = {
        "a.xml": LETTER,
        "b.xml": "<TEI><p></TEI>",
        "c.xml": "<mets/>",
        "README.txt": "About",
        ".d.xml": "",
    }
    corpus = read_corpus(write(tmp_path, files))
    assert [document.name for document in corpus.documents] == ["a.xml"]
    assert [name for name, _ in corpus.skipped] == ["b.xml", "c.xml"]
    with pytest.raises(InputError, match="not well-formed"):
        read_corpus(tmp_path / "b.xml")


def test_namesakes_are_told_apart_and_no_file_is_read_twice(tmp_path):
    write(tmp_path, {"x/a.xml": LETTER, "y/a.xml": LETTER, "y/B.XML": f"<teiCorpus>{LETTER * 2}</teiCorpus>"})
    names = [document.name for document in read_corpus([tmp_path, tmp_path / "x/a.xml"]).documents]
    assert names == ["x/a.xml", "B.XML#1", "B.XML#2", "y/a.xml"]


def test_json_lines(tmp_path):
    records = [
        {"document": "one", "tokens": ["a", "cold", "warm", "day", "."],
         "deleted": [0, 1, 0, 0, 0], "added": [0, 0, 1, 0, 0]},
        {"Tokens": ["the", "night"], "Deleted": [False, True], "language": "en"},
    ]  # fmt: skip
    corpus = read_corpus(write(tmp_path, {"a.jsonl": "\r\n\r\n".join(map(json.dumps, records))}))
    assert [document.name for document in corpus.documents] == ["one", "a.jsonl#3"]
    assert [(m.line, m.deleted, m.added, m.start, m.stop) for m in corpus.modifications] == [
        (1, "cold", "warm", 1, 3),
        (3, "night", "", 5, 6),
    ]


def test_a_json_array_and_flags_written_as_text(tmp_path):
    records = [{"tokens": ["cold", "day"], "deleted": ["1", "0"]}] * 2
    corpus = read_corpus(write(tmp_path, {"a.json": json.dumps(records, indent=2)}) / "a.json")
    assert corpus.deleted.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 1: It is not JSON"),
        ("[1]", 'no "tokens"'),
        ('{"tokens": ["a"], "deleted": [0, 1]}', "1 tokens but 2 flags"),
        ('{"tokens": ["a"], "deleted": ["no"]}', "0 or 1"),
        ('{"tokens": ["a"], "struck": [1]}', 'has "struck" but neither'),
    ],
)
def test_bad_json_lines_are_explained(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(tmp_path, {"a.jsonl": line}))


def test_two_plain_texts_are_two_editions_in_the_order_given(tmp_path):
    write(tmp_path, {"b.txt": "It was a cold day.", "a.txt": "It was a warm day."})
    (change,) = read_corpus([tmp_path / "b.txt", tmp_path / "a.txt"]).modifications
    assert (change.deleted, change.added, change.hand) == ("cold", "warm", "a.txt")
    with pytest.raises(InputError, match="two or more"):
        read_corpus(tmp_path / "a.txt")


def test_further_editions_are_successive_stages(tmp_path):
    texts = {f"ed{n}.txt": f"It was a {word} day." for n, word in ((1, "cold"), (2, "warm"), (10, "long"))}
    corpus = read_corpus(write(tmp_path, texts | {"README.txt": "Three editions."}))
    assert [
        (corpus.documents[m.document].name, m.deleted, m.added, m.stage) for m in corpus.modifications
    ] == [
        ("ed1.txt", "cold", "warm", "ed2.txt"),
        ("ed2.txt", "warm", "long", "ed10.txt"),
    ]


def test_the_encoding_of_plain_editions_is_named_or_given(tmp_path):
    def read(saved_as, **options):
        for name, season in (("1.txt", "été"), ("2.txt", "hiver")):
            text = f"Il était déjà là, près de la rivière, à la fin de cet {season} très agréable."
            (tmp_path / name).write_text(text, saved_as)
        return read_corpus(tmp_path, **options)

    guessed, given = read("cp1252"), read("mac-roman", encoding="mac-roman")
    assert guessed.modifications[0].deleted == given.modifications[0].deleted == "été"
    assert [note[:22] for note in guessed.notes] == ["1.txt was read as Wind", "2.txt was read as Wind"]
    assert not given.notes


def letter(hands, hand, shelf="", author=""):
    header = f"<titleStmt><author>{author}</author></titleStmt><msIdentifier>{shelf}</msIdentifier>{hands}"
    return LETTER.replace("<del", f'<del hand="#{hand}"').replace(
        "<text", f"<teiHeader>{header}</teiHeader><text"
    )


def test_hands_are_persons_and_not_ids(tmp_path):
    note = '<handNote xml:id="{}" {}/>'.format
    letters = [
        letter(
            note("ink", 'scribeRef="#p1"') + '<person xml:id="p1"><persName>Jane Doe</persName></person>',
            "ink",
        ),
        letter(note("pen", 'scribeRef="people.xml#p1"'), "pen"),
        letter(note("ink", 'scribe="author"'), "ink", author="Doe, Jane"),
        letter(note("ink", 'scribeRef="#p2"'), "ink"),
        letter(note("ink", 'scribe="copyist"'), "ink", shelf="MS 1"),
        letter(note("ink", 'scribe="copyist"'), "ink", shelf="MS 2"),
        letter(note("ink", 'scribe="copyist"'), "ink", shelf="MS 1"),
    ]
    changes = read_corpus(write(tmp_path, {f"{n}.xml": text for n, text in enumerate(letters)})).modifications
    assert [m.hand for m in changes] == [
        *["Jane Doe"] * 3,
        "p2",
        "ink in 4.xml",
        "ink in 5.xml",
        "ink in 4.xml",
    ]
    assert [m.hand_id for m in changes[:2]] == ["ink", "pen"]


PAGES = [
    '<line>The <mod><del>cold</del><anchor xml:id="a"/></mod> wind <handShift new="#red"/>'
    "<del>blew</del> on</line>"
    '</zone><zone corresp="#a"><line><add hand="#blue">bitter</add></line>',
    '<line>and <mod><del>rain</del><anchor xml:id="a"/></mod> fell <delSpan spanTo="#e"/>over the</line>'
    '</zone><zone corresp="#a"><line><add>snow</add></line>',
    '<line>hills<anchor xml:id="e"/> by <del next="#d">the old</del></line>',
    '<line><del xml:id="d">mill</del> at night</line>',
    "<line>until <add>early</add> morning</line>",
]


def test_pages_give_the_same_changes_apart_bound_and_included(tmp_path):
    pages = [f"<surface><zone>{page}</zone></surface>" for page in PAGES]
    files = {f"p{number}.xml": page for number, page in enumerate(pages, 8)}
    includes = "".join(f'<include xmlns="http://www.w3.org/2001/XInclude" href="{name}"/>' for name in files)
    whole = "<TEI><sourceDoc>{}</sourceDoc></TEI>".format
    layouts = {
        "apart": files,
        "bound": {"a.xml": whole("".join(pages))},
        "included": files | {"a.xml": whole(includes)},
    }
    for name, layout in layouts.items():
        (tmp_path / name).mkdir()
        corpus = read_corpus(write(tmp_path / name, layout), language="en")
        assert [(m.before, m.after, m.hand) for m in corpus.modifications] == [
            ("cold", "bitter", "blue"),
            ("blew", "", "red"),
            ("rain", "snow", ""),
            ("over the hills", "", ""),
            ("the old mill", "", ""),
            ("", "early", ""),
        ]
    assert (corpus.num_documents, corpus.modifications[-1].file) == (1, "p12.xml")
