import networkx as nx
import numpy as np
import pytest

from variorum.errors import InputError
from variorum.simulation.scribal_changes import CHANGES
from variorum.simulation.traditions import simulate_tradition


@pytest.mark.parametrize(
    "options",
    [{}, {"hot_spots": 3, "scribe_spread": 1}, *({"changes": {kind: 1}} for kind in CHANGES)],
    ids=str,
)
def test_alpha_is_the_mean_chance_of_change(options):
    tradition = simulate_tradition(num_witnesses=20, num_words=2000, alpha=0.1, **options)
    assert tradition.stemma.changes.mean() / 2000 == pytest.approx(0.1, abs=0.006)


@pytest.mark.parametrize("shape", ["random", "bushy", "deep", "binary", "chain", "star"])
def test_the_truth_is_a_rooted_tree_without_lost_leaves(shape):
    tradition = simulate_tradition(num_witnesses=30, num_words=20, lost=0.5, shape=shape)
    graph = tradition.stemma.to_networkx()
    assert nx.is_arborescence(graph)
    assert all(graph.out_degree(name) for name in tradition.stemma.lost)
    assert sorted(tradition.stemma.witnesses) == sorted(tradition.collation.witnesses)
    assert tradition.collation.num_witnesses == 30


def test_texts_agree_with_the_collation_and_the_original():
    text = "Μῆνιν 一 二 ... twelve ducks, all told."
    tradition = simulate_tradition(text=text, alpha=0.5, lost=0.3)
    assert tradition.texts[tradition.stemma.names[0]] == text
    assert set(tradition.texts) == set(tradition.stemma.names)
    rows = [tradition.collation.row(unit) for unit in range(8)]
    for column, siglum in enumerate(tradition.collation.witnesses):
        assert " ".join(row[column] for row in rows if row[column]) == tradition.texts[siglum]


def test_one_seed_gives_one_tradition():
    first, again, other = (simulate_tradition(seed=seed, num_words=100).texts for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("kind", ["stretch", "scattered"])
def test_a_contaminated_copy_follows_its_second_exemplar(kind):
    tradition = simulate_tradition(num_words=3000, contamination=0.25, contamination_kind=kind)
    states, stemma = tradition.complete.states, tradition.stemma
    assert len(stemma.contamination) == 3
    for source, copy in stemma.contamination:
        differing = states[source] != states[stemma.edges[copy - 1, 0]]
        assert (states[copy] == states[source])[differing].mean() == pytest.approx(0.4, abs=0.2)


def test_with_full_asymmetry_no_omission_is_restored():
    def restored(asymmetry):
        tradition = simulate_tradition(alpha=0.2, num_words=300, long_omissions=2, asymmetry=asymmetry)
        omitted = np.array([tradition.complete.row(unit) for unit in range(300)]).T == ""
        exemplars, copies = tradition.stemma.edges.T
        return (omitted[exemplars] & ~omitted[copies]).sum()

    assert restored(1) == 0 < restored(0)


def test_lacunae_touch_only_the_collation():
    tradition = simulate_tradition(num_words=100, lacunae=0.3)
    np.testing.assert_allclose(tradition.collation.coverage, 0.7)
    np.testing.assert_allclose(tradition.complete.coverage, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 5},
        {"lost": 1},
        {"text": " "},
        {"num_witnesses": 0},
        {"changes": {"typo": 1}},
        {"shape": "x"},
    ],
    ids=str,
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        simulate_tradition(**options)
