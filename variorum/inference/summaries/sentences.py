"""A stemma fit's findings in words, the same for the terminal, the notebook and the report."""

from collections import defaultdict

import numpy as np

from variorum.drawing.sketch import percent
from variorum.inference.summaries import misfit
from variorum.inference.summaries.borrowings import borrowed_readings, stretch_labels
from variorum.inference.summaries.lines import Exemplar
from variorum.inference.summaries.record import Contamination, StemmaRecord
from variorum.inference.summaries.rooting import ROOT_IS_KNOWN
from variorum.models.trees.relations import path_lengths
from variorum.texts.wording import counted, listed


def misfit_warning(fit: StemmaRecord) -> str:
    """Nothing where a stemma fits."""
    if misfit.is_widely_mixed(fit):
        cause = f"about {misfit.num_mixed(fit):.0f} of the manuscripts had more than one exemplar"
    elif misfit.is_tangled(fit):
        cause = f"each variant would have to arise {fit.recurrence:.1f} times, as where most copies are mixed"
    else:
        return ""
    return f"No stemma fits this tradition: {cause}. Read the drawing as a map of likeness."


def on_misfit(fit: StemmaRecord, most: int = 6) -> str:
    if not (warning := misfit_warning(fit)):
        return ""
    groups = [listed(group, 2 * most) for group in misfit.sure_groups(fit)]
    more = [f"and {len(groups) - most} more"] * (len(groups) > most)
    holding = f"These groups hold: {'; '.join(groups[:most] + more)}." if groups else "No group is sure."
    return f"{warning} {holding}"


def on_root(fit: StemmaRecord) -> str:
    if not fit.root_probabilities:
        return "The stemma is unrooted: the readings alone do not say which end of an edge is the copy."
    ranked = sorted(fit.root_probabilities.items(), key=lambda item: -item[1])
    name, chance = ranked[0]
    if chance >= ROOT_IS_KNOWN:
        return f"Given these edges, the root is {name}, with probability {_rounded(chance)}."
    equals = sum(other >= 0.999 * chance for _, other in ranked)
    likeliest = [f"{name} ({percent(share)}%)" for name, share in ranked[:4] if share >= chance / 5]
    candidates = (
        f"{equals} manuscripts are equally likely" if equals > 1 else f"it may be {', or '.join(likeliest)}"
    )
    arrows = f"The direction of {fit.stemma.directed.sum()} of {counted(len(fit.stemma.edges), 'line')}"
    return f"The root is not settled: given these edges, {candidates}. {arrows} is known."


def on_habits(fit: StemmaRecord, most: int) -> str:
    holders = defaultdict(list)
    for habit in fit.habits:
        holders[habit.habit].append(habit.witness)
    found = [f"{habit} ({listed(sigla, most)})" for habit, sigla in holders.items()]
    more = [f"and {len(found) - most} more"] * (len(found) > most)
    return f"Scribes' habits, which were not taken as signs of kinship: {'; '.join(found[:most] + more)}."


def on_exemplar(line: Exemplar) -> str:
    chance = "" if line.probability is None else f", with probability {_rounded(line.probability)}"
    against = (
        f"{line.copy} would have had to mend {counted(len(line.against), 'reading')}."
        if line.against
        else "No reading speaks against it."
    )
    return f"{line.exemplar} is drawn as the ancestor of {line.copy}, not its sister{chance}. {against}"


def mixture_claim(fit: StemmaRecord, case: Contamination, most: int | None = None) -> str:
    """`most` cuts the list of stretches short."""
    chance = "" if case.probability is None else f", with probability {_rounded(case.probability)}"
    stretches = listed(stretch_labels(fit, case), most or len(case.stretches))
    where = f"in about {case.share:.0%} of the text: {stretches}" if stretches else "in scattered readings"
    return (
        f"{_described(fit, case.witness)} follows {_described(fit, case.second_exemplar)} as well as"
        f" {case.exemplar}{chance}, {where}."
    )


def on_mixture(fit: StemmaRecord, case: Contamination) -> str:
    readings = [
        f"“{row.reading}” at {row.unit}" if row.reading else f"an omission at {row.unit}"
        for row in borrowed_readings(fit, case)
    ]
    return mixture_claim(fit, case, 6) + f" Borrowed: {listed(readings, 3)}." * bool(readings)


def _described(fit: StemmaRecord, name: str) -> str:
    """A lost manuscript is known by its nearest surviving relatives."""
    if name in fit.collation.witnesses:
        return name
    distances = path_lengths(fit.parents, len(fit.parents))[
        fit.stemma.names.index(name), : fit.collation.num_witnesses
    ]
    nearest = [fit.collation.witnesses[x] for x in np.flatnonzero(distances == distances.min())]
    return f"{name} (a lost relative of {listed(nearest[:3])})"


def _rounded(probability: float) -> str:
    """Down, as in the drawing."""
    return f"{percent(probability) / 100:.2f}"
