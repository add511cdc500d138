"""A stored cell is used again exactly while the code that made it stands."""

import importlib
import os
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

from variorum.evaluation import METHODS, fingerprints, resuming, run_sweep
from variorum.evaluation.fingerprints import fingerprint
from variorum.simulation.traditions import simulate_tradition

FILES = {
    "my_method": """
import re
from functools import cache, partial

import numpy as np

import my_helpers
import variorum
from variorum.evaluation import infer
from variorum.models import Uniform

SETTINGS = {"order": ["first"], "kinds": {"a", "b", "c"}, "weights": np.full(2000, 1.0)}
SETTINGS["weights"][1000] = 0.25
PATTERN = re.compile("word")
UNUSED = 7

@cache
def boost():
    return 1.5

class Base(Uniform):
    @property
    def edge_shape(self):
        return 2.5

class Mine(Base):
    @classmethod
    def pattern(cls):
        return PATTERN

    def site_weight(self, site):
        return boost() * my_helpers.weight()

def make(options):
    def method(collation, seed, rounds=3):
        from my_late import late
        return infer(collation, seed, model=Mine(0.03), x=[late(x) for x in options], **SETTINGS)
    return method

method = partial(make(["captured"]), rounds=4)
""",
    "my_helpers": "def weight():\n    return 3.5\n\ndef unused():\n    return 8\n",
    "my_late": "def late(x):\n    return 4.5\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes the user's modules, with one text replaced, and imports them anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    written = set()

    def load(old="", new="", files=FILES):
        assert any(old in text for text in files.values())
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            written.add(name)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(next(iter(files))).method

    yield load
    for name in written:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[(number, "9") for number in ("0.25", "1.5", "2.5", "3.5", "4.5")],
        *[(word, '"other"') for word in ('"first"', '"b"', '"word"', '"captured"')],
        ("0.03", "0.04"),
        ("boost() *", "boost() +"),
        ("rounds=4", "rounds=5"),
    ],
)
def test_a_change_in_anything_that_a_method_reaches_shows(load, old, new):
    assert fingerprint(load()) != fingerprint(load(old, new))


@pytest.mark.parametrize(
    ("old", "new"), [("UNUSED = 7", "UNUSED = 9"), ("return 8", "return 9"), ("@cache", "# A note\n\n@cache")]
)
def test_other_changes_do_not(load, old, new):
    assert fingerprint(load()) == fingerprint(load(old, new))


def test_a_models_prior_and_another_process(load, tmp_path):
    from numpyro.distributions import Beta

    from variorum.evaluation import infer
    from variorum.models import Uniform

    marks = [fingerprint(partial(infer, model=Uniform(Beta(1.0, count)))) for count in (10.0, 10.0, 20.0)]
    assert marks[0] == marks[1] != marks[2]
    program = """
import functools, my_method, numpyro.distributions as dist
from variorum.evaluation import fingerprints, infer

with_prior = functools.partial(infer, model=my_method.Uniform(dist.Beta(1.0, 10.0)))
print(*map(fingerprints.fingerprint, (my_method.method, with_prior)))
"""
    expected = [fingerprint(load()), marks[0]]
    settings = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=settings, text=True)
    assert printed.split() == expected


def test_a_built_in_method_changes_with_the_modules_that_it_uses_and_no_others(tmp_path, monkeypatch):
    def marks():
        fingerprints._variorum_version.cache_clear()
        return {name: fingerprint(METHODS[name]) for name in ("nj", "iqtree")}

    before = marks()
    (tmp_path / "edited.py").write_text("edited")
    with monkeypatch.context() as patch:
        edited = {"variorum.inference.semstem": tmp_path / "edited.py"}
        files = fingerprints.module_files() | edited
        patch.setattr(fingerprints, "module_files", lambda: files)
        after = marks()
    assert (after["nj"] == before["nj"], after["iqtree"] == before["iqtree"]) == (False, True)
    assert marks() == before


STAR = {
    "my_star": """
from variorum import Stemma

def centre(collation):
    return collation.witnesses[0]

def method(collation, seed):
    return Stemma.from_edges((centre(collation), x) for x in collation.witnesses if x != centre(collation))
"""
}
sweep = partial(run_sweep, {"small": simulate_tradition(num_witnesses=8, num_words=40)}, repetitions=2)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edited_helper_is_run_again_in_every_cell_also_by_workers(load, tmp_path, jobs):
    stored = partial(sweep, store=tmp_path / "cells", jobs=jobs)
    first = stored({"star": load(files=STAR)})
    edited = {"star": load("[0]", "[3]", STAR)}
    (score,) = set(stored(edited, repetitions=4)["score"])
    assert score == sweep(edited, jobs=1)["score"][0] != first["score"][0]
    pd.testing.assert_frame_equal(stored({"star": load(files=STAR)}), first)


def test_a_later_variorum_keeps_the_cells_of_unchanged_methods_and_data(load, tmp_path, monkeypatch):
    def stored(seed):
        data = {"made": simulate_tradition(num_witnesses=8, num_words=40, seed=seed)}
        return run_sweep(data, {"star": load(files=STAR)}, repetitions=2, jobs=1, store=tmp_path / "cells")

    first = stored(seed=0)
    monkeypatch.setattr(resuming, "running_version", lambda: "later")
    pd.testing.assert_frame_equal(stored(seed=0), first)
    monkeypatch.setattr(resuming, "running_version", lambda: "one that simulates otherwise")
    assert not set(stored(seed=1)["score"]) & set(first["score"])
