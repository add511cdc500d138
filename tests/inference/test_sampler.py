"""The sampler's frequencies against an enumeration of all stemmata, with a plain likelihood of its own."""

from collections import Counter
from itertools import product

import brute_force
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from variorum import Collation, Constraints, code, compare_models
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.samples import Samples
from variorum.models import CopyModel, EdgeRates, Pedigree, Uniform, Wrapper, birth_and_loss
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.binary import contract
from variorum.models.trees.constraints import build_limits
from variorum.models.trees.pruning import prune
from variorum.models.trees.relations import splits

ODDS, POWER = 2.0, 0.7
# One string a site, one letter a witness, and "?" for a lacuna. Each site starts with reading a.
SITES = ["aabbb", "aabba", "abbbb", "aaab?", "aaabb", "abaab", "aab?b", "aaaba"]


class OneWay(CopyModel):
    pool = None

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


def leaves_of(size):
    return np.array([[[site[w] in x + "?" for site in SITES] for x in "ab"] for w in range(size)], float)


def collation_of(size):
    return Collation.from_rows(
        "ABCDE"[:size], [[None if x == "?" else x for x in site[:size]] for site in SITES]
    )


def keeps_witnesses_apart(parents, kept, size):
    tops = set()
    for node in range(size):
        while node < len(kept) and not kept[node]:
            node = parents[node]
        tops.add(node)
    return len(tops) == size


def exact_posterior(size, matrices_fn, num_rates, rooted, recorded):
    leaves = leaves_of(size)
    rng = np.random.default_rng(0)
    rates = rng.gamma(2, 1 / 2, (2 * size - 1, num_rates)) if num_rates > 1 else np.ones((2 * size - 1, 1))
    shares = np.where(np.arange(2 * size - 1) < size, recorded, 1)
    choices = [(np.eye(2), matrices_fn(own)) for own in rates * shares[:, None]]
    odds = ODDS ** (2 * shares - 1)
    weights = Counter()
    for parents, kept in product(bifurcating_trees(size), product((0, 1), repeat=2 * size - 1)):
        if keeps_witnesses_apart(parents, kept, size):
            matrices = [pair[real] for pair, real in zip(choices, kept, strict=True)]
            stemma = prune(contract(parents, np.array(kept), size)[0], size, rooted=rooted)
            evidence = np.mean(likelihood(parents, matrices, leaves) ** POWER)
            weights[identity(stemma, size, rooted)] += odds[np.equal(kept, 0)].prod() * evidence
    return {stemma: weight / weights.total() for stemma, weight in weights.items()}


def sampled_posterior(size, model, vectorised, recorded, constraints=None):
    sites = code(collation_of(size), "verbatim")
    patterns = build_patterns(sites, model, chain.capacity(size))
    limits = constraints and build_limits(constraints, sites.collation, chain.capacity(size))
    problem = chain.prepare(patterns, model, limits, odds=ODDS, power=POWER, recorded=recorded)
    # Two blocks, as where some sites have many more readings than the rest.
    (block,) = problem.blocks
    problem = problem._replace(blocks=(block.chunk(0, 3), block.chunk(3, 8)))
    starts = [chain.init(problem, np.array([-1] + [0] * (size - 1)), size)] * 4
    settings = driver.Sampling(effort=0.2, vectorised=vectorised)
    counts = Counter()
    with driver.Chains(problem, starts, settings, np.random.default_rng(0)) as chains:
        chains.warm_up()
        while counts.total() < 16_000:
            counts.update(identity(tree, size, problem.rooted) for tree in chains.advance(25, 3).pruned)
    return {stemma: count / counts.total() for stemma, count in counts.items()}


@pytest.mark.parametrize(
    ("size", "model", "matrices_fn", "num_rates", "vectorised", "recorded"),
    [
        pytest.param(5, Uniform(0.15), uniform_matrices, 1, False, 1.0, marks=pytest.mark.slow),
        (4, EdgeRates(Uniform(0.15), shape=2.0), uniform_matrices, 2000, False, 0.3),
        pytest.param(4, OneWay(), one_way_matrices, 1, True, 1.0, marks=pytest.mark.slow),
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


@pytest.mark.parametrize(("late", "kept"), [(0, 100), (20, 80), (60, 50)])
def test_draws_are_dropped_only_until_the_last_chain_has_arrived(late, kept):
    log_likelihood, alpha = np.random.default_rng(0).normal(size=(2, 4, 100))
    log_likelihood[2, :late] -= 500
    numbers = list(range(400))
    draws = chain.Draw(alpha, alpha, {}, alpha, log_likelihood, alpha, alpha)
    samples = driver.without_drift(Samples(draws, numbers, numbers, numbers, [{1}] * 400))
    assert samples.num_draws == pytest.approx(kept, abs=3)
    assert samples.trees == [number for number in numbers if number % 100 >= 100 - samples.num_draws]
    assert (driver.judge(samples, Uniform(), 100).r_hat < 1.03) == (late < 50)


@pytest.mark.parametrize("fault", [0, np.nan, np.arange(4)[:, None]], ids=["none", "NaN", "chains apart"])
def test_every_parameter_must_converge(fault):
    good, own = (
        np.random.default_rng(0).normal(size=(4, 200)),
        np.random.default_rng(1).normal(size=(4, 200, 3)),
    )
    own[..., 2] += fault
    samples = Samples(chain.Draw(good, good, {"own": own}, good, good, good, good), [], [], [], [{1}] * 800)
    assert driver.judge(samples, Uniform(), 100).converged == (np.ndim(fault) == 0 and fault == 0)


class ByScribe(Wrapper):
    def covariates(self, collation):
        return {"haste": HASTE}

    def edge_rate(self, site, edge):
        return jnp.exp(edge.covariates["haste"])


HASTE = [1.5, -1.0, 0.5, -1.5]


@pytest.mark.slow
def test_frequencies_match_enumeration_under_a_users_prior_with_covariates():
    def prior(stemma):
        return birth_and_loss(1.2, 0.5)(stemma) - 0.4 * stemma.depth[0]

    leaves, weights = leaves_of(4), {}
    for parents, kept in product(bifurcating_trees(4), product((0, 1), repeat=7)):
        if kept[parents.argmax()] or not keeps_witnesses_apart(parents, kept, 4):
            continue
        stemma = contract(parents, np.array(kept), 4)[0]
        if (name := identity(stemma, 4, True)) not in weights:
            rates = np.exp(np.pad(HASTE, (0, len(stemma) - 4)))
            cells = [
                np.where(leaves[:, :, site].all(axis=1), -1, leaves[:, 1, site]) for site in range(len(SITES))
            ]
            joints = (
                brute_force.joint(uniform_matrices(rates)[None], np.full((1, 2), 0.5), stemma, x)
                for x in cells
            )
            evidence = np.prod([joint.sum() for joint in joints]) ** POWER
            weights[name] = evidence * np.exp(float(jax.jit(prior)(Pedigree.of(stemma, 4, 8))))
    sampled = sampled_posterior(4, ByScribe(Uniform(0.15)), False, 1.0, Constraints(prior=prior))
    errors = np.array(
        [abs(sampled.get(x, 0) - weight / sum(weights.values())) for x, weight in weights.items()]
    )
    assert len(weights) == 262 and errors.max() < 0.015 and errors.sum() / 2 < 0.06


@pytest.mark.slow
def test_the_marginal_likelihood_equals_enumeration():
    def evidence(alpha):
        redraw, leaves, totals = 2 * alpha, leaves_of(4), np.zeros(2)
        matrices = (np.eye(2), (1 - redraw) * np.eye(2) + redraw / 2)
        for parents, kept in product(bifurcating_trees(4), product((0, 1), repeat=7)):
            if keeps_witnesses_apart(parents, kept, 4):
                own = likelihood(parents, [matrices[real] for real in kept], leaves)
                totals += ODDS ** kept.count(0) * np.array([own, 1])
        return np.log(totals[0] / totals[1])

    models = {alpha: Uniform(alpha) for alpha in (0.03, 0.2)}
    sampling = driver.Sampling(odds=ODDS, effort=0.1)
    table = compare_models(collation_of(4), models, coding="verbatim", sampling=sampling, num_powers=12)
    for alpha, found in table["log_marginal_likelihood"].items():
        assert found == pytest.approx(evidence(alpha), abs=0.2)
