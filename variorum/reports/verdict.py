"""What a stemma says and how far to trust it, in words for an editor."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from variorum.drawing.sketch import percent
from variorum.texts.wording import counted, listed

if TYPE_CHECKING:
    from variorum.inference.summaries.record import Contamination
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
    if fit.convergence and not fit.convergence.converged:
        return "The search had not settled when it stopped, so the support figures are rough."
    return ""


def trust(fit: "StemmaFit") -> Iterator[tuple[str, str]]:
    """Headings, each with a paragraph."""
    yield "Support", _support(fit)
    if fit.convergence:
        yield "Convergence", _convergence(fit)
    yield "Direction", _direction(fit)
    if flagged := [_mixture(fit, case) for case in fit.contamination if case.flagged]:
        yield "Contamination", " ".join(flagged)
    shares = zip(fit.collation.witnesses, fit.collation.coverage, strict=True)
    if fragments := [siglum for siglum, share in shares if share < _FRAGMENT_BELOW]:
        little = f"Less than {_FRAGMENT_BELOW:.0%} survives of {listed(fragments)}."
        yield "Fragments", f"{little} A fragment's place rests on few readings."


def _support(fit: "StemmaFit") -> str:
    if fit.stemma.support is None:
        return "This stemma has no measure of its doubt. The default method, or --bootstrap, gives one."
    trees = "sampled stemmata" if fit.method == "posterior" else "stemmata made from resampled readings"
    support = np.array(list(map(percent, fit.stemma.support)))
    return (
        f"A line's support is the share of the {len(fit.draws):,} {trees} that have a line with the "
        "same witnesses on each side. For a witness at a tip, that is the share in which it has no surviving "
        f"descendant. Of the {counted(len(support), 'line')}, {(support >= DOUBTFUL_BELOW).sum():,} reach "
        f"{DOUBTFUL_BELOW}% and {(support < 50).sum():,} fall below 50%. Support takes the model of "
        "copying as true; contamination and shared habits of spelling can make it too high."
    )


def _convergence(fit: "StemmaFit") -> str:
    assert fit.convergence
    outcome = (
        "They agree, so another run should give much the same support."
        if fit.convergence.converged
        else "They still disagreed at the end, or had seen too few stemmata."
    )
    return f"Several searches, called chains, ran independently. {outcome} {fit.convergence}"


def _direction(fit: "StemmaFit") -> str:
    if not fit.root_probabilities:
        return (
            "Agreements show which manuscripts belong together, but not which of two is the copy. The one "
            "at the head of the drawing need not be the archetype. For a direction, give a root (--root) or "
            "dates (--date), or use a model in which errors are seldom undone (--directed)."
        )
    ranked = sorted(fit.root_probabilities.items(), key=lambda item: -item[1])
    likely = [
        f"{name} ({percent(chance)}%)"
        for name, chance in ranked[:5]
        if chance >= 0.01 or name == ranked[0][0]
    ]
    return f"If these lines are right, the likeliest root is {', then '.join(likely)}."


def _mixture(fit: "StemmaFit", case: "Contamination") -> str:
    label = fit.collation.unit_label
    stretches = [f"from {label(first)} to {label(last)}" for first, last in case.stretches]
    return (
        f"{case.witness} seems to follow {case.second_exemplar} as well as {case.exemplar}, in about "
        f"{case.share:.0%} of the text: {listed(stretches, 6) or 'in scattered readings'}."
    )
