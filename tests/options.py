"""Any option of conf/ or of the example plug-ins, built as the command builds it."""

import importlib.util
import sys
from dataclasses import replace

import numpy as np
import pytest
from plain import ROOT

from rege_bench.cli.options import HydraOptions
from rege_bench.cli.plan import plan
from rege_bench.data.base import Dataset
from rege_bench.runs.build import build
from rege_bench.tasks.base import Conditions

sys.path.append(str(ROOT / "examples" / "plugin"))
OPTIONS = HydraOptions([ROOT / "examples" / "plugin"])
SHORTER = {
    "training.epochs": 8, "defense.epochs": 8, "defense.patience": 2, "defense.graphs": 2,
    "defense.updates": 3, "defense.stride": 4, "defense.radii.teacher_epochs": 20,
    "defense.radii.width": 16, "defense.radii.max_batches": 20, "attack.steps": 5,
    "defense.max_locator_epochs": 20, "attack.block_size": 500, "defense.sigma": 0.4,
    "defense.encoder_epochs": 5, "defense.mlp_epochs": 5, "defense.width": 32,
    "attack.exchanges": 3, "attack.ascent_steps": 3,
}  # fmt: skip
GIVEN = ("none", "file", "prognn_meta", "prognn_nettack")
OTHER_BUDGETS = ("nettack", "label_noise", "feature_noise")  # tests/test_targeted.py has these.
DEFENSES = OPTIONS.names("defense")
ATTACKS = [name for name in OPTIONS.names("attack") if name not in GIVEN + OTHER_BUDGETS]


def task_of(*overrides, shorter=True):
    if "deeprobust" in "".join(overrides) and not importlib.util.find_spec("deeprobust"):
        pytest.skip("DeepRobust is not installed")
    (job,) = plan([*overrides, "logger=none"], OPTIONS, sweep=False)
    for key, value in SHORTER.items() if shorter else ():
        *path, last = key.split(".")
        node = job.nodes
        for part in path:
            node = node.get(part) or {}
        if last in node:
            node[last] = value
    return build(job)[0]


class Fixed(Dataset):
    data: object

    def load(self, *, split=True):
        return self.data


def run_on(data, task, seed=0):
    """The outcome of one seed of a task on other data, and its conditions."""
    conditions = Conditions()
    trial = task.model_copy(update={"dataset": Fixed(data=data)}).prepare(conditions)
    return trial(seed), conditions


def with_other_labels(data, nodes):
    classes = data.classes.copy()
    classes[nodes] = (classes[nodes] + np.arange(len(nodes))) % len(data.class_names)
    return replace(data, classes=classes)
