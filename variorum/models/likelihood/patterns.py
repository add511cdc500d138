"""Sites as arrays: merged where they are alike, grouped by width, and padded to a few shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel, Edge
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites import Sites

LARGEST_CHUNK = 512
"""The most patterns that a loop takes at a time."""

UNIT_WEIGHT = "unit_weight"
"""The feature that holds each pattern's weight, where the collation weights its units."""

_LEAST_CAPACITY = 48

type Shapes = Callable[[np.ndarray], list[tuple[int, int]]]
"""From the number of states that each pattern needs to the width and length of each block."""


class Block(NamedTuple):
    """Patterns with one number of states. The pattern axis comes last, to fill the vector registers.

    Attributes:
        evidence: The states that each node may have; all that exist for a lost node or a lacuna.
        counts: How many sites have the pattern; 0 in the padding.
        exposure: Scales a rate per word to a rate per site.
        num_used: How many patterns precede the padding.
        edges: The edge above each node, for a model whose edges differ by more than their rates.
    """

    evidence: Bool[Array, "node state pattern"]
    seen: Bool[Array, "state pattern"]
    unseen: Bool[Array, "state pattern"]
    features: Mapping[str, Array]
    counts: Float[Array, " pattern"]
    exposure: Float[Array, " pattern"]
    num_used: Int[Array, ""]
    edges: Edge | None = None

    @property
    def width(self) -> int:
        return self.seen.shape[0]

    def chunk(self, start: Array | int, size: int) -> "Block":
        """These patterns alone. `num_used` stays that of the whole block."""
        part = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size, -1), self[:-2])
        return Block._make([*part, self.num_used, self.edges])


@dataclass(frozen=True, eq=False)
class Patterns:
    """Blocks, and the way back from them to sites.

    Attributes:
        slot: Each site's place among the patterns of all blocks in a row; -1 for a site that the
            model has no use for.
    """

    sites: Sites
    blocks: tuple[Block, ...]
    slot: Int[np.ndarray, " site"]

    @property
    def capacity(self) -> int:
        return len(self.blocks[0].evidence)

    @property
    def num_slots(self) -> int:
        return sum(len(block.counts) for block in self.blocks)

    def without(self, nodes: Bool[np.ndarray, " node"], sites: Bool[np.ndarray, " site"]) -> "Patterns":
        """With a lacuna in these nodes wherever the pattern is that of one of these sites."""
        hidden = np.zeros((self.capacity, self.num_slots), bool)
        hidden[np.ix_(np.flatnonzero(nodes), self.slot[sites & (self.slot >= 0)])] = True
        parts = np.split(
            hidden[:, None], np.cumsum([len(block.counts) for block in self.blocks])[:-1], axis=2
        )
        blocks = tuple(
            x._replace(evidence=np.asarray(x.evidence) | (part & (np.asarray(x.seen) | np.asarray(x.unseen))))
            for x, part in zip(self.blocks, parts, strict=True)
        )
        return replace(self, blocks=jax.device_put(blocks))

    def trimmed(self, num_nodes: int) -> "Patterns":
        """With little more room than this many nodes need; a stemma has fewer than the sampler's trees."""
        capacity = round_up(num_nodes, 64, steps=4)
        # For a small tree, compiling for another size would take longer than the padding does.
        if self.capacity <= max(capacity, 128):
            return self
        blocks = tuple(x._replace(evidence=np.asarray(x.evidence)[:capacity]) for x in self.blocks)
        return replace(self, blocks=jax.device_put(blocks))

    def by_unit(self, values: Float[np.ndarray, "*draw slot"]) -> Float[np.ndarray, "*draw unit"]:
        """Add up a value per pattern over the sites of each unit."""
        used = (self.slot >= 0) & self.sites.counted
        return self.sites.by_unit(values[..., self.slot] * used)


def round_up(size: int, least: int, steps: int = 2) -> int:
    """The next of a few sizes, `steps` to a doubling, so that like inputs share compiled code."""
    grain = max(least, (1 << max(size - 1, 1).bit_length()) // (2 * steps))
    return max(least, -(-size // grain) * grain)


def smallest_chunk(width: int) -> int:
    """A loop over fewer than 64 patterns is not vectorised, but wide sites are too few to pad that far."""
    return 64 if width <= 8 else 16


def loose_shapes(*widths: int) -> Shapes:
    """These widths, and one more if a site needs it, with ample padding.

    It suits loops that stop at `Block.num_used`, and gives most inputs of like size the same shapes.
    """

    def shapes(needs: np.ndarray) -> list[tuple[int, int]]:
        widest = int(needs.max(initial=0))
        ladder = [*widths, round_up(widest, 8)] if widest > widths[-1] else widths
        sizes = _sizes(needs, ladder)
        return [
            (width, round_up(int(size), LARGEST_CHUNK, 1)) for width, size in zip(ladder, sizes, strict=True)
        ]

    return shapes


def one_block(width: int) -> Shapes:
    return lambda needs: [(width, round_up(len(needs), 128))]


def tight_shapes(needs: np.ndarray) -> list[tuple[int, int]]:
    """For loops over whole blocks: the cheapest split, each block costing its cells and a fixed overhead."""
    overhead = 256 + needs.sum() // 8
    widths = sorted({round_up(max(int(need), 3), 1) for need in np.unique(needs)} or {3})
    best: dict[int, tuple[float, list[tuple[int, int]]]] = {0: (0, [])}
    for width in widths:
        options = []
        for narrower, (cost, shapes) in best.items():
            size = int(((needs > narrower) & (needs <= width)).sum())
            size = round_up(max(size, smallest_chunk(width)), 32, steps=2 if size < 512 else 8)
            options.append((cost + overhead + width * size, [*shapes, (width, size)]))
        best[width] = min(options)
    return best[widths[-1]][1]


def _sizes(needs: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """How many patterns go into a block of each width."""
    return np.diff([(needs <= width).sum() for width in [0, *widths]])


def node_capacity(num_nodes: int) -> int:
    """Room for this many nodes and one more. All small trees share one size."""
    return round_up(num_nodes + 1, 8) if num_nodes >= _LEAST_CAPACITY else _LEAST_CAPACITY


def build_patterns(
    sites: Sites,
    model: CopyModel,
    num_nodes: int,
    *,
    shapes: Shapes = tight_shapes,
    merge: bool = True,
    covariates_of: Collation | None = None,
) -> Patterns:
    """Lay out `sites` for trees of up to `num_nodes` nodes, the witnesses first.

    Args:
        shapes: Must give every pattern a place in a block that is wide enough.
        merge: False keeps one pattern per site.
        covariates_of: The witnesses that the tree has, if not those of the sites.
    """

    def features_of(site: int) -> dict[str, np.ndarray]:
        features = model.features(sites.texts[site], sites.collation)
        if not all(isinstance(value, np.ndarray) for value in features.values()):
            features = {name: np.asarray(value) for name, value in features.items()}
        return (
            {**features, UNIT_WEIGHT: sites.weights[site, ...]} if sites.collation.unit_weights else features
        )

    index: dict[object, int] = {}
    members: list[tuple[int, int, dict[str, np.ndarray]]] = []
    pattern_of = np.full(len(sites), -1)
    for number, text in enumerate(sites.texts):
        if len(text.readings) == 1 and not model.is_open:
            continue
        features = features_of(number)
        key = (text.column, *(value.tobytes() for value in features.values())) if merge else number
        pattern_of[number] = index.setdefault(key, len(members))
        if pattern_of[number] == len(members):
            members.append((text.column, len(text.readings), features))

    used = (pattern_of >= 0) & sites.counted
    counts = np.bincount(pattern_of[used], minlength=len(members))
    needs = np.array([num_readings + model.is_open for _, num_readings, _ in members], int)
    example = features_of(0) if sites.texts else {}
    blocks, slots, offset = [], np.full(len(members) + 1, -1), 0
    for width, size in shapes(needs):
        chosen = np.flatnonzero((slots[:-1] < 0) & (needs <= width))
        # Those that do not fit go on to a wider block.
        chosen = chosen[:size]
        slots[chosen] = offset + np.arange(len(chosen))
        shape = (num_nodes, width, size)
        blocks.append(
            _block(sites, [members[x] for x in chosen], counts[chosen], example, shape, model.is_open)
        )
        offset += size
    if left_over := needs[slots[:-1] < 0].tolist():
        raise ValueError(
            f"The shapes leave no room for {len(left_over)} of {len(needs)} patterns,"
            f" of up to {max(left_over)} states."
        )
    if model.has_edge_effects:
        edges = _edges(model, covariates_of or sites.collation, num_nodes)
        blocks = [block._replace(edges=edges) for block in blocks]
    return Patterns(sites, jax.device_put(tuple(blocks)), slots[pattern_of])


def _edges(model: CopyModel, collation: Collation, num_nodes: int) -> Edge:
    covariates, count = {}, collation.num_witnesses
    for name, given in model.covariates(collation).items():
        values = np.asarray(given)
        if values.shape[:1] != (count,) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError(f"The covariate {name} needs a finite number for each of the {count} witnesses.")
        covariates[name] = np.concatenate(
            [values, np.zeros((num_nodes - count, *values.shape[1:]), values.dtype)]
        )
    return Edge(np.arange(num_nodes), np.arange(num_nodes) < count, covariates)  # type: ignore[arg-type]


def _block(
    sites: Sites,
    members: Sequence[tuple[int, int, dict[str, np.ndarray]]],
    counts: np.ndarray,
    example: Mapping[str, np.ndarray],
    shape: tuple[int, int, int],
    is_open: bool,
) -> Block:
    num_nodes, width, size = shape
    num_used = len(members)
    num_readings = np.full(size, 2 - is_open)
    num_readings[:num_used] = [count for _, count, _ in members]
    state = np.arange(width)[:, None]
    seen, unseen = state < num_readings, (state == num_readings) & is_open

    cells = np.full((num_nodes, 1, size), LACUNA, np.int16)
    cells[: sites.collation.num_witnesses, 0, :num_used] = sites.columns[[x[0] for x in members]].T
    evidence = (cells == state) | ((cells == LACUNA) & (seen | unseen))
    features = {name: np.zeros((width,) * x.ndim + (size,), x.dtype) for name, x in example.items()}
    for pattern, (column, _, values) in enumerate(members):
        for witness, states in sites.ambiguous.get(column, {}).items():
            evidence[witness, :, pattern] = np.isin(state[:, 0], states)
        for name, value in values.items():
            if (
                value.dtype.kind not in "biuf"
                or value.ndim != features[name].ndim - 1
                or max(value.shape, default=0) > width
            ):
                raise InputError(
                    f"The feature {name} must be a number, or have one for each reading or pair of readings."
                )
            # A first site that has a whole number must not make whole numbers of the rest.
            features[name] = features[name].astype(np.result_type(features[name], value), copy=False)
            corner: tuple[slice, ...] = tuple(slice(size) for size in value.shape)
            features[name][..., pattern][corner] = value
    count = np.pad(counts, (0, size - num_used)).astype(float)
    arrays = (
        evidence,
        seen,
        unseen,
        features,
        count,
        np.full(size, sites.words_per_site),
        np.int32(num_used),
    )
    return Block(*arrays)  # type: ignore[arg-type]
