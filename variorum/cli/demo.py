"""`variorum demo`."""

from pathlib import Path

from cyclopts.types import NonNegativeInt

from variorum.cli.reasons import reasons
from variorum.cli.score import score
from variorum.cli.simulate import simulate
from variorum.cli.stemma import stemma


def demo(*, out: Path = Path("variorum-demo"), seed: NonNegativeInt = 0) -> None:
    """Run both models on simulated input.

    Args:
        out: The folder for the input and the results.
        seed: Another seed gives another tradition and edition.
    """
    from variorum.reports.folder import result_folder
    from variorum.simulation.demo_edition import DEMO_KEYWORDS, write_demo_edition

    print("Who copied whom? A simulated tradition, with careless scribes, torn pages and lost manuscripts.")
    tradition = out / "tradition"
    simulate(
        out=tradition,
        seed=seed,
        shape="binary",
        lost=0.3,
        scribe_spread=0.5,
        hot_spots=1.0,
        long_omissions=0.3,
        lacunae=0.05,
    )
    stemma(tradition / "collation.csv", out=out / "stemma", seed=seed)
    print("Its similarity to the true stemma, out of 100: ", end="")
    score(tradition / "true.dot", out / "stemma" / "stemma.dot")

    print("\nWhy was it changed? Simulated letters, from which a censor struck some subjects.")
    with result_folder(out / "edition", ["letter*.xml"]) as staging:
        letters = [out / "edition" / path.name for path in write_demo_edition(staging, seed=seed)]
    keywords = tuple(f"{name}={','.join(words)}" for name, words in DEMO_KEYWORDS.items())
    reasons(*letters, out=out / "reasons", reason=keywords, seed=seed)
