"""Rival stemmata on one collation."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from variorum.errors import InputError
from variorum.inference.stemmata.known_stemma import fit_parameters
from variorum.inference.stemmata.screening import without_blank_witnesses
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.scribal import scribal_model
from variorum.models.likelihood.evaluate import lay_out, pointwise_log_likelihood, with_rates
from variorum.models.likelihood.validation import ModelOrPriors
from variorum.texts.collation import Collation
from variorum.texts.collation.choices import without_witnesses
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma
from variorum.texts.wording import listed

if TYPE_CHECKING:
    import pandas as pd


def compare_stemmata(
    collation: Collation,
    stemmata: Mapping[str, Stemma],
    model: ModelOrPriors = None,
    *,
    coding: Coding = "events",
) -> "pd.DataFrame":
    """Fit the model on each stemma, and rank them, the best first.

    Witnesses that no stemma has are left out; `attrs["notes"]` names them. A dashed edge counts with all
    the stretches and readings in which it may have been followed, so a needless one lowers the score.

    `score` is the log likelihood less 1 for each edge rate fitted (Akaike's correction). `behind` is how
    far that falls short of the best, and `standard_error` is that of the difference, over units. A stemma
    less than two standard errors behind is not ruled out.
    """
    import pandas as pd

    if not stemmata:
        raise InputError("There are no stemmata to compare.")
    placed = {name for stemma in stemmata.values() for name in stemma.names}
    unplaced = [siglum for siglum in collation.witnesses if siglum not in placed]
    if collation.num_witnesses - len(unplaced) < 2 <= collation.num_witnesses:
        raise InputError(f"The stemmata lack these witnesses of the collation: {listed(unplaced)}.")
    collation = without_blank_witnesses(without_witnesses(collation, unplaced, "which no stemma has"))
    model = model or scribal_model()
    rows, by_unit = {}, {}
    for name, stemma in stemmata.items():
        try:
            fit = fit_parameters(collation, stemma, model, coding=coding)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        by_unit[name] = _log_likelihood_by_unit(fit, coding)
        rows[name] = {
            "score": by_unit[name].sum()
            - len(fit.stemma.edges) * bool(fit.model and fit.model.edge_shape is not None),
            "log_likelihood": by_unit[name].sum(),
            "changes": sum(row[2] for row in fit.edge_rows()),
            "lost": len(fit.stemma.lost),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("score", ascending=False, kind="stable")
    differences = np.array([by_unit[name] - by_unit[table.index[0]] for name in table.index])
    table.insert(1, "behind", table["score"].max() - table["score"])
    table.insert(2, "standard_error", differences.std(axis=1) * np.sqrt(collation.num_units))
    table.attrs["notes"] = collation.notes
    return table.rename_axis("stemma")


def _log_likelihood_by_unit(fit: StemmaFit, coding: Coding) -> np.ndarray:
    assert fit.model
    patterns, tree, names = lay_out(code(fit.collation, coding), fit.stemma, fit.model)
    by_pattern = pointwise_log_likelihood(fit.model, patterns.blocks, with_rates(tree, names, fit.rates))[0]
    by_unit = patterns.by_unit(np.asarray(by_pattern, float))
    for case in fit.contamination:
        units = list(case.borrowed or range(len(by_unit)))
        by_unit[units] += case.evidence / len(units)
    return by_unit
