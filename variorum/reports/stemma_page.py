"""report.html for a stemma. The page works out each edge's evidence itself, which keeps it small."""

import base64
import zlib
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float
from markupsafe import Markup

from variorum.drawing.placement import hang
from variorum.drawing.sketch import caption_sentences, percent
from variorum.drawing.svg import stemma_svg
from variorum.inference.stemmata.distances import agreement_counts
from variorum.inference.summaries import misfit, sentences
from variorum.inference.summaries.lines import surviving_exemplars
from variorum.inference.summaries.reconstruction import Reconstruction
from variorum.reports import verdict
from variorum.reports.pages import render_page
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites import Habit
from variorum.texts.sites.coding import moved_passages
from variorum.texts.stemma import Stemma

if TYPE_CHECKING:
    from variorum.inference.summaries.stemma_fit import StemmaFit

_ATTESTED = 255


def stemma_report(fit: "StemmaFit", title: str = "Stemma") -> str:
    """One HTML page that needs no other file and no network. It holds the whole collation."""
    collation, stemma = fit.collation, fit.stemma
    return render_page(
        "stemma.html",
        title=title,
        overview=verdict.overview(fit),
        warning=verdict.warning(fit),
        trust=verdict.trust(fit),
        groups=misfit.sure_groups(fit) if sentences.misfit_warning(fit) else [],
        habits=_holders_by_habit(fit),
        notes=list(dict.fromkeys([*collation.notes, *fit.notes])),
        caption=caption_sentences(stemma),
        drawing=Markup(stemma_svg(stemma, caption=False)),
        coverage=zip(collation.witnesses, map(percent, collation.coverage), strict=True),
        data=_stemma_data(stemma) | _claims(fit) | _text_data(collation, fit.reconstruction),
    )


def _holders_by_habit(fit: "StemmaFit") -> list[tuple[str, list[Habit]]]:
    holders = defaultdict(list)
    for habit in fit.habits:
        holders[habit.habit].append(habit)
    return sorted(holders.items(), key=lambda item: -sum(habit.places for habit in item[1]))


def _claims(fit: "StemmaFit") -> dict[str, Any]:
    """What is said of the lines from survivors, by their rows, and of the dashed lines."""
    stemma = fit.stemma
    rows = np.flatnonzero(stemma.extant[stemma.edges[:, 0]]).tolist()
    return {
        "habits": fit.habits,
        "exemplars": {
            row: {"claim": sentences.on_exemplar(line), "against": line.against}
            for row, line in zip(rows, surviving_exemplars(fit), strict=True)
        },
        "dashed": [_dashed_line(fit, source, copy) for source, copy in stemma.contamination.tolist()],
    }


def _dashed_line(fit: "StemmaFit", source: int, copy: int) -> dict[str, Any]:
    ends = fit.stemma.names[source], fit.stemma.names[copy]
    case = next((x for x in fit.contamination if (x.second_exemplar, x.witness) == ends), None)
    return {
        "source": source,
        "copy": copy,
        "exemplar": int(fit.parents[copy]),
        "chance": None if not case or case.probability is None else percent(case.probability),
        "claim": sentences.mixture_claim(fit, case) if case else "",
        "borrowed": case.borrowed if case else (),
    }


def _stemma_data(stemma: Stemma) -> dict[str, Any]:
    hanging = hang(stemma)
    return {
        "names": stemma.names,
        "edges": stemma.edges.tolist(),
        "directed": stemma.directed.tolist(),
        "support": None if stemma.support is None else list(map(percent, stemma.support)),
        "changes": None if stemma.changes is None else stemma.changes.round().tolist(),
        "above": hanging.parent.tolist(),
        "order": hanging.order.tolist(),
        "svg": stemma_svg(stemma),
        "doubtfulBelow": verdict.DOUBTFUL_BELOW,
    }


def _text_data(collation: Collation, reconstruction: Reconstruction) -> dict[str, Any]:
    states, probabilities = reconstruction.best
    known = collation.states != LACUNA
    states, certainties = states.astype("<i2"), (probabilities * 100).astype(np.uint8)
    certainties[: len(known)] = np.where(known, _ATTESTED, 0)
    return {
        "numWitnesses": collation.num_witnesses,
        "readings": collation.readings,
        "unitLabels": collation.unit_labels,
        "sharedText": collation.shared_text,
        "insets": {str(unit): inset for unit, inset in collation.insets.items()},
        "symbolic": collation.symbolic,
        "ambiguous": {f"{witness},{unit}": among for (witness, unit), among in collation.ambiguous.items()},
        "states": _packed(states.T),
        "certainties": _packed(certainties.T),
        "chances": _packed((1000 * reconstruction.probabilities[len(known) :].T).astype("<u2")),
        "moves": [[(place.start, place.stop) for place in move] for move in moved_passages(collation)],
        "agreements": _packed(_agreement_per_mille(collation).astype("<i2")),
    }


def _agreement_per_mille(collation: Collation) -> Float[np.ndarray, "witness witness"]:
    """At variable units; -1 for two witnesses that have none in common."""
    variable = collation.states.T[[len(readings) > 1 for readings in collation.readings]]
    agreeing, shared = agreement_counts(variable, np.ones(len(variable), int))
    return np.where(shared > 0, 1000 * agreeing // np.maximum(shared, 1), -1)


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 3)).decode()
