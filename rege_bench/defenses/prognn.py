"""Pro-GNN: Jin, Ma, Liu, Tang, Wang and Tang, "Graph Structure Learning for Robust Graph Neural
Networks", KDD 2020, as its code runs it.

It learns a dense S ∈ [0, 1]^(n×n), starting at A, together with a GCN, under the objective

    ‖S − A‖_F + γ CE(GCN(Ŝ)) + λ Ω(S) + α ‖S‖₁ + β ‖S‖_*.

As in the code, the first term is not squared and S is not kept symmetric.

`stride=1` is the published schedule. A stride of k is the fast one: it moves S once every k
epochs, as far as k epochs would with the gradient held, and validates k times less often.
"""

from dataclasses import dataclass
from typing import ClassVar

import scipy.sparse as sp
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.linalg import eigh
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from rege_bench.compute import array, progress, tensor
from rege_bench.defenses.base import Defense
from rege_bench.graph import Graph, Labels, entries_at
from rege_bench.models.dense import matmul
from rege_bench.models.gcn import GCN, GCNInputs, feature_operator
from rege_bench.models.normalization import Normalized, normalized
from rege_bench.models.operators import Sum, WeightedEdges, operator
from rege_bench.models.pair_gradient import FrozenGCN
from rege_bench.models.predictor import NetworkPredictor, Predictor, with_feature_width
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training
from rege_bench.training.selection import Selection
from rege_bench.training.supervised import Trained, label_loss

MOMENTUM = 0.9


def shrink_singular_values(s: Tensor, amount: float) -> Tensor:
    """σ ← max(σ − amount, 0), from the eigenpairs of SᵀS, which cost less than an SVD."""
    squares, q = _eigenpairs(matmul(s.T, s))
    keep = squares > amount**2
    root = q[:, keep] * (1 - amount / squares[keep].sqrt()).sqrt()
    return matmul(matmul(s, root), root.T)


def _eigenpairs(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """SciPy's LAPACK is the faster one on an AMD CPU."""
    if not matrix.is_cpu:
        return tuple(torch.linalg.eigh(matrix))
    values, vectors = eigh(array(matrix).T, driver="evd", overwrite_a=True, check_finite=False)
    return torch.from_numpy(values), torch.from_numpy(vectors)


def smoothness_gradient(s: Tensor, gram: Tensor) -> Tensor:
    """∂Ω/∂S, for Ω = ½ Σ S'_ij ‖r_i x_i − r_j x_j‖², S' = (S + Sᵀ)/2 and gram = X Xᵀ."""
    both = (s + s.T).mul_(0.5)
    r = (both.sum(1) + 1e-3).rsqrt()
    q = 1e-3 * r**4 * gram.diagonal() + r**3 * (both.mul_(gram) @ r)
    return (gram * r).mul_(-r[:, None]).add_(q / 2).add_(q[:, None] / 2)


def classification_gradient(gcn: FrozenGCN, s: Tensor, nodes: Tensor, answers: Tensor) -> Tensor:
    """∂CE/∂S_ij = G_ij / √(d_i d_j) − c_i."""
    a = Normalized.of(s, len(s))
    left, right = gcn.factors(a, lambda logits: cross_entropy(logits[nodes], answers))
    c = (left * (a @ right) + right * (a.T @ left)).sum(1, keepdim=True) * a.scale**2 / 2
    return matmul(left * a.scale, (right * a.scale).T).sub_(c)


def inputs_on(s: Tensor, graph: Graph, labels: Labels, reused: bool) -> list[GCNInputs]:
    """For the training and the validation nodes. Clipping leaves most of S at 0, so a sparse copy
    pays if it is `reused` for some epochs."""
    parts = labels.train, labels.validation
    if reused and s.is_cpu and s.count_nonzero() < 0.3 * s.numel():
        s_hat = normalized(sp.csr_array(array(s)))
        a = Sparse(s_hat)
        return [GCNInputs(feature_operator(graph), a, Sparse(s_hat[rows])) for rows in parts]
    whole = Normalized.of(s, len(s))
    return [GCNInputs(feature_operator(graph), whole, whole.only(tensor(rows))) for rows in parts]


@dataclass(frozen=True, eq=False)
class LearnedStructure(Predictor):
    """The GCN on S, which was learned from the graph `given`.

    In another graph, S gets 1 for an edge that is new, and 0 for an edge that is gone.
    """

    gcn: NetworkPredictor
    s: Tensor
    given: sp.csr_array

    def _inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        n, new_nodes = graph.num_nodes, graph.num_nodes - len(self.s)
        s = pad(self.s, (0, new_nodes, 0, new_nodes)) if new_nodes else self.s
        given = self.given.copy()
        given.resize((n, n))
        old = WeightedEdges.of(given)
        pairs = array(torch.stack([edges.rows, edges.columns], dim=1))
        learned = s[edges.rows, edges.columns]
        # The old edges are taken out of S, and each edge is then put in as far as it is present.
        room = torch.where(tensor(entries_at(given, pairs)) > 0, learned, 1 - learned)
        change = old.with_values(-s[old.rows, old.columns]) + edges.with_values(edges.values * room)
        a = Normalized.of(Sum(s, change), n)
        return GCNInputs(feature_operator(with_feature_width(graph, self.gcn.num_features)), a, a)

    def logits(self, graph: Graph) -> Tensor:
        return self.relaxed_logits(graph, WeightedEdges.of(graph.unweighted().adjacency))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        return self.gcn.network.forward(self._inputs(graph, edges))

    def embed(self, graph: Graph) -> Tensor:
        edges = WeightedEdges.of(graph.unweighted().adjacency)
        return self.gcn.network.embed(self._inputs(graph, edges))

    def weights(self) -> dict[str, Tensor]:
        return self.gcn.weights()


class ProGNN(Defense):
    bytes_per_pair: ClassVar[int] = 56
    uses_weights: ClassVar[bool] = False

    model: GCN = GCN()
    training: Training = Training(epochs=1000, lr=5e-4)
    stride: PositiveInt = 50
    alpha: NonNegativeFloat = 5e-4
    beta: NonNegativeFloat = 1.5
    gamma: NonNegativeFloat = 1.0
    smoothness: NonNegativeFloat = 1e-3  # λ
    structure_lr: PositiveFloat = 0.01
    weight_steps: PositiveInt = 2

    def move(self, s: Tensor, velocity: Tensor, gradient: Tensor, epochs: int) -> Tensor:
        """`epochs` momentum steps along one gradient, in closed form, then both proximal steps."""
        kept, rate = MOMENTUM**epochs, self.structure_lr
        series = (1 - kept) / (1 - MOMENTUM)
        s = s.add(velocity, alpha=-rate * MOMENTUM * series)
        s.add_(gradient, alpha=-rate * (epochs - MOMENTUM * series) / (1 - MOMENTUM))
        velocity.mul_(kept).add_(gradient, alpha=series)
        if self.beta:
            s = shrink_singular_values(s, epochs * rate * self.beta)
        return s.sub_(epochs * rate * self.alpha).clamp_(0, 1)

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        a, x = tensor(graph.unweighted().adjacency.toarray()), operator(graph.x)
        gram = Sparse(graph.x) @ tensor(graph.x.T.toarray()) if self.smoothness else None
        train = tensor(labels.train)
        network = self.model.build(graph.x.shape[1], labels.num_classes).train()
        optimizer = self.training.optimizer(network)
        selection = Selection(network, labels, self.training.select)
        s, velocity, losses = a, torch.zeros_like(a), []
        for start in progress(range(0, self.training.epochs, self.stride), "ProGNN"):
            epochs = min(self.stride, self.training.epochs - start)
            gradient = classification_gradient(
                FrozenGCN(network, x), s, train, tensor(labels.train_labels)
            )
            difference = s - a
            gradient.mul_(self.gamma).add_(
                difference, alpha=1 / (difference.norm().item() or torch.inf)
            )
            if gram is not None:
                gradient.add_(smoothness_gradient(s, gram), alpha=self.smoothness)
            s = self.move(s, velocity, gradient, epochs)

            train_inputs, validation_inputs = inputs_on(s, graph, labels, reused=epochs > 4)
            loss = label_loss(network, train_inputs, labels.train_labels)
            for step in range(self.weight_steps + 1):
                if step:
                    losses.append([optimizer.step(loss()) for _ in range(epochs)][-1])
                if selection.consider(validation_inputs):
                    best_s, best_epoch = s, start + epochs
        selection.restore()
        gcn = NetworkPredictor.of(self.model, network, graph, labels.num_classes)
        return Trained(
            LearnedStructure(gcn, best_s, graph.unweighted().adjacency),
            curves={"loss": losses, **selection.curves},
            details={"epoch": best_epoch},
        )
