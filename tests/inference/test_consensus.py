from itertools import permutations

import numpy as np
import pytest

from variorum.evaluation import sign_similarity
from variorum.inference.summaries import consensus
from variorum.inference.summaries.convergence import assess
from variorum.models.trees.pruning import prune
from variorum.models.trees.relations import splits
from variorum.models.trees.tree import NO_PARENT, reroot, stemma_of

SIGLA = "ABCDEF"


def random_trees(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        order, parents = rng.permutation(9), np.full(9, NO_PARENT)
        for rank in range(1, 9):
            parents[order[rank]] = order[rng.integers(rank)]
        yield prune(parents, len(SIGLA), rooted=False)


@pytest.mark.parametrize("seed", range(4))
def test_no_draw_has_a_lower_mean_loss_than_the_summary(seed):
    draws = list(random_trees(seed, 12))

    def loss(one, other):
        similarity = sign_similarity(*(stemma_of(x, SIGLA, rooted=False) for x in (one, other)))
        first, second = (set(splits(x, len(SIGLA), rooted=False)) for x in (one, other))
        return 1 - similarity / 100 + len(first ^ second) / (2 * len(SIGLA))

    def mean_loss(parents):
        return np.mean([loss(parents, other) for other in draws])

    summary = consensus.least_expected_loss(draws, len(SIGLA))
    assert mean_loss(summary) == pytest.approx(min(map(mean_loss, draws)))


def test_unrooted_relations_average_over_all_roots():
    for parents in random_trees(0, 10):
        expected = np.zeros((2, 6, 6))
        for root in range(len(parents)):
            rooted = reroot(parents, root)
            for one, other in permutations(range(6), 2):
                line = [rooted[other]]
                while line[-1] != NO_PARENT:
                    line.append(rooted[line[-1]])
                expected[:, one, other] += line[0] == one, one in line
        found = consensus.relations([parents], 6, rooted=False)
        np.testing.assert_allclose(found, expected / len(parents), atol=1e-6)


def test_support_for_a_split_does_not_depend_on_the_root():
    chain, star = np.array([-1, 0, 1, 2]), np.array([1, -1, 1, 1])
    support = consensus.split_support([chain, reroot(chain, 3), star, star], 4, rooted=False)
    assert (support[0b1100], support[0b1000], support[0b0100]) == (0.5, 1, 0.5)


def test_chains_that_hold_different_trees_have_not_converged():
    traces = {"alpha": np.random.default_rng(0).normal(size=(4, 250))}
    one, other = {0b1110, 0b1100, 0b1000}, {0b1110, 0b0100, 0b1000}
    assert assess(traces, [[one] * 250] * 4, 250).converged
    verdict = assess(traces, [[one] * 250, [other] * 250] * 2, 250)
    assert not verdict.converged
    assert "different stemmata" in str(verdict)
    assert not assess({"alpha": traces["alpha"] + np.arange(4)[:, None]}, [[one]] * 4, 1).converged
