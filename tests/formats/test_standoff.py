from lxml import etree

from variorum import read_corpus
from variorum.formats.tei.standoff import Verdict, write_standoff

INCLUDE = '<include xmlns="http://www.w3.org/2001/XInclude" href="pages/{}/>'


def targets(source, folder):
    corpus = read_corpus(source, language="en")
    verdicts = [Verdict(f"m{n}", "none", 0.5, False) for n in range(corpus.num_modifications)]
    write_standoff(corpus, (), verdicts, folder / "out.xml")
    return [span.get("target") for span in etree.parse(folder / "out.xml").iter("{*}span")]


def test_each_pointer_finds_its_elements_in_the_files_as_they_are(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "one.xml").write_text("<p>a <del>heron</del> b</p>")
    (tmp_path / "pages" / "two.xml").write_text(
        '<div><del>unused</del><p xml:id="x">c <del>egret</del></p></div>'
    )
    included = INCLUDE.format('one.xml"') + INCLUDE.format('two.xml" xpointer="x"')
    (tmp_path / "main.xml").write_text(
        f"""<TEI><teiHeader><del>header</del></teiHeader><text>{included}
        <p><hi>plain</hi> <hi rend="strikethrough">crane</hi> and
        <del>stork</del> <add xml:id="new">ibis</add>
        or <subst><del>rail</del><add>coot</add></subst></p><p rend="strikethrough">snipe</p></text></TEI>"""
    )

    def text_at(link):
        file, pointer = link.split("#")
        path = pointer.removeprefix("xpath") if "(" in pointer else f"id('{pointer}')"
        [element] = etree.parse(tmp_path / file).xpath(path)
        return "".join(element.itertext())

    found = [" ".join(map(text_at, target.split())) for target in targets(tmp_path / "main.xml", tmp_path)]
    assert found == ["heron", "egret", "crane", "stork ibis", "railcoot", "snipe"]


def test_plain_text_is_pointed_into_by_line(tmp_path):
    files = [tmp_path / "first print.txt", tmp_path / "second.txt"]
    for file, bird in zip(files, ("heron", "egret"), strict=True):
        file.write_text(f"At dawn\nthe {bird} stood\n")
    assert targets(files, tmp_path) == ["first%20print.txt#line=1,2"]
