"""GNNGuard: Zhang and Zitnik, "GNNGuard: Defending Graph Neural Networks against Adversarial
Attacks", NeurIPS 2020, as its code was released.

Before each layer, edges are weighted by the cosine of their ends, and pruned below a threshold.
The released code has neither the paper's learned pruning nor its memory between layers.

Without features every cosine is 0, so every edge is pruned and the method scores chance.
`guard_without_features=false` then trains a plain GCN instead.
"""

from dataclasses import dataclass, replace

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from rege_bench.compute import array, tensor
from rege_bench.defenses.base import Defense, Fit, Victim, fit_of
from rege_bench.defenses.cosines import FeatureCosines
from rege_bench.defenses.gcn import Undefended
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN, GCNNetwork
from rege_bench.models.operators import EdgeList, Operator, dropout, operator
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.training.supervised import label_loss, train_and_select


def guard(edges: EdgeList, cosines: Tensor, threshold: float, n: int) -> tuple[EdgeList, EdgeList]:
    """A layer's operator, and the surviving edges. An edge's value is its presence."""
    keep = (cosines >= threshold) & (cosines > 0)
    i, j, present, s = edges.rows[keep], edges.columns[keep], edges.values[keep], cosines[keep]
    survivors = EdgeList(i, j, present)
    # An edge counts whole in its own denominator, so that α ≤ 1 at fractional presence too.
    alpha = s / (EdgeList(i, j, present * s).row_sums(n)[i] + (1 - present) * s)
    omega, own = present * alpha.exp(), (1 / (survivors.row_sums(n) + 1)).exp()
    scale = (EdgeList(i, j, omega).row_sums(n) + own).rsqrt()
    nodes = torch.arange(n)
    values = torch.cat([omega * scale[i] * scale[j], own * scale**2])
    # ω is not symmetric, and a message carries the weight from its sender's row.
    return EdgeList(torch.cat([j, nodes]), torch.cat([i, nodes]), values), survivors


@dataclass(frozen=True)
class GuardedField:
    x: Operator
    first: EdgeList
    survivors: EdgeList
    rows: Tensor | slice


class GuardedNetwork(GCNNetwork):
    threshold: float

    def embed(self, inputs: GuardedField) -> Tensor:  # type: ignore[override]
        return self.first.forward(inputs.first, inputs.x).relu()

    def forward(self, inputs: GuardedField, noise: Tensor | None = None) -> Tensor:  # type: ignore[override]
        hidden, edges = self.embed(inputs), inputs.survivors
        unit = normalize(hidden.detach(), dim=1)
        cosines = (unit.index_select(0, edges.rows) * unit.index_select(0, edges.columns)).sum(1)
        second = guard(edges, cosines, self.threshold, len(hidden))[0]
        return self.second.forward(second, dropout(hidden, self.shape.dropout, self.training))[
            inputs.rows
        ]


class GNNGuard(Defense):
    training: Training = Training(weight_decay=0)
    hidden: PositiveInt = 16
    dropout: Share = 0.5
    threshold: Share = 0.1
    guard_without_features: bool = True

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        model = GCN(hidden=self.hidden, dropout=self.dropout, init="glorot")
        if graph.features is None and not self.guard_without_features:
            return Undefended(model=model, training=self.training).fit(graph, labels, seed)
        x, cosines_of = operator(graph.x), FeatureCosines(graph.x)

        def field(edges: EdgeList) -> GuardedField:
            cosines = tensor(cosines_of(array(edges.rows), array(edges.columns)))
            first, survivors = guard(edges, cosines, self.threshold, graph.num_nodes)
            return GuardedField(x, first, survivors, slice(None))

        network = GuardedNetwork(model, graph.x.shape[1], labels.num_classes)
        network.threshold = self.threshold
        whole = field(EdgeList.of(graph.unweighted().adjacency))
        train, validation = (
            replace(whole, rows=tensor(rows)) for rows in (labels.train, labels.validation)
        )
        loss = label_loss(network, train, labels.train_labels)
        curves = train_and_select(network, loss, validation, labels, self.training)
        victim = Victim(
            lambda other: network(field(EdgeList.of(other.unweighted().adjacency))),
            lambda edges: network(field(edges)),
        )
        return replace(fit_of(network, whole, curves), victim=victim)
