"""A program that follows a release's manual keeps working."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from manual import ROOT, check_commands_parse, pages_in, python_blocks, run_python

MODULES = {
    "variorum.compile_cache": "enable",
    "variorum.inference.parallel": "parallel_map",
    "variorum.inference.semstem": "prepare init step",
    "variorum.inference.reasons.variational": "init step minibatch_step",
}
MEMBERS = {
    "variorum.inference:chain": "prepare init step",
    "variorum:Collation": "witnesses readings states unit_labels ambiguous dates coverage notes row",
    "variorum:Stemma": "names extant edges contamination rooted changes support witnesses lost named_edges",
    "variorum:Corpus": "documents modifications lemmas notes skipped",
    "variorum:StemmaFit": "stemma log_likelihood parameters rates convergence root_probabilities notes"
    " summary edges families relations evidence contamination_table readings text revisions to_datatree",
    "variorum:ReasonFit": "modifications reason_table suggestions apply to_datatree",
    "variorum:Tradition": "collation stemma texts complete",
}


def test_its_python_runs(released, tmp_path, monkeypatch):
    """test_docs.py runs the blocks that still stand. The others run here, with those that they build on."""
    current = {block for page in pages_in(ROOT) for block in python_blocks(page)}
    pages = {page.stem: python_blocks(page) for page in pages_in(tmp_path / "manual") if python_blocks(page)}
    assert len(pages) > 10
    for name, blocks in pages.items():
        while blocks and blocks[-1] in current:
            blocks.pop()
        for place in reversed(range(1, len(blocks))):
            if "import variorum\n" in blocks[place] and set(blocks[:place]) <= current:
                blocks = blocks[place:]
                break
        (tmp_path / f"{name}-page").mkdir()
        run_python(name, "\n".join(blocks), tmp_path / f"{name}-page", monkeypatch)


def test_its_commands_parse(released):
    for page in pages_in(Path("manual")):
        check_commands_parse(page)


def test_its_names_resolve(released):
    text = "".join(page.read_text("utf-8") for page in pages_in(Path("manual")))
    shown = set(re.findall(r"\bvariorum(?:\.\w+)+", text))
    exported = {f"{module}:{name}" for module, names in released["names"].items() for name in names}
    for name in sorted(shown | exported):
        assert resolve_name(name) is not None


def test_its_modules_and_classes_have_the_members_that_it_shows():
    owners = [(import_module(path), names) for path, names in MODULES.items()]
    owners += [(resolve_name(path), names) for path, names in MEMBERS.items()]
    for owner, names in owners:
        assert set(names.split()) <= {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}, owner
