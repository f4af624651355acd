"""Agreement with DeepRobust and GreatX on a small graph, given the same weights."""

import importlib.util
from types import SimpleNamespace

import numpy as np
import plain
import pytest
import torch
from torch.nn.functional import cross_entropy

from rege_bench.attacks.meta import Meta
from rege_bench.attacks.nettack import Nettack
from rege_bench.attacks.surrogate import Surrogate
from rege_bench.attacks.targeted import Target
from rege_bench.compute import seeded
from rege_bench.defenses import prognn, rgcn
from rege_bench.defenses.appnp import APPNP
from rege_bench.defenses.diffusion import largest_pageranks
from rege_bench.defenses.gcn_jaccard import GCNJaccard
from rege_bench.defenses.gcn_svd import GCNSVD
from rege_bench.defenses.gpr_gnn import GPRGNN
from rege_bench.graph import all_but
from rege_bench.models.gcn import GCN
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.pair_gradient import FrozenGCN
from rege_bench.models.pgd import Relaxation
from rege_bench.models.sparse import Sparse
from rege_bench.peers import deeprobust, greatx

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("deeprobust"), reason="run `make peers`"
)
needs_greatx = pytest.mark.skipif(not importlib.util.find_spec("greatx"), reason="run `make peers`")


@pytest.fixture
def dense(small):
    with seeded(0):
        yield (
            plain.dense(small.graph.x),
            plain.dense(small.graph.adjacency),
            torch.tensor(small.classes),
        )


def their_gcn(network, kind="GCN"):
    theirs = getattr(deeprobust.load("defense"), kind)(30, 16, 3, device="cpu")
    for layer, ours in ((theirs.gc1, network.first), (theirs.gc2, network.second)):
        layer.weight.data, layer.bias.data = ours.weight.data.clone(), ours.bias.data.clone()
    return theirs.eval()


def test_the_meta_gradient(small, dense):
    (x, a, y), labels = dense, small.labels()
    unlabelled, utils = all_but(labels.train, 60), deeprobust.load("utils")
    surrogate = deeprobust.load("defense").GCN(
        30, 16, 3, with_relu=False, with_bias=False, device="cpu"
    )
    theirs = deeprobust.load("global_attack").Metattack(
        surrogate, 60, x.shape, device="cpu", lambda_=0
    )
    theirs.sparse_features = False
    theirs._initialize()
    weights = tuple(w.detach().clone() for w in theirs.weights)
    theirs._initialize = lambda: None
    a_hat = utils.normalize_adj_tensor(theirs.get_modified_adj(a))
    theirs.inner_train(x, a_hat, labels.train, unlabelled, y)
    # DeepRobust differentiates in one triangle of changes, which it mirrors.
    expected = theirs.get_meta_grad(x, a_hat, labels.train, unlabelled, y, y)[0].triu(1)

    trained = Surrogate(Meta(), small.graph.adjacency, Sparse(small.graph.x), labels, weights)
    ours = plain.assembled(
        trained.meta_gradient(lambda z: cross_entropy(z[unlabelled], y[unlabelled])), 60
    )
    assert expected.abs().max() > 1e-2
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


def test_the_pgd_step(small, dense):
    (x, a, y), network = dense, GCN().build(30, 3).eval()
    theirs = deeprobust.load("global_attack").PGDAttack(
        their_gcn(network), 60, loss_type="CE", device="cpu"
    )
    theirs.random_sample = lambda *_: None
    theirs.check_adj_tensor = lambda *_: None
    with deeprobust.sandbox(0):
        theirs.attack(x, a, y, np.arange(60), 10, epochs=3)
    s = Relaxation(small.graph, 10)
    for t in (1, 2, 3):
        s.ascend(
            FrozenGCN(network, x).gradient(s.edges(), lambda z: cross_entropy(z, y)),
            200 / t**0.5,
        )
    assert (theirs.modified_adj - a).abs().max() > 0.1
    torch.testing.assert_close(s.edges() @ torch.eye(60), theirs.modified_adj, atol=2e-3, rtol=0)


def test_rgcn(small, dense):
    x, a, y = dense
    ours = rgcn.GaussianNetwork(rgcn.RGCN(dropout=0), 30, 3)
    theirs = deeprobust.load("defense").RGCN(60, 30, 32, 3, dropout=0, device="cpu")
    theirs.gc1.weight_miu.data, theirs.gc1.weight_sigma.data = ours.first.data.chunk(2, dim=1)
    theirs.gc2.weight_miu.data, theirs.gc2.weight_sigma.data = ours.mean.data, ours.variance.data
    theirs.features = x
    theirs.adj_norm1, theirs.adj_norm2 = (
        theirs._normalize_adj(a, power=power) for power in (-0.5, -1)
    )
    whole = rgcn.RGCN().inputs(small.graph)
    with seeded(1):
        draw = torch.randn(60, 3)
    theirs.gaussian = SimpleNamespace(sample=lambda: draw)
    expected = theirs._loss(theirs.forward(), y) - 5e-4 * 0.5 * 60  # It leaves out the KL's -1.
    with seeded(1):
        torch.testing.assert_close(ours.loss(whole, y), expected)


def test_gcn_svd(small, dense):
    fit = GCNSVD(rank=10)(small.graph, small.labels())
    theirs = their_gcn(fit.predictor.network, "GCNSVD")
    low_rank = theirs.truncatedSVD(deeprobust.matrices(small.graph)[1], k=10)
    a_hat = deeprobust.load("utils").normalize_adj_tensor(
        torch.tensor(low_rank, dtype=torch.float32)
    )
    torch.testing.assert_close(
        torch.tensor(fit.logits).log_softmax(1), theirs(dense[0], a_hat), atol=1e-3, rtol=0
    )


def test_prognn(small, dense, monkeypatch):
    (x, a, y), labels, structures = dense, small.labels(), []
    move = prognn.ProGNN.move
    monkeypatch.setattr(
        prognn.ProGNN, "move", lambda *args: structures.append(move(*args)) or structures[-1]
    )
    defense = prognn.ProGNN(
        model=GCN(dropout=0), stride=1, training=prognn.Training(epochs=10, lr=5e-4)
    )
    defense(small.graph, labels, 3)

    with seeded(3):
        gcn = their_gcn(defense.model.build(30, 3))
    gcn.dropout = 0
    arguments = SimpleNamespace(
        debug=False,
        only_gcn=False,
        outer_steps=1,
        inner_steps=2,
        phi=0,
        symmetric=False,
        epochs=10,
        lr=5e-4,
        weight_decay=5e-4,
        lr_adj=0.01,
        alpha=5e-4,
        beta=1.5,
        gamma=1,
        lambda_=1e-3,
        dataset="",
    )
    theirs = deeprobust.load("defense").ProGNN(gcn, arguments, "cpu")
    with deeprobust.sandbox(0):
        theirs.fit(x, a, y, labels.train, labels.validation)
    assert (structures[-1] - a).abs().max() > 0.05
    torch.testing.assert_close(
        structures[-1], theirs.estimator.estimated_adj.data, atol=2e-3, rtol=0
    )


@pytest.mark.parametrize("binary", [True, False])
def test_gcn_jaccard(binary, small):
    graph = small.graph if binary else plain.random_graph(40, 0.3, seed=0)
    threshold = 0.15 if binary else 0.5
    theirs = deeprobust.load("defense").GCNJaccard(30, 16, 3, binary_feature=binary, device="cpu")
    theirs.threshold = threshold
    with deeprobust.sandbox(0):
        expected = theirs.drop_dissimilar_edges(*deeprobust.matrices(graph)).toarray()
    kept = GCNJaccard(threshold=threshold).kept(graph, WeightedEdges.of(graph.adjacency))
    assert 0 < expected.sum() < graph.adjacency.sum()
    np.testing.assert_array_equal(kept.matrix().toarray(), expected)


def copy_mlp(ours, first, second):
    for theirs, layer in ((first, ours.mlp.first), (second, ours.mlp.second)):
        theirs.weight.data, theirs.bias.data = layer.weight.data.T, layer.bias.data


@needs_greatx
def test_appnp(small, dense):
    """GreatX's model is an MLP before PyG's layer."""
    (x, a, _), model = dense, APPNP(unit_features=False)
    ours, theirs = model.build(30, 3).eval(), greatx.load("nn.models").APPNP(30, 3, [64]).eval()
    copy_mlp(ours, *(part for part in theirs.lin if isinstance(part, torch.nn.Linear)))
    torch.testing.assert_close(ours(model.inputs(small.graph)), theirs(x, a.nonzero().T))


def test_gpr_gnn(small, dense):
    (x, a, _), model = dense, GPRGNN(unit_features=False)
    with greatx.without_extensions():
        theirs = deeprobust.load("defense_pyg.gpr").GPRGNN(30, 64, 3).float().eval()
    ours = model.build(30, 3).eval()
    torch.testing.assert_close(ours.gamma, theirs.prop1.temp)
    theirs.prop1.temp.data = ours.gamma.data.normal_()
    copy_mlp(ours, theirs.lin1, theirs.lin2)
    logits = ours(model.inputs(small.graph)).log_softmax(1)
    torch.testing.assert_close(logits, theirs(x, a.nonzero().T))


def test_the_diffusion_is_pygs(small, dense):
    from torch_geometric.transforms import GDC

    a_hat = plain.normalized(dense[1])
    entries = a_hat.nonzero().T
    whole = GDC().diffusion_matrix_exact(entries, a_hat[*entries], 60, "ppr", alpha=0.15)
    ours = largest_pageranks(small.graph.structure(), 0.15, 8).data.reshape(60, 8)
    np.testing.assert_allclose(ours, whole.topk(8).values, atol=1e-5)


@pytest.mark.parametrize("cutoff", [0.004, 0.05])
def test_nettack_picks_the_same_flips(cutoff, small, dense):
    graph, network = small.graph, GCN(init="glorot").build(30, 3)
    h = graph.x @ (network.first.weight @ network.second.weight).detach().numpy()
    with greatx.without_extensions():
        their_nettack = deeprobust.load("targeted_attack").Nettack
    for u in np.flatnonzero(graph.degree >= 4)[:8].tolist():
        theirs = their_nettack(their_gcn(network), 60)
        theirs.attack(
            *deeprobust.matrices(graph), small.classes, u, 3, ll_cutoff=cutoff, verbose=False
        )
        ours = Nettack(cutoff=cutoff).flips_at(Target(u, small.classes[u], 3), h, graph, graph)
        np.testing.assert_array_equal(ours, theirs.structure_perturbations)
