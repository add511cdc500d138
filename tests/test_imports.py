"""Imports point one way, also inside functions and for type checking."""

import re
import tomllib
from itertools import chain

import networkx as nx
from manual import ROOT

from variorum.runtime.import_graph import imported_by, module_files, reached_from

LAYERS = [
    {"errors", "runtime", "compile_cache"},
    {"drawing"},
    {"texts"},
    {"formats", "models"},
    {"simulation", "inference"},
    {"evaluation", "reports"},
    {"", "cli", "__main__"},
]
"""A part may import from itself and from earlier layers. The part without a name is the public namespace."""

IMPORTS = [(module, other) for module in module_files() for other in imported_by(module) if other != module]


def part_of(module):
    return f"{module}.".split(".")[1]


def layer_of(module):
    return {part: place for place, parts in enumerate(LAYERS) for part in parts}[part_of(module)]


def test_the_graph_sees_imports_inside_functions_and_through_lazy_packages():
    assert {"variorum.reports.folder", "variorum.evaluation.sweeps"} <= imported_by("variorum.cli.sweep")
    assert "variorum.evaluation.store" in reached_from("variorum.evaluation")


def test_no_part_imports_from_a_later_layer_or_from_its_neighbour():
    crossing = [(module, other) for module, other in IMPORTS if part_of(module) != part_of(other)]
    sideways = {0, len(LAYERS) - 1}
    assert [
        (module, other)
        for module, other in crossing
        if layer_of(other) > layer_of(module)
        or (layer_of(other) == layer_of(module) and layer_of(module) not in sideways)
    ] == []


def test_no_modules_import_each_other_at_any_remove():
    assert [group for group in nx.strongly_connected_components(nx.DiGraph(IMPORTS)) if len(group) > 1] == []


def test_every_dependency_has_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = chain(project["dependencies"], *project["optional-dependencies"].values())
    assert [line for line in declared if not re.search(r">=\d", line)] == []
