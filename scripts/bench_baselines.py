"""Time the newer baselines and Nettack beside their peers, with the same widths and epochs."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import GDC

from rege_bench.attacks.nettack import Nettack
from rege_bench.attacks.targeted import Target
from rege_bench.compute import array, tensor
from rege_bench.defenses.appnp import APPNP
from rege_bench.defenses.diffusion import largest_pageranks
from rege_bench.defenses.gcn_jaccard import GCNJaccard
from rege_bench.defenses.gpr_gnn import GPRGNN
from rege_bench.graph import Graph, Labels
from rege_bench.peers import deeprobust, greatx
from rege_bench.peers.deeprobust_defenses import DeepRobustDefense
from rege_bench.training.loop import Training

Rows = Iterator[tuple[str, str, float, float]]  # The work, the peer, our seconds and the peer's.
EPOCHS = 200


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return time.process_time() - start


def as_pyg(graph: Graph, labels: Labels) -> Data:
    return Data(
        x=tensor(graph.x.toarray()),
        edge_index=tensor(np.stack(graph.adjacency.nonzero())),
        y=tensor(deeprobust.label_vector(graph, labels)),
        train_mask=tensor(labels.train),
        val_mask=tensor(labels.validation),
    )


def train_with_greatx(model: torch.nn.Module, data: Data, epochs: int = EPOCHS) -> None:
    greatx.load("training").Trainer(model).fit(
        {"data": data, "mask": data.train_mask},
        {"data": data, "mask": data.val_mask},
        epochs=epochs,
        verbose=0,
    )


def defenses(graph: Graph, labels: Labels) -> Rows:
    """GreatX's Soft Median needs a compiled extension, and is a hard median, so it has no row."""
    data, sizes = as_pyg(graph, labels), (graph.x.shape[1], labels.num_classes)
    models = greatx.load("nn.models")
    # Today's PyG wants every transform to have a `forward`, which this one never calls.
    purification = type("Jaccard", (greatx.load("defense").JaccardPurification,), {"forward": None})
    with greatx.without_extensions():
        their_gpr = deeprobust.load("defense_pyg.gpr").GPRGNN(sizes[0], 64, sizes[1])
    their_jaccard = DeepRobustDefense(method="GCNJaccard", options={"threshold": 0.01})
    # The first fits import and compile, on both sides.
    their_jaccard.model_copy(update={"epochs": 1})(graph, labels)
    APPNP(training=Training(epochs=1))(graph, labels)

    work, ours = "GCN-Jaccard, a seed", cpu_seconds(lambda: GCNJaccard()(graph, labels))
    yield work, "DeepRobust", ours, cpu_seconds(lambda: their_jaccard(graph, labels))
    theirs = cpu_seconds(
        lambda: train_with_greatx(models.GCN(*sizes), purification()(data, inplace=False))
    )
    yield work, "GreatX", ours, theirs

    ours = cpu_seconds(lambda: APPNP(training=Training(epochs=EPOCHS))(graph, labels))
    their_appnp = models.APPNP(*sizes, [64], dropout=0.5, cached=True)
    theirs = cpu_seconds(lambda: train_with_greatx(their_appnp, data))
    yield "APPNP, an epoch", "GreatX", ours / EPOCHS, theirs / EPOCHS

    ours = cpu_seconds(lambda: GPRGNN(training=Training(epochs=EPOCHS))(graph, labels))
    theirs = cpu_seconds(lambda: their_gpr.fit(data, train_iters=EPOCHS, patience=EPOCHS))
    yield "GPR-GNN, an epoch", "DeepRobust", ours / EPOCHS, theirs / EPOCHS

    their_diffusion = GDC(
        normalization_out="col",
        diffusion_kwargs={"method": "ppr", "alpha": 0.15},
        sparsification_kwargs={"method": "topk", "k": 64, "dim": 0},
    )
    ours = cpu_seconds(lambda: largest_pageranks(graph.structure(), 0.15, 64))
    yield "Soft Median's diffusion", "PyG", ours, cpu_seconds(lambda: their_diffusion(data))


def nettack(graph: Graph, labels: Labels) -> Rows:
    """Five flips for one target, given the surrogate. Each side's first target is a warm-up."""
    data, (x, a) = as_pyg(graph, labels), deeprobust.matrices(graph)
    sizes, y = (x.shape[1], 16, labels.num_classes), array(data.y)
    gcn = deeprobust.load("defense").GCN(*sizes, with_relu=False, with_bias=False, device="cpu")
    with deeprobust.sandbox(0):
        gcn.fit(x, a, y, labels.train)
    h, structure = x @ array(gcn.gc1.weight @ gcn.gc2.weight), graph.structure()
    with greatx.without_extensions():
        their_nettack = deeprobust.load("targeted_attack").Nettack
    attacker = greatx.load("attack.targeted").Nettack(data)
    attacker.setup_surrogate(torch.nn.ParameterList([w.data.T for w in gcn.parameters()]))

    def ours(u: int) -> None:
        Nettack().flips_at(Target(u, y[u], 5), h, structure, structure)

    def with_deeprobust(u: int) -> None:
        their_nettack(gcn, graph.num_nodes).attack(x, a, y, u, 5, verbose=False)

    def with_greatx(u: int) -> None:
        attacker.reset().attack(u, target_label=int(y[u]), num_budgets=5, disable=True)

    def a_target(attack: Callable[[int], None]) -> float:
        nodes = labels.validation[graph.degree[labels.validation] > 10][:4].tolist()
        return float(np.mean([cpu_seconds(partial(attack, u)) for u in nodes][1:]))

    our_seconds = a_target(ours)
    yield "Nettack, a target", "DeepRobust", our_seconds, a_target(with_deeprobust)
    yield "Nettack, a target", "GreatX", our_seconds, a_target(with_greatx)
