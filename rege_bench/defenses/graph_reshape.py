"""GraphReshape: Wang et al., "Graph Structure Reshaping Against Adversarial Attacks on Graph Neural
Networks", IEEE TKDE 2024, as its code of 2020 runs it.

Stage 1 finds suspect training nodes, whose features disagree with their neighbourhood. The paper
calls them "tractive". Stage 2 cuts them loose and rewires them, one edge a round.
Stage 3 trains a GCN on the result. The predictor gives the suspects those same edges in any graph.

Departures. A node is never wired to itself. Stage 1 stops as soon as its loss reaches its floor,
since no later epoch could be selected.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from rege_bench.compute import array, progress, require_memory, tensor
from rege_bench.defenses.base import Defense
from rege_bench.graph import Graph, Labels
from rege_bench.models.dense import matmul
from rege_bench.models.gcn import GCN, GCNNetwork, Layer, receptive_field
from rege_bench.models.normalization import normalized
from rege_bench.models.operators import Identity, Operator, operator
from rege_bench.models.pair_gradient import FrozenGCN, PairGradient, Propagation
from rege_bench.models.predictor import Preprocessed
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Savable, Share
from rege_bench.training.loop import Training
from rege_bench.training.selection import BestWeights
from rege_bench.training.supervised import (
    Trained,
    label_loss,
    train_model,
    train_without_validation,
)

HIGH, LOW = 0.7, 0.2  # The caps on the mean cosine of true pairs, and of shuffled pairs.
DECAY = 5e-6


class Locator(nn.Module):
    """One encoder, for a node's own features (u) and for its neighbours' (v)."""

    def __init__(self, graph: Graph, hidden: int) -> None:
        super().__init__()
        self.x = operator(graph.x)
        self.a = Sparse(normalized(graph.adjacency, loops=0))
        self.layer = Layer(graph.x.shape[1], hidden, "fan_in")
        self.activation = nn.PReLU()

    def forward(self) -> tuple[Tensor, Tensor]:
        """u and v, scaled to length 1 since only their cosines are read."""
        projected = self.x @ self.layer.weight
        return self._encode(Identity(), projected), self._encode(self.a, projected)

    def _encode(self, a: Operator, projected: Tensor) -> Tensor:
        return normalize(self.activation(self.layer.spread(a, projected)).softmax(1), dim=1)

    def loss(self) -> Tensor:
        u, v = self.forward()
        true, shuffled = (
            rows.ravel() @ v.ravel() / len(u)
            for rows in (u, u.index_select(0, torch.randperm(len(u))))
        )
        return 1 - true.clamp(max=HIGH) + shuffled.clamp(min=LOW)


@dataclass(frozen=True, eq=False)
class Rewiring(Savable):
    """The outcome of stage 2: the `suspects` have exactly these `edges`."""

    suspects: np.ndarray
    edges: np.ndarray

    def preprocess(self, graph: Graph) -> Graph:
        return graph.flip(edges_at(graph, self.suspects)).flip(self.edges)


def edges_at(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    return np.asarray(graph.edges[np.isin(graph.edges, nodes).any(axis=1)])


class GraphReshape(Defense):
    uses_weights: ClassVar[bool] = False

    model: GCN = GCN(hidden=50, dropout=0.0, init="fan_in")
    training: Training = Training(epochs=100, weight_decay=DECAY, select="last")
    theta: Share = 0.7
    patience: PositiveInt = 400
    max_locator_epochs: PositiveInt = 100_000

    def preprocess(self, graph: Graph) -> Graph:
        return graph.unweighted()

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        suspects = self.locate(graph, labels.train)
        reshaped = self.rewire(graph, labels, suspects) if len(suspects) else graph
        trained = train_model(self.model, self.training, reshaped, labels)
        rewiring = Rewiring(suspects, edges_at(reshaped, suspects))
        return replace(
            trained,
            predictor=Preprocessed(rewiring, trained.predictor),
            details={**trained.details, "tractive_nodes": len(suspects)},
        )

    def locate(self, graph: Graph, train: np.ndarray) -> np.ndarray:
        locator = Locator(graph, self.model.hidden)
        optimizer = Training(lr=5e-4, weight_decay=DECAY).optimizer(locator)
        best = BestWeights(locator)
        for _ in range(self.max_locator_epochs):
            loss = locator.loss()
            best.offer(-loss.item())
            if loss.item() <= 1 - HIGH + LOW + 1e-7 or best.offers_since_best >= self.patience:
                break
            optimizer.step(loss)
        best.restore()
        u, v = locator()
        return np.asarray(
            train[array((u * v).sum(1))[train] < HIGH * self.theta + LOW * (1 - self.theta)]
        )

    def rewire(self, graph: Graph, labels: Labels, suspects: np.ndarray) -> Graph:
        graph = graph.flip(edges_at(graph, suspects))
        trusted = ~np.isin(labels.train, suspects)
        if not trusted.any():
            return graph
        require_memory(16 * len(suspects) * graph.num_nodes, "GraphReshape", "Try defense=rege_d.")
        first_training = Training(epochs=50, weight_decay=DECAY)
        helper = train_without_validation(self.model, first_training, graph, labels).network
        assert isinstance(helper, GCNNetwork)
        tuning = Training(epochs=3, lr=1e-3, weight_decay=DECAY)
        x, t = operator(graph.x), tensor(suspects)
        judged, answers = tensor(labels.train[trusted]), tensor(labels.train_labels[trusted])
        structure = graph.structure()
        for _ in progress(range(graph.num_edges * len(suspects) // graph.num_nodes), "rewiring"):
            propagation = Propagation(structure.adjacency)
            a = propagation.operator
            inputs = receptive_field(propagation.matrix, graph.x, labels.train)
            tuning.run(helper, label_loss(helper, inputs, labels.train_labels))
            left, right = FrozenGCN(helper, x).factors(
                a, lambda z: cross_entropy(z[judged], answers)
            )
            # The one-sided derivative e_ij = G_ji / √(d_i d_j) − c_i, with i ∈ T as the sender.
            g = PairGradient(a, propagation.degree, left, right)
            e = matmul(g.right[t], g.left.T) - g.c[t]
            gain = torch.where(tensor(structure.adjacency[suspects].toarray()) > 0, e, -e)
            gain[torch.arange(len(t)), t] = -torch.inf
            row = int(gain.amax(1).argmax())
            structure = structure.flip(np.array([[suspects[row], int(gain[row].argmax())]]))
        return graph.with_adjacency(structure.adjacency)
