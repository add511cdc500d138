"""The manual stays true: its Python runs, its commands parse and its links lead somewhere."""

import re

import pytest
from manual import ROOT, check_commands_parse, code_lines, commands, pages_in, run_python

import variorum

PAGES = pages_in(ROOT)


def links(page):
    targets = re.findall(r"\]\(([^):\s]+)\)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8")))
    return [
        (page.parent / path if path else page, anchor)
        for path, _, anchor in (target.partition("#") for target in targets)
    ]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(parts_fn):
    pages = [page for page in PAGES if any(parts_fn(page))]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


@pages_with(lambda page: code_lines(page, "python"))
def test_the_python_runs(page, tmp_path, monkeypatch):
    run_python(page.stem, "\n".join(code_lines(page, "python")), tmp_path, monkeypatch)


@pages_with(commands)
def test_the_commands_parse(page):
    check_commands_parse(page)


@pages_with(links)
def test_the_links_lead_somewhere(page):
    assert [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(ROOT.glob("docs/*.md")) - {index} <= {path for path, _ in links(index)}


def test_the_reference_has_every_public_name():
    named = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text("utf-8")))
    packages = (variorum, variorum.models, variorum.inference, variorum.evaluation)
    assert {name for package in packages for name in package.__all__} - named == set()
