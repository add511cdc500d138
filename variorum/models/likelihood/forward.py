"""Simulation from any copy model: readings copied down a tree."""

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
        chance = (transitions.chance_at(rate)[:, 0] * in_class).sum(axis=0)
        return put(states, node, jnp.where(at(uniforms, node)[2] < chance, draw(weights, node), exemplar))

    states = put(jnp.zeros((len(tree.parents), size), jnp.int32), tree.root, draw(root, tree.root))
    return lax.fori_loop(1, tree.num_nodes, copy, states)


@jax.jit
def draw_collation(
    rng_key: Array, model: CopyModel, blocks: tuple[Block, ...], tree: Tree
) -> Int[Array, "node slot"]:
    """A state for every node at every pattern of the blocks, whatever their evidence."""
    keyed = zip(jax.random.split(rng_key, len(blocks)), blocks, strict=True)
    return jnp.concatenate(
        [_draw_block(key, build_transitions(model, block), block, tree) for key, block in keyed], axis=1
    )


@jax.jit
def draw_sites(
    rng_key: Array, model: CopyModel, blocks: tuple[Block, ...], slot: Int[Array, " site"], network: Network
) -> Int[Array, "node site"]:
    """Choose the exemplars at each site, and copy it down that tree. No two sites may share a `slot`."""
    choice_key, rng_key = jax.random.split(rng_key)
    choices = jax.random.categorical(choice_key, jnp.log(network.chances), axis=0)

    def fill(choice: Array, states: Array) -> Array:
        tree = jax.tree.map(lambda stacked: stacked[choice], network.trees)
        return jnp.where(choices == choice, draw_collation(rng_key, model, blocks, tree)[:, slot], states)

    blank = jnp.zeros((len(blocks[0].evidence), len(slot)), jnp.int32)
    return lax.fori_loop(0, len(network.chances), fill, blank)
