import brute_force
import jax
import numpy as np
import pytest
from copy_models import Shortening

import variorum
from variorum.inference import semstem
from variorum.models import RateClasses, Uniform
from variorum.models.categorical import draw_by_log_weight, draw_index
from variorum.models.likelihood.evaluate import total_log_likelihood
from variorum.models.likelihood.messages import draw_states, pass_down, pass_up
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.likelihood.transitions import build_transitions
from variorum.models.trees.tree import stemma_of, tree_from_parents

pytestmark = pytest.mark.usefixtures("quick_compiling")

CAPACITY, EDGE_RATES = 8, np.array([0.5, 2.0])
MODELS = {"one row": RateClasses(Uniform(0.1, pool=4.0)), "dense": Shortening()}
TREES = {
    **{f"random {seed}": brute_force.random_parents(np.random.default_rng(seed), 6) for seed in range(3)},
    "star": np.array([5, 5, 5, 5, 5, -1]),
    "chain": np.array([-1, 4, 1, 2, 0, 3]),
    "nothing lost": np.array([1, -1, 1, 2]),
}


@jax.jit
def posterior(model, block, tree):
    transitions = build_transitions(model, block)
    upward = pass_up(transitions, block.evidence, tree)
    return upward.log_likelihood, pass_down(transitions, upward, tree)


@jax.jit
def expectations(key, problem):
    return semstem.expectations(key, problem.model, problem, problem.start, EDGE_RATES)


def laid_out(model, parents, exact=True):
    rng = np.random.default_rng(parents + 1)
    sites = variorum.code(brute_force.random_collation(rng, 4, 15), "verbatim")
    rates = rng.uniform(0.3, 3, len(parents))
    patterns = build_patterns(sites, model, CAPACITY, shapes=lambda needs: [(4, 16 if exact else 256)])
    tree = tree_from_parents(parents, CAPACITY, rates)
    return patterns, rates, semstem.Problem(model, patterns.blocks, None, tree, exact)


@pytest.mark.parametrize("parents", TREES.values(), ids=TREES)
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_likelihood_marginals_and_pairwise_weights_equal_brute_force(model, parents):
    patterns, rates, problem = laid_out(model, parents)
    likelihoods, marginals = jax.device_get(posterior(model, patterns.blocks[0], problem.start))
    size = len(parents)
    weights = np.zeros((len(EDGE_RATES), size, size))
    for index in np.flatnonzero(patterns.slot >= 0):
        transitions, roots, _, log_choices = brute_force.tables(model, patterns.sites, index, rates)
        joint = brute_force.joint(transitions, roots, parents, patterns.sites.states[index])
        slot, axes = patterns.slot[index], [size, *range(size)]
        assert likelihoods[slot] == pytest.approx(np.log(joint.sum()) + log_choices, abs=1e-4)
        joint /= joint.sum()
        scores = np.log(brute_force.tables(model, patterns.sites, index, EDGE_RATES)[0])
        for node in range(size):
            expected = np.einsum(joint, axes, [size, node])
            np.testing.assert_allclose(marginals[node, :, : roots.shape[1], slot], expected, atol=1e-5)
            for copy in set(range(size)) - {node}:
                pair = np.einsum(joint, axes, [size, node, copy])
                weights[:, node, copy] += np.einsum("cxy,crxy->r", pair, scores)
    found = expectations(jax.random.key(0), problem)[1][:, :size, :size]
    np.testing.assert_allclose(found * (1 - np.eye(size)), weights, rtol=1e-4)


def test_sampled_weights_are_unbiased():
    model, parents = MODELS["dense"], TREES["random 0"]
    exact = expectations(jax.random.key(0), laid_out(model, parents)[2])[1]
    problem = laid_out(model, parents, exact=False)[2]
    # Rare changes skew the draws, so their mean is normal only when there are many.
    keys = jax.random.split(jax.random.key(0), 3000)
    draws = np.array(jax.lax.map(lambda key: expectations(key, problem)[1], keys), float)
    errors = (draws.mean(axis=0) - exact) / (draws.std(axis=0) / np.sqrt(len(draws)) + 1e-3)
    assert np.abs(errors[:, :6, :6] * (1 - np.eye(6))).max() < 4


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_a_thousand_nodes_do_not_underflow(shape):
    cells = np.random.default_rng(0).integers(2, size=(3, 1000))
    collation = variorum.Collation.from_rows(
        list(map(str, range(1000))), np.array(["a", "b"])[cells].tolist()
    )
    parents = np.arange(-1, 999).clip(max=0 if shape == "star" else None)
    stemma = stemma_of(parents, collation.witnesses, rooted=True)
    changes = (cells[:, 1:] != cells[:, parents[1:]]).sum()
    kept = 3 * 999 - changes
    value, slope = jax.value_and_grad(
        lambda model: variorum.log_likelihood(collation, stemma, model, coding="verbatim")
    )(Uniform(0.01))
    assert value == pytest.approx(3 * np.log(0.5) + changes * np.log(0.01) + kept * np.log(0.99), rel=1e-4)
    assert slope.alpha == pytest.approx(changes / 0.01 - kept / 0.99, rel=1e-3)


def test_draws_of_like_patterns_are_uncorrelated():
    model, size = Uniform(0.2), 256
    sites = variorum.code(variorum.Collation.from_rows("AB", [["a", "b"]] * size), "verbatim")
    (block,) = build_patterns(sites, model, CAPACITY, shapes=lambda needs: [(2, size)], merge=False).blocks
    transitions, tree = build_transitions(model, block), tree_from_parents(np.array([2, 2, -1]), CAPACITY)
    upward = pass_up(transitions, block.evidence, tree)
    keys = jax.random.split(jax.random.key(0), 4000)
    draws = np.asarray(jax.vmap(lambda key: draw_states(key, transitions, upward, tree)[2, 0, 0])(keys))
    assert draws.mean() == pytest.approx(0.5, abs=0.01)
    assert np.abs(np.corrcoef(draws.T) - np.eye(size)).max() < 0.09


def test_a_long_block_taken_in_chunks_gives_the_same_likelihood_and_gradient():
    model, parents = MODELS["one row"], TREES["random 0"]
    sites = variorum.code(brute_force.random_collation(np.random.default_rng(0), 4, 300), "verbatim")
    tree, results = tree_from_parents(parents, CAPACITY), []
    for shape in ((4, 320), (4, 576)):
        blocks = build_patterns(sites, model, CAPACITY, shapes=lambda _, x=shape: [x], merge=False).blocks
        results.append(jax.tree.leaves(jax.value_and_grad(total_log_likelihood)(model, blocks, tree)))
    np.testing.assert_allclose(*results, rtol=1e-3)


def test_patterns_spill_into_a_wider_block():
    model, rows = Uniform(0.1), [list("aab"), list("aba"), list("abb"), list("abc")]
    sites = variorum.code(variorum.Collation.from_rows("ABC", rows), "verbatim")
    tree = tree_from_parents(np.array([3, 3, 1, -1]), CAPACITY)
    blocks = build_patterns(sites, model, CAPACITY, shapes=lambda _: [(2, 2), (3, 2)]).blocks
    expected = total_log_likelihood(model, build_patterns(sites, model, CAPACITY).blocks, tree)
    assert total_log_likelihood(model, blocks, tree) == pytest.approx(expected)


@pytest.mark.parametrize("room", [[(3, 2)], [(2, 8)], []], ids=["too short", "too narrow", "none"])
def test_shapes_with_too_little_room_are_refused(room):
    rows = [list("aab"), list("aba"), list("abc")]
    sites = variorum.code(variorum.Collation.from_rows("ABC", rows), "verbatim")
    with pytest.raises(ValueError, match=r"no room for [13] of 3 patterns"):
        build_patterns(sites, Uniform(0.1), CAPACITY, shapes=lambda _: room)


def test_an_index_is_drawn_in_proportion_to_its_weight_and_never_at_weight_zero():
    weights, uniforms = np.array([0.0, 1, 0, 3, 0]), np.arange(8) / 8
    expected = [1, 1, 3, 3, 3, 3, 3, 3]
    assert draw_index(np.tile(weights[:, None], 8), uniforms, axis=-2).tolist() == expected
    assert [draw_index(weights, uniform) for uniform in uniforms] == expected
    log_weights = jax.numpy.log(weights) - 1000
    assert [draw_by_log_weight(log_weights, uniform) for uniform in (0.0, 0.24, 0.26, 1.0)] == [1, 1, 3, 3]
