"""The contract that every copy model keeps, and what sets each built-in one apart."""

import brute_force
import jax
import numpy as np
import pytest
from copy_models import Closed, Shortening
from numpyro.distributions import Beta

import variorum
from variorum import models
from variorum.inference import parallel_map, semstem
from variorum.models import ByKind, EdgeRates, Judgements, Omissions, RateClasses, Similarity, Slips, Uniform
from variorum.models.copying.parameters import constrain, starting_point
from variorum.models.likelihood.evaluate import total_log_likelihood
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.tree import reroot, tree_from_parents

PLAIN, OPEN = Uniform(0.1), Uniform(0.1, pool=4.0)
MODELS = {
    "fixed alpha": PLAIN,
    "estimated alpha": Uniform(Beta(1.0, 10.0)),
    "edge rates": EdgeRates(PLAIN),
    "rate classes": RateClasses(OPEN),
    "kinds": ByKind(PLAIN, rates={"omission": 0.5}, weights={"word": 0.7, "punctuation": 0.0}),
    "similarity": Similarity(PLAIN),
    "omissions": Omissions(PLAIN),
    "slips": Slips(OPEN),
    "judgements": Judgements(PLAIN, earlier={2: "gate", 3: "gate"}),
    "a user's": Shortening(),
    "nested": EdgeRates(RateClasses(Omissions(ByKind(Shortening(), rates={"spelling": 2.0})))),
}
NUM_NODES = 6


def case(seed, model):
    rng = np.random.default_rng(seed)
    sites = variorum.code(brute_force.random_collation(rng, 4, 24 + seed), "verbatim")
    parents, rates = brute_force.random_parents(rng, NUM_NODES), rng.uniform(0.3, 3, NUM_NODES)
    blocks = build_patterns(sites, model, NUM_NODES, shapes=lambda needs: [(4, 32)]).blocks
    return sites, parents, rates, blocks


def at_start(model):
    return constrain(model, starting_point(model))[0]


@jax.jit
@jax.value_and_grad
def likelihood(parameters, blocks, tree):
    model, rates = parameters
    return total_log_likelihood(model, blocks, tree._replace(rates=rates))


def test_the_contract_covers_every_built_in_model():
    exported = (getattr(models, name) for name in models.__all__)
    built_in = {x for x in exported if isinstance(x, type) and issubclass(x, models.CopyModel)}
    assert built_in - set(map(type, MODELS.values())) == {models.CopyModel, models.Wrapper, models.OneWay}


@pytest.mark.usefixtures("quick_compiling")
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
class TestContract:
    @pytest.fixture(autouse=True)
    def double_precision(self):
        with jax.enable_x64(True):
            yield

    def test_rows_sum_to_one(self, model):
        sites, _, rates, _ = case(0, model)
        for index in sites.variable:
            transitions, roots, *_ = brute_force.tables(at_start(model), sites, index, rates)
            np.testing.assert_allclose([*transitions.sum(axis=-1).ravel(), roots.sum()], 1, atol=1e-9)
            assert transitions.min() >= 0 and roots.min() >= 0

    def test_likelihood_equals_brute_force(self, model):
        model = jax.tree.map(np.float64, at_start(model))
        for seed in range(3):
            sites, parents, rates, blocks = case(seed, model)
            found = likelihood((model, rates), blocks, tree_from_parents(parents, NUM_NODES))[0]
            assert found == pytest.approx(brute_force.log_likelihood(model, sites, parents, rates), rel=1e-7)

    def test_gradients_match_finite_differences(self, model):
        model = jax.tree.map(np.float64, at_start(model))
        _, parents, rates, blocks = case(0, model)
        leaves, structure = jax.tree.flatten((model, rates))
        point = np.hstack(leaves)

        def at(point):
            parameters = structure.unflatten([*point[:-NUM_NODES], point[-NUM_NODES:]])
            return likelihood(parameters, blocks, tree_from_parents(parents, NUM_NODES))

        differences = [
            (at(point + step)[0] - at(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(point))
        ]
        np.testing.assert_allclose(
            np.hstack(jax.tree.leaves(at(point)[1])), differences, rtol=1e-4, atol=1e-5
        )

    def test_em_never_falls_and_new_data_need_no_compiling(self, model, compilations):
        gains = []
        for seed in range(3):
            compilations.clear()
            _, parents, _, blocks = case(seed, model)
            problem = semstem.Problem(model, blocks, None, tree_from_parents(parents, NUM_NODES), exact=True)
            state, objectives = semstem.init(problem), []
            for _ in range(6):
                state, info = semstem.step(jax.random.key(0), state, problem)
                objectives.append(float(info.objective))
            gains += np.diff(objectives).tolist()
            assert bool(compilations) == (seed == 0)
        assert min(gains) > -1e-8 and max(gains) > 0.1

    def test_collations_of_like_size_are_laid_out_alike(self, model):
        problems = [semstem.prepare(case(seed, model)[0], model) for seed in range(3)]
        assert len({tuple(map(np.shape, jax.tree.leaves(problem))) for problem in problems}) == 1

    def test_symmetric_says_whether_the_root_matters(self, model):
        model = jax.tree.map(np.float64, at_start(model))
        _, parents, _, blocks = case(0, model)
        trees = (tree_from_parents(reroot(parents, root), NUM_NODES) for root in range(NUM_NODES))
        values = [likelihood((model, np.ones(NUM_NODES)), blocks, tree)[0] for tree in trees]
        assert (np.ptp(values) < 1e-6) == model.symmetric


def matrix(model, *readings):
    """P(copy | exemplar) at a unit with these readings, in a text where only "gate" recurs."""
    collation = variorum.Collation.from_rows("ABC"[: len(readings)], [readings, ["gate"] * len(readings)])
    return brute_force.tables(model, variorum.code(collation, "verbatim"), 0, np.ones(1))[0][0, 0]


def test_the_uniform_model_is_the_papers():
    np.testing.assert_allclose(matrix(PLAIN, "a", "b", "c"), 0.05 + 0.85 * np.eye(3), atol=1e-6)


def test_a_dense_matrix_is_taken_as_written():
    np.testing.assert_allclose(matrix(Closed(), "a", "bb"), [[0.985, 0.015], [0.05, 0.95]], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "secondary"),
    [(Omissions(PLAIN), ""), (Slips(PLAIN), "gatx"), (Judgements(PLAIN, earlier={1: "gate"}), "boat")],
)
def test_a_secondary_reading_is_seldom_undone(model, secondary):
    np.testing.assert_allclose(matrix(model, "gate", secondary), [[0.9, 0.1], [0.02, 0.98]], atol=1e-6)


def test_a_word_of_the_lexicon_is_no_slip():
    np.testing.assert_allclose(matrix(Slips(PLAIN, lexicon={"Gale"}), "gate", "gale")[1, 0], 0.1, atol=1e-6)


def test_a_rare_word_beside_a_different_one_is_no_slip():
    np.testing.assert_allclose(matrix(Slips(PLAIN), "gate", "window")[1, 0], 0.1, atol=1e-6)


def test_a_wrapper_that_changes_nothing_gives_its_base_on_any_edge():
    sites, _, rates, _ = case(0, OPEN)
    for index in sites.variable:
        wrapped, base = (
            brute_force.tables(x, sites, index, rates) for x in (Slips(OPEN, reversal=1.0), OPEN)
        )
        np.testing.assert_allclose(wrapped[0], base[0], atol=1e-6)


def test_a_model_from_a_notebook_keeps_its_parameters_in_a_worker_process():
    class Local(models.CopyModel):
        alpha: float = 0.05

    assert parallel_map(jax.tree.leaves, [Local(0.2), Local(0.3)], jobs=2) == [[0.2], [0.3]]


def test_a_word_turns_more_readily_into_a_like_one():
    chances = matrix(Similarity(PLAIN), "river", "riuer", "boat")
    assert chances[0, 1] / chances[0, 2] == pytest.approx(np.exp(2 * 0.8), rel=1e-4)


@pytest.mark.usefixtures("quick_compiling")
def test_a_kind_of_weight_zero_is_ignored():
    rows = [["gate", "boat", "gate"], ["river", "river", "river,"]]
    stemma = variorum.Stemma.from_edges([("A", "B"), ("B", "C")])
    both, first = (variorum.Collation.from_rows("ABC", some) for some in (rows, rows[:1]))
    model = ByKind(PLAIN, weights={"punctuation": 0.0})
    for collation in (both, first):
        assert variorum.log_likelihood(collation, stemma, model, coding="verbatim") == pytest.approx(
            np.log(0.5 * 0.1 * 0.1)
        )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Uniform(1.0), "between 0 and 1"),
        (lambda: Uniform(pool=2), "larger than 2"),
        (lambda: ByKind(PLAIN, rates={"ink": 2.0}), "Unknown kind 'ink'"),
        (lambda: ByKind(PLAIN, weights={"word": -1}), "weight"),
        (lambda: ByKind(PLAIN, weights={"word": np.inf}), "weight"),
        (lambda: ByKind(PLAIN, rates={"word": 0}), "rate"),
        (lambda: EdgeRates(PLAIN, shape=0), "shape"),
        (lambda: RateClasses(PLAIN, hot_share=1.5), "hot_share"),
        (lambda: Omissions(PLAIN, reversal=-1), "reversal"),
        (lambda: matrix(Judgements(PLAIN, earlier={1: "ferry"}), "gate", "boat"), "No unit 1"),
    ],
)
def test_a_bad_setting_is_named(build, cause):
    with pytest.raises(variorum.InputError, match=cause):
        build()
