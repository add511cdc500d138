"""variorum simulate"""

from pathlib import Path
from typing import Any, Literal


def simulate(
    *,
    out: Path,
    witnesses: int = 12,
    words: int | None = None,
    alpha: float = 0.02,
    seed: int = 0,
    text: Path | None = None,
    lost: float = 0.0,
    shape: Literal["random", "bushy", "deep", "binary", "chain", "star"] = "random",
    changes: dict[str, float] | None = None,
    hot_spots: float = 0.0,
    scribe_spread: float = 0.0,
    long_omissions: float = 0.0,
    asymmetry: float = 0.0,
    habits: float = 0.0,
    lacunae: float = 0.0,
    unrecorded: float = 0.0,
    contamination: float = 0.0,
    contamination_extent: float = 0.4,
    contamination_kind: Literal["stretch", "scattered"] = "stretch",
) -> None:
    """Simulate a tradition whose true stemma is known.

    Parameters
    ----------
    out
        The folder for collation.csv, true.dot, texts/ and run.json.
    witnesses
        How many manuscripts survive.
    words
        The length of the text; by default 1,000, or all of --text.
    alpha
        The mean chance that one word changes in one copying.
    seed
        One seed gives one tradition.
    text
        A text file to use as the original.
    lost
        The share of all manuscripts that are lost.
    shape
        The kind of tree.
    changes
        Weights of spelling, punctuation, case, slip, substitution and omission, as in --changes.slip 2.
    hot_spots
        How much the rate of change varies between words (coefficient of variation).
    scribe_spread
        How much it varies between scribes.
    long_omissions
        The mean number of skips of 5 to 30 words in one copying.
    asymmetry
        The chance that an error stays when the next change falls on it.
    habits
        The chance that a scribe has each of seven habits, such as writing no capitals.
    lacunae
        The share of each survivor that is torn out.
    unrecorded
        The share of private readings that the collation leaves out, as an apparatus does.
    contamination
        The share of survivors that also follow a second exemplar.
    contamination_extent
        The share of the text that they take from it.
    contamination_kind
        Whether they take one stretch or scattered words.
    """
    settings: dict[str, Any] = {name: value for name, value in locals().items() if name != "out"}

    from variorum.formats.collation_files import write_collation
    from variorum.formats.decoding import read_text
    from variorum.formats.stemma_files import write_stemma
    from variorum.reports.folder import result_folder
    from variorum.reports.provenance import write_run
    from variorum.simulation.traditions import running_texts, simulate_tradition
    from variorum.texts.wording import counted

    inputs = [text] if text else []
    with result_folder(out, ["collation.csv", "true.dot", "texts/*.txt"], inputs=inputs) as staging:
        options: dict[str, Any] = settings | {"text": read_text(text) if text else None}
        tradition = simulate_tradition(
            num_witnesses=options.pop("witnesses"), num_words=options.pop("words"), **options
        )
        write_collation(tradition.collation, staging / "collation.csv")
        write_stemma(tradition.stemma, staging / "true.dot")
        (staging / "texts").mkdir()
        for siglum, running_text in running_texts(tradition.collation).items():
            (staging / "texts" / f"{siglum}.txt").write_text(running_text + "\n", encoding="utf-8")
        write_run(staging, "simulate", settings=settings, seed=seed, inputs=inputs)
    ancestors = counted(len(tradition.stemma.lost), "lost ancestor")
    print(f"Wrote {counted(witnesses, 'witness', 'witnesses')}, with {ancestors}, to {out}.")
