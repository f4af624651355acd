"""A control, and no defense: a GCN that learns from the validation labels alone.

The usual poisoning works through the training nodes and leaves the validation nodes clean. So a
method that leans on validation labels can look robust for no better reason than this one does.
"""

from dataclasses import replace

from rege_bench.defenses.gcn import Undefended
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.training.supervised import Finished, Seeds


class TrainedOnValidation(Undefended):
    """No labels are left to select on, so it keeps its last epoch."""

    def train_seeds(self, graph: Graph, labels: Labels, seeds: Seeds) -> Finished:
        require(len(labels.validation), "This control needs validation nodes, and there are none.")
        swapped = replace(
            labels,
            train=labels.validation,
            train_labels=labels.validation_labels,
            validation=labels.validation[:0],
            validation_labels=labels.validation_labels[:0],
        )
        return super().train_seeds(graph, swapped, seeds)
