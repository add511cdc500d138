"""Simulation from any copy model: readings copied down a tree."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from variorum.models.categorical import draw_index
from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.network import Network
from variorum.models.likelihood.patterns import Block
from variorum.models.likelihood.transitions import TransitionModel, build_transitions
from variorum.models.trees.tree import Tree
from variorum.runtime.loops import at, put
from variorum.texts.collation import LACUNA


def _draw_block(
    rng_key: Array, transitions: TransitionModel, block: Block, tree: Tree
) -> Int[Array, "node pattern"]:
    num_classes, width, size = transitions.root.shape
    num_seen = block.seen.sum(axis=0)
    uniforms = jax.random.uniform(rng_key, (len(tree.parents), 3, size))
    # The root has no edge, so its third number is free to choose the class.
    rate_class = draw_index(transitions.root.sum(axis=1), uniforms[tree.root, 2], axis=-2)
    in_class = jnp.arange(num_classes)[:, None] == rate_class
    root, target = (
        (transitions.root * in_class[:, None]).sum(axis=0),
        (transitions.target * in_class[:, None, None]).sum(axis=0),
    )

    def draw(weights: Array, node: Array) -> Array:
        """The unseen state stands for several readings, and these must be told apart."""
        state = draw_index(weights, at(uniforms, node)[0], axis=-2)
        return state + (state >= num_seen) * (at(uniforms, node)[1] * transitions.num_unseen).astype(
            state.dtype
        )

    def copy(step: Array, states: Array) -> Array:
        node, parent, rate = tree.edge(step)
        exemplar = at(states, parent)
        row = jnp.arange(width)[:, None, None] == jnp.minimum(exemplar, num_seen)
        weights = target[0] if len(target) == 1 else (target * row).sum(axis=0)
        chance = (transitions.chance_at(transitions.rate_at(node, rate))[:, 0] * in_class).sum(axis=0)
        return put(states, node, jnp.where(at(uniforms, node)[2] < chance, draw(weights, node), exemplar))

    states = put(jnp.zeros((len(tree.parents), size), jnp.int32), tree.root, draw(root, tree.root))
    return lax.fori_loop(1, tree.num_nodes, copy, states)


def _draw_afresh(rng_key: Array, model: CopyModel, block: Block, tree: Tree) -> Int[Array, "node pattern"]:
    """Under an open model. The root has reading 0, and each copying sees the readings so far."""
    size, states = len(block.counts), jnp.arange(block.width)[:, None]
    uniforms = jax.random.uniform(rng_key, (len(tree.parents), 2, size))
    shares = model.class_weights()
    rate_class = draw_index(
        jnp.broadcast_to(shares[:, None], (len(shares), size)), uniforms[tree.root, 0], axis=-2
    )
    in_class = (jnp.arange(len(shares))[:, None] == rate_class)[:, None]

    def copy(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        readings, count = carry
        node, parent, rate = tree.edge(step)
        transitions = build_transitions(model, block._replace(seen=states < count, unseen=states == count))
        above = in_class * (states == at(readings, parent)).astype(float)
        weights = transitions.send_down(above, transitions.rate_at(node, rate)).sum(axis=0)
        reading = draw_index(weights, at(uniforms, node)[1], axis=-2)
        return put(readings, node, reading), jnp.clip(reading + 1, count, block.width - 1)

    start = jnp.zeros((len(tree.parents), size), jnp.int32), jnp.ones(size, jnp.int32)
    return lax.fori_loop(1, tree.num_nodes, copy, start)[0]


@partial(jax.jit, static_argnames="afresh")
def draw_collation(
    rng_key: Array, model: CopyModel, blocks: tuple[Block, ...], tree: Tree, afresh: bool = False
) -> Int[Array, "node slot"]:
    """A state for every node at every pattern of the blocks, whatever their evidence.

    `afresh` also ignores which readings the blocks have seen.
    """
    keyed = zip(jax.random.split(rng_key, len(blocks)), blocks, strict=True)
    if afresh:
        return jnp.concatenate([_draw_afresh(key, model, block, tree) for key, block in keyed], axis=1)
    return jnp.concatenate(
        [_draw_block(key, build_transitions(model, block), block, tree) for key, block in keyed], axis=1
    )


@partial(jax.jit, static_argnames="afresh")
def draw_sites(
    rng_key: Array,
    model: CopyModel,
    blocks: tuple[Block, ...],
    slot: Int[Array, " site"],
    network: Network,
    afresh: bool,
) -> Int[Array, "node site"]:
    """Choose the exemplars at each site, and copy it down that tree. No two sites may share a `slot`."""
    choice_key, rng_key = jax.random.split(rng_key)
    choices = jax.random.categorical(choice_key, jnp.log(network.chances), axis=0)

    def fill(choice: Array, states: Array) -> Array:
        tree = jax.tree.map(lambda stacked: stacked[choice], network.trees)
        return jnp.where(
            choices == choice, draw_collation(rng_key, model, blocks, tree, afresh)[:, slot], states
        )

    blank = jnp.zeros((len(blocks[0].evidence), len(slot)), jnp.int32)
    return lax.fori_loop(0, len(network.chances), fill, blank)


def by_first_appearance(states: Int[Array, "site witness"]) -> Int[Array, "site witness"]:
    """Number each site's readings from 0 in the order of the witnesses. A lacuna stays one."""
    first = (states[:, :, None] == states[:, None, :]).argmax(axis=2)
    is_new = (first == jnp.arange(states.shape[1])) & (states != LACUNA)
    return jnp.where(states == LACUNA, LACUNA, jnp.take_along_axis(is_new.cumsum(axis=1) - 1, first, axis=1))
