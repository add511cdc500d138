"""report.html for a stemma. The page works out each edge's evidence itself, which keeps it small."""

import base64
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int
from markupsafe import Markup

from variorum.drawing.placement import hang
from variorum.drawing.sketch import caption_sentences, percent
from variorum.drawing.svg import stemma_svg
from variorum.inference.stemmata.distances import agreement_counts
from variorum.reports import verdict
from variorum.reports.pages import render_page
from variorum.texts.collation import LACUNA, Collation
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
        notes=list(dict.fromkeys([*collation.notes, *fit.notes])),
        caption=caption_sentences(stemma),
        drawing=Markup(stemma_svg(stemma, caption=False)),
        coverage=zip(collation.witnesses, map(percent, collation.coverage), strict=True),
        data=_stemma_data(stemma) | _text_data(collation, *fit.reconstruction.best),
    )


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
        "doubtfulBelow": verdict.DOUBTFUL_BELOW,
    }


def _text_data(
    collation: Collation, states: Int[np.ndarray, "node unit"], probabilities: Float[np.ndarray, "node unit"]
) -> dict[str, Any]:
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
        "agreements": _packed(_agreement_per_mille(collation).astype("<i2")),
    }


def _agreement_per_mille(collation: Collation) -> Float[np.ndarray, "witness witness"]:
    """At variable units; -1 for two witnesses that have none in common."""
    variable = collation.states.T[[len(readings) > 1 for readings in collation.readings]]
    agreeing, shared = agreement_counts(variable, np.ones(len(variable), int))
    return np.where(shared > 0, 1000 * agreeing // np.maximum(shared, 1), -1)


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 3)).decode()
