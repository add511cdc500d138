"""Pack what a release saves, what it reads back from that, and its manual, for later versions to open.

    PYTHONPATH=CHECKOUT python make.py CHECKOUT ARCHIVE.tar.xz

7582553.tar.xz came from a checkout of that commit. An archive is made once and never changed.
"""

import hashlib
import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

import variorum
from variorum.cli import main

COMMANDS = {
    "tradition": "simulate --witnesses 7 --words 200 --alpha 0.1 --lost 0.4 --lacunae 0.05"
    " --contamination 0.15 --shape binary --seed 0",
    "stemma": "stemma tradition/collation.csv --effort 0.05",
    "reasons": "reasons edition --reason sickness=fever --reason money=debt",
    "sweep": "sweep tradition --method nj --text-missing 0 0.3 --repetitions 2 --jobs 1",
}
STEMMA_FITS = ("stemma/posterior.nc", "semstem.nc")
REASON_FITS = ("reasons/posterior.nc", "discovered.nc")
MODULES = (
    *("variorum", "variorum.models", "variorum.models.reasons", "variorum.inference"),
    "variorum.evaluation",
)


def chain(collation, seed):
    sigla = collation.witnesses[seed % 3 :] + collation.witnesses[: seed % 3]
    return variorum.Stemma.from_edges(zip(sigla, sigla[1:], strict=False))  # noqa: RUF007


def sweep(**options):
    from variorum.evaluation import Benchmark, run_sweep

    fresh = partial(variorum.simulate_tradition, num_witnesses=6, num_words=100)
    data = {"fixed": Benchmark.from_folder("tradition"), "fresh": fresh}
    damage = {"nodes_missing": [0.2], "text_missing": [0.0, 0.4]}
    return run_sweep(data, {"nj": "nj", "chain": chain}, **damage, repetitions=2, jobs=1, **options)


def plain(value):
    def convert(part):
        if hasattr(part, "columns"):
            return part.to_dict("list")
        return part.tolist() if hasattr(part, "tolist") else dict(part)

    return json.loads(json.dumps(value, default=convert))


def members(owner, names):
    return {name: getattr(owner, name) for name in names.split()}


def digest(values):
    return hashlib.sha256(json.dumps(values.tolist()).encode()).hexdigest()


def arviz_groups(fit):
    return {
        name: {
            key: {"dims": variable.dims, "values": digest(variable.values)}
            for key, variable in group.variables.items()
        }
        for name, group in fit.to_datatree().children.items()
    }


def stemma_contents(path):
    fit = variorum.StemmaFit.load(path)
    tables = ("edges", "families", "relations", "evidence", "contamination_table", "readings", "text")
    return plain(
        members(fit, "method log_likelihood parameters rates settings root_probabilities notes trace draws")
        | {name: getattr(fit, name)() for name in tables}
        | {
            "collation": members(fit.collation, "witnesses readings states unit_labels dates notes"),
            "ambiguous": list(fit.collation.ambiguous.items()),
            "stemma": members(fit.stemma, "names extant edges contamination rooted changes support"),
            "convergence": fit.convergence and asdict(fit.convergence),
            "texts": {name: fit.text(name) for name in fit.stemma.names},
            "arviz": arviz_groups(fit),
        }
    )


def reason_contents(path):
    fit = variorum.ReasonFit.load(path)
    tables = "modifications suggestions reason_table probabilities token_chances"
    return plain(members(fit, f"reasons notes settings {tables}") | {"arviz": arviz_groups(fit)})


def make():
    from variorum.models.demo_edition import write_demo_edition

    Path("edition").mkdir()
    write_demo_edition(Path("edition"), num_letters=6)
    for folder, command in COMMANDS.items():
        assert main([*command.split(), "--out", folder]) == 0

    collation = variorum.read_collation("tradition/collation.csv", dates={"A": (1100, 1150)})
    unit = next(unit for unit, readings in enumerate(collation.readings) if len(readings) > 2)
    states = collation.states.copy()
    states[1, unit] = -1
    collation = replace(collation, states=states, ambiguous={(1, unit): (0, 1)})
    known = variorum.Constraints(root="A")
    variorum.infer_stemma(collation, "semstem", constraints=known, bootstrap=3, jobs=1).save("semstem.nc")
    corpus = variorum.read_corpus("edition")
    variorum.infer_reasons(corpus, num_restarts=2).save("discovered.nc", max_tokens=100)

    expected = {path: stemma_contents(path) for path in STEMMA_FITS}
    assert any(expected["stemma/posterior.nc"]["contamination_table"]["flagged"])
    assert expected["semstem.nc"]["stemma"]["rooted"]
    for path in REASON_FITS:
        expected[path] = reason_contents(path)
        expected[f"{path} applied"] = plain(variorum.ReasonFit.load(path).apply(corpus).probabilities)
    expected["cells.sqlite"] = plain(sweep(store="cells.sqlite"))
    expected["names"] = {name: __import__(name, fromlist=["__all__"]).__all__ for name in MODULES}
    assert np.isfinite(expected["cells.sqlite"]["score"]).all()
    Path("expected.json").write_text(json.dumps(expected), encoding="utf-8")


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    checkout, target = (Path(argument).resolve() for argument in sys.argv[1:])
    assert Path(variorum.__file__).is_relative_to(checkout)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make()
        Path("manual/docs").mkdir(parents=True)
        for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
            shutil.copyfile(page, "manual" / page.relative_to(checkout))
        with tarfile.open(target, "x:xz") as archive:
            archive.add(".", filter=anonymous)
