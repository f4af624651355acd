"""REGE's model-dependent radii (section 2.2): how well a student can pin down a teacher.

Departures. The paper and its code calibrate on nodes that the student was fitted to, which voids
the guarantee, so calibration nodes are held out here. The student learns in mini-batches and
stops on held-out quantile loss, instead of running 5,000 full-batch epochs. Its rate is 1e-3 and
its targets are standardised, where the authors' rate is 1e-4 and their targets are raw.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rege_bench.compute import array, progress, require_memory, seeded, shared, tensor
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.gcn import GCN, Layer
from rege_bench.models.noise import dropout
from rege_bench.models.operators import Identity, Operator, operator
from rege_bench.settings import Seed, Settings, Share
from rege_bench.storage import Arrays, stored
from rege_bench.training.loop import Training
from rege_bench.training.selection import BestWeights
from rege_bench.training.supervised import train_without_validation
from rege_bench.uncertainty import conformal
from rege_bench.uncertainty.data_radii import rescaled
from rege_bench.uncertainty.spectrum import Scale

BATCHES_A_CHECK = 20
MOST_HELD_OUT = 2000
BYTES_AN_INTERVAL = 80  # Three quantiles, sorted with their positions, beside the teacher.


@dataclass(frozen=True)
class ModelUncertainty:
    """Conformal intervals around the teacher's log-probabilities (`targets`), all n × classes.

    `held_out` are the nodes that the student never saw. The first `num_calibration` of them gave
    `correction` (q̂), and the others measure the coverage.
    """

    radii: np.ndarray
    targets: np.ndarray
    low_quantile: np.ndarray
    high_quantile: np.ndarray
    correction: np.ndarray
    held_out: np.ndarray
    num_calibration: np.ndarray

    @property
    def lower(self) -> np.ndarray:
        return np.asarray(self.low_quantile - self.correction)  # Eq. 2.6

    @property
    def upper(self) -> np.ndarray:
        return np.asarray(self.high_quantile + self.correction)

    @property
    def widths(self) -> np.ndarray:
        """The mean width of each node's intervals, in the units of the targets."""
        return np.asarray((self.upper - self.lower).clip(min=0).mean(axis=1))

    @property
    def coverage(self) -> float | None:
        inside = (self.lower <= self.targets) & (self.targets <= self.upper)
        fresh = self.held_out[self.num_calibration :]
        return float(inside[fresh].mean()) if len(fresh) else None


def quantile_loss(predicted: Tensor, targets: Tensor, levels: Tensor) -> Tensor:
    """Eq. 2.8, for predictions of nodes × levels × dimensions."""
    error = targets[:, None] - predicted
    return torch.maximum((levels[:, None] - 1) * error, levels[:, None] * error).mean()


class Student(nn.Module):
    """An MLP from a node's features to three quantiles of each of the teacher's outputs."""

    def __init__(self, widths: list[int], outputs: int, rate: float) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(Layer(*pair, "fan_in") for pair in pairwise(widths))
        self.head, self.rate = Layer(widths[-1], 3 * outputs, "fan_in"), rate

    def forward(self, h: Operator) -> Tensor:
        for depth, layer in enumerate(self.hidden):
            h = dropout(layer(Identity(), h).relu(), self.rate, self.training and depth < 2)
        return self.head.forward(Identity(), h).unflatten(1, (3, -1))


class ModelRadii(Settings):
    """The defaults follow the authors' code. The radii belong to the graph, not to a run's seed."""

    teacher_relu: bool = False
    teacher_epochs: PositiveInt = 4000
    teacher_lr: PositiveFloat = 5e-4
    teacher_decay: Share = 0.0
    layers: PositiveInt = 2
    width: PositiveInt = 1024
    dropout: Share = 0.5
    lr: PositiveFloat = 1e-3
    batch_size: PositiveInt = 128
    max_batches: PositiveInt = 4000
    patience: PositiveInt = 4
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    per_dimension: bool = False
    rescale: bool = True
    seed: Seed = 0

    def of(self, graph: Graph, labels: Labels) -> ModelUncertainty:
        return _remembered(graph, labels.for_attacker(), self)

    def radii(self, graph: Graph, labels: Labels, scale: Scale) -> np.ndarray:
        return self.of(graph, labels).radii


# For a user's graph. It follows the full settings as closely as another seed of them does.
QUICK = ModelRadii(
    teacher_epochs=200, teacher_lr=0.01, width=128, lr=0.005, max_batches=300, patience=3
)


@shared
def _remembered(graph: Graph, labels: TrainingLabels, settings: ModelRadii) -> ModelUncertainty:
    return ModelUncertainty(**_model_radii(graph, labels, settings))


@stored
def _model_radii(graph: Graph, labels: TrainingLabels, settings: ModelRadii) -> Arrays:
    n, classes = graph.num_nodes, labels.num_classes
    require_memory(
        24 * (graph.x.shape[1] + 3 * classes) * settings.width + BYTES_AN_INTERVAL * n * classes,
        f"Model radii for {n:,} nodes, {graph.x.shape[1]:,} features and {classes:,} classes",
        "Merge the rarest classes, or lower the student's width.",
    )
    fitted, stopping, held_out, num_calibration = _student_split(graph.num_nodes, settings)
    model = GCN(relu=settings.teacher_relu)
    training = Training(
        epochs=settings.teacher_epochs, lr=settings.teacher_lr, weight_decay=settings.teacher_decay
    )
    with seeded(settings.seed):
        teacher = train_without_validation(model, training, graph, labels)
        targets = teacher.logits(graph).detach().log_softmax(1)
        low, high = _quantiles(graph.x, targets, fitted, stopping, settings)
    scores = conformal.scores(low, high, array(targets))[held_out[:num_calibration]]
    correction = conformal.correction(scores, settings.alpha, settings.per_dimension)
    widths = (high - low + 2 * np.where(np.isfinite(correction), correction, 0)).mean(axis=1)
    return {
        "radii": rescaled(widths, 1e-6) if settings.rescale else widths.clip(min=0),
        "targets": array(targets),
        "low_quantile": low,
        "high_quantile": high,
        "correction": correction,
        "held_out": held_out,
        "num_calibration": np.array(num_calibration),
    }


def _student_split(n: int, settings: ModelRadii) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Nodes to fit, to stop on and to hold out, and how many of the last calibrate."""
    tenth = min(max(n // 10, 1), MOST_HELD_OUT)
    num_calibration = max(tenth, math.ceil(1 / settings.alpha) - 1)
    if num_calibration > 0.6 * n:  # Too small a graph for any finite interval.
        num_calibration = 0
    held = num_calibration + (tenth if num_calibration == tenth else 0)
    order = np.random.default_rng(settings.seed).permutation(n)
    stopping, fitted = order[held : held + tenth], order[held + tenth :]
    return fitted if len(fitted) else stopping, stopping, order[:held], num_calibration


def _quantiles(
    x: sp.csr_array, targets: Tensor, fitted: np.ndarray, stopping: np.ndarray, settings: ModelRadii
) -> tuple[np.ndarray, np.ndarray]:
    """The student's α/2 and 1 − α/2 quantiles for every node."""
    centre = targets[tensor(fitted)].mean(0)
    spread = targets[tensor(fitted)].std(correction=0) + 1e-6
    standard = (targets - centre) / spread
    levels = torch.tensor([settings.alpha / 2, 0.5, 1 - settings.alpha / 2])
    student = Student(
        [x.shape[1], *[settings.width] * settings.layers], len(centre), settings.dropout
    )

    def loss(nodes: np.ndarray) -> Tensor:
        return quantile_loss(student(operator(x[nodes])), standard[tensor(nodes)], levels)

    optimizer = Training(lr=settings.lr, weight_decay=0).optimizer(student)
    best = BestWeights(student)
    for _ in progress(range(math.ceil(settings.max_batches / BATCHES_A_CHECK)), "student"):
        student.train()
        for _ in range(BATCHES_A_CHECK):
            optimizer.step(loss(fitted[array(torch.randperm(len(fitted))[: settings.batch_size])]))
        student.eval()
        with torch.no_grad():
            best.offer(-loss(stopping).item())
        if best.offers_since_best >= settings.patience:
            break
    best.restore()
    with torch.no_grad():
        parts = [student(operator(x[start : start + 4096])) for start in range(0, x.shape[0], 4096)]
    ordered = torch.cat(parts).sort(dim=1).values * spread + centre  # Quantiles must not cross.
    return array(ordered[:, 0]), array(ordered[:, 2])
