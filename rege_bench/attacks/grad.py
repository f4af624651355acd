"""GraD: Liu, Luo, Wu, Liu and Li, "Towards Reasonable Budget Allocation in Untargeted Graph
Structure Attacks via Gradient Debias", NeurIPS 2022.

Meta-Self with another objective. The cross-entropy's gradient is the confidence's divided by the
confidence, so nodes that are already wrong draw the budget. GraD lowers the confidence itself.

Departure: the velocities start at zero for each flip, where the authors' code carries them over.
"""

from torch import Tensor

from rege_bench.attacks.meta import Meta
from rege_bench.attacks.surrogate import Surrogate
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.sparse import Sparse
from rege_bench.training.supervised import guess_labels


class GraD(Meta):
    def guesses(self, graph: Graph, labels: TrainingLabels) -> Tensor:
        """ŷ from one run of the inner training on the clean graph."""
        weights = self.draw(graph, labels)
        surrogate = Surrogate(self, graph.adjacency, Sparse(graph.x), labels, weights)
        return guess_labels(surrogate.logits, labels)

    def objective(self, logits: Tensor, guesses: Tensor) -> Tensor:
        return -logits.softmax(1).gather(1, guesses[:, None]).mean()
