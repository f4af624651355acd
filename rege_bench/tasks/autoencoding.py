"""What the three autoencoder tasks share: each seed draws its own edge split, and fits on it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import Tensor

from rege_bench.compute import array, seeded, tensor
from rege_bench.data.edge_split import EdgeSplit, HeldOutPairs, split_edges
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.autoencoder import Autoencoder, AutoencoderNetwork
from rege_bench.models.edges import TrainingGraph
from rege_bench.tasks.base import Conditions, Task
from rege_bench.training.loop import Training
from rege_bench.training.selection import Curves
from rege_bench.training.unsupervised import fit_autoencoder


@torch.no_grad()
def link_scores(network: AutoencoderNetwork, z: Tensor, pairs: HeldOutPairs) -> dict[str, float]:
    """AUC and AP. Logits rank as probabilities do, without the ties of a saturated sigmoid."""
    left, right = network.decoder(z)
    i, j = tensor(np.concatenate([pairs.edges, pairs.non_edges])).T
    logits, truth = array((left[i] * right[j]).sum(1)), np.arange(len(i)) < len(pairs.edges)
    return {
        "auc": float(roc_auc_score(truth, logits)),
        "ap": float(average_precision_score(truth, logits)),
    }


@dataclass(frozen=True)
class Encoded:
    network: AutoencoderNetwork
    z: Tensor
    split: EdgeSplit
    curves: Curves


class AutoencoderTask(Task):
    """`normalize_features` scales each row to sum to 1, as the paper's code does."""

    model: Autoencoder
    training: Training
    normalize_features: bool = True

    def prepared(self, graph: Graph, conditions: Conditions) -> Graph:
        conditions.fingerprints["split"] = "edges, 85/5/10, by seed"
        if (graph.adjacency.data != 1).any():
            conditions.notes.append("The autoencoders ignore edge weights.")
        return replace(graph, features=unit_rows(graph.x, 1)) if self.normalize_features else graph

    def build(self, graph: TrainingGraph) -> AutoencoderNetwork:
        return self.model.build(graph)

    def encode(self, graph: Graph, seed: int) -> Encoded:
        split = split_edges(graph, seed)
        with seeded(seed):
            network = self.build(TrainingGraph(split.train))
            z, curves = fit_autoencoder(
                network, self.training, lambda z: link_scores(network, z, split.validation)["auc"]
            )
        return Encoded(network, z, split, curves)
