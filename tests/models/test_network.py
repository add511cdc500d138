"""Stemmata with dashed edges, against sums over every choice of exemplars."""

from itertools import product

import brute_force
import jax
import numpy as np
import pytest
from copy_models import Shortening

import variorum
from variorum import Stemma
from variorum.models import Copied, Uniform
from variorum.models.likelihood.borrowing import Way, over_stretches

pytestmark = pytest.mark.usefixtures("quick_compiling")

EDGES = [("x", "A"), ("x", "B"), ("A", "C"), ("B", "D")]
NETWORK = Stemma.from_edges(EDGES, lost=["x"], contamination=[("B", "C"), ("C", "D")])
COLLATION = brute_force.random_collation(np.random.default_rng(0), 4, 9)


def enumerated(model, shares):
    sites, total = variorum.code(COLLATION, "verbatim"), 0.0
    for index, cells in enumerate(sites.states):
        transitions, roots, _, log_choices = brute_force.tables(model, sites, index, np.ones(5))
        chance = 0.0
        for c_borrows, d_borrows in product((False, True), repeat=2):
            parents = [4, 4, 1 if c_borrows else 0, 2 if d_borrows else 1, -1]
            prior = np.where([c_borrows, d_borrows], shares[:, index], 1 - shares[:, index]).prod()
            chance += prior * brute_force.joint(transitions, roots, parents, cells).sum()
        total += (np.log(chance) + log_choices) * (roots.shape[1] > 1)
    return total


@pytest.mark.parametrize("model", [Uniform(0.1, pool=4.0), Shortening(0.2)], ids=["open", "asymmetric"])
def test_the_likelihood_equals_enumeration(model):
    shares = np.random.default_rng(1).random((2, 9)).round(1)
    expected = enumerated(model, shares)
    assert variorum.log_likelihood(
        COLLATION, NETWORK, model, shares=shares, coding="verbatim"
    ) == pytest.approx(expected, 1e-5)
    copied = Copied(COLLATION, NETWORK, model, shares=shares, coding="verbatim")
    assert jax.jit(copied.log_prob)(copied.observed).sum() == pytest.approx(expected, 1e-5)


def test_the_gradient_in_the_shares_equals_a_difference():
    model = Uniform(0.1, pool=4.0)
    slope = jax.grad(
        lambda share: variorum.log_likelihood(COLLATION, NETWORK, model, shares=share, coding="verbatim")
    )(0.3)
    low, high = (enumerated(model, np.full((2, 9), share)) for share in (0.29, 0.31))
    assert slope == pytest.approx((high - low) / 0.02, abs=0.01)


def test_draws_follow_the_second_exemplar_as_often_as_its_share():
    rates = {"A": 1e4, "B": 1e4, "C": 0.0}
    copied = Copied(
        COLLATION, NETWORK, Uniform(0.1, pool=50.0), rates=rates, shares=[0.3, 0.0], coding="verbatim"
    )
    a, b, c, _ = np.asarray(copied.sample(jax.random.key(0), (500,))).reshape(-1, 4).T
    telling = (a != b) & (np.array([a, b, c]) >= 0).all(axis=0)
    assert (c == b)[telling].mean() == pytest.approx(0.3, abs=0.03)


def test_the_sum_over_stretches_equals_enumeration():
    log_ratios, way = np.array([1.0, -2.0, 0.5, 3.0, -1.0]), Way(0.4, 1, switches=1)
    redraw, total = 1 / (2 * 0.4 * 0.6 * 5), 0.0
    for follows in map(np.array, product((0, 1), repeat=5)):
        afresh = np.where(follows, 0.4, 0.6)
        steps = redraw * afresh[1:] + (1 - redraw) * (follows[1:] == follows[:-1])
        total += afresh[0] * steps.prod() * np.exp(follows @ log_ratios)
    assert over_stretches(log_ratios, way) == pytest.approx(np.log(total), 1e-5)


def test_a_manuscript_cannot_be_its_own_ancestor_and_shares_are_chances():
    circular = Stemma.from_edges(EDGES, lost=["x"], contamination=[("C", "A")])
    with pytest.raises(variorum.InputError, match="A its own ancestor"):
        variorum.log_likelihood(COLLATION, circular, Uniform(0.1))
    for shares in (1.5, [0.1] * 3):
        with pytest.raises(variorum.InputError, match="shares must"):
            variorum.log_likelihood(COLLATION, NETWORK, Uniform(0.1), shares=shares)


def test_the_simulator_copies_down_a_given_network():
    stemma = Stemma.from_edges(EDGES, lost=["x"], contamination=[("D", "A")])
    made = variorum.simulate_tradition(stemma=stemma, alpha=0.1, contamination_extent=0.5)
    assert made.collation.witnesses == stemma.witnesses and set(made.stemma.named_edges) == set(EDGES)
    x, a, d = (made.complete.states[made.stemma.names.index(name)] for name in "xAD")
    assert (a == d)[d != x].mean() == pytest.approx(0.45, abs=0.12)
