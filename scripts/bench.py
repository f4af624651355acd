"""Time our methods beside their peers in one run, with the same threads.

Usage: python scripts/bench.py [--threads N] [--output FILE] [CASE ...]
It needs the real graphs. A peer that is slow is timed on a few steps, and both are given per step.
"""

import argparse
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peer_loops
import torch
from threadpoolctl import threadpool_limits

from rege_bench.attacks.base import budget_of
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.meta import Meta
from rege_bench.attacks.minmax import MinMax
from rege_bench.data.attacked import ProGnnMeta
from rege_bench.data.edge_split import split_edges
from rege_bench.data.published import Citation
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.gcn_svd import GCNSVD
from rege_bench.defenses.prognn import ProGNN
from rege_bench.defenses.rege import REGE
from rege_bench.defenses.rgcn import RGCN
from rege_bench.defenses.ricci_gnn import ricci_flow
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.autoencoder import GAE
from rege_bench.models.edges import TrainingGraph
from rege_bench.peers import deeprobust
from rege_bench.peers.deeprobust_attacks import DeepRobustAttack
from rege_bench.peers.deeprobust_defenses import DeepRobustDefense
from rege_bench.training.adversarial import AdversarialTraining
from rege_bench.training.loop import Training
from rege_bench.training.unsupervised import fit_autoencoder
from rege_bench.uncertainty.spectrum import Scale
from rege_bench.uncertainty.views import Views

Rows = Iterator[tuple[str, str, float, float]]  # The work, the peer, our seconds and the peer's.


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Bench:
    def __init__(self) -> None:
        data = Citation(graph="cora", lcc=True).load()
        self.clean, self.labels = data.graph, data.labels()
        self.graph = data.graph.flip(ProGnnMeta().flips(data))
        deeprobust.load("defense")

    def a_seed(self, defense: Callable, seeds: int) -> float:
        return (
            timed(lambda: [defense(self.graph, self.labels, seed) for seed in range(seeds)]) / seeds
        )

    def attack(self, attack: Callable) -> float:
        return timed(lambda: attack(self.clean, self.labels.for_attacker()))

    def meta(self) -> Rows:
        # Its set-up is taken out by timing a run with no flips as well.
        metattack = partial(
            DeepRobustAttack(method="Metattack").flips, self.clean, self.labels.for_attacker()
        )
        theirs = timed(lambda: metattack(1)) - timed(lambda: metattack(0))
        for attack in (Meta(rate=0.02), GraD(rate=0.02)):
            ours = self.attack(attack) / budget_of(0.02, self.clean)
            yield f"{type(attack).__name__}, a flip", "DeepRobust's Metattack", ours, theirs

    def minmax(self) -> Rows:
        # Its 200 steps are fixed, so its progress bar is swapped for one that times three of them.
        stamps = []

        def three_steps(steps: range) -> Iterator[int]:
            for step in steps[:3]:
                stamps.append(time.perf_counter())
                yield step
            stamps.append(time.perf_counter())

        with patch.object(deeprobust.load("global_attack.topology_attack"), "tqdm", three_steps):
            self.attack(DeepRobustAttack(method="MinMax"))
        ours = self.attack(MinMax(steps=200, retrain_steps=1)) / 200
        yield "MinMax with retraining, a step", "DeepRobust", ours, np.diff(stamps).mean()

    def gcn(self) -> Rows:
        ours = self.a_seed(Undefended(), 10)
        yield (
            "GCN, a seed of ten",
            "DeepRobust",
            ours,
            self.a_seed(DeepRobustDefense(method="GCN"), 3),
        )
        yield "GCN, a seed of ten", "a PyG loop", ours, self.a_seed(peer_loops.pyg_gcn, 3)

    def rege(self) -> Rows:
        views: list[int] = []
        ours = self.a_seed(
            lambda *given: views.append(REGE()(*given).details["views"]), 10
        ) / np.mean(views)
        view = list(Views(max_rank=100).of(self.graph, Scale()))[-1]
        theirs = timed(lambda: peer_loops.dense_view(view, self.graph, self.labels))
        yield "REGE (D), a view and seed of ten", "DeepRobust's dense GCN", ours, theirs

    def rgcn(self) -> Rows:
        few, many = (
            self.a_seed(DeepRobustDefense(method="RGCN", hidden=32, epochs=k), 1) for k in (2, 32)
        )
        yield "RGCN, an epoch", "DeepRobust", self.a_seed(RGCN(), 3) / 200, (many - few) / 30

    def gcn_svd(self) -> Rows:
        theirs = self.a_seed(DeepRobustDefense(method="GCNSVD", options={"k": 15}), 1)
        yield "GCN-SVD at rank 15, a seed", "DeepRobust", self.a_seed(GCNSVD(), 3), theirs

    def prognn(self) -> Rows:
        options = {
            "lr": 5e-4,
            "weight_decay": 5e-4,
            "lr_adj": 0.01,
            "inner_steps": 2,
            "alpha": 5e-4,
            "beta": 1.5,
            "gamma": 1,
            "lambda_": 1e-3,
        }
        theirs = self.a_seed(DeepRobustDefense(method="ProGNN", epochs=2, options=options), 1) / 2
        ours = self.a_seed(ProGNN(stride=1, training=Training(epochs=4, lr=5e-4)), 1) / 4
        yield "ProGNN's exact schedule, an epoch", "DeepRobust", ours, theirs

    def ricci(self) -> Rows:
        ricci_flow(self.graph, 1)  # Compiles the kernels.
        few, many = (timed(partial(peer_loops.ricci_flow, self.graph, k)) for k in (1, 3))
        yield (
            "Ricci flow, an update",
            "GraphRicciCurvature",
            timed(lambda: ricci_flow(self.graph, 20)) / 20,
            (many - few) / 2,
        )

    def autoencoders(self) -> Rows:
        for name, epochs in (("cora", 200), ("pubmed", 40)):
            graph = Citation(graph=name, source="planetoid").load(split=False).graph
            graph = split_edges(Graph(graph.adjacency, unit_rows(graph.x, 1)), 0).train
            for norm in (None, "l2", "linf"):
                training = Training(epochs=epochs, weight_decay=0, select="last")
                if norm:
                    training = AdversarialTraining(
                        epochs=epochs, norm=norm, feature_epsilon=0.3 if norm == "l2" else 1e-3
                    )
                ours = timed(partial(fit_autoencoder, GAE().build(TrainingGraph(graph)), training))
                theirs = timed(partial(peer_loops.pyg_gae, graph, norm, epochs // 8))
                yield (
                    f"GAE on {name}, {norm or 'plain'}, an epoch",
                    "stock PyG",
                    ours / epochs,
                    theirs / (epochs // 8),
                )


CASES = ["meta", "minmax", "gcn", "rege", "rgcn", "gcn_svd", "prognn", "ricci", "autoencoders"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--output", type=Path)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    lines = ["| Work | Peer | Ours, s | Peer, s | Ratio |", "|---|---|---|---|---|"]
    print(*lines, sep="\n")
    with tempfile.TemporaryDirectory() as cold, threadpool_limits(args.threads):
        bench = Bench()
        for name in ("cora", "pubmed"):
            Citation(graph=name, source="planetoid").load(split=False)
        os.environ["REGE_BENCH_CACHE"] = cold  # After the downloads: shared work is timed too.
        for case in args.cases:
            for work, other, ours, theirs in getattr(bench, case)():
                lines.append(
                    f"| {work} | {other} | {ours:.2g} | {theirs:.2g} | {theirs / ours:.1f} |"
                )
                print(lines[-1], flush=True)
    if args.output:
        about = f"Threads: {args.threads}. {platform.machine()}, torch {torch.__version__}."
        args.output.write_text("\n".join([*lines, "", about, ""]))
