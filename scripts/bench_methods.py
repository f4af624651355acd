"""The papers' methods beside their peers, with the same widths and epochs on both sides.

A slow peer is timed on a few steps, and its set-up is taken out by timing two lengths of run.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import peer_loops
import torch
from bench_baselines import EPOCHS, Rows, as_pyg, train_with_greatx

from rege_bench.attacks.base import budget_of
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.meta import Meta
from rege_bench.attacks.minmax import MinMax
from rege_bench.data.attacked import ProGnnMeta
from rege_bench.data.edge_split import split_edges
from rege_bench.data.published import Citation
from rege_bench.defenses.adv_train import AdvTrain
from rege_bench.defenses.base import Defense
from rege_bench.defenses.gadc import GADC
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.gcn_svd import GCNSVD
from rege_bench.defenses.gnnguard import GNNGuard
from rege_bench.defenses.graph_reshape import GraphReshape
from rege_bench.defenses.prognn import ProGNN
from rege_bench.defenses.rege import REGE
from rege_bench.defenses.rgcn import RGCN
from rege_bench.defenses.ricci_gnn import ricci_flow
from rege_bench.graph import Graph, all_but, unit_rows
from rege_bench.models.autoencoder import GAE
from rege_bench.models.edges import TrainingGraph
from rege_bench.peers import deeprobust, greatx
from rege_bench.peers.deeprobust_defenses import DeepRobustDefense
from rege_bench.training.adversarial import AdversarialTraining
from rege_bench.training.loop import Training
from rege_bench.training.unsupervised import fit_autoencoder
from rege_bench.uncertainty.spectrum import Scale
from rege_bench.uncertainty.views import Views

PROGNN = {
    "lr": 5e-4, "weight_decay": 5e-4, "lr_adj": 0.01, "inner_steps": 2, "alpha": 5e-4, "beta": 1.5,
    "gamma": 1, "lambda_": 1e-3,
}  # fmt: skip


def timed(work: Callable[[], object]) -> float:
    """CPU-seconds on one thread, which other work disturbs less, and else the time on the wall."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    work()
    return clock() - start


def a_step(run: Callable[[int], object], few: int, many: int) -> float:
    return (timed(partial(run, many)) - timed(partial(run, few))) / (many - few)


class Bench:
    def __init__(self) -> None:
        data = Citation(graph="cora", lcc=True).load()
        self.clean, self.labels = data.graph, data.labels()
        self.graph = data.graph.flip(ProGnnMeta().flips(data))
        self.known = self.labels.for_attacker()
        self.sizes = self.graph.x.shape[1], self.labels.num_classes
        self.models = greatx.load("nn.models")
        # The first calls import and compile, on both sides.
        deeprobust.load("defense")
        self.their_surrogate(16)
        MinMax(steps=1)(self.clean, self.known)

    def a_seed(self, defense: Defense, seeds: int) -> float:
        return timed(lambda: list(defense.fits(self.graph, self.labels, range(seeds)))) / seeds

    def their_surrogate(self, hidden: int) -> torch.nn.Module:
        model = self.models.GCN(*self.sizes, [hidden], bias=False)
        train_with_greatx(model, as_pyg(self.clean, self.labels), 20)
        return model

    def their_attack(self, name: str, hidden: int, nodes: np.ndarray):
        attack = getattr(greatx.load("attack.untargeted"), name)(as_pyg(self.clean, self.labels))
        attack.setup_surrogate(self.their_surrogate(hidden), self.labels.train, nodes)
        return attack

    def their_epoch(self, model: torch.nn.Module, epochs: int) -> float:
        return (
            timed(partial(train_with_greatx, model, as_pyg(self.graph, self.labels), epochs))
            / epochs
        )

    def meta(self) -> Rows:
        peer = self.their_attack("Metattack", 16, all_but(self.labels.train, self.clean.num_nodes))
        theirs = timed(lambda: peer.reset().attack(3, disable=True)) / 3
        for attack in (Meta(), GraD()):
            ours = timed(partial(attack, self.clean, self.known)) / budget_of(0.1, self.clean)
            yield f"{type(attack).__name__}, a flip", "GreatX's Metattack", ours, theirs

    def pgd(self) -> Rows:
        seen = np.r_[self.labels.train, self.labels.validation]
        for name, retrain_steps, work in (
            ("PGDAttack", 0, "PGD"),
            ("MinmaxAttack", 1, "MinMax with retraining"),
        ):
            peer = self.their_attack(name, 32, all_but(seen, self.clean.num_nodes))
            peer.bernoulli_sample = lambda s, *_, **__: 0 * s  # Only the steps are timed.
            budget = budget_of(0.1, self.clean)

            def their_steps(steps: int, peer=peer, budget: int = budget) -> None:
                peer.reset().attack(budget, epochs=steps, disable=True)

            def our_steps(steps: int, retrain_steps: int = retrain_steps) -> None:
                MinMax(steps=steps, retrain_steps=retrain_steps)(self.clean, self.known)

            yield f"{work}, a step", "GreatX", a_step(our_steps, 1, 100), a_step(their_steps, 1, 30)

    def gcn(self) -> Rows:
        work, ours = "GCN, a seed of ten", self.a_seed(Undefended(), 10)
        yield work, "GreatX", ours, EPOCHS * self.their_epoch(self.models.GCN(*self.sizes), EPOCHS)
        yield work, "DeepRobust", ours, self.a_seed(DeepRobustDefense(method="GCN"), 3)
        yield (
            work,
            "a PyG loop",
            ours,
            timed(lambda: peer_loops.pyg_gcn(self.graph, self.labels, 0)),
        )

    def rgcn(self) -> Rows:
        theirs = EPOCHS * self.their_epoch(
            self.models.RobustGCN(*self.sizes, [32], dropout=0.6), 50
        )
        yield "RGCN, a seed of ten", "GreatX", self.a_seed(RGCN(), 10), theirs

    def gnnguard(self) -> Rows:
        theirs = EPOCHS * self.their_epoch(self.models.GNNGUARD(*self.sizes), 20)
        yield "GNNGuard, a seed of ten", "GreatX", self.a_seed(GNNGuard(), 10), theirs

    def rege(self) -> Rows:
        fits: list = []
        seconds = timed(lambda: fits.extend(REGE().fits(self.graph, self.labels, range(10))))
        ours = seconds / sum(fit.details["views"] for _, fit in fits)
        view = list(Views(max_rank=100).of(self.graph, Scale()))[-1]
        theirs = timed(lambda: peer_loops.dense_view(view, self.graph, self.labels))
        yield "REGE (D), a view and seed of ten", "DeepRobust's dense GCN", ours, theirs

    def gcn_svd(self) -> Rows:
        theirs = self.a_seed(DeepRobustDefense(method="GCNSVD", options={"k": 15}), 1)
        yield "GCN-SVD at rank 15, a seed of ten", "DeepRobust", self.a_seed(GCNSVD(), 10), theirs

    def prognn(self) -> Rows:
        theirs = self.a_seed(DeepRobustDefense(method="ProGNN", epochs=2, options=PROGNN), 1) / 2
        ours = self.a_seed(ProGNN(stride=1, training=Training(epochs=4, lr=5e-4)), 1) / 4
        yield "ProGNN's exact schedule, an epoch", "DeepRobust", ours, theirs

    def ricci(self) -> Rows:
        ricci_flow(self.graph, 1)  # Compiles the kernels.
        ours = timed(lambda: ricci_flow(self.graph, 20)) / 20
        stamps = []
        for updates in (1, 3):  # The peer works in other processes, so only the wall can time it.
            start = time.perf_counter()
            peer_loops.ricci_flow(self.graph, updates)
            stamps.append(time.perf_counter() - start)
        yield "Ricci flow, an update", "GraphRicciCurvature", ours, (stamps[1] - stamps[0]) / 2

    def gadc(self) -> Rows:
        theirs = timed(lambda: peer_loops.dense_gadc(self.graph, self.labels))
        yield "GADC, a seed of ten", "a dense version", self.a_seed(GADC(), 10), theirs

    def graph_reshape(self) -> Rows:
        suspects = self.labels.train[:60]
        rounds = (
            (~np.isin(self.graph.edges, suspects).any(axis=1)).sum() * 60 // self.graph.num_nodes
        )
        ours = timed(lambda: GraphReshape().rewire(self.graph, self.labels, suspects)) / rounds
        theirs = a_step(partial(peer_loops.dense_rewiring, self.graph, self.labels, suspects), 1, 6)
        yield "GraphReshape, a round of rewiring", "a dense version", ours, theirs

    def adv_train(self) -> Rows:
        def rounds(count: int) -> None:
            exact = {"attack_every": 1, "attack_steps": 20, "draws": 20, "warm_start": False}
            AdvTrain(training=Training(epochs=count, select="last"), **exact)(
                self.graph, self.labels
            )

        theirs = timed(lambda: peer_loops.dense_adversarial_round(self.graph, self.labels))
        yield (
            "Adv-Train's exact schedule, a round",
            "a dense version",
            a_step(rounds, 30, 50),
            theirs,
        )

    def autoencoders(self) -> Rows:
        for name, epochs in (("cora", 200), ("pubmed", 40)):
            graph = Citation(graph=name, source="planetoid").load(split=False).graph
            graph = split_edges(Graph(graph.adjacency, unit_rows(graph.x, 1)), 0).train
            fit_autoencoder(GAE().build(TrainingGraph(graph)), AdversarialTraining(epochs=1))
            for norm in (None, "l2", "linf"):
                training = Training(epochs=epochs, weight_decay=0, select="last")
                if norm:
                    epsilon = 0.3 if norm == "l2" else 1e-3
                    training = AdversarialTraining(
                        epochs=epochs, norm=norm, feature_epsilon=epsilon
                    )
                ours = timed(partial(fit_autoencoder, GAE().build(TrainingGraph(graph)), training))
                theirs = timed(partial(peer_loops.pyg_gae, graph, norm, epochs // 8))
                work = f"GAE on {name}, {norm or 'plain'}, an epoch"
                yield work, "stock PyG", ours / epochs, theirs / (epochs // 8)
