"""Meta-Self: Zügner and Günnemann, "Adversarial Attacks on Graph Neural Networks via Meta
Learning", ICLR 2019.

Each flip is the pair with the steepest meta-gradient, taken through all the training steps of
the surrogate Z = Â² X W1 W2.

Departures. As in the authors' demo, the degree-distribution test is off. As in DeepRobust, the
initial weights are drawn anew for each flip; `redraw=false` is the authors' single Glorot draw.
"""

import itertools
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy

from rege_bench.attacks.base import GreedyAttack
from rege_bench.attacks.surrogate import InnerTraining, Surrogate, tanh_margin
from rege_bench.compute import array, seeded, tensor
from rege_bench.graph import Graph, TrainingLabels, symmetric
from rege_bench.models.gcn import GCN, Init
from rege_bench.models.pair_gradient import PairGradient
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training
from rege_bench.training.supervised import guess_labels, train_without_validation

ROWS_AT_ONCE = 64


def best_flip(
    gradient: PairGradient, graph: Graph, done: np.ndarray, spared: np.ndarray
) -> tuple[int, int] | None:
    """The allowed pair with the highest (1 − 2 A_ij) g_ij, even if that is negative.

    Insertions are searched from the nodes with the highest bounds down, until no pair among the
    rest could win. That is exact, and on Cora it reads about a tenth of the rows.
    """
    n, edges = graph.num_nodes, graph.edges
    removable = (graph.degree[edges] > 1).all(axis=1) & ~np.isin(edges, spared).any(axis=1)
    edges = edges[removable & ~np.isin(edges @ [n, 1], done @ [n, 1])]
    bounds = array(gradient.row_bounds())
    if np.isnan(bounds).any():
        raise FloatingPointError("The surrogate diverged. Lower attack.lr or scale the features.")

    best, pair = -np.inf, None
    if len(edges):
        gains = -array(gradient.at(tensor(edges)))
        best, pair = gains.max(), edges[gains.argmax()]
    taken = graph.adjacency + symmetric(done, n)
    order = np.argsort(-bounds, kind="stable")
    order = order[~np.isin(order, spared)]
    for start in range(0, len(order), ROWS_AT_ONCE):
        nodes = order[start : start + ROWS_AT_ONCE]
        if 2 * bounds[nodes[0]] < best:
            break
        gains = array(gradient.rows(nodes))
        gains[taken[nodes].nonzero()] = gains[np.arange(len(nodes)), nodes] = -np.inf
        gains[:, spared] = -np.inf
        row, column = divmod(gains.argmax(), n)
        if gains[row, column] > best:
            best, pair = gains[row, column], np.sort([nodes[row], column])
    return None if pair is None else (int(pair[0]), int(pair[1]))


class Meta(InnerTraining, GreedyAttack):
    """`spare_training_nodes` is an adaptive variant: no flip touches a training node."""

    max_nodes: ClassVar[float] = 20_000

    redraw: bool = True
    spare_training_nodes: bool = False

    def guesses(self, graph: Graph, labels: TrainingLabels) -> Tensor:
        """ŷ for every node, from a linear GCN on the clean graph."""
        model = GCN(hidden=self.hidden, relu=False)
        gcn = train_without_validation(model, Training(weight_decay=0), graph, labels)
        return guess_labels(gcn.logits(graph), labels)

    def objective(self, logits: Tensor, guesses: Tensor) -> Tensor:
        """ℓ, which the attack raises, on the unlabelled nodes."""
        return cross_entropy(logits, guesses)

    def draw(self, graph: Graph, labels: TrainingLabels) -> tuple[Tensor, Tensor]:
        init: Init = "fan_out" if self.redraw else "glorot"
        return self.first_weights(graph.x.shape[1], labels.num_classes, init)

    def sequence(
        self, graph: Graph, labels: TrainingLabels, done: np.ndarray
    ) -> Iterator[tuple[int, int]]:
        with seeded(self.seed):
            unlabelled = tensor(labels.victims(graph.num_nodes))
            guesses = self.guesses(graph, labels)[unlabelled]
        spared = labels.train if self.spare_training_nodes else labels.train[:0]
        x, current = Sparse(graph.x), graph.structure().flip(done)
        for count in itertools.count(len(done)):
            # A seed for each flip lets an interrupted attack go on along the very same path.
            with seeded(self.seed, 1 + count * self.redraw):
                weights = self.draw(graph, labels)
            surrogate = Surrogate(self, current.adjacency, x, labels, weights)
            gradient = surrogate.meta_gradient(lambda z: self.objective(z[unlabelled], guesses))
            pair = best_flip(gradient, current, done, spared)
            if pair is None:
                return
            done = np.concatenate([done, [pair]])
            current = current.flip(done[-1:])
            yield pair


class MetaMargin(Meta):
    """Meta with a margin for its loss, and nothing else changed."""

    def objective(self, logits: Tensor, guesses: Tensor) -> Tensor:
        return tanh_margin(logits, guesses)
