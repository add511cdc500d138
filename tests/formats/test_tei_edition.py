import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from variorum.formats.corpus_files import read_corpus

HANDS = '<handNote xml:id="ink" scribe="author"/><handNote xml:id="red" scribe="publisher"/>'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tei") / "letter.xml"

    def read(body, header=HANDS, wrapper="<text><body>{}</body></text>", language="en"):
        xml = f"<teiHeader>{header}</teiHeader>{wrapper.format(body)}"
        path.write_text(f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{xml}</TEI>', encoding="utf-8")
        return read_corpus(path, language=language)

    return read


def words(corpus):
    """The tokens, with - before a deleted one and + before an added one."""
    rows = zip(corpus.form, corpus.deleted, corpus.added, strict=True)
    return " ".join("-" * int(gone) + "+" * int(new) + corpus.forms[form] for form, gone, new in rows)


def rows(corpus):
    return [(m.deleted, m.added, m.before, m.after) for m in corpus.modifications]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('win<lb break="no"/>ter', "winter"),
        ('win \n <lb break="no"/>\n ter', "winter"),
        ('win-<lb break="no"/>ter', "winter"),
        ("win-<lb/>ter North-<lb/>East", "winter North East"),
        ("cold<lb/>winter", "cold winter"),
        ('win<lb break="no"/><fw>ter</fw><pb/></p><p><note hand="#ink">7</note> ter came', "winter came 7"),
        ("the <choice>\n<abbr>Dr</abbr>\n<expan>Doctor</expan>\n</choice>s", "the Doctors"),
        ("<choice><expan/><abbr>Dr</abbr></choice>", "Dr"),
        ("<l>a win¬</l><l>ter day</l><l>and night</l>", "a winter day and night"),
        (
            "<line>a hosp</line><line>ital</line><line>to</line><line>day a</line><line>way</line>",
            "a hospital to day a way",
        ),
        (
            '<hi rend="bold; strikethrough:true;">cold</hi> <hi rend="strikethrough:false">day</hi>',
            "-cold day",
        ),
        ('<l style="text-decoration: line-through">cold day</l> night', "-cold -day night"),
        ("<choice><sic>teh</sic><corr>the</corr></choice>", "the"),
        ("<choice><unclear>cold</unclear><unclear>bold</unclear></choice>", "cold"),
        ("<choice><abbr>Dr <del>Lee</del></abbr><expan>Doctor</expan></choice>", "Dr -Lee"),
        ("<app><rdg>warm</rdg><lem>cold</lem></app> day", "cold day"),
        ('cold<note resp="#editor"><p>froid</p></note> day', "cold day"),
        ('cold <note hand="#red">true</note> day', "cold day true"),
        ('cold <note type="authorial">true</note> day', "cold day true"),
        ("cold <stamp>Library</stamp><metamark>tr</metamark> day", "cold day"),
        ("wi<!-- unsure -->nter", "winter"),
        ("<w>cold</w><w>day</w><pc>.</pc>", "cold day"),
        ("hou<del>u</del>se", "-houuse +house"),
        ("h<subst>\n <del>o</del>\n <add>a</add>\n</subst>t", "-hot +hat"),
        ("h<del>o</del>\n<add>a</add>nd", "-hond +hand"),
        ("<del>wi</del>\n<del>nter</del>", "-winter"),
        ("<del>cold</del>\n<del>winter</del>", "-cold -winter"),
        ("<del>cold</del>winter", "-cold winter"),
        ("<subst>\n<del>cold</del>\n<add>warm</add>\n</subst>winter", "-cold +warm winter"),
        ("cold<del> dark </del> day", "cold -dark day"),
        ("to<del> </del>day", "-to +today -day"),
        ("<del>a <del>cold</del> day</del>", "-a -cold -day"),
        ("<del>a <add>cold</add> day</del>", "-a -+cold -day"),
        ("<add>a <del>cold</del> day</add>", "+a -+cold +day"),
        ("<del>a h<subst><del>o</del><add>a</add></subst>t</del>", "-a -hot -+hat"),
        ("<subst><del>a</del><del><add>one</add></del><add>the</add></subst>", "-a -+one +the"),
        ("<restore><del>cold</del></restore> day", "cold day"),
        ('<del xml:id="d">cold</del> day<undo target="#d"/>', "cold day"),
        ("<del>a <restore>cold</restore> day</del>", "-a cold -day"),
        ("<del>a <restore>cold <restore>dark</restore></restore> day</del>", "-a cold dark -day"),
        ('<hi rendition="#aq #s">cold</hi> <hi rendition="#sup">day</hi>', "-cold day"),
        ("<restore><subst><del>cold</del><add>warm</add></subst></restore> day", "cold -+warm day"),
        ("<mod><del>cold</del> <add>warm</add></mod> day", "-cold +warm day"),
        ("<mod><del>cold</del> <add>warm</add> </mod>day", "-cold +warm day"),
        ('<mod rend="strikethrough">cold</mod> day', "-cold day"),
        ('a <addSpan spanTo="#e"/>cold</p><p>dark<anchor xml:id="e"/> day', "a +cold +dark day"),
        ('<hi>a <delSpan spanTo="#e"/>cold</hi> <hi xml:id="e">dark</hi> day', "a -cold -dark day"),
        ('<add>a <delSpan spanTo="#e"/>cold</add> dark<anchor xml:id="e"/> day', "+a -+cold -dark day"),
        ('<delSpan spanTo="#e"/>cold<note resp="#ed"><anchor xml:id="e"/></note> day', "-cold day"),
        ('<delSpan spanTo="#e"/>a <note hand="#red">7</note></p><p>day<anchor xml:id="e"/>', "-a -day 7"),
    ],
)
def test_tokens_and_flags(read, body, expected):
    assert words(read(f"<p>{body}</p>")) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a h<subst><del>o</del><add>a</add></subst>t", [("o", "a", "hot", "hat")]),
        ("<del>cold</del> <add>warm</add>", [("cold", "warm", "cold", "warm")]),
        ("a <del>cold </del>day", [("cold", "", "cold", "")]),
        ("day<add>,</add>", [("", ",", "day", "day,")]),
        ("ha<subst><del><gap/></del><add>t</add></subst>", [("[…]", "t", "ha[…]", "hat")]),
        ("ha<subst><gap/><add>t</add></subst>", [("[…]", "t", "ha[…]", "hat")]),
        ('<del><hi rend="strikethrough">cold</hi></del>', [("cold", "", "cold", "")]),
        ("<del>win</del><del>dow</del>", [("window", "", "window", "")]),
        ("h<overw><under>o</under><over>a</over></overw>t", [("o", "a", "hot", "hat")]),
        (
            '<ins at="#x">warm</ins> a <anchor xml:id="x"/><st>cold</st> day',
            [("cold", "warm", "cold", "warm")],
        ),
        ('<del xml:id="d">cold</del> a <del prev="#d">day</del>', [("cold day", "", "cold day", "")]),
        (
            "<del>a cold<add>bitter</add> day</del>",
            [("a bitter day", "", "a bitter day", ""), ("cold", "bitter", "cold", "bitter")],
        ),
        ("a <del/> day", [("", "", "", "")]),
        ("<del>a <del>cold</del> day</del>", [("a day", "", "a day", ""), ("cold", "", "cold", "")]),
    ],
)
def test_text_before_and_after(read, body, expected):
    assert rows(read(f"<p>{body}</p>")) == expected


def test_hands_roles_and_lines(read):
    corpus = read(
        '<p><subst hand="#red">\n<del>cold</del>\n<add>warm</add></subst> a\n<del hand="ink">day</del> b\n'
        '<del hand="#blue">sun</del> c <del>moon</del> <handShift new="#red"/>d <add>star</add></p>'
    )
    assert [(m.line, m.hand, m.role) for m in corpus.modifications] == [
        (2, "red", "publisher"),
        (4, "ink", "author"),
        (5, "blue", ""),
        (5, "", ""),
        (5, "red", "publisher"),
    ]
    assert "blue" in corpus.notes[0]


@pytest.mark.parametrize(
    "body",
    [
        '<p>a <delSpan spanTo="#e"/>cold day<!--<anchor xml:id="e"/>--></p><p>night</p>',
        '<p>a</p><delSpan spanTo="#e"/><p>cold day</p><p>night</p>',
        '<p><anchor xml:id="e"/>a <delSpan spanTo="#e"/>cold day</p><p>night</p>',
    ],
)
def test_a_span_without_its_anchor_ends_with_its_paragraph_and_is_reported(read, body):
    corpus = read(body)
    assert words(corpus) == "a -cold -day night"
    assert "delSpan on line 1 has no anchor" in corpus.notes[0]


def test_changes_beside_the_text_get_rows_or_a_note(read):
    corpus = read('<p>day<fw>1<del>2</del></fw><note resp="#ed">\n<del>nuit</del></note></p>')
    assert [(m.deleted, m.kind) for m in corpus.modifications] == [("2", "paratext")]
    assert "left out (line 2)" in corpus.notes[0]


def test_lines_are_exact_in_a_very_long_file(read):
    corpus = read("\n" * 70_000 + "<p><del>cold\ndark\nday</del>\n<delSpan/>warm\nnight</p>")
    assert [change.line for change in corpus.modifications] == [70_001, 70_004]


def test_a_page_transcription(read):
    lines = (
        '<line>a win-</line><line>ter <delSpan spanTo="#e"/>cold</line><line>day<anchor xml:id="e"/></line>'
    )
    wrapper = "<sourceDoc><surface><zone>{}</zone><zone><line>night</line></zone></surface></sourceDoc>"
    corpus = read(lines, wrapper=wrapper + "<text><body><p/></body></text>")
    assert words(corpus) == "a winter -cold -day night"
    assert corpus.paragraph.tolist() == [0, 0, 0, 0, 1]


def test_a_source_transcribed_twice_is_read_once(read):
    corpus = read("a <del>day</del>", wrapper="<sourceDoc><line>{0}</line></sourceDoc><text>{0}</text>")
    assert words(corpus) == "a -day"
    assert "only <text>" in corpus.notes[0]


def test_the_header_describes_the_document_and_stays_out_of_its_text(read):
    header = (
        '<titleStmt><title>A letter</title></titleStmt><langUsage><language ident="fr" usage="5"/>'
        '<language ident="ger" usage="95"/></langUsage><correspAction type="sent"><persName>A</persName>'
        '<date when="1810"/></correspAction>'
        '<correspAction type="received"><persName>B</persName></correspAction>'
    )
    corpus = read("<p/>", header, language="")
    assert corpus.documents[0][1:] == ("", "de", "A", "B", "1810", "A letter", ())
    assert corpus.num_tokens == 0


def test_a_change_that_names_no_hand_is_the_major_hands(read):
    header = '<handNote xml:id="ink" scope="major"/><handNote xml:id="red" scope="minor"/>'
    body = '<mod><del>cold</del><add hand="#red">warm</add></mod> a <del>day</del>'
    for shift in ("", '<handShift new="#ink"/>'):
        changes = read(shift + body, header).modifications
        assert [(m.deleted, m.added, m.hand) for m in changes] == [
            ("cold", "warm", "red"),
            ("day", "", "ink"),
        ]


def test_each_layer_has_its_own_words_stage_and_id(read):
    inner = '<subst xml:id="b"><del>warm</del><add>long</add></subst>'
    body = f'<p change="#first">a <subst><del xml:id="a">cold</del><add>{inner}</add></subst> day</p>'
    corpus = read(body, '<creation><listChange><change xml:id="second" target="#b"/></listChange></creation>')
    assert [(m.before, m.after, m.stage, m.id) for m in corpus.modifications] == [
        ("cold", "warm", "first", "a"),
        ("warm", "long", "second", "b"),
    ]


@pytest.mark.parametrize(
    "middle",
    [
        '<add change="#s1"><del change="#s2">warm</del></add>',
        '<del change="#s2"><add change="#s1">warm</add></del>',
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "<subst>{}</subst>"])
def test_stages_side_by_side_are_layers_too(read, middle, wrapper):
    layers = wrapper.format(f'<del change="#s1">cold</del>{middle}<add change="#s2">long</add>')
    corpus = read(f"<p>a {layers} day</p>")
    assert [(m.before, m.after, m.stage) for m in corpus.modifications] == [
        ("cold", "warm", "s1"),
        ("warm", "long", "s2"),
    ]
    assert words(corpus) == "a -cold -+warm +long day"


def test_a_substjoin_is_one_replacement_that_leaves_the_words_between_alone(read):
    corpus = read(
        '<del xml:id="d">rain</del> fell today <add xml:id="a">snow</add><substJoin target="#d #a"/>'
    )
    assert rows(corpus) == [("rain", "snow", "rain", "snow")]
    assert corpus.modification.tolist() == [0, -1, -1, 0]


def test_a_word_that_an_apostrophe_parts_from_its_change_belongs_to_it(read):
    corpus = read('<p><del next="#d">for</del> the dog\'<del xml:id="d">s</del></p>')
    assert words(corpus) == "-for the -dog's +dog"
    assert corpus.modification.tolist() == [0, -1, 0, 0]


def test_transpositions_and_instant_corrections(read):
    corpus = read(
        '<seg xml:id="a">snow <del instant="true">the garden</del></seg> and <seg xml:id="b">rain</seg>',
        '<listTranspose><transpose><ptr target="#b"/><ptr target="#a"/></transpose></listTranspose>',
    )
    assert [(m.before, m.after, m.detail) for m in corpus.modifications] == [
        ("snow rain", "rain snow", "word order"),
        ("the garden", "", "false start"),
    ]


def test_indexes_in_back_are_no_text_and_all_that_is_not_read_is_counted(read):
    back = "<div><head>Works</head><listBibl><bibl>Plays</bibl></listBibl></div>"
    back += '<div type="index"><p>Rome</p></div><list><item>Paris</item></list>'
    corpus = read(
        '<p>day<note resp="#ed">jour</note> <retrace>night</retrace></p>',
        wrapper=f"<text><body>{{}}</body><back>{back}<div><p>farewell</p></div></back></text>",
    )
    assert words(corpus) == "day night farewell"
    assert [note.partition(": ")[2] for note in corpus.notes] == [
        "2 <div>, 1 <note>, 1 <list>.",
        "1 <retrace>.",
    ]


def test_markup_of_another_namespace_is_counted(read):
    corpus = read("<p>a <x:wavy>cold</x:wavy> day</p>", wrapper='<text xmlns:x="urn:x">{}</text>')
    assert words(corpus) == "a cold day"
    assert corpus.notes[0].endswith("1 <x:wavy>.")


def test_a_rendition_means_what_the_header_declares(read):
    header = '<rendition xml:id="s">font-size: small</rendition>'
    assert words(read('<p><hi rendition="#s">cold</hi> day</p>', header)) == "cold day"


@pytest.mark.parametrize(
    ("attributes", "date"),
    [
        ('notBefore="1801" notAfter="1805-03"', "1801/1805-03"),
        ('from-iso="1801" to-iso="1801"', "1801"),
        ('notAfter="1805"', "../1805"),
    ],
)
def test_a_range_of_dates_stays_one(read, attributes, date):
    assert read("<p/>", f"<origDate {attributes}>early</origDate>").documents[0].date == date


def markup(inner):
    tags = st.sampled_from(
        ["del", "add", "subst", "mod", "restore", "hi", "choice", "note", "p", "fw", "line"]
    )
    return st.builds(lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>", tags, st.lists(inner, max_size=4))


ATOMS = [
    " ",
    "\n",
    "cold",
    "day",
    "s",
    "-",
    "'",
    "<gap/>",
    "<lb/>",
    '<lb break="no"/>',
    '<delSpan spanTo="#e"/>',
    '<zone corresp="#e"><line><add>night</add></line></zone>',
    '<del xml:id="d" next="#d">win</del>',
    '<transpose><ptr target="#d"/><ptr target="#s"/></transpose>',
    '<seg xml:id="s">dow</seg>',
    '<del change="#s2"><add change="#s1">warm</add></del>',
    '<add change="#s2">long</add>',
    '<undo target="#d"/>',
]


@settings(max_examples=300)
@given(
    st.lists(
        st.recursive(st.sampled_from([*ATOMS, '<anchor xml:id="e"/>']), markup, max_leaves=12), max_size=6
    )
)
def test_any_markup_gives_a_consistent_corpus(read, parts):
    corpus = read(f"<p>{''.join(parts)}</p>")
    text = corpus.documents[0].text
    assert (corpus.offsets[1:, 0] >= corpus.offsets[:-1, 0]).all()
    assert (corpus.modification[corpus.deleted | corpus.added] >= 0).all()
    for form, (start, stop) in zip(corpus.form, corpus.offsets, strict=True):
        assert (corpus.forms[form][0], corpus.forms[form][-1]) == (text[start], text[stop - 1])
    for change in corpus.modifications:
        assert all(0 <= mark.start <= mark.stop <= len(text) for mark in change.marks)


@pytest.mark.slow
def test_real_editions(data):
    berlin, whitman = (read_corpus(data / "editions" / name) for name in ("berlin", "whitman"))
    assert berlin.num_documents == 190
    assert 230_000 < berlin.num_tokens < 260_000
    assert sum("has no anchor" in note for note in berlin.notes) == 18
    assert [name for name, _ in whitman.skipped] == ["brl.00002.xml"]
    assert {document.language for document in whitman.documents} == {"en"}
