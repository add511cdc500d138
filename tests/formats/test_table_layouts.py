"""Any collation, in any layout that the manual admits, reads back the same or is refused."""

import functools
import operator
import random
from collections import Counter
from string import ascii_letters

import pytest
from collation_samples import cells

from variorum import InputError, read_collation
from variorum.formats.tables.table import collation_from_grid

WORDS = "in principio erat uerbum et Deus lux nox apud omnia per ipsum facta sunt λόγος ἐν a o 12 Iohannes"
ALPHABETS = {"letters": "abcdef", "capitals": "ABCDEF", "numbers": "123456", "from zero": "012345"}
SIGLA = {
    "capitals": "A B C D E F G H K L M N",
    "small": "a b c d e f g h k l m n",
    "numbered": "w1 w2 w3 w4 w5 w6 w7 w8 w9 w10 w11 w12",
    "one library": "P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12",
    "counted": "1 2 3 4 5 6 7 8 9 10 11 12",
    "Gregory-Aland": "P46 01 03 33 81 1739 Byz L60 424 06 P66 2138",
    "minuscules": "5 33 81 104 365 424 614 1175 1241 1505 1739 1881",
    "names": "Vaticanus Parisinus Monacensis Oxon Leidensis Bern Reg Pal Laur Ambr Marc Vind",
    "mixed": "A B1 B2 Ca α β No Id V Ms Ω D′",
}
LABELS = {
    "count": lambda n: str(n + 1),
    "from zero": str,
    "lines": lambda n: str(7 + 4 * n + n % 3),
    "repeated": lambda n: str(1 + n // 3),
    "verses": lambda n: f"{1 + n // 4}.{1 + n % 4}",
    "carried": lambda n: "" if n % 3 else f"Jn 1:{1 + n // 3}",
    "units": lambda n: f"u{n + 1}",
    "from R": lambda n: f"V{n + 1}",
    "INTF": lambda n: f"B10K1V{1 + n // 2}U{2 + 2 * n}",
}


def random_rows(rng, kind, num_witnesses, num_units):
    rows, share = [], rng.choice([0.1, 0.3, 0.5])
    for _ in range(num_units):
        base, *variants = ALPHABETS.get(kind) or rng.sample(WORDS.split(), 6)
        row = [rng.choice(variants[:2]) if rng.random() < share else base for _ in range(num_witnesses)]
        if rng.random() < 0.2:
            row[rng.randrange(num_witnesses)] = rng.choice([None, None, "" if kind == "words" else None])
        rows.append(row)
    return rows


def laid_out(rng, sigla, rows, symbolic):
    """A grid, and whether its witnesses are rows."""
    lacuna = rng.choice(["?", "", "NA", "lac."] if symbolic else ["lac.", "[lac]"])
    lacuna = lacuna if "0" not in functools.reduce(operator.iadd, rows, []) or lacuna != "NA" else "?"
    grid = [list(sigla), *([lacuna if cell is None else cell or "om." for cell in row] for row in rows)]
    turned, label_fn = rng.random() < 0.5, rng.choice([None, None, *LABELS.values()])
    if label_fn:
        corner = rng.choice(["", "", "Witness", "MS", "Hs."] if turned else ["", "", "unit", "Vers", "No."])
        last = not turned and corner and rng.random() < 0.2
        for row, label in zip(grid, [corner, *map(label_fn, range(len(rows)))], strict=True):
            row.insert(len(row) if last else 0, label)
    if not turned and rng.random() < 0.2:
        for number, row in enumerate(grid):
            row.append(
                rng.choice(["", "", "in the margin"]) if number else rng.choice(["notes", "Remarques"])
            )
    return [list(line) for line in zip(*grid, strict=True)] if turned else grid, turned


def outcome(seed, kind):
    rng = random.Random(seed)
    sigla = rng.choice(list(SIGLA.values())).split()[: rng.randint(3, 12)]
    rows = random_rows(rng, kind, len(sigla), rng.choice([3, 4, 6, 10, 20, 50]))
    grid, turned = laid_out(rng, sigla, rows, kind != "words")
    for direction in ("auto", "rows" if turned else "columns"):
        try:
            collation = collation_from_grid([list(row) for row in grid], witnesses_in=direction)
        except InputError as error:
            assert "--" in str(error), (seed, grid, str(error))
        else:
            assert (list(collation.witnesses), cells(collation)) == (sigla, rows), (
                seed,
                grid,
                collation.notes,
            )
            return direction
    return "refused"


@pytest.mark.parametrize("kind", ["words", *ALPHABETS])
def test_a_table_is_read_rightly_or_refused_with_an_option(kind):
    outcomes = Counter(outcome(seed, kind) for seed in range(400))
    assert outcomes["auto"] > (380 if kind == "words" else 280)
    assert outcomes["refused"] < 8


@pytest.mark.parametrize("name", ["ubs_ephesians.xml", "3_john_collation.xml"])
@pytest.mark.parametrize("alphabet", [ascii_letters, range(1, 53)], ids=["letters", "numbers"])
def test_a_real_apparatus_as_a_table_of_symbols(data, name, alphabet):
    real = read_collation(data / "collations" / name)
    rows = [[None if state < 0 else str(alphabet[state]) for state in row] for row in real.states.T.tolist()]
    for seed in range(14):
        grid, _ = laid_out(random.Random(seed), real.witnesses, rows, True)
        try:
            collation = collation_from_grid(grid)
        except InputError as error:
            assert "--witnesses-in" in str(error)
        else:
            assert (collation.witnesses, cells(collation)) == (real.witnesses, rows)
