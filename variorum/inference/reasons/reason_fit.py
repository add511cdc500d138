"""What `infer_reasons` returns, and how it is saved."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from variorum.errors import InputError
from variorum.formats.netcdf import Groups, groups_to_datatree, read_groups, write_groups
from variorum.inference.reasons.draws import posterior_groups
from variorum.inference.reasons.encoding import encode
from variorum.inference.reasons.engines import Draws, Run
from variorum.inference.reasons.findings import Columns, Findings, find
from variorum.inference.reasons.lexicon import Lexicon
from variorum.inference.reasons.resemblance import Resemblance
from variorum.models.reasons.model import BUILT_IN_PARTS, PART_NAMES, ReasonModel
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ARVIZ_GROUPS = ("posterior", "log_likelihood", "posterior_predictive", "observed_data", "sample_stats")
NUM_LEADING_WORDS = 3
SAVED_TOKENS = 4_000


class Learnt(NamedTuple):
    """All that reading new documents needs. `fitted` are the reasons that have `topics`."""

    model: ReasonModel
    words: tuple[str, ...]
    fitted: list[str]
    topics: list[int]
    anchors: np.ndarray
    runs: list[Run]
    lexicon: Lexicon
    resemblance: Resemblance


@dataclass(frozen=True, eq=False, repr=False)
class ReasonFit:
    """A fitted reason model and what it says of a corpus.

    Attributes:
        corpus: None for a fit that was loaded from a file.
        reasons: Their names.
        notes: Sentences for the user, such as that a keyword was not found.
        findings: The tables as plain columns, for use without pandas.
        text: The fitted corpus as the model read it; None once loaded or applied.
    """

    corpus: Corpus | None
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    reason_columns: Columns
    findings: Findings
    learnt: Learnt
    text: Text | None = None
    draws: Draws | None = None
    saved_groups: Groups = field(default_factory=dict)

    @cached_property
    def modifications(self) -> "pd.DataFrame":
        """A row for each. `reason` is "none" where no reason fits, and empty where no content is touched."""
        return _frame(self.findings.modifications)

    @cached_property
    def suggestions(self) -> "pd.DataFrame":
        """Unmodified passages, those most like modified ones first. `start` and `stop` count tokens."""
        return _frame(self.findings.suggestions)

    @cached_property
    def reason_table(self) -> "pd.DataFrame":
        """Each reason's matched keywords, words, agreement across restarts and number of modifications."""
        chosen = list(self.findings.modifications["reason"])
        return _frame(
            self.reason_columns | {"modifications": [chosen.count(reason) for reason in self.reasons]}
        )

    @property
    def probabilities(self) -> np.ndarray:
        """Of shape (modification, reason). What a content row lacks of 1 is the chance of no reason."""
        return np.column_stack([self.findings.modifications[f"p_{reason}"] for reason in self.reasons])

    @property
    def token_chances(self) -> np.ndarray:
        """Each token's chance of lying in a content modification, judged without the flags around it."""
        return self.findings.token_chances

    def apply(self, corpus: Corpus) -> Self:
        """The same model's findings in other documents. Words are matched by their lemmas."""
        learnt = self.learnt
        anchors = {
            reason: [learnt.words[word] for word in np.flatnonzero(row)]
            for reason, row in zip(learnt.fitted, learnt.anchors, strict=False)
        }
        text = replace(
            encode(corpus, learnt.words, anchors, {}, self.settings["num_topics"]), anchors=learnt.anchors
        )
        model = replace(
            learnt.model, fixed={site: value for site, value in learnt.model.fixed.items() if site != "theta"}
        )
        findings = find(
            corpus, text, model, learnt.runs, learnt.lexicon, learnt.resemblance.predict(corpus),
            reasons=self.reasons, fitted=learnt.fitted, labels=None,
        )  # fmt: skip
        return replace(self, corpus=corpus, findings=findings, text=None, draws=None, saved_groups={})

    def to_datatree(
        self, *, num_draws: int = 100, max_tokens: int | None = None, sites: Sequence[str] = ()
    ) -> "xr.DataTree":
        """The posterior, each flag's log likelihood and predictive draws of the flags, for ArviZ.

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
        if self.draws is None or self.text is None or self.corpus is None:
            return self.saved_groups
        learnt = self.learnt
        names = dict(zip(learnt.topics, learnt.fitted, strict=True))
        ranked = zip(learnt.lexicon.ranking()[:, :NUM_LEADING_WORDS].tolist(), learnt.topics, strict=True)
        labels: dict[str, Sequence[str]] = {
            "reason": learnt.fitted,
            "topic": [names.get(topic, f"topic {topic}") for topic in range(self.text.num_topics)],
            "word": learnt.words,
            "document": [document.name for document in self.corpus.documents],
        }
        return posterior_groups(
            self.draws, self.text, topics=learnt.topics, labels=labels,
            leading_words={word: topic for words, topic in ranked for word in words},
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
        learnt, model = self.learnt, self.learnt.model
        tables = {
            "reasons": self.reason_columns,
            "modifications": self.findings.modifications,
            "suggestions": self.findings.suggestions,
        }
        arrays: dict[str, dict[str, Any]] = {
            "learnt": {"words": learnt.words, "anchors": learnt.anchors, "token_chances": self.token_chances},
            "counts": {
                site: np.array([run.counts[site] for run in learnt.runs]) for site in learnt.runs[0].counts
            },
            "fixed": model.fixed,
            "lexicon": learnt.lexicon._asdict(),
            "resemblance": learnt.resemblance._asdict(),
        }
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
        chosen = {name: getattr(model, name) for name in PART_NAMES}
        attributes = self._attributes() | {
            "columns": {name: list(table) for name, table in tables.items()},
            "fitted": learnt.fitted,
            "topics": learnt.topics,
            "parts": {name: part and (type(part).__name__, asdict(part)) for name, part in chosen.items()},
            "whole_modifications": model.whole_modifications,
        }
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
        chosen: dict[str, Any] = {
            name: saved and _restore_part(*saved) for name, saved in attrs["parts"].items()
        }
        model = ReasonModel(**chosen, whole_modifications=attrs["whole_modifications"], fixed=arrays["fixed"])
        counts, kept = arrays["counts"], arrays["learnt"]
        runs = [Run(dict(zip(counts, run, strict=True))) for run in zip(*counts.values(), strict=True)]
        learnt = Learnt(
            model, tuple(kept["words"]), attrs["fitted"], attrs["topics"], kept["anchors"], runs,
            Lexicon(**arrays["lexicon"]), Resemblance(**arrays["resemblance"]),
        )  # fmt: skip
        return cls(
            None, tuple(attrs["reasons"]), tuple(attrs["notes"]), attrs["settings"], tables["reasons"],
            Findings(tables["modifications"], tables["suggestions"], kept["token_chances"]), learnt,
            saved_groups={name: groups[name] for name in ARVIZ_GROUPS if name in groups},
        )  # fmt: skip

    def __repr__(self) -> str:
        count = len(self.findings.modifications["kind"])
        return f"<ReasonFit: {count:,} modifications; reasons: {', '.join(self.reasons)}>"

    def _repr_html_(self) -> str:
        from html import escape

        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        table = self.reason_table.to_html(index=False, float_format="{:.2f}".format)
        return f"<p>{escape(repr(self)[1:-1])}</p>{table}<ul>{notes}</ul>"


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns)


def _restore_part(name: str, settings: dict[str, Any]) -> Any:
    part: Any = {part.__name__: part for part in BUILT_IN_PARTS}[name]
    return part(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
    )
