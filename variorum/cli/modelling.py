"""The options that choose a copy model and say what is known beforehand."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from variorum.cli.reading import ReadingOptions
from variorum.errors import InputError

if TYPE_CHECKING:
    from variorum.formats.tables.judgements import Judged
    from variorum.inference.stemmata.methods import Method
    from variorum.models.copying.interface import CopyModel
    from variorum.models.trees.constraints import Constraints
    from variorum.texts.collation import Collation

_Repeated = Annotated[list[str], Parameter(negative=())]
_Flag = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group="The copy model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How copyists are taken to behave.

    Attributes:
        alpha: Fix the chance that a word changes in one copying.
        directed: Find the root too, taking omissions and slips as seldom undone.
        weight: How much a kind of variant counts, as spelling=0.5; also word, punctuation and omission.
        coding: How cells become characters. The default, events, counts each change once.
    """

    alpha: float | None = None
    directed: _Flag = False
    weight: _Repeated = field(default_factory=list)
    coding: Literal["events", "verbatim", "paper"] | None = None

    def model(self, method: "Method", *, paper: bool = False) -> "CopyModel":
        from variorum.inference.stemmata.methods import default_model

        if self.alpha is not None and not 0 < self.alpha < 0.5:
            raise InputError(
                f"--alpha is the chance that a word changes, above 0 and below 0.5, not {self.alpha}."
            )
        model = default_model(method, self.alpha, paper=paper)
        if self.directed:
            from variorum.models.copying.bias import Omissions, Slips

            model = Omissions(Slips(model))
        if self.weight:
            from variorum.models.copying.rates import ByKind

            model = ByKind(model, weights=dict(map(_weight, ",".join(self.weight).split(","))))
        return model


@Parameter(name="*", group="What is known beforehand")
@dataclass(frozen=True, kw_only=True)
class KnownOptions:
    """Limits on the stemma.

    Attributes:
        root: The witness from which all others descend.
        require: An exemplar and its copy, as "A>B". Repeat it for others.
        forbid: Likewise, an edge that must not be there.
        dates: Whether the witnesses' dates bar one from being an earlier one's ancestor.
    """

    root: str | None = None
    require: _Repeated = field(default_factory=list)
    forbid: _Repeated = field(default_factory=list)
    dates: bool = True

    def constraints(self, sigla: tuple[str, ...]) -> "Constraints":
        from variorum.models.trees.constraints import Constraints

        required, forbidden = (
            [_edge(text, sigla) for text in given] for given in (self.require, self.forbid)
        )
        return Constraints(self.root, required, forbidden, self.dates)


@Parameter(name="*", group="Your judgements of the earlier reading")
@dataclass(frozen=True, kw_only=True)
class JudgementOptions:
    """Readings that the editor takes to be earlier than their variants, which roots the stemma.

    Attributes:
        earlier: A table with the columns unit and reading. Write om. for an omission.
        lemmas: Take each lemma of the collation as the earlier reading, unless --earlier gives another.
    """

    earlier: Path | None = None
    lemmas: _Flag = False

    def read(self, collation: "Collation", reading: ReadingOptions) -> "Judged":
        from variorum.formats.tables.judgements import Judged, judged_by_lemmas, read_judgements
        from variorum.inference.stemmata.screening import without_blank_witnesses

        sources = []
        if self.lemmas:
            sources.append(judged_by_lemmas(without_blank_witnesses(collation)))
        if self.earlier:
            is_part = reading.takes_a_part or bool(collation.consulted)
            used = without_blank_witnesses(collation)
            sources.append(read_judgements(self.earlier, used, ignore=reading.ignored, is_part=is_part))
        earlier = {number: text for source in sources for number, text in source.earlier.items()}
        return Judged(earlier, [note for source in sources for note in source.notes])


DEFAULT_MODEL, NOTHING_KNOWN, NO_JUDGEMENTS = ModelOptions(), KnownOptions(), JudgementOptions()


def _weight(text: str) -> tuple[str, float]:
    kind, _, number = text.partition("=")
    try:
        return kind.strip().lower(), float(number)
    except ValueError:
        raise InputError(f"Cannot read the weight {text}. Write it as spelling=0.5.") from None


def _edge(text: str, sigla: tuple[str, ...]) -> tuple[str, str]:
    """A siglum may itself hold the arrow, so every split is tried."""
    for place in (place for place, sign in enumerate(text) if sign == ">"):
        for exemplar in (text[:place], text[:place].removesuffix("-")):
            if (pair := (exemplar.strip(), text[place + 1 :].strip()))[0] in sigla and pair[1] in sigla:
                return pair
    raise InputError(f'Cannot read the edge {text}. Write two sigla of the collation as "A>B", in quotes.')
