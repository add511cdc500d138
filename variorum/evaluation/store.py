"""The finished cells of a sweep, in one SQLite file. Each cell is its own transaction.

A row has the fingerprint of the code that made it. Rows of other code stay, and answer only for that code.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from variorum.errors import InputError

FORMAT_VERSION = 2
_APPLICATION = int.from_bytes(b"vswp")


class Cell(NamedTuple):
    """One fit: a method on one damaged replicate of a data set."""

    dataset: str
    nodes_missing: float
    text_missing: float
    repetition: int
    method: str


class Outcome(NamedTuple):
    """How a cell ended. `status` is "ok" or "failed"; `cpu_seconds` includes outside programs."""

    status: str
    score: float | None
    num_witnesses: int
    seconds: float
    cpu_seconds: float
    error: str


type Sources = Mapping[tuple[str, str], str]
"""A mark for each (kind, name), such as ("data set", "Parzival")."""

PROGRAM = ("program", "variorum")

_KEY, _VALUES = ", ".join(Cell._fields), ", ".join(Outcome._fields)
_CELLS = f"CREATE TABLE cells ({_KEY}, {_VALUES}, code, PRIMARY KEY ({_KEY}, code))"
_SAME_CODE = "CREATE TABLE same_code (code PRIMARY KEY, stored_as)"
_STEPS_FROM_VERSION = {
    0: (_CELLS, _SAME_CODE, "CREATE TABLE sources (kind, name, fingerprint, PRIMARY KEY (kind, name))"),
    1: (
        "ALTER TABLE cells RENAME TO old_cells",
        _CELLS,
        _SAME_CODE,
        """INSERT INTO cells SELECT old_cells.*, first_format_code(
            (SELECT fingerprint FROM sources WHERE kind = 'data set' AND name = dataset),
            (SELECT fingerprint FROM sources WHERE kind = 'method' AND name = method)
        ) FROM old_cells""",
        "DROP TABLE old_cells",
        "DELETE FROM sources WHERE kind = 'method'",
    ),
}


def first_format_code(dataset_mark: str, method_mark: str) -> str:
    """The code of a row from format 1, which knew a method only by its own text and bound arguments."""
    return f"format 1: {dataset_mark} {method_mark}"


class Store:
    """An open store; see `open_store`."""

    def __init__(self, connection: sqlite3.Connection, path: str) -> None:
        self._connection, self._path = connection, path

    def outcomes(self, codes: Mapping[tuple[str, str], str] | None = None) -> dict[Cell, Outcome]:
        """Each cell's latest outcome, or the one made by the code given for its (data set, method)."""
        split = len(Cell._fields)
        rows = self._connection.execute("SELECT * FROM cells ORDER BY rowid")
        found = ((Cell(*row[:split]), Outcome(*row[split:-1]), row[-1]) for row in rows)
        return {
            cell: outcome
            for cell, outcome, code in found
            if codes is None or codes.get((cell.dataset, cell.method)) == code
        }

    def add(self, cell: Cell, outcome: Outcome, code: str) -> None:
        row = (*cell, *outcome, code)
        with self._connection:
            self._connection.execute(f"REPLACE INTO cells VALUES ({', '.join('?' * len(row))})", row)

    def stored_as(self, code: str) -> str:
        """The fingerprint under which this code's rows are kept."""
        same = self._connection.execute("SELECT stored_as FROM same_code WHERE code = ?", (code,)).fetchone()
        return same[0] if same else code

    def equate(self, code: str, stored_as: str) -> None:
        """Let the rows of `stored_as`, if it has any, answer for `code`, unless that has its own."""
        has_rows = "EXISTS (SELECT 1 FROM cells WHERE code = {})".format
        with self._connection as database:
            database.execute(
                f"INSERT OR IGNORE INTO same_code SELECT :code, :stored_as "
                f"WHERE {has_rows(':stored_as')} AND NOT {has_rows(':code')}",
                {"code": code, "stored_as": stored_as},
            )

    def claim(self, sources: Sources, redo: set[str]) -> None:
        """Record the sources, and refuse one that means something else here. `redo` lose their cells."""
        with self._connection as database:
            known = {(kind, name): mark for kind, name, mark in database.execute("SELECT * FROM sources")}
            if known.pop(PROGRAM, None) != sources[PROGRAM]:
                # Another variorum may read or simulate the same data otherwise.
                known = {key: mark for key, mark in known.items() if key[0] != "data set"}
                database.execute("DELETE FROM sources WHERE kind = 'data set'")
            for (kind, name), mark in sources.items():
                if known.get((kind, name), mark) != mark:
                    raise InputError(
                        f"{self._path} holds results for another version of the {kind} {name!r}. "
                        "Use a new place for the results."
                    )
                database.execute("REPLACE INTO sources VALUES (?, ?, ?)", (kind, name, mark))
            database.executemany("DELETE FROM cells WHERE method = ?", [(method,) for method in redo])


@contextmanager
def open_store(path: str | Path | None) -> Iterator[Store]:
    """Open or create a store; None gives one in memory. Any other kind of file is left untouched."""
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(":memory:" if path is None else path, timeout=60)) as connection:
            _bring_up_to_date(connection, str(path))
            yield Store(connection, str(path))
    except sqlite3.Error as error:
        raise InputError(f"Cannot use {path} as the store of a sweep: {error}.") from error


def _bring_up_to_date(connection: sqlite3.Connection, path: str) -> None:
    connection.create_function("first_format_code", 2, first_format_code)
    with connection:
        connection.execute("BEGIN")
        application, version, changes = (
            connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
    if changes and application != _APPLICATION:
        raise InputError(f"{path} is not the store of a sweep. Choose another name.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} comes from a newer variorum. Upgrade, or choose another name.")
    if version < FORMAT_VERSION:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have done it meanwhile.
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            for statement in _STEPS_FROM_VERSION.get(version, ()):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
