"""The Python API. It needs no Hydra, and shares its code with `task=embed`."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from rege_bench.attacks.adaptive import Adaptive
from rege_bench.attacks.base import Attack, Perturbation
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.meta import Meta, MetaMargin
from rege_bench.attacks.meta_pgd import MetaPGD
from rege_bench.attacks.minmax import MinMax
from rege_bench.attacks.poisoning import poison
from rege_bench.attacks.prbcd import PRBCD
from rege_bench.compute import on_device
from rege_bench.data.base import DEFAULT_SPLIT_SEED, Data, stratified_split
from rege_bench.data.convert import as_data, node_keys
from rege_bench.data.reading.options import Reading
from rege_bench.defenses.auto.method import Auto
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.rege import REGE
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.defenses.tuned import Tuned
from rege_bench.errors import RegeError, require
from rege_bench.graph import Graph, Labels, Split, TrainingLabels
from rege_bench.models.gcn import GCN
from rege_bench.models.module import ModuleModel
from rege_bench.models.predictor import Predictor
from rege_bench.own_graph.answering import embed_data
from rege_bench.own_graph.embedding import Embedding, load
from rege_bench.runs.build import instantiate
from rege_bench.runs.evaluation import resolved, task_for
from rege_bench.runs.records import read_reference, read_runs
from rege_bench.tasks.base import Conditions, GroupTrial
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii, ModelUncertainty
from rege_bench.uncertainty.spectrum import Scale
from rege_bench.uncertainty.views import Views

__all__ = [
    "GCN",
    "PRBCD",
    "REGE",
    "Adaptive",
    "Attack",
    "Auto",
    "DataRadii",
    "Defense",
    "Embedding",
    "Fit",
    "GraD",
    "Graph",
    "Labels",
    "Meta",
    "MetaMargin",
    "MetaPGD",
    "MinMax",
    "ModelRadii",
    "Perturbation",
    "Predictor",
    "REGEPlus",
    "RegeError",
    "Scale",
    "Trained",
    "Training",
    "TrainingLabels",
    "Tuned",
    "Undefended",
    "Views",
    "attack",
    "data_radii",
    "dataset",
    "embed",
    "evaluate",
    "load",
    "model_radii",
    "results",
]


def embed(
    graph: Any,
    features: Any = None,
    labels: Any = None,
    *,
    method: Defense | None = None,
    network: Callable[[int, int], nn.Module] | None = None,
    split: Any = None,
    split_number: int | None = None,
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> Embedding:
    """Fit `Auto`, or another `method`, and return predictions, embeddings and all the answers.

    graph     a table of edges, a path, a PyG `Data`, a networkx graph, or an adjacency matrix
    features  a table of nodes, a path, an n × f matrix, or a networkx attribute's name
    labels    n classes with None or −1 for none, classes by node, a path, or a column's name
    network   `network(num_features, num_classes)` returns a PyG module for REGE, or for `method`
    settings  those of `dataset=files`, such as `weight_column="amount"`; see docs/input.md
    """
    if method is None:
        method = Auto() if network is None else REGE()
    require(isinstance(method, Defense), "`method` must be a defense, such as rege_bench.REGE().")
    if network is not None:
        require(
            "model" in type(method).model_fields,
            f"{type(method).__name__} takes no `network`. Without `method`, REGE trains it.",
        )
        require(
            not isinstance(network, nn.Module),
            "`network` must build a module: pass its class, or a function of (num_features,"
            " num_classes).",
        )
        method = type(method)(**{**dict(method), "model": ModuleModel(network=network)})
    data = as_data(graph, features, labels, split=split, split_number=split_number, **settings)
    with on_device(device):
        return embed_data(data, method, seed, Reading(**settings))[0]


def _with_training_nodes(data: Data) -> Data:
    """Unless the user gave a split, four fifths of each class train and the rest validate."""
    if data.split is not None or not (data.classes >= 0).any():
        return data
    split = stratified_split(data.classes, DEFAULT_SPLIT_SEED, train=0.8, validation=0.2)
    validation = np.union1d(split.validation, split.test)
    return replace(data, split=Split(split.train, validation, split.test[:0]))


def data_radii(
    graph: Any,
    settings: DataRadii | None = None,
    *,
    scale: Scale | None = None,
    device: str = "auto",
) -> np.ndarray:
    """Each node's data-dependent radius, which needs neither features nor labels.

    A large graph needs a `scale`, which asks either for the exact radii or for a rough estimate.
    """
    structure = as_data(graph).graph
    require(
        scale is not None or Scale().is_exact(structure),
        f"Above {Scale().exact_up_to:,} nodes the exact radii are slow, and an estimate is rough."
        f" Pass scale=Scale(exact_up_to={structure.num_nodes}) for the one, or scale=Scale() for"
        " the other.",
    )
    with on_device(device):
        return (settings or DataRadii()).of(structure, scale).radii.copy()


def model_radii(
    graph: Any,
    features: Any = None,
    labels: Any = None,
    *,
    settings: ModelRadii | None = None,
    device: str = "auto",
) -> ModelUncertainty:
    """The model-dependent `radii`, with their conformal intervals `lower` and `upper`."""
    data = _with_training_nodes(as_data(graph, features, labels))
    with on_device(device):
        return copy.deepcopy((settings or ModelRadii()).of(data.graph, data.labels()))


def attack(
    graph: Any,
    features: Any = None,
    labels: Any = None,
    *,
    method: Attack | None = None,
    device: str = "auto",
) -> list[tuple[Any, Any]]:
    """The pairs of nodes that Meta-Self at 10 %, or another `method`, would flip."""
    data = _with_training_nodes(as_data(graph, features, labels))
    nodes, method = node_keys(data), method or Meta()
    with on_device(device):
        pairs = poison(method, data.graph, data.labels_known_to(method.knows, method.aims_at)).flips
    return [(nodes[i], nodes[j]) for i, j in pairs]


def dataset(name: str, **settings: Any) -> Data:
    """A benchmark graph with its split, as `dataset=NAME` gives it for node classification.

    The `settings` are those of the command, such as `split_seed=1` or `lcc=False`.
    """
    job = resolved({"dataset": name, **{f"dataset.{k}": v for k, v in settings.items()}})
    data: Data = instantiate(job.nodes["dataset"], "dataset").load()
    return replace(copy.deepcopy(data), name=name)


def evaluate(
    defense: Any,
    dataset: Any = "cora",
    attack: Any = "none",
    rate: float | None = None,
    *,
    runs: int = 10,
    seed: int = 0,
    settings: dict[str, Any] | None = None,
    device: str = "auto",
) -> "pd.DataFrame":
    """Score a defense under an attack, as the command would. One row a seed, and no record.

    defense   a name such as "rege_d", a `Defense`, or the class of an `nn.Module`
    dataset   a name, what `dataset()` returned, or any graph with labels that `embed` takes
    attack    a name, with its `rate`, or an `Attack`
    settings  more of the command's overrides, such as {"training.lr": 0.05}
    """
    from rege_bench.reporting.tidy import frame_of

    require(runs > 0 and seed >= 0, "runs must be at least 1, and seed at least 0.")
    data = dataset if isinstance(dataset, str) else as_data(dataset)
    task = task_for(defense, data, attack, rate, settings or {})
    problem = {
        "task": "node_classification",
        "dataset": data if isinstance(data, str) else data.name,
        "attack": attack if isinstance(attack, str) else type(attack).__name__,
        "rate": getattr(task.attack, "rate", None),
        "method": defense
        if isinstance(defense, str)
        else getattr(defense, "__name__", type(defense).__name__),
    }
    with on_device(device):
        outcomes = dict(GroupTrial.of(task.prepare(Conditions())).run(range(seed, seed + runs)))
    rows = [{**problem, "seed": k, **outcomes[k].metrics} for k in sorted(outcomes)]
    return frame_of(rows).drop(columns="leaky_best_view_accuracy", errors="ignore")


def results(results_dir: str | Path = "results", *, reference: bool = False) -> "pd.DataFrame":
    """One row for each seed in a results folder, without superseded or failed ones.

    With `reference`, the committed results fill the cells that the folder lacks.
    """
    from rege_bench.reporting.catalogue import Catalogue
    from rege_bench.reporting.tidy import tidy

    folder = Path(results_dir).expanduser()
    require(reference or (folder / "runs").is_dir(), f"There are no records in {folder / 'runs'}.")
    return tidy(Catalogue(read_runs(folder), read_reference() if reference else []), reference)
