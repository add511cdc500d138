"""What a stemma says and how far to trust it, in words for an editor."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from variorum.drawing.sketch import percent
from variorum.inference.summaries import sentences
from variorum.texts.wording import counted, in_full

if TYPE_CHECKING:
    from variorum.inference.summaries.stemma_fit import StemmaFit

DOUBTFUL_BELOW = 90
"""A reading or an edge is marked as doubtful below this many per cent."""

_METHODS = {
    "posterior": "The stemma is the best summary of many that were sampled according to their probability.",
    "semstem": "The stemma is the likeliest that Semstem found.",
    "chow-liu": "The stemma is a Chow-Liu tree, which allows no lost manuscripts.",
    "nj": "The stemma comes from neighbour joining, in which no survivor can be an ancestor.",
}
_FRAGMENT_BELOW = 0.3


def overview(fit: "StemmaFit") -> str:
    collation = fit.collation
    variable = sum(len(readings) > 1 for readings in collation.readings)
    return (
        f"{counted(collation.num_witnesses, 'witness', 'witnesses')} and "
        f"{counted(len(fit.stemma.lost), 'lost manuscript')}; {counted(collation.num_units, 'unit')}, "
        f"{variable:,} of them with variants. {_METHODS.get(fit.method, '')}"
    )


def warning(fit: "StemmaFit") -> str:
    """What must be known before looking at the drawing, if anything."""
    unsettled = "The search had not settled when it stopped, so the support figures are rough."
    is_unsettled = bool(fit.convergence and not fit.convergence.converged)
    return f"{sentences.misfit_warning(fit)} {unsettled * is_unsettled}".strip()


def trust(fit: "StemmaFit") -> Iterator[tuple[str, str]]:
    """Headings, each with a paragraph."""
    yield "Support", _support(fit)
    if fit.convergence:
        yield "The search", _convergence(fit)
    yield "Direction", _direction(fit)
    shares = zip(fit.collation.witnesses, fit.collation.coverage, strict=True)
    if fragments := [siglum for siglum, share in shares if share < _FRAGMENT_BELOW]:
        little = f"Less than {_FRAGMENT_BELOW:.0%} survives of {in_full(fragments)}."
        yield "Fragments", f"{little} A fragment's place rests on few readings."


def _support(fit: "StemmaFit") -> str:
    if fit.stemma.support is None:
        return "This stemma has no measure of its doubt. The default method, or --bootstrap, gives one."
    trees = "sampled stemmata" if fit.method == "posterior" else "stemmata made from resampled readings"
    support = np.array(list(map(percent, fit.stemma.support)))
    return (
        f"A line's support is the share of the {len(fit.draws):,} {trees} that have a line with the "
        "same witnesses on each side. For a witness at a tip, that is the share in which it has no surviving "
        "descendant. Below a survivor, it is the share in which that survivor is the ancestor and not a "
        f"sister. Of the {counted(len(support), 'line')}, {(support >= DOUBTFUL_BELOW).sum():,} reach "
        f"{DOUBTFUL_BELOW}% and {(support < 50).sum():,} fall below 50%. Support takes the model of "
        "copying as true; a shared dialect, or contamination that was not found, can make it too high."
    )


def _convergence(fit: "StemmaFit") -> str:
    assert fit.convergence
    outcome = (
        "They agree, so another run should give much the same support."
        if fit.convergence.converged
        else "They still disagreed at the end, or had seen too few stemmata, so another run may draw some "
        "lines otherwise. A higher --effort searches for longer."
    )
    points = counted(max(round(100 * fit.convergence.disagreement), 1), "percentage point")
    return f"Several searches ran independently, and their support differs by about {points}. {outcome}"


def _direction(fit: "StemmaFit") -> str:
    if fit.root_probabilities:
        return sentences.on_root(fit)
    return (
        "Agreements show which manuscripts belong together, but not which of two is the copy. The one "
        "at the head of the drawing need not be the archetype. For a direction, give your judgements of the "
        "earlier reading (--earlier, --lemmas), a root (--root) or dates (--date), or use a model in which "
        "errors are seldom undone (--directed)."
    )
