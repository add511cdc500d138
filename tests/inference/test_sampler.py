"""The sampler's frequencies against an enumeration of all stemmata, with a plain likelihood of its own."""

from collections import Counter
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest

from variorum import Collation, code
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.samples import Samples
from variorum.models import CopyModel, EdgeRates, Uniform
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.binary import contract
from variorum.models.trees.pruning import prune
from variorum.models.trees.relations import splits

ODDS, POWER = 2.0, 0.7
# One string a site, one letter a witness, and "?" for a lacuna. Each site starts with reading a.
SITES = ["aabbb", "aabba", "abbbb", "aaab?", "aaabb", "abaab", "aab?b", "aaaba"]


class OneWay(CopyModel):
    def transition(self, site):
        states = jnp.arange(len(site.seen))
        return jnp.where(states[:, None] < states, 0.25, 0.05)


def uniform_matrices(rates):
    redraw = 0.3 * rates / (1 + 0.3 * (rates - 1))
    return (1 - redraw)[:, None, None] * np.eye(2) + redraw[:, None, None] / 2


def one_way_matrices(rates):
    return np.where(rates[:, None, None] > 0, [[0.75, 0.25], [0.05, 0.95]], np.eye(2))


def bifurcating_trees(size):
    """Leaves come first, then the forks, and 2 * size - 1 is the origin."""
    trees = [{0: 2 * size - 1}]
    for leaf in range(1, size):
        fork = size + leaf - 1
        trees = [tree | {node: fork, leaf: fork, fork: tree[node]} for tree in trees for node in tree]
    return [np.array([tree[node] for node in range(2 * size - 1)]) for tree in trees]


def likelihood(parents, matrices, leaves):
    """For each draw of the edges' matrices."""

    def message(node):
        copies = np.flatnonzero(parents == node)
        below = leaves[node] if node < len(leaves) else message(copies[0]) * message(copies[1])
        return matrices[node] @ below

    return message(int(parents.argmax())).mean(axis=-2).prod(axis=-1)


def identity(parents, size, rooted):
    """A pruned stemma is known by its splits."""
    return frozenset(splits(parents, size, rooted=rooted))


def exact_posterior(size, matrices_fn, num_rates, rooted, recorded):
    leaves = np.array([[[site[w] in x + "?" for site in SITES] for x in "ab"] for w in range(size)], float)
    rng = np.random.default_rng(0)
    rates = rng.gamma(2, 1 / 2, (2 * size - 1, num_rates)) if num_rates > 1 else np.ones((2 * size - 1, 1))
    shares = np.where(np.arange(2 * size - 1) < size, recorded, 1)
    choices = [(np.eye(2), matrices_fn(own)) for own in rates * shares[:, None]]
    odds = ODDS ** (2 * shares - 1)
    weights = Counter()
    for parents, kept in product(bifurcating_trees(size), product((0, 1), repeat=2 * size - 1)):
        tops = []
        for node in range(size):
            while node < len(kept) and not kept[node]:
                node = parents[node]
            tops.append(node)
        if len(set(tops)) == size:
            matrices = [pair[real] for pair, real in zip(choices, kept, strict=True)]
            stemma = prune(contract(parents, np.array(kept), size)[0], size, rooted=rooted)
            evidence = np.mean(likelihood(parents, matrices, leaves) ** POWER)
            weights[identity(stemma, size, rooted)] += odds[np.equal(kept, 0)].prod() * evidence
    return {stemma: weight / weights.total() for stemma, weight in weights.items()}


def sampled_posterior(size, model, vectorised, recorded):
    rows = [[None if cell == "?" else cell for cell in site[:size]] for site in SITES]
    sites = code(Collation.from_rows("ABCDE"[:size], rows), "verbatim")
    patterns = build_patterns(sites, model, chain.capacity(size))
    problem = chain.prepare(patterns, model, None, odds=ODDS, power=POWER, recorded=recorded)
    # Two blocks, as where some sites have many more readings than the rest.
    (block,) = problem.blocks
    problem = problem._replace(blocks=(block.chunk(0, 3), block.chunk(3, 8)))
    starts = [chain.init(problem, np.array([-1] + [0] * (size - 1)), size)] * 4
    settings = driver.Sampling(effort=0.2, vectorised=vectorised)
    counts = Counter()
    with driver.Chains(problem, starts, settings, np.random.default_rng(0)) as chains:
        chains.warm_up()
        while counts.total() < 24_000:
            counts.update(identity(tree, size, problem.rooted) for tree in chains.advance(25, 3).pruned)
    return {stemma: count / counts.total() for stemma, count in counts.items()}


@pytest.mark.parametrize(
    ("size", "model", "matrices_fn", "num_rates", "vectorised", "recorded"),
    [
        (5, Uniform(0.15), uniform_matrices, 1, False, 1.0),
        (4, EdgeRates(Uniform(0.15), shape=2.0), uniform_matrices, 2000, False, 0.3),
        (4, OneWay(), one_way_matrices, 1, True, 1.0),
    ],
    ids=["five witnesses", "a rate per edge, in an apparatus", "rooted, under vmap"],
)
def test_frequencies_match_enumeration(size, model, matrices_fn, num_rates, vectorised, recorded):
    exact = exact_posterior(size, matrices_fn, num_rates, not model.symmetric, recorded)
    sampled = sampled_posterior(size, model, vectorised, recorded)
    assert set(sampled) <= set(exact)
    assert max(exact.values()) < 0.5
    errors = np.array([abs(sampled.get(stemma, 0) - chance) for stemma, chance in exact.items()])
    assert errors.max() < 0.015
    assert errors.sum() / 2 < 0.05


@pytest.mark.parametrize(("late", "kept"), [(0, 100), (20, 75), (45, 50)])
def test_draws_are_dropped_only_until_the_last_chain_has_arrived(late, kept):
    log_likelihood, alpha = np.random.default_rng(0).normal(size=(2, 4, 100))
    log_likelihood[2, :late] -= 500
    numbers = list(range(400))
    draws = chain.Draw(alpha, alpha, {}, alpha, log_likelihood)
    samples, verdict = driver.without_drift(Samples(draws, numbers, numbers, numbers, [{1}] * 400), 100)
    assert samples.num_draws == kept
    assert samples.trees == [number for number in numbers if number % 100 >= 100 - kept]
    assert verdict.r_hat < 1.03
