"""The sampler of stemmata with dashed edges that the experiments set against the default."""

import runpy
from collections import Counter
from itertools import permutations, product
from math import factorial, prod
from pathlib import Path

import jax
import numpy as np
import pytest

import variorum
from variorum.models import Uniform
from variorum.models.likelihood.borrowing import WAYS, is_accidental
from variorum.models.likelihood.evaluate import pointwise_log_likelihood
from variorum.models.likelihood.network import has_cycle
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.tree import padded_tree, stacked

SCRIPT = Path(__file__).parents[2] / "experiments" / "stemmata" / "network_sampler.py"
ROWS = [["cat", "cat", "dog"], ["oak", "oak", "elm"], ["sun", "moon", "moon"], ["old", "olde", "olde"]]
ODDS, MIXING, POWER, RATE_PRIOR = 2.0, 0.2, 0.8, {1: 0.6, 2: 0.4}


def networks():
    """Every one on three witnesses with one dashed edge at most, and its prior weight."""
    for size in (3, 4, 5):
        for parents in map(np.array, product(range(-1, size), repeat=size)):
            if (parents < 0).sum() != 1 or has_cycle(parents, []):
                continue
            for dashed in [[], *([edge] for edge in permutations(range(size), 2))]:
                if any(parents[copy] in (source, -1) for source, copy in dashed) or has_cycle(
                    parents, dashed
                ):
                    continue
                sources = [*parents[parents >= 0], *(source for source, _ in dashed)]
                degrees = np.bincount(sources, minlength=size) + (parents >= 0) + (np.arange(size) < 3)
                if (degrees[3:] >= 3).all():
                    resolutions = prod(prod(range(1, 2 * degree - 4, 2)) for degree in degrees)
                    weight = resolutions * MIXING ** len(dashed) / ODDS ** (size - 3) / factorial(size - 3)
                    yield parents, dashed, weight


def chance_of(follows, way, accidental):
    chances = [way.share if x else 1 - way.share for x in follows]
    if not way.switches:
        free = accidental | (not way.by_habit)
        return prod(np.where(free, chances, ~np.array(follows)))
    redraw = way.redraw(len(follows))
    stays = np.diff(follows) == 0
    return chances[0] * prod(redraw * np.array(chances[1:]) + (1 - redraw) * stays)


def enumerated(sites, model, tick):
    """The posterior of the number of lost manuscripts, and of which is mixed in which way."""
    patterns, exact = build_patterns(sites, model, 8), Counter()
    by_pattern = jax.jit(jax.vmap(lambda tree: pointwise_log_likelihood(model, patterns.blocks, tree)[0]))
    choices, accidental = np.array(list(product((False, True), repeat=len(sites)))), is_accidental(patterns)
    chances = {way: np.array([chance_of(x, way, accidental) for x in choices]) for way in WAYS}
    for parents, dashed, weight in networks():
        ticks = np.array(list(product(RATE_PRIOR, repeat=len(parents) - 1)))
        priors = weight * np.vectorize(RATE_PRIOR.get)(ticks).prod(axis=1)
        rates, other = np.insert(ticks * tick, parents.argmin(), 1, axis=1), parents.copy()
        for source, copy in dashed:
            other[copy] = source
        first, second = (
            np.exp(POWER * by_pattern(stacked([padded_tree(x, 8, row) for row in rates])))[:, patterns.slot]
            for x in (parents, other)
        )
        by_choice = priors @ np.where(choices[:, None], second, first).prod(axis=2, dtype=float).T
        for way in WAYS if dashed else [None]:
            total = way.prior * chances[way] @ by_choice if way else by_choice[0]
            exact["lost", len(parents) - 3] += total
            exact["mixed", min(dashed[0][1], 3) if way else None] += total
            exact["way", way] += total
    return {key: 3 * value / exact.total() for key, value in exact.items()}


@pytest.mark.slow
def test_it_samples_the_enumerated_posterior():
    script = runpy.run_path(str(SCRIPT))

    class OneAtMost(script["Sampler"]):
        def log_odds_of_mixing(self, num_mixed):
            return -np.inf if num_mixed else np.log(MIXING)

    sites = variorum.code(variorum.Collation.from_rows("ABC", ROWS), "verbatim")
    model = script["Compounding"](Uniform(0.3, pool=3.0))
    log_prior = np.log([1, *RATE_PRIOR.values(), 1e-12])
    sampler = OneAtMost(sites, model, POWER, ODDS, log_prior, np.random.default_rng(0), len(sites))
    network, seen, num_sweeps = sampler.start(np.array([-1, 0, 0]), np.zeros(3)), Counter(), 6000
    for _ in range(num_sweeps):
        draw = sampler.sweep(network)
        ((copy, way),) = draw.ways.items() or [(None, None)]
        seen.update([("lost", len(draw.exemplars) - 3), ("mixed", way and min(copy, 3)), ("way", way)])
    exact = enumerated(sites, model, script["TICK"])
    assert 0.2 < exact["mixed", None] < 0.8
    assert {key: seen[key] / num_sweeps for key in exact} == pytest.approx(exact, abs=0.025)
