"""Exact message passing on a tree: the likelihood, marginals and draws of every node's reading.

Arrays end in (rate class, state, pattern). A site's class is summed out with its states.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from variorum.models.copying.interface import CopyModel, Redraw, Site
from variorum.models.likelihood.patterns import Block
from variorum.models.trees.tree import Tree
from variorum.runtime.loops import at, put, stored

type Message = Float[Array, "*node rate_class state pattern"]

TINY = 1e-30
_IMPOSSIBLE = -1e30


class Kernel(NamedTuple):
    """A copy model evaluated at every pattern of a block.

    Attributes:
        root: The joint probability of the class and the archetype's reading.
        weight: How many times each pattern counts.
    """

    model: CopyModel
    chance: Float[Array, "rate_class 1 pattern"]
    target: Float[Array, "rate_class #state state pattern"]
    root: Float[Array, "rate_class state pattern"]
    weight: Float[Array, " pattern"]
    log_choices: Float[Array, " pattern"]
    num_unseen: Float[Array, " pattern"]

    @property
    def target_diagonal(self) -> Float[Array, "rate_class state pattern"]:
        """The chance that a redraw gives the old state again."""
        return (self.target * jnp.eye(self.target.shape[2])[:, :, None]).sum(axis=1)

    def chance_at(self, rate: Array | float) -> Float[Array, "rate_class 1 pattern"]:
        return stored(self.model.on_edge(self.chance, jnp.asarray(rate)))

    def redrawn(self, below: Message) -> Message:
        """`send_up` given that the reading is drawn anew."""
        return (self.target * below[..., None, :, :]).sum(axis=-2)

    def send_up(self, below: Message, rate: Array | float) -> Message:
        """From P(evidence | the copy's reading) to P(evidence | the exemplar's reading)."""
        chance = self.chance_at(rate)
        return (1 - chance) * below + chance * self.redrawn(below)

    def send_down(self, above: Message, rate: Array | float) -> Message:
        """From weights on the exemplar's reading to weights on the copy's."""
        chance = self.chance_at(rate)
        if self.target.shape[1] == 1:
            return (1 - chance) * above + chance * above.sum(axis=-2, keepdims=True) * self.target[:, 0]
        return (1 - chance) * above + chance * (self.target * above[..., None, :]).sum(axis=-3)


def build_kernel(model: CopyModel, block: Block) -> Kernel:
    """Evaluate a model whose parameters all have values."""

    def at_site(site: Site, exposure: Array) -> tuple[Array, ...]:
        redraw = Redraw.of(model.transition(site), site).scaled(exposure)
        extras = (model.site_weight(site), model.log_choices(site), model.num_unseen(site))
        return redraw.chance[None], redraw.target, model.root(site), *(jnp.asarray(x, float) for x in extras)

    class_weights = model.class_weights()
    sites = Site(block.seen, block.unseen, block.features, jnp.arange(len(class_weights)))
    over_sites = jax.vmap(at_site, (Site(-1, -1, -1, None), -1), -1)  # type: ignore[arg-type]
    over_classes = jax.vmap(over_sites, (Site(None, None, None, 0), None))  # type: ignore[arg-type]
    chance, target, root, weight, log_choices, num_unseen = over_classes(sites, block.exposure)
    root = root * class_weights[:, None, None]
    return Kernel(model, chance, target, root, block.counts * weight[0], log_choices[0], num_unseen[0])


def total(message: Message) -> Float[Array, "*node pattern"]:
    """The sum over classes and states. One reduction over both axes would not be vectorised."""
    return reduce(jnp.add, jnp.unstack(stored(message.sum(axis=-2)), axis=-2))


class Upward(NamedTuple):
    """The result of the pass from the leaves to the root.

    Attributes:
        below: P(evidence at and below the node | its reading), scaled to a maximum of 1.
        root: The posterior of the class and the root's reading.
    """

    below: Message
    root: Float[Array, "rate_class state pattern"]
    log_likelihood: Float[Array, " pattern"]


def pass_up(kernel: Kernel, evidence: Array, tree: Tree) -> Upward:
    """Messages are added as logarithms: a product over many copies of one exemplar would underflow."""
    logs = jnp.broadcast_to(jnp.where(evidence, 0, _IMPOSSIBLE)[:, None], (len(evidence), *kernel.root.shape))

    def send(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        logs, log_scale = carry
        node, parent, rate = tree.edge(tree.num_nodes - 1 - step)
        peak = at(logs, node).max(axis=-2, keepdims=True)
        message = jnp.log(kernel.send_up(jnp.exp(at(logs, node) - peak), rate) + TINY)
        return put(logs, parent, at(logs, parent) + message), log_scale + peak

    logs, log_scale = lax.fori_loop(0, tree.num_nodes - 1, send, (logs, jnp.zeros_like(kernel.chance)))
    joint = at(logs, tree.root) + log_scale + jnp.log(kernel.root + TINY)
    peak = joint.max(axis=(0, 1))
    root = jnp.exp(joint - peak)
    total = root.sum(axis=(0, 1))
    below = jnp.exp(logs - logs.max(axis=-2, keepdims=True))
    return Upward(below, root / total, jnp.log(total) + peak + kernel.log_choices)


def pass_down(kernel: Kernel, upward: Upward, tree: Tree) -> Message:
    """The posterior of the class and the reading at every node."""

    def send(step: Array, marginals: Array) -> Array:
        node, parent, rate = tree.edge(step)
        below = at(upward.below, node)
        cavity = at(marginals, parent) / (kernel.send_up(below, rate) + TINY)
        return put(marginals, node, below * kernel.send_down(cavity, rate))

    return lax.fori_loop(1, tree.num_nodes, send, put(jnp.zeros_like(upward.below), tree.root, upward.root))


def pick(weights: Array, uniform: Array) -> Int[Array, "..."]:
    """Draw an index along the last axis but one, given a uniform number in [0, 1) for each draw."""
    size = weights.shape[-2]
    totals = (jnp.tri(size)[:, :, None] * weights[..., None, :, :]).sum(axis=-2)
    return (totals[..., :-1, :] <= uniform[..., None, :] * totals[..., -1:, :]).sum(axis=-2)


def draw_states(
    rng_key: Array, kernel: Kernel, upward: Upward, tree: Tree
) -> Float[Array, "node rate_class state pattern"]:
    """One exact draw of the class and all readings from their posterior, one-hot.

    Up to 512 patterns are independent in pairs, which is all that the variance of a sum over them needs.
    """
    num_classes, width, size = upward.root.shape
    bits = jax.random.bits(rng_key, (len(upward.below), 2), jnp.uint32)

    def uniforms(node: Array) -> Array:
        """Dietzfelbinger's multiply-add-shift hash of the pattern's number, far cheaper than a generator."""
        factor, offset = at(bits, node)
        return ((factor * jnp.arange(size, dtype=jnp.uint32) + offset) >> 9).astype(float) / 2**23

    chosen = pick(upward.root.reshape(-1, size), uniforms(tree.root))
    root = (jnp.arange(num_classes * width)[:, None] == chosen).reshape(upward.root.shape)
    in_class = root.any(axis=1, keepdims=True)

    def send(step: Array, draws: Array) -> Array:
        node, parent, rate = tree.edge(step)
        weights = at(upward.below, node) * kernel.send_down(at(draws, parent), rate)
        state = pick(weights.sum(axis=0), uniforms(node))
        return put(draws, node, in_class & (jnp.arange(width)[:, None] == state))

    return lax.fori_loop(1, tree.num_nodes, send, put(jnp.zeros_like(upward.below), tree.root, root))
