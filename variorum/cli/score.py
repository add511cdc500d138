"""variorum score"""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def score(true: Path, estimate: Path, *, shared: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Score a stemma against the true one: average sign similarity, from 0 to 100.

    Parameters
    ----------
    true
        The true stemma, in dot, Newick or NEXUS.
    estimate
        The stemma to score. Witnesses that it lacks count as lost manuscripts.
    shared
        Score the witnesses that both have, though the estimate has others.
    """
    from variorum.evaluation.scores import sign_similarity
    from variorum.formats.stemma_files import read_stemma
    from variorum.texts.wording import listed

    truth, guess = read_stemma(true), read_stemma(estimate)
    print(f"{sign_similarity(truth, guess, shared=shared):.1f}")
    for name, lacking, other in (("estimate", guess, truth), ("true stemma", truth, guess)):
        if absent := sorted(set(other.witnesses) - set(lacking.witnesses)):
            print(f"Not in the {name}, so counted as lost and not scored: {listed(absent)}.", file=sys.stderr)
