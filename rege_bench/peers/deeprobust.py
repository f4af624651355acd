"""DeepRobust, the optional peer: importing it, and running it safely."""

import contextlib
import importlib
import importlib.util
import io
import random
import sys
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import scipy.sparse as sp
import torch

from rege_bench.compute import current_device
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels, TrainingLabels


def require_installed() -> None:
    require(
        importlib.util.find_spec("deeprobust"),
        "This option needs DeepRobust. Install it with: pip install --no-deps deeprobust==0.2.11",
    )


def load(module: str) -> Any:
    require_installed()
    # Its package imports these eagerly. They fail or are absent, and nothing here uses them.
    stand_ins = ["deeprobust.graph.global_attack.prbcd"]
    if "gensim" not in sys.modules:
        stand_ins += ["gensim", "gensim.models"]
    sys.modules.update({name: MagicMock() for name in stand_ins})
    try:
        with _quiet():
            return importlib.import_module(f"deeprobust.graph.{module}")
    finally:
        for name in stand_ins:
            del sys.modules[name]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    sink = io.StringIO()
    with (
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


@contextlib.contextmanager
def sandbox(seed: int) -> Iterator[None]:
    """Seeded global generators, and a fresh folder: SimP-GCN would reuse another graph's cache."""
    states = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    on_gpu = current_device().type != "cpu"
    on_the_cpu: Any = torch.device("cpu") if on_gpu else contextlib.nullcontext()
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            _quiet(),
            on_the_cpu,
        ):
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


def matrices(graph: Graph) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """The features and the adjacency matrix, as copies that DeepRobust may change."""
    return sp.csr_matrix(graph.x, copy=True), sp.csr_matrix(graph.unweighted().adjacency, copy=True)


def label_vector(graph: Graph, labels: TrainingLabels) -> np.ndarray:
    """A class for every node, as DeepRobust wants, with no test label among them."""
    vector = np.full(graph.num_nodes, labels.num_classes - 1)
    vector[labels.train] = labels.train_labels
    if isinstance(labels, Labels):
        vector[labels.validation] = labels.validation_labels
    return vector
