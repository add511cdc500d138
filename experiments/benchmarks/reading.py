"""Count what each real collation holds, and time its reading at its own size and at ten times that.

Usage: python experiments/benchmarks/reading.py DATA

The larger file has the same witnesses and the text ten times over. Time is the least CPU time of
three readings. Memory is the peak of Python's allocations, which leaves out lxml's own tree.
"""

import copy
import json
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

import variorum
from variorum.formats.decoding import read_text
from variorum.formats.xml import parse_xml

TIMES = 10


def repeated(source: Path, times: int, folder: Path) -> Path:
    target = folder / f"{times}{source.suffix}"
    if source.suffix == ".csv":
        header, body = read_text(source).split("\n", 1)
        target.write_text(header + "\n" + (body.removesuffix("\n") + "\n") * times, "utf-8", newline="")
    elif source.suffix == ".json":
        document = json.loads(read_text(source))
        lists = [(column, "tokens") for column in document.get("alignment", [])] or [(document, "table")]
        for owner, key in lists:
            owner[key] *= times
        target.write_text(json.dumps(document))
    elif source.suffix == ".xml":
        root = parse_xml(source)
        body = next(root.iter("{*}body"), root)
        body.extend([_renamed(child, lap) for lap in range(1, times) for child in body])
        target.write_bytes(etree.tostring(root))
    else:
        one = variorum.read_collation(source)
        states, readings = np.tile(one.states, times), one.readings * times
        variorum.write_collation(replace(one, states=states, readings=readings, unit_labels=()), target)
    return target


def _renamed(element: etree._Element, lap: int) -> etree._Element:
    """A copy with its own ids, so that its end points stay inside it."""
    element = copy.deepcopy(element)
    for part in element.iter():
        for name, value in part.items():
            if name.endswith("}id") or name in ("from", "to", "copyOf"):
                part.set(name, f"{value}_{lap}")
    return element


def cost(path: Path) -> tuple[float, float]:
    """Milliseconds and megabytes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        variorum.read_collation(path)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    variorum.read_collation(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * min(seconds), peak / 1e6


def main(data: Path) -> None:
    paths = sorted([*data.glob("traditions/*/collation.*"), *data.glob("collations/*")])
    print(f"| file | witnesses | units | ms | MB | time x{TIMES} | memory x{TIMES} |\n" + "|---" * 7 + "|")
    for path in (path for path in paths if path.suffix != ".dot"):
        collation = variorum.read_collation(path)
        with tempfile.TemporaryDirectory() as folder:
            small, large = (cost(repeated(path, times, Path(folder))) for times in (1, TIMES))
        name = f"{path.parent.name}/{path.name}".removeprefix("collations/")
        print(
            f"| {name} | {collation.num_witnesses} | {collation.num_units:,} "
            f"| {small[0]:.0f} | {small[1]:.1f} | {large[0] / small[0]:.1f} | {large[1] / small[1]:.1f} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
