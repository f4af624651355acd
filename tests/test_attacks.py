import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from options import task_of
from torch.nn.functional import cross_entropy

from rege_bench.attacks.base import budget_of
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.meta import Meta, best_flip
from rege_bench.attacks.minmax import MinMax, MinMaxOnTraining
from rege_bench.attacks.poisoning import poison
from rege_bench.attacks.prbcd import PRBCD
from rege_bench.attacks.random import RandomFlips, pairs_by_number
from rege_bench.attacks.surrogate import Surrogate
from rege_bench.compute import seeded
from rege_bench.data.embedded import Synthetic
from rege_bench.defenses.gcn import Undefended
from rege_bench.graph import TrainingLabels
from rege_bench.models import pair_gradient as gradient_module
from rege_bench.models.gcn import GCN
from rege_bench.models.pair_gradient import FrozenGCN
from rege_bench.models.pgd import Relaxation, projection_shift
from rege_bench.models.sparse import Sparse
from rege_bench.storage import stored


@pytest.fixture(autouse=True)
def several_bands(monkeypatch, request):
    if "float64" in request.fixturenames:
        monkeypatch.setattr(gradient_module, "FEWEST_BAND_ROWS", 25)
        monkeypatch.setattr(gradient_module, "BAND_ENTRIES", 1)


@pytest.mark.parametrize("attack", [Meta(), GraD()])
def test_the_meta_gradient_equals_dense_autograd(attack, small, float64):
    graph, labels = small.graph, small.labels()
    with seeded(0):
        weights, guesses = attack.draw(graph, labels), torch.randint(3, (60,))
    surrogate = Surrogate(attack, graph.adjacency.astype(float), Sparse(graph.x), labels, weights)
    ours = plain.assembled(surrogate.meta_gradient(lambda z: attack.objective(z, guesses)), 60)
    expected = plain.pair_gradient(
        lambda a: attack.objective(
            plain.trained_logits(a, plain.dense(graph.x), labels, weights, attack), guesses
        ),
        plain.dense(graph.adjacency),
    )
    assert expected.abs().max() > 1e-4
    torch.testing.assert_close(ours, expected, atol=1e-9, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_pruned_search_finds_the_best_of_all_pairs(seed, small, monkeypatch):
    monkeypatch.setattr("rege_bench.attacks.meta.ROWS_AT_ONCE", 2)
    graph, labels, attack = small.graph, small.labels(), Meta()
    with seeded(seed):
        weights, guesses = attack.draw(graph, labels), torch.randint(3, (60,))
    surrogate = Surrogate(attack, graph.adjacency, Sparse(graph.x), labels, weights)
    gradient = surrogate.meta_gradient(lambda z: (-1) ** seed * attack.objective(z, guesses))
    a, g = plain.dense(graph.adjacency), plain.assembled(gradient, 60)
    torch.testing.assert_close(gradient.at(torch.tensor(graph.edges)), g[*graph.edges.T])
    leaves = a.sum(1) == 1
    scores = ((1 - 2 * a) * g).masked_fill(a.bool() & (leaves | leaves[:, None]), -9)
    done = np.zeros((0, 2), dtype=int)
    for place in scores.ravel().topk(20).indices.tolist():
        assert best_flip(gradient, graph, done, labels.train[:0]) == divmod(place, 60)
        done = np.r_[done, [divmod(place, 60)]]


def test_grads_objective_has_the_debiased_gradient():
    logits = torch.zeros(1, 2, requires_grad=True)
    GraD().objective(logits, torch.tensor([0])).backward()
    assert logits.grad.tolist() == [[-0.25, 0.25]]


def test_no_leaf_of_a_star_is_cut_off():
    star = plain.graph_of([(0, k) for k in range(1, 11)], 11)
    labels = TrainingLabels(2, np.array([1, 2]), np.array([0, 1]), np.array([3]))
    (pair,) = Meta()(star, labels).flips
    assert 0 not in pair


def test_sparing_keeps_flips_off_the_training_nodes(small):
    labels = small.labels().for_attacker()
    assert np.isin(Meta(steps=10)(small.graph, labels).flips, labels.train).any()
    assert not np.isin(
        Meta(steps=10, spare_training_nodes=True)(small.graph, labels).flips, labels.train
    ).any()


def test_a_cached_attack_resumes_and_serves_lower_rates(small, cache, monkeypatch):
    graph, labels, draws, draw = small.graph, small.labels().for_attacker(), [], Meta.draw
    whole = Meta(steps=10)(graph, labels).flips

    def counted(*arguments):
        draws.append(1)
        if len(draws) == 6:
            raise KeyboardInterrupt
        return draw(*arguments)

    monkeypatch.setattr(Meta, "draw", counted)
    with pytest.raises(KeyboardInterrupt):
        poison(Meta(steps=10), graph, labels)
    assert np.array_equal(poison(Meta(steps=10), graph, labels).flips, whole)
    assert np.array_equal(
        poison(Meta(steps=10, rate=0.05), graph, labels).flips, whole[: budget_of(0.05, graph)]
    )
    assert len(draws) == len(whole) + 1


def test_the_budget_is_the_floor_in_decimal_arithmetic():
    path = plain.graph_of([(k, k + 1) for k in range(100)], 101)
    assert [budget_of(rate, path) for rate in (0.29, 0.07, 0.005)] == [29, 7, 0]


def test_hand_worked_projections():
    assert projection_shift(np.array([0.9, 0.8, 0.3]), 1) == pytest.approx(0.35)
    assert projection_shift(np.array([2, 0.5, -1]), 2) == 0


@given(st.lists(st.floats(-3, 30), min_size=1, max_size=40), st.floats(0.1, 10))
def test_the_projection_equals_bisection(values, budget):
    values = np.array(values)
    ours = (values - projection_shift(values, budget)).clip(0, 1)
    np.testing.assert_allclose(ours, plain.projection(values, budget), atol=1e-7)


@pytest.mark.parametrize("rows", [16, 640])
def test_sparse_pgd_steps_equal_dense_ones(rows, small, float64, monkeypatch):
    monkeypatch.setattr("rege_bench.models.pair_gradient.FEWEST_BAND_ROWS", rows)
    graph, answers = small.graph, torch.tensor(small.classes)
    with seeded(0):
        network = GCN().build(30, 3).eval()
    a, x, upper = plain.dense(graph.adjacency), plain.dense(graph.x), np.triu_indices(60, k=1)
    ours, s = Relaxation(graph, 12), torch.zeros(60, 60)
    for t in range(1, 6):
        ours.ascend(
            FrozenGCN(network, x).gradient(ours.edges(), lambda z: cross_entropy(z, answers)),
            200 / t**0.5,
        )
        g = plain.pair_gradient(
            lambda a: cross_entropy(plain.gcn(network, plain.normalized(a), x), answers),
            a + (1 - 2 * a) * (s + s.T),
        )
        s[upper] = torch.tensor(
            plain.projection((s + 200 / t**0.5 * (1 - 2 * a) * g)[upper].numpy(), 12)
        )
        torch.testing.assert_close(
            ours.edges() @ torch.eye(60), a + (1 - 2 * a) * (s + s.T), atol=1e-4, rtol=0
        )


def test_pairs_are_numbered_without_gaps():
    assert pairs_by_number(np.arange(6)).tolist() == [
        [0, 1],
        [0, 2],
        [1, 2],
        [0, 3],
        [1, 3],
        [2, 3],
    ]
    assert pairs_by_number(np.array([2_000_000 * 1_999_999 // 2 - 1])).tolist() == [
        [1_999_998, 1_999_999]
    ]


@pytest.fixture(scope="module")
def medium():
    return Synthetic(nodes=300).load()


def test_a_notebooks_own_work_is_never_served_stale(cache):
    def edited(value):
        def work():
            return {"value": np.array(value)}

        work.__module__ = "__main__"
        return stored(work)()["value"]

    assert (edited(1), edited(2)) == (1, 2)


def test_minmax_on_training_moves_its_flips_to_the_training_nodes(medium):
    labels = medium.labels().for_attacker()
    everywhere, aimed = (
        np.isin(attack(medium.graph, labels).flips, labels.train).any(axis=1).mean()
        for attack in (MinMax(), MinMaxOnTraining())
    )
    assert everywhere < 0.5 and aimed > 0.8


def accuracy(data, logits):
    return (np.asarray(logits.argmax(1)) == data.classes)[data.split.test].mean()


@pytest.mark.parametrize(
    "attack",
    [Meta(), GraD(), MinMax(), MinMax(retrain_steps=1), PRBCD(steps=40, block_size=10_000)],
)
def test_an_attack_hurts_more_than_random_flips(attack, medium):
    labels = medium.labels()
    scores = [
        accuracy(
            medium,
            Undefended()(
                medium.graph.flip(method(medium.graph, labels.for_attacker()).flips), labels
            ).logits,
        )
        for method in (attack, RandomFlips())
    ]
    assert scores[0] < scores[1] - 0.02


@pytest.mark.parametrize(
    "name",
    [
        "gcn",
        "gcn_svd",
        "gnnguard",
        "rege_d",
        "rege_plus",
        "rgcn",
        "gadc",
        "prognn",
        "graph_reshape",
    ],
)
def test_following_a_predictors_gradient_hurts_it(name, medium):
    graph, labels = medium.graph, medium.labels()
    quicker = {"rege_d": "defense.patience=3", "prognn": "training.epochs=200"}.get(name, "seed=0")
    fit = task_of(f"defense={name}", quicker, shorter=False).defense(graph, labels)
    flips = PRBCD(steps=30, block_size=5000).ascend(fit.predictor, graph, labels, 150)
    random = RandomFlips().flips(graph, labels, 150)
    aimed, unaimed = (accuracy(medium, fit.predictor(graph.flip(f))) for f in (flips, random))
    assert aimed < unaimed - 0.01
