import math

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.nn import GAE as StockGAE
from torch_geometric.nn import GCNConv

from rege_bench.compute import seeded
from rege_bench.data.anomalies import inject
from rege_bench.data.edge_split import split_edges
from rege_bench.graph import entries_at
from rege_bench.models.anomaly import AnomalyNetwork
from rege_bench.models.autoencoder import GAE, Posterior
from rege_bench.models.edges import TrainingGraph
from rege_bench.tasks.clustering import cluster_scores
from rege_bench.training.adversarial import AdversarialTraining, Features, embedding_divergence
from rege_bench.training.unsupervised import plain_loss

# Swapped features stand out only where features tell the class.
ANOMALIES = (
    "task=anomaly_detection dataset.signal=0.9 task.clique_size=5 task.cliques=4"
    " training.epochs=300"
)


def network_on(graph, model=None):
    """A network whose negatives stay the same, so that its loss is a function."""
    with seeded(0):
        training_graph = TrainingGraph(graph)
        negatives = training_graph.negatives(300)
        training_graph.negatives = lambda _: negatives
        return (model or GAE()).build(training_graph)


@given(plain.graphs, st.integers(0, 50))
def test_no_held_out_edge_reaches_the_encoder(graph, seed):
    split, m = split_edges(graph, seed), graph.num_edges
    seen = TrainingGraph(split.train).clean @ torch.eye(graph.num_nodes)
    assert (len(split.validation.edges), len(split.test.edges)) == (m // 20, m // 10)
    assert split.train.num_edges == m - m // 20 - m // 10
    for part in (split.validation, split.test):
        i, j = part.edges.T
        assert not seen[i, j].any() and not seen[j, i].any()
        assert (
            entries_at(graph.adjacency, part.edges).all()
            and not entries_at(graph.adjacency, part.non_edges).any()
        )
        assert len(np.unique(part.non_edges, axis=0)) == len(part.edges)


@given(plain.graphs)
def test_negatives_are_neither_edges_nor_loops(graph):
    pairs = TrainingGraph(graph).negatives(400)
    assert len(pairs.rows) > 100
    assert not (plain.dense(graph.adjacency) + torch.eye(graph.num_nodes))[
        pairs.rows, pairs.columns
    ].any()


def test_hand_worked_values(small):
    for loss, expected in (("sampled", 2 * math.log(2)), ("dense", math.log(2))):
        assert network_on(small.graph, GAE(loss=loss)).reconstruction_loss(
            torch.zeros(60, 16)
        ).item() == pytest.approx(expected)
    assert Posterior(torch.zeros(3, 2), torch.zeros(3, 2)).prior_divergence() == 0
    one = Posterior(torch.tensor([[2.0]]), torch.tensor([[1.0]])).prior_divergence()
    assert one.item() == pytest.approx((4 + math.e**2 - 1 - 2) / 2)
    z, other = torch.zeros(1, 2), torch.tensor([[math.log(3), 0]])
    assert embedding_divergence(z, other + 7).item() == pytest.approx(0.14384, abs=1e-5)
    pair = TrainingGraph(plain.graph_of([(0, 1)], 2))
    assert (pair.propagation(torch.tensor([0.5, 1.5])) @ torch.eye(2))[
        1, 0
    ].item() == pytest.approx(0.7746, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, 0.5), ({"radius_rule": "code"}, 2.5), ({"norm": "linf"}, 0.1)]
)
def test_the_three_radius_rules(settings, expected):
    ascend, size = AdversarialTraining(**settings).ascend, torch.tensor(5.0)
    assert ascend(
        lambda _: torch.tensor([0.0, 2.0]), 0.1, size, torch.norm
    ).tolist() == pytest.approx([0, expected])
    assert ascend(lambda _: torch.zeros(2), 0.1, size, torch.norm).tolist() == [0, 0]


@pytest.mark.parametrize("norm", ["l2", "linf"])
@pytest.mark.parametrize(("steps", "step_scale"), [(1, 1), (3, 1), (4, 3)])
def test_perturbations_stay_in_their_balls_and_raise_the_loss(
    norm, steps, step_scale, small, float64
):
    training = AdversarialTraining(
        norm=norm, steps=steps, step_scale=step_scale, feature_epsilon=0.01, edge_epsilon=0.01
    )
    network, x = network_on(small.graph), plain.dense(small.graph.x)
    before = [p.clone() for p in network.parameters()]
    h, ones = x @ network.first.weight, network.weights.clone().requires_grad_()
    clean = network.encode(network.graph.propagation(ones), h)
    weights = training.perturbed_weights(network, h, clean, ones)
    delta = training.feature_shift(network, Features(network), h, clean)(torch.eye(30))
    if norm == "l2":
        used = [
            (weights - 1).norm() / len(weights) ** 0.5,
            (delta.norm(dim=1) / x.norm(dim=1)).max(),
        ]
    else:
        used = [(weights - 1).abs().max(), delta.abs().max()]
    assert all(0.009 < size <= 0.01 + 1e-9 for size in used)

    def loss(a, x):
        return network.reconstruction_loss(network.encode(a, x @ network.first.weight).mu)

    assert min(loss(network.graph.propagation(weights), x), loss(network.a, x + delta)) > loss(
        network.a, x
    )
    assert all(map(torch.equal, before, network.parameters()))


class Stock:
    """The same autoencoder from stock PyG layers, dense features and plain autograd."""

    def __init__(self, network):
        graph = network.graph
        self.layers = torch.nn.ModuleList([GCNConv(30, 32), GCNConv(32, 16)])
        self.model = StockGAE(self.layers)
        for layer, ours in zip(self.layers, (network.first, network.heads[0]), strict=True):
            layer.lin.weight.data = ours.weight.data.T.clone()
        self.edges, negatives = torch.stack([graph.sources, graph.targets]), graph.negatives(0)
        self.negatives = torch.stack([negatives.rows, negatives.columns])

    def encode(self, x, weights):
        return self.layers[1](self.layers[0](x, self.edges, weights).relu(), self.edges, weights)

    def loss(self, z):
        return self.model.recon_loss(z, self.edges, self.negatives)

    def adversarial_loss(self, x, part, norm):
        inputs = [x.clone().requires_grad_(), torch.ones(self.edges.shape[1], requires_grad=True)]
        z = self.encode(*inputs)
        (g,) = torch.autograd.grad(self.loss(z), inputs[part], retain_graph=True)
        unit = (
            g.sign()
            if norm == "linf"
            else g * inputs[part].detach().norm(dim=-1, keepdim=True) / g.norm(dim=-1, keepdim=True)
        )
        inputs[part] = inputs[part].detach() + 0.05 * unit
        p, q = z.softmax(1), self.encode(*inputs).softmax(1)
        return self.loss(z) + 4 * (p * (p / q).log()).sum(1).mean()


@pytest.mark.parametrize(
    "case", ["plain", "l2 features", "l2 edges", "linf features", "linf edges"]
)
def test_the_fast_path_equals_stock_pyg(case, small, float64):
    network, x = network_on(small.graph), plain.dense(small.graph.x)
    stock = Stock(network)
    if case == "plain":
        ours, theirs = plain_loss(network, Features(network)), stock.loss(stock.encode(x, None))
    else:
        norm, part = case.split()
        training = AdversarialTraining(norm=norm, feature_epsilon=0.05, edge_epsilon=0.05)
        ours = (training.edge_loss if part == "edges" else training.feature_loss)(
            network, Features(network)
        )
        theirs = stock.adversarial_loss(x, int(part == "edges"), norm)
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=0)
    gradients = torch.autograd.grad(ours, [network.first.weight, network.heads[0].weight])
    expected = torch.autograd.grad(theirs, [layer.lin.weight for layer in stock.layers])
    torch.testing.assert_close(gradients, [g.T for g in expected], atol=1e-6, rtol=0)


def test_anomaly_scores_equal_the_dense_ones(small, float64):
    network, z = AnomalyNetwork(GAE(latent=32), TrainingGraph(small.graph)), torch.randn(60, 32)
    a, x = network.graph.clean, plain.dense(small.graph.x)
    network.attribute_output.bias.data.normal_()
    x_hat, s = (
        network.attribute_output(a, network.attribute_hidden(a, z).relu()),
        network.structure(a, z).relu(),
    )
    expected = (x_hat - x).norm(dim=1) / 2 + (
        (s @ s.T).sigmoid() - plain.dense(small.graph.adjacency)
    ).norm(dim=1) / 2
    torch.testing.assert_close(network.anomaly_scores(z, small.graph), expected)


@given(plain.graphs, st.integers(0, 50))
def test_injection_labels_what_it_changes(graph, seed):
    injected, anomalous = inject(graph, cliques=2, size=4, candidates=10, seed=seed)
    assert 8 <= anomalous.sum() <= 16 and (injected.adjacency != injected.adjacency.T).nnz == 0
    for before, after in ((graph.adjacency, injected.adjacency), (graph.x, injected.x)):
        changed = (before != after).sum(axis=1) > 0
        assert changed.any() and not changed[~anomalous].any()


@given(st.permutations(range(3)))
def test_cluster_scores_by_hand_under_any_names(names):
    scores = cluster_scores(np.array([0, 0, 1, 1, 2, 2]), np.array(names)[[0, 0, 0, 1, 2, 2]])
    assert (scores["accuracy"], scores["precision"]) == pytest.approx((5 / 6, (2 / 3 + 1 + 1) / 3))


@pytest.mark.parametrize(
    ("arguments", "metric", "least"),
    [
        ("model=gae training=adv_l2", "auc", 0.65),
        ("model=vgae training=adv_linf", "auc", 0.65),
        ("model=gae_plus training=adv_l2", "auc", 0.7),
        ("task=clustering", "accuracy", 0.6),
        ("task=clustering model=vgae training.epochs=400", "probe_accuracy", 0.6),
        (f"{ANOMALIES} task.components=20", "auc", 0.75),
        (f"{ANOMALIES} task.components=20 training=adv_l2", "auc", 0.75),
    ],
)
def test_every_task_learns_on_the_synthetic_graph(arguments, metric, least, cli):
    cli("runs=1 training.epochs=80", arguments)
    cli("runs=1", arguments, "training.epochs=1 training.lr=1e-9")
    trained, untrained = (record["metrics"][metric][0] for record in cli.records())
    assert trained > max(least, untrained)
