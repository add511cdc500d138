import numpy as np
import pytest
from collation_samples import cells, read_written

from variorum import InputError, read_collation
from variorum.inference.stemmata.screening import without_blank_witnesses
from variorum.texts.collation.running_text import running_text


def declared(*sigla):
    return "<listWit>" + "".join(f'<witness xml:id="{siglum}"/>' for siglum in sigla) + "</listWit>"


def app(*readings):
    """Each reading is "lem|wit|text" or "rdg|wit|text", with any further attributes after the tag."""
    parts = [reading.split("|", 2) for reading in readings]
    return "<app>" + "".join(
        f"<{tag}{f' wit="{wit}"' if wit else ''}>{text}</{tag.split()[0]}>" for tag, wit, text in parts
    ) + "</app>"  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def read(body, header=declared("A", "B", "C"), **options):  # noqa: B008
        text = f"<teiHeader><sourceDesc>{header}</sourceDesc></teiHeader><text><body>{body}</body></text>"
        return read_written(
            tmp_path, "a.xml", f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{text}</TEI>', **options
        )

    return read


def test_a_negative_apparatus_gives_the_lemma_to_the_rest(read):
    first, second = app("lem||lux", "rdg|#B|lumen"), app("lem||est", "rdg|#A|", "rdg|#C|om.")
    collation = read(f'<div n="2"><l n="7">fiat {first} et<note>no</note> facta {second}.</l></div>')
    assert cells(collation) == [["lux", "lumen", "lux"], ["", "est", ""]]
    assert (collation.shared_text, collation.unit_labels) == (("fiat", "et facta", "."), ("2.7", "2.7"))


def test_a_lemma_that_always_names_only_the_base_manuscript_is_negative(read):
    collation = read((app("lem|#A|lux", "rdg|#B|lumen") + app("lem|#A|et", "rdg|#C|ac")) * 5)
    assert cells(collation)[:2] == [["lux", "lumen", "lux"], ["et", "et", "ac"]]


@pytest.mark.parametrize(
    "entry",
    [
        app("lem|#A|lux", "rdg|#B|lumen"),
        app("rdg|A|lux", "rdg|list.xml#B|lumen"),
        app("lem||lux", "rdg|#A|lux", "rdg|#B|lumen"),
        app('lem resp="#Ed"||lucem', "rdg|#A|lux", "rdg|#B|lumen"),
        app("lem||lux", "rdg|#B|lumen", 'rdg type="lac"|#C|'),
        app("lem||lux", "rdg|#B|lumen", 'rdg|#C|<gap reason="illegible"/>'),
        app("lem||lux", "rdg|#B|lumen", 'witDetail type="lac"|#C|'),
        app("rdg||lux<wit>A</wit>", "rdg||lumen<wit><idno>B</idno></wit>", "rdg|#C|lac."),
        '<app><lem>lux</lem><rdgGrp wit="#B"><rdgGrp><rdg>lumen</rdg></rdgGrp></rdgGrp>'
        '<rdgGrp type="illegible"><rdgGrp><rdg wit="#C"/></rdgGrp></rdgGrp></app>',
        '<app><rdgGrp resp="#Ed"><lem>lucem</lem></rdgGrp>'
        '<rdg wit="#A">lux</rdg><rdg wit="#B">lumen</rdg></app>',
        app("lem||lux", "rdg|#B|lumen", 'rdg|#C|<hi rend="italic">deest</hi>'),
        app("lem||lux", "rdg|#B|lumen", "rdg|#C|<unclear/>"),
        '<app><rdgGrp><lem wit="#A">lux</lem></rdgGrp><rdgGrp wit="#B"><rdg>lumen</rdg></rdgGrp></app>',
    ],
)
def test_ways_to_say_that_a_witness_gives_no_evidence(read, entry):
    assert cells(read(entry + app("rdg|#A #B #C|et")))[0] == ["lux", "lumen", None]


@pytest.mark.parametrize(
    "header", ["", declared("A"), f"<listBibl><bibl>{declared('A', 'B', 'C')}</bibl></listBibl>"]
)
def test_the_list_of_witnesses_may_be_absent_partial_or_nested(read, header):
    collation = read(app("rdg|#A #B|lux", "rdg|#C|lumen"), header)
    assert (collation.witnesses, cells(collation)) == (("A", "B", "C"), [["lux", "lux", "lumen"]])


def test_a_siglum_that_is_a_slip_is_set_aside_and_named(read):
    collation = read(app("rdg|#A #B|lux", "rdg|#C|lumen") * 9 + app("rdg|#A #BB|et", "rdg|#C|ac"))
    assert collation.witnesses == ("A", "B", "C")
    assert any("Set aside BB" in note for note in collation.notes)


def test_conjectures_and_editions_are_not_witnesses(read):
    entry = app("lem||lux", 'rdg source="#Ald"||nox', 'rdg resp="#Ed"||dux', "rdg|#B #Ald|lumen")
    collation = read(entry, declared("A", "B") + '<bibl xml:id="Ald"/>')
    assert (collation.witnesses, collation.readings) == (("A", "B"), (("lux", "lumen"),))


def test_sigla_and_dates_come_from_the_list(read):
    header = """<listWit>
        <witness xml:id="M1"><abbr>B′</abbr><origDate notBefore="0900" notAfter="0999-12-31"/></witness>
        <witness n="Vat lat"><origDate when="1150"/></witness><witness n="01"/><witness xml:id="_1" n="1"/>
        <witness xml:id="a" n="5"/><witness xml:id="A"/></listWit>"""
    collation = read(app("rdg|#M1 Vat lat 01 #a|lux", "rdg|#_1 #A|lumen"), header)
    assert collation.witnesses == ("B′", "Vat lat", "01", "1", "a", "A")
    assert cells(collation) == [["lux", "lux", "lux", "lumen", "lux", "lumen"]]
    assert collation.dates == {"B′": (900, 999), "Vat lat": (1150, 1150)}


@pytest.mark.parametrize(
    "group",
    [
        declared("B", "C").replace("<listWit", '<listWit xml:id="f"'),
        f'<witness xml:id="f">{declared("B", "C")}</witness>',
    ],
)
def test_a_group_stands_for_its_members_unless_one_is_named(read, group):
    body = app("lem||lux", "rdg|#f|lumen") + app("rdg|#C|ac", "rdg|#A #f|et")
    assert cells(read(body, declared("A") + group)) == [["lux", "lumen", "lumen"], ["et", "et", "ac"]]


def test_a_nested_entry_is_a_unit_for_the_witnesses_that_have_the_passage(read):
    collation = read(app(f"lem||fiat {app('lem||lux', 'rdg|#B|lumen')}", "rdg|#C|"))
    assert cells(collation) == [["fiat lux", "fiat lux", ""], ["lux", "lumen", None]]


def test_lacunae_and_fragments(read):
    marks = ["#B|<lacunaStart/>", "#A|x", "#C|<witStart/>y", "#B|<lacunaEnd/>z", "#C|y<witEnd/>", "#A|x"]
    collation = read("".join(app("lem||w", f"rdg|{mark}") for mark in marks))
    assert ["".join(cell or "-" for cell in row) for row in zip(*cells(collation), strict=True)] == [
        "wxwwwx",
        "---zww",
        "--ywy-",
    ]


def test_a_lacuna_marked_in_the_running_text(read):
    entry = app("lem||lux", "rdg|#B|lumen")
    collation = read(f'{entry}<lacunaStart wit="#C"/>{entry}<lacunaEnd wit="#C"/>{entry}')
    assert [row[2] for row in cells(collation)] == ["lux", None, "lux"]


@pytest.mark.parametrize(
    "body",
    [
        '<p>fiat <anchor xml:id="s"/>lux<app from="#s"><rdg wit="#B">lumen</rdg></app> et</p>',
        '<p>fiat <app to="#e"><rdg wit="#B">lumen</rdg></app>lux<anchor xml:id="e"/> et</p>',
        '<p>fiat <anchor xml:id="s"/>lux<anchor xml:id="e"/> et</p>'
        '<listApp><app from="#s" to="#e"><rdg wit="#B">lumen</rdg></app></listApp>',
        '<p>fiat <w xml:id="s">lux</w> et</p>'
        '<listApp><app from="#s"><rdg wit="#B">lumen</rdg></app></listApp>',
    ],
)
def test_double_end_points(read, body):
    collation = read(body)
    assert (cells(collation), collation.shared_text) == ([["lux", "lumen", "lux"]], ("fiat", "et"))


def test_who_omits_a_passage_has_no_reading_inside_it(read):
    collation = read(
        '<app to="#e"><rdg wit="#C"/></app>fiat <app to="#e"><rdg wit="#B">et praem.</rdg></app>'
        'lux,<anchor xml:id="e"/>'
    )
    assert cells(collation) == [["fiat lux", "fiat lux", ""], ["lux", "et lux", None]]


def test_ambiguous_readings(read):
    readings = ['rdg n="a"|#A|lux', 'rdg n="b"|#B|lumen', 'rdg n="c"|#D|nox']
    body = app(*readings, 'witDetail type="ambiguous" target="a b"|#C|') + app("rdg|#A #C|et", "rdg|#B #C|ac")
    assert [row[2] for row in cells(read(body))] == [{"lux", "lumen"}, {"et", "ac"}]


def test_empty_readings_are_told_apart_by_number(read):
    body = app('rdg n="a"|#A|', 'rdg n="b"|#B #C|') + app('rdg n="a"|#A|et', 'rdg n="b"|#B|', 'rdg n="c"|#C|')
    assert cells(read(body)) == [["[a]", "[b]", "[b]"], ["et", "", "[c]"]]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<w>fiat</w><w>lux</w>", "fiat lux"),
        ("lu<del>ci</del>x", "lux"),
        ('lu <lb break="no"/> x<note>sic</note>', "lux"),
        ("<choice><abbr>dns</abbr><expan>dominus</expan></choice>", "dominus"),
        ("<choice><corr>lux</corr><sic>lvx</sic></choice>", "lvx"),
        ('<subst><gap reason="illegible"/><add>lux</add></subst>', "lux"),
        ('lu<gap reason="lost"/>', "lu[…]"),
        ('<gap reason="omitted"/>', ""),
        ("<choice><expan/><abbr>dns</abbr></choice>", "dns"),
        ('<g ref="#con"/>tra', "⟨con⟩tra"),
        ("deest", "deest"),
        ('<add copyOf="#l"/>', "nox"),
    ],
)
def test_the_text_of_a_reading(read, markup, text):
    assert read(app('lem xml:id="l"||nox', f"rdg|#B|{markup}") + app("lem||et")).row(0)[1] == text


CORRECTED = app("rdg|424* 33|lux", "rdg|424C1|lumen", "rdg|424C2|nox") + app("rdg|424|et", "rdg|33|ac")


@pytest.mark.parametrize(
    ("listed", "correctors", "sigla"),
    [
        (["424", "33"], "declared", ("424", "33")),
        (["424", "33"], "own", ("424", "33", "424C1", "424C2")),
        (["424", "424C1", "33"], "declared", ("424", "424C1", "33")),
        (["424", "424C1", "33"], "omit", ("424", "33")),
        ([], "declared", ("424", "33", "424C1", "424C2")),
    ],
)
def test_correctors(read, listed, correctors, sigla):
    header = "<listWit>" + "".join(f'<witness n="{siglum}"/>' for siglum in listed) + "</listWit>"
    collation = read(CORRECTED, header, correctors=correctors)
    expected = {"424": ["lux", "et"], "33": ["lux", "ac"], "424C1": ["lumen", None], "424C2": ["nox", None]}
    assert collation.witnesses == sigla
    assert cells(collation) == [[expected[siglum][unit] for siglum in sigla] for unit in range(2)]


@pytest.mark.parametrize(
    "first",
    [
        ['rdg type="a.c."|#B|nox'],
        ["rdg|#B (a.c.)|nox"],
        ['rdg xml:id="r"|#B|nox', 'witDetail target="#r"|#B|a.c.'],
    ],
)
def test_a_reading_before_correction(read, first):
    body = app("lem||lux", *first) + app("lem||et", "rdg|#B|ac")
    assert cells(read(body)) == [["lux", "nox", "lux"], ["et", "ac", "et"]]
    own = read(body, correctors="own")
    assert (own.witnesses[3], cells(own)) == (
        "B (a.c.)",
        [["lux", "lux", "lux", "nox"], ["et", "ac", "et", "ac"]],
    )


def test_xml_that_is_no_apparatus_is_refused(read):
    with pytest.raises(InputError, match="no app elements"):
        read("<p>fiat lux</p>")
    with pytest.raises(InputError, match=r"a\.xml, line 2, is not well-formed"):
        read("<p>\n</div>")


def test_entities_are_expanded_but_never_fetched(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    text = "<!DOCTYPE TEI [<!ENTITY e {}>]><TEI>" + app("rdg|A|&e;", "rdg|B|x") + "</TEI>"
    assert read_written(tmp_path, "a.xml", text.format('"lux"')).row(0) == ["lux", "x"]
    with pytest.raises(InputError, match="never loaded"):
        read_written(tmp_path, "a.xml", text.format(f'SYSTEM "{(tmp_path / "private.txt").as_uri()}"'))


def text_of(collation, siglum):
    return running_text(collation, collation.states[collation.witnesses.index(siglum)].tolist())


def noted(collation, words):
    return any(words in note for note in collation.notes)


def test_a_nested_reading_stands_in_place_of_its_lemma(read):
    innermost = app("lem||", "rdg|#B|valde")
    inner = app(f"lem||lux {innermost} bona", "rdg|#A|nox")
    body = f"et {app(f'lem||fiat <hi>{inner}</hi> hodie', 'rdg|#C|sit')} amen"
    collation = read(body, declared("A", "B", "C", "D"))
    assert [text_of(collation, siglum) for siglum in "ABCD"] == [
        "et fiat nox hodie amen",
        "et fiat lux valde bona hodie amen",
        "et sit amen",
        "et fiat lux bona hodie amen",
    ]


def test_end_points_inside_others_in_any_order(read):
    collation = read(
        '<p><w xml:id="a">fiat</w> <w xml:id="b">lux</w> et</p><listApp>'
        '<app from="#a" to="#a"><rdg wit="#B">sit</rdg></app>'
        '<app from="#a" to="#b"><rdg wit="#C"/></app></listApp>'
    )
    assert cells(collation) == [["fiat lux", "fiat lux", ""], ["fiat", "sit", None]]
    assert [text_of(collation, siglum) for siglum in "ABC"] == ["fiat lux et", "sit lux et", "et"]


def test_entries_on_one_stretch_are_one_unit(read):
    collation = read(
        '<p>fiat <app to="#e"><rdg wit="#B">lumen</rdg></app> '
        '<hi><app to="#f"><rdg wit="#C">nox</rdg></app></hi>'
        'lux<anchor xml:id="e"/> <anchor xml:id="f"/>et</p>'
    )
    assert cells(collation) == [["lux", "lumen", "nox"]]


def test_an_empty_lemma_between_end_points_is_the_text_there(read):
    entry = '<app from="#s" to="#s"><lem wit="#A"/><rdg wit="#B">lumen</rdg><rdg wit="#C"/></app>'
    assert cells(read(f'<p><w xml:id="s">lux</w></p>{entry}')) == [["lux", "lumen", ""]]
    assert noted(read(entry), "lacks the end points of 1 entry")


@pytest.mark.parametrize("count", [3, 11, 60])
def test_no_witness_reads_conjectures_however_many(read, count):
    collation = read(
        app("rdg|#A #C|et", "rdg|#B|ac") + app('lem source="#Ed"||lucem', "rdg|#A #B|lux") * count
    )
    assert cells(collation)[1:] == [["lux", "lux", None]] * count


def test_a_source_on_every_lemma_names_the_printed_text(read):
    collation = read(
        (app('lem source="#Ed"||lux', "rdg|#B|lumen") + app('lem source="#Ed"||et', "rdg|#C|")) * 6
    )
    assert cells(collation)[0] == ["lux", "lumen", "lux"]


@pytest.mark.parametrize(
    "hands",
    [
        '<listWit><witness xml:id="Bx"/><witness xml:id="Bpc"/></listWit>',
        '<listWit><witness xml:id="Bx"><abbr>B<hi rend="superscript">x</hi></abbr></witness></listWit>',
        '<msDesc><msIdentifier/></msDesc><listWit><witness xml:id="Bx"/></listWit>',
        '<handDesc><handNote xml:id="Bx"><abbr type="siglum">B1</abbr></handNote></handDesc>',
    ],
)
def test_hands_inside_a_witness_are_its_layers(read, hands):
    header = f'<listWit><witness xml:id="A"/><witness xml:id="B">{hands}</witness></listWit>'
    collation = read(app("lem||lux", "rdg|#Bx|nox") + app("lem||et", "rdg|#B|ac"), header)
    assert (collation.witnesses, cells(collation)) == (("A", "B"), [["lux", "lux"], ["et", "ac"]])


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ('hand="#h1" varSeq="2"', 'hand="#h0" varSeq="3"'),
        ('varSeq="1"', 'varSeq="2"'),
        ('hand="#scribe"', 'hand="#corr1"'),
        ("", 'hand="#m1"'),
        ('hand="#m1"', 'hand="#m11"'),
        ('hand="#brown"', 'hand="#red1"'),
    ],
)
def test_a_witness_cited_twice_has_its_first_reading(read, first, later):
    header = declared("A", "B") + '<handNote xml:id="brown" scope="major"/>'
    entry = app(f"rdg {later}|#A|lumen", f"rdg {first}|#A|lux", "rdg|#B|nox")
    assert cells(read(entry, header)) == [["lux", "nox"]]


def test_the_lections_of_a_lectionary_are_one_witness(read):
    body = app("rdg|L7/1 L7/2|lux", "rdg|33|nox") + app("rdg|L7-1 33|et", "rdg|L7-2|ac")
    for header in ("", '<witness n="L7"/><witness n="33"/>'):
        collation = read(body, header)
        assert (collation.witnesses, cells(collation)) == (
            ("L7", "33"),
            [["lux", "nox"], [{"et", "ac"}, "et"]],
        )


def test_a_whole_verse_entry_and_a_first_reading_that_names_no_witness(read):
    verse = app("lem|editorial|Whole verse", 'rdg type="lac"|5|Def.', 'rdg type="lac"|6|Om.')
    entry = app("lem|base|Lux", 'rdg n="a"||lux', 'rdg n="b"|7|nox')
    collation = read(f"<ab>{verse.replace('<app', '<app type="lac"')}{entry}</ab><ab>{entry}</ab>", "")
    assert dict(zip(collation.witnesses, zip(*cells(collation), strict=True), strict=True)) == {
        "base": ("Lux", "Lux"),
        "7": ("nox", "nox"),
        "5": (None, "lux"),
        "6": ("", "lux"),
    }


def test_remarks_change_no_reading_and_are_counted(read):
    readings = 'rdg xml:id="a"|#A #B|lux<note>sic</note>', 'rdg xml:id="b"|#C|nox<ptr/>', 'rdg n="c"||dux'
    collation = read(app(*readings, 'witDetail target="#a #b"|#A #C|in gold'))
    assert cells(collation) == [["lux", "lux", "nox"]]
    assert all(
        noted(collation, words) for words in ("1 <note>", "1 <ptr>", "1 <witDetail>", "1 reading for which")
    )


def test_a_glyph_is_what_the_header_maps_it_to(read):
    header = declared("A", "B") + '<glyph xml:id="q"><mapping type="standard">que</mapping></glyph>'
    assert cells(read(app('rdg|#A|at<g ref="#q"/>', "rdg|#B|atque"), header)) == [["atque", "atque"]]


def test_deest_again_and_again_is_the_editors_word(read):
    collation = read("".join(app(f"lem||{word}", "rdg|#B|deest") for word in ("lux", "nox", "via", "desit")))
    assert [row[1] for row in cells(collation)] == [None, None, None, "deest"]


def test_readings_without_any_witness_are_refused(read):
    with pytest.raises(InputError, match="No reading names a witness"):
        read(app("lem||lux", "rdg||lumen"))


def test_a_unit_has_the_types_of_its_entry_and_its_variants(read):
    first = app("lem||lux", 'rdg ana="#spelling"|#B|lvx', 'rdg type="lac"|#C|').replace(
        "<app", '<app type="minor"'
    )
    assert read(first + app("lem||et", "rdg|#B|ac")).unit_types == (("minor", "spelling"), ())


def negative_apparatus(departures):
    """From whether each of the witnesses A, B... departs at each entry."""
    sigla = "ABCDEFG"[: len(departures)]
    cited = (
        " ".join(siglum for siglum, departs in zip(sigla, column, strict=True) if departs)
        for column in departures.T
    )
    return "".join(app("lem||lux", *([f"rdg|{wit}|nox"] if wit else [])) for wit in cited), declared(*sigla)


def test_silence_is_agreement_only_where_a_witness_was_collated(read):
    departures = np.random.default_rng(0).random((6, 300)) < np.array([0, 0.04, 0.3, 0.3, 0.3, 0])[:, None]
    departures[2, 99:181] = [True, *[False] * 80, True]
    departures[5, [20, 150, 270]] = True
    collation = read(*negative_apparatus(departures))
    lost = [np.flatnonzero(row < 0).tolist() for row in collation.states]
    assert lost[:5] == [[], [], list(range(100, 180)), [], []]
    assert [unit for unit in range(300) if unit not in lost[5]] == [20, 150, 270]
    assert noted(collation, "C (80 cells), F (297 cells)")
    assert without_blank_witnesses(collation).witnesses == tuple("ABCDE")
    assert read(*negative_apparatus(departures), rename={"F": "V"}).consulted == ("V",)
    trusted = read(*negative_apparatus(departures), collated=["C", "F"])
    assert (trusted.coverage.min(), trusted.consulted) == (1, ())
    with pytest.raises(InputError, match="no witness Z"):
        read(*negative_apparatus(departures), collated=["Z"])


def test_calpurnius(data):
    collation = read_collation(data / "collations" / "calpurnius_editio.xml")
    coverage = dict(zip(collation.witnesses, collation.coverage, strict=True))
    assert coverage["cod. Vindob."] < 0.01 < 0.95 < min(coverage["N"], coverage["G"], coverage["α"])
    assert "cod. Vindob." in collation.consulted
    assert "ferventia iniusta susurro" in text_of(collation, "P")


def test_included_chapters_are_read_and_missing_ones_named(read, tmp_path):
    (tmp_path / "one.xml").write_text(f"<div>{app('lem||lux', 'rdg|#B|nox')}</div>")
    include = '<include xmlns="http://www.w3.org/2001/XInclude" href="{}.xml"/>'
    collation = read(include.format("one") + include.format("two"))
    assert cells(collation) == [["lux", "nox", "lux"]]
    assert noted(collation, "two.xml, which is not a file")
