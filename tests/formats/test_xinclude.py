import pytest

from variorum import InputError
from variorum.formats.xinclude import follow_includes
from variorum.formats.xml import parse_xml

XI = 'xmlns:xi="http://www.w3.org/2001/XInclude"'


def expanded(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if name.endswith(".txt") else f"<p {XI}>{content}</p>")
    path = folder / next(iter(files))
    root = parse_xml(path)
    notes = follow_includes(root, path).notes
    return "".join(root.itertext()), notes


def test_files_parts_of_files_text_and_fallbacks(tmp_path):
    files = {
        "all.xml": 'a<xi:include href="sub/b%201.xml"/>d<xi:include href="e.xml" xpointer="it"/>'
        '<xi:include href="none.xml"><xi:fallback>f'
        '<xi:include href="g.txt" parse="text"/></xi:fallback></xi:include>h',
        "sub/b 1.xml": 'b<xi:include href="c.xml"/>',
        "sub/c.xml": "c",
        "e.xml": 'x<hi xml:id="it">e</hi>x',
        "g.txt": "g",
    }
    text, (note,) = expanded(tmp_path, files)
    assert text == "abcdefgh"
    assert "1 file: none.xml" in note


@pytest.mark.parametrize("href", ["../private.txt", "{}/private.txt", "file://{}/private.txt", "link.txt"])
def test_nothing_outside_the_folder_is_read(tmp_path, href):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link.txt").symlink_to(tmp_path / "private.txt")
    include = f'a<xi:include parse="text" href="{href.format(tmp_path)}"/>'
    text, (note,) = expanded(tmp_path, {"in/all.xml": include, "private.txt": "private"})
    assert text == "a"
    assert "outside the input's folder" in note


def test_loops_and_runaway_growth_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("variorum.formats.xinclude._SPARE_BYTES", 0)
    with pytest.raises(InputError, match="includes itself"):
        expanded(tmp_path, {"a.xml": '<xi:include href="b.xml"/>', "b.xml": '<xi:include href="a.xml"/>'})
    with pytest.raises(InputError, match="too many times"):
        expanded(tmp_path, {f"{n}.xml": f'<xi:include href="{n + 1}.xml"/>' * 9 for n in range(9)})
