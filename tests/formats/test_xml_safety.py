"""An XML file never brings another file's text with it. .ci/check-wheel runs this on the oldest lxml too."""

import pytest
from lxml import etree

from variorum import InputError
from variorum.formats.xml import parse_xml

DOCTYPES = {
    "entity": '[<!ENTITY word SYSTEM "{folder}/other.txt">]',
    "entity inside an entity": '[<!ENTITY far SYSTEM "{folder}/other.txt"><!ENTITY word "&far;">]',
    "parameter entity": '[<!ENTITY % far SYSTEM "{folder}/other.dtd">%far;]',
    "external subset": 'SYSTEM "{folder}/other.dtd"',
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    (tmp_path / "other.dtd").write_text('<!ENTITY word "private">')
    return tmp_path


@pytest.mark.parametrize("doctype", DOCTYPES.values(), ids=DOCTYPES)
def test_an_entity_from_another_file_is_refused(folder, doctype):
    path = folder / "letter.xml"
    path.write_text(f"<!DOCTYPE TEI {doctype.format(folder=folder.as_uri())}><TEI>&word;</TEI>")
    with pytest.raises(InputError, match="never loaded") as refusal:
        parse_xml(path)
    assert "private" not in str(refusal.value)


def test_an_inclusion_is_not_followed(folder):
    target = f'href="{folder.as_uri()}/other.txt" parse="text"'
    include = f'<include xmlns="http://www.w3.org/2001/XInclude" {target}/>'
    (path := folder / "letter.xml").write_text(f"<TEI>{include}</TEI>")
    assert b"private" not in etree.tostring(parse_xml(path), method="text")


def test_a_file_that_names_a_dtd_and_needs_nothing_from_it_is_read(folder):
    (path := folder / "letter.xml").write_text('<!DOCTYPE TEI SYSTEM "tei.dtd"><TEI>text</TEI>')
    assert parse_xml(path).text == "text"
