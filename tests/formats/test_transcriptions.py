from zipfile import ZipFile

import pytest
from collation_samples import cells

from variorum import InputError, align_texts, read_collation


def write_word(path, body):
    with ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>')


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def test_word_files_are_read_as_corrected(tmp_path):
    (tmp_path / "A.txt").write_text("fiat lux et facta est")
    write_word(
        tmp_path / "B.docx",
        f"<w:p>{run('fi')}{run('at lu-')}</w:p><w:p>{run('men ')}{run('nox ', '<w:strike/>')}"
        f"<w:del><w:r><w:delText>ac </w:delText></w:r></w:del><w:ins>{run('et')}</w:ins>"
        f"<w:r><w:footnoteReference/><w:tab/></w:r>{run('facta est', '<w:strike w:val="0"/>')}</w:p>",
    )
    collation = read_collation(tmp_path)
    assert [row[1] for row in cells(collation)] == ["fiat", "lumen", "et", "facta", "est"]
    assert "struck stretches (1), tracked deletions (1), notes (1)" in " ".join(collation.notes)


def test_a_word_file_alone_or_damaged_is_refused(tmp_path):
    write_word(tmp_path / "A.docx", f"<w:p>{run('lux')}</w:p>")
    (tmp_path / "B.docx").write_text("lux")
    with pytest.raises(InputError, match="Give a folder"):
        read_collation(tmp_path / "A.docx")
    with pytest.raises(InputError, match=r"B\.docx is damaged"):
        read_collation(tmp_path)


@pytest.mark.parametrize(
    ("divided", "whole"),
    [
        ("he-\nron", "heron"),
        ("he\u00ad\r\n  ron", "heron"),
        ("he¬ \nron", "heron"),
        ("he\u00adron", "heron"),
        ("reed-\nbed", "reed-bed"),
        ("Anglo-\nSaxon", "Anglo-Saxon"),
        ("heron -\nstill", "heron - still"),
    ],
)
def test_a_word_divided_at_the_end_of_a_line_is_whole(divided, whole):
    collation = align_texts({"A": f"the {divided} waits", "B": "the reed-bed waits"})
    assert " ".join(filter(None, (row[0] for row in cells(collation)))) == f"the {whole} waits"


def test_the_legacy_files_of_a_folder_are_named(tmp_path):
    for name, encoding in (("A.txt", "utf-8"), ("B.txt", "cp1252")):
        (tmp_path / name).write_text("le cœur a ses raisons", encoding)
    collation = read_collation(tmp_path)
    assert collation.readings[1] == ("cœur",)
    assert "The text of B.txt was read as Windows-1252" in " ".join(collation.notes)
