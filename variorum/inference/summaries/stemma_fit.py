"""The result of inferring a stemma, and the tables that can be read from it."""

import os
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from variorum.errors import InputError
from variorum.inference.summaries import borrowings, consensus, misfit, sentences
from variorum.inference.summaries.errors import FamilyError, family_errors
from variorum.inference.summaries.evidence import edge_evidence
from variorum.inference.summaries.lines import surviving_exemplars
from variorum.inference.summaries.record import Contamination, StemmaRecord
from variorum.inference.summaries.storage import load_stemma_fit, save_stemma_fit, stemma_datatree
from variorum.models.trees.binary import contract
from variorum.models.trees.tree import stemma_of
from variorum.texts.collation import LACUNA
from variorum.texts.collation.running_text import running_text
from variorum.texts.stemma import Stemma
from variorum.texts.wording import counted

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from variorum.texts.corpus import Corpus


@dataclass(frozen=True, eq=False)
class StemmaFit(StemmaRecord):
    """A stemma with all that is known about it, as tables, texts and files.

    Its fields, such as `stemma`, `parameters` and `draws`, are described in `StemmaRecord`.
    """

    def edge_rows(self) -> list[tuple[str, str, float, float | None]]:
        assert self.stemma.changes is not None
        support = (
            [None] * len(self.stemma.edges) if self.stemma.support is None else self.stemma.support.tolist()
        )
        measures = zip(self.stemma.named_edges, self.stemma.changes.tolist(), support, strict=True)
        return [(*edge, round(changes, 2), share) for edge, changes, share in measures]

    def edges(self) -> "pd.DataFrame":
        """Each edge with its expected changes, and its support; see `lines.line_support`."""
        return _table(self.edge_rows(), "parent child changes support")

    def stemmata(self) -> list[Stemma]:
        """Each posterior or bootstrap tree, chain after chain. The posterior's have the rate of each edge."""
        count, rooted, stemmata = self.collation.num_witnesses, self.root_probabilities is not None, []
        for row, parents in enumerate(self._require_draws()):
            rates = None
            if self.chains:
                place = divmod(row, self.chains.parents.shape[1])
                tree, own = contract(self.chains.parents[place], self.chains.rates[place], count)
                rates = consensus.split_rates([tree], [own], parents, count, rooted=rooted)
            stemmata.append(stemma_of(parents, self.collation.witnesses, rooted=rooted, rates=rates))
        return stemmata

    def families(self, least: float = 0.05) -> "pd.DataFrame":
        """Every group of witnesses with at least this support, in the stemma or not."""
        self._require_draws()
        return _table(misfit.families(self, least), "witnesses support in_stemma")

    def relations(self) -> "pd.DataFrame":
        """For each pair, the probability that `witness` is the exemplar, or an ancestor, of `other`.

        Where nothing speaks of direction, every manuscript is taken as equally likely to be the root.
        """
        sigla, rooted = self.collation.witnesses, self.root_probabilities is not None
        exemplar, ancestor = consensus.relations(self._require_draws(), len(sigla), rooted=rooted)
        pairs = np.argwhere(~np.eye(len(sigla), dtype=bool))
        rows = [(sigla[i], sigla[j], exemplar[i, j], ancestor[i, j]) for i, j in pairs]
        return _table(rows, "witness other exemplar ancestor")

    def evidence(self) -> "pd.DataFrame":
        """The units that speak for each edge, and those that conflict with it."""
        rows = edge_evidence(self.collation, self.stemma, self.reconstruction.best[0])
        return _table(list(rows), "parent child unit verdict reading other_reading")

    def errors(self) -> "pd.DataFrame":
        """Each family's conjunctive and separative errors, on the lines that have a direction."""
        return _table(family_errors(self), " ".join(FamilyError._fields))

    def exemplars(self) -> "pd.DataFrame":
        """Each line from a survivor: the probability of ancestor against sister, and the readings against."""
        return _table(surviving_exemplars(self), "exemplar copy probability against")

    def habit_table(self) -> "pd.DataFrame":
        """Each witness's habits, with the number of `places` that show each among about so many `chances`."""
        return _table(list(self.habits), "witness habit places chances")

    def contamination_table(self) -> "pd.DataFrame":
        """Each candidate for two exemplars; see `Contamination`. `where` has the stretches' labels."""
        rows = [
            (*vars(x).values(), "; ".join(borrowings.stretch_labels(self, x))) for x in self.contamination
        ]
        return _table(rows, " ".join([*Contamination.__annotations__, "where"]))

    def borrowed_readings(self) -> "pd.DataFrame":
        """The readings that came along each dashed line."""
        rows = [row for x in self.contamination if x.flagged for row in borrowings.borrowed_readings(self, x)]
        return _table(rows, " ".join(borrowings.Borrowing._fields))

    @property
    def shares(self) -> np.ndarray:
        """For each dashed edge, 1 at the units that follow it and 0 elsewhere; see `log_likelihood`."""
        return borrowings.followed_units(self)

    def readings(self, node: str | None = None) -> "pd.DataFrame":
        """The probability of each reading at each unit in one manuscript, by default the archetype."""
        rows = [
            (self.collation.unit_label(unit), reading, float(chance))
            for unit, chances in enumerate(self.reading_probabilities(node))
            for reading, chance in zip(self.collation.readings[unit], chances, strict=True)
        ]
        return _table(rows, "unit reading probability")

    def reading_probabilities(self, node: str | None = None) -> list[np.ndarray]:
        """The same as an array for each unit, in the order of `collation.readings`."""
        weights = self._node_weights(node)
        return [weights @ self.reconstruction.at_unit(unit) for unit in range(self.collation.num_units)]

    def text(self, node: str | None = None) -> str:
        """The likeliest text of one manuscript, by default the archetype, with its lacunae filled."""
        chances = self.reading_probabilities(node)
        return running_text(self.collation, [x.argmax() if len(x) else LACUNA for x in chances])

    def revisions(self, language: str = "") -> "Corpus":
        """Each edge as a document of modifications, for `infer_reasons`, without either text's lacunae."""
        from variorum.texts.corpus.revisions import corpus_from_revisions

        states = self.reconstruction.best[0].copy()
        states[: self.collation.num_witnesses] = self.collation.states
        pairs = {}
        for (parent, child), edge in zip(self.stemma.named_edges, self.stemma.edges, strict=True):
            before, after = np.where((states[edge] == LACUNA).any(axis=0), LACUNA, states[edge]).tolist()
            pairs[f"{parent} -> {child}"] = (
                running_text(self.collation, before),
                running_text(self.collation, after),
            )
        return corpus_from_revisions(pairs, language=language)

    def to_datatree(self) -> "xr.DataTree":
        """The draws, the log likelihood of each unit and replicated data, for ArviZ."""
        return stemma_datatree(self)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write one netCDF file that `StemmaFit.load` and `arviz.from_netcdf` both open."""
        save_stemma_fit(self, path, force=force)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "StemmaFit":
        return load_stemma_fit(path, StemmaFit)

    def summary(self) -> list[str]:
        """The result in a few sentences."""
        stemma = self.stemma
        lines = [
            f"Method {self.method}: {len(stemma.witnesses)} witnesses,"
            f" {counted(len(stemma.lost), 'lost manuscript')}, {counted(self.collation.num_units, 'unit')}."
        ]
        lines.append(sentences.on_root(self))
        if self.convergence:
            lines.append(str(self.convergence))
        if self.habits:
            lines.append(sentences.on_habits(self, most=4))
        lines += [sentences.on_mixture(self, case) for case in self.contamination if case.flagged]
        return [*filter(None, [sentences.on_misfit(self)]), *lines]

    def __repr__(self) -> str:
        return f"StemmaFit({self.method}, {self.stemma!r})"

    def _repr_html_(self) -> str:
        return self.stemma._repr_svg_() + "".join(f"<p>{escape(line)}</p>" for line in self.summary())

    def _require_draws(self) -> tuple[np.ndarray, ...]:
        if not self.draws:
            raise InputError('Support needs method="posterior" or a bootstrap.')
        return self.draws

    def _node_weights(self, node: str | None) -> np.ndarray:
        names = self.stemma.names
        if node is None and self.stemma.rooted and not self.root_probabilities:
            node = names[self.parents.argmin()]
        if node is None:
            chances = self.root_probabilities or dict.fromkeys(names, 1 / len(names))
            return np.array([chances[name] for name in names])
        if node not in names:
            raise InputError(f"The stemma has no manuscript named {node}.")
        return np.array([name == node for name in names], float)


def _table(rows: list, columns: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(map(tuple, rows), columns=columns.split())
