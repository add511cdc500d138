import pytest
from collation_samples import cells

from variorum import InputError, read_collation
from variorum.formats.input_kinds import kinds_of

BODIES = {
    "A": "<p>in principio erat verbum et verbum erat apud deum</p>",
    "B": '<p>in prin<lb break="no"/>cipio <subst><del>est</del><add>fuit</add></subst> <note>sic</note>'
    "<choice><sic>verbvm</sic><corr>verbum</corr></choice> et verbum erat "
    '<supplied reason="omitted">apud</supplied> <choice><abbr>dm</abbr><expan>deum</expan></choice></p>',
    "C": "<p>in <supplied>prin</supplied>cipio erat <gap/> "
    '<supplied reason="lost">erat</supplied> apud deum</p>',
}
EXPECTED = [
    ["in", "principio", "erat", "verbum", "et", "verbum", "erat", "apud", "deum"],
    ["in", "principio", "fuit", "verbvm", "et", "verbum", "erat", "", "deum"],
    ["in", "principio", "erat", None, None, None, None, "apud", "deum"],
]


def tei(siglum):
    header = f'<teiHeader><title>John</title><idno type="siglum">{siglum}</idno></teiHeader>'
    return f"<TEI>{header}<text><body>{BODIES[siglum]}</body></text></TEI>"


@pytest.mark.parametrize("layout", ["folder", "corpus"])
def test_a_transcription_for_each_witness(tmp_path, layout):
    path = tmp_path if layout == "folder" else tmp_path / "all.xml"
    if layout == "folder":
        for siglum in BODIES:
            (tmp_path / f"{siglum}.xml").write_text(tei(siglum))
    else:
        path.write_text(f"<teiCorpus>{''.join(map(tei, BODIES))}</teiCorpus>")
    collation = read_collation(path)
    assert collation.witnesses == ("A", "B", "C")
    assert list(map(list, zip(*cells(collation), strict=True))) == EXPECTED
    assert "2 <supplied>, 1 <note>, 1 <del>" in collation.notes[-1]
    assert "collation" in kinds_of([path])


def test_other_xml_is_passed_over_and_a_siglum_is_not_taken_twice(tmp_path):
    (tmp_path / "A.xml").write_text(tei("A"))
    (tmp_path / "B.txt").write_text("in principio erat verbum")
    (tmp_path / "all.xml").write_text('<TEI><app><rdg wit="A">in</rdg></app></TEI>')
    collation = read_collation(tmp_path)
    assert set(collation.witnesses) == {"A", "B"}
    assert any("Passed over all.xml" in note for note in collation.notes)
    (tmp_path / "A.txt").write_text("in principio")
    with pytest.raises(InputError, match="Repeated sigla"):
        read_collation(tmp_path)
