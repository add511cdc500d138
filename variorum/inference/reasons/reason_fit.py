"""What `infer_reasons` returns, and how it is saved."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from variorum.errors import InputError
from variorum.formats.netcdf import Groups, groups_to_datatree, read_groups, write_groups
from variorum.inference.reasons import patterns, storage
from variorum.inference.reasons.draws import posterior_groups
from variorum.inference.reasons.engines import Posterior
from variorum.inference.reasons.findings import Columns, Findings
from variorum.inference.reasons.learnt import Learnt
from variorum.inference.reasons.summaries import leading_words
from variorum.models.reasons.changes import EXTENTS
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ARVIZ_GROUPS = ("posterior", "log_likelihood", "posterior_predictive", "observed_data", "sample_stats")
NUM_LEADING_WORDS = 3
SAVED_TOKENS = 4_000


@dataclass(frozen=True, eq=False, repr=False)
class ReasonFit:
    """A fitted reason model and what it says of a corpus.

    Attributes:
        corpus: None for a fit that was loaded from a file.
        reasons: Their names.
        notes: Sentences for the user, such as that a keyword was not found.
        tables: With `findings`, the tables as plain columns, for use without pandas.
        learnt: None for a fit from a file of format version 1, which has its tables and draws alone.
        text: The fitted corpus as the model read it; None once loaded or applied.
    """

    corpus: Corpus | None
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    tables: dict[str, Columns]
    findings: Findings
    learnt: Learnt | None
    text: Text | None = None
    posterior: Posterior | None = None
    saved_groups: Groups = field(default_factory=dict)

    @cached_property
    def modifications(self) -> "pd.DataFrame":
        """A row for each. `reason` is "none" where no reason fits, and empty where none could."""
        return _frame(self.findings.modifications)

    @cached_property
    def suggestions(self) -> "pd.DataFrame":
        """Unmodified passages, those likeliest to be modified first. `start` and `stop` count tokens."""
        return _frame(self.findings.suggestions)

    @property
    def reason_columns(self) -> Columns:
        return self.tables["reasons"]

    @cached_property
    def reason_table(self) -> "pd.DataFrame":
        """Each reason's keywords, words or traits, test against chance, and number of modifications."""
        chosen = list(self.findings.modifications["reason"])
        return _frame(
            self.reason_columns | {"modifications": [chosen.count(reason) for reason in self.reasons]}
        )

    @property
    def subjects(self) -> "pd.DataFrame":
        """Each subject's rate of revision over that of the rest. Without anchors, that of every topic."""
        return _frame(self.columns("subjects"))

    @property
    def substitutions(self) -> "pd.DataFrame":
        """The substitutions that recur, with their counts and exceptions."""
        return _frame(self.columns("substitutions"))

    @property
    def profiles(self) -> "pd.DataFrame":
        """What each hand and stage does; if none is named, each document, such as an edge of a stemma."""
        return _frame(self.columns("profiles"))

    @property
    def to_label(self) -> "pd.DataFrame":
        """The rows of `modifications` whose labels would tell the model most, best first."""
        if "label_next" not in self.findings.modifications:
            raise _too_old("advice on what to label")
        return self.modifications.query("label_next > 0").sort_values("label_next")

    def columns(self, table: str) -> Columns:
        """One of "reasons", "subjects", "substitutions" and "profiles". The last two are made on demand."""
        found = self.findings.modifications
        if table not in self.tables and self.corpus is not None:
            if table == "substitutions":
                self.tables[table] = patterns.substitution_table(self.corpus, found["reason"])
            elif table == "profiles":
                self.tables[table] = patterns.profile_table(self.corpus, self.reasons, found)
        if table not in self.tables:
            raise _too_old(table)
        return self.tables[table]

    @property
    def probabilities(self) -> np.ndarray:
        """Of shape (modification, reason). What a row lacks of 1 is the chance of no reason."""
        found = self.findings.modifications
        columns = [found[f"p_{reason}"] for reason in self.reasons]
        return np.array(columns, float).reshape(len(columns), len(found["kind"])).T

    @property
    def token_chances(self) -> np.ndarray:
        """Each token's chance of lying in a content modification, were its document revised afresh."""
        return self.findings.token_chances

    def apply(self, corpus: Corpus) -> Self:
        """The same model's findings in other documents. Words are matched by their lemmas."""
        if self.learnt is None:
            raise _too_old("model that can read new documents")
        with threadpool_limits(1):
            findings = self.learnt.read(corpus)
        tables = {name: self.tables[name] for name in ("reasons", "subjects")}
        return replace(
            self, corpus=corpus, tables=tables, findings=findings, text=None, posterior=None, saved_groups={}
        )

    def to_datatree(
        self, *, num_draws: int = 100, max_tokens: int | None = None, sites: Sequence[str] = ()
    ) -> "xr.DataTree":
        """The posterior, each token's log likelihood and predictive draws, for ArviZ.

        A loaded fit gives the draws that were saved.

        Args:
            num_draws: In each of two chains. NUTS gives all that it drew.
            max_tokens: Keep the pointwise groups to a sample of about this many tokens. Fits of one
                corpus with the same keywords get the same sample.
            sites: Latents to give in full, such as "theta" and "beta", which are otherwise left out.
        """
        groups = self._arviz_groups(num_draws, max_tokens, sites)
        if not groups:
            raise InputError("Findings in new documents have no posterior; use the fit that was applied.")
        return groups_to_datatree(groups, self._attributes())

    def _arviz_groups(self, num_draws: int, max_tokens: int | None, sites: Sequence[str]) -> Groups:
        if self.posterior is None or self.text is None or self.corpus is None or self.learnt is None:
            return self.saved_groups
        learnt, causes = self.learnt, self.learnt.causes
        topics = learnt.loadings[0].argmax(0).tolist()
        names = dict(zip(topics, causes.subjects, strict=True))
        distinct = [
            *causes.subjects,
            *(name + " (manner)" * (name in causes.subjects) for name in causes.names[len(topics) :]),
        ]
        labels: dict[str, Sequence[str]] = {
            "topic": [names.get(topic, f"topic {topic}") for topic in range(self.text.num_topics)],
            "word": learnt.words,
            "document": [document.name for document in self.corpus.documents],
            "named_cause": distinct[:-1],
            "extent": EXTENTS,
            "content_extent": EXTENTS[1:],
            "hand": [*learnt.layout.hands, "others"],
        }
        if learnt.model.has_events:  # The paper's causes have no names.
            labels["cause"] = distinct
        leading = {
            learnt.words.index(word): topic
            for words, topic in zip(leading_words(learnt), topics, strict=True)
            for word in words[:NUM_LEADING_WORDS]
        }
        with threadpool_limits(1):
            return posterior_groups(
                self.posterior, self.text, causes=causes, labels=labels, leading_words=leading,
                num_draws=num_draws, max_tokens=max_tokens, sites=sites,
            )  # fmt: skip

    def _attributes(self) -> dict[str, Any]:
        return {"model": "reasons", "reasons": self.reasons, "notes": self.notes, "settings": self.settings}

    def save(
        self, path: str | os.PathLike[str], *, max_tokens: int | None = SAVED_TOKENS, force: bool = False
    ) -> None:
        """Write one netCDF file, which `ReasonFit.load` and `arviz.from_netcdf` both open.

        Args:
            max_tokens: As in `to_datatree`.
            force: Whether to replace a file that is not itself a saved result.
        """
        made = (
            {}
            if self.corpus is None
            else {name: self.columns(name) for name in ("substitutions", "profiles")}
        )
        tables = self.tables | made
        tables |= {"modifications": self.findings.modifications, "suggestions": self.findings.suggestions}
        arrays, attributes = ({}, {}) if self.learnt is None else storage.pack(self.learnt)
        arrays["learnt"] = {"token_chances": self.token_chances}
        groups = dict(self._arviz_groups(100, max_tokens, ()))
        # Columns go by number, since a reason's name may hold characters that netCDF forbids.
        groups |= {
            name: {f"column_{i}": (("row",), values) for i, values in enumerate(table.values())}
            for name, table in tables.items()
        }
        groups |= {
            name: {
                key: ([f"{key}_{axis}" for axis in range(np.ndim(value))], value)
                for key, value in group.items()
            }
            for name, group in arrays.items()
        }
        attributes |= self._attributes() | {"columns": {name: list(table) for name, table in tables.items()}}
        write_groups(path, groups, attributes, force=force)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A saved fit: its tables, its draws, and a model that `apply` can use."""
        groups, attrs = read_groups(path)
        if attrs.get("model") != "reasons":
            raise InputError(f"{path} holds no fit of the reason model.")
        arrays = {name: {key: values for key, (_, values) in group.items()} for name, group in groups.items()}
        tables = {
            name: {column: arrays[name][f"column_{i}"] for i, column in enumerate(columns)}
            for name, columns in attrs["columns"].items()
        }
        findings = Findings(
            tables.pop("modifications"), tables.pop("suggestions"), arrays["learnt"]["token_chances"]
        )
        return cls(
            None, tuple(attrs["reasons"]), tuple(attrs["notes"]), attrs["settings"], tables, findings,
            storage.unpack(arrays, attrs),
            saved_groups={name: groups[name] for name in ARVIZ_GROUPS if name in groups},
        )  # fmt: skip

    def __repr__(self) -> str:
        count = len(self.findings.modifications["kind"])
        return (
            f"<ReasonFit: {count:,} modifications; reasons: {', '.join(self.reasons) or 'none stands out'}>"
        )

    def _repr_html_(self) -> str:
        from html import escape

        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        table = self.reason_table.to_html(index=False, float_format="{:.2f}".format)
        return f"<p>{escape(repr(self)[1:-1])}</p>{table}<ul>{notes}</ul>"


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns)


def _too_old(missing: str) -> InputError:
    return InputError(
        f"This fit was saved by an earlier variorum, and has no {missing}. Fit the corpus again."
    )
