import math
from dataclasses import replace

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from torch.nn.functional import cross_entropy

from rege_bench.attacks.meta import Meta
from rege_bench.compute import seeded, tensor
from rege_bench.data.embedded import Synthetic
from rege_bench.defenses import prognn, rege, rgcn
from rege_bench.defenses.adv_train import AdvTrain
from rege_bench.defenses.cosines import FeatureCosines
from rege_bench.defenses.gadc import diffused
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.gcn_svd import GCNSVD
from rege_bench.defenses.gnnguard import GNNGuard, guard
from rege_bench.defenses.graph_reshape import GraphReshape, Locator
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.defenses.tuned import Tuned
from rege_bench.defenses.validation_control import TrainedOnValidation
from rege_bench.errors import RegeError
from rege_bench.graph import Graph, entries_at
from rege_bench.models.gcn import GCN
from rege_bench.models.normalization import Normalized
from rege_bench.models.operators import Identity, LowRank, WeightedEdges
from rege_bench.models.pair_gradient import FrozenGCN
from rege_bench.models.pyg import GAT, SAGE
from rege_bench.training.loop import Training
from rege_bench.uncertainty.spectrum import spectrum


@given(plain.graphs)
def test_the_receptive_field_gives_the_dense_gcns_values_and_gradients(graph):
    model, rows = GCN(), np.array([7, 2, 11])
    network = model.build(5, 3).eval()
    ours = network(model.inputs(graph, rows))
    expected = plain.gcn(
        network, plain.normalized(plain.dense(graph.adjacency)), plain.dense(graph.x)
    )[rows]
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(
            torch.autograd.grad(z.square().sum(), list(network.parameters()))
            for z in (ours, expected)
        )
    )


@pytest.mark.parametrize("model", [GAT(), SAGE()])
def test_projecting_first_equals_the_stock_pyg_layer(model, small):
    from torch_geometric.nn import GATConv, SAGEConv

    graph, network, rows = small.graph, model.build(30, 3).eval(), np.array([9, 4])
    maps = [layer.weight.data.T for layer in network.first.maps]
    if isinstance(model, GAT):
        stock = GATConv(30, 8, 2)
        stock.lin.weight.data, stock.att_src, stock.att_dst = (
            maps[0],
            network.first.layer.att_src,
            network.first.layer.att_dst,
        )
    else:
        stock = SAGEConv(30, 16, bias=False)
        stock.lin_l.weight.data, stock.lin_r.weight.data = maps
    edges = tensor(np.stack(graph.adjacency.nonzero()))
    expected = network.second(stock(plain.dense(graph.x), edges).relu(), edges)
    torch.testing.assert_close(network(model.inputs(graph, rows)), expected[rows])


def test_on_the_synthetic_graph_the_attack_hurts_and_the_defenses_help():
    data = Synthetic().load()
    labels = data.labels()
    attacked = data.graph.flip(Meta()(data.graph, labels.for_attacker()).flips)
    clean, hurt, *defended = (
        (defense(graph, labels).logits.argmax(1) == data.classes)[data.split.test].mean()
        for defense, graph in [
            (Undefended(), data.graph),
            (Undefended(), attacked),
            (rege.REGE(), attacked),
            (REGEPlus(), attacked),
        ]
    )
    assert hurt < clean - 0.05
    assert min(defended) > hurt + 0.03


def test_validation_picks_the_candidate(small):
    candidates = [
        ({"lr": lr}, Undefended(training=Training(lr=lr, epochs=30))) for lr in (1e-9, 0.05, 1e-8)
    ]
    assert Tuned(candidates=candidates)(small.graph, small.labels()).details["chosen"] == {
        "lr": 0.05
    }


def test_work_that_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(RegeError, match="ProGNN on 1,000,000 nodes needs about 56,000 GB"):
        prognn.ProGNN().check(plain.graph_of([(0, 1)], 1_000_000))
    with pytest.raises(RegeError, match="at most 500,000 nodes"):
        rege.REGE().check(plain.graph_of([(0, 1)], 500_001))


def test_rgcn_by_hand():
    mean, variance = rgcn.propagate(
        torch.tensor(2.0), torch.tensor(math.log(2)), (Identity(), Identity()), 1
    )
    assert (mean.item(), variance.item()) == pytest.approx((1, math.log(2) / 4))
    assert rgcn.divergence(torch.zeros(3, 2), torch.ones(3, 2)).item() == pytest.approx(0, abs=1e-6)


def test_gcn_svd_by_hand():
    def factors(graph, rank):
        pairs = spectrum(graph, rank)
        return tensor(pairs.vectors * pairs.up_to(rank)), tensor(pairs.vectors)

    clique = Normalized.of(LowRank(*factors(Graph(np.ones((4, 4)) - np.eye(4)), 1)), 4)
    torch.testing.assert_close(clique @ torch.eye(4), (0.75 + torch.eye(4)) / 4)
    star = plain.graph_of([(0, 1), (0, 2), (0, 3)], 4)
    u, v = factors(star, 2)
    torch.testing.assert_close(u @ v.T, plain.dense(star.adjacency))


def test_gcn_svd_at_full_rank_is_the_gcn(small):
    settings = {"model": GCN(dropout=0), "training": Training(epochs=20, select="last")}
    fits = [
        defense(small.graph, small.labels())
        for defense in (GCNSVD(rank=60, **settings), Undefended(**settings))
    ]
    np.testing.assert_allclose(fits[0].logits, fits[1].logits, atol=1e-3)


def test_gnnguard_by_hand():
    path = plain.graph_of([(0, 1), (1, 2)], 3, np.array([[1, 0], [1, 0], [0, 1]]))
    cosines = tensor(FeatureCosines(path.x)(*path.adjacency.nonzero()))
    operator = guard(WeightedEdges.of(path.adjacency), cosines, 0.1)[0] @ torch.eye(3)
    np.testing.assert_allclose(
        operator, [[0.3775, 0.6225, 0], [0.6225, 0.3775, 0], [0, 0, 1]], atol=1e-4
    )


def test_without_features_the_faithful_guard_loses_the_graph(small):
    other = small.graph.structure().flip(small.graph.edges[:20])
    for guarded in (True, False):
        fits = [
            GNNGuard(guard_without_features=guarded)(graph, small.labels())
            for graph in (small.graph.structure(), other)
        ]
        assert np.array_equal(fits[0].logits, fits[1].logits) == guarded


def test_gadc_by_hand():
    torch.testing.assert_close(
        diffused(plain.graph_of([(0, 1), (1, 2)], 3), 1.0, 6), torch.eye(3) * 127 / 128
    )
    twins = plain.graph_of([(0, 1)], 2, np.array([[1, 3], [1, 3]]))
    torch.testing.assert_close(diffused(twins, 1.0, 6), 3.5 * torch.tensor([[0.25, 0.75]] * 2))


def test_prognn_by_hand(small):
    swap = torch.tensor([[0.0, 1], [1, 0]])
    torch.testing.assert_close(prognn.shrink_singular_values(swap, 0.015), 0.985 * swap)
    settings = {"model": GCN(dropout=0), "training": Training(epochs=10, select="last")}
    idle = prognn.ProGNN(
        alpha=0, beta=0, gamma=0, smoothness=0, stride=1, weight_steps=1, **settings
    )
    np.testing.assert_allclose(
        *(d(small.graph, small.labels()).logits for d in (idle, Undefended(**settings))), atol=1e-4
    )


def test_prognns_gradients_equal_autograd(float64):
    with seeded(0):
        s, x, network = (
            torch.rand(9, 9).requires_grad_(),
            torch.rand(9, 4),
            GCN().build(4, 2).eval(),
        )
    both, nodes, answers = (s + s.T) / 2, torch.tensor([1, 5]), torch.tensor([0, 1])
    scaled = x * (both.sum(1, keepdim=True) + 1e-3) ** -0.5
    omega = 0.5 * (both * (scaled[:, None] - scaled).square().sum(2)).sum()
    torch.testing.assert_close(
        prognn.smoothness_gradient(s.detach(), x @ x.T), torch.autograd.grad(omega, s)[0]
    )
    loss = cross_entropy(plain.gcn(network, plain.normalized(s), x)[nodes], answers)
    ours = prognn.classification_gradient(FrozenGCN(network, x), s.detach(), nodes, answers)
    torch.testing.assert_close(ours, torch.autograd.grad(loss, s)[0])


def test_a_stride_is_that_many_momentum_steps(float64):
    defense, gradient = prognn.ProGNN(alpha=0, beta=0), torch.randn(4, 4) / 100
    (s, v), (t, w) = [(torch.full((4, 4), 0.5), gradient.T.clone()) for _ in range(2)]
    for _ in range(7):
        t = defense.move(t, w, gradient, 1)
    torch.testing.assert_close((defense.move(s, v, gradient, 7), v), (t, w))


@pytest.mark.parametrize("warm_start", [True, False])
def test_adversarial_graphs_stay_within_budget_of_the_given_one(warm_start, small, monkeypatch):
    flips, attack = [], AdvTrain._attack

    def watched(*arguments):
        flips.append(((result := attack(*arguments)) != small.graph.adjacency).nnz / 2)
        return result

    monkeypatch.setattr(AdvTrain, "_attack", watched)
    AdvTrain(training=Training(epochs=40, select="last"), warm_start=warm_start)(
        small.graph, small.labels()
    )
    assert len(flips) == 10 and 0 < max(flips) <= 0.05 * small.graph.num_edges


def test_graph_reshapes_locator_equals_its_dense_form(small, float64):
    graph, locator = small.graph, Locator(small.graph, hidden=5)
    a, x = (torch.tensor(m.toarray()).double() for m in (graph.adjacency, graph.x))
    scale = a.sum(1).clamp(min=1).rsqrt()
    dense = [
        locator.activation(m @ locator.layer.weight + locator.layer.bias).softmax(1)
        for m in (x, scale[:, None] * a * scale @ x)
    ]
    cosines = torch.mul(*locator()).sum(1), torch.cosine_similarity(*dense)
    torch.testing.assert_close(*cosines)
    torch.testing.assert_close(
        *(torch.autograd.grad(c.sum(), list(locator.parameters())) for c in cosines)
    )


def test_graph_reshape_rewires_only_the_suspect_nodes(small):
    graph, labels = small.graph, small.labels()
    suspect = labels.train[:2]
    with seeded(0):
        reshaped = GraphReshape().rewire(graph, labels, suspect)
    kept, new = (
        {tuple(e) for e in g.edges if not np.isin(e, suspect).any()} for g in (graph, reshaped)
    )
    assert kept == new and not reshaped.adjacency.diagonal().any()
    assert 0 < reshaped.num_edges - len(kept) <= len(kept) * 2 // 60


def test_adv_train_learns_on_the_attacked_graphs(small):
    training = Training(epochs=12, select="last")
    calm, attacked = (
        AdvTrain(training=training, epsilon=epsilon)(small.graph, small.labels()).curves["loss"]
        for epsilon in (0, 0.3)
    )
    assert calm[:4] == attacked[:4] and attacked[-1] > calm[-1]


def test_graph_reshape_finds_the_training_node_with_foreign_neighbours_and_predicts_without_them():
    data = Synthetic(nodes=200, signal=0.9, homophily=1).load()
    node = data.split.train[0]
    foreign = np.flatnonzero(data.classes == (data.classes[node] + 1) % 4)[:30]
    graph = data.graph.flip(np.c_[np.full(30, node), foreign])
    fit = GraphReshape()(graph, data.labels())
    assert fit.predictor.inner.step.suspects.tolist() == [node]
    np.testing.assert_array_equal(fit.predictor(data.graph), fit.logits)


def test_gnnguard_prunes_before_both_layers(small):
    defense = GNNGuard(threshold=0.3)
    network = defense.build(30, 3).eval()

    def layer(a, h):
        unit = torch.nn.functional.normalize(h, dim=1)
        s = a * (unit @ unit.T) * (unit @ unit.T >= 0.3)
        omega = (s > 0) * (s / s.sum(1, keepdim=True).clamp(min=1e-9)).exp()
        omega += torch.diag((1 / ((s > 0).sum(1) + 1)).exp())
        return (omega / (omega.sum(1) * omega.sum(1, keepdim=True)).sqrt()).T, s > 0

    x = plain.dense(small.graph.x)
    first, survivors = layer(plain.dense(small.graph.adjacency), x)
    hidden = (first @ x @ network.first.weight).relu()
    expected = layer(survivors, hidden)[0] @ hidden @ network.second.weight
    torch.testing.assert_close(network(defense.inputs(small.graph)), expected)


def test_the_control_learns_from_the_validation_labels_alone(small):
    labels, control = small.labels(), TrainedOnValidation()
    fit = control(small.graph, labels)
    other = control(small.graph, replace(labels, train_labels=labels.train_labels[::-1]))
    assert np.array_equal(fit.logits, other.logits)
    assert np.array_equal(fit.logits.argmax(1)[labels.validation], labels.validation_labels)


@pytest.mark.parametrize("penalty", ["kl_weight", "l2_weight"])
def test_rgcn_trains_with_its_penalties(penalty, small):
    light, heavy = (
        rgcn.RGCN(training=Training(epochs=1), **{penalty: weight})(small.graph, small.labels())
        for weight in (0, 1)
    )
    assert heavy.curves["loss"][0] > light.curves["loss"][0] + 1


@pytest.mark.parametrize("stride", [1, 10])
def test_prognn_predicts_on_the_graph_that_validation_chose(stride, small):
    labels = small.labels()
    defense = prognn.ProGNN(stride=stride, alpha=0.05, training=Training(epochs=30, select="loss"))
    fit = defense(small.graph, labels)
    loss = cross_entropy(tensor(fit.logits[labels.validation]), tensor(labels.validation_labels))
    assert loss.item() == pytest.approx(min(fit.curves["validation_loss"]), rel=1e-4)


def test_graph_reshape_gives_a_suspect_neighbours_of_its_own_class_and_trains_on_them(monkeypatch):
    data = Synthetic(nodes=200, signal=0.9, homophily=1).load()
    labels, suspects = data.labels(), data.split.train[:4]
    monkeypatch.setattr(GraphReshape, "locate", lambda *_: suspects)
    edges = GraphReshape()(data.graph, labels).predictor.inner.step.edges
    assert len(edges) > 3 and np.equal(*data.classes[edges].T).mean() > 0.7
    assert entries_at(data.graph.adjacency, edges).mean() < 0.5
