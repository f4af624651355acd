"""STABLE: Li et al., "Reliable Representations Make A Stronger Defender: Unsupervised Structure
Refinement for Robust GNN", KDD 2022, as its code runs it.

1. Drop the edges whose ends' Jaccard similarity is under `jaccard`.
2. Learn embeddings on what is left, as Deep Graph Infomax does. The summaries come from two views,
   each with a random fifth of the dropped edges restored.
3. Of the given edges, keep those whose embeddings' cosine exceeds `cosine`. Point each node at the
   k most similar nodes of degree above 1, which usually include itself.
4. Add loops, weigh each entry by (d_i d_j)^α, and train a GCN on the embeddings.

As in the authors' runs, all seeds share the embeddings. The authors set α, k and the thresholds by
the rate of the attack. Here those settings are the `refinements`, and validation picks one.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import normalize, prelu, softplus

from rege_bench.compute import array, progress, require_memory, shared, tensor
from rege_bench.defenses.base import Defense
from rege_bench.defenses.gcn_jaccard import edge_jaccards
from rege_bench.defenses.nearest import best_matches, require_searchable
from rege_bench.defenses.tuned import score_on_validation
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels, symmetric, upper_pairs
from rege_bench.models.decoupled import compressed
from rege_bench.models.gcn import GCN, GCNInputs, feature_operator, initial_weight
from rege_bench.models.network import Model, Network
from rege_bench.models.normalization import normalized, normalized_values
from rege_bench.models.operators import Identity, WeightedEdges, reach
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Savable, Settings, Share
from rege_bench.training.loop import Training
from rege_bench.training.selection import BestWeights
from rege_bench.training.supervised import Trained, train_model

RESTORED = 0.2
ENCODER_PATIENCE = 20


class Refinement(Settings):
    alpha: float
    k: NonNegativeInt
    jaccard: Share
    cosine: Share
    loops: PositiveFloat = 2.0  # β, the weight of a loop in the encoder


def pruned(graph: Graph, edges: WeightedEdges, jaccard: float) -> WeightedEdges:
    """Step 1, which a graph without features skips."""
    if graph.features is None or jaccard == 0:
        return edges
    return edges.only(edge_jaccards(graph, edges) >= jaccard)


class Infomax(nn.Module):
    """One PReLU layer, and the bilinear form that tells true embeddings from shuffled ones.

    PReLU(z) lies between ReLU(z) and z, by its slope. The loss reads only sums of embeddings, so
    the part in z needs no n × width product, and PyTorch's slow PReLU kernel is avoided.
    """

    def __init__(self, graph: Graph, jaccard: float, loops: float, width: int) -> None:
        super().__init__()
        kept = pruned(graph, WeightedEdges.of(graph.adjacency), jaccard).matrix()
        dropped = tensor(upper_pairs(graph.adjacency - kept))
        count = int(RESTORED * len(dropped))
        # With nothing to restore, the two views are one.
        restored = [dropped[torch.randperm(len(dropped))[:count]] for _ in range(2 if count else 1)]
        views = [kept + symmetric(array(pairs), graph.num_nodes) for pairs in restored]
        self.views = [Sparse(normalized(view, loops + 1)) for view in views]
        self.a, self.x = Sparse(normalized(kept, loops)), feature_operator(graph)
        self.weight = nn.Parameter(initial_weight(graph.x.shape[1], width, "glorot"))
        self.bias = nn.Parameter(torch.zeros(width))
        self.slope = nn.Parameter(torch.full((1,), 0.25))
        self.form = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, width, width))[0])
        self.offset = nn.Parameter(torch.zeros(()))

    def _rectified(self, a: Sparse, projected: Tensor) -> Tensor:
        return (a @ projected).add_(self.bias).relu_()

    def summary(self, view: Sparse, projected: Tensor) -> Tensor:
        means = projected.new_full((len(projected), 1), 1 / len(projected))
        linear = (view.T @ means).T @ projected + self.bias
        rectified = means.T @ self._rectified(view, projected)
        return torch.lerp(rectified, linear, self.slope)[0].sigmoid()

    def scores(self, projected: Tensor, direction: Tensor) -> Tensor:
        linear = (self.a @ (projected @ direction)[:, None])[:, 0] + self.bias @ direction
        rectified = self._rectified(self.a, projected) @ direction
        return torch.lerp(rectified, linear, self.slope) + 2 * self.offset

    def loss(self) -> Tensor:
        projected = self.x @ self.weight
        summaries = [self.summary(view, projected) for view in self.views]
        # The two views' scores are summed, so one vector gives both.
        direction = self.form @ (summaries[0] + summaries[-1])
        shuffled = projected.index_select(0, torch.randperm(len(projected)))
        true, false = self.scores(projected, direction), self.scores(shuffled, direction)
        return (softplus(-true).mean() + softplus(false).mean()) / 2


@dataclass(frozen=True, eq=False)
class Encoder(Savable):
    """The outcome of steps 1 and 2."""

    jaccard: float
    loops: float
    weight: Tensor
    bias: Tensor
    slope: Tensor

    def __call__(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        loops = torch.full((graph.num_nodes,), self.loops)
        kept = pruned(graph, edges, self.jaccard).with_loops(loops)
        a = compressed(kept.with_values(normalized_values(kept)))
        return prelu(a @ (feature_operator(graph) @ self.weight) + self.bias, self.slope)


@shared
def learn_encoder(graph: Graph, jaccard: float, loops: float, width: int, epochs: int) -> Encoder:
    infomax = Infomax(graph, jaccard, loops, width)
    optimizer = Training(lr=1e-3, weight_decay=0).optimizer(infomax)
    best = BestWeights(infomax)
    for _ in progress(range(epochs), "embeddings"):
        loss = infomax.loss()
        best.offer(-loss.item())
        if best.offers_since_best == ENCODER_PATIENCE:
            break
        optimizer.step(loss)
    best.restore()
    return Encoder(jaccard, loops, infomax.weight.data, infomax.bias.data, infomax.slope.data)


def refined(edges: WeightedEdges, embeddings: Tensor, settings: Refinement) -> WeightedEdges:
    """Steps 3 and 4. Which edges are kept or added has no gradient, but the kept values do."""
    n, unit = edges.num_nodes, normalize(embeddings.detach(), dim=1)
    cosines = torch.empty_like(edges.values)
    cosines[edges.rows.argsort(stable=True)] = compressed(edges).sampled(unit, unit)
    kept = edges.only(cosines > settings.cosine)
    # Halfway between the degrees 1 and 2, so that a trace of an edge changes nothing.
    reliable = (kept.row_sums() > 1.5).nonzero()[:, 0]
    nearest = reliable[best_matches(unit, unit[reliable], torch.zeros(()), settings.k)]
    pointing = torch.arange(n).repeat_interleave(nearest.shape[1])
    added = WeightedEdges(pointing, nearest.ravel(), torch.ones(len(pointing)), n)
    added = added.only(added.rows != added.columns)
    twice = torch.isin(kept.rows * n + kept.columns, added.rows * n + added.columns)
    whole = (kept.only(~twice) + added).with_loops()
    power = whole.row_sums() ** settings.alpha
    whole = whole.with_values(whole.values * power[whole.rows] * power[whole.columns])
    if settings.alpha == -0.5:
        return whole
    return whole.with_values(whole.values / whole.row_sums()[whole.rows])


class RefinedGCN(Model):
    """A GCN that reads the encoder's embeddings, over the graph that they refine."""

    gcn: GCN
    encoder: Encoder
    refinement: Refinement

    def build(self, num_features: int, num_classes: int) -> Network:
        return self.gcn.build(len(self.encoder.bias), num_classes)

    def parts(self, graph: Graph, edges: WeightedEdges) -> tuple[Tensor, WeightedEdges]:
        embeddings = self.encoder(graph, edges)
        return embeddings, refined(edges, embeddings, self.refinement)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GCNInputs:
        embeddings, a = _whole(self, graph)
        second, hidden_nodes = reach(a, np.arange(graph.num_nodes) if rows is None else rows)
        return GCNInputs(Sparse(a[hidden_nodes]) @ embeddings, Identity(), Sparse(second))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        embeddings, entries = self.parts(graph, edges)
        a = compressed(entries)
        return GCNInputs(embeddings, a, a)


@shared
def _whole(model: RefinedGCN, graph: Graph) -> tuple[Tensor, sp.csr_array]:
    embeddings, entries = model.parts(graph, WeightedEdges.of(graph.unweighted().adjacency))
    return embeddings, entries.matrix()


class STABLE(Defense):
    uses_weights: ClassVar[bool] = False

    model: GCN = GCN()
    training: Training = Training()
    width: PositiveInt = 512
    encoder_epochs: PositiveInt = 10_000
    refinements: list[Refinement] = Field(
        [
            Refinement(alpha=-0.5, k=1, jaccard=0, cosine=0.1),
            Refinement(alpha=0.3, k=7, jaccard=0.03, cosine=0.1),
            Refinement(alpha=0.6, k=7, jaccard=0.03, cosine=0.25),
        ],
        min_length=1,
    )

    def check(self, graph: Graph) -> None:
        require_searchable(graph, "STABLE")
        needed = 4 * self.width * (16 * graph.num_nodes + 6 * graph.x.shape[1])
        require_memory(needed, "STABLE's embeddings", "Lower defense.width.")

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        require(
            len(labels.validation) or len(self.refinements) == 1,
            "No validation nodes to choose among defense.refinements on. Give a list of one.",
        )
        fits = [self._train_with(refinement, graph, labels) for refinement in self.refinements]
        if len(fits) == 1:
            return fits[0]
        return max(fits, key=lambda fit: score_on_validation(fit.predictor(graph), labels))

    def _train_with(self, refinement: Refinement, graph: Graph, labels: Labels) -> Trained:
        encoder = learn_encoder(
            graph.unweighted(),
            refinement.jaccard,
            refinement.loops,
            self.width,
            self.encoder_epochs,
        )
        model = RefinedGCN(gcn=self.model, encoder=encoder, refinement=refinement)
        trained = train_model(model, self.training, graph, labels)
        chosen = {"defense.refinements": refinement.model_dump()}
        return replace(trained, details={**trained.details, "chosen": chosen})
