"""Attackers who know more than the training labels."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rege_bench.errors import require
from rege_bench.graph import Split, TrainingLabels, all_but

Knows = Literal["training_labels", "validation_labels", "all_labels"]
Aim = Literal["training", "validation", "both"]


@dataclass(frozen=True, eq=False)
class MoreLabels(TrainingLabels):
    """`classes` has each node's true class, or −1 where the attacker does not know it.

    `train` holds the nodes that the attack takes the defense to learn from, so an attack needs no
    code of its own to aim at the validation nodes.
    """

    classes: np.ndarray
    split: Split

    def known(self) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.flatnonzero(self.classes >= 0)
        return nodes, self.classes[nodes]

    def victims(self, num_nodes: int) -> np.ndarray:
        labelled = np.r_[self.split.train, self.split.validation]
        return self.split.test if len(self.split.test) else all_but(labelled, num_nodes)

    def aimed_at(self, aim: Aim) -> "MoreLabels":
        train, validation = self.split.train, self.split.validation
        parts = {"training": train, "validation": validation, "both": np.r_[train, validation]}
        require(len(parts[aim]), "There are no validation nodes to aim at.")
        spared = validation if aim == "training" else validation[:0]
        return replace(
            self, train=parts[aim], train_labels=self.classes[parts[aim]], validation=spared
        )


def labels_known(
    knows: Knows, aim: Aim | None, classes: np.ndarray, num_classes: int, split: Split
) -> TrainingLabels:
    """What an attack is handed. No label beyond its threat is in it."""
    training = num_classes, split.train, classes[split.train], split.validation
    if knows == "training_labels":
        require(
            aim in (None, "training"),
            f"attack.aims_at={aim} needs attack.knows=validation_labels or all_labels.",
        )
        return TrainingLabels(*training)
    if knows == "validation_labels":
        split = replace(split, test=split.test[:0])
    known = np.isin(np.arange(len(classes)), np.r_[split.train, split.validation, split.test])
    usual: Aim = "both" if knows == "validation_labels" else "training"
    return MoreLabels(*training, np.where(known, classes, -1), split).aimed_at(aim or usual)
