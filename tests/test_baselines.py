"""The newer baselines: each central step beside a plain dense version, or a hand-worked value."""

from dataclasses import replace

import numpy as np
import plain
import pytest
import torch
from plain import graph_of
from torch.nn.functional import cross_entropy, normalize, one_hot, prelu

from rege_bench.compute import seeded
from rege_bench.data.embedded import Synthetic
from rege_bench.defenses import diffusion, garnet, nearest, soft_median, stable, strg
from rege_bench.defenses.appnp import APPNP
from rege_bench.defenses.gcn_jaccard import GCNJaccard, edge_jaccards
from rege_bench.defenses.gpr_gnn import GPRGNN
from rege_bench.defenses.grand import GRAND
from rege_bench.defenses.rung import RUNG
from rege_bench.errors import RegeError
from rege_bench.graph import Graph
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training

close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seed():
    with seeded(0):
        yield


@pytest.fixture
def dense(small, float64):
    return plain.dense(small.graph.x), plain.dense(small.graph.adjacency)


def edges_of(a):
    """Every pair off the diagonal, so that a gradient reaches the absent ones too."""
    rows, columns = (1 - torch.eye(len(a))).nonzero().T
    return WeightedEdges(rows, columns, a[rows, columns], len(a))


def mlp(network, x):
    first, second = network.mlp.first, network.mlp.second
    return (x @ first.weight + first.bias).relu() @ second.weight + second.bias


def assert_same_logits_and_gradient(model, network, graph, expected, a):
    """On the graph, on some of its rows, and as a function of every pair's weight."""
    rows, probe = np.array([5, 2, 17]), torch.randn(len(a), 3)
    close(network(model.inputs(graph)), expected(a), atol=1e-5, rtol=0)
    close(network(model.inputs(graph, rows)), expected(a)[rows], atol=1e-5, rtol=0)
    ours, theirs = (
        plain.pair_gradient(lambda a, logits=logits: (logits(a) * probe).sum(), a)
        for logits in (lambda a: network(model.relaxed_inputs(graph, edges_of(a))), expected)
    )
    assert theirs.abs().max() > 1e-3
    close(ours, theirs, atol=1e-6, rtol=1e-5)


def test_jaccard_similarity_and_the_cosine_for_other_features():
    x = np.array([[1, 1, 1, 0], [0, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0]])
    graph = graph_of([(0, 1), (0, 2), (1, 2), (3, 4)], 5, x)
    pairs = WeightedEdges(*torch.tensor(graph.edges).T, torch.ones(4), 5)
    close(edge_jaccards(graph, pairs), torch.tensor([1 / 2, 0, 1 / 3, 0]))
    assert GCNJaccard(threshold=0.5).kept(graph, pairs).columns.tolist() == [1]
    # The cosines are 2/3, 0, 1/√3 and 0.
    scaled = replace(graph, features=2.0 * x)
    assert GCNJaccard(threshold=0.5).kept(scaled, pairs).columns.tolist() == [1, 2]


def test_appnp_is_the_power_iteration(small, dense):
    (x, a), model = dense, APPNP(teleport=0.2)
    network = model.build(30, 3).eval()

    def expected(a):
        z = h = mlp(network, normalize(x, p=1))
        for _ in range(10):
            z = 0.8 * plain.normalized(a) @ z + 0.2 * h
        return z

    assert_same_logits_and_gradient(model, network, small.graph, expected, a)


def test_gpr_gnn_trains_as_adam_with_no_decay_on_its_coefficients(small, dense):
    (x, a), labels = dense, small.labels()
    training = Training(epochs=10, weight_decay=0, select="last")
    defense = GPRGNN(dropout=0, logit_dropout=0, mlp_decay=0.05, training=training)
    ours = defense(small.graph, labels, seed=3).predictor.network
    with seeded(3):
        network = defense.build(30, 3)
    groups = [{"params": network.mlp.parameters(), "weight_decay": 0.05}, {"params": network.gamma}]
    optimizer = torch.optim.Adam(groups, lr=0.01)
    powers = torch.stack([plain.normalized(a).matrix_power(k) for k in range(11)])
    for _ in range(10):
        optimizer.zero_grad()
        logits = (network.gamma[:, None, None] * powers).sum(0) @ mlp(network, normalize(x, p=1))
        cross_entropy(logits[labels.train], torch.tensor(labels.train_labels)).backward()
        optimizer.step()
    close(ours.state_dict(), network.state_dict(), atol=1e-5, rtol=0)
    assert not torch.allclose(ours.gamma, defense.build(30, 3).gamma, atol=1e-2)


def mean_of_powers(a, hops):
    return sum(plain.normalized(a).matrix_power(k) for k in range(hops + 1)) / (hops + 1)


def test_grand_predicts_from_the_expected_propagation(small, dense):
    (x, a), model = dense, GRAND(node_dropout=0.25)
    network = model.build(30, 3).eval()

    def expected(a):
        return mlp(network, mean_of_powers(a, 8) @ normalize(x, p=1) * 0.75)

    assert_same_logits_and_gradient(model, network, small.graph, expected, a)


@pytest.mark.parametrize("shared_mask", [True, False])
def test_grands_loss_and_its_gradient(shared_mask, small, dense):
    (x, a), labels = dense, small.labels()
    model = GRAND(dropout=0, node_dropout=0.3, consistency=50, shared_mask=shared_mask)
    network, answers = model.build(30, 3), torch.tensor(labels.train_labels)
    with seeded(1):
        ours = network.loss(model.inputs(small.graph, labels.train), answers)
    samples = []
    with seeded(1):
        for _ in range(4):
            kept = normalize(x, p=1) * (torch.rand(60, 1) >= 0.3)
            mask = torch.rand(1 if shared_mask else 60, 30) >= 0.5
            samples.append(mlp(network, mean_of_powers(a, 8) @ kept * mask * 2))
    sharp = normalize(sum(z.softmax(1) for z in samples).detach() ** 2, p=1)
    expected = sum(
        cross_entropy(z[labels.train], answers) + 50 * (z.softmax(1) - sharp).square().sum(1).mean()
        for z in samples
    )
    close(ours, expected / 4)
    weights = list(network.parameters())
    close(torch.autograd.grad(ours, weights), torch.autograd.grad(expected / 4, weights))


@pytest.mark.parametrize("root_twice", [True, False])
def test_rung_is_equation_8(root_twice, small, dense):
    (x, a), model = dense, RUNG(gamma=0.35 if root_twice else 0.15, root_twice=root_twice)
    network = model.build(30, 3).eval()

    def expected(a, detached=False):
        degree, apart = a.sum(1, keepdim=True) + 1, 1 - torch.eye(60)
        f = first = mlp(network, x)
        for step in range(10):
            scaled = (f.detach() if detached else f) / degree.sqrt()
            y = (scaled[:, None] - scaled).norm(dim=2)
            z = (y ** (1 if root_twice else 2) + 0.01).sqrt()
            w = apart * (1 / (2 * z) - 1 / (2 * model.gamma)).relu()
            assert step or 0.05 < (w[a > 0] == 0).double().mean() < 0.95  # Some edges are cut.
            totals = (w * a).sum(1, keepdim=True) / degree + model.anchor
            f = ((w * plain.normalized(a)) @ f + model.anchor * first) / totals
        return f

    assert_same_logits_and_gradient(model, network, small.graph, expected, a)
    network.training = True  # Training holds the weights constant. The MLP's dropout stays off.
    ours, theirs = network(model.inputs(small.graph)), expected(a, detached=True)
    close(
        *(torch.autograd.grad(z.square().sum(), network.mlp.first.weight) for z in (ours, theirs))
    )


def plain_diffusion(a, teleport, count):
    whole = teleport * torch.linalg.inv(torch.eye(len(a)) - (1 - teleport) * plain.normalized(a))
    return whole * (whole >= whole.topk(count).values[:, -1:])


def plain_soft_median(p, h, temperature=0.5):
    p = p / p.sum(1, keepdim=True)
    values, order = h.sort(dim=0)
    centres = values.gather(0, (p[:, order].cumsum(1) < 0.5).sum(1))
    distances = ((centres[:, None] - h).square().sum(2) + 1e-30).sqrt()
    weights = p * (-distances / (temperature * h.shape[1] ** 0.5)).softmax(1)
    return weights / weights.sum(1, keepdim=True) @ h


@pytest.mark.parametrize("teleport", [0.05, 0.15, 0.9])
def test_the_diffusion_in_blocks_is_the_inverse(teleport):
    graph = plain.random_graph(150, 0.01, seed=0)  # It has isolated nodes and several components.
    found = diffusion.largest_pageranks(graph.structure(), teleport, 200)
    expected = plain_diffusion(plain.dense(graph.adjacency), teleport, 150)
    close(plain.dense(found), expected, atol=1e-5, rtol=0)


def test_soft_median_gdc(float64):
    graph = plain.random_graph(40, 0.15, seed=1)
    model = soft_median.SoftMedianGDC(hidden=8, neighbours=9)
    network, x = model.build(5, 3).eval(), plain.dense(graph.x)

    def expected(a):
        p = plain_diffusion(a, 0.15, 9)
        hidden = plain_soft_median(p, x @ network.first.weight).relu()
        return plain_soft_median(p, hidden @ network.second.weight)

    assert_same_logits_and_gradient(model, network, graph, expected, plain.dense(graph.adjacency))


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
def test_the_soft_median_has_right_first_and_second_derivatives(check, float64):
    columns = torch.rand(8, 8).argsort(1)[:, :5].numpy()
    p = Sparse(diffusion.row_matrix(np.ones((8, 5)), columns))
    weights, h = (1 + torch.rand(40)).requires_grad_(), torch.randn(8, 6, requires_grad=True)
    assert check(lambda w, h: soft_median.SoftMedians(p.with_values(w), 0.5) @ h, (weights, h))


def test_an_outlier_does_not_move_the_soft_median():
    p = Sparse(diffusion.row_matrix(np.ones((3, 3)), np.tile(np.arange(3), (3, 1))))
    h = torch.tensor([[1.0, 2.0], [1.0, 2.0], [1e6, -1e6]])
    close(soft_median.SoftMedians(p, 0.5) @ h, h[[0, 0, 0]])


def test_stables_contrastive_loss(small, dense):
    (x, a), infomax = dense, stable.Infomax(small.graph, jaccard=0.1, loops=2, width=8)
    infomax.bias.data.normal_()
    infomax.offset.data.fill_(0.3)
    both = x @ x.T
    kept = a * (both / (x.sum(1) + x.sum(1, keepdim=True) - both) >= 0.1)
    views = [view @ torch.eye(60) for view in infomax.views]
    structures = [(view > 0).double() - torch.eye(60) for view in views]
    for view, structure in zip(views, structures, strict=True):
        assert (kept <= structure).all() and (structure <= a).all()
        assert (structure - kept).sum() / 2 == (a - kept).sum() / 2 // 5 > 0
        close(view, plain.normalized(structure + 2 * torch.eye(60)))

    def encoded(a_hat, x):
        return prelu(a_hat @ x @ infomax.weight + infomax.bias, infomax.slope)

    with seeded(1):
        ours = infomax.loss()
    with seeded(1):
        shuffled = x[torch.randperm(60)]
    h = torch.cat([encoded(plain.normalized(kept + torch.eye(60)), f) for f in (x, shuffled)])
    scores = sum(
        h @ infomax.form @ encoded(view, x).mean(0).sigmoid() + infomax.offset for view in views
    )
    truth = (torch.arange(120) < 60).double()
    close(ours, torch.nn.functional.binary_cross_entropy_with_logits(scores, truth))
    encoder = stable.Encoder(0.1, 2, infomax.weight, infomax.bias, infomax.slope)
    close(encoder(small.graph, edges_of(a)), h[:60])


@pytest.mark.parametrize(("alpha", "k"), [(-0.5, 0), (-0.5, 3), (0.6, 7)])
def test_stables_refined_graph(alpha, k, dense):
    a, embeddings = dense[1], torch.randn(60, 4) + 0.5
    cosines = normalize(embeddings) @ normalize(embeddings).T
    expected = a * (cosines > 0.1)
    picks = cosines.where(expected.sum(1) > 1, -1).topk(k).indices
    expected = expected.scatter(1, picks, 1).fill_diagonal_(1)
    expected *= expected.sum(1).outer(expected.sum(1)) ** alpha
    expected = expected if alpha == -0.5 else normalize(expected, p=1)
    settings = stable.Refinement(alpha=alpha, k=k, jaccard=0, cosine=0.1)
    close(stable.refined(edges_of(a), embeddings, settings) @ torch.eye(60), expected)


def test_stable_keeps_the_refinement_that_validation_prefers():
    data = Synthetic(nodes=200, signal=0.5).load()
    good = stable.Refinement(alpha=-0.5, k=1, jaccard=0, cosine=0.1)
    bad = stable.Refinement(alpha=0, k=200, jaccard=0, cosine=0.1)  # It joins all to all.
    for refinements in ([good, bad], [bad, good]):
        defense = stable.STABLE(refinements=refinements, width=32, encoder_epochs=20)
        chosen = defense(data.graph, data.labels()).details["chosen"]
        assert chosen == {"defense.refinements": good.model_dump()}


def test_strg_takes_each_classs_highest_logits():
    logits = np.array([[9, 0], [3, 0], [5, 4], [4, 0], [0, 1], [0, 9.0]])
    assert strg.surest(logits, np.array([1, 2, 3, 4]), 2).tolist() == [2, 3, 4]


def test_strgs_gcn_learns_from_guesses_alone(monkeypatch):
    data, seen = Synthetic(nodes=300, signal=0.6).load(), []
    monkeypatch.setattr(
        strg.Undefended, "train", lambda _, graph, labels, seed: seen.append(labels)
    )
    strg.STRG(guesses=10, width=64, mlp_epochs=30).train(data.graph, data.labels(), 0)
    (labels,) = seen
    assert np.isin(labels.train, data.split.test).all()
    assert np.bincount(labels.train_labels).tolist() == [10] * 4
    assert (labels.train_labels == data.classes[labels.train]).mean() > 0.9


def test_strg_refuses_a_graph_with_nothing_to_guess(small):
    rest = np.r_[small.split.validation, small.split.test]
    labels = replace(small.labels(), validation=rest, validation_labels=small.classes[rest])
    with pytest.raises(RegeError, match="nodes without a label"):
        strg.STRG()(small.graph, labels)


@pytest.mark.parametrize("heterophilous", [False, True])
@pytest.mark.parametrize("use_features", [False, True])
def test_garnets_purified_graph(use_features, heterophilous, float64, monkeypatch):
    monkeypatch.setattr(nearest, "BLOCK_ENTRIES", 2000)
    graph = plain.random_graph(250, 0.04, seed=0)
    a, x = plain.dense(graph.adjacency), plain.dense(graph.x)
    n = a if heterophilous else a / a.sum(1).outer(a.sum(1)).sqrt()
    u, s, v = torch.linalg.svd(n)
    factors = [part[:, :10] * s[:10].sqrt() for part in (u, v.T)]
    factors = [torch.cat([part, n @ n @ x / 2], 1) if use_features else part for part in factors]
    left, right = ((f - f.mean(0)) / f.std(0, False) if heterophilous else f for f in factors)
    joined = one_hot(torch.cdist(left, left).argsort(1)[:, 1:7], 250).sum(1)
    weights = (left @ right.T).tril(-1) * (joined + joined.T > 0)
    expected = (weights > 3e-4) * (1.0 if heterophilous else weights)
    settings = garnet.Purification(
        rank=10, neighbours=6, use_features=use_features, heterophilous=heterophilous
    )
    assert expected.count_nonzero() > 100
    close(plain.dense(garnet.purified(graph, settings)), expected + expected.T, atol=1e-5, rtol=0)


@pytest.mark.parametrize("defense", [soft_median.SoftMedianGDC(), stable.STABLE(), garnet.GARNET()])
def test_a_graph_too_large_for_all_pairs_is_refused(defense):
    with pytest.raises(RegeError, match="This graph has 100,001"):
        defense.check(graph_of([(0, 1)], 100_001))


@pytest.mark.parametrize("heterophilous", [False, True])
def test_garnet_takes_a_graph_without_edges(heterophilous, small):
    defense = garnet.GARNET(heterophilous=heterophilous, training=Training(epochs=2))
    graph = Graph(0 * small.graph.adjacency, small.graph.x)
    assert garnet.purified(graph, defense).nnz == 0
    assert defense(graph, small.labels()).logits.shape == (60, 3)


@pytest.mark.parametrize(
    "model",
    [
        GCNJaccard(),
        APPNP(),
        GPRGNN(),
        GRAND(),
        RUNG(),
        soft_median.SoftMedianGDC(),
        garnet.GARNET(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_training_step_has_a_gradient_in_the_edges(model, small):
    """Which an attack on the training needs."""
    edges, network = WeightedEdges.of(small.graph.adjacency), model.build(30, 3)
    values = edges.values.requires_grad_()
    loss = network.loss(model.relaxed_inputs(small.graph, edges), torch.tensor(small.classes))
    step = torch.autograd.grad(loss, list(network.parameters()), create_graph=True)
    (gradient,) = torch.autograd.grad(sum(part.square().sum() for part in step), values)
    assert gradient.isfinite().all() and gradient.any()
