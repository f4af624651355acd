"""GraphReshape: Wang et al., "Graph Structure Reshaping Against Adversarial Attacks on Graph Neural
Networks", IEEE TKDE 2024, as its code of 2020 runs it.

Stage 1 finds the "tractive" training nodes, whose features disagree with their neighbourhood.
Stage 2 cuts them loose and rewires them, one edge a round. Stage 3 trains a GCN on the result.

Departures. A node is never wired to itself. Stage 1 stops as soon as its loss reaches its floor,
since no later epoch could be selected.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rege_bench.attacks.gradient import FrozenGCN, PairGradient, Propagation
from rege_bench.compute import array, require_memory, tensor
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN, Field, GCNNetwork, Layer
from rege_bench.models.operators import Identity, Operator, Sparse, operator
from rege_bench.progress import progress
from rege_bench.settings import Share
from rege_bench.training.loop import Checkpoint, Training
from rege_bench.training.supervised import label_loss, train_blind

HIGH, LOW = 0.7, 0.2  # The caps on the mean cosine of true pairs, and of shuffled pairs.
DECAY = 5e-6


class _UnitSoftmax(torch.autograd.Function):
    """Each row's softmax at length 1, since only cosines are read. Its sum cancels in backward."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        u = z.softmax(1)
        ctx.save_for_backward(u.mul_(u.norm(dim=1, keepdim=True).reciprocal_()))
        return u

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (u,) = ctx.saved_tensors
        product: Tensor = gradient * u
        return product.addcmul_(u * u, product.sum(1, keepdim=True), value=-1)


class Locator(nn.Module):
    """One encoder, for a node's own features (u) and for its neighbours' (v)."""

    def __init__(self, graph: Graph, hidden: int) -> None:
        super().__init__()
        scale = sp.diags_array(np.maximum(graph.degree, 1) ** -0.5)
        self.x, self.a = operator(graph.x), Sparse(sp.csr_array(scale @ graph.adjacency @ scale))
        self.layer, self.activation = Layer(graph.x.shape[1], hidden, "fan_in"), nn.PReLU()

    def forward(self) -> tuple[Tensor, Tensor]:
        projected = self.x @ self.layer.weight
        operators: tuple[Operator, Operator] = Identity(), self.a
        u, v = (
            _UnitSoftmax.apply(self.activation(self.layer.spread(a, projected))) for a in operators
        )
        return u, v

    def loss(self) -> Tensor:
        u, v = self.forward()
        true, shuffled = (
            rows.ravel() @ v.ravel() / len(u)
            for rows in (u, u.index_select(0, torch.randperm(len(u))))
        )
        return 1 - true.clamp(max=HIGH) + shuffled.clamp(min=LOW)


class GraphReshape(Defense):
    model: GCN = GCN(hidden=50, dropout=0.0, init="fan_in")
    training: Training = Training(epochs=100, weight_decay=DECAY, select="last")
    theta: Share = 0.7
    patience: PositiveInt = 400
    max_locator_epochs: PositiveInt = 100_000

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        graph = graph.unweighted()
        tractive = self.locate(graph, labels.train)
        reshaped = self.rewire(graph, labels, tractive) if len(tractive) else graph
        fit = Undefended(model=self.model, training=self.training).fit(reshaped, labels, seed)
        return replace(fit, details={"tractive_nodes": len(tractive)}, victim=None)

    def locate(self, graph: Graph, train: np.ndarray) -> np.ndarray:
        locator = Locator(graph, self.model.hidden)
        optimizer = Training(lr=5e-4, weight_decay=DECAY).optimizer(locator)
        checkpoint, best, best_epoch = Checkpoint(locator), np.inf, 0
        for epoch in range(self.max_locator_epochs):
            loss = locator.loss()
            if loss.item() < best:
                best, best_epoch = loss.item(), epoch
                checkpoint.save()
            if best <= 1 - HIGH + LOW + 1e-7 or epoch - best_epoch >= self.patience:
                break
            optimizer.step(loss)
        checkpoint.restore()
        u, v = locator()
        return np.asarray(
            train[array((u * v).sum(1))[train] < HIGH * self.theta + LOW * (1 - self.theta)]
        )

    def rewire(self, graph: Graph, labels: Labels, tractive: np.ndarray) -> Graph:
        graph = graph.flip(graph.edges[np.isin(graph.edges, tractive).any(axis=1)])
        trusted = ~np.isin(labels.train, tractive)
        if not trusted.any():
            return graph
        require_memory(16 * len(tractive) * graph.num_nodes, "GraphReshape", "Try defense=rege_d.")
        helper = train_blind(self.model, Training(epochs=50, weight_decay=DECAY), graph, labels)
        assert isinstance(helper, GCNNetwork)
        tuning = Training(epochs=3, lr=1e-3, weight_decay=DECAY)
        x, t, own = operator(graph.x), tensor(tractive), torch.arange(len(tractive))
        train, answers, judged = (
            tensor(labels.train),
            tensor(labels.train_labels),
            tensor(np.flatnonzero(trusted)),
        )
        structure = graph.structure()
        for _ in progress(range(graph.num_edges * len(tractive) // graph.num_nodes), "rewiring"):
            propagation = Propagation(structure.adjacency)
            a, scale = propagation.operator, propagation.degree.rsqrt()[:, None]
            field = Field(x, a, Sparse(propagation.matrix[labels.train]))
            tuning.run(helper, label_loss(helper, field, labels.train_labels))
            left, right = FrozenGCN(helper, x).factors(
                a, lambda z: cross_entropy(z[train[judged]], answers[judged])
            )
            # The one-sided derivative e_ij = G_ji / √(d_i d_j) − c_i, with i ∈ T as the sender.
            c = PairGradient(propagation, left, right).c
            e = (right * scale)[t] @ (left * scale).T - c[t]
            gain = torch.where(tensor(structure.adjacency[tractive].toarray()) > 0, e, -e)
            gain[own, t] = -torch.inf
            row = int(gain.amax(1).argmax())
            structure = structure.flip(np.array([[tractive[row], int(gain[row].argmax())]]))
        return replace(graph, adjacency=structure.adjacency)
