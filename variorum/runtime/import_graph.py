"""Which of variorum's modules import which, read from their source. Imports inside functions count."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from variorum.runtime.source import ROOT


@cache
def module_files() -> dict[str, Path]:
    paths = {path.relative_to(ROOT.parent).with_suffix("").parts: path for path in ROOT.rglob("*.py")}
    return {".".join(parts).removesuffix(".__init__"): path for parts, path in paths.items()}


@cache
def imported_by(module: str) -> frozenset[str]:
    """A name that a package loads lazily counts as an import of the module that defines it."""
    return frozenset(source for _, source in _imports(module, module_files()[module]))


def reached_from(module: str) -> set[str]:
    """The module, and all that it imports at any remove."""
    reached, waiting = set(), {module}
    while waiting:
        reached.add(current := waiting.pop())
        waiting |= {*imported_by(current), *_lazy_names(current).values()} - reached
    return reached


@cache
def _lazy_names(package: str) -> dict[str, str]:
    stub = module_files()[package].with_suffix(".pyi")
    return dict(_imports(package, stub)) if stub.exists() else {}


def _imports(module: str, path: Path) -> Iterator[tuple[str, str]]:
    """Each name that the file imports from variorum, and the module that it comes from."""
    known = module_files()
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias.name) for alias in node.names if alias.name in known)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if source in known else ():
                if (submodule := f"{source}.{alias.name}") in known:
                    yield alias.name, submodule
                else:
                    yield alias.name, _lazy_names(source).get(alias.name, source)
