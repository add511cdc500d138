"""Every feature's time and memory, in Python and as a command, on a small and a large simulated input.

Each feature starts in a new process with an empty compile cache, and is called twice there. Its command
is timed once the cache holds all that it needs. The peers come from `uv sync --group peers`.
"""

import json
import os
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import pandas as pd
from feature_peers import PATIENCE, PEERS, Call
from measuring import Cost, of_call, of_variorum

import variorum

# Witnesses, words, and letters in the edition.
SIZES = {"small": (11, 700, 40), "large": (45, 2500, 2000)}
KEYWORDS = {"sickness": ["fever"], "money": ["debt"]}


def make_inputs(size: str, folder: Path) -> None:
    from variorum.simulation.demo_edition import write_demo_edition

    witnesses, words, letters = SIZES[size]
    options = {"witnesses": witnesses, "words": words, "lost": 0.25, "hot-spots": 1, "seed": 2027}
    of_variorum("simulate", "--out", folder, *(f"--{name}={value}" for name, value in options.items()))
    collation = variorum.read_collation(folder / "collation.csv")
    for ending in ("xlsx", "nex", "phy"):
        variorum.write_collation(collation, folder / f"collation.{ending}")
    rows = [collation.row(unit) for unit in range(collation.num_units)]
    table = [[[{"t": cell}] if cell else [] for cell in row] for row in rows]
    (folder / "collation.json").write_text(json.dumps({"witnesses": collation.witnesses, "table": table}))
    (folder / "collation.xml").write_text(apparatus(collation.witnesses, rows), "utf-8")
    write_demo_edition(folder / "letters", num_letters=letters, seed=2027)


def apparatus(sigla: tuple[str, ...], rows: list[list[Any]]) -> str:
    def entry(unit: int, row: list[str]) -> str:
        readers = {text: " ".join(x for x, y in zip(sigla, row, strict=True) if y == text) for text in row}
        readings = (f'<rdg n="{n}" wit="{y}">{escape(x)}</rdg>' for n, (x, y) in enumerate(readers.items()))
        return f'<app xml:id="u{unit}">{"".join(readings)}</app>'

    declared = "".join(f'<witness n="{siglum}"/>' for siglum in sigla)
    header = (
        f"<teiHeader><fileDesc><sourceDesc><listWit>{declared}</listWit></sourceDesc></fileDesc></teiHeader>"
    )
    body = "".join(entry(*pair) for pair in enumerate(rows))
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{header}<text><body>{body}</body></text></TEI>'


def reading(name: str, folder: Path) -> Call:
    return partial(variorum.read_corpus if name == "letters" else variorum.read_collation, folder / name)


def inferring(method: str, folder: Path, **options: Any) -> Call:
    return partial(variorum.infer_stemma, reading("collation.csv", folder)(), method, **options)


def with_model(name: str, method: str, folder: Path) -> Call:
    from numpyro.distributions import Beta

    from variorum import models

    class Dense(models.CopyModel):
        def transition(self, site: models.Site) -> Any:
            return 0.03 * (1 - 0.9 * site.features["omitted"][:, None]) * site.exists

    words = variorum.inference.default_model(method)
    own = {
        "estimated alpha": models.Uniform(Beta(1, 10)),
        "user-written dense": Dense(),
        "directed": models.Omissions(models.Slips(words)),
    }
    return inferring(method, folder, model=own.get(name) or getattr(models, name)(words))


def sampling(engine: str, folder: Path) -> Call:
    from numpyro.distributions import Beta

    known = reading("collation.csv", folder)(), variorum.read_stemma(folder / "true.dot")
    return partial(variorum.sample_parameters, *known, variorum.models.Uniform(Beta(1, 10)), engine=engine)


def contamination(folder: Path) -> Call:
    import numpy as np

    from variorum.inference import chain
    from variorum.inference.contamination.mixtures import Scales
    from variorum.inference.contamination.search import find_mixtures
    from variorum.inference.summaries import assembly
    from variorum.models.copying.parameters import constrain, starting_point
    from variorum.models.likelihood.patterns import build_patterns

    fit, model = variorum.StemmaFit.load(folder / "out" / "posterior.nc"), variorum.models.scribal_model()
    model = constrain(model, starting_point(model))[0]
    patterns = build_patterns(variorum.code(fit.collation), model, chain.capacity(len(fit.stemma.witnesses)))
    estimate = assembly.Estimate(fit.parents, np.ones(len(fit.parents)), model)
    return partial(find_mixtures, Scales(patterns, fit.settings["power"], 16, None), patterns, estimate)


def comparing(folder: Path) -> Call:
    stemmata = {name: variorum.read_stemma(folder / name) for name in ("true.dot", "out/stemma.dot")}
    return partial(variorum.compare_stemmata, reading("collation.csv", folder)(), stemmata)


def on_stemma(task: str, folder: Path) -> Call:
    load = partial(variorum.StemmaFit.load, folder / "out" / "posterior.nc")
    return on_fit(task, load, variorum.stemma_report, folder)


def on_reasons(task: str, folder: Path) -> Call:
    from variorum.reports.reasons_page import reasons_page

    if task == "load":
        return partial(variorum.ReasonFit.load, folder / "reasons" / "posterior.nc")
    return on_fit(task, reasons(folder), reasons_page, folder)


def on_fit(task: str, fit_fn: Callable[[], Any], report_fn: Callable[[Any], str], folder: Path) -> Call:
    if task == "load":
        return fit_fn
    fit = fit_fn()
    return partial(fit.save, folder / "fit.nc", force=True) if task == "save" else partial(report_fn, fit)


def reasons(folder: Path) -> Call:
    return partial(variorum.infer_reasons, reading("letters", folder)(), KEYWORDS)


class Feature(NamedTuple):
    prepare: Callable[[Path], Call]
    command: str = ""
    peer: str = ""


def features() -> Iterator[tuple[str, Feature]]:
    """In an order in which each finds the results that it needs."""
    for name, file, peer in [
        ("CSV", "collation.csv", ""),
        ("workbook", "collation.xlsx", ""),
        ("NEXUS", "collation.nex", "Biopython's NEXUS"),
        ("PHYLIP", "collation.phy", "Biopython's PHYLIP"),
        ("CollateX JSON", "collation.json", ""),
        ("TEI apparatus", "collation.xml", "teiphy"),
        ("TEI edition", "letters", ""),
    ]:
        yield f"read {name}", Feature(partial(reading, file), f"inspect {file}", peer)
    yield "align", Feature(partial(reading, "texts"), "align texts --out aligned.csv --force", "CollateX")
    stemma = "stemma collation.csv --out out --method"
    for method, peer in {"nj": "PHYLIP neighbor", "chow-liu": "", "semstem": "IQ-TREE"}.items():
        yield method, Feature(partial(inferring, method), f"{stemma} {method}", peer)
    for method, count in {"nj": 100, "semstem": 10}.items():
        prepare = partial(inferring, method, bootstrap=count)
        yield f"{method}, {count} bootstraps", Feature(prepare, f"{stemma} {method} --bootstrap {count}")
    wrappers = ("EdgeRates", "RateClasses", "ByKind", "Similarity", "Omissions", "Slips")
    for name in ("estimated alpha", *wrappers, "user-written dense"):
        yield f"semstem, {name}", Feature(partial(with_model, name, "semstem"))
    for name, command in {"user-written dense": "", "directed": f"{stemma} posterior --directed"}.items():
        yield f"posterior, {name}", Feature(partial(with_model, name, "posterior"), command)
    yield "posterior", Feature(partial(inferring, "posterior"), f"{stemma} posterior", "IQ-TREE")
    yield "contamination", Feature(contamination)
    yield "compare two stemmata", Feature(comparing, "compare collation.csv true.dot out/stemma.dot")
    for engine in ("nuts", "svi"):
        yield f"alpha by {engine.upper()}", Feature(partial(sampling, engine))
    for task in ("report", "save", "load"):
        yield f"stemma: {task}", Feature(partial(on_stemma, task))
    named = " ".join(f"--reason {reason}={word}" for reason, (word,) in KEYWORDS.items())
    yield "reasons", Feature(reasons, f"reasons letters --out reasons {named}")
    for task in ("report", "save", "load"):
        yield f"reasons: {task}", Feature(partial(on_reasons, task))


def rounded(seconds: float) -> str:
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


@cache
def peer_seconds(peer: str, folder: Path) -> str:
    try:
        return rounded(of_call(PEERS[peer], folder).seconds)
    except TimeoutError:
        return f"over {PATIENCE}"


def warm_command(command: str, compiled: Path) -> Cost:
    before = set(compiled.rglob("*"))
    cost = of_variorum(*command.split())
    return cost if set(compiled.rglob("*")) == before else of_variorum(*command.split())


def measure(feature: Feature, folder: Path) -> dict[str, str]:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = compiled = tempfile.mkdtemp(dir=folder.parent)
    call = of_call(feature.prepare, folder)
    whole = warm_command(feature.command, Path(compiled)) if feature.command else None
    return {
        "Python": rounded(call.seconds),
        "first call": rounded(call.first),
        "of it, compiling": rounded(call.compiling) if call.compiling else "",
        "command": rounded(whole.seconds) if whole else "",
        "peak GB": f"{max(call.gigabytes, (whole or call).gigabytes):.1f}",
        "peer": peer_seconds(feature.peer, folder) if feature.peer else "",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", help="rows by name; those on a fit need that fit's row too")
    arguments = parser.parse_args()
    chosen = {name: feature for name, feature in features() if name in (arguments.only or [name])}
    results: dict[str, list[dict[str, str]]] = {name: [] for name in chosen}
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            make_inputs(size, folder := Path(scratch, "work"))
            os.chdir(folder)
            for name, feature in chosen.items():
                results[name].append(measure(feature, folder))
                print(name, size, *results[name][-1].values(), sep=" | ", file=sys.stderr)
    rows = []
    for name, sizes in results.items():
        cells = {column: " / ".join(filter(None, (row[column] for row in sizes))) for column in sizes[0]}
        rows.append({"feature": name} | cells | {"peer": f"{chosen[name].peer} {cells['peer']}".strip()})
    print(variorum.evaluation.markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
