"""Taking the patterns a chunk at a time, so that a pass over the tree stays in the processor's cache."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.patterns import LARGEST_CHUNK, Block
from variorum.models.likelihood.transitions import TransitionModel, build_transitions


def sum_over_chunks[T](function: Callable[[Block, Array], T], block: Block, size: int, start: T) -> T:
    """Add `function(chunk, its number)` to `start` for each chunk, of at most `size`, that is in use."""
    size = math.gcd(size, len(block.counts))

    def add(index: Array, total: T) -> T:
        return jax.tree.map(jnp.add, total, function(block.chunk(index * size, size), index))

    return lax.fori_loop(0, -(-block.num_used // size), add, start)


def map_over_patterns(
    function: Callable[[TransitionModel, Block], Float[Array, "pattern ..."]],
    model: CopyModel,
    blocks: tuple[Block, ...],
) -> Float[Array, "slot ..."]:
    """`function(transitions, chunk)` for all patterns in a row, each weighted as one site."""

    def of_chunk(chunk: Block) -> Array:
        return function(build_transitions(model, chunk._replace(counts=jnp.ones_like(chunk.counts))), chunk)

    def of_block(block: Block) -> Array:
        length = len(block.counts)
        if length <= LARGEST_CHUNK:
            return of_chunk(block)
        size = math.gcd(length, LARGEST_CHUNK // 4)
        results = lax.map(lambda start: of_chunk(block.chunk(start, size)), jnp.arange(0, length, size))
        return results.reshape(length, *results.shape[2:])

    return jnp.concatenate([of_block(block) for block in blocks])
