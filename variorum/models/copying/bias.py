"""Wrappers that make some changes likelier than others: by likeness of words, or by direction."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import lru_cache

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from rapidfuzz.distance import Indel

from variorum.errors import InputError
from variorum.models.copying.interface import Parameter, Redraw, Site, require_between, static
from variorum.models.copying.wrapper import Wrapper
from variorum.texts.collation import OMISSION, Collation
from variorum.texts.sites import Kind, SiteText
from variorum.texts.sites.coding import bare_word

# A slip leaves at least this share of a word's letters.
_NEAR_MISS = 0.5


def _reweighted(base: Redraw, site: Site, factors: Float[Array, "state state"]) -> Redraw:
    """Multiply the chance of each change. Factors of 1 give `base` again, on an edge of any rate."""
    same = jnp.eye(len(factors))
    changes = base.target * factors * (1 - same) * site.exists[:, None] * site.exists
    # Where a row would pass 1, redraws must come more often.
    excess = jnp.maximum(changes.sum(axis=1).max(), 1)
    changes /= excess
    chance = jnp.minimum(base.chance * excess, jnp.maximum(base.chance, 1))
    return Redraw(chance, changes + same * (1 - changes.sum(axis=1)))


class Similarity(Wrapper):
    """A word turns more readily into one that looks like it.

    Args:
        strength: The log of how much likelier a near-identical word is than a wholly different one.
    """

    strength: Parameter = 2.0

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        likeness = [[Indel.normalized_similarity(x, y) for x in text.readings] for y in text.readings]
        return {**self.base.features(text, collation), "likeness": np.array(likeness, np.float32).round(1)}

    def transition(self, site: Site) -> Redraw:
        # Measured against the site's average pair, so that its overall rate stays about the same.
        pairs = site.seen[:, None] & site.seen & ~jnp.eye(len(site.seen), dtype=bool)
        weights = jnp.exp(self.strength * site.features["likeness"])
        mean = (weights * pairs).sum() / jnp.maximum(pairs.sum(), 1)
        return _reweighted(super().transition(site), site, jnp.where(pairs, weights / (mean + 1e-9), 1))


class OneWay(Wrapper):
    """A base for models in which some readings are secondary. A subclass writes `secondary`.

    Args:
        reversal: How likely a change from a secondary reading to a primary one is, relative to the
            opposite change. It is also the odds that the archetype has the secondary reading.
    """

    reversal: Parameter = 0.2

    def __post_init__(self) -> None:
        require_between("The reversal", self.reversal, 0)

    def secondary(self, text: SiteText, collation: Collation) -> list[bool]:
        """For each reading of the site, whether it is likely to have arisen in copying."""
        raise NotImplementedError

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        marks = np.array(self.secondary(text, collation) if len(text.readings) > 1 else [False], bool)
        return {**self.base.features(text, collation), type(self).__name__: marks & ~marks.all()}

    def transition(self, site: Site) -> Redraw:
        late = site.features[type(self).__name__]
        factors = jnp.where(late[:, None] & site.seen & ~late, self.reversal, 1)
        return _reweighted(super().transition(site), site, factors)

    def root(self, site: Site) -> Array:
        base = super().root(site)
        seen = base * site.seen * jnp.where(site.features[type(self).__name__], self.reversal, 1)
        return jnp.where(site.seen, seen * (base * site.seen).sum() / seen.sum(), base)

    @property
    def symmetric(self) -> bool:
        return False


class Omissions(OneWay):
    """What has been left out is seldom restored."""

    def secondary(self, text: SiteText, collation: Collation) -> list[bool]:
        return [text.kind == Kind.OMISSION and reading == OMISSION for reading in text.readings]


class Slips(OneWay):
    """A slip turns a word into a non-word that looks like it more often than the reverse.

    Args:
        lexicon: Further real words. Any form that occurs at two units of the collation is one already.
    """

    lexicon: Collection[str] = static(default=frozenset())

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "lexicon", frozenset(self.lexicon))

    def secondary(self, text: SiteText, collation: Collation) -> list[bool]:
        words = _real_words(collation, frozenset(self.lexicon))
        has_words = text.kind in (Kind.WORD, Kind.SPELLING) and not collation.symbolic
        forms = [bare_word(reading) for reading in text.readings]
        # A rare word beside a wholly different common one is no slip, and may well be the earlier.
        return [
            has_words
            and form not in words
            and any(Indel.normalized_similarity(form, x) >= _NEAR_MISS for x in forms if x in words)
            for form in forms
        ]


@lru_cache(maxsize=2)
def _real_words(collation: Collation, lexicon: frozenset[str]) -> set[str]:
    units = Counter(word for readings in collation.readings for word in set(map(bare_word, readings)))
    shared = (word for passage in collation.shared_text for word in passage.split())
    return {word for word, count in units.items() if count > 1} | set(map(bare_word, [*lexicon, *shared]))


class Judgements(OneWay):
    """An editor's own view of which reading is earlier.

    Args:
        earlier: For some units, by label or by number from 1, the reading that is judged earliest.
    """

    earlier: Mapping[str | int, str] = static(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "earlier", _Frozen(self.earlier))

    def secondary(self, text: SiteText, collation: Collation) -> list[bool]:
        judged = _judged_readings(collation, self.earlier)
        unit = next((unit for unit in text.units if unit in judged), None)
        if unit is None:
            return [False] * len(text.readings)
        if text.state_of:
            return [state != text.state_of[judged[unit]] for state in range(len(text.readings))]
        is_omission = collation.readings[unit][judged[unit]] == OMISSION
        return [(reading == OMISSION) != is_omission for reading in text.readings]


class _Frozen(dict):
    """A mapping that JAX can use as a setting."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@lru_cache(maxsize=2)
def _judged_readings(collation: Collation, earlier: _Frozen) -> dict[int, int]:
    judged: dict[int, int] = {}
    for key, reading in earlier.items():
        units = (
            [key - 1]
            if isinstance(key, int)
            else [u for u in range(collation.num_units) if collation.unit_label(u) == key]
        )
        matching = [u for u in units if 0 <= u < collation.num_units and reading in collation.readings[u]]
        if not matching:
            raise InputError(f"No unit {key} has the reading {reading!r}.")
        judged |= {unit: collation.readings[unit].index(reading) for unit in matching}
    return judged
