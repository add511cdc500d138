"""The rival of the default's two stages: second exemplars inside the sampler.

The state is a stemma in which any manuscript may have two exemplars, and which one it follows at each
site. A move cuts one line, and draws together its new source or none, the way in which that is used,
and the copyist's rate; then where it is followed. The copy model's parameters stay fixed.
The prior is the default's: `odds` against each lost manuscript, and against each mixed one those that the
default gives the first. With odds that fall as more are mixed, the chains fill up with dashed edges.
"""

from copy import deepcopy
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from variorum.inference.sampler.cache import FLOOR, TransitionModels
from variorum.models import CopyModel, Wrapper
from variorum.models.likelihood.borrowing import NUM_PASSAGES, WAYS, Way, is_accidental, over_stretches
from variorum.models.likelihood.messages import total
from variorum.models.likelihood.patterns import build_patterns, round_up
from variorum.models.likelihood.transitions import build_transitions
from variorum.runtime.loops import at, put
from variorum.texts.sites import Sites

# A rate is a whole number of these.
TICK = 1 / 8


class Compounding(Wrapper):
    """Rates that add up along a line, so that a lost manuscript within it changes nothing else."""

    def on_edge(self, chance: Array, rate: Array) -> Array:
        return -jnp.expm1(rate * jnp.log1p(-chance))


@dataclass
class Network:
    """By node: its exemplars, the first first, and its rate in ticks. The witnesses are the first nodes."""

    exemplars: dict[int, list[int]]
    ticks: dict[int, int]
    ways: dict[int, Way]
    follows: np.ndarray

    def copies(self) -> dict[int, list[int]]:
        copies: dict[int, list[int]] = {node: [] for node in self.exemplars}
        for node, exemplars in self.exemplars.items():
            for exemplar in exemplars:
                copies[exemplar].append(node)
        return copies


class Text(NamedTuple):
    """A column for each variable site, and one for each kind of constant site, which follow the first."""

    transitions: TransitionModels
    evidence: tuple[Array, ...]
    weights: Array
    passages: Array
    is_accidental: Array


def lay_out(sites: Sites, model: CopyModel, capacity: int, power: float, num_passages: int) -> Text:
    patterns = build_patterns(sites, model, capacity)
    variable = sites.variable[sites.counted[sites.variable]]
    offset, blocks, rows = 0, [], []
    for block in jax.device_get(patterns.blocks):
        slots = patterns.slot[variable] - offset
        own = np.flatnonzero((slots >= 0) & (slots < len(block.counts)))
        left = block.counts - np.bincount(slots[own], minlength=len(block.counts))
        columns = np.concatenate([slots[own], np.flatnonzero(left)])
        padding = (0, round_up(len(columns), 128) - len(columns))
        counts = np.pad(np.concatenate([np.ones(len(own)), left[left > 0]]), padding)
        picked = jax.tree.map(lambda x, taken=np.pad(columns, padding): x[..., taken], block[:-2])  # noqa: B008
        blocks.append(block._make([*picked, *block[-2:]])._replace(counts=counts))
        rows.append(np.pad(own, (0, len(counts) - len(own)), constant_values=-1))
        offset += len(block.counts)
    row = np.concatenate(rows)
    transitions = tuple(jax.jit(build_transitions)(model, block) for block in blocks)
    passages = np.arange(num_passages)[:, None] == row * num_passages // len(variable)
    weights = power * np.concatenate([x.weight for x in transitions])
    accidental = is_accidental(patterns)[variable][row] & (row >= 0)
    return jax.device_put(Text(transitions, tuple(x.evidence for x in blocks), weights, passages, accidental))


@jax.jit
def _score(text: Text, graph: tuple, copy: Array, rates: Array, other: Array) -> tuple[Array, Array]:
    """The log likelihood, less a constant, of `copy` at each of `rates` and each place: nodes, then edges.

    Returns it by column, and summed for each use of the place: alone, or in each way as the second
    exemplar beside `other`, or as the first.
    """
    order, size, exemplars, node_rates, upper, follows = graph
    ends, found = np.cumsum([x.shape[-1] for x in text.evidence])[:-1], []
    for model, evidence, second in zip(text.transitions, text.evidence, jnp.split(follows, ends, 1)):  # noqa: B905

        def rise(step: Array, below: Array, model=model, second=second) -> Array:  # noqa: ANN001
            node = at(order, size - 1 - step)
            message = model.send_up(at(below, node), at(node_rates, node), FLOOR)
            for exemplar, is_followed in zip(at(exemplars, node), (~at(second, node), at(second, node))):  # noqa: B905
                product = at(below, exemplar) * jnp.where(is_followed & (node != copy), message, 1)
                below = put(below, exemplar, product / total(product))
            return below

        leaves = jnp.broadcast_to(evidence[:, None], (len(evidence), *model.root.shape)).astype(float)
        below = lax.fori_loop(0, size - 1, rise, leaves)

        def descend(step: Array, rows: Array, model=model, second=second, below=below) -> Array:  # noqa: ANN001
            node = at(order, step)
            (first, further), rate, share = at(exemplars, node), at(node_rates, node), at(upper, node)
            above = jnp.where(at(second, node), at(rows, further)[0], at(rows, first)[0])
            cavity = model.cavity(above, at(below, node), rate, FLOOR)
            within = model.send_down(cavity, share) * model.send_up(at(below, node), rate - share)
            return put(
                rows, node, jnp.stack([at(below, node) * model.send_down(cavity, rate, FLOOR), within])
            )

        root = model.root * at(below, order[0])
        rows = put(jnp.zeros((len(evidence), 2, *root.shape)), order[0], root / total(root))
        rows = lax.fori_loop(1, size, descend, rows).swapaxes(0, 1).reshape(-1, *root.shape)
        found.append(jnp.stack([total(rows * model.send_up(at(below, copy), rate, FLOOR)) for rate in rates]))
    logs = text.weights * jnp.log(jnp.concatenate(found, axis=-1) + 1e-30)
    ratios, alone = logs - logs[:, other, None], logs.sum(axis=-1)
    by_passage = jnp.einsum("ps,rqs->prq", text.passages.astype(float), ratios)
    uses = [alone]
    for sign, base in ((1, alone[:, other, None]), (-1, alone)):
        for way in WAYS:
            if way.switches:
                gain = over_stretches(sign * by_passage, way)
            else:
                free = text.is_accidental if way.by_habit else text.passages.any(axis=0)
                gain = jnp.log(1 - way.share + way.share * jnp.exp((sign * ratios).clip(max=60))) @ free
            uses.append(base + gain + np.log(way.prior))
    return logs, jnp.stack(uses, axis=1)


class Sampler:
    """One chain. `log_rate_prior` is by ticks, and its last entry holds for all longer edges."""

    def __init__(
        self,
        sites: Sites,
        model: CopyModel,
        power: float,
        odds: float,
        log_rate_prior: np.ndarray,
        rng: np.random.Generator,
        num_passages: int = NUM_PASSAGES,
    ) -> None:
        self.count, self.odds, self.rng = sites.collation.num_witnesses, odds, rng
        self.capacity, self._log_rate_prior = 2 * self.count + 4, log_rate_prior
        self.text = lay_out(sites, model, self.capacity, power, num_passages)
        self.passages, self.is_accidental = jax.device_get(self.text[3:])

    def start(self, parents: np.ndarray, rates: np.ndarray) -> Network:
        exemplars = {node: [parent] * (parent >= 0) for node, parent in enumerate(parents.tolist())}
        ticks = dict(enumerate(np.maximum(np.round(rates / TICK), 1).astype(int).tolist()))
        return Network(exemplars, ticks, {}, np.zeros((self.capacity, len(self.is_accidental)), bool))

    def sweep(self, network: Network) -> Network:
        """Two moves for each node, on average. Returns a copy."""
        for node in self.rng.integers(self.capacity, size=2 * self.capacity).tolist():
            self._move_root(network)
            if network.exemplars.get(node):
                self._move(network, node, int(self.rng.integers(2)))
        return deepcopy(network)

    def log_rate_prior(self, ticks: np.ndarray | int) -> np.ndarray:
        return np.where(np.greater(ticks, 0), self._log_rate_prior.take(ticks, mode="clip"), -np.inf)

    def log_odds_of_mixing(self, num_mixed: int) -> float:
        """Of one more. The weights of all places for a source come to about four for each witness."""
        return -float(np.log((self.count + 6) * 4 * self.count))

    def _move_root(self, network: Network) -> None:
        """The model is reversible, so turning round a plain line from the root changes no probability."""
        exemplars, copies = network.exemplars, network.copies()
        root = next(node for node in exemplars if not exemplars[node])
        if plain := [copy for copy in copies[root] if len(exemplars[copy]) == 1]:
            new = plain[self.rng.integers(len(plain))]
            if self.rng.random() < len(plain) / (1 + sum(len(exemplars[x]) == 1 for x in copies[new])):
                exemplars[root], exemplars[new], network.ticks[root] = [new], [], network.ticks[new]

    def _cut(self, network: Network, copy: int, line: int) -> dict[int, int] | None:
        """Remove the line, and a lost manuscript that only it needed. None if that cannot be done.

        Returns where each line could be divided: at random, or where that manuscript was.
        """
        exemplars, ticks = network.exemplars, network.ticks
        cuts = {node: int(self.rng.integers(1, max(own, 2))) for node, own in ticks.items()}
        if line == len(exemplars[copy]):
            return cuts
        source = exemplars[copy][line]
        others = [node for node in network.copies()[source] if node != copy]
        if source >= self.count and len(others) + bool(exemplars[source]) < 3:
            if len(exemplars[source]) != 1 or len(exemplars[others[0]]) != 1:
                return None
            cuts[others[0]], exemplars[others[0]] = ticks.pop(source), exemplars.pop(source)
            ticks[others[0]] += cuts[others[0]]
        del exemplars[copy][line]
        return cuts

    def _place_priors(
        self, network: Network, copy: int, order: list[int], cuts: dict[int, int]
    ) -> np.ndarray:
        """A node with d branches stands for (2d - 5)!! bifurcating trees."""
        exemplars, copies, below = network.exemplars, network.copies(), {copy}
        logs = np.full((2, self.capacity), -np.inf)
        for node in order:
            if node == copy or not below.isdisjoint(exemplars[node]):
                below.add(node)
                continue
            degree = len(copies[node]) + bool(exemplars[node]) + (node < self.count)
            logs[0, node] = -np.inf if node in exemplars[copy] else np.log(max(2 * degree - 3, 1))
            if (
                len(exemplars[node]) == 1
                and (ticks := network.ticks[node]) > 1
                and len(order) < self.capacity
            ):
                whole, *parts = self.log_rate_prior(np.array([ticks, cuts[node], ticks - cuts[node]]))
                logs[1, node] = sum(parts) - whole + np.log((ticks - 1) / self.odds)
        return logs.ravel()

    def _move(self, network: Network, copy: int, line: int) -> None:
        """Gibbs's move on the first or the second line into `copy`; the second may be absent."""
        exemplars, rng = network.exemplars, self.rng
        if (cuts := self._cut(network, copy, line)) is None:
            return
        network.ways.pop(copy, None)
        network.follows[copy] = False
        order = list(
            TopologicalSorter(exemplars | {copy: exemplars[copy] or [_root(network, copy)]}).static_order()
        )
        own = network.ticks[copy]
        ticks = np.array([own, own + rng.choice([-1, 1]) * rng.geometric(0.4)])
        other = exemplars[copy][0] if exemplars[copy] else None
        sources, numbers = np.zeros((self.capacity, 2), np.int32), np.ones((2, self.capacity), np.float32)
        for node in order:
            sources[node] = (exemplars[node] * 2 or order[:1])[:2]
            numbers[:, node] = network.ticks[node] * TICK, min(cuts[node], network.ticks[node]) * TICK
        graph = (
            np.resize(np.array(order, np.int32), self.capacity),
            len(order),
            sources,
            *numbers,
            network.follows,
        )
        logs, uses = jax.device_get(_score(self.text, graph, copy, ticks.clip(1) * TICK, other or 0))

        weights = uses + self._place_priors(network, copy, order, cuts)
        if other is None:
            weights[:, 1:] = -np.inf
        else:
            weights += self.log_odds_of_mixing(len(network.ways))
            weights[:, 0] = -np.inf
            weights[:, 0, other] = uses[:, 0, other]
        weights += self.log_rate_prior(ticks)[:, None, None] + rng.gumbel(size=weights.shape)
        rate, use, place = map(int, np.unravel_index(weights.argmax(), weights.shape))
        network.ticks[copy], source = int(ticks[rate]), place
        if place >= self.capacity:
            lower, source = place - self.capacity, min(set(range(self.capacity)) - set(exemplars))
            exemplars[source], exemplars[lower] = exemplars[lower], [source]
            network.ticks[source] = cuts[lower]
            network.ticks[lower] -= cuts[lower]
        exemplars[copy] = [source]
        if use and other is not None:
            is_first, way = divmod(use - 1, len(WAYS))
            exemplars[copy].insert(is_first, other)
            ratios = (logs[rate, place] - logs[rate, other]) * (-1 if is_first else 1)
            network.ways[copy], network.follows[copy] = WAYS[way], self._draw_follows(ratios, WAYS[way])

    def _draw_follows(self, log_ratios: np.ndarray, way: Way) -> np.ndarray:
        """Site by site, or for stretches by forward filtering and backward sampling."""
        if not way.switches:
            free = self.is_accidental if way.by_habit else self.passages.any(axis=0)
            return free & (
                self.rng.logistic(size=len(free)) < log_ratios + np.log(way.share / (1 - way.share))
            )
        ratios = np.exp((self.passages @ log_ratios.astype(float)).clip(-300, 300)).tolist()
        redraw, chance, filtered = way.redraw(len(ratios)), way.share, []
        for ratio in ratios:
            filtered.append(chance * ratio / (chance * ratio + 1 - chance))
            chance = (1 - redraw) * filtered[-1] + redraw * way.share
        drawn: list[bool] = []
        for chance, uniform in zip(filtered[::-1], self.rng.random(len(ratios)).tolist(), strict=True):
            if drawn:
                fresh = redraw * (way.share if drawn[-1] else 1 - way.share)
                second = chance * (fresh + (1 - redraw) * drawn[-1])
                chance = second / (second + (1 - chance) * (fresh + (1 - redraw) * (not drawn[-1])))
            drawn.append(uniform < chance)
        return self.passages[drawn[::-1]].any(axis=0)


def _root(network: Network, cut_off: int) -> int:
    return next(node for node, exemplars in network.exemplars.items() if not exemplars and node != cut_off)
